//! Starts the daemon, and stops it cleanly.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sd_notify::NotifyState;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use crate::config::{Config, Sources};
use crate::kbs::Kbs;
use crate::policies::Policies;
use crate::services::{STACK, Services};
use crate::tokens::Tokens;
use crate::{files, http, inbox, telemetry};

/// How long a stop waits for the requests under way.
const DRAIN: Duration = Duration::from_secs(10);

/// How a client on this machine reaches the daemon. It lies in the data folder while that runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub cert: Option<PathBuf>,
}

impl Address {
    pub fn path(data: &Path) -> PathBuf {
        data.join("address.json")
    }

    fn of(mut bound: SocketAddr, config: &Config) -> anyhow::Result<Self> {
        if bound.ip().is_unspecified() {
            bound.set_ip(if bound.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let cert = config.tls.as_ref().map(|tls| std::path::absolute(&tls.cert)).transpose()?;
        Ok(Self {
            url: format!("{}://{bound}", if cert.is_some() { "https" } else { "http" }),
            cert,
        })
    }
}

/// Everything that can be checked without touching the data folder or the port.
pub fn check(sources: &Sources) -> anyhow::Result<Config> {
    let config = sources.load()?;
    Policies::load(&config)?;
    config.tls.as_ref().map(http::server::acceptor).transpose()?;
    crate::logging::filter(&config.log)?;
    Ok(config)
}

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    crate::memory::keep_small();
    tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK).build()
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
        tokio::spawn(reload_policies(sources, kbs.services.clone(), hangup));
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

/// Reads the policies again on SIGHUP, and when the configuration or a policy file changes.
async fn reload_policies(sources: Sources, services: Arc<Services>, mut hangup: Signal) {
    let (stirred, mut watched, mut _watcher) = (Arc::new(Notify::new()), Vec::new(), None);
    loop {
        let files: Vec<PathBuf> =
            services.policies.borrow().files().chain(sources.config.clone()).collect();
        if files != watched {
            (_watcher, watched) = (watch_folders(&files, stirred.clone()), files);
        }
        tokio::select! {
            _ = hangup.recv() => {}
            // An editor empties a file before it fills it, and an empty policy is a valid one.
            () = stirred.notified() => tokio::time::sleep(Duration::from_millis(200)).await,
            () = tokio::time::sleep(Duration::from_secs(30)), if !watched.is_empty() => {}
        }
        let old = services.policies.borrow().clone();
        let new = sources
            .load()
            .and_then(|config| Policies::load(&config))
            .unwrap_or_else(|error| old.with_error(format!("{error:#}")));
        if new != *old {
            match &new.error {
                Some(error) => {
                    tracing::error!(error, "the policies cannot be read; the old ones stay")
                }
                None => tracing::info!("the policies were read again"),
            }
            services.policies.send_replace(Arc::new(new));
        }
    }
}

/// A file that is replaced by a rename would end a watch on the file itself.
fn watch_folders(files: &[PathBuf], stirred: Arc<Notify>) -> Option<RecommendedWatcher> {
    let names: Vec<_> = files
        .iter()
        .filter_map(|file| file.file_name())
        .chain(["..data".as_ref()])
        .map(ToOwned::to_owned)
        .collect();
    let on_event = move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| {
            event.paths.iter().any(|path| names.iter().any(|name| path.ends_with(name)))
        }) {
            stirred.notify_one();
        }
    };
    let mut watcher = RecommendedWatcher::new(
        on_event,
        notify::Config::default().with_event_kinds(EventKindMask::CORE),
    )
    .ok()?;
    for file in files.iter().filter_map(|file| std::path::absolute(file).ok()) {
        _ = watcher.watch(file.parent()?, RecursiveMode::NonRecursive);
    }
    Some(watcher)
}
