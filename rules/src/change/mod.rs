//! From one version of a product to the next: working a change out, telling it, and storing it.

mod compact;
mod delta;
pub mod diff;
mod draft;
mod edit;
mod job;
mod listing;
mod stored_program;
mod strong;
mod trace;

pub use self::delta::{
    BackgroundChange, ConstraintChange, Delta, Effect, Fate, Shift, TableChange,
};
pub(crate) use self::draft::doubtful;
pub use self::draft::{Action, Admission, Breach, Draft, FIRST_TABLE, Revision, Step, ValueOrder};
pub use self::edit::{Definition, Edit, Misfit};
pub use self::job::{Inducer, InductionError};
pub use self::listing::Listing;
pub use self::trace::Trace;
