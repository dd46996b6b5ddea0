//! Reads the history of a kb, the newest version first, without the parts that make entries large.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use revisor_rules::interrupt;

use super::format::{ChangeEntry, Summary};
use super::{Store, StoreError};
use crate::host::sync::Unpoisoned;

/// Fetching and unpacking an entry of so many bytes takes longer than the rest of a short request.
const LARGE: usize = 1 << 16;
const MOST_REMEMBERED: usize = 256;

/// The summaries of the large entries that have been read, by kb and version. An entry never changes.
#[derive(Default)]
pub struct LargeEntries(Mutex<BTreeMap<(String, u64), Summary>>);

impl LargeEntries {
    fn within(&self, kb: &str, versions: &RangeInclusive<u64>) -> Vec<Summary> {
        let all = self.0.lock().unpoisoned();
        let own =
            all.range((kb.to_owned(), *versions.start())..).take_while(|((own, _), _)| own == kb);
        own.filter(|((_, version), _)| versions.contains(version))
            .map(|(_, summary)| summary.clone())
            .collect()
    }

    fn remember(&self, kb: &str, summary: &Summary) {
        let mut all = self.0.lock().unpoisoned();
        if all.len() == MOST_REMEMBERED {
            all.clear();
        }
        all.insert((kb.to_owned(), summary.version.0), summary.clone());
    }
}

/// A part of an entry.
trait Excerpt: Sized {
    fn of_json(json: &[u8]) -> serde_json::Result<Self>;
    /// If the summary tells all of it.
    fn of_summary(summary: Summary) -> Option<Self>;
    fn summary(&self) -> &Summary;
}

impl Excerpt for Summary {
    fn of_json(json: &[u8]) -> serde_json::Result<Self> {
        Self::of_entry(json)
    }

    fn of_summary(summary: Summary) -> Option<Self> {
        Some(summary)
    }

    fn summary(&self) -> &Summary {
        self
    }
}

impl Excerpt for ChangeEntry {
    fn of_json(json: &[u8]) -> serde_json::Result<Self> {
        let summary = (json.len() > LARGE).then(|| Summary::of_entry(json)).transpose()?;
        summary.and_then(Self::of_summary).map_or_else(|| serde_json::from_slice(json), Ok)
    }

    /// A strong update has nothing but rules.
    fn of_summary(record: Summary) -> Option<Self> {
        record.trigger.is_some().then(|| Self {
            format: Default::default(),
            record,
            content: Default::default(),
        })
    }

    fn summary(&self) -> &Summary {
        &self.record
    }
}

impl Store {
    /// What is said of these versions.
    pub fn summaries(
        &self,
        kb: &str,
        versions: RangeInclusive<u64>,
    ) -> impl Iterator<Item = Result<Summary, StoreError>> {
        self.excerpts(kb, versions)
    }

    /// The same with their content, but for the rules of strong updates.
    pub fn changes(
        &self,
        kb: &str,
        versions: RangeInclusive<u64>,
    ) -> impl Iterator<Item = Result<ChangeEntry, StoreError>> {
        self.excerpts(kb, versions)
    }

    fn excerpts<T: Excerpt>(
        &self,
        kb: &str,
        versions: RangeInclusive<u64>,
    ) -> impl Iterator<Item = Result<T, StoreError>> {
        // Each run of versions to read is followed by an older one that is known, but for the last.
        let mut runs = Vec::new();
        let mut last = *versions.end();
        for known in self.large.within(kb, &versions).into_iter().rev().filter_map(T::of_summary) {
            let version = known.summary().version.0;
            runs.push((version + 1..=last, Some(known)));
            last = version - 1;
        }
        runs.push((*versions.start()..=last, None));
        runs.into_iter().flat_map(move |(run, known)| {
            let read = self.log_records(kb, run, true).map(move |record| {
                interrupt::point();
                let record = record?;
                let excerpt =
                    T::of_json(&record.json()?).map_err(|error| record.key.damaged(error))?;
                if record.bytes.len() > LARGE {
                    self.large.remember(kb, excerpt.summary());
                }
                Ok(excerpt)
            });
            read.chain(known.map(Ok))
        })
    }
}
