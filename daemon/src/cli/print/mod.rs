//! Answers for people.

mod change;
mod history;
mod inspection;
mod quality;
mod query;
mod status;

use std::fmt::{self, Write};
use std::io::{self, Write as _};

use revisor_rules::quote::plain;
use serde::Serialize;

pub use self::query::{CheckedRows, unknown};
pub use self::status::Brief;
use super::Done;
use crate::api::Count;

pub trait Show: Serialize {
    fn show(&self, out: &mut String) -> fmt::Result;

    /// Whether the command's exit status is 0.
    fn is_yes(&self) -> bool {
        true
    }
}

/// Returns whether anybody still reads. A reader that has left changes no exit status.
pub fn piece(bytes: &[u8]) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true),
    }
}

pub fn bytes(bytes: &[u8]) -> Done {
    piece(bytes)?;
    Ok(true)
}

/// A line on standard error, which may be closed too.
pub fn remark(line: impl fmt::Display) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn json(value: &impl Serialize) -> Done {
    bytes((serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

/// "1 row", "1,200 rows".
pub fn counted(count: impl Into<Count>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == Count::from(1u8) { "" } else { "s" })
}

pub fn joined<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    texts.into_iter().map(|text| plain(text.as_ref())).collect::<Vec<_>>().join(", ")
}

/// The same for values. One with a comma is in quotes, so that it does not look like two.
pub fn values<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    let quoted = |text: T| {
        if text.as_ref().contains(", ") {
            format!("\"{}\"", text.as_ref())
        } else {
            text.as_ref().to_owned()
        }
    };
    joined(texts.into_iter().map(quoted))
}

/// A long text is cut, since `--json` has all of it.
fn one_line(text: &str) -> String {
    let line = plain(&Vec::from_iter(text.lines().map(str::trim)).join(" "));
    match line.char_indices().nth(500) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.trim().to_owned(),
    }
}

pub fn pairs<'a>(pairs: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    pairs
        .into_iter()
        .map(|(name, value)| plain(&format!("{name}={value}")))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A row's values as the cells of a table file.
pub fn cells<'a>(values: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    values.into_iter().map(|value| revisor_rules::cell::Cell::write([value.as_str()])).collect()
}

pub fn time(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}

/// Aligns columns. A title that starts with `>` puts its column to the right.
pub fn columns<const N: usize>(
    out: &mut String,
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let head = titles.map(|title| title.trim_start_matches('>').to_owned());
    let has_head = head.iter().any(|title| !title.is_empty());
    let rows: Vec<[String; N]> = has_head
        .then_some(head)
        .into_iter()
        .chain(rows)
        .map(|row| row.map(|cell| plain(&cell)))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|c| {
        rows.iter().map(|row| row[c].chars().count()).max().unwrap_or(0).min(60)
    });
    for row in rows {
        let mut line = String::new();
        for ((cell, width), title) in row.iter().zip(widths).zip(titles) {
            if title.starts_with('>') {
                write!(line, "{cell:>width$}  ")?
            } else {
                write!(line, "{cell:width$}  ")?
            }
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// Longer lists are cut short. `--json` has them whole.
const MOST_LINES: usize = 20;

fn some<T>(out: &mut String, items: &[T], noun: &str, line: impl Fn(&T) -> String) -> fmt::Result {
    items.iter().take(MOST_LINES).try_for_each(|item| writeln!(out, "  {}", line(item)))?;
    if items.len() > MOST_LINES {
        writeln!(out, "  and {}", counted(items.len() - MOST_LINES, &format!("more {noun}")))?;
    }
    Ok(())
}
