//! The cells of a table file, as typed, with each distinct cell held once.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cell::parse_name;
use crate::{Fault, Faults};

/// Fewer are not worth another thread.
const PARALLEL_CELLS: usize = 1 << 18;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sheet {
    /// The name by which messages call it.
    pub file: Option<String>,
    pub columns: Vec<Column>,
    /// Row after row, each cell as a place among its column's texts.
    pub cells: Vec<u32>,
    /// The number that each row has in the file.
    pub row_numbers: Vec<u32>,
    /// What its reader had to assume.
    pub notes: Vec<String>,
    /// What the file says of itself: its titles, and the name of its sheet.
    #[serde(skip)]
    pub captions: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub name: String,
    pub texts: Vec<String>,
    /// The key of each text, and its place.
    #[serde(skip)]
    places: HashTable<(u64, u32)>,
    #[serde(skip)]
    hasher: RandomState,
}

impl Column {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The place of a text, which is added if it is new. Reading a file spends its time here.
    #[inline(always)]
    pub fn place(&mut self, text: &[u8]) -> u32 {
        // A text of under 8 bytes is its own key, so finding it needs no look at the texts.
        let is_short = text.len() < 8;
        let key = if is_short { packed(text) } else { self.hasher.hash_one(text) | 1 << 63 };
        let same = |(other, place): &(u64, u32)| {
            *other == key && (is_short || self.texts[*place as usize].as_bytes() == text)
        };
        match self.places.find(self.hasher.hash_one(key), same) {
            Some((_, place)) => *place,
            None => self.add(key, text),
        }
    }

    #[cold]
    fn add(&mut self, key: u64, text: &[u8]) -> u32 {
        let place = self.texts.len() as u32;
        let hasher = &self.hasher;
        self.places
            .insert_unique(hasher.hash_one(key), (key, place), |(key, _)| hasher.hash_one(key));
        self.texts.push(String::from_utf8_lossy(text).into_owned());
        place
    }
}

/// Up to 7 bytes and their number in one word, read with overlapping loads.
#[inline]
fn packed(text: &[u8]) -> u64 {
    let len = text.len();
    let bytes = match (text.first_chunk(), text.last_chunk()) {
        (Some(first), Some(last)) => {
            u64::from(u32::from_le_bytes(*first))
                | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4))
        }
        _ if len == 0 => 0,
        _ => u64::from(text[0]) | u64::from(text[len / 2]) << 8 | u64::from(text[len - 1]) << 16,
    };
    bytes | (len as u64) << 56
}

impl Sheet {
    pub fn new<N: Into<String>>(header: impl IntoIterator<Item = N>) -> Self {
        Self { columns: header.into_iter().map(Column::new).collect(), ..Self::default() }
    }

    /// A sheet whose rows follow its header at once.
    pub fn of<N: Into<String>, R: IntoIterator<Item: AsRef<str>>>(
        header: impl IntoIterator<Item = N>,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let mut sheet = Self::new(header);
        for (number, row) in (2..).zip(rows) {
            let row: Vec<R::Item> = row.into_iter().collect();
            sheet.push(number, row.iter().map(|cell| cell.as_ref().as_bytes()));
        }
        sheet
    }

    pub fn len(&self) -> usize {
        self.row_numbers.len()
    }

    pub fn is_empty(&self) -> bool {
        self.row_numbers.is_empty()
    }

