//! One kb at work. Its single writer commits to the store, and then swaps in a new snapshot.

mod answers;
mod change;
mod hold;
mod kbs;
mod pace;
mod past;
mod policies;
mod proposal;
mod publish;
mod quality;
mod reasons;
mod receipt;
mod schedule;
mod services;
mod snapshot;
mod status;
mod strong;
mod submit;
mod undo;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use revisor_policies::Ledger;
use revisor_rules::Table;
use revisor_rules::plan::Planner;
use revisor_rules::quality::Linter;
use tokio::sync::{Notify, watch};

pub use self::answers::{Lists, USUAL_VARIANTS};
pub use self::change::{Handled, Precondition, Request};
pub use self::kbs::Kbs;
pub use self::pace::Pace;
pub use self::policies::{NamedPolicy, Policies};
pub use self::services::Services;
pub use self::snapshot::{Printed, Snapshot, figures};
use crate::api::{Code, Failure, Problem, Rejection, VersionRecord};
use crate::host::sync::Unpoisoned;
use crate::model::{Change, Name, State, Version};
use crate::store::{Batch, Checkpointer, Content, Entry, Head, Kind};

pub struct Reviser {
    pub name: Name,
    services: Arc<Services>,
    snapshot: ArcSwap<Snapshot>,
    /// Held for the whole of a change. Take it before `activity`.
    writer: Mutex<Writer>,
    /// Held only briefly.
    activity: Mutex<Activity>,
    publishing: Mutex<()>,
    versions: watch::Sender<Version>,
    /// Tells the scheduler that the policy may have something new to say.
    news: Notify,
    queries: AtomicU64,
}

struct Writer {
    planner: Planner,
    linter: Linter,
    journal: Journal,
}

/// What the writer has put in the store.
struct Journal {
    checkpointer: Checkpointer,
    last_held: u64,
    confirmed: Version,
}

#[derive(Default)]
struct Activity {
    ledger: Ledger,
    /// The queries that the ledger has been charged for.
    charged: u64,
    job: Option<Arc<strong::Job>>,
    orders: Vec<schedule::Order>,
    failure: Option<Failure>,
    rejected: VecDeque<Rejection>,
    held: usize,
}

impl Reviser {
    /// For a kb that has no version yet, the head is the default one.
    pub fn load(services: Arc<Services>, name: Name, head: Head) -> Result<Self, Problem> {
        let (state, checkpointer) = services.store.load(&name, head.version)?;
        let mut planner = Planner::new(services.config.limits.kb.plan_nodes);
        let mut snapshot = Snapshot::of_accepted(head.version, state, &mut planner);
        (snapshot.weak, snapshot.strong) = (head.weak, head.strong);

        let held = services.store.list(Kind::Waiting, &name)?.len();
        Ok(Self {
            name,
            services,
            snapshot: ArcSwap::from_pointee(snapshot),
            writer: Mutex::new(Writer {
                planner,
                linter: Linter::default(),
                journal: Journal {
                    checkpointer,
                    last_held: head.last_held,
                    confirmed: head.confirmed,
                },
            }),
            activity: Mutex::new(Activity { ledger: head.ledger, held, ..Activity::default() }),
            publishing: Mutex::new(()),
            versions: watch::Sender::new(head.version),
            news: Notify::new(),
            queries: AtomicU64::new(0),
        })
    }

    /// Starts the tasks that run strong updates and publish the rules.
    pub fn start(self: &Arc<Self>, runtime: &tokio::runtime::Handle) {
        runtime.spawn(self.clone().schedule());
        runtime.spawn(self.clone().publish());
        self.index_later();
    }

