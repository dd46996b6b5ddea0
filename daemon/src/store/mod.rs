//! The record of every version, in sled. A commit is whole and durable, or refused.

pub mod backup;
mod batch;
mod checkpoint;
mod disk;
mod error;
pub mod format;
mod format1;
mod history;
mod image;
mod key;
mod migration;
mod record;
mod summaries;
mod verify;
mod view;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, RwLock};
use std::time::Instant;

use bytesize::ByteSize;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::batch::Batch;
pub use self::checkpoint::Checkpointer;
pub use self::disk::is_idle;
use self::disk::{Disk, Marker, Writes};
pub use self::error::StoreError;
use self::format::{Handled, Head, StoredHold};
use self::image::Image;
pub use self::key::{Key, Kind};
pub use self::record::Record;
pub use self::verify::Audit;
use self::view::View;
use crate::host::sync::Unpoisoned;

/// sled writes its index only when it opens, and a start reads the whole log since then. Opening it
/// anew after so many commits keeps a start quick, even after a kill.
const REOPEN_EVERY: u64 = 2048;

/// To open, sled fills up a segment of its log and writes its index.
const ROOM_TO_OPEN: ByteSize = ByteSize::mib(2);

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Meta {
    epoch: String,
    commits: u64,
}

enum Handle {
    Open(Disk),
    /// After a write error sled serves what it never saved, so it is dropped. The failed commit may
    /// still be on the disk, and these writes take it back.
    Dropped(Writes),
    /// Serves reads until sled can be opened.
    ReadOnly(Image),
    Closed,
}

impl Handle {
    fn is_read_only(&self) -> bool {
        matches!(self, Self::Dropped(_) | Self::ReadOnly(_))
    }

    fn view(&self) -> Option<&dyn View> {
        match self {
            Self::Open(disk) => Some(disk),
            Self::ReadOnly(image) => Some(image),
            Self::Dropped(_) | Self::Closed => None,
        }
    }
}

/// A kb's name, and its head if that can be read.
pub type NamedHead = (String, Result<Head, StoreError>);

struct Connection {
    handle: Handle,
    /// Since the store was made.
    commits: u64,
}

pub struct Store {
    folder: PathBuf,
    reserve: ByteSize,
    epoch: String,
    /// A commit holds it alone, so a reader sees only what is durable.
    state: RwLock<Connection>,
    /// What the folder says of its format. A migration holds it, and takes it before `state`.
    marker: Mutex<Marker>,
    trouble: Mutex<Option<String>>,
    large: summaries::LargeEntries,
    _lock: Option<File>,
}

impl Store {
    /// `reserve` is the disk space that commits leave free. A store that cannot be written opens
    /// all the same, and refuses commits until it can. One of format 1 is migrated by then.
    pub fn open(folder: &Path, reserve: ByteSize) -> Result<Self, StoreError> {
        let lock = disk::claim(folder)?;
        let marker = Marker::read(folder)?;
        let mut store = Self::new(folder, reserve, Some(lock), Handle::Dropped(Writes::new()));
        store.marker = Mutex::new(marker);
        let opened = store.ensure_open(&mut store.state.write().unpoisoned().handle).map(drop);
        if let Err(damage @ StoreError::Damaged(_)) = opened {
            return Err(damage);
        }
        store.read(|view| view.refuse_unknown_kinds())?;
        let stored = store.load_meta()?;
        let is_new = stored.is_none();
        // Without the tally, versions may have been lost, and their numbers may recur.
        let has_tally = folder.join(disk::TALLY).metadata().is_ok_and(|file| file.len() > 0);
        if let Some(meta) = stored.filter(|_| has_tally) {
            store.epoch = meta.epoch;
            store.note_outcome(&opened.and_then(|()| store.migrate()));
            return Ok(store);
        }
        store.epoch = crate::host::random::random_hex::<8>()?;
        match store.commit(Batch::default()) {
            Ok(()) => File::open(folder.join(disk::TALLY))?.sync_all()?,
            Err(error) if is_new => return Err(error),
            // The next commit stores the epoch.
            Err(_) => {}
        }
        Ok(store)
    }

    /// Opens a store only to read it, and writes nothing.
    pub fn inspect(folder: &Path) -> Result<Self, StoreError> {
        let lock = disk::lock(folder)?;
        Marker::read(folder)?;
        let store = Self::new(folder, ByteSize(0), Some(lock), Handle::Dropped(Writes::new()));
        store.read(|view| view.refuse_unknown_kinds())?;
        store.load_meta()?;
        Ok(store)
    }

