//! The tests that make sense for some columns, each as a bit for every combination of their values.

use foldhash::HashSet;

use super::Learner;
use crate::model::program::{Comparison, Judge, Test};

/// A background relation is tried on at most so many choices of columns.
const MOST_CALLS: usize = 64;

pub type Bits = Vec<u64>;

pub fn has(bits: &[u64], combination: usize) -> bool {
    bits[combination / 64] >> (combination % 64) & 1 == 1
}

/// All combinations of some columns, numbered as a number with a digit for each.
pub struct Space {
    pub columns: Vec<usize>,
    pub sizes: Vec<usize>,
    /// What one step in each column adds.
    pub strides: Vec<usize>,
    pub len: usize,
}

impl Space {
    /// `None` if they are over `most`.
    pub fn new(columns: &[usize], sizes: Vec<usize>, most: usize) -> Option<Self> {
        let len = sizes
            .iter()
            .try_fold(1usize, |len, size| len.checked_mul(*size))
            .filter(|len| *len <= most)?;
        let strides = (0..sizes.len()).map(|place| sizes[place + 1..].iter().product()).collect();
        Some(Self { columns: columns.to_vec(), sizes, strides, len })
    }

    pub fn digit(&self, combination: usize, place: usize) -> usize {
        combination / self.strides[place] % self.sizes[place]
    }

    pub fn none(&self) -> Bits {
        vec![0; self.len.div_ceil(64)]
    }

    pub fn complement(&self, bits: &[u64]) -> Bits {
        let mut others = Vec::from_iter(bits.iter().map(|word| !word));
        others[self.len.div_ceil(64) - 1] &= u64::MAX >> (self.len.wrapping_neg() % 64);
        others
    }

    /// The combinations for which something holds that looks at a few places alone. It gets their digits.
    pub fn fill(&self, places: &[usize], holds: impl Fn(&[usize]) -> bool) -> Bits {
        // 1. Ask once for each combination of those places.
        let own =
            Self::new(places, places.iter().map(|place| self.sizes[*place]).collect(), usize::MAX)
                .expect("it is a part");
        let digits_of = |combination| {
            Vec::from_iter((0..places.len()).map(|place| own.digit(combination, place)))
        };
        let truth = Vec::from_iter((0..own.len).map(|combination| holds(&digits_of(combination))));

        // 2. Go through the runs in which none of them changes, like an odometer.
        let last = places.iter().copied().max().expect("it looks at some place");
        let step = |place: usize| {
            places.iter().position(|own| *own == place).map_or(0, |index| own.strides[index])
        };
        let steps = Vec::from_iter((0..=last).map(step));
        let run = self.strides[last];
        let mut digits = vec![0; last + 1];
        let mut index = 0;
        let mut bits = self.none();
        for start in (0..self.len).step_by(run) {
            if truth[index] {
                set_range(&mut bits, start, start + run);
            }
            for place in (0..=last).rev() {
                digits[place] += 1;
                index += steps[place];
                if digits[place] < self.sizes[place] {
                    break;
                }
                digits[place] = 0;
                index -= steps[place] * self.sizes[place];
            }
        }
        bits
    }
}

fn set_range(bits: &mut [u64], mut start: usize, end: usize) {
    while start < end {
        let count = (end - start).min(64 - start % 64);
        bits[start / 64] |= u64::MAX >> (64 - count) << (start % 64);
        start += count;
    }
}

impl Learner<'_> {
    /// One of each pair of opposite tests.
    pub(super) fn tests_for(&self, columns: &[usize]) -> Vec<Test> {
        let attribute = |column: usize| self.kb.attribute(self.table.columns()[column]);
        let texts = |column: usize| {
            self.values[column].iter().map(move |value| attribute(column).text(*value))
        };
        let shares_most = |column: usize, count: usize, has: &dyn Fn(&str) -> bool| {
            let shared = texts(column).filter(|text| has(text)).count();
            shared > 0 && 2 * shared >= count.min(self.values[column].len())
        };
        let mut tests = Vec::new();
        for (place, a) in columns.iter().enumerate() {
            let own = HashSet::from_iter(texts(*a));
            let kind =
                |column: usize| attribute(column).scale().map(|scale| (scale.is_date, &scale.unit));
            for b in columns[place + 1..].iter().filter(|b| kind(**b) == kind(*a)) {
                if shares_most(*b, own.len(), &|text| own.contains(text)) {
                    tests.push(Test::Compare(Comparison::Equal, [*a, *b]));
                }
                // Prolog compares them as floats.
                if kind(*a).is_some() && texts(*a).chain(texts(*b)).all(|text| text.len() <= 15) {
                    tests.extend(
                        [[*a, *b], [*b, *a]].map(|both| Test::Compare(Comparison::Less, both)),
                    );
                }
            }
        }
        for (name, relation) in self.kb.background() {
            let mut calls = vec![Vec::new()];
            for values in &relation.numbered().values {
                let fitting = Vec::from_iter(columns.iter().filter(|column| {
                    shares_most(**column, values.len(), &|text| values.contains(text))
                }));
                let longer = |call: &Vec<usize>| {
                    Vec::from_iter(
                        fitting
                            .iter()
                            .filter(|own| !call.contains(own))
                            .map(|own| [&call[..], &[**own]].concat()),
                    )
                };
                calls = calls.iter().flat_map(longer).take(MOST_CALLS).collect();
            }
            tests.extend(calls.into_iter().map(|columns| Test::Call {
                name: name.clone(),
                columns,
                is_negated: false,
            }));
        }
        tests
    }

    /// The tests and their opposites. Of several that say the same, it keeps the first.
    pub(super) fn literals(&self, space: &Space, tests: Vec<Test>) -> Vec<(Test, Bits)> {
        let mut seen = HashSet::from_iter([space.none(), space.complement(&space.none())]);
        let mut literals = Vec::new();
        for test in tests {
            let judge = Judge::new(self.kb, self.table, &self.scope, &test);
            let place_in = |columns: &[usize], column: usize| {
                columns.iter().position(|own| *own == column).expect("it is a column")
            };
            let places = Vec::from_iter(
                test.columns().iter().map(|column| place_in(&space.columns, *column)),
            );
            let bits = space.fill(&places, |digits| {
                judge
                    .judge(|column| self.values[column][digits[place_in(test.columns(), column)]])
                    .0
            });
            let opposite = (test.opposite(), space.complement(&bits));
            literals.extend(
                [(test, bits), opposite].into_iter().filter(|(_, bits)| seen.insert(bits.clone())),
            );
        }
        literals
    }
}
