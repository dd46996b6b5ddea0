//! Finds records by their keys, in sled or in an image.

use std::ops::{Range, RangeInclusive};

use super::StoreError;
use super::key::{Key, Kind};
use super::record::Record;

pub trait View {
    /// The records whose chunks have these keys, in order.
    fn scan(&self, keys: Range<Vec<u8>>) -> Result<Vec<Record>, StoreError>;

    fn get(&self, key: &Key) -> Result<Option<Record>, StoreError> {
        Ok(self.scan(key.prefix()..prefix_ending_in(key, 1))?.pop())
    }

    fn require(&self, key: &Key) -> Result<Record, StoreError> {
        self.get(key)?.ok_or_else(|| key.damaged("it is missing"))
    }

    /// The records of a kb with these numbers, in order.
    fn range(
        &self,
        kind: Kind,
        kb: &str,
        numbers: RangeInclusive<u64>,
    ) -> Result<Vec<Record>, StoreError> {
        if numbers.is_empty() {
            return Ok(Vec::new());
        }
        let first = kind.of(kb, *numbers.start());
        let last = kind.of(kb, *numbers.end());
        self.scan(first.prefix()..prefix_ending_in(&last, 0xff))
    }

    /// The records of all kbs.
    fn all(&self, kind: Kind) -> Result<Vec<Record>, StoreError> {
        self.scan(vec![kind as u8]..vec![kind as u8 + 1])
    }

    /// Fails if there is a record of a kind that no other read would come across.
    fn refuse_unknown_kinds(&self) -> Result<(), StoreError> {
        let mut start = vec![0];
        for kind in Kind::ALL {
            self.scan(start..vec![kind as u8])?;
            start = vec![kind as u8 + 1];
        }
        self.scan(start..vec![u8::MAX; 2]).map(drop)
    }
}

fn prefix_ending_in(key: &Key, last: u8) -> Vec<u8> {
    let mut prefix = key.prefix();
    *prefix.last_mut().expect("a prefix ends in a zero") = last;
    prefix
}

/// Adds a chunk to its record. Chunks must come in the order of their keys.
pub fn join(records: &mut Vec<Record>, key: &[u8], chunk: &[u8]) -> Result<(), StoreError> {
    let key = Key::of_chunk(key).ok_or_else(|| {
        StoreError::Damaged(format!(
            "the key `{}` is of no kind that this revisor knows",
            key.escape_ascii()
        ))
    })?;
    match records.last_mut().filter(|record| record.key == key) {
        Some(record) => record.bytes.extend_from_slice(chunk),
        None => records.push(Record { key, bytes: chunk.to_vec() }),
    }
    Ok(())
}
