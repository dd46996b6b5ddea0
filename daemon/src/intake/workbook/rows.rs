//! Makes a table of a worksheet's rows as they come: fills in merges, and refuses doubtful cells.

use std::rc::Rc;

use revisor_rules::cell::parse_name;
use revisor_rules::files::{FileSettings, Struck};
use revisor_rules::quote::quoted;
use revisor_rules::spelling::{fold, tidy};
use revisor_rules::{Fault, Faults};

use super::area::{Area, Sweep, column_letters};
use super::cell::SheetCell;
use super::heading::Heading;
use crate::intake::FileReader;
use crate::intake::body::Body;
use crate::intake::file::Columns;
use crate::intake::header::OPENING_ROWS;

/// A cell with all that it covers.
#[derive(Clone)]
pub struct Placed {
    pub area: Area,
    pub cell: SheetCell,
}

/// A row with content of its own. Its cells include the merges that reach into it from above.
pub struct Row {
    pub number: u32,
    pub cells: Vec<Placed>,
}

impl Row {
    /// A cell that is merged with other rows may still hold for those, so it need not be struck.
    fn is_struck(&self) -> bool {
        let is_own = |placed: &&Placed| placed.area.top == placed.area.bottom;
        let is_struck = |placed: &Placed| placed.cell.is_struck;
        if self.cells.iter().any(|placed| is_own(&placed)) {
            self.cells.iter().filter(is_own).all(is_struck)
        } else {
            self.cells.iter().all(is_struck)
        }
    }
}

pub struct SheetRows<'a> {
    reader: FileReader<'a>,
    most_columns: usize,
    /// Each merge, with its first cell once that is read.
    merges: Sweep<Option<SheetCell>>,
    opening: Vec<Row>,
    table: Option<TableBody>,
}

impl<'a> SheetRows<'a> {
    pub fn new(reader: FileReader<'a>) -> Self {
        Self {
            reader,
            most_columns: reader.most_columns(),
            merges: Sweep::new(Vec::new()),
            opening: Vec::new(),
            table: None,
        }
    }

    pub fn settings(&self) -> &'a FileSettings {
        self.reader.settings
    }

    pub fn is_empty(&self) -> bool {
        self.opening.is_empty() && self.table.is_none()
    }

    /// Whether it has one cell to a row, and is a lone line or has sentences. A list of values has neither.
    pub fn is_prose(&self) -> bool {
        let is_sentence = |placed: &Placed| {
            let words = placed.cell.text.split_whitespace().count();
            words > 6 || words > 2 && placed.cell.text.trim_end().ends_with(['.', ':', '!'])
        };
        let mut cells = self.opening.iter().flat_map(|row| &row.cells);
        self.opening.iter().all(|row| row.cells.len() == 1)
            && (self.opening.len() == 1 || cells.any(is_sentence))
    }

    /// Whether reading on is in vain.
    pub fn is_done(&self) -> bool {
        self.table.as_ref().is_some_and(|table| table.body.is_done() || table.faults.is_full())
    }

    /// Refuses a row as soon as it has more cells than a table can have.
    pub fn check_width(&self, cells: usize) -> Result<(), Fault> {
        if cells > self.most_columns { Err(self.reader.too_wide()) } else { Ok(()) }
    }

    /// Notes all merges of the sheet, before any row.
    pub fn set_merges(&mut self, areas: Vec<Area>) {
        self.merges = Sweep::new(areas.into_iter().map(|area| (area, None)).collect());
    }

    /// Notes a merge, just before its first row.
    pub fn add_merge(&mut self, area: Area) {
        self.merges.add(area, None);
    }

    /// Takes the cells of a row, each with its column.
    pub fn push(&mut self, number: u32, cells: &mut Vec<(usize, SheetCell)>) -> Result<(), Fault> {
        let row = self.place(number, cells)?;
        if row.cells.iter().all(|placed| placed.area.top < number) {
            return Ok(());
        }
        if let Some(table) = &mut self.table {
            table.push(&row);
            return Ok(());
        }
        self.check_width(row.cells.len())?;
        self.opening.push(row);
        if self.opening.len() == OPENING_ROWS {
            self.table = Some(TableBody::new(self.reader, &self.opening)?);
        }
        Ok(())
    }

    /// A merge shows its first cell. What the others still hold cannot be seen, and is dropped.
    fn place(&mut self, number: u32, cells: &mut Vec<(usize, SheetCell)>) -> Result<Row, Fault> {
        self.merges.move_to(number)?;
        let merges = &mut self.merges.current;
        let mut placed = Vec::with_capacity(cells.len() + merges.len());
        for (column, cell) in cells.drain(..) {
            match merges.iter_mut().find(|(area, _)| area.has_column(column)) {
                Some((area, first)) if area.top == number && area.left == column => {
                    *first = Some(cell);
                }
                Some(_) => {}
                None => {
                    let area = Area { top: number, bottom: number, left: column, right: column };
                    placed.push(Placed { area, cell });
                }
            }
        }
        for (area, first) in merges {
            placed.extend(first.clone().map(|cell| Placed { area: *area, cell }));
        }
        if !placed.is_sorted_by_key(|placed| placed.area.left) {
            placed.sort_by_key(|placed| placed.area.left);
        }
        Ok(Row { number, cells: placed })
    }

    pub fn finish(self) -> Result<Columns, Faults> {
        match self.table {
            Some(table) => table.finish(self.reader),
            None => TableBody::new(self.reader, &self.opening)?.finish(self.reader),
        }
    }
}

