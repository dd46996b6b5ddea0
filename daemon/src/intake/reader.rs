//! From a file to its tables: finds the settings, reads its format, and gives each sheet its shape.

use revisor_rules::features::FeatureModel;
use revisor_rules::files::FileSettings;
use revisor_rules::quality::Gold;
use revisor_rules::quote::quoted_list;
use revisor_rules::{Fault, Faults, Kb, Schema, Sheet};

use super::file::{Columns, FileKind, FileReader};
use super::{advice, archive, decode, delimited, intent, json, shape, workbook};
use crate::api::{Dialect, Expected};
use crate::config::Limits;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub dialect: &'a Dialect,
    pub limits: &'a Limits,
    pub kb: &'a Kb,
    /// The kb's, unless another comes with the files.
    pub schema: &'a Schema,
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Table,
    /// Cases, exceptions or a background relation, which have a form of their own.
    Variants,
}

/// The table of a file, or of one of its sheets.
pub struct Found {
    pub sheet: Sheet,
    /// The name of its sheet, in a workbook that has several.
    pub tab: Option<String>,
    pub settings: FileSettings,
}

impl Found {
    /// The pattern that fits it alone.
    pub fn pattern(&self) -> &str {
        let Some(path) = self.sheet.file.as_deref() else { return "*" };
        let file = path.len() - self.tab.as_ref().map_or(0, String::len);
        &path[path[..file].rfind('/').map_or(0, |slash| slash + 1)..]
    }
}

/// What messages and patterns call a sheet.
pub fn label(file: Option<&str>, tab: &str) -> String {
    format!("{}#{tab}", file.unwrap_or_default())
}

impl<'a> Reader<'a> {
    pub fn new(dialect: &'a Dialect, limits: &'a Limits, kb: &'a Kb) -> Self {
        Self { dialect, limits, kb, schema: kb.schema(), content: Content::Table }
    }

    pub fn with_schema(self, schema: &'a Schema) -> Self {
        Self { schema, ..self }
    }

    pub fn with_limits(self, limits: &'a Limits) -> Self {
        Self { limits, ..self }
    }

    /// For cases and exceptions. A pattern that starts with `*` is meant for tables, and gives these only their format.
    pub fn for_variants(self) -> Self {
        Self { content: Content::Variants, ..self }
    }

    /// Those of a file, or of one of its sheets.
    pub(super) fn settings(self, path: Option<&str>, tab: Option<&str>) -> FileSettings {
        let name = path.map_or("", archive::file_name);
        let mut settings = FileSettings::from(self.dialect.clone());
        if settings.is_plain() || intent::is_plain(name) {
            return FileSettings { plain: Some(true), ..settings };
        }
        if self.schema.files.is_empty() {
            return settings;
        }
        let relation = path.filter(|path| crate::model::in_background(path).is_some());
        let files = relation
            .into_iter()
            .chain([name])
            .flat_map(|own| [own.to_owned(), intent::without_action(own)]);
        let files = Vec::from_iter(files);
        let tabs = tab.iter().flat_map(|tab| files.iter().map(|file| label(Some(file), tab)));
        let names = Vec::from_iter(tabs.chain(files.clone()));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        for (pattern, own) in self.schema.files_named(&names).rev() {
            settings = match self.content {
                Content::Variants if pattern.starts_with('*') => {
                    settings.or(&own.clone().of_format())
                }
                _ => settings.or(own),
            };
        }
        settings
    }

    /// Whether the schema has settings for a file of this name.
    pub fn has_settings_for(self, name: &str) -> bool {
        self.settings(Some(name), None) != self.dialect.clone().into()
    }

