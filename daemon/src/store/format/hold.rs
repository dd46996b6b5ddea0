//! A change that waits for an operator.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use revisor_rules::features::FeatureModel;
use revisor_rules::{Admission, Amendments, Formulas, Rename, Schema, Sheet};
use serde::{Deserialize, Serialize};

use super::{StoredCount, StoredFate, StoredOrigin, StoredTable};
use crate::model::{Target, Version};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredHold {
    pub time: Timestamp,
    pub origin: StoredOrigin,
    pub reasons: Vec<String>,
    pub preview: StoredPreview,
    pub change: StoredChange,
    #[serde(default)]
    pub is_staged: bool,
    /// What the kb's head had when it came.
    #[serde(default)]
    pub confirmed: Version,
    /// The version whose reasons the last refused approval has shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<Version>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum StoredChange {
    Examples {
        table: Option<Target>,
        action: StoredAction,
        sheet: Sheet,
    },
    Import {
        schema: Schema,
        #[serde(default)]
        constraints: Formulas,
        tables: Vec<(String, Sheet)>,
        gold: Option<Sheet>,
        #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
        order: IndexMap<String, Vec<String>>,
    },
    Schema(Schema),
    Constraints(Formulas),
    Amend(Amendments),
    Gold(Sheet),
    Remove(Option<Target>),
    Rollback(Version),
    Apply {
        schema: Option<Schema>,
        constraints: Option<Formulas>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        models: Vec<FeatureModel>,
        steps: Vec<StoredStep>,
    },
    Generalize(Vec<StoredStep>),
    AddValue {
        attribute: String,
        value: String,
        like: String,
    },
    Rename(Rename),
    Revert(Version),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredStep {
    pub table: Option<String>,
    pub action: StoredAction,
    pub sheet: Sheet,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredAction {
    Add,
    Withdraw,
    Replace,
    Forbid,
}

/// What the change would have done to the version at which it came.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredPreview {
    pub version: Version,
    pub added: StoredCount,
    pub withdrawn: StoredCount,
    pub variants: StoredCount,
    pub gained: Option<StoredCount>,
    pub lost: Option<StoredCount>,
    pub tables: Vec<StoredTable>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<(String, StoredFate)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<super::StoredBackground>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub examples: Option<Admission>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed: Vec<Rename>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub new_values: IndexMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub impossible: IndexMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub possible_again: IndexMap<String, Vec<String>>,
    pub blocked: Vec<StoredBlocked>,
    pub findings: Vec<StoredFinding>,
    pub notes: Vec<String>,
}

/// An added row that no legal variant uses, and the tables that rule it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredBlocked {
    pub table: Arc<str>,
    pub row: IndexMap<String, String>,
    pub by: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredFinding {
    pub code: StoredCheck,
    pub subject: Option<String>,
    pub count: usize,
    pub examples: Vec<Vec<String>>,
    pub explanation: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredCheck {
    NoVariant,
    DeadValue,
    UnusedRow,
    FixedAttribute,
    FreeAttribute,
    FullTable,
    ImpliedTable,
    SeparateParts,
    UnknownValue,
    ImpliedConstraint,
    NeverApplies,
}
