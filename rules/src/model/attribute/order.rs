//! The two orders of an attribute's values. People see them as the files gave them. Rules follow the canonical
//! order, which depends on the values and the schema alone.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use super::Attribute;
use crate::spelling::natural_order;
use crate::text::date;
use crate::text::number::Decimal;
use crate::{ValueId, ValueSet};

/// A domain in one order. Each part is made at its first use.
#[derive(Clone, Debug, Default)]
pub(super) struct Sequence {
    values: OnceLock<Arc<[ValueId]>>,
    ranks: OnceLock<Arc<[u32]>>,
}

impl From<Vec<ValueId>> for Sequence {
    fn from(values: Vec<ValueId>) -> Self {
        Self { values: OnceLock::from(Arc::from(values)), ranks: OnceLock::new() }
    }
}

/// The place of each value of a domain in an order.
#[derive(Clone, Copy)]
pub(crate) enum Ranking<'a> {
    Listed { ranks: &'a [u32], ordered: &'a [ValueId] },
    Grid { first: u32 },
}

impl Ranking<'_> {
    #[inline]
    pub fn rank(self, value: ValueId) -> u32 {
        match self {
            Self::Listed { ranks, .. } => ranks[value.index()],
            Self::Grid { first } => value.0.wrapping_sub(first),
        }
    }

    #[inline]
    pub fn value(self, rank: u32) -> ValueId {
        match self {
            Self::Listed { ordered, .. } => ordered[rank as usize],
            Self::Grid { first } => ValueId(first + rank),
        }
    }
}

impl Attribute {
    /// The domain in its declared order or, if undeclared, in that of the files. Numbers and dates ascend.
    pub fn ordered(&self) -> &[ValueId] {
        if self.is_canonical() {
            return self.canonical();
        }
        self.shown.values.get_or_init(|| {
            let placed: ValueSet = self.placed.iter().copied().collect();
            let first = self.canonical().iter().filter(|value| !placed.contains(**value));
            let last = self.placed.iter().filter(|value| self.domain.contains(**value));
            first.chain(last).copied().collect()
        })
    }

    /// The domain in its declared order or, if undeclared, in natural order.
    pub(crate) fn canonical(&self) -> &[ValueId] {
        self.canonical.values.get_or_init(|| self.domain.iter().collect())
    }

    /// Whether the files decide the order of its values.
    pub fn takes_order_from_files(&self) -> bool {
        !self.is_closed() && self.scale.is_none()
    }

    fn is_canonical(&self) -> bool {
        self.placed.is_empty() || !self.takes_order_from_files()
    }

    /// Whether each value is a plain number or date, though the schema gives no type.
    pub fn has_only_amounts(&self) -> bool {
        let is_amount = |text: &str| {
            Decimal::parse(text).is_some()
                || date::parse(text).is_ok_and(|day| date::write(day) == text)
        };
        self.canonical().iter().all(|value| is_amount(self.text(*value)))
    }

    /// Whether the values that both have are in the same order, as far as files decide it. The two need not
    /// share their numbers.
    pub(crate) fn has_order_of(&self, other: &Self) -> bool {
        let are_both_open = self.takes_order_from_files() && other.takes_order_from_files();
        if !are_both_open || self.is_canonical() && other.is_canonical() {
            return true;
        }
        let ranking = self.ranking();
        let shared = self.in_order_of(other).filter(|value| self.domain.contains(*value));
        shared.map(|value| ranking.rank(value)).is_sorted()
    }

    /// Its own numbers for the values of another, in that one's order.
    pub(crate) fn in_order_of(&self, other: &Self) -> impl Iterator<Item = ValueId> {
        other.ordered().iter().filter_map(|value| self.id(other.text(*value)))
    }

    /// The values that follow all others, in their order. One that leaves the domain keeps its place.
    pub(crate) fn placed(&self) -> &[ValueId] {
        &self.placed
    }

    /// Moves values behind all others. With `is_whole`, those others return to the canonical order.
    pub(crate) fn place(&mut self, values: &[ValueId], is_whole: bool) {
        let moved: ValueSet = values.iter().copied().collect();
        let staying = self.placed.iter().filter(|value| !is_whole && !moved.contains(**value));
        self.placed = staying.chain(values).copied().collect();
        self.shown = Sequence::default();
    }

