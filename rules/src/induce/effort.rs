//! How hard to search. It is counted in steps, so a result never depends on the machine.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// One greedy cover.
    Fast,
    #[default]
    Default,
    /// Some seconds for a table whose minimum is not proven sooner.
    Best,
}

crate::parse_by_name!(Effort);

impl Effort {
    /// The steps to spend on rows that prove not to force a rule, and as many on the lower bound.
    pub(super) fn steps_to_prove(self, rows: u64) -> u64 {
        match self {
            Self::Fast => 20_000 + rows,
            Self::Default => (100_000 + 30 * rows).min(10_000_000),
            Self::Best => (1_000_000 + 2_000 * rows).min(200_000_000),
        }
    }

    /// The steps of each search, for so many rows that the essential rules leave open.
    pub(super) fn steps_to_search(self, open: u64) -> u64 {
        match self {
            Self::Fast => 0,
            Self::Default => (2_000_000 + 150 * open).min(25_000_000),
            Self::Best => 1_000_000_000,
        }
    }

    /// The steps for growing and dropping rules that have so many sets in all.
    pub(super) fn steps_to_reshape(self, sets: u64) -> u64 {
        match self {
            Self::Fast => 1_000_000 + 100 * sets,
            Self::Default => 20_000_000 + 500 * sets,
            Self::Best => 1_000_000_000 + 5_000 * sets,
        }
    }

    /// The steps of the search for the key of one look-up, in a relation of so many rows.
    pub(super) fn steps_to_determine(self, rows: u64) -> u64 {
        self.share_of(20_000 + 4 * rows)
    }

    /// The words that the search for clauses with tests may look at, beside flat rules of this size.
    pub(super) fn steps_to_relate(self, size: u64) -> u64 {
        self.share_of((100_000 + 30_000 * size).min(100_000_000))
    }

    fn share_of(self, default: u64) -> u64 {
        match self {
            Self::Fast => default / 2,
            Self::Default => default,
            Self::Best => 20 * default,
        }
    }

    /// The turns without gain after which a search ends, `gap` rules above the lower bound.
    pub(super) fn patience(self, rules: usize, gap: usize) -> u64 {
        let turns = 500 + 30 * (rules * gap) as u64;
        if self == Self::Best { 100 * turns } else { turns }
    }

    /// The searches that run side by side. It is fixed, so more cores give the same rules.
    pub(super) fn searches(self) -> u64 {
        if self == Self::Best { 2 } else { 1 }
    }
}
