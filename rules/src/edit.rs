//! Changes of a kb, spelled out in text, so that they can be stored and applied again.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::quote::quoted;
use crate::{AttributeId, Baseline, Difference, Kb, Rows, Rule, Schema, Table, ValueId, ValueSet};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// Replaces the schema.
    Declare(Schema),
    /// Creates a table, or replaces one with its rules.
    Define(Definition),
    /// A weak update.
    Revise {
        table: Arc<str>,
        #[serde(default, skip_serializing_if = "Listing::is_empty")]
        added: Listing,
        #[serde(default, skip_serializing_if = "Listing::is_empty")]
        withdrawn: Listing,
    },
    Remove {
        table: Arc<str>,
    },
}

impl Edit {
    /// The table that it touches, if it touches one.
    pub fn table(&self) -> Option<&str> {
        match self {
            Self::Declare(_) => None,
            Self::Define(Definition { name: table, .. })
            | Self::Revise { table, .. }
            | Self::Remove { table } => Some(table),
        }
    }
}

/// Rows in text, with each value spelled once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// For each column, the values that occur.
    pub values: Vec<Vec<Arc<str>>>,
    /// Row after row, each cell as a place among its column's values.
    pub cells: Vec<u32>,
}

impl Listing {
    pub fn len(&self) -> usize {
        self.cells.len() / self.values.len().max(1)
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }
}

/// The whole state of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: Arc<str>,
    pub columns: Vec<Arc<str>>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Listing::is_empty")]
    pub exceptions: Listing,
    pub rules: Vec<Vec<Vec<Arc<str>>>>,
    /// For each rule, how many rows it matches first. It spares a load the listing of the rows.
    pub hits: Vec<u32>,
    pub baseline: Baseline,
    pub revised: bool,
}

/// An edit that cannot have been made for the kb to which it was applied.
#[derive(Debug, thiserror::Error)]
#[error("an edit of table {} does not fit: {cause}", quoted(.table))]
pub struct Misfit {
    table: Arc<str>,
    cause: &'static str,
}

impl Kb {
    pub fn apply(&mut self, edit: &Edit) -> Result<(), Misfit> {
        let misfit = |cause| Misfit { table: edit.table().unwrap_or_default().into(), cause };
        match edit {
            Edit::Declare(schema) => self.declare(schema),
            Edit::Define(definition) => {
                let table = self.read_definition(definition).map_err(misfit)?;
                self.put(table);
            }
            Edit::Revise { table, added, withdrawn } => {
                let mut table = self.table(table).ok_or_else(|| misfit("no such table"))?.clone();
                let mut read =
                    |listing| self.read_listing(table.columns(), listing).map_err(misfit);
                let change = Difference { added: read(added)?, withdrawn: read(withdrawn)? };
                table.revise(&change);
                self.put(table);
            }
            Edit::Remove { table } => self.remove(table),
        }
        Ok(())
    }

    /// The edit that makes `change` to a table.
    pub fn revision(&self, table: &Table, change: &Difference) -> Edit {
        Edit::Revise {
            table: table.name().into(),
            added: self.listing(table.columns(), change.added.iter()),
            withdrawn: self.listing(table.columns(), change.withdrawn.iter()),
        }
    }

    pub fn definition(&self, table: &Table) -> Definition {
        let spell = |(set, column): (&ValueSet, &AttributeId)| {
            set.iter().map(|value| self.attribute(*column).shared_text(value)).collect()
        };
        let columns = table.columns();
        Definition {
            name: table.name().into(),
            columns: self.column_names(table).map(Arc::from).collect(),
            exceptions: self.listing(columns, table.exceptions().rev()),
            rules: table
                .rules()
                .map(|rule| rule.iter().zip(columns).map(spell).collect())
                .collect(),
            hits: table.hits().collect(),
            baseline: table.baseline(),
            revised: table.is_revised(),
        }
    }

    fn listing<'a>(
        &self,
        columns: &[AttributeId],
        rows: impl Iterator<Item = &'a [ValueId]>,
    ) -> Listing {
        let mut listing = Listing { values: vec![Vec::new(); columns.len()], cells: Vec::new() };
        let mut places: HashMap<(usize, ValueId), u32> = HashMap::default();
        for (column, value) in rows.flat_map(|row| row.iter().copied().enumerate()) {
            listing.cells.push(*places.entry((column, value)).or_insert_with(|| {
                listing.values[column].push(self.attribute(columns[column]).shared_text(value));
                listing.values[column].len() as u32 - 1
            }));
        }
        if listing.is_empty() { Listing::default() } else { listing }
    }

    fn read_listing(
        &mut self,
        columns: &[AttributeId],
        listing: &Listing,
    ) -> Result<Rows, &'static str> {
        if listing.is_empty() {
            return Ok(Rows::new(columns.len()));
        }
        if listing.values.len() != columns.len()
            || !listing.cells.len().is_multiple_of(columns.len())
        {
            return Err("its rows have another width");
        }
        let intern = |(column, texts): (&AttributeId, &Vec<Arc<str>>)| {
            texts.iter().map(|text| self.intern_value(*column, text)).collect()
        };
        let values: Vec<Vec<ValueId>> = columns.iter().zip(&listing.values).map(intern).collect();
        let cells = listing
            .cells
            .iter()
            .zip(values.iter().cycle())
            .map(|(cell, values)| values.get(*cell as usize).copied());
        Ok(Rows::of_cells(
            columns.len(),
            cells.collect::<Option<_>>().ok_or("a cell names no value")?,
        ))
    }

    /// The table that a definition describes, in the numbers of this kb. It is not put into it.
    pub(crate) fn read_definition(
        &mut self,
        definition: &Definition,
    ) -> Result<Table, &'static str> {
        let names = definition.columns.iter();
        let columns: Arc<[AttributeId]> = names.map(|name| self.intern_attribute(name)).collect();
        if columns.is_empty() || (1..columns.len()).any(|c| columns[..c].contains(&columns[c])) {
            return Err("its columns are missing or repeat");
        }
        let mut rules = Vec::with_capacity(definition.rules.len());
        for sets in &definition.rules {
            let intern = |(column, texts): (&AttributeId, &Vec<Arc<str>>)| {
                texts.iter().map(|text| self.intern_value(*column, text)).collect::<ValueSet>()
            };
            let rule: Rule = columns.iter().zip(sets).map(intern).collect();
            if sets.len() != columns.len() || !(1..u32::MAX.into()).contains(&rule.volume()) {
                return Err("a rule has another width, no rows, or too many");
            }
            rules.push(rule);
        }
        let hits = &definition.hits;
        if hits.len() != rules.len() || hits.iter().copied().try_fold(0, u32::checked_add).is_none()
        {
            return Err("its rules and their counts of rows disagree");
        }
        let added = self.read_listing(&columns, &definition.exceptions)?;
        let withdrawn = Rows::new(columns.len());
        let mut table = Table::of_counted_rules(definition.name.clone(), columns, rules, hits);
        table.revise(&Difference { added, withdrawn });
        (table.baseline, table.revised) = (definition.baseline, definition.revised);
        Ok(table)
    }
}