    /// Adds a row of UTF-8 cells. Those that it lacks are empty.
    #[inline]
    pub fn push<'a>(&mut self, number: u32, cells: impl IntoIterator<Item = &'a [u8]>) {
        let mut cells = cells.into_iter();
        let place = |column: &mut Column| column.place(cells.next().unwrap_or_default());
        self.cells.extend(self.columns.iter_mut().map(place));
        self.row_numbers.push(number);
    }

    /// Adds the rows of a sheet with the same columns, whose numbers start after `offset`.
    pub fn append(&mut self, other: &Self, offset: u32) {
        let places = |(own, other): (&mut Column, &Column)| {
            other.texts.iter().map(|text| own.place(text.as_bytes())).collect()
        };
        let places: Vec<Vec<u32>> =
            self.columns.iter_mut().zip(&other.columns).map(places).collect();
        let start = self.cells.len();
        self.cells.par_extend(other.cells.par_iter().with_min_len(PARALLEL_CELLS).copied());
        let rows = self.cells[start..].par_chunks_exact_mut(places.len().max(1));
        rows.with_min_len(PARALLEL_CELLS / places.len().max(1) + 1).for_each(|row| {
            row.iter_mut().zip(&places).for_each(|(cell, places)| *cell = places[*cell as usize]);
        });
        self.row_numbers.extend(other.row_numbers.iter().map(|number| number + offset));
    }

    /// Adds a column at the end, which is empty in the rows so far.
    pub fn add_column(&mut self, name: &str) {
        let mut column = Column::new(name);
        if !self.is_empty() {
            let empty = column.place(b"");
            self.cells =
                self.rows().flat_map(|(_, cells)| cells.iter().copied().chain([empty])).collect();
        }
        self.columns.push(column);
    }

    /// Keeps the rows that `is_kept` picks by their place and cells.
    pub fn retain(&mut self, mut is_kept: impl FnMut(usize, &[u32]) -> bool) {
        let width = self.columns.len();
        let mut kept = 0;
        for row in 0..self.len() {
            let cells = row * width..(row + 1) * width;
            if is_kept(row, &self.cells[cells.clone()]) {
                self.cells.copy_within(cells, kept * width);
                self.row_numbers[kept] = self.row_numbers[row];
                kept += 1;
            }
        }
        self.cells.truncate(kept * width);
        self.row_numbers.truncate(kept);
    }

    /// Keeps some columns, which must ascend, with the texts that their rows have: each once, in the order of the rows.
    pub fn compact(&mut self, kept: &[usize]) {
        const UNSEEN: u32 = u32::MAX;
        let width = self.columns.len();
        let old = std::mem::take(&mut self.columns);
        self.columns = kept.iter().map(|place| Column::new(&*old[*place].name)).collect();
        let mut places =
            Vec::from_iter(kept.iter().map(|place| vec![UNSEEN; old[*place].texts.len()]));
        let mut written = 0;
        for row in 0..self.len() {
            for ((column, places), from) in self.columns.iter_mut().zip(&mut places).zip(kept) {
                let text = self.cells[row * width + from] as usize;
                if places[text] == UNSEEN {
                    places[text] = column.place(old[*from].texts[text].as_bytes());
                }
                self.cells[written] = places[text];
                written += 1;
            }
        }
        self.cells.truncate(written);
    }

    /// Takes a column out, with the place of each row's text in it.
    pub fn remove_column(&mut self, index: usize) -> (Column, Vec<u32>) {
        let width = self.columns.len();
        let places = self.cells.iter().skip(index).step_by(width).copied().collect();
        let mut columns = (0..width).cycle();
        self.cells.retain(|_| columns.next() != Some(index));
        (self.columns.remove(index), places)
    }

    /// Refuses the first cell of each text that has a fault. `fault_of` takes a column and a text's place.
    pub(crate) fn check_cells(
        &self,
        fault_of: impl Fn(usize, usize) -> Option<Fault>,
    ) -> Result<(), Faults> {
        let is_sound = |(place, column): (usize, &Column)| {
            (0..column.texts.len()).all(|text| fault_of(place, text).is_none())
        };
        if self.columns.iter().enumerate().all(is_sound) {
            return Ok(());
        }
        let mut faults = Faults::default();
        let mut is_seen =
            Vec::from_iter(self.columns.iter().map(|own| vec![false; own.texts.len()]));
        for (number, cells) in self.rows() {
            for (place, (column, text)) in self.columns.iter().zip(cells).enumerate() {
                if is_seen[place][*text as usize] {
                    continue;
                }
                is_seen[place][*text as usize] = true;
                if let Some(fault) = fault_of(place, *text as usize) {
                    faults.push(fault.row(number.into()).column(&parse_name(&column.name)));
                }
            }
            if faults.is_full() {
                break;
            }
        }
        Err(faults.in_file(self.file.as_deref()))
    }

    /// A fault of the sheet as a whole.
    pub(crate) fn refusal(&self, fault: Fault) -> Faults {
        Faults::from(fault).in_file(self.file.as_deref())
    }

    /// Each row's number and cells.
    pub fn rows(&self) -> impl Iterator<Item = (u32, &[u32])> {
        self.row_numbers.iter().copied().zip(self.cells.chunks_exact(self.columns.len().max(1)))
    }
}
