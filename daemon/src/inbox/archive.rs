//! `_done` and `_rejected`: where handled files go, each with its receipt or reason beside it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use jiff::Timestamp;

use crate::store::format::Note;

const DONE: &str = "_done";
const REJECTED: &str = "_rejected";

/// Returns whether the file was moved. One that is no longer `is_as_read` stays, to be read again.
pub fn put_away(
    inbox: &Dir,
    folder: &Path,
    file: &Path,
    note: &Note,
    is_as_read: impl Fn(&Path) -> bool,
) -> io::Result<bool> {
    if !is_as_read(file) {
        return Ok(false);
    }
    let (archive, ending, text) = match note {
        Note::Receipt(text) => (folder.join(DONE), ".receipt.json", text),
        Note::Reason(text) => (folder.join(REJECTED), ".reason.txt", text),
    };
    inbox.create_dir_all(&archive)?;
    let target = free_name(inbox, &archive, file);
    let mut beside = target.clone().into_os_string();
    beside.push(ending);
    // Whoever sees the file there can rely on its note. One that a kill left behind makes way.
    _ = inbox.remove_file(&beside);
    writeln!(inbox.open_with(&beside, OpenOptions::new().write(true).create_new(true))?, "{text}")?;
    inbox.rename(file, inbox, &target)?;
    // A producer may have come at the last moment. Now that the path is gone, none can any more.
    if is_as_read(&target) || inbox.symlink_metadata(&target).is_err() {
        return Ok(true);
    }
    inbox.remove_file(&beside)?;
    inbox
        .rename(&target, inbox, free_name(inbox, file.parent().unwrap_or(folder), file))
        .map(|()| false)
}

/// A producer may use one name again and again, so a name that is taken gets the time in front.
fn free_name(inbox: &Dir, archive: &Path, file: &Path) -> PathBuf {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    // A name has 255 bytes at most, and needs room for the time and the ending.
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
    match archive.join(name) {
        plain if inbox.symlink_metadata(&plain).is_err() => plain,
        _ => archive.join(format!("{}-{name}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ"))),
    }
}

/// A file's age counts from its move, which set its change time.
pub fn prune(inbox: &Dir, folder: &Path, keep: Duration) {
    let archives = [DONE, REJECTED].map(|archive| folder.join(archive));
    let real = archives
        .iter()
        .filter(|archive| inbox.symlink_metadata(archive).is_ok_and(|found| found.is_dir()));
    for entry in real.filter_map(|archive| inbox.read_dir(archive).ok()).flatten().flatten() {
        let age = entry.metadata().map_or(0, |file| Timestamp::now().as_second() - file.ctime());
        if u64::try_from(age).is_ok_and(|age| age > keep.as_secs()) {
            _ = entry.remove_file();
        }
    }
}
