//! One version of a product: its attributes, and what restricts them.

mod attribute;
mod choices;
mod cost;
mod dictionary;
mod kb;
mod kind;
mod limits;
mod rename;
mod restriction;
mod schema;
pub(crate) mod sieve;
mod table;

pub use self::attribute::{Attribute, AttributeId};
pub(crate) use self::attribute::{Doubt, Meaning};
pub(crate) use self::choices::UNKNOWN;
pub use self::choices::{Choices, Unknown};
pub(crate) use self::cost::ratio;
pub use self::cost::{Cost, Tally};
pub use self::kb::Kb;
pub use self::kind::{ADMITTED, FORBIDDEN_ENDING, TableKind, WITHDRAWN};
pub use self::limits::Limits;
pub use self::rename::Rename;
pub use self::restriction::Restriction;
pub use self::schema::{Declaration, Schema};
pub use self::table::{Baseline, Difference, Table};
pub(crate) use self::table::{Clause, Exception};
