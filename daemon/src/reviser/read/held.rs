//! The changes that wait for an operator, as they look from the latest version.

use revisor_rules::plan::Planner;
use revisor_rules::quality::Linter;

use crate::api::{Cause, Code, Diff, Held, Problem, Receipt};
use crate::host::sync::Unpoisoned;
use crate::model::Version;
use crate::reviser::history::KbHistory;
use crate::reviser::proposal::{Proposal, Reason, Since, brings_back, news, reasons, undone};
use crate::reviser::snapshot::Snapshot;
use crate::reviser::stored::Hold;

/// The list of held changes shows this many rules of each side of a table's diff.
const LISTED_RULES: usize = 20;

pub struct HeldChanges<'a> {
    history: KbHistory<'a>,
}

impl<'a> HeldChanges<'a> {
    pub(super) fn new(history: KbHistory<'a>) -> Self {
        Self { history }
    }

    /// Each with what it would do to the latest version.
    pub fn list(&self) -> Result<Vec<Held>, Problem> {
        let previews = &self.history.latest.previews;
        let mut planner = self.scratch_planner();
        let mut list = Vec::new();
        for number in self.history.services.store.holds(self.history.kb)? {
            let known = previews.lock().unpoisoned().get(&number).cloned();
            if let Some(held) = known {
                list.push(held);
                continue;
            }
            // It may have been settled since it was listed.
            let Some(hold) = self.find(number)? else { continue };
            let mut held = match self.preview(&mut planner, &hold) {
                Ok(held) => held,
                Err(problem) if problem.code.is_refusal() => {
                    Held { problem: Some(problem.detail), ..hold.held }
                }
                Err(problem) => return Err(problem),
            };
            if let Some(diff) = &mut held.diff {
                diff.shorten(LISTED_RULES);
            }
            previews.lock().unpoisoned().insert(number, held.clone());
            list.push(held);
        }
        Ok(list)
    }

    /// All rows that a held change would bring to the latest version, and take from it.
    pub fn diff(&self, number: u64) -> Result<Diff, Problem> {
        let held = self.preview(&mut self.scratch_planner(), &self.get(number)?)?;
        Ok(held.diff.expect("a preview has a diff"))
    }

    pub fn get(&self, number: u64) -> Result<Hold, Problem> {
        self.find(number)?.ok_or_else(|| self.no_such_change(number))
    }

    pub fn no_such_change(&self, number: u64) -> Problem {
        Code::NotFound.because(format!("kb `{}` holds no change {number}", self.history.kb))
    }

    /// An import that would undo later changes has a reason of its own, and may still be approved.
    pub fn refuse_if_stale(&self, proposal: &Proposal, hold: &Hold) -> Result<(), Problem> {
        let current = &self.history.latest;
        let held = hold.held.preview.version;
        if proposal.cause == Cause::Import {
            return Ok(());
        }
        let renames = self.history.renames(held, current.version)?;
        if let Some(rename) =
            renames.iter().find(|rename| brings_back(rename, &current.kb, &proposal.next.kb))
        {
            return Err(Code::Stale.because(format!(
                "since it was held, {rename}; reject it, and send it with the new name"
            )));
        }
        if !proposal.restates {
            return Ok(());
        }
        let since = Since { held, confirmed: held };
        match undone(&self.history, &self.history.latest, proposal, since)?.first() {
            Some(undone) => Err(Code::Stale.because(format!(
                "it would undo {undone} since it was held; reject it, and send a fresh export"
            ))),
            None => Ok(()),
        }
    }

    /// The reasons, a line each, that it did not have when its reasons were last shown.
    pub fn new_reasons(&self, proposal: &Proposal, hold: &Hold) -> Result<Option<String>, Problem> {
        let current = &self.history.latest;
        let shown = hold.shown.unwrap_or(hold.held.preview.version);
        if shown == current.version {
            return Ok(None);
        }
        let reasons = reasons(&self.history, current, proposal, since(hold), false)?;
        let known = if reasons.is_empty() { Vec::new() } else { self.reasons_at(shown, hold)? };
        let news = news(&reasons, &known);
        Ok((!news.is_empty()).then(|| news.join("\n")))
    }

    fn find(&self, number: u64) -> Result<Option<Hold>, Problem> {
        let stored = self.history.services.store.hold(self.history.kb, number)?;
        Ok(stored.map(|stored| Hold::of_stored(number, stored)))
    }

    fn scratch_planner(&self) -> Planner {
        Planner::new(self.history.services.config.limits.kb.plan_nodes)
    }

    fn propose(
        &self,
        planner: &mut Planner,
        to: &Snapshot,
        hold: &Hold,
    ) -> Result<Proposal, Problem> {
        Proposal::new(&self.history, planner, &Linter::default(), to, hold.change.clone())
    }

    fn preview(&self, planner: &mut Planner, hold: &Hold) -> Result<Held, Problem> {
        let current = &self.history.latest;
        let proposal = self.propose(&mut planner.trial(), current, hold)?;
        let reasons = reasons(&self.history, current, &proposal, since(hold), hold.is_staged)?;
        let stale = self.refuse_if_stale(&proposal, hold).err();
        let Proposal { revision, receipt, next, gold, .. } = proposal;
        let diff = Diff {
            from: current.version,
            to: next.version,
            held: Some(hold.held.held),
            renamed: receipt.renamed.clone(),
            attributes_added: next.kb.attributes_beyond(&current.kb),
            attributes_removed: current.kb.attributes_beyond(&next.kb),
            gained: receipt.gained.clone(),
            lost: receipt.lost.clone(),
            schema_changed: current.kb.schema() != next.kb.schema(),
            settings_changed: next.kb.settings_changed_since(&current.kb),
            files_changed: next.kb.schema().files_changed_since(current.kb.schema()),
            reordered: next.kb.reordered_since(&current.kb),
            gold_changed: gold.is_some(),
            constraints: revision.delta.constraints.clone(),
            background: revision.background_diffs(&current.kb),
            tables: revision.table_diffs(&current.kb).into_iter().map(Into::into).collect(),
        };
        Ok(Held {
            reasons: reasons.into_iter().map(|reason| reason.text).collect(),
            preview: Receipt { version: current.version, ..receipt },
            diff: Some(diff),
            problem: stale.map(|problem| problem.detail),
            ..hold.held.clone()
        })
    }

    fn reasons_at(&self, version: Version, hold: &Hold) -> Result<Vec<Reason>, Problem> {
        let mut planner = self.scratch_planner();
        let then =
            Snapshot::of_accepted(version, self.history.state_from_zero(version)?, &mut planner);
        match self.propose(&mut planner, &then, hold) {
            Ok(proposal) => reasons(&self.history, &then, &proposal, since(hold), false),
            // The limits may have been others then.
            Err(problem) if problem.code.is_refusal() => Ok(Vec::new()),
            Err(problem) => Err(problem),
        }
    }
}

fn since(hold: &Hold) -> Since {
    Since { held: hold.held.preview.version, confirmed: hold.confirmed }
}
