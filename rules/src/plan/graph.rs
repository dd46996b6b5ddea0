//! The AND/OR graph. A node is one of its branches, and a branch is all of its leaves and parts.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use crate::{AttributeId, Choices, ValueSet};

/// The legal values of some attributes that depend on each other. Its branches are disjoint, and
/// each settles all of those attributes, so counts simply add up and multiply.
#[derive(Debug)]
pub struct Node {
    /// Unique among the nodes of one planner.
    pub id: u32,
    pub branches: Box<[Branch]>,
    pub outline: Option<Box<Outline>>,
}

/// What a query needs to know of many branches that trace a curve, unless it chooses one of their attributes.
#[derive(Debug)]
pub struct Outline {
    /// For each attribute, all the values that some branch has.
    pub hull: Branch,
    pub count: u64,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Branch {
    /// If the node decides on an attribute, that one's is the first.
    pub leaves: Box<[Leaf]>,
    pub parts: Box<[Part]>,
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
        Self { id, outline: Outline::of(&branches).map(Box::new), branches }
    }
}

impl Outline {
    fn of(branches: &[Branch]) -> Option<Self> {
        const FEW_BRANCHES: usize = 4;
        let first = &branches.get(FEW_BRANCHES)?.leaves;
        if !first.iter().any(|leaf| leaf.values.is_on_grid())
            || branches.iter().any(|branch| !branch.parts.is_empty())
        {
            return None;
        }
        let size = |branch: &Branch| {
            branch.leaves.iter().try_fold(1u64, |size, leaf| size.checked_mul(leaf.size.into()))
        };
        let count =
            branches.iter().try_fold(0u64, |count, branch| count.checked_add(size(branch)?))?;
        let hull = |Leaf { attribute, .. }: &Leaf| {
            let leaves = branches
                .iter()
                .flat_map(|branch| &branch.leaves)
                .filter(|leaf| leaf.attribute == *attribute);
            Leaf::new(*attribute, ValueSet::union_of(leaves.map(|leaf| &leaf.values)))
        };
        Some(Self {
            hull: Branch { leaves: first.iter().map(hull).collect(), parts: [].into() },
            count,
        })
    }
}

impl Branch {
    /// Joins the branches that differ only in their first leaf.
    pub fn grouped(mut branches: Vec<Self>) -> Box<[Self]> {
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

    /// Sets the values of one of its variants. `pick` chooses a place among so many.
    pub fn choose(&self, variant: &mut Choices, pick: &mut impl FnMut(usize) -> usize) {
        for leaf in &self.leaves {
            variant.set(leaf.attribute, leaf.values.nth(pick(leaf.size as usize)));
        }
        for Part(node) in &self.parts {
            node.branches[pick(node.branches.len())].choose(variant, pick);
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
