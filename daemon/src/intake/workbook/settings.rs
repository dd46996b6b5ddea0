//! The ways to read a cell that is ambiguous. Without its setting, such a cell is refused.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Numbers {
    /// As rounded, unless two different numbers would become one value
    Shown,
    /// In their format, with the digits that it hides
    Unrounded,
    /// Bare, with no format in any cell
    Stored,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Formulas {
    /// As the result that the file holds
    Stored,
    /// As empty cells
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Struck {
    /// Leave out struck rows, and the struck part of a cell
    Skip,
    /// Read it like any other text
    Keep,
}
