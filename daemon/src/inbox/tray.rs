//! The folder of one kb. It hands each file in exactly once, in order, and then puts it away.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use cap_std::fs::Dir;
use revisor_rules::Fault;
use rustix::fs::{Access, AtFlags};

use super::ready::{Readiness, is_untouched, readiness};
use super::scan::{self, Found, label};
use super::signals::Signals;
use super::{archive, submit};
use crate::api::{Code, Origin, Source};
use crate::host::memory::HugePages;
use crate::host::sync::Unpoisoned;
use crate::model::Name;
use crate::reviser::{InboxFile, Kbs, Request};
use crate::store::Batch;
use crate::store::format::{Handled, Note, Stamp};

/// A file whose rules fail their check this often is rejected, so that later files get their turn.
const MOST_FAILED_CHECKS: u32 = 4;

/// What waits in a tray.
#[derive(Clone, Copy, Default)]
pub struct TrayBacklog {
    pub files: usize,
    /// When the file that has waited longest was first seen.
    pub since: Option<Instant>,
    /// Whether the folder, or that of one of its tables, cannot be listed.
    pub is_unreadable: bool,
}

/// It can be read during a pass.
pub type SharedBacklog = Arc<Mutex<TrayBacklog>>;

struct Sighting {
    first: Instant,
    stamp: Stamp,
    /// Since when it has had that stamp.
    since: Instant,
    failures: u32,
    retry: Instant,
}

/// By path, the files that were handled and may still be there, each with when it last was.
type HandledFiles = HashMap<String, (Handled, Instant)>;

pub struct Tray {
    kbs: Arc<Kbs>,
    signals: Arc<Signals>,
    folder: PathBuf,
    backlog: SharedBacklog,
    /// Read from the store at the first pass.
    records: Option<HandledFiles>,
    waiting: HashMap<PathBuf, Sighting>,
    pruned: Option<Instant>,
    last_error: Option<String>,
}

impl Tray {
    pub fn new(
        kbs: Arc<Kbs>,
        signals: Arc<Signals>,
        folder: PathBuf,
        backlog: SharedBacklog,
    ) -> Self {
        Self {
            kbs,
            signals,
            folder,
            backlog,
            records: None,
            waiting: HashMap::new(),
            pruned: None,
            last_error: None,
        }
    }

    /// Handles what is ready. Returns how soon another pass would find more.
    pub fn pass(&mut self, inbox: &Dir) -> Option<Duration> {
        let result = self.try_pass(inbox);
        let error = result.as_ref().err().map(|error| format!("{error:#}"));
        if error.is_some() && error != self.last_error {
            tracing::error!(folder = ?self.folder, error, "files wait in the inbox until this passes");
        }
        self.last_error = error;
        result.ok().flatten()
    }

