//! Follows some rows of a table back through the edits that led to it.

use std::sync::Arc;

use crate::{AttributeId, Edit, Kb, Listing, Rows, Table, ValueId};

pub struct Trace {
    /// The edits are read into the dictionaries of this kb.
    kb: Kb,
    columns: Arc<[AttributeId]>,
    rows: Rows,
    /// The table's columns at the edit that comes next. `None` once they were other ones.
    columns_then: Option<Arc<[AttributeId]>>,
}

impl Trace {
    pub fn new(kb: &Kb, table: &Table, rows: Rows) -> Self {
        let columns: Arc<[AttributeId]> = table.columns().into();
        Self { kb: kb.clone(), columns_then: Some(columns.clone()), columns, rows }
    }

    /// Takes the table's edits, the newest first, and tells whether each brought or took one of the
    /// rows. Only for an edit that defines the table does it look at the kb `before`.
    pub fn is_touched_by(&mut self, edit: &Edit, before: Option<&Kb>) -> bool {
        let Some(columns) = self.columns_then.clone() else { return false };
        match edit {
            Edit::Declare(_) | Edit::Remove { .. } => false,
            Edit::Revise { added, withdrawn, .. } => {
                [added, withdrawn].into_iter().any(|listing| self.lists_one(&columns, listing))
            }
            Edit::Define(definition) => {
                let old = before.and_then(|kb| Some(kb.definition(kb.table(&definition.name)?)));
                let old = old.and_then(|old| self.kb.read_definition(&old).ok());
                let old = old.filter(|old| old.has_columns(&self.columns));
                self.columns_then = old.as_ref().map(|old| old.columns().into());
                let new = self.kb.read_definition(definition).ok();
                let [old, new] = [old, new].map(|table| table.map(|t| t.reordered(&self.columns)));
                let has =
                    |table: &Option<Table>, row| table.as_ref().is_some_and(|t| t.contains(row));
                self.rows.iter().any(|row| has(&old, row) != has(&new, row))
            }
        }
    }

    fn lists_one(&self, columns: &[AttributeId], listing: &Listing) -> bool {
        if listing.values.len() != columns.len() {
            return false;
        }
        let column = |id: &AttributeId| {
            let place = columns.iter().position(|other| other == id).expect("it is a column");
            let texts = listing.values[place].iter();
            (place, texts.map(|text| self.kb.attribute(*id).id(text)).collect::<Vec<_>>())
        };
        let values: Vec<_> = self.columns.iter().map(column).collect();
        listing.cells.chunks_exact(columns.len()).any(|cells| {
            let row = values.iter().map(|(place, values)| *values.get(cells[*place] as usize)?);
            row.collect::<Option<Vec<ValueId>>>().is_some_and(|row| self.rows.contains(&row))
        })
    }
}
