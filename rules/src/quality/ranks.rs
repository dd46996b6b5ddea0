//! Rows by the order of their values, so that a report is the same after a restart.

use std::cmp::Ordering;

use crate::induce::cell_key;
use crate::{Kb, Table, ValueId};

/// By column of a table and value.
pub struct Ranks<'k>(Vec<&'k [u32]>);

impl<'k> Ranks<'k> {
    pub fn new(kb: &'k Kb, table: &Table) -> Self {
        Self(table.columns().iter().map(|id| kb.attribute(*id).ranks()).collect())
    }

    #[inline]
    pub fn key(&self, column: usize, value: ValueId) -> u64 {
        cell_key(column, self.0[column][value.index()])
    }

    #[inline]
    pub fn of_row(&self, row: &[ValueId]) -> impl Iterator<Item = u32> {
        row.iter().zip(&self.0).map(|(value, ranks)| ranks[value.index()])
    }

    pub fn compare(&self, a: &[ValueId], b: &[ValueId]) -> Ordering {
        self.of_row(a).cmp(self.of_row(b))
    }
}
