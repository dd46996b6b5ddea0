//! What can still be chosen, and in how many ways.

use std::marker::PhantomData;

use num_bigint::BigUint;

use super::Plan;
use super::fold::{Count, Counting, Fitting, Measure};
use crate::sets::Gathering;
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
        match self.count().bits() {
            _ if choices.is_empty() => (*self.whole).clone(),
            ..=64 => self.options_as::<u64>(0, kb, choices),
            65..=128 => self.options_as::<u128>(0, kb, choices),
            _ => self.options_as::<BigUint>(0, kb, choices),
        }
    }

    /// What the last branch at the root offers, when nothing is chosen.
    pub(super) fn options_of_last_root(&self, kb: &Kb) -> Options {
        let (last, choices) = (self.roots.len() - 1, Choices::none(kb));
        let options = self.options_as::<u128>(last, kb, &choices);
        if options.count == u128::MAX.into() {
            self.options_as::<BigUint>(last, kb, &choices)
        } else {
            options
        }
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
        self.gather(0, Fitting::<false>(choices), kb, choices).1
    }

    fn options_as<T: Count>(&self, first: usize, kb: &Kb, choices: &Choices) -> Options {
        let (count, values) = self.gather(first, Counting::<T>(choices, PhantomData), kb, choices);
        Options { count: count.map_or(BigUint::ZERO, T::into), values }
    }

    #[inline]
    fn gather<M: Measure>(
        &self,
        first: usize,
        measure: M,
        kb: &Kb,
        choices: &Choices,
    ) -> (Option<M::Value>, Vec<ValueSet>) {
        let mut found = vec![Gathering::default(); kb.attribute_count()];
        let total = self.fold(first, measure, |total, pass| {
            pass.descend(|leaf| found[leaf.attribute.index()].add(&leaf.values));
            total
        });
        let values = |(id, found): (u32, Gathering)| match choices.get(AttributeId(id)) {
            Some(chosen) if total.is_some() => ValueSet::one(chosen),
            _ => found.finish(),
        };
        let values = (0..).zip(found).map(values).collect();
        (total, values)
    }
}
