//! The folder of one kb: decides when each file is ready, and hands it in exactly once.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use revisor_rules::spelling::fold;
use revisor_rules::{Fault, Faults};
use rustix::fs::{Access, AtFlags};

use super::archive;
use super::lease::{self, Writers};
use super::scan::{self, Found};
use super::signals::{Sign, Signals};
use crate::api::{Origin, Outcome, Problem, Source};
use crate::intake::folder::{SCHEMA, read_schema};
use crate::intake::{Reader, is_table_file};
use crate::kbs::Kbs;
use crate::name::Name;
use crate::reviser::{Change, Handled, Request};
use crate::store::{Batch, Key, Kind};
use crate::sync::Unpoisoned;

/// A file that is written in place rests this long after each close, since `>>` closes it often.
const AFTER_CLOSE: Duration = Duration::from_millis(500);

/// How many files wait, and since when the first of them has.
pub type Backlog = Arc<Mutex<(usize, Option<Instant>)>>;

pub struct Tray {
    kbs: Arc<Kbs>,
    signals: Arc<Signals>,
    folder: PathBuf,
    backlog: Backlog,
    /// By path, the files that were handled and may still be there. It is read from the store once.
    handled: Option<HashMap<String, Handled>>,
    /// For each waiting file: when it was first seen, its stamp, and since when it has had that.
    seen: HashMap<PathBuf, (Instant, String, Instant)>,
    pruned: Option<Instant>,
    last_error: Option<String>,
}

enum Readiness {
    Ready(Result<Vec<u8>, Fault>),
    /// A writer may hold it for days, so it does not hold up the others.
    Open,
    /// Later files wait for it, to keep their order.
    Soon(Duration),
}

impl Tray {
    pub fn new(kbs: Arc<Kbs>, signals: Arc<Signals>, folder: PathBuf, backlog: Backlog) -> Self {
        Self {
            kbs,
            signals,
            folder,
            backlog,
            handled: None,
            seen: HashMap::new(),
            pruned: None,
            last_error: None,
        }
    }

    /// Handles what is ready. Returns how soon another pass would find more.
    pub fn pass(&mut self, inbox: &Dir) -> Option<Duration> {
        let result = self.try_pass(inbox);
        let error = result.as_ref().err().map(|error| format!("{error:#}"));
        if std::mem::replace(&mut self.last_error, error) != self.last_error
            && self.last_error.is_some()
        {
            tracing::error!(folder = ?self.folder, error = self.last_error, "files wait in the inbox until this passes");
        }
        result.ok().flatten()
    }

    fn try_pass(&mut self, inbox: &Dir) -> anyhow::Result<Option<Duration>> {
        let found = scan::waiting(inbox, &self.folder)?;
        let mut handled = self.handled.take().map_or_else(|| self.stored(), Ok)?;
        let mut present: HashSet<String> = found.iter().map(|file| label(&file.path)).collect();
        let is_new = |file: &&Found| {
            handled.get(&label(&file.path)).is_none_or(|record| record.stamp != file.stamp)
        };
        self.track(found.iter().filter(is_new));
        let mut result = Ok(None);
        for file in &found {
            if self.kbs.services.is_stopping() || !matches!(result, Ok(None)) {
                break;
            }
            result = self.handle(inbox, file, &mut handled, &mut present);
        }
        let forgotten = self.forget(inbox, &mut handled, &present);
        self.handled = Some(handled);
        let keep = self.kbs.services.config.inbox.keep;
        if self.pruned.is_none_or(|last| last.elapsed() > keep.min(Duration::from_hours(1))) {
            archive::prune(inbox, &self.folder, keep);
            self.pruned = Some(Instant::now());
        }
        forgotten.and(result)
    }

    fn key(&self, path: &str) -> Option<Key> {
        Some(Kind::File.of(&Name::new(self.folder.to_str()?).ok()?, 0).named(path))
    }

    fn stored(&self) -> anyhow::Result<HashMap<String, Handled>> {
        let Some(Key { kb, .. }) = self.key("") else { return Ok(HashMap::new()) };
        let records = self.kbs.services.store.list(Kind::File, &kb)?;
        records.iter().map(|record| Ok((record.key.name.clone(), record.value()?))).collect()
    }

