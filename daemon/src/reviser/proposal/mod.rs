//! A change that is worked out, and neither stored nor served.

mod blocked;
mod intention;
mod reasons;
mod receipt;
mod undo;

use std::sync::Arc;
use std::time::Instant;

use revisor_rules::induce::Watch;
use revisor_rules::plan::{Allowance, OverBudget, Planner};
use revisor_rules::quality::{Gold, Linter, Served};
use revisor_rules::quote::quoted_list;
use revisor_rules::{Constraint, Kb, Revision};

use self::intention::NextGold;
pub use self::reasons::{Reason, news, reasons};
use self::receipt::receipt;
pub use self::receipt::same_rows;
pub use self::undo::{Since, brings_back, undone};
use super::history::KbHistory;
use super::snapshot::Snapshot;
use crate::api::{Cause, Code, Problem, Receipt};
use crate::model::{Change, State, Version};

pub struct Proposal {
    pub cause: Cause,
    /// Whether it names no table.
    pub is_of_whole_kb: bool,
    /// See [`Change::restates`].
    pub restates: bool,
    pub revision: Revision,
    /// The new gold standard, if it is another.
    pub gold: Option<Arc<Gold>>,
    pub restored: Option<Version>,
    pub reverted: Option<Version>,
    /// The present gold standard under the names that the change gives.
    renamed_gold: Arc<Gold>,
    pub next: Snapshot,
    /// It knows `next`, so keep it only if the proposal is applied.
    pub linter: Linter,
    pub receipt: Receipt,
    pub started: Instant,
}

impl Proposal {
    /// The names of the gold cases that it would drop.
    pub fn dropped_cases(&self) -> Vec<String> {
        let dropped = |gold: &Arc<Gold>| self.renamed_gold.dropped_by(gold, &self.next.kb);
        self.gold.as_ref().map(dropped).unwrap_or_default()
    }

    /// Whether some admitted variant would no longer be legal. One that the tables come to allow is not lost.
    pub fn loses_exceptions(&self, current: &Snapshot) -> bool {
        current.plan.exceptions_lost_in(&self.next.kb, &self.next.plan) > 0
    }

    /// Give it a planner's trial, so that a proposal that is dropped leaves no trace.
    pub fn new(
        history: &KbHistory,
        planner: &mut Planner,
        linter: &Linter,
        current: &Snapshot,
        change: Change,
    ) -> Result<Self, Problem> {
        let started = Instant::now();
        let cause = Cause::of(&change);
        let is_of_whole_kb = !matches!(change, Change::Examples { .. } | Change::Remove(Some(_)));
        let restates = change.restates();
        let restored = if let Change::Rollback(version) = change { Some(version) } else { None };
        let reverted = if let Change::Revert(version) = change { Some(version) } else { None };
        let (draft, gold) = intention::draft(history, current, change)?;
        let revision = draft.finish(history.services.inducer, &Watch::default())?;
        let mut renamed = State { kb: Kb::default(), gold: current.gold() };
        if !revision.delta.renames.is_empty() {
            renamed.kb = current.kb.clone();
            renamed.rename(revision.delta.renames.iter().cloned());
        }
        let gold = match gold {
            NextGold::Kept => renamed.gold.clone(),
            NextGold::Given(gold) => gold,
            NextGold::Unread(sheet) => Arc::new(Gold::read(sheet, &revision.kb, None)?),
        };
        let old = current.gold();
        let gold = Some(gold).filter(|gold| !Arc::ptr_eq(gold, &old) && !gold.has_cases_of(&old));
        let [added, _] = revision.delta.counts();
        let allowance = match cause {
            Cause::Rollback => Allowance::Unlimited,
            _ if added == num_bigint::BigUint::ZERO
                && revision.delta.constraints.iter().all(|own| own.after.is_none()) =>
            {
                Allowance::Correction
            }
            _ => Allowance::Change,
        };
        let plan = match revision.edits[..] {
            [] => current.plan.clone(),
            _ => planner
                .follow(&current.plan, &revision.kb, &revision.delta, allowance)
                .map_err(|error| over_budget(error, &revision))?,
        };
        let served = Served { kb: &revision.kb, plan: &plan };
        let verdicts = current.next_verdicts(gold.as_ref(), &revision.delta, served);
        let next = current.followed_by(revision.kb.clone(), plan, verdicts);
        let changed = !revision.edits.is_empty() || gold.is_some();
        let mut linter = linter.clone();
        let receipt = Receipt {
            version: if changed { next.version } else { current.version },
            changed,
            ..receipt(planner, &mut linter, current, &next, &revision)
        };
        Ok(Self {
            cause,
            is_of_whole_kb,
            restates,
            revision,
            gold,
            restored,
            reverted,
            renamed_gold: renamed.gold,
            next,
            linter,
            receipt,
            started,
        })
    }
}

/// Arithmetic is the likeliest cause, so the new formulas with most rules are named.
fn over_budget(error: OverBudget, revision: &Revision) -> Problem {
    let new =
        revision.delta.constraints.iter().filter_map(|change| revision.kb.constraint(&change.name));
    let mut new: Vec<&Constraint> = new.collect();
    // A clause is never more to blame than another.
    new.retain(|constraint| revisor_rules::features::model_of(constraint.name()).is_none());
    if new.is_empty() {
        return error.into();
    }
    new.sort_by_key(|constraint| std::cmp::Reverse(constraint.rule_count()));
    let largest = quoted_list(new.iter().take(3).map(|constraint| constraint.name()));
    Code::OverBudget.because(format!(
        "{error}; of the new constraints, {largest} take most rules; simplify them, take a larger `step`, or raise `limits.kb.plan_nodes`"
    ))
}
