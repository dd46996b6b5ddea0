//! The sets of a rule as people write them: values, ranges, or the name of a group.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::{Attribute, AttributeId, Kb, Rule, ValueSet};

pub(crate) struct Speller<'k>(Vec<(&'k Attribute, HashMap<ValueSet, &'k str>)>);

impl<'k> Speller<'k> {
    pub fn new(kb: &'k Kb, columns: &[AttributeId]) -> Self {
        Self(
            columns
                .iter()
                .map(|id| kb.attribute(*id))
                .map(|attribute| (attribute, attribute.group_names()))
                .collect(),
        )
    }

    pub fn group(&self, column: usize, set: &ValueSet) -> Option<&'k str> {
        let (_, groups) = &self.0[column];
        if groups.is_empty() { None } else { groups.get(set).copied() }
    }

    /// For each column, the alternatives of its cell.
    pub fn cells(&self, rule: &Rule) -> impl Iterator<Item = Vec<Cow<'k, str>>> {
        rule.iter().enumerate().map(|(column, set)| match self.group(column, set) {
            Some(name) => vec![name.into()],
            None => self.0[column].0.canonical_spans(set),
        })
    }
}
