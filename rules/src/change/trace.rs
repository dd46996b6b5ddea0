//! Follows some rows of a table back through the edits that led to it.

use std::sync::Arc;

use crate::{AttributeId, Definition, Edit, Kb, Listing, RowSet, Table};

pub struct Trace {
    /// The edits are read into the dictionaries of this kb.
    kb: Kb,
    columns: Arc<[AttributeId]>,
    rows: Vec<RowSet>,
    /// The table's columns at the edit that comes next. `None` once they were other ones.
    columns_then: Option<Arc<[AttributeId]>>,
}

impl Trace {
    /// It follows the rows of all the sets.
    pub fn new(kb: &Kb, table: &Table, rows: Vec<RowSet>) -> Self {
        let columns: Arc<[AttributeId]> = table.columns().into();
        Self { kb: kb.clone(), columns_then: Some(columns.clone()), columns, rows }
    }

    /// Takes the table's edits and all renames, the newest first, and tells whether each brought or took one of the
    /// rows. Only for an edit that defines the table does it look at the kb `before`.
    pub fn is_touched_by(&mut self, edit: &Edit, before: Option<&Kb>) -> bool {
        let Some(columns) = self.columns_then.clone() else { return false };
        match edit {
            Edit::Declare(_)
            | Edit::Constrain(_)
            | Edit::Order { .. }
            | Edit::Background { .. }
            | Edit::Induce(_)
            | Edit::Measure { .. }
            | Edit::Remove { .. } => false,
            Edit::Rename(rename) => {
                // The older edits have the old name.
                _ = self.kb.rename(&rename.inverse());
                false
            }
            Edit::Revise { added, withdrawn, .. } => {
                [added, withdrawn].into_iter().any(|listing| self.is_listed(&columns, listing))
            }
            Edit::Define(definition) => self.is_defined_otherwise(definition, before),
        }
    }

    fn is_listed(&mut self, columns: &[AttributeId], listing: &Listing) -> bool {
        let Ok(listed) = listing.read(&mut self.kb, columns) else { return false };
        let place = |id: &AttributeId| {
            columns.iter().position(|other| other == id).expect("it is a column")
        };
        self.meets(&listed.select(&self.columns.iter().map(place).collect::<Vec<_>>()))
    }

    fn is_defined_otherwise(&mut self, definition: &Definition, before: Option<&Kb>) -> bool {
        let old = before.and_then(|kb| self.kb.translated(kb, kb.table(&definition.name)?));
        let old = old.filter(|old| old.has_columns(&self.columns));
        self.columns_then = old.as_ref().map(|old| old.columns().into());
        let new =
            self.kb.read_definition(definition).ok().filter(|new| new.has_columns(&self.columns));
        match [old, new].map(|table| table.map(|table| table.reordered(&self.columns))) {
            [_, None] => false,
            [None, Some(new)] => self.meets(&RowSet {
                rules: new.program().collect(),
                ..RowSet::new(self.columns.len())
            }),
            [Some(old), Some(new)] => {
                let difference = old.difference(&new);
                self.meets(&difference.added) || self.meets(&difference.withdrawn)
            }
        }
    }

    fn meets(&self, other: &RowSet) -> bool {
        self.rows.iter().any(|rows| rows.meets(other))
    }
}
