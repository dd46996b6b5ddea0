//! Finds the versions that brought some rows.

use std::collections::{BTreeSet, HashMap};

use revisor_rules::{Constraint, Edit, Rows, Table, Trace};

use super::KbHistory;
use crate::api::{Code, ConstraintProvenance, Problem, Provenance, RowProvenance};
use crate::model::Chosen;

impl KbHistory<'_> {
    /// It reads the log once, back to the oldest of the rows.
    pub fn provenance(&self, values: &Chosen) -> Result<Provenance, Problem> {
        let snapshot = &self.latest;
        let kb = &snapshot.kb;
        let (choices, _) = snapshot.choices_without_hints(values)?;
        let rows =
            kb.tables().filter_map(|table| Some((table, choices.row::<Vec<_>>(table.columns())?)));
        let mut rows: Vec<_> = rows.collect();
        let is_given =
            |constraint: &&Constraint| constraint.attributes().all(|id| choices.get(id).is_some());
        if rows.is_empty() && !kb.constraints().any(|own| is_given(&own)) {
            return Err(Code::InvalidQuery
                .because("give a value for every column of at least one table or constraint"));
        }
        rows.retain(|(table, row)| table.kind().is_legal() || table.contains(row));
        rows.sort_by_key(|(table, _)| table.kind());
        let trace = |table: &Table, row: &[_]| {
            Trace::new(kb, table, vec![Rows::of_cells(row.len(), row.to_vec()).into()])
        };
        let present = rows.iter().filter(|(table, row)| table.contains(row));
        let mut traces: HashMap<&str, Trace> =
            present.map(|(table, row)| (table.name(), trace(table, row))).collect();
        let is_broken = |constraint: &&Constraint| {
            constraint.restrictions().any(|own| own.is_violated_by(&choices) == Some(true))
        };
        let mut broken: BTreeSet<&str> =
            kb.constraints().filter(is_broken).map(Constraint::name).collect();
        let mut constraints = Vec::new();
        let mut found = HashMap::new();
        let mut log = self.changes(1..=snapshot.version.0);
        while traces.len() + broken.len() > 0
            && let Some(change) = log.next()
        {
            let change = change?;
            let is_traced =
                |edit: &Edit| edit.table().is_some_and(|name| traces.contains_key(name));
            let before =
                if change.edits.iter().any(is_traced) { self.kb_before(&change)? } else { None };
            for edit in change.edits.iter().rev() {
                if let Edit::Constrain(written) = edit {
                    let names = broken.extract_if(.., |name| written.contains_key(*name));
                    constraints.extend(names.map(|name| ConstraintProvenance {
                        name: name.into(),
                        brought_by: change.record.clone(),
                    }));
                }
                let concerns = |name: &str| edit.table().is_none_or(|own| own == name);
                if edit.table().is_none_or(|name| traces.contains_key(name)) {
                    let touched = traces.extract_if(|name, trace| {
                        concerns(name) && trace.is_touched_by(edit, before.as_ref())
                    });
                    found.extend(touched.map(|(name, _)| (name, change.record.clone())));
                }
            }
        }
        let row = |(table, _): (&Table, _)| RowProvenance {
            table: table.name().to_owned(),
            kind: table.kind(),
            brought_by: found.remove(table.name()),
        };
        Ok(Provenance {
            version: snapshot.version,
            rows: rows.into_iter().map(row).collect(),
            constraints,
        })
    }
}
