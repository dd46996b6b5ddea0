//! Undoes one earlier change, and keeps those that came after it.

use std::collections::BTreeSet;

use super::{Action, Draft};
use crate::quote::quoted;
use crate::{Attribute, Declaration, Effect, Fault, Faults, Kb, Schema, Table};

pub(super) const HINT: &str = "revert the later change first, or roll back";

impl Draft {
    /// Undoes what turned `old` into `new`. They must have the present names, and need not share their numbers.
    pub fn revert(mut self, old: &Kb, new: &Kb, tables: &BTreeSet<&str>) -> Result<Self, Faults> {
        let schema = reverted_schema([old, new, &self.kb].map(Kb::schema))?;
        self.set_schema(schema);
        self.revert_formulas(old, new)?;
        self.revert_background(old, new)?;
        let regridded = |table: &Table| {
            let cause = format!(
                "an attribute of table {} has another type or grid on one side of it",
                quoted(table.name())
            );
            Fault::new(cause).hint("roll back, or import the folder as it should be")
        };
        let is_stranded =
            |table: &&Table| table.columns().iter().any(|id| self.kb.successor(*id) != *id);
        if let Some(table) = self.kb.tables().find(is_stranded) {
            return Err(regridded(table).into());
        }
        self.judges_admitted = true;
        let mut pairs = Vec::new();
        for name in tables {
            let mut translated = |kb: &Kb| {
                kb.table(name)
                    .map(|table| self.kb.translated(kb, table).ok_or_else(|| regridded(table)))
                    .transpose()
            };
            pairs.push((*name, translated(old)?, translated(new)?));
        }
        // The exceptions come last, since the others may change the attributes.
        pairs.sort_by_key(|(_, old, new)| {
            old.iter().chain(new).any(|table| table.kind().is_exceptional())
        });
        for (name, old, new) in pairs {
            if old.iter().chain(&new).any(|table| table.kind().is_exceptional()) {
                self.lower()?;
                self.follow_with_exceptions()?;
                self.revert_exceptions(old, new)?;
            } else {
                self.revert_table(name, old, new)?;
            }
        }
        self.revert_order(old, new);
        self.checked()
    }

    /// Values that come back, or that the change has moved, get their old places.
    fn revert_order(&mut self, old: &Kb, new: &Kb) {
        for earlier in old.questions().iter().map(|id| old.attribute(*id)) {
            let later = new.attribute_id(earlier.name()).map(|id| new.attribute(id));
            let is_kept = |later: &Attribute| {
                let kept =
                    later.in_order_of(earlier).filter(|value| later.domain().contains(*value));
                kept.count() == earlier.domain().len() && later.has_order_of(earlier)
            };
            if earlier.takes_order_from_files() && !later.is_some_and(is_kept) {
                self.take_order(earlier);
            }
        }
    }

    fn revert_table(
        &mut self,
        name: &str,
        old: Option<Table>,
        new: Option<Table>,
    ) -> Result<(), Fault> {
        let now = self.kb.table(name).cloned();
        let changed_since =
            || Fault::new(format!("table {} has changed too much since", quoted(name))).hint(HINT);
        let is_alike = |a: &Table, b: &Table| a.kind() == b.kind() && a.has_columns(b.columns());
        // A forbidden table comes and goes with its rows.
        let or_empty = |own: &Option<Table>, other: &Option<Table>| {
            own.clone().or_else(|| {
                other.as_ref().filter(|other| other.kind().forbids()).map(Table::emptied)
            })
        };
        match (or_empty(&old, &new), or_empty(&new, &old), now) {
            (None, None, _) | (None, Some(_), None) => {}
            (None, Some(_), Some(_)) => self.remove_where(|table| table.name() == name),
            (Some(old), None, None) => self.record_definition(None, old),
            (Some(_), None, Some(_)) => return Err(changed_since()),
            (Some(old), Some(new), now) if is_alike(&old, &new) => match now {
                Some(now) if !is_alike(&now, &new) => return Err(changed_since()),
                None if !new.kind().forbids() => return Err(changed_since()),
                _ => self.revert_rows(&old, &new)?,
            },
            (Some(old), Some(new), Some(now)) => {
                let since = Effect::between(Some(&new), Some(&now));
                if !since.as_ref().and_then(Effect::rows).is_some_and(|rows| rows.is_empty()) {
                    return Err(changed_since());
                }
                self.record_definition(Some(&now), old);
            }
            (Some(_), Some(_), None) => return Err(changed_since()),
        }
        Ok(())
    }

