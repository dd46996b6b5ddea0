//! The one account of what sets a kb apart from its ancestor. The plan, lint, the gold standard,
//! receipts and holds all follow a change by it.

use std::sync::Arc;

use imbl::ordmap::DiffItem;
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use crate::{
    AttributeId, Background, Difference, Formula, Kb, Rename, RowSet, Table, TableKind, TextRow,
};

#[derive(Clone, Debug, Default)]
pub struct Delta {
    pub is_schema_changed: bool,
    pub renames: Vec<Rename>,
    pub tables: Vec<TableChange>,
    /// By name.
    pub constraints: Vec<ConstraintChange>,
    /// By name. They restrict nothing.
    pub background: Vec<BackgroundChange>,
    /// The attributes whose domain has gained or lost a value.
    pub domains: Vec<AttributeId>,
}

#[derive(Clone, Debug)]
pub struct TableChange {
    pub table: Arc<str>,
    pub kind: TableKind,
    /// Those that it has now or, if it has gone, had.
    pub columns: Arc<[AttributeId]>,
    pub effect: Effect,
}

/// A formula, or its message, that has come, gone or changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ConstraintChange {
    pub name: Arc<str>,
    pub before: Option<Formula>,
    pub after: Option<Formula>,
}

impl ConstraintChange {
    /// By name.
    pub(crate) fn between(before: &crate::Formulas, after: &crate::Formulas) -> Vec<Self> {
        let change = |difference: DiffItem<Arc<str>, Formula>| {
            let (name, before, after) = match difference {
                DiffItem::Add(name, new) => (name, None, Some(new)),
                DiffItem::Update { old: (name, old), new: (_, new) } => {
                    (name, Some(old), Some(new))
                }
                DiffItem::Remove(name, old) => (name, Some(old), None),
            };
            Self { name: name.clone(), before: before.cloned(), after: after.cloned() }
        };
        before.diff(after).map(change).collect()
    }

    pub fn fate(&self) -> Fate {
        match (&self.before, &self.after) {
            (None, _) => Fate::Created,
            (_, None) => Fate::Removed,
            _ => Fate::Revised,
        }
    }
}

/// A background relation that has come, gone or changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct BackgroundChange {
    pub name: Arc<str>,
    pub fate: Fate,
    /// How many rows came, and how many went.
    pub added: usize,
    pub withdrawn: usize,
}

impl BackgroundChange {
    pub fn between(before: &Kb, after: &Kb) -> Vec<Self> {
        let names = std::collections::BTreeSet::from_iter(
            before.background().keys().chain(after.background().keys()),
        );
        let change = |name: &Arc<str>| {
            let [old, new] = [before, after].map(|kb| kb.background().get(name));
            let fate = match (old, new) {
                (Some(old), Some(new)) if Arc::ptr_eq(old, new) || old == new => return None,
                (Some(old), Some(new)) if old.columns != new.columns => Fate::Reshaped,
                (Some(_), Some(_)) => Fate::Revised,
                (None, _) => Fate::Created,
                (_, None) => Fate::Removed,
            };
            let [added, withdrawn] =
                [(new, old), (old, new)].map(|(own, other)| rows_beyond(own, other).count());
            Some(Self { name: name.clone(), fate, added, withdrawn })
        };
        names.into_iter().filter_map(change).collect()
    }

    /// The rows that came, and those that went.
    pub fn rows(&self, before: &Kb, after: &Kb) -> [Vec<TextRow>; 2] {
        let [old, new] = [before, after].map(|kb| kb.background().get(&self.name));
        [(new, old), (old, new)].map(|(own, other)| rows_beyond(own, other).cloned().collect())
    }
}

fn rows_beyond<'b>(
    own: Option<&'b Arc<Background>>,
    other: Option<&'b Arc<Background>>,
) -> impl Iterator<Item = &'b TextRow> {
    own.into_iter()
        .flat_map(|own| &own.rows)
        .filter(move |row| !other.is_some_and(|other| other.rows.contains(*row)))
}

/// The rows that came to a table and went from it, by what they mean for the product.
#[derive(Clone, Copy)]
pub struct Shift<'d> {
    pub change: &'d TableChange,
    /// Only a variant with one of these can have become legal.
    pub gained: &'d RowSet,
    /// Only one with one of these can have become illegal.
    pub lost: &'d RowSet,
}

impl TableChange {
    pub(crate) fn new(table: &Table, effect: Effect) -> Self {
        Self {
            table: table.name().into(),
            kind: table.kind(),
            columns: table.columns().into(),
            effect,
        }
    }

    pub(crate) fn between(old: Option<&Table>, new: Option<&Table>) -> Option<Self> {
        Some(Self::new(new.or(old)?, Effect::between(old, new)?))
    }

    /// `None` unless the table has kept its columns as they were.
    pub fn shift(&self) -> Option<Shift<'_>> {
        let Difference { added, withdrawn, .. } = self.effect.rows()?;
        let (gained, lost) =
            if self.kind.forbids() { (withdrawn, added) } else { (added, withdrawn) };
        Some(Shift { change: self, gained, lost })
    }
}

/// What a change does to one table. The counts are of rows.
#[derive(Clone, Debug)]
pub enum Effect {
    Created(BigUint),
    Removed(BigUint),
    /// It got other columns.
    Reshaped {
        before: BigUint,
        after: BigUint,
    },
    /// Its columns got another order, which is that of the difference.
    Reordered(Difference),
    /// A weak update.
    Revised(Difference),
    /// It got other rules, and perhaps other rows.
    Redefined(Difference),
}

