//! Finds the table that a file is meant for.

use std::sync::Arc;

use super::{Action, Draft, FIRST_TABLE};
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, Fault, Table, spelling};

impl Draft {
    pub(super) fn table_for(
        &mut self,
        name: Option<&str>,
        given: &[AttributeId],
        action: Action,
    ) -> Result<Arc<str>, Fault> {
        let table = match name {
            Some(name) => match self.kb.find_table(name) {
                Ok(table) => table,
                Err(fault) if action == Action::Withdraw => return Err(fault),
                Err(_) => return Ok(name.into()),
            },
            None if self.kb.tables().len() == 0 && action != Action::Withdraw => {
                return Ok(FIRST_TABLE.into());
            }
            None => self.table_with(given)?,
        };
        if action != Action::Replace && !table.has_columns(given) {
            let cause = format!("its columns are not those of {}", self.mismatch(table, given));
            return Err(Fault::new(cause).hint("to change a table's columns, replace the table"));
        }
        let known: Arc<str> = table.name().into();
        if let Some(name) = name.filter(|name| **name != *known) {
            self.note(format!("the table {} was read as {}", quoted(name), quoted(&known)));
        }
        Ok(known)
    }

    fn table_with(&self, given: &[AttributeId]) -> Result<&Table, Fault> {
        let fitting: Vec<&Table> =
            self.kb.tables().filter(|table| table.has_columns(given)).collect();
        let distance = |table: &&Table| {
            let shared = given.iter().filter(|id| table.columns().contains(id)).count();
            let is_slip = |id: &&AttributeId| {
                !table.columns().contains(id)
                    && spelling::nearest(
                        self.kb.attribute(**id).name(),
                        self.kb.column_names(table),
                    )
                    .is_some()
            };
            2 * (given.len() + table.columns().len() - 2 * shared)
                - given.iter().filter(is_slip).count()
        };
        let cause = match (&fitting[..], self.kb.tables().min_by_key(distance)) {
            ([only], _) => return Ok(only),
            (_, None) => return Err(Fault::new("there is no table to withdraw from")),
            ([], Some(nearest)) => format!(
                "its columns match no table; the nearest is {}",
                self.mismatch(nearest, given)
            ),
            (several, _) => format!(
                "its columns match the tables {}",
                quoted_list(several.iter().map(|t| t.name()))
            ),
        };
        if given.iter().any(|id| {
            !self.kb.is_asked(*id) && spelling::alike(self.kb.attribute(*id).name(), "expected")
        }) {
            return Err(
                Fault::new(cause).hint("a gold standard goes in by `revisor gold` or `import`")
            );
        }
        Err(Fault::new(cause)
            .hint("name the table with `--table`, `?table=` or a folder in the inbox"))
    }

    fn mismatch(&self, table: &Table, given: &[AttributeId]) -> String {
        let only_in = |these: &[AttributeId], those: &[AttributeId]| {
            quoted_list(
                these
                    .iter()
                    .filter(|id| !those.contains(id))
                    .map(|id| self.kb.attribute(*id).name()),
            )
        };
        let sides = [
            ("also has", only_in(table.columns(), given)),
            ("lacks", only_in(given, table.columns())),
        ];
        let sides = sides
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(verb, names)| format!("{verb} {names}"));
        format!("table {}, which {}", quoted(table.name()), sides.collect::<Vec<_>>().join(" and "))
    }
}
