//! Whatever restricts a product, as the plan, `check`, blame and lint see it.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{AttributeId, Choices, Rule, Table, ValueId};

/// A legal variant is one that every restriction of its kb allows.
#[derive(Clone, Copy, Debug)]
pub enum Restriction<'k> {
    Table(&'k Table),
}

impl<'k> Restriction<'k> {
    /// Unique in its kb.
    pub fn name(self) -> &'k str {
        match self {
            Self::Table(table) => table.name(),
        }
    }

    /// The attributes that it restricts.
    pub fn scope(self) -> &'k [AttributeId] {
        match self {
            Self::Table(table) => table.columns(),
        }
    }

    /// Rules over its scope that allow exactly what it does, under the present domains.
    pub fn rules(self) -> &'k Arc<[Rule]> {
        match self {
            Self::Table(table) => table.joined_rules(),
        }
    }

    /// About how many rules those are, without the work of making them.
    pub fn size(self) -> usize {
        match self {
            Self::Table(table) => table.clause_count(),
        }
    }

    /// Whether it rules the choices out. `None` while an attribute of its scope is open.
    #[inline]
    pub fn is_violated_by(self, choices: &Choices) -> Option<bool> {
        let row: Option<SmallVec<[ValueId; 16]>> =
            self.scope().iter().map(|id| choices.get(*id)).collect();
        match self {
            Self::Table(table) => Some(!table.contains(&row?)),
        }
    }
}
