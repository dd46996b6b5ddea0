//! Builds the plan of a kb, and keeps it up to date with as little work as it can.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use num_bigint::BigUint;

use super::Plan;
use super::compile::OverBudget;
use super::graph::Branch;
use super::network::Constraint;
use super::workspace::{Mark, Workspace, domains, joined};
use crate::{AttributeId, Kb, Table, ValueId, ValueSet};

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
        self.update_with(Allowance::Change, plan, before, after)
    }

    pub fn update_with(
        &mut self,
        allowance: Allowance,
        plan: &Plan,
        before: &Kb,
        after: &Kb,
    ) -> Result<Plan, OverBudget> {
        // Branches never take a plan past the budget, since only a whole compilation can tell
        // whether a restart would manage.
        let room = self.limit(after, 0, Allowance::Change).saturating_sub(plan.work);
        if let Some(extended) = self.extend(plan, before, after, room) {
            return Ok(extended);
        }
        let compiled = self.compile_within(after, self.limit(after, plan.work, allowance))?;
        // Growth is what weak updates have added, and not what a new table has.
        let is_weak = before.has_shape_of(after) && after.tables().any(Table::is_revised);
        Ok(if is_weak { Plan { built_size: plan.built_size, ..compiled } } else { compiled })
    }

    /// For rows added to one table, this is the paper's explanation-based step: the other tables are
    /// solved under the new rows, and the result hangs from the root as one more branch. No old
    /// variant has a new row, so the branch is disjoint from the rest.
    fn extend(&mut self, plan: &Plan, before: &Kb, after: &Kb, limit: u64) -> Option<Plan> {
        let is_own = Arc::ptr_eq(&plan.lineage, &self.workspace.lineage);
        let (table, rows) = additions(before, after).filter(|_| is_own && limit > 0)?;
        let mut trial = self.trial();
        if trial.workspace.is_bloated() {
            let successor = trial.workspace.successor();
            trial.replace_workspace(successor);
        }
        let workspace = &mut trial.workspace;
        let others = after.tables().filter(|other| other.stamp() != table.stamp());
        let mut constraints = workspace.constraints(others);
        constraints.push(workspace.constraint(table.columns(), joined(rows.into_iter())));
        let branches = workspace.memory.branches;
        let (branch, work) = trial.solve(after, &constraints, domains(after), limit).ok()?;
        let memory = &trial.workspace.memory;
        let extended = plan.with_branch(after, branch, memory.branches - branches, memory.ids);
        trial.keep();
        Some(Plan { work: plan.work + work, ..extended })
    }

    /// How many variants both a kb and its ancestor allow. Two products that are easy apart can be
    /// too hard together, and then it is `None`. `plans` are theirs.
    pub fn count_common(&mut self, before: &Kb, after: &Kb, plans: [&Plan; 2]) -> Option<BigUint> {
        let is_asked = |id: &AttributeId| before.is_asked(*id);
        if before.questions().len() != after.questions().len()
            || !after.questions().iter().all(is_asked)
        {
            return Some(BigUint::ZERO);
        }
        let mut trial = self.trial();
        let is_gone =
            |old: &&Table| after.table(old.name()).is_none_or(|new| new.stamp() != old.stamp());
        let tables = after.tables().chain(before.tables().filter(is_gone));
        let constraints = trial.workspace.constraints(tables);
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
        let constraints = trial.workspace.constraints(kb.tables());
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
        let mut compiler = self.workspace.compiler(constraints, domains, None, limit);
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
    kb.tables().map(|table| 2 * (table.tally().clauses * table.columns().len()) as u64).sum()
}

/// The table and its new rows, if these are all that sets the two kbs apart.
fn additions<'k>(before: &Kb, after: &'k Kb) -> Option<(&'k Table, Vec<&'k [ValueId]>)> {
    if before.tables().len() != after.tables().len() || !before.has_shape_of(after) {
        return None;
    }
    let mut changed =
        before.tables().zip(after.tables()).filter(|(old, new)| old.stamp() != new.stamp());
    let (old, new) = changed.next().filter(|_| changed.next().is_none())?;
    Some((new, new.additions_since(old)?.collect()))
}
