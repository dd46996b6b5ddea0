//! Divides values into the classes that some sets do not tell apart.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::value::Layout;
use super::{Intervals, ValueId, ValueSet};

/// Up to this many values, a set is dealt out as it is.
const FEW_VALUES: usize = 64;

pub struct Partition {
    /// By their first value, each with the rising places of the sets that hold it.
    pub classes: Vec<(ValueSet, Vec<u32>)>,
    /// The work that it took.
    pub steps: usize,
}

impl Partition {
    pub fn of<'a>(values: &ValueSet, sets: impl Iterator<Item = &'a ValueSet>) -> Self {
        if !values.is_on_grid() {
            return Self::of_values(values, sets);
        }
        let held: Vec<ValueSet> = sets.map(|set| values.intersection(set)).collect();
        let intervals = Intervals::of(held.iter().chain([values]));
        let coarse: Vec<ValueSet> = held.iter().map(|set| intervals.coarse(set)).collect();
        let mut partition = Self::of_values(&intervals.coarse(values), coarse.iter());
        partition.classes.iter_mut().for_each(|(class, _)| *class = intervals.fine(class));
        partition
    }

    /// For values that lie in one word, each set cuts each class in a few operations.
    fn of_word<'a>(at: u32, values: u64, sets: impl Iterator<Item = &'a ValueSet>) -> Self {
        let held: SmallVec<[u64; 64]> = sets.map(|set| set.bits_at(at) & values).collect();
        let mut classes = Vec::new();
        let mut left = values;
        while left != 0 {
            let first = left & left.wrapping_neg();
            let class = held
                .iter()
                .fold(left, |class, set| if set & first != 0 { class & set } else { class & !set });
            let mut places =
                Vec::with_capacity(held.iter().filter(|set| *set & first != 0).count());
            places.extend(
                (0..).zip(&held).filter(|(_, set)| *set & first != 0).map(|(place, _)| place),
            );
            classes.push((ValueSet::near(at, class), places));
            left &= !class;
        }
        Self { steps: held.iter().map(|set| set.count_ones() as usize).sum(), classes }
    }

    fn of_values<'a>(values: &ValueSet, sets: impl Iterator<Item = &'a ValueSet>) -> Self {
        if let Layout::Near { at, bits } = values.0 {
            return Self::of_word(at, bits, sets);
        }

        // 1. A set divides the values as its complement does, so take the smaller. A `*` is then free.
        let mut inverted = Vec::new();
        let mut marks: SmallVec<[ValueSet; 16]> = SmallVec::new();
        for (place, set) in (0..).zip(sets) {
            let held = values.intersection(set);
            if values.len() > FEW_VALUES && 2 * held.len() > values.len() {
                inverted.push(place);
                marks.push(values.difference(&held));
            } else {
                marks.push(held);
            }
        }

        // 2. Deal the marks out to the values. Those with the same marks are a class.
        let marked = ValueSet::union_of(&marks);
        let listed: Vec<ValueId> = marked.iter().collect();
        let mut dealt: Vec<Vec<u32>> = vec![Vec::new(); listed.len()];
        for (place, mark) in (0..).zip(&marks) {
            for value in mark.iter() {
                dealt[listed.partition_point(|other| *other < value)].push(place);
            }
        }
        let mut by_marks: IndexMap<_, SmallVec<[ValueId; 4]>, RandomState> = IndexMap::default();
        for (places, value) in dealt.into_iter().zip(listed) {
            by_marks.entry(places).or_default().push(value);
        }
        let class = |(places, values): (_, SmallVec<_>)| (values.into_iter().collect(), places);
        let mut classes: Vec<(ValueSet, Vec<u32>)> = by_marks.into_iter().map(class).collect();

        // 3. So are those with none.
        let unmarked = values.difference(&marked);
        if let Some(first) = unmarked.iter().next() {
            let place = classes.partition_point(|(class, _)| class.iter().next() < Some(first));
            classes.insert(place, (unmarked, Vec::new()));
        }

        // 4. An inverted set holds the classes that it has not marked.
        if !inverted.is_empty() {
            classes.iter_mut().for_each(|(_, places)| *places = in_one(places, &inverted));
        }
        let dealing: usize = marks.iter().map(|mark| mark.len() + values.words().count() - 1).sum();
        Self { steps: dealing + classes.len() * inverted.len(), classes }
    }
}

/// The places that exactly one of two rising lists has.
fn in_one(a: &[u32], b: &[u32]) -> Vec<u32> {
    let mut all = [a, b].concat();
    all.sort();
    all.chunk_by(u32::eq).filter(|same| same.len() == 1).map(|same| same[0]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_in_one_class_exactly_when_the_same_sets_hold_them() {
        let mut rng = fastrand::Rng::with_seed(1);
        for size in [5, 64, 70, 300].into_iter().cycle().take(200) {
            let mut draw = |_| {
                let share = [0.02, 0.5, 0.98, 1.0][rng.usize(..4)];
                (0..size).filter(|_| rng.f64() < share).map(ValueId).collect()
            };
            let drawn: Vec<ValueSet> = (0..7).map(&mut draw).collect();
            let (values, sets) = drawn.split_first().unwrap();
            let mut expected: IndexMap<Vec<u32>, Vec<ValueId>> = IndexMap::new();
            for value in values.iter() {
                let holding = (0..).zip(sets).filter(|(_, set)| set.contains(value));
                expected.entry(holding.map(|(place, _)| place).collect()).or_default().push(value);
            }
            let classes = Partition::of(values, sets.iter()).classes.into_iter();
            let found: Vec<_> =
                classes.map(|(class, places)| (places, class.iter().collect())).collect();
            assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
