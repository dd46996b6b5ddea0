//! Builds the plan of a kb, and keeps it up to date with as little work as it can.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::Plan;
use super::admitted::Admitted;
use super::compile::OverBudget;
use super::conjoin::Conjunction;
use super::graph::Branch;
use super::network::Constraint;
use super::workspace::{Workspace, WorkspaceMark, domains};
use crate::{Body, Delta, Effect, Kb, RowSet, Table, TableChange, TableKind};

/// Added rules that overlap more old clauses than this are compiled with the whole table.
const MOST_OVERLAPS: usize = 256;

/// More new clauses than this, or a longer one, are compiled with all the others.
const MOST_CLAUSES: usize = 16;

/// New clauses may double a plan, and add so many branches more, before it is compiled again.
const SMALL_PLAN: u64 = 256;

/// A correction may take so many budgets more than the plan that it corrects.
const HEADROOM: u64 = 4;

/// How much work the next plan may take. What was accepted must stay correctable, so the further
/// a step leads back, the more it may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    /// The budget, or as much as the present plan if that is more.
    Change,
    /// For a step that only takes away, or that gives the same rows other rules.
    Correction,
    /// For a state that has been served before.
    Unlimited,
}

/// It remembers the parts that it has solved. Give it only kbs that descend from one another.
pub struct Planner {
    pub(super) budget: u64,
    pub(super) workspace: Workspace,
    /// The workspaces that were replaced during the open trials.
    replaced: Vec<Workspace>,
    open_trials: usize,
}

/// A planner whose work is undone when this is dropped, unless it is kept.
pub struct Trial<'p> {
    planner: &'p mut Planner,
    replaced: usize,
    mark: Option<WorkspaceMark>,
}

impl Planner {
    pub fn new(budget: u64) -> Self {
        Self { budget, workspace: Workspace::default(), replaced: Vec::new(), open_trials: 0 }
    }

