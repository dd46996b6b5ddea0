//! How a record lies in sled: its key, its checksum, and its chunks.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FORMAT, StoreError};

/// sled puts a page of larger values in a blob file, which it never syncs and may never free.
const CHUNK: usize = 4096;
/// The format, the checksum, and the length of what follows.
const HEADER: usize = 1 + 4 + 4;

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

/// A header and then JSON, compressed with LZ4.
#[derive(Clone, Debug)]
pub struct Record {
    pub key: Key,
    pub bytes: Vec<u8>,
}

impl Record {
    pub fn of_json(key: Key, json: &[u8]) -> Self {
        let body = lz4_flex::block::compress_prepend_size(json);
        let (checksum, length) =
            (checksum(&key, &body).to_le_bytes(), (body.len() as u32).to_le_bytes());
        Self { bytes: [&[FORMAT][..], &checksum, &length, &body].concat(), key }
    }

    pub fn new(key: Key, value: &impl Serialize) -> Self {
        Self::of_json(key, &serde_json::to_vec(value).expect("stored types have only text keys"))
    }

    pub fn json(&self) -> Result<Vec<u8>, StoreError> {
        let Some((&[format, a, b, c, d, length @ ..], body)) =
            self.bytes.split_first_chunk::<HEADER>()
        else {
            return Err(self.key.damaged("it is cut short"));
        };
        if format != FORMAT {
            return Err(self.key.damaged(format_args!("it has the unknown format {format}")));
        }
        if u32::from_le_bytes(length) as usize != body.len()
            || u32::from_le_bytes([a, b, c, d]) != checksum(&self.key, body)
        {
            return Err(self.key.damaged("its checksum does not match"));
        }
        // LZ4 cannot shrink by more than 255 to 1, so a larger claim is not worth the memory.
        match lz4_flex::block::uncompressed_size(body) {
            Ok((size, packed)) if size / 256 <= packed.len() => {
                lz4_flex::block::decompress(packed, size).map_err(|e| self.key.damaged(e))
            }
            _ => Err(self.key.damaged("it claims an impossible size")),
        }
    }

    pub fn value<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        serde_json::from_slice(&self.json()?).map_err(|error| self.key.damaged(error))
    }

    pub(super) fn chunks(&self) -> impl Iterator<Item = (Vec<u8>, &[u8])> {
        let prefix = self.key.prefix();
        (0u32..)
            .zip(self.bytes.chunks(CHUNK))
            .map(move |(n, chunk)| ([&prefix[..], &n.to_be_bytes()].concat(), chunk))
    }
}

/// It covers the key too, so that a record cannot pass for another.
fn checksum(key: &Key, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&key.prefix());
    hasher.update(body);
    hasher.finalize()
}
