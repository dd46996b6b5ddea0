//! The variants that agree with some choices, in the order of the questions and of their values.
//!
//! The graph has an order of its own. So the variants are cut, question by question, into ranges
//! that are small enough to list in that order and then sort.

use super::Plan;
use super::fold::{Measure, Pass};
use super::graph::{Leaf, Node, SHALLOW, Sketch};
use super::lister::Lister;
use super::segment::Matches;
use crate::sets::Gatherings;
use crate::{AttributeId, Choices, Kb, ValueId, ValueSet, interrupt};

/// Batches grow up to about this many values.
const BATCH_CELLS: usize = 1 << 18;

impl Plan {
    /// Each variant once. With `after`, a whole variant, it starts behind that one, so a page can
    /// follow the last even if the kb has changed in between.
    pub fn variants<'a>(
        &'a self,
        kb: &'a Kb,
        choices: &Choices,
        after: Option<&Choices>,
    ) -> impl Iterator<Item = Choices> + use<'a> {
        let mut walk = Walk::new(kb, choices, after);
        let variants = move |batch: Vec<ValueId>| {
            let rows = batch.chunks_exact(kb.questions().len());
            rows.map(|row| Choices::of_row(kb, kb.questions(), row)).collect::<Vec<_>>()
        };
        std::iter::from_fn(move || walk.next_batch(self, kb)).flat_map(variants)
    }

    /// Some variant that the restrictions allow. They are not equally likely.
    pub fn any_variant(&self, kb: &Kb, rng: &mut fastrand::Rng) -> Option<Choices> {
        let mut variant = Choices::none(kb);
        self.roots.front()?.choose(&mut variant, &mut |count| rng.usize(..count));
        Some(variant)
    }

    /// One that takes the first value at each decision. So it has few options, and few constraints bear on it.
    pub(crate) fn plain_variant(&self, kb: &Kb) -> Option<Choices> {
        let mut variant = Choices::none(kb);
        self.roots.front()?.choose(&mut variant, &mut |_| 0);
        Some(variant)
    }

    /// The first legal variant that agrees with the choices. Each default that fits, in the order of the questions,
    /// counts as one more choice.
    pub fn complete(&self, kb: &Kb, choices: &Choices) -> Option<Choices> {
        let mut choices = choices.clone();
        for id in kb.questions().iter().copied() {
            let attribute = kb.attribute(id);
            let default =
                attribute.declaration().and_then(|own| attribute.find(&own.default.as_ref()?.0));
            let Some(default) = default.filter(|value| choices.accepts(id, &ValueSet::one(*value)))
            else {
                continue;
            };
            let mut with_default = choices.clone();
            with_default.set(id, Some(default));
            if self.fits(&with_default) {
                choices = with_default;
            }
        }
        self.variants(kb, &choices, None).next()
    }
}

/// A place among the variants. Give it the same plan and kb at each step.
pub struct Walk {
    /// By attribute, the values of the present range. `None` is any.
    range: Vec<Option<ValueSet>>,
    /// What each narrowing of the range has replaced.
    trail: Vec<(AttributeId, Option<ValueSet>)>,
    /// The ranges yet to come, the next one last: a length of the trail, and one more narrowing.
    later: Vec<(usize, AttributeId, ValueSet)>,
    is_range_listed: bool,
    batch_size: u64,
}

enum WalkStep {
    /// The ranks of the values of each variant, in no order.
    Listed(Vec<u32>),
    /// There are so many variants, with these values by attribute.
    TooMany(u64, Vec<ValueSet>),
}

impl Walk {
    pub fn new(kb: &Kb, choices: &Choices, after: Option<&Choices>) -> Self {
        let ids = (0..kb.attribute_count() as u32).map(AttributeId);
        let mut walk = Self {
            range: ids.map(|id| choices.wanted(id)).collect(),
            trail: Vec::new(),
            later: Vec::new(),
            is_range_listed: after.is_some(),
            batch_size: 4,
        };
        for (id, last) in after.into_iter().flat_map(|after| after.iter(kb)) {
            let later = kb.attribute(id).after(last);
            walk.split(id, walk.within(id, ValueSet::one(last)), walk.within(id, later));
        }
        walk
    }

