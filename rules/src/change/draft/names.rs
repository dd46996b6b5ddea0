//! A new value that is like another, and new names.

use super::{Action, Draft};
use crate::formula::{self, Named};
use crate::model::Meaning;
use crate::quote::quoted;
use crate::sets::Given;
use crate::spelling::{alike, tidy};
use crate::{AttributeId, Edit, Fault, Faults, Rename, ValueId, ValueSet};

impl Draft {
    /// Adds a value that is legal exactly where `like` is.
    pub fn add_value(mut self, attribute: &str, value: &str, like: &str) -> Result<Self, Faults> {
        let id = self.find_editable(attribute)?;
        let model = self.find_value(id, like)?;
        let text = self.new_text(id, value)?;
        self.check_copyable(id)?;
        let is_forbidden = |value| {
            self.kb.is_named_as_forbidden(id, value)
                && !self.kb.attribute(id).domain().contains(value)
        };
        let text = match self.kb.attribute(id).meaning(&text, is_forbidden) {
            Meaning::Known(value) | Meaning::Respelled(value) if is_forbidden(value) => {
                let text = self.kb.attribute(id).text(value).to_owned();
                self.note(format!(
                    "a prohibition names {} already, and still holds",
                    quoted(&text)
                ));
                text
            }
            _ => {
                self.check_new_value(id, &text, None)?;
                text
            }
        };
        let mut schema = self.kb.schema().clone();
        let attribute = self.kb.attribute(id);
        if let Some(declaration) = schema.attributes.get_mut(attribute.name()) {
            let lists = declaration.values.iter_mut().chain(declaration.groups.values_mut());
            lists
                .filter(|list| list.iter().any(|own| own == attribute.text(model)))
                .for_each(|list| list.push(text.clone()));
        }
        let formulas = self.formulas_with_twin(id, model, &text);
        self.set_schema(schema);
        self.set_formulas(formulas);
        let new = self.kb.intern_value(id, &text);
        self.spelled.entry(id).or_default().insert(new);
        let new = ValueSet::one(new);
        for table in self.before.clone().tables() {
            let Some(column) = table.columns().iter().position(|own| *own == id) else { continue };
            let lines = table.lines_within(&[(column, ValueSet::one(model))]).to_rules();
            let lines = lines.iter().map(|line| line.with(column, new.clone())).collect();
            let given = Given::of_rules(table.columns().len(), crate::filter::conjunctive(lines));
            self.revise(
                table.name().into(),
                table.kind(),
                table.columns().into(),
                Action::Add,
                &given,
            )?;
        }
        self.checked()
    }

    /// A new number or date gets its one spelling.
    fn new_text(&self, id: AttributeId, text: &str) -> Result<String, Fault> {
        let attribute = self.kb.attribute(id);
        let text = tidy(text);
        let Some(scale) = attribute.scale() else { return Ok(text.into_owned()) };
        if attribute.is_grid() {
            let fault = Fault::new(format!(
                "{} has every value of its grid already",
                quoted(attribute.name())
            ));
            return Err(
                fault.hint("change `min` or `max` in schema.toml, and add rows for the new range")
            );
        }
        let amount = scale.amount(&text)?;
        scale.check_value(amount).map(|()| scale.write(amount))
    }

    /// A formula that compares or calculates tells any two values apart.
    fn check_copyable(&self, id: AttributeId) -> Result<(), Fault> {
        let attribute = self.kb.attribute(id);
        let has_ranges = attribute.groups().any(|(name, _)| {
            attribute.group_selection(name).is_some_and(|own| !own.ranges.is_empty())
        });
        let tells_apart = |mention: &formula::Mention| {
            mention.attribute == id
                && (mention.named == Named::Attribute { is_compared: true }
                    || mention.named == Named::Group && has_ranges)
        };
        let Some(constraint) =
            self.kb.constraints().find(|own| own.mentions().iter().any(tells_apart))
        else {
            return Ok(());
        };
        let [name, attribute] = [constraint.name(), attribute.name()].map(quoted);
        let fault = Fault::new(format!(
            "constraint {name} compares {attribute}, so a new value cannot be just like another"
        ));
        Err(fault
            .hint("declare it in schema.toml if the values are listed there, and add its rows"))
    }

    /// Each names the twin wherever it names the model.
    fn formulas_with_twin(&self, id: AttributeId, model: ValueId, twin: &str) -> crate::Formulas {
        let written =
            |text: &str| formula::written_value(text, self.kb.attribute_id(text).is_some());
        let twin = written(twin);
        let with_twin = |mention: &formula::Mention, typed: &str| match mention.named {
            _ if mention.attribute != id => None,
            Named::Value { value, is_listed: true } if value == model => {
                Some(format!("{typed}, {twin}"))
            }
            Named::Value { value, .. } if value == model => Some(format!("({typed}, {twin})")),
            Named::Flag(value) if value == model => Some(format!(
                "({typed} in ({}, {twin}))",
                written(self.kb.attribute(id).text(model))
            )),
            _ => None,
        };
        self.kb.constraints().map(|own| (own.name(), own.rewritten(with_twin))).collect()
    }

