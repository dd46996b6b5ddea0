//! An inspection, as a `schema.toml` whose comments tell how the files would be read.

use std::fmt::{self, Write};

use revisor_rules::quote::plain;

use super::{Show, columns, counted, joined, some, values};
use crate::api::{InspectedTable, Inspection};

impl Show for Inspection {
    fn show(&self, out: &mut String) -> fmt::Result {
        let mut report = String::new();
        self.report(&mut report)?;
        for line in report.trim_end().lines() {
            writeln!(out, "{}", format!("# {line}").trim_end())?;
        }
        // An earlier report at the top of the folder's schema is out of date.
        let is_old_report = self.schema.starts_with("# Table ");
        let schema = self.schema.split_once("\n\n").filter(|_| is_old_report);
        write!(out, "\n{}", schema.map_or(&*self.schema, |(_, settings)| settings))
    }

    fn is_yes(&self) -> bool {
        self.faults.is_empty()
    }
}

impl Inspection {
    fn report(&self, out: &mut String) -> fmt::Result {
        self.tables.iter().try_for_each(|table| show_table(table, out))?;
        for relation in &self.background {
            writeln!(out, "background/{}: {}", relation.name, counted(relation.rows, "row"))?;
            let mut lines = [&relation.columns].into_iter().chain(&relation.sample);
            lines.try_for_each(|cells| writeln!(out, "  {}", values(cells)))?;
            writeln!(out)?;
        }
        if !self.attributes.is_empty() {
            writeln!(out, "{}:", counted(self.attributes.len(), "attribute"))?;
        }
        let rows = self.attributes.iter().take(200).map(|own| {
            let more =
                if own.count > own.sample.len() && own.sample.len() > 1 { ", …" } else { "" };
            [format!("  {}", own.name), counted(own.count, "value"), values(&own.sample) + more]
        });
        columns(out, ["", ">", ""], rows)?;
        if let Some(variants) = &self.variants {
            writeln!(out, "\n{}.", counted(variants.clone(), "legal variant"))?;
        }
        let faults = Vec::from_iter(self.faults.iter().map(ToString::to_string));
        for (title, lines) in [
            ("This reading needs the settings below, which are guesses:", &self.reasons),
            ("Notes:", &self.notes),
            ("It would be refused:", &faults),
        ] {
            if !lines.is_empty() {
                writeln!(out, "\n{title}")?;
                some(out, lines, "line", |line| plain(line))?;
            }
        }
        Ok(())
    }
}

fn show_table(table: &InspectedTable, out: &mut String) -> fmt::Result {
    let rows =
        table.rows.clone().map(|rows| format!(", {}", counted(rows, "row"))).unwrap_or_default();
    let lines = counted(table.lines, "line");
    writeln!(out, "Table {}, from {}: {lines}{rows}", plain(&table.name), joined(&table.files))?;
    let lines = Vec::from_iter([&table.columns].into_iter().chain(&table.sample));
    let width = |column: usize| {
        lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0).min(30)
    };
    for line in &lines {
        let cells = line
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("  {:1$}", plain(cell), width(column)));
        writeln!(out, "{}", String::from_iter(cells))?;
    }
    writeln!(out)
}
