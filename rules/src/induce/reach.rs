//! The reach of a row: all rows that fit in one rule with it.

use crate::sets::Grid;

pub struct Reach<'g> {
    grid: &'g Grid,
    rows: Vec<u32>,
    is_reached: Vec<bool>,
    /// The work done so far, in rows looked at.
    pub steps: u64,
}

impl<'g> Reach<'g> {
    pub fn new(grid: &'g Grid) -> Self {
        Self { grid, rows: Vec::new(), is_reached: vec![false; grid.len() as usize], steps: 0 }
    }

    /// A row is in reach when each row one step nearer to the origin is, so the reach is built up
    /// column by column.
    pub fn of(&mut self, origin: u32) -> &[u32] {
        let Self { grid, rows, is_reached, steps } = self;
        rows.drain(..).for_each(|row| is_reached[row as usize] = false);
        rows.push(origin);
        is_reached[origin as usize] = true;
        let home = grid.row(origin);
        for column in (0..grid.width()).filter(|column| !grid.line(*column, origin).is_empty()) {
            for place in 0..rows.len() {
                let from = rows[place];
                let away = (0..column).filter(|earlier| grid.row(from)[*earlier] != home[*earlier]);
                let line = grid.line(column, from);
                *steps += 1 + line.len() as u64;
                for stop in line.iter().filter(|stop| stop.row != from) {
                    let nearer = |earlier| grid.step(earlier, stop.row, home[earlier]);
                    if away.clone().all(|c| nearer(c).is_some_and(|row| is_reached[row as usize])) {
                        is_reached[stop.row as usize] = true;
                        rows.push(stop.row);
                    }
                }
            }
        }
        rows
    }

    /// A lower bound on the rules that cover `rows`: picks each that fits in one rule with none
    /// picked before, for as long as `budget` steps last.
    pub fn count_independent(&mut self, rows: &[u32], budget: u64) -> usize {
        let mut is_near = vec![false; self.is_reached.len()];
        let (end, mut picked) = (self.steps + budget, 0);
        for row in rows {
            if !is_near[*row as usize] {
                picked += 1;
                if self.steps >= end {
                    break;
                }
                self.of(*row).iter().for_each(|row| is_near[*row as usize] = true);
            }
        }
        picked
    }
}
