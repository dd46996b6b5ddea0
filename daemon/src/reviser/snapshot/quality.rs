//! The tests of a snapshot, in the words of the API.

use rayon::prelude::*;
use revisor_rules::plan::Planner;
use revisor_rules::quality::{self, Gold, Linter, Verdicts};
use revisor_rules::{Limits, Step, Table};

use super::Snapshot;
use crate::api::{
    Code, Count, Evaluation, Generalized, Lint, Problem, RankedRow, Review, invalid_query,
};

impl Snapshot {
    /// Against `cases` or, without them, the kb's own gold standard.
    pub fn evaluate(
        &self,
        cases: Option<Gold>,
        most: usize,
        limits: &Limits,
    ) -> Result<Evaluation, Problem> {
        let verdicts = cases
            .map(|gold| Verdicts::new(gold.into(), self.served()))
            .or_else(|| self.verdicts.clone());
        let verdicts = verdicts.ok_or_else(|| {
            Code::NotFound
                .because("the kb has no gold standard; give it one, or name a file of cases")
        })?;
        let report = verdicts.report(self.served(), &mut Planner::new(limits.plan_nodes), most);
        Ok(Evaluation { version: self.version, score: verdicts.score(), report })
    }

    /// The best rows for its exceptions and some cases, and the steps that add them.
    pub fn generalize(
        &self,
        cases: &Gold,
        most: usize,
        limits: Limits,
    ) -> Result<(Generalized, Vec<Step>), Problem> {
        let found = quality::generalize(self.served(), cases, most, limits)?;
        let steps = found.steps();
        let ranked = |row: quality::ProposedRow| RankedRow {
            table: row.table,
            row: row.cells,
            new: row.new,
            explains: row.explains,
            gained: Count(row.gained),
        };
        let generalized = Generalized {
            version: self.version,
            exceptions: found.exceptions,
            cases: found.cases,
            failing: found.failing,
            unexplainable: found.unexplainable,
            rows: found.rows.into_iter().map(ranked).collect(),
            more: found.more,
            held: None,
            receipt: None,
        };
        Ok((generalized, steps))
    }

    pub fn lint(&self) -> Lint {
        Lint { version: self.version, findings: Linter::findings(self.served()) }
    }

    pub fn review(&self, table: Option<&str>, most: usize) -> Result<Review, Problem> {
        let tables: Vec<&Table> = match table {
            Some(name) => vec![self.kb.find_table(name).map_err(invalid_query)?],
            None => self.kb.legal_tables().collect(),
        };
        Ok(Review {
            version: self.version,
            tables: tables
                .into_par_iter()
                .map(|table| quality::review(&self.kb, table, most))
                .collect(),
        })
    }
}
