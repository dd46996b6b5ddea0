//! Understands a sheet: the attribute of each column, and the values of each text.

use super::column::Content;
use super::{Action, Draft, Spellings};
use crate::cell::{FORBIDDEN_MARK, parse_name};
use crate::quote::quoted;
use crate::spelling::alike;
use crate::{AttributeId, Column, Fault, Faults, Sheet};

/// A sheet whose texts are understood.
pub(super) struct Reading {
    pub columns: Vec<AttributeId>,
    /// For each column and text.
    pub contents: Vec<Vec<Content>>,
    pub sheet: Sheet,
}

impl Draft {
    /// The attribute that each column names. A name that is new becomes one. A file that makes
    /// nothing legal may have the column that marks rows as forbidden, and loses it.
    pub(super) fn read_header(
        &mut self,
        sheet: &mut Sheet,
        may_be_marked: bool,
    ) -> Result<Vec<AttributeId>, Faults> {
        let mark = sheet.columns.iter().position(|column| column.name.trim() == FORBIDDEN_MARK);
        match mark {
            Some(place) if may_be_marked => drop(sheet.remove_column(place)),
            Some(_) => {
                let fault = Fault::new(format!(
                    "its column `{FORBIDDEN_MARK}` says that it lists the combinations that are not legal"
                ));
                return Err(fault
                    .hint("send it with `forbid` or `withdraw`, or name it `NAME.forbidden.csv`")
                    .into());
            }
            None => {}
        }
        // Whole variants may be wider than a table.
        self.check_width(sheet.columns.len(), self.limits.columns.max(self.limits.attributes))?;
        for note in &sheet.notes {
            self.note(
                sheet
                    .file
                    .as_ref()
                    .map_or_else(|| note.clone(), |file| format!("in {}, {note}", quoted(file))),
            );
        }
        let mut columns = Vec::new();
        let mut seen = foldhash::HashSet::default();
        let mut faults = Faults::default();
        for (place, column) in sheet.columns.iter().enumerate() {
            let name = parse_name(&column.name);
            if let Err(fault) = self.check_text(&name) {
                faults.push(Fault::new(format!(
                    "the name of column {}: {}",
                    place + 1,
                    fault.cause
                )));
                continue;
            }
            let id =
                self.attribute_named(&name).map_err(|fault| Faults::from(fault.column(&name)))?;
            if !seen.insert(id) {
                faults.push(Fault::new("the header names it twice").column(&name));
            }
            columns.push(id);
        }
        faults.or(columns)
    }

    fn attribute_named(&mut self, name: &str) -> Result<AttributeId, Fault> {
        let declared = &self.kb.schema().attributes;
        let mut not_yet_asked =
            declared.keys().chain(&self.new_names).filter(|other| alike(other, name));
        let known = match self.kb.attribute_id(name).filter(|_| self.spellings == Spellings::Kept) {
            Some(id) => Some(self.kb.attribute(id).name()),
            None if declared.contains_key(name) => Some(name),
            None => match [not_yet_asked.next(), not_yet_asked.next()] {
                [Some(one), Some(other)] => {
                    return Err(Fault::new(format!(
                        "it could be {} or {}",
                        quoted(one),
                        quoted(other)
                    )));
                }
                [only, _] => only.map(String::as_str),
            },
        };
        let Some(known) = known.map(str::to_owned) else {
            self.new_names.push(name.to_owned());
            return Ok(self.kb.intern_attribute(name));
        };
        if known != name {
            self.note(format!("the name {} was read as {}", quoted(name), quoted(&known)));
        }
        Ok(self.kb.intern_attribute(&known))
    }

    pub(super) fn read_cells(
        &mut self,
        sheet: Sheet,
        columns: Vec<AttributeId>,
        action: Action,
    ) -> Result<Reading, Faults> {
        let read = |(id, column): (&AttributeId, &Column)| self.read_column(*id, column, action);
        let results: Vec<_> = columns.iter().zip(&sheet.columns).map(read).collect();
        sheet.check_cells(|column, text| results[column][text].as_ref().err().cloned())?;
        let contents =
            results.into_iter().map(|texts| texts.into_iter().flatten().collect()).collect();
        Ok(Reading { columns, contents, sheet })
    }
}
