//! When to induce a rule base afresh.
//!
//! A policy is a function from figures and a time to a decision. It has no clock of its own, so the
//! daemon and the simulator run the same code.

mod decide;
mod ledger;
mod policy;
pub mod simulate;
mod window;

pub use self::decide::{Decision, Gauge, Trigger, Wait};
pub use self::ledger::{Backlog, Figures, Ledger};
pub use self::policy::{PRESETS, Policy, PolicyError};
pub use self::window::Window;
