//! Covers the open rows greedily, then shrinks the cover by weighted local search.

use std::sync::Arc;

use fastrand::Rng;

use super::Watch;
use super::cover::Cover;
use super::grow::{Block, Grower};
use crate::sets::Grid;

pub struct Search<'g> {
    grower: Grower<'g>,
    cover: Cover,
    /// The smallest complete cover so far.
    pub best: Vec<Arc<Block>>,
    favour: Vec<u32>,
    rng: Rng,
    turn: u64,
    turn_of_best: u64,
    wanted: Vec<(u64, u32)>,
}

impl<'g> Search<'g> {
    /// Grows each of the `given` rules that covers something new, and then a rule from each open
    /// row that is still uncovered.
    pub fn new(grid: &'g Grid, open: &[u32], given: &[Vec<Vec<u32>>], seed: u64) -> Self {
        let mut search = Self {
            grower: Grower::new(grid),
            cover: Cover::new(grid.len(), open),
            best: Vec::new(),
            favour: vec![1; grid.width()],
            rng: Rng::with_seed(seed),
            turn: 0,
            turn_of_best: 0,
            wanted: Vec::new(),
        };
        for sets in given {
            let corner: Vec<u32> = sets.iter().map(|set| set[0]).collect();
            let Self { grower, cover, .. } = &mut search;
            let Some(row) = grid.find(&corner) else { continue };
            grower.start(row, &cover.gains);
            for (column, set) in sets.iter().enumerate() {
                set.iter().for_each(|value| _ = grower.take(column, *value, &cover.gains));
            }
            if grower.block().rows.iter().any(|row| cover.is_uncovered(*row)) {
                search.add_grown();
            }
        }
        for row in open {
            if search.cover.is_uncovered(*row) {
                search.grower.start(*row, &search.cover.gains);
                search.add_grown();
            }
        }
        search.cover.drop_redundant();
        search.best = search.cover.blocks();
        search
    }

    /// The turns taken since the cover last shrank.
    pub fn idle_turns(&self) -> u64 {
        self.turn - self.turn_of_best
    }

    /// How long the row has been left uncovered, which tells how hard it is to cover.
    pub fn weight(&self, row: u32) -> u32 {
        self.cover.weight(row)
    }

    /// Searches for about so many `steps`, or until the cover is down to `bound`.
    pub fn improve(&mut self, bound: usize, steps: u64, watch: &Watch) {
        let end = self.steps() + steps;
        while self.best.len() > bound && self.steps() < end && !watch.is_cancelled() {
            self.take_turn();
            if self.cover.uncovered.is_empty() {
                (self.best, self.turn_of_best) = (self.cover.blocks(), self.turn);
                self.cover.steps += self.best.len() as u64;
            }
        }
    }

    fn steps(&self) -> u64 {
        self.grower.steps + self.cover.steps
    }

    /// Swaps one rule for another, in a cover with one rule fewer than the best.
    fn take_turn(&mut self) {
        self.turn += 1;
        while self.cover.members.len() + 2 > self.best.len() || self.cover.uncovered.is_empty() {
            self.remove_cheapest();
        }
        self.cover.raise_weights();
        let row = self.cover.uncovered[self.rng.usize(..self.cover.uncovered.len())];
        self.grower.start(row, &self.cover.gains);
        self.reach_for_uncovered();
        // Filling the rule up blindly most of the time finds shapes that greed never would.
        let is_greedy = self.rng.u32(..10) < 3;
        self.favour
            .iter_mut()
            .for_each(|favour| *favour = u32::from(is_greedy) << self.rng.u32(..8));
        self.add_grown();
        self.cover.drop_redundant();
    }

    fn add_grown(&mut self) {
        crate::interrupt::point();
        self.grower.finish(&self.cover.gains, &self.favour, &mut self.rng);
        self.cover.add(Arc::new(self.grower.block().clone()), self.turn);
    }

    /// Goes for whole rows, the heaviest first, which finds those that lie several values away.
    fn reach_for_uncovered(&mut self) {
        let Self { grower, cover, rng, wanted, .. } = self;
        wanted.clear();
        let near = cover.uncovered.iter().copied().filter(|row| grower.may_reach(*row));
        wanted.extend(near.map(|row| (u64::from(cover.weight(row)) * rng.u64(256..512), row)));
        wanted.sort_unstable();
        cover.steps += cover.uncovered.len() as u64;
        for (_, row) in wanted.iter().rev() {
            grower.reach(*row, &cover.gains);
        }
    }

    /// Chooses among the rules that the newest one relieved and a few others. The newest itself is
    /// spared, or each turn would undo the last.
    fn remove_cheapest(&mut self) {
        const OTHERS: usize = 8;
        let (cover, turn) = (&self.cover, self.turn);
        let others = (0..OTHERS).map(|_| &cover.members[self.rng.usize(..cover.members.len())]);
        let members = others.chain(cover.relieved.iter().filter_map(|slot| cover.member(*slot)));
        let cheapest = members.min_by_key(|m| (m.since + 1 == turn, cover.loss(m), m.since));
        let slot = cheapest.expect("some rules were drawn").slot;
        self.cover.steps += (OTHERS + cover.relieved.len()) as u64;
        self.cover.remove(slot);
    }
}
