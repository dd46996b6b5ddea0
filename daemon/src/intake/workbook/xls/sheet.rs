//! The cells of a BIFF8 worksheet. It has at most 65,536 rows, so all are gathered before the first is read.

use revisor_rules::Fault;

use super::record::{Record, records};
use super::{BOF, EOF, XlsWorkbook, with_runs};
use crate::intake::workbook::area::{Area, Sweep};
use crate::intake::workbook::cell::{CellContent, Possible, SheetCell, Style};
use crate::intake::workbook::number::Number;
use crate::intake::workbook::recurring::Recurring;
use crate::intake::workbook::rich_text::RichText;
use crate::intake::workbook::rows::SheetRows;
use crate::intake::workbook::unreadable;

const FORMULA: u16 = 0x06;
const MUL_RK: u16 = 0xbd;
const R_STRING: u16 = 0xd6;
const MERGE_CELLS: u16 = 0xe5;
const LABEL_SST: u16 = 0xfd;
const COND_FMT: u16 = 0x1b0;
const CF: u16 = 0x1b1;
const NUMBER: u16 = 0x203;
const LABEL: u16 = 0x204;
const BOOL_ERR: u16 = 0x205;
const STRING: u16 = 0x207;
const RK: u16 = 0x27e;

struct XlsCell {
    row: u16,
    column: u16,
    /// A place among the contents.
    content: u32,
}

struct XlsSheet<'a> {
    workbook: &'a XlsWorkbook,
    cells: Vec<XlsCell>,
    /// Each with its style.
    contents: Vec<(u16, CellContent)>,
    /// The place of a content, by the kind of its record and all that follows the cell's position.
    recurring: [Recurring<u32>; 3],
    merges: Vec<Area>,
    /// The ranges of each group of conditional formats, and what those may do.
    conditional: Vec<(Vec<Area>, Possible)>,
}

pub fn read(stream: &[u8], workbook: &XlsWorkbook, rows: &mut SheetRows) -> Result<(), Fault> {
    let mut sheet = XlsSheet {
        workbook,
        cells: Vec::new(),
        contents: Vec::new(),
        recurring: Default::default(),
        merges: Vec::new(),
        conditional: Vec::new(),
    };
    // A chart is a stream inside that of its sheet.
    let mut depth = 0;
    for record in records(stream) {
        match record.kind {
            BOF => depth += 1,
            EOF if depth == 1 => return sheet.give_rows(rows),
            EOF => depth -= 1,
            _ if depth == 1 => sheet.take(record)?,
            _ => {}
        }
    }
    Err(unreadable("a sheet ends too soon"))
}

