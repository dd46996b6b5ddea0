//! Receipts and held changes.

use std::fmt::{self, Write};

use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::{Admission, Fate};

use super::{MOST_LINES, Show, columns, counted, joined, pairs, plain, some, time};
use crate::api::{
    ConstraintRecord, Count, Generalized, Held, HeldList, Origin, Outcome, Receipt, TableFigures,
    TableRecord,
};

fn clauses(figures: &TableFigures) -> String {
    let exceptions = if figures.exceptions > 0 {
        format!(" and {}", counted(figures.exceptions, "exception"))
    } else {
        String::new()
    };
    format!("{}{exceptions}, cost {:.2}", counted(figures.rules, "rule"), figures.cost)
}

pub fn table_line(table: &TableRecord) -> String {
    let what = match (table.fate, &table.before) {
        (Fate::Created, _) => format!("created with {}", counted(table.added.0.clone(), "row")),
        (Fate::Reshaped, _) => {
            format!("has other columns and {}", counted(table.added.0.clone(), "row"))
        }
        (Fate::Reordered, _) => format!(
            "has its columns in another order, {} added, {} withdrawn",
            counted(table.added.0.clone(), "row"),
            table.withdrawn
        ),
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

pub fn constraint_line(ConstraintRecord { name, fate }: &ConstraintRecord) -> String {
    let what = match fate {
        Fate::Created => "added",
        Fate::Removed => "removed",
        _ => "changed",
    };
    format!("constraint {}: {what}", plain(name))
}

pub fn background_line(change: &revisor_rules::BackgroundChange) -> String {
    let what = match change.fate {
        Fate::Removed => "removed".to_owned(),
        _ => format!("{} added, {} withdrawn", counted(change.added, "row"), change.withdrawn),
    };
    format!("background/{}: {what}", change.name)
}

pub fn variants_line(variants: &Count, gained: &Option<Count>, lost: &Option<Count>) -> String {
    match gained.as_ref().zip(lost.as_ref()) {
        Some((gained, lost)) => format!("  variants: {variants} ({gained} gained, {lost} lost)"),
        None => format!("  variants: {variants} (too costly to count how many came and went)"),
    }
}

fn examples(admission: &Admission, out: &mut String) -> fmt::Result {
    let Admission { given, legal, broken, breaches } = admission;
    writeln!(
        out,
        "  {}: {} legal already, {} not",
        counted(*given, "example"),
        Count::from(*legal),
        Count::from(given - legal)
    )?;
    if breaches.len() > MOST_LINES {
        some(out, &Vec::from_iter(broken), "table", |(table, count)| {
            format!("{} break {}", Count::from(**count), plain(table))
        })?;
    }
    some(out, breaches, "row", |breach| {
        let file = breach.file.as_ref().map(|file| plain(file) + " ").unwrap_or_default();
        format!("{file}row {} breaks {}", breach.row, joined(&breach.tables))
    })
}

fn effects(receipt: &Receipt, out: &mut String) -> fmt::Result {
    receipt.examples.iter().try_for_each(|admission| examples(admission, out))?;
    some(out, &receipt.renamed, "rename", ToString::to_string)?;
    some(out, &receipt.tables, "table", table_line)?;
    some(out, &receipt.constraints, "constraint", constraint_line)?;
    some(out, &receipt.background, "background relation", background_line)?;
    if receipt.changed {
        writeln!(out, "{}", variants_line(&receipt.variants, &receipt.gained, &receipt.lost))?;
    }
    let lists = [
        ("new values of", &receipt.new_values),
        ("no longer possible for", &receipt.impossible),
        ("possible again for", &receipt.possible_again),
    ];
    for (what, lists) in lists {
        let line = |(attribute, values): &(&String, &Vec<String>)| {
            format!("{what} {}: {}", plain(attribute), quoted_list(*values))
        };
        some(out, &Vec::from_iter(lists), "attribute", line)?;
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

fn preview(receipt: &Receipt, out: &mut String) -> fmt::Result {
    if !receipt.changed {
        return writeln!(out, "It would change nothing in version {}.", receipt.version);
    }
    writeln!(out, "What it would do to version {}:", receipt.version)?;
    effects(receipt, out)
}

impl Show for Outcome {
    fn show(&self, out: &mut String) -> fmt::Result {
        let receipt = match self {
            Self::Applied(receipt) => receipt,
            Self::Held(change) => {
                held(change, out)?;
                return preview(&change.preview, out);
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
        some(out, &receipt.would_hold, "reason", |reason| {
            format!("would be held, because {reason}")
        })
    }

    fn is_yes(&self) -> bool {
        matches!(self, Self::Applied(receipt) if receipt.would_hold.is_empty())
    }
}

impl Show for Generalized {
    fn show(&self, out: &mut String) -> fmt::Result {
        write!(out, "Version {} admits {}", self.version, counted(self.exceptions, "exception"))?;
        if self.cases > 0 {
            write!(
                out,
                ". Of {}, its tables rule out {}",
                counted(self.cases, "case"),
                Count::from(self.failing)
            )?;
        }
        writeln!(out, ".")?;
        let mut explained = 0;
        let mut lines = Vec::new();
        for (rank, row) in (1..).zip(&self.rows) {
            explained += row.explains;
            let figures =
                [rank, row.explains, explained].map(|number| Count::from(number).to_string());
            let [rank, own, so_far] = figures;
            let told = |new: &revisor_rules::Unknown| match &new.nearest {
                Some(nearest) => {
                    format!("  ({} is new; did you mean {}?)", quoted(&new.value), quoted(nearest))
                }
                None => format!("  ({} is new)", quoted(&new.value)),
            };
            let new: String = row.new.iter().map(told).collect();
            lines.push([
                rank,
                own,
                so_far,
                row.gained.to_string(),
                row.table.clone(),
                pairs(&row.row) + &new,
            ]);
        }
        if lines.is_empty() {
            writeln!(out, "There is no row to propose.")?;
        } else {
            columns(
                out,
                [">rank", ">explains", ">so far", ">other variants", "table", "row"],
                lines,
            )?;
        }
        if self.more {
            writeln!(out, "More rows would explain more; raise `--top`.")?;
        }
        if self.unexplainable > 0 {
            writeln!(
                out,
                "No row explains {} of them: they break a prohibition or a constraint, or have an unknown value that no table could list.",
                Count::from(self.unexplainable)
            )?;
        }
        let Some(receipt) = &self.receipt else { return Ok(()) };
        match self.held {
            Some(id) => {
                writeln!(out, "\nStaged as change {id}.").and_then(|()| preview(receipt, out))
            }
            None => writeln!(out).and_then(|()| Outcome::Applied(receipt.clone().into()).show(out)),
        }
    }
}

impl Show for HeldList {
    fn show(&self, out: &mut String) -> fmt::Result {
        for (place, change) in self.held.iter().enumerate() {
            if place > 0 {
                writeln!(out)?;
            }
            held(change, out)?;
            if let Some(diff) = &change.diff {
                preview(&change.preview, out)?;
                super::history::rows(diff, out)?;
            }
            if let Some(problem) = &change.problem {
                writeln!(out, "It cannot be applied now: {}", plain(problem))?;
            }
        }
        if self.held.is_empty() { writeln!(out, "No change is held.") } else { Ok(()) }
    }
}

pub fn source(origin: &Origin) -> String {
    origin.file.as_ref().map_or_else(
        || origin.source.to_string(),
        |file| plain(&format!("{} {file}", origin.source)),
    )
}
