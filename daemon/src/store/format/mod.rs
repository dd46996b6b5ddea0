//! What the records of format 2 hold. Changing one of these types changes the format.
//!
//! Each refuses a field that it does not know, so that nothing a later release wrote is passed over.

mod entry;
mod head;
mod hold;
mod inbox;
mod summary;

use serde::{Deserialize, Serialize};

pub use self::entry::*;
pub use self::head::*;
pub use self::hold::*;
pub use self::inbox::*;
pub use self::summary::*;

/// The number of the layout of the folder, the keys and the records. The default is the one written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub enum StoreFormat {
    One = 1,
    #[default]
    Two = 2,
}

impl From<StoreFormat> for u8 {
    fn from(format: StoreFormat) -> Self {
        format as Self
    }
}

impl TryFrom<u8> for StoreFormat {
    type Error = String;

    fn try_from(number: u8) -> Result<Self, String> {
        match number {
            1 => Ok(Self::One),
            2 => Ok(Self::Two),
            _ => Err(format!("it has format {number}, and this revisor knows 1 and 2")),
        }
    }
}
