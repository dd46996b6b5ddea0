//! The kbs at work. Each has a read side, one writer, and a scheduler of strong updates.

mod history;
mod kb;
mod kbs;
mod policies;
mod proposal;
mod read;
mod schedule;
mod services;
mod snapshot;
mod stored;
mod write;

pub use self::kb::Reviser;
pub use self::kbs::Kbs;
pub use self::policies::{NamedPolicy, Policies};
pub use self::read::{Publisher, ReadSide};
pub use self::services::Services;
pub use self::snapshot::{Pace, Printed, Snapshot, USUAL_VARIANTS, figures};
pub use self::write::{InboxFile, Precondition, Request};
