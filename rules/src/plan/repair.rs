//! The least that would have to change for some choices to fit.
//!
//! One pass up the graph keeps the best few repairs of each node. A node's repairs share their
//! changes with those of its parts, and are dropped once its last parent has used them.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::Plan;
use super::admitted::Admitted;
use super::graph::{Branch, Leaf, Node, Sketch};
use crate::sets::cell_key;
use crate::{AttributeId, Choices, Kb, ValueId, ValueSet, interrupt};

/// The choices that a repair changes.
enum Changes {
    One(AttributeId, ValueId),
    Both(Rc<Changes>, Rc<Changes>),
}

struct Repair {
    changes: Rc<Changes>,
    len: usize,
    /// How far it moves the numbers and dates, each in about billionths of its grid.
    distance: u64,
    /// A bit for each attribute that it changes.
    attributes: SmallVec<[u64; 2]>,
    /// Of the changes, in any order. On a grid only the nearest value is worth offering, so all hash alike.
    hash: u64,
}

/// The fewest changes first. With none listed, the choices fit as they are.
type Repairs = Rc<[Rc<Repair>]>;

struct RepairSearch<'a> {
    kb: &'a Kb,
    choices: &'a Choices,
    /// Of the choices. A node that has none of them needs no repair.
    sketch: Sketch,
    kept: &'a [AttributeId],
    most: usize,
    unchanged: Repairs,
    /// By node number: how many branches have yet to use it, and its repairs until they have.
    nodes: Vec<(u32, Option<Option<Repairs>>)>,
}

impl Plan {
    /// Up to `most` ways to make the choices fit, the fewest changes first. None changes a choice
    /// that it could keep.
    pub fn repairs(&self, kb: &Kb, choices: &Choices, most: usize) -> Vec<Choices> {
        self.repairs_keeping(kb, choices, &[], most)
    }

    /// The same among those that leave the choices of some attributes as they are. There may be none.
    pub fn repairs_keeping(
        &self,
        kb: &Kb,
        choices: &Choices,
        kept: &[AttributeId],
        most: usize,
    ) -> Vec<Choices> {
        if self.fits(choices) {
            return vec![choices.clone()];
        }
        let nodes = vec![(0, None); self.ids as usize];
        let mut search = RepairSearch {
            kb,
            choices,
            sketch: Sketch::of_choices(choices),
            kept,
            most: most.max(1),
            unchanged: Rc::new([]),
            nodes,
        };
        self.tops().for_each(|top| search.count_uses(top));
        let regular = search.either_of(self.tops());
        let repairs = search.with_admitted(regular, &self.admitted).unwrap_or_default();
        let repaired = |repair: &Rc<Repair>| {
            let mut repaired = choices.clone();
            repair.changes.apply(&mut repaired);
            repaired
        };
        repairs.iter().map(repaired).collect()
    }
}

