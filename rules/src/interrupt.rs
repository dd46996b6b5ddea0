//! Stops a read that nobody waits for any more.
//!
//! Such work changes nothing, so it can be unwound from any depth. Long loops call [`point`], which
//! does nothing unless their thread runs under an [`Interrupt`] that has been raised.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    static CURRENT: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("it was interrupted")]
pub struct Interrupted;

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// Runs `work` on this thread, up to the first point that it passes after a raise.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T, Interrupted> {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        CURRENT.set(outer);
        result.map_err(|payload| match payload.downcast::<Interrupted>() {
            Ok(interrupted) => *interrupted,
            Err(other) => panic::resume_unwind(other),
        })
    }

    /// The one under which this thread runs.
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Puts this thread under it until another is bound. It is for threads that help one piece of work.
    pub fn bind(&self) {
        CURRENT.set(Some(self.clone()));
    }
}

/// A place at which work may be stopped.
#[inline]
pub fn point() {
    let is_raised =
        CURRENT.with_borrow(|current| current.as_ref().is_some_and(|i| i.0.load(Relaxed)));
    if is_raised {
        panic::resume_unwind(Box::new(Interrupted));
    }
}
