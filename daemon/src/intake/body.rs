//! Collects the rows below a header, around empty rows and columns.

use revisor_rules::{Fault, Faults, Sheet};

use super::file::Columns;
use super::header::{Header, Line, filled};
use super::{FileReader, repeats};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Read,
    Ignored,
    /// It must be empty.
    Unnamed,
}

#[derive(Clone)]
pub struct Body {
    sheet: Sheet,
    header: Header,
    /// For each column of the file up to the header's last.
    roles: Vec<Role>,
    /// The places of those that are read.
    read: Vec<usize>,
    /// A row may end after so many cells.
    needed: usize,
    has_gaps: bool,
    most_rows: usize,
    /// The row number and cause of each fault so far.
    faults: Vec<(u32, String)>,
}

impl Body {
    pub fn new(reader: FileReader, opening: &[Line]) -> Result<Self, Fault> {
        Self::below(reader.header(opening)?, reader)
    }

    pub fn below(header: Header, reader: FileReader) -> Result<Self, Fault> {
        let names = &header.line.1;
        let mut roles = vec![Role::Unnamed; filled(names).last().map_or(0, |(place, _)| place + 1)];
        for place in filled(names).map(|(place, _)| place).chain(header.corner) {
            roles[place] = if reader.is_read(&names[place]) { Role::Read } else { Role::Ignored };
        }
        let read = Vec::from_iter((0..roles.len()).filter(|place| roles[*place] == Role::Read));
        if read.len() > reader.most_columns() {
            return Err(reader.too_wide());
        }
        // People leave out the empty cells at the end of a cross table's row.
        let last_needed = if reader.settings.is_cross_table() { read.first() } else { read.last() };
        Ok(Self {
            sheet: Sheet::new(read.iter().map(|place| names[*place].trim())),
            has_gaps: roles.contains(&Role::Unnamed),
            needed: last_needed.map_or(0, |place| place + 1),
            most_rows: reader.limits.kb.rows_of_width(read.len()) as usize,
            header,
            roles,
            read,
            faults: Vec::new(),
        })
    }

    pub fn is_ignored(&self, place: usize) -> bool {
        self.roles.get(place) == Some(&Role::Ignored)
    }

    pub fn header_number(&self) -> u32 {
        self.header.line.0
    }

    /// The name that the header gives to a column of the file.
    pub fn name(&self, place: usize) -> Option<&str> {
        let name = self.header.line.1.get(place)?.trim();
        (!name.is_empty()).then_some(name)
    }

    /// The columns of the file up to the header's last.
    pub fn width(&self) -> usize {
        self.roles.len()
    }

    pub fn reserve(&mut self, rows: usize) {
        let rows = rows.min(self.most_rows + 1);
        self.sheet.cells.reserve(rows * self.sheet.columns.len());
        self.sheet.row_numbers.reserve(rows);
    }

    /// Whether reading on is in vain.
    pub fn is_done(&self) -> bool {
        self.faults.len() >= Faults::MOST || self.sheet.len() > self.most_rows
    }

    /// Takes a row of `count` cells.
    #[inline]
    pub fn push<'c>(&mut self, number: u32, count: usize, cell: impl Fn(usize) -> &'c [u8]) {
        if (count != self.roles.len() || self.has_gaps)
            && let Some(cause) = self.misfit(count, &cell)
        {
            return self.faults.push((number, cause));
        }
        let cells = self.read.iter().take_while(|place| **place < count).map(|place| cell(*place));
        if !cells.clone().all(is_blank) {
            self.sheet.push(number, cells);
        }
    }

    fn misfit<'c>(&self, count: usize, cell: impl Fn(usize) -> &'c [u8]) -> Option<String> {
        let mut filled = (0..count).filter(|place| !is_blank(cell(*place))).peekable();
        filled.peek()?;
        let is_unnamed =
            |place: &usize| self.roles.get(*place).is_none_or(|role| *role == Role::Unnamed);
        match filled.find(is_unnamed) {
            Some(place) => Some(format!("column {} has no name in the header", place + 1)),
            None if count < self.needed => {
                Some(format!("it has only {count} of the header's {} cells", self.roles.len()))
            }
            None => None,
        }
    }

    /// Adds the rows of a later piece of the file, whose numbers start after `offset`.
    pub fn append(&mut self, later: Self, offset: u32) {
        self.sheet.append(&later.sheet, offset);
        self.faults
            .extend(later.faults.into_iter().map(|(number, cause)| (number + offset, cause)));
    }

    pub fn finish(mut self, reader: FileReader) -> Result<Columns, Faults> {
        let mut faults = Faults::default();
        let header = self.header_number();
        // When no row fits, the fault is the header's, and once is enough to say so.
        self.faults.truncate(if self.sheet.is_empty() { 1 } else { Faults::MOST });
        for (number, cause) in &self.faults {
            let fault = Fault::new(cause).row((*number).into());
            faults.push(match (faults.is_empty(), self.sheet.is_empty()) {
                (false, _) => fault,
                (true, true) => fault.hint(format!("no row fits row {header} as the header; name or delete the column, or set `header_row`")),
                (true, false) => fault.hint("quote a value that holds the separator, and delete totals and footnotes"),
            });
        }
        if self.sheet.len() > self.most_rows {
            faults
                .push(Fault::new(format!("it has more than the limit of {} rows", self.most_rows)));
        }
        if !reader.settings.is_plain() {
            repeats::drop_headers(&mut self.sheet);
            repeats::drop_units(&mut self.sheet);
        }
        if let Some(fault) = self.header.doubt(reader, &self.sheet) {
            faults.push(fault);
        }
        self.sheet.notes.extend(self.header.note());
        let ignored = (0..self.roles.len()).filter(|place| self.is_ignored(*place));
        let unread = ignored.map(|place| self.header.line.1[place].clone()).collect();
        self.sheet.captions = self.header.titles;
        faults.or(Columns { sheet: self.sheet, unread })
    }
}

#[inline]
fn is_blank(cell: &[u8]) -> bool {
    !cell.first().is_some_and(u8::is_ascii_graphic)
        && String::from_utf8_lossy(cell).trim().is_empty()
}
