//! Works out what a file, a folder or a rollback would change. The kb it starts from is untouched.

mod background;
mod check;
mod column;
mod constraints;
mod examples;
mod exceptions;
mod import;
mod lines;
mod names;
mod order;
mod put;
mod read;
mod respell;
mod revert;
mod revision;
mod step;
mod target;

use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

pub(crate) use self::column::doubtful;
pub use self::examples::{Admission, Breach};
pub use self::order::ValueOrder;
pub use self::revision::Revision;
pub use self::step::Step;

use super::job::Job;

use crate::{
    AttributeId, Budget, Edit, Effect, Fault, Faults, Kb, Limits, Schema, Table, TableChange,
    Unknown, ValueId, ValueSet,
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
    /// Adds the rows to the forbidden table with their columns, which is made if need be.
    Forbid,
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
    /// The tables whose jobs are done.
    induced: Vec<Arc<str>>,
    /// So many of them are among the edits.
    recorded: usize,
    /// So many of the changes have had their effect on the product's exceptions.
    followed: usize,
    /// The tables that were made or replaced since, each as it was. Exceptions waive only what those broke.
    binding: Vec<(Arc<str>, Option<Table>)>,
    /// Whether the constraints may allow more or less than the exceptions have followed.
    are_constraints_new: bool,
    /// Whether they also apply to the admitted variants, as a new table would.
    do_constraints_bind: bool,
    admission: Option<Admission>,
    /// How many admitted variants have gone, by why.
    dropped: IndexMap<&'static str, num_bigint::BigUint>,
    /// The forbidden tables and the constraints that newly admitted variants break.
    defied: IndexSet<Arc<str>>,
    /// Whether it admits variants other than as examples, which are judged as they come.
    judges_admitted: bool,
    notes: IndexSet<String>,
    spellings: Spellings,
    unknown: Vec<Unknown>,
    new_names: Vec<String>,
    /// The values that the sheets so far spell out, in that order.
    spelled: HashMap<AttributeId, IndexSet<ValueId, RandomState>>,
    /// The values that are to come first.
    leading: HashMap<AttributeId, Vec<ValueId>>,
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
            induced: Vec::new(),
            recorded: 0,
            followed: 0,
            binding: Vec::new(),
            are_constraints_new: false,
            do_constraints_bind: false,
            admission: None,
            dropped: IndexMap::new(),
            defied: IndexSet::new(),
            judges_admitted: false,
            notes: IndexSet::new(),
            spellings: Spellings::Kept,
            unknown: Vec::new(),
            new_names: Vec::new(),
            spelled: HashMap::default(),
            leading: HashMap::default(),
        }
    }

    /// Replaces the schema. The tables stay, with their values spelled as it says.
    pub fn declare(mut self, schema: Schema) -> Result<Self, Faults> {
        self.take_schema(schema)?;
        self.respell()?;
        self.do_constraints_bind = true;
        self.checked()
    }

    /// Removes one table or, without a name, everything.
    pub fn remove(mut self, table: Option<&str>) -> Result<Self, Faults> {
        if let Some(name) = table.and_then(background::relation_of) {
            self.remove_background(name)?;
            return Ok(self);
        }
        let only = table
            .map(|name| self.kb.find_table(name).map(|table| table.name().to_owned()))
            .transpose()?;
        self.remove_where(|table| only.as_ref().is_none_or(|name| name == table.name()));
        if only.is_none() {
            self.set_schema(Schema::default());
            self.set_formulas(crate::Formulas::new());
            self.take_background(&Default::default());
        }
        self.checked()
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
        let schema = schema.checked()?;
        for (name, declaration) in schema.attributes {
            let values = declaration
                .values
                .iter()
                .flatten()
                .chain(declaration.aliases.keys())
                .chain(declaration.groups.keys())
                .chain(declaration.groups.values().flatten());
            values.chain([&name]).try_for_each(|text| self.check_text(text))?;
            let is_respelled = self.spellings == Spellings::Kept && declaration.models.is_empty();
            let known = is_respelled.then(|| self.kb.attribute_id(&name)).flatten();
            let known = known.map(|id| self.kb.attribute(id).name().to_owned());
            attributes.insert(known.unwrap_or(name), declaration);
        }
        self.check_size("attributes", attributes.len(), self.limits.attributes)?;
        self.set_schema(Schema { attributes, files: schema.files });
        Ok(())
    }

    fn set_schema(&mut self, schema: Schema) {
        if schema != *self.kb.schema() {
            self.kb.declare(&schema);
            self.are_constraints_new |= !self.kb.formulas().is_empty();
            self.edits.push(Edit::Declare(schema));
        }
    }

    fn remove_where(&mut self, goes: impl Fn(&Table) -> bool) {
        let going: Vec<Table> = self.kb.tables().filter(|table| goes(table)).cloned().collect();
        for table in &going {
            let effect = Effect::between(Some(table), None).expect("a table goes");
            self.changes.push(TableChange::new(table, effect));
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
