//! Why the store could not be opened, read or written.

use std::path::PathBuf;

use bytesize::ByteSize;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another revisor is using {}; stop it, or choose another data folder", .0.display())]
    InUse(PathBuf),
    #[error("{} is not a store of format 1 or 2, and was left untouched; a newer revisor may have written it", .0.display())]
    UnknownFormat(PathBuf),
    #[error("the disk has {free} free, and the store needs {needed}")]
    Full { free: ByteSize, needed: ByteSize },
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("the store is closed")]
    Closed,
    #[error("the store failed: {0}")]
    Io(String),
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Corruption { .. } => Self::Damaged(format!("sled says: {error}")),
            other => Self::Io(other.to_string()),
        }
    }
}
