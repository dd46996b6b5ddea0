//! Versions, and what sets them apart.

use std::fmt::{self, Write};

use revisor_rules::cell::Cell;
use revisor_rules::quote::quoted_list;
use revisor_rules::{BackgroundChange, Fate, TableKind};

use super::change::{background_line, constraint_line, source, table_line, variants_line};
use super::{Show, columns, counted, one_line, pairs, plain, some, time};
use crate::api::{
    Count, Diff, Provenance, RowsAsRules, TableFigures, TableRecord, VersionRecord, Versions,
};

fn cause(record: &VersionRecord) -> String {
    match (record.trigger, record.restored, record.approved) {
        (Some(trigger), ..) => format!("strong update by {trigger}"),
        (_, Some(version), _) => format!("rollback to {version}"),
        _ if let Some(version) = record.reverted => format!("revert of {version}"),
        (.., Some(id)) => format!("{}, held as {id}", record.cause),
        _ => record.cause.to_string(),
    }
}

impl Show for VersionRecord {
    fn show(&self, out: &mut String) -> fmt::Result {
        let took = self.seconds.map(|seconds| format!(", in {seconds:.2} s")).unwrap_or_default();
        writeln!(out, "Version {}: {}{took}.", self.version, cause(self))?;
        some(out, &self.renamed, "rename", ToString::to_string)?;
        some(out, &self.tables, "table", table_line)?;
        some(out, &self.constraints, "constraint", constraint_line)?;
        some(out, &self.background, "background relation", background_line)?;
        match self.trigger {
            Some(_) => Ok(()),
            None => writeln!(out, "{}", variants_line(&self.variants, &self.gained, &self.lost)),
        }
    }
}

