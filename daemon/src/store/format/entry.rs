//! An entry of the log, and the one function that applies it.

use std::sync::Arc;

use revisor_rules::quality::Gold;
use revisor_rules::{Edit, Misfit};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{StoreFormat, Summary};
use crate::model::State;

/// One version, with all that it takes to reach it from the one before.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry<C = Content> {
    /// An entry also travels on its own, without the header of its record.
    pub format: StoreFormat,
    pub record: Summary,
    pub content: C,
}

/// An entry that is read without its induced rules.
pub type ChangeEntry = Entry<Content<IgnoredAny>>;

impl Summary {
    /// That of an entry's JSON. The content comes last and can be large, so it is not looked at.
    pub fn of_entry(json: &[u8]) -> serde_json::Result<Self> {
        match json.strip_prefix(br#"{"format":2,"record":"#) {
            Some(rest) => Self::deserialize(&mut serde_json::Deserializer::from_slice(rest)),
            None => serde_json::from_slice::<Entry<IgnoredAny>>(json).map(|entry| entry.record),
        }
    }
}

impl Entry {
    pub fn new(record: Summary, content: Content) -> Self {
        Self { format: StoreFormat::default(), record, content }
    }
}

/// What an entry, or a piece of a checkpoint, does to a state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Content<R = Vec<Edit>> {
    /// They change what is legal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// The edits of a strong update, which give the same rows other rules.
    #[serde(default = "Option::default", skip_serializing_if = "Option::is_none")]
    pub rules: Option<R>,
    /// The new gold standard. One without cases removes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gold: Option<Arc<Gold>>,
}

impl Content {
    pub fn of_edits(edits: Vec<Edit>) -> Self {
        Self { edits, ..Self::default() }
    }

    /// In the order in which they apply.
    pub fn all_edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().chain(self.rules.iter().flatten())
    }

    /// Moves a state on by one version. It induces nothing.
    pub fn apply_to(&self, state: &mut State) -> Result<(), Misfit> {
        for edit in self.all_edits() {
            state.kb.apply(edit)?;
        }
        if let Some(gold) = &self.gold {
            state.gold = gold.clone();
        }
        Ok(())
    }
}
