//! Work that is too slow for the threads that serve connections. Overload is refused, not queued.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::api::{Code, Problem};

pub struct Lane {
    what: &'static str,
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
}

impl Lane {
    /// `places` counts the jobs that run and those that wait.
    pub fn new(what: &'static str, running: usize, places: usize) -> Self {
        Self {
            what,
            places: Arc::new(Semaphore::new(places)),
            turns: Arc::new(Semaphore::new(running)),
        }
    }

    /// A job that has begun runs to its end, even if its caller goes away.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.admit(job)?.await
    }

    /// Runs a job that nobody waits for.
    pub fn start(
        &self,
        job: impl FnOnce() -> Result<(), Problem> + Send + 'static,
    ) -> Result<(), Problem> {
        self.admit(job).map(|run| _ = tokio::spawn(run))
    }

    fn admit<T: Send + 'static, J: FnOnce() -> Result<T, Problem> + Send + 'static>(
        &self,
        job: J,
    ) -> Result<impl Future<Output = Result<T, Problem>> + use<T, J>, Problem> {
        let busy = |_| {
            Code::Busy.because(format!("too many {} are waiting; try again shortly", self.what))
        };
        let (place, turns) =
            (self.places.clone().try_acquire_owned().map_err(busy)?, self.turns.clone());
        Ok(async move {
            let held = (place, turns.acquire_owned().await);
            tokio::task::spawn_blocking(move || (job(), held).0).await?
        })
    }
}
