//! What xlsx and ods share: the zip around them, the choice of a sheet, and numbers as text.

mod ods;
mod rows;
mod xlsx;

use std::io::{self, Cursor, Read};

use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::alike;
use revisor_rules::{Fault, Faults, Sheet};
use zip::ZipArchive;

use self::rows::Rows;
use super::Reader;

/// The limit of both Excel and LibreOffice.
pub const COLUMNS: usize = 16_384;

pub fn read(reader: Reader, bytes: &[u8]) -> Result<Sheet, Faults> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    // A zip can lie about its sizes, so they are measured.
    let (most, mut unpacked) = (reader.limits.unpacked, 0);
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(unreadable)?.take(most.0 - unpacked + 1);
        unpacked += io::copy(&mut entry, &mut io::sink()).map_err(unreadable)?;
        if unpacked > most.0 {
            return Err(reader.limits.unpacks_too_large().into());
        }
    }
    let mut sheets = Sheets { reader, seen: Vec::new(), filled: Vec::new() };
    match archive.by_name("content.xml") {
        Ok(content) => ods::read(io::BufReader::new(content), &mut sheets)?,
        Err(_) => xlsx::read(bytes, &mut sheets)?,
    }
    sheets.finish()
}

pub fn unreadable(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("it cannot be read as an xlsx or ods workbook: {error}"))
}

/// Picks the sheet that the dialect names or, without a name, the only visible one with content.
pub struct Sheets<'a> {
    reader: Reader<'a>,
    seen: Vec<String>,
    filled: Vec<(String, Rows<'a>)>,
}

impl<'a> Sheets<'a> {
    /// Where to put the rows of a sheet, unless it is to be passed over.
    pub fn begin(&mut self, name: &str, is_visible: bool) -> Option<&mut Rows<'a>> {
        self.filled.retain(|(_, rows)| !rows.is_empty());
        self.seen.push(name.to_owned());
        let is_wanted =
            self.reader.dialect.sheet.as_ref().map_or(is_visible, |wanted| alike(wanted, name));
        (is_wanted && self.filled.len() < 2)
            .then(|| &mut self.filled.push_mut((name.to_owned(), Rows::new(self.reader))).1)
    }

    fn finish(mut self) -> Result<Sheet, Faults> {
        self.filled.retain(|(_, rows)| !rows.is_empty());
        let cause = match (self.filled.pop(), &self.reader.dialect.sheet) {
            (Some((_, rows)), _) if self.filled.is_empty() => return rows.finish(),
            (Some(_), _) => "several sheets have content".to_owned(),
            (None, Some(wanted)) => format!("no sheet {} has content", quoted(wanted)),
            (None, None) => return Err(Fault::new("it is empty").into()),
        };
        Err(Fault::new(cause)
            .hint(format!("set `sheet` to one of {}", quoted_list(&self.seen)))
            .into())
    }
}

/// A number as it was typed. A spreadsheet keeps 15 digits, so `0.1 + 0.2` is `0.3`. It is taken as
/// it is `shown` only where that says more: with leading zeros, a unit, a percent sign or a dash.
pub fn number(value: f64, shown: Option<&str>) -> String {
    let says_more = |shown: &&str| {
        let is_code = shown.starts_with('0')
            && value.fract() == 0.0
            && shown.bytes().all(|byte| byte.is_ascii_digit());
        let has_dash = shown.trim_matches('-').contains('-') && value >= 0.0;
        is_code
            || shown.replace(',', ".").parse::<f64>().is_err()
                && (has_dash || shown.contains(|c: char| c.is_alphabetic() || c == '%'))
    };
    let typed = || (format!("{value:.14e}").parse().unwrap_or(value) + 0.0).to_string();
    shown.map(str::trim).filter(says_more).map_or_else(typed, str::to_owned)
}

pub fn error_cell(row: u32, column: usize) -> Fault {
    Fault::new(format!("the formula in column {} has failed", column + 1)).row(row.into())
}
