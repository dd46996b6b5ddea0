//! A `schema.toml` that grows by advice.

use revisor_rules::cell::parse_name;
use revisor_rules::files::FileSettings;
use revisor_rules::spelling::alike;
use revisor_rules::{Fault, Schema};
use toml::{Table, Value};

use crate::api::Dialect;
use crate::intake::advice::{Advice, Scope, Setting, as_key, on_one_line};
use crate::intake::decode;
use crate::intake::reader::Found;

const FILES: &str = "files";
const ATTRIBUTES: &str = "attributes";

pub struct ProposedSchema {
    /// As its author wrote it. It stands while nothing is added.
    given: String,
    has_own_attributes: bool,
    table: Table,
    pub reasons: Vec<String>,
    is_changed: bool,
}

impl ProposedSchema {
    pub fn new(given: Option<&[u8]>) -> Result<Self, Fault> {
        let given = decode(given.unwrap_or_default(), None)?.into_owned();
        let table: Table =
            given.parse().map_err(|error: toml::de::Error| Fault::new(error.message()))?;
        let has_own_attributes =
            table.get(ATTRIBUTES).and_then(Value::as_table).is_some_and(|own| !own.is_empty());
        Ok(Self { given, has_own_attributes, table, reasons: Vec::new(), is_changed: false })
    }

    fn section(&mut self, part: &str, name: &str) -> &mut Table {
        self.is_changed = true;
        let mut table = &mut self.table;
        for key in [part, name] {
            let inner = table.entry(key).or_insert(Table::new().into());
            table = inner.as_table_mut().expect("the schema has been read");
        }
        table
    }

    /// Returns whether any of it was new.
    pub fn take(&mut self, mut advice: Vec<Advice>, tables: &[Found], schema: &Schema) -> bool {
        // The parts of a table are united first, so that they can share their other settings.
        let unites = |advice: &Advice| advice.settings.iter().any(|setting| setting.key == "table");
        if advice.iter().any(unites) {
            advice.retain(unites);
        }
        let before = self.table.clone();
        for Advice { table, fault, settings, .. } in advice {
            let earlier = self.table.clone();
            let keys = Vec::from_iter(settings.iter().map(|setting| format!("`{}`", setting.key)));
            settings.into_iter().for_each(|setting| self.set(setting, &tables[table], schema));
            if self.table != earlier {
                let keys = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(keys)).join(", ");
                self.reasons.push(format!("{keys}: {}", Fault { hint: None, ..fault }));
            }
        }
        self.table != before
    }

    fn set(&mut self, Setting { scope, key, value }: Setting, found: &Found, schema: &Schema) {
        let pattern = match scope {
            Scope::Attribute(name) => {
                let declared = schema.attributes.keys().find(|own| alike(own, &name));
                self.section(ATTRIBUTES, declared.unwrap_or(&name)).entry(key).or_insert(value);
                return;
            }
            Scope::Pattern(pattern) => pattern,
            Scope::Table => {
                let names = [found.pattern()];
                let uniting = schema.files_named(&names).rfind(|(_, own)| own.table.is_some());
                uniting.map_or(found.pattern(), |(pattern, _)| pattern).to_owned()
            }
        };
        // A setting replaces that of a wider pattern, so it starts from that one.
        let inherited = as_table(&found.settings).remove(key);
        let section = self.section(FILES, &pattern);
        let as_list =
            |old: Value| if value.is_array() && old.is_str() { vec![old].into() } else { old };
        let old = section.get(key).cloned().or(inherited).map(as_list);
        let merged = match (old, value) {
            (Some(Value::Array(mut old)), Value::Array(new)) => {
                let new = Vec::from_iter(new.into_iter().filter(|item| !old.contains(item)));
                old.extend(new);
                old.into()
            }
            (Some(Value::Table(mut old)), Value::Table(new)) => {
                old.extend(new);
                old.into()
            }
            (old, new) => old.unwrap_or(new),
        };
        section.insert(key.to_owned(), merged);
    }

    /// The flags under which the files were read hold for them from now on.
    pub fn take_dialect(&mut self, dialect: &Dialect) {
        for (key, value) in as_table(&dialect.clone().into()) {
            self.section(FILES, "*").insert(key, value);
        }
    }

    /// Declared attributes are asked first. So once the draft declares one, it declares those before it too.
    pub fn keep_question_order(&mut self, tables: &[Found]) {
        let Some(Value::Table(declared)) =
            self.table.get_mut(ATTRIBUTES).filter(|_| !self.has_own_attributes)
        else {
            return;
        };
        let mut waiting = std::mem::take(declared);
        for column in tables.iter().flat_map(|found| &found.sheet.columns) {
            let name = parse_name(&column.name);
            if !waiting.is_empty() && !declared.keys().any(|own| alike(own, &name)) {
                let settings = waiting.remove(&name).unwrap_or(Table::new().into());
                declared.insert(name, settings);
            }
        }
        declared.extend(waiting);
    }

    /// A section for each pattern and attribute, with a line for each setting.
    pub fn text(&self) -> String {
        if !self.is_changed {
            return self.given.clone();
        }
        let mut sections = Vec::new();
        for part in [FILES, ATTRIBUTES] {
            for (name, settings) in
                self.table.get(part).and_then(Value::as_table).into_iter().flatten()
            {
                let lines = settings
                    .as_table()
                    .into_iter()
                    .flatten()
                    .map(|(key, value)| format!("{key} = {}\n", on_one_line(value)));
                sections.push(format!("[{part}.{}]\n{}", as_key(name), String::from_iter(lines)));
            }
        }
        sections.join("\n")
    }
}

fn as_table(settings: &FileSettings) -> Table {
    Table::try_from(settings).expect("settings are TOML")
}
