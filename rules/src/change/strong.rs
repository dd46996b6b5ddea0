//! The strong update of a kb.

use std::sync::Arc;

use super::job::{Job, Wanted, share};
use crate::induce::{self, Effort, Watch};
use crate::{
    Budget, Delta, Effect, Inducer, InductionError, Kb, Limits, Rows, Rule, Table, filter,
};

impl Kb {
    /// The kb with new rules for the tables that are `due`, and every baseline taken afresh.
    /// No table ends with more flat rules, or with rules of a higher cost, than it has now.
    pub fn induced(
        &self,
        due: impl Fn(&Table) -> bool,
        inducer: Inducer,
        watch: &Watch,
    ) -> Result<Self, InductionError> {
        let jobs: Vec<Job> = self.tables().filter(|table| due(table)).map(job).collect();
        let mut kb = self.clone();
        for (job, mut table) in jobs.iter().zip(self.run(&jobs, inducer, watch)?) {
            let old = self.table(&job.name).expect("the job came from it");
            if self.is_worse(&table, old) {
                table = self.tidied(job, old, table.baseline.lower_bound)?;
            }
            kb.put(table);
        }
        kb.compact(&Vec::from_iter(jobs.into_iter().map(|job| job.name)), inducer, watch)?;
        let names: Vec<Arc<str>> = kb.tables().map(|table| table.name().into()).collect();
        names.iter().for_each(|name| kb.take_baseline(name));
        Ok(kb)
    }

    /// The kb with quick new rules wherever weak updates have piled up. It keeps the replay of a
    /// log that lacks its strong updates from slowing down.
    pub fn compacted(&self) -> Self {
        let is_crowded = |table: &Table| {
            let rows = || usize::try_from(table.row_count()).ok().filter(|_| table.is_listable());
            let excess = table.clause_count().saturating_sub(2 * table.baseline.rules + 200);
            excess > 0 && excess > rows().unwrap_or(0) / 64
        };
        if !self.tables().any(is_crowded) {
            return self.clone();
        }
        self.induced(is_crowded, Effort::Fast.into(), &Watch::default())
            .unwrap_or_else(|_| self.clone())
    }

    /// This kb with the rules of `induced`, which was made from its ancestor `start`. The net effect
    /// of the changes since is replayed on them. A table that was defined anew keeps its own rules.
    pub fn with_rules_of(&self, induced: &Self, start: &Self) -> Self {
        let since = Delta::between(start, self);
        let mut changes = since.tables.iter().peekable();
        let mut kb = self.clone();
        for new in induced.tables().filter(|new| self.table(new.name()).is_some()) {
            while changes.next_if(|change| *change.table < *new.name()).is_some() {}
            let effect =
                changes.next_if(|change| *change.table == *new.name()).map(|change| &change.effect);
            let was_induced = start.table(new.name()).is_some_and(|then| !then.is_same_as(new));
            // Its program was induced for the background of that time.
            let mut new = new.clone();
            if since.background.iter().any(|change| new.calls(&change.name)) {
                new.flatten();
            }
            match effect {
                None => kb.put(new),
                Some(Effect::Revised(rows)) if was_induced && rows.is_applicable() => {
                    Budget::unlimited(|budget| new.revise(rows, budget));
                    kb.put(new);
                }
                Some(Effect::Revised(_)) if !was_induced => {
                    let mut table = self.table(new.name()).expect("it was revised").clone();
                    table.baseline = new.baseline;
                    kb.put(table);
                }
                Some(
                    Effect::Revised(_)
                    | Effect::Created(_)
                    | Effect::Removed(_)
                    | Effect::Reshaped { .. }
                    | Effect::Reordered(_)
                    | Effect::Redefined(_),
                ) => {}
            }
        }
        kb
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
        new.clause_count() > old.clause_count()
            || self.flat_tally(new).cost() > self.flat_tally(old).cost()
    }

    /// In a dense table, fewer rules can cost more. Then the old clauses stay, in a better order if
    /// one is found.
    fn tidied(&self, job: &Job, old: &Table, lower_bound: usize) -> Result<Table, InductionError> {
        if let Wanted::Rows(rows) = &job.wanted {
            let reordered = job.proven(
                cheapest_first(filter::conjunctive(job.start.clone()), rows),
                lower_bound,
            )?;
            if !self.is_worse(&reordered, old) {
                return Ok(reordered);
            }
        }
        job.proven(old.program().collect(), lower_bound)
    }
}

pub(super) fn job(table: &Table) -> Job {
    let wanted = if table.is_listable() {
        Wanted::Rows(table.row_set().into_owned())
    } else {
        let mut budget = Limits::default().budget();
        budget.grant(share(table.clause_count(), table.columns().len()));
        Wanted::Rules(table.clone().into(), budget)
    };
    let start = table.rules().cloned().chain(table.exceptions()).collect();
    Job {
        name: table.name().into(),
        kind: table.kind(),
        columns: table.columns().into(),
        wanted,
        start,
    }
}

fn cheapest_first(rules: Vec<Rule>, rows: &Rows) -> Vec<Rule> {
    let rows_of: Vec<Vec<u32>> = rules.iter().map(|rule| rows.allowed_by(rule)).collect();
    let rows_of: Vec<&[u32]> = rows_of.iter().map(Vec::as_slice).collect();
    let order = induce::cheapest_first(&rows_of, vec![1.0; rows.len()]);
    order.into_iter().map(|rule| rules[rule].clone()).collect()
}