    /// Starts with a batch of about so many variants, which spares the passes for the small ones.
    pub fn expecting(self, kb: &Kb, variants: u64) -> Self {
        Self {
            batch_size: variants.saturating_mul(2).min(largest_batch(kb)).max(self.batch_size),
            ..self
        }
    }

    /// The next variants one after another, each with a value for each question.
    pub fn next_batch(&mut self, plan: &Plan, kb: &Kb) -> Option<Vec<ValueId>> {
        loop {
            interrupt::point();
            if self.is_range_listed {
                self.take_next_range()?;
            }
            if self.has_many_open(kb) {
                self.narrow_to_first(plan, kb);
            }
            // The plan knows the options of its whole range, which would take the longest pass.
            let whole = u64::try_from(plan.count()).unwrap_or(u64::MAX);
            if whole > self.batch_size && self.range.iter().all(Option::is_none) {
                self.narrow(kb, whole, plan.possible(kb, &Choices::none(kb)));
                continue;
            }
            let admitted: Vec<Matches> =
                plan.admitted.matching(|id| self.range[id.index()].clone()).collect();
            let step = plan.fold(plan.tops(), Within::new(&self.range), |count, pass| {
                let count = admitted.iter().fold(count.unwrap_or(0), |count, more| {
                    count.saturating_add(more.count as u64)
                });
                (count > 0).then(|| self.look_at(kb, count, pass, &admitted))
            });
            self.is_range_listed = !matches!(step, Some(WalkStep::TooMany(..)));
            match step {
                None => {}
                Some(WalkStep::TooMany(count, values)) => self.narrow(kb, count, values),
                Some(WalkStep::Listed(ranks)) => {
                    self.batch_size = (2 * self.batch_size).min(largest_batch(kb));
                    return Some(in_order(kb, &ranks));
                }
            }
        }
    }

    fn has_many_open(&self, kb: &Kb) -> bool {
        let is_open =
            |id: &&AttributeId| self.range[id.index()].as_ref().is_none_or(|range| range.len() > 1);
        kb.questions().len() > 2 * SHALLOW
            && kb.questions().iter().filter(is_open).nth(2 * SHALLOW).is_some()
    }

    /// Narrowing takes a pass for each question. One pass finds the first variant, and so all those narrowings.
    fn narrow_to_first(&mut self, plan: &Plan, kb: &Kb) {
        let mut choices = Choices::none(kb);
        for id in kb.questions() {
            match &self.range[id.index()] {
                Some(range) if range.is_empty() => return,
                Some(range) => choices.set_range(*id, range.clone()),
                None => {}
            }
        }
        let Some(first) = plan.first(kb, &choices) else { return };
        let possible = plan.possible(kb, &choices);
        for (id, value) in first.iter(kb) {
            let later = kb.attribute(id).after(value).intersection(&possible[id.index()]);
            self.split(id, ValueSet::one(value), later);
        }
    }

    fn look_at(&self, kb: &Kb, count: u64, pass: &Pass<Within>, admitted: &[Matches]) -> WalkStep {
        if count > self.batch_size {
            let mut values = Gatherings::new(kb.attribute_count());
            pass.descend(|leaf| values.add(leaf.attribute.index(), &leaf.values));
            let mut values = values.finish();
            admitted.iter().for_each(|matches| matches.gather(&mut values, |_| true));
            return WalkStep::TooMany(count, values);
        }
        let mut ranks = Lister::list(kb, &self.range, pass);
        for matches in admitted {
            let places = crate::model::sieve::places(kb.questions(), matches.columns());
            for row in matches.rows() {
                let rank = |(id, place): (&AttributeId, &usize)| {
                    kb.attribute(*id).ranking().rank(row[*place])
                };
                ranks.extend(kb.questions().iter().zip(&places).map(rank));
            }
        }
        WalkStep::Listed(ranks)
    }