    /// A store that has no folder, and can only be read.
    fn in_memory(image: Image) -> Self {
        Self::new(Path::new(""), ByteSize(0), None, Handle::ReadOnly(image))
    }

    fn new(folder: &Path, reserve: ByteSize, lock: Option<File>, handle: Handle) -> Self {
        Self {
            folder: folder.to_owned(),
            reserve,
            epoch: String::new(),
            state: RwLock::new(Connection { handle, commits: 0 }),
            marker: Mutex::new(Marker::Current),
            trouble: Mutex::new(None),
            large: Default::default(),
            _lock: lock,
        }
    }

    /// Takes over the count of commits, and fails if some are missing.
    fn load_meta(&self) -> Result<Option<Meta>, StoreError> {
        let stored: Option<Meta> = self.get(&Kind::Meta.of("", 0))?;
        let commits = stored.as_ref().map_or(0, |meta| meta.commits);
        // sled takes damage in the middle of its log for a torn end, and silently starts from before it.
        if let Some(noted) = disk::noted_commits(&self.folder).filter(|noted| *noted > commits) {
            return Err(StoreError::Damaged(format!(
                "its last {} of {noted} commits are gone; restore a backup or, to go on without them, delete {}",
                noted - commits,
                self.folder.join(disk::TALLY).display()
            )));
        }
        self.state.write().unpoisoned().commits = commits;
        Ok(stored)
    }

    pub fn epoch(&self) -> &str {
        &self.epoch
    }