    fn try_pass(&mut self, inbox: &Dir) -> anyhow::Result<Option<Duration>> {
        let found = scan::waiting(inbox, &self.folder);
        self.backlog.lock().unpoisoned().is_unreadable =
            found.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::NotFound);
        let found = found.context("cannot list the folder, or that of one of its tables")?;
        let mut records = self.records.take().map_or_else(|| self.stored(), Ok)?;
        let mut present: HashSet<String> = found.iter().map(|file| label(&file.path)).collect();
        self.track(found.iter().filter(|file| {
            records.get(&label(&file.path)).is_none_or(|(record, _)| record.stamp != file.stamp)
        }));
        let mut result = Ok(None);
        for file in &found {
            if self.kbs.services.is_stopping() || !matches!(result, Ok(None)) {
                break;
            }
            result = self.handle(inbox, file, &mut records, &mut present);
        }
        let forgotten = self.forget(inbox, &mut records, &present);
        self.records = Some(records);
        let keep = self.kbs.services.config.inbox.keep;
        if self.pruned.is_none_or(|last| last.elapsed() > keep.min(Duration::from_hours(1))) {
            archive::prune(inbox, &self.folder, keep);
            self.pruned = Some(Instant::now());
        }
        forgotten.and(result)
    }

    /// A folder whose name is not that of a kb has no records in the store.
    fn kb(&self) -> Option<Name> {
        Name::new(self.folder.to_str()?).ok()
    }

    fn stored(&self) -> anyhow::Result<HandledFiles> {
        let Some(kb) = self.kb() else { return Ok(HandledFiles::new()) };
        let handled = self.kbs.services.store.handled(&kb)?;
        Ok(handled.into_iter().map(|(path, record)| (path, (record, Instant::now()))).collect())
    }

    fn track<'f>(&mut self, files: impl Iterator<Item = &'f Found>) {
        let mut old = std::mem::take(&mut self.waiting);
        let now = Instant::now();
        for file in files {
            let sighting = match old.remove(&file.path) {
                Some(sighting) if sighting.stamp == file.stamp => sighting,
                other => Sighting {
                    first: other.map_or(now, |old| old.first),
                    stamp: file.stamp,
                    since: now,
                    failures: 0,
                    retry: now,
                },
            };
            self.waiting.insert(file.path.clone(), sighting);
        }
        let mut backlog = self.backlog.lock().unpoisoned();
        backlog.files = self.waiting.len();
        backlog.since = self.waiting.values().map(|file| file.first).min();
    }

    fn handle(
        &mut self,
        inbox: &Dir,
        file: &Found,
        records: &mut HandledFiles,
        present: &mut HashSet<String>,
    ) -> anyhow::Result<Option<Duration>> {
        let path = label(&file.path);
        let is_new = self.waiting.contains_key(&file.path);
        if let Some(sighting) = self.waiting.get(&file.path) {
            if let Some(wait) = sighting.retry.checked_duration_since(Instant::now()) {
                return Ok(Some(wait));
            }
            let _pages = HugePages::for_file(file.stamp.size);
            let content = match readiness(
                &self.kbs.services.config,
                inbox,
                file,
                &self.signals,
                sighting.since.elapsed(),
            ) {
                Readiness::Ready(content) => content,
                Readiness::Open => return Ok(None),
                Readiness::Soon(wait) => return Ok(Some(wait)),
            };
            let record =
                self.hand_in(inbox, file, content, records.get(&path).map(|(record, _)| record))?;
            records.insert(path.clone(), (record, Instant::now()));
            self.waiting.remove(&file.path);
            let mut backlog = self.backlog.lock().unpoisoned();
            backlog.files = self.waiting.len();
            backlog.since = backlog.since.filter(|_| !self.waiting.is_empty());
        }
        let (record, _) = &records[&path];
        if let Some(note) = record.note.as_ref().filter(|_| !record.stays) {
            let is_as_read =
                |path: &Path| file.fault.is_some() || is_untouched(inbox, path, &file.stamp);
            match archive::put_away(inbox, &self.folder, &file.path, note, is_as_read) {
                Ok(true) => {
                    present.remove(&path);
                }
                Err(error) if is_new => {
                    tracing::error!(file = path, %error, "cannot move a handled file; it will not be applied again")
                }
                Ok(false) | Err(_) => {}
            }
        }
        Ok(None)
    }

    /// An error leaves the file waiting, since it is not the file's fault.
    fn hand_in(
        &mut self,
        inbox: &Dir,
        file: &Found,
        content: Result<Vec<u8>, Fault>,
        earlier: Option<&Handled>,
    ) -> anyhow::Result<Handled> {
        // A handled file that its owner makes unreadable for a while is not new afterwards.
        let unchanged = earlier.filter(|earlier| earlier.stamp.is_same_file(&file.stamp));
        if let Some(earlier) = unchanged.filter(|_| content.is_err()) {
            return Ok(Handled { stamp: file.stamp, ..earlier.clone() });
        }
        let within = label(file.path.strip_prefix(&self.folder)?);
        let origin =
            Origin::of(Source::Inbox, Some(within), content.as_deref().unwrap_or_default());
        let stays = self.must_stay(inbox, file);
        let mut record =
            Handled { stamp: file.stamp, hash: origin.hash.clone(), stays, note: None };
        let is_repeat = |earlier: &&Handled| {
            earlier.hash == record.hash
                && (stays && earlier.stays || earlier.stamp.is_same_file(&file.stamp))
        };
        if let Some(earlier) = earlier.filter(is_repeat) {
            return Ok(Handled { note: earlier.note.clone(), ..record });
        }
        let path = label(&file.path);
        let remembered = |kb| InboxFile { kb, path: path.clone(), handled: record.clone() };
        let request = Request { file: self.kb().map(remembered), ..origin.into() };
        let outcome = submit::submit(&self.kbs, &label(&self.folder), content, request);
        if let Some((problem, sighting)) = outcome
            .as_ref()
            .err()
            .filter(|problem| !problem.code.is_refusal())
            .zip(self.waiting.get_mut(&file.path))
        {
            sighting.failures += 1;
            sighting.retry =
                Instant::now() + Duration::from_millis(500 << sighting.failures.min(5));
            if problem.code != Code::CheckFailed || sighting.failures < MOST_FAILED_CHECKS {
                return Err(problem.clone().into());
            }
        }
        record.note = Some(outcome.as_ref().map_or_else(Note::from, Note::from));
        // The record of a file that was applied or held is committed with its change.
        if let Some(kb) = self.kb().filter(|_| outcome.is_err() && stays) {
            let mut batch = Batch::default();
            batch.put_handled(&kb, &path, &record);
            self.kbs.services.store.commit(batch)?;
        }
        Ok(record)
    }

    fn must_stay(&self, inbox: &Dir, file: &Found) -> bool {
        let is_writable =
            rustix::fs::accessat(inbox, folder_of(&file.path), Access::WRITE_OK, AtFlags::EACCESS)
                .is_ok();
        // Moving a link would undo the way in which Kubernetes updates a ConfigMap.
        let is_linked = file.is_link
            || inbox.symlink_metadata(&self.folder).is_ok_and(|folder| folder.is_symlink());
        self.kbs.services.config.inbox.read_only
            || !is_writable
            || is_linked && file.fault.is_none()
    }

    /// Drops the records of the files that are gone, once their going is durable. A sync tool may
    /// take a file away for a moment, so one that stays must be gone for a while.
    fn forget(
        &self,
        inbox: &Dir,
        records: &mut HandledFiles,
        present: &HashSet<String>,
    ) -> anyhow::Result<()> {
        for (path, (_, seen)) in records.iter_mut() {
            if present.contains(path) {
                *seen = Instant::now();
            }
        }
        let config = &self.kbs.services.config.inbox;
        let is_gone = |path: &String, (record, seen): &(Handled, Instant)| {
            !present.contains(path)
                && (!record.stays || seen.elapsed() > config.settle + config.rescan)
        };
        let gone: Vec<String> = records
            .iter()
            .filter(|(path, record)| is_gone(path, record))
            .map(|(path, _)| path.clone())
            .collect();
        let folders: HashSet<PathBuf> = gone.iter().map(|path| folder_of(path.as_ref())).collect();
        for folder in folders {
            _ = inbox.open(folder).and_then(|folder| folder.sync_all());
        }
        if let Some(kb) = self.kb().filter(|_| !gone.is_empty()) {
            let mut batch = Batch::default();
            for path in &gone {
                batch.remove_handled(&kb, path);
            }
            self.kbs.services.store.commit(batch)?;
        }
        for path in &gone {
            records.remove(path);
        }
        Ok(())
    }
}

fn folder_of(file: &Path) -> PathBuf {
    Path::new(".").join(file).with_file_name("")
}
