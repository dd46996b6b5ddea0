//! A part of a constraint, over some of its attributes.

use std::sync::Arc;

use super::{Base, Term};
use crate::{AttributeId, Kb, Quota, Rule};

#[derive(Debug)]
pub(crate) enum Piece {
    Rules(Box<RulePiece>),
    Quota(Quota),
}

#[derive(Debug)]
pub(crate) struct RulePiece {
    pub scope: Vec<AttributeId>,
    pub rules: Arc<[Rule]>,
    /// Whether the rules say what is not allowed.
    pub forbids: bool,
    pub base: Base,
}

impl Piece {
    /// One forbidden rule is a clause.
    pub fn of_rules(kb: &Kb, scope: Vec<AttributeId>, rules: Vec<Rule>, forbids: bool) -> Self {
        if let ([only], true) = (&rules[..], forbids) {
            let sets = scope
                .iter()
                .zip(only.iter())
                .filter(|(id, set)| !kb.attribute(**id).domain().is_subset(set));
            let terms: super::Terms = sets.map(|(id, set)| Term::new(*id, set.clone())).collect();
            // Curves are divided into regions by rules alone.
            if !terms.is_empty() && !terms.iter().any(|term| term.values.is_on_grid()) {
                return Self::Quota(Quota::clause(terms));
            }
        }
        let shared = rules.as_slice().into();
        Self::Rules(
            RulePiece { rules: shared, base: Base::new(scope.len(), rules), scope, forbids }.into(),
        )
    }
}
