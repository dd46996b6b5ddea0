//! Signs that a file is not meant as it reads, each with the setting that gives the other reading.

mod columns;
mod layout;
mod matrix;
mod rows;
mod tables;
mod values;

use std::cell::OnceCell;

use revisor_rules::cell::parse_name;
use revisor_rules::files::FileSettings;
use revisor_rules::quote::plain;
use revisor_rules::spelling::fold;
use revisor_rules::{Attribute, Column, Declaration, Fault, Faults, Sheet};
use toml::Value;

pub use self::tables::on_twins;
use super::reader::{Found, Reader};

#[derive(Clone, Copy, PartialEq)]
pub enum Literal {
    /// The file is refused.
    Wrong,
    /// The receipt names the other reading.
    Plausible,
}

/// A part of the schema.
#[derive(Clone, PartialEq)]
pub enum Scope {
    /// That of the table which the advice is about.
    Table,
    Pattern(String),
    Attribute(String),
}

pub struct Setting {
    pub scope: Scope,
    pub key: &'static str,
    pub value: Value,
}

pub struct Advice {
    /// A place among the tables.
    pub table: usize,
    pub literal: Literal,
    pub fault: Fault,
    /// None, if the file itself must change.
    pub settings: Vec<Setting>,
}

impl Setting {
    fn new(key: &'static str, value: impl Into<Value>) -> Self {
        Self { scope: Scope::Table, key, value: value.into() }
    }

    /// As in `list = { shade = "," }`.
    fn by_name(key: &'static str, name: &str, value: impl Into<Value>) -> Self {
        Self::new(key, toml::Table::from_iter([(name.to_owned(), value.into())]))
    }

    fn of_attribute(name: &str, key: &'static str, value: impl Into<Value>) -> Self {
        Self { scope: Scope::Attribute(name.to_owned()), key, value: value.into() }
    }

    /// For a hint.
    fn told(&self) -> String {
        let place = match &self.scope {
            Scope::Attribute(_) => "for the attribute in schema.toml",
            _ => "for the file in schema.toml",
        };
        let value = plain(&on_one_line(&self.value));
        match value.len() {
            ..=120 => format!("set `{}` to {value} {place}", self.key),
            _ => format!("set `{}` {place}", self.key),
        }
    }
}

/// As TOML. The library would write a text with a line end over several lines.
pub fn on_one_line(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match value {
        Value::String(text) if text.contains('\n') => serde_json::Value::from(&**text).to_string(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(on_one_line).collect())),
        Value::Table(table) if !table.is_empty() => {
            let entry = |(key, value): (&String, &Value)| {
                format!("{} = {}", as_key(key), on_one_line(value))
            };
            format!("{{ {} }}", joined(table.iter().map(entry).collect()))
        }
        other => other.to_string(),
    }
}

/// In quotes, where it needs them.
pub fn as_key(name: &str) -> String {
    let line = toml::Table::from_iter([(name.to_owned(), Value::from(0))]).to_string();
    line.trim_end().trim_end_matches(" = 0").to_owned()
}

/// What the kb and the schema know of the attributes.
struct Known<'a> {
    reader: Reader<'a>,
    folded: OnceCell<foldhash::HashMap<String, &'a Declaration>>,
}

/// One table under scrutiny.
#[derive(Clone, Copy)]
struct Subject<'a> {
    place: usize,
    sheet: &'a Sheet,
    settings: &'a FileSettings,
    known: &'a Known<'a>,
    /// Those that came with it, and itself.
    all: &'a [Found],
}

