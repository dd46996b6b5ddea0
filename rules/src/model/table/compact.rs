//! A table's program, and the weak updates in front of it.
//!
//! A query tries the exceptions, then the withdrawn lines, then a guard for each column whose domain has values
//! that the program never saw, and then the program.

use std::sync::Arc;

use num_bigint::BigUint;

use super::Table;
use crate::model::program::Program;
use crate::model::ratio;
use crate::{Rule, Tally, ValueSet};

/// Past this many withdrawn lines beyond the flat clauses, the flat form is the smaller.
const SPARE_HOLES: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct Compact {
    program: Arc<Program>,
    /// What has been withdrawn since it was induced, the oldest first.
    holes: imbl::Vector<Rule>,
    calls_nothing: bool,
}

impl Table {
    pub fn is_compact(&self) -> bool {
        self.compact.is_some()
    }

    /// Whether its program calls a background relation.
    pub fn calls(&self, relation: &str) -> bool {
        self.compact()
            .is_some_and(|program| program.background().any(|called| **called == *relation))
    }

    pub(crate) fn compact(&self) -> Option<&Program> {
        self.compact.as_ref().map(|compact| &*compact.program)
    }

    pub(crate) fn holes(&self) -> impl Iterator<Item = &Rule> {
        self.compact.iter().flat_map(|compact| &compact.holes)
    }

    /// Its rows must be those of its exceptions, and those of the program that are in no hole.
    pub(crate) fn set_compact(&mut self, program: Program, holes: Vec<Rule>) {
        let calls_nothing = program.relations.len() == 1 && program.background().next().is_none();
        self.compact =
            Some(Compact { program: Arc::new(program), holes: holes.into(), calls_nothing });
    }

    /// Back to the flat form, until the next strong update.
    pub(crate) fn flatten(&mut self) {
        self.revised |= self.compact.take().is_some();
    }

    pub(super) fn note_holes(&mut self, holes: impl IntoIterator<Item = Rule>) {
        let most = self.clause_count() + SPARE_HOLES;
        let Some(compact) = &mut self.compact else { return };
        let room = (most + 1).saturating_sub(compact.holes.len());
        compact.holes.extend(holes.into_iter().take(room));
        if compact.holes.len() > most {
            self.flatten();
        }
    }

    /// The clauses of its published form, given the domains of its columns. Those of background relations do not count.
    pub(crate) fn published_clauses<'d>(
        &self,
        domains: impl Iterator<Item = &'d ValueSet>,
    ) -> usize {
        let Some(Compact { program, holes, .. }) = &self.compact else {
            return self.clause_count();
        };
        let guards =
            domains.zip(program.scope.iter()).filter(|(domain, scope)| !domain.is_subset(scope));
        self.exceptions.len() + holes.len() + guards.count() + program.clauses().count()
    }

    /// That of the compact form. A row that a weak update has touched is mostly taken to spare what a mean row costs.
    pub(crate) fn compact_tally<'d>(
        &self,
        combinations: &BigUint,
        domains: impl Iterator<Item = &'d ValueSet>,
    ) -> Option<Tally> {
        let Compact { program, holes, calls_nothing } = self.compact.as_ref()?;
        // 1. Each guard is tried by the combinations that have passed those before it.
        let mut passing = 1.0;
        let mut guards = 0.0;
        for (domain, scope) in
            domains.zip(program.scope.iter()).filter(|(domain, scope)| !domain.is_subset(scope))
        {
            guards += passing;
            passing *= domain.count_in(scope) as f64 / domain.len() as f64;
        }
        let behind_holes = guards + passing * program.attempts;

        // 2. What the rules have lost since the induction lies in the holes.
        let lost = &program.rows - (&self.in_rules.rows).min(&program.rows);
        let in_holes = ratio(&lost, combinations).min(1.0);
        let holes = holes.len() as f64;
        let behind_exceptions =
            holes + behind_holes - in_holes * ((holes - 1.0).max(0.0) / 2.0 + behind_holes);

        // 3. The exceptions are those of the flat form, and save as much among themselves.
        let excepted = &self.row_count - &self.in_rules.rows;
        let saved = &self.saved - &self.in_rules.saved - &excepted * self.rules.len();
        let exceptions = self.exceptions.len() as f64 - ratio(&saved, combinations);
        let is_plain = *calls_nothing && guards == 0.0;
        // Where nothing is called, an added row would have tried every clause.
        let spared = if is_plain {
            holes + program.relations[0].clauses.len() as f64
        } else {
            behind_exceptions
        };
        let cost = exceptions + behind_exceptions - ratio(&excepted, combinations) * spared;
        Some(Tally::of_cost(cost, combinations, &self.row_count))
    }
}
