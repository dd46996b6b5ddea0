//! What the watcher has seen. Events only wake the inbox and hint at writers; a scan finds the files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RenameMode};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::scan::is_ignored;
use crate::sync::Unpoisoned;

/// The last thing seen to happen to a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    RenamedIn,
    /// It was written to, and is still open.
    Writing,
    Closed(Instant),
}

#[derive(Clone, Copy, Default)]
struct Trace {
    sign: Option<Sign>,
    opens: u32,
}

#[derive(Default)]
struct Traces {
    /// By path within the inbox.
    files: HashMap<PathBuf, Trace>,
    /// The file that has just left its name, with the number that ties the two halves of a rename.
    leaving: Option<(Option<usize>, Trace)>,
}

#[derive(Default)]
pub struct Signals {
    traces: Mutex<Traces>,
    /// The top-level folders in which something has happened.
    stirred: Mutex<HashSet<OsString>>,
    pub wake: Notify,
}

impl Signals {
    pub fn watch(self: &Arc<Self>, root: &Path) -> notify::Result<RecommendedWatcher> {
        let (signals, root) = (self.clone(), root.canonicalize()?);
        let prefix = root.clone();
        let config = notify::Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::ALL);
        let mut watcher =
            RecommendedWatcher::new(move |event| signals.take(&prefix, event), config)?;
        watcher.watch(&root, RecursiveMode::Recursive)?;
        self.traces.lock().unpoisoned().files.clear();
        Ok(watcher)
    }

    pub fn sign(&self, path: &Path) -> Option<Sign> {
        self.traces.lock().unpoisoned().files.get(path)?.sign
    }

    pub fn take_stirred(&self) -> HashSet<OsString> {
        std::mem::take(&mut self.stirred.lock().unpoisoned())
    }

    fn take(&self, root: &Path, event: notify::Result<Event>) {
        let mut traces = self.traces.lock().unpoisoned();
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            // Some closing may have been missed, so no sign can be trusted.
            return traces.files.clear();
        };
        let is_live = |path: &&Path| {
            path.parent().is_none_or(|folder| !folder.iter().any(|name| is_ignored(name, true)))
        };
        for path in
            event.paths.iter().filter_map(|path| path.strip_prefix(root).ok()).filter(is_live)
        {
            if traces.note(path, &event) {
                // The inbox's own files belong to the folder with no name.
                let (top, own) = (
                    path.iter().next().unwrap_or_default().to_owned(),
                    (path.iter().count() < 2).then(OsString::new),
                );
                self.stirred.lock().unpoisoned().extend(own.into_iter().chain([top]));
                self.wake.notify_one();
            }
        }
    }
}

impl Traces {
    /// Returns whether a scan could find something new. Reads never do, or our own would wake us for ever.
    fn note(&mut self, path: &Path, event: &Event) -> bool {
        let old = self.files.remove(path).unwrap_or_default();
        let (closed, opens) = (Some(Sign::Closed(Instant::now())), old.opens);
        let (new, is_news) = match event.kind {
            EventKind::Access(AccessKind::Open(_)) => (Trace { opens: opens + 1, ..old }, false),
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
                (Trace { sign: closed, opens: opens.saturating_sub(1) }, true)
            }
            EventKind::Access(AccessKind::Close(_)) => {
                (Trace { opens: opens.saturating_sub(1), ..old }, false)
            }
            EventKind::Access(_)
            | EventKind::Modify(ModifyKind::Name(RenameMode::Both) | ModifyKind::Metadata(_)) => {
                (old, false)
            }
            // Setting a file's time is reported as a write, and no close follows it.
            EventKind::Modify(ModifyKind::Data(_)) if opens > 0 => {
                (Trace { sign: Some(Sign::Writing), opens }, false)
            }
            EventKind::Modify(ModifyKind::Data(_)) | EventKind::Create(CreateKind::File) => {
                (Trace { sign: closed, opens }, true)
            }
            EventKind::Modify(ModifyKind::Name(RenameMode::From)) => {
                self.leaving = Some((event.tracker(), old));
                (Trace::default(), true)
            }
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) => {
                let left = self.leaving.take().filter(|(tracker, trace)| {
                    *tracker == event.tracker() && trace.sign == Some(Sign::Writing)
                });
                (
                    left.map_or(Trace { sign: Some(Sign::RenamedIn), opens: 0 }, |(_, trace)| {
                        trace
                    }),
                    true,
                )
            }
            _ => (Trace::default(), true),
        };
        if new.sign.is_some() || new.opens > 0 {
            self.files.insert(path.to_owned(), new);
        }
        is_news
    }
}
