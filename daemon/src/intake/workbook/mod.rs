//! Workbooks. `xlsx`, `xls` and `ods` find what each cell stores and how it is styled, `cell` makes that a
//! text, and `rows` makes the texts a table.

mod area;
mod cell;
mod format;
mod heading;
mod number;
mod ods;
mod package;
mod recurring;
mod rich_text;
mod rows;
mod sheets;
mod xls;
mod xlsx;
mod xml;

use revisor_rules::{Fault, Faults};

use self::package::Package;
use self::sheets::Sheets;
use super::file::COLUMNS;
use super::reader::{Found, Reader};

/// Four times what Excel allows.
const MOST_STYLES: usize = 1 << 18;

pub fn is_likely(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(xls::SIGNATURE)
}

pub fn read(reader: Reader, file: Option<&str>, bytes: &[u8]) -> Result<Vec<Found>, Faults> {
    let mut sheets = Sheets::new(reader, file);
    let mut read = || {
        if bytes.starts_with(xls::SIGNATURE) {
            return xls::read(bytes, &mut sheets);
        }
        let mut package = Package::open(bytes, reader.limits)?;
        if package.has(ods::CONTENT) {
            ods::read(&mut package, &mut sheets)
        } else {
            xlsx::read(&mut package, &mut sheets)
        }
    };
    read().map_err(|fault| sheets.located(fault))?;
    sheets.finish()
}

fn unreadable(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("it cannot be read as an xlsx, xls or ods workbook: {error}"))
}

/// Bounds a list that is held in memory, since a small zip can hold a very long one.
fn check_count(count: usize, most: usize, what: &str) -> Result<(), Fault> {
    if count > most {
        return Err(Fault::new(format!("it has more than the limit of {most} {what}")));
    }
    Ok(())
}
