//! The parts that earlier compilations have solved, and the nodes that they have made.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::graph::{Branch, Node, Part};

#[derive(Default)]
pub struct Memory {
    /// By the live rules and the domains of a part. `None` if it has no solution.
    pub solved: HashMap<Box<[u32]>, Option<Part>>,
    nodes: HashTable<(u64, Part)>,
    hasher: RandomState,
    /// The number of nodes made.
    pub ids: u32,
    /// The branches made.
    pub branches: usize,
    /// The work that all this stands for, in nodes.
    pub weight: u64,
}

impl Memory {
    /// Forgets what was solved. Node numbers go on, so the old nodes can stay in a plan.
    pub fn forget(&mut self) {
        *self = Self { ids: self.ids, branches: self.branches, ..Self::default() };
    }

    /// The conjunctive filter: equal nodes are one.
    pub fn node(&mut self, branches: Box<[Branch]>) -> Part {
        let hash = self.hasher.hash_one(&branches);
        let found =
            self.nodes.entry(hash, |(_, part)| part.0.branches == branches, |(hash, _)| *hash);
        let entry = found.or_insert_with(|| {
            self.ids += 1;
            self.branches += branches.len();
            (hash, Part(Arc::new(Node { id: self.ids - 1, branches })))
        });
        entry.get().1.clone()
    }
}
