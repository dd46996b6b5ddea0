//! Rows by the order of their values, so that a report is the same after a restart.

use std::cmp::Ordering;

use crate::model::Ranking;
use crate::sets::cell_key;
use crate::{Kb, Rule, Table, ValueId};

/// By column of a table and value.
pub struct Ranks<'k>(Vec<Ranking<'k>>);

impl<'k> Ranks<'k> {
    pub fn new(kb: &'k Kb, table: &Table) -> Self {
        Self(table.columns().iter().map(|id| kb.attribute(*id).canonical_ranking()).collect())
    }

    #[inline]
    pub fn key(&self, column: usize, value: ValueId) -> u64 {
        cell_key(column, self.0[column].rank(value))
    }

    #[inline]
    pub fn of_row(&self, row: &[ValueId]) -> impl Iterator<Item = u32> {
        row.iter().zip(&self.0).map(|(value, ranking)| ranking.rank(*value))
    }

    /// Puts the first so many rows of a rule behind `cells`.
    pub fn append_first_rows(&self, rule: &Rule, most: usize, cells: &mut Vec<ValueId>) {
        let sorted = |(set, ranking): (&crate::ValueSet, &Ranking)| {
            // On a grid, the values come in their order.
            let mut values: Vec<ValueId> =
                set.iter().take(if set.is_on_grid() { most } else { usize::MAX }).collect();
            values.sort_unstable_by_key(|value| ranking.rank(*value));
            values
        };
        let columns: Vec<Vec<ValueId>> = rule.iter().zip(&self.0).map(sorted).collect();
        for number in 0..rule.volume().min(most as u64) as usize {
            // The last column turns fastest.
            let start = cells.len();
            let mut rest = number;
            for values in columns.iter().rev() {
                cells.push(values[rest % values.len()]);
                rest /= values.len();
            }
            cells[start..].reverse();
        }
    }

    pub fn compare(&self, a: &[ValueId], b: &[ValueId]) -> Ordering {
        self.of_row(a).cmp(self.of_row(b))
    }
}
