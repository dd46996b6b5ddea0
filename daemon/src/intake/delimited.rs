//! CSV and its relatives.

use std::borrow::Cow;

use csv::ByteRecord;
use rayon::prelude::*;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::{Fault, Faults};

use super::FileReader;
use super::body::Body;
use super::file::Columns;
use super::header::{Line, OPENING_ROWS};
use super::quotes::{self, Flaw};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A text longer than this is read in one piece for each core.
const PARALLEL_BYTES: usize = 1 << 20;

pub fn read(reader: FileReader, text: &str) -> Result<Columns, Faults> {
    let separator = separator(reader, text)?;
    let pieces = pieces(text, separator)?;
    let empty = Body::new(reader, &opening(pieces[0].as_bytes(), separator))?;
    let read_piece = |(place, piece): (usize, &Cow<str>)| {
        let mut body = empty.clone();
        let mut records = Records::new(piece.as_bytes(), separator);
        // The first piece takes in the others, so it gets room for all.
        body.reserve(
            memchr::memchr_iter(b'\n', if place == 0 { text } else { piece }.as_bytes()).count()
                + 1,
        );
        while !body.is_done() && records.advance() {
            if place > 0 || records.number > empty.header_number() {
                body.push(records.number, records.record.len(), |place| &records.record[place]);
            }
        }
        (body, records.number)
    };
    let pieces: Vec<(Body, u32)> = match &pieces[..] {
        [whole] => vec![read_piece((0, whole))],
        several => several.par_iter().enumerate().map(read_piece).collect(),
    };
    let joined = pieces.into_iter().reduce(|(mut body, offset), (later, rows)| {
        if !body.is_done() {
            body.append(later, offset);
        }
        (body, offset + rows)
    });
    joined.expect("there is a piece").0.finish(reader)
}

/// The records of a text, numbered as a spreadsheet would. The csv crate skips empty lines.
struct Records<'t> {
    text: &'t [u8],
    reader: csv::Reader<&'t [u8]>,
    record: ByteRecord,
    number: u32,
}

impl<'t> Records<'t> {
    fn new(text: &'t [u8], separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .buffer_capacity(text.len().clamp(64, 1 << 16));
        Self { text, reader: builder.from_reader(text), record: ByteRecord::new(), number: 0 }
    }

    #[inline]
    fn advance(&mut self) -> bool {
        let mut place = self.reader.position().byte() as usize;
        while let Some(end @ (b'\r' | b'\n')) = self.text.get(place) {
            self.number += u32::from(*end == b'\r' || place == 0 || self.text[place - 1] != b'\r');
            place += 1;
        }
        let has_record =
            self.reader.read_byte_record(&mut self.record).expect("any bytes make records");
        self.number += u32::from(has_record);
        has_record
    }
}

fn opening(text: &[u8], separator: u8) -> Vec<Line> {
    let mut records = Records::new(text, separator);
    let mut lines = Vec::new();
    while lines.len() < OPENING_ROWS && records.advance() {
        // No table is this wide, and a line of nothing but separators must not fill the memory.
        let cells = records
            .record
            .iter()
            .take(1 << 14)
            .map(|cell| String::from_utf8_lossy(cell).into_owned());
        let cells: Vec<String> = cells.collect();
        let is_directive = records.number == 1 && directive(text).is_some();
        if !is_directive && cells.iter().any(|cell| !cell.trim().is_empty()) {
            lines.push((records.number, cells));
        }
    }
    lines
}

/// Excel's first line `sep=;`.
fn directive(text: &[u8]) -> Option<u8> {
    match text {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] if separator.is_ascii() => {
            Some(*separator)
        }
        _ => None,
    }
}

/// The one that gives a header of several names, and most rows as many cells.
fn separator(reader: FileReader, text: &str) -> Result<u8, Fault> {
    match reader.settings.separator.as_deref() {
        Some("tab" | r"\t") => return Ok(b'\t'),
        Some(one) if one.len() == 1 && !one.contains(['"', '\r', '\n']) => {
            return Ok(one.as_bytes()[0]);
        }
        Some(other) => {
            return Err(Fault::new(format!(
                "the separator {} is not one plain character",
                quoted(other)
            )));
        }
        None => {}
    }
    if let Some(separator) = directive(text.as_bytes()) {
        return Ok(separator);
    }
    let start = &text[..text.floor_char_boundary(1 << 18)];
    let candidates: Vec<u8> =
        SEPARATORS.into_iter().filter(|separator| start.as_bytes().contains(separator)).collect();
    if let [only @ (b',' | b';' | b'\t')] = candidates[..] {
        return Ok(only);
    }
    let fitness = |separator: u8| {
        let lines = opening(start.as_bytes(), separator);
        let is_sound = !matches!(quotes::sound(start, separator), Err(Flaw::TextAfter(_)));
        let place = reader.find_header(&lines).ok()?;
        let header = &lines[place].1;
        let rows = &lines[place + 1..];
        let is_even = rows.iter().filter(|(_, cells)| cells.len() == header.len()).count() * 10
            >= rows.len() * 9;
        // `|` also joins values, so it separates cells only if it does so from the very first line.
        let is_plausible =
            header.len() > 1 && (separator != b'|' || place == 0 || reader.known_names(header) > 0);
        // Where the separator is `;`, the comma is often the decimal mark.
        let is_decimal = |pair: &[String]| {
            pair[0].ends_with(char::is_numeric) && pair[1].starts_with(char::is_numeric)
        };
        let splits_numbers = separator == b','
            && !rows.is_empty()
            && rows.iter().all(|(_, cells)| cells.windows(2).all(is_decimal));
        let fitness = (
            reader.known_names(header),
            is_even,
            is_sound,
            std::cmp::Reverse(lines[place].0),
            !splits_numbers,
            separator == b'\t',
        );
        is_plausible.then_some((fitness, separator))
    };
    let mut fit: Vec<_> = candidates.into_iter().filter_map(fitness).collect();
    fit.sort_by_key(|candidate| std::cmp::Reverse(candidate.0));
    match fit[..] {
        [(best, a), (next, b), ..] if best == next && best.1 => {
            let both = quoted_list([a, b].map(|separator| char::from(separator).to_string()));
            Err(Fault::new(format!("the cells could be separated by either of {both}"))
                .hint("set `separator`"))
        }
        [(_, best), ..] => Ok(best),
        [] => Ok(b','),
    }
}

/// The text with sound quotes, cut at line ends. A cut inside a quoted cell leaves the piece before
/// it unsound, and then the text stays whole.
fn pieces(text: &str, separator: u8) -> Result<Vec<Cow<'_, str>>, Fault> {
    if text.len() > PARALLEL_BYTES {
        let share = text.len() / rayon::current_num_threads().min(8);
        let mut rest = text;
        let mut cuts = Vec::new();
        while let Some(end) =
            rest.as_bytes().get(share..).and_then(|tail| memchr::memchr(b'\n', tail))
        {
            let piece;
            (piece, rest) = rest.split_at(share + end + 1);
            cuts.push(piece);
        }
        cuts.push(rest);
        if let Ok(pieces) =
            cuts.into_par_iter().map(|piece| quotes::sound(piece, separator)).collect()
        {
            return Ok(pieces);
        }
    }
    Ok(vec![quotes::sound(text, separator).map_err(|flaw| flaw.fault(text))?])
}
