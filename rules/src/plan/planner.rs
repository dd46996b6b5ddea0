//! Builds the plan of a kb, and keeps it up to date with as little work as it can.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use num_bigint::BigUint;

use super::Plan;
use super::compile::OverBudget;
use super::graph::Branch;
use super::network::Constraint;
use super::workspace::{Mark, Workspace, domains};
use crate::{AttributeId, Delta, Effect, Kb, RowSet, Rule, Table, TableChange, ValueSet};

/// Added rules that overlap more old clauses than this are compiled with the whole table.
const MOST_OVERLAPS: usize = 256;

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
    mark: Option<Mark>,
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
        self.compile_within(kb, self.limit(kb, 0, Allowance::Change))
    }

    /// The plan of a kb that has been served before, which no budget may keep from being served.
    pub fn compile_accepted(&mut self, kb: &Kb) -> Plan {
        self.compile_within(kb, u64::MAX).expect("no work passes that limit")
    }

    /// A new plan for a kb that allows what `plan` does, by other rules.
    pub fn recompile(&mut self, plan: &Plan, kb: &Kb) -> Result<Plan, OverBudget> {
        self.compile_within(kb, self.limit(kb, plan.work, Allowance::Correction))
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
        // Branches never take a plan past the budget, since only a whole compilation can tell
        // whether a restart would manage.
        let room = self.limit(after, 0, Allowance::Change).saturating_sub(plan.work);
        if let Some(extended) = self.extend(plan, after, delta, room) {
            return Ok(extended);
        }
        let compiled = self.compile_within(after, self.limit(after, plan.work, allowance))?;
        // Growth is what weak updates have added, and not what a new table has.
        let is_weak = delta.rows_alone().is_some() && after.tables().any(Table::is_revised);
        Ok(if is_weak { Plan { built_size: plan.built_size, ..compiled } } else { compiled })
    }

    /// For rows added to one table, this is the paper's explanation-based step: the other tables are
    /// solved under the new rows, and the result hangs from the root as one more branch. No old
    /// variant has a new row, so the branch is disjoint from the rest.
    fn extend(&mut self, plan: &Plan, after: &Kb, delta: &Delta, limit: u64) -> Option<Plan> {
        let is_own = Arc::ptr_eq(&plan.lineage, &self.workspace.lineage);
        let (name, added) = additions(delta).filter(|_| is_own && limit > 0)?;
        let columns = after.table(name)?.columns();
        let mut trial = self.trial();
        if trial.workspace.is_bloated() {
            let successor = trial.workspace.successor();
            trial.replace_workspace(successor);
        }
        let workspace = &mut trial.workspace;
        let others = after.restrictions().filter(|other| other.name() != name);
        let mut constraints = workspace.constraints(others);
        constraints.push(workspace.constraint(columns, Table::join(added.to_rules())));
        let hull: Rule = if added.except.is_empty() {
            Rule::of_row(&[])
        } else {
            added.listed().into_iter().collect()
        };
        for old in &added.except {
            let (scope, rules) = negation(old, &hull);
            let scope: Vec<AttributeId> = scope.iter().map(|column| columns[*column]).collect();
            constraints.push(workspace.constraint(&scope, rules));
        }
        let branches = workspace.memory.branches;
        let (branch, work) = trial.solve(after, &constraints, domains(after), limit).ok()?;
        let memory = &trial.workspace.memory;
        let extended = plan.with_branch(after, branch, memory.branches - branches, memory.ids);
        trial.keep();
        Some(Plan { work: plan.work + work, ..extended })
    }

    /// How many variants both a kb and its ancestor allow. Two products that are easy apart can be
    /// too hard together, and then it is `None`. `plans` are theirs.
    pub fn count_common(
        &mut self,
        [before, after]: [&Kb; 2],
        plans: [&Plan; 2],
        delta: &Delta,
    ) -> Option<BigUint> {
        let is_asked = |id: &AttributeId| before.is_asked(*id);
        if before.questions().len() != after.questions().len()
            || !after.questions().iter().all(is_asked)
        {
            return Some(BigUint::ZERO);
        }
        let mut trial = self.trial();
        let gone = delta.tables.iter().filter_map(|change| before.restriction(&change.table));
        let constraints = trial.workspace.constraints(after.restrictions().chain(gone));
        let mut domains = domains(after);
        for id in before.questions() {
            domains[id.index()] = domains[id.index()].intersection(before.attribute(*id).domain());
        }
        let work = plans.iter().map(|plan| plan.work).sum::<u64>() + share(before);
        let limit = trial.limit(after, work, Allowance::Correction);
        let (root, _) = trial.solve(after, &constraints, domains, limit).ok()?;
        Some(trial.plan(after, root).count().clone())
    }

    fn compile_within(&mut self, kb: &Kb, limit: u64) -> Result<Plan, OverBudget> {
        let mut trial = self.trial();
        if trial.workspace.is_bloated() || trial.workspace.memory.weight == 0 {
            trial.replace_workspace(Workspace::default());
        }
        trial.workspace.keep_constraints_of(kb);
        let constraints = trial.workspace.constraints(kb.restrictions());
        trial.workspace.memory.begin_plan();
        let (root, work) = trial.solve(kb, &constraints, domains(kb), limit)?;
        if trial.workspace.first_weight == 0 {
            trial.workspace.first_weight = trial.workspace.memory.weight;
        }
        let plan = Plan { work, ..trial.plan(kb, root) };
        trial.keep();
        Ok(plan)
    }

    /// The most work for a plan of `kb`, whose predecessor took `work`.
    fn limit(&self, kb: &Kb, work: u64, allowance: Allowance) -> u64 {
        let usual = self.budget.saturating_add(share(kb));
        match allowance {
            Allowance::Change => usual.max(work),
            Allowance::Correction => usual.saturating_mul(HEADROOM).saturating_add(work),
            Allowance::Unlimited => u64::MAX,
        }
    }

    /// The solutions, and the work that they took.
    fn solve(
        &mut self,
        kb: &Kb,
        constraints: &[Constraint],
        domains: Vec<ValueSet>,
        limit: u64,
    ) -> Result<(Option<Branch>, u64), OverBudget> {
        let mut compiler = self.workspace.compiler(constraints, domains, limit);
        let root = compiler.compile(kb.questions(), constraints.len());
        Ok((root.map_err(|_| OverBudget(self.budget))?, compiler.work()))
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
fn share(kb: &Kb) -> u64 {
    kb.restrictions()
        .map(|restriction| 2 * (restriction.size() * restriction.scope().len()) as u64)
        .sum()
}

/// The table and its new rows, if these are all that has changed.
fn additions(delta: &Delta) -> Option<(&str, &RowSet)> {
    let [TableChange { table, effect }] = &delta.tables[..] else { return None };
    match effect {
        Effect::Revised(rows) => {
            let is_addition = !delta.is_schema_changed && rows.withdrawn.is_empty();
            (is_addition && rows.added.except.len() <= MOST_OVERLAPS)
                .then_some((table, &rows.added))
        }
        Effect::Created(_)
        | Effect::Removed(_)
        | Effect::Reshaped { .. }
        | Effect::Reordered(_)
        | Effect::Redefined(_) => None,
    }
}

/// The columns in which a rule narrows `hull`, and rules over them for the rest of `hull`: a row is
/// outside the rule if it is so in one column.
fn negation(rule: &Rule, hull: &Rule) -> (Vec<usize>, Vec<Rule>) {
    let narrow: Vec<usize> =
        (0..rule.len()).filter(|column| !hull[*column].is_subset(&rule[*column])).collect();
    let within = hull.select(&narrow);
    let outside = |(place, column): (usize, &usize)| {
        within.with(place, hull[*column].difference(&rule[*column]))
    };
    let rules = narrow.iter().enumerate().map(outside).collect();
    (narrow, rules)
}
