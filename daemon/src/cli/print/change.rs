//! Receipts, held changes and history.

use std::fmt::{self, Write};

use revisor_rules::Fate;
use revisor_rules::cell::Cell;

use super::{Show, columns, counted, joined, pairs, plain, time};
use crate::api::{
    Diff, Held, HeldList, Origin, Outcome, Provenance, Receipt, RowsAsRules, TableFigures,
    TableRecord, VersionRecord, Versions,
};

/// Longer lists are cut short. `--json` has them whole.
const MOST_LINES: usize = 20;

fn some<T>(out: &mut String, items: &[T], noun: &str, line: impl Fn(&T) -> String) -> fmt::Result {
    items.iter().take(MOST_LINES).try_for_each(|item| writeln!(out, "  {}", line(item)))?;
    if items.len() > MOST_LINES {
        writeln!(out, "  and {}", counted(items.len() - MOST_LINES, &format!("more {noun}")))?;
    }
    Ok(())
}

fn clauses(figures: &TableFigures) -> String {
    let exceptions = if figures.exceptions > 0 {
        format!(" and {}", counted(figures.exceptions, "exception"))
    } else {
        String::new()
    };
    format!("{}{exceptions}, cost {:.2}", counted(figures.rules, "rule"), figures.cost)
}

fn table_line(table: &TableRecord) -> String {
    let what = match (table.fate, &table.before) {
        (Fate::Created, _) => format!("created with {}", counted(table.added.0.clone(), "row")),
        (Fate::Reshaped, _) => {
            format!("has other columns and {}", counted(table.added.0.clone(), "row"))
        }
        (Fate::Removed, _) => "removed".to_owned(),
        (Fate::Revised, Some(before)) if table.added.is_zero() && table.withdrawn.is_zero() => {
            format!("had {}", clauses(before))
        }
        (Fate::Revised, _) => format!(
            "{} added, {} withdrawn",
            counted(table.added.0.clone(), "row"),
            table.withdrawn
        ),
    };
    format!(
        "{}: {what}{}",
        table.name,
        table.after.as_ref().map(|after| format!("; now {}", clauses(after))).unwrap_or_default()
    )
}

fn effects(receipt: &Receipt, out: &mut String) -> fmt::Result {
    some(out, &receipt.tables, "table", table_line)?;
    if receipt.changed {
        writeln!(
            out,
            "  variants: {} ({} gained, {} lost)",
            receipt.variants, receipt.gained, receipt.lost
        )?;
    }
    for (attribute, values) in &receipt.new_values {
        writeln!(
            out,
            "  new values of {}: {}",
            plain(attribute),
            revisor_rules::spelling::quoted_list(values)
        )?;
    }
    some(out, &receipt.blocked, "row", |blocked| {
        format!("blocked by {}: {}", joined(&blocked.by), pairs(&blocked.row))
    })?;
    some(out, &receipt.findings, "finding", |finding| {
        format!("{}: {}", finding.code, finding.explanation)
    })?;
    some(out, &receipt.notes, "note", |note| format!("note: {note}"))
}

fn held(held: &Held, out: &mut String) -> fmt::Result {
    writeln!(
        out,
        "Held as change {} ({}, {}, {}):",
        held.held,
        held.cause,
        source(&held.origin),
        time(held.time)
    )?;
    some(out, &held.reasons, "reason", String::clone)
}

impl Show for Outcome {
    fn show(&self, out: &mut String) -> fmt::Result {
        let receipt = match self {
            Self::Applied(receipt) => receipt,
            Self::Held(change) => {
                held(change, out)?;
                return writeln!(
                    out,
                    "Nothing is applied until `revisor approve KB {0}`; `revisor reject KB {0}` drops it.",
                    change.held
                );
            }
        };
        match (receipt.changed, receipt.dry_run) {
            (false, _) => writeln!(out, "Nothing changes; the version stays {}.", receipt.version)?,
            (true, true) => {
                writeln!(out, "Dry run. This would change version {}:", receipt.version)?
            }
            (true, false) => writeln!(out, "Version {} is stored and served.", receipt.version)?,
        }
        effects(receipt, out)?;
        some(out, &receipt.would_hold, "reason", |reason| format!("held, because {reason}"))
    }

    fn is_yes(&self) -> bool {
        matches!(self, Self::Applied(_))
    }
}

