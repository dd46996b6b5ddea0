//! Which row is the header: below any title, and told apart from the rows by its names or its shape.

use revisor_rules::cell::parse_name;
use revisor_rules::quote::quoted_list;
use revisor_rules::{Column, Fault, Sheet};

use super::{FileReader, grouped, repeats};

/// The header is looked for in this many rows that are not empty.
pub const OPENING_ROWS: usize = 50;

/// A row that is not empty, with its number in the file.
pub type Line = (u32, Vec<String>);

pub fn filled(cells: &[String]) -> impl Iterator<Item = (usize, &String)> {
    cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty())
}

#[derive(Clone)]
pub struct Header {
    pub line: Line,
    /// The text of the lines above it.
    pub titles: Vec<String>,
    /// The column before its first name, if that has content: an index, or the rows of a cross table.
    pub corner: Option<usize>,
    /// The row above, if that has the titles of its groups.
    top: Option<u32>,
    /// Whether lines above it were passed over, by their shape alone.
    is_guessed: bool,
    is_set_apart: bool,
}

impl FileReader<'_> {
    /// How many cells of a row name attributes of the kb.
    pub(super) fn known_names(self, cells: &[String]) -> usize {
        filled(cells).filter(|(_, cell)| self.kb.attribute_id(&parse_name(cell)).is_some()).count()
    }

    /// The place of the header among the first lines.
    pub(super) fn find_header(self, lines: &[Line]) -> Result<usize, Fault> {
        if let Some(wanted) = self.settings.header_row {
            let missing = || {
                Fault::new(format!(
                    "`header_row` is {wanted}, but that row is empty or too far down"
                ))
            };
            return lines.iter().position(|(number, _)| *number == wanted).ok_or_else(missing);
        }
        let last = lines.len().checked_sub(1).ok_or_else(|| Fault::new("it is empty"))?;
        let cells = |place: usize| filled(&lines[place].1);
        let width = |place: usize| cells(place).count();
        let widest = (0..=last).map(width).max().unwrap_or(0);
        let is_known = |place: usize| self.known_names(&lines[place].1) == width(place);
        let is_spaced = |place: usize| cells(place).skip(1).any(|(_, cell)| cell.starts_with(' '));
        let first_column =
            (0..=last).filter_map(|place| cells(place).next()).map(|(column, _)| column).min();
        let is_title = |place: usize| {
            let (column, text) = cells(place).next().expect("the line is not empty");
            let is_apart = is_set_apart(lines, place) && place + 1 < last;
            !is_known(place)
                && match (width(place), widest) {
                    // A label and its entry, such as `Owner:` and a name.
                    (2, 2)
                        if text.trim_end().ends_with(':')
                            && !cells(place).all(|(_, cell)| cell.trim_end().ends_with(':')) =>
                    {
                        true
                    }
                    (1, 1) => {
                        is_apart && text.trim().contains(' ') && !is_set_apart(lines, place + 1)
                    }
                    // A header whose first name is missing must not pass for a title.
                    (1, _) => widest > 2 || Some(column) == first_column,
                    (own, _) if own < widest => text.starts_with("# "),
                    // A sentence with a comma in it.
                    _ => is_apart && is_spaced(place) && !is_spaced(place + 1),
                }
        };
        let first_full =
            (0..=last).find(|place| width(*place) == widest && !is_title(*place)).unwrap_or(0);
        let last_gap =
            (0..first_full).rev().find(|place| is_set_apart(lines, *place) && !is_known(*place));
        let by_shape = (last_gap.map_or(0, |place| place + 1)..=last)
            .find(|place| !is_title(*place))
            .unwrap_or(0);
        let by_names = (by_shape..=last).find(|place| width(*place) == widest && is_known(*place));
        Ok(by_names.filter(|_| self.known_names(&lines[by_shape].1) == 0).unwrap_or(by_shape))
    }

    /// `header_row` names the lower of its two rows.
    fn grouped_header(self, lines: &[Line], found: usize) -> Option<Header> {
        let is_told = self.settings.header_row.is_some();
        let has_twins = |cells: &[String]| {
            let names = foldhash::HashSet::from_iter(filled(cells).map(|(_, name)| name.trim()));
            names.len() < filled(cells).count()
        };
        let upper = match found.checked_sub(1) {
            Some(above) if lines[above].0 + 1 == lines[found].0 && has_twins(&lines[found].1) => {
                above
            }
            Some(above) if is_told && grouped::is_header(&lines[above..]) => above,
            _ if !is_told && grouped::is_header(&lines[found..]) => found,
            _ => return None,
        };
        let line = (lines[upper + 1].0, grouped::names(&lines[upper], &lines[upper + 1]));
        Some(Header {
            titles: titles(&lines[..upper]),
            corner: corner(&line, &lines[upper + 2..]),
            top: Some(lines[upper].0),
            is_guessed: false,
            is_set_apart: false,
            line,
        })
    }

    pub(super) fn header(self, lines: &[Line]) -> Result<Header, Fault> {
        let place = self.find_header(lines)?;
        if let Some(header) = self.grouped_header(lines, place) {
            return Ok(header);
        }
        let line = lines[place].clone();
        let is_unsure = self.settings.header_row.is_none() && self.known_names(&line.1) == 0;
        let header = Header {
            titles: titles(&lines[..place]),
            corner: corner(&line, &lines[place + 1..]),
            top: None,
            is_guessed: is_unsure && place > 0,
            is_set_apart: is_unsure && is_set_apart(lines, place),
            line,
        };
        let above =
            place.checked_sub(1).filter(|above| header.is_guessed && !is_set_apart(lines, *above));
        let is_header_too = |(_, text): (usize, &String)| {
            let names = || text.split([',', ';', '\t']);
            names().count() == header.names().count().max(2)
                && names().all(|name| !name.is_empty() && !name.starts_with(' '))
        };
        match above.map(|above| &lines[above]).filter(|(_, cells)| filled(cells).all(is_header_too))
        {
            Some((number, _)) => {
                Err(Fault::new("it looks like a header with another separator than the rows below")
                    .row((*number).into())
                    .hint(format!(
                        "use one separator or, if it is a title, set `header_row` to {}",
                        header.line.0
                    )))
            }
            None => Ok(header),
        }
    }
}

