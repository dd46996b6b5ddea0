//! What one commit does.

use serde::Serialize;

use super::format::{Entry, Handled, Head, StoredHold};
use super::key::{Key, Kind};
use super::record::Record;

#[derive(Default)]
pub struct Batch {
    pub(super) puts: Vec<Record>,
    pub(super) removals: Vec<Key>,
}

impl Batch {
    pub fn put_head(&mut self, kb: &str, head: &Head) {
        self.put(Kind::Head.of(kb, 0), head);
    }

    pub fn put_entry(&mut self, kb: &str, entry: &Entry) {
        self.put(Kind::Version.of(kb, entry.record.version.0), entry);
    }

    pub fn put_hold(&mut self, kb: &str, number: u64, hold: &StoredHold) {
        self.put(Kind::Waiting.of(kb, number), hold);
    }

    pub fn remove_hold(&mut self, kb: &str, number: u64) {
        self.remove(Kind::Waiting.of(kb, number));
    }

    /// `path` is that of the file within the inbox.
    pub fn put_handled(&mut self, kb: &str, path: &str, handled: &Handled) {
        self.put(Kind::File.of(kb, 0).named(path), handled);
    }

    pub fn remove_handled(&mut self, kb: &str, path: &str) {
        self.remove(Kind::File.of(kb, 0).named(path));
    }

    pub fn is_empty(&self) -> bool {
        self.puts.is_empty() && self.removals.is_empty()
    }

    pub(super) fn put(&mut self, key: Key, value: &impl Serialize) {
        self.puts.push(Record::new(key, value));
    }

    pub(super) fn remove(&mut self, key: Key) {
        self.removals.push(key);
    }
}

/// Gathers many records into batches of a size that is quick to commit.
#[derive(Default)]
pub(super) struct Bulk {
    batch: Batch,
    bytes: usize,
}

impl Bulk {
    /// Returns a batch when one is full.
    pub fn push(&mut self, record: Record) -> Option<Batch> {
        self.bytes += record.bytes.len();
        self.batch.puts.push(record);
        (self.bytes > 1 << 17).then(|| std::mem::take(self).batch)
    }

    pub fn rest(self) -> Batch {
        self.batch
    }
}
