//! A snapshot's answers to a configurator, in the words of the API.

use std::borrow::Cow;
use std::collections::BTreeSet;

use indexmap::IndexSet;
use revisor_rules::cell::Cell;
use revisor_rules::export::VariantsCsv;
use revisor_rules::plan::{Planner, Walk};
use revisor_rules::quote::quoted;
use revisor_rules::{
    Attribute, AttributeId, Choices, Faults, Kb, Limits, Literal, Restriction, Unknown, ValueSet,
};
use serde::{Serialize, Serializer};

use super::{Pace, Snapshot};
use crate::api::{
    Attributes, BrokenConstraint, Code, Completion, Count, Details, Domain, Explanation, Group,
    Legality, OptionsOf, Page, Problem, Variant, invalid_query,
};
use crate::model::Chosen;

/// Some values of some attributes, written straight from the dictionaries.
pub struct Lists<'a>(&'a Kb, Vec<(AttributeId, ValueSet)>);

impl Serialize for Lists<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct List<'a>(&'a Attribute, &'a ValueSet);

        impl Serialize for List<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let Self(attribute, values) = self;
                if attribute.is_grid() {
                    return serializer.collect_seq(attribute.spans(values));
                }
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
    fn choices(&self, chosen: &Chosen, pace: Pace) -> Result<(Choices, Vec<Unknown>), Problem> {
        let (mut choices, mut unknown) =
            Choices::with_ranges(&self.kb, chosen.iter()).map_err(invalid_query)?;
        choices.assume(&self.kb, today, &mut unknown);
        self.suggest(unknown.iter_mut().collect(), pace)?;
        Ok((choices, unknown))
    }

    fn suggest(&self, unknown: Vec<&mut Unknown>, pace: Pace) -> Result<(), Problem> {
        let attributes =
            unknown.iter().take(Faults::MOST).filter_map(|u| self.kb.attribute_id(&u.attribute));
        let comparisons: usize = attributes.map(|id| self.kb.attribute(id).domain().weight()).sum();
        pace.afford(comparisons * STEPS_PER_COMPARISON)?;
        Unknown::suggest(&self.kb, unknown);
        Ok(())
    }

    /// The steps of one pass over the plan, and of printing all values.
    fn pass(&self) -> usize {
        self.plan.steps() + self.values
    }

    /// Each is one value.
    pub fn choices_without_hints(
        &self,
        chosen: &Chosen,
    ) -> Result<(Choices, Vec<Unknown>), Problem> {
        let (mut choices, mut unknown) =
            Choices::new(&self.kb, chosen.iter()).map_err(invalid_query)?;
        choices.assume(&self.kb, today, &mut unknown);
        Ok((choices, unknown))
    }

    /// A range is written as a cell would be.
    fn variant(&self, choices: &Choices) -> Variant {
        let written = |id: AttributeId| {
            let attribute = self.kb.attribute(id);
            let text = match choices.range(id).map(|range| attribute.spans(range)) {
                Some(spans) if attribute.is_grid() => spans.join("|"),
                Some(values) => Cell::write(values.iter().map(|value| &**value)),
                None => attribute
                    .text(choices.get(id).filter(|value| attribute.domain().contains(*value))?)
                    .to_owned(),
            };
            Some((attribute.name().to_owned(), text))
        };
        choices.attributes(&self.kb).filter_map(written).collect()
    }

    /// The steps of testing one whole variant.
    fn checking(&self) -> usize {
        10 * (self.kb.tables().len() + self.kb.formulas().len())
    }

    pub fn attributes(&self, pace: Pace) -> Result<Attributes<'_>, Problem> {
        pace.afford(10 * self.values)?;
        let attributes = self.kb.questions().iter().map(|id| self.kb.attribute(*id));
        let domains = attributes.map(|a| Domain {
            name: a.name(),
            values: a.spans(a.domain()),
            details: details(a),
            declared: a.is_closed(),
        });
        Ok(Attributes { version: self.version, attributes: domains.collect() })
    }

    fn legality(&self, variant: &Chosen) -> Result<Legality<'_>, Problem> {
        revisor_rules::interrupt::point();
        let (choices, unknown) = self.choices_without_hints(variant)?;
        let broken = choices.broken(&self.kb).map_err(invalid_query)?;
        let is_waived = !broken.is_empty() && choices.is_admitted(&self.kb);
        let constraints = if is_waived { Vec::new() } else { constraints_among(&broken) };
        let broken: Vec<_> = broken.into_iter().map(|own| Cow::Borrowed(own.name())).collect();
        let (violated, waived) =
            if is_waived { (Vec::new(), broken) } else { (broken, Vec::new()) };
        Ok(Legality {
            version: None,
            legal: violated.is_empty() && unknown.is_empty(),
            violated,
            waived,
            constraints,
            unknown,
            results: None,
        })
    }

    pub fn check(&self, variant: &Chosen, pace: Pace) -> Result<Legality<'_>, Problem> {
        pace.afford(self.checking())?;
        let mut legality = self.legality(variant)?;
        self.suggest(legality.unknown.iter_mut().collect(), pace)?;
        Ok(Legality { version: Some(self.version), ..legality })
    }

    /// The variants are read as their turn comes, so that a large batch is never held twice.
    pub fn check_batch<'c>(
        &self,
        variants: impl ExactSizeIterator<Item = Result<Chosen<'c>, Problem>>,
        pace: Pace,
    ) -> Result<Legality<'_>, Problem> {
        pace.afford(variants.len() * self.checking())?;
        let mut results = Vec::with_capacity(variants.len());
        for (number, variant) in (1..).zip(variants) {
            let numbered =
                |problem: Problem| problem.code.because(format!("variant {number}: {problem}"));
            results.push(variant.and_then(|variant| self.legality(&variant)).map_err(numbered)?);
        }
        self.suggest(results.iter_mut().flat_map(|result| &mut result.unknown).collect(), pace)?;
        let violated: BTreeSet<_> =
            results.iter().flat_map(|result| result.violated.iter().cloned()).collect();
        Ok(Legality {
            version: Some(self.version),
            legal: results.iter().all(|result| result.legal),
            violated: violated.into_iter().collect(),
            waived: Vec::new(),
            constraints: Vec::new(),
            unknown: Vec::new(),
            results: Some(results),
        })
    }

    pub fn named(&self, names: &[String]) -> Result<IndexSet<AttributeId>, Problem> {
        names.iter().map(|name| self.kb.find_attribute(name).map_err(invalid_query)).collect()
    }

    pub fn options(
        &self,
        chosen: &Chosen,
        only: Option<&[String]>,
        with_alternatives: bool,
        pace: Pace,
    ) -> Result<OptionsOf<'_, Lists<'_>>, Problem> {
        let switches = if with_alternatives { chosen.0.len() } else { 0 };
        pace.afford(self.pass() + switches * self.plan.steps())?;
        let kb = &self.kb;
        let (choices, unknown) = self.choices(chosen, pace)?;
        let only = only.map(|names| self.named(names)).transpose()?.map(Vec::from_iter);
        let asked = only.as_deref().unwrap_or(kb.questions());
        let switched =
            choices.attributes(kb).filter(|id| only.as_ref().is_none_or(|only| only.contains(id)));
        let options = self.plan.options(kb, &choices);
        let alternatives = |id| (id, self.plan.alternatives(kb, &choices, id));
        Ok(OptionsOf {
            version: self.version,
            options: Lists(kb, asked.iter().map(|id| (*id, options.values(*id).clone())).collect()),
            next: options.next(kb).map(|id| kb.attribute(id).name().into()),
            alternatives: with_alternatives
                .then(|| Lists(kb, switched.map(alternatives).collect())),
            count: Count(options.count),
            unknown,
        })
    }

    pub fn explain(
        &self,
        chosen: &Chosen,
        keep: &[String],
        limit: Option<usize>,
        limits: &Limits,
        pace: Pace,
    ) -> Result<Explanation, Problem> {
        let kb = &self.kb;
        let most = limit.unwrap_or(10).clamp(1, 100);
        // Blaming may solve the product once for each table.
        let clauses =
            kb.tables().map(|table| table.clause_count()).sum::<usize>() + 10 * kb.formulas().len();
        pace.afford(self.pass() * (20 * most + chosen.0.len()) + 10 * clauses * self.checking())?;
        let (choices, unknown) = self.choices(chosen, pace)?;
        let assumed = self.assumed(chosen, &choices);
        let kept = self.kept(&assumed, &choices, keep)?;
        let conflict = self.plan.conflict(kb, &choices);
        let blamed: Vec<Restriction> = conflict
            .iter()
            .flat_map(|conflict| Planner::new(limits.plan_nodes).blame(kb, &self.plan, conflict))
            .collect();
        let tables = blamed.iter().filter(|own| own.constraint().is_none());
        let repairs = self.plan.repairs_keeping(kb, &choices, &kept, most);
        let is_in_conflict =
            |id: &&AttributeId| conflict.as_ref().is_some_and(|own| own.wanted(**id).is_some());
        Ok(Explanation {
            assumed: assumed
                .iter()
                .filter(is_in_conflict)
                .map(|id| kb.attribute(*id).name().to_owned())
                .collect(),
            version: self.version,
            fits: conflict.is_none(),
            conflict: conflict
                .iter()
                .flat_map(|conflict| conflict.attributes(kb))
                .map(|id| kb.attribute(id).name().to_owned())
                .collect(),
            tables: tables.map(|table| table.name().to_owned()).collect(),
            constraints: constraints_among(&blamed),
            repairs: repairs.iter().map(|repair| self.variant(repair)).collect(),
            unknown,
        })
    }

    fn assumed(&self, chosen: &Chosen, choices: &Choices) -> Vec<AttributeId> {
        let named: BTreeSet<AttributeId> =
            chosen.iter().filter_map(|(name, _)| self.kb.attribute_id(name)).collect();
        choices.attributes(&self.kb).filter(|id| !named.contains(id)).collect()
    }

    /// A customer cannot change what was assumed, such as the day, so no repair does either.
    fn kept(
        &self,
        assumed: &[AttributeId],
        choices: &Choices,
        keep: &[String],
    ) -> Result<Vec<AttributeId>, Problem> {
        let mut kept = assumed.to_vec();
        for name in keep {
            let id = self.kb.find_attribute(name).map_err(invalid_query)?;
            if choices.wanted(id).is_none() {
                return Err(Code::InvalidQuery
                    .because(format!("`keep` names {}, which has no choice", quoted(name))));
            }
            kept.push(id);
        }
        Ok(kept)
    }

    pub fn complete(&self, chosen: &Chosen, pace: Pace) -> Result<Completion, Problem> {
        // Each question that is answered cuts off much of the plan.
        pace.afford(self.pass() * (2 + self.kb.questions().len() / 32))?;
        let (choices, unknown) = self.choices(chosen, pace)?;
        let variant = self.plan.complete(&self.kb, &choices).map(|variant| self.variant(&variant));
        Ok(Completion { version: self.version, variant, unknown })
    }

    pub fn variants(
        &self,
        chosen: &Chosen,
        after: Option<&Chosen>,
        limit: usize,
        pace: Pace,
    ) -> Result<Page, Problem> {
        let questions = self.kb.questions().len();
        pace.afford(self.pass() * (questions + 16) + 10 * limit * questions)?;
        let (choices, unknown) = self.choices(chosen, pace)?;
        let after = self.after(after)?;
        let mut found = self.plan.variants(&self.kb, &choices, after.as_ref());
        let written = |variant| {
            serde_json::value::to_raw_value(&Spelled(&self.kb, variant)).expect("it is plain text")
        };
        let variants = found.by_ref().take(limit).map(written).collect();
        let count = Count(self.plan.options(&self.kb, &choices).count);
        Ok(Page { version: self.version, count, variants, more: found.next().is_some(), unknown })
    }

    /// The same as a file of any length, and how many variants agree with the choices.
    pub fn variants_csv(
        &self,
        chosen: &Chosen,
        after: Option<&Chosen>,
        limit: Option<usize>,
    ) -> Result<(VariantsCsv, Count), Problem> {
        let (choices, _) = self.choices(chosen, Pace::ANY)?;
        let walk = Walk::new(&self.kb, &choices, self.after(after)?.as_ref());
        let options = self.plan.options(&self.kb, &choices);
        let limit = limit.unwrap_or(USUAL_VARIANTS) as u64;
        Ok((VariantsCsv::new(&self.kb, walk, &options, limit), Count(options.count)))
    }

    fn after(&self, last: Option<&Chosen>) -> Result<Option<Choices>, Problem> {
        let Some(last) = last else { return Ok(None) };
        let (after, unknown) = self.choices_without_hints(last)?;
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

/// In the daemon's time zone.
fn today() -> jiff::civil::Date {
    jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()).date()
}

