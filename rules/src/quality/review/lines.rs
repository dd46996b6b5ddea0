//! The rows that differ in one column alone form a line. In a regular table the same sets of values
//! fill line after line, and a slip leaves a set that no other line has.
//!
//! Rows, lines and sets are known by the exclusive or of the keys of their cells.

use foldhash::HashMap;
use hashbrown::HashTable;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::quality::ranks::Ranks;
use crate::sets::row_key;
use crate::{Rows, ValueId};

/// A line is offered this many values at most.
const GAPS_PER_LINE: usize = 8;

/// The lines along each column.
pub struct Regularity<'k> {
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
    /// Each is a row of a line, and a value that would give the line a set which more lines have.
    gaps: Vec<(u32, ValueId)>,
}

/// A row on its line. It carries its value, since in a large table a look at the row misses the cache.
struct Stop {
    line: u64,
    value: ValueId,
    row: u32,
}

impl<'k> Regularity<'k> {
    pub fn of(rows: &Rows, ranks: &'k Ranks) -> Self {
        let keys: Vec<u64> = rows.iter().map(|row| row_key(ranks.of_row(row))).collect();
        let along = |stops: &mut Vec<Stop>, column: usize| {
            crate::interrupt::point();
            stops.clear();
            stops.extend((0..).zip(rows.iter().zip(&keys)).map(|(row, (cells, key))| {
                let value = cells[column];
                Stop { line: key ^ ranks.key(column, value), value, row }
            }));
            stops.sort_unstable_by_key(|stop| stop.line);
            Along::new(stops, |value| ranks.key(column, value))
        };
        Self {
            columns: (0..rows.width()).into_par_iter().map_init(Vec::new, along).collect(),
            ranks,
        }
    }

    /// The absent rows that would make a line more regular. Some come several times.
    pub fn gaps<'a>(
        &'a self,
        rows: &'a Rows,
    ) -> impl ParallelIterator<Item = SmallVec<[ValueId; 16]>> + 'a {
        self.columns.par_iter().enumerate().flat_map(move |(column, along)| {
            along.gaps.par_iter().map(move |(row, value)| {
                let mut gap = SmallVec::from_slice(rows.get(*row as usize));
                gap[column] = *value;
                gap
            })
        })
    }

    /// The log of how much commoner the lines through a row would be if it went, or came.
    /// `filled` is an absent row, one value away, that counts as present.
    pub fn regularity(&self, row: &[ValueId], filled: Option<&[ValueId]>) -> f64 {
        let whole = row_key(self.ranks.of_row(row));
        let gain = |(column, along): (usize, &Along)| {
            let key = self.ranks.key(column, row[column]);
            let now = along.set_of(whole ^ key);
            match filled.map(|filled| filled[column]).filter(|value| *value != row[column]) {
                Some(value) => {
                    let then = now ^ self.ranks.key(column, value);
                    ((along.count(then ^ key) + 0.5) / (along.count(then) + 0.5)).ln()
                }
                None => ((along.count(now ^ key) + 0.5) / (along.count(now) - 0.5)).ln(),
            }
        };
        self.columns.iter().enumerate().map(gain).sum()
    }
}

impl Along {
    fn new(stops: &[Stop], key: impl Fn(ValueId) -> u64) -> Self {
        let lines = || stops.chunk_by(|a, b| a.line == b.line);
        let mut sets = Vec::with_capacity(lines().count());
        let mut lines_with_set: HashMap<u64, u32> = HashMap::default();
        let mut completions: HashMap<u64, Vec<ValueId>> = HashMap::default();
        for line in lines() {
            let set = line.iter().fold(0, |set, stop| set ^ key(stop.value));
            let count = lines_with_set.entry(set).or_default();
            *count += 1;
            for stop in line.iter().filter(|_| *count == 1) {
                completions.entry(set ^ key(stop.value)).or_default().push(stop.value);
            }
            sets.push(set);
        }
        completions.retain(|set, values| {
            let Some(own) = lines_with_set.get(set) else { return false };
            values.retain(|value| lines_with_set[&(set ^ key(*value))] >= *own);
            values.truncate(GAPS_PER_LINE);
            !values.is_empty()
        });
        let gaps = lines().zip(&sets).flat_map(|(line, set)| {
            completions.get(set).into_iter().flatten().map(|value| (line[0].row, *value))
        });
        let mut gaps: Vec<_> = gaps.collect();
        gaps.sort_unstable();
        let mut table = HashTable::with_capacity(sets.len());
        let rotation = table.capacity().next_power_of_two().ilog2();
        for (line, set) in lines().map(|line| line[0].line).zip(sets) {
            table.insert_unique(line.rotate_left(rotation), (line, set), |(line, _)| {
                line.rotate_left(rotation)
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
