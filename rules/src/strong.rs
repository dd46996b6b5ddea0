//! The strong update of a kb: induce, filter, order and prove.

use std::sync::Arc;

use rayon::prelude::*;

use crate::induce::{self, Effort, Induced, Problem, Watch};
use crate::quote::quoted;
use crate::{AttributeId, Baseline, Kb, Rows, Rule, Table, ValueId, ValueSet, filter};

/// How rules are induced. Whatever the algorithm returns is proven before it is used.
#[derive(Clone, Copy)]
pub struct Inducer {
    pub effort: Effort,
    pub algorithm: fn(&Problem, Effort, &Watch) -> Induced,
}

impl From<Effort> for Inducer {
    fn from(effort: Effort) -> Self {
        Self { effort, algorithm: induce::induce }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InductionError {
    #[error("it was cancelled")]
    Cancelled,
    #[error("the rules induced for table {} {flaw}", quoted(.table))]
    Inexact { table: Arc<str>, flaw: &'static str },
}

/// The rows of one table, on their way to new rules.
pub(crate) struct Job {
    pub name: Arc<str>,
    pub columns: Arc<[AttributeId]>,
    pub rows: Rows,
    pub start: Vec<Rule>,
}

impl Kb {
    /// The kb with new rules for the tables that are `due`, and every baseline taken afresh.
    /// No table ends with more clauses or a higher cost than it has now.
    pub fn induced(
        &self,
        due: impl Fn(&Table) -> bool,
        inducer: Inducer,
        watch: &Watch,
    ) -> Result<Self, InductionError> {
        let job = |table: &Table| Job {
            name: table.name().into(),
            columns: table.columns().into(),
            rows: table.row_set().into_owned(),
            start: table.rules().cloned().chain(table.exceptions().map(Rule::of_row)).collect(),
        };
        let jobs: Vec<Job> = self.tables().filter(|table| due(table)).map(job).collect();
        let mut kb = self.clone();
        for (job, mut table) in jobs.iter().zip(self.run(&jobs, inducer, watch)?) {
            let old = self.table(&job.name).expect("the job came from it");
            if self.is_worse(&table, old) {
                table = self.tidied(job, old, table.baseline.lower_bound)?;
            }
            kb.put(table);
        }
        let names: Vec<Arc<str>> = kb.tables().map(|table| table.name().into()).collect();
        names.iter().for_each(|name| kb.take_baseline(name));
        Ok(kb)
    }

    /// The kb with quick new rules wherever weak updates have piled up. It keeps the replay of a
    /// long log, which knows nothing of strong updates, from slowing down.
    pub fn compacted(&self) -> Self {
        let is_due = |table: &Table| {
            table.tally().clauses > 2 * table.baseline.rules + 200 + table.len() / 64
        };
        let compacted = self
            .tables()
            .any(is_due)
            .then(|| self.induced(is_due, Effort::Fast.into(), &Watch::default()));
        compacted.and_then(Result::ok).unwrap_or_else(|| self.clone())
    }

    /// This kb with the rules of `induced`, which was made from its ancestor `start`. The net effect
    /// of the changes since is replayed on them. A table that was defined anew keeps its own rules.
    pub fn with_rules_of(&self, induced: &Self, start: &Self) -> Self {
        let mut kb = self.clone();
        for (new, then) in induced.tables().zip(start.tables()) {
            if let Some(now) = self.table(new.name()).filter(|now| now.is_kin(then)) {
                let mut table = new.clone();
                if now.stamp() != then.stamp() {
                    table.revise(&then.difference(now));
                }
                kb.put(table);
            }
        }
        kb
    }

    /// A proven table for each job.
    pub(crate) fn run(
        &self,
        jobs: &[Job],
        inducer: Inducer,
        watch: &Watch,
    ) -> Result<Vec<Table>, InductionError> {
        let run = |job: &Job| {
            let order = self.value_order(&job.columns, &job.rows.listed());
            let problem = Problem { rows: &job.rows, order, start: job.start.clone() };
            let induced = (!watch.is_cancelled())
                .then(|| (inducer.algorithm)(&problem, inducer.effort, watch));
            let induced =
                induced.filter(|_| !watch.is_cancelled()).ok_or(InductionError::Cancelled)?;
            job.proven(filter::conjunctive(induced.rules), induced.lower_bound)
        };
        jobs.iter().for_each(|job| watch.expect(job.rows.len()));
        match jobs {
            [only] => Ok(vec![run(only)?]),
            several => several.par_iter().with_max_len(1).map(run).collect(),
        }
    }

    /// For each column, its `listed` values in an order that their texts decide.
    pub(crate) fn value_order(
        &self,
        columns: &[AttributeId],
        listed: &[ValueSet],
    ) -> Vec<Vec<ValueId>> {
        columns.iter().zip(listed).map(|(id, listed)| self.attribute(*id).sorted(listed)).collect()
    }

    pub(crate) fn take_baseline(&mut self, name: &str) {
        let Some(table) = self.table(name).filter(|table| !table.is_revised()) else { return };
        let cost = self.cost(table).current;
        if cost != table.baseline.cost {
            let mut table = table.clone();
            table.baseline.cost = cost;
            self.put(table);
        }
    }

    fn is_worse(&self, new: &Table, old: &Table) -> bool {
        let (new, combinations, old) = (new.tally(), self.combinations(old), old.tally());
        new.clauses > old.clauses || new.cost(combinations) > old.cost(combinations)
    }

    /// In a dense table, fewer rules can cost more. Then the old clauses stay, in a better order if
    /// one is found.
    fn tidied(&self, job: &Job, old: &Table, lower_bound: usize) -> Result<Table, InductionError> {
        let rules = filter::conjunctive(job.start.clone());
        let rows_of: Vec<Vec<u32>> = rules.iter().map(|rule| job.rows.allowed_by(rule)).collect();
        let rows_of: Vec<&[u32]> = rows_of.iter().map(Vec::as_slice).collect();
        let order = induce::cheapest_first(&rows_of, vec![1; job.rows.len()]).into_iter();
        let reordered = job.proven(order.map(|rule| rules[rule].clone()).collect(), lower_bound)?;
        if self.is_worse(&reordered, old) {
            job.proven(old.program().collect(), lower_bound)
        } else {
            Ok(reordered)
        }
    }
}

impl Job {
    /// The native proof. It lists what the rules allow, and shares no code with the search.
    fn proven(&self, rules: Vec<Rule>, lower_bound: usize) -> Result<Table, InductionError> {
        const TOO_MUCH: &str = "allow a row that is not legal";
        let inexact = |flaw| Err(InductionError::Inexact { table: self.name.clone(), flaw });
        if rules.iter().any(|rule| rule.volume() > self.rows.len() as u64) {
            return inexact(TOO_MUCH);
        }
        let baseline = Baseline { rules: rules.len(), lower_bound, cost: 0.0 };
        let mut table = Table::of_rules(self.name.clone(), self.columns.clone(), rules);
        if !table.has_in_rules(&self.rows) {
            return inexact("leave out a legal row");
        }
        if table.len() != self.rows.len() {
            return inexact(TOO_MUCH);
        }
        table.baseline = baseline;
        Ok(table)
    }
}
