//! Values as numbers, and sets of them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;

/// A value's number in the dictionary of its attribute, or its place on a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub u32);

impl ValueId {
    /// The numbers of the points of any grid. No dictionary gets that far.
    pub(crate) const ON_GRID: std::ops::Range<u32> = 1 << 29..3 << 29;

    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub(crate) fn is_on_grid(self) -> bool {
        Self::ON_GRID.contains(&self.0)
    }
}

/// One bit for each of the 64 values from `64 * at` on. A full word stands for a run of `span` such words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    pub at: u32,
    pub span: u32,
    pub bits: u64,
}

impl Word {
    #[inline]
    pub(super) fn of(value: ValueId) -> Self {
        Self { at: value.0 / 64, span: 1, bits: 1 << (value.0 % 64) }
    }

    #[inline]
    pub(super) fn end(self) -> u32 {
        self.at + self.span
    }

    #[inline]
    fn len(self) -> usize {
        self.bits.count_ones() as usize * self.span as usize
    }

    /// At most three: the two ends of a range, and the run between them.
    pub(super) fn of_range(range: &RangeInclusive<u32>) -> impl Iterator<Item = Self> + use<> {
        let [first, last] = [range.start(), range.end()].map(|end| end / 64);
        let from = u64::MAX << (range.start() % 64);
        let to = u64::MAX >> (63 - range.end() % 64);
        let words = match last.checked_sub(first).filter(|_| !range.is_empty()) {
            None => [(0, 0, 0); 3],
            Some(0) => [(first, 1, from & to), (0, 0, 0), (0, 0, 0)],
            Some(apart) => [(first, 1, from), (first + 1, apart - 1, u64::MAX), (last, 1, to)],
        };
        words.into_iter().filter(|(_, span, _)| *span > 0).map(|(at, span, bits)| Self {
            at,
            span,
            bits,
        })
    }
}

/// Some values of one attribute, as a bitset without its empty words, and with its full ones joined. So an
/// interval takes three words at most, however long it is. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValueSet(pub(super) Layout);

