//! What the rows of a table say.

use serde::{Deserialize, Serialize};

/// The name of a forbidden table ends so.
pub const FORBIDDEN_ENDING: &str = ".forbidden";
/// The two tables of the product's exceptions. No other table's name starts so.
pub const ADMITTED: &str = "_admitted";
pub const WITHDRAWN: &str = "_withdrawn";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum TableKind {
    /// A variant must have one of them.
    #[default]
    Legal,
    /// A variant must have none of them.
    Forbidden,
    /// Whole variants that are legal, though they break some tables.
    Admitted,
    /// Whole variants that are not legal, whatever the tables allow.
    Withdrawn,
}

impl TableKind {
    /// The kind of a new table of this name.
    pub fn of_name(name: &str) -> Self {
        match name {
            ADMITTED => Self::Admitted,
            WITHDRAWN => Self::Withdrawn,
            _ if name.to_ascii_lowercase().ends_with(FORBIDDEN_ENDING) => Self::Forbidden,
            _ => Self::Legal,
        }
    }

    pub fn is_legal(&self) -> bool {
        *self == Self::Legal
    }

    /// Whether more rows mean fewer variants.
    pub fn forbids(self) -> bool {
        matches!(self, Self::Forbidden | Self::Withdrawn)
    }

    /// Whether its rows are exceptions of the whole product.
    pub fn is_exceptional(self) -> bool {
        matches!(self, Self::Admitted | Self::Withdrawn)
    }
}
