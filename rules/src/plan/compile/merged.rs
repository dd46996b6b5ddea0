//! Variables that stand for several yes/no attributes, and their way back into the graph.

use std::ops::Range;

use super::key::{Key, KeyMaker};
use super::memory::{Memory, Solved};
use crate::plan::graph::{Branch, Factors, Leaf};
use crate::{AttributeId, ValueId, ValueSet};

/// So many cases share one node.
const FEW_CASES: u32 = 4;
/// So many leaves stand in a branch itself, and more in a node of their own.
pub const FEW_LEAVES: usize = 4;

/// An attribute that has one value in one case, and the other in all others.
#[derive(Clone, Copy, Hash)]
pub struct Member {
    pub attribute: AttributeId,
    pub on: ValueId,
    pub off: ValueId,
}

/// Its values are the numbers of its cases. In the first, no member is on.
pub struct Merged {
    members: Vec<Member>,
    /// Where the members of each case start, and where the last ones end.
    starts: Vec<u32>,
    pub identity: Key,
}

impl Merged {
    /// The members of each case but the first.
    pub fn new(
        cases: impl Iterator<Item = impl Iterator<Item = Member>>,
        maker: &mut KeyMaker,
    ) -> Self {
        let mut members = Vec::new();
        let mut starts = vec![0, 0];
        for case in cases {
            members.extend(case);
            starts.push(members.len() as u32);
        }
        Self { identity: maker.key((&members, &starts)), members, starts }
    }

    fn cases(&self) -> Range<u32> {
        0..self.starts.len() as u32 - 1
    }

    pub fn domain(&self) -> ValueSet {
        ValueSet::range(0..=self.cases().end - 1)
    }

    pub fn members(&self, cases: Range<u32>) -> &[Member] {
        &self.members
            [self.starts[cases.start as usize] as usize..self.starts[cases.end as usize] as usize]
    }

    pub fn attributes(&self) -> impl Iterator<Item = AttributeId> {
        self.members.iter().map(|member| member.attribute)
    }

    /// Adds to a branch what says that it has one of these values.
    pub fn spell(
        &self,
        values: &ValueSet,
        memory: &mut Memory,
        maker: &mut KeyMaker,
        draft: &mut Factors,
    ) {
        Speller { merged: self, memory, maker }.add(self.cases(), values, draft);
    }
}

/// A branch for each value would list every member each time. So the cases are halved, and each half in which no
/// member is on is one shared node.
struct Speller<'a> {
    merged: &'a Merged,
    memory: &'a mut Memory,
    maker: &'a mut KeyMaker,
}

impl Speller<'_> {
    /// Of the members of some cases, those of one of the `values` are on. With no value, none is.
    fn add(&mut self, cases: Range<u32>, values: &ValueSet, draft: &mut Factors) {
        if values.len() < 2 && self.merged.members(cases.clone()).len() <= FEW_LEAVES {
            return self.add_leaves(cases, values.first(), draft);
        }
        let key = self.maker.key((self.merged.identity, &cases, values));
        if let Some((_, solved)) = self.memory.find(key) {
            return draft.parts.extend(solved.part.clone());
        }
        let branches = self.branches(cases, values);
        let part = self.memory.node(branches);
        self.memory.insert(key, Solved { part: Some(part.clone()), steps: 0, uses: [].into() });
        draft.parts.push(part);
    }

    fn add_leaves(&self, cases: Range<u32>, chosen: Option<ValueId>, draft: &mut Factors) {
        for case in cases {
            let is_on = chosen == Some(ValueId(case));
            let leaf = |member: &Member| {
                Leaf::new(
                    member.attribute,
                    ValueSet::one(if is_on { member.on } else { member.off }),
                )
            };
            draft.leaves.extend(self.merged.members(case..case + 1).iter().map(leaf));
        }
    }

    fn branches(&mut self, cases: Range<u32>, values: &ValueSet) -> Box<[Branch]> {
        if cases.len() as u32 <= FEW_CASES {
            let flat = |chosen| {
                let mut draft = Factors::default();
                self.add_leaves(cases.clone(), chosen, &mut draft);
                draft.into()
            };
            return if values.is_empty() {
                [flat(None)].into()
            } else {
                values.iter().map(Some).map(flat).collect()
            };
        }
        let middle = cases.start.midpoint(cases.end);
        let lower = values.intersection(&ValueSet::range(0..=middle - 1));
        let upper = values.difference(&lower);
        let mut both = |lower: &ValueSet, upper: &ValueSet| {
            let mut draft = Factors::default();
            self.add(cases.start..middle, lower, &mut draft);
            self.add(middle..cases.end, upper, &mut draft);
            draft.into()
        };
        if lower.is_empty() || upper.is_empty() {
            [both(&lower, &upper)].into()
        } else {
            [both(&lower, &ValueSet::EMPTY), both(&ValueSet::EMPTY, &upper)].into()
        }
    }
}
