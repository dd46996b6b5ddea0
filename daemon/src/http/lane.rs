//! Work that is too slow for the threads that serve connections. No kb can take a whole lane, and
//! overload is refused, not queued.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use revisor_rules::interrupt::Interrupt;
use tokio::sync::Semaphore;

use crate::api::{Code, Problem};
use crate::host::sync::Unpoisoned;
use crate::host::threads::{Priority, Workers};

/// Stands for the kb of a job that concerns all.
pub const ALL_KBS: &str = "";

#[derive(Clone, Copy)]
pub struct Capacity {
    pub running: usize,
    pub running_for_kb: usize,
    /// The jobs of one kb that run or wait.
    pub places_for_kb: usize,
}

pub struct Lane {
    what: &'static str,
    capacity: Capacity,
    workers: Workers,
    turns: Arc<Semaphore>,
    /// By folded name, of each kb that has jobs here.
    shares: Mutex<HashMap<String, Weak<Share>>>,
}

struct Share {
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
}

/// Stops a job when the request that waits for it is dropped.
struct RaiseOnDrop(Interrupt);

impl Drop for RaiseOnDrop {
    fn drop(&mut self) {
        self.0.raise();
    }
}

impl Lane {
    pub fn new(what: &'static str, priority: Priority, capacity: Capacity) -> Self {
        Self {
            what,
            capacity,
            workers: Workers::new(priority),
            turns: Arc::new(Semaphore::new(capacity.running)),
            shares: Mutex::default(),
        }
    }

    /// Runs a job that changes nothing. It stops when its client leaves.
    pub async fn read<T: Send + 'static>(
        &self,
        kb: &str,
        job: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let guard = RaiseOnDrop(Interrupt::default());
        let interrupt = guard.0.clone();
        self.run(kb, move || interrupt.run(job).map_err(|error| Code::Cancelled.because(error))?)
            .await
    }

    /// A job that has begun runs to its end, even if its client leaves.
    pub async fn run<T: Send + 'static>(
        &self,
        kb: &str,
        job: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.start(kb, job).await?.await?
    }

    /// Waits for the job's turn, and not for its end.
    pub async fn start<T: Send + 'static>(
        &self,
        kb: &str,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<tokio::task::JoinHandle<T>, Problem> {
        let share = self.share(kb);
        let place = share.places.clone().try_acquire_owned().map_err(|_| {
            Code::Busy.because(format!("too many {} are waiting; try again shortly", self.what))
        })?;
        let own_turn = share.turns.clone().acquire_owned().await;
        let turn = self.turns.clone().acquire_owned().await;
        Ok(self.workers.run(move || {
            let _permits = (share, place, own_turn, turn);
            job()
        }))
    }

    fn share(&self, kb: &str) -> Arc<Share> {
        let mut shares = self.shares.lock().unpoisoned();
        shares.retain(|_, share| share.strong_count() > 0);
        let known = shares.entry(revisor_rules::spelling::fold(kb)).or_default();
        let share = known.upgrade().unwrap_or_else(|| {
            Arc::new(Share {
                places: Arc::new(Semaphore::new(self.capacity.places_for_kb)),
                turns: Arc::new(Semaphore::new(self.capacity.running_for_kb)),
            })
        });
        *known = Arc::downgrade(&share);
        share
    }
}
