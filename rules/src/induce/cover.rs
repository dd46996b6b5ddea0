//! A set of rules under change, with what each would lose if it went.

use std::sync::Arc;

use super::grow::Block;

/// An uncovered row outweighs this many rows that one rule covers. Those count too, since covering
/// them again brings that rule nearer to being redundant.
const UNCOVERED_GAIN: u32 = 8;
/// Keeps gains, and their sums times a column's favour, from overflowing.
const HEAVIEST: u32 = 1 << 20;

#[derive(Clone, Copy)]
struct RowState {
    /// How many rules cover it. Rows that are not open count two more, and so never matter.
    count: u32,
    /// The exclusive or of the slots of those rules, which names the rule when there is one.
    slots: u32,
    weight: u32,
    /// Its place among the uncovered rows.
    place: u32,
}

#[derive(Clone)]
pub struct Member {
    pub slot: u32,
    /// The turn at which it joined.
    pub since: u64,
    pub block: Arc<Block>,
}

#[derive(Default)]
pub struct Cover {
    rows: Vec<RowState>,
    /// For each row, what a new rule gains by covering it.
    pub gains: Vec<u32>,
    pub uncovered: Vec<u32>,
    pub members: Vec<Member>,
    /// By slot: the weight of the rows that the rule alone covers.
    losses: Vec<u64>,
    /// By slot: the rule's place among the members.
    places: Vec<u32>,
    free_slots: Vec<u32>,
    /// Slots whose loss has reached zero.
    idle: Vec<u32>,
    /// The slots whose loss the last addition lowered.
    pub relieved: Vec<u32>,
    /// The work done so far, in rows looked at.
    pub steps: u64,
}

impl Cover {
    /// No rules yet, for the `open` ones among so many `rows`.
    pub fn new(rows: u32, open: &[u32]) -> Self {
        let mut cover = Self {
            rows: vec![RowState { count: 2, slots: 0, weight: 1, place: 0 }; rows as usize],
            gains: vec![0; rows as usize],
            uncovered: open.to_vec(),
            ..Self::default()
        };
        for (place, row) in (0..).zip(open) {
            cover.rows[*row as usize] = RowState { count: 0, slots: 0, weight: 1, place };
            cover.gains[*row as usize] = UNCOVERED_GAIN;
        }
        cover
    }

    pub fn is_uncovered(&self, row: u32) -> bool {
        self.rows[row as usize].count == 0
    }

    pub fn weight(&self, row: u32) -> u32 {
        self.rows[row as usize].weight
    }

    pub fn loss(&self, member: &Member) -> u64 {
        self.losses[member.slot as usize]
    }

    pub fn member(&self, slot: u32) -> Option<&Member> {
        self.members.get(self.places[slot as usize] as usize).filter(|member| member.slot == slot)
    }

    pub fn blocks(&self) -> Vec<Arc<Block>> {
        self.members.iter().map(|member| member.block.clone()).collect()
    }

    pub fn add(&mut self, block: Arc<Block>, since: u64) {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.losses.push(0);
            self.places.push(0);
            self.losses.len() as u32 - 1
        });
        let mut loss = 0;
        self.relieved.clear();
        for row in block.rows.iter().map(|row| *row as usize) {
            let RowState { count, slots, weight, place } = self.rows[row];
            if count == 0 {
                loss += u64::from(weight);
                self.gains[row] = weight;
                self.uncovered.swap_remove(place as usize);
                if let Some(moved) = self.uncovered.get(place as usize) {
                    self.rows[*moved as usize].place = place;
                }
            } else if count == 1 {
                self.gains[row] = 0;
                self.losses[slots as usize] -= u64::from(weight);
                if self.relieved.last() != Some(&slots) {
                    self.relieved.push(slots);
                }
                if self.losses[slots as usize] == 0 {
                    self.idle.push(slots);
                }
            }
            self.rows[row].count += 1;
            self.rows[row].slots ^= slot;
        }
        self.steps += block.rows.len() as u64;
        self.losses[slot as usize] = loss;
        self.places[slot as usize] = self.members.len() as u32;
        self.members.push(Member { slot, since, block });
    }

    pub fn remove(&mut self, slot: u32) {
        let place = self.places[slot as usize];
        let block = self.members.swap_remove(place as usize).block;
        if let Some(moved) = self.members.get(place as usize) {
            self.places[moved.slot as usize] = place;
        }
        for row in &block.rows {
            let state = &mut self.rows[*row as usize];
            state.count -= 1;
            state.slots ^= slot;
            if state.count == 0 {
                state.place = self.uncovered.len() as u32;
                self.uncovered.push(*row);
                self.gains[*row as usize] = state.weight * UNCOVERED_GAIN;
            } else if state.count == 1 {
                self.losses[state.slots as usize] += u64::from(state.weight);
                self.gains[*row as usize] = state.weight;
            }
        }
        self.steps += block.rows.len() as u64;
        self.free_slots.push(slot);
    }

    /// Drops the rules that later ones have made redundant. Call it before any other removal.
    pub fn drop_redundant(&mut self) {
        while let Some(slot) = self.idle.pop() {
            if self.losses[slot as usize] == 0 {
                self.remove(slot);
            }
        }
    }

    /// Rows that stay uncovered grow heavier, until covering them is worth another's loss.
    pub fn raise_weights(&mut self) {
        for row in &self.uncovered {
            let state = &mut self.rows[*row as usize];
            state.weight = HEAVIEST.min(state.weight + 1);
            self.gains[*row as usize] = state.weight * UNCOVERED_GAIN;
        }
        self.steps += self.uncovered.len() as u64;
    }
}
