//! The log, and the metrics of events.

mod events;
pub mod logging;

pub use self::events::*;
