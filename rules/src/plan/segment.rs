//! Some whole variants, with a bit for each by value, so that a query never looks at them one by one.

use std::sync::Arc;

use crate::sets::ones;
use crate::{AttributeId, ValueId, ValueSet};

/// A column with more values than this gets no bits.
const MOST_VALUES: usize = 256;

#[derive(Debug)]
pub struct Segment {
    pub columns: Arc<[AttributeId]>,
    /// One variant after another. None repeats.
    pub cells: Vec<ValueId>,
    index: Vec<ColumnBits>,
}

#[derive(Debug)]
struct ColumnBits {
    listed: ValueSet,
    /// Rising. It is empty if they are too many.
    values: Vec<ValueId>,
    /// For each of those in turn, a bit for each variant.
    bits: Vec<u64>,
}

/// Some variants of a segment.
pub struct Matches<'s> {
    segment: &'s Segment,
    bits: Vec<u64>,
    pub count: usize,
}

impl ColumnBits {
    fn of(&self, value: ValueId) -> Option<&[u64]> {
        let place = self.values.binary_search(&value).ok()?;
        let words = self.bits.len() / self.values.len();
        Some(&self.bits[place * words..][..words])
    }
}

impl Segment {
    pub fn new(columns: Arc<[AttributeId]>, cells: Vec<ValueId>) -> Self {
        let rows = cells.chunks_exact(columns.len());
        let words = rows.len().div_ceil(64);
        let empty = |listed: ValueSet| {
            let values: Vec<ValueId> =
                listed.iter().filter(|_| listed.len() <= MOST_VALUES).collect();
            ColumnBits { bits: vec![0; values.len() * words], values, listed }
        };
        let mut index: Vec<ColumnBits> =
            crate::sets::listed(columns.len(), rows.clone()).into_iter().map(empty).collect();
        for (bit, row) in rows.enumerate() {
            for (column, value) in index.iter_mut().zip(row) {
                if let Ok(place) = column.values.binary_search(value) {
                    column.bits[place * words + bit / 64] |= 1 << (bit % 64);
                }
            }
        }
        Self { columns, cells, index }
    }

    pub fn len(&self) -> usize {
        self.cells.len() / self.columns.len()
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, ValueId> {
        self.cells.chunks_exact(self.columns.len())
    }

    /// For each attribute, the values that some variant has.
    pub fn listed(&self) -> impl Iterator<Item = (AttributeId, &ValueSet)> {
        self.columns.iter().copied().zip(self.index.iter().map(|column| &column.listed))
    }

    /// The variants whose values are all wanted. `None` for an attribute wants any.
    pub fn matching(
        &self,
        wanted: impl Fn(AttributeId) -> Option<ValueSet>,
    ) -> Option<Matches<'_>> {
        let mut bits = vec![u64::MAX; self.len().div_ceil(64)];
        *bits.last_mut()? >>= self.len().next_multiple_of(64) - self.len();
        let mut unindexed = Vec::new();
        for (place, (id, column)) in self.columns.iter().zip(&self.index).enumerate() {
            let Some(set) = wanted(*id).filter(|set| !column.listed.is_subset(set)) else {
                continue;
            };
            let set = set.intersection(&column.listed);
            match column.of(set.iter().next()?) {
                None => unindexed.push((place, set)),
                Some(having) if set.len() == 1 => retain(&mut bits, having)?,
                Some(_) => {
                    let mut any = vec![0; bits.len()];
                    for having in set.iter().filter_map(|value| column.of(value)) {
                        any.iter_mut().zip(having).for_each(|(any, having)| *any |= having);
                    }
                    retain(&mut bits, &any)?;
                }
            }
        }
        if !unindexed.is_empty() {
            for number in Vec::from_iter(ones(&bits)) {
                let row = self.row(number);
                if !unindexed.iter().all(|(place, set)| set.contains(row[*place])) {
                    bits[number / 64] &= !(1 << (number % 64));
                }
            }
        }
        let count = bits.iter().map(|word| word.count_ones() as usize).sum();
        (count > 0).then_some(Matches { segment: self, bits, count })
    }

    fn row(&self, number: usize) -> &[ValueId] {
        &self.cells[number * self.columns.len()..][..self.columns.len()]
    }
}

impl<'s> Matches<'s> {
    pub fn rows(&self) -> impl Iterator<Item = &'s [ValueId]> {
        ones(&self.bits).map(|number| self.segment.row(number))
    }

    pub fn columns(&self) -> &'s [AttributeId] {
        &self.segment.columns
    }

    /// Adds their values to those of each attribute that is open. Only the values that are missing are sought.
    pub fn gather(&self, found: &mut [ValueSet], is_open: impl Fn(AttributeId) -> bool) {
        // Below this, a look at each variant is quicker than one at each word.
        let is_few = self.count <= self.bits.len() / 2;
        let few: Vec<&[ValueId]> = if is_few { self.rows().collect() } else { Vec::new() };
        for (place, (id, column)) in self.columns().iter().zip(&self.segment.index).enumerate() {
            let found = &mut found[id.index()];
            if !is_open(*id) || column.listed.is_subset(found) {
                continue;
            }
            let more: ValueSet = if is_few {
                few.iter().map(|row| row[place]).collect()
            } else if column.values.is_empty() {
                self.rows().map(|row| row[place]).collect()
            } else {
                let is_had = |value: &ValueId| {
                    column.of(*value).is_some_and(|having| meets(&self.bits, having))
                };
                column.listed.difference(found).iter().filter(is_had).collect()
            };
            *found = found.union(&more);
        }
    }
}

/// `None` once no bit is left.
#[inline]
fn retain(bits: &mut [u64], kept: &[u64]) -> Option<()> {
    let mut left = 0;
    for (word, kept) in bits.iter_mut().zip(kept) {
        *word &= kept;
        left |= *word;
    }
    (left != 0).then_some(())
}

#[inline]
fn meets(a: &[u64], b: &[u64]) -> bool {
    let shared = |(a, b): (&[u64], &[u64])| a.iter().zip(b).fold(0, |any, (a, b)| any | a & b) != 0;
    a.chunks(16).zip(b.chunks(16)).any(shared)
}
