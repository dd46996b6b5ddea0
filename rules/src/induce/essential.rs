//! Rules that some minimum cover is sure to have.

use fastrand::Rng;

use super::grow::{Block, Grower};
use super::reach::Reach;
use crate::sets::Grid;

/// Finds each row whose uncovered reach fits in one rule: no other rule through that row can do
/// better. No two such rows fit in one rule, so each also adds one to the lower bound.
///
/// `open` lists the uncovered rows, and is left with those that remain. `budget` limits the steps
/// spent on rows that turn out to have a choice.
pub fn essentials(grid: &Grid, open: &mut Vec<u32>, budget: u64) -> Vec<Block> {
    let mut finder = Finder {
        grid,
        grower: Grower::new(grid),
        reach: Reach::new(grid),
        uncovered: vec![1; grid.len() as usize],
        favour: vec![1; grid.width()],
    };
    let (mut blocks, mut wasted) = (Vec::new(), 0);
    loop {
        let (found, mut wasted_at_last_find) = (blocks.len(), wasted);
        for row in open.iter().copied() {
            if finder.uncovered[row as usize] == 0 {
                continue;
            }
            crate::interrupt::point();
            let before = finder.steps();
            if finder.is_forced(row) {
                let block = finder.grower.block().clone();
                block.rows.iter().for_each(|row| finder.uncovered[*row as usize] = 0);
                blocks.push(block);
                wasted_at_last_find = wasted;
            } else {
                wasted += finder.steps() - before;
                // Later rows have ever more neighbours, so after a long dry spell start over.
                if wasted > budget || wasted - wasted_at_last_find > budget / 8 {
                    break;
                }
            }
        }
        open.retain(|row| finder.uncovered[*row as usize] == 1);
        if blocks.len() == found || wasted > budget {
            return blocks;
        }
    }
}

struct Finder<'g> {
    grid: &'g Grid,
    grower: Grower<'g>,
    reach: Reach<'g>,
    /// 1 or 0 for each row, which also serves as its gain.
    uncovered: Vec<u32>,
    favour: Vec<u32>,
}

impl Finder<'_> {
    fn steps(&self) -> u64 {
        self.grower.steps + self.reach.steps
    }

    /// If so, the grower holds the rule.
    fn is_forced(&mut self, row: u32) -> bool {
        let Self { grid, grower, reach, uncovered, favour } = self;
        let mut rng = Rng::with_seed(row.into());
        // Most rows fail on their neighbours alone, and soonest when the columns take turns.
        grower.start(row, uncovered);
        let longest = (0..grid.width()).map(|column| grid.line(column, row).len()).max();
        for place in 0..longest.unwrap_or(0) {
            for column in 0..grid.width() {
                let stop = grid.line(column, row).get(place);
                let wanted = stop.filter(|stop| uncovered[stop.row as usize] == 1);
                if wanted.is_some_and(|stop| !grower.take(column, stop.value, uncovered)) {
                    return false;
                }
            }
        }
        grower.finish(uncovered, favour, &mut rng);
        if !grower.has_chosen {
            return true;
        }
        let mut wanted = reach.of(row).iter().copied().filter(|row| uncovered[*row as usize] == 1);
        if wanted.clone().all(|row| grower.holds(row)) {
            return true;
        }
        grower.start(row, uncovered);
        let fits = wanted.all(|row| grower.reach(row, uncovered));
        if fits {
            grower.finish(uncovered, favour, &mut rng);
        }
        fits
    }
}
