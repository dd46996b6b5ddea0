//! One pass up the graph under some choices, which visits only what they have not cut off.

use std::cell::RefCell;

use num_bigint::BigUint;

use super::Plan;
use super::graph::{Branch, Leaf, Node, Outline};
use crate::Choices;

/// What a pass works out for each node. `None` stands for no variant at all.
pub trait Measure {
    type Value: Clone;

    fn one(&self) -> Self::Value;
    fn with_leaf(&self, value: Self::Value, leaf: &Leaf) -> Option<Self::Value>;
    fn both(&self, a: Self::Value, b: &Self::Value) -> Self::Value;
    fn either(&self, a: Self::Value, b: Self::Value) -> Self::Value;

    /// The value of a node, if its outline tells it.
    fn of_outline(&self, _: &Outline) -> Option<Self::Value> {
        None
    }
    /// Whether one branch of a node is as good as all.
    const TAKES_FIRST: bool = false;
}

/// Counts the variants that agree with the choices, as `T`.
pub struct Counting<'c, T>(pub &'c Choices, pub std::marker::PhantomData<T>);

pub trait Count: Clone + From<u32> + From<u64> + Into<BigUint> {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: &Self) -> Self;
}

/// For a plan whose total fits, since no count on the way can pass the total.
impl Count for u64 {
    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn times(self, other: &Self) -> Self {
        self * other
    }
}

/// It saturates, which tells that the count needs a wider type.
impl Count for u128 {
    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }

    fn times(self, other: &Self) -> Self {
        self.saturating_mul(*other)
    }
}

impl Count for BigUint {
    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn times(self, other: &Self) -> Self {
        self * other
    }
}

impl<T: Count> Measure for Counting<'_, T> {
    type Value = T;

    fn one(&self) -> T {
        T::from(1u32)
    }

    #[inline]
    fn with_leaf(&self, count: T, leaf: &Leaf) -> Option<T> {
        match self.0.get(leaf.attribute) {
            Some(chosen) => leaf.values.contains(chosen).then_some(count),
            None if self.0.ranges().is_empty() => Some(count.times(&T::from(leaf.size))),
            None => {
                let size = self
                    .0
                    .range(leaf.attribute)
                    .map_or(leaf.size, |range| range.count_in(&leaf.values) as u32);
                (size > 0).then(|| count.times(&T::from(size)))
            }
        }
    }

    fn of_outline(&self, outline: &Outline) -> Option<T> {
        is_untouched(outline, self.0).then(|| T::from(outline.count))
    }

    #[inline]
    fn both(&self, a: T, b: &T) -> T {
        a.times(b)
    }

    #[inline]
    fn either(&self, a: T, b: T) -> T {
        a.plus(b)
    }
}

/// Finds whether any variant agrees with the choices, stopping at the `FIRST` or not.
pub struct Fitting<'c, const FIRST: bool>(pub &'c Choices);

impl<const FIRST: bool> Measure for Fitting<'_, FIRST> {
    type Value = ();
    const TAKES_FIRST: bool = FIRST;

    fn one(&self) {}

    #[inline]
    fn with_leaf(&self, (): (), leaf: &Leaf) -> Option<()> {
        self.0.accepts(leaf.attribute, &leaf.values).then_some(())
    }

    fn of_outline(&self, outline: &Outline) -> Option<()> {
        is_untouched(outline, self.0).then_some(())
    }

    fn both(&self, (): (), (): &()) {}

    fn either(&self, (): (), (): ()) {}
}

fn is_untouched(outline: &Outline, choices: &Choices) -> bool {
    outline.hull.leaves.iter().all(|leaf| {
        choices.wanted(leaf.attribute).is_none_or(|wanted| leaf.values.is_subset(&wanted))
    })
}

