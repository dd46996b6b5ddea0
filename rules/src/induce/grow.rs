//! Grows one rule from a row. It can take a value exactly when every line that it touches has it.

use fastrand::Rng;

use crate::sets::Grid;

/// A rule of the grid, with its rows.
#[derive(Clone, Default)]
pub struct Block {
    /// The first is the row from which it grew.
    pub rows: Vec<u32>,
    /// The columns and values that it has beyond those of its first row.
    pub extras: Vec<(u32, u32)>,
}

/// A value that the rule can still take, and the gain of the rows that it would bring.
#[derive(Clone, Copy)]
struct Offer {
    value: u32,
    gain: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Out,
    Offered,
    In,
}

pub struct Grower<'g> {
    grid: &'g Grid,
    block: Block,
    seed: &'g [u32],
    /// By column and value.
    standings: Vec<Vec<Standing>>,
    /// For each column, by rising value. Those taken since stay until the list is next narrowed.
    offers: Vec<Vec<Offer>>,
    /// For each column with offers, one row of the rule on each line that it touches.
    faces: Vec<Vec<u32>>,
    /// The columns that have offers.
    open: Vec<usize>,
    /// Whether growing has cost an offer, so that another rule may hold the seed too.
    pub has_chosen: bool,
    /// The work done so far, in rows looked at.
    pub steps: u64,
}

impl<'g> Grower<'g> {
    pub fn new(grid: &'g Grid) -> Self {
        let sizes = grid.sizes();
        Self {
            grid,
            block: Block::default(),
            seed: &[],
            standings: sizes.iter().map(|size| vec![Standing::Out; *size as usize]).collect(),
            offers: vec![Vec::new(); sizes.len()],
            faces: vec![Vec::new(); sizes.len()],
            open: Vec::new(),
            has_chosen: false,
            steps: 0,
        }
    }

    pub fn block(&self) -> &Block {
        &self.block
    }

    pub fn start(&mut self, seed: u32, gains: &[u32]) {
        let taken = self.block.extras.drain(..).map(|(column, value)| (column as usize, value));
        for (column, value) in self.seed.iter().copied().enumerate().chain(taken) {
            self.standings[column][value as usize] = Standing::Out;
        }
        self.seed = self.grid.row(seed);
        self.block.rows.clear();
        self.block.rows.push(seed);
        self.open.clear();
        self.has_chosen = false;
        for column in 0..self.seed.len() {
            let (standings, offers) = (&mut self.standings[column], &mut self.offers[column]);
            offers.drain(..).for_each(|offer| standings[offer.value as usize] = Standing::Out);
            for stop in self.grid.line(column, seed).iter().filter(|stop| stop.row != seed) {
                standings[stop.value as usize] = Standing::Offered;
                offers.push(Offer { value: stop.value, gain: gains[stop.row as usize].into() });
            }
            standings[self.seed[column] as usize] = Standing::In;
            self.faces[column].clear();
            self.faces[column].push(seed);
            self.open.extend((!offers.is_empty()).then_some(column));
            self.steps += 1 + offers.len() as u64;
        }
    }

    /// Whether the rule has, or is offered, each value of the row.
    #[inline]
    pub fn may_reach(&self, row: u32) -> bool {
        let mut cells = self.grid.row(row).iter().zip(&self.standings);
        cells.all(|(value, standings)| standings[*value as usize] != Standing::Out)
    }

    pub fn holds(&self, row: u32) -> bool {
        let mut cells = self.grid.row(row).iter().zip(&self.standings);
        cells.all(|(value, standings)| standings[*value as usize] == Standing::In)
    }

    /// Grows just enough to hold `row`, if that is legal, and otherwise stays as it is.
    pub fn reach(&mut self, row: u32, gains: &[u32]) -> bool {
        self.steps += 1;
        if !self.may_reach(row) {
            return false;
        }
        let (rows, extras) = (self.block.rows.len(), self.block.extras.len());
        for (column, value) in self.grid.row(row).iter().copied().enumerate() {
            if self.standings[column][value as usize] == Standing::Offered
                && !self.extend(column, value, rows)
            {
                self.block.rows.truncate(rows);
                self.block.extras.truncate(extras);
                return false;
            }
        }
        self.accept(rows, extras, gains);
        true
    }

