//! The syntax of a cell: `a|b` is several values, `*` is the whole domain, and `\` escapes.

use std::borrow::Cow;

use crate::spelling::{fold, tidy};

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA: [char; 4] = ['=', '+', '-', '@'];

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Empty,
    Any,
    Values(Vec<Cow<'a, str>>),
}

impl<'a> Cell<'a> {
    /// A backslash before anything that needs no escape is itself, as in `C:\temp`.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        match text.trim() {
            "" => return Ok(Self::Empty),
            "*" => return Ok(Self::Any),
            text if !text.contains(['|', '\\']) => return Ok(Self::Values(vec![tidy(text)])),
            _ => {}
        }
        let text = text.trim();
        let (mut values, mut value, mut start) = (Vec::new(), String::new(), 0);
        let mut chars = text.char_indices().chain([(text.len(), '|')]).peekable();
        while let Some((at, c)) = chars.next() {
            let is_escaped = |(next, c): &(usize, char)| {
                *next < text.len()
                    && (matches!(c, '|' | '*' | '\\') || at == 0 && FORMULA.contains(c))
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

fn guard(cell: String) -> String {
    let is_number =
        cell.starts_with('-') && cell[1..].bytes().all(|b| b.is_ascii_digit() || b == b'.');
    if cell.starts_with(FORMULA) && !is_number { format!(r"\{cell}") } else { cell }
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

/// A CSV file of names and cells, in which a spreadsheet finds no formula whatever its separator.
pub fn to_csv<'a>(names: impl IntoIterator<Item = &'a str>, rows: &[Vec<String>]) -> Vec<u8> {
    let names: Vec<&str> = names.into_iter().collect();
    let folded: Vec<String> = names.iter().map(|name| fold(name)).collect();
    let has_name_as_value = rows.iter().flatten().any(|cell| folded.contains(&fold(cell)));
    let header: Vec<String> =
        names.iter().map(|name| write_name(name, has_name_as_value)).collect();
    // A bare cell would be split at another separator, and its second half could run.
    let is_plain = |cell: &String| !cell.contains([';', '\t']) && !cell.starts_with(['[', '{']);
    let is_plain = header.iter().all(|name| is_plain(name) && !name.contains('|'))
        && rows.iter().flatten().all(is_plain);
    let style = if is_plain { csv::QuoteStyle::Necessary } else { csv::QuoteStyle::Always };
    let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
    [&header]
        .into_iter()
        .chain(rows)
        .try_for_each(|row| writer.write_record(row))
        .expect("the rows are as wide as the header");
    writer.into_inner().expect("memory takes every write")
}
