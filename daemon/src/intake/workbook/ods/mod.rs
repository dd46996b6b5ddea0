//! OpenDocument spreadsheets, row by row, so that repeated rows and cells are never unfolded.

mod content;
mod data_style;
mod styles;

use std::rc::Rc;

use revisor_rules::Fault;

use self::content::OdsTag;
use self::styles::{OdsCellStyle, OdsStyles};
use super::COLUMNS;
use super::area::Area;
use super::cell::SheetCell;
use super::package::Package;
use super::rich_text::Builder;
use super::rows::SheetRows;
use super::sheets::Sheets;
use super::xml::{DOCUMENT, Xml};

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

struct OdsTable<'a> {
    styles: &'a mut OdsStyles,
    /// For each column, the style of its cells that have none.
    columns: Vec<Rc<OdsCellStyle>>,
    // Buffers that serve row after row.
    cells: Vec<(usize, SheetCell)>,
    builder: Builder,
}

impl<'a> OdsTable<'a> {
    fn new(styles: &'a mut OdsStyles) -> Self {
        Self { styles, columns: Vec::new(), cells: Vec::new(), builder: Builder::default() }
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

    fn read_row(&mut self, xml: &mut Xml, number: u32, rows: &mut SheetRows) -> Result<(), Fault> {
        let element = xml.element();
        let row_style =
            xml.attribute("default-cell-style-name").map(|name| self.styles.cell(&name));
        let mut next_column = 0usize;
        while xml.advance(element)? {
            let is_covered = xml.name() == "table:covered-table-cell";
            let tag = OdsTag::read(xml, self.styles);
            let columns = next_column..next_column.saturating_add(tag.repeats);
            next_column = columns.end;
            if is_covered {
                xml.skip()?;
                continue;
            }
            let stored = tag.read_content(xml, self.styles, &mut self.builder)?;
            if stored.is_empty() {
                continue;
            }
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
                let cell = stored.cell(&style, rows.settings());
                self.cells.extend(cell.map(|cell| (column, cell)));
                rows.check_width(self.cells.len())?;
            }
        }
        Ok(())
    }
}
