//! The versions of a kb, and what sets them apart.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use revisor_policies::Trigger;
use revisor_rules::quality::Score;
use revisor_rules::{ConstraintChange, Fate, Rename, TableKind, diff};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cause, ConstraintRecord, Count, Origin, TableRecord};
use crate::model::Version;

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
    /// The version whose change a revert has undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverted: Option<Version>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed: Vec<Rename>,
    /// The held change that an operator approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<u64>,
    pub variants: Count,
    /// It is null if the two versions are too hard to compile together.
    pub gained: Option<Count>,
    pub lost: Option<Count>,
    pub tables: Vec<TableRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<ConstraintRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<revisor_rules::BackgroundChange>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub from: Version,
    /// For a held change, the version that it would make.
    pub to: Version,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<u64>,
    /// The rest of the diff has the new names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed: Vec<Rename>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes_added: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes_removed: Vec<String>,
    /// The variants that agree with no earlier one in the attributes of both versions. It is null if the two versions are too hard to compile together.
    pub gained: Option<Count>,
    pub lost: Option<Count>,
    pub schema_changed: bool,
    /// For the attributes of both versions, the settings of the schema that differ.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub settings_changed: IndexMap<String, Vec<String>>,
    /// The patterns of file names whose settings differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files_changed: Vec<String>,
    /// The attributes whose values are in another order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reordered: Vec<String>,
    #[serde(default)]
    pub gold_changed: bool,
    pub tables: Vec<TableDiff>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<ConstraintChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<diff::BackgroundDiff>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TableDiff {
    pub name: Arc<str>,
    #[serde(default, skip_serializing_if = "TableKind::is_legal")]
    pub kind: TableKind,
    pub fate: Fate,
    pub added: RowsAsRules,
    pub withdrawn: RowsAsRules,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RowsAsRules {
    pub columns: Vec<String>,
    /// For each column, how many values its attribute has. A list of that length is a `*`.
    #[serde(default)]
    pub domain_sizes: Vec<usize>,
    pub rows: Count,
    /// For each column: its values, its ranges, or the name of the group that they are.
    pub rules: Vec<Vec<Vec<String>>>,
    /// What these rules allow is not among the rows. There are some only where leaving it out of
    /// `rules` would take very many rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<Vec<Vec<String>>>,
    /// How many more rules there are.
    #[serde(default)]
    pub more: usize,
}

impl From<diff::TableDiff> for TableDiff {
    fn from(diff::TableDiff { name, kind, fate, added, withdrawn }: diff::TableDiff) -> Self {
        Self { name, kind, fate, added: added.into(), withdrawn: withdrawn.into() }
    }
}

impl From<diff::Side> for RowsAsRules {
    fn from(diff::Side { columns, domain_sizes, rows, rules, except }: diff::Side) -> Self {
        Self { columns, domain_sizes, rows: Count(rows), rules, except, more: 0 }
    }
}

impl Diff {
    /// Keeps the first rules of each side of each table.
    pub fn shorten(&mut self, most: usize) {
        for side in
            self.tables.iter_mut().flat_map(|table| [&mut table.added, &mut table.withdrawn])
        {
            for rules in [&mut side.rules, &mut side.except] {
                side.more += rules.len().saturating_sub(most);
                rules.truncate(most);
            }
        }
    }
}

/// For each table whose columns were all given, the version that brought its row. A forbidden table, and
/// one of exceptions, is there only if it has the row. A constraint is there if it rules the values out.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Provenance {
    pub version: Version,
    pub rows: Vec<RowProvenance>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<ConstraintProvenance>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ConstraintProvenance {
    pub name: String,
    /// The version that last wrote it.
    pub brought_by: VersionRecord,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RowProvenance {
    pub table: String,
    #[serde(default, skip_serializing_if = "TableKind::is_legal")]
    pub kind: TableKind,
    /// Absent if the table does not have the row.
    pub brought_by: Option<VersionRecord>,
}
