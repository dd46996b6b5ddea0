//! Asks the policy whenever something may have changed, and runs one strong update at a time.

mod strong;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use revisor_policies::{Decision, Trigger};
use revisor_rules::induce::Effort;
use tokio::sync::{Notify, oneshot};

use self::strong::StrongUpdate;
use super::read::ReadSide;
use super::write::Writer;
use crate::api::{Code, Failure, Problem, Running, Source};
use crate::host::sync::Unpoisoned;

pub struct Scheduler {
    read: Arc<ReadSide>,
    writer: Arc<Mutex<Writer>>,
    /// Held only briefly.
    agenda: Mutex<Agenda>,
    ordered: Notify,
}

#[derive(Default)]
struct Agenda {
    orders: Vec<Order>,
    running: Option<Arc<StrongUpdate>>,
    /// Of the last strong update, until one succeeds.
    failure: Option<Failure>,
}

/// An operator's request for a strong update.
struct Order {
    source: Source,
    effort: Option<Effort>,
    done: oneshot::Sender<Result<(), Problem>>,
}

impl Scheduler {
    pub fn new(read: Arc<ReadSide>, writer: Arc<Mutex<Writer>>) -> Self {
        Self { read, writer, agenda: Mutex::default(), ordered: Notify::new() }
    }

    /// Orders an update that covers at least the current version. It runs whether or not the
    /// returned future is awaited.
    pub fn force(
        &self,
        source: Source,
        effort: Option<Effort>,
    ) -> impl Future<Output = Result<(), Problem>> + use<> {
        let (done, result) = oneshot::channel();
        let mut agenda = self.agenda.lock().unpoisoned();
        // One update serves all orders that wait, so those that nobody listens to need no repeats.
        agenda.orders.retain(|order| !order.done.is_closed() || order.effort != effort);
        agenda.orders.push(Order { source, effort, done });
        self.ordered.notify_one();
        async {
            result.await.unwrap_or_else(|_| Err(Code::NotReady.because("the daemon is stopping")))
        }
    }

    /// Returns whether one was running.
    pub fn cancel(&self) -> bool {
        let agenda = self.agenda.lock().unpoisoned();
        let Some(update) = &agenda.running else { return false };
        update.cancel();
        true
    }

    /// The strong update under way, and why the last one failed.
    pub fn progress(&self) -> (Option<Running>, Option<Failure>) {
        let agenda = self.agenda.lock().unpoisoned();
        (agenda.running.as_ref().map(|update| update.progress()), agenda.failure.clone())
    }

    /// Runs until the daemon stops.
    pub async fn run(self: Arc<Self>) {
        let services = &self.read.services;
        let mut policies = services.policies.subscribe();
        while !services.is_stopping() {
            let orders = std::mem::take(&mut self.agenda.lock().unpoisoned().orders);
            let now = Timestamp::now();
            let (trigger, source) = match (orders.first(), self.decide(now)) {
                (Some(order), _) => (Trigger::Operator, order.source),
                (None, Decision::Update(trigger)) => (trigger, Source::Policy),
                (None, Decision::Rest { until } | Decision::Wait { until, .. }) => {
                    tokio::select! {
                        () = self.ordered.notified() => {}
                        () = self.read.committed.notified() => {}
                        () = tokio::time::sleep(self.time_to_sleep(now, until)) => {}
                        _ = policies.changed() => {}
                        () = services.stopped() => {}
                    }
                    continue;
                }
            };
            let _turn = services.strong_updates.acquire().await;
            let scheduler = self.clone();
            let effort = orders.iter().filter_map(|order| order.effort).max();
            let run = tokio::task::spawn_blocking(move || {
                scheduler.update_strongly(trigger, source, effort)
            });
            let result = run.await.unwrap_or_else(|error| Err(error.into()));
            for order in orders {
                _ = order.done.send(result.clone());
            }
        }
        self.agenda.lock().unpoisoned().orders.clear();
    }

    /// Runs one strong update to its end. Only one may run at a time.
    pub fn update_strongly(
        &self,
        trigger: Trigger,
        source: Source,
        effort: Option<Effort>,
    ) -> Result<(), Problem> {
        let update = Arc::new(StrongUpdate::new(trigger, source, effort));
        self.agenda.lock().unpoisoned().running = Some(update.clone());
        let result = catch_unwind(AssertUnwindSafe(|| update.run(&self.read, &self.writer)))
            .unwrap_or_else(|_| Err(Code::Internal.because("the strong update panicked")));
        let now = Timestamp::now();
        let mut agenda = self.agenda.lock().unpoisoned();
        agenda.running = None;
        match &result {
            Ok(()) => agenda.failure = None,
            Err(problem) if problem.code == Code::Cancelled => {
                self.read.with_ledger(now, |ledger, _| ledger.strong_update_is_cancelled(now));
            }
            Err(problem) => {
                let in_a_row = self.read.with_ledger(now, |ledger, _| {
                    ledger.strong_update_fails(now);
                    ledger.failures()
                });
                agenda.failure =
                    Some(Failure { time: now, detail: problem.detail.clone(), in_a_row });
                crate::telemetry::strong_update_failed(&self.read.name);
                tracing::error!(kb = %self.read.name, %trigger, error = problem.detail, "strong update failed; the old version keeps serving");
            }
        }
        result
    }

    fn decide(&self, now: Timestamp) -> Decision {
        let policies = self.read.services.policies.borrow().clone();
        let policy = &policies.of(&self.read.name).policy;
        self.read
            .with_ledger(now, |ledger, snapshot| policy.decide(ledger, &snapshot.figures(), now))
    }

    /// `until` is when the policy will next have something to say, if nothing changes.
    fn time_to_sleep(&self, now: Timestamp, until: Option<Timestamp>) -> Duration {
        // Queries wake nobody, so a policy that counts them has to look now and then.
        let breaks_even =
            self.read.services.policies.borrow().of(&self.read.name).policy.break_even;
        let counts_queries = breaks_even && self.read.snapshot().figures().excess > 0.0;
        let longest =
            if counts_queries { Duration::from_millis(250) } else { Duration::from_secs(60) };
        until.map_or(longest, |until| until.duration_since(now).unsigned_abs().min(longest))
    }
}
