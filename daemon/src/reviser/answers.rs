//! A snapshot's answers to a configurator, in the words of the API.

use std::borrow::Cow;

use revisor_rules::plan::Planner;
use revisor_rules::quote::quoted;
use revisor_rules::{AttributeId, Choices, Fault, Kb, Limits, Unknown, ValueSet};
use serde::{Serialize, Serializer};

use super::Snapshot;
use crate::api::{
    Attributes, CheckQuery, ChoicesQuery, Code, Completion, Count, Domain, Explanation, Legality,
    OptionsOf, Page, Pairs, Problem, Variant, invalid_query, scalar,
};

/// Some values of some attributes, written straight from the dictionaries.
pub struct Lists<'a>(&'a Kb, Vec<(AttributeId, ValueSet)>);

impl Serialize for Lists<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct List<'a>(&'a revisor_rules::Attribute, &'a ValueSet);

        impl Serialize for List<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let Self(attribute, values) = self;
                if values.len() <= 1 {
                    return serializer
                        .collect_seq(values.iter().map(|value| attribute.text(value)));
                }
                // `sorted` would allocate for each attribute, which slows `options` by a twentieth.
                let ordered = attribute.ordered().iter().filter(|value| values.contains(**value));
                serializer.collect_seq(ordered.map(|value| attribute.text(*value)))
            }
        }

        let lists = self.1.iter().map(|(id, values)| (self.0.attribute(*id), values));
        serializer.collect_map(
            lists.map(|(attribute, values)| (attribute.name(), List(attribute, values))),
        )
    }
}

impl Snapshot {
    pub fn choices(&self, pairs: &Pairs) -> Result<(Choices, Vec<Unknown>), Problem> {
        let (choices, mut unknown) = self.choices_without_hints(pairs)?;
        Unknown::suggest(&self.kb, &mut unknown);
        Ok((choices, unknown))
    }

    /// `null` leaves an attribute open.
    fn choices_without_hints(
        &self,
        Pairs(pairs): &Pairs,
    ) -> Result<(Choices, Vec<Unknown>), Problem> {
        let mut texts = Vec::with_capacity(pairs.len());
        for (name, value) in pairs.iter().filter(|(_, value)| value.get() != "null") {
            let unfit = || {
                invalid_query(Fault::new(format!(
                    "the value of {} must be a string or a number",
                    quoted(name)
                )))
            };
            texts.push((name, scalar(value).ok_or_else(unfit)?));
        }
        Choices::new(&self.kb, texts.iter().map(|(name, text)| (&***name, &**text)))
            .map_err(invalid_query)
    }

    fn variant(&self, choices: &Choices) -> Variant {
        choices.spelled(&self.kb).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    pub fn attributes(&self) -> Attributes<'_> {
        let attributes = self.kb.questions().iter().map(|id| self.kb.attribute(*id));
        let domains = attributes.map(|a| Domain {
            name: a.name(),
            values: a.texts(a.domain()),
            declared: a.is_closed(),
        });
        Attributes { version: self.version, attributes: domains.collect() }
    }

