//! Questions about the restrictions themselves, which the finished plan can no longer answer.

use super::memory::Memory;
use super::network::Constraint;
use super::planner::Planner;
use super::workspace::domains;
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
    /// Some restrictions that together allow no variant with these choices, of which none can be
    /// spared. Empty if the choices fit, or if a value is outside its domain.
    pub fn blame<'k>(&mut self, kb: &'k Kb, choices: &Choices) -> Vec<Restriction<'k>> {
        let mut domains = domains(kb);
        for (id, value) in choices.iter(kb) {
            domains[id.index()] = domains[id.index()].intersection(&ValueSet::one(value));
            if domains[id.index()].is_empty() {
                return Vec::new();
            }
        }
        let is_enough =
            |own: &Restriction| own.size() == 0 || own.is_violated_by(choices) == Some(true);
        if let Some(restriction) = kb.restrictions().find(is_enough) {
            return vec![restriction];
        }

        let all: Vec<Suspect> =
            kb.restrictions().zip(self.workspace.constraints(kb.restrictions())).collect();
        let Some(mut suspects) = self.refutation(kb, &domains, all) else { return Vec::new() };
        // The first `needed` cannot be spared. Try each of the others without itself.
        let mut needed = 0;
        while needed < suspects.len() {
            let others = [&suspects[..needed], &suspects[needed + 1..]].concat();
            match self.refutation(kb, &domains, others) {
                Some(fewer) => suspects = fewer,
                None => needed += 1,
            }
        }
        suspects.into_iter().map(|(restriction, _)| restriction).collect()
    }

    /// If the suspects allow nothing within the domains, those of them that took part in showing it.
    fn refutation<'k>(
        &mut self,
        kb: &Kb,
        domains: &[ValueSet],
        suspects: Vec<Suspect<'k>>,
    ) -> Option<Vec<Suspect<'k>>> {
        let constraints: Vec<Constraint> =
            suspects.iter().map(|(_, constraint)| constraint.clone()).collect();
        let mut memory = Memory::default();
        let mut solver =
            self.workspace.solver(&constraints, domains.to_vec(), &mut memory, self.budget);
        let is_refuted = matches!(solver.compile(kb.questions(), constraints.len()), Ok(None));
        is_refuted.then(|| having_acted(suspects, &solver.network.has_acted))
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
        let constraints = self.workspace.constraints(others.iter().copied());
        let rules: Vec<&Rule> = implied.rules().iter().collect();
        let mut memory = Memory::default();
        let mut solver =
            self.workspace.solver(&constraints, domains(kb), &mut memory, IMPLICATION_NODES);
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

type Suspect<'k> = (Restriction<'k>, Constraint);

fn having_acted<T>(items: Vec<T>, has_acted: &[bool]) -> Vec<T> {
    items
        .into_iter()
        .zip(has_acted)
        .filter(|(_, has_acted)| **has_acted)
        .map(|(item, _)| item)
        .collect()
}
