//! Files as people keep them: the settings that read them, the advice that names those, and `inspect`.

mod forms;
mod ways_in;

use std::collections::BTreeSet;

use revisor::api::{Dialect, Inspection};
use revisor::config::Limits;
use revisor::intake::folder::Folder;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Kb, Rule};

type Files<'a> = [(&'a str, &'a [u8])];

fn folder(files: &Files, schema: &str) -> Folder {
    let all = files.iter().copied().chain([("schema.toml", schema.as_bytes())]);
    Folder::of_files(all.map(|(name, bytes)| (name.to_owned(), bytes.to_vec())).collect())
}

/// The tables as `a b: x p; y q`, one to a line, and the notes.
fn read(files: &Files, schema: &str) -> Result<(String, String), String> {
    let state = folder(files, schema).state(
        &Dialect::default(),
        &Limits::default(),
        Effort::Fast.into(),
        &Watch::default(),
    );
    let (state, notes) = state.map_err(|problem| problem.detail)?;
    Ok((tables(&state.kb), notes.join("\n")))
}

fn tables(kb: &Kb) -> String {
    let table = |table: &revisor_rules::Table| {
        let rows_of = |rule: Rule| {
            rule.iter().fold(vec![Vec::new()], |rows, set| {
                rows.iter()
                    .flat_map(|row| set.iter().map(|value| [&row[..], &[value]].concat()))
                    .collect()
            })
        };
        let rows = table.program().flat_map(rows_of).map(|row| kb.row_texts(table, &row).join(" "));
        let rows = Vec::from_iter(BTreeSet::from_iter(rows)).join("; ");
        format!("{}: {rows}", Vec::from_iter(kb.column_names(table)).join(" "))
    };
    Vec::from_iter(kb.tables().map(table)).join("\n")
}

fn inspect(files: &Files, schema: &str) -> Inspection {
    revisor::intake::inspect::inspect(
        &folder(files, schema),
        &Dialect::default(),
        &Limits::default(),
    )
    .unwrap()
}
