//! The state of the kbs and of the store.

use jiff::Timestamp;
use revisor_policies::{Trigger, Wait};
use revisor_rules::quality::Score;
use revisor_rules::{Baseline, Cost, Invented, TableKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Count, Source};
use crate::model::{Name, Version};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    pub kbs: Vec<Status>,
    /// The kbs that could not be loaded, and why.
    pub damaged: Vec<String>,
    /// Why changes are being refused, if they are.
    pub store_error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub name: Name,
    pub version: Version,
    /// Changes on a restore, after which version numbers may recur.
    pub epoch: String,
    pub variants: Count,
    pub updates: Updates,
    /// Those of legal rows come first.
    pub tables: Vec<TableStatus>,
    /// How many it has.
    #[serde(default)]
    pub constraints: usize,
    /// The relations that programs may call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<BackgroundStatus>,
    pub plan: PlanStatus,
    pub policy: PolicyStatus,
    /// The strong update under way.
    pub running: Option<Running>,
    /// Why the last strong update failed, until one succeeds.
    pub failure: Option<Failure>,
    pub held: usize,
    /// The latest changes that were refused, the newest first.
    pub rejected: Vec<Rejection>,
    pub score: Option<Score>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Updates {
    pub weak: u64,
    pub strong: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TableStatus {
    pub name: String,
    #[serde(default, skip_serializing_if = "TableKind::is_legal")]
    pub kind: TableKind,
    pub columns: Vec<String>,
    pub rows: Count,
    /// Flat ones, whatever its form.
    pub rules: usize,
    /// How it is published in Prolog.
    #[serde(default)]
    pub form: TableForm,
    /// Of that form, with the exceptions and the clauses of invented relations.
    #[serde(default)]
    pub clauses: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invented: Vec<Invented>,
    pub exceptions: usize,
    pub cost: Cost,
    /// The last induction. Its rules are proven minimal when they equal its lower bound.
    pub induced: Baseline,
    /// Whether a weak update has touched it since.
    pub revised: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TableForm {
    #[default]
    Flat,
    Compact,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BackgroundStatus {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: usize,
    /// The tables whose programs call it.
    pub callers: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanStatus {
    pub nodes: usize,
    pub growth: f64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicyStatus {
    pub name: String,
    pub paused: bool,
    pub triggers: Vec<TriggerStatus>,
    /// An update that is due and has not begun.
    pub waiting: Option<Waiting>,
    /// Why the policy's files could not be read again. The old policy stays.
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TriggerStatus {
    pub trigger: Trigger,
    /// Times are in seconds.
    pub now: f64,
    pub threshold: f64,
    /// About how many more added rows would fire it.
    pub examples_left: Option<u64>,
    /// The table to which they would have to be added, for a trigger that looks at each alone.
    pub table: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Waiting {
    pub trigger: Trigger,
    pub reason: Wait,
    #[schema(value_type = Option<String>)]
    pub until: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Running {
    pub trigger: Trigger,
    pub stage: Stage,
    /// Of the induction, from 0 to 1.
    pub progress: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Inducing,
    Checking,
    Compiling,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    #[schema(value_type = String)]
    pub time: Timestamp,
    pub detail: String,
    pub in_a_row: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rejection {
    #[schema(value_type = String)]
    pub time: Timestamp,
    pub source: Source,
    pub file: Option<String>,
    pub detail: String,
}

/// What `verify` read, and what it found damaged.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub kbs: usize,
    pub versions: u64,
    pub records: u64,
    pub damage: Vec<String>,
}
