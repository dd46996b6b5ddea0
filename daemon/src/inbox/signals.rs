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
    Written(Instant),
    Closed(Instant),
}

#[derive(Default)]
pub struct Signals {
    /// By path within the inbox.
    signs: Mutex<HashMap<PathBuf, Sign>>,
    /// The top-level folders in which something has happened.
    stirred: Mutex<HashSet<OsString>>,
    pub wake: Notify,
}

impl Signals {
    pub fn watch(self: &Arc<Self>, root: &Path) -> notify::Result<RecommendedWatcher> {
        let (signals, root) = (self.clone(), root.canonicalize()?);
        let prefix = root.clone();
        // Our own reads would wake us for ever.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let config = notify::Config::default().with_follow_symlinks(false).with_event_kinds(kinds);
        let mut watcher =
            RecommendedWatcher::new(move |event| signals.take(&prefix, event), config)?;
        watcher.watch(&root, RecursiveMode::Recursive)?;
        self.signs.lock().unpoisoned().clear();
        Ok(watcher)
    }

    pub fn sign(&self, path: &Path) -> Option<Sign> {
        self.signs.lock().unpoisoned().get(path).copied()
    }

    pub fn take_stirred(&self) -> HashSet<OsString> {
        std::mem::take(&mut self.stirred.lock().unpoisoned())
    }

    fn take(&self, root: &Path, event: notify::Result<Event>) {
        let mut signs = self.signs.lock().unpoisoned();
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            // Some closing may have been missed, so no sign can be trusted.
            return signs.clear();
        };
        let sign = match event.kind {
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Some(Sign::RenamedIn),
            EventKind::Modify(ModifyKind::Data(_)) => Some(Sign::Written(Instant::now())),
            EventKind::Access(AccessKind::Close(AccessMode::Write))
            | EventKind::Create(CreateKind::File) => Some(Sign::Closed(Instant::now())),
            EventKind::Access(_)
            | EventKind::Modify(ModifyKind::Name(RenameMode::Both) | ModifyKind::Metadata(_)) => {
                return;
            }
            _ => None,
        };
        for path in event.paths.iter().filter_map(|path| path.strip_prefix(root).ok()) {
            if path.parent().is_some_and(|folder| folder.iter().any(|name| is_ignored(name, true)))
            {
                continue;
            }
            let old = match sign {
                Some(sign) => signs.insert(path.to_owned(), sign),
                None => signs.remove(path),
            };
            if !matches!((old, sign), (Some(Sign::Written(_)), Some(Sign::Written(_)))) {
                // The inbox's own files belong to the folder with no name.
                let top = path.iter().next().unwrap_or_default().to_owned();
                self.stirred
                    .lock()
                    .unpoisoned()
                    .extend([top].into_iter().chain((path.iter().count() < 2).then(OsString::new)));
                self.wake.notify_one();
            }
        }
    }
}
