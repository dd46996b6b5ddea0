//! What a cell, a group or a choice says of an attribute's values. Some of it depends on which values there are.

use std::ops::Bound::{Excluded, Included};
use std::ops::RangeBounds;

use super::Meaning;
use super::scale::Amount;
use crate::cell::Cell;
use crate::quote::quoted;
use crate::spelling::{alike, nearest, tidy};
use crate::text::interval::Ends;
use crate::text::number::Decimal;
use crate::{Attribute, Fault, ValueId, ValueSet};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selection {
    pub values: ValueSet,
    /// Of an attribute whose numbers or dates are on no grid.
    pub ranges: Vec<Ends<Decimal>>,
}

impl Default for Selection {
    fn default() -> Self {
        ValueSet::EMPTY.into()
    }
}

impl From<ValueSet> for Selection {
    fn from(values: ValueSet) -> Self {
        Self { values, ranges: Vec::new() }
    }
}

impl Selection {
    pub fn union_of(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.swap_remove(0);
        }
        let mut ranges = Vec::new();
        for range in parts.iter().flat_map(|part| &part.ranges) {
            ranges.extend((!ranges.contains(range)).then_some(*range));
        }
        Self { ranges, ..ValueSet::union_of(parts.iter().map(|part| &part.values)).into() }
    }

    /// Its values, if `all` are those that there are.
    pub fn among(&self, attribute: &Attribute, all: &ValueSet) -> ValueSet {
        let is_within = |value: &_| {
            attribute
                .amount(*value)
                .is_some_and(|amount| self.ranges.iter().any(|range| range.contains(&amount)))
        };
        match self.ranges[..] {
            [] => self.values.clone(),
            _ => self.values.union(&all.iter().filter(is_within).collect()),
        }
    }
}

impl Attribute {
    /// The values of the domain that are in a group.
    pub fn group(&self, name: &str) -> Option<ValueSet> {
        Some(self.in_domain(self.group_selection(name)?))
    }

    pub(super) fn in_domain(&self, selection: &Selection) -> ValueSet {
        selection.among(self, self.domain()).intersection(self.domain())
    }

    /// What a range stands for. `None` for an attribute of text.
    pub(crate) fn range(&self, ends: Ends<Decimal>) -> Option<Selection> {
        Some(match self.scale()?.grid {
            Some(grid) => grid.within(ends).into(),
            None => Selection { ranges: vec![ends], ..Selection::default() },
        })
    }

    /// Those of `all` that one alternative of a cell stands for: a value, a group or a range.
    pub(crate) fn term(&self, text: &str, all: &ValueSet) -> Result<ValueSet, Fault> {
        let is_known = |value| all.contains(value) || self.is_declared(value);
        let selection =
            match (self.meaning(text, is_known), self.group_selection(text), self.scale()) {
                (Meaning::Known(value) | Meaning::Respelled(value), ..) => {
                    ValueSet::one(value).into()
                }
                (_, Some(group), _) => group.clone(),
                (_, None, None) => return Err(self.unknown(text)),
                (_, None, Some(scale)) => {
                    let of_amount = |amount| match amount {
                        Amount::Range(ends) => self.range(ends).ok_or_else(|| self.unknown(text)),
                        Amount::One(amount) => {
                            scale.check_value(amount)?;
                            let value =
                                self.id(&scale.write(amount)).filter(|value| is_known(*value));
                            value
                                .map(|value| ValueSet::one(value).into())
                                .ok_or_else(|| self.unknown(text))
                        }
                    };
                    Selection::union_of(
                        scale
                            .parse_list(text)?
                            .into_iter()
                            .map(of_amount)
                            .collect::<Result<_, _>>()?,
                    )
                }
            };
        Ok(selection.among(self, all).intersection(all))
    }

    pub(crate) fn terms(
        &self,
        texts: &[impl AsRef<str>],
        all: &ValueSet,
    ) -> Result<ValueSet, Fault> {
        let sets: Vec<ValueSet> =
            texts.iter().map(|text| self.term(text.as_ref(), all)).collect::<Result<_, _>>()?;
        Ok(ValueSet::union_of(&sets))
    }

    /// The values of the domain that a query means by a text, which may say whatever a cell can.
    pub fn choice(&self, text: &str) -> Result<ValueSet, Fault> {
        let text = tidy(text);
        let domain = self.domain();
        let set = match Cell::parse(&text) {
            _ if let Some(value) = self.find(&text) => ValueSet::one(value),
            Ok(Cell::Any) => domain.clone(),
            Ok(Cell::Values(texts)) if texts.len() > 1 => self.terms(&texts, domain)?,
            Ok(Cell::Not(texts)) => domain.difference(&self.terms(&texts, domain)?),
            _ => self.term(&text, domain)?,
        };
        if set.is_empty() && self.is_grid() {
            return Err(Fault::new(format!(
                "no value of the grid {} lies in {}",
                self.spans(domain).concat(),
                quoted(&text)
            )));
        }
        if set.is_empty() { Err(self.unknown(&text)) } else { Ok(set) }
    }

    /// The point of its grid that is nearest to a number, a date or a range.
    pub(crate) fn nearest_point(&self, text: &str) -> Option<ValueId> {
        let amount = match self.scale()?.parse(text).ok()? {
            Amount::One(amount)
            | Amount::Range(
                (Included(amount) | Excluded(amount), _) | (_, Included(amount) | Excluded(amount)),
            ) => amount,
            Amount::Range(_) => return None,
        };
        Some(self.grid()?.nearest(amount))
    }

    /// The value or the group that a text probably means.
    pub fn nearest(&self, text: &str) -> Option<&str> {
        if self.group_selection(text).is_some() {
            return None;
        }
        let flag = [("true", "yes"), ("false", "no"), ("1", "yes"), ("0", "no")]
            .into_iter()
            .find(|(typed, _)| alike(typed, text));
        if let Some((_, value)) = flag.filter(|_| !self.models().is_empty()) {
            return Some(value);
        }
        let mut labels =
            self.declaration().into_iter().flat_map(|own| own.labels.values().flatten());
        if let Some((labelled, _)) = labels.find(|(_, label)| alike(label, text)) {
            return Some(labelled);
        }
        if self.is_grid() {
            return Some(self.text(self.nearest_point(text)?));
        }
        let groups = self.declaration().into_iter().flat_map(|own| own.groups.keys());
        nearest(
            text,
            groups.map(String::as_str).chain(self.ordered().iter().map(|value| self.text(*value))),
        )
    }

    pub(crate) fn unknown(&self, text: &str) -> Fault {
        Fault::new(format!("{} has no value {}", quoted(self.name()), quoted(text)))
    }

    /// The name of each group that a cell can have in place of several values, by those. One that has others too,
    /// or whose ranges depend on the tables, would be read back as something else.
    pub(crate) fn group_names(&self) -> foldhash::HashMap<ValueSet, &str> {
        let mut names = foldhash::HashMap::default();
        for (name, set) in self.groups().filter(|(_, set)| set.len() > 1 && set != self.domain()) {
            let is_exact = |own: &Selection| {
                own.values.is_subset(&set) && (own.ranges.is_empty() || self.is_closed())
            };
            if self.group_selection(name).is_some_and(is_exact) {
                names.entry(set).or_insert(name);
            }
        }
        names
    }
}
