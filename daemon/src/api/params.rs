//! Query strings. The CLI's flags are the same structures, so both say the same.

use std::time::Duration;

use revisor_rules::Action;
use revisor_rules::export::{Form, Format};
use revisor_rules::induce::Effort;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::model::{Target, Version};

// Whether a change is applied, held or only tried.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Caution {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Apply it even if it would be held
    #[arg(long)]
    pub force: bool,
    /// Hold it for review, even if nothing speaks against it
    #[arg(long, conflicts_with = "force")]
    pub stage: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExamplesParams {
    /// The table. Without it, the one that has the file's columns or, for whole variants, none.
    #[param(value_type = Option<String>)]
    pub table: Option<Target>,
    pub action: Option<Action>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FileParams {
    /// The name by which the log and messages call the file. Its ending tells the format.
    pub file: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RemoveParams {
    /// Only this table.
    #[param(value_type = Option<String>)]
    pub table: Option<Target>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VariantsParams {
    /// With `csv`, the variants are streamed as a table file, and `limit` may be any number.
    #[param(inline)]
    pub format: Option<VariantsFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum VariantsFormat {
    Json,
    Csv,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct StatusParams {
    /// Answer only when the version is above this one, or `wait` has passed.
    pub after: Option<u64>,
    /// Such as `30s`, which is the default. At most `5m`.
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub wait: Option<Duration>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct StrongParams {
    /// With `false`, answer 202 at once.
    pub wait: Option<bool>,
    /// Also takes up the unchanged tables that are not proven minimal.
    pub effort: Option<Effort>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct RulesParams {
    /// prolog, csv or json [default: prolog]
    #[arg(long)]
    pub format: Option<Format>,
    /// Only this table, or with `background/NAME` that relation
    #[arg(long)]
    pub table: Option<String>,
    /// legal; flat, for Prolog with no programs; or forbidden, for the rules of what is not legal [default: legal]
    #[arg(long)]
    pub form: Option<Form>,
    /// The most forbidden rules that a table may take [default: 20000]
    #[arg(long, value_name = "RULES")]
    pub budget: Option<usize>,
    /// An earlier version
    #[arg(skip)]
    pub version: Option<u64>,
}

impl RulesParams {
    /// Whether what it prints has the programs of compact tables.
    pub fn has_programs(&self) -> bool {
        self.format.unwrap_or_default() == Format::Prolog
            && self.form.unwrap_or_default() == Form::Legal
    }

    pub fn print(
        &self,
        kb: &revisor_rules::Kb,
        effort: Effort,
    ) -> Result<Vec<u8>, revisor_rules::Fault> {
        if let Some(name) = self.table.as_deref().and_then(crate::model::in_background) {
            if self.format.is_some_and(|format| format != Format::Csv) {
                return Err(revisor_rules::Fault::new(
                    "a background relation alone is printed as CSV",
                ));
            }
            return Ok(kb.background_relation(name)?.1.to_csv());
        }
        let export = revisor_rules::export::Export::new(kb, self.table.as_deref())?;
        let export = match self.form.unwrap_or_default() {
            Form::Legal => export,
            Form::Flat => export.flat(),
            Form::Forbidden => export.inverted(effort, self.budget.unwrap_or(20_000))?,
        };
        export.to_bytes(self.format.unwrap_or_default())
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct LogParams {
    /// Only versions below this one.
    pub before: Option<u64>,
    /// How many at most. The default is 1000.
    pub limit: Option<usize>,
}

impl LogParams {
    pub fn last(&self, current: Version) -> Version {
        self.before.map_or(current, |before| current.min(Version(before.saturating_sub(1))))
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct DiffParams {
    /// The default is the version before `to`.
    pub from: Option<u64>,
    /// The default is the current version.
    pub to: Option<u64>,
    /// In place of both: what this held change would do to the current version.
    pub held: Option<u64>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct VersionParams {
    /// The default is the current version.
    pub version: Option<u64>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    Legal,
    Illegal,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct EvaluateParams {
    /// What all cases should be, if the file has no column `expected`.
    #[param(inline)]
    pub expect: Option<Expected>,
    /// How many wrong cases to list. The default is 1000.
    pub limit: Option<usize>,
    /// The name by which messages call the file.
    pub file: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ReviewParams {
    /// Only this table.
    pub table: Option<String>,
    /// How many proposals of each kind for each table. The default is 20.
    pub limit: Option<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct GeneralizeParams {
    /// Only the best so many rows. The default is 1000.
    pub top: Option<usize>,
}
