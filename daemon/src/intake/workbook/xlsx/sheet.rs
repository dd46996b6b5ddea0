//! The cells of a worksheet, row by row, so that one cell far away costs no memory.

use std::sync::LazyLock;

use revisor_rules::Fault;
use revisor_rules::quote::quoted;

use super::overlays::Overlays;
use super::{Workbook, strings};
use crate::intake::workbook::area::{Sweep, leading_column, position};
use crate::intake::workbook::cell::{CellContent, Possible, SheetCell, Style};
use crate::intake::workbook::format::{Epoch, NumberFormat};
use crate::intake::workbook::number::Number;
use crate::intake::workbook::recurring::Recurring;
use crate::intake::workbook::rich_text::{Builder, RichText};
use crate::intake::workbook::rows::SheetRows;
use crate::intake::workbook::xml::{DOCUMENT, Xml, is_true};
use crate::intake::workbook::{COLUMNS, unreadable};

static DATE: LazyLock<NumberFormat> = LazyLock::new(|| NumberFormat::parse("y-m-d h:m:s.000"));

#[derive(Clone, Copy, PartialEq)]
enum CellType {
    Number,
    SharedText,
    /// Inline, or the result of a formula.
    Text,
    Boolean,
    IsoDate,
    Error,
}

/// The attributes of a cell.
struct XlsxTag {
    column: Option<usize>,
    style: Option<usize>,
    kind: CellType,
}

impl XlsxTag {
    fn read(xml: &Xml) -> Result<Self, Fault> {
        let mut tag = Self { column: None, style: None, kind: CellType::Number };
        for (name, value) in xml.attributes() {
            match (name, &*value) {
                ("r", name) => {
                    let misplaced = || unreadable(format!("there is no cell {}", quoted(name)));
                    tag.column = Some(position(name).ok_or_else(misplaced)?.1);
                }
                ("s", id) => tag.style = id.parse().ok(),
                ("t", "s") => tag.kind = CellType::SharedText,
                ("t", "str" | "inlineStr") => tag.kind = CellType::Text,
                ("t", "b") => tag.kind = CellType::Boolean,
                ("t", "d") => tag.kind = CellType::IsoDate,
                ("t", "e") => tag.kind = CellType::Error,
                _ => {}
            }
        }
        Ok(tag)
    }
}

struct Worksheet<'a> {
    workbook: &'a Workbook,
    conditional: Sweep<Possible>,
    /// By all that follows a cell's name.
    recurring: Recurring<Option<SheetCell>>,
    // Buffers that serve row after row.
    cells: Vec<(usize, SheetCell)>,
    value: String,
    builder: Builder,
}

pub fn read(
    xml: &mut Xml,
    workbook: &Workbook,
    overlays: Overlays,
    rows: &mut SheetRows,
) -> Result<(), Fault> {
    rows.set_merges(overlays.merges);
    let mut sheet = Worksheet {
        workbook,
        conditional: Sweep::new(overlays.conditional),
        recurring: Recurring::default(),
        cells: Vec::new(),
        value: String::new(),
        builder: Builder::default(),
    };
    while xml.advance(DOCUMENT)? {
        if xml.local_name() == "sheetData" {
            return sheet.read_rows(xml, rows);
        }
    }
    Ok(())
}

