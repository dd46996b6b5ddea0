//! The parts that earlier compilations have solved, and the nodes that they have made.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use indexmap::IndexMap;

use super::key::Key;
use crate::plan::graph::{Branch, Node, Part};

/// A component that has been solved.
pub struct Solved {
    /// `None` if it has no solution.
    pub part: Option<Part>,
    /// The steps that it took, without those of the components that it uses.
    pub steps: u64,
    /// The places of those components in the memory.
    pub uses: Box<[u32]>,
}

#[derive(Default)]
pub struct Memory {
    /// By the live rules and the domains of a component.
    solved: IndexMap<Key, Solved, RandomState>,
    /// For each of them, whether the work of the latest plan includes it.
    is_charged: Vec<bool>,
    nodes: HashTable<(u64, Part)>,
    hasher: RandomState,
    /// The number of nodes made.
    pub ids: u32,
    /// The branches made.
    pub branches: usize,
    /// The work that all this stands for, in nodes.
    pub weight: u64,
}

/// A state of a memory, to go back to.
pub struct MemoryMark {
    is_charged: Vec<bool>,
    ids: u32,
    branches: usize,
    weight: u64,
}

impl Memory {
    /// An empty memory whose node numbers go on from these, so the old nodes can stay in a plan.
    pub fn successor(&self) -> Self {
        Self { ids: self.ids, branches: self.branches, ..Self::default() }
    }

    pub fn find(&self, key: Key) -> Option<(u32, &Solved)> {
        self.solved.get_full(&key).map(|(place, _, solved)| (place as u32, solved))
    }

    /// Returns its place.
    pub fn insert(&mut self, key: Key, solved: Solved) -> u32 {
        let (place, _) = self.solved.insert_full(key, solved);
        self.is_charged.resize(self.solved.len(), true);
        place as u32
    }

    /// The steps that solving a component again would add to the work of the plan. A plan that
    /// reuses a part pays for it, so whatever fits a budget also fits it with no memory.
    pub fn charge(&mut self, place: u32) -> u64 {
        if self.is_charged[place as usize] {
            return 0;
        }
        let mut steps = 0;
        let mut waiting = vec![place];
        while let Some(place) = waiting.pop() {
            if !self.is_charged[place as usize] {
                self.is_charged[place as usize] = true;
                let solved = &self.solved[place as usize];
                steps += solved.steps;
                waiting.extend_from_slice(&solved.uses);
            }
        }
        steps
    }

    /// A new plan has paid for nothing yet.
    pub fn begin_plan(&mut self) {
        self.is_charged.fill(false);
    }

    /// The conjunctive filter: equal nodes are one.
    pub fn node(&mut self, branches: Box<[Branch]>) -> Part {
        let hash = self.hasher.hash_one(&branches);
        let found =
            self.nodes.entry(hash, |(_, part)| part.0.branches == branches, |(hash, _)| *hash);
        let entry = found.or_insert_with(|| {
            self.ids += 1;
            self.branches += branches.len();
            (hash, Part(Arc::new(Node::new(self.ids - 1, branches))))
        });
        entry.get().1.clone()
    }

    pub fn mark(&self) -> MemoryMark {
        MemoryMark {
            is_charged: self.is_charged.clone(),
            ids: self.ids,
            branches: self.branches,
            weight: self.weight,
        }
    }

    pub fn undo(&mut self, mark: MemoryMark) {
        if mark.ids < self.ids {
            self.nodes.retain(|(_, part)| part.0.id < mark.ids);
        }
        self.solved.truncate(mark.is_charged.len());
        self.is_charged = mark.is_charged;
        self.ids = mark.ids;
        self.branches = mark.branches;
        self.weight = mark.weight;
    }
}
