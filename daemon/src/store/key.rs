//! What a record is, and where it sorts in sled.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::StoreError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Kind {
    Checkpoint = b'c',
    /// An inbox file that was handled.
    File = b'f',
    Head = b'h',
    /// Of the store as a whole.
    Meta = b'm',
    /// A table, the schema or the gold standard, as of a checkpoint.
    Piece = b'p',
    Version = b'v',
    /// A held change.
    Waiting = b'w',
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Checkpoint,
        Self::File,
        Self::Head,
        Self::Meta,
        Self::Piece,
        Self::Version,
        Self::Waiting,
    ];

    pub fn of(self, kb: &str, number: u64) -> Key {
        Key { kind: self, kb: kb.to_owned(), number, name: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub kind: Kind,
    pub kb: String,
    pub number: u64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
}

impl Key {
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// What the keys of all its chunks start with. They sort as the fields do.
    pub(super) fn prefix(&self) -> Vec<u8> {
        let number = self.number.to_be_bytes();
        [&[self.kind as u8], self.kb.as_bytes(), &[0], &number, self.name.as_bytes(), &[0]].concat()
    }

    pub(super) fn of_chunk(bytes: &[u8]) -> Option<Self> {
        let (kind, rest) = bytes.split_first()?;
        let (kb, rest) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
        let (number, rest) = rest[1..].split_first_chunk()?;
        let (name, _) = rest.split_last_chunk::<5>()?;
        Some(Self {
            kind: Kind::ALL.into_iter().find(|known| *known as u8 == *kind)?,
            kb: str::from_utf8(kb).ok()?.to_owned(),
            number: u64::from_be_bytes(*number),
            name: str::from_utf8(name).ok()?.to_owned(),
        })
    }

    pub fn damaged(&self, cause: impl fmt::Display) -> StoreError {
        StoreError::Damaged(format!("{self}: {cause}"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kb, number, name, .. } = self;
        match self.kind {
            Kind::Checkpoint => write!(f, "checkpoint {number} of kb `{kb}`"),
            Kind::File => write!(f, "the record of inbox file {name:?} of kb `{kb}`"),
            Kind::Head => write!(f, "the head of kb `{kb}`"),
            Kind::Meta => write!(f, "the store's own record"),
            Kind::Piece => write!(f, "`{name}` in checkpoint {number} of kb `{kb}`"),
            Kind::Version => write!(f, "version {number} of kb `{kb}`"),
            Kind::Waiting => write!(f, "held change {number} of kb `{kb}`"),
        }
    }
}