    pub fn trial(&mut self) -> Trial<'_> {
        self.open_trials += 1;
        Trial { replaced: self.replaced.len(), mark: Some(self.workspace.mark()), planner: self }
    }

    pub fn compile(&mut self, kb: &Kb) -> Result<Plan, OverBudget> {
        self.compile_whole(kb, self.limit(kb, 0, Allowance::Change))
    }

    /// The plan of a kb that has been served before, which no budget may keep from being served.
    pub fn compile_accepted(&mut self, kb: &Kb) -> Plan {
        self.compile_whole(kb, u64::MAX).expect("no work passes that limit")
    }

    /// A new plan for a kb that allows what `plan` does, by other rules.
    pub fn recompile(&mut self, plan: &Plan, kb: &Kb) -> Result<Plan, OverBudget> {
        self.compile_whole(kb, self.limit(kb, plan.work, Allowance::Correction))
    }

    /// The plan of `after`, given that of its ancestor `before`.
    pub fn update(&mut self, plan: &Plan, before: &Kb, after: &Kb) -> Result<Plan, OverBudget> {
        self.follow(plan, after, &Delta::between(before, after), Allowance::Change)
    }

    /// The same for a caller who knows what has changed.
    pub fn follow(
        &mut self,
        plan: &Plan,
        after: &Kb,
        delta: &Delta,
        allowance: Allowance,
    ) -> Result<Plan, OverBudget> {
        let (admitted, restricting): (Vec<_>, Vec<_>) =
            delta.tables.iter().partition(|change| change.kind == TableKind::Admitted);
        // Branches never take a plan past the budget, since only a whole compilation can tell
        // whether a restart would manage.
        let room = || self.limit(after, 0, Allowance::Change).saturating_sub(plan.work);
        let extended = match restricting[..] {
            _ if delta.is_schema_changed => None,
            [] if !delta.constraints.is_empty() => self.tighten(plan, after, delta, room()),
            _ if !delta.constraints.is_empty() => None,
            [] => Some(plan.with_branches(after, Vec::new(), None, plan.ids)),
            [only] => self.extend(plan, after, only, room()),
            _ => None,
        };
        if let Some(extended) = extended {
            return Ok(extended.following_admitted(plan, after, admitted.first().copied()));
        }
        let compiled = self.compile_within(after, self.limit(after, plan.work, allowance))?;
        let compiled = compiled.following_admitted(plan, after, admitted.first().copied());
        // Growth is what weak updates have added, and not what a new table has.
        let is_weak = delta.rows_alone().is_some() && after.tables().any(Table::is_revised);
        Ok(Plan {
            built_size: if is_weak { plan.built_size } else { compiled.size().max(1) },
            ..compiled
        })
    }

    /// For rows added to one table, this is the paper's explanation-based step: the other tables are
    /// solved under the new rows, and the result hangs from the root as one more branch. No old
    /// variant has a new row, so the branch is disjoint from the rest.
    fn extend(
        &mut self,
        plan: &Plan,
        after: &Kb,
        change: &TableChange,
        limit: u64,
    ) -> Option<Plan> {
        let is_own = Arc::ptr_eq(&plan.lineage, &self.workspace.lineage);
        let added = additions(change).filter(|_| is_own && limit > 0)?;
        let TableChange { table: name, columns, .. } = change;
        let mut trial = self.trial();
        if trial.workspace.is_bloated() {
            let successor = trial.workspace.successor();
            trial.replace_workspace(successor);
        }
        let workspace = &mut trial.workspace;
        let others = after.restrictions().filter(|other| other.name() != &**name);
        let mut constraints = workspace.constraints(others);
        constraints.push(Constraint::Listed(
            workspace.listed(columns, Table::join(added.to_rules())).into(),
        ));
        for old in &added.except {
            constraints.push(Constraint::Listed(
                workspace.listed(columns, [old.clone()]).forbidding().into(),
            ));
        }
        let branches = workspace.memory.branches;
        let (branch, work) = trial.solve(after, &constraints, limit).ok()?;
        let memory = &trial.workspace.memory;
        let extended = plan.with_branches(
            after,
            Vec::from_iter(branch),
            Some(memory.branches - branches),
            memory.ids,
        );
        trial.keep();
        Some(Plan { work: plan.work + work, ..extended })
    }

    /// For a few new clauses: they are cut out of the graph as it is.
    fn tighten(&mut self, plan: &Plan, after: &Kb, delta: &Delta, limit: u64) -> Option<Plan> {
        let is_own = Arc::ptr_eq(&plan.lineage, &self.workspace.lineage);
        let only_adds = delta.domains.is_empty()
            && delta.constraints.iter().all(|change| change.before.is_none());
        if !is_own || !only_adds || self.workspace.is_bloated() {
            return None;
        }
        let pieces =
            delta.constraints.iter().flat_map(|change| after.restrictions_named(&change.name));
        let clauses = pieces.take(MOST_CLAUSES + 1).map(|piece| match piece.body() {
            Body::Quota(quota) => quota
                .is_clause()
                .then_some(&quota.terms)
                .filter(|terms| terms.len() <= MOST_CLAUSES),
            Body::Rules(_) => None,
        });
        let clauses =
            clauses.collect::<Option<Vec<_>>>().filter(|clauses| clauses.len() <= MOST_CLAUSES)?;
        let mut trial = self.trial();
        let memory = &mut trial.workspace.memory;
        let branches = memory.branches;
        let mut roots: Vec<Branch> = plan.roots.iter().map(|root| Branch::clone(root)).collect();
        for terms in clauses {
            let mut conjunction = Conjunction::new(terms, memory);
            roots = roots.iter().filter_map(|root| conjunction.root(root)).collect();
            if (memory.branches - branches) as u64
                > limit.min(2 * plan.built_size as u64 + SMALL_PLAN)
            {
                return None;
            }
        }
        let work = (memory.branches - branches) as u64;
        memory.weight += work;
        let tightened = Plan::new(after, roots, memory.ids, plan.lineage.clone());
        if tightened.size() as u64 > 2 * plan.built_size as u64 + SMALL_PLAN {
            return None;
        }
        trial.keep();
        Some(Plan { work: plan.work + work, built_size: plan.built_size, ..tightened })
    }

    fn compile_whole(&mut self, kb: &Kb, limit: u64) -> Result<Plan, OverBudget> {
        let plan = self.compile_within(kb, limit)?;
        Ok(match kb.admitted() {
            None => plan,
            admitted => plan.with_admitted(kb, Admitted::of(admitted)).settled(),
        })
    }

    /// The plan of what the restrictions allow.
    fn compile_within(&mut self, kb: &Kb, limit: u64) -> Result<Plan, OverBudget> {
        let mut trial = self.trial();
        if trial.workspace.is_bloated() || trial.workspace.memory.weight == 0 {
            trial.replace_workspace(Workspace::default());
        }
        trial.workspace.keep_constraints_of(kb);
        let constraints = trial.workspace.constraints(kb.restrictions());
        let (root, work) = trial.solve_whole(kb, &constraints, limit)?;
        if trial.workspace.first_weight == 0 {
            trial.workspace.first_weight = trial.workspace.memory.weight;
        }
        let plan = Plan { work, ..trial.plan(kb, root) };
        trial.keep();
        Ok(plan)
    }

    /// The most work for a plan of `kb`, whose predecessor took `work`.
    pub(super) fn limit(&self, kb: &Kb, work: u64, allowance: Allowance) -> u64 {
        let usual = self.budget.saturating_add(share(kb));
        match allowance {
            Allowance::Change => usual.max(work),
            Allowance::Correction => usual.saturating_mul(HEADROOM).saturating_add(work),
            Allowance::Unlimited => u64::MAX,
        }
    }

    /// The order of the last version brings up the parts that are known. Once it has grown stale, another is sought.
    fn solve_whole(
        &mut self,
        kb: &Kb,
        constraints: &[Constraint],
        limit: u64,
    ) -> Result<(Option<Branch>, u64), OverBudget> {
        self.workspace.memory.begin_plan();
        if let Some((_, first_work)) = self.workspace.ranks {
            let mut trial = self.trial();
            if let Ok(solved) = trial.solve(
                kb,
                constraints,
                limit.min(first_work.saturating_mul(2).saturating_add(SMALL_PLAN)),
            ) {
                trial.keep();
                return Ok(solved);
            }
        }
        self.workspace.ranks = None;
        let mut compiler = self.workspace.compiler(constraints, kb.questions(), domains(kb), limit);
        let root = compiler.compile().map_err(|_| OverBudget(self.budget))?;
        let work = compiler.work();
        self.workspace.ranks =
            compiler.ranks().filter(|_| root.is_some()).map(|ranks| (ranks, work));
        Ok((root, work))
    }

    /// The solutions, and the work that they took.
    fn solve(
        &mut self,
        kb: &Kb,
        constraints: &[Constraint],
        limit: u64,
    ) -> Result<(Option<Branch>, u64), OverBudget> {
        let mut compiler = self.workspace.compiler(constraints, kb.questions(), domains(kb), limit);
        let root = compiler.compile().map_err(|_| OverBudget(self.budget))?;
        Ok((root, compiler.work()))
    }

    fn plan(&self, kb: &Kb, root: Option<Branch>) -> Plan {
        Plan::new(kb, root, self.workspace.memory.ids, self.workspace.lineage.clone())
    }
}

