//! Changes that are stored, but wait for an operator.

use jiff::Timestamp;
use revisor_rules::plan::Planner;
use revisor_rules::quality::Linter;
use serde::{Deserialize, Serialize};

use super::proposal::Proposal;
use super::reasons::{Reason, news};
use super::undo::Since;
use super::{Change, Journal, Precondition, Request, Reviser, Snapshot, Writer};
use crate::api::{Cause, Code, Diff, Held, Outcome, Problem, Receipt};
use crate::host::sync::Unpoisoned;
use crate::model::Version;
use crate::store::{Batch, Kind};

/// The list of held changes shows this many rules of each side of a table's diff.
const LISTED_RULES: usize = 20;

#[derive(Serialize, Deserialize)]
struct Stored {
    /// As it was when it came.
    held: Held,
    change: Change,
    #[serde(default)]
    is_staged: bool,
    /// What the kb's head had when it came.
    #[serde(default)]
    confirmed: Version,
    /// The version whose reasons the last refused approval has shown.
    #[serde(default)]
    shown: Option<Version>,
}

impl Stored {
    fn since(&self) -> Since {
        Since { held: self.held.preview.version, confirmed: self.confirmed }
    }
}

impl Reviser {
    pub(super) fn hold(
        &self,
        journal: &mut Journal,
        change: Change,
        request: &Request,
        preview: Receipt,
        reasons: Vec<String>,
    ) -> Result<Outcome, Problem> {
        let most = self.services.config.limits.held;
        if self.held_count() >= most {
            return Err(Code::TooLarge.because(format!(
                "{}, so it must be held, but the limit of {most} held changes is reached",
                reasons.join("; ")
            )));
        }
        journal.last_held += 1;
        let held = Held {
            held: journal.last_held,
            reasons,
            time: Timestamp::now(),
            cause: change.cause(),
            origin: request.origin.clone(),
            preview,
            diff: None,
            problem: None,
        };
        let outcome = Outcome::Held(Box::new(held.clone()));
        let is_staged = request.caution.stage;
        let stored = Stored { held, change, is_staged, confirmed: journal.confirmed, shown: None };
        let mut batch = request.batch(&outcome);
        batch.put(Kind::Waiting.of(&self.name, journal.last_held), &stored);
        self.commit(journal, batch, None, |_| {})?;
        self.activity.lock().unpoisoned().held += 1;
        tracing::warn!(kb = %self.name, held = journal.last_held, file = request.origin.file, reasons = ?stored.held.reasons, "change held");
        Ok(outcome)
    }

    pub fn held_count(&self) -> usize {
        self.activity.lock().unpoisoned().held
    }

    /// Each with what it would do to the current version.
    pub fn held(&self) -> Result<Vec<Held>, Problem> {
        let current = self.snapshot();
        let mut planner = self.scratch_planner();
        let mut list = Vec::new();
        for record in self.services.store.list(Kind::Waiting, &self.name)? {
            let known = current.previews.lock().unpoisoned().get(&record.key.number).cloned();
            if let Some(held) = known {
                list.push(held);
                continue;
            }
            let stored: Stored = record.value()?;
            let mut held = match self.preview(&mut planner, &current, &stored) {
                Ok(held) => held,
                Err(problem) if problem.code.is_refusal() => {
                    Held { problem: Some(problem.detail), ..stored.held }
                }
                Err(problem) => return Err(problem),
            };
            held.diff.iter_mut().for_each(|diff| diff.shorten(LISTED_RULES));
            current.previews.lock().unpoisoned().insert(held.held, held.clone());
            list.push(held);
        }
        Ok(list)
    }

    /// All rows that a held change would bring to the current version, and take from it.
    pub fn held_diff(&self, id: u64) -> Result<Diff, Problem> {
        let held =
            self.preview(&mut self.scratch_planner(), &self.snapshot(), &self.stored(id)?)?;
        Ok(held.diff.expect("a preview has a diff"))
    }

    /// Works the change out again against the current version, and applies it unless that shows
    /// something which the operator cannot have known.
    pub fn approve(&self, id: u64, precondition: &Precondition) -> Result<(), Problem> {
        let Writer { planner, linter, journal } = &mut *self.writer.lock().unpoisoned();
        let current = self.snapshot();
        precondition.check(current.version)?;
        let mut stored = self.stored(id)?;
        let mut trial = planner.trial();
        let mut proposal = self.propose(&mut trial, linter, &current, stored.change.clone())?;
        self.refuse_if_stale(&current, &proposal, &stored)?;

        let key = Kind::Waiting.of(&self.name, id);
        let mut batch = Batch::default();
        if let Some(reasons) = self.new_reasons(&current, &proposal, &stored)? {
            stored.shown = Some(current.version);
            batch.put(key, &stored);
            self.commit(journal, batch, None, |_| {})?;
            return Err(Code::NewReason.because(format!(
                "change {id} is not applied, since it has gained a reason to wait:\n{reasons}\napprove it again to apply it all the same"
            )));
        }
        batch.remove(key);
        let next_linter = std::mem::take(&mut proposal.linter);
        self.apply(journal, proposal, stored.held.origin, Some(id), batch)?;
        trial.keep();
        *linter = next_linter;
        self.note_settled(id, "approved");
        Ok(())
    }

