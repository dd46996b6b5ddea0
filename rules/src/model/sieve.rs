//! Checks many whole variants against the restrictions. A block of variants becomes a bit for each,
//! by value, and a rule then judges the whole block in a few operations.

use rayon::prelude::*;
use smallvec::SmallVec;

use crate::{AttributeId, Kb, Restriction, Rule, ValueId, ValueSet};

const WORDS: usize = 8;
const BLOCK: usize = 64 * WORDS;
type Bits = [u64; WORDS];

/// An attribute with more values than this gets no bits.
const MOST_VALUES: usize = 512;
/// A restriction whose rules have more values than this is quicker to ask row by row.
const MOST_SLOTS: usize = 8_000;
/// Fewer variants than this do not pay for the preparation.
const FEW_VARIANTS: usize = 64;

/// A variant, and a restriction that it violates, by their places.
pub(crate) type Violation = (u32, u32);

struct Sieve<'k> {
    width: usize,
    /// By column, the slot of its first value, if it has bits.
    starts: Vec<Option<usize>>,
    slots: usize,
    tests: Vec<Test<'k>>,
}

struct Test<'k> {
    restriction: Restriction<'k>,
    /// The columns of its scope.
    places: Vec<usize>,
    /// The conditions of each rule.
    rules: Option<Vec<Vec<Condition>>>,
}

struct Condition {
    slots: Vec<u32>,
    /// Whether the slots are those of the values that it leaves out.
    is_negated: bool,
}

/// By variant. The variants lie one after another in `cells`.
pub(crate) fn violations(
    kb: &Kb,
    restrictions: &[Restriction],
    columns: &[AttributeId],
    cells: &[ValueId],
) -> Vec<Violation> {
    let has_many = cells.len() / columns.len() >= FEW_VARIANTS;
    let sieve = Sieve::new(kb, restrictions, columns, has_many);
    let block = BLOCK * columns.len();
    if cells.len() <= block {
        return sieve.sift(0, cells);
    }
    let blocks = cells.par_chunks(block).enumerate();
    blocks.flat_map_iter(|(number, cells)| sieve.sift(number * BLOCK, cells)).collect()
}

/// The places of some attributes among `columns`, which has them all.
pub(crate) fn places(scope: &[AttributeId], columns: &[AttributeId]) -> Vec<usize> {
    let place = |id| columns.iter().position(|column| column == id).expect("it is a column");
    scope.iter().map(place).collect()
}

impl<'k> Sieve<'k> {
    fn new(
        kb: &Kb,
        restrictions: &[Restriction<'k>],
        columns: &[AttributeId],
        has_bits: bool,
    ) -> Self {
        let sizes: Vec<usize> = columns.iter().map(|id| kb.attribute(*id).numbered()).collect();
        let mut slots = 0;
        let mut starts = vec![None; columns.len()];
        for (start, size) in starts.iter_mut().zip(&sizes) {
            if has_bits && *size <= MOST_VALUES {
                *start = Some(slots);
                slots += size;
            }
        }
        let mut place_of = vec![usize::MAX; kb.attribute_count()];
        columns.iter().enumerate().for_each(|(place, id)| place_of[id.index()] = place);
        let test = |restriction: &Restriction<'k>| {
            let places: Vec<usize> =
                restriction.scope().iter().map(|id| place_of[id.index()]).collect();
            let is_count = restriction.count().is_some();
            let is_small = restriction.size() <= MOST_SLOTS && !is_count;
            let layout: Option<Vec<_>> =
                places.iter().map(|place| Some((starts[*place]?, sizes[*place]))).collect();
            let rules = layout
                .filter(|_| is_small)
                .and_then(|layout| conditions(restriction.rules(kb), &layout));
            Test { restriction: *restriction, places, rules }
        };
        let tests = restrictions.iter().map(test).collect();
        Self { width: columns.len(), starts, slots, tests }
    }

    /// `first` is the place of the block's first variant.
    fn sift(&self, first: usize, cells: &[ValueId]) -> Vec<Violation> {
        let variants = cells.chunks_exact(self.width);
        let mut having = vec![[0; WORDS]; self.slots];
        for (bit, variant) in variants.clone().enumerate() {
            for (value, start) in variant.iter().zip(&self.starts) {
                if let Some(start) = start {
                    having[start + value.index()][bit / 64] |= 1 << (bit % 64);
                }
            }
        }
        let mut found = Vec::new();
        for (number, test) in (0..).zip(&self.tests) {
            let Some(rules) = &test.rules else {
                let is_violated = |variant: &[ValueId]| {
                    let row: SmallVec<[_; 16]> =
                        test.places.iter().map(|place| variant[*place]).collect();
                    !test.restriction.allows(&row)
                };
                let violating =
                    (first as u32..).zip(variants.clone()).filter(|(_, v)| is_violated(v));
                found.extend(violating.map(|(place, _)| (place, number)));
                continue;
            };
            for (word, matched) in matching(rules, &having).into_iter().enumerate() {
                let mut violating = if test.restriction.forbids() { matched } else { !matched };
                while violating != 0 {
                    let place = 64 * word + violating.trailing_zeros() as usize;
                    found.extend(
                        (place < variants.len()).then_some(((first + place) as u32, number)),
                    );
                    violating &= violating - 1;
                }
            }
        }
        found.sort();
        found
    }
}

/// `layout` has the first slot and the number of values of each column. `None` if they take too many slots.
fn conditions(rules: &[Rule], layout: &[(usize, usize)]) -> Option<Vec<Vec<Condition>>> {
    let condition = |(set, (start, size)): (&ValueSet, &(usize, usize))| {
        let is_negated = 2 * set.len() > *size;
        let values = (0..*size as u32).filter(|value| set.contains(ValueId(*value)) != is_negated);
        let slots: Vec<u32> = values.map(|value| *start as u32 + value).collect();
        (set.len() < *size).then_some(Condition { slots, is_negated })
    };
    let mut slots = 0;
    let of_rule = |rule: &Rule| {
        let conditions: Vec<Condition> = rule.iter().zip(layout).filter_map(condition).collect();
        slots += conditions.iter().map(|condition| condition.slots.len()).sum::<usize>();
        (slots <= MOST_SLOTS).then_some(conditions)
    };
    rules.iter().map(of_rule).collect()
}

/// The variants that some rule matches.
fn matching(rules: &[Vec<Condition>], having: &[Bits]) -> Bits {
    let either = |a: Bits, b: &Bits| -> Bits { std::array::from_fn(|word| a[word] | b[word]) };
    let mut matched = [0; WORDS];
    for conditions in rules {
        let mut all = [u64::MAX; WORDS];
        for Condition { slots, is_negated } in conditions {
            let any =
                slots.iter().fold([0; WORDS], |any, slot| either(any, &having[*slot as usize]));
            let flip = if *is_negated { u64::MAX } else { 0 };
            all = std::array::from_fn(|word| all[word] & (any[word] ^ flip));
        }
        matched = either(matched, &all);
    }
    matched
}
