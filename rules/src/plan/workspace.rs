//! What a planner keeps from one compilation to the next, and the one place that starts a compiler.

use std::sync::Arc;

use foldhash::HashMap;

use super::compile::Compiler;
use super::memory::{self, Memory};
use super::network::{Constraint, Network, RuleBook};
use crate::{AttributeId, Kb, Rule, Table, ValueId, ValueSet, filter};

/// More rows than this are joined into rules before they are compiled.
const FEW_ROWS: usize = 32;

#[derive(Default)]
pub struct Workspace {
    book: RuleBook,
    /// By table stamp.
    constraints: HashMap<u64, Constraint>,
    pub memory: Memory,
    /// The memory's weight after its first compilation, against which its growth is measured.
    pub first_weight: u64,
    /// Plans that hold this token have their node numbers from this memory.
    pub lineage: Arc<()>,
}

/// A state of a workspace, to go back to.
pub struct Mark {
    rules: usize,
    memory: memory::Mark,
    first_weight: u64,
}

impl Workspace {
    /// An empty one, with which the plans of this one can still be extended.
    pub fn successor(&self) -> Self {
        Self {
            memory: self.memory.successor(),
            first_weight: self.first_weight,
            lineage: self.lineage.clone(),
            ..Self::default()
        }
    }

    /// Whether it mostly holds what earlier versions needed.
    pub fn is_bloated(&self) -> bool {
        self.memory.weight > 3 * self.first_weight + 20_000
    }

    /// A compiler that shares the workspace's memory or, if it is given one, has that to itself.
    pub fn compiler<'a>(
        &'a mut self,
        constraints: &'a [Constraint],
        domains: Vec<ValueSet>,
        memory: Option<&'a mut Memory>,
        budget: u64,
    ) -> Compiler<'a> {
        let network = Network::new(&self.book, constraints, domains);
        Compiler::new(network, memory.unwrap_or(&mut self.memory), budget)
    }

    pub fn constraints<'k>(&mut self, tables: impl Iterator<Item = &'k Table>) -> Vec<Constraint> {
        let constraint = |table: &Table| {
            let constraint = self.constraints.get(&table.stamp()).cloned().unwrap_or_else(|| {
                let exceptions = joined(table.exceptions().rev());
                self.constraint(table.columns(), table.rules().cloned().chain(exceptions))
            });
            self.constraints.insert(table.stamp(), constraint.clone());
            constraint
        };
        tables.map(constraint).collect()
    }

    /// Forgets the constraints of the tables that a kb no longer has.
    pub fn keep_constraints_of(&mut self, kb: &Kb) {
        let stamps: foldhash::HashSet<u64> = kb.tables().map(Table::stamp).collect();
        self.constraints.retain(|stamp, _| stamps.contains(stamp));
    }

    pub fn constraint(
        &mut self,
        columns: &[AttributeId],
        rules: impl IntoIterator<Item = Rule>,
    ) -> Constraint {
        let columns: Arc<[AttributeId]> = columns.into();
        let known = self.book.len();
        let number = |rule| self.book.insert_full((columns.clone(), rule)).0 as u32;
        let rules = rules.into_iter().map(number).collect();
        self.memory.weight += (self.book.len() - known) as u64;
        Constraint { columns, rules }
    }

    pub fn mark(&self) -> Mark {
        Mark { rules: self.book.len(), memory: self.memory.mark(), first_weight: self.first_weight }
    }

    pub fn undo(&mut self, mark: Mark) {
        if mark.rules < self.book.len() {
            let is_old = |rule: &u32| (*rule as usize) < mark.rules;
            self.constraints.retain(|_, constraint| constraint.rules.iter().all(is_old));
            self.book.truncate(mark.rules);
        }
        self.memory.undo(mark.memory);
        self.first_weight = mark.first_weight;
    }
}

pub fn domains(kb: &Kb) -> Vec<ValueSet> {
    let ids = (0..kb.attribute_count() as u32).map(AttributeId);
    ids.map(|id| kb.attribute(id).domain().clone()).collect()
}

pub fn joined<'r>(rows: impl Iterator<Item = &'r [ValueId]>) -> Vec<Rule> {
    let rules: Vec<Rule> = rows.map(Rule::of_row).collect();
    if rules.len() > FEW_ROWS { filter::conjunctive(rules) } else { rules }
}