    pub fn reject(&self, id: u64, precondition: &Precondition) -> Result<(), Problem> {
        let journal = &self.writer.lock().unpoisoned().journal;
        precondition.check(self.snapshot().version)?;
        let key = Kind::Waiting.of(&self.name, id);
        if !self.services.store.has(&key)? {
            return Err(self.no_such_change(id));
        }
        let mut batch = Batch::default();
        batch.remove(key);
        self.commit(journal, batch, None, |_| {})?;
        self.note_settled(id, "rejected");
        Ok(())
    }

    fn stored(&self, id: u64) -> Result<Stored, Problem> {
        self.services
            .store
            .get(&Kind::Waiting.of(&self.name, id))?
            .ok_or_else(|| self.no_such_change(id))
    }

    fn no_such_change(&self, id: u64) -> Problem {
        Code::NotFound.because(format!("kb `{}` holds no change {id}", self.name))
    }

    fn note_settled(&self, id: u64, verdict: &str) {
        self.activity.lock().unpoisoned().held -= 1;
        tracing::info!(kb = %self.name, held = id, verdict, "held change settled");
    }

    fn scratch_planner(&self) -> Planner {
        Planner::new(self.services.config.limits.kb.plan_nodes)
    }

    fn preview(
        &self,
        planner: &mut Planner,
        current: &Snapshot,
        stored: &Stored,
    ) -> Result<Held, Problem> {
        let proposal =
            self.propose(&mut planner.trial(), &Linter::default(), current, stored.change.clone())?;
        let reasons = self.reasons(current, &proposal, stored.since(), stored.is_staged)?;
        let stale = self.refuse_if_stale(current, &proposal, stored).err();
        let Proposal { revision, receipt, next, gold, .. } = proposal;
        let diff = Diff {
            from: current.version,
            to: next.version,
            held: Some(stored.held.held),
            gained: receipt.gained.clone(),
            lost: receipt.lost.clone(),
            schema_changed: current.kb.schema() != next.kb.schema(),
            gold_changed: gold.is_some(),
            tables: revision.table_diffs(&current.kb).into_iter().map(Into::into).collect(),
        };
        Ok(Held {
            reasons: reasons.into_iter().map(|reason| reason.text).collect(),
            preview: Receipt { version: current.version, ..receipt },
            diff: Some(diff),
            problem: stale.map(|problem| problem.detail),
            ..stored.held.clone()
        })
    }

    /// An import that would undo later changes has a reason of its own, and may still be approved.
    fn refuse_if_stale(
        &self,
        current: &Snapshot,
        proposal: &Proposal,
        stored: &Stored,
    ) -> Result<(), Problem> {
        if !matches!(proposal.cause, Cause::Replace | Cause::Schema | Cause::Gold | Cause::Rollback)
        {
            return Ok(());
        }
        let held = stored.held.preview.version;
        match self.undone(current, proposal, Since { held, confirmed: held })?.first() {
            Some(undone) => Err(Code::Stale.because(format!(
                "it would undo {undone} since it was held; reject it, and send a fresh export"
            ))),
            None => Ok(()),
        }
    }

    /// The reasons, a line each, that it did not have when its reasons were last shown.
    fn new_reasons(
        &self,
        current: &Snapshot,
        proposal: &Proposal,
        stored: &Stored,
    ) -> Result<Option<String>, Problem> {
        let shown = stored.shown.unwrap_or(stored.held.preview.version);
        if shown == current.version {
            return Ok(None);
        }
        let reasons = self.reasons(current, proposal, stored.since(), false)?;
        let known = if reasons.is_empty() { Vec::new() } else { self.reasons_at(shown, stored)? };
        let news = news(&reasons, &known);
        Ok((!news.is_empty()).then(|| news.join("\n")))
    }

    fn reasons_at(&self, version: Version, stored: &Stored) -> Result<Vec<Reason>, Problem> {
        let mut planner = self.scratch_planner();
        let then = Snapshot::of_accepted(version, self.state_from_zero(version)?, &mut planner);
        match self.propose(&mut planner, &Linter::default(), &then, stored.change.clone()) {
            Ok(proposal) => self.reasons(&then, &proposal, stored.since(), false),
            // The limits may have been others then.
            Err(problem) if problem.code.is_refusal() => Ok(Vec::new()),
            Err(problem) => Err(problem),
        }
    }
}
