//! A held change.

use revisor_rules::quality::{Check, Finding};
use revisor_rules::{Action, Step};

use super::same_variants;
use crate::api::{Blocked, Cause, Held, Receipt};
use crate::model::{Change, Product, Version};
use crate::store::format::{
    StoredAction, StoredBlocked, StoredChange, StoredCheck, StoredFinding, StoredHold,
    StoredPreview, StoredStep,
};

/// A change that waits, with what it takes to judge it again.
pub struct Hold {
    /// As it was when it came.
    pub held: Held,
    pub change: Change,
    pub is_staged: bool,
    /// What the kb's head had when it came.
    pub confirmed: Version,
    /// The version whose reasons the last refused approval has shown.
    pub shown: Option<Version>,
}

impl Hold {
    pub fn of_stored(number: u64, stored: StoredHold) -> Self {
        let change = Change::from(stored.change);
        let held = Held {
            held: number,
            reasons: stored.reasons,
            time: stored.time,
            cause: Cause::of(&change),
            origin: stored.origin.into(),
            preview: stored.preview.into(),
            diff: None,
            problem: None,
        };
        Self {
            held,
            change,
            is_staged: stored.is_staged,
            confirmed: stored.confirmed,
            shown: stored.shown,
        }
    }
}

impl From<Hold> for StoredHold {
    fn from(Hold { held, change, is_staged, confirmed, shown }: Hold) -> Self {
        Self {
            time: held.time,
            origin: held.origin.into(),
            reasons: held.reasons,
            preview: held.preview.into(),
            change: change.into(),
            is_staged,
            confirmed,
            shown,
        }
    }
}

impl From<Change> for StoredChange {
    fn from(change: Change) -> Self {
        match change {
            Change::Examples { table, action, sheet } => {
                Self::Examples { table, action: action.into(), sheet }
            }
            Change::Import(Product { schema, constraints, tables, gold, order }) => {
                Self::Import { schema, constraints, tables, gold, order }
            }
            Change::Schema(schema) => Self::Schema(schema),
            Change::Constraints(formulas) => Self::Constraints(formulas),
            Change::Amend(amendments) => Self::Amend(amendments),
            Change::Gold(sheet) => Self::Gold(sheet),
            Change::Remove(table) => Self::Remove(table),
            Change::Rollback(version) => Self::Rollback(version),
            Change::Apply { schema, constraints, models, steps } => Self::Apply {
                models,
                schema,
                constraints,
                steps: steps.into_iter().map(Into::into).collect(),
            },
            Change::Generalize(steps) => {
                Self::Generalize(steps.into_iter().map(Into::into).collect())
            }
            Change::AddValue { attribute, value, like } => {
                Self::AddValue { attribute, value, like }
            }
            Change::Rename(rename) => Self::Rename(rename),
            Change::Revert(version) => Self::Revert(version),
        }
    }
}

impl From<StoredChange> for Change {
    fn from(change: StoredChange) -> Self {
        match change {
            StoredChange::Examples { table, action, sheet } => {
                Self::Examples { table, action: action.into(), sheet }
            }
            StoredChange::Import { schema, constraints, tables, gold, order } => {
                Self::Import(Product { schema, constraints, tables, gold, order })
            }
            StoredChange::Schema(schema) => Self::Schema(schema),
            StoredChange::Constraints(formulas) => Self::Constraints(formulas),
            StoredChange::Amend(amendments) => Self::Amend(amendments),
            StoredChange::Gold(sheet) => Self::Gold(sheet),
            StoredChange::Remove(table) => Self::Remove(table),
            StoredChange::Rollback(version) => Self::Rollback(version),
            StoredChange::Apply { schema, constraints, models, steps } => Self::Apply {
                models,
                schema,
                constraints,
                steps: steps.into_iter().map(Into::into).collect(),
            },
            StoredChange::Generalize(steps) => {
                Self::Generalize(steps.into_iter().map(Into::into).collect())
            }
            StoredChange::AddValue { attribute, value, like } => {
                Self::AddValue { attribute, value, like }
            }
            StoredChange::Rename(rename) => Self::Rename(rename),
            StoredChange::Revert(version) => Self::Revert(version),
        }
    }
}

impl From<Step> for StoredStep {
    fn from(Step { table, action, sheet }: Step) -> Self {
        Self { table, action: action.into(), sheet }
    }
}

impl From<StoredStep> for Step {
    fn from(StoredStep { table, action, sheet }: StoredStep) -> Self {
        Self { table, action: action.into(), sheet }
    }
}

same_variants!(Action, StoredAction: Add, Withdraw, Replace, Forbid);
same_variants!(Check, StoredCheck: NoVariant, DeadValue, UnusedRow, FixedAttribute, FreeAttribute, FullTable, ImpliedTable, SeparateParts, UnknownValue, ImpliedConstraint, NeverApplies);

impl From<Receipt> for StoredPreview {
    fn from(from: Receipt) -> Self {
        Self {
            version: from.version,
            added: from.added.into(),
            withdrawn: from.withdrawn.into(),
            variants: from.variants.into(),
            gained: from.gained.map(Into::into),
            lost: from.lost.map(Into::into),
            tables: from.tables.into_iter().map(Into::into).collect(),
            constraints: from.constraints.into_iter().map(Into::into).collect(),
            background: from.background.into_iter().map(Into::into).collect(),
            examples: from.examples,
            renamed: from.renamed,
            new_values: from.new_values,
            impossible: from.impossible,
            possible_again: from.possible_again,
            blocked: from.blocked.into_iter().map(Into::into).collect(),
            findings: from.findings.into_iter().map(Into::into).collect(),
            notes: from.notes,
        }
    }
}

impl From<StoredPreview> for Receipt {
    fn from(from: StoredPreview) -> Self {
        Self {
            version: from.version,
            added: from.added.into(),
            withdrawn: from.withdrawn.into(),
            variants: from.variants.into(),
            gained: from.gained.map(Into::into),
            lost: from.lost.map(Into::into),
            tables: from.tables.into_iter().map(Into::into).collect(),
            constraints: from.constraints.into_iter().map(Into::into).collect(),
            background: from.background.into_iter().map(Into::into).collect(),
            examples: from.examples,
            renamed: from.renamed,
            new_values: from.new_values,
            impossible: from.impossible,
            possible_again: from.possible_again,
            blocked: from.blocked.into_iter().map(Into::into).collect(),
            findings: from.findings.into_iter().map(Into::into).collect(),
            notes: from.notes,
            changed: true,
            ..Self::default()
        }
    }
}

impl From<Blocked> for StoredBlocked {
    fn from(from: Blocked) -> Self {
        Self { table: from.table, row: from.row, by: from.by }
    }
}

impl From<StoredBlocked> for Blocked {
    fn from(from: StoredBlocked) -> Self {
        Self { table: from.table, row: from.row, by: from.by }
    }
}

impl From<Finding> for StoredFinding {
    fn from(from: Finding) -> Self {
        Self {
            code: from.code.into(),
            subject: from.subject,
            count: from.count,
            examples: from.examples,
            explanation: from.explanation,
        }
    }
}

impl From<StoredFinding> for Finding {
    fn from(from: StoredFinding) -> Self {
        Self {
            code: from.code.into(),
            subject: from.subject,
            count: from.count,
            examples: from.examples,
            explanation: from.explanation,
        }
    }
}
