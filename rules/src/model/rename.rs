//! Another name for an attribute or a value. It keeps its number, so no rule and no plan changes.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::cell::Cell;
use crate::quote::quoted;
use crate::{Declaration, Schema};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Rename {
    pub attribute: String,
    /// Without it, the attribute itself is renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    pub to: String,
}

impl Rename {
    pub fn inverse(&self) -> Self {
        let Self { attribute, value, to } = self.clone();
        match value {
            Some(value) => Self { attribute, value: Some(to), to: value },
            None => Self { attribute: to, value: None, to: attribute },
        }
    }

    pub fn is_idle(&self) -> bool {
        *self.value.as_ref().unwrap_or(&self.attribute) == self.to
    }

    /// The same rename, in the names that hold after a later one.
    pub fn after(mut self, later: &Self) -> Self {
        match (&self.value, &later.value) {
            (Some(_), None) if self.attribute == later.attribute => {
                self.attribute.clone_from(&later.to)
            }
            (None, None) if self.to == later.attribute => self.to.clone_from(&later.to),
            (Some(_), Some(value)) if self.attribute == later.attribute && self.to == *value => {
                self.to.clone_from(&later.to);
            }
            _ => {}
        }
        self
    }

    pub(super) fn in_schema(&self, schema: &Schema) -> Schema {
        let mut attributes = schema.attributes.clone();
        match (&self.value, attributes.get_mut(&self.attribute)) {
            (_, None) => {}
            (None, Some(_)) => rename_key(&mut attributes, &self.attribute, &self.to),
            (Some(value), Some(declaration)) => self.in_declaration(value, declaration),
        }
        let mut files = schema.files.clone();
        for settings in files.values_mut().filter(|_| self.value.is_none()) {
            settings.rename_attribute(&self.attribute, &self.to);
        }
        Schema { attributes, files }
    }

    fn in_declaration(&self, old: &str, declaration: &mut Declaration) {
        for value in declaration.values.iter_mut().flatten().filter(|value| *value == old) {
            value.clone_from(&self.to);
        }
        rename_key(&mut declaration.aliases, old, &self.to);
        declaration.labels.values_mut().for_each(|labels| rename_key(labels, old, &self.to));
        let chosen = declaration
            .default
            .iter_mut()
            .chain(&mut declaration.assume)
            .map(|literal| &mut literal.0);
        for value in
            declaration.groups.values_mut().flatten().chain(chosen).filter(|value| *value == old)
        {
            value.clone_from(&self.to);
        }
        declaration
            .aliases
            .values_mut()
            .for_each(|aliases| aliases.retain(|alias| *alias != self.to));
        let (values, is_negated) = match declaration.empty.as_deref().map(Cell::parse) {
            Some(Ok(Cell::Values(values))) => (values, false),
            Some(Ok(Cell::Not(values))) => (values, true),
            _ => return,
        };
        if values.iter().any(|value| value == old) {
            let cell = Cell::write(
                values.iter().map(|value| if value == old { self.to.as_str() } else { value }),
            );
            declaration.empty = Some(if is_negated { format!("not({cell})") } else { cell });
        }
    }
}

pub(super) fn rename_key<T>(map: &mut IndexMap<String, T>, old: &str, new: &str) {
    if let Some((place, _, entry)) = map.shift_remove_full(old) {
        map.shift_insert(place, new.to_owned(), entry);
    }
}

impl fmt::Display for Rename {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [attribute, to] = [&self.attribute, &self.to].map(|text| quoted(text));
        match &self.value {
            Some(value) => write!(f, "{} of {attribute} is now {to}", quoted(value)),
            None => write!(f, "the attribute {attribute} is now {to}"),
        }
    }
}
