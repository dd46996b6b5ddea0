//! Commits to the store, and only then lets the read side serve.

use std::sync::Arc;

use jiff::Timestamp;
use revisor_policies::Ledger;

use crate::api::{Problem, VersionRecord};
use crate::model::Version;
use crate::reviser::read::ReadSide;
use crate::reviser::snapshot::Snapshot;
use crate::store::format::{Content, Entry, Head};
use crate::store::{Batch, Checkpointer};

pub struct Journal {
    pub read: Arc<ReadSide>,
    /// These two are stored with the head.
    pub last_held: u64,
    pub confirmed: Version,
    checkpointer: Checkpointer,
}

/// A version that is ready to be stored and served.
pub struct NextVersion {
    pub record: VersionRecord,
    pub content: Content,
    pub snapshot: Snapshot,
}

impl Journal {
    pub fn new(read: Arc<ReadSide>, head: &Head, checkpointer: Checkpointer) -> Self {
        Self { read, last_held: head.last_held, confirmed: head.confirmed, checkpointer }
    }

    /// Commits a batch that makes no version. Only then does `book` change the ledger.
    pub fn commit(&self, batch: Batch, book: impl Fn(&mut Ledger)) -> Result<(), Problem> {
        self.commit_and_serve(batch, self.read.snapshot(), book)
    }

    /// The same with a version.
    pub fn commit_version(
        &mut self,
        mut batch: Batch,
        next: NextVersion,
        book: impl Fn(&mut Ledger),
    ) -> Result<(), Problem> {
        let NextVersion { record, content, mut snapshot } = next;
        snapshot.count_update(&record);
        let snapshot = Arc::new(snapshot);
        let name = &self.read.name;
        self.checkpointer.mark(&content);
        // After a strong update, a start need not replay the weak ones that it has made obsolete.
        let is_due = content.rules.is_some() || self.checkpointer.is_due(&snapshot.kb);
        let mut checkpointed = None;
        if is_due {
            let store = &self.read.services.store;
            checkpointed = Some(self.checkpointer.write(
                store,
                name,
                snapshot.version,
                &snapshot.state(),
                &mut batch,
            )?);
        }
        let entry = Entry::new(record.into(), content);
        batch.put_entry(name, &entry);
        self.commit_and_serve(batch, snapshot.clone(), book)?;
        match checkpointed {
            Some(checkpointer) => self.checkpointer = checkpointer,
            None => self.checkpointer.count(&entry.content, &snapshot.kb),
        }
        Ok(())
    }

    fn commit_and_serve(
        &self,
        mut batch: Batch,
        next: Arc<Snapshot>,
        book: impl Fn(&mut Ledger),
    ) -> Result<(), Problem> {
        let mut ledger = self.read.with_ledger(Timestamp::now(), |ledger, _| ledger.clone());
        book(&mut ledger);
        let head = Head {
            version: next.version,
            weak: next.weak,
            strong: next
                .strong
                .iter()
                .map(|(trigger, count)| ((*trigger).into(), *count))
                .collect(),
            last_held: self.last_held,
            confirmed: self.confirmed,
            renaming: next.renaming.clone(),
            ledger,
        };
        if head.version > Version(0) || head.last_held > 0 {
            batch.put_head(&self.read.name, &head);
        }
        self.read.services.store.commit(batch)?;
        self.read.serve(next, book);
        Ok(())
    }
}
