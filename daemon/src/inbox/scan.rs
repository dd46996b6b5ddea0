//! Lists the files that wait for one kb. Every path goes through a handle of the inbox, so no link
//! can lead out of it.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt};
use revisor_rules::features::FeatureModel;
use revisor_rules::{Action, Fault};
use rustix::fs::StatVfsMountFlags;

use crate::intake::intent::action;
use crate::intake::{CONSTRAINTS, SCHEMA, is_scratch_file};
use crate::store::format::Stamp;

pub fn stamp_of(file: &Metadata) -> Stamp {
    Stamp {
        inode: file.ino(),
        size: file.len(),
        modified: (file.mtime(), file.mtime_nsec()),
        changed: (file.ctime(), file.ctime_nsec()),
    }
}

pub struct Found {
    /// Within the inbox.
    pub path: PathBuf,
    pub is_link: bool,
    /// Whether it is a link, or lies in a folder that is one.
    pub is_behind_link: bool,
    pub stamp: Stamp,
    /// Why it cannot be read.
    pub fault: Option<Fault>,
}

/// When a file applies. The times of files behind links or on a read-only mount say nothing:
/// Kubernetes writes those of a ConfigMap in random order. They go by their action, so that no
/// replacement undoes an addition, and no withdrawal comes before its rows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Models,
    Schema,
    Replacements,
    Additions,
    Constraints,
    Prohibitions,
    Withdrawals,
    ByTime((i64, i64)),
}

pub fn is_ignored(name: &OsStr, is_folder: bool) -> bool {
    let name = name.to_string_lossy();
    is_scratch_file(&name)
        || is_folder && (crate::intake::bundle::is_set_aside(&name) || name == "lost+found")
}

pub fn label(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// In the order in which they apply. The folder with no name is the inbox itself.
pub fn waiting(inbox: &Dir, folder: &Path) -> io::Result<Vec<Found>> {
    let mut found = Vec::new();
    let is_linked = inbox.symlink_metadata(folder).is_ok_and(|folder| folder.is_symlink());
    list(inbox, folder, is_linked, &mut found)?;
    if found.len() < 2 {
        return Ok(found);
    }
    let is_read_only = inbox
        .open(Path::new(".").join(folder))
        .and_then(|folder| Ok(rustix::fs::fstatvfs(folder)?))
        .is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY));
    found.sort_by_cached_key(|file| {
        let name = file.path.file_name().unwrap_or_default().to_owned();
        let is_schema = file.path.parent() == Some(folder) && name.eq_ignore_ascii_case(SCHEMA);
        let turn = match (is_read_only || file.is_behind_link, is_schema) {
            (true, true) => Turn::Schema,
            (true, false) if FeatureModel::is_file(&name.to_string_lossy()) => Turn::Models,
            (true, false) if name.eq_ignore_ascii_case(CONSTRAINTS) => Turn::Constraints,
            (true, false) => match action(&name.to_string_lossy()) {
                Ok(Action::Replace) => Turn::Replacements,
                Ok(Action::Withdraw) => Turn::Withdrawals,
                Ok(Action::Forbid) => Turn::Prohibitions,
                _ => Turn::Additions,
            },
            (false, _) => Turn::ByTime(file.stamp.modified),
        };
        (turn, name, file.path.clone())
    });
    Ok(found)
}

fn list(inbox: &Dir, folder: &Path, is_linked: bool, found: &mut Vec<Found>) -> io::Result<()> {
    for entry in inbox.read_dir(Path::new(".").join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        let is_link = entry.file_type()?.is_symlink();
        let is_behind_link = is_linked || is_link;
        let (file, fault) = match inbox.metadata(&path) {
            _ if is_ignored(&entry.file_name(), false) => continue,
            Ok(file) if file.is_dir() => match path.iter().count() {
                _ if is_ignored(&entry.file_name(), true) => continue,
                1 => continue,
                2 => {
                    list(inbox, &path, is_behind_link, found)?;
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
        found.push(Found { path, is_link, is_behind_link, stamp: stamp_of(&file), fault });
    }
    Ok(())
}
