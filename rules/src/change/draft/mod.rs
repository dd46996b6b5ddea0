//! Works out what a file, a folder or a rollback would change. The kb it starts from is untouched.

mod check;
mod column;
mod lines;
mod put;
mod read;
mod respell;
mod revision;
mod target;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

pub(crate) use self::column::doubtful;
pub use self::revision::Revision;

use super::job::Job;
use crate::quote::quoted;
use crate::spelling::fold;
use crate::{
    AttributeId, Budget, Edit, Effect, Fault, Faults, Kb, Limits, Schema, Sheet, Table,
    TableChange, Unknown, ValueId, ValueSet,
};

/// The table that the first examples of a kb make, when they name none.
pub const FIRST_TABLE: &str = "variants";
const MOST_NOTES: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Add,
    Withdraw,
    /// Makes the table equal to the file.
    Replace,
}

crate::parse_by_name!(Action);

/// Whether the kb's own spellings of names and values count.
#[derive(Clone, Copy, PartialEq)]
enum Spellings {
    Kept,
    /// Only the schema and the sheets count, so the result does not depend on what the kb held.
    Afresh,
}

/// After an error, drop it.
pub struct Draft {
    before: Kb,
    kb: Kb,
    limits: Limits,
    budget: Budget,
    edits: Vec<Edit>,
    changes: Vec<TableChange>,
    jobs: Vec<Job>,
    notes: IndexSet<String>,
    spellings: Spellings,
    unknown: Vec<Unknown>,
    new_names: Vec<String>,
    /// The values that the sheets so far spell out.
    spelled: HashMap<AttributeId, HashSet<ValueId>>,
}

impl Draft {
    pub fn new(kb: &Kb, limits: Limits) -> Self {
        Self {
            before: kb.clone(),
            kb: kb.clone(),
            limits,
            budget: limits.budget(),
            edits: Vec::new(),
            changes: Vec::new(),
            jobs: Vec::new(),
            notes: IndexSet::new(),
            spellings: Spellings::Kept,
            unknown: Vec::new(),
            new_names: Vec::new(),
            spelled: HashMap::default(),
        }
    }

    /// Changes the named table or, without a name, the one that has the sheet's columns.
    pub fn change(
        mut self,
        table: Option<&str>,
        action: Action,
        sheet: Sheet,
    ) -> Result<Self, Faults> {
        let file = sheet.file.clone();
        let in_file = |faults: Faults| faults.in_file(file.as_deref());
        let given = self.read_header(&sheet).map_err(in_file)?;
        let name = self.table_for(table, &given, action).map_err(|fault| in_file(fault.into()))?;
        let reading = self.read_cells(sheet, given, action)?;
        let columns = self.column_order(&name, &reading.columns);
        let lines = self.lines(reading, &columns, |id| {
            self.kb.attribute(id).domain().union(&self.spelled(id))
        })?;
        self.put(name, columns, action, lines).map_err(|fault| in_file(fault.into()))?;
        self.checked()
    }

    /// Makes the kb equal to a schema and some named sheets, whatever it held before.
    pub fn import(mut self, schema: Schema, sheets: Vec<(String, Sheet)>) -> Result<Self, Faults> {
        self.spellings = Spellings::Afresh;
        self.take_schema(schema).map_err(|faults| faults.in_file(Some("schema.toml")))?;
        let mut readings = IndexMap::new();
        let mut faults = Faults::default();
        for (name, sheet) in sheets {
            let file = sheet.file.clone();
            let name = Arc::<str>::from(name);
            let columns = match readings.contains_key(&fold(&name)) {
                true => {
                    Err(Fault::new(format!("another file is table {} too", quoted(&name))).into())
                }
                false if sheet.is_empty() => Err(no_rows().into()),
                false => self.read_header(&sheet),
            };
            match columns.and_then(|columns| self.read_cells(sheet, columns, Action::Replace)) {
                Ok(reading) => {
                    readings.insert(fold(&name), (name, file, reading));
                }
                Err(more) => faults.extend([more.in_file(file.as_deref())]),
            }
        }
        faults.or(())?;
        let names: HashSet<Arc<str>> = readings.values().map(|(name, ..)| name.clone()).collect();
        self.remove_where(|table| !names.contains(table.name()));
        for (name, file, reading) in readings.into_values() {
            let columns = Arc::from(reading.columns.as_slice());
            // `*` leaves out what only the old tables listed, so the result depends on the folder alone.
            let any = |id| match self.kb.attribute(id) {
                closed if closed.is_closed() => closed.domain().clone(),
                _ => self.spelled(id),
            };
            let lines = self.lines(reading, &columns, any)?;
            let put = self.put(name, columns, Action::Replace, lines);
            put.map_err(|fault| Faults::from(fault).in_file(file.as_deref()))?;
        }
        self.checked()
    }

    /// Replaces the schema. The tables stay, with their values spelled as it says.
    pub fn declare(mut self, schema: Schema) -> Result<Self, Faults> {
        self.take_schema(schema)?;
        self.respell()?;
        self.checked()
    }

    /// Removes one table or, without a name, everything.
    pub fn remove(mut self, table: Option<&str>) -> Result<Self, Faults> {
        let only = table
            .map(|name| self.kb.find_table(name).map(|table| table.name().to_owned()))
            .transpose()?;
        self.remove_where(|table| only.as_ref().is_none_or(|name| name == table.name()));
        if only.is_none() {
            self.set_schema(Schema::default());
        }
        Ok(self)
    }

    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.notes.iter().map(String::as_str)
    }

    pub fn changes_nothing(&self) -> bool {
        self.edits.is_empty() && self.jobs.is_empty()
    }

    fn note(&mut self, note: String) {
        if self.notes.len() < MOST_NOTES {
            self.notes.insert(note);
        }
    }

    fn spelled(&self, id: AttributeId) -> ValueSet {
        self.spelled.get(&id).into_iter().flatten().copied().collect()
    }

    fn take_schema(&mut self, schema: Schema) -> Result<(), Faults> {
        let mut attributes = IndexMap::new();
        for (name, declaration) in schema.checked()?.attributes {
            let values = declaration.values.iter().flatten().chain(declaration.aliases.keys());
            values.chain([&name]).try_for_each(|text| self.check_text(text))?;
            let known = self.kb.attribute_id(&name).filter(|_| self.spellings == Spellings::Kept);
            let known = known.map(|id| self.kb.attribute(id).name().to_owned());
            attributes.insert(known.unwrap_or(name), declaration);
        }
        self.check_size("attributes", attributes.len(), self.limits.attributes)?;
        self.set_schema(Schema { attributes });
        Ok(())
    }

    fn set_schema(&mut self, schema: Schema) {
        if schema != *self.kb.schema() {
            self.kb.declare(&schema);
            self.edits.push(Edit::Declare(schema));
        }
    }

    fn remove_where(&mut self, goes: impl Fn(&Table) -> bool) {
        for table in self.kb.clone().tables().filter(|table| goes(table)) {
            let effect = Effect::Removed(table.row_count().clone());
            self.changes.push(TableChange { table: table.name().into(), effect });
            self.kb.remove(table.name());
            self.edits.push(Edit::Remove { table: table.name().into() });
        }
    }

    /// A table keeps the order of its columns, whatever the order in a single later file.
    fn column_order(&self, name: &str, given: &[AttributeId]) -> Arc<[AttributeId]> {
        self.kb
            .table(name)
            .filter(|table| table.has_columns(given))
            .map_or(given, Table::columns)
            .into()
    }
}

fn no_rows() -> Fault {
    Fault::new("it has a header and no rows, so its table would allow nothing")
}
