//! A configurator's questions, and their answers. The answers borrow their texts from a snapshot.

use std::borrow::Cow;

use indexmap::IndexMap;
use revisor_rules::quality::{Finding, Score};
use revisor_rules::{Constraint, Unknown, ValueType};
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
    /// Each is a value, a range, a group, or whatever else a cell can say.
    #[serde(borrow, default)]
    #[schema(value_type = HashMap<String, String>)]
    pub choices: Pairs<'a>,
    /// For `options`: also give the values that each choice could be switched to.
    #[serde(default)]
    pub alternatives: bool,
    /// For `options` and `complete`: give the values of these attributes alone.
    pub attributes: Option<Vec<String>>,
    /// For `variants` and `explain`: how many variants or repairs at most.
    pub limit: Option<usize>,
    /// For `explain`: the attributes whose choices no repair may change.
    #[serde(default)]
    pub keep: Vec<String>,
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
    /// Tables and constraints.
    pub violated: Vec<Cow<'a, str>>,
    /// For a variant that is legal as an exception, those that it breaks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waived: Vec<Cow<'a, str>>,
    /// The constraints among the violated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<BrokenConstraint>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
    /// One for each variant of a batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(no_recursion)]
    pub results: Option<Vec<Legality<'a>>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BrokenConstraint {
    pub name: String,
    pub formula: String,
    /// What its author has to say to whoever breaks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl From<&Constraint> for BrokenConstraint {
    fn from(constraint: &Constraint) -> Self {
        let formula = constraint.formula();
        Self {
            name: constraint.name().into(),
            formula: formula.formula.to_string(),
            message: formula.message.as_deref().map(str::to_owned),
        }
    }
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
    /// For every attribute that was asked for, the values that those variants have. One with `min` and `max` lists ranges, such as `600..1200`.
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
    /// With `min` and `max`, one range.
    pub values: Vec<Cow<'a, str>>,
    /// Whether the schema settles the values, so that a table can bring no others.
    pub declared: bool,
    #[serde(flatten)]
    pub details: Option<Box<Details<'a>>>,
}

/// What the schema says of an attribute besides its values.
#[derive(Debug, Serialize, ToSchema)]
pub struct Details<'a> {
    /// Without it, the values are text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<ValueType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assume: Option<&'a str>,
    /// The files of the models of which it is a feature.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub models: &'a [String],
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub groups: IndexMap<&'a str, Group<'a>>,
    /// What the attribute is called, by language.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub label: &'a IndexMap<String, String>,
    /// By language, what its values and groups are called.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub labels: &'a IndexMap<String, IndexMap<String, String>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Group<'a> {
    /// As they are declared: values, ranges and other groups.
    pub members: &'a [String],
    /// All that those come to.
    pub values: Vec<Cow<'a, str>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub version: Version,
    pub fits: bool,
    /// Chosen attributes that do not fit together, though they would without any one of them.
    pub conflict: Vec<String>,
    /// Those of them that the query did not name, and whose choice the schema assumes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
    /// The tables and the constraints together rule the conflict out, and none of them can be spared.
    pub tables: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<BrokenConstraint>,
    /// A value for each chosen attribute, the fewest changes first.
    #[schema(value_type = Vec<HashMap<String, String>>)]
    pub repairs: Vec<Variant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Completion {
    pub version: Version,
    /// The first legal variant that agrees with the choices, and with each default that fits.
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
