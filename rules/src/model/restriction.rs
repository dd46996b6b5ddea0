//! Whatever restricts a product, as the plan, `check`, blame and lint see it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Piece;
use crate::{AttributeId, Choices, Constraint, Kb, Quota, Rule, Table, TableKind, ValueId};

/// A variant is legal if every restriction of its kb allows it, or if it is admitted as an exception.
#[derive(Clone, Copy, Debug)]
pub enum Restriction<'k> {
    Table(&'k Table),
    /// A forbidden table, or the withdrawn variants.
    Prohibition(&'k Table),
    /// The piece of a constraint at this place.
    Piece(&'k Constraint, usize),
}

/// How a restriction says what it does.
#[derive(Clone, Copy)]
pub enum Body<'k> {
    Rules(&'k Arc<[Rule]>),
    Quota(&'k Quota),
}

impl<'k> Restriction<'k> {
    /// The admitted variants restrict nothing.
    pub fn of(table: &'k Table) -> Option<Self> {
        match table.kind() {
            TableKind::Legal => Some(Self::Table(table)),
            TableKind::Forbidden | TableKind::Withdrawn => Some(Self::Prohibition(table)),
            TableKind::Admitted => None,
        }
    }

    pub fn constraint(self) -> Option<&'k Constraint> {
        if let Self::Piece(constraint, _) = self { Some(constraint) } else { None }
    }

    /// Only the pieces of one constraint share a name.
    pub fn name(self) -> &'k str {
        match self {
            Self::Table(table) | Self::Prohibition(table) => table.name(),
            Self::Piece(constraint, _) => constraint.name(),
        }
    }

    /// The attributes that it restricts.
    pub fn scope(self) -> &'k [AttributeId] {
        match self {
            Self::Table(table) | Self::Prohibition(table) => table.columns(),
            Self::Piece(constraint, place) => match constraint.piece(place) {
                Piece::Rules(piece) => &piece.scope,
                Piece::Quota(quota) => &quota.scope,
            },
        }
    }

    pub fn body(self) -> Body<'k> {
        match self {
            Self::Table(table) | Self::Prohibition(table) => Body::Rules(table.joined_rules()),
            Self::Piece(constraint, place) => match constraint.piece(place) {
                Piece::Rules(piece) => Body::Rules(&piece.rules),
                Piece::Quota(quota) => Body::Quota(quota),
            },
        }
    }

    pub(crate) fn quota(self) -> Option<&'k Quota> {
        let Self::Piece(constraint, place) = self else { return None };
        if let Piece::Quota(quota) = constraint.piece(place) { Some(quota) } else { None }
    }

    /// A quota that is more than a clause.
    pub(crate) fn count(self) -> Option<&'k Quota> {
        self.quota().filter(|quota| !quota.is_clause())
    }

    /// Rules over its scope for exactly what it allows or, if it [forbids](Self::forbids), rules out. Look at its
    /// [size](Self::size) first, since a count may take very many.
    pub fn rules(self, kb: &Kb) -> &'k Arc<[Rule]> {
        match self.body() {
            Body::Rules(rules) => rules,
            Body::Quota(quota) => quota.rules(kb),
        }
    }

    /// What a few forbidden rows leave can take very many rules, so they are never turned round.
    pub fn forbids(self) -> bool {
        match self {
            Self::Table(_) => false,
            Self::Prohibition(_) => true,
            Self::Piece(constraint, place) => match constraint.piece(place) {
                Piece::Rules(piece) => piece.forbids,
                Piece::Quota(_) => true,
            },
        }
    }

    /// Whether it lists what is legal, so that what breaks it may just lack a row.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Table(_))
    }

    /// Whether somebody has said in so many words that what breaks it must not be.
    pub(crate) fn is_stated(self) -> bool {
        match self {
            Self::Table(table) | Self::Prohibition(table) => table.kind() == TableKind::Forbidden,
            Self::Piece(..) => true,
        }
    }

    /// About how many rules it has, without the work of making them.
    pub fn size(self) -> usize {
        match self {
            Self::Table(table) | Self::Prohibition(table) => table.clause_count(),
            Self::Piece(constraint, place) => match constraint.piece(place) {
                Piece::Rules(piece) => piece.rules.len(),
                Piece::Quota(quota) => quota.rule_count().try_into().unwrap_or(usize::MAX),
            },
        }
    }

    /// About how many sets of values it takes to say it.
    pub(crate) fn cells(self) -> usize {
        self.quota().map_or_else(|| self.size() * self.scope().len(), |quota| quota.terms.len())
    }

    /// For a row over its scope.
    #[inline]
    pub fn allows(self, row: &[ValueId]) -> bool {
        let is_matched = match self {
            Self::Table(table) | Self::Prohibition(table) => table.contains(row),
            Self::Piece(constraint, place) => match constraint.piece(place) {
                Piece::Rules(piece) => piece.base.allows(row),
                Piece::Quota(quota) => !quota.allows(row),
            },
        };
        is_matched != self.forbids()
    }

    /// Whether it rules the choices out. `None` while an attribute of its scope is open.
    #[inline]
    pub fn is_violated_by(self, choices: &Choices) -> Option<bool> {
        let row: SmallVec<[ValueId; 16]> = choices.row(self.scope())?;
        // A formula says nothing of a value that is not there.
        let is_moot = self.constraint().is_some() && row.contains(&super::UNKNOWN);
        Some(!is_moot && !self.allows(&row))
    }

    /// Keeps one of the pieces of each constraint, which must follow each other.
    pub(crate) fn one_of_each(restrictions: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut named: Vec<Self> = restrictions.collect();
        named.dedup_by_key(|restriction| restriction.name());
        named
    }
}
