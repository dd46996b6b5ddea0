//! Makes a version of a proposal that has been accepted.

use jiff::Timestamp;
use revisor_policies::Ledger;
use revisor_rules::Table;
use revisor_rules::induce::Watch;

use super::journal::{Journal, NextVersion};
use crate::api::{Cause, Origin, Problem, Receipt, VersionRecord};
use crate::reviser::proposal::Proposal;
use crate::store::Batch;
use crate::store::format::Content;

/// `batch` is committed even if the proposal changes nothing.
pub fn apply(
    journal: &mut Journal,
    proposal: Proposal,
    origin: Origin,
    approved: Option<u64>,
    batch: Batch,
) -> Result<(), Problem> {
    let Proposal { cause, revision, gold, restored, reverted, next, receipt, started, .. } =
        proposal;
    if let Some(examples) = &receipt.examples {
        crate::telemetry::examples(
            &journal.read.name,
            examples.legal,
            examples.given - examples.legal,
        );
    }
    if !receipt.changed {
        // The folder has every change so far, so a later import that drops one means to.
        let is_confirmed = cause == Cause::Import && journal.confirmed < receipt.version;
        if is_confirmed {
            journal.confirmed = receipt.version;
        }
        if is_confirmed || !batch.is_empty() {
            journal.commit(batch, |_| {})?;
        }
        return Ok(());
    }
    let kb = &revision.kb;
    let induced: Vec<&Table> = revision.induced.iter().filter_map(|name| kb.table(name)).collect();
    if !induced.is_empty() {
        // The native proof has shown that these tables hold exactly the rows that were sent.
        journal.read.services.scryer.check(kb, kb, &induced, next.version.0, &Watch::default())?;
    }
    let induction_seconds = (!induced.is_empty()).then(|| started.elapsed().as_secs_f64());
    let changes = &revision.delta.tables;
    let weak = changes.iter().filter_map(|change| change.effect.rows());
    let examples: u64 = weak.map(|rows| (rows.added.lines() + rows.withdrawn.lines()) as u64).sum();
    let leaves_backlog =
        changes.iter().filter_map(|change| kb.table(&change.table)).any(Table::is_revised);
    let has_new_value = !revision.new_values.is_empty();
    let time = Timestamp::now();
    let book = |ledger: &mut Ledger| {
        ledger.update_seconds = induction_seconds.or(ledger.update_seconds);
        if leaves_backlog {
            ledger.weak_update(time, examples, has_new_value);
        }
    };

    let Receipt {
        version,
        variants,
        gained,
        lost,
        tables,
        constraints,
        background,
        added,
        withdrawn,
        renamed,
        ..
    } = receipt;
    let record = VersionRecord {
        version,
        time,
        cause,
        origin: origin.clone(),
        trigger: None,
        seconds: None,
        restored,
        reverted,
        renamed,
        approved,
        variants,
        gained,
        lost,
        tables,
        constraints,
        background,
        score: next.verdicts.as_ref().map(|verdicts| verdicts.score()),
    };
    let content = Content { edits: revision.edits, rules: None, gold };
    journal.commit_version(batch, NextVersion { record, content, snapshot: next }, book)?;
    let read = &journal.read;
    if restored.is_some() {
        read.index_later();
    }
    crate::telemetry::change(&read.name, started.elapsed());
    tracing::info!(kb = %read.name, version = version.0, %cause, source = %origin.source, file = origin.file, added = %added.0, withdrawn = %withdrawn.0, "change applied");
    Ok(())
}
