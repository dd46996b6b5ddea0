//! What can still be chosen, and in how many ways.

use std::marker::PhantomData;

use num_bigint::BigUint;

use super::Plan;
use super::count::{Count, Wide};
use super::fold::{Counting, Fitting, Measure, Survey, Wish};
use super::graph::{Branch, Leaf};
use super::segment::Segment;
use crate::sets::Gatherings;
use crate::{AttributeId, Choices, Kb, ValueSet};

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The legal variants that agree with the choices.
    pub count: BigUint,
    values: Vec<ValueSet>,
}

impl Options {
    pub(super) fn none(kb: &Kb) -> Self {
        Self { count: BigUint::ZERO, values: vec![ValueSet::EMPTY; kb.attribute_count()] }
    }

    /// The options of two sets of variants that have none in common.
    pub(super) fn plus(&self, other: &Self) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(a, b)| a.union(b)).collect();
        Self { count: &self.count + &other.count, values }
    }

    /// Adds some variants that it does not have.
    pub(super) fn add(&mut self, segment: &Segment) {
        self.count += segment.len();
        for (id, listed) in segment.listed() {
            self.values[id.index()] = self.values[id.index()].union(listed);
        }
    }

    /// The values that those variants have. A chosen attribute has its choice.
    pub fn values(&self, attribute: AttributeId) -> &ValueSet {
        &self.values[attribute.index()]
    }

    /// The first question that still offers a choice.
    pub fn next(&self, kb: &Kb) -> Option<AttributeId> {
        kb.questions().iter().copied().find(|id| self.values(*id).len() > 1)
    }
}

impl Plan {
    pub fn options(&self, kb: &Kb, choices: &Choices) -> Options {
        let mut options = match self.count().bits() {
            _ if choices.is_empty() => return (*self.whole).clone(),
            ..=64 => self.options_as::<u64>(self.tops(), kb, choices),
            65..=128 => self.options_as::<u128>(self.tops(), kb, choices),
            _ => self.options_as::<Wide>(self.tops(), kb, choices),
        };
        options.count += self.gather_admitted(kb, choices, &mut options.values);
        options
    }

    /// What some branches offer when nothing is chosen, and how many branches lie at and below them.
    pub(super) fn options_of(&self, kb: &Kb, tops: &[Branch]) -> (Options, usize) {
        let mut found = Gatherings::new(kb.attribute_count());
        let mut gather = |leaf: &Leaf| found.add(leaf.attribute.index(), &leaf.values);
        let mut survey = Survey::new(self.ids);
        for top in tops {
            top.leaves.iter().for_each(&mut gather);
            top.parts.iter().for_each(|part| survey.add(&part.0));
        }
        let branches = tops.len() + survey.finish(gather);
        let count = tops.iter().map(|top| BigUint::from(top.count())).sum();
        (Options { count, values: found.finish() }, branches)
    }

    /// Adds the values of the listed exceptions that agree with the choices, and counts them.
    #[inline]
    fn gather_admitted(&self, kb: &Kb, choices: &Choices, values: &mut [ValueSet]) -> usize {
        let mut count = 0;
        for matches in self.admitted.agreeing(choices) {
            matches.gather(values, |id| choices.get(id).is_none());
            count += matches.count;
        }
        if count > 0 {
            choices.iter(kb).for_each(|(id, chosen)| values[id.index()] = ValueSet::one(chosen));
        }
        count
    }

    /// The values that a chosen attribute could have instead, with all other choices kept.
    pub fn alternatives(&self, kb: &Kb, choices: &Choices, attribute: AttributeId) -> ValueSet {
        crate::interrupt::point();
        let mut others = choices.clone();
        others.set(attribute, None);
        self.possible(kb, &others).swap_remove(attribute.index())
    }

    /// The values of [`options`](Self::options) by attribute, without the work of counting.
    pub(crate) fn possible(&self, kb: &Kb, choices: &Choices) -> Vec<ValueSet> {
        if choices.is_empty() {
            return self.whole.values.clone();
        }
        let (_, mut values) =
            self.gather(self.tops(), Fitting::<false>(Wish::of(choices)), kb, choices);
        self.gather_admitted(kb, choices, &mut values);
        values
    }

    fn options_as<'b, T: Count>(
        &self,
        tops: impl Iterator<Item = &'b Branch>,
        kb: &Kb,
        choices: &Choices,
    ) -> Options {
        let (count, values) =
            self.gather(tops, Counting::<T>(Wish::of(choices), PhantomData), kb, choices);
        Options { count: count.map_or(BigUint::ZERO, T::into), values }
    }

    #[inline]
    fn gather<'b, M: Measure>(
        &self,
        tops: impl Iterator<Item = &'b Branch>,
        measure: M,
        kb: &Kb,
        choices: &Choices,
    ) -> (Option<M::Value>, Vec<ValueSet>) {
        let mut found = Gatherings::new(kb.attribute_count());
        let total = self.fold(tops, measure, |total, pass| {
            pass.descend(|leaf| found.add(leaf.attribute.index(), &leaf.values));
            total
        });
        let mut values = found.finish();
        for (set, chosen) in values.iter_mut().zip(choices.singles()).filter(|_| total.is_some()) {
            if let Some(chosen) = chosen {
                *set = ValueSet::one(*chosen);
            }
        }
        for (id, range) in choices.ranges() {
            values[id.index()] = values[id.index()].intersection(range);
        }
        (total, values)
    }
}
