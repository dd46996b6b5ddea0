//! Finds the table among the rows of a file: below any title, and around empty rows and columns.

use revisor_rules::cell::parse_name;
use revisor_rules::{Fault, Faults, Sheet};

use super::Reader;

/// The header is looked for in this many rows that are not empty.
pub const OPENING_ROWS: usize = 50;

/// A row that is not empty, with its number in the file.
pub type Line = (u32, Vec<String>);

const SET_HEADER: &str = "if the header is elsewhere, set `header_row`";

fn filled(cells: &[String]) -> impl Iterator<Item = (usize, &String)> {
    cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty())
}

impl Reader<'_> {
    /// How many cells of a row name attributes of the kb.
    pub(super) fn known_names(self, cells: &[String]) -> usize {
        filled(cells).filter(|(_, cell)| self.kb.attribute_id(&parse_name(cell)).is_some()).count()
    }

    /// The place of the header among the first lines.
    pub(super) fn find_header(self, lines: &[Line]) -> Result<usize, Fault> {
        if let Some(wanted) = self.dialect.header_row {
            let missing = || {
                Fault::new(format!(
                    "`header_row` is {wanted}, but that row is empty or too far down"
                ))
            };
            return lines.iter().position(|(number, _)| *number == wanted).ok_or_else(missing);
        }
        let width = |place: usize| filled(&lines[place].1).count();
        let last = lines.len().checked_sub(1).ok_or_else(|| Fault::new("it is empty"))?;
        let widest = (0..=last).map(width).max().unwrap_or(0);
        let is_set_apart = |place: usize| place < last && lines[place + 1].0 > lines[place].0 + 1;
        let is_known = |place: usize| self.known_names(&lines[place].1) == width(place);
        if widest == 1 {
            let is_title = !is_known(0) && is_set_apart(0) && last > 1 && !is_set_apart(1);
            return Ok((0..=last).find(|place| is_known(*place)).unwrap_or(is_title.into()));
        }
        // A header that lacks a name is narrower than its rows too, and must not pass for a title.
        let first_column =
            lines.iter().filter_map(|(_, cells)| filled(cells).next()).map(|(c, _)| c).min();
        let is_remark = |place: usize| {
            let (column, text) = filled(&lines[place].1).next().expect("the line is not empty");
            !is_known(place)
                && (text.starts_with("# ")
                    || width(place) == 1 && (widest > 2 || Some(column) == first_column))
        };
        let first_full =
            (0..=last).find(|place| width(*place) == widest && !is_remark(*place)).unwrap_or(0);
        let after_gap =
            (0..first_full).rev().find(|place| is_set_apart(*place) && !is_known(*place));
        let by_shape = (after_gap.map_or(0, |place| place + 1)..=last)
            .find(|place| !is_remark(*place))
            .unwrap_or(0);
        let by_names = (by_shape..=last).find(|place| width(*place) == widest && is_known(*place));
        Ok(by_names.filter(|_| self.known_names(&lines[by_shape].1) == 0).unwrap_or(by_shape))
    }
}

/// Collects the rows below a header.
#[derive(Clone)]
pub struct Body {
    sheet: Sheet,
    header_number: u32,
    /// For each column of the file up to the header's last, whether it has a name.
    is_named: Vec<bool>,
    has_gaps: bool,
    most_rows: usize,
    /// The row number and cause of each fault so far.
    faults: Vec<(u32, String)>,
}