    /// Keeps the first values of the first question that has several: about a batch's worth.
    fn narrow(&mut self, kb: &Kb, count: u64, values: Vec<ValueSet>) {
        let open = |id: &AttributeId| {
            let values = self.within(*id, values[id.index()].clone());
            (values.len() > 1).then_some((*id, values))
        };
        let (id, values) = kb.questions().iter().find_map(open).expect("the variants differ");
        let share = (self.batch_size * values.len() as u64 / count).max(1);
        let first = kb.attribute(id).first_of(&values, share as usize);
        let rest = values.difference(&first);
        self.split(id, first, rest);
    }

    fn split(&mut self, attribute: AttributeId, first: ValueSet, rest: ValueSet) {
        if !rest.is_empty() {
            self.later.push((self.trail.len(), attribute, rest));
        }
        let old = self.range[attribute.index()].replace(first);
        self.trail.push((attribute, old));
    }

    fn take_next_range(&mut self) -> Option<()> {
        let (depth, attribute, values) = self.later.pop()?;
        for (attribute, old) in self.trail.drain(depth..).rev() {
            self.range[attribute.index()] = old;
        }
        self.split(attribute, values, ValueSet::EMPTY);
        Some(())
    }

    fn within(&self, attribute: AttributeId, values: ValueSet) -> ValueSet {
        self.range[attribute.index()]
            .as_ref()
            .map(|own| own.intersection(&values))
            .unwrap_or(values)
    }
}

fn largest_batch(kb: &Kb) -> u64 {
    (BATCH_CELLS / kb.questions().len().max(1)).max(4) as u64
}

fn in_order(kb: &Kb, ranks: &[u32]) -> Vec<ValueId> {
    let mut rows: Vec<&[u32]> = ranks.chunks_exact(kb.questions().len()).collect();
    rows.sort();
    let rankings: Vec<_> = kb.questions().iter().map(|id| kb.attribute(*id).ranking()).collect();
    let mut values = Vec::with_capacity(ranks.len());
    for row in rows {
        values.extend(row.iter().zip(&rankings).map(|(rank, ranking)| ranking.value(*rank)));
    }
    values
}

/// Counts the variants in a range, up to the largest number that fits.
struct Within<'r> {
    range: &'r [Option<ValueSet>],
    sketch: Sketch,
}

impl<'r> Within<'r> {
    fn new(range: &'r [Option<ValueSet>]) -> Self {
        Self { range, sketch: Sketch::of_entries(range) }
    }
}

impl Measure for Within<'_> {
    type Value = u64;

    fn one(&self) -> u64 {
        1
    }

    #[inline]
    fn with_leaf(&self, count: u64, leaf: &Leaf) -> Option<u64> {
        let values = match &self.range[leaf.attribute.index()] {
            None => leaf.size.into(),
            Some(range) if range.len() == 1 => range.meets(&leaf.values).into(),
            Some(range) => range.count_in(&leaf.values) as u64,
        };
        (values > 0).then(|| count.saturating_mul(values))
    }

    fn sketch(&self) -> &Sketch {
        &self.sketch
    }

    fn with_whole(&self, count: u64, node: &Node) -> u64 {
        count.saturating_mul(node.count.saturated())
    }

    fn takes_all(&self, leaf: &Leaf) -> bool {
        self.range[leaf.attribute.index()].as_ref().is_none_or(|range| leaf.values.is_subset(range))
    }

    fn both(&self, a: u64, b: &u64) -> u64 {
        a.saturating_mul(*b)
    }

    fn either(&self, a: u64, b: u64) -> u64 {
        a.saturating_add(b)
    }
}
