//! Reads every record, and checks the checkpoints against a replay of the whole log.

use std::collections::BTreeSet;

use revisor_rules::plan::Planner;
use revisor_rules::{Draft, Limits};

use super::checkpoint::Checkpoint;
use super::{Entry, Head, Kind, Record, Store, StoreError};
use crate::api::Verdict;
use crate::model::State;

impl Store {
    pub fn verify(&self) -> Result<Verdict, StoreError> {
        let mut verdict = Verdict::default();
        let mut damage = BTreeSet::new();
        let mut note = |result: Result<(), StoreError>| match result {
            Err(StoreError::Damaged(what)) => Ok(_ = damage.insert(what)),
            other => other,
        };
        let records =
            self.all(&Vec::from_iter(Kind::ALL.into_iter().filter(|kind| *kind != Kind::Version)))?;
        let keys: BTreeSet<_> = records.iter().map(|record| &record.key).collect();
        for record in &records {
            // A backup leaves out the store's own record, and the two should count alike.
            verdict.records += u64::from(record.key.kind != Kind::Meta);
            note(record.value::<serde::de::IgnoredAny>().map(drop))?;
            if let (Kind::Checkpoint, Ok(checkpoint)) =
                (record.key.kind, record.value::<Checkpoint>())
            {
                let mut missing = checkpoint.keys(&record.key.kb).filter(|key| !keys.contains(key));
                missing.try_for_each(|key| note(Err(key.damaged("it is missing"))))?;
            }
            if let (Kind::Head, Ok(head)) = (record.key.kind, record.value::<Head>()) {
                verdict.kbs += 1;
                verdict.versions += head.version.0;
                verdict.records += head.version.0;
                self.verify_kb(record, &head).into_iter().try_for_each(|error| note(Err(error)))?;
            }
        }
        Ok(Verdict { damage: damage.into_iter().collect(), ..verdict })
    }

    fn verify_kb(&self, Record { key, .. }: &Record, head: &Head) -> Vec<StoreError> {
        let (mut replayed, mut errors, mut last) = (State::default(), Vec::new(), None);
        for entry in self.log::<Entry>(&key.kb, 1..=head.version.0, false) {
            let applied = entry.and_then(|Entry { record, content }| {
                if errors.is_empty() {
                    replayed
                        .apply_stored(&Kind::Version.of(&key.kb, record.version.0), &content)?;
                    // Without its strong updates, a long log would pile up exceptions and pieces.
                    replayed.kb = replayed.kb.compacted();
                }
                last = Some(record);
                Ok(())
            });
            errors.extend(applied.err());
        }
        let compare = |(loaded, _): (State, _)| {
            let plan = Planner::new(0).compile_accepted(&loaded.kb);
            let is_same =
                Draft::new(&loaded.kb, Limits::default()).restore(&replayed.kb).changes_nothing()
                    && loaded.gold == replayed.gold
                    && *plan.count() == last.map(|record| record.variants.0).unwrap_or_default();
            if is_same || !errors.is_empty() {
                Ok(())
            } else {
                Err(key.damaged("its checkpoint and its log disagree"))
            }
        };
        let agreement = self.load(&key.kb, head.version).and_then(compare);
        errors.extend(agreement.err());
        errors
    }
}
