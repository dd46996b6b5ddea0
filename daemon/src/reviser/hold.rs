//! Changes that are stored, but wait for an operator.

use jiff::Timestamp;
use revisor_rules::Fate;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling;
use serde::{Deserialize, Serialize};

use super::submit::Proposal;
use super::{Change, Request, Reviser, Snapshot, Writer};
use crate::api::{Cause, Code, Count, Held, Outcome, Problem, Receipt};
use crate::store::{Batch, Kind, State};
use crate::sync::Unpoisoned;

/// Reading one as `Stored<IgnoredAny>` leaves its rows alone.
#[derive(Serialize, Deserialize)]
struct Stored<C> {
    held: Held,
    change: C,
}

/// Why a change must wait. If there is no reason, it need not.
pub(super) fn reasons(current: &Snapshot, proposal: &Proposal) -> Vec<String> {
    let Proposal { cause, revision, next, .. } = proposal;
    let (before, mut reasons) = (&current.kb, Vec::new());
    if current.plan.has_variant() && !next.plan.has_variant() {
        reasons.push("it would leave the product with no legal variant".to_owned());
    }
    for change in &revision.changes {
        let (name, old) = (quoted(&change.table), before.table(&change.table));
        let columns = |kb: &revisor_rules::Kb| {
            quoted_list(kb.table(&change.table).into_iter().flat_map(|t| kb.column_names(t)))
        };
        reasons.extend(match (change.fate, old) {
            (Fate::Revised, Some(old)) if change.withdrawn * 2 > old.len() => Some(format!(
                "it would withdraw {} of the {} rows of table {name}",
                Count::from(change.withdrawn),
                Count::from(old.len())
            )),
            _ if *cause == Cause::Import => None,
            (Fate::Created, _) if !current.is_retired() => {
                let nearest =
                    spelling::nearest(&change.table, before.tables().map(|table| table.name()));
                let hint = nearest
                    .map(|nearest| format!("; did you mean {}?", quoted(nearest)))
                    .unwrap_or_default();
                Some(format!("it would add the table {name}{hint}"))
            }
            (Fate::Reshaped, _) => Some(format!(
                "it would change the columns of table {name} from {} to {}",
                columns(before),
                columns(&next.kb)
            )),
            _ => None,
        });
    }
    let removed: Vec<_> = revision
        .changes
        .iter()
        .filter(|change| change.fate == Fate::Removed)
        .map(|change| &change.table)
        .collect();
    if *cause == Cause::Import && removed.len() * 2 > before.tables().len() {
        reasons.push(format!(
            "it would remove {} of the {} tables: {}",
            removed.len(),
            before.tables().len(),
            quoted_list(removed)
        ));
    }
    if current.verdicts.is_some() && next.verdicts.is_none() {
        reasons.push("it would remove the gold standard".to_owned());
    }
    let broken = next
        .verdicts
        .iter()
        .zip(&current.verdicts)
        .flat_map(|(after, before)| after.regressions(before));
    let broken: Vec<String> = broken.collect();
    if !broken.is_empty() {
        let more = if broken.len() > 20 {
            format!(" and {} more", broken.len() - 20)
        } else {
            String::new()
        };
        reasons.push(format!(
            "it would make gold cases wrong that are right: {}{more}",
            broken[..broken.len().min(20)].join(", ")
        ));
    }
    reasons
}

fn refuse_if_stale(then: &State, now: &State, proposal: &Proposal) -> Result<(), Problem> {
    let new = proposal.next.state();
    let what = match proposal.revision.undoes(&then.kb, &now.kb) {
        Some(table) => format!("table {}", quoted(table)),
        None if then.kb.schema() != now.kb.schema() && new.kb.schema() != now.kb.schema() => {
            "the schema".to_owned()
        }
        None if then.gold != now.gold && new.gold != now.gold => "the gold standard".to_owned(),
        None => return Ok(()),
    };
    Err(Code::Stale.because(format!(
        "it would undo changes made to {what} since it was held; reject it, and send a fresh export"
    )))
}

impl Reviser {
    pub(super) fn hold(
        &self,
        writer: &mut Writer,
        change: Change,
        request: &Request,
        preview: Receipt,
        reasons: Vec<String>,
    ) -> Result<Outcome, Problem> {
        let most = self.services.config.limits.held;
        if self.activity.lock().unpoisoned().held >= most {
            let detail = format!(
                "{}, so it must be held, but the limit of {most} held changes is reached",
                reasons.join("; ")
            );
            return Err(Code::TooLarge.because(detail));
        }
        writer.last_held += 1;
        let (origin, cause) = (request.origin.clone(), change.cause());
        let held = Held {
            held: writer.last_held,
            reasons,
            time: Timestamp::now(),
            cause,
            origin,
            preview,
        };
        let outcome = Outcome::Held(Box::new(held.clone()));
        let (mut batch, stored) = (request.batch(&outcome), Stored { held, change });
        batch.put(Kind::Waiting.of(&self.name, writer.last_held), &stored);
        self.commit(writer, batch, None, |_| {})?;
        self.activity.lock().unpoisoned().held += 1;
        tracing::warn!(kb = %self.name, held = writer.last_held, file = request.origin.file, reasons = ?stored.held.reasons, "change held");
        Ok(outcome)
    }

    pub fn held(&self) -> Result<Vec<Held>, Problem> {
        let records = self.services.store.list(Kind::Waiting, &self.name)?;
        records
            .iter()
            .map(|record| Ok(record.value::<Stored<serde::de::IgnoredAny>>()?.held))
            .collect()
    }

    /// Works the change out again, against the current version.
    pub fn approve(&self, id: u64) -> Result<(), Problem> {
        self.settle(id, "approved", |writer, batch| {
            let key = Kind::Waiting.of(&self.name, id);
            let Stored { held, change } =
                self.services.store.get(&key)?.ok_or_else(|| key.damaged("it is missing"))?;
            let current = self.snapshot();
            let proposal = self.propose(writer, &current, change)?;
            let replaces =
                matches!(held.cause, Cause::Replace | Cause::Import | Cause::Schema | Cause::Gold);
            if replaces && held.preview.version != current.version {
                refuse_if_stale(
                    &self.state_at(held.preview.version)?,
                    &current.state(),
                    &proposal,
                )?;
            }
            self.apply(writer, proposal, held.origin, Some(id), batch)
        })
    }

    pub fn reject(&self, id: u64) -> Result<(), Problem> {
        self.settle(id, "rejected", |writer, batch| self.commit(writer, batch, None, |_| {}))
    }

    /// `commit` gets a batch that removes the held change.
    fn settle(
        &self,
        id: u64,
        verdict: &str,
        commit: impl FnOnce(&mut Writer, Batch) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let writer = &mut *self.writer.lock().unpoisoned();
        let key = Kind::Waiting.of(&self.name, id);
        if !self.services.store.has(&key)? {
            return Err(Code::NotFound.because(format!("kb `{}` holds no change {id}", self.name)));
        }
        let mut batch = Batch::default();
        batch.remove(key);
        commit(writer, batch)?;
        self.activity.lock().unpoisoned().held -= 1;
        tracing::info!(kb = %self.name, held = id, verdict, "held change settled");
        Ok(())
    }
}
