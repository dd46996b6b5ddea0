//! The one path that every change takes: work it out, judge it, store it, serve it.

mod apply;
mod hold;
mod journal;
mod mistakes;
mod request;

use std::sync::Arc;

use revisor_policies::Ledger;
use revisor_rules::plan::Planner;
use revisor_rules::quality::Linter;

use self::apply::apply;
use self::hold::{hold, note_settled};
use self::journal::Journal;
pub use self::journal::NextVersion;
use self::mistakes::refuse_mistakes;
pub use self::request::{InboxFile, Precondition, Request};
use super::proposal::{Proposal, Since, reasons};
use super::read::ReadSide;
use crate::api::{Code, Outcome, Problem, Receipt};
use crate::model::Change;
use crate::store::format::Head;
use crate::store::{Batch, Checkpointer};

/// A kb has one. Nothing else moves its read side on, so the snapshot stands still while it works.
pub struct Writer {
    planner: Planner,
    linter: Linter,
    journal: Journal,
}

impl Writer {
    /// `planner` is the one that compiled the plan which `read` serves.
    pub fn new(
        read: Arc<ReadSide>,
        head: &Head,
        planner: Planner,
        checkpointer: Checkpointer,
    ) -> Self {
        Self { planner, linter: Linter::default(), journal: Journal::new(read, head, checkpointer) }
    }

    /// Returns once the change is stored and served, held, or refused.
    pub fn submit(&mut self, change: Change, request: &Request) -> Result<Outcome, Problem> {
        let read = self.journal.read.clone();
        let history = read.history();
        let current = &history.latest;
        request.precondition.check(current.version)?;
        let caution = request.caution;
        let kept = (!caution.force).then(|| change.clone());
        let mut trial = self.planner.trial();
        let mut proposal = Proposal::new(&history, &mut trial, &self.linter, current, change)?;
        proposal.receipt.notes.extend(request.note.clone());

        let mut doubts = Vec::new();
        if !caution.force {
            refuse_mistakes(&history, &proposal)?;
            let since = Since { held: current.version, confirmed: self.journal.confirmed };
            doubts = reasons(&history, current, &proposal, since, caution.stage)?;
        }
        let reasons: Vec<String> = doubts.into_iter().map(|reason| reason.text).collect();
        if caution.dry_run {
            let version = current.version;
            let receipt =
                Receipt { version, dry_run: true, would_hold: reasons, ..proposal.receipt };
            return Ok(Outcome::Applied(Box::new(receipt)));
        }
        if let Some(change) = kept.filter(|_| !reasons.is_empty()) {
            proposal.receipt.version = current.version;
            return hold(&mut self.journal, change, request, proposal.receipt, reasons);
        }
        let outcome = Outcome::Applied(Box::new(proposal.receipt.clone()));
        let linter = std::mem::take(&mut proposal.linter);
        apply(&mut self.journal, proposal, request.origin.clone(), None, request.batch(&outcome))?;
        trial.keep();
        self.linter = linter;
        Ok(outcome)
    }

    /// Works a held change out again against the current version, and applies it unless that shows
    /// something which the operator cannot have known.
    pub fn approve(&mut self, number: u64, precondition: &Precondition) -> Result<(), Problem> {
        let read = self.journal.read.clone();
        let history = read.history();
        let current = &history.latest;
        precondition.check(current.version)?;
        let held = read.held();
        let mut hold = held.get(number)?;
        let mut trial = self.planner.trial();
        let mut proposal =
            Proposal::new(&history, &mut trial, &self.linter, current, hold.change.clone())?;
        held.refuse_if_stale(&proposal, &hold)?;

        let mut batch = Batch::default();
        if let Some(reasons) = held.new_reasons(&proposal, &hold)? {
            hold.shown = Some(current.version);
            batch.put_hold(&read.name, number, &hold.into());
            self.journal.commit(batch, |_| {})?;
            return Err(Code::NewReason.because(format!(
                "change {number} is not applied, since it has gained a reason to wait:\n{reasons}\napprove it again to apply it all the same"
            )));
        }
        batch.remove_hold(&read.name, number);
        let linter = std::mem::take(&mut proposal.linter);
        apply(&mut self.journal, proposal, hold.held.origin, Some(number), batch)?;
        trial.keep();
        self.linter = linter;
        note_settled(&self.journal, number, "approved");
        Ok(())
    }

    pub fn reject(&mut self, number: u64, precondition: &Precondition) -> Result<(), Problem> {
        let read = &self.journal.read;
        precondition.check(read.snapshot().version)?;
        if !read.services.store.has_hold(&read.name, number)? {
            return Err(read.held().no_such_change(number));
        }
        let mut batch = Batch::default();
        batch.remove_hold(&read.name, number);
        self.journal.commit(batch, |_| {})?;
        note_settled(&self.journal, number, "rejected");
        Ok(())
    }

    pub fn set_paused(&mut self, paused: bool) -> Result<(), Problem> {
        self.journal.commit(Batch::default(), |ledger| ledger.paused = paused)?;
        tracing::info!(kb = %self.journal.read.name, paused, "automatic strong updates were switched");
        Ok(())
    }

    pub(super) fn save_ledger(&mut self) -> Result<(), Problem> {
        self.journal.commit(Batch::default(), |_| {})
    }

    /// Stores and serves a strong update. `planner` compiled its plan, if that is a new one.
    pub(super) fn commit_rules(
        &mut self,
        next: NextVersion,
        planner: Option<Planner>,
        book: impl Fn(&mut Ledger),
    ) -> Result<(), Problem> {
        self.journal.commit_version(Batch::default(), next, book)?;
        if let Some(planner) = planner {
            self.planner = planner;
        }
        Ok(())
    }
}
