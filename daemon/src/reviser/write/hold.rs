//! Stores a change that must wait for an operator.

use std::sync::atomic::Ordering;

use jiff::Timestamp;

use super::journal::Journal;
use super::request::Request;
use crate::api::{Cause, Code, Held, Outcome, Problem, Receipt};
use crate::model::Change;
use crate::reviser::stored::Hold;

pub fn hold(
    journal: &mut Journal,
    change: Change,
    request: &Request,
    preview: Receipt,
    reasons: Vec<String>,
) -> Result<Outcome, Problem> {
    let read = &journal.read;
    let most = read.services.config.limits.held;
    if read.held_count() >= most {
        return Err(Code::TooLarge.because(format!(
            "{}, so it must be held, but the limit of {most} held changes is reached",
            reasons.join("; ")
        )));
    }
    journal.last_held += 1;
    let number = journal.last_held;
    let held = Held {
        held: number,
        reasons: reasons.clone(),
        time: Timestamp::now(),
        cause: Cause::of(&change),
        origin: request.origin.clone(),
        preview,
        diff: None,
        problem: None,
    };
    let outcome = Outcome::Held(Box::new(held.clone()));
    let is_staged = request.caution.stage;
    let hold = Hold { held, change, is_staged, confirmed: journal.confirmed, shown: None };
    let mut batch = request.batch(&outcome);
    batch.put_hold(&read.name, number, &hold.into());
    journal.commit(batch, |_| {})?;
    read.held.fetch_add(1, Ordering::Relaxed);
    tracing::warn!(kb = %read.name, held = number, file = request.origin.file, ?reasons, "change held");
    Ok(outcome)
}

/// Call it once a held change has been removed from the store.
pub fn note_settled(journal: &Journal, number: u64, verdict: &str) {
    journal.read.held.fetch_sub(1, Ordering::Relaxed);
    tracing::info!(kb = %journal.read.name, held = number, verdict, "held change settled");
}