fn constraints_among(restrictions: &[Restriction]) -> Vec<BrokenConstraint> {
    restrictions.iter().filter_map(|own| own.constraint()).map(BrokenConstraint::from).collect()
}

fn details(attribute: &Attribute) -> Option<Box<Details<'_>>> {
    fn text(literal: &Option<Literal>) -> Option<&str> {
        literal.as_ref().map(|literal| literal.0.as_str())
    }
    let declaration = attribute.declaration()?;
    let group = |((name, set), members): ((_, ValueSet), _)| {
        (name, Group { members, values: attribute.spans(&set) })
    };
    let ends = [attribute.domain().first(), attribute.domain().last()];
    let [min, max] =
        ends.map(|end| end.filter(|_| attribute.is_grid()).map(|end| attribute.text(end)));
    Some(Box::new(Details {
        r#type: declaration.r#type,
        min,
        max,
        step: text(&declaration.step).or(min.and(Some("1"))),
        unit: declaration.unit.as_deref(),
        default: text(&declaration.default),
        assume: text(&declaration.assume),
        models: attribute.models(),
        groups: attribute
            .groups()
            .zip(declaration.groups.values().map(Vec::as_slice))
            .map(group)
            .collect(),
        label: &declaration.label,
        labels: &declaration.labels,
    }))
}