impl RepairSearch<'_> {
    /// Takes in the listed exceptions, the nearest first, for as long as one can be among the best.
    fn with_admitted(&self, mut best: Option<Repairs>, admitted: &Admitted) -> Option<Repairs> {
        let differing = |(columns, row): (&[AttributeId], &[ValueId])| {
            let cells = columns.iter().copied().zip(row.iter().copied());
            Vec::from_iter(
                cells.filter(|(id, value)| !self.choices.accepts(*id, &ValueSet::one(*value))),
            )
        };
        let rows = admitted
            .segments()
            .flat_map(|segment| segment.rows().map(|row| (&*segment.columns, row)));
        let mut changes: Vec<_> = rows.map(differing).collect();
        changes.retain(|change| change.iter().all(|(id, _)| !self.kept.contains(id)));
        changes.sort_by_key(Vec::len);
        for change in changes {
            interrupt::point();
            if best.as_ref().is_some_and(|best| {
                best.len() == self.most && best[self.most - 1].cost() <= (change.len(), 0)
            }) {
                break;
            }
            let each = change.into_iter().map(|(id, value)| self.one(id, value));
            let repairs: Repairs =
                each.reduce(|a, b| Repair::both(&a, &b)).into_iter().map(Rc::new).collect();
            best = Some(match best {
                Some(best) => self.either(best, repairs),
                None => repairs,
            });
        }
        best
    }

    fn count_uses(&mut self, branch: &Branch) {
        let sketch = self.sketch;
        for node in
            branch.parts.iter().map(|part| &part.0).filter(|node| node.sketch.meets(&sketch))
        {
            let (uses, _) = &mut self.nodes[node.id as usize];
            *uses += 1;
            if *uses == 1 {
                node.descending(|| node.branches.iter().for_each(|branch| self.count_uses(branch)));
            }
        }
    }

    /// `None` if each of its branches would change a choice that is to be kept.
    fn node(&mut self, node: &Node) -> Option<Repairs> {
        let known = self.nodes[node.id as usize].1.take();
        let repairs =
            known.unwrap_or_else(|| node.descending(|| self.either_of(node.branches.iter())));
        let (uses, kept) = &mut self.nodes[node.id as usize];
        *uses -= 1;
        if *uses > 0 {
            *kept = Some(repairs.clone());
        }
        repairs
    }

    fn either_of<'b>(&mut self, branches: impl Iterator<Item = &'b Branch>) -> Option<Repairs> {
        let mut best: Option<Repairs> = None;
        for branch in branches {
            interrupt::point();
            let Some(repairs) = self.branch(branch) else { continue };
            best = Some(match best {
                Some(best) => self.either(best, repairs),
                None => repairs,
            });
        }
        best
    }

    fn branch(&mut self, branch: &Branch) -> Option<Repairs> {
        let mut repairs = self.unchanged.clone();
        for leaf in
            branch.leaves.iter().filter(|leaf| !self.choices.accepts(leaf.attribute, &leaf.values))
        {
            if self.kept.contains(&leaf.attribute) {
                return None;
            }
            repairs = self.both(repairs, self.leaf(leaf));
        }
        let sketch = self.sketch;
        for part in branch.parts.iter().filter(|part| part.0.sketch.meets(&sketch)) {
            let of_part = self.node(&part.0)?;
            repairs = self.both(repairs, of_part);
        }
        Some(repairs)
    }

    fn leaf(&self, leaf: &Leaf) -> Repairs {
        let attribute = self.kb.attribute(leaf.attribute);
        let repair = |value| Rc::new(self.one(leaf.attribute, value));
        if !attribute.is_grid() {
            return attribute
                .sorted(&leaf.values)
                .into_iter()
                .take(self.most)
                .map(repair)
                .collect();
        }
        let ends =
            leaf.values.ranges().flat_map(|range| [*range.start(), *range.end()]).map(ValueId);
        let aim =
            self.choices.aim(leaf.attribute).and_then(|aim| aim.intersection(&leaf.values).first());
        ends.chain(aim)
            .min_by_key(|end| self.steps_to(leaf.attribute, *end))
            .into_iter()
            .map(repair)
            .collect()
    }

    /// From what was chosen on a grid.
    fn steps_to(&self, attribute: AttributeId, value: ValueId) -> u32 {
        let wanted =
            self.choices.aim(attribute).filter(ValueSet::is_on_grid).unwrap_or(ValueSet::EMPTY);
        let ends = wanted.ranges().flat_map(|range| [*range.start(), *range.end()]);
        ends.map(|end| end.abs_diff(value.0)).min().unwrap_or(0)
    }

    fn one(&self, attribute: AttributeId, value: ValueId) -> Repair {
        let mut attributes = smallvec![0; attribute.index() / 64 + 1];
        attributes[attribute.index() / 64] = 1 << (attribute.index() % 64);
        let hash = cell_key(attribute.index(), if value.is_on_grid() { 0 } else { value.0 });
        let steps = if value.is_on_grid() { self.steps_to(attribute, value) } else { 0 };
        let distance =
            (u64::from(steps) << 30) / self.kb.attribute(attribute).domain().len() as u64;
        Repair {
            changes: Rc::new(Changes::One(attribute, value)),
            len: 1,
            distance,
            attributes,
            hash,
        }
    }

    /// The two sides change different attributes, so no pair repeats or beats another.
    fn both(&self, a: Repairs, b: Repairs) -> Repairs {
        if a.is_empty() || b.is_empty() {
            return if a.is_empty() { b } else { a };
        }
        // The pair of the i-th and the j-th comes after i × j − 1 others, so few can be among the best.
        let partners = |(place, a)| b.iter().take(self.most / (place + 1)).map(move |b| (a, b));
        let mut pairs: Vec<(&Rc<Repair>, &Rc<Repair>)> =
            a.iter().enumerate().flat_map(partners).collect();
        pairs.sort_by_key(|(a, b)| (a.len + b.len, a.distance + b.distance));
        pairs.into_iter().take(self.most).map(|(a, b)| Rc::new(Repair::both(a, b))).collect()
    }

    fn either(&self, a: Repairs, b: Repairs) -> Repairs {
        if a.is_empty() || b.is_empty() {
            return self.unchanged.clone();
        }
        let mut all: Vec<&Rc<Repair>> = a.iter().chain(b.iter()).collect();
        all.sort_by_key(|repair| repair.cost());
        let mut best: Vec<Rc<Repair>> = Vec::new();
        for repair in all {
            if best.len() < self.most && !best.iter().any(|other| other.beats(repair)) {
                best.push(repair.clone());
            }
        }
        best.into()
    }
}

impl Repair {
    fn cost(&self) -> (usize, u64) {
        (self.len, self.distance)
    }

    fn both(a: &Self, b: &Self) -> Self {
        let (long, short) = if a.attributes.len() < b.attributes.len() { (b, a) } else { (a, b) };
        let mut attributes = long.attributes.clone();
        attributes.iter_mut().zip(&short.attributes).for_each(|(all, more)| *all |= more);
        let changes = Rc::new(Changes::Both(a.changes.clone(), b.changes.clone()));
        Self {
            changes,
            len: a.len + b.len,
            distance: a.distance + b.distance,
            attributes,
            hash: a.hash ^ b.hash,
        }
    }

    /// Whether it is the same as `other`, or changes only some of the attributes that `other` does.
    fn beats(&self, other: &Self) -> bool {
        let is_within = || {
            self.attributes.len() <= other.attributes.len()
                && self.attributes.iter().zip(&other.attributes).all(|(a, b)| a & !b == 0)
        };
        self.hash == other.hash || self.len < other.len && is_within()
    }
}

impl Changes {
    fn apply(&self, choices: &mut Choices) {
        let mut waiting = vec![self];
        while let Some(changes) = waiting.pop() {
            match changes {
                Changes::One(attribute, value) => choices.set(*attribute, Some(*value)),
                Changes::Both(a, b) => waiting.extend([&**a, &**b]),
            }
        }
    }
}
