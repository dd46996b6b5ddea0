//! What a customer has chosen so far, and checking a whole variant against the tables.

use serde::{Deserialize, Serialize};

use crate::quote::{quoted, quoted_list};
use crate::{Attribute, AttributeId, Fault, Faults, Kb, Restriction, TODAY, ValueId, ValueSet};

/// Stands for a text that is not in the domain. No set holds it, so nothing fits.
pub(crate) const UNKNOWN: ValueId = ValueId(u32::MAX);

/// For each attribute of a kb: one value, a range of values that are all acceptable, or nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Choices {
    values: Vec<Option<ValueId>>,
    /// By rising attribute. Each has several values, and its attribute has none in `values`.
    ranges: Vec<(AttributeId, ValueSet)>,
    /// For the choices that miss their grid, the nearest points. A repair starts from those.
    misses: Vec<(AttributeId, ValueId)>,
}

/// A chosen value that is not in its attribute's domain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Unknown {
    pub attribute: String,
    pub value: String,
    pub nearest: Option<String>,
    /// Why it is none, where there is more to say: it is off the grid, has another unit, or stands for several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Unknown {
    pub(crate) fn new(attribute: &Attribute, text: &str) -> Self {
        let is_plain = attribute.scale().is_none() && attribute.group_selection(text).is_none();
        let cause = (!is_plain).then(|| match attribute.choice(text) {
            Ok(_) => {
                Some(format!("{} is a range or a group, where one value is needed", quoted(text)))
            }
            Err(fault) => (fault != attribute.unknown(text)).then(|| fault.to_string()),
        });
        Self {
            attribute: attribute.name().into(),
            value: text.into(),
            nearest: None,
            cause: cause.flatten(),
        }
    }

    /// Fills in `nearest` for the first few. Each takes a look at a whole domain.
    pub fn suggest<'a>(kb: &Kb, unknown: impl IntoIterator<Item = &'a mut Self>) {
        for Self { attribute, value, nearest, .. } in unknown.into_iter().take(Faults::MOST) {
            crate::interrupt::point();
            let found = kb.attribute_id(attribute).and_then(|id| kb.attribute(id).nearest(value));
            *nearest = found.map(str::to_owned);
        }
    }
}

impl Choices {
    pub fn none(kb: &Kb) -> Self {
        Self { values: vec![None; kb.attribute_count()], ..Self::default() }
    }

    /// An unknown attribute is an error. An unknown value is a choice that nothing fits, for
    /// which [`Unknown::suggest`] finds the nearest.
    pub fn new<'a>(
        kb: &Kb,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(Self, Vec<Unknown>), Fault> {
        Self::read(kb, pairs, false)
    }

    /// The same, where a choice may also be a range, a group or whatever else a cell can say.
    pub fn with_ranges<'a>(
        kb: &Kb,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(Self, Vec<Unknown>), Fault> {
        Self::read(kb, pairs, true)
    }

