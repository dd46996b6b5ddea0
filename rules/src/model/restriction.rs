//! Whatever restricts a product, as the plan, `check`, blame and lint see it.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{AttributeId, Choices, Rule, Table, TableKind, ValueId};

/// A variant is legal if every restriction of its kb allows it, or if it is admitted as an exception.
#[derive(Clone, Copy, Debug)]
pub enum Restriction<'k> {
    Table(&'k Table),
    /// A forbidden table, or the withdrawn variants.
    Prohibition(&'k Table),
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

    pub fn table(self) -> &'k Table {
        match self {
            Self::Table(table) | Self::Prohibition(table) => table,
        }
    }

    /// Unique in its kb.
    pub fn name(self) -> &'k str {
        self.table().name()
    }

    /// The attributes that it restricts.
    pub fn scope(self) -> &'k [AttributeId] {
        self.table().columns()
    }

    /// Rules over its scope for exactly what it allows or, if it [forbids](Self::forbids), rules out.
    pub fn rules(self) -> &'k Arc<[Rule]> {
        self.table().joined_rules()
    }

    /// What a few forbidden rows leave can take very many rules, so they are never turned round.
    pub fn forbids(self) -> bool {
        matches!(self, Self::Prohibition(_))
    }

    /// About how many rules it has, without the work of making them.
    pub fn size(self) -> usize {
        self.table().clause_count()
    }

    /// For a row over its scope.
    #[inline]
    pub fn allows(self, row: &[ValueId]) -> bool {
        self.table().contains(row) != self.forbids()
    }

    /// Whether it rules the choices out. `None` while an attribute of its scope is open.
    #[inline]
    pub fn is_violated_by(self, choices: &Choices) -> Option<bool> {
        let row: SmallVec<[ValueId; 16]> = choices.row(self.scope())?;
        Some(!self.allows(&row))
    }
}
