//! Keeps the inbox watched, and tells when some of it is not.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::signals::Signals;

pub struct InboxWatcher {
    root: PathBuf,
    signals: Arc<Signals>,
    watcher: Option<RecommendedWatcher>,
    /// Why the last attempt left some folder unwatched.
    last_error: Option<String>,
}

impl InboxWatcher {
    pub fn start(root: &Path, signals: Arc<Signals>) -> std::io::Result<Self> {
        let mut watch =
            Self { root: root.canonicalize()?, signals, watcher: None, last_error: None };
        watch.signals.forget_all();
        watch.attempt();
        Ok(watch)
    }

    /// Watches the folders that were missed, if there are any.
    pub fn renew(&mut self) {
        if !self.signals.is_complete() {
            self.attempt();
        }
    }

    fn attempt(&mut self) {
        if let Some(cause) = self.signals.take_gap().filter(|_| self.last_error.is_none()) {
            tracing::warn!(cause, "events of the inbox were missed; watching it anew");
        }
        if let Err(error) = self.add_watches() {
            self.signals.note_gap(error.to_string());
        }
        let error = self.signals.confirm_complete().err();
        match (&self.last_error, &error) {
            (None, Some(error)) => tracing::error!(
                error,
                "cannot watch all of the inbox; files that no event announces wait for `inbox.settle`"
            ),
            (Some(_), None) => tracing::info!("the inbox is watched again"),
            _ => {}
        }
        crate::telemetry::inbox_watched(error.is_none());
        self.last_error = error;
    }

    /// The watcher is kept even if it fails, since it serves the folders that it did reach.
    fn add_watches(&mut self) -> notify::Result<()> {
        let watcher = match &mut self.watcher {
            Some(watcher) => watcher,
            None => self.watcher.insert(new_watcher(self.root.clone(), self.signals.clone())?),
        };
        watcher.watch(&self.root, RecursiveMode::Recursive)
    }
}

fn new_watcher(root: PathBuf, signals: Arc<Signals>) -> notify::Result<RecommendedWatcher> {
    let config =
        notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::ALL);
    RecommendedWatcher::new(move |event| signals.take(&root, event), config)
}