/// Of the next cell, if it is written as usual: its column, all that follows its name, and its length.
#[inline]
fn peek_cell<'x>(xml: &'x Xml) -> Option<(usize, &'x [u8], usize)> {
    const START: &[u8] = b"<c r=\"";
    let bytes = xml.peek(START, b"</c>")?;
    let named = &bytes[START.len()..];
    let (column, letters) = leading_column(named)?;
    let digits = named[letters..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    Some((column, &named[letters + digits..], bytes.len()))
}

impl Worksheet<'_> {
    fn read_rows(&mut self, xml: &mut Xml, rows: &mut SheetRows) -> Result<(), Fault> {
        let element = xml.element();
        let mut number = 0u32;
        while !rows.is_done() && xml.advance(element)? {
            if xml.local_name() == "row" {
                let previous = number;
                number = xml.parsed("r").unwrap_or(previous.saturating_add(1));
                if number <= previous {
                    return Err(unreadable("its rows are out of order").row(number.into()));
                }
                self.read_row(xml, number, rows).map_err(|fault| fault.row(number.into()))?;
                rows.push(number, &mut self.cells)?;
            }
        }
        Ok(())
    }

    fn read_row(&mut self, xml: &mut Xml, number: u32, rows: &SheetRows) -> Result<(), Fault> {
        let element = xml.element();
        let is_row_struck =
            xml.parsed("s").is_some_and(|id| self.workbook.styles.cell(id).is_struck);
        self.conditional.move_to(number)?;
        let mut next_column = 0;
        loop {
            // A cell's look is its own, unless its row or a condition has a say.
            let has_own_look = |(column, ..): &(usize, &[u8], usize)| {
                !is_row_struck && self.conditional.at(*column) == Possible::default()
            };
            let ahead = peek_cell(xml).filter(has_own_look);
            let known = ahead.and_then(|(column, rest, length)| {
                Some((column, self.recurring.get(rest)?.clone(), length))
            });
            let (column, cell) = if let Some((column, cell, length)) = known {
                xml.pass(length);
                (column, cell)
            } else {
                let expected = ahead.filter(|_| self.recurring.has_room());
                let expected = expected.map(|(column, rest, length)| {
                    (column, rest.to_vec(), xml.position() + length as u64)
                });
                if !xml.advance(element)? {
                    return Ok(());
                }
                if xml.local_name() != "c" {
                    continue;
                }
                let (column, cell) = self.read_cell(xml, next_column, is_row_struck, rows)?;
                if let Some((_, rest, _)) =
                    expected.filter(|(own, _, end)| (*own, *end) == (column, xml.position()))
                {
                    self.recurring.insert(&rest, cell.clone());
                }
                (column, cell)
            };
            next_column = column + 1;
            self.cells.extend(cell.map(|cell| (column, cell)));
            rows.check_width(self.cells.len())?;
        }
    }

    fn read_cell(
        &mut self,
        xml: &mut Xml,
        next_column: usize,
        is_row_struck: bool,
        rows: &SheetRows,
    ) -> Result<(usize, Option<SheetCell>), Fault> {
        let tag = XlsxTag::read(xml)?;
        let column = tag.column.unwrap_or(next_column);
        if column >= COLUMNS {
            return Err(unreadable("a cell lies past the last column"));
        }
        let content = self.read_content(xml, tag.kind)?;
        let style = self.style(&tag, column, is_row_struck);
        Ok((column, SheetCell::read(content, style, rows.settings())))
    }

    fn style(&self, tag: &XlsxTag, column: usize, is_row_struck: bool) -> Style<'_> {
        let mut style = self.workbook.styles.cell(tag.style.unwrap_or(0));
        // Spreadsheets disagree on whether a cell with no style of its own has that of its row.
        style.possible.strike = is_row_struck && tag.style.is_none();
        style.possible = style.possible.or(self.conditional.at(column));
        if tag.kind == CellType::IsoDate && !style.format.is_for_dates() {
            style.format = &DATE;
        }
        style
    }

    fn read_content(&mut self, xml: &mut Xml, kind: CellType) -> Result<CellContent, Fault> {
        let element = xml.element();
        let mut has_formula = false;
        let mut has_value = false;
        let mut inline = None;
        self.value.clear();
        while xml.advance(element)? {
            match xml.local_name() {
                "f" => has_formula = true,
                "v" => {
                    has_value = true;
                    xml.read_text(&mut self.value)?;
                }
                "is" => inline = Some(strings::read(xml, &mut self.builder)?),
                _ => {}
            }
        }
        if let Some(text) = inline {
            return Ok(CellContent::Text(text));
        }
        let content = self.content(kind, has_formula)?;
        if !has_formula {
            return Ok(content);
        }
        // Only a text can be calculated to nothing.
        if !has_value || self.value.is_empty() && kind != CellType::Text {
            return Ok(CellContent::Uncalculated(None));
        }
        let is_placeholder =
            matches!(self.value.as_str(), "" | "0") && kind != CellType::SharedText;
        if is_placeholder && self.workbook.awaits_calculation {
            return Ok(CellContent::Uncalculated(Some(content.into())));
        }
        Ok(content)
    }

    fn content(&mut self, kind: CellType, is_calculated: bool) -> Result<CellContent, Fault> {
        let value = self.value.trim();
        let content = match kind {
            CellType::Error => Some(CellContent::Error),
            _ if value.is_empty() => Some(CellContent::Empty),
            CellType::Number => Number::parse(value, is_calculated)
                .map(|number| CellContent::Number(number, self.workbook.epoch)),
            CellType::SharedText => {
                let text = value.parse().ok().and_then(|id: usize| self.workbook.strings.get(id));
                text.cloned().map(CellContent::Text)
            }
            CellType::Text => {
                strings::unescape(&mut self.value, 0);
                Some(CellContent::Text(RichText::plain(&self.value)))
            }
            CellType::Boolean => Some(CellContent::Boolean(is_true(value))),
            CellType::IsoDate => Epoch::days_at(value)
                .or_else(|| Epoch::days_at(&format!("1899-12-30T{value}")))
                .map(|days| CellContent::Number(Number::new(days, false), Epoch::Calendar)),
        };
        content
            .ok_or_else(|| unreadable(format!("{} is no value of its type", quoted(&self.value))))
    }
}
