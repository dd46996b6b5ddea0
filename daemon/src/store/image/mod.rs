//! A store that is read without a single write. sled cannot do that: it writes whenever it opens.
//!
//! The modules below read the files of sled 0.34, and recover from them what sled would.

mod cursor;
mod log;
mod pages;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use self::pages::Pages;
use super::disk::Writes;
use super::view::{self, View};
use super::{Record, StoreError};

/// The default one has no files behind it, and holds only what is put into it.
#[derive(Default)]
pub struct Image {
    pages: Pages,
    /// Chunks that take the place of those in the files. `None` hides one.
    overlay: BTreeMap<Vec<u8>, Option<sled::IVec>>,
}

impl Image {
    /// The files as they would be after `writes`. Nothing may write to them while it lives.
    pub fn open(folder: &Path, writes: &Writes) -> Result<Self, StoreError> {
        Ok(Self { pages: Pages::recover(folder)?, overlay: writes.iter().cloned().collect() })
    }

    /// Holds a record in memory.
    pub fn put(&mut self, record: &Record) {
        self.overlay.extend(record.chunks().map(|(key, chunk)| (key, Some(chunk.into()))));
    }

    /// What would make the files equal to it.
    pub fn writes(&self) -> Writes {
        self.overlay.clone().into_iter().collect()
    }
}

impl View for Image {
    fn scan(&self, keys: Range<Vec<u8>>) -> Result<Vec<Record>, StoreError> {
        let mut chunks = tree::scan(&self.pages, &keys)?;
        for (key, chunk) in self.overlay.range(keys) {
            match chunk {
                Some(chunk) => chunks.insert(key.clone(), chunk.to_vec()),
                None => chunks.remove(key),
            };
        }
        let mut records = Vec::new();
        for (key, chunk) in chunks {
            view::join(&mut records, &key, &chunk)?;
        }
        Ok(records)
    }
}