impl Show for HeldList {
    fn show(&self, out: &mut String) -> fmt::Result {
        self.held.iter().try_for_each(|change| {
            held(change, out)?;
            writeln!(
                out,
                "What it would have done to version {}, when it came:",
                change.preview.version
            )?;
            effects(&change.preview, out)
        })?;
        if self.held.is_empty() { writeln!(out, "No change is held.") } else { Ok(()) }
    }
}

fn source(origin: &Origin) -> String {
    origin.file.as_ref().map_or_else(
        || origin.source.to_string(),
        |file| plain(&format!("{} {file}", origin.source)),
    )
}

fn cause(record: &VersionRecord) -> String {
    match (record.trigger, record.restored, record.approved) {
        (Some(trigger), ..) => format!("strong update by {trigger}"),
        (_, Some(version), _) => format!("rollback to {version}"),
        (.., Some(id)) => format!("{}, held as {id}", record.cause),
        _ => record.cause.to_string(),
    }
}

impl Show for VersionRecord {
    fn show(&self, out: &mut String) -> fmt::Result {
        writeln!(
            out,
            "Version {}: {}, in {:.2} s.",
            self.version,
            cause(self),
            self.seconds.unwrap_or(0.0)
        )?;
        some(out, &self.tables, "table", table_line)
    }
}

impl Show for Versions {
    fn show(&self, out: &mut String) -> fmt::Result {
        let row = |record: &VersionRecord| {
            let rows = |count: fn(&TableRecord) -> &crate::api::Count| {
                crate::api::Count(record.tables.iter().map(|t| &count(t).0).sum())
            };
            let cost = |side: fn(&TableRecord) -> &Option<TableFigures>| {
                record.tables.iter().flat_map(side).fold(0.0, |sum, f| sum + f.cost)
            };
            let tables = match &record.tables[..] {
                [only] => only.name.to_string(),
                several => counted(several.len(), "table"),
            };
            let gold =
                record.score.map(|score| format!("{} wrong", score.wrong())).unwrap_or_default();
            let (rows, cost) = (
                format!("+{} -{}", rows(|t| &t.added), rows(|t| &t.withdrawn)),
                format!("{:.1} > {:.1}", cost(|t| &t.before), cost(|t| &t.after)),
            );
            [
                record.version.to_string(),
                time(record.time),
                cause(record),
                source(&record.origin),
                tables,
                rows,
                cost,
                record.variants.to_string(),
                gold,
            ]
        };
        let gold =
            if self.versions.iter().any(|record| record.score.is_some()) { "gold" } else { "" };
        columns(
            out,
            [">version", "time", "cause", "source", "tables", "rows", "cost", ">variants", gold],
            self.versions.iter().map(row),
        )
    }
}

impl Show for Diff {
    fn show(&self, out: &mut String) -> fmt::Result {
        writeln!(
            out,
            "From version {} to {}: {} gained, {} lost.",
            self.from,
            self.to,
            counted(self.gained.0.clone(), "variant"),
            self.lost
        )?;
        if self.schema_changed {
            writeln!(out, "The schema differs.")?;
        }
        for table in &self.tables {
            let sides = [('+', "added", &table.added), ('-', "withdrawn", &table.withdrawn)];
            for (sign, verb, RowsAsRules { columns, rows, rules }) in
                sides.into_iter().filter(|(.., side)| !side.rows.is_zero())
            {
                writeln!(
                    out,
                    "\n{}: {} {verb}, in {}",
                    table.name,
                    counted(rows.0.clone(), "row"),
                    counted(rules.len(), "rule")
                )?;
                for rule in rules {
                    let sets: Vec<String> = rule
                        .iter()
                        .map(|set| Cell::write(set.iter().map(String::as_str)))
                        .collect();
                    writeln!(out, "{sign} {}", pairs(columns.iter().zip(&sets)))?;
                }
            }
        }
        Ok(())
    }
}

impl Show for Provenance {
    fn show(&self, out: &mut String) -> fmt::Result {
        self.rows.iter().try_for_each(|row| match &row.brought_by {
            Some(record) => writeln!(
                out,
                "{}: version {} ({}, {}, {})",
                row.table,
                record.version,
                cause(record),
                source(&record.origin),
                time(record.time)
            ),
            None => writeln!(out, "{}: the row is not legal", row.table),
        })
    }

    fn is_yes(&self) -> bool {
        self.rows.iter().all(|row| row.brought_by.is_some())
    }
}
