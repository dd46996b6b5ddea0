//! The one path that every change takes: work it out, judge it, store it, serve it.

use jiff::Timestamp;
use revisor_rules::induce::Watch;
use revisor_rules::quality::Check;
use revisor_rules::quote::quoted;
use revisor_rules::spelling::fold;
use revisor_rules::{Edit, Fault, Faults, Table, Unknown};

use super::proposal::Proposal;
use super::undo::Since;
use super::{Change, Journal, Request, Reviser, Snapshot, Writer};
use crate::api::{Cause, Origin, Outcome, Problem, Receipt, Rejection, VersionRecord};
use crate::host::sync::Unpoisoned;
use crate::store::{Batch, Content, Entry};

/// A withdrawal that is sent again is recognised for this many versions.
const RECENT_VERSIONS: u64 = 1000;
const MOST_REJECTIONS: usize = 20;

impl Reviser {
    /// Returns once the change is stored and served, held, or refused.
    pub fn submit(&self, change: Change, request: &Request) -> Result<Outcome, Problem> {
        let Writer { planner, linter, journal } = &mut *self.writer.lock().unpoisoned();
        let current = self.snapshot();
        request.precondition.check(current.version)?;
        let caution = request.caution;
        let kept = (!caution.force).then(|| change.clone());
        let mut trial = planner.trial();
        let mut proposal = self.propose(&mut trial, linter, &current, change)?;
        proposal.receipt.notes.extend(request.note.clone());

        let mut reasons = Vec::new();
        if !caution.force {
            self.refuse_mistakes(&current, &proposal)?;
            let since = Since { held: current.version, confirmed: journal.confirmed };
            reasons = self.reasons(&current, &proposal, since, caution.stage)?;
        }
        let reasons: Vec<String> = reasons.into_iter().map(|reason| reason.text).collect();
        if caution.dry_run {
            let version = current.version;
            let receipt =
                Receipt { version, dry_run: true, would_hold: reasons, ..proposal.receipt };
            return Ok(Outcome::Applied(Box::new(receipt)));
        }
        if let Some(change) = kept.filter(|_| !reasons.is_empty()) {
            proposal.receipt.version = current.version;
            return self.hold(journal, change, request, proposal.receipt, reasons);
        }
        let outcome = Outcome::Applied(Box::new(proposal.receipt.clone()));
        let next_linter = std::mem::take(&mut proposal.linter);
        self.apply(journal, proposal, request.origin.clone(), None, request.batch(&outcome))?;
        trial.keep();
        *linter = next_linter;
        Ok(outcome)
    }

    /// Refuses what nobody would approve.
    fn refuse_mistakes(&self, current: &Snapshot, proposal: &Proposal) -> Result<(), Problem> {
        if proposal.cause == Cause::Import
            && current.is_retired()
            && !proposal.next.plan.has_variant()
        {
            let finding = proposal.receipt.findings.iter().find(|f| f.code == Check::NoVariant);
            let cause = finding.map_or("the product has no legal variant", |f| &f.explanation);
            let hint = "a variant must have a row in every table, so put the rows of one table in one file";
            return Err(Fault::new(cause).hint(hint).into());
        }
        let mut faults = Faults::default();
        for Unknown { attribute, value, nearest } in
            self.never_withdrawn(current, &proposal.revision.unknown)?
        {
            let fault = Fault::new(format!(
                "unknown value {}, so its rows withdraw nothing",
                quoted(value)
            ));
            let fault = fault.hint("correct it or delete those rows; `--force` passes over them");
            faults.push(fault.column(attribute).did_you_mean(nearest.as_deref()));
        }
        Ok(faults.or(())?)
    }

    /// Those of a withdrawal's unknown values that did not go with a recent one. A client whose
    /// reply was lost must be able to send its change again.
    fn never_withdrawn<'u>(
        &self,
        current: &Snapshot,
        unknown: &'u [Unknown],
    ) -> Result<Vec<&'u Unknown>, Problem> {
        let mut left: Vec<&Unknown> = unknown.iter().collect();
        let last = current.version.0;
        let mut log = self.services.store.log::<Entry>(
            &self.name,
            last.saturating_sub(RECENT_VERSIONS) + 1..=last,
            true,
        );
        while !left.is_empty()
            && let Some(entry) = log.next()
        {
            for edit in entry?.content.edits {
                let Edit::Revise { table, withdrawn, .. } = edit else { continue };
                let Some(table) = current.kb.table(&table) else { continue };
                let columns = current.kb.column_names(table).zip(&withdrawn.values);
                let gone: foldhash::HashSet<(&str, String)> = columns
                    .flat_map(|(name, values)| values.iter().map(move |value| (name, fold(value))))
                    .collect();
                left.retain(|unknown| !gone.contains(&(&unknown.attribute, fold(&unknown.value))));
            }
        }
        Ok(left)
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

    pub(super) fn apply(
        &self,
        journal: &mut Journal,
        proposal: Proposal,
        origin: Origin,
        approved: Option<u64>,
        batch: Batch,
    ) -> Result<(), Problem> {
        let Proposal { cause, revision, gold, restored, mut next, receipt, started, .. } = proposal;
        if !receipt.changed {
            // The folder has every change so far, so a later import that drops one means to.
            let is_confirmed = cause == Cause::Import && journal.confirmed < receipt.version;
            if is_confirmed {
                journal.confirmed = receipt.version;
            }
            if is_confirmed || !batch.is_empty() {
                self.commit(journal, batch, None, |_| {})?;
            }
            return Ok(());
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
        let weak = || revision.delta.tables.iter().filter_map(|change| change.effect.rows());
        let examples: u64 =
            weak().map(|change| (change.added.lines() + change.withdrawn.lines()) as u64).sum();
        let leaves_backlog = revision
            .delta
            .tables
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
            journal,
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
