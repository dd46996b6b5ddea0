//! Exact rules faithfully serve a wrong table. These tests find the mistakes in the tables.

mod compare;
mod generalize;
mod gold;
mod lint;
mod ranks;
mod review;
mod score;

pub use self::compare::{Comparison, Matches, Rates, Scores, TableComparison, compare};
pub use self::generalize::{Generalization, ProposedRow, generalize};
pub use self::gold::{Gold, Report, Verdicts, WrongCase};
pub use self::lint::{Check, Finding, Linter};
pub use self::review::{Omission, Suspect, TableReview, review};
pub use self::score::Score;
use crate::Kb;
use crate::plan::Plan;

/// A kb with its plan.
#[derive(Clone, Copy)]
pub struct Served<'a> {
    pub kb: &'a Kb,
    pub plan: &'a Plan,
}
