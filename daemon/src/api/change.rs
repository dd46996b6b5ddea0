//! Receipts and held changes.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use revisor_rules::quality::Finding;
use revisor_rules::{Action, Admission, Fate, Kb, Rename, Table, TableKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Count, Diff, Evaluation, Status};
use crate::model::{Change, Version};

/// Values by attribute.
pub type Variant = IndexMap<String, String>;

/// Some values of each of some attributes.
pub type ValueLists = IndexMap<String, Vec<String>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Add,
    Withdraw,
    Replace,
    Forbid,
    Apply,
    Generalize,
    AddValue,
    Rename,
    Revert,
    Import,
    Schema,
    Constraints,
    Gold,
    Remove,
    Rollback,
    StrongUpdate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Inbox,
    Http,
    Cli,
    Policy,
}

impl Cause {
    pub fn of(change: &Change) -> Self {
        match change {
            Change::Examples { action: Action::Add, .. } => Self::Add,
            Change::Examples { action: Action::Withdraw, .. } => Self::Withdraw,
            Change::Examples { action: Action::Replace, .. } => Self::Replace,
            Change::Examples { action: Action::Forbid, .. } => Self::Forbid,
            Change::Apply { .. } => Self::Apply,
            Change::Generalize(_) => Self::Generalize,
            Change::AddValue { .. } => Self::AddValue,
            Change::Rename(_) => Self::Rename,
            Change::Revert(_) => Self::Revert,
            Change::Import(_) => Self::Import,
            Change::Schema(_) => Self::Schema,
            Change::Constraints(_) | Change::Amend(_) => Self::Constraints,
            Change::Gold(_) => Self::Gold,
            Change::Remove(_) => Self::Remove,
            Change::Rollback(_) => Self::Rollback,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Where a change came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Origin {
    pub source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The BLAKE3 hash of what was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

impl From<Source> for Origin {
    fn from(source: Source) -> Self {
        Self { source, file: None, hash: None }
    }
}

impl Origin {
    pub fn of(source: Source, file: Option<String>, content: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new();
        // Below a megabyte, waking the other cores costs more than it saves.
        if content.len() < 1 << 20 {
            hasher.update(content)
        } else {
            hasher.update_rayon(content)
        };
        Self { source, file, hash: Some(hasher.finalize().to_string()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TableFigures {
    pub rows: Count,
    pub rules: usize,
    pub exceptions: usize,
    pub cost: f64,
    pub baseline: f64,
}

impl TableFigures {
    pub fn of(kb: &Kb, table: &Table) -> Self {
        let rules = table.rules().len();
        let exceptions = table.exceptions().len();
        let cost = kb.cost(table);
        Self {
            rows: Count(table.row_count().clone()),
            rules,
            exceptions,
            cost: cost.current,
            baseline: cost.baseline,
        }
    }
}

/// What a version did to one table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TableRecord {
    pub name: Arc<str>,
    #[serde(default, skip_serializing_if = "TableKind::is_legal")]
    pub kind: TableKind,
    pub fate: Fate,
    pub added: Count,
    pub withdrawn: Count,
    pub before: Option<TableFigures>,
    pub after: Option<TableFigures>,
}

/// What a version did to one constraint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConstraintRecord {
    pub name: String,
    pub fate: Fate,
}

/// An added row that no legal variant uses. Of a line that stands for many rows, it has only the cells
/// with one value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Blocked {
    pub table: Arc<str>,
    #[schema(value_type = HashMap<String, String>)]
    pub row: Variant,
    /// The tables and constraints that together rule it out.
    pub by: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// The version that serves the change or, if nothing changed, the current one.
    pub version: Version,
    /// Whether it made a version or, in a dry run, would make one.
    pub changed: bool,
    pub dry_run: bool,
    pub added: Count,
    pub withdrawn: Count,
    /// The legal variants afterwards.
    pub variants: Count,
    /// The variants that came. It is null if the two versions are too hard to compile together.
    pub gained: Option<Count>,
    pub lost: Option<Count>,
    pub tables: Vec<TableRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<ConstraintRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<revisor_rules::BackgroundChange>,
    /// What became of its whole variants, if it had any to add.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub examples: Option<Admission>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed: Vec<Rename>,
    #[schema(value_type = HashMap<String, Vec<String>>)]
    pub new_values: ValueLists,
    /// The values that could be chosen, and no longer can.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Vec<String>>)]
    pub impossible: ValueLists,
    /// The values that were listed but could not be chosen, and now can.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Vec<String>>)]
    pub possible_again: ValueLists,
    /// The first few.
    pub blocked: Vec<Blocked>,
    /// The lint findings that it introduced.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// In a dry run, why it would be held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub would_hold: Vec<String>,
}

/// A change that is stored but not applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Held {
    /// The number by which to approve or reject it.
    pub held: u64,
    pub reasons: Vec<String>,
    #[schema(value_type = String)]
    pub time: Timestamp,
    pub cause: Cause,
    #[serde(flatten)]
    pub origin: Origin,
    /// What it would do to the version that this names.
    pub preview: Receipt,
    /// In the list of held changes: the first rules for the rows that would come and go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    /// In that list: why it cannot be applied to the current version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HeldList {
    pub held: Vec<Held>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Outcome {
    Held(Box<Held>),
    Applied(Box<Receipt>),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum GoldAnswer {
    Scored(Box<Evaluation>),
    Other(Outcome),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum RollbackAnswer {
    Done(Box<Status>),
    Tried(Box<Receipt>),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewValue {
    pub attribute: String,
    pub value: String,
    /// The new value is legal exactly where this one is.
    pub like: String,
}

/// The rows that would let the tables allow the exceptions, and some cases.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Generalized {
    /// The version that was looked at.
    pub version: Version,
    /// Its admitted variants.
    pub exceptions: usize,
    pub cases: usize,
    /// The cases that the tables do not allow.
    pub failing: usize,
    /// The exceptions and cases that no row explains, such as those that break a prohibition.
    pub unexplainable: usize,
    /// The most useful first.
    pub rows: Vec<RankedRow>,
    /// Whether more rows would explain more.
    pub more: bool,
    /// The number by which to approve the rows. There is none in a dry run, with `force`, or without rows.
    pub held: Option<u64>,
    /// What adding them all does, or would do.
    pub receipt: Option<Receipt>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RankedRow {
    pub table: String,
    #[schema(value_type = HashMap<String, String>)]
    pub row: Variant,
    /// Those of its values that the kb does not have yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new: Vec<revisor_rules::Unknown>,
    /// The exceptions and cases that the tables allow with it and the rows before it, and not with those alone.
    pub explains: usize,
    /// The variants that it brings after the rows before it, other than exceptions.
    pub gained: Count,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Amendment {
    /// New or changed constraints, by name.
    pub set: IndexMap<String, revisor_rules::Formula>,
    /// The names of those that are to go.
    pub drop: Vec<String>,
}
