//! What a customer has chosen so far, and checking a whole variant against the tables.

use serde::{Deserialize, Serialize};

use crate::quote::{quoted, quoted_list};
use crate::{Attribute, AttributeId, Fault, Faults, Kb, Restriction, ValueId};

/// Stands for a text that is not in the domain. No set holds it, so nothing fits.
pub(crate) const UNKNOWN: ValueId = ValueId(u32::MAX);

/// At most one value for each attribute of a kb.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Choices(Vec<Option<ValueId>>);

/// A chosen value that is not in its attribute's domain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Unknown {
    pub attribute: String,
    pub value: String,
    pub nearest: Option<String>,
}

impl Unknown {
    pub(crate) fn new(attribute: &Attribute, text: &str) -> Self {
        Self { attribute: attribute.name().into(), value: text.into(), nearest: None }
    }

    /// Fills in `nearest` for the first few. Each takes a look at a whole domain.
    pub fn suggest<'a>(kb: &Kb, unknown: impl IntoIterator<Item = &'a mut Self>) {
        for Self { attribute, value, nearest } in unknown.into_iter().take(Faults::MOST) {
            crate::interrupt::point();
            let found = kb.attribute_id(attribute).and_then(|id| kb.attribute(id).nearest(value));
            *nearest = found.map(str::to_owned);
        }
    }
}

impl Choices {
    pub fn none(kb: &Kb) -> Self {
        Self(vec![None; kb.attribute_count()])
    }

    /// An unknown attribute is an error. An unknown value is a choice that nothing fits, for
    /// which [`Unknown::suggest`] finds the nearest.
    pub fn new<'a>(
        kb: &Kb,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(Self, Vec<Unknown>), Fault> {
        let mut choices = Self::none(kb);
        let mut unknown = Vec::new();
        for (name, text) in pairs {
            let id = kb.find_attribute(name)?;
            let attribute = kb.attribute(id);
            let value = attribute.find(text).unwrap_or_else(|| {
                unknown.push(Unknown::new(attribute, text));
                UNKNOWN
            });
            if choices.0[id.index()].replace(value).is_some_and(|other| other != value) {
                return Err(Fault::new(format!(
                    "{} is given two values",
                    quoted(attribute.name())
                )));
            }
        }
        Ok((choices, unknown))
    }

    /// The choices that one row of a table makes.
    pub fn of_row(kb: &Kb, columns: &[AttributeId], row: &[ValueId]) -> Self {
        let mut choices = Self::none(kb);
        columns.iter().zip(row).for_each(|(id, value)| choices.set(*id, Some(*value)));
        choices
    }

    #[inline]
    pub fn get(&self, attribute: AttributeId) -> Option<ValueId> {
        self.0.get(attribute.index()).copied().flatten()
    }

    /// Its values of these attributes, if it has them all.
    #[inline]
    pub fn row<R: FromIterator<ValueId>>(&self, columns: &[AttributeId]) -> Option<R> {
        columns.iter().map(|id| self.get(*id)).collect()
    }

    /// Whether it is a whole variant that is legal as an exception.
    pub fn is_admitted(&self, kb: &Kb) -> bool {
        kb.admitted().is_some_and(|table| {
            self.row(table.columns()).is_some_and(|row: Vec<_>| table.contains(&row))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    pub fn set(&mut self, attribute: AttributeId, value: Option<ValueId>) {
        self.0[attribute.index()] = value;
    }

    /// Each choice, in the order of the questions.
    pub fn iter<'a>(&'a self, kb: &'a Kb) -> impl Iterator<Item = (AttributeId, ValueId)> + 'a {
        kb.questions().iter().filter_map(|id| Some((*id, self.get(*id)?)))
    }

    /// The chosen values in text, without those that are unknown.
    pub fn spelled<'a>(&'a self, kb: &'a Kb) -> impl Iterator<Item = (&'a str, &'a str)> + 'a {
        let known = self.iter(kb).filter(|(_, value)| *value != UNKNOWN);
        known.map(|(id, value)| (kb.attribute(id).name(), kb.attribute(id).text(value)))
    }

    /// What rules a whole variant out.
    pub fn violated<'a>(&self, kb: &'a Kb) -> Result<Vec<Restriction<'a>>, Fault> {
        let broken = self.broken(kb)?;
        Ok(if !broken.is_empty() && self.is_admitted(kb) { Vec::new() } else { broken })
    }

    /// What a whole variant violates or, if it is admitted, waives.
    pub fn broken<'a>(&self, kb: &'a Kb) -> Result<Vec<Restriction<'a>>, Fault> {
        let open = || kb.questions().iter().filter(|id| self.get(**id).is_none());
        if open().next().is_some() {
            let names = quoted_list(open().map(|id| kb.attribute(*id).name()));
            let fault = Fault::new(format!("the variant has no value for {names}"));
            return Err(fault.hint("`options` tells whether a partial choice can be completed"));
        }
        Ok(kb
            .restrictions()
            .filter(|restriction| restriction.is_violated_by(self) == Some(true))
            .collect())
    }
}