thread_local! {
    /// By node number: the node's place in the pass that saw it last. A pass checks the place
    /// against its own list, so nothing has to be cleared between passes.
    static PLACES: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

pub struct Pass<'p, M: Measure> {
    measure: M,
    places: &'p mut [u32],
    /// Each node seen, with its value. The first entry stands for the root.
    seen: Vec<(u32, Option<M::Value>)>,
    /// The branches that have a variant, children first, each with the place of its node.
    alive: Vec<(u32, &'p Branch)>,
}

impl Plan {
    /// Runs a pass from some branches at the root, and lets `then` look at it.
    pub(super) fn fold<'b, M: Measure, R>(
        &self,
        tops: impl Iterator<Item = &'b Branch>,
        measure: M,
        then: impl FnOnce(Option<M::Value>, &Pass<M>) -> R,
    ) -> R {
        PLACES.with_borrow_mut(|places| {
            if places.len() < self.ids as usize {
                places.resize(self.ids as usize, 0);
            }
            let room = self.branches.min(512);
            let mut pass = Pass {
                measure,
                places,
                seen: Vec::with_capacity(room),
                alive: Vec::with_capacity(room),
            };
            pass.seen.push((u32::MAX, None));
            let value = pass.either_of(0, tops.map(|top| -> &Branch { top }));
            then(value, &pass)
        })
    }
}

impl<'p, M: Measure> Pass<'p, M> {
    /// Visits the leaves of every branch that is part of a variant.
    pub fn descend(&self, mut visit: impl FnMut(&Leaf)) {
        let mut is_reached = vec![false; self.seen.len()];
        is_reached[0] = true;
        for (owner, branch) in self.alive.iter().rev() {
            if is_reached[*owner as usize] {
                branch.leaves.iter().for_each(&mut visit);
                for part in &branch.parts {
                    is_reached[self.place(&part.0)] = true;
                }
            }
        }
    }

    pub fn alive_count(&self) -> usize {
        self.alive.len()
    }

    /// Where a node that it has seen stands. The root is at 0.
    pub fn place(&self, node: &Node) -> usize {
        self.places[node.id as usize] as usize
    }

    /// By the place of each node, its branches that have a variant, or the hull of them all.
    pub fn live_branches(&self) -> Vec<Vec<&'p Branch>> {
        let mut branches = vec![Vec::new(); self.seen.len()];
        self.alive.iter().for_each(|(owner, branch)| branches[*owner as usize].push(*branch));
        branches
    }

    #[inline]
    fn either_of(
        &mut self,
        owner: u32,
        branches: impl Iterator<Item = &'p Branch>,
    ) -> Option<M::Value> {
        let mut total = None;
        for branch in branches {
            let Some(value) = self.branch(branch) else { continue };
            if M::TAKES_FIRST {
                return Some(value);
            }
            self.alive.push((owner, branch));
            total = Some(match total {
                Some(total) => self.measure.either(total, value),
                None => value,
            });
        }
        total
    }

    #[inline]
    fn branch(&mut self, branch: &'p Branch) -> Option<M::Value> {
        let mut value = self.measure.one();
        for leaf in &branch.leaves {
            value = self.measure.with_leaf(value, leaf)?;
        }
        for part in &branch.parts {
            let known = self.places[part.0.id as usize] as usize;
            let is_seen = self.seen.get(known).is_some_and(|(id, _)| *id == part.0.id);
            let place = if is_seen { known } else { self.node(&part.0) };
            value = self.measure.both(value, self.seen[place].1.as_ref()?);
        }
        Some(value)
    }

    fn node(&mut self, node: &'p Node) -> usize {
        let place = self.seen.len();
        self.places[node.id as usize] = place as u32;
        self.seen.push((node.id, None));
        self.seen[place].1 = match &node.outline {
            None => self.either_of(place as u32, node.branches.iter()),
            Some(outline) => self.outlined(place as u32, node, outline),
        };
        place
    }

    #[inline(never)]
    fn outlined(&mut self, place: u32, node: &'p Node, outline: &'p Outline) -> Option<M::Value> {
        if let Some(value) = self.measure.of_outline(outline) {
            self.alive.push((place, &outline.hull));
            return Some(value);
        }
        for leaf in &outline.hull.leaves {
            self.measure.with_leaf(self.measure.one(), leaf)?;
        }
        self.either_of(place, node.branches.iter())
    }
}
