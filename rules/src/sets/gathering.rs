//! Values on their way into a set, in any order and with repeats.

use std::ops::RangeInclusive;

use super::value::{Layout, Word};
use super::{ValueId, ValueSet};

#[derive(Clone, Default)]
pub(crate) struct Gathering {
    first: u64,
    /// The other words, by rising place. None overlaps another.
    rest: Vec<Word>,
}

impl Gathering {
    #[inline]
    pub fn add(&mut self, set: &ValueSet) {
        match set.0 {
            Layout::Near { at: 0, bits } => self.first |= bits,
            _ => self.add_words(set),
        }
    }

    #[inline(never)]
    fn add_words(&mut self, set: &ValueSet) {
        set.words().for_each(|word| self.add_word(word));
    }

    #[inline]
    pub fn insert(&mut self, value: ValueId) {
        self.add_word(Word::of(value));
    }

    pub fn add_range(&mut self, range: &RangeInclusive<u32>) {
        Word::of_range(range).for_each(|word| self.add_word(word));
    }

    #[inline]
    fn add_word(&mut self, word: Word) {
        if word.span > 1 {
            return self.add_run(word);
        }
        if word.at == 0 {
            return self.first |= word.bits;
        }
        let place = self.rest.partition_point(|own| own.end() <= word.at);
        match self.rest.get_mut(place).filter(|own| own.at <= word.at) {
            Some(own) => own.bits |= word.bits,
            None => self.rest.insert(place, word),
        }
    }

    /// The run swallows the words that it overlaps.
    fn add_run(&mut self, run: Word) {
        if run.at == 0 {
            self.first = u64::MAX;
        }
        let from = self.rest.partition_point(|own| own.end() <= run.at);
        let to = self.rest.partition_point(|own| own.at < run.end());
        let overlapped = &self.rest[from..to];
        let at = overlapped.first().map_or(run.at, |own| own.at.min(run.at)).max(1);
        let end = overlapped.last().map_or(run.end(), |own| own.end().max(run.end()));
        let joined = Word { at, span: end - at, bits: u64::MAX };
        if overlapped != [joined] {
            self.rest.splice(from..to, [joined]);
        }
    }

    #[inline]
    pub fn finish(self) -> ValueSet {
        if self.rest.is_empty() {
            return ValueSet::near(0, self.first);
        }
        ValueSet::of_words(
            std::iter::once(Word { at: 0, span: 1, bits: self.first }).chain(self.rest),
        )
    }
}

/// The same for each of many attributes. Most have only their first word, and cost no more than that.
pub(crate) struct Gatherings {
    firsts: Vec<u64>,
    /// It reaches as far as the last attribute that has needed one.
    others: Vec<Gathering>,
}

impl Gatherings {
    pub fn new(count: usize) -> Self {
        Self { firsts: vec![0; count], others: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, place: usize, set: &ValueSet) {
        match set.0 {
            Layout::Near { at: 0, bits } => self.firsts[place] |= bits,
            _ => self.add_words(place, set),
        }
    }

    #[inline(never)]
    fn add_words(&mut self, place: usize, set: &ValueSet) {
        if self.others.len() <= place {
            self.others.resize(place + 1, Gathering::default());
        }
        self.others[place].add(set);
    }

    pub fn finish(self) -> Vec<ValueSet> {
        let mut sets: Vec<ValueSet> =
            self.firsts.iter().map(|bits| ValueSet::near(0, *bits)).collect();
        for (set, mut other) in sets.iter_mut().zip(self.others) {
            other.add(set);
            *set = other.finish();
        }
        sets
    }
}

impl FromIterator<ValueId> for ValueSet {
    fn from_iter<I: IntoIterator<Item = ValueId>>(values: I) -> Self {
        let mut all = Gathering::default();
        values.into_iter().for_each(|value| all.insert(value));
        all.finish()
    }
}

impl FromIterator<RangeInclusive<u32>> for ValueSet {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<u32>>>(ranges: I) -> Self {
        let mut all = Gathering::default();
        ranges.into_iter().for_each(|range| all.add_range(&range));
        all.finish()
    }
}
