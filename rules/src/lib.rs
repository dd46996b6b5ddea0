//! Exact rules for tables of legal combinations, and a plan that answers a configurator.
//!
//! It is pure: no files, clock or sockets. A [`Kb`] never changes; a [`Draft`] makes the next one.
//!
//! ```
//! use revisor_rules::induce::{Effort, Watch};
//! use revisor_rules::plan::Plan;
//! use revisor_rules::{Action, Choices, Draft, Kb, Limits, Sheet};
//!
//! let sheet = Sheet::of(["band", "power"], [["III|IV", "1kW|2kW"], ["V", "2kW"]]);
//! let draft = Draft::new(&Kb::default(), Limits::default()).change(None, Action::Add, sheet)?;
//! let kb = draft.induced(Effort::Default.into(), &Watch::default())?;
//!
//! let (choices, _unknown) = Choices::new(&kb, [("power", "1kW")])?;
//! let (options, band) = (Plan::of(&kb)?.options(&kb, &choices), kb.find_attribute("band")?);
//! assert_eq!(kb.attribute(band).texts(options.values(band)), ["III", "IV"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attribute;
pub mod cell;
mod choices;
mod cost;
pub mod diff;
mod draft;
mod edit;
pub mod export;
mod fault;
pub mod filter;
pub mod induce;
pub mod interrupt;
mod kb;
mod limits;
pub mod plan;
pub mod quality;
pub mod quote;
mod rows;
mod rule;
mod schema;
mod sheet;
pub mod spelling;
mod strong;
mod table;
mod trace;
mod value;

pub use self::attribute::{Attribute, AttributeId};
pub use self::choices::{Choices, Unknown};
pub use self::cost::{Cost, Tally};
pub use self::draft::{Action, Draft, FIRST_TABLE, Fate, Revision, TableChange};
pub use self::edit::{Definition, Edit, Listing, Misfit};
pub use self::fault::{Fault, Faults};
pub use self::kb::Kb;
pub use self::limits::Limits;
pub use self::rows::Rows;
pub use self::rule::Rule;
pub use self::schema::{Declaration, Schema};
pub use self::sheet::{Column, Sheet};
pub use self::strong::{Inducer, InductionError};
pub use self::table::{Baseline, Difference, Table};
pub use self::trace::Trace;
pub use self::value::{ValueId, ValueSet, Values};

/// Lets an enum be parsed from the names by which serde knows its variants.
macro_rules! parse_by_name {
    ($($name:ty),+) => {$(
        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(name))
            }
        }
    )+};
}
pub(crate) use parse_by_name;
