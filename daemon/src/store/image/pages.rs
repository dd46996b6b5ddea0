//! sled's page table: its last snapshot, brought up to date from the log.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::cursor::Cursor;
use super::log::{self, Message, MessageKind, Position};
use crate::store::StoreError;

/// Where the base of a page lies, or a later change to it.
#[derive(Clone, Copy)]
enum Fragment {
    Inline { position: Position, length: usize },
    Blob(u64),
}

/// By page, its base and then its changes.
type PageTable = HashMap<u64, Vec<Fragment>>;

#[derive(Default)]
struct SledSnapshot {
    /// The LSN of the first message that it lacks.
    end: u64,
    table: PageTable,
}

/// The default is a database that was never written.
#[derive(Default)]
pub struct Pages {
    folder: PathBuf,
    file: Option<File>,
    table: PageTable,
}

impl Pages {
    pub fn recover(folder: &Path) -> Result<Self, StoreError> {
        let file = match File::open(folder.join("db")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            opened => opened?,
        };
        await_sled(&file)?;
        // What is served should survive a power cut. A read-only file system has nothing to sync.
        _ = file.sync_all();
        let SledSnapshot { end, mut table } = SledSnapshot::read(folder)?;
        log::replay(&file, end, |position, message| apply(&mut table, position, message))?;
        Ok(Self { folder: folder.to_owned(), file: Some(file), table })
    }

    pub fn count(&self) -> usize {
        self.table.len()
    }

    /// Decodes a page from its base and its changes.
    pub fn read<T>(
        &self,
        page: u64,
        decode: impl FnOnce(&[u8], &[Vec<u8>]) -> Option<T>,
    ) -> Result<T, StoreError> {
        let damaged = || StoreError::Damaged(format!("sled's page {page} cannot be read"));
        let mut contents = Vec::new();
        for fragment in self.table.get(&page).ok_or_else(damaged)? {
            match self.content(page, *fragment) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Err(damaged()),
                content => contents.push(content?.ok_or_else(damaged)?),
            }
        }
        let (base, links) = contents.split_first().ok_or_else(damaged)?;
        decode(base, links).ok_or_else(damaged)
    }

    /// `None` if its checksum does not match.
    fn content(&self, page: u64, fragment: Fragment) -> io::Result<Option<Vec<u8>>> {
        match fragment {
            Fragment::Inline { position, length } => {
                let file = self.file.as_ref().expect("pages come from a file");
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, position.offset)?;
                let message = Message::parse(&bytes, position.lsn);
                Ok(message.filter(|found| found.page == page).map(|found| found.body.to_vec()))
            }
            Fragment::Blob(name) => {
                let bytes = fs::read(self.folder.join("blobs").join(name.to_string()))?;
                Ok(blob_content(&bytes).map(<[u8]>::to_vec))
            }
        }
    }
}

/// The threads of a sled that was just dropped hold its lock until their last write.
fn await_sled(file: &File) -> io::Result<()> {
    let deadline = Instant::now() + Duration::from_secs(5);
    while file.try_lock_shared().is_err() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    file.unlock()
}

/// A blob is a checksum, the kind of its message, and the content.
fn blob_content(bytes: &[u8]) -> Option<&[u8]> {
    let (checksum, rest) = bytes.split_first_chunk()?;
    rest.get(1..).filter(|_| crc32fast::hash(rest) == u32::from_le_bytes(*checksum))
}

fn apply(table: &mut PageTable, position: Position, message: &Message) {
    let fragment = match Cursor(message.body).fixed(8) {
        Some(name) if message.is_blob => Fragment::Blob(name),
        _ => Fragment::Inline { position, length: message.length },
    };
    match message.kind {
        MessageKind::Base => {
            table.insert(message.page, vec![fragment]);
        }
        MessageKind::Link => {
            // A page with no base yet was rewritten later in the log.
            if let Some(fragments) = table.get_mut(&message.page) {
                fragments.push(fragment);
            }
        }
        MessageKind::Free => {
            table.remove(&message.page);
        }
        MessageKind::Cancelled | MessageKind::EndOfSegment | MessageKind::Batch => {}
    }
}

impl SledSnapshot {
    /// The newest one that was written whole.
    fn read(folder: &Path) -> Result<Self, StoreError> {
        let mut newest = None;
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.starts_with("snap.") && !name.ends_with(".generating") {
                newest = newest.max(Some(name));
            }
        }
        let Some(name) = newest else { return Ok(Self::default()) };
        Self::parse(&fs::read(folder.join(&name))?)
            .ok_or_else(|| StoreError::Damaged(format!("sled's snapshot `{name}` cannot be read")))
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (bytes, checksum) = bytes.split_last_chunk()?;
        let (body, _length) = bytes.split_last_chunk::<8>()?;
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return None;
        }
        let mut cursor = Cursor(body);
        // Zero stands for none, so the number is stored one higher.
        let end = cursor.fixed(8)?.saturating_sub(1);
        let _active_segment = cursor.varint()?;
        let mut table = PageTable::new();
        for page in 0.. {
            if cursor.is_at_end() {
                break;
            }
            let count = cursor.byte()?;
            if count == 0 {
                let _freed_at = Pointer::parse(&mut cursor)?;
            }
            for _ in 0..count {
                let Pointer { position, blob } = Pointer::parse(&mut cursor)?;
                let length = usize::try_from(cursor.varint()?).ok()?;
                let fragment = blob.map_or(Fragment::Inline { position, length }, Fragment::Blob);
                table.entry(page).or_default().push(fragment);
            }
        }
        Some(Self { end, table })
    }
}

/// How a snapshot names a message.
struct Pointer {
    position: Position,
    blob: Option<u64>,
}

impl Pointer {
    fn parse(cursor: &mut Cursor) -> Option<Self> {
        let lsn = cursor.fixed(8)?;
        let is_blob = cursor.byte()? == 1;
        let offset = cursor.varint()?;
        let blob = if is_blob { Some(cursor.fixed(8)?) } else { None };
        Some(Self { position: Position { lsn, offset }, blob })
    }
}
