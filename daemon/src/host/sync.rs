//! Locks that outlive a panic.

use std::sync::{LockResult, PoisonError};

/// State behind a lock changes only after the step that can fail, so a panic leaves it sound.
pub trait Unpoisoned<T> {
    fn unpoisoned(self) -> T;
}

impl<T> Unpoisoned<T> for LockResult<T> {
    fn unpoisoned(self) -> T {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}
