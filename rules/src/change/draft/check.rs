//! The limits of a kb, and the agreement of its tables with its schema.

use foldhash::HashSet;

use super::Draft;
use crate::quote::{quoted, quoted_list};
use crate::{Edit, Fault, Faults, Table, TableKind};

impl Draft {
    pub(super) fn check_text(&self, text: &str) -> Result<(), Fault> {
        let most = self.limits.value_bytes;
        match text.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\t') || *c == '\u{fffd}')
        {
            _ if text.is_empty() => Err(Fault::new("it is empty")),
            _ if text.len() > most => {
                Err(Fault::new(format!("{} is over the limit of {most} bytes", quoted(text))))
            }
            Some(c) => Err(Fault::new(format!(
                "{} holds U+{:04X}, which is a sign of garbled text",
                quoted(text),
                c as u32
            ))
            .hint("export it again as UTF-8")),
            None => Ok(()),
        }
    }

    pub(super) fn check_size(&self, what: &str, size: usize, most: usize) -> Result<(), Fault> {
        if size <= most {
            Ok(())
        } else {
            Err(Fault::new(format!("it would make {size} {what}, and the limit is {most}")))
        }
    }

    pub(super) fn check_width(&self, found: usize, most: usize) -> Result<(), Fault> {
        if (1..=most).contains(&found) {
            return Ok(());
        }
        Err(Fault::new(format!(
            "it has {found} columns, and a table takes 1 to {}",
            self.limits.columns
        )))
    }

    /// A prohibition brings no values, so its attributes need theirs from elsewhere.
    pub(super) fn check_prohibitions(&self) -> Result<(), Fault> {
        for table in self.kb.tables().filter(|table| table.kind() == TableKind::Forbidden) {
            let has_values = |id: &&_| {
                self.kb.attribute(**id).is_closed()
                    || self.kb.legal_tables().any(|other| other.columns().contains(id))
            };
            if let Some(id) = table.columns().iter().find(|id| !has_values(id)) {
                let [table, name] = [table.name(), self.kb.attribute(*id).name()].map(quoted);
                let fault = Fault::new(format!(
                    "the forbidden table {table} has the attribute {name}, which would have no values"
                ));
                return Err(fault.hint("declare them in schema.toml, or remove that table"));
            }
        }
        Ok(())
    }

    /// What can only be judged once all parts of the draft are in.
    pub(super) fn checked(self) -> Result<Self, Faults> {
        let created = self.jobs.iter().filter(|job| self.kb.table(&job.name).is_none()).count();
        self.check_size("tables", self.kb.tables().len() + created, self.limits.tables)?;
        let columns = self.jobs.iter().flat_map(|job| job.columns.iter());
        let new_attributes: HashSet<_> = columns.filter(|id| !self.kb.is_asked(**id)).collect();
        let attributes = self.kb.questions().len() + new_attributes.len();
        self.check_size("attributes", attributes, self.limits.attributes)?;
        for id in self.spelled.keys().chain(self.kb.questions()) {
            let attribute = self.kb.attribute(*id);
            let values = attribute
                .domain()
                .len()
                .max(self.spelled.get(id).map_or(0, indexmap::IndexSet::len));
            if values > self.limits.values && !attribute.is_grid() {
                self.check_size(
                    &format!("values of {}", quoted(attribute.name())),
                    values,
                    self.limits.values,
                )?;
            }
        }
        let mut faults = Faults::default();
        let is_redeclared = self.edits.iter().any(|edit| matches!(edit, Edit::Declare(_)));
        let changed: HashSet<&str> = self.changes.iter().map(|change| &*change.table).collect();
        let stays = |table: &&Table| {
            (is_redeclared || changed.contains(table.name()))
                && table.kind() != TableKind::Withdrawn
                && self.jobs.iter().all(|job| *job.name != *table.name())
        };
        for table in self.kb.tables().filter(stays) {
            for (id, listed) in table.listed_by_attribute() {
                let attribute = self.kb.attribute(id);
                if attribute.is_closed() && !listed.is_subset(attribute.domain()) {
                    let strays = listed.difference(attribute.domain());
                    let cause = format!(
                        "table {} lists {}, which the schema does not declare",
                        quoted(table.name()),
                        quoted_list(attribute.spans(&strays))
                    );
                    faults.push(Fault::new(cause).column(attribute.name()).hint(
                        if is_redeclared {
                            "withdraw those rows first"
                        } else {
                            "declare it first"
                        },
                    ));
                }
            }
        }
        faults.or(self)
    }
}
