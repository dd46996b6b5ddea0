//! A set of rows in one flat array.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::value::Gathering;
use crate::{ValueId, ValueSet};

/// Distinct rows of one width, numbered in the order in which they came.
#[derive(Clone, Debug)]
pub struct Rows {
    width: usize,
    cells: Vec<ValueId>,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self::with_capacity(width, 0)
    }

    pub fn with_capacity(width: usize, rows: usize) -> Self {
        assert!(width > 0, "a row has at least one column");
        Self {
            width,
            cells: Vec::with_capacity(width * rows),
            numbers: HashTable::with_capacity(rows),
            hasher: RandomState::default(),
        }
    }

    pub fn collect<R: AsRef<[ValueId]>>(width: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let rows = rows.into_iter();
        let mut all = Self::with_capacity(width, rows.size_hint().1.unwrap_or(0).min(1 << 16));
        for row in rows {
            all.insert(row.as_ref());
        }
        all
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[ValueId] {
        &self.cells[number * self.width..][..self.width]
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, ValueId> {
        self.cells.chunks_exact(self.width)
    }

    #[inline]
    pub fn number(&self, row: &[ValueId]) -> Option<u32> {
        let same = |number: &u32| self.get(*number as usize) == row;
        self.numbers.find(self.hasher.hash_one(row), same).copied()
    }

    #[inline]
    pub fn contains(&self, row: &[ValueId]) -> bool {
        self.number(row).is_some()
    }

    /// Returns whether the row is new.
    #[inline]
    pub fn insert(&mut self, row: &[ValueId]) -> bool {
        debug_assert_eq!(row.len(), self.width);
        let Self { width, cells, numbers, hasher } = self;
        let next = numbers.len() as u32;
        let at = |number: &u32| &cells[*number as usize * *width..][..*width];
        match numbers.entry(hasher.hash_one(row), |n| at(n) == row, |n| hasher.hash_one(at(n))) {
            Entry::Occupied(_) => false,
            Entry::Vacant(place) => {
                place.insert(next);
                cells.extend_from_slice(row);
                true
            }
        }
    }

    /// For each column, the values that some row has.
    pub fn listed(&self) -> Vec<ValueSet> {
        listed(self.width, self.iter())
    }
}

pub(crate) fn listed<'a>(width: usize, rows: impl Iterator<Item = &'a [ValueId]>) -> Vec<ValueSet> {
    let mut columns = vec![Gathering::default(); width];
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.insert(*value));
    }
    columns.into_iter().map(Gathering::finish).collect()
}
