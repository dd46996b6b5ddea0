//! Checkpoints hold the induced rules, and spare a start the replay of the whole log. Each is a
//! list of pieces, which it shares with earlier ones while they are unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use revisor_rules::{Edit, Kb, Table};
use serde::{Deserialize, Serialize};

use super::{Batch, Content, Key, Kind, Store, StoreError};
use crate::model::{State, Version};

/// No table can have these names.
const SCHEMA: &str = "/schema";
const GOLD: &str = "/gold";
/// This many of the newest checkpoints are never thinned.
const RECENT: usize = 16;
/// Replaying a version costs about as much as loading this many clauses.
const CLAUSES_PER_VERSION: usize = 8;

/// For each piece, the version at which it was written. The schema sorts before the tables.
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
    state: State,
    /// What replaying the log since then would cost, in clauses.
    debt: usize,
}

impl Checkpointer {
    pub(super) fn new(last: Checkpoint, state: &State) -> Self {
        Self { last, state: state.clone(), debt: 0 }
    }

    /// Notes a version that was stored without a checkpoint.
    pub fn count(&mut self, content: &Content, kb: &Kb) {
        let cost = |edit: &Edit| match edit {
            // A withdrawal looks at every clause, and a definition at every row.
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
        let delta = revisor_rules::Delta::between(&self.state.kb, kb);
        let is_same = move |old: &Table, new: &Table| {
            delta.tables.iter().all(|change| *change.table != *new.name())
                && old.baseline() == new.baseline()
        };
        kb.tables().filter(move |new| {
            !self.state.kb.table(new.name()).is_some_and(|old| is_same(old, new))
        })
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
        checkpoint
            .0
            .retain(|name, _| name == SCHEMA || name == GOLD || state.kb.table(name).is_some());
        let mut put = |name: &str, edit: Option<Edit>, gold| {
            batch.put(
                Kind::Piece.of(kb, version.0).named(name),
                &Content { edits: Vec::from_iter(edit), gold },
            );
            checkpoint.0.insert(name.to_owned(), version);
        };
        if state.kb.schema() != self.state.kb.schema() {
            put(SCHEMA, Some(Edit::Declare(state.kb.schema().clone())), None);
        }
        if !Arc::ptr_eq(&state.gold, &self.state.gold) && state.gold != self.state.gold {
            put(GOLD, None, Some(state.gold.clone()));
        }
        self.changed(&state.kb).for_each(|table| {
            put(table.name(), Some(Edit::Define(state.kb.definition(table))), None)
        });
        batch.put(Kind::Checkpoint.of(kb, version.0), &checkpoint);
        thin(store, kb, version, &checkpoint, batch)?;
        Ok(Self::new(checkpoint, state))
    }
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
    let (mut needed, mut doubtful): (BTreeSet<Key>, BTreeSet<Key>) =
        (newest.keys(kb).collect(), BTreeSet::new());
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
    doubtful.difference(&needed).for_each(|key| batch.remove(key.clone()));
    Ok(())
}
