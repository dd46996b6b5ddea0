//! Checkpoints spare a start the replay of the whole log. Each is a list of pieces, which it shares
//! with earlier ones while they are unchanged.

use std::collections::{BTreeMap, BTreeSet};

use revisor_rules::{Edit, Kb, Table};
use serde::{Deserialize, Serialize};

use super::format::Content;
use super::{Batch, Key, Kind, Store, StoreError};
use crate::model::{State, Version};

/// No table can have these names.
const SCHEMA: &str = "/schema";
const GOLD: &str = "/gold";
const BACKGROUND: &str = "/background";
const CONSTRAINTS: &str = "/constraints";
const ORDER: &str = "/values";
/// This many of the newest checkpoints are never thinned.
const RECENT: usize = 16;
/// Replaying a version costs about as much as loading this many clauses.
const CLAUSES_PER_VERSION: usize = 8;

/// For each piece, the version at which it was written. The schema sorts before the order of the values, and both, like the background, before the tables.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint(BTreeMap<String, Version>);

impl Checkpoint {
    pub fn keys(&self, kb: &str) -> impl Iterator<Item = Key> {
        self.0.iter().map(move |(name, version)| Kind::Piece.of(kb, version.0).named(name))
    }
}

/// Knows what has changed since a kb's last checkpoint.
#[derive(Clone, Default)]
pub struct Checkpointer {
    last: Checkpoint,
    /// The names of the pieces that have been edited since.
    dirty: BTreeSet<String>,
    /// What replaying the log since then would cost, in clauses.
    debt: usize,
}

impl Checkpointer {
    pub(super) fn new(last: Checkpoint) -> Self {
        Self { last, ..Self::default() }
    }

    /// Notes the pieces that a version edits. If it is never stored, they are merely written again.
    pub fn mark(&mut self, content: &Content) {
        // A table loses its program when a relation that it calls changes.
        if content
            .edits
            .iter()
            .any(|edit| matches!(edit, Edit::Rename(_) | Edit::Background { .. }))
        {
            self.dirty.extend(self.last.0.keys().cloned());
        }
        // An attribute that gets a grid loses its order.
        if content.edits.iter().any(|edit| matches!(edit, Edit::Declare(_)))
            && self.last.0.contains_key(ORDER)
        {
            self.dirty.insert(ORDER.to_owned());
        }
        let edited = content.all_edits().map(|edit| match edit {
            Edit::Constrain(_) => CONSTRAINTS,
            Edit::Order { .. } => ORDER,
            Edit::Background { .. } => BACKGROUND,
            _ => edit.table().unwrap_or(SCHEMA),
        });
        let gold = content.gold.as_ref().map(|_| GOLD);
        self.dirty.extend(edited.chain(gold).map(str::to_owned));
    }

    /// Notes a version that was stored without a checkpoint.
    pub fn count(&mut self, content: &Content, kb: &Kb) {
        let cost = |edit: &Edit| match edit {
            // A withdrawal and a definition look at every clause.
            Edit::Revise { table, withdrawn, .. } if !withdrawn.is_empty() => {
                kb.table(table).map_or(0, |table| table.clause_count() / 16)
            }
            Edit::Define(definition) => {
                kb.table(&definition.name).map_or(0, |table| table.clause_count() / 16)
            }
            _ => 0,
        };
        self.debt += CLAUSES_PER_VERSION + content.edits.iter().map(cost).sum::<usize>();
    }

    /// Whether a replay would by now cost more than writing the changed tables does.
    pub fn is_due(&self, kb: &Kb) -> bool {
        self.debt > 100 * CLAUSES_PER_VERSION
            && self.debt > self.changed(kb).map(Table::clause_count).sum()
    }

    fn changed<'k>(&self, kb: &'k Kb) -> impl Iterator<Item = &'k Table> {
        self.dirty.iter().filter_map(|name| kb.table(name))
    }

    /// Adds a checkpoint of `state` to a batch. Once that is committed, use the checkpointer returned.
    pub fn write(
        &self,
        store: &Store,
        kb: &str,
        version: Version,
        state: &State,
        batch: &mut Batch,
    ) -> Result<Self, StoreError> {
        let mut checkpoint = self.last.clone();
        checkpoint.0.retain(|name, _| {
            [SCHEMA, GOLD, CONSTRAINTS, ORDER, BACKGROUND].contains(&name.as_str())
                || state.kb.table(name).is_some()
        });
        for name in &self.dirty {
            let Some(content) = piece(name, state) else { continue };
            batch.put(Kind::Piece.of(kb, version.0).named(name), &content);
            checkpoint.0.insert(name.clone(), version);
        }
        batch.put(Kind::Checkpoint.of(kb, version.0), &checkpoint);
        thin(store, kb, version, &checkpoint, batch)?;
        Ok(Self::new(checkpoint))
    }
}

/// A table that was removed has none.
fn piece(name: &str, State { kb, gold }: &State) -> Option<Content> {
    Some(match name {
        SCHEMA => Content::of_edits(vec![Edit::Declare(kb.schema().clone())]),
        CONSTRAINTS => {
            let all =
                kb.formulas().iter().map(|(name, formula)| (name.clone(), Some(formula.clone())));
            Content::of_edits(vec![Edit::Constrain(all.collect())])
        }
        ORDER => Content::of_edits(kb.order_edits()),
        BACKGROUND => {
            let all = kb.background().iter();
            Content::of_edits(
                all.map(|(name, own)| Edit::Background {
                    name: name.clone(),
                    relation: Some(own.clone()),
                })
                .collect(),
            )
        }
        GOLD => Content { gold: Some(gold.clone()), ..Content::default() },
        table => Content::of_edits(vec![Edit::Define(kb.definition(kb.table(table)?))]),
    })
}

/// Drops old checkpoints, so that the gaps between them grow with their age and their number only
/// with the logarithm of the versions. The log stays whole.
fn thin(
    store: &Store,
    kb: &str,
    now: Version,
    newest: &Checkpoint,
    batch: &mut Batch,
) -> Result<(), StoreError> {
    let all = store.list(Kind::Checkpoint, kb)?;
    let mut needed: BTreeSet<Key> = newest.keys(kb).collect();
    let mut doubtful = BTreeSet::new();
    let mut kept = 0;
    for (place, record) in all.iter().enumerate() {
        let next = all.get(place + 1).map_or(now.0, |next| next.key.number);
        let checkpoint: Checkpoint = record.value()?;
        if place + RECENT < all.len() && next - kept <= (now.0 - next) / 2 {
            batch.remove(record.key.clone());
            doubtful.extend(checkpoint.keys(kb));
        } else {
            kept = record.key.number;
            needed.extend(checkpoint.keys(kb));
        }
    }
    for key in doubtful.difference(&needed) {
        batch.remove(key.clone());
    }
    Ok(())
}
