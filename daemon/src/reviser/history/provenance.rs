//! Finds the versions that brought some rows.

use std::collections::HashMap;

use revisor_rules::{Edit, Restriction, Rows, Table, Trace};

use super::KbHistory;
use crate::api::{Code, Problem, Provenance, RowProvenance};
use crate::model::Chosen;

impl KbHistory<'_> {
    /// It reads the log once, back to the oldest of the rows.
    pub fn provenance(&self, values: &Chosen) -> Result<Provenance, Problem> {
        let snapshot = &self.latest;
        let kb = &snapshot.kb;
        let (choices, _) = snapshot.choices_without_hints(values)?;
        let is_violated = |table: &Table| Restriction::Table(table).is_violated_by(&choices);
        let tables: Vec<&Table> =
            kb.tables().filter(|table| is_violated(table).is_some()).collect();
        if tables.is_empty() {
            return Err(
                Code::InvalidQuery.because("give a value for every column of at least one table")
            );
        }
        let trace = |table: &Table| {
            let row = table.columns().iter().filter_map(|id| choices.get(*id)).collect();
            Trace::new(kb, table, vec![Rows::of_cells(table.columns().len(), row).into()])
        };
        let legal = tables.iter().filter(|table| is_violated(table) == Some(false));
        let mut traces: HashMap<&str, Trace> =
            legal.map(|table| (table.name(), trace(table))).collect();

        let mut found = HashMap::new();
        let mut log = self.changes(1..=snapshot.version.0);
        while !traces.is_empty()
            && let Some(change) = log.next()
        {
            let change = change?;
            let is_traced =
                |edit: &&Edit| edit.table().is_some_and(|name| traces.contains_key(name));
            let edits: Vec<_> = change.edits.iter().filter(is_traced).collect();
            let before = if edits.is_empty() { None } else { self.kb_before(&change)? };
            for edit in edits {
                let name = edit.table().unwrap_or_default();
                if traces
                    .get_mut(name)
                    .is_some_and(|trace| trace.is_touched_by(edit, before.as_ref()))
                {
                    traces.remove(name);
                    found.insert(name.to_owned(), change.record.clone());
                }
            }
        }
        let row = |table: &Table| RowProvenance {
            table: table.name().to_owned(),
            brought_by: found.remove(table.name()),
        };
        Ok(Provenance { version: snapshot.version, rows: tables.into_iter().map(row).collect() })
    }
}
