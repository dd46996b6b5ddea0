//! Reads a table file as people save it. The inbox, HTTP and the CLI all come through here.

mod advice;
mod archive;
mod body;
pub mod bundle;
mod constraints;
mod delimited;
mod file;
pub mod folder;
mod grouped;
mod header;
pub mod inspect;
pub mod intent;
mod json;
mod order;
mod quotes;
mod reader;
mod repeats;
mod schema;
mod shape;
mod steps;
mod taxonomy;
mod text;
mod workbook;

use std::fs;
use std::io::{self, Read};
use std::path::Path;

pub use self::constraints::{CONSTRAINTS, read_constraints, write_constraints};
use self::file::{FileKind, FileReader};
pub use self::order::{ORDER, write_order};
pub use self::reader::Reader;
pub use self::schema::{SCHEMA, parse_schema, read_schema};
pub use self::taxonomy::is_taxonomy;
pub use self::text::decode;
use crate::config::Limits;

pub fn is_table_file(name: &str) -> bool {
    FileKind::of_name(name).is_some()
}

/// Whether a name is one that editors, copy tools and file managers give to their own files.
pub fn is_scratch_file(name: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        "~",
        "#",
        ".tmp",
        ".temp",
        ".part",
        ".partial",
        ".filepart",
        ".crdownload",
        ".swp",
        ".lock",
    ];
    let name = name.to_ascii_lowercase();
    name.starts_with(['.', '~'])
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || matches!(name.as_str(), "thumbs.db" | "desktop.ini")
}

/// The name and content of a file within the size limit.
pub fn read_file(path: &Path, limits: &Limits) -> io::Result<(String, Vec<u8>)> {
    let located = |error: io::Error| {
        io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))
    };
    let file = fs::File::open(path).map_err(located)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limits.file.0) as usize + 1);
    // One byte more than the limit lets the reader refuse it.
    file.take(limits.file.0 + 1).read_to_end(&mut bytes).map_err(located)?;
    Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), bytes))
}
