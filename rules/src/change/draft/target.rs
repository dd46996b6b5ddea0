//! Finds what a file is meant for: a table, or the whole product.

use std::sync::Arc;

use super::{Action, Draft, FIRST_TABLE};
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, FORBIDDEN_ENDING, Fault, Table, TableKind, spelling};

/// The name of a forbidden table has so many bytes of its columns' names.
const NAME_BYTES: usize = 80;

pub(super) enum Target {
    /// It need not be there yet.
    Table(Arc<str>, TableKind),
    /// The file holds whole variants.
    Product,
}

impl Draft {
    /// Whether the file is meant for a forbidden table.
    pub(super) fn is_prohibition(&self, name: Option<&str>, action: Action) -> bool {
        let kind = |name| self.kb.find_table(name).map_or(TableKind::of_name(name), Table::kind);
        action == Action::Forbid || name.is_some_and(|name| kind(name) == TableKind::Forbidden)
    }

    pub(super) fn target(
        &mut self,
        name: Option<&str>,
        given: &[AttributeId],
        action: Action,
    ) -> Result<Target, Fault> {
        if self.is_prohibition(name, action) && action != Action::Withdraw {
            self.check_attributes(given)?;
        }
        match name {
            Some(name) if TableKind::of_name(name).is_exceptional() => {
                Err(Fault::new(format!("{} holds exceptions of the product", quoted(name)))
                    .hint("add or withdraw whole variants, and name no table"))
            }
            Some(name)
                if action == Action::Forbid && !self.is_prohibition(Some(name), Action::Add) =>
            {
                self.named(&format!("{name}{FORBIDDEN_ENDING}"), given, action)
            }
            Some(name) => self.named(name, given, action),
            None if action == Action::Forbid => {
                Ok(Target::Table(self.forbidden_with(given), TableKind::Forbidden))
            }
            None if self.kb.is_retired() && action != Action::Withdraw => {
                Ok(Target::Table(FIRST_TABLE.into(), TableKind::Legal))
            }
            None if self.are_whole_variants(given) && action == Action::Replace => {
                Err(Fault::new("it holds whole variants, which replace no table")
                    .hint("add or withdraw them or, to make them a table, name one"))
            }
            None if self.are_whole_variants(given) => Ok(Target::Product),
            None => {
                Ok(Target::Table(self.table_with(given, action)?.name().into(), TableKind::Legal))
            }
        }
    }

    fn are_whole_variants(&self, given: &[AttributeId]) -> bool {
        given.len() == self.kb.questions().len()
            && given.iter().all(|id| self.kb.is_asked(*id))
            && !self.kb.legal_tables().any(|table| table.has_columns(given))
    }

    fn check_attributes(&self, given: &[AttributeId]) -> Result<(), Fault> {
        given
            .iter()
            .try_for_each(|id| self.kb.find_attribute(self.kb.attribute(*id).name()).map(drop))
    }

    fn named(
        &mut self,
        name: &str,
        given: &[AttributeId],
        action: Action,
    ) -> Result<Target, Fault> {
        let table = match self.kb.find_table(name) {
            Ok(table) => table,
            Err(fault) if action == Action::Withdraw => return Err(fault),
            Err(_) => return Ok(Target::Table(name.into(), TableKind::of_name(name))),
        };
        if action == Action::Forbid && table.kind().is_legal() {
            return Err(Fault::new(format!("table {} lists legal rows", quoted(table.name())))
                .hint("name another"));
        }
        if action != Action::Replace && !table.has_columns(given) {
            let cause = format!("its columns are not those of {}", self.mismatch(table, given));
            return Err(Fault::new(cause).hint("to read it otherwise, set `ignore` or `rename` for its name in schema.toml; to change a table's columns, replace the table"));
        }
        let known: Arc<str> = table.name().into();
        let kind = table.kind();
        if *name != *known {
            self.note(format!("the table {} was read as {}", quoted(name), quoted(&known)));
        }
        Ok(Target::Table(known, kind))
    }

