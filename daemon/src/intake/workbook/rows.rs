//! The rows of a worksheet as they come, with its merged cells filled in.

use revisor_rules::{Fault, Faults, Sheet};

use crate::intake::Reader;
use crate::intake::body::Body;
use crate::intake::header::{COVERED, Line, OPENING_ROWS, filled};

/// A merged cell that reaches down to the row `last`.
struct Merge {
    columns: std::ops::Range<usize>,
    last: u32,
    text: String,
}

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
    body.push(number, (0..cells.len().max(body.width())).map(cell));
}
