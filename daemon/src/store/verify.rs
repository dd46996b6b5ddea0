//! Reads every record, and checks the checkpoints against a replay of the whole log.

use std::collections::BTreeSet;

use num_bigint::BigUint;
use revisor_rules::plan::Planner;
use revisor_rules::{Delta, Draft, Kb, Limits};

use super::checkpoint::Checkpoint;
use super::format::{Content, Entry, Handled, Head, StoredHold};
use super::history::replay;
use super::{Key, Kind, Meta, Record, Store, StoreError};
use crate::model::State;

/// What was read, and what was found damaged.
#[derive(Debug, Default)]
pub struct Audit {
    pub kbs: usize,
    pub versions: u64,
    pub records: u64,
    pub damage: BTreeSet<String>,
}

impl Audit {
    /// Notes damage. Any other error ends the audit.
    fn note<T>(&mut self, result: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
        match result {
            Err(StoreError::Damaged(what)) => {
                self.damage.insert(what);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

impl Store {
    pub fn verify(&self) -> Result<Audit, StoreError> {
        let mut audit = Audit::default();
        let records =
            self.all(&Vec::from_iter(Kind::ALL.into_iter().filter(|kind| *kind != Kind::Version)))?;
        let keys: BTreeSet<_> = records.iter().map(|record| &record.key).collect();
        for record in &records {
            // A backup leaves out the store's own record, and the two should count alike.
            audit.records += u64::from(record.key.kind != Kind::Meta);
            if audit.note(check_type(record))?.is_none() {
                continue;
            }
            if record.key.kind == Kind::Checkpoint {
                let checkpoint: Checkpoint = record.value()?;
                for key in checkpoint.keys(&record.key.kb).filter(|key| !keys.contains(key)) {
                    audit.note::<()>(Err(key.damaged("it is missing")))?;
                }
            }
            if record.key.kind == Kind::Head {
                self.verify_kb(&record.key, &record.value()?, &mut audit)?;
            }
        }
        Ok(audit)
    }

    fn verify_kb(&self, key: &Key, head: &Head, audit: &mut Audit) -> Result<(), StoreError> {
        audit.kbs += 1;
        audit.versions += head.version.0;
        audit.records += head.version.0;
        let mut replayed = State::default();
        let mut variants = BigUint::ZERO;
        let mut is_whole = true;
        for entry in self.log::<Entry>(&key.kb, 1..=head.version.0, false) {
            let Some(entry) = audit.note(entry)? else {
                is_whole = false;
                continue;
            };
            if is_whole {
                is_whole = audit.note(follow(&key.kb, &entry, &mut replayed))?.is_some();
            }
            variants = entry.record.variants.0;
        }
        let loaded = audit.note(self.load(&key.kb, head.version))?;
        let Some((loaded, _)) = loaded.filter(|_| is_whole) else { return Ok(()) };
        let plan = Planner::new(0).compile_accepted(&loaded.kb);
        let is_same = have_same_rows(&loaded.kb, &replayed.kb)
            && loaded.gold == replayed.gold
            && *plan.count() == variants;
        if !is_same {
            audit.note::<()>(Err(key.damaged("its checkpoint and its log disagree")))?;
        }
        Ok(())
    }
}

/// Fails unless the record is what its kind says, with no field more.
fn check_type(record: &Record) -> Result<(), StoreError> {
    match record.key.kind {
        Kind::Checkpoint => record.value::<Checkpoint>().map(drop),
        Kind::File => record.value::<Handled>().map(drop),
        Kind::Head => record.value::<Head>().map(drop),
        Kind::Meta => record.value::<Meta>().map(drop),
        Kind::Piece => record.value::<Content>().map(drop),
        Kind::Version => record.value::<Entry>().map(drop),
        Kind::Waiting => record.value::<StoredHold>().map(drop),
    }
}

fn follow(kb: &str, entry: &Entry, state: &mut State) -> Result<(), StoreError> {
    let key = Kind::Version.of(kb, entry.record.version.0);
    let before = entry.content.rules.is_some().then(|| state.kb.clone());
    replay(&key, &entry.content, state)?;
    // Induced rules replace a table whole, and would hide whatever was wrong before them.
    let moves_rows = |before: Kb| Delta::between(&before, &state.kb).counts() != [BigUint::ZERO; 2];
    if before.is_some_and(moves_rows) {
        return Err(key.damaged("its rules do not allow the rows of the version before"));
    }
    // A long run of weak updates would pile up exceptions and pieces of rules.
    state.kb = state.kb.compacted();
    Ok(())
}

fn have_same_rows(one: &Kb, other: &Kb) -> bool {
    Draft::new(one, Limits::default()).restore(other).changes_nothing()
}
