//! The one path that every change takes: work it out, judge it, store it, serve it.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use revisor_rules::induce::Watch;
use revisor_rules::quality::{Gold, Served};
use revisor_rules::{Draft, Fate, Revision, Table};

use super::receipt::receipt;
use super::snapshot::judge;
use super::{Change, Request, Reviser, Snapshot, Writer, hold};
use crate::api::{Cause, Origin, Outcome, Problem, Receipt, Rejection, Version, VersionRecord};
use crate::store::{Batch, Content};
use crate::sync::Unpoisoned;

const MOST_REJECTIONS: usize = 20;

/// A change that is worked out, and neither stored nor served.
pub(super) struct Proposal {
    pub cause: Cause,
    pub revision: Revision,
    gold: Option<Arc<Gold>>,
    restored: Option<Version>,
    pub next: Snapshot,
    pub receipt: Receipt,
    started: Instant,
}

impl Reviser {
    /// Returns once the change is stored and served, held, or refused.
    pub fn submit(&self, change: Change, request: &Request) -> Result<Outcome, Problem> {
        let writer = &mut *self.writer.lock().unpoisoned();
        let current = self.snapshot();
        let may_hold =
            !request.force && !matches!(change, Change::Rollback(_) | Change::Remove(None));
        let kept = may_hold.then(|| change.clone());
        let mut proposal = self.propose(writer, &current, change)?;
        proposal.receipt.notes.extend(request.note.clone());
        let reasons = if may_hold { hold::reasons(&current, &proposal) } else { Vec::new() };
        if request.dry_run {
            let receipt = Receipt {
                version: current.version,
                dry_run: true,
                would_hold: reasons,
                ..proposal.receipt
            };
            return Ok(Outcome::Applied(Box::new(receipt)));
        }
        if let Some(change) = kept.filter(|_| !reasons.is_empty()) {
            proposal.receipt.version = current.version;
            return self.hold(writer, change, request, proposal.receipt, reasons);
        }
        let outcome = Outcome::Applied(Box::new(proposal.receipt.clone()));
        self.apply(writer, proposal, request.origin.clone(), None, request.batch(&outcome))?;
        Ok(outcome)
    }

    pub fn note_rejection(&self, origin: &Origin, problem: &Problem) {
        let (time, file) = (Timestamp::now(), origin.file.clone());
        let rejected = &mut self.activity.lock().unpoisoned().rejected;
        rejected.push_front(Rejection {
            time,
            source: origin.source,
            file,
            detail: problem.detail.clone(),
        });
        rejected.truncate(MOST_REJECTIONS);
    }

    pub(super) fn propose(
        &self,
        writer: &mut Writer,
        current: &Snapshot,
        change: Change,
    ) -> Result<Proposal, Problem> {
        let (started, cause) = (Instant::now(), change.cause());
        let draft = Draft::new(&current.kb, self.services.config.limits.kb);
        let (mut cases, mut gold, mut restored) = (None, None, None);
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
                let state = self.state_at(version)?;
                (gold, restored) = (Some(state.gold), Some(version));
                draft.restore(&state.kb)
            }
        };
        let revision = draft.finish(self.services.inducer, &Watch::default())?;
        if let Some(sheet) = cases {
            gold = Some(Arc::new(Gold::read(sheet, &revision.kb, None)?));
        }
        let gold = gold.filter(|gold| *gold != current.state().gold);
        let plan = match revision.edits[..] {
            [] => current.plan.clone(),
            _ => writer.planner.update(&current.plan, &current.kb, &revision.kb)?,
        };
        let served = Served { kb: &revision.kb, plan: &plan };
        let verdicts = match (&gold, &current.verdicts) {
            (Some(gold), _) => judge(gold.clone(), served),
            (None, verdicts) => {
                verdicts.as_ref().map(|verdicts| verdicts.revised(&current.kb, served))
            }
        };
        let next = current.followed_by(revision.kb.clone(), plan, verdicts);
        let changed = !revision.edits.is_empty() || gold.is_some();
        let receipt = Receipt {
            version: if changed { next.version } else { current.version },
            changed,
            ..receipt(writer, current, &next, &revision)?
        };
        Ok(Proposal { cause, revision, gold, restored, next, receipt, started })
    }

    pub(super) fn apply(
        &self,
        writer: &mut Writer,
        proposal: Proposal,
        origin: Origin,
        approved: Option<u64>,
        batch: Batch,
    ) -> Result<(), Problem> {
        let Proposal { cause, revision, gold, restored, mut next, receipt, started } = proposal;
        if !receipt.changed {
            return if batch.is_empty() {
                Ok(())
            } else {
                self.commit(writer, batch, None, |_| {})
            };
        }
        let induced: Vec<&Table> =
            revision.induced.iter().filter_map(|name| revision.kb.table(name)).collect();
        if !induced.is_empty() {
            // The native proof has shown that these tables hold exactly the rows that were sent.
            self.services.scryer.check(
                &revision.kb,
                &revision.kb,
                &induced,
                next.version.0,
                &Watch::default(),
            )?;
        }
        let induction_seconds = (!induced.is_empty()).then(|| started.elapsed().as_secs_f64());
        let weak = || revision.changes.iter().filter(|change| change.fate == Fate::Revised);
        let examples: u64 = weak().map(|change| (change.added + change.withdrawn) as u64).sum();
        let leaves_backlog = revision
            .changes
            .iter()
            .filter_map(|c| revision.kb.table(&c.table))
            .any(Table::is_revised);
        next.weak += u64::from(weak().next().is_some());
        let (time, has_new_value) = (Timestamp::now(), !revision.new_values.is_empty());
        let Receipt { version, variants, gained, lost, tables, added, withdrawn, .. } = receipt;
        let (source, file) = (origin.source, origin.file.clone());
        let score = next.verdicts.as_ref().map(|verdicts| verdicts.score());
        let (trigger, seconds) = (None, None);
        let record = VersionRecord {
            version,
            time,
            cause,
            origin,
            trigger,
            seconds,
            restored,
            approved,
            variants,
            gained,
            lost,
            tables,
            score,
        };
        self.commit_version(
            writer,
            batch,
            (record, Content { edits: revision.edits, gold }),
            next,
            |ledger| {
                ledger.update_seconds = induction_seconds.or(ledger.update_seconds);
                if leaves_backlog {
                    ledger.weak_update(time, examples, has_new_value);
                }
            },
        )?;
        restored.inspect(|_| self.index_later());
        crate::telemetry::change(&self.name, started.elapsed());
        tracing::info!(kb = %self.name, version = version.0, %cause, %source, file, added = %added.0, withdrawn = %withdrawn.0, "change applied");
        Ok(())
    }
}
