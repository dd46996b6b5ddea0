//! Questions about the restrictions themselves, which the finished plan can no longer answer.

use std::sync::Arc;

use super::Plan;
use super::compile::Memory;
use super::compile::{Compiler, Goal, STEPS_PER_NODE};
use super::network::{Constraint, Listed, Network};
use super::planner::Planner;
use super::prover::{Prover, Verdict};
use super::witness::Witness;
use super::workspace::{Workspace, domains, domains_under};
use crate::{AttributeId, Body, Choices, Kb, Restriction, Rule, ValueSet};

/// Whether some restrictions allow anything that another does not.
pub(crate) enum Implication<'k> {
    /// They do, such as this variant.
    Refuted(Witness),
    /// They do not, as these among them show.
    Proven(Vec<Restriction<'k>>),
    Undecided,
}

/// Lint must not hold up a change, so it gives up long before a compilation would.
const IMPLICATION_NODES: u64 = 20_000;
/// A search near a known variant gives up sooner still.
const NEAR_STEPS: u64 = 100_000;

impl Planner {
    /// Some tables and constraints, a restriction for each, that together allow no variant with these choices, of which
    /// none can be spared. Empty if the choices fit, or if a value is outside its domain.
    pub fn blame<'k>(
        &mut self,
        kb: &'k Kb,
        plan: &Plan,
        choices: &Choices,
    ) -> Vec<Restriction<'k>> {
        let domains = domains_under(kb, choices);
        if choices.attributes(kb).any(|id| domains[id.index()].is_empty()) {
            return Vec::new();
        }
        let is_enough = |own: &Restriction| {
            !own.forbids() && own.size() == 0 || own.is_violated_by(choices) == Some(true)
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
        // Among many clauses, a search near some legal variant is far quicker than one through the whole product.
        let has_quotas = constraints.iter().any(|own| matches!(own, Constraint::Quota(_)));
        let near = |known: Choices| {
            Prover::new(&self.workspace.book, &constraints, kb, &known)
                .agreeing(choices, IMPLICATION_NODES * STEPS_PER_NODE)
        };
        let suspects = match has_quotas.then(|| plan.plain_variant(kb)).flatten().map(near) {
            Some(Verdict::Refuted(suspects)) => suspects,
            Some(Verdict::Variant(_)) => Vec::new(),
            Some(Verdict::Undecided) | None => {
                inquiry.refutation(&Vec::from_iter(0..constraints.len())).unwrap_or_default()
            }
        };
        let suspects = inquiry.minimal(suspects);
        let mut blamed =
            Restriction::one_of_each(suspects.iter().map(|place| restrictions[*place]));

        // With all their pieces, some constraints may do without another of those.
        let has_pieces = blamed
            .iter()
            .filter_map(|own| own.constraint())
            .any(|own| own.restrictions().count() > 1);
        let is_blamed = |name: &str| blamed.iter().any(|own| own.name() == name);
        let mut pieces = Vec::from_iter(
            (0..restrictions.len())
                .filter(|place| has_pieces && is_blamed(restrictions[*place].name())),
        );
        for spared in blamed.clone().into_iter().filter(|_| has_pieces) {
            let others = Vec::from_iter(
                pieces.iter().copied().filter(|place| restrictions[*place].name() != spared.name()),
            );
            if inquiry.refutation(&others).is_some() {
                blamed.retain(|own| own.name() != spared.name());
                pieces = others;
            }
        }
        blamed
    }

    /// For each of some constraints that have only quotas, whether all other restrictions imply it.
    pub(crate) fn implications<'k>(
        &mut self,
        kb: &'k Kb,
        plan: &Plan,
        asked: &[&crate::Constraint],
    ) -> Vec<Implication<'k>> {
        let Some(known) = asked.first().and_then(|_| plan.plain_variant(kb)).map(Arc::new) else {
            return asked.iter().map(|_| Implication::Undecided).collect();
        };
        let restrictions: Vec<Restriction> = kb.restrictions().collect();
        let constraints = self.workspace.constraints(restrictions.iter().copied());
        let first_piece = restrictions.partition_point(|own| own.constraint().is_none());
        let book = &self.workspace.book;
        let mut propagated = Prover::propagated(book, &constraints, kb, &known);
        let mut is_relied_on = vec![false; constraints.len()];
        propagated.relied_on().for_each(|place| is_relied_on[place as usize] = true);
        let mut bare = None;
        let implication = |constraint: &&crate::Constraint| {
            let start = first_piece
                + restrictions[first_piece..].partition_point(|own| own.name() < constraint.name());
            let places = start..start + constraint.restrictions().count();
            let prover = if is_relied_on[places.clone()].contains(&true) {
                bare.get_or_insert_with(|| Prover::new(book, &constraints, kb, &known))
            } else {
                &mut propagated
            };
            let mut proof = Vec::new();
            for quota in constraint.restrictions().filter_map(Restriction::quota) {
                match prover.breaking(quota, places.start as u32..places.end as u32, NEAR_STEPS) {
                    Verdict::Variant(moves) => {
                        return Implication::Refuted(Witness::near(known.clone(), moves));
                    }
                    Verdict::Refuted(by) => proof.extend(by),
                    Verdict::Undecided => return Implication::Undecided,
                }
            }
            proof.sort_unstable();
            Implication::Proven(Restriction::one_of_each(
                at_places(&restrictions, proof).into_iter(),
            ))
        };
        asked.iter().map(implication).collect()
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
        let denied;
        let mut constraints = self.workspace.constraints(others.iter().copied());
        let mut rules: Vec<&Rule> = Vec::new();
        match implied.body() {
            Body::Rules(own) if implied.is_table() => rules.extend(own.iter()),
            Body::Rules(own) => {
                let listed = self.workspace.listed_of(implied, own);
                let denied =
                    Listed { forbids: !listed.forbids, is_vast: false, ..Listed::clone(&listed) };
                constraints.push(Constraint::Listed(denied.into()));
            }
            Body::Quota(quota) => {
                denied = quota.denied(kb);
                constraints.push(Constraint::Quota(&denied));
            }
        }
        let mut memory = Memory::default();
        let network = self.workspace.network(&constraints, domains(kb));
        let mut solver = solver(network, kb.questions(), &mut memory, IMPLICATION_NODES);
        match solver.find_outside(implied.scope(), &rules) {
            Ok(Some(solution)) => {
                let mut variant = Choices::none(kb);
                solution.choose(&mut variant, &mut |_| 0);
                Implication::Refuted(Witness::near(variant.into(), Vec::new()))
            }
            Ok(None) => Implication::Proven(at_places(&others, solver.network.proof())),
            Err(_) => Implication::Undecided,
        }
    }
}