/// The number that a value was first read from.
struct FirstReading {
    number: Rc<str>,
    row: u32,
}

/// The rows below the header.
struct TableBody {
    heading: Heading,
    body: Body,
    skips_struck: bool,
    struck_rows: usize,
    /// By column and folded value.
    sources: foldhash::HashMap<(usize, String), FirstReading>,
    /// The numbers that have been compared, by column and address.
    compared: foldhash::HashMap<(usize, *const u8), Rc<str>>,
    faults: Faults,
}

impl TableBody {
    fn new(reader: FileReader, opening: &[Row]) -> Result<Self, Fault> {
        let heading = Heading::find(reader, opening)?;
        let mut table = Self {
            body: Body::below(heading.header.clone(), reader)?,
            heading,
            skips_struck: reader.settings.struck == Some(Struck::Skip),
            struck_rows: 0,
            sources: Default::default(),
            compared: Default::default(),
            faults: Faults::default(),
        };
        for row in opening {
            if row.number > table.heading.bottom {
                table.push(row);
            } else if row.number >= table.heading.top {
                table.refuse_doubtful(row);
            }
        }
        Ok(table)
    }

    fn push(&mut self, row: &Row) {
        if self.skips_struck && row.is_struck() {
            self.struck_rows += 1;
            return;
        }
        self.refuse_doubtful(row);
        self.refuse_banner(row);
        // A workbook does not store the empty cells at the end of a row.
        let mut texts: Vec<&[u8]> = vec![b""; self.body.width()];
        for placed in &row.cells {
            let Area { left, right, .. } = placed.area;
            texts.resize(texts.len().max(right + 1), b"");
            texts[left..=right].fill(placed.cell.text.as_bytes());
            self.refuse_lookalike(row.number, placed);
        }
        self.body.push(row.number, texts.len(), |place| texts[place]);
    }

    /// One fault is enough for a row, whose cells often share the cause.
    fn refuse_doubtful(&mut self, row: &Row) {
        for placed in &row.cells {
            if let Some(fault) = &placed.cell.fault
                && !self.body.is_ignored(placed.area.left)
            {
                return self.refuse(Fault::clone(fault), row.number, placed.area.left);
            }
        }
    }

    /// A subheading or a footnote would otherwise become a value of every attribute.
    fn refuse_banner(&mut self, row: &Row) {
        let [Placed { area, .. }] = row.cells[..] else { return };
        if self.heading.is_covered_by(area) {
            let fault =
                Fault::new("it is one cell across all columns, like a subheading or a note");
            let fault = fault.hint("delete it or, if it is a legal row, undo the merge");
            self.faults.push(fault.row(row.number.into()));
        }
    }

    /// Whatever the formats and the settings, two numbers in a column must not become one value.
    fn refuse_lookalike(&mut self, row: u32, Placed { area, cell }: &Placed) {
        let SheetCell { text, number: Some(number), fault: None, .. } = cell else { return };
        for column in area.left..=area.right.min(self.body.width()) {
            if self.body.is_ignored(column) || self.is_compared(column, number) {
                continue;
            }
            let key = (column, fold(&tidy(text)));
            let first =
                self.sources.entry(key).or_insert(FirstReading { number: number.clone(), row });
            if first.number != *number {
                let cause = format!(
                    "{} would be read as {}, and so would {} in row {}",
                    quoted(number),
                    quoted(text),
                    quoted(&first.number),
                    first.row
                );
                let hint = "give them a format that tells them apart, or set `numbers` to `stored`";
                return self.refuse(Fault::new(cause).hint(hint), row, column);
            }
        }
    }

    /// Recurring cells share their number, and one look at them is enough.
    fn is_compared(&mut self, column: usize, number: &Rc<str>) -> bool {
        let key = (column, number.as_ptr());
        let is_known = self.compared.contains_key(&key);
        if !is_known && self.compared.len() < 1 << 16 {
            self.compared.insert(key, number.clone());
        }
        is_known
    }

    fn refuse(&mut self, fault: Fault, row: u32, column: usize) {
        let name = self.body.name(column).map_or_else(|| column_letters(column), parse_name);
        self.faults.push(fault.row(row.into()).column(&name));
    }

    fn finish(mut self, reader: FileReader) -> Result<Columns, Faults> {
        let Columns { mut sheet, unread } = match self.body.finish(reader) {
            Ok(columns) => columns,
            Err(more) => {
                self.faults.extend([more]);
                return Err(self.faults);
            }
        };
        if let Some(fault) = self.heading.doubt(reader, &sheet) {
            self.faults.push(fault);
        }
        sheet.notes.extend(self.heading.note());
        if self.struck_rows > 0 {
            sheet.notes.push(format!("struck rows that were skipped: {}", self.struck_rows));
        }
        self.faults.or(Columns { sheet, unread })
    }
}
