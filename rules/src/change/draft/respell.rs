//! Reads the values of the tables again under a new schema, as an import of them would.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Action, Draft, Spellings};
use crate::cell::Cell;
use crate::quote::quoted;
use crate::sets::Given;
use crate::{AttributeId, Column, Fault, Faults, Table, ValueId, ValueSet};

impl Draft {
    /// An alias or a declared spelling thus holds for the rows that came before it too.
    pub(super) fn respell(&mut self) -> Result<(), Faults> {
        self.spellings = Spellings::Afresh;
        let mut faults = Faults::default();
        let before = self.before.clone();
        let mut tables: Vec<&Table> = before.tables().collect();
        // A prohibition takes the spellings that the others settle.
        tables.sort_by_key(|table| table.kind().forbids());
        for table in tables {
            let mut respelled = HashMap::default();
            for (id, listed) in table.listed_by_attribute() {
                if self.before.attribute(id).declaration() != self.kb.attribute(id).declaration() {
                    respelled.extend(self.respelled(table, id, listed, &mut faults));
                }
            }
            if respelled.is_empty() {
                continue;
            }
            let set = |(id, set): (&AttributeId, &ValueSet)| {
                set.iter().map(|value| *respelled.get(&(*id, value)).unwrap_or(&value)).collect()
            };
            let rules = table
                .program()
                .map(|rule| table.columns().iter().zip(rule.iter()).map(set).collect());
            let given = Given::of_rules(table.columns().len(), rules);
            self.put(
                Arc::from(table.name()),
                table.kind(),
                table.columns().into(),
                Action::Replace,
                given,
            )?;
        }
        self.spellings = Spellings::Kept;
        self.spelled.clear();
        faults.or(())
    }

    /// Those of a column's values that now mean another.
    fn respelled(
        &mut self,
        table: &Table,
        id: AttributeId,
        listed: &ValueSet,
        faults: &mut Faults,
    ) -> Vec<((AttributeId, ValueId), ValueId)> {
        let attribute = self.before.attribute(id);
        let values = attribute.sorted(listed);
        let mut column = Column::new(attribute.name());
        column.texts = values.iter().map(|value| Cell::write([attribute.text(*value)])).collect();
        let mut respelled = Vec::new();
        for (old, read) in values.into_iter().zip(self.read_column(id, &column, Action::Replace)) {
            match read {
                Ok(set) => {
                    let new = set.and_then(|set| set.iter().find(|new| *new != old));
                    respelled.extend(new.map(|new| ((id, old), new)));
                }
                // The values that a closed attribute lacks are named together, at the end.
                Err(_) if self.kb.attribute(id).is_closed() => {}
                Err(fault) => {
                    let cause = format!("in table {}, {}", quoted(table.name()), fault.cause);
                    faults.push(Fault { cause, ..fault }.column(&column.name));
                }
            }
        }
        respelled
    }
}
