//! The settings for reading a file that a command or a request can give. They override those of the schema.

use revisor_rules::files::{FileSettings, Numbers, Struck, Uncalculated};
use serde::{Deserialize, Serialize};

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
    /// How to read a workbook whose number formats round or hide what is stored: shown, unrounded or stored
    #[arg(long)]
    #[param(inline)]
    pub numbers: Option<Numbers>,
    /// How to read a workbook's formulas that were never calculated: stored or empty
    #[arg(long)]
    #[param(inline)]
    pub formulas: Option<Uncalculated>,
    /// How to read what is struck through in a workbook: skip or keep
    #[arg(long)]
    #[param(inline)]
    pub struck: Option<Struck>,
    /// Take each column and cell as it stands, whatever the schema says of files
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[param(required = false)]
    pub plain: bool,
}

impl From<Dialect> for FileSettings {
    fn from(dialect: Dialect) -> Self {
        let Dialect { encoding, separator, header_row, sheet, numbers, formulas, struck, plain } =
            dialect;
        let plain = plain.then_some(true);
        Self {
            encoding,
            separator,
            header_row,
            sheet,
            numbers,
            formulas,
            struck,
            plain,
            ..Self::default()
        }
    }
}