    pub(crate) fn ranking(&self) -> Ranking<'_> {
        if self.is_canonical() {
            return self.canonical_ranking();
        }
        self.ranking_of(&self.shown, self.ordered())
    }

    pub(crate) fn canonical_ranking(&self) -> Ranking<'_> {
        match self.grid() {
            Some(grid) => Ranking::Grid { first: *grid.numbers().start() },
            None => self.ranking_of(&self.canonical, self.canonical()),
        }
    }

    fn ranking_of<'a>(&self, sequence: &'a Sequence, ordered: &'a [ValueId]) -> Ranking<'a> {
        let ranks = sequence.ranks.get_or_init(|| {
            let mut ranks = vec![0; self.dictionary.len()];
            (0..).zip(ordered).for_each(|(rank, value)| ranks[value.index()] = rank);
            ranks.into()
        });
        Ranking::Listed { ranks, ordered }
    }

    /// The values of a set in the order of [`ordered`](Self::ordered).
    pub fn sorted(&self, set: &ValueSet) -> Vec<ValueId> {
        self.sorted_by(set, Self::ranking)
    }

    pub(crate) fn canonically_sorted(&self, set: &ValueSet) -> Vec<ValueId> {
        self.sorted_by(set, Self::canonical_ranking)
    }

    fn sorted_by(&self, set: &ValueSet, ranking: fn(&Self) -> Ranking) -> Vec<ValueId> {
        let mut values: Vec<ValueId> = set.iter().collect();
        if values.len() < 2 || self.is_grid() {
            return values;
        }
        if !set.is_subset(&self.domain) {
            return self.naturally(values);
        }
        let ranking = ranking(self);
        values.sort_unstable_by_key(|value| ranking.rank(*value));
        values
    }

    /// The [spans](Self::spans) of a set of a rule.
    pub(crate) fn canonical_spans(&self, set: &ValueSet) -> Vec<Cow<'_, str>> {
        if self.is_grid() {
            return self.spans(set);
        }
        self.canonically_sorted(set).into_iter().map(|value| self.text(value).into()).collect()
    }

    /// The first so many values of a set of the domain.
    pub(crate) fn first_of(&self, set: &ValueSet, count: usize) -> ValueSet {
        match (self.is_grid(), set.nth(count)) {
            (_, None) => set.clone(),
            (true, Some(next)) => set.intersection(&ValueSet::range(0..=next.0 - 1)),
            (false, _) => self
                .ordered()
                .iter()
                .copied()
                .filter(|value| set.contains(*value))
                .take(count)
                .collect(),
        }
    }

    /// The values of the domain that follow one.
    pub(crate) fn after(&self, value: ValueId) -> ValueSet {
        match self.is_grid() {
            true => self.domain.difference(&ValueSet::range(0..=value.0)),
            false => self.ordered().iter().copied().rev().take_while(|own| *own != value).collect(),
        }
    }

    /// Numbers and dates ascend, and text is in natural order.
    fn compare(&self, a: ValueId, b: ValueId) -> Ordering {
        self.amount(a).cmp(&self.amount(b)).then_with(|| natural_order(self.text(a), self.text(b)))
    }

    pub(super) fn naturally(&self, mut values: Vec<ValueId>) -> Vec<ValueId> {
        if self.scale.is_some() {
            values.sort_by_cached_key(|value| self.amount(*value));
            return values;
        }
        let mut named: Vec<_> = values.into_iter().map(|value| (self.text(value), value)).collect();
        named.sort_by(|a, b| natural_order(a.0, b.0));
        named.into_iter().map(|(_, value)| value).collect()
    }

    /// Sets the domain of an attribute that is not closed.
    pub(crate) fn set_domain(&mut self, domain: ValueSet) {
        let arrivals = self.naturally(domain.difference(&self.domain).iter().collect());
        let mut staying = self.canonical().to_vec();
        if self.domain.len() + arrivals.len() > domain.len() {
            staying.retain(|value| domain.contains(*value));
        }
        let mut merged = Vec::with_capacity(domain.len());
        let mut rest = staying.as_slice();
        for arrival in arrivals {
            let earlier = rest.partition_point(|value| self.compare(*value, arrival).is_lt());
            merged.extend_from_slice(&rest[..earlier]);
            merged.push(arrival);
            rest = &rest[earlier..];
        }
        merged.extend_from_slice(rest);
        self.domain = domain;
        self.canonical = merged.into();
        self.shown = Sequence::default();
    }
}
