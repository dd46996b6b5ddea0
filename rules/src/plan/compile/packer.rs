//! Brings a branch over variables into the form in which the graph keeps it.

use foldhash::HashMap;

use super::key::{Key, KeyMaker};
use super::memory::Memory;
use super::merged::{FEW_LEAVES, Merged};
use crate::AttributeId;
use crate::plan::graph::{Branch, Factors, Leaf, Part};

/// So many variables that follow each other in the order may share a node.
const BLOCK: u32 = 32;

pub struct Packer {
    /// The merged variables follow so many attributes.
    attributes: usize,
    merged: Vec<Merged>,
    /// By their leaves.
    blocks: HashMap<Key, Part>,
    maker: KeyMaker,
}

impl Packer {
    pub fn new(attributes: usize, merged: Vec<Merged>) -> Self {
        Self { attributes, merged, blocks: HashMap::default(), maker: KeyMaker::default() }
    }

    pub fn merged(&self) -> &[Merged] {
        &self.merged
    }

    /// What tells a variable from all others, in any version.
    pub fn identity(&self, variable: AttributeId, maker: &mut KeyMaker) -> Key {
        match variable.index().checked_sub(self.attributes) {
            Some(place) => self.merged[place].identity,
            None => maker.key(variable),
        }
    }

    /// One decision may settle hundreds of variables, and the next one most of them alike. So those that stand
    /// together in the order get a node of their own, which many branches share.
    pub fn packed(&mut self, branch: Branch, order: Option<&[u32]>, memory: &mut Memory) -> Branch {
        let Some(order) = order.filter(|_| branch.leaves.len() >= BLOCK as usize) else {
            return self.spelled(branch, memory);
        };
        let rank = |leaf: &Leaf| order[leaf.attribute.index()];
        let mut leaves = branch.leaves.into_vec();
        leaves[1..].sort_unstable_by_key(|leaf| (rank(leaf), leaf.attribute));
        let mut factors = Factors { leaves: vec![leaves[0].clone()], parts: branch.parts.into() };
        for block in leaves[1..].chunk_by(|a, b| rank(a) / BLOCK == rank(b) / BLOCK) {
            if block.len() < FEW_LEAVES {
                factors.leaves.extend_from_slice(block);
            } else {
                factors.parts.push(self.block(block, memory));
            }
        }
        self.spelled(factors.into(), memory)
    }

    fn block(&mut self, leaves: &[Leaf], memory: &mut Memory) -> Part {
        let key = self.maker.key(leaves);
        if let Some(known) = self.blocks.get(&key) {
            return known.clone();
        }
        let branch = self.spelled(Branch { leaves: leaves.into(), parts: [].into() }, memory);
        self.blocks.entry(key).or_insert(memory.node([branch].into())).clone()
    }

    /// The same branch with attributes in place of its merged variables.
    pub fn spelled(&mut self, branch: Branch, memory: &mut Memory) -> Branch {
        if self.merged.is_empty()
            || branch.leaves.iter().all(|leaf| leaf.attribute.index() < self.attributes)
        {
            return branch;
        }
        let mut factors =
            Factors { leaves: Vec::with_capacity(2 * branch.leaves.len()), parts: Vec::new() };
        for leaf in branch.leaves {
            match leaf.attribute.index().checked_sub(self.attributes) {
                Some(place) => {
                    self.merged[place].spell(&leaf.values, memory, &mut self.maker, &mut factors)
                }
                None => factors.leaves.push(leaf),
            }
        }
        factors.parts.extend(branch.parts);
        factors.into()
    }
}