    fn revert_rows(&mut self, old: &Table, new: &Table) -> Result<(), Fault> {
        let columns = self.column_order(new.name(), new.columns());
        let difference = new.reordered(&columns).difference(&old.reordered(&columns));
        for (action, rows) in
            [(Action::Add, difference.added), (Action::Withdraw, difference.withdrawn)]
        {
            let lines = rows.to_lines(&mut self.budget)?;
            self.revise(new.name().into(), new.kind(), columns.clone(), action, &lines)?;
        }
        Ok(())
    }

    /// Both are first given the present attributes, which may be other ones than either had.
    fn revert_exceptions(&mut self, old: Option<Table>, new: Option<Table>) -> Result<(), Fault> {
        let Some(kind) = old.as_ref().or(new.as_ref()).map(Table::kind) else { return Ok(()) };
        let columns = self.exception_columns();
        if columns.is_empty() {
            return Ok(());
        }
        let present = self.before.tables().find(|table| table.kind() == kind).cloned();
        let mut reshaped = |table: Option<Table>| {
            let mut reshaped = Table::empty("".into(), kind, columns.clone());
            if let Some(table) = table {
                let lines = self.with_columns(table.columns(), &table.lines_within(&[]), &columns);
                reshaped.add(&lines, &mut self.budget)?;
            }
            Ok::<_, Fault>(reshaped)
        };
        let known: Vec<_> = old.iter().flat_map(|old| old.columns().to_vec()).collect();
        let has_regained =
            new.as_ref().is_some_and(|new| known.iter().any(|id| !new.columns().contains(id)));
        let old = reshaped(old)?;
        let difference = reshaped(new)?.difference(&old);
        let present = reshaped(present.filter(|_| has_regained))?;
        let going = difference.withdrawn.to_lines(&mut self.budget)?;
        self.revise_exceptions(kind, Action::Withdraw, &columns, &going)?;
        let mut coming = difference.added.to_lines(&mut self.budget)?;
        // A table that has come back has taken those that waived it before it went.
        let [waiving, _] = self.divide(&columns, &present.lines_within(&[]), &old)?;
        coming.append(waiving);
        self.revise_exceptions(kind, Action::Add, &columns, &coming)?;
        if !kind.forbids() && coming.lines() > 0 {
            // They cannot waive a table that came with an attribute which they never had.
            let kb = self.kb.clone();
            let later =
                kb.restrictions().filter(|own| own.scope().iter().any(|id| !known.contains(id)));
            for restriction in later {
                let [_, violating] = self.judge(&columns, &coming, restriction)?;
                self.revise_exceptions(kind, Action::Withdraw, &columns, &violating)?;
            }
        }
        Ok(())
    }
}

fn reverted_schema([old, new, now]: [&Schema; 3]) -> Result<Schema, Fault> {
    if now == new {
        return Ok(old.clone());
    }
    let mut attributes = now.attributes.clone();
    let names: BTreeSet<&String> = old.attributes.keys().chain(new.attributes.keys()).collect();
    for name in names {
        let [old, new, now] = [old, new, now].map(|schema| schema.attributes.get(name));
        let reverted = match (old, new, now) {
            _ if old == new || old == now => continue,
            _ if new == now => old.cloned(),
            (Some(old), Some(new), Some(now)) => {
                Some(reverted_values([old, new, now]).ok_or_else(|| redeclared(name))?)
            }
            _ => return Err(redeclared(name)),
        };
        match reverted {
            Some(declaration) => attributes.insert(name.clone(), declaration),
            None => attributes.shift_remove(name),
        };
    }
    let files = match [old, new, now].map(|schema| &schema.files) {
        [old, new, now] if old == new || old == now => now.clone(),
        [old, new, now] if new == now => old.clone(),
        _ => return Err(Fault::new("the settings for files have changed again since").hint(HINT)),
    };
    Ok(Schema { attributes, files })
}

/// If the change was to the list of values alone, later changes to that list can stay.
fn reverted_values([old, new, now]: [&Declaration; 3]) -> Option<Declaration> {
    if *old != (Declaration { values: old.values.clone(), ..new.clone() }) {
        return None;
    }
    let [before, after, present] = [old, new, now].map(|declaration| declaration.values.as_ref());
    let [before, after] = [before?, after?].map(BTreeSet::from_iter);
    let staying = present?.iter().filter(|value| before.contains(value) || !after.contains(value));
    let returning = old.values.iter().flatten().filter(|value| !after.contains(value));
    let values: indexmap::IndexSet<&String> = staying.chain(returning).collect();
    Some(Declaration { values: Some(values.into_iter().cloned().collect()), ..now.clone() })
}

fn redeclared(name: &str) -> Fault {
    Fault::new(format!("the schema has declared {} anew since", quoted(name))).hint(HINT)
}