impl XlsSheet<'_> {
    fn take(&mut self, mut record: Record) -> Result<(), Fault> {
        match record.kind {
            LABEL_SST | LABEL | R_STRING | NUMBER | RK | BOOL_ERR | FORMULA => {
                let [row, column] = [record.u16()?, record.u16()?];
                let content = self.place(record)?;
                self.cells.push(XlsCell { row, column, content });
            }
            MUL_RK => {
                let [row, first] = [record.u16()?, record.u16()?];
                for (column, number) in (first..=u16::MAX).zip(record.rest().chunks_exact(6)) {
                    let content = self.place(Record::of(RK, number))?;
                    self.cells.push(XlsCell { row, column, content });
                }
            }
            // The result of the formula before it.
            STRING
                if let Some((_, content @ CellContent::Uncalculated(None))) =
                    self.contents.last_mut() =>
            {
                *content = CellContent::Text(RichText::plain(&record.counted_text()?));
            }
            MERGE_CELLS => self.merges.extend(record.areas()?),
            COND_FMT => {
                record.skip(12)?;
                self.conditional.push((record.areas()?, Possible::default()));
            }
            CF if let Some((_, possible)) = self.conditional.last_mut() => {
                *possible = possible.or(effects(record)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// The place of a cell's style and content.
    fn place(&mut self, mut record: Record) -> Result<u32, Fault> {
        let bytes = record.rest();
        let kind = [LABEL_SST, RK, NUMBER].iter().position(|kind| *kind == record.kind);
        if let Some(place) = kind.and_then(|kind| self.recurring[kind].get(bytes)) {
            return Ok(*place);
        }
        let place = self.contents.len() as u32;
        let style = record.u16()?;
        self.contents.push((style, self.content(record)?));
        if let Some(kind) = kind {
            self.recurring[kind].insert(bytes, place);
        }
        Ok(place)
    }

    fn content(&self, mut record: Record) -> Result<CellContent, Fault> {
        Ok(match record.kind {
            LABEL_SST => {
                let text = self.workbook.strings.get(record.u32()? as usize);
                CellContent::Text(text.ok_or_else(|| unreadable("a text is missing"))?.clone())
            }
            LABEL | R_STRING => {
                let length = record.u16()?;
                let flags = record.u8()?;
                let units = record.units(length.into(), flags)?;
                let runs = if record.kind == R_STRING { record.u16()? } else { 0 };
                CellContent::Text(with_runs(&units, runs, &mut record, &self.workbook.are_struck)?)
            }
            NUMBER => self.number(f64::from_le_bytes(record.bytes()?), false)?,
            RK => self.number(packed_number(record.u32()?), false)?,
            BOOL_ERR => match record.bytes()? {
                [value, 0] => CellContent::Boolean(value != 0),
                _ => CellContent::Error,
            },
            _ => self.result(record)?,
        })
    }

    fn result(&self, mut formula: Record) -> Result<CellContent, Fault> {
        let result: [u8; 8] = formula.bytes()?;
        let awaits_calculation = formula.u16()? & 0x02 != 0;
        let content = match result {
            [0, .., 0xff, 0xff] => return Ok(CellContent::Uncalculated(None)),
            [1, _, value, .., 0xff, 0xff] => return Ok(CellContent::Boolean(value != 0)),
            [2, .., 0xff, 0xff] => return Ok(CellContent::Error),
            [.., 0xff, 0xff] => CellContent::Empty,
            _ => self.number(f64::from_le_bytes(result), true)?,
        };
        let is_placeholder = result == [0; 8] || matches!(content, CellContent::Empty);
        if is_placeholder && awaits_calculation {
            return Ok(CellContent::Uncalculated(Some(content.into())));
        }
        Ok(content)
    }

    fn number(&self, value: f64, is_calculated: bool) -> Result<CellContent, Fault> {
        if !value.is_finite() {
            return Err(unreadable("a number is not finite"));
        }
        Ok(CellContent::Number(Number::new(value, is_calculated), self.workbook.epoch))
    }

    fn give_rows(mut self, rows: &mut SheetRows) -> Result<(), Fault> {
        let settings = rows.settings();
        rows.set_merges(self.merges);
        self.conditional.retain(|(_, possible)| *possible != Possible::default());
        let areas = self
            .conditional
            .iter()
            .flat_map(|(areas, possible)| areas.iter().map(|area| (*area, *possible)));
        let mut conditional = Sweep::new(areas.collect());
        self.cells.sort_by_key(|cell| (cell.row, cell.column));
        let read = |(style, content): &(u16, CellContent), possible| {
            let style = Style { possible, ..self.workbook.styles.cell((*style).into()) };
            SheetCell::read(content.clone(), style, settings)
        };
        let usual =
            Vec::from_iter(self.contents.iter().map(|content| read(content, Possible::default())));
        let mut stored = self.cells.into_iter().peekable();
        let mut cells = Vec::new();
        while let Some(row) = stored.peek().map(|cell| cell.row).filter(|_| !rows.is_done()) {
            let number = u32::from(row) + 1;
            conditional.move_to(number)?;
            while let Some(cell) = stored.next_if(|cell| cell.row == row) {
                let column = usize::from(cell.column);
                let cell = match conditional.at(column) {
                    possible if possible == Possible::default() => {
                        usual[cell.content as usize].clone()
                    }
                    possible => read(&self.contents[cell.content as usize], possible),
                };
                cells.extend(cell.map(|cell| (column, cell)));
                rows.check_width(cells.len())?;
            }
            rows.push(number, &mut cells)?;
        }
        Ok(())
    }
}

/// An `RkNumber`: a whole number or the upper bits of a float, perhaps in hundredths.
fn packed_number(packed: u32) -> f64 {
    let value = match packed & 2 {
        0 => f64::from_bits(u64::from(packed & !3) << 32),
        _ => f64::from(packed as i32 >> 2),
    };
    if packed & 1 == 1 { value / 100.0 } else { value }
}

/// What a conditional format does to a cell, by its `DXFN`.
fn effects(mut rule: Record) -> Result<Possible, Fault> {
    const STRIKE: u32 = 0x80;
    rule.skip(6)?;
    let parts = rule.u32()?;
    let has_own_code = rule.u16()? & 1 == 1;
    let other_format = parts & 1 << 25 != 0;
    if other_format {
        let length = rule.u16()?;
        rule.skip(if has_own_code { usize::from(length).saturating_sub(2) } else { 0 })?;
    }
    if parts & 1 << 26 == 0 {
        return Ok(Possible { strike: false, other_format });
    }
    rule.skip(68)?;
    let set = rule.u32()?;
    rule.skip(16)?;
    let unchanged = rule.u32()?;
    Ok(Possible { strike: set & !unchanged & STRIKE != 0, other_format })
}