    fn track<'f>(&mut self, waiting: impl Iterator<Item = &'f Found>) {
        let (mut old, now) = (std::mem::take(&mut self.seen), Instant::now());
        for file in waiting {
            let (first, stamp, since) = old.remove(&file.path).unwrap_or((now, String::new(), now));
            self.seen.insert(
                file.path.clone(),
                (first, file.stamp.clone(), if stamp == file.stamp { since } else { now }),
            );
        }
        *self.backlog.lock().unpoisoned() =
            (self.seen.len(), self.seen.values().map(|(first, ..)| *first).min());
    }

    fn handle(
        &mut self,
        inbox: &Dir,
        file: &Found,
        handled: &mut HashMap<String, Handled>,
        present: &mut HashSet<String>,
    ) -> anyhow::Result<Option<Duration>> {
        let path = label(&file.path);
        let is_new = handled.get(&path).is_none_or(|record| record.stamp != file.stamp);
        if is_new {
            let content = match file
                .fault
                .clone()
                .map_or_else(|| self.readiness(inbox, file), |fault| Readiness::Ready(Err(fault)))
            {
                Readiness::Ready(content) => content,
                Readiness::Open => return Ok(None),
                Readiness::Soon(wait) => return Ok(Some(wait)),
            };
            let record = self.hand_in(inbox, file, content, handled.get(&path))?;
            handled.insert(path.clone(), record);
            self.seen.remove(&file.path);
            let mut backlog = self.backlog.lock().unpoisoned();
            *backlog = (self.seen.len(), backlog.1.filter(|_| !self.seen.is_empty()));
        }
        // A producer may have put a new file in its place meanwhile, and that one must stay.
        let is_same = || {
            file.fault.is_some()
                || inbox.metadata(&file.path).is_ok_and(|now| scan::stamp(&now) == file.stamp)
        };
        if let Some(outcome) =
            handled[&path].outcome.as_ref().filter(|_| !handled[&path].stays && is_same())
        {
            match archive::put_away(inbox, &self.folder, &file.path, outcome) {
                Ok(()) => _ = present.remove(&path),
                Err(error) if is_new => {
                    tracing::error!(file = path, %error, "cannot move a handled file; it will not be applied again")
                }
                Err(_) => {}
            }
        }
        Ok(None)
    }

    fn readiness(&self, inbox: &Dir, found: &Found) -> Readiness {
        let config = &self.kbs.services.config;
        let unreadable = |error: io::Error| {
            Readiness::Ready(Err(Fault::new(format!("it cannot be read: {error}"))))
        };
        let mut file = match inbox
            .open_with(&found.path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))
        {
            Ok(file) => file,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return unreadable(error);
            }
            Err(_) => return Readiness::Open,
        };
        let (writers, sign) = (lease::writers(&file), self.signals.sign(&found.path));
        let unchanged =
            self.seen.get(&found.path).map_or(Duration::ZERO, |(_, _, since)| since.elapsed());
        let size = file.metadata().map_or(0, |file| file.len());
        let wait = match (writers, sign) {
            _ if config.inbox.shared || lease::is_shared(&file) => {
                config.inbox.settle.saturating_sub(unchanged)
            }
            (Writers::Some, _) | (Writers::Unknown, Some(Sign::Written(_))) => {
                return Readiness::Open;
            }
            (Writers::Unknown, None | Some(Sign::Closed(_))) => {
                config.inbox.settle.saturating_sub(unchanged)
            }
            (_, Some(Sign::Written(at) | Sign::Closed(at))) => {
                AFTER_CLOSE.saturating_sub(at.elapsed())
            }
            _ if size == 0 => AFTER_CLOSE.saturating_sub(unchanged),
            _ => Duration::ZERO,
        };
        if !wait.is_zero() {
            return Readiness::Soon(wait);
        }
        if writers == Writers::Some && !lease::is_shared(&file) {
            return Readiness::Open;
        }
        if let Err(fault) = config.limits.check_file(size) {
            return Readiness::Ready(Err(fault));
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        match (file.by_ref().take(size + 1).read_to_end(&mut bytes), file.metadata()) {
            (Ok(_), Ok(after)) if scan::stamp(&after) == found.stamp => Readiness::Ready(Ok(bytes)),
            (Err(error), _) => unreadable(error),
            _ => Readiness::Soon(Duration::from_millis(10)),
        }
    }

    /// An error leaves the file waiting, since it is not the file's fault.
    fn hand_in(
        &self,
        inbox: &Dir,
        file: &Found,
        content: Result<Vec<u8>, Fault>,
        earlier: Option<&Handled>,
    ) -> anyhow::Result<Handled> {
        let config = &self.kbs.services.config;
        let within = label(file.path.strip_prefix(&self.folder)?);
        let origin =
            Origin::of(Source::Inbox, Some(within.clone()), content.as_deref().unwrap_or_default());
        let parent = Path::new(".").join(&file.path).with_file_name("");
        let is_writable =
            rustix::fs::accessat(inbox, &parent, Access::WRITE_OK, AtFlags::EACCESS).is_ok();
        // Moving a link would undo the way in which Kubernetes updates a ConfigMap.
        let is_linked = file.is_link
            || inbox.symlink_metadata(&self.folder).is_ok_and(|folder| folder.is_symlink());
        let stays = config.inbox.read_only || !is_writable || is_linked && file.fault.is_none();
        let mut record =
            Handled { stamp: file.stamp.clone(), hash: origin.hash.clone(), stays, outcome: None };
        if let Some(earlier) =
            earlier.filter(|earlier| stays && earlier.stays && earlier.hash == record.hash)
        {
            return Ok(Handled { outcome: earlier.outcome.clone(), ..record });
        }
        let key = self.key(&label(&file.path));
        let request =
            Request { file: key.clone().map(|key| (key, record.clone())), ..origin.into() };
        let outcome = self.submit(&within, content, &request);
        match (&outcome, key) {
            (Err(problem), _) if !problem.code.is_refusal() => return Err(problem.clone().into()),
            (Err(_), Some(key)) if stays => {
                let mut batch = Batch::default();
                batch.put(key, &Handled { outcome: Some(outcome.clone()), ..record.clone() });
                self.kbs.services.store.commit(batch)?;
            }
            _ => {}
        }
        record.outcome = Some(outcome);
        Ok(record)
    }

    fn submit(
        &self,
        within: &str,
        content: Result<Vec<u8>, Fault>,
        request: &Request,
    ) -> Result<Outcome, Problem> {
        let kb = match self.folder.as_os_str().is_empty() {
            true => Err(content.clone().err().unwrap_or_else(|| {
                Fault::new("it lies in no kb's folder")
                    .hint("put it in a folder named after its kb")
            })),
            false => Name::new(&label(&self.folder)),
        };
        let kb = kb.map_err(|fault| {
            crate::telemetry::rejection("", Source::Inbox);
            tracing::warn!(file = within, error = %fault, "change rejected");
            Faults::from(fault).in_file(Some(within))
        })?;
        let dialects = &self.kbs.services.config.inbox.dialects;
        let dialect = dialects
            .iter()
            .find(|(name, _)| fold(name) == fold(&kb))
            .map(|(_, dialect)| dialect.clone());
        let read = |reader: Reader| change(reader, within, &content?);
        self.kbs.submit(&kb, &dialect.unwrap_or_default(), request, |reader| {
            read(reader).map_err(|faults| faults.in_file(Some(within)))
        })
    }

    /// Drops the records of the files that are gone, once their going is durable.
    fn forget(
        &self,
        inbox: &Dir,
        handled: &mut HashMap<String, Handled>,
        present: &HashSet<String>,
    ) -> anyhow::Result<()> {
        let gone: Vec<String> =
            handled.keys().filter(|path| !present.contains(*path)).cloned().collect();
        let folders: HashSet<PathBuf> =
            gone.iter().map(|path| Path::new(".").join(path).with_file_name("")).collect();
        folders
            .iter()
            .for_each(|folder| _ = inbox.open(folder).and_then(|folder| folder.sync_all()));
        let mut batch = Batch::default();
        gone.iter().filter_map(|path| self.key(path)).for_each(|key| batch.remove(key));
        if !batch.is_empty() {
            self.kbs.services.store.commit(batch)?;
        }
        handled.retain(|path, _| present.contains(path));
        Ok(())
    }
}

fn label(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// What a file asks for, by its path within its kb's folder.
fn change(reader: Reader, within: &str, bytes: &[u8]) -> Result<Change, Faults> {
    let (table, name) =
        within.split_once('/').map_or((None, within), |(table, name)| (Some(table), name));
    if table.is_none() && name.eq_ignore_ascii_case(SCHEMA) {
        return read_schema(bytes).map(Change::Schema);
    }
    if !is_table_file(name) {
        let fault = Fault::new("its name does not end as that of a table file does");
        return Err(fault.hint("use .csv, .tsv, .txt, .xlsx, .ods, .json or .jsonl").into());
    }
    let (table, action) = (table.map(Name::new).transpose()?, scan::action(name)?);
    Ok(Change::Examples { table, action, sheet: reader.read(Some(within), bytes)? })
}
