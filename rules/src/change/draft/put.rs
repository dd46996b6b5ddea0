//! Puts the lines of a file into their table: by a weak update where that can be done, else by a job
//! for new rules.

use std::sync::Arc;

use super::{Action, Draft};
use crate::change::job::{Job, Source, share};
use crate::sets::Given;
use crate::{
    AttributeId, Budget, Difference, Edit, Effect, Fault, Kb, Rows, Table, TableChange,
    TooIntricate,
};

/// A file that stands for at most this many rows a line, or this many in all, is taken as plain rows.
const ROWS_PER_LINE: u64 = 8;
const FEW_ROWS: u64 = 1 << 16;

impl Draft {
    pub(super) fn put(
        &mut self,
        name: Arc<str>,
        columns: Arc<[AttributeId]>,
        action: Action,
        mut given: Given,
    ) -> Result<(), Fault> {
        let old = self.kb.table(&name).filter(|table| *table.columns() == *columns).cloned();
        let lines = given.lines() + old.as_ref().map_or(0, Table::clause_count);
        self.budget.grant(share(lines, columns.len()));
        let Some(mut table) = old else { return self.define(name, columns, given) };
        let difference = match action {
            Action::Add => table.add(&given, &mut self.budget)?,
            Action::Withdraw => {
                let idle = given.rows().filter(|row| !table.contains(row)).count();
                if idle > 0 {
                    self.note(format!("rows to withdraw that were not legal anyway: {idle}"));
                }
                table.withdraw(&given, &mut self.budget)?
            }
            Action::Replace => {
                // Only a file that is nearly all plain rows is worth spelling out.
                given.spell_out(given.rows().len() as u64);
                let difference = table.difference_to(&given, &mut self.budget)?;
                if !difference.is_applicable() {
                    return self.define(name, columns, given);
                }
                table.revise(&difference, &mut self.budget)?;
                difference
            }
        };
        let most = self.limits.rows_of_width(columns.len()) as usize;
        self.check_size("clauses in a table of this width", table.clause_count(), most)?;
        self.record_weak_update(table, difference);
        Ok(())
    }

    fn define(
        &mut self,
        name: Arc<str>,
        columns: Arc<[AttributeId]>,
        mut given: Given,
    ) -> Result<(), Fault> {
        if given.lines() == 0 {
            return Err(super::no_rows());
        }
        given.spell_out(FEW_ROWS.max(ROWS_PER_LINE * given.lines() as u64));
        let source = if given.rules.is_empty() {
            Source::Rows(Rows::of_cells(given.width, given.cells))
        } else {
            let table = Table::by_counting(
                name.clone(),
                columns.clone(),
                &given.to_rules(),
                &mut self.budget,
            )?;
            let mut budget = self.limits.budget();
            budget.grant(share(given.lines(), given.width));
            Source::Rules(table, budget)
        };
        self.jobs.push(Job { name, columns, source, start: Vec::new() });
        Ok(())
    }

    fn record_weak_update(&mut self, table: Table, difference: Difference) {
        if !difference.is_empty() {
            self.edits.push(self.kb.revision(&table, &difference));
            self.changes.push(TableChange {
                table: table.name().into(),
                effect: Effect::Revised(difference),
            });
            self.kb.put(table);
        }
    }

    /// Makes the kb allow what `other` does, which need not share its numbers.
    pub fn restore(mut self, other: &Kb) -> Self {
        self.set_schema(other.schema().clone());
        self.remove_where(|table| other.table(table.name()).is_none());
        for wanted in other.tables() {
            let definition = other.definition(wanted);
            let wanted = self.kb.read_definition(&definition).expect("a kb's own table fits");
            let old = self.kb.table(wanted.name());
            let effect =
                Effect::between(old, Some(&wanted)).expect("a table that is read is another");
            // Whichever is shorter: the rows that differ, or the rules of that time.
            let is_short = |rows: &Difference| {
                rows.is_applicable()
                    && rows.added.lines() + rows.withdrawn.lines() <= wanted.clause_count()
            };
            match (effect, old.cloned()) {
                (Effect::Redefined(rows), Some(mut table)) if is_short(&rows) => {
                    Budget::unlimited(|budget| table.revise(&rows, budget));
                    self.record_weak_update(table, rows);
                }
                (effect, _) => {
                    self.changes.push(TableChange { table: wanted.name().into(), effect });
                    self.kb.put(wanted);
                    self.edits.push(Edit::Define(definition));
                }
            }
        }
        self
    }
}

impl From<TooIntricate> for Fault {
    fn from(error: TooIntricate) -> Self {
        Self::new(error.to_string())
            .hint("split the table into tables of the attributes that depend on each other, or raise `limits.kb.plan_nodes`")
    }
}
