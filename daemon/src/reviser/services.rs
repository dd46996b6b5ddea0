//! What all the kbs of a daemon share.

use std::sync::Arc;

use revisor_rules::Inducer;
use tokio::sync::{Semaphore, watch};

use super::policies::Policies;
use crate::config::{Config, store_path};
use crate::prolog::Scryer;
use crate::store::Store;

pub struct Services {
    pub config: Config,
    pub store: Store,
    pub policies: watch::Sender<Arc<Policies>>,
    pub inducer: Inducer,
    pub scryer: Scryer,
    /// Threads that give way to queries.
    pub background: rayon::ThreadPool,
    /// Bounds the strong updates under way.
    pub strong_updates: Semaphore,
    pub stopping: watch::Sender<bool>,
}

impl Services {
    pub fn open(config: Config) -> anyhow::Result<Self> {
        let policies = Policies::load(&config)?;
        let background = crate::host::threads::background()?;
        Ok(Self {
            store: Store::open(&store_path(&config.data), config.limits.reserve)?,
            policies: watch::Sender::new(Arc::new(policies)),
            inducer: Inducer::with_programs(config.effort),
            scryer: Scryer::own(config.prolog.clone()),
            strong_updates: Semaphore::new(background.current_num_threads().max(4)),
            background,
            stopping: watch::Sender::new(false),
            config,
        })
    }

    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    pub async fn stopped(&self) {
        _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}
