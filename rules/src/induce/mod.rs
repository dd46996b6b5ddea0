//! Induction: a small set of rules that allow exactly some rows. It never builds the illegal ones.

mod cover;
mod effort;
mod essential;
mod forbidden;
mod grid;
mod grow;
mod keys;
mod merge;
mod order;
mod reach;
mod search;
mod watch;

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

pub use self::effort::Effort;
pub use self::forbidden::{TooManyRules, forbidden};
use self::grid::Grid;
use self::grow::Block;
pub(crate) use self::keys::{cell_key, row_key};
use self::merge::Classes;
pub(crate) use self::order::cheapest_first;
use self::reach::Reach;
use self::search::Search;
pub use self::watch::Watch;
use crate::{Rows, Rule, ValueId};

/// Below this, starting threads costs more than they save.
pub(crate) const PARALLEL_ROWS: usize = 1 << 16;

pub struct Problem<'a> {
    pub rows: &'a Rows,
    /// For each column, its values in an order that does not depend on that of the rows.
    pub order: Vec<Vec<ValueId>>,
    /// Exact rules for the rows, if there are any yet. The result has no more than these.
    pub start: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Induced {
    /// In the order of least cost.
    pub rules: Vec<Rule>,
    /// No exact set of rules is smaller.
    pub lower_bound: usize,
}

/// Once `watch` is cancelled, it returns the best that it has.
pub fn induce(problem: &Problem, effort: Effort, watch: &Watch) -> Induced {
    if problem.rows.is_empty() {
        return Induced::default();
    }
    let classes = Classes::of(problem);
    let grid = Grid::new(classes.cells(problem), &classes.sizes());
    let mut open = grid.loneliest_first();
    let essentials =
        essential::essentials(&grid, &mut open, effort.steps_to_prove(grid.len().into()));
    let mut progress = Progress { watch, rows: problem.rows.len() as u64, credited: 0 };
    let (searched, bound) = if open.is_empty() {
        (Vec::new(), 0)
    } else {
        let given: Vec<_> = problem.start.iter().map(|rule| classes.merged(rule)).collect();
        search(&grid, &open, &given, effort, &mut progress)
    };
    let blocks: Vec<&Block> = essentials.iter().chain(searched.iter().map(Arc::as_ref)).collect();
    let rows_of: Vec<&[u32]> = blocks.iter().map(|block| block.rows.as_slice()).collect();
    let weights = (0..grid.len()).map(|row| classes.weight(&grid, row)).collect();
    let order = cheapest_first(&rows_of, weights).into_iter();
    let rules = order.map(|block| classes.rule(&grid, blocks[block])).collect();
    progress.reach(1, 1);
    Induced { rules, lower_bound: essentials.len() + bound }
}

/// Covers the rows that no essential rule does, and bounds the rules that this takes.
fn search(
    grid: &Grid,
    open: &[u32],
    given: &[Vec<Vec<u32>>],
    effort: Effort,
    progress: &mut Progress,
) -> (Vec<Arc<Block>>, usize) {
    let (mut reach, steps_to_prove) = (Reach::new(grid), effort.steps_to_prove(grid.len().into()));
    let mut bound = reach.strangers(open, steps_to_prove);
    let begin = |seed| {
        let fresh = Search::new(grid, open, &[], seed);
        let continued = (!given.is_empty()).then(|| Search::new(grid, open, given, seed));
        continued.filter(|continued| continued.best.len() <= fresh.best.len()).unwrap_or(fresh)
    };
    let mut searches: Vec<Search> = (0..effort.searches()).map(begin).collect();
    let (watch, budget, mut spent) = (progress.watch, effort.steps_to_search(open.len() as u64), 0);
    loop {
        let leader = searches.iter().min_by_key(|search| search.best.len()).expect("there is one");
        // The rows that the search finds hard make a good bound. Trying costs, so it is rare.
        if spent > 0 && leader.best.len() > bound && reach.steps * 8 < spent {
            let mut hardest = open.to_vec();
            hardest.sort_by_key(|row| Reverse(leader.weight(*row)));
            bound = bound.max(reach.strangers(&hardest, steps_to_prove));
            reach.steps += 8 * open.len() as u64;
        }
        let gap = leader.best.len() - bound;
        let is_stuck = leader.idle_turns() > effort.patience(leader.best.len(), gap);
        if gap == 0 || is_stuck || spent >= budget || watch.is_cancelled() {
            return (leader.best.clone(), bound);
        }
        let steps = (spent / 4).clamp(10_000, 20_000_000).min(budget - spent);
        match &mut searches[..] {
            [only] => only.improve(bound, steps, watch),
            several => {
                several.par_iter_mut().for_each(|search| search.improve(bound, steps, watch))
            }
        }
        spent += steps;
        progress.reach(spent, budget);
    }
}

struct Progress<'a> {
    watch: &'a Watch,
    rows: u64,
    credited: u64,
}

impl Progress<'_> {
    fn reach(&mut self, part: u64, whole: u64) {
        let due = self.rows * part / whole;
        self.watch.advance(due - std::mem::replace(&mut self.credited, due));
    }
}
