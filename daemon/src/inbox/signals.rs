//! What the watcher has seen. Events only wake the inbox and hint at writers; a scan finds the files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RenameMode};
use notify::{ErrorKind, Event, EventKind};
use tokio::sync::Notify;

use super::scan::is_ignored;
use crate::host::sync::Unpoisoned;

/// The last thing seen to happen to a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    RenamedIn,
    /// It was written to, and is still open.
    Writing,
    Closed(Instant),
}

#[derive(Clone, Copy, Default)]
struct FileEvents {
    sign: Option<Sign>,
    opens: u32,
}

#[derive(Default)]
struct EventLog {
    /// By path within the inbox.
    files: HashMap<PathBuf, FileEvents>,
    /// The file that has just left its name, with the number that ties the two halves of a rename.
    leaving: Option<(Option<usize>, FileEvents)>,
}

/// Whether every folder sends its events.
#[derive(Default)]
struct Coverage {
    is_complete: bool,
    /// Why events were missed, since the last attempt to watch began.
    gap: Option<String>,
}

#[derive(Default)]
pub struct Signals {
    coverage: Mutex<Coverage>,
    traces: Mutex<EventLog>,
    /// The top-level folders in which something has happened.
    changed: Mutex<HashSet<OsString>>,
    pub wake: Notify,
}

impl Signals {
    pub fn is_complete(&self) -> bool {
        self.coverage.lock().unpoisoned().is_complete
    }

    pub fn note_gap(&self, cause: String) {
        *self.coverage.lock().unpoisoned() = Coverage { is_complete: false, gap: Some(cause) };
    }

    pub fn take_gap(&self) -> Option<String> {
        self.coverage.lock().unpoisoned().gap.take()
    }

    /// Ends an attempt to watch every folder. It fails with the gap that the attempt left.
    pub fn confirm_complete(&self) -> Result<(), String> {
        let mut coverage = self.coverage.lock().unpoisoned();
        coverage.is_complete = coverage.gap.is_none();
        coverage.gap.clone().map_or(Ok(()), Err)
    }

    /// For when some closing may have been missed, so that no sign can be trusted.
    pub fn forget_all(&self) {
        self.traces.lock().unpoisoned().files.clear();
    }

    pub fn sign(&self, path: &Path) -> Option<Sign> {
        self.traces.lock().unpoisoned().files.get(path)?.sign
    }

    pub fn take_changed(&self) -> HashSet<OsString> {
        std::mem::take(&mut self.changed.lock().unpoisoned())
    }

    pub fn take(&self, root: &Path, event: notify::Result<Event>) {
        match event {
            Ok(event) if event.need_rescan() => {
                self.note_gap("the kernel's queue of events overflowed".into());
                self.forget_all();
            }
            Ok(event) => self.take_event(root, &event),
            Err(error) => self.take_error(root, &error),
        }
    }

    fn take_error(&self, root: &Path, error: &notify::Error) {
        let folder = error.paths.first().and_then(|path| path.strip_prefix(root).ok());
        let is_needless = folder.is_some_and(|path| path.iter().any(|name| is_ignored(name, true)));
        // At the limit of watches, the watcher also gives up on the folders after this one.
        if !is_needless || matches!(error.kind, ErrorKind::MaxFilesWatch) {
            self.note_gap(error.to_string());
        }
        if folder.is_none() {
            self.forget_all();
        }
    }

    fn take_event(&self, root: &Path, event: &Event) {
        let mut traces = self.traces.lock().unpoisoned();
        let is_live = |path: &&Path| {
            path.parent().is_none_or(|folder| !folder.iter().any(|name| is_ignored(name, true)))
        };
        for path in
            event.paths.iter().filter_map(|path| path.strip_prefix(root).ok()).filter(is_live)
        {
            if is_arrival(event) && root.join(path).is_dir() {
                // What is known below this path is of an earlier folder.
                traces.files.retain(|file, _| !file.starts_with(path));
            }
            if traces.note(path, event) {
                // The inbox's own files belong to the folder with no name.
                let top = path.iter().next().unwrap_or_default().to_owned();
                let own = (path.iter().count() < 2).then(OsString::new);
                self.changed.lock().unpoisoned().extend(own.into_iter().chain([top]));
                self.wake.notify_one();
            }
        }
    }
}

fn is_arrival(event: &Event) -> bool {
    matches!(event.kind, EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(RenameMode::To)))
}

impl EventLog {
    /// Returns whether a scan could find something new. Reads never do, or our own would wake us for ever.
    fn note(&mut self, path: &Path, event: &Event) -> bool {
        let old = self.files.remove(path).unwrap_or_default();
        let closed = Some(Sign::Closed(Instant::now()));
        let opens = old.opens;
        let (new, is_news) = match event.kind {
            EventKind::Access(AccessKind::Open(_)) => {
                (FileEvents { opens: opens + 1, ..old }, false)
            }
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
                (FileEvents { sign: closed, opens: opens.saturating_sub(1) }, true)
            }
            EventKind::Access(AccessKind::Close(_)) => {
                (FileEvents { opens: opens.saturating_sub(1), ..old }, false)
            }
            EventKind::Access(_)
            | EventKind::Modify(ModifyKind::Name(RenameMode::Both) | ModifyKind::Metadata(_)) => {
                (old, false)
            }
            // Setting a file's time is reported as a write, and no close follows it.
            EventKind::Modify(ModifyKind::Data(_)) if opens > 0 => {
                (FileEvents { sign: Some(Sign::Writing), opens }, false)
            }
            EventKind::Modify(ModifyKind::Data(_)) | EventKind::Create(CreateKind::File) => {
                (FileEvents { sign: closed, opens }, true)
            }
            EventKind::Modify(ModifyKind::Name(RenameMode::From)) => {
                self.leaving = Some((event.tracker(), old));
                (FileEvents::default(), true)
            }
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) => {
                let left = self.leaving.take().filter(|(tracker, trace)| {
                    *tracker == event.tracker() && trace.sign == Some(Sign::Writing)
                });
                (
                    left.map_or(
                        FileEvents { sign: Some(Sign::RenamedIn), opens: 0 },
                        |(_, trace)| trace,
                    ),
                    true,
                )
            }
            _ => (FileEvents::default(), true),
        };
        if new.sign.is_some() || new.opens > 0 {
            self.files.insert(path.to_owned(), new);
        }
        is_news
    }
}
