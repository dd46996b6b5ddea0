//! Starts the daemon, and stops it cleanly.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sd_notify::NotifyState;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinHandle;

use crate::address::Address;
use crate::config::{Config, Sources};
use crate::kbs::Kbs;
use crate::policies::{Policies, reload};
use crate::services::Services;
use crate::tokens::Tokens;
use crate::{files, http, inbox, telemetry};

/// How long a stop waits for the requests under way.
const DRAIN: Duration = Duration::from_secs(10);

/// Everything that can be checked without touching the data folder or the port.
pub fn check(sources: &Sources) -> anyhow::Result<Config> {
    let config = sources.load()?;
    Policies::load(&config)?;
    config.tls.as_ref().map(http::server::acceptor).transpose()?;
    crate::logging::filter(&config.log)?;
    Ok(config)
}

pub struct Daemon {
    pub kbs: Arc<Kbs>,
    pub address: Address,
    stops: [Signal; 2],
    tasks: [JoinHandle<()>; 2],
}

impl Daemon {
    /// Returns when it is ready. The health routes answer before that.
    pub async fn start(sources: Sources, config: Config) -> anyhow::Result<Self> {
        let (stops, hangup) = (
            [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?],
            signal(SignalKind::hangup())?,
        );
        // Once handled, a file size limit gives a write error like any other, and does not kill.
        _ = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
        let files = getrlimit(Resource::Nofile);
        _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
        let metrics = telemetry::start_metrics()?;
        let services = Services::open(config.clone())?;
        let tokens = Tokens::open(&config.data)?;
        let tls = config.tls.as_ref().map(http::server::acceptor).transpose()?;
        let listener = tokio::net::TcpListener::bind(config.listen)
            .await
            .with_context(|| format!("cannot listen on {}", config.listen))?;
        let address = Address::of(listener.local_addr()?, &config)?;
        // On a full disk these two fail, and the daemon can still answer queries.
        let announced = files::replace(&Address::path(&config.data), 0o644, |file| {
            file.write_all(&serde_json::to_vec(&address)?)
        });
        if let Err(error) = announced.and(std::fs::create_dir_all(config.inbox_path())) {
            tracing::warn!(%error, "cannot write the address or make the inbox");
        }
        let kbs = Arc::new(Kbs::new(services, tokio::runtime::Handle::current()));
        let router = http::router(kbs.clone(), tokens, metrics.clone());
        let server = tokio::spawn(http::server::serve(listener, tls, router, kbs.services.clone()));
        let loading = kbs.clone();
        tokio::task::spawn_blocking(move || loading.load()).await??;
        tokio::spawn(reload::run(sources, kbs.services.clone(), hangup));
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(5)).await;
                metrics.run_upkeep();
            }
        });
        let tasks = [server, tokio::spawn(inbox::run(kbs.clone()))];
        _ = sd_notify::notify(&[NotifyState::Ready]);
        tracing::info!(url = address.url, data = %config.data.display(), kbs = kbs.all().len(), policy = config.policy, "ready");
        Ok(Self { kbs, address, stops, tasks })
    }

    pub async fn signalled(&mut self) {
        let [terminate, interrupt] = &mut self.stops;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }

    /// What was acknowledged is stored already, so this only lets the work under way end in order.
    pub async fn stop(self) {
        let services = &self.kbs.services;
        _ = sd_notify::notify(&[NotifyState::Stopping]);
        _ = std::fs::remove_file(Address::path(&services.config.data));
        services.stopping.send_replace(true);
        self.kbs.all().iter().for_each(|reviser| _ = reviser.cancel());
        let [server, inbox] = self.tasks;
        let is_drained =
            tokio::time::timeout(DRAIN, async { (server.await, inbox.await) }).await.is_ok();
        for reviser in self.kbs.all().iter().filter(|_| is_drained) {
            reviser.save_ledger();
            _ = reviser.write_published();
        }
        services.store.close();
        tracing::info!(is_drained, "stopped");
    }
}
