//! Induction: a small set of rules that allow exactly some rows. It never builds the illegal ones.

mod cover;
mod effort;
mod essential;
mod forbidden;

mod grow;
mod listed;
mod merge;
mod order;
pub(crate) mod program;
mod reach;
mod reshape;
mod search;
mod task;
mod watch;

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

pub use self::effort::Effort;
pub use self::forbidden::{TooManyRules, forbidden};

use self::grow::Block;
use self::listed::Listed;
use self::merge::Classes;
pub(crate) use self::order::cheapest_first;
use self::reach::Reach;
use self::search::CoverSearch;
pub(crate) use self::task::Task;
pub use self::watch::Watch;
use crate::sets::Grid;
use crate::{Rows, Rule, ValueId};

/// The legal rows.
#[derive(Clone, Copy)]
pub enum Examples<'a> {
    Rows(&'a Rows),
    /// They may overlap.
    Rules(&'a [Rule]),
}

pub struct Instance<'a> {
    pub examples: Examples<'a>,
    /// For each column, its values in an order that does not depend on that of the rows.
    pub order: Vec<Vec<ValueId>>,
    /// Exact rules for the rows, if there are any yet. The result has no more than these.
    pub start: &'a [Rule],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Induced {
    /// In the order of least cost.
    pub rules: Vec<Rule>,
    /// No exact set of rules is smaller.
    pub lower_bound: usize,
}

/// Once `watch` is cancelled, it returns the best that it has.
pub fn induce(instance: &Instance, effort: Effort, watch: &Watch) -> Induced {
    let of_rows = Listed::of(instance).map(|listed| cover(&listed, effort, watch));
    match (instance.examples, of_rows) {
        (Examples::Rules(rules), Some(induced)) if induced.rules.len() > rules.len() => {
            let reshaped = reshape::reshape(rules, &instance.order, effort, watch);
            Induced { lower_bound: induced.lower_bound, ..reshaped }
        }
        (Examples::Rules(rules), None) => reshape::reshape(rules, &instance.order, effort, watch),
        (_, induced) => induced.expect("rows are listed"),
    }
}

/// Looks for a smallest cover of listed rows.
fn cover(listed: &Listed, effort: Effort, watch: &Watch) -> Induced {
    if listed.rows.is_empty() {
        return Induced::default();
    }
    // 1. Merge the values that no row tells apart, and group the rows into lines.
    let (classes, grid) = Classes::with_grid(listed);

    // 2. Take the rules that some smallest cover is sure to have.
    let mut open = grid.by_neighbours();
    let essentials =
        essential::essentials(&grid, &mut open, effort.steps_to_prove(grid.len().into()));

    // 3. Search for a cover of the other rows.
    let mut progress = Progress { watch, rows: listed.rows.len() as u64, credited: 0 };
    let (searched, bound) = if open.is_empty() {
        (Vec::new(), 0)
    } else {
        let given: Vec<_> = listed.start.iter().map(|rule| classes.merged(rule)).collect();
        search(&grid, &open, &given, effort, &mut progress)
    };

    // 4. Order the rules for least cost, and give them their values back.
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
    let mut reach = Reach::new(grid);
    let steps_to_prove = effort.steps_to_prove(grid.len().into());
    let mut bound = reach.count_independent(open, steps_to_prove);
    let begin = |seed| {
        let fresh = CoverSearch::new(grid, open, &[], seed);
        let continued = (!given.is_empty()).then(|| CoverSearch::new(grid, open, given, seed));
        continued.filter(|continued| continued.best.len() <= fresh.best.len()).unwrap_or(fresh)
    };
    let mut searches: Vec<CoverSearch> = (0..effort.searches()).map(begin).collect();
    let watch = progress.watch;
    let budget = effort.steps_to_search(open.len() as u64);
    let mut spent = 0;
    loop {
        let leader = searches.iter().min_by_key(|search| search.best.len()).expect("there is one");
        // The rows that the search finds hard make a good bound. Trying costs, so it is rare.
        if spent > 0 && leader.best.len() > bound && reach.steps * 8 < spent {
            let mut hardest = open.to_vec();
            hardest.sort_by_key(|row| Reverse(leader.weight(*row)));
            bound = bound.max(reach.count_independent(&hardest, steps_to_prove));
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
        self.watch.advance(due - self.credited);
        self.credited = due;
    }
}
