//! The mean number of clause unifications that one query attempts.

use serde::{Deserialize, Serialize};

/// What the cost of a program depends on. All of it stays exact under weak updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub clauses: usize,
    pub rows: usize,
    /// The sum, over the legal rows, of the position of the first clause that matches.
    pub positions: u64,
}

impl Tally {
    /// The cost over all `combinations` of the table's domains. An illegal row tries every
    /// clause, and a legal one saves those after its first match.
    pub fn cost(self, combinations: f64) -> f64 {
        let saved = self.rows as u64 * self.clauses as u64 - self.positions;
        self.clauses as f64 - saved as f64 / combinations.max(1.0)
    }

    /// How many more exceptions bring the cost to `target`, by the paper's equation 2.
    /// `None` if even a full table would stay below it.
    pub fn exceptions_until(self, target: f64, combinations: f64) -> Option<u64> {
        let (now, d) = (self.cost(combinations), self.clauses as f64);
        let after = |k: f64| now + k - (k * k - k + 2.0 * k * d) / (2.0 * combinations);
        let room = (combinations - self.rows as f64).clamp(0.0, u32::MAX.into()) as u64;
        // The cost rises for as long as there is room, so a bisection finds the crossing.
        let (mut low, mut high) = (0, room);
        while low < high {
            let middle = (low + high) / 2;
            if after(middle as f64) >= target { high = middle } else { low = middle + 1 }
        }
        (after(low as f64) >= target).then_some(low)
    }
}

/// A table's cost now, beside that of its last induced rules.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Cost {
    pub baseline: f64,
    pub current: f64,
    pub degradation: f64,
}

impl Cost {
    pub fn new(baseline: f64, current: f64) -> Self {
        Self { baseline, current, degradation: (current / baseline.max(1.0) - 1.0).max(0.0) }
    }
}
