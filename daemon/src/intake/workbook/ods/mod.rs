//! OpenDocument spreadsheets, row by row, so that repeated rows and cells are never unfolded.

mod content;
mod data_style;
mod styles;

use std::cell::OnceCell;
use std::rc::Rc;

use revisor_rules::Fault;

use self::content::{OdsCell, OdsTag};
use self::styles::{OdsCellStyle, OdsStyles};
use super::COLUMNS;
use super::area::Area;
use super::cell::SheetCell;
use super::package::Package;
use super::recurring::Recurring;
use super::rich_text::Builder;
use super::rows::SheetRows;
use super::sheets::Sheets;
use super::xml::{DOCUMENT, Element, Xml};

pub const CONTENT: &str = "content.xml";
const NAMED_STYLES: &str = "styles.xml";

pub fn read(package: &mut Package, sheets: &mut Sheets) -> Result<(), Fault> {
    let mut styles = OdsStyles::default();
    if package.has(NAMED_STYLES) {
        let mut xml = package.xml(NAMED_STYLES)?;
        while xml.advance(DOCUMENT)? {
            if xml.name() == "office:styles" {
                styles.read(&mut xml)?;
            }
        }
    }
    let mut xml = package.xml(CONTENT)?;
    while xml.advance(DOCUMENT)? {
        match xml.name() {
            "office:automatic-styles" => styles.read(&mut xml)?,
            // These hold tables that are no sheets.
            "table:dde-links" => xml.skip()?,
            "table:table" => {
                let name = xml.attribute("name").unwrap_or_default();
                let is_hidden = xml.attribute("style-name").is_some_and(|name| styles.hides(&name));
                let read = |rows: &mut SheetRows| OdsTable::new(&mut styles).read(&mut xml, rows);
                if !sheets.take(&name, !is_hidden, read)? {
                    xml.skip()?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

struct ReadCell {
    tag: OdsTag,
    /// None if it is empty or covered.
    stored: Option<OdsCell>,
    /// What it has become under the first style that it had.
    first: OnceCell<(Rc<OdsCellStyle>, Option<SheetCell>)>,
}

struct OdsTable<'a> {
    styles: &'a mut OdsStyles,
    /// For each column, the style of its cells that have none.
    columns: Vec<Rc<OdsCellStyle>>,
    recurring: Recurring<Rc<ReadCell>>,
    // Buffers that serve row after row.
    cells: Vec<(usize, SheetCell)>,
    builder: Builder,
}

impl<'a> OdsTable<'a> {
    fn new(styles: &'a mut OdsStyles) -> Self {
        Self {
            styles,
            columns: Vec::new(),
            recurring: Recurring::default(),
            cells: Vec::new(),
            builder: Builder::default(),
        }
    }

    fn read(&mut self, xml: &mut Xml, rows: &mut SheetRows) -> Result<(), Fault> {
        let element = xml.element();
        let mut number = 1u32;
        while !rows.is_done() && xml.advance(element)? {
            match xml.name() {
                "table:shapes" => xml.skip()?,
                "table:table-column" => {
                    let name = xml.attribute("default-cell-style-name");
                    let style = self.styles.cell(name.as_deref().unwrap_or(styles::DEFAULT));
                    let repeats: u32 = xml.parsed("number-columns-repeated").unwrap_or(1);
                    self.columns.resize(COLUMNS.min(self.columns.len() + repeats as usize), style);
                }
                "table:table-row" => {
                    let repeats: u32 = xml.parsed("number-rows-repeated").unwrap_or(1);
                    // A row that repeats says nothing new.
                    self.read_row(xml, number, rows).map_err(|fault| fault.row(number.into()))?;
                    rows.push(number, &mut self.cells)?;
                    number = number.saturating_add(repeats);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn next_cell(&mut self, xml: &mut Xml, row: Element) -> Result<Option<Rc<ReadCell>>, Fault> {
        let ahead = xml.peek(b"<table:table-cell", b"</table:table-cell>");
        if let Some((known, length)) =
            ahead.and_then(|bytes| Some((self.recurring.get(bytes)?.clone(), bytes.len())))
        {
            xml.pass(length);
            return Ok(Some(known));
        }
        let expected = ahead.filter(|_| self.recurring.has_room()).map(<[u8]>::to_vec);
        let start = xml.position();
        if !xml.advance(row)? {
            return Ok(None);
        }
        let tag = OdsTag::read(xml, self.styles);
        let stored = if xml.name() == "table:covered-table-cell" {
            xml.skip()?;
            None
        } else {
            Some(tag.read_content(xml, self.styles, &mut self.builder)?)
                .filter(|own| !own.is_empty())
        };
        let read = Rc::new(ReadCell { tag, stored, first: OnceCell::new() });
        if let Some(bytes) = expected.filter(|bytes| start + bytes.len() as u64 == xml.position()) {
            self.recurring.insert(&bytes, read.clone());
        }
        Ok(Some(read))
    }

    fn read_row(&mut self, xml: &mut Xml, number: u32, rows: &mut SheetRows) -> Result<(), Fault> {
        let element = xml.element();
        let row_style =
            xml.attribute("default-cell-style-name").map(|name| self.styles.cell(&name));
        let mut next_column = 0usize;
        while let Some(read) = self.next_cell(xml, element)? {
            let ReadCell { tag, stored, first } = &*read;
            let columns = next_column..next_column.saturating_add(tag.repeats);
            next_column = columns.end;
            let Some(stored) = stored else { continue };
            if columns.end > COLUMNS {
                return Err(Fault::new("a cell is repeated over too many columns"));
            }
            if tag.width > 1 || tag.height > 1 {
                rows.add_merge(Area {
                    top: number,
                    bottom: number.saturating_add(tag.height - 1),
                    left: columns.start,
                    right: columns.start.saturating_add(tag.width).min(COLUMNS) - 1,
                });
            }
            for column in columns {
                let style = tag.style.as_ref().or(row_style.as_ref()).or(self.columns.get(column));
                let style = style.cloned().unwrap_or_else(|| self.styles.cell(styles::DEFAULT));
                let (first_style, cell) =
                    first.get_or_init(|| (style.clone(), stored.cell(&style, rows.settings())));
                let cell = if Rc::ptr_eq(first_style, &style) {
                    cell.clone()
                } else {
                    stored.cell(&style, rows.settings())
                };
                self.cells.extend(cell.map(|cell| (column, cell)));
                rows.check_width(self.cells.len())?;
            }
        }
        Ok(())
    }
}
