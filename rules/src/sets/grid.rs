//! Sorted rows with their lines: the groups of rows that differ in one column alone.

use hashbrown::HashTable;
use rayon::prelude::*;

use super::PARALLEL_ROWS;
use super::keys::{Keys, scramble};

/// A row on a line, with its value in the column along which the line runs.
#[derive(Clone, Copy, Default)]
pub struct Stop {
    pub value: u32,
    pub row: u32,
}

/// Rows in lexicographic order. The values of a column are numbered from 0.
pub struct Grid {
    width: usize,
    sizes: Vec<u32>,
    cells: Vec<u32>,
    lines: Vec<Lines>,
}

/// The lines along one column.
struct Lines {
    /// Where each row's line starts among the stops. Lone rows share an empty line.
    starts: Vec<u32>,
    /// Each line is a stop that holds its length, then its rows by rising value.
    stops: Vec<Stop>,
}

impl Grid {
    /// `cells` holds distinct rows, and `sizes` the number of values of each column.
    pub fn new(mut cells: Vec<u32>, sizes: &[u32]) -> Self {
        let (width, keys) = (sizes.len(), Keys::sorting(&mut cells, sizes));
        let mut grid = Self { width, sizes: sizes.to_vec(), cells, lines: Vec::new() };
        // For each row, the number of leading columns in which it equals the next one.
        let shared = |row| grid.row(row - 1).iter().zip(grid.row(row)).take_while(|(a, b)| a == b);
        let shared: Vec<u16> = (1..grid.len()).map(|row| shared(row).count() as u16).collect();
        let along = |column: usize| grid.lines_along(column, &shared, &keys);
        grid.lines = if shared.len() < PARALLEL_ROWS {
            (0..width).map(along).collect()
        } else {
            (0..width).into_par_iter().with_max_len(1).map(along).collect()
        };
        grid
    }

    pub fn len(&self) -> u32 {
        (self.cells.len() / self.width) as u32
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of values of each column.
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    #[inline]
    pub fn row(&self, row: u32) -> &[u32] {
        &self.cells[row as usize * self.width..][..self.width]
    }

    /// The line through a row, or nothing if the row is alone on it.
    #[inline]
    pub fn line(&self, column: usize, row: u32) -> &[Stop] {
        let Lines { starts, stops } = &self.lines[column];
        let start = starts[row as usize] as usize;
        &stops[start + 1..][..stops[start].value as usize]
    }

    /// The row that differs from `row` only in having `value` in `column`.
    #[inline]
    pub fn step(&self, column: usize, row: u32, value: u32) -> Option<u32> {
        let line = self.line(column, row);
        line.binary_search_by_key(&value, |stop| stop.value).ok().map(|place| line[place].row)
    }

    pub fn find(&self, cells: &[u32]) -> Option<u32> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if self.row(middle) < cells { low = middle + 1 } else { high = middle }
        }
        (low < self.len() && self.row(low) == cells).then_some(low)
    }

    /// All rows, those with the fewest neighbours first: they have the fewest rules to choose from.
    pub fn loneliest_first(&self) -> Vec<u32> {
        let mut keys: Vec<u64> = (0..u64::from(self.len())).collect();
        for column in 0..self.width {
            for (row, key) in (0..).zip(&mut keys) {
                *key += (self.line(column, row).len().saturating_sub(1) as u64) << 32;
            }
        }
        keys.sort_unstable();
        keys.into_iter().map(|key| key as u32).collect()
    }

    fn lines_along(&self, column: usize, shared: &[u16], keys: &Keys) -> Lines {
        let mut lines =
            Lines { starts: vec![0; self.len() as usize], stops: vec![Stop::default()] };
        let split = |row: u32| keys.split(row as usize, column, self.row(row));
        // The lines of one run: by their keys, and for each its first row, length and start.
        let mut by_key: HashTable<(u64, u32)> = HashTable::new();
        let (mut found, mut line_of): (Vec<(u32, u32, u32)>, Vec<u32>) = Default::default();
        // The rows of a line agree in the columns before its own, so they lie in one run.
        let mut end = 0;
        while end < self.len() {
            let first = end;
            end = first
                + 1
                + shared[first as usize..].iter().take_while(|n| usize::from(**n) >= column).count()
                    as u32;
            if split(first).0 == split(end - 1).0 {
                continue;
            }
            let count = (end - first) as usize;
            if (count..count * 8).contains(&by_key.capacity()) {
                by_key.clear()
            } else {
                by_key = HashTable::with_capacity(count)
            }
            found.clear();
            line_of.clear();
            for row in first..end {
                let (_, key) = split(row);
                let agrees = |line: u32| {
                    self.row(found[line as usize].0)[column + 1..] == self.row(row)[column + 1..]
                };
                let in_line =
                    |(other, line): &(u64, u32)| *other == key && (keys.is_exact || agrees(*line));
                let entry = by_key.entry(scramble(key), in_line, |(key, _)| scramble(*key));
                let (_, line) = *entry.or_insert((key, found.len() as u32)).get();
                found.extend((line as usize == found.len()).then_some((row, 0, 0)));
                found[line as usize].1 += 1;
                line_of.push(line);
            }
            let mut next = lines.stops.len() as u32;
            for (_, length, start) in found.iter_mut().filter(|(_, length, _)| *length > 1) {
                (*start, next) = (next, next + 1 + *length);
            }
            lines.stops.resize(next as usize, Stop::default());
            for (row, line) in (first..end).zip(&line_of) {
                lines.add(found[*line as usize].2, Stop { value: split(row).0, row });
            }
        }
        lines
    }
}

impl Lines {
    #[inline]
    fn add(&mut self, start: u32, stop: Stop) {
        if start > 0 {
            self.starts[stop.row as usize] = start;
            self.stops[start as usize].value += 1;
            let place = start + self.stops[start as usize].value;
            self.stops[place as usize] = stop;
        }
    }
}
