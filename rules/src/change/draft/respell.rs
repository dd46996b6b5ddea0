//! Reads the values of the tables again under a new schema, as an import of them would.

use std::sync::Arc;

use foldhash::HashMap;

use super::column::Content;
use super::{Action, Draft, Spellings};
use crate::cell::Cell;
use crate::quote::quoted;
use crate::sets::Given;
use crate::{AttributeId, Column, Fault, Faults, Rule, Table, ValueSet};

/// What the texts of one column of a table now say.
struct Respelling {
    /// The attribute's number from now on.
    id: AttributeId,
    contents: Vec<(ValueSet, Content)>,
}

impl Draft {
    /// An alias, a group, a type or a declared spelling thus holds for the rows that came before it too.
    pub(super) fn respell(&mut self) -> Result<(), Faults> {
        self.spellings = Spellings::Afresh;
        let mut faults = Faults::default();
        let before = self.before.clone();
        let mut tables: Vec<&Table> = before.tables().collect();
        // A prohibition takes the spellings that the others settle.
        tables.sort_by_key(|table| table.kind().forbids());
        let mut read = |table: &&Table| {
            Vec::from_iter(
                (0..table.columns().len()).map(|column| self.reread(table, column, &mut faults)),
            )
        };
        let respellings: Vec<Vec<Respelling>> = tables.iter().map(&mut read).collect();
        for (table, respellings) in tables.into_iter().zip(respellings) {
            let columns: Arc<[AttributeId]> = respellings.iter().map(|own| own.id).collect();
            let meanings: Vec<_> =
                respellings.into_iter().map(|own| self.meanings(table, own, &mut faults)).collect();
            if !faults.is_empty()
                || *columns == *table.columns() && meanings.iter().all(HashMap::is_empty)
            {
                continue;
            }
            let rules = table.program().map(|rule| respelled(&rule, &meanings));
            let given = Given::of_rules(columns.len(), rules);
            self.put(Arc::from(table.name()), table.kind(), columns, Action::Replace, given)?;
        }
        self.spellings = Spellings::Kept;
        self.spelled.clear();
        faults.or(())
    }

    fn reread(&mut self, table: &Table, column: usize, faults: &mut Faults) -> Respelling {
        let before = self.before.clone();
        let old_id = table.columns()[column];
        let old = before.attribute(old_id);
        let id = self.kb.successor(old_id);
        let listed = &table.listed()[column];
        let mut respelling = Respelling { id, contents: Vec::new() };
        if id == old_id
            && (old.is_grid() || old.declaration() == self.kb.attribute(id).declaration())
        {
            return respelling;
        }
        // From one grid to another, a range stays that range. Anywhere else, each value is read alone.
        let parts: Vec<ValueSet> = if old.is_grid() && self.kb.attribute(id).is_grid() {
            let spans = table.program().flat_map(|rule| Vec::from_iter(rule[column].ranges()));
            indexmap::IndexSet::<_>::from_iter(spans).into_iter().map(ValueSet::range).collect()
        } else if let Err(fault) = self.check_size(
            &format!("values of {}", quoted(old.name())),
            listed.len(),
            self.limits.values,
        ) {
            faults.push(fault);
            return respelling;
        } else {
            old.sorted(listed).into_iter().map(ValueSet::one).collect()
        };
        let mut texts = Column::new(old.name());
        texts.texts = parts.iter().map(|part| Cell::write([&*old.spans(part).concat()])).collect();
        for (part, read) in parts.into_iter().zip(self.read_column(id, &texts, Action::Replace)) {
            match read {
                Ok(content) => respelling.contents.push((part, content)),
                // The values that a closed attribute lacks are named together, at the end.
                Err(_) if id == old_id && self.kb.attribute(id).is_closed() => {}
                Err(fault) => faults.push(in_table(table, old.name(), fault)),
            }
        }
        respelling
    }

    /// The parts that now mean something else.
    fn meanings(
        &self,
        table: &Table,
        Respelling { id, contents }: Respelling,
        faults: &mut Faults,
    ) -> HashMap<ValueSet, ValueSet> {
        let attribute = self.kb.attribute(id);
        let all = std::cell::LazyCell::new(|| {
            if attribute.is_closed() { attribute.domain().clone() } else { self.spelled(id) }
        });
        let mut meanings = HashMap::default();
        for (part, content) in contents {
            match content.values(attribute, || &all) {
                Ok(values) if values == part && table.columns().contains(&id) => {}
                Ok(values) => drop(meanings.insert(part, values)),
                Err(fault) => faults.push(in_table(table, attribute.name(), *fault)),
            }
        }
        meanings
    }
}

fn respelled(rule: &Rule, meanings: &[HashMap<ValueSet, ValueSet>]) -> Rule {
    let set = |(set, meanings): (&ValueSet, &HashMap<ValueSet, ValueSet>)| {
        if meanings.is_empty() {
            return set.clone();
        }
        let mut parts = Vec::new();
        for range in set.ranges() {
            match meanings.get(&ValueSet::range(range.clone())) {
                Some(values) => parts.push(values.clone()),
                None => parts.extend(
                    range
                        .map(|own| ValueSet::range(own..=own))
                        .map(|one| meanings.get(&one).cloned().unwrap_or(one)),
                ),
            }
        }
        ValueSet::union_of(&parts)
    };
    rule.iter().zip(meanings).map(set).collect()
}

fn in_table(table: &Table, attribute: &str, fault: Fault) -> Fault {
    let cause = format!("in table {}, {}", quoted(table.name()), fault.cause);
    Fault { cause, ..fault }.column(attribute)
}
