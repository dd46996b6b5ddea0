//! A rule: a set of values for each column, which allows every combination of them.

use std::ops::Deref;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use num_bigint::BigUint;
use smallvec::SmallVec;

use crate::{ValueId, ValueSet};

/// Its sets are stored in full, so a value that arrives later is never allowed by it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule(Arc<[ValueSet]>);

impl Rule {
    /// The rule that allows one row.
    pub fn of_row(row: &[ValueId]) -> Self {
        row.iter().copied().map(ValueSet::one).collect()
    }

    #[inline]
    pub fn allows(&self, row: &[ValueId]) -> bool {
        self.iter().zip(row).all(|(set, value)| set.contains(*value))
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.iter().zip(other.iter()).all(|(a, b)| a.meets(b))
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.iter().zip(other.iter()).all(|(a, b)| a.is_subset(b))
    }

    /// How many rows it allows, or `u64::MAX` if more.
    pub fn volume(&self) -> u64 {
        self.iter().fold(1, |volume: u64, set| volume.saturating_mul(set.len() as u64))
    }

    /// How many rows it allows.
    pub fn size(&self) -> BigUint {
        match self.volume() {
            u64::MAX => self.iter().map(ValueSet::len).product(),
            volume => volume.into(),
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.iter().zip(other.iter()).map(|(a, b)| a.intersection(b)).collect()
    }

    /// Its sets in these columns.
    pub fn select(&self, columns: &[usize]) -> Self {
        columns.iter().map(|column| self[*column].clone()).collect()
    }

    /// The same rule with another set in one column.
    pub fn with(&self, column: usize, set: ValueSet) -> Self {
        let mut sets = self.to_vec();
        sets[column] = set;
        Self(sets.into())
    }

    /// The same rule with the sets of `other` in these columns.
    pub fn with_all(&self, columns: &[usize], other: &Self) -> Self {
        let mut sets = self.to_vec();
        for (column, set) in columns.iter().zip(other.iter()) {
            sets[*column] = set.clone();
        }
        Self(sets.into())
    }

    pub fn for_each_row(&self, mut visit: impl FnMut(&[ValueId])) {
        let first: Option<SmallVec<[ValueId; 16]>> = self.iter().map(|s| s.iter().next()).collect();
        let Some(mut row) = first else { return };
        // An odometer over the columns that have more than one value.
        let turning = self.iter().enumerate().rev().filter(|(_, set)| set.len() > 1);
        let mut wheels: SmallVec<[_; 16]> = turning.map(|(c, set)| (c, set.iter())).collect();
        for (_, wheel) in &mut wheels {
            wheel.next();
        }
        'rows: loop {
            visit(&row);
            for (column, wheel) in &mut wheels {
                if let Some(value) = wheel.next() {
                    row[*column] = value;
                    continue 'rows;
                }
                *wheel = self[*column].iter();
                row[*column] = wheel.next().expect("a wheel has values");
            }
            return;
        }
    }

    /// Puts its rows behind `cells`, one after another.
    pub(crate) fn append_rows(&self, cells: &mut Vec<ValueId>) {
        self.for_each_row(|row| cells.extend_from_slice(row));
    }

    /// Disjoint rules that allow what this one does, but for `holes`, which lie inside it.
    /// Their order follows that of the holes and not the values' numbers, so a replay of the
    /// same withdrawal gives the same rules.
    pub fn without(&self, holes: &[&[ValueId]]) -> Vec<Self> {
        let mut pieces = Vec::new();
        self.cut(0, holes, &mut pieces);
        pieces
    }

    fn cut(&self, column: usize, holes: &[&[ValueId]], pieces: &mut Vec<Self>) {
        if column == self.len() {
            return;
        }
        let mut by_value: IndexMap<ValueId, Vec<&[ValueId]>, RandomState> = IndexMap::default();
        for hole in holes {
            by_value.entry(hole[column]).or_default().push(hole);
        }
        let spared = self[column].difference(&by_value.keys().copied().collect());
        if !spared.is_empty() {
            pieces.push(self.with(column, spared));
        }
        // Values with the same holes stay together, so withdrawing a block makes few pieces.
        let mut alike: IndexMap<Vec<&[ValueId]>, Vec<ValueId>, RandomState> = IndexMap::default();
        for (value, holes) in &by_value {
            let mut rests: Vec<_> = holes.iter().map(|hole| &hole[column + 1..]).collect();
            rests.sort_unstable();
            alike.entry(rests).or_default().push(*value);
        }
        for values in alike.into_values() {
            let holes = &by_value[&values[0]];
            self.with(column, values.into_iter().collect()).cut(column + 1, holes, pieces);
        }
    }
}

/// The rows of all the rules, with repeats, or `u64::MAX` if more.
pub(crate) fn total_volume<'r>(rules: impl IntoIterator<Item = &'r Rule>) -> u64 {
    rules.into_iter().fold(0, |total: u64, rule| total.saturating_add(rule.volume()))
}

/// Whether listing the rows of some rules takes time and memory in proportion to the rules.
pub(crate) fn is_listable(rules: &[Rule]) -> bool {
    const MOST_CELLS: u64 = 1 << 28;
    let width = rules.first().map_or(1, |rule| rule.len()) as u64;
    total_volume(rules) <= ((1 << 16) + 512 * rules.len() as u64).min(MOST_CELLS / width)
}

impl Deref for Rule {
    type Target = [ValueSet];

    #[inline]
    fn deref(&self) -> &[ValueSet] {
        &self.0
    }
}

impl FromIterator<ValueSet> for Rule {
    fn from_iter<I: IntoIterator<Item = ValueSet>>(sets: I) -> Self {
        Self(sets.into_iter().collect())
    }
}