fn titles(lines: &[Line]) -> Vec<String> {
    lines.iter().flat_map(|(_, cells)| filled(cells)).map(|(_, text)| text.clone()).collect()
}

fn corner(header: &Line, rows: &[Line]) -> Option<usize> {
    let column = filled(&header.1).next()?.0.checked_sub(1)?;
    let (_, first_row) = rows.first()?;
    first_row.get(column).filter(|text| !text.trim().is_empty()).map(|_| column)
}

fn is_set_apart(lines: &[Line], place: usize) -> bool {
    lines.get(place + 1).is_some_and(|(next, _)| *next > lines[place].0 + 1)
}

impl Header {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        filled(&self.line.1).map(|(_, name)| name.trim())
    }

    /// The header of several rows that this one is a part of. Its shape leaves nothing to guess.
    pub fn with_names(self, names: Vec<String>) -> Self {
        Self {
            line: (self.line.0, names),
            corner: None,
            top: None,
            is_guessed: false,
            is_set_apart: false,
            ..self
        }
    }

    /// A guess that nothing confirms is said in the receipt.
    pub fn note(&self) -> Option<String> {
        if let Some(top) = self.top {
            let names = quoted_list(self.names());
            return Some(format!("rows {top} to {} were read as the header: {names}", self.line.0));
        }
        (self.is_guessed || self.is_set_apart).then(|| {
            format!("row {} was read as the header: {}", self.line.0, quoted_list(self.names()))
        })
    }

    /// Whether, now that the rows are known, it looks like one of them, or one of them like it.
    pub fn doubt(&self, reader: FileReader, sheet: &Sheet) -> Option<Fault> {
        if reader.settings.header_row.is_some()
            || reader.settings.is_cross_table()
            || self.names().any(|name| name.starts_with('\\'))
        {
            return None;
        }
        let own = self.line.0;
        let columns = &sheet.columns;
        let fault = |cause: &str, row: u32, hint: String| {
            Some(Fault::new(cause).row(row.into()).hint(hint))
        };
        let delete = || format!("delete it or, if it is a legal row, set `header_row` to {own}");
        if let Some(row) = repeats::first_header(sheet) {
            let hint =
                format!("give the rows below it the columns of the first header, and {}", delete());
            return fault("it repeats the header", row, hint);
        }
        let (first, cells) = sheet.rows().next().filter(|_| !columns.is_empty())?;
        let is_rule = |(column, text): (&Column, &u32)| {
            column.texts[*text as usize].trim().trim_matches(':').starts_with("---")
        };
        if columns.iter().zip(cells).all(is_rule) {
            return fault("it is a line under the header, and no row", first, delete());
        }
        let stands_alone = || {
            sheet.rows().skip(1).all(|(_, others)| others.iter().zip(cells).all(|(a, b)| a != b))
        };
        if self.is_set_apart
            && columns.iter().all(|column| column.texts.len() * 2 <= sheet.len())
            && stands_alone()
        {
            return fault(
                "it looks more like the header than the row above does",
                first,
                format!("set `header_row` to {first} or {own}"),
            );
        }
        let repeats = columns
            .iter()
            .filter(|column| {
                !column.name.is_empty()
                    && column.texts.iter().any(|text| text.trim() == column.name)
            })
            .count();
        let has_number = self.names().any(|name| name.parse().is_ok_and(f64::is_finite));
        let is_data = repeats == columns.len()
            || repeats > 1 && repeats * 2 > columns.len()
            || repeats > 0 && (has_number || self.is_guessed);
        let hint = format!(
            "put the names of the attributes above it or, if these are they, set `header_row` to {own}"
        );
        fault("it looks like values, and not like a header", own, hint)
            .filter(|_| is_data && reader.known_names(&self.line.1) == 0)
    }
}
