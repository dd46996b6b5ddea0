//! Starts the daemon, and stops it cleanly.

mod reload;

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sd_notify::NotifyState;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::{JoinHandle, JoinSet, block_in_place};

use crate::access::address::Address;
use crate::access::tokens::Tokens;
use crate::config::{Config, Sources};
use crate::host::files;
use crate::reviser::{Kbs, Policies, Services};
use crate::{http, inbox, telemetry};

/// How long a stop waits for the requests under way.
const DRAIN: Duration = Duration::from_secs(10);
/// How often a write that the disk refused is tried again.
const RETRY: Duration = Duration::from_secs(2);

/// Everything that can be checked without touching the data folder or the port.
pub fn check(sources: &Sources) -> anyhow::Result<Config> {
    let config = sources.load()?;
    Policies::load(&config)?;
    config.tls.as_ref().map(http::server::acceptor).transpose()?;
    crate::telemetry::logging::filter(&config.log)?;
    Ok(config)
}

/// Tells where the daemon is, and puts its files on the disk. It can answer queries without any of
/// them, so the tasks that are returned keep trying what the disk refuses.
fn announce(config: &Config, tokens: &Tokens, address: &Address) -> io::Result<JoinSet<()>> {
    let mut background = JoinSet::new();
    match address.announce(&config.data) {
        Ok(announcing) => {
            background.spawn(announcing);
        }
        Err(error) => tracing::warn!(%error, "cannot announce the address on a socket"),
    }
    let tokens = tokens.clone();
    let data = config.data.clone();
    keep_trying(&mut background, "write the tokens", move || tokens.save(&data));
    let path = Address::path(&config.data);
    let json = serde_json::to_vec(address)?;
    // A kill leaves the file, and it must not outlive a failure to replace it.
    _ = std::fs::remove_file(&path);
    keep_trying(&mut background, "write the address", move || {
        files::replace(&path, 0o644, |file| file.write_all(&json))
    });
    let inbox = config.inbox_path();
    keep_trying(&mut background, "make the inbox", move || std::fs::create_dir_all(&inbox));
    Ok(background)
}

/// Makes the first attempt at once.
fn keep_trying(
    background: &mut JoinSet<()>,
    what: &str,
    attempt: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) {
    let Err(error) = attempt() else { return };
    tracing::warn!(%error, "cannot {what}; trying again until it works");
    background.spawn(async move {
        while block_in_place(&attempt).is_err() {
            tokio::time::sleep(RETRY).await;
        }
    });
}

pub struct Daemon {
    pub kbs: Arc<Kbs>,
    pub address: Address,
    stops: [Signal; 2],
    tasks: [JoinHandle<()>; 2],
    /// They have nothing to finish, so a stop ends them at once.
    background: JoinSet<()>,
}

impl Daemon {
    /// Returns when it is ready. The health routes answer before that.
    pub async fn start(sources: Sources, config: Config) -> anyhow::Result<Self> {
        let stops = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let hangup = signal(SignalKind::hangup())?;
        // Once handled, a file size limit gives a write error like any other, and does not kill.
        _ = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
        let open_files = getrlimit(Resource::Nofile);
        _ = setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files });
        let metrics = telemetry::start_metrics()?;
        let services = Services::open(config.clone())?;
        let tokens = Tokens::open(&config.data)?;
        let tls = config.tls.as_ref().map(http::server::acceptor).transpose()?;
        let listener = tokio::net::TcpListener::bind(config.listen)
            .await
            .with_context(|| format!("cannot listen on {}", config.listen))?;
        let address = Address::of(listener.local_addr()?, &config)?;
        let mut background = announce(&config, &tokens, &address)?;
        let kbs = Arc::new(Kbs::new(services, tokio::runtime::Handle::current()));
        let router = http::router(kbs.clone(), tokens, metrics.clone());
        let server = tokio::spawn(http::server::serve(listener, tls, router, kbs.services.clone()));
        let loading = kbs.clone();
        tokio::task::spawn_blocking(move || loading.load()).await??;
        tokio::spawn(reload::run(sources, kbs.services.clone(), hangup));
        let services = kbs.services.clone();
        background.spawn(async move {
            loop {
                tokio::time::sleep(RETRY).await;
                block_in_place(|| services.store.recover());
            }
        });
        background.spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(5)).await;
                metrics.run_upkeep();
            }
        });
        let tasks = [server, tokio::spawn(inbox::run(kbs.clone()))];
        _ = sd_notify::notify(&[NotifyState::Ready]);
        tracing::info!(url = address.url, data = %config.data.display(), kbs = kbs.all().len(), policy = config.policy, "ready");
        Ok(Self { kbs, address, stops, tasks, background })
    }

    pub async fn signalled(&mut self) {
        let [terminate, interrupt] = &mut self.stops;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }

    /// What was acknowledged is stored already, so this only lets the work under way end in order.
    pub async fn stop(mut self) {
        let services = &self.kbs.services;
        _ = sd_notify::notify(&[NotifyState::Stopping]);
        self.background.shutdown().await;
        _ = std::fs::remove_file(Address::path(&services.config.data));
        services.stopping.send_replace(true);
        for reviser in self.kbs.all() {
            reviser.scheduler.cancel();
        }
        let [server, inbox] = self.tasks;
        let is_drained =
            tokio::time::timeout(DRAIN, async { (server.await, inbox.await) }).await.is_ok();
        for reviser in self.kbs.all().iter().filter(|_| is_drained) {
            reviser.save_ledger();
            _ = reviser.publisher.write();
        }
        services.store.close();
        tracing::info!(is_drained, "stopped");
    }
}
