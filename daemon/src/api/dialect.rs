//! The ways to read a file that is ambiguous. Without its setting, such a file is refused.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

// Settles what a file leaves ambiguous.
#[derive(
    Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args, utoipa::IntoParams,
)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[command(next_help_heading = "Reading files")]
pub struct Dialect {
    /// The encoding of a CSV file that is not UTF-8 or marked UTF-16, such as windows-1250
    #[arg(long)]
    pub encoding: Option<String>,
    /// The character between cells, or "tab"
    #[arg(long)]
    pub separator: Option<String>,
    /// The number of the row that names the attributes
    #[arg(long, value_name = "N")]
    pub header_row: Option<u32>,
    /// The sheet to read, in a workbook that has several
    #[arg(long)]
    pub sheet: Option<String>,
    /// How to read a workbook whose number formats round or hide what is stored
    #[arg(long)]
    #[param(inline)]
    pub numbers: Option<Numbers>,
    /// How to read a workbook's formulas that were never calculated
    #[arg(long)]
    #[param(inline)]
    pub formulas: Option<Formulas>,
    /// How to read what is struck through in a workbook
    #[arg(long)]
    #[param(inline)]
    pub struck: Option<Struck>,
}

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
