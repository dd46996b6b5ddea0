//! The rows that differ in one column alone form a line. In a regular table the same sets of values
//! fill line after line, and a slip leaves a set that no other line has.
//!
//! Rows, lines and sets are known by the exclusive or of the keys of their cells.

use foldhash::HashMap;
use hashbrown::HashTable;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::quality::ranks::Ranks;
use crate::sets::{Grid, row_key};
use crate::{Rows, ValueId, ValueSet};

/// A line is offered this many values at most.
const GAPS_PER_LINE: usize = 8;

/// The lines along each column.
pub struct Regularity<'k> {
    grid: Grid,
    columns: Vec<Along>,
    ranks: &'k Ranks<'k>,
}

struct Along {
    /// Each line with its set.
    sets: HashTable<(u64, u64)>,
    /// Turns a line into a hash whose low bits rise with it, so that sorted lines fill the table in
    /// one sweep.
    rotation: u32,
    lines_with_set: HashMap<u64, u32>,
    /// Each is the grid's first row of a line, and a value that would give the line a set which more lines have.
    gaps: Vec<(u32, ValueId)>,
}

struct KeyedLine {
    key: u64,
    set: u64,
    first_row: u32,
}

impl<'k> Regularity<'k> {
    pub fn of(rows: &Rows, ranks: &'k Ranks) -> Self {
        let size = |listed: &ValueSet| listed.iter().last().map_or(0, |value| value.0 + 1);
        let sizes: Vec<u32> = rows.listed().iter().map(size).collect();
        let grid = Grid::new(rows.cells().iter().map(|value| value.0).collect(), &sizes);
        let key = |row| row_key(ranks.of_row(&cells(&grid, row)));
        let keys: Vec<u64> = (0..grid.len()).into_par_iter().with_min_len(4096).map(key).collect();
        let along = |column: usize| {
            crate::interrupt::point();
            Along::new(&grid, column, &keys, |value| ranks.key(column, value))
        };
        let columns = (0..rows.width()).into_par_iter().map(along).collect();
        Self { grid, columns, ranks }
    }

    /// The absent rows that would make a line more regular. Some come several times.
    pub fn gaps(&self) -> impl ParallelIterator<Item = SmallVec<[ValueId; 16]>> {
        self.columns.par_iter().enumerate().flat_map(move |(column, along)| {
            along.gaps.par_iter().map(move |(row, value)| {
                let mut gap = cells(&self.grid, *row);
                gap[column] = *value;
                gap
            })
        })
    }

    /// The log of how much commoner the lines through a row would be if it went, or came.
    /// `filled` is an absent row, one value away, that counts as present.
    pub fn regularity(&self, row: &[ValueId], filled: Option<&[ValueId]>) -> f64 {
        let whole = row_key(self.ranks.of_row(row));
        let keys: SmallVec<[u64; 16]> =
            row.iter().enumerate().map(|(column, value)| self.ranks.key(column, *value)).collect();
        // These look-ups miss the cache. With nothing between them, their misses overlap.
        let sets: SmallVec<[u64; 16]> =
            self.columns.iter().zip(&keys).map(|(along, key)| along.set_of(whole ^ key)).collect();
        let gain = |(column, along): (usize, &Along)| {
            let key = keys[column];
            let now = sets[column];
            match filled.map(|filled| filled[column]).filter(|value| *value != row[column]) {
                Some(value) => {
                    let then = now ^ self.ranks.key(column, value);
                    (along.count(then ^ key) + 0.5) / (along.count(then) + 0.5)
                }
                None => (along.count(now ^ key) + 0.5) / (along.count(now) - 0.5),
            }
        };
        let gains: SmallVec<[f64; 16]> = self.columns.iter().enumerate().map(gain).collect();
        // One logarithm serves as many factors as are sure to fit in a float.
        gains.chunks(16).map(|some| some.iter().product::<f64>().ln()).sum()
    }
}

fn cells(grid: &Grid, row: u32) -> SmallVec<[ValueId; 16]> {
    grid.row(row).iter().copied().map(ValueId).collect()
}

impl Along {
    /// `keys` are those of the grid's rows, and `key` gives that of a value in this column.
    fn new(grid: &Grid, column: usize, keys: &[u64], key: impl Fn(ValueId) -> u64) -> Self {
        // 1. List the lines in the order of their keys, which no numbering of the values changes.
        let own = |row: u32| ValueId(grid.row(row)[column]);
        let values = |row: u32| {
            let stops = grid.line(column, row);
            stops.iter().map(|stop| ValueId(stop.value)).chain(stops.is_empty().then(|| own(row)))
        };
        let is_first =
            |row: &u32| grid.line(column, *row).first().is_none_or(|stop| stop.row == *row);
        let line = |row: u32| KeyedLine {
            key: keys[row as usize] ^ key(own(row)),
            set: values(row).fold(0, |set, value| set ^ key(value)),
            first_row: row,
        };
        let mut lines = Vec::with_capacity(grid.len() as usize);
        (0..grid.len()).filter(is_first).for_each(|row| lines.push(line(row)));
        lines.sort_unstable_by_key(|line| line.key);

        // 2. Count the lines with each set, and note which value turns a smaller set into it.
        let mut lines_with_set: HashMap<u64, u32> = HashMap::default();
        let mut completions: HashMap<u64, Vec<ValueId>> = HashMap::default();
        for line in &lines {
            let count = lines_with_set.entry(line.set).or_default();
            *count += 1;
            if *count == 1 {
                for value in values(line.first_row) {
                    completions.entry(line.set ^ key(value)).or_default().push(value);
                }
            }
        }

        // 3. A gap is such a value, if the larger set is at least as common.
        completions.retain(|set, values| {
            let Some(own) = lines_with_set.get(set) else { return false };
            values.retain(|value| lines_with_set[&(set ^ key(*value))] >= *own);
            values.truncate(GAPS_PER_LINE);
            !values.is_empty()
        });
        let gaps = lines.iter().flat_map(|line| {
            completions.get(&line.set).into_iter().flatten().map(|value| (line.first_row, *value))
        });
        let mut gaps: Vec<_> = gaps.collect();
        gaps.sort_unstable();

        let mut table = HashTable::with_capacity(lines.len());
        let rotation = table.capacity().next_power_of_two().ilog2();
        for KeyedLine { key, set, .. } in lines {
            table.insert_unique(key.rotate_left(rotation), (key, set), |(key, _)| {
                key.rotate_left(rotation)
            });
        }
        Self { sets: table, rotation, lines_with_set, gaps }
    }

    #[inline]
    fn set_of(&self, line: u64) -> u64 {
        let found = self.sets.find(line.rotate_left(self.rotation), |(other, _)| *other == line);
        found.map_or(0, |(_, set)| *set)
    }

    fn count(&self, set: u64) -> f64 {
        match set {
            // Empty lines are countless, so they count as many as there are others.
            0 => self.sets.len() as f64,
            _ => self.lines_with_set.get(&set).copied().unwrap_or(0).into(),
        }
    }
}
