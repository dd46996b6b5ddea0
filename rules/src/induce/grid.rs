//! The merged rows, with their lines: the groups of rows that differ in one column alone.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use super::PARALLEL_ROWS;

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

/// The finaliser of SplitMix64. Unlike a library's hasher it is the same in every process.
#[inline]
pub fn scramble(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

impl Grid {
    /// `cells` holds distinct rows, and `sizes` the number of values of each column.
    pub fn new(cells: &[u32], sizes: &[u32]) -> Self {
        let width = sizes.len();
        let mut grid =
            Self { width, sizes: sizes.to_vec(), cells: sorted(cells, sizes), lines: Vec::new() };
        let key = |column: usize, value: u32| scramble((column as u64) << 32 | u64::from(value));
        let keys = |(column, size): (usize, &u32)| (0..*size).map(|v| key(column, v)).collect();
        let keys: Vec<Vec<u64>> = sizes.iter().enumerate().map(keys).collect();
        let hash =
            |row: &[u32]| row.iter().zip(&keys).fold(0, |h, (v, keys)| h ^ keys[*v as usize]);
        let hashes: Vec<u64> = grid.cells.chunks_exact(width).map(hash).collect();
        // For each row, the number of leading columns in which it equals the next one.
        let shared = |row| grid.row(row - 1).iter().zip(grid.row(row)).take_while(|(a, b)| a == b);
        let shared: Vec<u16> = (1..grid.len()).map(|row| shared(row).count() as u16).collect();
        let along = |column: usize| grid.lines_along(column, &shared, &hashes, &keys[column]);
        grid.lines = if hashes.len() < PARALLEL_ROWS {
            (0..width).map(along).collect()
        } else {
            (0..width).into_par_iter().map(along).collect()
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

    fn lines_along(&self, column: usize, shared: &[u16], hashes: &[u64], keys: &[u64]) -> Lines {
        let mut lines =
            Lines { starts: vec![0; self.len() as usize], stops: vec![Stop::default()] };
        let mut leaders: HashTable<u32> = HashTable::new();
        let (mut leader_of, mut lengths) = (Vec::new(), Vec::new());
        let value = |row: u32| self.row(row)[column];
        let hash = |row: &u32| hashes[*row as usize] ^ keys[value(*row) as usize];
        // The rows of a line agree in the columns before its own, so they lie in one run.
        let mut end = 0;
        while end < self.len() {
            let first = end;
            let run = shared[first as usize..].iter().take_while(|n| usize::from(**n) >= column);
            end = first + 1 + run.count() as u32;
            if value(first) == value(end - 1) {
                continue;
            }
            let count = (end - first) as usize;
            if (count..count * 8).contains(&leaders.capacity()) {
                leaders.clear();
            } else {
                leaders = HashTable::with_capacity(count);
            }
            leader_of.clear();
            lengths.clear();
            lengths.resize(count, 0u32);
            for row in first..end {
                let rest = &self.row(row)[column + 1..];
                let in_line = |other: &u32| self.row(*other)[column + 1..].iter().eq(rest);
                let leader = match leaders.entry(hash(&row), in_line, hash) {
                    Entry::Occupied(leader) => *leader.get(),
                    Entry::Vacant(place) => *place.insert(row).get(),
                };
                leader_of.push(leader);
                lengths[(leader - first) as usize] += 1;
            }
            for (row, leader) in (first..end).zip(&leader_of) {
                let length = lengths[(leader - first) as usize] as usize;
                if length > 1 {
                    lines.add(*leader, length, Stop { value: value(row), row });
                }
            }
        }
        lines
    }
}

impl Lines {
    fn add(&mut self, leader: u32, length: usize, stop: Stop) {
        if leader == stop.row {
            self.starts[leader as usize] = self.stops.len() as u32;
            self.stops.resize(self.stops.len() + 1 + length, Stop::default());
        }
        let start = self.starts[leader as usize];
        self.starts[stop.row as usize] = start;
        self.stops[start as usize].value += 1;
        let place = start + self.stops[start as usize].value;
        self.stops[place as usize] = stop;
    }
}

fn sorted(cells: &[u32], sizes: &[u32]) -> Vec<u32> {
    let width = sizes.len();
    let row = |number: u32| &cells[number as usize * width..][..width];
    // As many leading columns as fit make one number, which settles most comparisons.
    let mut room = u64::MAX;
    let fit = |size: &&u32| {
        room /= u64::from(**size);
        room > 0
    };
    let packed = &sizes[..sizes.iter().take_while(fit).count()];
    let pack = |key: u64, (size, value): (&u32, &u32)| key * u64::from(*size) + u64::from(*value);
    let key = |number: u32| (packed.iter().zip(row(number)).fold(0, pack), number);
    let mut keys: Vec<(u64, u32)> = (0..(cells.len() / width) as u32).map(key).collect();
    let order = |a: &(u64, u32), b: &(u64, u32)| a.0.cmp(&b.0).then_with(|| row(a.1).cmp(row(b.1)));
    if keys.len() < PARALLEL_ROWS {
        keys.sort_unstable_by(order)
    } else {
        keys.par_sort_unstable_by(order)
    }
    let mut sorted = Vec::with_capacity(cells.len());
    keys.iter().for_each(|(_, number)| sorted.extend_from_slice(row(*number)));
    sorted
}
