//! The side of a kb that answers. It needs no writer: it can follow the entries of a log instead.

mod held;
mod publish;
mod status;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use revisor_policies::Ledger;
use revisor_rules::plan::{Allowance, Planner};
use revisor_rules::quality::Served;
use revisor_rules::{Delta, Table};
use tokio::sync::{Notify, watch};

pub use self::held::HeldChanges;
pub use self::publish::Publisher;
use super::history::KbHistory;
use super::services::Services;
use super::snapshot::Snapshot;
use crate::api::{Code, Problem, Status};
use crate::host::sync::Unpoisoned;
use crate::model::{Name, State, Version};
use crate::store::format::{Entry, Head};

pub struct ReadSide {
    pub name: Name,
    pub(super) services: Arc<Services>,
    snapshot: ArcSwap<Snapshot>,
    versions: watch::Sender<Version>,
    queries: AtomicU64,
    /// The number of changes that wait for an operator.
    pub(super) held: AtomicUsize,
    /// Held only briefly. A snapshot is swapped under it, so that the two always agree.
    account: Mutex<Account>,
    /// Rings after each commit, since the policy may have something new to say.
    pub(super) committed: Notify,
}

struct Account {
    ledger: Ledger,
    /// The queries that the ledger has been charged for.
    charged: u64,
}

impl ReadSide {
    /// Serves `state`, which is that of the head's version.
    pub fn new(
        services: Arc<Services>,
        name: Name,
        head: &Head,
        state: State,
        planner: &mut Planner,
    ) -> Result<Self, Problem> {
        let mut snapshot = Snapshot::of_accepted(head.version, state, planner);
        snapshot.weak = head.weak;
        snapshot.renaming.clone_from(&head.renaming);
        snapshot.strong =
            head.strong.iter().map(|(trigger, count)| ((*trigger).into(), *count)).collect();
        Ok(Self {
            held: services.store.holds(&name)?.len().into(),
            name,
            services,
            snapshot: ArcSwap::from_pointee(snapshot),
            versions: watch::Sender::new(head.version),
            queries: AtomicU64::new(0),
            account: Mutex::new(Account { ledger: head.ledger.clone(), charged: 0 }),
            committed: Notify::new(),
        })
    }

    /// Serves the version after the present one, whose entry the store must have by now.
    pub fn follow(&self, entry: Entry, planner: &mut Planner) -> Result<(), Problem> {
        let Entry { record, content, .. } = entry;
        let current = self.snapshot();
        let misfit = |cause: &dyn std::fmt::Display| {
            Code::Damaged.because(format!(
                "version {} of kb `{}` cannot follow version {}: {cause}",
                record.version, self.name, current.version
            ))
        };
        if record.version != current.version.next() {
            return Err(misfit(&"it is not the next"));
        }
        let mut state = current.state();
        content.apply_to(&mut state).map_err(|cause| misfit(&cause))?;
        state.kb.check_formulas().map_err(|cause| misfit(&cause))?;
        let mut trial = planner.trial();
        // A strong update changes no row, and so no verdict.
        let (plan, verdicts) = if content.rules.is_some() {
            (trial.compile_accepted(&state.kb), current.verdicts.clone())
        } else {
            let delta = Delta::between(&current.kb, &state.kb);
            let plan = trial.follow(&current.plan, &state.kb, &delta, Allowance::Unlimited)?;
            let served = Served { kb: &state.kb, plan: &plan };
            let verdicts = current.next_verdicts(content.gold.as_ref(), &delta, served);
            (plan, verdicts)
        };
        if *plan.count() != record.variants.0 {
            return Err(misfit(&"it would have another number of variants than it says"));
        }
        trial.keep();
        let mut next = current.followed_by(state.kb, plan, verdicts);
        next.count_update(&record.into());
        self.serve(Arc::new(next), |_| {});
        Ok(())
    }

    /// Swaps in a snapshot and changes the ledger, as one step.
    pub(super) fn serve(&self, next: Arc<Snapshot>, book: impl FnOnce(&mut Ledger)) {
        let version = next.version;
        let mut account = self.account.lock().unpoisoned();
        book(&mut account.ledger);
        let old = self.snapshot.swap(next);
        // Freeing a snapshot can take long, and must not hold up a status.
        drop(account);
        if old.version != version {
            self.versions.send_replace(version);
        }
        self.committed.notify_one();
    }

    /// Tables that come from the store are served from their rules, until their rows are indexed.
    pub fn index_later(&self) {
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
                "kb `{}` has no tables and no constraints; a rollback brings back those it had",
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

    pub fn history(&self) -> KbHistory<'_> {
        KbHistory { services: &self.services, kb: &self.name, latest: self.snapshot() }
    }

    pub fn held(&self) -> HeldChanges<'_> {
        HeldChanges::new(self.history())
    }

    pub fn held_count(&self) -> usize {
        self.held.load(Ordering::Relaxed)
    }

    /// It knows of no strong update under way, and of no rejected change.
    pub fn status(&self) -> Status {
        status::of(self)
    }

    /// Ends as soon as there is a version above `known`.
    pub async fn version_after(&self, known: Version) {
        _ = self.versions.subscribe().wait_for(|version| *version > known).await;
    }

    /// Charges the ledger for the queries up to `now`, and lends it with the snapshot that it goes with.
    pub(super) fn with_ledger<T>(
        &self,
        now: Timestamp,
        look: impl FnOnce(&mut Ledger, &Arc<Snapshot>) -> T,
    ) -> T {
        let rate = self.services.policies.borrow().of(&self.name).policy.query_rate;
        let mut account = self.account.lock().unpoisoned();
        let snapshot = self.snapshot();
        let queries = self.queries();
        let seen = queries - account.charged;
        account.charged = queries;
        account.ledger.charge(now, &snapshot.figures(), seen, rate);
        look(&mut account.ledger, &snapshot)
    }
}
