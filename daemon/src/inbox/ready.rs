//! Whether a file is whole, and its content once it is.

use std::io::{self, Read};
use std::time::Duration;

use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use revisor_rules::Fault;

use super::lease::{self, Writers};
use super::scan::{Found, stamp_of};
use super::signals::{Sign, Signals};
use crate::config::Config;
use crate::store::format::Stamp;

/// A file that is written in place rests this long after each change, since `>>` closes it often.
const AFTER_CLOSE: Duration = Duration::from_millis(500);

pub enum Readiness {
    Ready(Result<Vec<u8>, Fault>),
    /// A writer may hold it for days, so it does not hold up the others.
    Open,
    /// Later files wait for it, to keep their order.
    Soon(Duration),
}

/// A pipe that has taken the file's place must not block.
fn open(inbox: &Dir, path: &std::path::Path) -> io::Result<File> {
    inbox.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))
}

/// `unchanged` is how long it has been seen with its present stamp.
pub fn readiness(
    config: &Config,
    inbox: &Dir,
    found: &Found,
    signals: &Signals,
    unchanged: Duration,
) -> Readiness {
    if let Some(fault) = &found.fault {
        return Readiness::Ready(Err(fault.clone()));
    }
    let file = open(inbox, &found.path);
    let is_shared = config.inbox.shared || file.as_ref().is_ok_and(lease::is_shared);
    let writers = match &file {
        // NFS refuses every lease, which says nothing about writers.
        Ok(file) if lease::is_shared(file) => Writers::Unknown,
        Ok(file) => lease::writers(file),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Writers::Unknown,
        Err(_) => return Readiness::Open,
    };
    // What is written to the target of a link is reported under another name, if at all.
    let sign = signals.sign(&found.path).filter(|_| !found.is_link);
    let is_unwatched = sign.is_none() && !signals.is_complete();
    let rest = AFTER_CLOSE.saturating_sub(unchanged);
    let settle = config.inbox.settle.saturating_sub(unchanged);
    let wait = match (writers, sign) {
        (Writers::Some, _) | (Writers::Unknown, Some(Sign::Writing)) => return Readiness::Open,
        (Writers::Unknown, Some(Sign::RenamedIn)) if !is_shared && file.is_ok() => Duration::ZERO,
        _ if is_shared || is_unwatched || writers == Writers::Unknown => settle.max(rest),
        (_, Some(Sign::RenamedIn)) if found.stamp.size > 0 => Duration::ZERO,
        (_, Some(Sign::Closed(at))) => AFTER_CLOSE.saturating_sub(at.elapsed()).max(rest),
        // Even with no sign, as at a start or in a new folder, a producer may be between two rows.
        _ => rest,
    };
    if !wait.is_zero() {
        return Readiness::Soon(wait);
    }
    if let Err(fault) = config.limits.check_file(found.stamp.size) {
        return Readiness::Ready(Err(fault));
    }
    let read = |file: File| {
        let mut bytes = Vec::with_capacity(found.stamp.size as usize + 1);
        (&file).take(found.stamp.size + 1).read_to_end(&mut bytes)?;
        Ok((stamp_of(&file.metadata()?) == found.stamp).then_some(bytes))
    };
    match file.and_then(read) {
        Ok(Some(bytes)) => Readiness::Ready(Ok(bytes)),
        Ok(None) => Readiness::Soon(Duration::from_millis(10)),
        Err(error) => Readiness::Ready(Err(Fault::new(format!("it cannot be read: {error}")))),
    }
}

/// Whether the file at `path` is the one that was read, and nobody is about to add to it.
pub fn is_untouched(inbox: &Dir, path: &std::path::Path, stamp: &Stamp) -> bool {
    let has_writer = open(inbox, path)
        .is_ok_and(|file| !lease::is_shared(&file) && lease::writers(&file) == Writers::Some);
    !has_writer && inbox.metadata(path).is_ok_and(|now| stamp_of(&now).is_same_file(stamp))
}
