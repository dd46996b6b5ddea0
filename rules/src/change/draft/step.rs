//! One file, or several as one change.

use std::sync::Arc;

use super::background::relation_of;
use super::read::Reading;
use super::target::Target;
use super::{Action, Draft};
use crate::cell::{Cell, parse_name};
use crate::induce::Watch;
use crate::{AttributeId, Fault, Faults, Inducer, Schema, Sheet, TableKind};

/// A file, and what is to be done with it.
#[derive(Clone, Debug)]
pub struct Step {
    pub table: Option<String>,
    pub action: Action,
    pub sheet: Sheet,
}

impl Draft {
    /// Changes the named table or, without a name, the one that has the sheet's columns. A sheet that
    /// has every attribute, and no table's columns, holds examples.
    pub fn change(
        mut self,
        table: Option<&str>,
        action: Action,
        mut sheet: Sheet,
    ) -> Result<Self, Faults> {
        if let Some(name) = table.and_then(relation_of) {
            self.change_background(name, action, &sheet)?;
            return Ok(self);
        }
        let file = sheet.file.clone();
        let in_file = |faults: Faults| faults.in_file(file.as_deref());
        let is_prohibition = self.is_prohibition(table, action);
        let given = self
            .read_header(&mut sheet, is_prohibition || action == Action::Withdraw)
            .map_err(in_file)?;
        let target = self.target(table, &given, action).map_err(|fault| in_file(fault.into()))?;
        let reading = self.read_cells(sheet, given, reading_action(action, is_prohibition))?;
        self.carry_out(target, action, reading)?;
        self.checked()
    }

    /// Takes a schema and then the steps in turn. A `*` has the values that any of them brings.
    pub fn apply(
        mut self,
        schema: Option<Schema>,
        steps: Vec<Step>,
        inducer: Inducer,
    ) -> Result<Self, Faults> {
        if let Some(schema) = schema {
            let declared = self.take_schema(schema).and_then(|()| self.respell());
            declared.map_err(|faults| faults.in_file(Some("schema.toml")))?;
            self.do_constraints_bind = true;
        }
        for step in &steps {
            if let Some(name) = step.table.as_deref().and_then(relation_of) {
                self.change_background(name, step.action, &step.sheet)?;
            }
        }
        let steps =
            steps.into_iter().filter(|step| step.table.as_deref().and_then(relation_of).is_none());
        let mut readings: Vec<_> = steps.enumerate().collect();
        readings.sort_by_key(|(_, step)| {
            step.action == Action::Withdraw
                || self.is_prohibition(step.table.as_deref(), step.action)
        });
        let mut read = Vec::new();
        let mut faults = Faults::default();
        for (place, Step { table, action, mut sheet }) in readings {
            let file = sheet.file.clone();
            let is_prohibition = self.is_prohibition(table.as_deref(), action);
            let given = self.read_header(&mut sheet, is_prohibition || action == Action::Withdraw);
            match given.and_then(|given| {
                self.read_cells(sheet, given, reading_action(action, is_prohibition))
            }) {
                Ok(reading) => read.push((place, table, action, reading)),
                Err(more) => faults.extend([more.in_file(file.as_deref())]),
            }
        }
        faults.or(())?;
        read.sort_by_key(|(place, ..)| *place);
        for (_, table, action, reading) in read {
            // A step may need the table that the one before it has made.
            self.catch_up(inducer, &Watch::default())
                .map_err(|error| Fault::new(error.to_string()))?;
            let target = self.target(table.as_deref(), &reading.columns, action);
            self.carry_out(target.map_err(|fault| reading.sheet.refusal(fault))?, action, reading)?;
        }
        self.checked()
    }

    /// Adds the rows that were proposed for some cases. The schema gets those of their values that it lacks.
    pub fn generalize(mut self, steps: Vec<Step>, inducer: Inducer) -> Result<Self, Faults> {
        let mut schema = self.kb.schema().clone();
        for column in steps.iter().flat_map(|step| &step.sheet.columns) {
            let attribute = self.kb.attribute(self.kb.find_attribute(&parse_name(&column.name))?);
            let declared =
                schema.attributes.get_mut(attribute.name()).and_then(|own| own.values.as_mut());
            let Some(declared) = declared else { continue };
            for cell in &column.texts {
                let Ok(Cell::Values(texts)) = Cell::parse(cell) else { continue };
                for text in texts {
                    if attribute.find(&text).is_none()
                        && !declared.iter().any(|value| *value == text)
                    {
                        self.check_text(&text)?;
                        declared.push(text.into_owned());
                    }
                }
            }
        }
        self.set_schema(schema);
        self.apply(None, steps, inducer)
    }

    fn carry_out(
        &mut self,
        target: Target,
        action: Action,
        reading: Reading,
    ) -> Result<(), Faults> {
        let file = reading.sheet.file.clone();
        let columns = match &target {
            Target::Table(name, _) => self.column_order(name, &reading.columns),
            Target::Product => self.exception_columns(),
        };
        let any = |id| self.kb.attribute(id).domain().union(&self.spelled(id));
        let lines = self.lines(reading, &columns, any)?;
        if matches!(target, Target::Product) {
            self.lower()?;
        }
        let done = match (target, action) {
            (Target::Table(name, kind), _) => {
                self.change_table(name, kind, columns, action, lines.given)
            }
            (Target::Product, Action::Withdraw) => self.withdraw_examples(&columns, lines.given),
            (Target::Product, _) => self.add_examples(&columns, &lines, file.as_deref()),
        };
        done.map_err(|fault| Faults::from(fault).in_file(file.as_deref()))
    }

    /// The later change wins, so it also takes back the exceptions that it speaks against.
    fn change_table(
        &mut self,
        name: Arc<str>,
        kind: TableKind,
        columns: Arc<[AttributeId]>,
        action: Action,
        given: crate::sets::Given,
    ) -> Result<(), Fault> {
        let old = self.kb.table(&name).filter(|old| old.has_columns(&columns)).cloned();
        let action = if action == Action::Forbid { Action::Add } else { action };
        match (action, kind.forbids(), &old) {
            (Action::Withdraw, false, _) | (Action::Add, true, _) => {
                self.take_back(&columns, &given)?
            }
            (Action::Replace, ..) | (_, _, None) => self.binding.push((name.clone(), old)),
            _ => {}
        }
        self.put(name, kind, columns, action, given)
    }
}

/// A prohibition brings no value, however it comes.
fn reading_action(action: Action, is_prohibition: bool) -> Action {
    if is_prohibition && action != Action::Withdraw { Action::Forbid } else { action }
}