impl Body {
    pub fn new(reader: Reader, (number, cells): &Line) -> Result<Self, Fault> {
        let sheet = Sheet::new(filled(cells).map(|(_, name)| name.trim()));
        let (width, limits) = (sheet.columns.len(), &reader.limits.kb);
        if width > limits.columns {
            return Err(Fault::new(format!(
                "it has {width} columns, and the limit is {}",
                limits.columns
            )));
        }
        let mut is_named = vec![false; filled(cells).last().map_or(0, |(place, _)| place + 1)];
        filled(cells).for_each(|(place, _)| is_named[place] = true);
        let (has_gaps, most_rows) = (is_named.len() > width, limits.rows_of_width(width) as usize);
        Ok(Self {
            sheet,
            header_number: *number,
            is_named,
            has_gaps,
            most_rows,
            faults: Vec::new(),
        })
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
            self.faults.push((number, format!("cell {} has no name in the header", place + 1)));
        } else if cells.len() < self.is_named.len() {
            self.faults.push((
                number,
                format!("it has {} cells, and the header has {}", cells.len(), self.is_named.len()),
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

    pub fn width(&self) -> usize {
        self.is_named.len()
    }

    pub fn finish(self, reader: Reader) -> Result<Sheet, Faults> {
        let mut faults = Faults::default();
        for (number, cause) in &self.faults {
            let fault = Fault::new(cause).row((*number).into());
            faults.push(if faults.is_empty() {
                fault.hint(format!("row {} was read as the header; quote a value that holds the separator; {SET_HEADER}", self.header_number))
            } else {
                fault
            });
        }
        if self.sheet.len() > self.most_rows {
            faults
                .push(Fault::new(format!("it has more than the limit of {} rows", self.most_rows)));
        }
        if let Some(fault) =
            self.header_in_doubt(reader).filter(|_| reader.dialect.header_row.is_none())
        {
            faults.push(fault);
        }
        faults.or(self.sheet)
    }

    /// Whether the header looks like a row, or a row like the header.
    fn header_in_doubt(&self, reader: Reader) -> Option<Fault> {
        let Sheet { columns, .. } = &self.sheet;
        let own_place = |column: &revisor_rules::Column| {
            column.texts.iter().position(|t| t.trim() == column.name)
        };
        let own: Option<Vec<u32>> =
            columns.iter().map(|column| own_place(column).map(|p| p as u32)).collect();
        if let Some(own) = &own {
            let mut sharing =
                self.sheet.rows().filter(|(_, cells)| cells.iter().zip(own).any(|(a, b)| a == b));
            let first = sharing
                .next()
                .filter(|(_, cells)| cells == own && sharing.all(|(_, cells)| cells == own));
            if let Some((number, _)) = first {
                let hint = format!(
                    "delete it or, if it is a legal row, set `header_row` to {}",
                    self.header_number
                );
                return Some(Fault::new("it repeats the header").row(number.into()).hint(hint));
            }
        }
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        let has_number = names.iter().any(|name| name.parse::<f64>().is_ok_and(f64::is_finite));
        let repeats = columns.iter().filter(|column| own_place(column).is_some()).count();
        let is_data =
            own.is_some() || has_number && repeats > 0 || repeats > 1 && repeats * 2 > names.len();
        (is_data && reader.known_names(&names) == 0).then(|| {
            let hint = format!("put the names of the attributes above it or, if these are they, set `header_row` to {}", self.header_number);
            Fault::new("the first row looks like values and not like a header").row(self.header_number.into()).hint(hint)
        })
    }
}

/// Takes the rows of a workbook one by one.
pub struct Rows<'a> {
    reader: Reader<'a>,
    opening: Vec<Line>,
    body: Option<Body>,
}

impl<'a> Rows<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        Self { reader, opening: Vec::new(), body: None }
    }

    pub fn is_empty(&self) -> bool {
        self.opening.is_empty() && self.body.is_none()
    }

    /// Returns whether to go on.
    pub fn push(&mut self, number: u32, cells: &[String]) -> Result<bool, Fault> {
        match &mut self.body {
            // A workbook does not store the empty cells at the end of a row.
            Some(body) => {
                let cell = |place: usize| cells.get(place).map_or(&[][..], String::as_bytes);
                body.push(number, (0..cells.len().max(body.width())).map(cell));
            }
            None if filled(cells).next().is_none() => {}
            None => self.opening.push((number, cells.to_vec())),
        }
        if self.opening.len() == OPENING_ROWS {
            self.begin_body()?;
        }
        Ok(!self.body.as_ref().is_some_and(Body::is_done))
    }

    pub fn finish(mut self) -> Result<Sheet, Faults> {
        if self.body.is_none() {
            self.begin_body()?;
        }
        self.body.expect("it has begun").finish(self.reader)
    }

    fn begin_body(&mut self) -> Result<(), Fault> {
        let opening = std::mem::take(&mut self.opening);
        let header = self.reader.find_header(&opening)?;
        self.body = Some(Body::new(self.reader, &opening[header])?);
        opening[header + 1..]
            .iter()
            .try_for_each(|(number, cells)| self.push(*number, cells).map(drop))
    }
}
