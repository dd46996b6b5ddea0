//! Follows each failure back to the constraints that have caused it.

use super::{Network, NetworkMark, Reason};
use crate::AttributeId;

/// The constraints that have taken part in the failures since it began.
pub(super) struct Proof {
    number: u32,
    reasons: Vec<Reason>,
}

/// A reason, and the length of the trail when it acted.
type Step = (Reason, u32);

impl Network<'_> {
    pub fn begin_proof(&mut self) {
        let number = self.proof.as_ref().map_or(1, |proof| proof.number + 1);
        self.proof = Some(Proof { number, reasons: Vec::new() });
    }

    /// By their rising places among those that the network was made of.
    pub fn proof(&self) -> Vec<usize> {
        let reasons = self.proof.iter().flat_map(|proof| &proof.reasons);
        let mut origins: Vec<usize> =
            reasons.filter_map(|reason| Some(self.origin(*reason)? as usize)).collect();
        origins.sort_unstable();
        origins.dedup();
        origins
    }

    /// Whether the proof has needed the decision that was made at a mark.
    pub fn has_needed(&self, decision: NetworkMark) -> bool {
        self.proof.as_ref().is_none_or(|proof| self.trail[decision.trail].proof == proof.number)
    }

    /// The proof needs whatever has narrowed these variables.
    pub fn rely_on(&mut self, variables: impl IntoIterator<Item = AttributeId>) {
        if self.proof.is_none() {
            return;
        }
        let mut steps = Vec::new();
        for variable in variables {
            self.need(variable, self.trail.len() as u32, &mut steps);
        }
        self.trace(steps);
    }

    /// The proof needs all that is left of the constraints on these variables.
    pub fn rely_on_constraints_of(&mut self, variables: &[AttributeId]) {
        let mut reasons = Vec::new();
        for variable in variables.iter().filter(|_| self.proof.is_some()) {
            reasons.extend(self.restricting(*variable).map(|(table, _)| Reason::Table(table)));
            reasons.extend(self.quotas.live_quotas(*variable).map(Reason::Quota));
        }
        self.trace(reasons.into_iter().map(|reason| (reason, self.trail.len() as u32)).collect());
        self.rely_on(variables.iter().copied());
    }

    pub(super) fn trace(&mut self, mut steps: Vec<Step>) {
        let mut variables = Vec::new();
        while let Some((reason, before)) = steps.pop() {
            variables.clear();
            match reason {
                Reason::Decision => continue,
                Reason::Table(table) => variables.extend_from_slice(self.all_columns(table)),
                Reason::Quota(quota) => variables.extend(self.quotas.true_variables(quota)),
            }
            self.steps += variables.len() as u64;
            variables.iter().for_each(|variable| self.need(*variable, before, &mut steps));
            self.proof.iter_mut().for_each(|proof| proof.reasons.push(reason));
        }
    }

    /// Adds the reasons of a variable's narrowings before a place in the trail, each once in a proof.
    fn need(&mut self, variable: AttributeId, before: u32, steps: &mut Vec<Step>) {
        let number = self.proof.as_ref().map_or(0, |proof| proof.number);
        let mut next = self.latest[variable.index()];
        while let Some(place) = next {
            let narrowing = &mut self.trail[place as usize];
            if place < before && narrowing.proof != number {
                narrowing.proof = number;
                steps.push((narrowing.reason, place));
            }
            next = narrowing.previous;
        }
    }
}
