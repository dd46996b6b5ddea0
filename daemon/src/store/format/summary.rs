//! What the log says about a version, for those who read its history.

use std::sync::Arc;

use jiff::Timestamp;
use num_bigint::{BigUint, ParseBigIntError};
use revisor_rules::{Rename, TableKind};
use serde::{Deserialize, Serialize};

use crate::model::Version;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    pub version: Version,
    pub time: Timestamp,
    pub cause: StoredCause,
    pub origin: StoredOrigin,
    /// What set a strong update off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<StoredTrigger>,
    /// How long a strong update took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// The version that a rollback went back to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverted: Option<Version>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed: Vec<Rename>,
    /// The held change that an operator approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<u64>,
    pub variants: StoredCount,
    pub gained: Option<StoredCount>,
    pub lost: Option<StoredCount>,
    pub tables: Vec<StoredTable>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<(String, StoredFate)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<StoredBackground>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<StoredScore>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredCause {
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

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredOrigin {
    pub source: StoredSource,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredSource {
    Inbox,
    Http,
    Cli,
    Policy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredTrigger {
    Degradation,
    Exceptions,
    Examples,
    PlanGrowth,
    MaxAge,
    NewValue,
    BreakEven,
    Operator,
}

/// What a change does to one table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredTable {
    pub name: Arc<str>,
    #[serde(default, skip_serializing_if = "TableKind::is_legal")]
    pub kind: TableKind,
    pub fate: StoredFate,
    pub added: StoredCount,
    pub withdrawn: StoredCount,
    pub before: Option<StoredFigures>,
    pub after: Option<StoredFigures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredFate {
    Created,
    Revised,
    Reordered,
    Reshaped,
    Removed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredFigures {
    pub rows: StoredCount,
    pub rules: usize,
    pub exceptions: usize,
    pub cost: f64,
    pub baseline: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredScore {
    pub tp: usize,
    pub fp: usize,
    pub tn: usize,
    pub r#fn: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub specificity: Option<f64>,
    pub accuracy: Option<f64>,
    pub f1: Option<f64>,
    pub f2: Option<f64>,
    pub f0_5: Option<f64>,
}

/// It is written as a decimal string, because it can pass 2^64.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct StoredCount(pub BigUint);

impl From<StoredCount> for String {
    fn from(count: StoredCount) -> Self {
        count.0.to_string()
    }
}

impl TryFrom<String> for StoredCount {
    type Error = ParseBigIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        digits.parse().map(Self)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredBackground {
    pub name: std::sync::Arc<str>,
    pub fate: StoredFate,
    pub added: usize,
    pub withdrawn: usize,
}
