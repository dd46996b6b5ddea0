//! The AND/OR graph. A node is one of its branches, and a branch is all of its leaves and parts.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::count::{Count, Wide};
use crate::{AttributeId, Choices, ValueSet};

/// The legal values of some attributes that depend on each other. Its branches are disjoint, and
/// each settles all of those attributes, so counts simply add up and multiply.
#[derive(Debug)]
pub struct Node {
    /// Unique among the nodes of one planner.
    pub id: u32,
    pub branches: Box<[Branch]>,
    /// Of many branches that trace a curve: for each attribute, all the values that some branch has.
    pub hull: Option<Box<Branch>>,
    pub count: Wide,
    /// A query that chooses none of its attributes need not look inside.
    pub sketch: Sketch,
    /// The most nodes on a way down.
    height: u32,
}

/// A set of attributes that may have too many. Neighbours share a bit, since they mostly share their nodes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sketch([u64; 4]);

impl Sketch {
    #[inline]
    pub fn insert(&mut self, attribute: AttributeId) {
        let bit = if attribute.0 < 256 { attribute.0 } else { attribute.0 / 8 % 256 };
        self.0[bit as usize / 64] |= 1 << (bit % 64);
    }

    /// Of the attributes whose entry is there.
    #[inline]
    pub fn of_entries<T>(entries: &[Option<T>]) -> Self {
        let mut sketch = Self::default();
        // Which entries are there is hard to predict, so this has no jump.
        for (word, entries) in sketch.0.iter_mut().zip(entries.chunks(64)) {
            *word =
                entries.iter().rev().fold(0, |word, entry| word << 1 | u64::from(entry.is_some()));
        }
        let later = (0..).zip(entries).skip(256).filter(|(_, entry)| entry.is_some());
        later.for_each(|(id, _)| sketch.insert(AttributeId(id)));
        sketch
    }

    pub fn of_choices(choices: &Choices) -> Self {
        let mut sketch = Self::of_entries(choices.singles());
        choices.ranges().iter().for_each(|(id, _)| sketch.insert(*id));
        sketch
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |shared, (a, b)| shared | a & b) != 0
    }
}

impl FromIterator<AttributeId> for Sketch {
    fn from_iter<I: IntoIterator<Item = AttributeId>>(attributes: I) -> Self {
        let mut sketch = Self::default();
        attributes.into_iter().for_each(|attribute| sketch.insert(attribute));
        sketch
    }
}

/// Up to this depth, recursion fits any thread's stack.
pub const SHALLOW: usize = 128;

/// Runs one more level of a recursion that may go as deep as a product has attributes.
pub fn with_stack<R>(deeper: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 8 << 20, deeper)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Branch {
    /// If the node decides on an attribute, that one's is the first.
    pub leaves: Box<[Leaf]>,
    pub parts: Box<[Part]>,
}

/// A branch in the making.
#[derive(Clone, Default)]
pub struct Factors {
    pub leaves: Vec<Leaf>,
    pub parts: Vec<Part>,
}

impl From<Factors> for Branch {
    fn from(Factors { leaves, parts }: Factors) -> Self {
        Self { leaves: leaves.into(), parts: parts.into() }
    }
}

/// An attribute that may take any of these values, whatever the others do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub attribute: AttributeId,
    pub size: u32,
    pub values: ValueSet,
}

/// A shared node. Two parts are equal only if they are the same node.
#[derive(Clone, Debug)]
pub struct Part(pub Arc<Node>);

impl Node {
    pub fn new(id: u32, branches: Box<[Branch]>) -> Self {
        let mut sketch: Sketch = branches[0].leaves.iter().map(|leaf| leaf.attribute).collect();
        for Part(node) in &branches[0].parts {
            sketch.0.iter_mut().zip(node.sketch.0).for_each(|(own, more)| *own |= more);
        }
        let parts = branches.iter().flat_map(|branch| &branch.parts);
        Self {
            id,
            hull: hull(&branches).map(Box::new),
            count: branches.iter().map(Branch::count).reduce(Wide::plus).expect("it has a branch"),
            sketch,
            height: parts.map(|part| part.0.height + 1).max().unwrap_or(0),
            branches,
        }
    }

    /// Runs what recurses into its parts.
    #[inline]
    pub fn descending<R>(&self, deeper: impl FnOnce() -> R) -> R {
        if (self.height as usize) < SHALLOW { deeper() } else { with_stack(deeper) }
    }

    /// Its branches, or one that has all their values.
    #[inline]
    pub fn outline(&self) -> &[Branch] {
        self.hull.as_deref().map_or(&self.branches, std::slice::from_ref)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let branches = std::mem::take(&mut self.branches);
        self.descending(|| drop(branches));
    }
}

fn hull(branches: &[Branch]) -> Option<Branch> {
    const FEW_BRANCHES: usize = 4;
    let first = &branches.get(FEW_BRANCHES)?.leaves;
    if !first.iter().any(|leaf| leaf.values.is_on_grid())
        || branches.iter().any(|branch| !branch.parts.is_empty())
    {
        return None;
    }
    let hull = |Leaf { attribute, .. }: &Leaf| {
        let leaves = branches
            .iter()
            .flat_map(|branch| &branch.leaves)
            .filter(|leaf| leaf.attribute == *attribute);
        Leaf::new(*attribute, ValueSet::union_of(leaves.map(|leaf| &leaf.values)))
    };
    Some(Branch { leaves: first.iter().map(hull).collect(), parts: [].into() })
}

impl Branch {
    /// Joins the branches that differ only in their first leaf.
    pub fn grouped(mut branches: Vec<Self>) -> Box<[Self]> {
        let differ =
            |a: &Self, b: &Self| a.parts != b.parts || a.leaves.get(1..) != b.leaves.get(1..);
        if branches.len() < 2 || branches.len() == 2 && differ(&branches[0], &branches[1]) {
            return branches.into();
        }
        let mut alike: IndexMap<_, SmallVec<[usize; 2]>, RandomState> = IndexMap::default();
        for (place, branch) in branches.iter().enumerate() {
            if let Some((_, rest)) = branch.leaves.split_first() {
                alike.entry((rest, &branch.parts)).or_default().push(place);
            }
        }
        let groups: Vec<_> = alike.into_values().filter(|places| places.len() > 1).collect();
        for places in groups {
            let values =
                ValueSet::union_of(places.iter().map(|place| &branches[*place].leaves[0].values));
            let leaf = &mut branches[places[0]].leaves[0];
            *leaf = Leaf::new(leaf.attribute, values);
            places[1..].iter().for_each(|place| branches[*place] = Self::default());
        }
        branches.retain(|branch| *branch != Self::default());
        branches.into()
    }

    pub fn count(&self) -> Wide {
        let leaves =
            self.leaves.iter().fold(Wide::from(1u32), |count, leaf| count.times(&leaf.size.into()));
        self.parts.iter().fold(leaves, |count, part| count.times(&part.0.count))
    }

    /// Sets the values of one of its variants. `pick` chooses a place among so many.
    pub fn choose(&self, variant: &mut Choices, pick: &mut impl FnMut(usize) -> usize) {
        for leaf in &self.leaves {
            variant.set(leaf.attribute, leaf.values.nth(pick(leaf.size as usize)));
        }
        for Part(node) in &self.parts {
            node.descending(|| node.branches[pick(node.branches.len())].choose(variant, pick));
        }
    }
}

impl Leaf {
    pub fn new(attribute: AttributeId, values: ValueSet) -> Self {
        Self { attribute, size: values.len() as u32, values }
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for Part {}

impl Hash for Part {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id.hash(state);
    }
}
