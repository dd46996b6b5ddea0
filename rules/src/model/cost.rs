//! The mean number of clause unifications that one query attempts.

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

/// What the cost of a program depends on. Where its numbers would overflow, all three are scaled alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    /// What an illegal row tries.
    clauses: f64,
    /// Of the domains of the table's columns.
    combinations: f64,
    rows: f64,
    /// The sum, over the legal rows, of the clauses after the first that matches.
    saved: f64,
}

impl Tally {
    pub(crate) fn new(
        clauses: usize,
        combinations: &BigUint,
        rows: &BigUint,
        saved: &BigUint,
    ) -> Self {
        let shift = combinations.bits().saturating_sub(MOST_BITS);
        let [combinations, rows, saved] =
            [combinations, rows, saved].map(|number| float(number, shift));
        Self { clauses: clauses as f64, combinations: combinations.max(1.0), rows, saved }
    }

    /// For a program whose cost is known.
    pub(crate) fn of_cost(cost: f64, combinations: &BigUint, rows: &BigUint) -> Self {
        Self { clauses: cost, ..Self::new(0, combinations, rows, &BigUint::ZERO) }
    }

    /// The cost over all combinations. An illegal row tries every clause, and a legal one saves
    /// those after its first match.
    pub fn cost(self) -> f64 {
        self.clauses - self.saved / self.combinations
    }

    /// The share of the combinations that are legal.
    pub fn density(self) -> f64 {
        self.rows / self.combinations
    }

    /// How many more plain exceptions bring the cost to `target`, by the paper's equation 2.
    /// `None` if even a full table would stay below it.
    pub fn exceptions_until(self, target: f64) -> Option<u64> {
        let d = self.clauses;
        let after =
            |k: f64| self.cost() + k - (k * k - k + 2.0 * k * d) / (2.0 * self.combinations);
        // The cost rises for as long as there is room, so a bisection finds the crossing.
        let mut low = 0;
        let mut high = (self.combinations - self.rows).clamp(0.0, u32::MAX.into()) as u64;
        while low < high {
            let middle = (low + high) / 2;
            if after(middle as f64) >= target { high = middle } else { low = middle + 1 }
        }
        (after(low as f64) >= target).then_some(low)
    }
}

/// A number of this many bits, times any number of clauses, fits in a float.
const MOST_BITS: u64 = 900;

/// The number divided by 2 to the power of `shift`.
fn float(number: &BigUint, shift: u64) -> f64 {
    let dropped = number.bits().saturating_sub(64);
    let leading = u64::try_from(number >> dropped).expect("it has 64 bits at most");
    leading as f64 * 2f64.powi(dropped as i32 - shift as i32)
}

/// It is 0 if `whole` is.
pub(crate) fn ratio(part: &BigUint, whole: &BigUint) -> f64 {
    let shift = whole.bits().saturating_sub(MOST_BITS);
    float(part, shift) / float(whole, shift).max(1.0)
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
