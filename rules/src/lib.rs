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
//! let options = Plan::of(&kb)?.options(&kb, &choices);
//! let band = kb.find_attribute("band")?;
//! assert_eq!(kb.attribute(band).texts(options.values(band)), ["III", "IV"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod change;
pub mod export;
pub mod features;
mod formula;
pub mod induce;
pub mod interrupt;
mod model;
pub mod plan;
pub mod quality;
mod sets;
mod text;

pub use self::change::{
    Action, Admission, BackgroundChange, Breach, ConstraintChange, Definition, Delta, Draft, Edit,
    Effect, FIRST_TABLE, Fate, Inducer, InductionError, Listing, Misfit, Revision, Shift, Step,
    TableChange, Trace, ValueOrder, diff,
};
pub use self::model::{
    ADMITTED, Amendments, Attribute, AttributeId, BACKGROUND, Background, Baseline, Body, Choices,
    Constraint, Cost, Declaration, Difference, FORBIDDEN_ENDING, Formula, Formulas, Invented, Kb,
    Limits, Literal, Place, Quota, Rename, Restriction, Schema, TODAY, Table, TableKind, Tally,
    TextRow, Unknown, ValueType, WITHDRAWN, files,
};
pub use self::sets::{Budget, RowSet, Rows, Rule, TooIntricate, ValueId, ValueSet, Values, filter};
pub use self::text::{Column, Fault, Faults, Sheet, cell, quote, spelling};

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
