//! Questions about how a kb came to be as it is.

use revisor_rules::diff::{self, Side};
use revisor_rules::{Kb, Table};

use super::Reviser;
use crate::api::{
    Code, Count, Diff, Pairs, Problem, Provenance, RowProvenance, RowsAsRules, TableDiff, Version,
};

impl Reviser {
    /// Version 0 is the kb before anything was in it.
    pub fn diff(&self, from: Version, to: Version) -> Result<Diff, Problem> {
        let kb = |version: Version| {
            if version.0 == 0 {
                Ok(Kb::default())
            } else {
                self.state_at(version).map(|state| state.kb)
            }
        };
        let (old, new) = rayon::join(|| kb(from), || kb(to));
        let diff = diff::Diff::between(&old?, &new?, self.services.config.limits.kb)?;
        let side =
            |Side { columns, rows, rules }| RowsAsRules { columns, rows: rows.into(), rules };
        let table = |diff::TableDiff { name, fate, added, withdrawn }| TableDiff {
            name,
            fate,
            added: side(added),
            withdrawn: side(withdrawn),
        };
        let tables = diff.tables.into_iter().map(table).collect();
        Ok(Diff {
            from,
            to,
            gained: Count(diff.gained),
            lost: Count(diff.lost),
            schema_changed: diff.schema_changed,
            tables,
        })
    }

    pub fn provenance(&self, values: &Pairs) -> Result<Provenance, Problem> {
        let snapshot = self.snapshot();
        let (kb, (choices, _)) = (&snapshot.kb, snapshot.choices(values)?);
        let trace = |table: &Table| {
            let is_legal = !choices.violate(table)?;
            let row: Vec<_> = table.columns().iter().filter_map(|id| choices.get(*id)).collect();
            let search = || {
                self.services.store.bringer(
                    &self.name,
                    snapshot.version,
                    table.name(),
                    &kb.row_texts(table, &row),
                )
            };
            let brought_by = if is_legal { search() } else { Ok(None) };
            Some(
                brought_by
                    .map(|brought_by| RowProvenance { table: table.name().to_owned(), brought_by }),
            )
        };
        let rows: Vec<RowProvenance> = kb.tables().filter_map(trace).collect::<Result<_, _>>()?;
        if rows.is_empty() {
            return Err(
                Code::InvalidQuery.because("give a value for every column of at least one table")
            );
        }
        Ok(Provenance { version: snapshot.version, rows })
    }
}
