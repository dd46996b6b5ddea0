//! A formula whose names have been looked up.

use super::arithmetic::Comparison;
use crate::{AttributeId, ValueSet};

#[derive(Clone, Debug)]
pub enum Condition {
    /// The attribute has one of these values.
    Among(AttributeId, ValueSet),
    /// Two attributes of text have the same.
    Same([AttributeId; 2]),
    Compare(Comparison),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Iff(Box<[Condition; 2]>),
    /// The second holds if the first does, and else the third.
    If(Box<[Condition; 3]>),
    /// No more than so many of them hold. It is fewer than there are.
    AtMost(Vec<Condition>, usize),
}

impl Condition {
    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::Not(self.into()) } else { self }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Among(..) | Self::Same(_) | Self::Compare(_) => &[],
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::All(parts) | Self::Any(parts) | Self::AtMost(parts, _) => parts,
            Self::Iff(parts) => &**parts,
            Self::If(parts) => &**parts,
        }
    }

    /// Adds its attributes, with repeats.
    pub fn gather_scope(&self, scope: &mut Vec<AttributeId>) {
        match self {
            Self::Among(id, _) => scope.push(*id),
            Self::Same(ids) => scope.extend(ids),
            Self::Compare(comparison) => scope.extend(&comparison.attributes),
            _ => self.parts().iter().for_each(|part| part.gather_scope(scope)),
        }
    }
}
