//! A change that is worked out, and neither stored nor served.

mod blocked;
mod reasons;
mod receipt;
mod undo;

use std::sync::Arc;
use std::time::Instant;

use revisor_rules::induce::Watch;
use revisor_rules::plan::{Allowance, Planner};
use revisor_rules::quality::{Gold, Linter, Served};
use revisor_rules::{Draft, Revision};

pub use self::reasons::{Reason, news, reasons};
use self::receipt::receipt;
pub use self::receipt::same_rows;
pub use self::undo::{Since, undone};
use super::history::KbHistory;
use super::snapshot::Snapshot;
use crate::api::{Cause, Problem, Receipt};
use crate::model::{Change, Version};

pub struct Proposal {
    pub cause: Cause,
    /// Whether it names no table.
    pub is_of_whole_kb: bool,
    pub revision: Revision,
    /// The new gold standard, if it is another.
    pub gold: Option<Arc<Gold>>,
    pub restored: Option<Version>,
    pub next: Snapshot,
    /// It knows `next`, so keep it only if the proposal is applied.
    pub linter: Linter,
    pub receipt: Receipt,
    pub started: Instant,
}

impl Proposal {
    /// The names of the gold cases that it would drop.
    pub fn dropped_cases(&self, current: &Snapshot) -> Vec<String> {
        let dropped = |gold: &Arc<Gold>| current.state().gold.dropped_by(gold, &self.next.kb);
        self.gold.as_ref().map(dropped).unwrap_or_default()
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
        let draft = Draft::new(&current.kb, history.services.config.limits.kb);
        let mut cases = None;
        let mut gold = None;
        let mut restored = None;
        let draft = match change {
            Change::Examples { table, action, sheet } => {
                draft.change(table.as_deref(), action, sheet)?
            }
            Change::Import(product) => {
                cases = product.gold;
                draft.import(product.schema, product.tables)?
            }
            Change::Schema(schema) => draft.declare(schema)?,
            Change::Gold(sheet) => {
                cases = Some(sheet);
                draft
            }
            Change::Remove(table) => {
                gold = table.is_none().then(Arc::default);
                draft.remove(table.as_deref())?
            }
            Change::Rollback(version) => {
                let state = history.state_at(version)?;
                gold = Some(state.gold);
                restored = Some(version);
                draft.restore(&state.kb)
            }
        };
        let revision = draft.finish(history.services.inducer, &Watch::default())?;
        if let Some(sheet) = cases {
            gold = Some(Arc::new(Gold::read(sheet, &revision.kb, None)?));
        }
        let gold = gold.filter(|gold| !gold.has_cases_of(&current.state().gold));

        let [added, _] = revision.delta.counts();
        let allowance = match cause {
            Cause::Rollback => Allowance::Unlimited,
            _ if added == num_bigint::BigUint::ZERO => Allowance::Correction,
            _ => Allowance::Change,
        };
        let plan = match revision.edits[..] {
            [] => current.plan.clone(),
            _ => planner.follow(&current.plan, &revision.kb, &revision.delta, allowance)?,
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
        Ok(Self { cause, is_of_whole_kb, revision, gold, restored, next, linter, receipt, started })
    }
}