/// An [`Effect`] in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Created,
    Revised,
    /// Its columns got another order. Rows may have come and gone too.
    Reordered,
    /// It got other columns.
    Reshaped,
    Removed,
}

impl Effect {
    /// What turns `old` into `new`.
    pub(crate) fn between(old: Option<&Table>, new: Option<&Table>) -> Option<Self> {
        Some(match (old, new) {
            (None, None) => return None,
            // A product always has its exceptions, though it keeps no table for none.
            (None, Some(new)) if new.kind().is_exceptional() => {
                Self::Revised(new.emptied().difference(new))
            }
            (Some(old), None) if old.kind().is_exceptional() => {
                Self::Revised(old.difference(&old.emptied()))
            }
            (None, Some(new)) => Self::Created(new.row_count().clone()),
            (Some(old), None) => Self::Removed(old.row_count().clone()),
            (Some(old), Some(new)) if old.is_same_as(new) => return None,
            (Some(old), Some(new)) if old.is_kin(new) => Self::Revised(old.difference(new)),
            (Some(old), Some(new))
                if old.kind() == new.kind() && old.columns() == new.columns() =>
            {
                Self::Redefined(old.difference(new))
            }
            (Some(old), Some(new))
                if old.kind() == new.kind() && old.has_columns(new.columns()) =>
            {
                Self::Reordered(old.reordered(new.columns()).difference(new))
            }
            (Some(old), Some(new)) => {
                Self::Reshaped { before: old.row_count().clone(), after: new.row_count().clone() }
            }
        })
    }

    pub fn fate(&self) -> Fate {
        match self {
            Self::Created(_) => Fate::Created,
            Self::Removed(_) => Fate::Removed,
            Self::Reshaped { .. } => Fate::Reshaped,
            Self::Reordered(_) => Fate::Reordered,
            Self::Revised(_) | Self::Redefined(_) => Fate::Revised,
        }
    }

    /// How many rows came, and how many went.
    pub fn counts(&self) -> [&BigUint; 2] {
        static NONE: BigUint = BigUint::ZERO;
        match self {
            Self::Created(rows) => [rows, &NONE],
            Self::Removed(rows) => [&NONE, rows],
            Self::Reshaped { before, after } => [after, before],
            Self::Reordered(rows) | Self::Revised(rows) | Self::Redefined(rows) => {
                [&rows.added_count, &rows.withdrawn_count]
            }
        }
    }

    /// The rows that came and went, if the table has kept its columns as they were.
    pub fn rows(&self) -> Option<&Difference> {
        match self {
            Self::Revised(rows) | Self::Redefined(rows) => Some(rows),
            Self::Created(_) | Self::Removed(_) | Self::Reshaped { .. } | Self::Reordered(_) => {
                None
            }
        }
    }
}

impl Delta {
    /// For a caller who has only the two kbs. A [`Revision`](crate::Revision) has its delta already.
    pub fn between(before: &Kb, after: &Kb) -> Self {
        let mut tables = Vec::new();
        // Both have their tables by name, so one pass pairs them.
        let mut old_tables = before.tables().peekable();
        let mut new_tables = after.tables().peekable();
        while let Some(name) =
            [old_tables.peek(), new_tables.peek()].into_iter().flatten().map(|t| t.name()).min()
        {
            let old = old_tables.next_if(|table| table.name() == name);
            let new = new_tables.next_if(|table| table.name() == name);
            tables.extend(TableChange::between(old, new));
        }
        Self::of_tables(before, after, tables)
    }

    pub(crate) fn of_tables(before: &Kb, after: &Kb, tables: Vec<TableChange>) -> Self {
        let is_schema_changed = !after.has_schema_of(before);
        let mut domains: Vec<AttributeId> = if is_schema_changed {
            (0..after.attribute_count() as u32).map(AttributeId).collect()
        } else {
            let states =
                tables.iter().flat_map(|change| [before, after].map(|kb| kb.table(&change.table)));
            states.flatten().flat_map(|table| table.columns().iter().copied()).collect()
        };
        domains.sort_unstable();
        domains.dedup();
        domains.retain(|id| {
            id.index() >= before.attribute_count()
                || before.attribute(*id).domain() != after.attribute(*id).domain()
        });
        let renames = after.renames().iter().skip(before.renames().len());
        Self {
            is_schema_changed,
            renames: renames.map(|rename| Rename::clone(rename)).collect(),
            tables,
            constraints: ConstraintChange::between(before.formulas(), after.formulas()),
            background: BackgroundChange::between(before, after),
            domains,
        }
    }

    /// The shift of each changed table, if only rows have come and gone.
    pub fn rows_alone(&self) -> Option<Vec<Shift<'_>>> {
        let shifts: Option<_> = self.tables.iter().map(TableChange::shift).collect();
        shifts.filter(|_| {
            !self.is_schema_changed && self.renames.is_empty() && self.constraints.is_empty()
        })
    }

    /// How many rows came to all tables, and how many went.
    pub fn counts(&self) -> [BigUint; 2] {
        [0, 1].map(|side| self.tables.iter().map(|change| change.effect.counts()[side]).sum())
    }
}
