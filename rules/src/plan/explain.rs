//! Why some choices do not fit, and the least that would have to change.

use smallvec::SmallVec;

use super::Plan;
use super::fold::Measure;
use super::graph::Leaf;
use crate::{AttributeId, Choices, Kb, ValueId};

/// The choices that a repair changes, by attribute.
type Changes = SmallVec<[(AttributeId, ValueId); 4]>;

impl Plan {
    /// Some of the choices that do not fit together, though they would without any one of them.
    /// `None` if all fit. It is empty when the product has no legal variant.
    pub fn conflict(&self, kb: &Kb, choices: &Choices) -> Option<Choices> {
        if self.fits(choices) {
            return None;
        }
        let mut conflict = choices.clone();
        for (attribute, value) in choices.iter(kb) {
            conflict.set(attribute, None);
            if self.fits(&conflict) {
                conflict.set(attribute, Some(value));
            }
        }
        Some(conflict)
    }

    /// Up to `most` ways to make the choices fit, the fewest changes first. None changes a choice
    /// that it could keep.
    pub fn repairs(&self, kb: &Kb, choices: &Choices, most: usize) -> Vec<Choices> {
        let repairs =
            self.fold(0, Repairing { kb, choices, most }, |repairs, _| repairs.unwrap_or_default());
        let repaired = |changes: Changes| {
            let mut repaired = choices.clone();
            changes.into_iter().for_each(|(attribute, value)| repaired.set(attribute, Some(value)));
            repaired
        };
        repairs.into_iter().map(repaired).collect()
    }
}

struct Repairing<'a> {
    kb: &'a Kb,
    choices: &'a Choices,
    most: usize,
}

type Repairs = SmallVec<[Changes; 1]>;

impl Repairing<'_> {
    fn best(&self, mut all: Repairs) -> Repairs {
        all.sort_by_key(Changes::len);
        let mut best = Repairs::new();
        for changes in all {
            let is_changed =
                |(attribute, _): &(AttributeId, _)| changes.iter().any(|(a, _)| a == attribute);
            let beats = |other: &Changes| {
                *other == changes || other.len() < changes.len() && other.iter().all(is_changed)
            };
            if best.len() < self.most && !best.iter().any(beats) {
                best.push(changes);
            }
        }
        best
    }
}

fn is_nothing(repairs: &Repairs) -> bool {
    repairs.first().is_some_and(Changes::is_empty)
}

impl Measure for Repairing<'_> {
    type Value = Repairs;

    fn one(&self) -> Repairs {
        Repairs::from_buf([Changes::new()])
    }

    #[inline]
    fn with_leaf(&self, repairs: Repairs, leaf: &Leaf) -> Option<Repairs> {
        if self.choices.get(leaf.attribute).is_none_or(|chosen| leaf.values.contains(chosen)) {
            return Some(repairs);
        }
        let values =
            self.kb.attribute(leaf.attribute).sorted(&leaf.values).into_iter().take(self.most);
        Some(self.both(
            repairs,
            &values.map(|value| Changes::from_slice(&[(leaf.attribute, value)])).collect(),
        ))
    }

    fn both(&self, a: Repairs, b: &Repairs) -> Repairs {
        if is_nothing(b) {
            return a;
        }
        // The two sides change different attributes, so no pair repeats or beats another.
        let mut pairs: SmallVec<[_; 32]> =
            a.iter().flat_map(|a| b.iter().map(move |b| (a, b))).collect();
        pairs.sort_by_key(|(a, b)| a.len() + b.len());
        let joined = |(a, b): (&Changes, &Changes)| {
            let mut changes: Changes = a.iter().chain(b).copied().collect();
            changes.sort_unstable();
            changes
        };
        pairs.into_iter().take(self.most).map(joined).collect()
    }

    fn either(&self, mut a: Repairs, b: Repairs) -> Repairs {
        if is_nothing(&a) {
            return a;
        }
        a.extend(b);
        self.best(a)
    }
}
