//! What lint reports.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const MOST_EXAMPLES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Check {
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

crate::parse_by_name!(Check);

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    pub code: Check,
    /// The table, constraint or attribute, or nothing for the whole product.
    pub subject: Option<String>,
    /// How many values, rows, tables or parts it concerns, up to 2^64 − 1.
    pub count: usize,
    /// The first few of them.
    pub examples: Vec<Vec<String>>,
    pub explanation: String,
}

impl Finding {
    pub(super) fn new<'a, E: IntoIterator<Item = &'a str>>(
        code: Check,
        subject: Option<&str>,
        examples: impl ExactSizeIterator<Item = E>,
        explanation: String,
    ) -> Self {
        let count = examples.len();
        let owned = |example: E| example.into_iter().map(str::to_owned).collect();
        let examples = examples.take(MOST_EXAMPLES).map(owned).collect();
        Self { code, subject: subject.map(str::to_owned), count, examples, explanation }
    }

    pub(super) fn of_names(
        code: Check,
        subject: Option<&str>,
        names: &[impl AsRef<str>],
        explanation: String,
    ) -> Self {
        Self::new(code, subject, names.iter().map(|name| [name.as_ref()]), explanation)
    }
}