    pub fn check(&self, query: &CheckQuery) -> Result<Legality<'_>, Problem> {
        let one = |variant: &Pairs| {
            let (choices, unknown) = self.choices_without_hints(variant)?;
            let violated = choices.violated(&self.kb).map_err(invalid_query)?;
            let violated: Vec<_> =
                violated.into_iter().map(|table| Cow::Borrowed(table.name())).collect();
            Ok::<_, Problem>(Legality {
                version: None,
                legal: violated.is_empty() && unknown.is_empty(),
                violated,
                unknown,
                results: None,
            })
        };
        let mut legality = match (&query.variant, &query.variants) {
            (Some(variant), None) => one(variant)?,
            (None, Some(variants)) => {
                let numbered = |(place, variant)| {
                    one(variant).map_err(|p| p.code.because(format!("variant {}: {p}", place + 1)))
                };
                let results: Vec<Legality> =
                    variants.iter().enumerate().map(numbered).collect::<Result<_, _>>()?;
                let violated: std::collections::BTreeSet<_> =
                    results.iter().flat_map(|result| result.violated.iter().cloned()).collect();
                let (legal, violated) =
                    (results.iter().all(|result| result.legal), violated.into_iter().collect());
                Legality {
                    version: None,
                    legal,
                    violated,
                    unknown: Vec::new(),
                    results: Some(results),
                }
            }
            _ => return Err(Code::InvalidQuery.because("give either `variant` or `variants`")),
        };
        let of_batch = legality.results.iter_mut().flatten().flat_map(|result| &mut result.unknown);
        Unknown::suggest(&self.kb, legality.unknown.iter_mut().chain(of_batch));
        Ok(Legality { version: Some(self.version), ..legality })
    }

    pub fn options(&self, query: &ChoicesQuery) -> Result<OptionsOf<'_, Lists<'_>>, Problem> {
        let (kb, (choices, unknown)) = (&self.kb, self.choices(&query.choices)?);
        let options = self.plan.options(kb, &choices);
        let alternatives = |(id, _)| (id, self.plan.alternatives(kb, &choices, id));
        Ok(OptionsOf {
            version: self.version,
            options: Lists(
                kb,
                kb.questions().iter().map(|id| (*id, options.values(*id).clone())).collect(),
            ),
            next: options.next(kb).map(|id| kb.attribute(id).name().into()),
            alternatives: query
                .alternatives
                .then(|| Lists(kb, choices.iter(kb).map(alternatives).collect())),
            count: Count(options.count),
            unknown,
        })
    }

    pub fn explain(&self, query: &ChoicesQuery, limits: &Limits) -> Result<Explanation, Problem> {
        let (kb, (choices, unknown)) = (&self.kb, self.choices(&query.choices)?);
        let conflict = self.plan.conflict(kb, &choices);
        let tables = conflict
            .iter()
            .flat_map(|conflict| Planner::new(limits.plan_nodes).blame(kb, conflict));
        let repairs = self.plan.repairs(kb, &choices, query.limit.unwrap_or(10).clamp(1, 100));
        Ok(Explanation {
            version: self.version,
            fits: conflict.is_none(),
            conflict: conflict
                .iter()
                .flat_map(|conflict| conflict.iter(kb))
                .map(|(id, _)| kb.attribute(id).name().to_owned())
                .collect(),
            tables: tables.map(|table| table.name().to_owned()).collect(),
            repairs: repairs.iter().map(|repair| self.variant(repair)).collect(),
            unknown,
        })
    }

    pub fn complete(&self, query: &ChoicesQuery) -> Result<Completion, Problem> {
        let (choices, unknown) = self.choices(&query.choices)?;
        let variant = self.plan.complete(&self.kb, &choices).map(|variant| self.variant(&variant));
        Ok(Completion { version: self.version, variant, unknown })
    }

    pub fn variants(&self, query: &ChoicesQuery, limit: usize) -> Result<Page, Problem> {
        let (choices, unknown) = self.choices(&query.choices)?;
        let after = query.after.as_ref().map(|after| self.choices(after)).transpose()?;
        if let Some((after, unknown)) = &after {
            after.violated(&self.kb).map_err(|fault| {
                Code::InvalidQuery.because(format!("`after` must be whole, but {}", fault.cause))
            })?;
            if let Some(Unknown { attribute, value, .. }) = unknown.first() {
                let detail = format!(
                    "`after` has {} for {}, which is no longer a value; start again",
                    quoted(value),
                    quoted(attribute)
                );
                return Err(Code::InvalidQuery.because(detail));
            }
        }
        let mut found =
            self.plan.variants(&self.kb, &choices, after.as_ref().map(|(after, _)| after));
        let variants = found.by_ref().take(limit).map(|variant| self.variant(&variant)).collect();
        let count = Count(self.plan.options(&self.kb, &choices).count);
        Ok(Page { version: self.version, count, variants, more: found.next().is_some(), unknown })
    }
}
