//! Reads a table file as people save it. The inbox, HTTP and the CLI all come through here.

mod archive;
mod body;
pub mod bundle;
mod constraints;
mod delimited;
pub mod folder;
mod header;
pub mod intent;
mod json;
mod quotes;
mod schema;
mod taxonomy;
mod text;
mod workbook;

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use revisor_rules::features::FeatureModel;
use revisor_rules::quality::Gold;
use revisor_rules::{Fault, Faults, Kb, Sheet};

pub use self::constraints::{CONSTRAINTS, read_constraints, write_constraints};
pub use self::schema::{SCHEMA, parse_schema, read_schema};
pub use self::taxonomy::is_taxonomy;
pub use self::text::decode;
use crate::api::{Dialect, Expected};
use crate::config::Limits;

#[derive(Clone, Copy, Debug, PartialEq)]
enum FileKind {
    Delimited,
    Json,
    Workbook,
}

impl FileKind {
    fn of_name(name: &str) -> Option<Self> {
        match Path::new(name).extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "tab" | "txt" => Some(Self::Delimited),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            "xlsx" | "xlsm" | "ods" => Some(Self::Workbook),
            _ => None,
        }
    }
}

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

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub dialect: &'a Dialect,
    pub limits: &'a Limits,
    /// Its attributes help to tell the header from a title.
    pub kb: &'a Kb,
}

impl Reader<'_> {
    pub fn read(self, name: Option<&str>, bytes: &[u8]) -> Result<Sheet, Faults> {
        if name.is_some_and(FeatureModel::is_file) {
            let fault = Fault::new("it is a feature model, and no table")
                .hint("send it by `apply` or `import`");
            return Err(Faults::from(fault).in_file(name));
        }
        let sheet = self
            .sheet(name.and_then(FileKind::of_name), bytes)
            .map_err(|faults| faults.in_file(name))?;
        Ok(Sheet { file: name.map(str::to_owned), ..sheet })
    }

    /// A UVL or DIMACS file. `files` are the names of all that came with it.
    pub fn model(
        self,
        name: &str,
        bytes: &[u8],
        files: &archive::Files,
    ) -> Result<FeatureModel, Faults> {
        let names = Vec::from_iter(files.iter().map(|(name, _)| name.as_str()));
        let text = intent::check_model(name, &names)
            .and_then(|()| self.limits.check_file(bytes.len() as u64))
            .and_then(|()| decode(bytes, self.dialect.encoding.as_deref()));
        FeatureModel::read(
            name,
            &text.map_err(|fault| Faults::from(fault).in_file(Some(name)))?,
            &self.limits.kb,
        )
    }

    /// Whole variants may be wider than a table.
    fn most_columns(self) -> usize {
        self.limits.kb.columns.max(self.kb.questions().len())
    }

    /// A file of cases for the kb. `expected` stands in for a column of that name.
    pub fn cases(
        self,
        name: Option<&str>,
        bytes: &[u8],
        expected: Option<Expected>,
    ) -> Result<Gold, Faults> {
        Gold::read(self.read(name, bytes)?, self.kb, expected.map(|all| all == Expected::Legal))
    }

    fn sheet(self, kind: Option<FileKind>, bytes: &[u8]) -> Result<Sheet, Faults> {
        self.limits.check_file(bytes.len() as u64)?;
        if bytes.is_empty() {
            return Err(Fault::new("it is empty").into());
        }
        if bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            let fault = Fault::new("it is an old or password-protected workbook");
            return Err(fault.hint("save it as xlsx, ods or CSV, without a password").into());
        }
        if kind == Some(FileKind::Workbook) || bytes.starts_with(b"PK\x03\x04") {
            return workbook::read(self, bytes);
        }
        if kind == Some(FileKind::Json) || kind.is_none() && json::is_likely(bytes) {
            return json::read(self, bytes);
        }
        delimited::read(self, &decode(bytes, self.dialect.encoding.as_deref())?)
    }
}
