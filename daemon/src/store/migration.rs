//! Rewrites a store of format 1 in place.
//!
//! Each record names its own format, and every read converts those of format 1. So the store is
//! whole after each commit of a migration, and one that was cut off goes on with what is left.

use std::time::Instant;

use revisor_rules::Edit;

use super::batch::Bulk;
use super::disk::Marker;
use super::format::{Content, Entry, Summary};
use super::history::PAGE;
use super::{Kind, Record, Store, StoreError};
use crate::host::sync::Unpoisoned;

impl Store {
    /// Does nothing to a store of the present format.
    pub(super) fn migrate(&self) -> Result<(), StoreError> {
        let mut marker = self.marker.lock().unpoisoned();
        if *marker == Marker::Current {
            return Ok(());
        }
        let started = Instant::now();
        self.require_room(self.room_to_open())?;
        self.ensure_open(&mut self.state.write().unpoisoned().handle)?;
        // A release that knows only format 1 must be locked out before it could meet a new record.
        Marker::Migrating.write(&self.folder)?;
        *marker = Marker::Migrating;
        tracing::info!("migrating the store to format 2");
        self.rewrite_old_records()?;
        Marker::Current.write(&self.folder)?;
        *marker = Marker::Current;
        tracing::info!(seconds = started.elapsed().as_secs_f64(), "the store is migrated");
        Ok(())
    }

    pub(super) fn rewrite_old_records(&self) -> Result<(), StoreError> {
        let commit = |batch| self.try_commit(&mut self.state.write().unpoisoned(), batch);
        let mut bulk = Bulk::default();
        let mut rewrite = |records: Vec<Record>| {
            for record in records.into_iter().filter(Record::has_format_1) {
                let record = match self.converted(record) {
                    // It stays as it is, and whoever reads it is told what is wrong.
                    Err(StoreError::Damaged(_)) => continue,
                    converted => converted?,
                };
                if let Some(batch) = bulk.push(record) {
                    commit(batch)?;
                }
            }
            Ok::<_, StoreError>(())
        };
        for (kb, _) in self.heads()? {
            for first in (1..).step_by(PAGE as usize) {
                let page =
                    self.read(|view| view.range(Kind::Version, &kb, first..=first + PAGE - 1))?;
                if page.is_empty() {
                    break;
                }
                rewrite(page)?;
            }
        }
        // Every commit writes the store's own record anew.
        for kind in [Kind::Piece, Kind::Checkpoint, Kind::Waiting, Kind::File, Kind::Head] {
            rewrite(self.all(&[kind])?)?;
        }
        let mut state = self.state.write().unpoisoned();
        self.try_commit(&mut state, bulk.rest())?;
        // Or the next start would read all that was just written.
        self.reopen(&mut state.handle);
        Ok(())
    }

    /// A record in the present format. The entry of a strong update gets its rules.
    pub(super) fn converted(&self, record: Record) -> Result<Record, StoreError> {
        if !record.has_format_1() {
            return Ok(record);
        }
        let json = record.json()?;
        let record = Record::of_json(record.key, &json);
        let summary = || Summary::of_entry(&json).map_err(|error| record.key.damaged(error));
        if record.key.kind != Kind::Version || summary()?.trigger.is_none() {
            return Ok(record);
        }
        let mut entry: Entry = record.value()?;
        entry.content.rules = Some(self.rules_in_checkpoint(&record.key.kb, record.key.number)?);
        Ok(Record::new(record.key, &entry))
    }

    /// Format 1 has a strong update's rules only in the pieces of its checkpoint. A table whose
    /// piece is thinned out or damaged keeps the rules that it had, which allow the same rows.
    fn rules_in_checkpoint(&self, kb: &str, version: u64) -> Result<Vec<Edit>, StoreError> {
        let pieces = self.read(|view| view.range(Kind::Piece, kb, version..=version))?;
        let contents = pieces.iter().filter_map(|piece| piece.value::<Content>().ok());
        let induced = |edit| match edit {
            Edit::Define(definition) => Some(Edit::Induce(definition)),
            _ => None,
        };
        Ok(contents.flat_map(|content| content.edits).filter_map(induced).collect())
    }
}
