//! The intervals of a grid that some sets do not tell apart. Work on those does not depend on how fine it is.

use super::{Rule, ValueSet};

pub(crate) struct Intervals {
    /// Rising. Each interval runs from one of these up to the next.
    bounds: Vec<u32>,
}

impl Intervals {
    pub fn of<'a>(sets: impl IntoIterator<Item = &'a ValueSet>) -> Self {
        let ranges = sets.into_iter().flat_map(ValueSet::ranges);
        let mut bounds: Vec<u32> =
            ranges.flat_map(|range| [*range.start(), range.end() + 1]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        Self { bounds }
    }

    /// The number of the interval of a value, which one of the sets must have.
    pub fn place(&self, value: u32) -> u32 {
        self.bounds.partition_point(|bound| *bound <= value) as u32 - 1
    }

    /// The numbers of the intervals that make up one of the sets.
    pub fn coarse(&self, set: &ValueSet) -> ValueSet {
        set.ranges().map(|range| self.place(*range.start())..=self.place(*range.end())).collect()
    }

    /// Makes some rules coarse or fine, in the columns that have intervals.
    pub fn convert(
        rules: &[Rule],
        by_column: &[Option<Self>],
        convert: fn(&Self, &ValueSet) -> ValueSet,
    ) -> Vec<Rule> {
        let set = |(set, own): (&ValueSet, &Option<Self>)| {
            own.as_ref().map_or_else(|| set.clone(), |own| convert(own, set))
        };
        rules.iter().map(|rule| rule.iter().zip(by_column).map(set).collect()).collect()
    }

    /// The values of the intervals with these numbers.
    pub fn fine(&self, set: &ValueSet) -> ValueSet {
        set.ranges()
            .map(|range| {
                self.bounds[*range.start() as usize]..=self.bounds[*range.end() as usize + 1] - 1
            })
            .collect()
    }
}