    /// The forbidden table with these columns or, if there is none, a free name that is made of them.
    fn forbidden_with(&self, given: &[AttributeId]) -> Arc<str> {
        let is_it =
            |table: &&Table| table.kind() == TableKind::Forbidden && table.has_columns(given);
        if let Some(table) = self.kb.tables().find(is_it) {
            return table.name().into();
        }
        let names = given.iter().map(|id| self.kb.attribute(*id).name());
        let words = names.flat_map(|name| name.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let words = words.map(|word| word.trim_matches('_')).filter(|word| !word.is_empty());
        let joined = Vec::from_iter(words).join("-");
        let stem = if joined.is_empty() {
            "rows"
        } else {
            &joined[..joined.floor_char_boundary(NAME_BYTES)]
        };
        let numbered = (2..).map(|number| format!("{stem}-{number}{FORBIDDEN_ENDING}"));
        let mut names = [format!("{stem}{FORBIDDEN_ENDING}")].into_iter().chain(numbered);
        names.find(|name| self.kb.find_table(name).is_err()).expect("the numbers do not end").into()
    }

    fn table_with(&self, given: &[AttributeId], action: Action) -> Result<&Table, Fault> {
        let fitting: Vec<&Table> =
            self.kb.legal_tables().filter(|table| table.has_columns(given)).collect();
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
        let cause = match (&fitting[..], self.kb.legal_tables().min_by_key(distance)) {
            ([only], _) => return Ok(only),
            (_, None) => {
                return Err(Fault::new("there is no table of legal rows with its columns"));
            }
            ([], Some(nearest)) => format!(
                "its columns match no table; the nearest is {}",
                self.mismatch(nearest, given)
            ),
            (several, _) => format!(
                "its columns match the tables {}",
                quoted_list(several.iter().map(|t| t.name()))
            ),
        };
        let is_forbidden =
            |table: &&Table| table.kind() == TableKind::Forbidden && table.has_columns(given);
        if let Some(forbidden) =
            self.kb.tables().find(is_forbidden).filter(|_| action == Action::Withdraw)
        {
            let hint = format!(
                "`forbid` makes these rows illegal; to lift a prohibition, name the table {}",
                quoted(forbidden.name())
            );
            return Err(Fault::new(cause).hint(hint));
        }
        if given.iter().any(|id| {
            !self.kb.is_asked(*id) && spelling::alike(self.kb.attribute(*id).name(), "expected")
        }) {
            return Err(
                Fault::new(cause).hint("a gold standard goes in by `revisor gold` or `import`")
            );
        }
        if let Some(mismatch) = self.mismatch_as_variants(given).filter(|_| fitting.is_empty()) {
            let fault = Fault::new(format!("as whole variants, it {mismatch}; and {cause}"));
            return Err(fault.hint("a whole variant has a column for each attribute, and no other"));
        }
        Err(Fault::new(cause)
            .hint("name the table with `--table`, `?table=` or a folder in the inbox; or set `ignore` or `rename` for the file's name in schema.toml"))
    }

    /// For a file that is wider than any table, or has most of the attributes of several.
    fn mismatch_as_variants(&self, given: &[AttributeId]) -> Option<String> {
        let questions = self.kb.questions();
        let known = given.iter().filter(|id| self.kb.is_asked(**id)).count();
        let widest = self.kb.legal_tables().map(|table| table.columns().len()).max()?;
        let is_near = known > widest || widest < questions.len() && 2 * known > questions.len();
        is_near.then(|| self.differences(given, questions, ["has the unknown", "lacks"]))
    }

    fn mismatch(&self, table: &Table, given: &[AttributeId]) -> String {
        let differences = self.differences(table.columns(), given, ["also has", "lacks"]);
        format!("table {}, which {differences}", quoted(table.name()))
    }

    /// What only the first has, and what only the second has, each after its verb.
    pub(super) fn differences(
        &self,
        first: &[AttributeId],
        second: &[AttributeId],
        verbs: [&str; 2],
    ) -> String {
        let only_in = |(these, those): (&[AttributeId], &[AttributeId])| {
            let own = these.iter().filter(|id| !those.contains(id));
            quoted_list(own.map(|id| self.kb.attribute(*id).name()))
        };
        let sides = verbs.into_iter().zip([(first, second), (second, first)].map(only_in));
        let sides = sides
            .filter(|(_, names)| !names.is_empty())
            .map(|(verb, names)| format!("{verb} {names}"));
        sides.collect::<Vec<_>>().join(" and ")
    }
}
