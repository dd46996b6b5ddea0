//! Collects the rows below a header, around empty rows and columns.

use revisor_rules::{Fault, Faults, Sheet};

use super::Reader;
use super::header::{COVERED, Header, Line, OPENING_ROWS, filled};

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
        let (header, limits) = (reader.header(opening)?, &reader.limits.kb);
        let width = header.names().count();
        if width > limits.columns {
            return Err(Fault::new(format!(
                "it has {width} columns, and the limit is {}",
                limits.columns
            )));
        }
        let mut is_named =
            vec![false; filled(&header.line.1).last().map_or(0, |(place, _)| place + 1)];
        filled(&header.line.1).for_each(|(place, _)| is_named[place] = true);
        let (has_gaps, most_rows) = (is_named.len() > width, limits.rows_of_width(width) as usize);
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
        let (mut faults, header) = (Faults::default(), self.header_number());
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
        self.header.doubt(reader, &self.sheet).into_iter().for_each(|fault| faults.push(fault));
        self.sheet.notes.extend(self.header.note());
        faults.or(self.sheet)
    }
}

/// A merged cell that reaches down to the row `last`.
struct Merge {
    columns: std::ops::Range<usize>,
    last: u32,
    text: String,
}

/// Takes the rows of a workbook one by one.
pub struct Rows<'a> {
    reader: Reader<'a>,
    opening: Vec<Line>,
    body: Option<Body>,
    merges: Vec<Merge>,
}

impl<'a> Rows<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        Self { reader, opening: Vec::new(), body: None, merges: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.opening.is_empty() && self.body.is_none()
    }

    /// Notes a merged cell, before its first row is pushed. Each cell that it covers has its text.
    pub fn merge(&mut self, column: usize, width: usize, last: u32, text: &str) {
        let limits = &self.reader.limits.kb;
        if !text.is_empty() && self.merges.len() <= limits.columns {
            let text = &text[..text.floor_char_boundary(limits.value_bytes + 4)];
            self.merges.push(Merge {
                columns: column..column + width.min(limits.columns),
                last,
                text: format!("{COVERED}{text}"),
            });
        }
    }

    /// Returns whether to go on.
    pub fn push(&mut self, number: u32, mut cells: Vec<String>) -> Result<bool, Fault> {
        self.merges.retain(|merge| merge.last >= number);
        if filled(&cells).next().is_none() {
            return Ok(true);
        }
        for Merge { columns, text, .. } in &self.merges {
            cells.resize(cells.len().max(columns.end), String::new());
            cells[columns.clone()]
                .iter_mut()
                .filter(|cell| cell.is_empty())
                .for_each(|cell| cell.clone_from(text));
        }
        match &mut self.body {
            Some(body) => push_to(body, number, &cells),
            None => self.opening.push((number, cells)),
        }
        if self.opening.len() == OPENING_ROWS {
            self.body = Some(self.begin_body()?);
        }
        Ok(!self.body.as_ref().is_some_and(Body::is_done))
    }

    pub fn finish(mut self) -> Result<Sheet, Faults> {
        self.body.take().map_or_else(|| self.begin_body(), Ok)?.finish(self.reader)
    }

    fn begin_body(&mut self) -> Result<Body, Fault> {
        let mut body = Body::new(self.reader, &self.opening)?;
        let header = body.header_number();
        self.opening
            .drain(..)
            .filter(|(number, _)| *number > header)
            .for_each(|(number, cells)| push_to(&mut body, number, &cells));
        Ok(body)
    }
}

/// A workbook does not store the empty cells at the end of a row.
fn push_to(body: &mut Body, number: u32, cells: &[String]) {
    let cell = |place: usize| {
        cells.get(place).map_or("", |cell| cell.trim_start_matches(COVERED)).as_bytes()
    };
    body.push(number, (0..cells.len().max(body.is_named.len())).map(cell));
}
