//! The workbooks of Excel 97 to 2003 ([MS-XLS]). Libraries for them give values alone, with neither number formats nor
//! struck text, and a cell must mean here what it does in xlsx.

mod record;
mod sheet;

use std::io::{Cursor, Read};

use foldhash::HashMap;
use revisor_rules::Fault;

use self::record::{Record, records};
use super::format::Epoch;
use super::rich_text::{Builder, RichText};
use super::sheets::{MOST_SHEETS, Sheets};
use super::xlsx::styles::XlsxStyles;
use super::{MOST_STYLES, check_count, unreadable};

/// That of a compound file.
pub const SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0";

const BOF: u16 = 0x809;
const EOF: u16 = 0x0a;
const DATE_1904: u16 = 0x22;
const FILE_PASS: u16 = 0x2f;
const FONT: u16 = 0x31;
const BOUND_SHEET: u16 = 0x85;
const XF: u16 = 0xe0;
const SST: u16 = 0xfc;
const FORMAT: u16 = 0x41e;
const BIFF8: u16 = 0x600;

struct XlsWorkbook {
    epoch: Epoch,
    strings: Vec<RichText>,
    styles: XlsxStyles,
    /// For each font.
    are_struck: Vec<bool>,
}

struct XlsTab {
    name: String,
    is_visible: bool,
    /// In the stream.
    start: usize,
}

fn unsupported(what: &str) -> Fault {
    Fault::new(format!("it is {what}")).hint("save it as xlsx, ods or CSV, without a password")
}

pub fn read(bytes: &[u8], sheets: &mut Sheets) -> Result<(), Fault> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes)).map_err(unreadable)?;
    let stream = file.open_stream("Workbook");
    let stream = stream
        .map_err(|_| unsupported("password-protected, older than Excel 97, or no workbook"))?;
    let mut content = Vec::new();
    stream.take(bytes.len() as u64).read_to_end(&mut content).map_err(unreadable)?;

    let (workbook, tabs) = read_globals(&content)?;
    // Each sheet ends where the next begins, so no byte is read for two of them.
    let mut starts = Vec::from_iter(tabs.iter().map(|tab| tab.start));
    starts.sort_unstable();
    for tab in &tabs {
        let next = starts.get(starts.partition_point(|start| *start < tab.start) + 1);
        let part = content.get(tab.start..next.copied().unwrap_or(content.len()));
        let part = part.ok_or_else(|| unreadable("a sheet is missing"))?;
        sheets.take(&tab.name, tab.is_visible, |rows| sheet::read(part, &workbook, rows))?;
    }
    Ok(())
}

fn read_globals(stream: &[u8]) -> Result<(XlsWorkbook, Vec<XlsTab>), Fault> {
    let mut epoch = Epoch::Excel1900;
    let mut codes = HashMap::default();
    let mut are_struck = Vec::new();
    let mut styles = Vec::new();
    let mut tabs = Vec::new();
    let mut shared = None;
    for mut record in records(stream).take_while(|record| record.kind != EOF) {
        match record.kind {
            BOF if record.peek()? != BIFF8 => return Err(unsupported("older than Excel 97")),
            FILE_PASS => return Err(unsupported("password-protected")),
            DATE_1904 if record.peek()? == 1 => epoch = Epoch::Excel1904,
            FONT => {
                // No font has the number 4.
                are_struck.extend((are_struck.len() == 4).then_some(false));
                record.skip(2)?;
                are_struck.push(record.u16()? & 0x08 != 0);
            }
            FORMAT => drop(codes.insert(u32::from(record.u16()?), record.counted_text()?)),
            XF => {
                let font = record.u16()?;
                styles.push((record.u16()?.into(), font.into()));
            }
            BOUND_SHEET => tabs.extend(read_tab(record)?),
            SST => shared = Some(record),
            _ => {}
        }
        check_count(styles.len().max(are_struck.len()), MOST_STYLES, "styles")?;
        check_count(tabs.len(), MOST_SHEETS, "sheets")?;
    }
    let strings = shared.map_or(Ok(Vec::new()), |record| read_strings(record, &are_struck))?;
    let styles = XlsxStyles::new(&codes, &are_struck, styles);
    Ok((XlsWorkbook { epoch, strings, styles, are_struck }, tabs))
}

/// `None` for a chart or a macro.
fn read_tab(mut record: Record) -> Result<Option<XlsTab>, Fault> {
    let start = record.u32()? as usize;
    let [state, kind, length] = record.bytes()?;
    let name = record.text(length.into())?;
    Ok((kind == 0).then_some(XlsTab { name, is_visible: state & 3 == 0, start }))
}

fn read_strings(mut record: Record, are_struck: &[bool]) -> Result<Vec<RichText>, Fault> {
    record.skip(4)?;
    let count = record.u32()?;
    let mut strings = Vec::new();
    for _ in 0..count {
        let length = record.u16()?;
        let flags = record.u8()?;
        let runs = if flags & 0x08 != 0 { record.u16()? } else { 0 };
        let phonetics = if flags & 0x04 != 0 { record.u32()? } else { 0 };
        let units = record.units(length.into(), flags)?;
        strings.push(with_runs(&units, runs, &mut record, are_struck)?);
        record.skip(phonetics as usize)?;
    }
    Ok(strings)
}

/// Each run gives the place from which a font holds. Before the first, the cell's does.
fn with_runs(
    units: &[u16],
    runs: u16,
    record: &mut Record,
    are_struck: &[bool],
) -> Result<RichText, Fault> {
    let mut builder = Builder::default();
    let mut start = 0;
    let mut is_struck = None;
    for _ in 0..runs {
        let end = usize::from(record.u16()?).clamp(start, units.len());
        builder.text += &String::from_utf16_lossy(&units[start..end]);
        builder.end_run(is_struck);
        start = end;
        is_struck = Some(are_struck.get(usize::from(record.u16()?)) == Some(&true));
    }
    builder.text += &String::from_utf16_lossy(&units[start..]);
    builder.end_run(is_struck);
    Ok(builder.take())
}
