//! Changes of the relations that programs may call.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Action, Draft};
use crate::quote::{quoted, quoted_list};
use crate::spelling::alike;
use crate::{BACKGROUND, Background, Edit, Fault, Faults, Inducer, Kb, Sheet, Table};

/// The relation that a table's name such as `background/near` stands for.
pub(super) fn relation_of(name: &str) -> Option<&str> {
    name.strip_prefix(BACKGROUND)?.strip_prefix('/')
}

impl Draft {
    fn set_background(&mut self, name: Arc<str>, relation: Option<Arc<Background>>) {
        if self.kb.background().get(&name) != relation.as_ref() {
            self.kb.set_background(&name, relation.clone());
            self.edits.push(Edit::Background { name, relation });
        }
    }

    fn check_background_count(&self) -> Result<(), Faults> {
        let count = self.kb.background().len();
        Ok(self.check_size("background relations", count, self.limits.tables)?)
    }

    /// Makes the background equal to another.
    pub(super) fn take_background(&mut self, wanted: &BTreeMap<Arc<str>, Arc<Background>>) {
        let names = Vec::from_iter(self.kb.background().keys().chain(wanted.keys()).cloned());
        for name in names {
            self.set_background(name.clone(), wanted.get(&name).cloned());
        }
    }

    pub(super) fn import_background(&mut self, sheets: &[(&str, &Sheet)]) -> Result<(), Faults> {
        let read = |(name, sheet): &(&str, &Sheet)| {
            Ok((Arc::from(*name), Arc::new(Background::read(sheet, |text| self.check_text(text))?)))
        };
        let mut wanted: BTreeMap<_, Arc<Background>> =
            sheets.iter().map(read).collect::<Result<_, Faults>>()?;
        wanted.retain(|_, relation| !relation.rows.is_empty());
        self.take_background(&wanted);
        self.check_background_count()
    }

    /// A relation that loses its last row is gone.
    pub(super) fn change_background(
        &mut self,
        name: &str,
        action: Action,
        sheet: &Sheet,
    ) -> Result<(), Faults> {
        let given = Background::read(sheet, |text| self.check_text(text))?;
        let (name, old) = self
            .kb
            .background_relation(name)
            .map_or((name.into(), None), |(name, old)| (name, Some(old)));
        let same_columns = |old: &Background| {
            old.columns.len() == given.columns.len()
                && old.columns.iter().zip(&given.columns).all(|(a, b)| alike(a, b))
        };
        let (columns, rows) = match (action, old) {
            (Action::Forbid, _) => {
                return Err(sheet.refusal(Fault::new("a background relation forbids nothing")));
            }
            (Action::Withdraw, None) => return Err(sheet.refusal(missing(&name))),
            (Action::Replace, _) | (Action::Add, None) => (given.columns, given.rows),
            (_, Some(old)) if !same_columns(&old) => {
                let cause =
                    format!("its columns are not {}, in that order", quoted_list(&old.columns));
                return Err(
                    sheet.refusal(Fault::new(cause).hint("to change them, replace the relation"))
                );
            }
            (Action::Add, Some(old)) => (old.columns.clone(), &old.rows | &given.rows),
            (Action::Withdraw, Some(old)) => {
                check_known(&given, &old).map_err(|fault| sheet.refusal(fault))?;
                (old.columns.clone(), &old.rows - &given.rows)
            }
        };
        let relation = Background::new(columns, rows).map_err(|fault| sheet.refusal(fault))?;
        self.set_background(name, Some(Arc::new(relation)).filter(|own| !own.rows.is_empty()));
        self.check_background_count()
    }

    pub(super) fn remove_background(&mut self, name: &str) -> Result<(), Fault> {
        let (name, _) = self.kb.background_relation(name)?;
        self.set_background(name, None);
        Ok(())
    }

    /// Undoes what turned the background of `old` into that of `new`.
    pub(super) fn revert_background(&mut self, old: &Kb, new: &Kb) -> Result<(), Fault> {
        let names = old.background().keys().chain(new.background().keys());
        for name in std::collections::BTreeSet::from_iter(names) {
            let [before, after, now] =
                [old, new, &self.kb].map(|kb| kb.background().get(name).cloned());
            if before == after || before == now {
                continue;
            }
            if after != now {
                let cause =
                    format!("the background relation {} has changed again since", quoted(name));
                return Err(Fault::new(cause).hint(super::revert::HINT));
            }
            self.set_background(name.clone(), before);
        }
        Ok(())
    }

    /// Induces afresh the tables whose programs called a relation that has changed, or could call it now.
    pub(super) fn queue_callers(&mut self, inducer: Inducer) {
        let changed = Vec::from_iter(self.edits.iter().filter_map(|edit| match edit {
            Edit::Background { name, relation } if inducer.compacts => Some((name, relation)),
            _ => None,
        }));
        if changed.is_empty() {
            return;
        }
        let may_call = |table: &Table, relation: &Background| {
            relation.numbered().values.iter().all(|values| {
                table.listed_by_attribute().any(|(id, listed)| {
                    let attribute = self.kb.attribute(id);
                    values
                        .iter()
                        .any(|text| attribute.id(text).is_some_and(|value| listed.contains(value)))
                })
            })
        };
        let is_concerned = |table: &&Table| {
            let old = self.before.table(table.name());
            changed.iter().any(|(name, relation)| {
                old.is_some_and(|old| old.calls(name))
                    || relation.as_ref().is_some_and(|relation| may_call(table, relation))
            })
        };
        let is_settled = |table: &&Table| {
            let is_defined =
                |edit: &Edit| matches!(edit, Edit::Define(own) if *own.name == *table.name());
            table.is_empty()
                || self.jobs.iter().any(|job| *job.name == *table.name())
                || self.edits.iter().any(is_defined)
        };
        let jobs = Vec::from_iter(
            self.kb
                .legal_tables()
                .filter(is_concerned)
                .filter(|table| !is_settled(table))
                .map(crate::change::strong::job),
        );
        self.jobs.extend(jobs);
    }
}

/// A slip in a withdrawal would leave its row in place.
fn check_known(given: &Background, old: &Background) -> Result<(), Fault> {
    let mut cells = given.rows.iter().flat_map(|row| row.iter().enumerate());
    match cells.find(|(column, text)| old.numbered().id(*column, text).is_none()) {
        Some((column, text)) => Err(Fault::new(format!(
            "column {} of the relation has no value {}",
            quoted(&old.columns[column]),
            quoted(text)
        ))),
        None => Ok(()),
    }
}

fn missing(name: &str) -> Fault {
    Fault::new(format!("there is no background relation {}", quoted(name)))
}

impl Kb {
    /// In any letter case. With it comes its own name.
    pub fn background_relation(&self, name: &str) -> Result<(Arc<str>, Arc<Background>), Fault> {
        let found = self.background().iter().find(|(own, _)| alike(own, name));
        found.map(|(own, relation)| (own.clone(), relation.clone())).ok_or_else(|| missing(name))
    }
}