    /// Why the last commit failed, unless one has succeeded since.
    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().unpoisoned().clone()
    }

    /// The bytes that it takes on the disk.
    pub fn size(&self) -> u64 {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
    }

    pub fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let started = Instant::now();
        let migrated = self.migrate();
        let mut state = self.state.write().unpoisoned();
        let result = migrated.and_then(|()| self.try_commit(&mut state, batch));
        self.note_outcome(&result);
        crate::telemetry::commit(started.elapsed(), result.is_ok());
        result
    }

    /// Makes a read-only store writable again, if it can be by now.
    pub fn recover(&self) {
        let is_read_only = self.state.read().unpoisoned().handle.is_read_only();
        let is_migrated = *self.marker.lock().unpoisoned() == Marker::Current;
        if (is_read_only || !is_migrated) && self.require_room(self.room_to_open()).is_ok() {
            _ = self.commit(Batch::default());
        }
    }

    fn note_outcome(&self, write: &Result<(), StoreError>) {
        let mut trouble = self.trouble.lock().unpoisoned();
        match (&*trouble, write) {
            (None, Err(error)) => {
                tracing::error!(%error, "changes are refused until the store can be written")
            }
            (Some(_), Ok(())) => tracing::info!("the store can be written again"),
            _ => {}
        }
        *trouble = write.as_ref().err().map(StoreError::to_string);
    }

    fn try_commit(
        &self,
        Connection { handle, commits }: &mut Connection,
        mut batch: Batch,
    ) -> Result<(), StoreError> {
        // sled writes a record up to three times.
        let bytes: u64 = batch.puts.iter().map(|record| record.bytes.len() as u64).sum();
        self.require_room(self.reserve + ByteSize(4 * bytes))?;
        let disk = self.ensure_open(handle)?;
        batch.put(Kind::Meta.of("", 0), &Meta { epoch: self.epoch.clone(), commits: *commits + 1 });
        let mut old = Writes::new();
        for key in batch.removals.iter().chain(batch.puts.iter().map(|record| &record.key)) {
            old.extend(disk.chunks(key)?);
        }
        let new: Writes = batch
            .puts
            .iter()
            .flat_map(Record::chunks)
            .map(|(key, chunk)| (key, Some(chunk.into())))
            .collect();
        let replacing = |gone: &Writes, come: &Writes| -> Writes {
            gone.iter().map(|(key, _)| (key.clone(), None)).chain(come.iter().cloned()).collect()
        };
        if let Err(error) = disk.write(&replacing(&old, &new)) {
            *handle = Handle::Dropped(replacing(&new, &old));
            return Err(error);
        }
        *commits += 1;
        disk.note_commits(*commits);
        if commits.is_multiple_of(REOPEN_EVERY) {
            self.reopen(handle);
        }
        Ok(())
    }

    /// Makes sled write its index. If it fails to open, the next commit tries again.
    fn reopen(&self, handle: &mut Handle) {
        *handle = Handle::Dropped(Writes::new());
        _ = self.ensure_open(handle);
    }

    /// sled can hang on a full disk, so it must never meet one.
    fn require_room(&self, needed: ByteSize) -> Result<(), StoreError> {
        let space = rustix::fs::statvfs(&self.folder).map_err(std::io::Error::from)?;
        let free = ByteSize(space.f_bavail.saturating_mul(space.f_frsize));
        if free < needed { Err(StoreError::Full { free, needed }) } else { Ok(()) }
    }

    fn room_to_open(&self) -> ByteSize {
        ROOM_TO_OPEN.max(self.reserve)
    }

    /// Opens sled, unless it is open.
    fn ensure_open<'h>(&self, handle: &'h mut Handle) -> Result<&'h Disk, StoreError> {
        if handle.is_read_only() {
            self.require_room(self.room_to_open())?;
        }
        // Even an opening that fails may change the files under an image.
        if let Handle::ReadOnly(image) = handle {
            *handle = Handle::Dropped(image.writes());
        }
        if let Handle::Dropped(undo) = handle {
            let disk = Disk::open(&self.folder)?;
            // Even with nothing to undo, this syncs what sled wrote as it opened.
            disk.write(undo)?;
            *handle = Handle::Open(disk);
        }
        match handle {
            Handle::Open(disk) => Ok(disk),
            _ => Err(StoreError::Closed),
        }
    }

    /// No commit runs meanwhile, so keep it short and decode afterwards.
    fn read<T>(
        &self,
        look: impl FnOnce(&dyn View) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if let Some(view) = self.state.read().unpoisoned().handle.view() {
            return look(view);
        }
        let Connection { handle, .. } = &mut *self.state.write().unpoisoned();
        if let Handle::Dropped(undo) = handle {
            *handle = Handle::ReadOnly(Image::open(&self.folder, undo)?);
        }
        look(handle.view().ok_or(StoreError::Closed)?)
    }

    /// The records of all kbs that are of these kinds, as of one moment.
    fn all(&self, kinds: &[Kind]) -> Result<Vec<Record>, StoreError> {
        let lists: Vec<Vec<Record>> =
            self.read(|disk| kinds.iter().map(|kind| disk.all(*kind)).collect())?;
        Ok(lists.into_iter().flatten().collect())
    }

    fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, StoreError> {
        self.read(|disk| disk.get(key))?.map(|record| record.value()).transpose()
    }

    /// One that is damaged spoils no other.
    pub fn heads(&self) -> Result<Vec<NamedHead>, StoreError> {
        let records = self.all(&[Kind::Head])?;
        Ok(records.iter().map(|record| (record.key.kb.clone(), record.value())).collect())
    }

    /// The numbers of a kb's held changes, in order.
    pub fn holds(&self, kb: &str) -> Result<Vec<u64>, StoreError> {
        Ok(self.list(Kind::Waiting, kb)?.iter().map(|record| record.key.number).collect())
    }

    pub fn hold(&self, kb: &str, number: u64) -> Result<Option<StoredHold>, StoreError> {
        self.get(&Kind::Waiting.of(kb, number))
    }

    /// It says yes of a damaged one too, so that it can be rejected.
    pub fn has_hold(&self, kb: &str, number: u64) -> Result<bool, StoreError> {
        Ok(self.read(|disk| disk.get(&Kind::Waiting.of(kb, number)))?.is_some())
    }

    /// The inbox files of a kb that are remembered, each with its path.
    pub fn handled(&self, kb: &str) -> Result<Vec<(String, Handled)>, StoreError> {
        let records = self.list(Kind::File, kb)?;
        records.iter().map(|record| Ok((record.key.name.clone(), record.value()?))).collect()
    }

    /// All records of one kind that a kb has.
    fn list(&self, kind: Kind, kb: &str) -> Result<Vec<Record>, StoreError> {
        self.read(|disk| disk.range(kind, kb, 0..=u64::MAX))
    }

    /// Waits for a commit under way, and refuses all later ones.
    pub fn close(&self) {
        let Connection { handle, .. } = &mut *self.state.write().unpoisoned();
        // This takes back a commit that has failed, if that can be done by now.
        _ = self.ensure_open(handle);
        *handle = Handle::Closed;
    }
}
