//! The log of a kb, and its state at any version.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use revisor_rules::interrupt;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::checkpoint::Checkpoint;
use super::format::{Content, Entry};
use super::{Checkpointer, Key, Kind, Record, Store, StoreError};
use crate::model::{State, Version};

/// The log is read this many versions at a time, so that commits get their turn.
pub(super) const PAGE: u64 = 256;

/// Applies the content of a record, which is damaged if that fails.
pub(super) fn replay(key: &Key, content: &Content, state: &mut State) -> Result<(), StoreError> {
    interrupt::point();
    content.apply_to(state).map_err(|misfit| key.damaged(misfit))
}

impl Store {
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
        for (piece, content) in pieces.iter().zip(&contents) {
            replay(&piece.key, content, &mut state)?;
        }
        let mut checkpointer = Checkpointer::new(checkpoint);
        for entry in self.log::<Entry>(kb, start + 1..=version.0, false) {
            let Entry { record, content, .. } = entry?;
            replay(&Kind::Version.of(kb, record.version.0), &content, &mut state)?;
            checkpointer.mark(&content);
            checkpointer.count(&content, &state.kb);
        }
        state
            .kb
            .check_formulas()
            .map_err(|faults| Kind::Version.of(kb, version.0).damaged(faults))?;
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

    pub(super) fn log_records(
        &self,
        kb: &str,
        versions: RangeInclusive<u64>,
        newest_first: bool,
    ) -> impl Iterator<Item = Result<Record, StoreError>> {
        let (first, last) = versions.into_inner();
        let page = move |page: u64| {
            let near = page * PAGE;
            let far = (near + PAGE - 1).min(last - first);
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
        (0..(last + 1).saturating_sub(first).div_ceil(PAGE))
            .flat_map(page)
            .map(|record| self.converted(record?))
    }

    /// The newest entries up to `last`, as they are stored. Large ones make the page shorter.
    pub fn entries(
        &self,
        kb: &str,
        last: Version,
        most: usize,
    ) -> Result<Vec<Box<RawValue>>, StoreError> {
        let mut entries = Vec::new();
        let mut bytes = 0;
        for record in self.log_records(kb, 1..=last.0, true).take(most) {
            let entry: Box<RawValue> = record?.value()?;
            bytes += entry.get().len();
            entries.push(entry);
            if bytes > 8 << 20 {
                break;
            }
        }
        Ok(entries)
    }
}
