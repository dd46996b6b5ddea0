//! The files and folders that a command names.

use std::path::Path;

use revisor_rules::induce::Watch;
use revisor_rules::{Inducer, Schema};

use super::client::{Client, Route};
use super::progress::with_progress;
use crate::api::{Dialect, Inspection, Problem};
use crate::config::{Limits, Sources};
use crate::intake::folder::Folder;
use crate::intake::{parse_schema, read_file};
use crate::model::State;

/// A file is sent as it is, and the daemon's own limits decide.
pub fn sending_limits() -> Limits {
    Limits { file: bytesize::ByteSize::gib(4), ..Limits::default().for_whole_variants() }
}

/// A file's name and content. `-` is the standard input.
pub fn upload(path: &Path) -> std::io::Result<(Option<String>, Vec<u8>)> {
    let is_piped = path == Path::new("-");
    let (name, bytes) =
        read_file(if is_piped { Path::new("/dev/stdin") } else { path }, &sending_limits())?;
    Ok(((!is_piped).then_some(name), bytes))
}

/// A folder, or one file, as the daemon takes it.
pub fn zipped(path: &Path) -> std::io::Result<Vec<u8>> {
    Folder::open(path, &sending_limits())?.to_zip()
}

/// A file or folder as a kb, within the limits that the environment sets.
pub fn load(path: &Path, dialect: &Dialect, inducer: Inducer) -> anyhow::Result<State> {
    let limits = Sources::limits()?;
    let watch = Watch::default();
    let folder = Folder::open(path, &limits)?;
    let (state, notes) = with_progress(
        || folder.state(dialect, &limits, inducer, &watch),
        || Some(("inducing", watch.progress())),
    )?;
    for note in notes {
        super::print::remark(format_args!("note: {note}"));
    }
    Ok(state)
}

pub fn inspect(path: &Path, dialect: &Dialect) -> anyhow::Result<Inspection> {
    let limits = Sources::limits()?;
    let folder = Folder::open(path, &limits)?;
    Ok(crate::intake::inspect::inspect(&folder, dialect, &limits).map_err(Problem::from)?)
}

/// The schema of a daemon's kb, for a file that is read or written here.
pub fn schema_of(client: &Client, kb: &str) -> anyhow::Result<Schema> {
    let bytes = client.bytes("GET", Route::of(kb, "schema"), &[])?;
    Ok(parse_schema(&bytes).map_err(Problem::from)?)
}