    /// Renames an attribute or, if one is given, its value.
    pub fn rename(
        mut self,
        attribute: &str,
        value: Option<&str>,
        to: &str,
    ) -> Result<Self, Faults> {
        let id = self.find_editable(attribute)?;
        let value = value.map(|text| self.find_value(id, text)).transpose()?;
        let to = tidy(to).into_owned();
        let attribute = self.kb.attribute(id);
        if to == value.map_or(attribute.name(), |value| attribute.text(value)) {
            return Ok(self);
        }
        match value {
            Some(_) if attribute.scale().is_some() => {
                let fault = Fault::new(format!(
                    "the values of {} are amounts, and have no other name",
                    quoted(attribute.name())
                ));
                return Err(fault.hint("give one a label or an alias in schema.toml").into());
            }
            Some(value) => self.check_new_value(id, &to, Some(value))?,
            None => self.check_new_attribute(id, &to)?,
        }
        let value = value.map(|value| attribute.text(value).to_owned());
        let rename = Rename { attribute: attribute.name().to_owned(), value, to };
        self.kb.rename(&rename).map_err(Fault::new)?;
        self.edits.push(Edit::Rename(rename));
        Ok(self)
    }

    /// Makes those of some renames that fit the kb, as on the way back to an old version.
    pub fn follow_renames(mut self, renames: &[Rename]) -> Self {
        for rename in renames {
            if self.kb.rename(rename).is_ok() {
                self.edits.push(Edit::Rename(rename.clone()));
            }
        }
        self
    }

    /// The next version of its model would undo whatever is done to a feature here.
    fn find_editable(&self, name: &str) -> Result<AttributeId, Fault> {
        let id = self.kb.find_attribute(name)?;
        let Some(file) = self.kb.attribute(id).models().first() else { return Ok(id) };
        let fault = Fault::new(format!("{} is a feature of {}", quoted(name), quoted(file)));
        Err(fault
            .hint("rename it there and send the model again, or give it a `label` in schema.toml"))
    }

    fn find_value(&self, id: AttributeId, text: &str) -> Result<ValueId, Fault> {
        let attribute = self.kb.attribute(id);
        attribute.find(text).ok_or_else(|| match attribute.group_selection(text) {
            Some(_) => Fault::new(format!("{} is a group, and no value", quoted(text)))
                .hint("change groups in schema.toml"),
            None => attribute.unknown(text).did_you_mean(attribute.nearest(text)),
        })
    }

    /// `own` is the value that is to get this text, and may be spelled much like it.
    fn check_new_value(
        &self,
        id: AttributeId,
        text: &str,
        own: Option<ValueId>,
    ) -> Result<(), Fault> {
        self.check_text(text)
            .map_err(|fault| Fault { cause: format!("the new value: {}", fault.cause), ..fault })?;
        let attribute = self.kb.attribute(id);
        if attribute.group_selection(text).is_some() {
            return Err(Fault::new(format!(
                "{} is a group of {}",
                quoted(text),
                quoted(attribute.name())
            )));
        }
        let is_known = |value| {
            Some(value) != own
                && (attribute.domain().contains(value)
                    || attribute.is_declared(value)
                    || self.kb.is_named_as_forbidden(id, value))
        };
        let other = match attribute.meaning(text, is_known) {
            Meaning::Known(other) | Meaning::Respelled(other) | Meaning::Doubtful(other, _) => {
                other
            }
            Meaning::New => return Ok(()),
        };
        let [name, known] = [attribute.name(), attribute.text(other)].map(quoted);
        match own {
            Some(own) if own == other => Ok(()),
            _ if !attribute.domain().contains(other) => {
                let fault = Fault::new(format!(
                    "the schema or a prohibition still names {known} of {name}"
                ));
                Err(fault.hint("take it out there first"))
            }
            Some(_) => Err(Fault::new(format!("{name} has the value {known} already"))
                .hint("to merge two values, make one an alias of the other in schema.toml")),
            None if !alike(text, attribute.text(other)) => {
                Err(Fault::new(format!("{} already means {known} of {name}", quoted(text))))
            }
            None => Err(Fault::new(format!("{name} has the value {known} already"))),
        }
    }

    fn check_new_attribute(&self, id: AttributeId, name: &str) -> Result<(), Fault> {
        self.check_text(name)
            .map_err(|fault| Fault { cause: format!("the new name: {}", fault.cause), ..fault })?;
        let own = self.kb.attribute(id).name();
        let is_declared =
            self.kb.schema().attributes.keys().any(|other| other != own && alike(other, name));
        if is_declared || self.kb.attribute_id(name).is_some_and(|other| other != id) {
            return Err(Fault::new(format!("there is an attribute {} already", quoted(name))));
        }
        Ok(())
    }
}
