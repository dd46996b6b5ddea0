//! Clauses with tests, by covering, as in FOIL and Progol.
//!
//! All that is true of one uncovered row makes a clause that allows that row alone. A beam search picks the few
//! literals of it that still allow no illegal combination, and cover most of the uncovered rows.

use super::Learner;
use super::data::Data;
use super::literals::{Bits, Space, has};
use crate::model::program::{ProgramClause, Test};
use crate::{Rows, Rule, ValueSet};

/// Each literal takes a bit for each combination.
const MOST_COMBINATIONS: usize = 1 << 21;
const MOST_BITS: usize = 1 << 28;
const BEAM: usize = 3;
const MOST_LITERALS: usize = 8;
/// The search ends after so many rows in a row that gave no clause worth its size.
const PATIENCE: usize = 6;

/// Of 64 combinations that a clause allows, the uncovered rows and the illegal ones.
#[derive(Clone, Copy)]
struct Word {
    place: u32,
    wanted: u64,
    illegal: u64,
}

/// Some literals, and the words in which they leave anything.
struct Conjunction {
    literals: Vec<usize>,
    words: Vec<Word>,
}

struct Covering<'c> {
    space: &'c Space,
    literals: &'c [(Test, Bits)],
    illegal: Bits,
    uncovered: Bits,
    steps: u64,
}

impl Learner<'_> {
    pub(super) fn may_test(&self, columns: &[usize]) -> bool {
        self.scope.select(columns).volume() <= MOST_COMBINATIONS as u64
            && !self.tests_for(columns).is_empty()
    }

    /// The rules together with clauses that cover some of them better, if any are found.
    pub(super) fn with_tests(
        &self,
        data: &Data,
        rows: &Rows,
        rules: &[Rule],
    ) -> Option<Vec<ProgramClause>> {
        let columns = &data.columns;
        let size = self.size(columns, rules);
        let sizes = columns.iter().map(|column| self.values[*column].len()).collect();
        let space = Space::new(columns, sizes, MOST_COMBINATIONS.min(size << 10))
            .filter(|_| rules.len() > 1)?;
        let mut tests = self.tests_for(columns);
        tests.truncate(MOST_BITS / 2 / space.len.max(1 << 18));
        let literals =
            Some(self.literals(&space, tests)).filter(|literals| !literals.is_empty())?;

        // 1. Each row is worth its share of the first rule that has it.
        let mut combinations = vec![0; data.len()];
        for (column, stride) in columns.iter().zip(&space.strides) {
            combinations
                .iter_mut()
                .zip(data.cells(*column))
                .for_each(|(own, digit)| *own += *digit as usize * stride);
        }
        let mut rows_of = Vec::new();
        let mut first_rule = vec![usize::MAX; data.len()];
        let mut worth = vec![0.0; data.len()];
        for (place, rule) in rules.iter().enumerate() {
            let own = Vec::from_iter(
                rows.allowed_by(rule)
                    .into_iter()
                    .filter(|row| first_rule[*row as usize] == usize::MAX),
            );
            let share = self.size(columns, std::slice::from_ref(rule)) as f64 / own.len() as f64;
            own.iter()
                .for_each(|row| (first_rule[*row as usize], worth[*row as usize]) = (place, share));
            rows_of.push(own);
        }
        let mut legal = space.none();
        combinations.iter().for_each(|own| legal[own / 64] |= 1 << (own % 64));
        let steps = self.effort.steps_to_relate(size as u64);
        let mut covering = Covering {
            space: &space,
            literals: &literals,
            illegal: space.complement(&legal),
            uncovered: legal,
            steps,
        };

        // 2. Cover the rows in turn: by a clause that pays, or else by the row's rule.
        let mut clauses = Vec::new();
        let mut failures = 0;
        for (row, seed) in combinations.iter().enumerate() {
            if failures == PATIENCE || covering.steps == 0 || self.watch.is_cancelled() {
                break;
            }
            if !has(&covering.uncovered, *seed) {
                continue;
            }
            let found = covering
                .clause(*seed)
                .map(|(tests, digits, bits)| (self.clause_of(columns, tests, digits), bits));
            let pays = |(clause, bits): &(ProgramClause, Bits)| {
                let newly = combinations
                    .iter()
                    .zip(&worth)
                    .filter(|(own, _)| has(bits, **own) && has(&covering.uncovered, **own));
                let price = self.conditions.size_of(columns, std::slice::from_ref(clause));
                !clause.tests.is_empty()
                    && newly.map(|(_, worth)| worth).sum::<f64>() > price as f64
            };
            match found.filter(pays) {
                Some((clause, bits)) => {
                    covering
                        .uncovered
                        .iter_mut()
                        .zip(bits)
                        .for_each(|(uncovered, covered)| *uncovered &= !covered);
                    clauses.push(clause);
                    failures = 0;
                }
                None => {
                    let covered =
                        rows_of[first_rule[row]].iter().map(|row| combinations[*row as usize]);
                    covered.for_each(|own| covering.uncovered[own / 64] &= !(1 << (own % 64)));
                    failures += 1;
                }
            }
        }
        (!clauses.is_empty())
            .then(|| clauses.into_iter().chain(rules.iter().cloned().map(Into::into)).collect())
    }

    fn clause_of(
        &self,
        columns: &[usize],
        tests: Vec<Test>,
        digits: Vec<Vec<bool>>,
    ) -> ProgramClause {
        let set = |(column, are_allowed): (&usize, Vec<bool>)| {
            ValueSet::from_iter(
                self.values[*column]
                    .iter()
                    .zip(are_allowed)
                    .filter(|(_, is_allowed)| *is_allowed)
                    .map(|(value, _)| *value),
            )
        };
        ProgramClause {
            rule: columns.iter().zip(digits).map(set).collect(),
            tests,
            calls: Vec::new(),
        }
    }
}

