//! The end of a draft: rules for its new tables, and an account of what it changes.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Draft;
use crate::induce::Watch;
use crate::{
    ADMITTED, Admission, Delta, Edit, Inducer, InductionError, Kb, TableChange, TableKind, Unknown,
};

/// A finished draft.
pub struct Revision {
    pub kb: Kb,
    /// They turn the kb that the draft began with into this one. None means that nothing changes.
    pub edits: Vec<Edit>,
    pub delta: Delta,
    /// The tables whose rules were induced for it.
    pub induced: Vec<Arc<str>>,
    /// By attribute, the values that its domain gains.
    pub new_values: IndexMap<String, Vec<String>>,
    /// How the input was understood, where that was not to the letter.
    pub notes: Vec<String>,
    /// The first values of a withdrawal or a prohibition that the kb does not have.
    pub unknown: Vec<Unknown>,
    /// What became of its examples, if it had any.
    pub admission: Option<Admission>,
    /// The forbidden tables and the constraints that the variants which it admits break.
    pub defied: Vec<Arc<str>>,
}

impl Draft {
    pub fn finish(mut self, inducer: Inducer, watch: &Watch) -> Result<Revision, InductionError> {
        self.queue_callers(inducer);
        self.complete(inducer, watch)?;
        for (what, count) in std::mem::take(&mut self.dropped) {
            self.note(format!("{what}: {}", crate::quote::grouped_digits(&count)));
        }
        let changes = self.net_changes();
        if let Some(change) = changes
            .iter()
            .find(|change| *change.table == *ADMITTED)
            .filter(|_| self.judges_admitted)
        {
            self.note_defied(change)?;
        }
        let Self { before, kb, edits, induced, notes, mut unknown, admission, defied, .. } = self;
        let delta = Delta::of_tables(&before, &kb, changes);
        let new_values = new_values(&before, &kb, &delta);
        Unknown::suggest(&kb, &mut unknown);
        let notes = notes.into_iter().collect();
        let defied = defied.into_iter().collect();
        Ok(Revision { kb, edits, delta, induced, new_values, notes, unknown, admission, defied })
    }

    /// The new kb alone, for a caller who stores no edits.
    pub fn induced(mut self, inducer: Inducer, watch: &Watch) -> Result<Kb, InductionError> {
        self.queue_callers(inducer);
        self.induce(inducer, watch)?;
        // Spelling the new rules out takes long, and only exceptions need the account of it.
        if !self.kb.has_exceptions() {
            self.recorded = self.induced.len();
        }
        self.complete(inducer, watch)?;
        Ok(self.kb)
    }

    fn complete(&mut self, inducer: Inducer, watch: &Watch) -> Result<(), InductionError> {
        self.catch_up(inducer, watch)?;
        self.remove_where(|table| table.kind() != TableKind::Legal && table.is_empty());
        self.follow_with_exceptions()?;
        self.settle_order();
        self.check_prohibitions()?;
        self.check_constraint_names()?;
        self.lower()?;
        self.kb.forget_places();
        Ok(())
    }

    /// Does the jobs so far, and lets the exceptions follow. They wait while a formula lacks a value that may yet come.
    pub(super) fn catch_up(
        &mut self,
        inducer: Inducer,
        watch: &Watch,
    ) -> Result<(), InductionError> {
        self.induce(inducer, watch)?;
        self.record_induced();
        if !self.kb.has_exceptions() || self.lower().is_ok() {
            self.follow_with_exceptions()?;
        }
        Ok(())
    }

    /// Induces rules for the tables that are new or have other columns.
    fn induce(&mut self, inducer: Inducer, watch: &Watch) -> Result<(), InductionError> {
        let jobs = std::mem::take(&mut self.jobs);
        if !jobs.is_empty() {
            self.kb.run(&jobs, inducer, watch)?.into_iter().for_each(|table| self.kb.put(table));
        }
        let names = Vec::from_iter(jobs.into_iter().map(|job| job.name));
        self.kb.compact(&names, inducer, watch)?;
        names.iter().for_each(|name| self.kb.take_baseline(name));
        self.induced.extend(names);
        Ok(())
    }

    fn record_induced(&mut self) {
        for table in self.induced[self.recorded..].iter().filter_map(|name| self.kb.table(name)) {
            self.edits.push(Edit::Define(self.kb.definition(table)));
            self.changes.extend(TableChange::between(self.before.table(table.name()), Some(table)));
        }
        self.recorded = self.induced.len();
    }

    /// One for each table, by name. A table whose changes cancel out stays as it was.
    fn net_changes(&mut self) -> Vec<TableChange> {
        let mut changes = std::mem::take(&mut self.changes);
        changes.sort_by(|a, b| a.table.cmp(&b.table));
        let mut net = Vec::with_capacity(changes.len());
        let mut changes = changes.into_iter().peekable();
        while let Some(first) = changes.next() {
            let name = first.table.clone();
            if std::iter::from_fn(|| changes.next_if(|next| next.table == name)).count() == 0 {
                net.push(first);
                continue;
            }
            let old = self.before.table(&name);
            let change = TableChange::between(old, self.kb.table(&name));
            match change.filter(|change| !change.effect.rows().is_some_and(|rows| rows.is_empty()))
            {
                Some(change) => net.push(change),
                None => {
                    self.edits.retain(|edit| edit.table() != Some(&name));
                    let has_other_background = |called: &Arc<str>| {
                        self.before.background().get(called) != self.kb.background().get(called)
                    };
                    let Some(mut old) = old.cloned() else { continue };
                    if old
                        .compact()
                        .is_some_and(|program| program.background().any(has_other_background))
                    {
                        old.flatten();
                    }
                    self.kb.put(old);
                }
            }
        }
        net
    }
}

fn new_values(before: &Kb, after: &Kb, delta: &Delta) -> IndexMap<String, Vec<String>> {
    let mut new_values = IndexMap::new();
    for id in before.questions().iter().filter(|id| delta.domains.binary_search(id).is_ok()) {
        let attribute = after.attribute(*id);
        let gained =
            attribute.owned_spans(&attribute.domain().difference(before.attribute(*id).domain()));
        if !gained.is_empty() {
            new_values.insert(attribute.name().to_owned(), gained);
        }
    }
    new_values
}
