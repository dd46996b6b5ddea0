//! Lists the files that wait for one kb. Every path goes through a handle of the inbox, so no link
//! can lead out of it.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt};
use revisor_rules::spelling::quoted;
use revisor_rules::{Action, Fault};

use crate::intake::is_scratch_file;

pub struct Found {
    /// Within the inbox.
    pub path: PathBuf,
    pub is_link: bool,
    /// Differs whenever the file is another, or has been touched.
    pub stamp: String,
    /// Why it cannot be read.
    pub fault: Option<Fault>,
    modified: (i64, i64),
}

pub fn is_ignored(name: &OsStr, is_folder: bool) -> bool {
    let name = name.to_string_lossy();
    is_scratch_file(&name) || is_folder && (name.starts_with('_') || name == "lost+found")
}

pub fn stamp(file: &Metadata) -> String {
    format!(
        "{} {} {}.{} {}.{}",
        file.ino(),
        file.len(),
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec()
    )
}

/// In the order in which they apply. The folder with no name is the inbox itself.
pub fn waiting(inbox: &Dir, folder: &Path) -> io::Result<Vec<Found>> {
    let mut found = Vec::new();
    list(inbox, folder, &mut found)?;
    found.sort_by(|a, b| {
        (a.modified, a.path.file_name(), &a.path).cmp(&(b.modified, b.path.file_name(), &b.path))
    });
    Ok(found)
}

fn list(inbox: &Dir, folder: &Path, found: &mut Vec<Found>) -> io::Result<()> {
    for entry in inbox.read_dir(Path::new(".").join(folder))? {
        let entry = entry?;
        let (path, is_link) = (folder.join(entry.file_name()), entry.file_type()?.is_symlink());
        let (file, fault) = match inbox.metadata(&path) {
            _ if is_ignored(&entry.file_name(), false) => continue,
            Ok(file) if file.is_dir() => match path.iter().count() {
                _ if is_ignored(&entry.file_name(), true) => continue,
                1 => continue,
                2 => {
                    list(inbox, &path, found)?;
                    continue;
                }
                _ => (file, Some(Fault::new("it is a folder inside the folder of a table"))),
            },
            Ok(file) if file.is_file() => (file, None),
            Ok(file) => (file, Some(Fault::new("it is not a plain file"))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(_) if is_link && is_ignored(&entry.file_name(), true) => continue,
            Err(_) if is_link => (
                entry.metadata()?,
                Some(
                    Fault::new("it is a link that leads out of the inbox")
                        .hint("only relative links within it are followed"),
                ),
            ),
            Err(error) => return Err(error),
        };
        found.push(Found {
            path,
            is_link,
            stamp: stamp(&file),
            fault,
            modified: (file.mtime(), file.mtime_nsec()),
        });
    }
    Ok(())
}

/// A name that nearly asks for a withdrawal must not add its rows instead.
pub fn action(name: &str) -> Result<Action, Fault> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase();
    match stem.rsplit('.').next() {
        Some("withdraw") => return Ok(Action::Withdraw),
        Some("replace") => return Ok(Action::Replace),
        Some("add") => return Ok(Action::Add),
        _ => {}
    }
    match stem
        .split(|c: char| !c.is_alphabetic())
        .find(|word| matches!(*word, "withdraw" | "withdrawn" | "withdrawal" | "replace"))
    {
        Some(word) => Err(Fault::new(format!(
            "its name has the word {}, but not where it sets the action",
            quoted(word)
        ))
        .hint("name it `NAME.withdraw.csv`, `NAME.replace.csv` or `NAME.add.csv`")),
        None => Ok(Action::Add),
    }
}
