//! Workbooks. `xlsx` and `ods` find what each cell stores and how it is styled, `cell` makes that a
//! text, and `rows` makes the texts a table.

mod area;
mod cell;
mod format;
mod heading;
mod number;
mod ods;
mod package;
mod rich_text;
mod rows;
mod sheets;
mod xlsx;
mod xml;

use revisor_rules::{Fault, Faults, Sheet};

use self::package::Package;

use self::sheets::Sheets;
use super::Reader;

/// The limit of both Excel and LibreOffice.
const COLUMNS: usize = 16_384;
/// Four times what Excel allows.
const MOST_STYLES: usize = 1 << 18;

pub fn read(reader: Reader, bytes: &[u8]) -> Result<Sheet, Faults> {
    let mut package = Package::open(bytes, reader.limits)?;
    let mut sheets = Sheets::new(reader);
    if package.has(ods::CONTENT) {
        ods::read(&mut package, &mut sheets)?;
    } else {
        xlsx::read(&mut package, &mut sheets)?;
    }
    sheets.finish()
}

fn unreadable(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("it cannot be read as an xlsx or ods workbook: {error}"))
}

/// Bounds a list that is held in memory, since a small zip can hold a very long one.
fn check_count(count: usize, most: usize, what: &str) -> Result<(), Fault> {
    if count > most {
        return Err(Fault::new(format!("it has more than the limit of {most} {what}")));
    }
    Ok(())
}
