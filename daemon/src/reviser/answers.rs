//! A snapshot's answers to a configurator, in the words of the API.

use std::borrow::Cow;

use revisor_rules::export::VariantsCsv;
use revisor_rules::plan::{Planner, Walk};
use revisor_rules::quote::quoted;
use revisor_rules::{AttributeId, Choices, Fault, Faults, Kb, Limits, Unknown, ValueSet};
use serde::{Serialize, Serializer};

use super::{Pace, Snapshot};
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

/// A variant, written straight from the dictionaries.
struct Spelled<'a>(&'a Kb, Choices);

impl Serialize for Spelled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.1.spelled(self.0))
    }
}

/// Comparing a text with a known value takes about this many steps.
const STEPS_PER_COMPARISON: usize = 100;
/// So many variants are listed where a query gives no `limit`.
pub const USUAL_VARIANTS: usize = 100;

impl Snapshot {
    fn choices(&self, pairs: &Pairs, pace: Pace) -> Result<(Choices, Vec<Unknown>), Problem> {
        let (choices, mut unknown) = self.choices_without_hints(pairs)?;
        self.suggest(unknown.iter_mut().collect(), pace)?;
        Ok((choices, unknown))
    }

    fn suggest(&self, unknown: Vec<&mut Unknown>, pace: Pace) -> Result<(), Problem> {
        let attributes =
            unknown.iter().take(Faults::MOST).filter_map(|u| self.kb.attribute_id(&u.attribute));
        let comparisons: usize = attributes.map(|id| self.kb.attribute(id).domain().len()).sum();
        pace.afford(comparisons * STEPS_PER_COMPARISON)?;
        Unknown::suggest(&self.kb, unknown);
        Ok(())
    }

    /// The steps of one pass over the plan, and of printing all values.
    fn pass(&self) -> usize {
        self.plan.size() + self.values
    }

    /// `null` leaves an attribute open.
    pub(super) fn choices_without_hints(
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

    pub fn attributes(&self, pace: Pace) -> Result<Attributes<'_>, Problem> {
        pace.afford(10 * self.values)?;
        let attributes = self.kb.questions().iter().map(|id| self.kb.attribute(*id));
        let domains = attributes.map(|a| Domain {
            name: a.name(),
            values: a.texts(a.domain()),
            declared: a.is_closed(),
        });
        Ok(Attributes { version: self.version, attributes: domains.collect() })
    }

    pub fn check(&self, query: &CheckQuery, pace: Pace) -> Result<Legality<'_>, Problem> {
        pace.afford(query.variants.as_ref().map_or(1, Vec::len) * 10 * self.kb.tables().len())?;
        let one = |variant: &Pairs| {
            revisor_rules::interrupt::point();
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
        self.suggest(legality.unknown.iter_mut().chain(of_batch).collect(), pace)?;
        Ok(Legality { version: Some(self.version), ..legality })
    }

    pub fn options(
        &self,
        query: &ChoicesQuery,
        pace: Pace,
    ) -> Result<OptionsOf<'_, Lists<'_>>, Problem> {
        let switches = if query.alternatives { query.choices.0.len() } else { 0 };
        pace.afford(self.pass() + switches * self.plan.size())?;
        let kb = &self.kb;
        let (choices, unknown) = self.choices(&query.choices, pace)?;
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

    pub fn explain(
        &self,
        query: &ChoicesQuery,
        limits: &Limits,
        pace: Pace,
    ) -> Result<Explanation, Problem> {
        let kb = &self.kb;
        let most = query.limit.unwrap_or(10).clamp(1, 100);
        // Blaming may solve the product once for each table.
        let clauses: usize = kb.tables().map(|table| table.clause_count()).sum();
        pace.afford(
            self.pass() * (20 * most + query.choices.0.len()) + 100 * clauses * kb.tables().len(),
        )?;
        let (choices, unknown) = self.choices(&query.choices, pace)?;
        let conflict = self.plan.conflict(kb, &choices);
        let tables = conflict
            .iter()
            .flat_map(|conflict| Planner::new(limits.plan_nodes).blame(kb, conflict));
        let repairs = self.plan.repairs(kb, &choices, most);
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

    pub fn complete(&self, query: &ChoicesQuery, pace: Pace) -> Result<Completion, Problem> {
        // Each question that is answered cuts off much of the plan.
        pace.afford(self.pass() * (2 + self.kb.questions().len() / 32))?;
        let (choices, unknown) = self.choices(&query.choices, pace)?;
        let variant = self.plan.complete(&self.kb, &choices).map(|variant| self.variant(&variant));
        Ok(Completion { version: self.version, variant, unknown })
    }

    pub fn variants(
        &self,
        query: &ChoicesQuery,
        limit: usize,
        pace: Pace,
    ) -> Result<Page, Problem> {
        let questions = self.kb.questions().len();
        pace.afford(self.pass() * (questions + 16) + 10 * limit * questions)?;
        let (choices, unknown) = self.choices(&query.choices, pace)?;
        let after = self.after(query)?;
        let mut found = self.plan.variants(&self.kb, &choices, after.as_ref());
        let written = |variant| {
            serde_json::value::to_raw_value(&Spelled(&self.kb, variant)).expect("it is plain text")
        };
        let variants = found.by_ref().take(limit).map(written).collect();
        let count = Count(self.plan.options(&self.kb, &choices).count);
        Ok(Page { version: self.version, count, variants, more: found.next().is_some(), unknown })
    }

    /// The same as a file of any length, and how many variants agree with the choices.
    pub fn variants_csv(&self, query: &ChoicesQuery) -> Result<(VariantsCsv, Count), Problem> {
        let (choices, _) = self.choices_without_hints(&query.choices)?;
        let walk = Walk::new(&self.kb, &choices, self.after(query)?.as_ref());
        let options = self.plan.options(&self.kb, &choices);
        let limit = query.limit.unwrap_or(USUAL_VARIANTS) as u64;
        Ok((VariantsCsv::new(&self.kb, walk, &options, limit), Count(options.count)))
    }

    fn after(&self, query: &ChoicesQuery) -> Result<Option<Choices>, Problem> {
        let Some(pairs) = &query.after else { return Ok(None) };
        let (after, unknown) = self.choices_without_hints(pairs)?;
        after.violated(&self.kb).map_err(|fault| {
            Code::InvalidQuery.because(format!("`after` must be whole, but {}", fault.cause))
        })?;
        match unknown.first() {
            None => Ok(Some(after)),
            Some(Unknown { attribute, value, .. }) => Err(Code::InvalidQuery.because(format!(
                "`after` has {} for {}, which is no longer a value; start again",
                quoted(value),
                quoted(attribute)
            ))),
        }
    }
}
