//! One kb of a daemon that writes, put together from its parts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use revisor_rules::plan::Planner;

use super::read::{Publisher, ReadSide};
use super::schedule::Scheduler;
use super::services::Services;
use super::write::Writer;
use crate::api::{Origin, Problem, Rejection, Status};
use crate::host::sync::Unpoisoned;
use crate::model::Name;
use crate::store::format::Head;

const MOST_REJECTIONS: usize = 20;

pub struct Reviser {
    pub read: Arc<ReadSide>,
    pub publisher: Arc<Publisher>,
    pub scheduler: Arc<Scheduler>,
    writer: Arc<Mutex<Writer>>,
    /// The newest first.
    rejected: Mutex<VecDeque<Rejection>>,
}

impl Reviser {
    /// For a kb that has no version yet, the head is the default one.
    pub fn load(services: Arc<Services>, name: Name, head: &Head) -> Result<Self, Problem> {
        let (state, checkpointer) = services.store.load(&name, head.version)?;
        let mut planner = Planner::new(services.config.limits.kb.plan_nodes);
        let read = Arc::new(ReadSide::new(services, name, head, state, &mut planner)?);
        let writer = Arc::new(Mutex::new(Writer::new(read.clone(), head, planner, checkpointer)));
        Ok(Self {
            publisher: Arc::new(Publisher::new(read.clone())),
            scheduler: Arc::new(Scheduler::new(read.clone(), writer.clone())),
            read,
            writer,
            rejected: Mutex::default(),
        })
    }

    /// Starts the tasks that run strong updates and publish the rules.
    pub fn start(&self, runtime: &tokio::runtime::Handle) {
        runtime.spawn(self.scheduler.clone().run());
        runtime.spawn(self.publisher.clone().run());
        self.read.index_later();
    }

    /// Waits for the change under way. No other begins while the guard lives.
    pub fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unpoisoned()
    }

    /// That of the read side, with what only a daemon that writes can know.
    pub fn status(&self) -> Status {
        // These come first, so that a strong update never seems over before its version is served.
        let (running, failure) = self.scheduler.progress();
        let mut status = self.read.status();
        if running.is_some() {
            status.policy.waiting = None;
        }
        let rejected = self.rejected.lock().unpoisoned().iter().cloned().collect();
        Status { running, failure, rejected, ..status }
    }

    pub fn note_rejection(&self, origin: &Origin, problem: &Problem) {
        let mut rejected = self.rejected.lock().unpoisoned();
        rejected.push_front(Rejection {
            time: Timestamp::now(),
            source: origin.source,
            file: origin.file.clone(),
            detail: problem.detail.clone(),
        });
        rejected.truncate(MOST_REJECTIONS);
    }

    /// Stores what queries have paid since the last version, so that a clean stop forgets nothing.
    pub fn save_ledger(&self) {
        let has_backlog =
            self.read.with_ledger(Timestamp::now(), |ledger, _| ledger.backlog.is_some());
        if has_backlog && self.read.queries() > 0 {
            _ = self.writer().save_ledger();
        }
    }
}
