//! One open sled database, and what it takes to make its writes durable.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::StoreError;
use super::key::Key;
use super::record::Record;
use super::view::{self, View};

/// Holds the number of commits, so that a sled that has dropped its last ones is found out.
pub const TALLY: &str = "commits";
/// Names the format of the store.
const MARKER: &str = "FORMAT";

/// Chunks by key. `None` removes one.
pub type Writes = Vec<(Vec<u8>, Option<sled::IVec>)>;

pub struct Disk {
    db: sled::Db,
    /// sled's own file. Its flush only starts the write-back, and leaves the syncing to us.
    file: File,
    tally: File,
}

/// Makes the folder a store if it is new, and locks it.
pub fn claim(folder: &Path) -> Result<File, StoreError> {
    crate::host::files::create_private_folder(folder)?;
    let lock = lock(folder)?;
    let is_new = fs::read_dir(folder)?.flatten().all(|entry| {
        entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "lost+found"
    });
    if is_new {
        Marker::Current.write(folder)?;
    }
    Ok(lock)
}

pub fn lock(folder: &Path) -> Result<File, StoreError> {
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
    Ok(lock)
}

/// What a folder says of its format. A release refuses a marker that it does not know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    Format1,
    /// Its records have either format.
    Migrating,
    Current,
}

impl Marker {
    fn text(self) -> &'static [u8] {
        match self {
            Self::Format1 => b"revisor store 1\n",
            Self::Migrating => b"revisor store 1 to 2\n",
            Self::Current => b"revisor store 2\n",
        }
    }

    /// Refuses a folder that holds something else, before sled can touch it.
    pub fn read(folder: &Path) -> Result<Self, StoreError> {
        let found = match fs::read(folder.join(MARKER)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        let mut known = [Self::Format1, Self::Migrating, Self::Current].into_iter();
        known
            .find(|marker| marker.text() == found)
            .ok_or_else(|| StoreError::UnknownFormat(folder.to_owned()))
    }

    pub fn write(self, folder: &Path) -> io::Result<()> {
        crate::host::files::replace(&folder.join(MARKER), 0o600, |file| file.write_all(self.text()))
    }
}

/// What the tally says, if there is one.
pub fn noted_commits(folder: &Path) -> Option<u64> {
    fs::read_to_string(folder.join(TALLY)).ok()?.get(..20)?.parse().ok()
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

    /// The chunks that a record has now.
    pub fn chunks(&self, key: &Key) -> Result<Writes, StoreError> {
        self.db
            .scan_prefix(key.prefix())
            .map(|chunk| Ok(chunk.map(|(key, value)| (key.to_vec(), Some(value)))?))
            .collect()
    }
}

impl View for Disk {
    fn scan(&self, keys: Range<Vec<u8>>) -> Result<Vec<Record>, StoreError> {
        let mut records = Vec::new();
        for entry in self.db.range(keys) {
            let (key, chunk) = entry?;
            view::join(&mut records, &key, &chunk)?;
        }
        Ok(records)
    }
}

/// Whether it is certain that no process has the store open.
pub fn is_idle(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|folder| folder.try_lock_shared().is_ok())
}
