//! One table on its way to new rules: induce, filter and prove.

use std::sync::Arc;

use rayon::prelude::*;

use crate::induce::{self, Effort, Examples, Induced, Instance, Task, Watch};
use crate::quote::quoted;
use crate::sets::{Finder, overlap};
use crate::{
    AttributeId, Baseline, Budget, Fault, Faults, Kb, Rows, Rule, Table, TableKind, TooIntricate,
    filter,
};

const TOO_MUCH: &str = "allow a row that is not legal";
const TOO_LITTLE: &str = "leave out a legal row";

/// How rules are induced. Whatever the algorithm returns is proven before it is used.
#[derive(Clone, Copy)]
pub struct Inducer {
    pub effort: Effort,
    /// Whether a table also gets a program, where one is smaller than its rules and costs no more.
    pub compacts: bool,
    pub algorithm: fn(&Instance, Effort, &Watch) -> Induced,
}

impl From<Effort> for Inducer {
    fn from(effort: Effort) -> Self {
        Self { effort, compacts: false, algorithm: induce::induce }
    }
}

impl Inducer {
    pub fn with_programs(effort: Effort) -> Self {
        Self { compacts: true, ..effort.into() }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InductionError {
    #[error("it was cancelled")]
    Cancelled,
    #[error("the rules induced for table {} {flaw}", quoted(.table))]
    Inexact { table: Arc<str>, flaw: &'static str },
    /// The product's constraints or exceptions cannot follow the new tables.
    #[error(transparent)]
    Refused(#[from] Faults),
}

impl From<Fault> for InductionError {
    fn from(fault: Fault) -> Self {
        Self::Refused(fault.into())
    }
}

/// What the new rules must allow.
pub(super) enum Wanted {
    Rows(Rows),
    /// A table that is too large to list, with the work that counting other rules for it may take.
    Rules(Box<Table>, Budget),
}

pub(super) struct Job {
    pub name: Arc<str>,
    pub kind: TableKind,
    pub columns: Arc<[AttributeId]>,
    pub wanted: Wanted,
    /// Exact rules to start from, if there are any.
    pub start: Vec<Rule>,
}

impl Kb {
    /// A proven table for each job.
    pub(super) fn run(
        &self,
        jobs: &[Job],
        inducer: Inducer,
        watch: &Watch,
    ) -> Result<Vec<Table>, InductionError> {
        jobs.iter().for_each(|job| watch.expect(job.lines()));
        match jobs {
            [only] => Ok(vec![only.run(self, inducer, watch)?]),
            several => several
                .par_iter()
                .with_max_len(1)
                .map(|job| job.run(self, inducer, watch))
                .collect(),
        }
    }
}

impl Job {
    fn lines(&self) -> usize {
        match &self.wanted {
            Wanted::Rows(rows) => rows.len(),
            Wanted::Rules(table, _) => table.clause_count(),
        }
    }

    fn run(&self, kb: &Kb, inducer: Inducer, watch: &Watch) -> Result<Table, InductionError> {
        let program: Vec<Rule>;
        let (examples, listed) = match &self.wanted {
            Wanted::Rows(rows) => (Examples::Rows(rows), rows.listed()),
            Wanted::Rules(table, _) => {
                program = table.program().collect();
                (Examples::Rules(&program), table.listed().to_vec())
            }
        };
        let task =
            Task { kb, columns: &self.columns, examples, values: &listed, start: &self.start };
        let induced = task.solve(|instance| {
            let induced = (!watch.is_cancelled())
                .then(|| (inducer.algorithm)(instance, inducer.effort, watch));
            induced.filter(|_| !watch.is_cancelled()).ok_or(InductionError::Cancelled)
        })?;
        self.proven(filter::conjunctive(induced.rules), induced.lower_bound)
    }

    /// The table of these rules, once the native proof has shown that they are exact.
    pub fn proven(&self, rules: Vec<Rule>, lower_bound: usize) -> Result<Table, InductionError> {
        let proven = match &self.wanted {
            Wanted::Rows(rows) => self.proven_by_listing(rows, rules),
            // Rules that overlap more can be too hard to prove. The old ones need no proof.
            Wanted::Rules(old, budget) => self
                .proven_by_containment(old, &rules, &mut budget.clone())
                .unwrap_or_else(|TooIntricate| Ok(old.without_exceptions())),
        };
        let mut table =
            proven.map_err(|flaw| InductionError::Inexact { table: self.name.clone(), flaw })?;
        table.kind = self.kind;
        table.baseline = Baseline { rules: table.clause_count(), lower_bound, cost: 0.0 };
        Ok(table)
    }

    /// It lists what the rules allow, and shares no code with the search.
    fn proven_by_listing(&self, rows: &Rows, rules: Vec<Rule>) -> Result<Table, &'static str> {
        if rules.iter().any(|rule| rule.volume() > rows.len() as u64) {
            return Err(TOO_MUCH);
        }
        let table = Table::by_listing(self.name.clone(), self.columns.clone(), rules);
        if !table.has_in_rules(rows) {
            return Err(TOO_LITTLE);
        }
        if *table.row_count() != rows.len().into() {
            return Err(TOO_MUCH);
        }
        Ok(table)
    }

    /// Containment both ways. The two counts of rows must then agree too, which checks the proof.
    fn proven_by_containment(
        &self,
        old: &Table,
        rules: &[Rule],
        budget: &mut Budget,
    ) -> Result<Result<Table, &'static str>, TooIntricate> {
        let given: Vec<Rule> = old.program().collect();
        if !contains(rules, &given, budget)? {
            return Ok(Err(TOO_LITTLE));
        }
        if !contains(&given, rules, budget)? {
            return Ok(Err(TOO_MUCH));
        }
        let table = Table::by_counting(self.name.clone(), self.columns.clone(), rules, budget)?;
        Ok(if table.row_count() == old.row_count() {
            Ok(table)
        } else {
            Err("allow another number of rows")
        })
    }
}

/// Whether `outer` allows all that `inner` does.
fn contains(outer: &[Rule], inner: &[Rule], budget: &mut Budget) -> Result<bool, TooIntricate> {
    let finder = Finder::new(outer, inner.len());
    for rule in inner {
        if !overlap::covers(&finder.meeting(rule), rule, budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The work that arithmetic on so many rules may take free of charge.
pub(super) fn share(lines: usize, width: usize) -> u64 {
    256 * (lines * width) as u64
}