impl Show for Versions {
    fn show(&self, out: &mut String) -> fmt::Result {
        let row = |record: &VersionRecord| {
            let rows = |count: fn(&TableRecord) -> &Count| {
                Count(record.tables.iter().map(|t| &count(t).0).sum())
            };
            let cost = |side: fn(&TableRecord) -> &Option<TableFigures>| {
                record.tables.iter().flat_map(side).fold(0.0, |sum, f| sum + f.cost)
            };
            let is_of_background = !record.background.is_empty()
                && rows(|t| &t.added).is_zero()
                && rows(|t| &t.withdrawn).is_zero();
            let tables = match &record.tables[..] {
                [] if let Some(rename) = record.renamed.first() => rename.to_string(),
                _ if let [only] = &record.background[..]
                    && is_of_background =>
                {
                    format!("background/{}", only.name)
                }
                _ if is_of_background => counted(record.background.len(), "background relation"),
                [only] => only.name.to_string(),
                several => counted(several.len(), "table"),
            };
            let tables = match (&record.tables[..], &record.constraints[..]) {
                (_, []) => tables,
                ([], _) if !record.renamed.is_empty() => tables,
                ([], [only]) => only.name.clone(),
                ([], several) => counted(several.len(), "constraint"),
                (_, several) => format!("{tables}, {}", counted(several.len(), "constraint")),
            };
            let gold =
                record.score.map(|score| format!("{} wrong", score.wrong())).unwrap_or_default();
            let of_relations = |count: fn(&BackgroundChange) -> usize| {
                record.background.iter().map(count).sum::<usize>()
            };
            let rows = match is_of_background {
                true => format!(
                    "+{} -{}",
                    of_relations(|own| own.added),
                    of_relations(|own| own.withdrawn)
                ),
                false => format!("+{} -{}", rows(|t| &t.added), rows(|t| &t.withdrawn)),
            };
            let cost = match record.tables[..] {
                [] => String::new(),
                _ => format!("{:.1} > {:.1}", cost(|t| &t.before), cost(|t| &t.after)),
            };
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
        let to = self.held.map_or(self.to.to_string(), |id| format!("held change {id}"));
        write!(out, "From version {} to {to}: ", self.from)?;
        match self.gained.as_ref().zip(self.lost.as_ref()) {
            Some((gained, lost)) => {
                writeln!(out, "{} gained, {lost} lost.", counted(gained.0.clone(), "variant"))?
            }
            None => writeln!(out, "it is too costly to count the variants that came and went.")?,
        }
        rows(self, out)
    }
}

/// What came and went, as rules.
pub fn rows(diff: &Diff, out: &mut String) -> fmt::Result {
    diff.renamed.iter().try_for_each(|rename| writeln!(out, "Renamed: {rename}."))?;
    for (what, names) in [
        ("New attributes", &diff.attributes_added),
        ("Attributes that have gone", &diff.attributes_removed),
    ] {
        if !names.is_empty() {
            writeln!(out, "{what}: {}. Variants are compared in the others.", quoted_list(names))?;
        }
    }
    if diff.schema_changed {
        writeln!(out, "The schema differs.")?;
    }
    let settings = |(name, settings): &(&String, &Vec<String>)| {
        format!("{} has another {}", plain(name), quoted_list(*settings))
    };
    some(out, &Vec::from_iter(&diff.settings_changed), "attribute", settings)?;
    for (what, names) in [
        ("Files with other settings", &diff.files_changed),
        ("Attributes whose values are in another order", &diff.reordered),
    ] {
        if !names.is_empty() {
            writeln!(out, "{what}: {}.", quoted_list(names))?;
        }
    }
    if diff.gold_changed {
        writeln!(out, "The gold standard differs.")?;
    }
    for change in &diff.constraints {
        writeln!(out, "\nconstraint {}", plain(&change.name))?;
        for (sign, side) in [("-", &change.before), ("+", &change.after)] {
            let Some(side) = side else { continue };
            let message = side.message.as_ref().map(|message| format!("  ({})", one_line(message)));
            writeln!(out, "{sign} {}{}", one_line(&side.formula), message.unwrap_or_default())?;
        }
    }
    for relation in &diff.background {
        writeln!(out, "\nbackground/{}", relation.name)?;
        for (sign, rows) in [("-", &relation.withdrawn), ("+", &relation.added)] {
            some(out, rows, "row", |row| format!("{sign} {}", one_line(&row.join(", "))))?;
        }
    }
    for table in &diff.tables {
        if table.fate == Fate::Reordered {
            writeln!(out, "\n{}: its columns have another order", table.name)?;
        }
        for (sign, verb, side) in
            [("+", "added", &table.added), ("-", "withdrawn", &table.withdrawn)]
        {
            let RowsAsRules { columns, domain_sizes, rows, rules, except, more } = side;
            if rows.is_zero() {
                continue;
            }
            let rows = counted(rows.0.clone(), "row");
            writeln!(
                out,
                "\n{}: {rows} {verb}, in {}",
                table.name,
                counted(rules.len() + except.len() + more, "rule")
            )?;
            let signed = rules.iter().map(|rule| (sign, rule));
            for (sign, rule) in signed.chain(except.iter().map(|rule| ("  except", rule))) {
                let sets = rule.iter().zip(domain_sizes).map(|(set, size)| condition(set, *size));
                let conditions: Vec<_> =
                    columns.iter().zip(sets).filter_map(|(name, set)| Some((name, set?))).collect();
                match &conditions[..] {
                    [] => writeln!(out, "{sign} every combination")?,
                    _ => writeln!(
                        out,
                        "{sign} {}",
                        pairs(conditions.iter().map(|(name, set)| (*name, set)))
                    )?,
                }
            }
            if *more > 0 {
                writeln!(out, "and {more} more; `revisor diff --held` lists them")?;
            }
        }
    }
    Ok(())
}

/// Nothing for all of several values, and only the first of very many.
fn condition(values: &[String], domain_size: usize) -> Option<String> {
    const MOST: usize = 20;
    let shown = Cell::write(values.iter().take(MOST).map(String::as_str));
    match values.len() {
        count if count == domain_size && count > 1 => None,
        ..=MOST => Some(shown),
        count => Some(format!("{shown}|… ({count} of {domain_size})")),
    }
}

impl Provenance {
    fn is_admitted(&self) -> bool {
        self.rows.iter().any(|row| row.kind == TableKind::Admitted)
    }
}

impl Show for Provenance {
    fn show(&self, out: &mut String) -> fmt::Result {
        for row in &self.rows {
            let Some(record) = &row.brought_by else {
                let waived =
                    if self.is_admitted() { ", and the exception waives that" } else { "" };
                writeln!(out, "{}: the row is not legal{waived}", row.table)?;
                continue;
            };
            let what = match row.kind {
                TableKind::Legal => "",
                TableKind::Forbidden => "forbidden by ",
                TableKind::Admitted => "admitted by ",
                TableKind::Withdrawn => "withdrawn by ",
            };
            let details = [cause(record), source(&record.origin), time(record.time)].join(", ");
            writeln!(out, "{}: {what}version {} ({details})", row.table, record.version)?;
        }
        for constraint in &self.constraints {
            let record = &constraint.brought_by;
            let details = [cause(record), source(&record.origin), time(record.time)].join(", ");
            writeln!(
                out,
                "{}: ruled out by version {} ({details})",
                plain(&constraint.name),
                record.version
            )?;
        }
        if self.rows.is_empty() && self.constraints.is_empty() {
            writeln!(out, "No forbidden table has this row, and no constraint rules it out.")
        } else {
            Ok(())
        }
    }

    fn is_yes(&self) -> bool {
        self.is_admitted()
            || self.constraints.is_empty()
                && self.rows.iter().all(|row| row.brought_by.is_some() && row.kind.is_legal())
    }
}
