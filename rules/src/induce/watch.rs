//! How another thread follows an induction, or stops it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Watch {
    is_cancelled: AtomicBool,
    /// Both count rows. Half a search counts for half the table's.
    expected: AtomicU64,
    done: AtomicU64,
}

impl Watch {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / self.expected.load(Relaxed).max(1) as f64).min(1.0)
    }

    pub(crate) fn expect(&self, rows: usize) {
        self.expected.fetch_add(rows as u64, Relaxed);
    }

    pub(super) fn advance(&self, rows: u64) {
        self.done.fetch_add(rows, Relaxed);
    }
}
