//! Formulas that every legal variant satisfies, and their rules under the present domains.

use std::sync::Arc;

use imbl::OrdMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Piece;
use crate::formula::{self, Flaw, Lowering, Mention, Named};
use crate::quote::quoted;
use crate::{Attribute, AttributeId, Budget, Fault, Kb, Rename, Restriction, Rule};

/// By name. A clone shares them, and finding what sets it apart takes no longer than changing it did.
pub type Formulas = OrdMap<Arc<str>, Formula>;

/// Some constraints by name. One that has no formula is to go.
pub type Amendments = std::collections::BTreeMap<Arc<str>, Option<Formula>>;

/// A constraint as its author has written it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Formula {
    pub formula: Arc<str>,
    /// For whoever breaks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Arc<str>>,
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
    /// The attributes that it names, by rising number.
    scope: SmallVec<[AttributeId; 4]>,
    /// Those as they were when it was lowered.
    inputs: SmallVec<[Arc<Attribute>; 2]>,
}

impl Formula {
    pub fn new(formula: impl AsRef<str>) -> Self {
        Self { formula: formula.as_ref().into(), ..Self::default() }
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
            character: Some(character as u32),
            cause,
            ..*fault
        }
    }
}

impl Constraint {
    pub(super) fn lowered(
        kb: &Kb,
        name: &Arc<str>,
        formula: &Formula,
        budget: &mut Budget,
    ) -> Result<Self, Fault> {
        let resolved =
            formula::resolve(kb, &formula.formula).map_err(|flaw| formula.fault(name, flaw))?;
        let pieces = Lowering { kb, budget }.pieces(&resolved.condition).map_err(|_| {
            let fault = Fault::new("it takes too many rules").hint(
                "split it, let its arithmetic have fewer attributes or a larger `step`, or raise `limits.kb.plan_nodes`",
            );
            formula.refusal(name, fault) })?;
        let mut ids: SmallVec<[AttributeId; 4]> =
            resolved.mentions.iter().map(|mention| mention.attribute).collect();
        ids.sort_unstable();
        ids.dedup();
        let inputs = ids.iter().map(|id| kb.shared_attribute(*id)).collect();
        Ok(Self {
            name: name.clone(),
            formula: Formula { place: None, ..formula.clone() },
            pieces,
            mentions: resolved.mentions,
            scope: ids,
            inputs,
        })
    }

    /// Whether lowering it again would give the same. A new attribute can take the name of one of its values.
    pub(super) fn is_current(&self, kb: &Kb) -> bool {
        let is_same = |(id, old): (&AttributeId, &Arc<Attribute>)| {
            let new = kb.attribute(*id);
            kb.attribute_id(old.name()) == Some(*id)
                && (std::ptr::eq(new, &**old)
                    || new.name() == old.name()
                        && new.domain() == old.domain()
                        && new.declaration() == old.declaration())
        };
        let is_taken = |mention: &Mention| {
            matches!(mention.named, Named::Value { .. } | Named::Group)
                && kb.attribute_id(&self.formula.formula[mention.span.clone()]).is_some()
        };
        self.scope.iter().zip(&self.inputs).all(is_same) && !self.mentions.iter().any(is_taken)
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
        self.scope.iter().copied()
    }

    pub(crate) fn scope(&self) -> &[AttributeId] {
        &self.scope
    }

    pub fn rule_count(&self) -> usize {
        self.restrictions().map(Restriction::size).fold(0, usize::saturating_add)
    }

    pub(crate) fn mentions(&self) -> &[Mention] {
        &self.mentions
    }

    /// For a formula of the form `if … then …`, some attributes, and rules over them for where it applies.
    pub(crate) fn premise(
        &self,
        kb: &Kb,
        budget: &mut Budget,
    ) -> Option<(Vec<AttributeId>, Vec<Rule>)> {
        Lowering { kb, budget }
            .holding(&formula::resolve(kb, &self.formula.formula).ok()?.premise()?)
            .ok()
    }

    /// Its formula with other texts for some of its names.
    pub(crate) fn rewritten(&self, text_of: impl Fn(&Mention, &str) -> Option<String>) -> Formula {
        let mut formula = self.formula.formula.to_string();
        for mention in self.mentions.iter().rev() {
            if let Some(text) = text_of(mention, &self.formula.formula[mention.span.clone()]) {
                formula.replace_range(mention.span.clone(), &text);
            }
        }
        Formula { formula: formula.into(), message: self.formula.message.clone(), place: None }
    }

    /// `kb` still has the old name.
    pub(super) fn renamed(&self, kb: &Kb, rename: &Rename) -> Formula {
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
