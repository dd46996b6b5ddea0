//! Keeps `published/<kb>/rules.pl` equal to the current program.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use revisor_rules::export::Format;

use super::ReadSide;
use crate::host::sync::Unpoisoned;

/// A stream of changes is published this often, unless that would take more than half a core.
const PAUSE: Duration = Duration::from_millis(250);

pub struct Publisher {
    read: Arc<ReadSide>,
    writing: Mutex<()>,
}

impl Publisher {
    pub fn new(read: Arc<ReadSide>) -> Self {
        Self { read, writing: Mutex::default() }
    }

    /// Runs until the daemon stops.
    pub async fn run(self: Arc<Self>) {
        let mut versions = self.read.versions.subscribe();
        let mut has_failed = false;
        while !self.read.services.is_stopping() {
            versions.mark_unchanged();
            let publisher = self.clone();
            let started = Instant::now();
            let written = tokio::task::spawn_blocking(move || publisher.write()).await;
            if let Err(error) = written.unwrap_or_else(|error| Err(error.into())) {
                crate::telemetry::publishing_failed(&self.read.name);
                if !has_failed {
                    tracing::error!(kb = %self.read.name, %error, "cannot publish the rules; trying again until it works");
                }
                has_failed = true;
                tokio::time::sleep(4 * PAUSE).await;
                continue;
            }
            has_failed = false;
            tokio::time::sleep(PAUSE.max(started.elapsed())).await;
            _ = versions.changed().await;
        }
    }

    pub fn write(&self) -> io::Result<()> {
        let _only_publisher = self.writing.lock().unpoisoned();
        let snapshot = self.read.snapshot();
        let folder = self.read.services.config.data.join("published").join(&*self.read.name);
        if snapshot.is_retired() {
            return if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) };
        }
        let printed = snapshot
            .printed(Format::Prolog)
            .map_err(|fault| io::Error::other(fault.to_string()))?;
        let path = folder.join("rules.pl");
        // A configurator that reloads on a change should not be disturbed for nothing.
        if path.metadata().is_ok_and(|file| file.len() == printed.bytes.len() as u64)
            && std::fs::read(&path)? == printed.bytes
        {
            return Ok(());
        }
        std::fs::create_dir_all(&folder)?;
        for leftover in std::fs::read_dir(&folder)?
            .flatten()
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".tmp"))
        {
            std::fs::remove_file(leftover.path())?;
        }
        crate::host::files::replace(&path, 0o644, |file| file.write_all(&printed.bytes))
    }
}
