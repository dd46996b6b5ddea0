//! The inbox: a folder for each kb, into which producers drop files.

mod archive;
mod lease;
mod ready;
mod scan;
mod signals;
mod submit;
mod tray;
mod watch;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use cap_std::fs::Dir;
use tokio::task::JoinSet;

use self::signals::Signals;
use self::tray::{SharedBacklog, Tray, TrayBacklog};
use self::watch::InboxWatcher;
use crate::host::sync::Unpoisoned;
use crate::reviser::Kbs;

/// So many kbs take in files at one time, and one long import holds up no other kb.
const PASSES: usize = 8;

struct TraySlot {
    /// Absent during a pass.
    tray: Option<Tray>,
    due: Option<Instant>,
    backlog: SharedBacklog,
}

/// The inbox as it is now. A folder that was deleted and made again is another.
struct Root {
    dir: Arc<Dir>,
    identity: (u64, u64, Option<SystemTime>),
    watch: InboxWatcher,
}

/// Runs until the daemon stops.
pub async fn run(kbs: Arc<Kbs>) {
    let config = &kbs.services.config;
    let signals = Arc::new(Signals::default());
    let path = config.inbox_path();
    let mut root = None;
    let mut was_lost = false;
    let mut slots = BTreeMap::<OsString, TraySlot>::new();
    let mut passes = JoinSet::new();
    let mut next_rescan = Instant::now();
    while !kbs.services.is_stopping() {
        let changed = signals.take_changed();
        let now = Instant::now();
        if now >= next_rescan
            || changed.iter().any(|folder| folder.is_empty() || !slots.contains_key(folder))
        {
            // A share that hangs must not hang the threads that answer queries.
            let listed = tokio::task::block_in_place(|| folders(&path, &mut root, &signals));
            if let Some(error) = listed.as_ref().err().filter(|_| !was_lost) {
                tracing::error!(path = %path.display(), %error, "cannot list the inbox; trying again until it works");
            }
            was_lost = listed.is_err();
            let folders = listed.unwrap_or_default();
            slots.retain(|folder, slot| slot.tray.is_none() || folders.contains(folder));
            for folder in folders {
                let slot = slots.entry(folder.clone()).or_insert_with(|| {
                    let backlog = SharedBacklog::default();
                    TraySlot {
                        tray: Some(Tray::new(
                            kbs.clone(),
                            signals.clone(),
                            folder.into(),
                            backlog.clone(),
                        )),
                        due: None,
                        backlog,
                    }
                });
                slot.due = Some(slot.due.map_or(now, |due| due.min(now)));
            }
            next_rescan = now + config.inbox.rescan;
        }
        for folder in &changed {
            if let Some(slot) = slots.get_mut(folder) {
                slot.due = Some(now);
            }
        }
        let mut due: Vec<_> = slots
            .iter_mut()
            .filter(|(_, slot)| slot.tray.is_some() && slot.due.is_some_and(|due| due <= now))
            .collect();
        due.sort_by_key(|(_, slot)| slot.due);
        for (folder, slot) in due.into_iter().take(PASSES - passes.len()) {
            slot.due = None;
            let Some(root) = &root else { continue };
            let folder = folder.clone();
            let dir = root.dir.clone();
            let mut tray = slot.tray.take().expect("it is idle");
            passes.spawn_blocking(move || {
                let again =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| tray.pass(&dir)));
                (folder, tray, again.unwrap_or(None))
            });
        }
        report(&slots);
        let idle = slots.values().filter(|slot| slot.tray.is_some() && passes.len() < PASSES);
        let wake = idle.filter_map(|slot| slot.due).fold(next_rescan, Instant::min);
        tokio::select! {
            Some(Ok((folder, tray, again))) = passes.join_next() => {
                let slot = slots.get_mut(&folder).expect("a slot stays while its pass runs");
                slot.tray = Some(tray);
                slot.due = slot.due.or(again.map(|wait| Instant::now() + wait));
            }
            () = signals.wake.notified() => {}
            () = tokio::time::sleep_until(wake.into()) => {}
            () = kbs.services.stopped() => {}
        }
    }
    passes.join_all().await;
}

/// The folders of the kbs, and the inbox itself as the folder with no name.
fn folders(
    path: &Path,
    root: &mut Option<Root>,
    signals: &Arc<Signals>,
) -> io::Result<Vec<OsString>> {
    // Making it again at once would get in the way of whoever is replacing it.
    let found = std::fs::metadata(path);
    if found.is_err() {
        *root = None;
    }
    let now = found?;
    let identity = (now.dev(), now.ino(), now.created().ok());
    if root.as_ref().is_none_or(|root| root.identity != identity) {
        // The old watcher goes first, since watches may be scarce.
        *root = None;
        let dir = Arc::new(Dir::open_ambient_dir(path, cap_std::ambient_authority())?);
        *root = Some(Root { dir, identity, watch: InboxWatcher::start(path, signals.clone())? });
    }
    let Root { dir, watch, .. } = root.as_mut().expect("it was just opened");
    watch.renew();
    let mut folders: Vec<OsString> =
        dir.entries()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
    folders.retain(|name| !scan::is_ignored(name, true) && dir.is_dir(PathBuf::from(name)));
    folders.push(OsString::new());
    crate::telemetry::inbox_scanned();
    Ok(folders)
}

fn report(slots: &BTreeMap<OsString, TraySlot>) {
    let backlogs: Vec<TrayBacklog> =
        slots.values().map(|slot| *slot.backlog.lock().unpoisoned()).collect();
    let files = backlogs.iter().map(|backlog| backlog.files).sum();
    let since = backlogs.iter().filter_map(|backlog| backlog.since).min();
    let oldest = since.map_or(Duration::ZERO, |since| since.elapsed());
    let unreadable = backlogs.iter().filter(|backlog| backlog.is_unreadable).count();
    crate::telemetry::inbox(files, oldest, unreadable);
}