/// Asks of some constraints, by their places, whether they allow anything within the domains.
pub(super) struct Inquiry<'a> {
    pub kb: &'a Kb,
    pub workspace: &'a Workspace,
    pub constraints: &'a [Constraint<'a>],
    pub domains: Vec<ValueSet>,
    pub budget: u64,
}

impl<'a> Inquiry<'a> {
    pub fn selected(&self, places: &[usize]) -> Vec<Constraint<'a>> {
        places.iter().map(|place| self.constraints[*place].clone()).collect()
    }

    /// If the suspects allow nothing, those of them that took part in showing it.
    pub fn refutation(&self, suspects: &[usize]) -> Option<Vec<usize>> {
        let constraints = self.selected(suspects);
        let mut memory = Memory::default();
        let mut attributes: Vec<AttributeId> =
            constraints.iter().flat_map(Constraint::scope).copied().collect();
        attributes.sort_unstable_by_key(|id| self.kb.question_number(*id));
        attributes.dedup();
        let network = self.workspace.network(&constraints, self.domains.clone());
        let mut solver = solver(network, &attributes, &mut memory, self.budget);
        matches!(solver.compile(), Ok(None)).then(|| at_places(suspects, solver.network.proof()))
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

/// It seeks one solution, or else a proof that there is none.
fn solver<'a>(
    mut network: Network<'a>,
    attributes: &[AttributeId],
    memory: &'a mut Memory,
    budget: u64,
) -> Compiler<'a> {
    network.begin_proof();
    Compiler::new(network, attributes, memory, budget, Goal { wants_one: true, ..Goal::default() })
}

fn at_places<T: Copy>(items: &[T], places: Vec<usize>) -> Vec<T> {
    places.into_iter().filter_map(|place| items.get(place).copied()).collect()
}