    /// Tables that come from the store are served from their rules, until their rows are indexed.
    fn index_later(&self) {
        let snapshot = self.snapshot();
        self.services.background.spawn(move || snapshot.kb.tables().for_each(Table::index));
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// The snapshot for a configurator's query, which is counted.
    pub fn consult(&self) -> Result<Arc<Snapshot>, Problem> {
        self.count_queries(1);
        let snapshot = self.snapshot();
        if snapshot.is_retired() {
            return Err(Code::UnknownKb.because(format!(
                "kb `{}` has no tables; a rollback brings back those it had",
                self.name
            )));
        }
        Ok(snapshot)
    }

    pub fn count_queries(&self, count: u64) {
        self.queries.fetch_add(count, Ordering::Relaxed);
    }

    pub fn queries(&self) -> u64 {
        self.queries.load(Ordering::Relaxed)
    }

    /// The state of any version, from memory if it is the current one.
    pub fn state_at(&self, version: Version) -> Result<State, Problem> {
        let snapshot = self.snapshot();
        if version == snapshot.version {
            return Ok(snapshot.state());
        }
        if version.0 == 0 || version > snapshot.version {
            let detail = format!(
                "kb `{}` has the versions 1 to {}, and not {version}",
                self.name, snapshot.version
            );
            return Err(Code::UnknownVersion.because(detail));
        }
        Ok(self.services.store.load(&self.name, version)?.0)
    }

    /// The same, with version 0 as the kb before anything was in it.
    fn state_from_zero(&self, version: Version) -> Result<State, Problem> {
        if version == Version(0) { Ok(State::default()) } else { self.state_at(version) }
    }

    /// Ends as soon as there is a version above `known`.
    pub async fn version_after(&self, known: Version) {
        _ = self.versions.subscribe().wait_for(|version| *version > known).await;
    }

    /// With the ledger charged for the queries up to `now`.
    fn activity(&self, now: Timestamp) -> MutexGuard<'_, Activity> {
        let mut activity = self.activity.lock().unpoisoned();
        let (queries, rate) =
            (self.queries(), self.services.policies.borrow().of(&self.name).policy.query_rate);
        let seen = queries - std::mem::replace(&mut activity.charged, queries);
        activity.ledger.charge(now, &self.snapshot.load().figures(), seen, rate);
        activity
    }

    /// Commits a batch together with the head. Only then does `book` change the ledger, and
    /// `next`, if there is one, begin to serve.
    fn commit(
        &self,
        journal: &Journal,
        mut batch: Batch,
        next: Option<Snapshot>,
        book: impl Fn(&mut Ledger),
    ) -> Result<(), Problem> {
        let next = next.map_or_else(|| self.snapshot(), Arc::new);
        let mut ledger = self.activity(Timestamp::now()).ledger.clone();
        book(&mut ledger);
        let head = Head {
            version: next.version,
            weak: next.weak,
            strong: next.strong.clone(),
            last_held: journal.last_held,
            confirmed: journal.confirmed,
            ledger,
        };
        if head.version > Version(0) || head.last_held > 0 {
            batch.put(Kind::Head.of(&self.name, 0), &head);
        }
        self.services.store.commit(batch)?;
        let mut activity = self.activity.lock().unpoisoned();
        book(&mut activity.ledger);
        let old = self.snapshot.swap(next);
        drop((activity, old));
        self.versions
            .send_if_modified(|version| std::mem::replace(version, head.version) != head.version);
        self.news.notify_one();
        Ok(())
    }

    /// Stores and serves a version. A strong update needs a checkpoint, since only that holds its rules.
    fn commit_version(
        &self,
        journal: &mut Journal,
        mut batch: Batch,
        (record, content): (VersionRecord, Content),
        next: Snapshot,
        book: impl Fn(&mut Ledger),
    ) -> Result<(), Problem> {
        let (store, kb) = (&self.services.store, next.kb.clone());
        let is_due = record.trigger.is_some() || journal.checkpointer.is_due(&kb);
        let checkpoint = is_due.then(|| {
            journal.checkpointer.write(store, &self.name, next.version, &next.state(), &mut batch)
        });
        let checkpoint = checkpoint.transpose()?;
        let entry = Entry { record, content };
        batch.put(Kind::Version.of(&self.name, next.version.0), &entry);
        self.commit(journal, batch, Some(next), book)?;
        match checkpoint {
            Some(checkpointer) => journal.checkpointer = checkpointer,
            None => journal.checkpointer.count(&entry.content, &kb),
        }
        Ok(())
    }

    pub fn set_paused(&self, paused: bool) -> Result<(), Problem> {
        self.commit(&self.writer.lock().unpoisoned().journal, Batch::default(), None, |ledger| {
            ledger.paused = paused
        })?;
        tracing::info!(kb = %self.name, paused, "automatic strong updates were switched");
        Ok(())
    }

    /// Stores what queries have paid since the last version, so that a clean stop forgets nothing.
    pub fn save_ledger(&self) {
        if self.queries() > 0 && self.activity.lock().unpoisoned().ledger.backlog.is_some() {
            _ = self.commit(
                &self.writer.lock().unpoisoned().journal,
                Batch::default(),
                None,
                |_| {},
            );
        }
    }
}
