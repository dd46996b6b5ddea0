//! The header of a worksheet, which merged cells can stretch over several rows.

use revisor_rules::cell::parse_name;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::alike;
use revisor_rules::{Fault, Sheet};

use super::area::{Area, column_letters};
use super::rows::{Placed, Row};
use crate::intake::header::{Header, Line, filled};
use crate::intake::shape::marks;
use crate::intake::{FileReader, grouped};

/// Room for two levels of groups, the names and their units.
const MOST_ROWS: u32 = 4;
const ONE_ROW: &str = "give each column one name, in one row";

pub struct Heading {
    pub header: Header,
    pub top: u32,
    pub bottom: u32,
    /// The texts in the last row that are not merged with those above, by column.
    last_row: Vec<(usize, String)>,
}

impl Heading {
    pub fn find(reader: FileReader, opening: &[Row]) -> Result<Self, Fault> {
        let lines: Vec<Line> = opening.iter().map(|row| line(reader, row)).collect();
        let header = reader.header(&lines)?;
        let found = header.line.0;
        let (top, bottom) = match extent(opening, found)? {
            (top, bottom) if top < bottom => (top, bottom),
            _ if has_group(opening, found) => (found, found + 1),
            _ => return Ok(Self { header, top: found, bottom: found, last_row: Vec::new() }),
        };
        let rows = opening.iter().filter(|row| (top..=bottom).contains(&row.number));
        let cells: Vec<&Placed> = rows.flat_map(own_cells).collect();
        let width = cells.iter().map(|placed| placed.area.left + 1).max().unwrap_or(0);
        let block = HeaderBlock { reader, cells, top, found };
        let mut names = vec![String::new(); width];
        let mut last_row = Vec::new();
        let mut titles = vec![""; width];
        for (column, name) in names.iter_mut().enumerate() {
            let stack = block.stack(column);
            let Some(named) = block.name_in(&stack)? else { continue };
            *name = clipped(reader, &named.cell.text);
            let last = stack.last().filter(|last| last.area.top == bottom);
            last_row.extend(last.map(|last| (column, last.cell.text.trim().to_owned())));
            titles[column] = block.title_over(column);
        }
        grouped::qualify(&mut names, &titles);
        check_distinct(&names).map_err(|fault| fault.row(bottom.into()))?;
        Ok(Self { header: header.with_names(names), top, bottom, last_row })
    }

    /// Whether there are several columns, and the area is as wide as all of them.
    pub fn is_covered_by(&self, area: Area) -> bool {
        let columns = || filled(&self.header.line.1).map(|(column, _)| column);
        columns().all(|column| area.has_column(column)) && columns().count() > 1
    }

    pub fn note(&self) -> Option<String> {
        let Self { top, bottom, header, .. } = self;
        let names = quoted_list(header.names());
        (top < bottom).then(|| format!("rows {top} to {bottom} were read as the header: {names}"))
    }

    /// Whether, now that the rows are known, the header's last row looks like one of them.
    pub fn doubt(&self, reader: FileReader, sheet: &Sheet) -> Option<Fault> {
        let is_number = |(_, text): &(usize, String)| text.parse().is_ok_and(f64::is_finite);
        let is_value = |(column, text): &(usize, String)| {
            let read =
                sheet.columns.iter().filter(|own| own.name == self.header.line.1[*column].trim());
            read.flat_map(|own| &own.texts).any(|value| value.trim() == text)
        };
        let is_data = self.last_row.iter().any(is_number) || self.last_row.iter().all(is_value);
        if self.last_row.is_empty()
            || !is_data
            || reader.settings.is_cross_table()
            || marks::are_crosses(sheet.columns.get(1..).unwrap_or_default())
            || reader.settings.header_row.is_some()
        {
            return None;
        }
        let fault =
            Fault::new("a merged cell makes it part of the header, but it looks like values");
        let hint = format!("undo the merge or, if it is no data, set `header_row` to {}", self.top);
        Some(fault.row(self.bottom.into()).hint(hint))
    }
}

fn own_cells(row: &Row) -> impl Iterator<Item = &Placed> {
    row.cells.iter().filter(|placed| placed.area.top == row.number)
}

/// A merge counts once, so that a title stays one cell.
fn line(reader: FileReader, row: &Row) -> Line {
    let mut texts = Vec::new();
    for placed in own_cells(row) {
        texts.resize(placed.area.left, String::new());
        texts.push(clipped(reader, &placed.cell.text));
    }
    (row.number, texts)
}

/// One huge text can be shared by many cells. What is left of it is still too long for a name.
fn clipped(reader: FileReader, text: &str) -> String {
    text[..text.floor_char_boundary(reader.limits.kb.value_bytes * 2 + 4)].to_owned()
}

