//! One open sled database, and what it takes to make its writes durable.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::record::{Key, Kind, Record};
use super::{FORMAT, StoreError};

/// Holds the number of commits, so that a sled that has dropped its last ones is found out.
pub const TALLY: &str = "commits";

/// Chunks by key. `None` removes one.
pub type Writes = Vec<(Vec<u8>, Option<sled::IVec>)>;

pub struct Disk {
    db: sled::Db,
    /// sled's own file. Its flush only starts the write-back, and leaves the syncing to us.
    file: File,
    tally: File,
}

/// Refuses a folder that holds something else, before sled can touch it.
pub fn claim(folder: &Path) -> Result<File, StoreError> {
    crate::files::create_private_folder(folder)?;
    let (marker, expected) = (folder.join("FORMAT"), format!("revisor store {FORMAT}\n"));
    let is_new = || {
        Ok::<_, io::Error>(fs::read_dir(folder)?.flatten().all(|e| {
            e.file_name().as_encoded_bytes().starts_with(b".") || e.file_name() == "lost+found"
        }))
    };
    let lock = File::open(folder)?;
    // A daemon that was just killed can take a moment to let go.
    let deadline = Instant::now() + Duration::from_millis(500);
    while let Err(error) = lock.try_lock() {
        match error {
            fs::TryLockError::Error(error) => return Err(error.into()),
            _ if Instant::now() > deadline => return Err(StoreError::InUse(folder.to_owned())),
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    match fs::read(&marker) {
        Ok(found) if found == expected.as_bytes() => {}
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
        Err(_) if is_new()? => {
            crate::files::replace(&marker, 0o600, |file| file.write_all(expected.as_bytes()))?
        }
        _ => return Err(StoreError::UnknownFormat(folder.to_owned())),
    }
    Ok(lock)
}

impl Disk {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        match File::open(folder.join("db")) {
            // Recovery writes a snapshot of what it reads, which must not outlive those bytes.
            Ok(file) if file.metadata()?.len() > 0 => file.sync_all()?,
            // sled cannot start on the half-written settings that a kill at its first start leaves.
            _ => _ = fs::remove_file(folder.join("conf")),
        }
        // sled would take a snapshot that a kill left half-written for its newest, and refuse to open.
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == "generating") {
                fs::remove_file(path)?;
            }
        }
        let config = || {
            sled::Config::new()
                .path(folder)
                .flush_every_ms(None)
                .cache_capacity(2 << 20)
                .mode(sled::Mode::LowSpace)
        };
        // Its threads keep the file locked for a moment after a drop.
        let deadline = Instant::now() + Duration::from_secs(5);
        let db = loop {
            match config().open() {
                Err(sled::Error::Io(error))
                    if error.to_string().contains("acquire lock") && Instant::now() < deadline =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                opened => break opened?,
            }
        };
        let tally = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(folder.join(TALLY))?;
        let disk = Self { db, file: File::open(folder.join("db"))?, tally };
        // sled syncs neither its settings nor the names of its files.
        File::open(folder.join("conf"))?.sync_all()?;
        File::open(folder)?.sync_all()?;
        Ok(disk)
    }

    /// Returns once a power cut could no longer undo it.
    pub fn write(&self, writes: &Writes) -> Result<(), StoreError> {
        let mut batch = sled::Batch::default();
        for (key, value) in writes {
            match value {
                Some(value) => batch.insert(key.as_slice(), value),
                None => batch.remove(key.as_slice()),
            }
        }
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        Ok(self.file.sync_data()?)
    }

    /// It needs no sync, since it only has to be no higher than the truth.
    pub fn note_commits(&self, commits: u64) {
        _ = self.tally.write_all_at(format!("{commits:020}\n").as_bytes(), 0);
    }

    pub fn noted_commits(&self) -> Option<u64> {
        let mut digits = [0; 20];
        self.tally.read_exact_at(&mut digits, 0).ok()?;
        str::from_utf8(&digits).ok()?.parse().ok()
    }

    /// The chunks that a record has now.
    pub fn chunks(&self, key: &Key) -> Result<Writes, StoreError> {
        self.db
            .scan_prefix(key.prefix())
            .map(|chunk| Ok(chunk.map(|(key, value)| (key.to_vec(), Some(value)))?))
            .collect()
    }

    pub fn get(&self, key: &Key) -> Result<Option<Record>, StoreError> {
        Ok(records(self.db.scan_prefix(key.prefix()))?.pop())
    }

    pub fn require(&self, key: &Key) -> Result<Record, StoreError> {
        self.get(key)?.ok_or_else(|| key.damaged("it is missing"))
    }

    /// The records of a kb with these numbers, in order.
    pub fn range(
        &self,
        kind: Kind,
        kb: &str,
        numbers: RangeInclusive<u64>,
    ) -> Result<Vec<Record>, StoreError> {
        if numbers.is_empty() {
            return Ok(Vec::new());
        }
        let mut end = kind.of(kb, *numbers.end()).prefix();
        *end.last_mut().expect("a prefix ends in a zero") = 0xff;
        records(self.db.range(kind.of(kb, *numbers.start()).prefix()..end))
    }

    /// The records of all kbs.
    pub fn all(&self, kind: Kind) -> Result<Vec<Record>, StoreError> {
        records(self.db.scan_prefix([kind as u8]))
    }
}

fn records(chunks: sled::Iter) -> Result<Vec<Record>, StoreError> {
    let mut records: Vec<Record> = Vec::new();
    for chunk in chunks {
        let (key, bytes) = chunk?;
        let key = Key::of_chunk(&key)
            .ok_or_else(|| StoreError::Damaged(format!("the key `{}`", key.escape_ascii())))?;
        match records.last_mut().filter(|record| record.key == key) {
            Some(record) => record.bytes.extend_from_slice(&bytes),
            None => records.push(Record { key, bytes: bytes.to_vec() }),
        }
    }
    Ok(records)
}

/// Whether it is certain that no process has the store open.
pub fn is_idle(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|folder| folder.try_lock_shared().is_ok())
}
