//! Answers to a configurator's questions.

use std::fmt::{self, Write};

use revisor_rules::quote::quoted;
use revisor_rules::{Fault, Unknown};
use serde::Serialize;

use super::{MOST_LINES, Show, columns, counted, joined, one_line, pairs, plain};
use crate::api::{BrokenConstraint, Completion, Explanation, Legality, Options};

pub fn unknown(values: &[Unknown]) -> String {
    let line = |Unknown { attribute, value, nearest, cause }: &Unknown| match cause {
        Some(cause) => format!("for {}, {cause}\n", quoted(attribute)),
        None => format!(
            "{}\n",
            Fault::new(format!("{} has no value {}", quoted(attribute), quoted(value)))
                .did_you_mean(nearest.as_deref())
        ),
    };
    values.iter().map(line).collect()
}

/// A line each, with its author's message or else its formula.
fn broken(constraints: &[BrokenConstraint]) -> String {
    let line = |own: &BrokenConstraint| {
        match &own.message {
            // A constraint of a feature model is named by its text.
            None if revisor_rules::features::model_of(&own.name).is_some() => {
                format!("constraint {}\n", plain(&own.name))
            }
            message => format!(
                "constraint {}: {}\n",
                plain(&own.name),
                one_line(message.as_ref().unwrap_or(&own.formula))
            ),
        }
    };
    let more = constraints.len().saturating_sub(MOST_LINES);
    let rest = (more > 0)
        .then(|| format!("and {}; --json lists them\n", counted(more, "more constraint")));
    constraints.iter().take(MOST_LINES).map(line).chain(rest).collect()
}

impl Show for Legality<'_> {
    fn show(&self, out: &mut String) -> fmt::Result {
        match (self.legal, &self.violated[..]) {
            (true, _) if self.waived.is_empty() => writeln!(out, "legal"),
            (true, _) => writeln!(out, "legal, as an exception to {}", joined(&self.waived)),
            (false, []) => write!(out, "illegal: {}", unknown(&self.unknown)),
            (false, tables) => {
                write!(
                    out,
                    "illegal: it violates {}\n{}{}",
                    joined(tables),
                    broken(&self.constraints),
                    unknown(&self.unknown)
                )
            }
        }
    }

    fn is_yes(&self) -> bool {
        self.legal
    }
}

/// The verdicts on the rows of a file.
#[derive(Serialize)]
pub struct CheckedRows {
    pub rows: Vec<u32>,
    pub results: Vec<Legality<'static>>,
}

impl Show for CheckedRows {
    fn show(&self, out: &mut String) -> fmt::Result {
        let illegal = || self.rows.iter().zip(&self.results).filter(|(_, result)| !result.legal);
        illegal().try_for_each(|(row, result)| {
            write!(out, "row {row}: ").and_then(|()| result.show(out))
        })?;
        writeln!(out, "{} of {} illegal", illegal().count(), counted(self.rows.len(), "variant"))
    }

    fn is_yes(&self) -> bool {
        self.results.iter().all(|result| result.legal)
    }
}

fn first_values(values: &[String]) -> String {
    match values.split_at_checked(100) {
        Some((first, rest @ [_, ..])) => {
            format!("{} and {} more; --json lists them", super::values(first), rest.len())
        }
        _ => super::values(values),
    }
}

impl Show for Options {
    fn show(&self, out: &mut String) -> fmt::Result {
        writeln!(
            out,
            "{}{}, at version {}",
            unknown(&self.unknown),
            counted(self.count.0.clone(), "variant"),
            self.version
        )?;
        if self.is_yes() {
            columns(
                out,
                ["", ""],
                self.options
                    .iter()
                    .map(|(name, values)| [format!("  {name}"), first_values(values)]),
            )?;
        } else {
            writeln!(out, "Nothing fits; `revisor explain` tells why.")?;
        }
        for (name, values) in self.alternatives.iter().flatten() {
            writeln!(out, "{} could be: {}", plain(name), first_values(values))?;
        }
        self.next.iter().try_for_each(|next| writeln!(out, "next question: {}", plain(next)))
    }

    fn is_yes(&self) -> bool {
        !self.count.is_zero()
    }
}

impl Show for Explanation {
    fn show(&self, out: &mut String) -> fmt::Result {
        match &self.conflict[..] {
            _ if self.fits => return writeln!(out, "The choices fit."),
            [] => writeln!(out, "The product has no legal variant.")?,
            conflict => writeln!(out, "{}conflict: {}", unknown(&self.unknown), joined(conflict))?,
        }
        for name in self.assumed.iter().map(|name| plain(name)) {
            writeln!(out, "{name} is as the schema assumes; `{name}=*` leaves it open")?;
        }
        if !self.tables.is_empty() {
            writeln!(out, "tables: {}", joined(&self.tables))?;
        }
        write!(out, "{}", broken(&self.constraints))?;
        if self.repairs.is_empty() && !self.conflict.is_empty() {
            writeln!(out, "No repair keeps what must be kept.")?;
        }
        self.repairs.iter().try_for_each(|repair| writeln!(out, "repair: {}", pairs(repair)))
    }

    fn is_yes(&self) -> bool {
        self.fits
    }
}

impl Show for Completion {
    fn show(&self, out: &mut String) -> fmt::Result {
        match &self.variant {
            Some(variant) => variant.iter().try_for_each(|pair| writeln!(out, "{}", pairs([pair]))),
            None => writeln!(
                out,
                "{}Nothing fits; `revisor explain` tells why.",
                unknown(&self.unknown)
            ),
        }
    }

    fn is_yes(&self) -> bool {
        self.variant.is_some()
    }
}
