//! Puts the lines of a file into their table: by a weak update where that can be done, else by a job
//! for new rules.

use std::sync::Arc;

use super::{Action, Draft};
use crate::change::job::{Job, Wanted, share};
use crate::sets::Given;
use crate::{
    AttributeId, Budget, Difference, Edit, Effect, Fault, Kb, Rows, Table, TableChange, TableKind,
    TooIntricate,
};

/// A file that stands for at most this many rows a line, or this many in all, is taken as plain rows.
const ROWS_PER_LINE: u64 = 8;
const FEW_ROWS: u64 = 1 << 16;

impl Draft {
    pub(super) fn put(
        &mut self,
        name: Arc<str>,
        kind: TableKind,
        columns: Arc<[AttributeId]>,
        action: Action,
        mut given: Given,
    ) -> Result<(), Fault> {
        if !kind.is_exceptional() {
            self.check_width(columns.len(), self.limits.columns)?;
        }
        let old = self
            .kb
            .table(&name)
            .filter(|table| table.kind() == kind && *table.columns() == *columns)
            .cloned();
        if let Some(table) = old.as_ref().filter(|_| action == Action::Withdraw) {
            let idle = given.rows().filter(|row| !table.contains(row)).count();
            let state = if kind.forbids() { "forbidden" } else { "legal" };
            if idle > 0 {
                self.note(format!("rows to withdraw that were not {state} anyway: {idle}"));
            }
        }
        // A new prohibition is served at once, as a weak update of no rows.
        if action != Action::Replace && (old.is_some() || kind.forbids()) {
            return self.revise(name, kind, columns, action, &given);
        }
        self.budget.grant(share(
            given.lines() + old.as_ref().map_or(0, Table::clause_count),
            columns.len(),
        ));
        let Some(mut table) = old else { return self.define(name, kind, columns, given) };
        // Only a file that is nearly all plain rows is worth spelling out.
        given.spell_out(given.rows().len() as u64);
        let difference = table.difference_to(&given, &mut self.budget)?;
        if !difference.is_applicable() {
            return self.define(name, kind, columns, given);
        }
        table.revise(&difference, &mut self.budget)?;
        self.check_clauses(&table)?;
        self.record_weak_update(table, difference);
        Ok(())
    }

    /// Adds or withdraws rows by a weak update. A table that is not there has no rows.
    pub(super) fn revise(
        &mut self,
        name: Arc<str>,
        kind: TableKind,
        columns: Arc<[AttributeId]>,
        action: Action,
        given: &Given,
    ) -> Result<(), Fault> {
        let old = self.kb.table(&name).cloned();
        let is_new = old.is_none();
        let mut table = old.unwrap_or_else(|| Table::empty(name, kind, columns));
        if is_new && action == Action::Add && given.lines() > 0 {
            self.record_definition(None, table.clone());
        }
        self.budget.grant(share(given.lines() + table.clause_count(), given.width));
        let difference = match action {
            Action::Withdraw => table.withdraw(given, &mut self.budget)?,
            _ => table.add(given, &mut self.budget)?,
        };
        self.check_clauses(&table)?;
        self.record_weak_update(table, difference);
        Ok(())
    }

    fn check_clauses(&self, table: &Table) -> Result<(), Fault> {
        let what = if table.kind().is_exceptional() {
            "exceptions of a product this wide"
        } else {
            "clauses in a table of this width"
        };
        self.check_size(
            what,
            table.clause_count(),
            self.limits.clauses(table.kind(), table.columns().len()),
        )
    }

    fn define(
        &mut self,
        name: Arc<str>,
        kind: TableKind,
        columns: Arc<[AttributeId]>,
        mut given: Given,
    ) -> Result<(), Fault> {
        if given.lines() == 0 {
            return Err(super::no_rows());
        }
        given.spell_out(FEW_ROWS.max(ROWS_PER_LINE * given.lines() as u64));
        let wanted = if given.rules.is_empty() {
            Wanted::Rows(Rows::of_cells(given.width, given.cells))
        } else {
            let table = Table::by_counting(
                name.clone(),
                columns.clone(),
                &given.to_rules(),
                &mut self.budget,
            )?;
            let mut budget = self.limits.budget();
            budget.grant(share(given.lines(), given.width));
            Wanted::Rules(table.into(), budget)
        };
        self.jobs.push(Job { name, kind, columns, wanted, start: Vec::new() });
        Ok(())
    }

    fn record_weak_update(&mut self, table: Table, difference: Difference) {
        if !difference.is_empty() {
            self.edits.push(self.kb.revision(&table, &difference));
            self.changes.push(TableChange::new(&table, Effect::Revised(difference)));
            self.kb.put(table);
        }
    }

    /// Makes the kb allow what `other` does, which need not share its numbers.
    pub fn restore(mut self, other: &Kb) -> Self {
        self.budget = Budget::new(u64::MAX);
        self.set_schema(other.schema().clone());
        self.set_formulas(other.formulas().clone());
        self.take_background(other.background());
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
                    self.changes.push(TableChange::new(&wanted, effect));
                    self.kb.put(wanted);
                    self.edits.push(Edit::Define(definition));
                }
            }
        }
        for id in other.questions() {
            self.take_order(other.attribute(*id));
        }
        self.followed = self.changes.len();
        self.are_constraints_new = false;
        self
    }
}

impl From<TooIntricate> for Fault {
    fn from(error: TooIntricate) -> Self {
        Self::new(error.to_string())
            .hint("split the table into tables of the attributes that depend on each other, or raise `limits.kb.plan_nodes`")
    }
}
