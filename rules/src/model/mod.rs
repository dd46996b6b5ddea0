//! One version of a product: its attributes, and what restricts them.

mod attribute;
mod choices;
mod constraint;
mod cost;
mod dictionary;
mod groups;
mod kb;
mod kind;
mod limits;
mod points;
mod rename;
mod restriction;
mod scale;
mod schema;
mod selection;
pub(crate) mod sieve;
mod table;

pub use self::attribute::{Attribute, AttributeId};
pub(crate) use self::attribute::{Doubt, Meaning, Ranking};
pub(crate) use self::choices::UNKNOWN;
pub use self::choices::{Choices, Unknown};
pub use self::constraint::{Constraint, Formula, Formulas, Piece, Place};
pub(crate) use self::cost::ratio;
pub use self::cost::{Cost, Tally};
pub use self::kb::Kb;
pub use self::kind::{ADMITTED, FORBIDDEN_ENDING, TableKind, WITHDRAWN};
pub use self::limits::Limits;
pub use self::rename::Rename;
pub use self::restriction::Restriction;
pub(crate) use self::scale::Amount;
pub use self::schema::{Declaration, Literal, Schema, TODAY, ValueType};
pub(crate) use self::selection::Selection;
pub(crate) use self::table::{Base, Clause, Exception};
pub use self::table::{Baseline, Difference, Table};
