//! A backup is JSON Lines: a header, each record, and a last line with a hash of all the others.

use std::io::{self, BufRead, Write};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::batch::Bulk;
use super::format::{Head, StoreFormat};
use super::{Audit, Image, Key, Kind, Record, Store, StoreError};
use crate::model::Name;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum BackupLine<'a> {
    RevisorBackup {
        format: u8,
        time: Timestamp,
    },
    Record {
        key: Key,
        #[serde(borrow)]
        value: &'a RawValue,
    },
    End {
        blake3: String,
    },
}

impl Store {
    /// Writes the store as it is at one moment, while commits go on.
    pub fn backup(&self, out: impl Write) -> Result<(), StoreError> {
        let mut out = Hashed { out, hasher: blake3::Hasher::new() };
        out.line(&BackupLine::RevisorBackup {
            format: StoreFormat::default().into(),
            time: Timestamp::now(),
        })?;
        // The log only grows, so it can be read later, up to the heads of this moment.
        let records =
            self.all(&[Kind::Head, Kind::Checkpoint, Kind::Piece, Kind::Waiting, Kind::File])?;
        for record in &records {
            out.record(record)?;
            if record.key.kind == Kind::Head {
                let last = record.value::<Head>()?.version.0;
                for entry in self.log_records(&record.key.kb, 1..=last, false) {
                    out.record(&entry?)?;
                }
            }
        }
        let blake3 = out.hasher.finalize().to_string();
        out.line(&BackupLine::End { blake3 })?;
        Ok(out.out.flush()?)
    }
}

struct Hashed<W> {
    out: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Hashed<W> {
    fn line(&mut self, line: &BackupLine) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        self.hasher.update(&bytes);
        self.out.write_all(&bytes)
    }

    fn record(&mut self, record: &Record) -> Result<(), StoreError> {
        let json = record.json()?;
        let value = serde_json::from_slice(&json).map_err(|error| record.key.damaged(error))?;
        Ok(self.line(&BackupLine::Record { key: record.key.clone(), value })?)
    }
}

/// Hands each record of a backup to `take`, and fails unless the backup is whole.
pub fn read(
    mut input: impl BufRead,
    mut take: impl FnMut(StoreFormat, Key, &str) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut hasher = blake3::Hasher::new();
    let mut bytes = Vec::new();
    let mut format = StoreFormat::default();
    for number in 1.. {
        bytes.clear();
        ensure!(
            input.read_until(b'\n', &mut bytes)? > 0,
            "the backup is cut short after {} lines",
            number - 1
        );
        match serde_json::from_slice(&bytes) {
            Ok(BackupLine::RevisorBackup { format: found, .. }) if number == 1 => {
                format = found.try_into().map_err(anyhow::Error::msg)?;
            }
            _ if number == 1 => bail!("it is not a backup of revisor"),
            Ok(BackupLine::Record { key, value })
                if Name::new(&key.kb).is_ok() && !key.name.contains('\0') =>
            {
                take(format, key, value.get())?
            }
            Ok(BackupLine::End { blake3 }) => {
                ensure!(
                    blake3 == hasher.finalize().to_string() && input.fill_buf()?.is_empty(),
                    "the backup is damaged: its hash does not match"
                );
                break;
            }
            Ok(_) => bail!("the backup is damaged at line {number}"),
            Err(error) => bail!("the backup is damaged at line {number}: {error}"),
        }
        hasher.update(&bytes);
    }
    Ok(())
}

/// Builds a store from a backup, verifies it, and only then gives it the name `folder`.
pub fn restore(input: impl BufRead, folder: &Path) -> anyhow::Result<Audit> {
    ensure!(
        crate::host::files::is_vacant(folder),
        "{} exists already; restore into an empty data folder",
        folder.display()
    );
    let parent = folder.parent().context("the store has no folder around it")?;
    std::fs::create_dir_all(parent)?;
    let scratch = tempfile::Builder::new().prefix(".restoring-").tempdir_in(parent)?;
    let audit = fill(input, scratch.path())?;
    ensure!(
        audit.damage.is_empty(),
        "the backup is damaged: {}",
        Vec::from_iter(audit.damage).join("; ")
    );
    std::fs::rename(scratch.keep(), folder)?;
    std::fs::File::open(parent)?.sync_all()?;
    Ok(audit)
}

/// Verifies a backup in memory, where its records are held compressed.
pub fn verify(input: impl BufRead) -> anyhow::Result<Audit> {
    let mut image = Image::default();
    read(input, |format, key, json| {
        image.put(&Record::in_format(format, key, json.as_bytes()));
        Ok(())
    })?;
    Ok(Store::in_memory(image).verify()?)
}

/// Makes a store of a backup in an empty folder, and verifies it.
fn fill(input: impl BufRead, folder: &Path) -> anyhow::Result<Audit> {
    let store = Store::open(folder, ByteSize::mib(1))?;
    let mut bulk = Bulk::default();
    let mut is_old = false;
    read(input, |format, key, json| {
        is_old = format == StoreFormat::One;
        if let Some(batch) = bulk.push(Record::in_format(format, key, json.as_bytes())) {
            store.commit(batch)?;
        }
        Ok(())
    })?;
    store.commit(bulk.rest())?;
    if is_old {
        store.rewrite_old_records()?;
    }
    Ok(store.verify()?)
}
