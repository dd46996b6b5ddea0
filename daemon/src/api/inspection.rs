//! How some files would be read.

use revisor_rules::{Fault, TableKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Count;

/// All of it is under the drafted schema.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Inspection {
    pub tables: Vec<InspectedTable>,
    pub attributes: Vec<InspectedAttribute>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<InspectedRelation>,
    /// It is null if the files cannot be read.
    pub variants: Option<Count>,
    pub notes: Vec<String>,
    /// What would still be refused.
    pub faults: Vec<Fault>,
    /// Why the draft has the settings that the files' own schema lacks.
    pub reasons: Vec<String>,
    /// A `schema.toml`: that of the files, with the settings that they seem to need.
    pub schema: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct InspectedTable {
    pub name: String,
    pub kind: TableKind,
    /// Its files or sheets.
    pub files: Vec<String>,
    pub columns: Vec<String>,
    pub lines: usize,
    /// The rows that its lines stand for. It is null if the files cannot be read.
    pub rows: Option<Count>,
    /// Its first lines, in the syntax of cells.
    pub sample: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct InspectedAttribute {
    pub name: String,
    pub count: usize,
    /// Its first values or, on a grid, its range.
    pub sample: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct InspectedRelation {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: usize,
    /// Its first rows.
    pub sample: Vec<Vec<String>>,
}