impl Trial<'_> {
    pub fn keep(mut self) {
        self.mark = None;
    }

    fn replace_workspace(&mut self, workspace: Workspace) {
        let old = std::mem::replace(&mut self.planner.workspace, workspace);
        self.planner.replaced.push(old);
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        let planner = &mut *self.planner;
        if let Some(mark) = self.mark.take() {
            if let Some(marked) = planner.replaced.drain(self.replaced..).next() {
                planner.workspace = marked;
            }
            planner.workspace.undo(mark);
        }
        planner.open_trials -= 1;
        if planner.open_trials == 0 {
            planner.replaced.clear();
        }
    }
}

impl Deref for Trial<'_> {
    type Target = Planner;

    fn deref(&self) -> &Planner {
        self.planner
    }
}

impl DerefMut for Trial<'_> {
    fn deref_mut(&mut self) -> &mut Planner {
        self.planner
    }
}

/// The work that is free of charge, since a large table needs a large plan without being hard.
pub(super) fn share(kb: &Kb) -> u64 {
    kb.restrictions().map(|restriction| 2 * restriction.cells() as u64).sum()
}

/// The new rows of a table of legal rows, if these are all that has changed in it.
fn additions(change: &TableChange) -> Option<&RowSet> {
    match &change.effect {
        Effect::Revised(rows) => {
            let is_addition = change.kind.is_legal() && rows.withdrawn.is_empty();
            (is_addition && rows.added.except.len() <= MOST_OVERLAPS).then_some(&rows.added)
        }
        Effect::Created(_)
        | Effect::Removed(_)
        | Effect::Reshaped { .. }
        | Effect::Reordered(_)
        | Effect::Redefined(_) => None,
    }
}
