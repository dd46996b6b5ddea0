//! The versions of a kb, and what sets them apart.

use std::sync::Arc;

use jiff::Timestamp;
use revisor_policies::Trigger;
use revisor_rules::Fate;
use revisor_rules::quality::Score;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cause, Count, Origin, TableRecord, Version};

/// One entry of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct VersionRecord {
    pub version: Version,
    #[schema(value_type = String)]
    pub time: Timestamp,
    pub cause: Cause,
    #[serde(flatten)]
    pub origin: Origin,
    /// What set a strong update off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    /// How long a strong update took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// The version that a rollback went back to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<Version>,
    /// The held change that an operator approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<u64>,
    pub variants: Count,
    pub gained: Count,
    pub lost: Count,
    pub tables: Vec<TableRecord>,
    /// Against the gold standard, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<Score>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Versions {
    /// The newest first.
    pub versions: Vec<VersionRecord>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    pub version: Version,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub from: Version,
    pub to: Version,
    pub gained: Count,
    pub lost: Count,
    pub schema_changed: bool,
    pub tables: Vec<TableDiff>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TableDiff {
    pub name: Arc<str>,
    pub fate: Fate,
    pub added: RowsAsRules,
    pub withdrawn: RowsAsRules,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RowsAsRules {
    pub columns: Vec<String>,
    pub rows: Count,
    pub rules: Vec<Vec<Vec<String>>>,
}

/// For each table whose columns were all given, the version that brought its row.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Provenance {
    pub version: Version,
    pub rows: Vec<RowProvenance>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RowProvenance {
    pub table: String,
    /// Absent if the row is not legal.
    pub brought_by: Option<VersionRecord>,
}
