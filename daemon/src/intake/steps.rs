//! What the tables of a file do to a kb, when they come as a change.

use revisor_rules::cell::parse_name;
use revisor_rules::{Action, FORBIDDEN_ENDING, Faults, Sheet, Step, Table, TableKind};

use super::reader::{Found, Reader, several_sheets};
use super::{archive, intent, shape};
use crate::model::{Change, Name, Target};

impl<'a> Reader<'a> {
    /// Whether a table is a forbidden one or, if there is none of this name, would be.
    pub fn is_forbidden(self, table: Option<&str>) -> bool {
        let kind =
            |name| self.kb.find_table(name).map_or(TableKind::of_name(name), |table| table.kind());
        table.is_some_and(|name| kind(name) == TableKind::Forbidden)
    }

    /// One step for each table of a file. Where the sender names no table, the settings or the sheet do.
    pub fn steps(
        self,
        table: Option<&Target>,
        action: Action,
        file: Option<&str>,
        bytes: &[u8],
    ) -> Result<Vec<Step>, Faults> {
        if let Some(relation) = table.filter(|table| table.is_background()) {
            let sheet = self.relation(file, bytes)?;
            return Ok(vec![Step { table: Some(relation.to_string()), action, sheet }]);
        }
        let tables = self.tables(file, bytes)?;
        let are_several = tables.len() > 1;
        // Sheets such as `old` and `new` must not all go into one table.
        let has_own_table = |found: &Found| {
            let tab = Name::like(found.tab.as_deref().unwrap_or_default());
            let is_known = self.kb.find_table(&tab).is_ok() && action != Action::Forbid;
            table.is_none() && (found.settings.table.is_some() || is_known)
        };
        if are_several && !tables.iter().all(has_own_table) {
            return Err(Faults::from(several_sheets(&tables)).in_file(file));
        }
        let step = |Found { mut sheet, tab, settings }: Found| {
            let is_forbidden =
                file.is_some_and(|name| intent::stem(name).contains(FORBIDDEN_ENDING));
            let ending =
                if is_forbidden && action == Action::Withdraw { FORBIDDEN_ENDING } else { "" };
            let has_pairs = settings.has_pairs();
            let named = settings.table.map(|name| name + ending);
            let named = named.or(tab
                .as_deref()
                .map(Name::like)
                .filter(|tab| are_several || self.kb.find_table(tab).is_ok()));
            let named = named
                .map(|name| Name::new(&name))
                .transpose()
                .map_err(|fault| Faults::from(fault).in_file(file))?;
            let table = table.map(|own| own.to_string()).or(named.map(|own| own.to_string()));
            if let Some(target) =
                has_pairs.then(|| self.wider_table(table.as_deref(), &sheet)).flatten()
            {
                shape::add_absent(&mut sheet, self.kb.column_names(target), self.schema);
            }
            if !self.is_forbidden(table.as_deref()) {
                intent::check_captions(&sheet, file.map(archive::file_name), action)?;
            }
            Ok(Step { table, action, sheet })
        };
        tables.into_iter().map(step).collect()
    }

    /// The named table or else the only one that has all the columns of a sheet.
    fn wider_table(self, name: Option<&str>, sheet: &Sheet) -> Option<&'a Table> {
        let ids =
            sheet.columns.iter().map(|column| self.kb.attribute_id(&parse_name(&column.name)));
        let ids: Vec<_> = ids.collect::<Option<_>>()?;
        let has_all = |table: &&Table| ids.iter().all(|id| table.columns().contains(id));
        if let Some(name) = name {
            return self.kb.find_table(name).ok().filter(has_all);
        }
        let mut tables = self.kb.legal_tables().filter(has_all);
        tables.next().filter(|_| tables.next().is_none())
    }

    /// The change that some steps make.
    pub fn change_of(self, mut steps: Vec<Step>) -> Change {
        if let [_] = steps[..]
            && let Some(Step { table, action, sheet }) = steps.pop()
        {
            let table = table.map(|name| Target::new(&name).expect("it was a name"));
            return Change::Examples { table, action, sheet };
        }
        Change::Apply {
            schema: None,
            constraints: None,
            models: Vec::new(),
            steps: self.in_turn(steps),
        }
    }

    /// No replacement undoes an addition, an example meets the tables and prohibitions that come with it, and no
    /// withdrawal comes before its rows. Of the files that name no table, the widest are the examples.
    pub(super) fn in_turn(self, mut steps: Vec<Step>) -> Vec<Step> {
        // The files that replace one table do so together.
        let mut replaced = foldhash::HashSet::default();
        for step in steps.iter_mut().filter(|step| step.action == Action::Replace) {
            if step
                .table
                .as_ref()
                .is_some_and(|table| !replaced.insert(revisor_rules::spelling::fold(table)))
            {
                step.action = Action::Add;
            }
        }
        steps.sort_by_key(|step| match step.action {
            Action::Replace => (0, 0),
            Action::Add if step.table.is_none() => (3, step.sheet.columns.len()),
            Action::Add if !self.is_forbidden(step.table.as_deref()) => (1, 0),
            Action::Add | Action::Forbid => (2, 0),
            Action::Withdraw => (4, 0),
        });
        steps
    }
}
