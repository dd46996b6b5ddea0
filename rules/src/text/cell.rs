//! The syntax of a cell: `a|b` is several values, `*` is the whole domain, `not(a|b)` is all but those, and `\` escapes.

use std::borrow::Cow;

use crate::spelling::{fold, tidy};

/// The last column of an export of the forbidden form, which keeps it from being read as legal rows.
/// The name of an attribute is never written so.
pub const FORBIDDEN_MARK: &str = "#forbidden";

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA: [char; 4] = ['=', '+', '-', '@'];

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Empty,
    Any,
    Values(Vec<Cow<'a, str>>),
    /// Every value but these.
    Not(Vec<Cow<'a, str>>),
}

impl<'a> Cell<'a> {
    /// A backslash before anything that needs no escape is itself, as in `C:\temp`.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        match text.trim() {
            "" => return Ok(Self::Empty),
            "*" => return Ok(Self::Any),
            text if let Some(inner) = negated(text) => {
                return match Self::parse(inner)? {
                    Self::Values(values) => Ok(Self::Not(values)),
                    _ => Err("`not(…)` takes one or more values"),
                };
            }
            text if !text.contains(['|', '\\']) => return Ok(Self::Values(vec![tidy(text)])),
            _ => {}
        }
        let text = text.trim();
        let mut values = Vec::new();
        let mut value = String::new();
        let mut start = 0;
        let mut chars = text.char_indices().chain([(text.len(), '|')]).peekable();
        while let Some((at, c)) = chars.next() {
            let is_escaped = |(next, c): &(usize, char)| {
                *next < text.len()
                    && (matches!(c, '|' | '*' | '\\')
                        || at == 0 && (FORMULA.contains(c) || negated(&text[1..]).is_some()))
            };
            match c {
                '\\' => value.push(chars.next_if(is_escaped).map_or(c, |(_, escaped)| escaped)),
                '|' => {
                    match text[start..at].trim() {
                        "" => return Err("there is no value on one side of a `|`"),
                        "*" => return Err("`*` cannot be one of several values"),
                        _ => values.push(tidy(&value).into_owned().into()),
                    }
                    value.clear();
                    start = at + 1;
                }
                _ => value.push(c),
            }
        }
        Ok(Self::Values(values))
    }

    /// The cell that reads back as these values, and that no spreadsheet takes for a formula.
    pub fn write<'v>(values: impl IntoIterator<Item = &'v str>) -> String {
        let escaped = |value: &str| match value {
            "*" => r"\*".to_owned(),
            _ => value.replace('\\', r"\\").replace('|', r"\|"),
        };
        guard(values.into_iter().map(escaped).collect::<Vec<_>>().join("|"))
    }
}

/// What stands inside `not(…)`.
fn negated(text: &str) -> Option<&str> {
    let (word, rest) = text.split_at_checked(3)?;
    word.eq_ignore_ascii_case("not").then_some(rest)?.strip_prefix('(')?.strip_suffix(')')
}

fn guard(cell: String) -> String {
    let is_number =
        cell.starts_with('-') && cell[1..].bytes().all(|b| b.is_ascii_digit() || b == b'.');
    if cell.starts_with(FORMULA) && !is_number || negated(&cell).is_some() {
        format!(r"\{cell}")
    } else {
        cell
    }
}

/// The header cell that reads back as this name. A backslash in front says that it is a name,
/// however much it looks like a formula, a remark, a number or, if `is_value`, one of the rows.
fn write_name(name: &str, is_value: bool) -> String {
    let is_doubtful = is_value
        || name.starts_with(FORMULA)
        || name.starts_with(['\\', '#'])
        || name.parse::<f64>().is_ok();
    if is_doubtful { format!(r"\{name}") } else { name.to_owned() }
}

pub fn parse_name(cell: &str) -> String {
    let name = tidy(cell);
    name.strip_prefix('\\').unwrap_or(&name).to_owned()
}

/// How to write a CSV file so that a spreadsheet finds no formula in it, whatever its separator.
#[derive(Clone)]
pub struct CsvLayout {
    pub header: Vec<String>,
    style: csv::QuoteStyle,
}

impl CsvLayout {
    /// `texts` are the cells or the values that the file may hold.
    pub fn new<'a>(
        names: impl IntoIterator<Item = &'a str>,
        texts: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let names: Vec<&str> = names.into_iter().collect();
        let folded: foldhash::HashSet<String> = names.iter().map(|name| fold(name)).collect();
        let lengths: foldhash::HashSet<usize> = folded.iter().map(String::len).collect();
        // A bare cell would be split at another separator, and its second half could run.
        let is_plain = |cell: &str| !cell.contains([';', '\t']) && !cell.starts_with(['[', '{']);
        let mut has_name_as_value = false;
        let mut are_all_plain = true;
        for text in texts {
            let may_be_name = !text.is_ascii() || lengths.contains(&text.len());
            has_name_as_value |= may_be_name && folded.contains(&fold(text));
            are_all_plain &= is_plain(text);
        }
        let header: Vec<String> =
            names.iter().map(|name| write_name(name, has_name_as_value)).collect();
        are_all_plain &= header.iter().all(|name| is_plain(name) && !name.contains('|'));
        let style =
            if are_all_plain { csv::QuoteStyle::Necessary } else { csv::QuoteStyle::Always };
        Self { header, style }
    }

    /// The lines that `write` makes.
    pub fn lines(
        &self,
        write: impl FnOnce(&mut csv::Writer<Vec<u8>>) -> csv::Result<()>,
    ) -> Vec<u8> {
        let mut writer = csv::WriterBuilder::new().quote_style(self.style).from_writer(Vec::new());
        write(&mut writer).expect("the rows are equally wide");
        writer.into_inner().expect("memory takes every write")
    }

    /// The header, and then the rows.
    pub fn file(&self, rows: &[Vec<String>]) -> Vec<u8> {
        self.lines(|out| {
            [&self.header].into_iter().chain(rows).try_for_each(|row| out.write_record(row))
        })
    }
}

/// A CSV file of names and cells.
pub fn to_csv<'a>(names: impl IntoIterator<Item = &'a str>, rows: &'a [Vec<String>]) -> Vec<u8> {
    CsvLayout::new(names, rows.iter().flatten().map(String::as_str)).file(rows)
}