    /// Takes a value, if it is offered. Returns whether the rule has it now.
    pub fn take(&mut self, column: usize, value: u32, gains: &[u32]) -> bool {
        if self.standings[column][value as usize] == Standing::Offered {
            let (rows, extras) = (self.block.rows.len(), self.block.extras.len());
            self.extend(column, value, rows);
            self.accept(rows, extras, gains);
        }
        self.standings[column][value as usize] == Standing::In
    }

    /// Takes the offer of most gain until none is left. `favour` weighs the columns.
    pub fn finish(&mut self, gains: &[u32], favour: &[u32], rng: &mut Rng) {
        loop {
            let mut best = None;
            let mut best_score = 0;
            let noise = rng.u64(..) | 1;
            for column in self.open.iter().copied() {
                self.steps += self.offers[column].len() as u64 / 4;
                for offer in &self.offers[column] {
                    let tie =
                        noise.wrapping_mul(u64::from(offer.value) * 251 + column as u64 + 1) >> 56;
                    let score = (offer.gain * u64::from(favour[column])) << 9 | tie << 1 | 1;
                    let is_offered =
                        self.standings[column][offer.value as usize] == Standing::Offered;
                    if score > best_score && is_offered {
                        (best, best_score) = (Some((column, offer.value)), score);
                    }
                }
            }
            let Some((column, value)) = best else { return };
            self.take(column, value, gains);
            // Offers in one column never cost each other, so the last column needs no choosing.
            if self.open == [column] {
                for place in 0..self.offers[column].len() {
                    self.take(column, self.offers[column][place].value, gains);
                }
            }
        }
    }

    /// Appends the rows that a value brings. Those from `tentative` on are in no face yet.
    fn extend(&mut self, column: usize, value: u32, tentative: usize) -> bool {
        let (grid, rows) = (self.grid, &mut self.block.rows);
        let end = rows.len();
        for place in tentative..end {
            self.steps += 1;
            if grid.row(rows[place])[column] == self.seed[column] {
                let Some(next) = grid.step(column, rows[place], value) else { return false };
                rows.push(next);
            }
        }
        let face = &self.faces[column];
        rows.extend(face.iter().map(|row| grid.step(column, *row, value).expect("it is offered")));
        self.steps += face.len() as u64;
        self.block.extras.push((column as u32, value));
        true
    }

    /// Narrows the offers by the lines that the new rows touch.
    fn accept(&mut self, rows: usize, extras: usize, gains: &[u32]) {
        let extras = &self.block.extras[extras..];
        for (column, value) in extras {
            self.standings[*column as usize][*value as usize] = Standing::In;
        }
        self.open.retain(|&column| {
            if extras.iter().all(|(grown, _)| *grown as usize == column) {
                return true;
            }
            let (offers, standings) = (&mut self.offers[column], &mut self.standings[column]);
            offers.retain(|offer| standings[offer.value as usize] == Standing::Offered);
            for &row in &self.block.rows[rows..] {
                if offers.is_empty() {
                    break;
                }
                if self.grid.row(row)[column] != self.seed[column] {
                    continue;
                }
                self.faces[column].push(row);
                let line = self.grid.line(column, row);
                self.steps += 1 + line.len() as u64 / 4;
                let mut stops = line.iter().peekable();
                offers.retain_mut(|offer| {
                    while stops.next_if(|stop| stop.value < offer.value).is_some() {}
                    let stop = stops.next_if(|stop| stop.value == offer.value);
                    match stop {
                        Some(stop) => offer.gain += u64::from(gains[stop.row as usize]),
                        None => {
                            (standings[offer.value as usize], self.has_chosen) =
                                (Standing::Out, true)
                        }
                    }
                    stop.is_some()
                });
            }
            !offers.is_empty()
        });
    }
}
