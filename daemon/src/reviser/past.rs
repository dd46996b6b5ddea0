//! Questions about how a kb came to be as it is.

use std::collections::HashMap;

use revisor_rules::{Restriction, Rows, Table, Trace, diff};

use super::Reviser;
use crate::api::{Code, Count, Diff, Pairs, Problem, Provenance, RowProvenance};
use crate::model::Version;
use crate::store::Entry;

impl Reviser {
    /// Version 0 is the kb before anything was in it.
    pub fn diff(&self, from: Version, to: Version) -> Result<Diff, Problem> {
        let (old, new) = rayon::join(|| self.state_from_zero(from), || self.state_from_zero(to));
        let (old, new) = (old?, new?);
        let diff = diff::Diff::between(&old.kb, &new.kb, self.services.config.limits.kb);
        Ok(Diff {
            from,
            to,
            held: None,
            gained: diff.gained.map(Count),
            lost: diff.lost.map(Count),
            schema_changed: diff.schema_changed,
            gold_changed: !old.gold.has_cases_of(&new.gold),
            tables: diff.tables.into_iter().map(Into::into).collect(),
        })
    }

    /// It reads the log once, back to the oldest of the rows.
    pub fn provenance(&self, values: &Pairs) -> Result<Provenance, Problem> {
        let snapshot = self.snapshot();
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
        let mut log = self.services.store.log::<Entry>(&self.name, 1..=snapshot.version.0, true);
        while !traces.is_empty()
            && let Some(entry) = log.next()
        {
            let entry = entry?;
            let is_traced = |edit: &&revisor_rules::Edit| {
                edit.table().is_some_and(|name| traces.contains_key(name))
            };
            let edits: Vec<_> = entry.content.edits.iter().filter(is_traced).collect();
            let before = if edits.is_empty() { None } else { self.kb_before(&entry)? };
            for edit in edits {
                let name = edit.table().unwrap_or_default();
                if traces
                    .get_mut(name)
                    .is_some_and(|trace| trace.is_touched_by(edit, before.as_ref()))
                {
                    traces.remove(name);
                    found.insert(name.to_owned(), entry.record.clone());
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
