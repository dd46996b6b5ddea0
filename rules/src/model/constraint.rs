//! Formulas that every legal variant satisfies, and their rules under the present domains.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Base;
use crate::formula::{self, Flaw, Lowering, Mention, Named};
use crate::quote::quoted;
use crate::{
    Attribute, AttributeId, Budget, Fault, Faults, Kb, Rename, Restriction, Rule, ValueId,
};

/// By name.
pub type Formulas = BTreeMap<String, Formula>;

/// A constraint as its author has written it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Formula {
    pub formula: String,
    /// For whoever breaks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip)]
    pub place: Option<Arc<Place>>,
}

/// Where it stands is no part of what it says.
impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.formula == other.formula && self.message == other.message
    }
}

/// Where the characters of a formula stand in their file.
#[derive(Debug)]
pub struct Place {
    pub file: String,
    /// From each of these bytes of the formula on, its characters follow each other from this line and column.
    pub runs: Vec<(usize, u64, u64)>,
}

#[derive(Debug)]
pub struct Constraint {
    name: Arc<str>,
    formula: Formula,
    /// A variant satisfies it if all of them allow it.
    pieces: Vec<Piece>,
    mentions: Vec<Mention>,
    /// The attributes that it names, as they were when it was lowered.
    inputs: Vec<(AttributeId, Arc<Attribute>)>,
}

/// A part of a constraint, over some of its attributes.
#[derive(Debug)]
pub struct Piece {
    pub(crate) scope: Arc<[AttributeId]>,
    pub(crate) rules: Arc<[Rule]>,
    /// Whether the rules say what is not allowed.
    pub(crate) forbids: bool,
    base: Base,
}

impl Piece {
    pub(crate) fn new(scope: Arc<[AttributeId]>, rules: Vec<Rule>, forbids: bool) -> Self {
        Self { rules: rules.as_slice().into(), base: Base::new(scope.len(), rules), scope, forbids }
    }

    /// Whether some rule matches a row.
    pub(crate) fn has(&self, row: &[ValueId]) -> bool {
        self.base.allows(row)
    }
}

impl Formula {
    pub fn new(formula: impl Into<String>) -> Self {
        Self { formula: formula.into(), ..Self::default() }
    }

    /// A fault of the constraint as a whole.
    pub(crate) fn refusal(&self, name: &str, fault: Fault) -> Fault {
        match self.place {
            Some(_) => self.fault(name, Flaw { at: 0, fault: fault.into() }),
            None => {
                Fault { cause: format!("constraint {}: {}", quoted(name), fault.cause), ..fault }
            }
        }
    }

    fn fault(&self, name: &str, Flaw { at, fault }: Flaw) -> Fault {
        let run = self
            .place
            .as_ref()
            .and_then(|place| place.runs.iter().rfind(|(start, ..)| *start <= at));
        let (start, line, column) = run.copied().unwrap_or((0, 1, 1));
        let character =
            column + self.formula.get(start..at).map_or(0, |before| before.chars().count() as u64);
        let Some(place) = &self.place else {
            let cause = format!(
                "constraint {}, at character {character} of its formula: {}",
                quoted(name),
                fault.cause
            );
            return Fault { cause, ..*fault };
        };
        let cause = format!("constraint {}: {}", quoted(name), fault.cause);
        Fault {
            file: Some(place.file.clone()),
            row: Some(line),
            character: Some(character),
            cause,
            ..*fault
        }
    }
}

impl Constraint {
    fn lowered(kb: &Kb, name: &str, formula: &Formula, budget: &mut Budget) -> Result<Self, Fault> {
        let resolved =
            formula::resolve(kb, &formula.formula).map_err(|flaw| formula.fault(name, flaw))?;
        let pieces = Lowering { kb, budget }.pieces(&resolved.condition).map_err(|_| {
            let fault = Fault::new("it takes too many rules").hint(
                "split it, let its arithmetic have fewer attributes or a larger `step`, or raise `limits.kb.plan_nodes`",
            );
            formula.refusal(name, fault) })?;
        let mut ids: Vec<AttributeId> =
            resolved.mentions.iter().map(|mention| mention.attribute).collect();
        ids.sort_unstable();
        ids.dedup();
        let inputs = ids.into_iter().map(|id| (id, kb.shared_attribute(id))).collect();
        Ok(Self {
            name: name.into(),
            formula: Formula { place: None, ..formula.clone() },
            pieces,
            mentions: resolved.mentions,
            inputs,
        })
    }

    /// Whether lowering it again would give the same. A new attribute can take the name of one of its values.
    fn is_current(&self, kb: &Kb, formula: &Formula) -> bool {
        let is_same = |(id, old): &(AttributeId, Arc<Attribute>)| {
            let new = kb.attribute(*id);
            kb.attribute_id(old.name()) == Some(*id)
                && (std::ptr::eq(new, &**old)
                    || new.name() == old.name()
                        && new.domain() == old.domain()
                        && new.declaration() == old.declaration())
        };
        let is_taken = |mention: &Mention| {
            matches!(mention.named, Named::Value { .. } | Named::Group)
                && kb.attribute_id(&formula.formula[mention.span.clone()]).is_some()
        };
        self.formula == *formula
            && self.inputs.iter().all(is_same)
            && !self.mentions.iter().any(is_taken)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// Its pieces.
    pub fn restrictions(&self) -> impl Iterator<Item = Restriction<'_>> + Clone {
        (0..self.pieces.len()).map(|place| Restriction::Piece(self, place))
    }

    pub(crate) fn piece(&self, place: usize) -> &Piece {
        &self.pieces[place]
    }