    #[inline]
    fn read<'a>(
        kb: &Kb,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
        takes_ranges: bool,
    ) -> Result<(Self, Vec<Unknown>), Fault> {
        let mut choices = Self::none(kb);
        let mut unknown = Vec::new();
        for (name, text) in pairs {
            let id = kb.find_attribute(name)?;
            let attribute = kb.attribute(id);
            let earlier = choices.wanted(id);
            if let Some(value) = attribute.find(text) {
                choices.set(id, Some(value));
            } else if takes_ranges && let Ok(set) = attribute.choice(text) {
                choices.set_range(id, set);
            } else {
                unknown.push(Unknown::new(attribute, text));
                choices.set(id, Some(UNKNOWN));
                choices.misses.extend(attribute.nearest_point(text).map(|point| (id, point)));
            }
            if earlier.is_some() && earlier != choices.wanted(id) {
                return Err(Fault::new(format!(
                    "{} is given two values",
                    quoted(attribute.name())
                )));
            }
        }
        Ok((choices, unknown))
    }

    /// Makes the choices that the schema assumes where none is made, and returns their attributes.
    pub fn assume(
        &mut self,
        kb: &Kb,
        today: impl Fn() -> jiff::civil::Date,
        unknown: &mut Vec<Unknown>,
    ) -> Vec<AttributeId> {
        let open: Vec<AttributeId> =
            kb.assuming().iter().copied().filter(|id| self.wanted(*id).is_none()).collect();
        for id in &open {
            let attribute = kb.attribute(*id);
            let is_date = attribute.scale().is_some_and(|scale| scale.is_date);
            let text = match attribute.declaration().and_then(|own| own.assume.as_ref()) {
                Some(assumed) if !is_date || assumed.0 != TODAY => assumed.0.clone(),
                _ => today().to_string(),
            };
            // With steps of a week, today belongs to the week that has begun.
            let day = attribute
                .scale()
                .filter(|_| is_date)
                .and_then(|scale| scale.grid?.last_up_to(scale.read_back(&text)?));
            let value = day.or_else(|| attribute.find(&text));
            unknown.extend(value.is_none().then(|| Unknown::new(attribute, &text)));
            self.set(*id, value.or(Some(UNKNOWN)));
        }
        open
    }

    /// The choices that one row of a table makes.
    pub fn of_row(kb: &Kb, columns: &[AttributeId], row: &[ValueId]) -> Self {
        let mut choices = Self::none(kb);
        columns.iter().zip(row).for_each(|(id, value)| choices.set(*id, Some(*value)));
        choices
    }

    /// Any row of a rule is acceptable.
    pub fn of_rule(kb: &Kb, columns: &[AttributeId], rule: &crate::Rule) -> Self {
        let mut choices = Self::none(kb);
        columns.iter().zip(rule.iter()).for_each(|(id, set)| choices.set_range(*id, set.clone()));
        choices
    }

    /// `None` for an attribute that is open, or has a range.
    #[inline]
    pub fn get(&self, attribute: AttributeId) -> Option<ValueId> {
        self.values.get(attribute.index()).copied().flatten()
    }

    #[inline]
    pub fn range(&self, attribute: AttributeId) -> Option<&ValueSet> {
        let place = self.ranges.binary_search_by_key(&attribute, |(id, _)| *id).ok()?;
        Some(&self.ranges[place].1)
    }

    /// By attribute.
    pub(crate) fn singles(&self) -> &[Option<ValueId>] {
        &self.values
    }

    pub(crate) fn ranges(&self) -> &[(AttributeId, ValueSet)] {
        &self.ranges
    }

    /// Its one value, or its range.
    #[inline]
    pub fn wanted(&self, attribute: AttributeId) -> Option<ValueSet> {
        self.get(attribute).map(ValueSet::one).or_else(|| self.range(attribute).cloned())
    }

    /// What is wanted or, if that misses its grid, the nearest point.
    pub(crate) fn aim(&self, attribute: AttributeId) -> Option<ValueSet> {
        let miss = self.misses.iter().find(|(id, _)| *id == attribute);
        miss.map(|(_, point)| ValueSet::one(*point)).or_else(|| self.wanted(attribute))
    }

    /// Whether one of some values of an attribute is acceptable.
    #[inline]
    pub(crate) fn accepts(&self, attribute: AttributeId, values: &ValueSet) -> bool {
        match self.get(attribute) {
            Some(chosen) => values.contains(chosen),
            None => self.range(attribute).is_none_or(|range| range.meets(values)),
        }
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
        self.ranges.is_empty() && self.values.iter().all(Option::is_none)
    }

    #[inline]
    pub fn set(&mut self, attribute: AttributeId, value: Option<ValueId>) {
        self.values[attribute.index()] = value;
        if !self.ranges.is_empty() {
            self.ranges.retain(|(id, _)| *id != attribute);
        }
        if !self.misses.is_empty() {
            self.misses.retain(|(id, _)| *id != attribute);
        }
    }

    /// Any of these values is acceptable. There must be some.
    pub fn set_range(&mut self, attribute: AttributeId, values: ValueSet) {
        self.set(attribute, values.first().filter(|_| values.len() == 1));
        if values.len() > 1 {
            let place = self.ranges.partition_point(|(id, _)| *id < attribute);
            self.ranges.insert(place, (attribute, values));
        }
    }

    /// The attributes that have a value or a range, in the order of the questions.
    pub fn attributes<'a>(&'a self, kb: &'a Kb) -> impl Iterator<Item = AttributeId> + 'a {
        kb.questions()
            .iter()
            .copied()
            .filter(|id| self.get(*id).is_some() || self.range(*id).is_some())
    }

    /// The same in no order.
    pub(crate) fn narrowed(&self) -> impl Iterator<Item = AttributeId> {
        let chosen = (0..).zip(&self.values).filter(|(_, value)| value.is_some());
        chosen.map(|(id, _)| AttributeId(id)).chain(self.ranges.iter().map(|(id, _)| *id))
    }

    /// Each choice of one value, in the order of the questions.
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
        let violated =
            kb.restrictions().filter(|restriction| restriction.is_violated_by(self) == Some(true));
        Ok(Restriction::one_of_each(violated))
    }
}