/// The first and last of the rows that merges tie to the row `found`.
fn extent(opening: &[Row], found: u32) -> Result<(u32, u32), Fault> {
    let mut extent = (found, found);
    loop {
        let (top, bottom) = extent;
        if bottom - top >= MOST_ROWS {
            let cause = format!("merged cells stretch the header from row {top} to row {bottom}");
            return Err(Fault::new(cause).row(found.into()).hint(ONE_ROW));
        }
        let rows = opening.iter().filter(|row| (top..=bottom).contains(&row.number));
        for Placed { area, .. } in rows.flat_map(|row| &row.cells) {
            extent = (extent.0.min(area.top), extent.1.max(area.bottom));
        }
        if extent == (top, bottom) {
            return Ok(extent);
        }
    }
}

/// Whether a cell of the header stands over several of the next row, which must then be their names.
fn has_group(opening: &[Row], header: u32) -> bool {
    let is_group = |own: &Placed, next: &Row| {
        next.cells.iter().filter(|below| own.area.has_column(below.area.left)).count() > 1
    };
    opening.array_windows().any(|[own, next]| {
        [own.number, next.number] == [header, header + 1]
            && own.cells.iter().any(|cell| is_group(cell, next))
    })
}

fn check_distinct(names: &[String]) -> Result<(), Fault> {
    let names: Vec<&str> =
        names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    for (place, name) in names.iter().enumerate() {
        if names[..place].iter().any(|other| alike(other, name)) {
            let cause = format!("the grouped header names two columns {}", quoted(name));
            return Err(Fault::new(cause).hint(ONE_ROW));
        }
    }
    Ok(())
}

/// The cells of a header of several rows.
struct HeaderBlock<'a> {
    reader: FileReader<'a>,
    /// Row by row.
    cells: Vec<&'a Placed>,
    top: u32,
    /// The row that would be the header if nothing were merged.
    found: u32,
}

impl<'a> HeaderBlock<'a> {
    /// Whether a cell is the title of several columns.
    fn is_group(&self, Placed { area, .. }: &Placed) -> bool {
        let is_inside = |other: &&Placed| {
            area.has_column(other.area.left)
                && other.area.right - other.area.left < area.right - area.left
        };
        self.cells.iter().any(is_inside)
    }

    /// The text of the lowest group over a column.
    fn title_over(&self, column: usize) -> &'a str {
        let mut groups = self
            .cells
            .iter()
            .filter(|placed| placed.area.has_column(column) && self.is_group(placed));
        groups.next_back().map_or("", |group| group.cell.text.trim())
    }

    /// The cells that belong to one column alone, from the top down.
    fn stack(&self, column: usize) -> Vec<&'a Placed> {
        let belongs = |placed: &&Placed| placed.area.left == column && !self.is_group(placed);
        self.cells.iter().copied().filter(belongs).collect()
    }

    fn name_in(&self, stack: &[&'a Placed]) -> Result<Option<&'a Placed>, Fault> {
        let (upper, lower) = match *stack {
            [] => return Ok(None),
            [only] if is_bracketed(only) => {
                return Err(refusal(only, "it looks like a unit, and its column has no name"));
            }
            [only] => return Ok(Some(only)),
            [upper, lower] => (upper, lower),
            [.., last] => return Err(refusal(last, "the header has over two rows for one column")),
        };
        if let Some(wanted) = self.reader.settings.header_row {
            return Ok(Some(if lower.area.top <= wanted { lower } else { upper }));
        }
        let is_known =
            |placed: &Placed| self.reader.kb.attribute_id(&parse_name(&placed.cell.text)).is_some();
        // Where the first row has the titles of groups, it can have one for a single column too.
        let has_titles = self.found > self.top
            || self
                .cells
                .iter()
                .any(|other| other.area.top == upper.area.top && self.is_group(other));
        match (is_known(upper), is_known(lower)) {
            (true, false) => Ok(Some(upper)),
            (false, true) => Ok(Some(lower)),
            (false, false) if !has_titles || is_bracketed(lower) => Ok(Some(upper)),
            _ => {
                let both = quoted_list([&*upper.cell.text, &*lower.cell.text]);
                let cause = format!("in the grouped header, either of {both} could be its name");
                let hint = format!("set `header_row` to {} or {}", upper.area.top, lower.area.top);
                Err(refusal(lower, &cause).hint(hint))
            }
        }
    }
}

/// As in `[kW]` and `(mm)`.
fn is_bracketed(placed: &Placed) -> bool {
    let text = placed.cell.text.trim();
    text.starts_with(['[', '(']) && text.ends_with([']', ')'])
}

fn refusal(Placed { area, .. }: &Placed, cause: &str) -> Fault {
    Fault::new(cause).row(area.top.into()).column(&column_letters(area.left)).hint(ONE_ROW)
}
