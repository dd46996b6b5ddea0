//! The log of a kb, and its state at any version.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;
use revisor_policies::{Ledger, Trigger};
use revisor_rules::quality::Gold;
use revisor_rules::{Edit, interrupt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::checkpoint::Checkpoint;
use super::{Checkpointer, Key, Kind, Record, Store, StoreError};
use crate::api::VersionRecord;
use crate::model::{State, Version};

/// The log is read this many versions at a time, so that commits get their turn.
const PAGE: u64 = 256;

/// What is overwritten as a kb moves on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Head {
    pub version: Version,
    pub weak: u64,
    pub strong: BTreeMap<Trigger, u64>,
    /// The number of the last change that was held.
    pub last_held: u64,
    /// The last version that an import found equal to its folder, and so left as it was.
    #[serde(default)]
    pub confirmed: Version,
    pub ledger: Ledger,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Content {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// The new gold standard. One without cases removes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gold: Option<Arc<Gold>>,
}

/// One version in the log. A strong update has no content, since it changes no row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub record: VersionRecord,
    pub content: Content,
}

impl State {
    pub fn apply(&mut self, content: &Content) -> Result<(), revisor_rules::Misfit> {
        content.edits.iter().try_for_each(|edit| self.kb.apply(edit))?;
        self.gold = content.gold.as_ref().unwrap_or(&self.gold).clone();
        Ok(())
    }

    pub(super) fn apply_stored(&mut self, key: &Key, content: &Content) -> Result<(), StoreError> {
        interrupt::point();
        self.apply(content).map_err(|misfit| key.damaged(misfit))
    }
}

impl Store {
    pub fn heads(&self) -> Result<Vec<Record>, StoreError> {
        self.all(&[Kind::Head])
    }

    /// The last checkpoint up to `version`, with the log after it replayed. It induces nothing.
    pub fn load(&self, kb: &str, version: Version) -> Result<(State, Checkpointer), StoreError> {
        let (start, checkpoint, pieces) = self.read(|disk| {
            let last = disk.range(Kind::Checkpoint, kb, 0..=version.0)?.pop();
            let checkpoint: Checkpoint =
                last.as_ref().map(Record::value).transpose()?.unwrap_or_default();
            let pieces: Vec<Record> =
                checkpoint.keys(kb).map(|key| disk.require(&key)).collect::<Result<_, _>>()?;
            Ok((last.map_or(0, |record| record.key.number), checkpoint, pieces))
        })?;
        let mut state = State::default();
        let contents: Vec<Content> =
            pieces.par_iter().with_min_len(16).map(Record::value).collect::<Result<_, _>>()?;
        pieces
            .iter()
            .zip(&contents)
            .try_for_each(|(piece, content)| state.apply_stored(&piece.key, content))?;
        let mut checkpointer = Checkpointer::new(checkpoint, &state);
        for entry in self.log::<Entry>(kb, start + 1..=version.0, false) {
            let Entry { record, content } = entry?;
            state.apply_stored(&Kind::Version.of(kb, record.version.0), &content)?;
            checkpointer.count(&content, &state.kb);
        }
        Ok((state, checkpointer))
    }

    /// The versions with these numbers, all of which must exist.
    pub fn log<T: DeserializeOwned>(
        &self,
        kb: &str,
        versions: RangeInclusive<u64>,
        newest_first: bool,
    ) -> impl Iterator<Item = Result<T, StoreError>> {
        self.log_records(kb, versions, newest_first).map(|record| {
            interrupt::point();
            record?.value()
        })
    }

    pub fn log_records(
        &self,
        kb: &str,
        versions: RangeInclusive<u64>,
        newest_first: bool,
    ) -> impl Iterator<Item = Result<Record, StoreError>> {
        let (first, last) = versions.into_inner();
        let page = move |page: u64| {
            let (near, far) = (page * PAGE, (page * PAGE + PAGE - 1).min(last - first));
            let numbers =
                if newest_first { last - far..=last - near } else { first + near..=first + far };
            let records = self.read(|disk| disk.range(Kind::Version, kb, numbers.clone()));
            let mut records = match records {
                Ok(records) => records.into_iter().peekable(),
                Err(error) => return vec![Err(error)],
            };
            let take = |number| {
                let missing = || Kind::Version.of(kb, number).damaged("it is missing");
                records.next_if(|record| record.key.number == number).ok_or_else(missing)
            };
            let mut page: Vec<_> = numbers.map(take).collect();
            if newest_first {
                page.reverse();
            }
            page
        };
        (0..(last + 1).saturating_sub(first).div_ceil(PAGE)).flat_map(page)
    }

    /// The newest entries up to `last`, as they are stored. Large ones make the page shorter.
    pub fn entries(
        &self,
        kb: &str,
        last: Version,
        most: usize,
    ) -> Result<Vec<Box<RawValue>>, StoreError> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for record in self.log_records(kb, 1..=last.0, true).take(most) {
            bytes += entries.push_mut(record?.value::<Box<RawValue>>()?).get().len();
            if bytes > 8 << 20 {
                break;
            }
        }
        Ok(entries)
    }

    /// The newest versions up to `last`, without their content.
    pub fn versions(
        &self,
        kb: &str,
        last: Version,
        most: usize,
    ) -> Result<Vec<VersionRecord>, StoreError> {
        #[derive(Deserialize)]
        struct Outline {
            record: VersionRecord,
        }
        let first = last.0.saturating_sub(most as u64) + 1;
        self.log::<Outline>(kb, first..=last.0, true).map(|outline| Ok(outline?.record)).collect()
    }
}
