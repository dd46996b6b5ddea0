//! Questions about the tables themselves, which the finished plan can no longer answer.

use super::memory::Memory;
use super::network::Constraint;
use super::planner::Planner;
use super::workspace::domains;
use crate::{Choices, Kb, Rule, Table, ValueSet};

/// Whether the other tables allow anything that one table does not.
pub(crate) enum Implication<'k> {
    /// They do, such as this variant.
    Refuted(Choices),
    /// They do not, as these among them show.
    Proven(Vec<&'k Table>),
    Undecided,
}

/// Lint must not hold up a change, so it gives up long before a compilation would.
const IMPLICATION_NODES: u64 = 20_000;

impl Planner {
    /// Some tables that together allow no variant with these choices, of which none can be spared.
    /// Empty if the choices fit, or if a value is outside its domain.
    pub fn blame<'k>(&mut self, kb: &'k Kb, choices: &Choices) -> Vec<&'k Table> {
        let mut domains = domains(kb);
        for (id, value) in choices.iter(kb) {
            domains[id.index()] = domains[id.index()].intersection(&ValueSet::one(value));
            if domains[id.index()].is_empty() {
                return Vec::new();
            }
        }
        if let Some(table) =
            kb.tables().find(|table| table.is_empty() || choices.violate(table) == Some(true))
        {
            return vec![table];
        }
        let mut suspects: Vec<_> =
            kb.tables().zip(self.workspace.constraints(kb.tables())).collect();
        // Drops one suspect. If the rest still refute the choices, those that took no part go too.
        let mut acquit = |suspects: &mut Vec<(&Table, Constraint)>, one: Option<usize>| {
            let others = suspects.iter().enumerate().filter(|(place, _)| Some(*place) != one);
            let constraints: Vec<_> =
                others.map(|(_, (_, constraint))| constraint.clone()).collect();
            let mut memory = Memory::default();
            let mut solver = self
                .workspace
                .compiler(&constraints, domains.clone(), Some(&mut memory), self.budget)
                .for_one_solution();
            let is_refuted = matches!(solver.compile(kb.questions(), constraints.len()), Ok(None));
            if is_refuted {
                one.map(|place| suspects.remove(place));
                let mut acted = solver.network.has_acted.iter();
                suspects.retain(|_| acted.next() == Some(&true));
            }
            is_refuted
        };
        if !acquit(&mut suspects, None) {
            return Vec::new();
        }
        let mut needed = 0;
        while needed < suspects.len() {
            needed += usize::from(!acquit(&mut suspects, Some(needed)));
        }
        suspects.into_iter().map(|(table, _)| table).collect()
    }

    /// Whether `tables` imply one that may be among them.
    pub(crate) fn implication<'k>(
        &mut self,
        kb: &Kb,
        table: &Table,
        tables: impl Iterator<Item = &'k Table> + Clone,
    ) -> Implication<'k> {
        let others = tables.filter(|other| other.name() != table.name());
        let constraints = self.workspace.constraints(others.clone());
        let rules: Vec<Rule> = table.program().collect();
        let mut memory = Memory::default();
        let mut solver = self
            .workspace
            .compiler(&constraints, domains(kb), Some(&mut memory), IMPLICATION_NODES)
            .for_one_solution();
        match solver.evade(
            kb.questions(),
            constraints.len(),
            table.columns(),
            &rules.iter().collect::<Vec<_>>(),
        ) {
            Ok(Some(solution)) => {
                let mut variant = Choices::none(kb);
                solution.choose(&mut variant, &mut |_| 0);
                Implication::Refuted(variant)
            }
            Ok(None) => Implication::Proven(
                others
                    .zip(&solver.network.has_acted)
                    .filter(|(_, acted)| **acted)
                    .map(|(t, _)| t)
                    .collect(),
            ),
            Err(_) => Implication::Undecided,
        }
    }
}
