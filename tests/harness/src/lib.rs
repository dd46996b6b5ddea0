//! Runs the real revisor binary, and talks to it as an operator or a configurator would.
//! Whatever goes wrong is a panic, since only tests and benchmarks call it.

pub mod chess;
mod daemon;
pub mod kills;
mod outcome;
mod rows;
mod setup;

use std::time::{Duration, Instant};

pub use self::daemon::Daemon;
pub use self::outcome::{Ran, Reply, run};
pub use self::rows::{Row, RowSet, counted_cost, csv, rows_of_rules, rows_of_text};
pub use self::setup::Setup;

/// Waits for a condition, so that no test has to sleep for luck.
#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    let mut pause = Duration::from_micros(200);
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(90), "still waiting for {what}");
        std::thread::sleep(pause);
        pause = (started.elapsed() / 50).clamp(pause, Duration::from_millis(20));
    }
}