/// Each set takes the first form that fits, so equal sets are equal bit for bit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Layout {
    /// Any single value, and any set of an attribute with up to 64 values.
    Near {
        at: u32,
        bits: u64,
    },
    Spread(Arc<Spread>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Spread {
    len: usize,
    words: SmallVec<[Word; 4]>,
}

impl ValueSet {
    pub const EMPTY: Self = Self(Layout::Near { at: 0, bits: 0 });

    #[inline]
    pub fn one(value: ValueId) -> Self {
        let Word { at, bits, .. } = Word::of(value);
        Self::near(at, bits)
    }

    /// The values with these numbers.
    pub(crate) fn range(range: RangeInclusive<u32>) -> Self {
        Self::of_words(Word::of_range(&range))
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Layout::Near { bits, .. } => bits.count_ones() as usize,
            Layout::Spread(spread) => spread.len,
        }
    }

    /// Whether it is worth spelling out only once, where many rules have it.
    pub(crate) fn is_large(&self) -> bool {
        self.weight() > 64
    }

    /// How much it takes to write down: its values or, on a grid, its ranges.
    pub fn weight(&self) -> usize {
        if self.is_on_grid() { self.ranges().count() } else { self.len() }
    }

    #[inline]
    pub(crate) fn is_on_grid(&self) -> bool {
        self.first().is_some_and(ValueId::is_on_grid)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Layout::Near { bits: 0, .. })
    }

    #[inline]
    pub fn contains(&self, value: ValueId) -> bool {
        let Word { at, bits, .. } = Word::of(value);
        self.bits_at(at) & bits != 0
    }

    /// The values, by rising number.
    #[inline]
    pub fn iter(&self) -> Values<'_> {
        let (word, rest) = self.split();
        Values { word, rest }
    }

    #[inline]
    pub fn first(&self) -> Option<ValueId> {
        self.iter().next()
    }

    pub fn last(&self) -> Option<ValueId> {
        let (first, rest) = self.split();
        let word = *rest.last().unwrap_or(&first);
        Some(ValueId(64 * (word.end() - 1) + word.bits.checked_ilog2()?))
    }

    /// The value after so many others.
    pub fn nth(&self, mut place: usize) -> Option<ValueId> {
        for word in self.words() {
            match place.checked_sub(word.len()) {
                Some(later) => place = later,
                None if word.span > 1 => return Some(ValueId(64 * word.at + place as u32)),
                None => return Values { word, rest: &[] }.nth(place),
            }
        }
        None
    }

    /// The longest runs of consecutive numbers, rising.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        let runs = |Word { at, span, mut bits }: Word| {
            std::iter::from_fn(move || {
                let start = (bits != 0).then(|| bits.trailing_zeros())?;
                let length = (bits >> start).trailing_ones();
                bits &= u64::MAX.checked_shl(start + length).unwrap_or(0);
                Some((64 * at + start, 64 * (at + span - 1) + (start + length - 1)))
            })
        };
        let mut runs = self.words().flat_map(runs).peekable();
        std::iter::from_fn(move || {
            let (start, mut end) = runs.next()?;
            while let Some((_, later)) = runs.next_if(|(next, _)| next - 1 == end) {
                end = later;
            }
            Some(start..=end)
        })
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Layout::Near { at, bits }, _) => bits & other.bits_at(*at) != 0,
            (_, Layout::Near { at, bits }) => bits & self.bits_at(*at) != 0,
            _ => self.shared_words(other).any(|word| word.bits != 0),
        }
    }

    /// The size of the intersection.
    #[inline]
    pub fn count_in(&self, other: &Self) -> usize {
        match self.0 {
            Layout::Near { at, bits } => (bits & other.bits_at(at)).count_ones() as usize,
            Layout::Spread(_) if self.is_clone_of(other) => self.len(),
            Layout::Spread(_) => self.shared_words(other).map(Word::len).sum(),
        }
    }

    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        match self.0 {
            Layout::Near { at, bits } => bits & !other.bits_at(at) == 0,
            Layout::Spread(_) if self.len() > other.len() => false,
            Layout::Spread(_) if self.is_clone_of(other) => true,
            Layout::Spread(_) => self.beside(other).all(|(word, theirs)| word.bits & !theirs == 0),
        }
    }

    #[inline]
    pub fn intersection(&self, other: &Self) -> Self {
        match self.0 {
            Layout::Near { at, bits } => Self::near(at, bits & other.bits_at(at)),
            Layout::Spread(_) if self.is_subset(other) => self.clone(),
            Layout::Spread(_) if other.is_subset(self) => other.clone(),
            Layout::Spread(_) => Self::of_words(self.shared_words(other)),
        }
    }

    #[inline]
    pub fn difference(&self, other: &Self) -> Self {
        match self.0 {
            Layout::Near { at, bits } => Self::near(at, bits & !other.bits_at(at)),
            Layout::Spread(_) if self.is_clone_of(other) => Self::EMPTY,
            Layout::Spread(_) => Self::of_words(
                self.beside(other).map(|(word, theirs)| Word { bits: word.bits & !theirs, ..word }),
            ),
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        if other.is_subset(self) { self.clone() } else { Self::union_of([self, other]) }
    }

    #[inline]
    pub fn union_of<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = super::Gathering::default();
        sets.into_iter().for_each(|set| all.add(set));
        all.finish()
    }

    #[inline]
    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        let (word, rest) = self.split();
        std::iter::once(word).chain(rest.iter().copied())
    }

    /// Its first word, and the others.
    #[inline]
    fn split(&self) -> (Word, &[Word]) {
        match &self.0 {
            Layout::Near { at, bits } => (Word { at: *at, span: 1, bits: *bits }, &[]),
            Layout::Spread(spread) => (spread.words[0], &spread.words[1..]),
        }
    }

    /// Every `*` of a column is one large set, which need not be compared with itself.
    #[inline]
    fn is_clone_of(&self, other: &Self) -> bool {
        matches!((&self.0, &other.0), (Layout::Spread(own), Layout::Spread(other)) if Arc::ptr_eq(own, other))
    }

    #[inline]
    pub(super) fn near(at: u32, bits: u64) -> Self {
        Self(Layout::Near { at: if bits == 0 { 0 } else { at }, bits })
    }

    /// They must rise, and not overlap.
    pub(super) fn of_words(rising: impl Iterator<Item = Word>) -> Self {
        let mut words: SmallVec<[Word; 4]> = SmallVec::new();
        let mut len = 0;
        for word in rising.filter(|word| word.bits != 0) {
            len += word.len();
            match words.last_mut() {
                Some(last) if last.bits & word.bits == u64::MAX && last.end() == word.at => {
                    last.span += word.span
                }
                _ => words.push(word),
            }
        }
        match words[..] {
            [] => Self::EMPTY,
            [Word { at, span: 1, bits }] => Self::near(at, bits),
            _ => Self(Layout::Spread(Arc::new(Spread { len, words }))),
        }
    }

    #[inline]
    pub(super) fn bits_at(&self, wanted: u32) -> u64 {
        match &self.0 {
            Layout::Near { at, bits } if *at == wanted => *bits,
            Layout::Near { .. } => 0,
            Layout::Spread(_) => self.spread_bits_at(wanted),
        }
    }

    /// Apart, so that the loops over small sets stay short.
    #[inline(never)]
    fn spread_bits_at(&self, wanted: u32) -> u64 {
        self.stretch_at(wanted).0
    }

    /// Its bits at a place, and the place up to which they stay the same.
    #[inline]
    fn stretch_at(&self, wanted: u32) -> (u64, u32) {
        let next = match &self.0 {
            Layout::Near { at, bits } => {
                Some(Word { at: *at, span: 1, bits: *bits }).filter(|word| word.at >= wanted)
            }
            Layout::Spread(spread) => {
                // A large set of text seldom has an empty word or a run, so the place is usually known.
                let words = &spread.words;
                let guess = words
                    .get(wanted.wrapping_sub(words[0].at) as usize)
                    .filter(|word| word.at == wanted);
                guess
                    .or_else(|| words.get(words.partition_point(|word| word.end() <= wanted)))
                    .copied()
            }
        };
        match next {
            Some(word) if word.at <= wanted => (word.bits, word.end()),
            Some(word) => (0, word.at),
            None => (0, u32::MAX),
        }
    }

    /// Its words, each with the bits that `other` has there. A run is cut where those change.
    #[inline]
    fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Word, u64)> {
        let (mut word, mut rest) = self.split();
        std::iter::from_fn(move || {
            if word.span == 0 {
                word = *rest.split_off_first()?;
            }
            let (theirs, until) = other.stretch_at(word.at);
            let piece = Word { span: word.span.min(until - word.at), ..word };
            word.at += piece.span;
            word.span -= piece.span;
            Some((piece, theirs))
        })
    }

    /// Walks the smaller set, so a few values meet a large domain quickly.
    #[inline]
    fn shared_words<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Word> {
        let is_shorter = self.split().1.len() <= other.split().1.len();
        let (short, long) = if is_shorter { (self, other) } else { (other, self) };
        short.beside(long).map(|(word, theirs)| Word { bits: word.bits & theirs, ..word })
    }
}

