//! One pass up the graph under some choices, which visits only what they have not cut off.

use std::cell::RefCell;

use smallvec::{SmallVec, smallvec};

use super::Plan;
use super::count::Count;
use super::graph::{Branch, Leaf, Node, Part, Sketch};
use crate::Choices;

/// What a pass works out for each node. `None` stands for no variant at all.
pub trait Measure {
    type Value: Clone;

    fn one(&self) -> Self::Value;
    fn with_leaf(&self, value: Self::Value, leaf: &Leaf) -> Option<Self::Value>;

    #[inline]
    fn of_leaves(&self, leaves: &[Leaf]) -> Option<Self::Value> {
        leaves.iter().try_fold(self.one(), |value, leaf| self.with_leaf(value, leaf))
    }

    fn both(&self, a: Self::Value, b: &Self::Value) -> Self::Value;
    fn either(&self, a: Self::Value, b: Self::Value) -> Self::Value;

    /// Has all attributes of which it wants only some values.
    fn sketch(&self) -> &Sketch;

    /// With all the variants of a node.
    fn with_whole(&self, value: Self::Value, node: &Node) -> Self::Value;

    /// Whether it wants all values of a leaf.
    fn takes_all(&self, _: &Leaf) -> bool {
        false
    }

    /// Whether one branch of a node is as good as all.
    const TAKES_FIRST: bool = false;
}

/// Some choices, ready for a pass.
pub struct Wish<'c> {
    choices: &'c Choices,
    sketch: Sketch,
}

impl<'c> Wish<'c> {
    pub fn of(choices: &'c Choices) -> Self {
        Self { choices, sketch: Sketch::of_choices(choices) }
    }

    fn takes_all(&self, leaf: &Leaf) -> bool {
        self.choices.wanted(leaf.attribute).is_none_or(|wanted| leaf.values.is_subset(&wanted))
    }
}

/// Counts the variants that agree with the choices, as `T`.
pub struct Counting<'c, T>(pub Wish<'c>, pub std::marker::PhantomData<T>);

impl<T: Count> Measure for Counting<'_, T> {
    type Value = T;

    fn one(&self) -> T {
        T::from(1u32)
    }

    fn with_leaf(&self, count: T, leaf: &Leaf) -> Option<T> {
        let wanted = self.0.choices.wanted(leaf.attribute);
        let size = wanted.map_or(leaf.size, |wanted| wanted.count_in(&leaf.values) as u32);
        (size > 0).then(|| count.times(&T::from(size)))
    }

    /// Most of a query's time goes here, and most queries have no range.
    #[inline]
    fn of_leaves(&self, leaves: &[Leaf]) -> Option<T> {
        let mut count = self.one();
        if !self.0.choices.ranges().is_empty() {
            return leaves.iter().try_fold(count, |count, leaf| self.with_leaf(count, leaf));
        }
        let singles = self.0.choices.singles();
        for leaf in leaves {
            match singles.get(leaf.attribute.index()) {
                Some(Some(chosen)) if !leaf.values.contains(*chosen) => return None,
                Some(Some(_)) => {}
                _ => count = count.times(&T::from(leaf.size)),
            }
        }
        Some(count)
    }

    fn sketch(&self) -> &Sketch {
        &self.0.sketch
    }

    #[inline]
    fn with_whole(&self, count: T, node: &Node) -> T {
        count.times_wide(&node.count)
    }

    fn takes_all(&self, leaf: &Leaf) -> bool {
        self.0.takes_all(leaf)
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
pub struct Fitting<'c, const FIRST: bool>(pub Wish<'c>);

impl<const FIRST: bool> Measure for Fitting<'_, FIRST> {
    type Value = ();
    const TAKES_FIRST: bool = FIRST;

    fn one(&self) {}

    #[inline]
    fn with_leaf(&self, (): (), leaf: &Leaf) -> Option<()> {
        self.0.choices.accepts(leaf.attribute, &leaf.values).then_some(())
    }

    fn sketch(&self) -> &Sketch {
        &self.0.sketch
    }

    #[inline]
    fn with_whole(&self, (): (), _: &Node) {}

    fn takes_all(&self, leaf: &Leaf) -> bool {
        self.0.takes_all(leaf)
    }

    fn both(&self, (): (), (): &()) {}

    fn either(&self, (): (), (): ()) {}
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
    ids: u32,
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
                ids: self.ids,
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
        let mut survey = Survey::new(self.ids);
        for (owner, branch) in self.alive.iter().rev() {
            if is_reached[*owner as usize] {
                branch.leaves.iter().for_each(&mut visit);
                for Part(node) in &branch.parts {
                    match self.place(node) {
                        Some(place) => is_reached[place] = true,
                        None => survey.add(node),
                    }
                }
            }
        }
        survey.finish(visit);
    }

    /// Where a node that it has met stands, unless it has taken all of that one. The root is at 0.
    #[inline]
    pub fn place(&self, node: &Node) -> Option<usize> {
        self.looks_into(node).then(|| self.places[node.id as usize] as usize)
    }

    /// By the place of each node, its branches that have a variant.
    pub fn live_branches(&self) -> Vec<Vec<&'p Branch>> {
        let mut branches = vec![Vec::new(); self.seen.len()];
        self.alive.iter().for_each(|(owner, branch)| branches[*owner as usize].push(*branch));
        branches
    }

    #[inline]
    fn looks_into(&self, node: &Node) -> bool {
        let is_cut = |hull: &Branch| !hull.leaves.iter().all(|leaf| self.measure.takes_all(leaf));
        node.sketch.meets(self.measure.sketch()) && node.hull.as_deref().is_none_or(is_cut)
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
        let mut value = self.measure.of_leaves(&branch.leaves)?;
        for part in &branch.parts {
            if !self.looks_into(&part.0) {
                value = self.measure.with_whole(value, &part.0);
                continue;
            }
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
        let is_met = |leaf| self.measure.with_leaf(self.measure.one(), leaf).is_some();
        if node.hull.as_deref().is_none_or(|hull| hull.leaves.iter().all(is_met)) {
            self.seen[place].1 =
                node.descending(|| self.either_of(place as u32, node.branches.iter()));
        }
        place
    }
}

/// A walk through all of some nodes, each once.
pub struct Survey<'p> {
    /// A bit by node number.
    seen: SmallVec<[u64; 32]>,
    waiting: SmallVec<[&'p Node; 32]>,
}

impl<'p> Survey<'p> {
    pub fn new(ids: u32) -> Self {
        Self { seen: smallvec![0; (ids as usize).div_ceil(64)], waiting: SmallVec::new() }
    }

    #[inline]
    pub fn add(&mut self, node: &'p Node) {
        let word = &mut self.seen[node.id as usize / 64];
        let bit = 1 << (node.id % 64);
        if *word & bit == 0 {
            *word |= bit;
            self.waiting.push(node);
        }
    }

    /// Visits their leaves, and counts their branches.
    #[inline]
    pub fn finish(&mut self, mut visit: impl FnMut(&Leaf)) -> usize {
        let mut branches = 0;
        while let Some(node) = self.waiting.pop() {
            branches += node.branches.len();
            for branch in node.outline() {
                branch.leaves.iter().for_each(&mut visit);
                branch.parts.iter().for_each(|part| self.add(&part.0));
            }
        }
        branches
    }
}
