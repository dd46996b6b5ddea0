//! A set of rows in one flat array.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::{Gathering, PARALLEL_ROWS};
use crate::{Rule, ValueId, ValueSet};

/// In a large table nearly every look-up misses the cache. So many are begun together, which lets
/// their misses overlap; a library's hash table has no way to do that.
const BATCH: usize = 32;
const FREE: Slot = Slot { hash: 0, number: u32::MAX };

#[derive(Clone, Copy, Debug, PartialEq)]
struct Slot {
    hash: u32,
    number: u32,
}

/// Distinct rows of one width, numbered in the order in which they came.
#[derive(Clone, Debug)]
pub struct Rows {
    width: usize,
    len: usize,
    cells: Vec<ValueId>,
    /// Linear probing. There is a power of two of them, and at least a third are free.
    slots: Vec<Slot>,
    hasher: RandomState,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self::with_capacity(width, 0)
    }

    pub fn with_capacity(width: usize, rows: usize) -> Self {
        assert!(width > 0, "a row has at least one column");
        let cells = Vec::with_capacity(width * rows);
        let slots = vec![FREE; (rows + rows / 2 + 2).next_power_of_two()];
        Self { width, len: 0, cells, slots, hasher: RandomState::default() }
    }

    pub fn collect<R: AsRef<[ValueId]>>(width: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let mut cells = Vec::new();
        rows.into_iter().for_each(|row| cells.extend_from_slice(row.as_ref()));
        Self::of_cells(width, cells)
    }

    /// From rows that lie one after another, and may repeat.
    pub fn of_cells(width: usize, cells: Vec<ValueId>) -> Self {
        let mut rows = Self { cells, ..Self::new(width) };
        rows.index_rest();
        rows
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[ValueId] {
        &self.cells[number * self.width..][..self.width]
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, ValueId> {
        self.cells.chunks_exact(self.width)
    }

    pub(crate) fn cells(&self) -> &[ValueId] {
        &self.cells
    }

    #[inline]
    pub fn number(&self, row: &[ValueId]) -> Option<u32> {
        self.probe(self.hash(row), |number| self.is(number, row)).ok()
    }

    #[inline]
    pub fn contains(&self, row: &[ValueId]) -> bool {
        self.number(row).is_some()
    }

    /// The number of each of some rows that lie one after another.
    pub(crate) fn numbers(&self, cells: &[ValueId]) -> Vec<Option<u32>> {
        let look_up = |(numbers, cells): (&mut [Option<u32>], &[ValueId])| {
            let hashes = self.hashes_in_cache(cells);
            numbers
                .iter_mut()
                .zip(hashes)
                .for_each(|(number, hash)| *number = self.probe(hash, |_| true).ok());
            let ends = numbers
                .iter()
                .flatten()
                .map(|number| self.get(*number as usize))
                .map(|row| row[0].0 ^ row[self.width - 1].0);
            std::hint::black_box(ends.fold(0, |all, end| all ^ end));
            for (number, row) in numbers.iter_mut().zip(cells.chunks_exact(self.width)) {
                *number = number.and_then(|likely| {
                    if self.is(likely, row) { Some(likely) } else { self.number(row) }
                });
            }
        };
        let mut numbers = vec![None; cells.len() / self.width];
        if numbers.len() < PARALLEL_ROWS {
            numbers.chunks_mut(BATCH).zip(cells.chunks(BATCH * self.width)).for_each(look_up);
        } else {
            numbers
                .par_chunks_mut(BATCH)
                .zip(cells.par_chunks(BATCH * self.width))
                .for_each(look_up);
        }
        numbers
    }

    /// The numbers of the rows that a rule allows. It takes as long as the rule is large.
    pub(crate) fn allowed_by(&self, rule: &Rule) -> Vec<u32> {
        crate::interrupt::point();
        let mut cells = Vec::new();
        rule.append_rows(&mut cells);
        self.numbers(&cells).into_iter().flatten().collect()
    }

    /// Returns whether the row is new.
    pub fn insert(&mut self, row: &[ValueId]) -> bool {
        let before = self.len;
        self.extend(|cells| cells.extend_from_slice(row));
        self.len > before
    }

    /// Adds the rows that `append` puts behind the cells, unless they are there already.
    pub(crate) fn extend(&mut self, append: impl FnOnce(&mut Vec<ValueId>)) {
        append(&mut self.cells);
        self.index_rest();
    }

    fn index_rest(&mut self) {
        let (width, total) = (self.width, self.cells.len() / self.width);
        if total + total / 2 + 2 > self.slots.len() {
            let old = std::mem::replace(
                &mut self.slots,
                vec![FREE; (total + total / 2 + 2).next_power_of_two()],
            );
            for slot in old.into_iter().filter(|slot| *slot != FREE) {
                let free = self.probe(slot.hash, |_| false).expect_err("nothing matches");
                self.slots[free] = slot;
            }
        }
        for first in (self.len..total).step_by(BATCH) {
            let hashes = self.hashes_in_cache(&self.cells[first * width..]);
            for (from, hash) in (first..total).zip(hashes) {
                if let Err(free) = self.probe(hash, |number| self.is(number, self.get(from))) {
                    self.slots[free] = Slot { hash, number: self.len as u32 };
                    if from > self.len {
                        self.cells.copy_within(from * width..(from + 1) * width, self.len * width);
                    }
                    self.len += 1;
                }
            }
        }
        self.cells.truncate(self.len * width);
    }

    #[inline]
    fn hash(&self, row: &[ValueId]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        let (fours, rest) = row.as_chunks::<4>();
        fours.iter().for_each(|four| {
            hasher.write_u128(four.iter().fold(0, |word, value| word << 32 | u128::from(value.0)))
        });
        rest.iter().for_each(|value| hasher.write_u32(value.0));
        // Small numbers that differ in few bits must still spread over all slots.
        (hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    /// The hashes of the first batch of rows, with their slots on the way into the cache.
    #[inline]
    fn hashes_in_cache(&self, cells: &[ValueId]) -> [u32; BATCH] {
        let mut hashes = [0; BATCH];
        hashes
            .iter_mut()
            .zip(cells.chunks_exact(self.width))
            .for_each(|(hash, row)| *hash = self.hash(row));
        std::hint::black_box(
            hashes.iter().fold(0, |all, hash| {
                all ^ self.slots[*hash as usize & (self.slots.len() - 1)].hash
            }),
        );
        hashes
    }

    #[inline]
    fn is(&self, number: u32, row: &[ValueId]) -> bool {
        let own = self.get(number as usize);
        own.len() == row.len()
            && own.iter().zip(row).fold(0, |differing, (a, b)| differing | (a.0 ^ b.0)) == 0
    }

    /// The number of the first row with this hash that `matches`, or else the place of a free slot.
    #[inline]
    fn probe(&self, hash: u32, matches: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut place = hash as usize;
        loop {
            place &= self.slots.len() - 1;
            match self.slots[place] {
                FREE => return Err(place),
                slot if slot.hash == hash && matches(slot.number) => return Ok(slot.number),
                _ => place += 1,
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
