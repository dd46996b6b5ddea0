//! Merges the values of a column that no row tells apart, which leaves far fewer rows to cover.

use foldhash::HashMap;
use rayon::prelude::*;

use super::grow::Block;
use super::listed::Listed;
use crate::sets::{Grid, PARALLEL_ROWS, cell_key, scramble};
use crate::{Rule, ValueId, ValueSet};

/// For each column, its classes of interchangeable values.
pub struct Classes {
    members: Vec<Vec<ValueSet>>,
    /// By column and value number.
    class_of: Vec<Vec<u32>>,
}

impl Classes {
    /// The classes, and the rows in terms of them.
    pub fn with_grid(listed: &Listed) -> (Self, Grid) {
        let mut classes = Self::of(listed);
        let grid = Grid::new(classes.cells(listed), &classes.sizes());
        for (members, stands_for) in
            classes.members.iter_mut().zip(listed.stands_for.iter().flatten())
        {
            for class in members {
                *class = ValueSet::union_of(class.iter().map(|value| &stands_for[&value]));
            }
        }
        (classes, grid)
    }

    /// Classes are numbered by the given order of values, and never by value numbers or by the
    /// order of the rows, which makes all later steps repeatable.
    fn of(listed: &Listed) -> Self {
        let mut classes = Self { members: Vec::new(), class_of: Vec::new() };
        for (order, signatures) in listed.order.iter().zip(signatures(listed)) {
            let mut by_signature: HashMap<u64, u32> = HashMap::default();
            let mut members: Vec<Vec<ValueId>> = Vec::new();
            let mut class_of = vec![u32::MAX; signatures.len()];
            for value in order {
                let class = *by_signature.entry(signatures[value.index()]).or_insert_with(|| {
                    members.push(Vec::new());
                    members.len() as u32 - 1
                });
                members[class as usize].push(*value);
                class_of[value.index()] = class;
            }
            classes.members.push(members.into_iter().map(ValueSet::from_iter).collect());
            classes.class_of.push(class_of);
        }
        classes
    }

    fn sizes(&self) -> Vec<u32> {
        self.members.iter().map(|classes| classes.len() as u32).collect()
    }

    /// The rows in terms of classes, one after another, each once.
    fn cells(&self, listed: &Listed) -> Vec<u32> {
        let leaders = |(members, class_of): (&Vec<ValueSet>, &Vec<u32>)| {
            let mut classes = vec![None; class_of.len()];
            for leader in members.iter().filter_map(|class| class.iter().next()) {
                classes[leader.index()] = Some(class_of[leader.index()]);
            }
            classes
        };
        let leaders: Vec<_> = self.members.iter().zip(&self.class_of).map(leaders).collect();
        let mut cells = Vec::with_capacity(listed.rows.cells().len());
        for row in listed.rows.iter() {
            let start = cells.len();
            let mut leads = true;
            cells.extend(row.iter().zip(&leaders).map(|(value, leaders)| {
                leads &= leaders[value.index()].is_some();
                leaders[value.index()].unwrap_or(0)
            }));
            if !leads {
                cells.truncate(start);
            }
        }
        cells
    }

    /// How many of the legal rows a row of the grid stands for.
    pub fn weight(&self, grid: &Grid, row: u32) -> f64 {
        let size = |(class, members): (&u32, &Vec<ValueSet>)| members[*class as usize].len() as f64;
        grid.row(row).iter().zip(&self.members).map(size).product()
    }

    /// For each column, the classes that a rule touches. A legal rule stays legal with them whole.
    pub fn merged(&self, rule: &Rule) -> Vec<Vec<u32>> {
        let touched = |(set, class_of): (&ValueSet, &Vec<u32>)| {
            let mut classes: Vec<u32> = set.iter().map(|value| class_of[value.index()]).collect();
            classes.sort_unstable();
            classes.dedup();
            classes
        };
        rule.iter().zip(&self.class_of).map(touched).collect()
    }

    pub fn rule(&self, grid: &Grid, block: &Block) -> Rule {
        let set = |(column, class): (usize, &u32)| {
            let extras = block.extras.iter().filter(|(grown, _)| *grown as usize == column);
            self.values(column, extras.map(|(_, class)| *class).chain([*class]))
        };
        grid.row(block.rows[0]).iter().enumerate().map(set).collect()
    }

    pub fn values(&self, column: usize, classes: impl Iterator<Item = u32>) -> ValueSet {
        ValueSet::union_of(classes.map(|class| &self.members[column][class as usize]))
    }
}

/// For each column and value, a hash of the set of rows that hold it, with that column left out.
/// Two different sets share one with a chance of 2^-64, and the proof would then refuse the result.
fn signatures(listed: &Listed) -> Vec<Vec<u64>> {
    let len = |order: &Vec<ValueId>| order.iter().max().map_or(0, |value| value.index() + 1);
    let keys =
        |(column, order)| (0..len(order)).map(|value| cell_key(column, value as u32)).collect();
    let keys: Vec<Vec<u64>> = listed.order.iter().enumerate().map(keys).collect();
    let of_rows = |first: usize, count: usize| {
        let mut sums: Vec<Vec<u64>> = keys.iter().map(|keys| vec![0; keys.len()]).collect();
        for row in listed.rows.iter().skip(first).take(count) {
            let whole = row.iter().zip(&keys).fold(0, |hash, (v, keys)| hash ^ keys[v.index()]);
            for ((value, keys), sums) in row.iter().zip(&keys).zip(&mut sums) {
                let sum = &mut sums[value.index()];
                *sum = sum.wrapping_add(scramble(whole ^ keys[value.index()]));
            }
        }
        sums
    };
    let rows = listed.rows.len();
    if rows < PARALLEL_ROWS {
        return of_rows(0, rows);
    }
    let lanes = rayon::current_num_threads();
    let add = |mut a: Vec<Vec<u64>>, b: Vec<Vec<u64>>| {
        let pairs = a.iter_mut().flatten().zip(b.iter().flatten());
        pairs.for_each(|(a, b)| *a = a.wrapping_add(*b));
        a
    };
    let share = rows.div_ceil(lanes);
    let sums = (0..lanes).into_par_iter().map(|lane| of_rows(lane * share, share));
    sums.reduce_with(add).expect("there is a thread")
}
