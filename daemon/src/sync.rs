//! Small tools for threads that share state.

use std::sync::{Condvar, LockResult, Mutex, PoisonError};

/// State behind a lock changes only after the step that can fail, so a panic leaves it sound.
pub trait Unpoisoned<T> {
    fn unpoisoned(self) -> T;
}

impl<T> Unpoisoned<T> for LockResult<T> {
    fn unpoisoned(self) -> T {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}

/// Lets only so many threads through at a time.
pub struct Gate {
    room: Mutex<usize>,
    freed: Condvar,
}

pub struct Pass<'g>(&'g Gate);

impl Gate {
    pub fn new(room: usize) -> Self {
        Self { room: Mutex::new(room), freed: Condvar::new() }
    }

    pub fn enter(&self) -> Pass<'_> {
        *self.freed.wait_while(self.room.lock().unpoisoned(), |room| *room == 0).unpoisoned() -= 1;
        Pass(self)
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        *self.0.room.lock().unpoisoned() += 1;
        self.0.freed.notify_one();
    }
}
