//! Asks the policy whenever something may have changed, and runs one strong update at a time.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use revisor_policies::{Decision, Trigger};
use revisor_rules::induce::Effort;
use tokio::sync::oneshot;

use super::Reviser;
use crate::api::{Code, Problem, Source};
use crate::host::sync::Unpoisoned;

/// An operator's request for a strong update.
pub(super) struct Order {
    source: Source,
    effort: Option<Effort>,
    done: oneshot::Sender<Result<(), Problem>>,
}

impl Reviser {
    /// Orders an update that covers at least the current version. It runs whether or not the
    /// returned future is awaited.
    pub fn force(
        &self,
        source: Source,
        effort: Option<Effort>,
    ) -> impl Future<Output = Result<(), Problem>> + use<> {
        let (done, result) = oneshot::channel();
        let mut activity = self.activity.lock().unpoisoned();
        // One update serves all orders that wait, so those that nobody listens to need no repeats.
        activity.orders.retain(|order| !order.done.is_closed() || order.effort != effort);
        activity.orders.push(Order { source, effort, done });
        self.news.notify_one();
        async {
            result.await.unwrap_or_else(|_| Err(Code::NotReady.because("the daemon is stopping")))
        }
    }

    pub(super) fn decide(&self, now: Timestamp) -> Decision {
        let policies = self.services.policies.borrow().clone();
        let mut activity = self.activity(now);
        policies.of(&self.name).policy.decide(
            &mut activity.ledger,
            &self.snapshot.load().figures(),
            now,
        )
    }

    pub(super) async fn schedule(self: Arc<Self>) {
        let mut policies = self.services.policies.subscribe();
        while !self.services.is_stopping() {
            let orders = std::mem::take(&mut self.activity.lock().unpoisoned().orders);
            let now = Timestamp::now();
            let (trigger, source) = match (orders.first(), self.decide(now)) {
                (Some(order), _) => (Trigger::Operator, order.source),
                (None, Decision::Update(trigger)) => (trigger, Source::Policy),
                (None, Decision::Rest { until } | Decision::Wait { until, .. }) => {
                    // Queries wake nobody, so a policy that counts them has to look now and then.
                    let counts_queries = policies.borrow().of(&self.name).policy.break_even
                        && self.snapshot.load().figures().excess > 0.0;
                    let longest = if counts_queries {
                        Duration::from_millis(250)
                    } else {
                        Duration::from_secs(60)
                    };
                    let sleep = until.map_or(longest, |until| {
                        until.duration_since(now).unsigned_abs().min(longest)
                    });
                    tokio::select! {
                        () = self.news.notified() => {}
                        () = tokio::time::sleep(sleep) => {}
                        _ = policies.changed() => {}
                        () = self.services.stopped() => {}
                    }
                    continue;
                }
            };
            let _turn = self.services.strong_updates.acquire().await;
            let (reviser, effort) =
                (self.clone(), orders.iter().filter_map(|order| order.effort).max());
            let run = tokio::task::spawn_blocking(move || {
                reviser.update_strongly(trigger, source, effort)
            });
            let result = run.await.unwrap_or_else(|error| Err(error.into()));
            orders.into_iter().for_each(|order| _ = order.done.send(result.clone()));
        }
        self.activity.lock().unpoisoned().orders.clear();
    }
}
