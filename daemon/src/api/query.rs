//! A configurator's questions, and their answers. The answers borrow their texts from a snapshot.

use std::borrow::Cow;

use indexmap::IndexMap;
use revisor_rules::Unknown;
use revisor_rules::quality::{Finding, Score};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Count, Pairs, Variant};
use crate::model::Version;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckQuery<'a> {
    #[serde(borrow)]
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub variant: Option<Pairs<'a>>,
    /// A batch, in place of `variant`.
    #[serde(borrow)]
    #[schema(value_type = Option<Vec<HashMap<String, String>>>)]
    pub variants: Option<Vec<Pairs<'a>>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChoicesQuery<'a> {
    #[serde(borrow, default)]
    #[schema(value_type = HashMap<String, String>)]
    pub choices: Pairs<'a>,
    /// For `options`: also give the values that each choice could be switched to.
    #[serde(default)]
    pub alternatives: bool,
    /// For `variants` and `explain`: how many variants or repairs at most.
    pub limit: Option<usize>,
    /// For `variants`: the last variant of the page before.
    #[serde(borrow)]
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub after: Option<Pairs<'a>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Legality<'a> {
    /// Left out of the results of a batch, which has it once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// Of a batch: whether all are.
    pub legal: bool,
    pub violated: Vec<Cow<'a, str>>,
    /// For a variant that is legal as an exception, the tables that it breaks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waived: Vec<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
    /// One for each variant of a batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(no_recursion)]
    pub results: Option<Vec<Legality<'a>>>,
}

/// Lists of values by attribute. `L` lets the daemon write them without building them first.
#[derive(Debug, Serialize, Deserialize)]
pub struct OptionsOf<'a, L> {
    pub version: Version,
    pub count: Count,
    pub options: L,
    pub next: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternatives: Option<L>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
}

pub type Options = OptionsOf<'static, IndexMap<String, Vec<String>>>;

/// The shape of [`Options`], for the API's description.
#[derive(ToSchema)]
#[schema(as = Options)]
pub struct OptionsShape {
    pub version: Version,
    /// The legal variants that agree with the choices.
    pub count: Count,
    /// For every attribute, the values that those variants have.
    pub options: IndexMap<String, Vec<String>>,
    /// The first question that still offers a choice.
    pub next: Option<String>,
    /// For each chosen attribute, the values that fit with all the other choices.
    pub alternatives: Option<IndexMap<String, Vec<String>>>,
    pub unknown: Option<Vec<Unknown>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Attributes<'a> {
    pub version: Version,
    /// In the order of the questions.
    pub attributes: Vec<Domain<'a>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Domain<'a> {
    pub name: &'a str,
    pub values: Vec<&'a str>,
    /// Whether the schema lists the values, so that a table can bring no others.
    pub declared: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub version: Version,
    pub fits: bool,
    /// Chosen attributes that do not fit together, though they would without any one of them.
    pub conflict: Vec<String>,
    /// Tables that together rule the conflict out, of which none can be spared.
    pub tables: Vec<String>,
    /// A value for each chosen attribute, the fewest changes first.
    #[schema(value_type = Vec<HashMap<String, String>>)]
    pub repairs: Vec<Variant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Completion {
    pub version: Version,
    /// The first legal variant that agrees with the choices.
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub variant: Option<Variant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page {
    pub version: Version,
    /// On all pages together.
    pub count: Count,
    #[schema(value_type = Vec<HashMap<String, String>>)]
    pub variants: Vec<Box<RawValue>>,
    /// Whether a page follows. Ask for it with the last variant as `after`.
    pub more: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    pub version: Version,
    #[serde(flatten)]
    pub score: Score,
    #[serde(flatten)]
    pub report: revisor_rules::quality::Report,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Lint {
    pub version: Version,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub version: Version,
    pub tables: Vec<revisor_rules::quality::TableReview>,
}
