//! Reads the policies again on SIGHUP, and when the configuration or a policy file changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::signal::unix::Signal;
use tokio::sync::Notify;

use crate::config::Sources;
use crate::reviser::{Policies, Services};

/// A bad file changes nothing.
pub async fn run(sources: Sources, services: Arc<Services>, mut hangup: Signal) {
    let changed = Arc::new(Notify::new());
    let mut watched = Vec::new();
    let mut _watcher = None;
    loop {
        let files: Vec<PathBuf> =
            services.policies.borrow().files().chain(sources.config.clone()).collect();
        if files != watched {
            _watcher = watch_folders(&files, changed.clone());
            watched = files;
        }
        tokio::select! {
            _ = hangup.recv() => {}
            // An editor empties a file before it fills it, and an empty policy is a valid one.
            () = changed.notified() => tokio::time::sleep(Duration::from_millis(200)).await,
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
fn watch_folders(files: &[PathBuf], changed: Arc<Notify>) -> Option<RecommendedWatcher> {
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
            changed.notify_one();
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
