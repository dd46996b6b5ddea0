//! Folders travel to the daemon as zips.

use std::io::{self, Cursor, Read, Write};

use revisor_rules::Fault;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::config::Limits;

/// Each with its path, whose parts are joined by `/`.
pub type Files = Vec<(String, Vec<u8>)>;

pub fn pack(files: &Files) -> io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        zip.start_file(
            path,
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
        )?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// The files whose path `matters`, by path.
pub fn unpack(
    bytes: &[u8],
    limits: &Limits,
    matters: impl Fn(&str) -> bool,
) -> Result<Files, Fault> {
    let unreadable =
        |error: &dyn std::error::Error| Fault::new(format!("it is not a zip of a folder: {error}"));
    let mut archive = ZipArchive::new(Cursor::new(bytes))
        .map_err(|error| unreadable(&error).hint("even one file goes in a zip"))?;
    let mut files = Vec::new();
    let mut room = limits.unpacked.0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| unreadable(&error))?;
        let path = entry
            .mangled_name()
            .map_err(|error| unreadable(&error))?
            .to_string_lossy()
            .into_owned();
        if entry.is_file() && matters(&path) {
            let mut bytes = Vec::new();
            entry.take(room + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
            room =
                room.checked_sub(bytes.len() as u64).ok_or_else(|| limits.unpacks_too_large())?;
            files.push((path, bytes));
        }
    }
    files.sort();
    Ok(files)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// In any letter case.
pub fn content<'f>(files: &'f Files, name: &str) -> Option<&'f [u8]> {
    files.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, bytes)| bytes.as_slice())
}
