//! The end of a draft: rules for its new tables, and an account of what it changes.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Draft;
use crate::induce::Watch;
use crate::{Delta, Edit, Effect, Inducer, InductionError, Kb, TableChange, Unknown};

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
    /// The first values of a withdrawal that the kb does not have.
    pub unknown: Vec<Unknown>,
}

impl Draft {
    pub fn finish(mut self, inducer: Inducer, watch: &Watch) -> Result<Revision, InductionError> {
        let induced = self.induce(inducer, watch)?;
        for table in induced.iter().filter_map(|name| self.kb.table(name)) {
            self.edits.push(Edit::Define(self.kb.definition(table)));
            let effect = Effect::between(self.before.table(table.name()), Some(table));
            self.changes
                .extend(effect.map(|effect| TableChange { table: table.name().into(), effect }));
        }
        let Self { before, kb, edits, mut changes, notes, mut unknown, .. } = self;
        changes.sort_by(|a, b| a.table.cmp(&b.table));
        let delta = Delta::of_tables(&before, &kb, changes);
        let new_values = new_values(&before, &kb, &delta);
        Unknown::suggest(&kb, &mut unknown);
        Ok(Revision {
            kb,
            edits,
            delta,
            induced,
            new_values,
            notes: notes.into_iter().collect(),
            unknown,
        })
    }

    /// The new kb alone, for a caller who stores no edits.
    pub fn induced(mut self, inducer: Inducer, watch: &Watch) -> Result<Kb, InductionError> {
        self.induce(inducer, watch).map(|_| self.kb)
    }

    /// Induces rules for the tables that are new or have other columns, and returns their names.
    fn induce(&mut self, inducer: Inducer, watch: &Watch) -> Result<Vec<Arc<str>>, InductionError> {
        let jobs = std::mem::take(&mut self.jobs);
        if !jobs.is_empty() {
            self.kb.run(&jobs, inducer, watch)?.into_iter().for_each(|table| self.kb.put(table));
        }
        jobs.iter().for_each(|job| self.kb.take_baseline(&job.name));
        Ok(jobs.into_iter().map(|job| job.name).collect())
    }
}

fn new_values(before: &Kb, after: &Kb, delta: &Delta) -> IndexMap<String, Vec<String>> {
    let mut new_values = IndexMap::new();
    for id in before.questions().iter().filter(|id| delta.domains.binary_search(id).is_ok()) {
        let attribute = after.attribute(*id);
        let gained =
            attribute.texts(&attribute.domain().difference(before.attribute(*id).domain()));
        if !gained.is_empty() {
            new_values.insert(
                attribute.name().to_owned(),
                gained.into_iter().map(str::to_owned).collect(),
            );
        }
    }
    new_values
}
