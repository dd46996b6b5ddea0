//! Work that is too slow for the threads that serve connections. Overload is refused, not queued.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::Semaphore;

use crate::api::{Code, Problem};
use crate::sync::Unpoisoned;

pub struct Lane {
    what: &'static str,
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
    /// By folded name, the turn of each kb that has jobs here.
    kbs: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Lane {
    /// `places` counts the jobs that run and those that wait.
    pub fn new(what: &'static str, running: usize, places: usize) -> Self {
        Self {
            what,
            kbs: Mutex::default(),
            places: Arc::new(Semaphore::new(places)),
            turns: Arc::new(Semaphore::new(running)),
        }
    }

    /// A job that has begun runs to its end, even if its caller goes away.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.admit(None, job)?.await
    }

    /// Runs one job of a kb at a time, so that a busy kb cannot take all turns.
    pub async fn run_for<T: Send + 'static>(
        &self,
        kb: &str,
        job: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let own_turn = {
            let mut kbs = self.kbs.lock().unpoisoned();
            kbs.retain(|_, turn| turn.strong_count() > 0);
            let known = kbs.entry(revisor_rules::spelling::fold(kb)).or_default();
            let turn = known.upgrade().unwrap_or_else(|| Arc::new(Semaphore::new(1)));
            *known = Arc::downgrade(&turn);
            turn
        };
        self.admit(Some(own_turn), job)?.await
    }

    /// Runs a job that nobody waits for.
    pub fn start(
        &self,
        job: impl FnOnce() -> Result<(), Problem> + Send + 'static,
    ) -> Result<(), Problem> {
        self.admit(None, job).map(|run| _ = tokio::spawn(run))
    }

    fn admit<T: Send + 'static, J: FnOnce() -> Result<T, Problem> + Send + 'static>(
        &self,
        own_turn: Option<Arc<Semaphore>>,
        job: J,
    ) -> Result<impl Future<Output = Result<T, Problem>> + use<T, J>, Problem> {
        let busy = |_| {
            Code::Busy.because(format!("too many {} are waiting; try again shortly", self.what))
        };
        let (place, turns) =
            (self.places.clone().try_acquire_owned().map_err(busy)?, self.turns.clone());
        Ok(async move {
            let own_turn = match own_turn {
                Some(turn) => turn.acquire_owned().await.ok(),
                None => None,
            };
            let held = (place, own_turn, turns.acquire_owned().await);
            tokio::task::spawn_blocking(move || (job(), held).0).await?
        })
    }
}
