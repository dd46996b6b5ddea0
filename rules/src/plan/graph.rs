//! The AND/OR graph. A node is one of its branches, and a branch is all of its leaves and parts.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{AttributeId, Choices, ValueSet};

/// The legal values of some attributes that depend on each other. Its branches are disjoint, and
/// each settles all of those attributes, so counts simply add up and multiply.
#[derive(Debug)]
pub struct Node {
    /// Unique among the nodes of one planner.
    pub id: u32,
    pub branches: Box<[Branch]>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    /// The first is that of the attribute on which the node decides.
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

impl Branch {
    /// Sets the values of one of its variants. `pick` chooses a place among so many.
    pub fn choose(&self, variant: &mut Choices, pick: &mut impl FnMut(usize) -> usize) {
        for leaf in &self.leaves {
            variant.set(leaf.attribute, leaf.values.iter().nth(pick(leaf.size as usize)));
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
