//! The envelope of a record: its format, its checksum, and its chunks in sled.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::StoreFormat;
use super::key::Key;
use super::{StoreError, format1};

/// sled puts a page of larger values in a blob file, which it never syncs and may never free.
const CHUNK: usize = 4096;
/// The format, the checksum, and the length of what follows.
const HEADER: usize = 1 + 4 + 4;

/// A header and then JSON, compressed with LZ4.
#[derive(Clone, Debug)]
pub struct Record {
    pub key: Key,
    pub bytes: Vec<u8>,
}

impl Record {
    pub fn of_json(key: Key, json: &[u8]) -> Self {
        Self::in_format(StoreFormat::default(), key, json)
    }

    pub fn in_format(format: StoreFormat, key: Key, json: &[u8]) -> Self {
        let body = lz4_flex::block::compress_prepend_size(json);
        let checksum = checksum(format, &key, &body).to_le_bytes();
        let length = (body.len() as u32).to_le_bytes();
        Self { bytes: [&[format.into()][..], &checksum, &length, &body].concat(), key }
    }

    pub fn new(key: Key, value: &impl Serialize) -> Self {
        Self::of_json(key, &serde_json::to_vec(value).expect("stored types have only text keys"))
    }

    pub(super) fn has_format_1(&self) -> bool {
        self.bytes.first() == Some(&StoreFormat::One.into())
    }

    /// In the present format, whichever it was written in.
    pub fn json(&self) -> Result<Vec<u8>, StoreError> {
        let json = self.unpacked()?;
        if !self.has_format_1() {
            return Ok(json);
        }
        format1::convert(self.key.kind, json).map_err(|error| self.key.damaged(error))
    }

    fn unpacked(&self) -> Result<Vec<u8>, StoreError> {
        let Some((&[format, a, b, c, d, length @ ..], body)) =
            self.bytes.split_first_chunk::<HEADER>()
        else {
            return Err(self.key.damaged("it is cut short"));
        };
        let format = StoreFormat::try_from(format).map_err(|cause| self.key.damaged(cause))?;
        if u32::from_le_bytes(length) as usize != body.len()
            || u32::from_le_bytes([a, b, c, d]) != checksum(format, &self.key, body)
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

/// It covers the key and, from format 2 on, the format, so that a record cannot pass for another.
fn checksum(format: StoreFormat, key: &Key, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    if format != StoreFormat::One {
        hasher.update(&[format.into()]);
    }
    hasher.update(&key.prefix());
    hasher.update(body);
    hasher.finalize()
}
