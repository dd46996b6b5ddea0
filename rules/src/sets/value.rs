//! Values as numbers, and sets of them.

use std::sync::Arc;

use smallvec::SmallVec;

/// A value's number in the dictionary of its attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One bit for each of the 64 values from `64 * at` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    pub at: u32,
    pub bits: u64,
}

impl Word {
    #[inline]
    fn of(value: ValueId) -> Self {
        Self { at: value.0 / 64, bits: 1 << (value.0 % 64) }
    }
}

/// Some values of one attribute, as a bitset without its empty words. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValueSet(Layout);

/// Each set takes the first form that fits, so equal sets are equal bit for bit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Layout {
    /// Any single value, and any set of an attribute with up to 64 values.
    Near {
        at: u32,
        bits: u64,
    },
    Spread(Arc<Spread>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Spread {
    len: usize,
    words: SmallVec<[Word; 4]>,
}

impl ValueSet {
    pub const EMPTY: Self = Self(Layout::Near { at: 0, bits: 0 });

    #[inline]
    pub fn one(value: ValueId) -> Self {
        Self::of_word(Word::of(value))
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
        self.len() > 64
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Layout::Near { bits: 0, .. })
    }

    #[inline]
    pub fn contains(&self, value: ValueId) -> bool {
        let Word { at, bits } = Word::of(value);
        self.bits_at(at) & bits != 0
    }

    /// The values, by rising number.
    #[inline]
    pub fn iter(&self) -> Values<'_> {
        match &self.0 {
            Layout::Near { at, bits } => Values { word: Word { at: *at, bits: *bits }, rest: &[] },
            Layout::Spread(spread) => Values { word: spread.words[0], rest: &spread.words[1..] },
        }
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        match self.0 {
            Layout::Near { at, bits } => bits & other.bits_at(at) != 0,
            Layout::Spread(_) => self.shared_words(other).any(|word| word.bits != 0),
        }
    }

    /// The size of the intersection.
    #[inline]
    pub fn count_in(&self, other: &Self) -> usize {
        if self.is_clone_of(other) {
            return self.len();
        }
        self.shared_words(other).map(|word| word.bits.count_ones() as usize).sum()
    }

    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        match self.0 {
            Layout::Near { at, bits } => bits & !other.bits_at(at) == 0,
            Layout::Spread(_) if self.len() > other.len() => false,
            Layout::Spread(_) if self.is_clone_of(other) => true,
            Layout::Spread(_) => self.words().all(|word| word.bits & !other.bits_at(word.at) == 0),
        }
    }

    #[inline]
    pub fn intersection(&self, other: &Self) -> Self {
        match self.0 {
            Layout::Near { at, bits } => Self::of_word(Word { at, bits: bits & other.bits_at(at) }),
            Layout::Spread(_) if self.is_subset(other) => self.clone(),
            Layout::Spread(_) if other.is_subset(self) => other.clone(),
            Layout::Spread(_) => Self::of_words(self.shared_words(other)),
        }
    }

    #[inline]
    pub fn difference(&self, other: &Self) -> Self {
        if self.is_clone_of(other) {
            return Self::EMPTY;
        }
        let without = |word: Word| Word { bits: word.bits & !other.bits_at(word.at), ..word };
        Self::of_words(self.words().map(without))
    }

    pub fn union(&self, other: &Self) -> Self {
        if other.is_subset(self) { self.clone() } else { Self::union_of([self, other]) }
    }

    #[inline]
    pub fn union_of<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Gathering::default();
        sets.into_iter().for_each(|set| all.add(set));
        all.finish()
    }

    #[inline]
    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        let Values { word, rest } = self.iter();
        std::iter::once(word).chain(rest.iter().copied())
    }

    /// Every `*` of a column is one large set, which need not be compared with itself.
    #[inline]
    fn is_clone_of(&self, other: &Self) -> bool {
        matches!((&self.0, &other.0), (Layout::Spread(own), Layout::Spread(other)) if Arc::ptr_eq(own, other))
    }

    #[inline]
    fn of_word(Word { at, bits }: Word) -> Self {
        Self(Layout::Near { at: if bits == 0 { 0 } else { at }, bits })
    }

    fn of_words(rising: impl Iterator<Item = Word>) -> Self {
        let words: SmallVec<[Word; 4]> = rising.filter(|word| word.bits != 0).collect();
        let len = words.iter().map(|word| word.bits.count_ones() as usize).sum();
        match words[..] {
            [] => Self::EMPTY,
            [only] => Self::of_word(only),
            _ => Self(Layout::Spread(Arc::new(Spread { len, words }))),
        }
    }

    #[inline]
    fn bits_at(&self, wanted: u32) -> u64 {
        match &self.0 {
            Layout::Near { at, bits } if *at == wanted => *bits,
            Layout::Near { .. } => 0,
            Layout::Spread(spread) => {
                // A large set seldom has an empty word, so the place is usually known.
                let guess = spread.words.get(wanted.wrapping_sub(spread.words[0].at) as usize);
                if let Some(word) = guess.filter(|word| word.at == wanted) {
                    return word.bits;
                }
                let place = spread.words.binary_search_by_key(&wanted, |word| word.at);
                place.map_or(0, |place| spread.words[place].bits)
            }
        }
    }

    /// Walks the smaller set, so a few values meet a large domain quickly.
    #[inline]
    fn shared_words<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Word> {
        let is_shorter = self.iter().rest.len() <= other.iter().rest.len();
        let (short, long) = if is_shorter { (self, other) } else { (other, self) };
        short.words().map(|word| Word { bits: word.bits & long.bits_at(word.at), ..word })
    }
}

/// Values on their way into a set, in any order and with repeats.
#[derive(Clone, Default)]
pub(crate) struct Gathering {
    first: u64,
    /// The other words, by rising place.
    rest: Vec<Word>,
}

impl Gathering {
    #[inline]
    pub fn add(&mut self, set: &ValueSet) {
        match set.0 {
            Layout::Near { at: 0, bits } => self.first |= bits,
            _ => set.words().for_each(|word| self.add_word(word)),
        }
    }

    #[inline]
    pub fn insert(&mut self, value: ValueId) {
        self.add_word(Word::of(value));
    }

    #[inline]
    fn add_word(&mut self, word: Word) {
        if word.at == 0 {
            return self.first |= word.bits;
        }
        match self.rest.binary_search_by_key(&word.at, |word| word.at) {
            Ok(place) => self.rest[place].bits |= word.bits,
            Err(place) => self.rest.insert(place, word),
        }
    }

    #[inline]
    pub fn finish(self) -> ValueSet {
        let first = Word { at: 0, bits: self.first };
        if self.rest.is_empty() {
            return ValueSet::of_word(first);
        }
        ValueSet::of_words(std::iter::once(first).chain(self.rest))
    }
}

impl FromIterator<ValueId> for ValueSet {
    fn from_iter<I: IntoIterator<Item = ValueId>>(values: I) -> Self {
        let mut all = Gathering::default();
        values.into_iter().for_each(|value| all.insert(value));
        all.finish()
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
            self.word = *self.rest.split_off_first()?;
        }
        let lowest = self.word.bits.trailing_zeros();
        self.word.bits &= self.word.bits - 1;
        Some(ValueId(self.word.at * 64 + lowest))
    }
}
