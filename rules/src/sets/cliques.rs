//! Finds groups of items that exclude each other in pairs.

use std::cmp::Reverse;

use super::Lists;

/// A group that nothing suggests is worth having from this size on.
const LEAST_UNSUGGESTED: usize = 3;

/// Disjoint cliques of a graph, found greedily.
pub(crate) struct Cliques<'g> {
    /// They may repeat.
    neighbours: &'g Lists<u32>,
    pub is_taken: Vec<bool>,
    /// By item: of the clique under way, to how many members it is known to be next.
    ties: Vec<u32>,
    pub found: Vec<Vec<u32>>,
}

impl<'g> Cliques<'g> {
    pub fn new(neighbours: &'g Lists<u32>) -> Self {
        let count = neighbours.len();
        Self { neighbours, is_taken: vec![false; count], ties: vec![0; count], found: Vec::new() }
    }

    /// Takes those of a known clique that are still free.
    pub fn take(&mut self, mut clique: Vec<u32>) {
        clique.sort_unstable();
        clique.dedup();
        clique.retain(|item| !self.is_taken[*item as usize]);
        if clique.len() > 1 {
            clique.iter().for_each(|item| self.is_taken[*item as usize] = true);
            self.found.push(clique);
        }
    }

    /// Takes the suggested groups that are cliques, the largest first, and then grows others.
    pub fn complete(&mut self, mut suggested: Vec<Vec<u32>>) {
        suggested.sort_by_key(|group| Reverse(group.len()));
        for group in suggested {
            let is_free = group.iter().all(|item| !self.is_taken[*item as usize]);
            if is_free && self.grown(&group).len() == group.len() {
                self.take(group);
            }
        }
        let degree = |item: &u32| Reverse(self.neighbours[*item].len());
        let mut items: Vec<u32> = (0..self.ties.len() as u32).collect();
        items.retain(|item| self.neighbours[*item].len() + 1 >= LEAST_UNSUGGESTED);
        items.sort_by_key(degree);
        for item in items {
            if self.is_taken[item as usize] {
                continue;
            }
            // The members of a group mostly stand together in their file.
            let mut candidates = [&[item], &self.neighbours[item]].concat();
            candidates.retain(|other| !self.is_taken[*other as usize]);
            candidates.sort_by_key(|other| other.abs_diff(item));
            let clique = self.grown(&candidates);
            if clique.len() >= LEAST_UNSUGGESTED {
                self.take(clique);
            }
        }
    }

    /// Each candidate in turn joins if it is next to all that have.
    fn grown(&mut self, candidates: &[u32]) -> Vec<u32> {
        candidates.iter().for_each(|item| self.ties[*item as usize] = 0);
        let mut clique = Vec::new();
        for item in candidates.iter().copied() {
            let size = clique.len() as u32;
            if self.ties[item as usize] != size {
                continue;
            }
            clique.push(item);
            for other in self.neighbours[item].iter().filter(|other| **other != item) {
                let ties = &mut self.ties[*other as usize];
                *ties += u32::from(*ties == size);
            }
        }
        clique
    }
}
