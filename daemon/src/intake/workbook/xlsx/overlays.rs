//! Merges and conditional formats. A worksheet lists them after its cells, but they are needed first.
//! Searching for the end of the cells takes a fraction of the time of parsing them, and no memory.

use std::io::{Cursor, Read};

use memchr::memmem;
use revisor_rules::Fault;

use super::styles::{XlsxStyles, effects};
use crate::intake::workbook::area::Area;
use crate::intake::workbook::cell::Possible;
use crate::intake::workbook::xml::{DOCUMENT, Xml};
use crate::intake::workbook::{check_count, unreadable};

const MOST_AREAS: usize = 1 << 22;

#[derive(Default)]
pub struct Overlays {
    pub merges: Vec<Area>,
    pub conditional: Vec<(Area, Possible)>,
}

impl Overlays {
    pub fn read(mut part: impl Read, styles: &XlsxStyles) -> Result<Self, Fault> {
        let mut overlays = Self::default();
        let Some(start) = skip_cells(&mut part)? else { return Ok(overlays) };
        let mut xml = Xml::new(Cursor::new(start).chain(part));
        while xml.advance(DOCUMENT)? {
            match xml.local_name() {
                "mergeCell" => {
                    let area = xml.attribute("ref").as_deref().and_then(Area::parse);
                    overlays.merges.push(area.ok_or_else(|| unreadable("a merge has no range"))?);
                    check_count(overlays.merges.len(), MOST_AREAS, "merges")?;
                }
                "conditionalFormatting" => overlays.add_conditional(&mut xml, styles)?,
                _ => {}
            }
        }
        Ok(overlays)
    }

    /// Excel 2010 added a second form, which holds its style and its ranges as elements.
    fn add_conditional(&mut self, xml: &mut Xml, styles: &XlsxStyles) -> Result<(), Fault> {
        let element = xml.element();
        let mut ranges = xml.attribute("sqref").unwrap_or_default();
        let mut possible = Possible::default();
        while xml.advance(element)? {
            match (xml.local_name(), xml.parsed("dxfId")) {
                ("cfRule", Some(id)) => possible = possible.or(styles.conditional(id)),
                ("dxf", _) => possible = possible.or(effects(xml)?),
                ("sqref", _) => xml.read_text(&mut ranges)?,
                _ => {}
            }
        }
        if possible == Possible::default() {
            return Ok(());
        }
        for range in ranges.split_whitespace() {
            let area = Area::parse(range);
            let area = area.ok_or_else(|| unreadable("a conditional format has no range"))?;
            self.conditional.push((area, possible));
            check_count(self.conditional.len(), MOST_AREAS, "conditional formats")?;
        }
        Ok(())
    }
}

/// Reads past `</sheetData>`. Returns the start of a worksheet that has only what follows that tag.
fn skip_cells(part: &mut impl Read) -> Result<Option<Vec<u8>>, Fault> {
    const NAME: &[u8] = b"sheetData";
    /// Enough for a tag that two chunks share.
    const OVERLAP: usize = 128;
    let mut chunk = Vec::new();
    loop {
        chunk.drain(..chunk.len().saturating_sub(OVERLAP));
        let read = part.by_ref().take(1 << 16).read_to_end(&mut chunk).map_err(unreadable)?;
        if read == 0 {
            return Ok(None);
        }
        for place in memmem::find_iter(&chunk, NAME) {
            let Some(prefix) = prefix_of_end_tag(&chunk[place.saturating_sub(64)..place]) else {
                continue;
            };
            if let Some(rest) = chunk[place + NAME.len()..].trim_ascii_start().strip_prefix(b">") {
                return Ok(Some([b"<", prefix, b"worksheet>", rest].concat()));
            }
        }
    }
}

/// If the bytes end in `</` or `</x:`, the namespace prefix.
fn prefix_of_end_tag(before: &[u8]) -> Option<&[u8]> {
    let prefix = before[memchr::memrchr(b'<', before)?..].strip_prefix(b"</")?;
    (!prefix.contains(&b'>')).then_some(prefix)
}
