//! One file, or one sheet of it, under its settings: from bytes to columns of texts.

use std::path::Path;

use revisor_rules::cell::parse_name;
use revisor_rules::files::FileSettings;
use revisor_rules::spelling::alike;
use revisor_rules::{Fault, Kb, Sheet};

use crate::config::Limits;

/// The limit of both Excel and LibreOffice.
pub const COLUMNS: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Delimited,
    Json,
    Workbook,
}

impl FileKind {
    pub fn of_name(name: &str) -> Option<Self> {
        match Path::new(name).extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "tab" | "txt" => Some(Self::Delimited),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            "xlsx" | "xlsm" | "xls" | "ods" => Some(Self::Workbook),
            _ => None,
        }
    }
}

/// The columns that are read, as the file has them.
pub struct Columns {
    pub sheet: Sheet,
    /// The names of those that are not.
    pub unread: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct FileReader<'a> {
    pub settings: &'a FileSettings,
    pub limits: &'a Limits,
    /// Its attributes help to tell the header from a title.
    pub kb: &'a Kb,
}

impl FileReader<'_> {
    /// Whole variants may be wider than a table, and so may a file that its settings narrow.
    pub fn most_columns(self) -> usize {
        let FileSettings { ignore, keep, matrix, .. } = self.settings;
        let is_narrowed = ignore.is_some() || keep.is_some() || matrix.is_some();
        let most = self.limits.kb.columns.max(self.kb.questions().len());
        if is_narrowed { most.max(COLUMNS) } else { most }
    }

    pub fn too_wide(self) -> Fault {
        Fault::new(format!("it has more than the limit of {} columns", self.most_columns()))
            .hint("set `keep` to the columns that matter or, for a cross table, `matrix`")
    }

    /// Whether `keep` and `ignore` let a column become an attribute.
    pub fn is_kept(self, header: &str) -> bool {
        match (self.settings.kept(), &self.settings.ignore) {
            (Some(keep), _) => keep.has(&parse_name(header)),
            (None, Some(ignore)) => !ignore.has(&parse_name(header)),
            (None, None) => true,
        }
    }

    /// Whether a column is kept, or serves a setting. The others cost no time, and may hold anything.
    pub fn is_read(self, header: &str) -> bool {
        let FileSettings { r#where, pairs, parent, ranges, .. } = self.settings;
        let mut serving = (r#where.iter().flat_map(|wanted| wanted.keys()))
            .chain(pairs.iter().flatten().flatten())
            .chain(parent.iter().flatten())
            .chain(ranges.iter().flat_map(|ranges| ranges.values().flatten()));
        self.is_kept(header) || serving.any(|name| alike(name.trim(), &parse_name(header)))
    }
}