impl Covering<'_> {
    /// Its tests, the digits that it allows in each place, and all that it allows.
    fn clause(&mut self, seed: usize) -> Option<(Vec<Test>, Vec<Vec<bool>>, Bits)> {
        let space = self.space;
        let true_tests = Vec::from_iter(self.literals.iter().filter(|(_, bits)| has(bits, seed)));
        let of_place =
            |place: usize| space.fill(&[place], |digits| digits[0] == space.digit(seed, place));
        let mut values = Vec::from_iter((0..space.sizes.len()).map(of_place));
        let all = Vec::from_iter(true_tests.iter().map(|(_, bits)| bits).chain(&values));
        let mut chosen = self.search(&all)?;

        // Later literals may have made earlier ones needless. Values go first, since they are not as general.
        chosen.sort_unstable();
        for literal in chosen.clone().into_iter().rev() {
            let others = Vec::from_iter(chosen.iter().copied().filter(|own| *own != literal));
            if self.illegal_under(others.iter().map(|own| all[*own])).iter().all(|word| *word == 0)
            {
                chosen = others;
            }
        }

        // Each column that has the seed's value gets all others that bring in no illegal combination.
        let (tests, places) =
            chosen.split_at(chosen.partition_point(|literal| *literal < true_tests.len()));
        let places = Vec::from_iter(places.iter().map(|literal| literal - true_tests.len()));
        let tests = Vec::from_iter(tests.iter().map(|literal| true_tests[*literal]));
        let mut digits = Vec::from_iter(space.sizes.iter().map(|size| vec![true; *size]));
        for place in &places {
            let others = places.iter().filter(|own| *own != place).map(|own| &values[*own]);
            let illegal = self.illegal_under(tests.iter().map(|(_, bits)| bits).chain(others));
            for (word, bits) in illegal.into_iter().enumerate() {
                crate::sets::ones(&[bits])
                    .for_each(|bit| digits[*place][space.digit(64 * word + bit, *place)] = false);
            }
            values[*place] = space.fill(&[*place], |own| digits[*place][own[0]]);
        }
        let all =
            tests.iter().map(|(_, bits)| bits).chain(places.iter().map(|place| &values[*place]));
        let allowed = both(space.complement(&space.none()), all);
        Some((tests.into_iter().map(|(test, _)| test.clone()).collect(), digits, allowed))
    }

    fn illegal_under<'b>(&self, literals: impl Iterator<Item = &'b Bits>) -> Bits {
        both(self.illegal.clone(), literals)
    }

    /// Of the conjunctions that allow nothing illegal, the one with most uncovered rows that the beam comes by.
    fn search(&mut self, literals: &[&Bits]) -> Option<Vec<usize>> {
        let words = (0..)
            .zip(self.uncovered.iter().zip(&self.illegal))
            .map(|(place, (wanted, illegal))| Word { place, wanted: *wanted, illegal: *illegal });
        let start = Conjunction { literals: Vec::new(), words: words.collect() };
        let precision =
            |(wanted, illegal): (u32, u32)| (f64::from(wanted) / f64::from(wanted + illegal)).ln();
        let prior = precision(start.counts(None));
        let mut best = (0, None);
        let mut beam = vec![start];
        for _ in 0..MOST_LITERALS {
            let mut steps = Vec::new();
            for parent in &beam {
                self.steps =
                    self.steps.saturating_sub((parent.words.len() * literals.len()) as u64);
                let (_, illegal_before) = parent.counts(None);
                for (literal, bits) in literals.iter().enumerate() {
                    let counts @ (wanted, illegal) = parent.counts(Some(bits));
                    if illegal == 0 && wanted > best.0 {
                        best = (wanted, Some([&parent.literals[..], &[literal]].concat()));
                    } else if illegal > 0 && illegal < illegal_before {
                        // FOIL's gain.
                        steps.push((
                            f64::from(wanted) * (precision(counts) - prior),
                            counts,
                            parent,
                            literal,
                        ));
                    }
                }
            }
            steps.retain(|(_, (wanted, _), ..)| *wanted > best.0);
            steps.sort_by(|a, b| b.0.total_cmp(&a.0));
            // The same literals in another order have the same counts.
            steps.dedup_by_key(|(_, counts, ..)| *counts);
            beam = steps
                .iter()
                .take(BEAM)
                .map(|(_, _, parent, literal)| parent.with(*literal, literals[*literal]))
                .collect();
        }
        best.1
    }
}

fn both<'b>(mut bits: Bits, others: impl Iterator<Item = &'b Bits>) -> Bits {
    for other in others {
        bits.iter_mut().zip(other).for_each(|(own, word)| *own &= word);
    }
    bits
}

impl Conjunction {
    /// The uncovered rows and the illegal combinations that it allows, perhaps with one more literal.
    fn counts(&self, literal: Option<&Bits>) -> (u32, u32) {
        self.words.iter().fold((0, 0), |(wanted, illegal), word| {
            let mask = literal.map_or(u64::MAX, |bits| bits[word.place as usize]);
            (
                wanted + (word.wanted & mask).count_ones(),
                illegal + (word.illegal & mask).count_ones(),
            )
        })
    }

    fn with(&self, literal: usize, bits: &[u64]) -> Self {
        let narrowed = |word: &Word| {
            let mask = bits[word.place as usize];
            Word { wanted: word.wanted & mask, illegal: word.illegal & mask, ..*word }
        };
        let words = self.words.iter().map(narrowed).filter(|word| word.wanted | word.illegal != 0);
        Self { literals: [&self.literals[..], &[literal]].concat(), words: words.collect() }
    }
}
