//! The rows of a relation, column by column. Their order is scattered, and depends on their values alone.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::sets::{PARALLEL_ROWS, cell_key};
use crate::{Rows, Table, ValueId};

/// Rows are turned into columns so many at a time, which keeps both in the cache.
const BLOCK: usize = 256;

#[derive(Clone)]
pub struct Data {
    /// Places among the table's columns.
    pub columns: Vec<usize>,
    /// For each, the place of each row's value in the column's scope.
    cells: Vec<Arc<Vec<u32>>>,
}

impl Data {
    pub fn of(table: &Table, values: &[Vec<ValueId>]) -> Self {
        let places = Vec::from_iter(values.iter().map(|own| Places::of(own)));
        let key = |row: &[ValueId]| {
            let cells = row.iter().zip(&places).enumerate();
            cells.fold(0, |key, (column, (value, places))| {
                key ^ cell_key(column, places.get(*value))
            })
        };
        let rows = Vec::from_iter(table.rows());
        let mut rows: Vec<(u64, &[ValueId])> = rows
            .into_par_iter()
            .with_min_len(PARALLEL_ROWS / 8)
            .map(|row| (key(row), row))
            .collect();
        rows.par_sort_unstable_by_key(|(key, _)| *key);
        let mut cells = Vec::from_iter(values.iter().map(|_| Vec::with_capacity(rows.len())));
        for block in rows.chunks(BLOCK) {
            for (column, (cells, places)) in cells.iter_mut().zip(&places).enumerate() {
                cells.extend(block.iter().map(|(_, row)| places.get(row[column])));
            }
        }
        Self {
            columns: (0..values.len()).collect(),
            cells: cells.into_iter().map(Arc::new).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.cells[0].len()
    }

    pub fn place(&self, column: usize) -> usize {
        self.columns.iter().position(|own| *own == column).expect("it is one of its columns")
    }

    pub fn cells(&self, column: usize) -> &[u32] {
        &self.cells[self.place(column)]
    }

    /// Whether it has every combination of the scope.
    pub fn is_full(&self, values: &[Vec<ValueId>]) -> bool {
        self.columns
            .iter()
            .try_fold(1usize, |count, column| count.checked_mul(values[*column].len()))
            == Some(self.len())
    }

    /// For each row, a hash of its values in some columns. Two that collide would make the proof fail.
    pub fn keys(&self, columns: &[usize]) -> Vec<u64> {
        let mut keys = vec![0; self.len()];
        for column in columns {
            keys.iter_mut()
                .zip(self.cells(*column))
                .for_each(|(key, value)| *key ^= cell_key(*column, *value));
        }
        keys
    }

    /// Some columns, in which no two rows agree.
    pub fn select(&self, columns: &[usize]) -> Self {
        Self {
            columns: columns.to_vec(),
            cells: columns.iter().map(|column| self.cells[self.place(*column)].clone()).collect(),
        }
    }

    /// The different rows of some columns.
    pub fn project(&self, columns: &[usize]) -> Self {
        let mut seen = HashSet::default();
        let keys = self.keys(columns);
        self.select(columns).keeping(|row| seen.insert(keys[row]))
    }

    pub fn keeping(&self, mut is_kept: impl FnMut(usize) -> bool) -> Self {
        let kept = Vec::from_iter((0..self.len()).filter(|row| is_kept(*row)));
        let cells =
            self.cells.iter().map(|cells| Arc::new(kept.iter().map(|row| cells[*row]).collect()));
        Self { columns: self.columns.clone(), cells: cells.collect() }
    }

    /// For each row, a hash of all the values that a column takes in the rows that differ from it in that alone.
    /// `keys` are those of all columns.
    pub fn alternatives(&self, column: usize, keys: &[u64]) -> Vec<u64> {
        let mut lines = HashMap::with_capacity_and_hasher(self.len(), Default::default());
        let mut sets = Vec::new();
        let line_of = |(key, value): (&u64, &u32)| {
            let own = cell_key(column, *value);
            let line = *lines.entry(key ^ own).or_insert(sets.len() as u32) as usize;
            sets.resize(sets.len().max(line + 1), 0);
            sets[line] ^= own;
            line as u32
        };
        let of_row = Vec::from_iter(keys.iter().zip(self.cells(column)).map(line_of));
        of_row.into_iter().map(|line| sets[line as usize]).collect()
    }

    /// In the kb's numbers, and in the same order.
    pub fn rows(&self, values: &[Vec<ValueId>]) -> Rows {
        let mut cells = Vec::with_capacity(self.len() * self.columns.len());
        for row in 0..self.len() {
            cells.extend(
                self.columns
                    .iter()
                    .zip(&self.cells)
                    .map(|(column, own)| values[*column][own[row] as usize]),
            );
        }
        Rows::of_cells(self.columns.len(), cells)
    }
}

/// From a value to its place among some.
enum Places {
    Near { first: u32, places: Vec<u32> },
    Scattered(HashMap<ValueId, u32>),
}

impl Places {
    fn of(values: &[ValueId]) -> Self {
        let [first, last] =
            [values.iter().min(), values.iter().max()].map(|end| end.map_or(0, |value| value.0));
        if (last - first) as usize > 64 * values.len() {
            return Self::Scattered(values.iter().copied().zip(0..).collect());
        }
        let mut places = vec![0; (last - first) as usize + 1];
        values
            .iter()
            .zip(0..)
            .for_each(|(value, place)| places[(value.0 - first) as usize] = place);
        Self::Near { first, places }
    }

    #[inline]
    fn get(&self, value: ValueId) -> u32 {
        match self {
            Self::Near { first, places } => places[(value.0 - first) as usize],
            Self::Scattered(places) => places[&value],
        }
    }
}
