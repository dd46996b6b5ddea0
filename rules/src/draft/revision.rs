//! The end of a draft: rules for its new tables, and an account of what it changes.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Draft;
use crate::induce::Watch;
use crate::{Edit, Inducer, InductionError, Kb, Unknown, ValueSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Created,
    Revised,
    /// Its columns got another order. Rows may have come and gone too.
    Reordered,
    /// It got other columns.
    Reshaped,
    Removed,
}

/// What a change does to one table.
#[derive(Clone, Debug, PartialEq)]
pub struct TableChange {
    pub table: Arc<str>,
    pub fate: Fate,
    pub added: usize,
    pub withdrawn: usize,
}

/// A finished draft.
pub struct Revision {
    pub kb: Kb,
    /// They turn the kb that the draft began with into this one. None means that nothing changes.
    pub edits: Vec<Edit>,
    pub changes: Vec<TableChange>,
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
        let tables = induced.iter().filter_map(|name| self.kb.table(name));
        self.edits.extend(tables.map(|table| Edit::Define(self.kb.definition(table))));
        let new_values = self.new_values();
        let Self { kb, edits, changes, notes, mut unknown, .. } = self;
        Unknown::suggest(&kb, &mut unknown);
        Ok(Revision {
            kb,
            edits,
            changes,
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

    fn new_values(&self) -> IndexMap<String, Vec<String>> {
        let mut new_values = IndexMap::new();
        for id in self.before.questions() {
            let (before, now) = (self.before.attribute(*id), self.kb.attribute(*id));
            // Comparing whole domains would make a small change cost as much as they are large.
            let gained: ValueSet = match self.spelled.get(id) {
                Some(spelled) => {
                    spelled.iter().copied().filter(|v| !before.domain().contains(*v)).collect()
                }
                None if std::ptr::eq(before, now) => continue,
                None => now.domain().difference(before.domain()),
            };
            let gained = now.texts(&gained.intersection(now.domain()));
            if !gained.is_empty() {
                new_values
                    .insert(now.name().to_owned(), gained.into_iter().map(str::to_owned).collect());
            }
        }
        new_values
    }
}