    pub(super) fn under(self, settings: &'a FileSettings) -> FileReader<'a> {
        FileReader { settings, limits: self.limits, kb: self.kb }
    }

    /// The one table of a file.
    pub fn read(self, name: Option<&str>, bytes: &[u8]) -> Result<Sheet, Faults> {
        Ok(only(self.tables(name, bytes)?, name)?.sheet)
    }

    /// A background relation. Its columns are no attributes, so no kb has a say in it.
    pub fn relation(self, name: Option<&str>, bytes: &[u8]) -> Result<Sheet, Faults> {
        Reader { kb: &Kb::default(), ..self.for_variants() }.read(name, bytes)
    }

    /// The tables of a file, unless their literal reading is surely wrong.
    pub fn tables(self, name: Option<&str>, bytes: &[u8]) -> Result<Vec<Found>, Faults> {
        let mut tables = self.unjudged(name, bytes)?;
        if tables.is_empty() {
            return Err(Faults::from(Fault::new("the schema sets `skip` for it")).in_file(name));
        }
        if self.content == Content::Table {
            advice::heed(advice::on_each(self, &tables), &mut tables)?;
        }
        Ok(tables)
    }

    /// The same, whatever they look like. A file that is to be skipped has none.
    pub(super) fn unjudged(self, name: Option<&str>, bytes: &[u8]) -> Result<Vec<Found>, Faults> {
        let read = || {
            if name.is_some_and(FeatureModel::is_file) {
                let fault = Fault::new("it is a feature model, and no table");
                return Err(fault.hint("send it by `apply` or `import`").into());
            }
            self.limits.check_file(bytes.len() as u64)?;
            if bytes.is_empty() {
                return Err(Fault::new("it is empty").into());
            }
            self.read_format(name, bytes)
        };
        read().map_err(|faults: Faults| faults.in_file(name))
    }

    fn read_format(self, name: Option<&str>, bytes: &[u8]) -> Result<Vec<Found>, Faults> {
        let kind = name.and_then(FileKind::of_name);
        let is_text_as_xls =
            name.is_some_and(intent::is_xls) && !bytes.trim_ascii_start().starts_with(b"<");
        // Many programs give their text exports the ending of a workbook.
        if workbook::is_likely(bytes) || kind == Some(FileKind::Workbook) && !is_text_as_xls {
            return workbook::read(self, name, bytes);
        }
        let settings = self.settings(name, None);
        if settings.skip == Some(true) {
            return Ok(Vec::new());
        }
        let reader = self.under(&settings);
        let columns = if kind == Some(FileKind::Json) || kind.is_none() && json::is_likely(bytes) {
            json::read(reader, bytes)?
        } else {
            delimited::read(reader, &decode(bytes, settings.encoding.as_deref())?)?
        };
        Ok(vec![self.shaped(columns, settings, name, None)?])
    }

    pub(super) fn shaped(
        self,
        columns: Columns,
        settings: FileSettings,
        file: Option<&str>,
        tab: Option<&str>,
    ) -> Result<Found, Faults> {
        let file = tab.map(|tab| label(file, tab)).or(file.map(str::to_owned));
        let sheet = shape::shaped(columns, self.under(&settings), self.schema);
        let sheet = sheet.map_err(|fault| Faults::from(fault).in_file(file.as_deref()))?;
        Ok(Found { sheet: Sheet { file, ..sheet }, tab: tab.map(str::to_owned), settings })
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
            .and_then(|()| decode(bytes, self.settings(Some(name), None).encoding.as_deref()));
        let text = text.map_err(|fault| Faults::from(fault).in_file(Some(name)))?;
        FeatureModel::read(name, &text, &self.limits.kb)
    }

    /// A file of cases for the kb. `expected` stands in for a column of that name.
    pub fn cases(
        self,
        name: Option<&str>,
        bytes: &[u8],
        expected: Option<Expected>,
    ) -> Result<Gold, Faults> {
        let sheet = self.for_variants().read(name, bytes)?;
        Gold::read(sheet, self.kb, expected.map(|all| all == Expected::Legal))
    }
}

fn only(mut tables: Vec<Found>, file: Option<&str>) -> Result<Found, Faults> {
    if tables.len() > 1 {
        return Err(Faults::from(several_sheets(&tables)).in_file(file));
    }
    Ok(tables.pop().expect("a file with no table is refused"))
}

pub(super) fn several_sheets(tables: &[Found]) -> Fault {
    let tabs = quoted_list(tables.iter().filter_map(|found| found.tab.as_ref()));
    Fault::new("several sheets have content").hint(format!("set `sheet` to one of {tabs}"))
}
