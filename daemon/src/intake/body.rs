//! Collects the rows below a header, around empty rows and columns.

use revisor_rules::{Fault, Faults, Sheet};

use super::Reader;
use super::header::{Header, Line, filled};

#[derive(Clone)]
pub struct Body {
    sheet: Sheet,
    header: Header,
    /// For each column of the file up to the header's last, whether it has a name.
    is_named: Vec<bool>,
    has_gaps: bool,
    most_rows: usize,
    /// The row number and cause of each fault so far.
    faults: Vec<(u32, String)>,
}

impl Body {
    pub fn new(reader: Reader, opening: &[Line]) -> Result<Self, Fault> {
        Self::below(reader.header(opening)?, reader)
    }

    pub fn below(header: Header, reader: Reader) -> Result<Self, Fault> {
        let limits = &reader.limits.kb;
        let width = header.names().count();
        if width > reader.most_columns() {
            return Err(Fault::new(format!(
                "it has {width} columns, and the limit is {}",
                reader.most_columns()
            )));
        }
        let mut is_named =
            vec![false; filled(&header.line.1).last().map_or(0, |(place, _)| place + 1)];
        for (place, _) in filled(&header.line.1) {
            is_named[place] = true;
        }
        let has_gaps = is_named.len() > width;
        let most_rows = limits.rows_of_width(width) as usize;
        Ok(Self {
            sheet: Sheet::new(header.names()),
            header,
            is_named,
            has_gaps,
            most_rows,
            faults: Vec::new(),
        })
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
        self.is_named.len()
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

    #[inline]
    pub fn push<'c>(
        &mut self,
        number: u32,
        cells: impl ExactSizeIterator<Item = &'c [u8]> + Clone,
    ) {
        let is_blank = |cell: &[u8]| {
            !cell.first().is_some_and(u8::is_ascii_graphic)
                && String::from_utf8_lossy(cell).trim().is_empty()
        };
        if cells.clone().all(is_blank) {
            return;
        }
        if cells.len() == self.is_named.len() && !self.has_gaps {
            return self.sheet.push(number, cells);
        }
        let is_named = |place: usize| self.is_named.get(place) == Some(&true);
        let stray =
            cells.clone().enumerate().find(|(place, cell)| !is_named(*place) && !is_blank(cell));
        if let Some((place, _)) = stray {
            self.faults.push((number, format!("column {} has no name in the header", place + 1)));
        } else if cells.len() < self.is_named.len() {
            self.faults.push((
                number,
                format!(
                    "it has only {} of the header's {} cells",
                    cells.len(),
                    self.is_named.len()
                ),
            ));
        } else {
            self.sheet.push(
                number,
                cells.zip(&self.is_named).filter(|(_, named)| **named).map(|(cell, _)| cell),
            );
        }
    }

    /// Adds the rows of a later piece of the file, whose numbers start after `offset`.
    pub fn append(&mut self, later: Self, offset: u32) {
        self.sheet.append(&later.sheet, offset);
        self.faults
            .extend(later.faults.into_iter().map(|(number, cause)| (number + offset, cause)));
    }

    pub fn finish(mut self, reader: Reader) -> Result<Sheet, Faults> {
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
        if let Some(fault) = self.header.doubt(reader, &self.sheet) {
            faults.push(fault);
        }
        self.sheet.notes.extend(self.header.note());
        self.sheet.captions = self.header.titles;
        faults.or(self.sheet)
    }
}
