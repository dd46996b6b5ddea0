//! Builds the plan of a kb, and keeps it up to date with as little work as it can.

use std::sync::Arc;

use foldhash::HashMap;
use num_bigint::BigUint;

use super::Plan;
use super::compile::{Compiler, OverBudget};
use super::graph::Branch;
use super::memory::Memory;
use super::network::{Constraint, Network, RuleBook};
use crate::{AttributeId, Kb, Rule, Table, ValueId, ValueSet, filter};

/// More rows than this are joined into rules before they are compiled.
const FEW_ROWS: usize = 32;

/// It remembers the parts that it has solved. Give it only kbs that descend from one another.
pub struct Planner {
    pub(super) budget: u64,
    pub(super) book: RuleBook,
    /// By table stamp.
    constraints: HashMap<u64, Constraint>,
    memory: Memory,
    /// The memory's weight after its first compilation, against which its growth is measured.
    first_weight: u64,
    /// Plans that hold this token have their node numbers from this memory.
    lineage: Arc<()>,
}

impl Planner {
    pub fn new(budget: u64) -> Self {
        Self {
            budget,
            book: RuleBook::default(),
            constraints: HashMap::default(),
            memory: Memory::default(),
            first_weight: 0,
            lineage: Arc::new(()),
        }
    }

    pub fn set_budget(&mut self, budget: u64) {
        self.budget = budget;
    }

    pub fn compile(&mut self, kb: &Kb) -> Result<Plan, OverBudget> {
        if self.is_bloated() || self.memory.weight == 0 {
            *self = Self::new(self.budget);
        }
        let constraints = self.constraints(kb.tables());
        let root = self.solve(kb, &constraints)?;
        if self.first_weight == 0 {
            self.first_weight = self.memory.weight;
        }
        Ok(Plan::new(kb, root, self.memory.ids, self.lineage.clone()))
    }

    /// The plan of `after`, given that of its ancestor `before`.
    ///
    /// For rows added to one table this is the paper's explanation-based step: the other tables are
    /// solved under the new rows, and the result hangs from the root as one more branch. No old
    /// variant has a new row, so the branch is disjoint from the rest.
    pub fn update(&mut self, plan: &Plan, before: &Kb, after: &Kb) -> Result<Plan, OverBudget> {
        let is_own =
            Arc::ptr_eq(&plan.lineage, &self.lineage) && (plan.size() as u64) < self.budget;
        let Some((table, rows)) = additions(before, after).filter(|_| is_own) else {
            // Growth is what weak updates have added, and not what a new table has.
            let (compiled, is_weak) = (
                self.compile(after)?,
                before.has_shape_of(after) && after.tables().any(Table::is_revised),
            );
            return Ok(if is_weak {
                Plan { built_size: plan.built_size, ..compiled }
            } else {
                compiled
            });
        };
        if self.is_bloated() {
            (self.book, self.constraints) = Default::default();
            self.memory.forget();
        }
        let mut constraints =
            self.constraints(after.tables().filter(|other| other.stamp() != table.stamp()));
        constraints.push(self.constraint(table.columns(), joined(rows.into_iter())));
        let branches = self.memory.branches;
        let branch = self.solve(after, &constraints)?;
        Ok(plan.with_branch(after, branch, self.memory.branches - branches, self.memory.ids))
    }

    /// How many variants both a kb and its ancestor allow.
    pub fn count_common(&mut self, before: &Kb, after: &Kb) -> Result<BigUint, OverBudget> {
        let is_asked = |id: &AttributeId| before.questions().contains(id);
        if before.questions().len() != after.questions().len()
            || !after.questions().iter().all(is_asked)
        {
            return Ok(BigUint::ZERO);
        }
        let is_gone =
            |old: &&Table| after.table(old.name()).is_none_or(|new| new.stamp() != old.stamp());
        let constraints = self.constraints(after.tables().chain(before.tables().filter(is_gone)));
        let mut domains = domains(after);
        for id in before.questions() {
            domains[id.index()] = domains[id.index()].intersection(before.attribute(*id).domain());
        }
        let budget = self.allowance(&constraints);
        let network = Network::new(&self.book, &constraints, domains);
        let mut compiler =
            Compiler::new(network, &mut self.memory, after.attribute_count(), budget);
        let root = compiler.compile(after.questions(), constraints.len())?;
        Ok(Plan::new(after, root, self.memory.ids, self.lineage.clone()).count().clone())
    }

    fn is_bloated(&self) -> bool {
        self.memory.weight > 3 * self.first_weight + 20_000
    }

    /// A single large table needs a large plan, without being hard.
    fn allowance(&self, constraints: &[Constraint]) -> u64 {
        let conditions = constraints.iter().map(|c| (c.rules.len() * c.columns.len()) as u64);
        self.budget.saturating_add(2 * conditions.sum::<u64>())
    }

    fn solve(&mut self, kb: &Kb, constraints: &[Constraint]) -> Result<Option<Branch>, OverBudget> {
        let (network, budget) =
            (Network::new(&self.book, constraints, domains(kb)), self.allowance(constraints));
        let mut compiler = Compiler::new(network, &mut self.memory, kb.attribute_count(), budget);
        let root = compiler.compile(kb.questions(), constraints.len());
        if root.is_err() {
            *self = Self::new(self.budget);
        }
        root.map_err(|_| OverBudget(self.budget))
    }

    pub(super) fn constraints<'k>(
        &mut self,
        tables: impl Iterator<Item = &'k Table>,
    ) -> Vec<Constraint> {
        let known = std::mem::take(&mut self.constraints);
        let constraint = |table: &Table| {
            let constraint = known.get(&table.stamp()).cloned().unwrap_or_else(|| {
                let exceptions = joined(table.exceptions().rev());
                self.constraint(table.columns(), table.rules().cloned().chain(exceptions))
            });
            self.constraints.insert(table.stamp(), constraint.clone());
            constraint
        };
        tables.map(constraint).collect()
    }

    fn constraint(
        &mut self,
        columns: &[AttributeId],
        rules: impl IntoIterator<Item = Rule>,
    ) -> Constraint {
        let columns: Arc<[AttributeId]> = columns.into();
        let known = self.book.len();
        let rules = rules
            .into_iter()
            .map(|rule| self.book.insert_full((columns.clone(), rule)).0 as u32)
            .collect();
        self.memory.weight += (self.book.len() - known) as u64;
        Constraint { columns, rules }
    }
}

pub(super) fn domains(kb: &Kb) -> Vec<ValueSet> {
    (0..kb.attribute_count() as u32)
        .map(|id| kb.attribute(AttributeId(id)).domain().clone())
        .collect()
}

fn joined<'r>(rows: impl Iterator<Item = &'r [ValueId]>) -> Vec<Rule> {
    let rules: Vec<Rule> = rows.map(Rule::of_row).collect();
    if rules.len() > FEW_ROWS { filter::conjunctive(rules) } else { rules }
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