impl<'a> Subject<'a> {
    fn attribute(self, column: &Column) -> Option<&'a Attribute> {
        let kb = self.known.reader.kb;
        kb.attribute_id(&parse_name(&column.name)).map(|id| kb.attribute(id))
    }

    fn declaration(self, column: &Column) -> Option<&'a Declaration> {
        let declared = &self.known.reader.schema.attributes;
        if let Some(attribute) = self.attribute(column) {
            return declared.get(attribute.name());
        }
        let name = parse_name(&column.name);
        let by_folded_name = || declared.iter().map(|(name, own)| (fold(name), own)).collect();
        declared
            .get(&name)
            .or_else(|| self.known.folded.get_or_init(by_folded_name).get(&fold(&name)).copied())
    }

    /// Whether the schema says that a column is an attribute.
    fn is_declared(self, column: &Column) -> bool {
        let is_kept =
            self.settings.keep.as_ref().is_some_and(|keep| keep.has(&parse_name(&column.name)));
        is_kept || self.declaration(column).is_some()
    }

    /// Whether neither the schema nor the kb says so.
    fn is_new(self, column: &Column) -> bool {
        self.attribute(column).is_none() && !self.is_declared(column)
    }

    /// The name that its file gives to a column.
    fn header(self, column: &Column) -> String {
        let mut renamed = self.settings.rename.iter().flatten();
        renamed
            .find(|(_, to)| **to == column.name)
            .map_or(parse_name(&column.name), |(own, _)| own.clone())
    }

    /// A fault of the first cell that has a text.
    fn fault_at(self, column: usize, text: usize, cause: String) -> Fault {
        let row = self.sheet.rows().find(|(_, cells)| cells[column] as usize == text);
        let fault = Fault::new(cause).column(&parse_name(&self.sheet.columns[column].name));
        Fault { row: row.map(|(number, _)| number.into()), ..fault }
    }

    /// `other` tells what to do if the first setting is not the right one.
    fn advise(self, literal: Literal, fault: Fault, settings: Vec<Setting>, other: &str) -> Advice {
        let hint =
            settings.first().map_or(other.to_owned(), |first| format!("{}; {other}", first.told()));
        let fault = Fault { file: self.sheet.file.clone(), ..fault.hint(hint) };
        Advice { table: self.place, literal, fault, settings }
    }

    fn advice(self) -> Vec<Advice> {
        // Nothing can be said of the columns until they are the right ones.
        if let Some(advice) = self
            .on_pairs()
            .or_else(|| self.on_cross_table())
            .or_else(|| self.on_corner())
            .or_else(|| self.on_second_table())
            .or_else(|| self.on_subheading())
        {
            return vec![advice];
        }
        let mut advice = self.on_ends();
        let is_end = |column: usize, advice: &[Advice]| {
            advice.iter().any(|own| own.names(&self.header(&self.sheet.columns[column])))
        };
        let ranges = advice.len();
        for column in 0..self.sheet.columns.len() {
            if is_end(column, &advice[..ranges]) {
                continue;
            }
            match self.on_notes(column).or_else(|| self.on_verdicts(column)) {
                Some(own) => advice.push(own),
                None => {
                    let found = [
                        self.on_empty_cells(column),
                        self.on_lists(column),
                        self.on_any(column),
                        self.on_overlap(column),
                        self.on_ditto(column),
                        self.on_exclusion(column),
                    ];
                    advice.extend(found.into_iter().flatten());
                }
            }
        }
        advice.extend(self.on_first_row());
        advice
    }
}

impl Advice {
    /// Whether it is about a column, as one end of a range.
    fn names(&self, column: &str) -> bool {
        let ranges = self.settings[0].value.as_table().into_iter().flat_map(toml::Table::values);
        ranges.filter_map(Value::as_array).flatten().any(|end| end.as_str() == Some(column))
    }
}

/// For tables that come together.
pub fn on_each(reader: Reader, tables: &[Found]) -> Vec<Advice> {
    let known = Known { reader, folded: OnceCell::new() };
    let doubted = tables.iter().enumerate().filter(|(_, found)| !found.settings.is_plain());
    let subjects = doubted.map(|(place, found)| Subject {
        place,
        sheet: &found.sheet,
        settings: &found.settings,
        known: &known,
        all: tables,
    });
    subjects.flat_map(Subject::advice).collect()
}

/// Refuses the tables whose literal reading is wrong, and gives the others their notes.
pub fn heed(advice: Vec<Advice>, tables: &mut [Found]) -> Result<(), Faults> {
    let mut faults = Faults::default();
    for Advice { table, literal, fault, .. } in advice {
        match literal {
            Literal::Wrong => faults.push(fault),
            Literal::Plausible => {
                tables[table].sheet.notes.push(Fault { file: None, ..fault }.to_string())
            }
        }
    }
    faults.or(())
}
