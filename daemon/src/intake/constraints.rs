//! `constraints.toml`.

use std::sync::Arc;

use revisor_rules::quote::quoted;
use revisor_rules::{Fault, Faults, Formula, Formulas, Place, spelling};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::text::decode;

pub const CONSTRAINTS: &str = "constraints.toml";

struct Source<'t> {
    text: &'t str,
    /// Where each line starts.
    lines: Vec<usize>,
}

pub fn read_constraints(bytes: &[u8]) -> Result<Formulas, Faults> {
    let in_file = |fault: Fault| Faults::from(fault).in_file(Some(CONSTRAINTS));
    let text = decode(bytes, None).map_err(in_file)?.replace("\r\n", "\n");
    let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let source = Source { text: &text, lines };
    let file = DeTable::parse(&text).map_err(|error| {
        let fault = source.fault(error.span().unwrap_or_default().start, error.message());
        in_file(fault.hint(
            "write `name = \"formula\"`, or `name = 'formula'` if the formula has double quotes",
        ))
    })?;
    let mut formulas = Formulas::new();
    let mut faults = Faults::default();
    for (name, entry) in file.get_ref() {
        match source.formula(name.get_ref(), entry) {
            Ok(formula) => drop(formulas.insert(name.get_ref().as_ref().into(), formula)),
            Err(fault) => faults.extend([in_file(fault)]),
        }
    }
    faults.or(formulas)
}

/// A file that reads back as these. It is empty for none.
pub fn write_constraints(formulas: &Formulas) -> String {
    let entry = |(name, formula): (&Arc<str>, &Formula)| {
        let value = match formula.message {
            None => (*formula.formula).into(),
            Some(_) => toml::Value::try_from(formula).expect("it is two texts"),
        };
        (name.to_string(), value)
    };
    toml::Table::from_iter(formulas.iter().map(entry)).to_string()
}

impl Source<'_> {
    fn formula(&self, name: &str, entry: &Spanned<DeValue>) -> Result<Formula, Fault> {
        let fault = |at: usize, cause: &str| {
            self.fault(at, &format!("constraint {}: {cause}", quoted(name)))
        };
        let text = |value: &Spanned<DeValue>| {
            value
                .get_ref()
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| fault(value.span().start, "this must be a text in quotes"))
        };
        let (formula, message) = match entry.get_ref() {
            DeValue::Table(table) => {
                let keys = ["formula", "message"];
                if let Some(key) = table.keys().find(|key| !keys.contains(&&**key.get_ref())) {
                    let fault = fault(
                        key.span().start,
                        &format!(
                            "it takes `formula` and `message`, and has {}",
                            quoted(key.get_ref())
                        ),
                    );
                    let fault =
                        fault.hint("a constraint of one line must stand above the first `[name]`");
                    return Err(fault.did_you_mean(spelling::nearest(key.get_ref(), keys)));
                }
                (
                    table
                        .get("formula")
                        .ok_or_else(|| fault(entry.span().start, "it has no `formula`"))?,
                    table.get("message"),
                )
            }
            _ => (entry, None),
        };
        let message = message.map(text).transpose()?.filter(|message| !message.trim().is_empty());
        let start = formula.span().start;
        let formula = text(formula)?;
        let place = Place { file: CONSTRAINTS.into(), runs: self.runs(start, &formula) };
        Ok(Formula {
            formula: formula.into(),
            message: message.map(Arc::from),
            place: Some(Arc::new(place)),
        })
    }

    /// Follows a formula through the TOML string that starts at a byte. Each escape and each line ends a run.
    fn runs(&self, start: usize, formula: &str) -> Vec<(usize, u64, u64)> {
        let mut rest = &self.text[start..];
        let has_escapes = rest.starts_with('"');
        rest = match rest.strip_prefix("\"\"\"").or(rest.strip_prefix("'''")) {
            Some(long) => long.strip_prefix('\n').unwrap_or(long),
            None => &rest[1..],
        };
        let mut runs: Vec<(usize, u64, u64)> = Vec::new();
        let (mut line, mut column) = self.place(self.text.len() - rest.len());
        let mut is_broken = true;
        for (at, c) in formula.char_indices() {
            // A backslash at the end of a line swallows the space after it.
            while let Some(after) = rest
                .strip_prefix('\\')
                .filter(|after| has_escapes && after.starts_with(char::is_whitespace))
            {
                rest = after.trim_start_matches([' ', '\t', '\n']);
                (line, column) = self.place(self.text.len() - rest.len());
                is_broken = true;
            }
            runs.extend(is_broken.then_some((at, line, column)));
            let escape = match rest.as_bytes() {
                [b'\\', b'U', ..] if has_escapes => Some(10),
                [b'\\', b'u', ..] if has_escapes => Some(6),
                [b'\\', b'x', ..] if has_escapes => Some(4),
                [b'\\', ..] if has_escapes => Some(2),
                _ => None,
            };
            (line, column) = if rest.starts_with('\n') {
                (line + 1, 1)
            } else {
                (line, column + escape.unwrap_or(1) as u64)
            };
            is_broken = escape.is_some() || column == 1;
            rest = rest.get(escape.unwrap_or(c.len_utf8())..).unwrap_or_default();
        }
        runs.extend(runs.is_empty().then_some((0, line, column)));
        runs
    }

    /// The line and the column of a byte, from 1.
    fn place(&self, at: usize) -> (u64, u64) {
        let line = self.lines.partition_point(|start| *start <= at);
        let before = self.text.get(self.lines[line - 1]..at).unwrap_or_default();
        (line as u64, before.chars().count() as u64 + 1)
    }

    fn fault(&self, at: usize, cause: &str) -> Fault {
        let (line, column) = self.place(at);
        Fault { character: Some(column as u32), ..Fault::new(cause).row(line) }
    }
}
