//! Questions about the restrictions themselves, which the finished plan can no longer answer.

use super::memory::Memory;
use super::network::Constraint;
use super::planner::Planner;
use super::workspace::{Workspace, domains, domains_under};
use crate::{Choices, Kb, Restriction, Rule, ValueSet};

/// Whether some restrictions allow anything that another does not.
pub(crate) enum Implication<'k> {
    /// They do, such as this variant.
    Refuted(Choices),
    /// They do not, as these among them show.
    Proven(Vec<Restriction<'k>>),
    Undecided,
}

/// Lint must not hold up a change, so it gives up long before a compilation would.
const IMPLICATION_NODES: u64 = 20_000;

impl Planner {
    /// Some tables and constraints, a restriction for each, that together allow no variant with these choices, of which
    /// none can be spared. Empty if the choices fit, or if a value is outside its domain.
    pub fn blame<'k>(&mut self, kb: &'k Kb, choices: &Choices) -> Vec<Restriction<'k>> {
        let domains = domains_under(kb, choices);
        if choices.attributes(kb).any(|id| domains[id.index()].is_empty()) {
            return Vec::new();
        }
        let is_enough = |own: &Restriction| {
            own.size() == 0 && !own.forbids() || own.is_violated_by(choices) == Some(true)
        };
        if let Some(restriction) = kb.restrictions().find(is_enough) {
            return vec![restriction];
        }
        let restrictions: Vec<Restriction> = kb.restrictions().collect();
        let constraints = self.workspace.constraints(kb.restrictions());
        let inquiry = Inquiry {
            kb,
            workspace: &self.workspace,
            constraints: &constraints,
            domains,
            budget: self.budget,
        };
        let suspects =
            inquiry.refutation(&Vec::from_iter(0..constraints.len())).unwrap_or_default();
        let suspects = inquiry.minimal(suspects);
        let mut blamed =
            Restriction::one_of_each(suspects.iter().map(|place| restrictions[*place]));

        // With all their pieces, some constraints may do without another of those.
        let has_pieces = blamed
            .iter()
            .filter_map(|own| own.constraint())
            .any(|own| own.restrictions().count() > 1);
        for spared in blamed.clone().into_iter().filter(|_| has_pieces) {
            let is_other =
                |name| name != spared.name() && blamed.iter().any(|own| own.name() == name);
            let others = Vec::from_iter(
                (0..restrictions.len()).filter(|place| is_other(restrictions[*place].name())),
            );
            if inquiry.refutation(&others).is_some() {
                blamed.retain(|own| own.name() != spared.name());
            }
        }
        blamed
    }

    /// Whether some restrictions imply one that may be among them.
    pub(crate) fn implication<'k>(
        &mut self,
        kb: &Kb,
        implied: Restriction,
        among: impl Iterator<Item = Restriction<'k>>,
    ) -> Implication<'k> {
        let others: Vec<Restriction> =
            among.filter(|other| other.name() != implied.name()).collect();
        let mut constraints = self.workspace.constraints(others.iter().copied());
        let rules: Vec<&Rule> = implied.rules().iter().filter(|_| implied.is_table()).collect();
        if !implied.is_table() {
            let mut denial = self.workspace.constraints([implied].into_iter()).swap_remove(0);
            denial.forbids = !denial.forbids;
            denial.is_vast = false;
            constraints.push(denial);
        }
        let mut memory = Memory::default();
        let mut solver = self
            .workspace
            .apart(&constraints, domains(kb), &mut memory, IMPLICATION_NODES)
            .for_one_solution();
        match solver.find_outside(kb.questions(), constraints.len(), implied.scope(), &rules) {
            Ok(Some(solution)) => {
                let mut variant = Choices::none(kb);
                solution.choose(&mut variant, &mut |_| 0);
                Implication::Refuted(variant)
            }
            Ok(None) => Implication::Proven(having_acted(others, &solver.network.has_acted)),
            Err(_) => Implication::Undecided,
        }
    }
}

/// Asks of some constraints, by their places, whether they allow anything within the domains.
pub(super) struct Inquiry<'a> {
    pub kb: &'a Kb,
    pub workspace: &'a Workspace,
    pub constraints: &'a [Constraint],
    pub domains: Vec<ValueSet>,
    pub budget: u64,
}

impl Inquiry<'_> {
    pub fn selected(&self, places: &[usize]) -> Vec<Constraint> {
        places.iter().map(|place| self.constraints[*place].clone()).collect()
    }

    /// If the suspects allow nothing, those of them that took part in showing it.
    pub fn refutation(&self, suspects: &[usize]) -> Option<Vec<usize>> {
        let constraints = self.selected(suspects);
        let mut memory = Memory::default();
        let mut solver = self
            .workspace
            .apart(&constraints, self.domains.clone(), &mut memory, self.budget)
            .for_one_solution();
        let is_refuted = matches!(solver.compile(self.kb.questions(), constraints.len()), Ok(None));
        is_refuted.then(|| having_acted(suspects.to_vec(), &solver.network.has_acted))
    }

    /// Some of the suspects of a refutation, of which none can be spared.
    pub fn minimal(&self, mut suspects: Vec<usize>) -> Vec<usize> {
        // The first `needed` cannot be spared. Try each of the others without itself.
        let mut needed = 0;
        while needed < suspects.len() {
            match self.refutation(&[&suspects[..needed], &suspects[needed + 1..]].concat()) {
                Some(fewer) => suspects = fewer,
                None => needed += 1,
            }
        }
        suspects
    }
}

fn having_acted<T>(items: Vec<T>, has_acted: &[bool]) -> Vec<T> {
    items
        .into_iter()
        .zip(has_acted)
        .filter(|(_, has_acted)| **has_acted)
        .map(|(item, _)| item)
        .collect()
}