    /// By rising number.
    pub fn attributes(&self) -> impl Iterator<Item = AttributeId> + Clone {
        self.inputs.iter().map(|(id, _)| *id)
    }

    pub fn rule_count(&self) -> usize {
        self.pieces.iter().map(|piece| piece.rules.len()).sum()
    }

    pub(crate) fn mentions(&self) -> &[Mention] {
        &self.mentions
    }

    /// For a formula of the form `if … then …`, rules for the variants to which it applies.
    pub(crate) fn premise(&self, kb: &Kb, budget: &mut Budget) -> Option<Piece> {
        Lowering { kb, budget }
            .holding(&formula::resolve(kb, &self.formula.formula).ok()?.premise?)
            .ok()
    }

    /// Its formula with other texts for some of its names.
    pub(crate) fn rewritten(&self, text_of: impl Fn(&Mention, &str) -> Option<String>) -> Formula {
        let mut formula = self.formula.formula.clone();
        for mention in self.mentions.iter().rev() {
            if let Some(text) = text_of(mention, &self.formula.formula[mention.span.clone()]) {
                formula.replace_range(mention.span.clone(), &text);
            }
        }
        Formula { formula, message: self.formula.message.clone(), place: None }
    }

    /// `kb` still has the old name.
    fn renamed(&self, kb: &Kb, rename: &Rename) -> Formula {
        let Rename { attribute: name, value: old, to } = rename;
        self.rewritten(|mention, typed| {
            let attribute = kb.attribute(mention.attribute);
            let is_own = attribute.name() == name;
            let is_old = |value| is_own && old.as_deref() == Some(attribute.text(value));
            let new_value = || formula::written_value(to, kb.attribute_id(to).is_some());
            match mention.named {
                Named::Attribute { .. } | Named::Flag(_) if is_own && old.is_none() => {
                    Some(formula::written_attribute(to))
                }
                Named::Flag(value) if is_old(value) => Some(format!("({typed} = {})", new_value())),
                Named::Value { value, .. } if is_old(value) => Some(new_value()),
                // The bare word would come to mean the attribute.
                Named::Value { .. } | Named::Group if old.is_none() && typed == to => {
                    Some(formula::written_value(typed, true))
                }
                _ => None,
            }
        })
    }
}

/// The constraints of a kb. They are lowered at their first use, so that many edits can come before that.
#[derive(Clone, Debug, Default)]
pub(super) struct Constraints {
    pub formulas: Arc<Formulas>,
    lowered: Arc<OnceLock<Lowered>>,
    /// The last that were lowered before something changed. Most are still good.
    earlier: Arc<OnceLock<Lowered>>,
}

#[derive(Debug, Default)]
pub(super) struct Lowered {
    pub by_name: BTreeMap<Arc<str>, Arc<Constraint>>,
    /// By attribute, how many of them name it.
    pub degrees: Vec<usize>,
}

impl Constraints {
    pub fn set(&mut self, formulas: Formulas) {
        self.formulas = Arc::new(formulas);
        self.forget();
    }

    /// The file that they came from may have changed by the time that one is at fault.
    pub fn forget_places(&mut self) {
        if self.formulas.values().any(|formula| formula.place.is_some()) {
            Arc::make_mut(&mut self.formulas).values_mut().for_each(|formula| formula.place = None);
        }
    }

    /// Call it when an attribute comes, goes or changes.
    pub fn invalidate(&mut self) {
        if !self.formulas.is_empty() {
            self.forget();
        }
    }

    fn forget(&mut self) {
        let old = std::mem::take(&mut self.lowered);
        if old.get().is_some() {
            self.earlier = old;
        }
    }

    /// Call it before [`lowered`](Self::lowered), for a kb that has not been accepted yet.
    pub fn lower(&self, kb: &Kb, budget: &mut Budget) -> Result<(), Faults> {
        if self.lowered.get().is_none() {
            let lowered = self.work_out(kb, budget)?;
            self.lowered.get_or_init(|| lowered);
        }
        Ok(())
    }

    pub fn lowered(&self, kb: &Kb) -> &Lowered {
        self.lowered.get_or_init(|| {
            self.work_out(kb, &mut Budget::new(u64::MAX)).expect("they were lowered when they came")
        })
    }

    pub fn renamed(&self, kb: &Kb, rename: &Rename) -> Formulas {
        let lowered = &self.lowered(kb).by_name;
        self.formulas
            .keys()
            .map(|name| (name.clone(), lowered[name.as_str()].renamed(kb, rename)))
            .collect()
    }

    fn work_out(&self, kb: &Kb, budget: &mut Budget) -> Result<Lowered, Faults> {
        let mut lowered = Lowered::default();
        let mut faults = Faults::default();
        for (name, formula) in self.formulas.iter() {
            let earlier = self.earlier.get().and_then(|earlier| earlier.by_name.get(name.as_str()));
            let constraint = match earlier.filter(|earlier| earlier.is_current(kb, formula)) {
                Some(earlier) => earlier.clone(),
                None => match Constraint::lowered(kb, name, formula, budget) {
                    Ok(constraint) => Arc::new(constraint),
                    Err(fault) => {
                        faults.push(fault);
                        if budget.left() == 0 || faults.is_full() { break } else { continue }
                    }
                },
            };
            lowered.degrees.resize(kb.attribute_count(), 0);
            constraint.attributes().for_each(|id| lowered.degrees[id.index()] += 1);
            lowered.by_name.insert(constraint.name.clone(), constraint);
        }
        faults.or(lowered)
    }
}
