//! What is remembered of an inbox file.

use serde::{Deserialize, Serialize};

/// It is committed with the file's change, so that a kill before the file is moved cannot apply it
/// twice.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handled {
    pub stamp: Stamp,
    pub hash: Option<String>,
    /// Whether the file cannot be moved, and is therefore known by its content.
    pub stays: bool,
    pub note: Option<Note>,
}

/// The text that is put beside a handled file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// It was applied or held.
    Receipt(String),
    /// It was rejected.
    Reason(String),
}

/// Differs whenever the file is another, or has been touched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified: (i64, i64),
    pub changed: (i64, i64),
}

impl Stamp {
    /// A rename, a `chmod` or a `chown` does not make it another file.
    pub fn is_same_file(&self, other: &Self) -> bool {
        *self == Self { changed: self.changed, ..*other }
    }
}