/// The iterator of [`ValueSet::iter`].
#[derive(Clone)]
pub struct Values<'a> {
    word: Word,
    rest: &'a [Word],
}

impl Iterator for Values<'_> {
    type Item = ValueId;

    #[inline]
    fn next(&mut self) -> Option<ValueId> {
        if self.word.bits == 0 {
            self.word = match self.word {
                Word { at, span: span @ 2.., .. } => {
                    Word { at: at + 1, span: span - 1, bits: u64::MAX }
                }
                _ => *self.rest.split_off_first()?,
            };
        }
        let lowest = self.word.bits.trailing_zeros();
        self.word.bits &= self.word.bits - 1;
        Some(ValueId(self.word.at * 64 + lowest))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random(rng: &mut fastrand::Rng) -> (ValueSet, BTreeSet<ValueId>) {
        let count = [0, 1, 2, 5, 20][rng.usize(..5)];
        let range = |_| {
            let start = rng.u32(..900) / [1, 64][rng.usize(..2)] * [1, 64][rng.usize(..2)] % 900;
            start..=start + [0, 3, 63, 127, 400][rng.usize(..5)]
        };
        let ranges: Vec<_> = (0..count).map(range).collect();
        let sets: Vec<ValueSet> = ranges.iter().cloned().map(ValueSet::range).collect();
        (ValueSet::union_of(&sets), ranges.into_iter().flatten().map(ValueId).collect())
    }

    #[test]
    fn sets_with_runs_act_as_plain_ones() {
        let mut rng = fastrand::Rng::with_seed(1);
        let of = |plain: BTreeSet<ValueId>| ValueSet::from_iter(plain);
        for _ in 0..3000 {
            let (a, plain_a) = random(&mut rng);
            let (b, plain_b) = random(&mut rng);
            assert!(a.iter().eq(plain_a.iter().copied()));
            assert_eq!(a, of(plain_a.clone()));
            assert_eq!(a.union(&b), of(&plain_a | &plain_b));
            assert_eq!(a.intersection(&b), of(&plain_a & &plain_b));
            assert_eq!(a.difference(&b), of(&plain_a - &plain_b));
            assert_eq!(a.count_in(&b), (&plain_a & &plain_b).len());
            assert_eq!(a.meets(&b), !plain_a.is_disjoint(&plain_b));
            assert_eq!(a.is_subset(&b), plain_a.is_subset(&plain_b));
            assert_eq!(a.last(), plain_a.last().copied());
            let place = rng.usize(..=plain_a.len());
            assert_eq!(a.nth(place), plain_a.iter().nth(place).copied());
            assert_eq!(a.contains(ValueId(place as u32)), plain_a.contains(&ValueId(place as u32)));
            assert!(a.ranges().flatten().map(ValueId).eq(a.iter()));
            assert!(a.ranges().all(|range| !a.contains(ValueId(range.end() + 1))));
        }
    }
}
