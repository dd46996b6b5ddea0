//! A new name keeps the number of its value or attribute, so no rule changes.

use std::sync::Arc;

use super::Kb;
use crate::{AttributeId, Rename, ValueId};

impl Kb {
    /// The names must be spelled exactly. After an error, nothing has changed.
    pub(crate) fn rename(&mut self, rename: &Rename) -> Result<(), &'static str> {
        let Rename { attribute: name, value, to } = rename;
        let id = self.by_name.get(name.as_str()).copied().filter(|id| self.is_asked(*id));
        let id = id.ok_or("no such attribute")?;
        self.check_formulas().map_err(|_| "a formula does not fit the attributes")?;
        let formulas = self.constraints.renamed(self, rename);
        match value {
            Some(text) => self.rename_value(id, text, to)?,
            None => self.rename_attribute(id, to)?,
        }
        // The order of the values may be another, even where the declaration is not.
        let schema = rename.in_schema(&self.schema);
        Arc::make_mut(&mut self.attributes[id.index()])
            .declare(schema.attributes.get(if value.is_some() { name } else { to }));
        self.settle_domain(id);
        self.declare(&schema);
        formulas.into_iter().for_each(|(name, formula)| self.constraints.set(name, Some(formula)));
        self.renames.push(Arc::new(rename.clone()));
        Ok(())
    }

    fn rename_value(&mut self, id: AttributeId, text: &str, to: &str) -> Result<(), &'static str> {
        let attribute = self.attribute(id);
        let is_used = |value: &ValueId| {
            attribute.domain().contains(*value)
                || attribute.is_declared(*value)
                || self.is_named_as_forbidden(id, *value)
        };
        let value = attribute
            .id(text)
            .filter(is_used)
            .filter(|_| !attribute.is_grid())
            .ok_or("no such value")?;
        if attribute.id(to).as_ref().is_some_and(is_used) {
            return Err("the new name is in use");
        }
        Arc::make_mut(&mut self.attributes[id.index()]).set_text(value, to);
        // Tests go by the texts of values.
        self.flatten_where(|table, program| {
            program
                .tests()
                .flat_map(|test| test.columns())
                .any(|column| table.columns()[*column] == id)
        });
        Ok(())
    }

    /// An attribute that has gone may still hold the new name, and gets the old one.
    fn rename_attribute(&mut self, id: AttributeId, to: &str) -> Result<(), &'static str> {
        let former = self.by_name.get(to).copied();
        if former.is_some_and(|former| self.is_asked(former))
            || self.schema.attributes.contains_key(to)
        {
            return Err("the new name is in use");
        }
        let old = Arc::<str>::from(self.attribute(id).name());
        let by_name = Arc::make_mut(&mut self.by_name);
        by_name.remove(&old);
        for (id, name) in
            [(id, Arc::from(to))].into_iter().chain(former.map(|former| (former, old)))
        {
            by_name.insert(name.clone(), id);
            Arc::make_mut(&mut self.attributes[id.index()]).set_name(name);
        }
        Ok(())
    }
}
