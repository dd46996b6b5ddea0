//! What a policy has to remember about a kb. It is stored, so its timers survive a restart.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The state of a kb's rules, as far as a policy cares.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    /// The highest of any table.
    pub degradation: f64,
    /// The most in any table.
    pub exceptions: u64,
    pub plan_growth: f64,
    /// The unifications that checking a variant costs above the baselines, over all tables.
    pub excess: f64,
}

/// The weak updates that no strong update has covered yet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backlog {
    pub first: Timestamp,
    pub last: Timestamp,
    pub examples: u64,
    pub new_value: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ledger {
    pub backlog: Option<Backlog>,
    /// The part of the backlog that came after the running strong update began.
    #[serde(skip)]
    meanwhile: Option<Backlog>,
    pub(crate) due_since: Option<Timestamp>,
    pub(crate) last_update: Option<Timestamp>,
    pub paused: bool,
    /// The seconds that the last induction took, with its checks.
    pub update_seconds: Option<f64>,
    /// The excess unifications that queries have paid since the last strong update.
    pub(crate) paid: f64,
    paid_until: Option<Timestamp>,
    /// The share of the excess that recent strong updates could not remove.
    futility: f64,
    failures: u32,
    pub(crate) retry_at: Option<Timestamp>,
}

impl Ledger {
    pub fn weak_update(&mut self, now: Timestamp, examples: u64, new_value: bool) {
        for backlog in [&mut self.backlog, &mut self.meanwhile] {
            let backlog = backlog.get_or_insert(Backlog {
                first: now,
                last: now,
                examples: 0,
                new_value: false,
            });
            backlog.last = now;
            backlog.examples += examples;
            backlog.new_value |= new_value;
        }
    }

    /// Charges the queries since the last call: `seen` ones, and `rate` a second besides. Call it
    /// before each change of the figures.
    pub fn charge(&mut self, now: Timestamp, figures: &Figures, seen: u64, rate: f64) {
        let seconds =
            self.paid_until.map_or(0.0, |since| now.duration_since(since).as_secs_f64().max(0.0));
        self.paid += (seen as f64 + rate * seconds) * figures.excess;
        self.paid_until = Some(now);
    }

    pub fn strong_update_begins(&mut self) {
        self.meanwhile = None;
    }

    /// `gain` is the part of `excess` that it removed. `seconds` is `None` if it induced nothing.
    pub fn strong_update_ends(
        &mut self,
        now: Timestamp,
        excess: f64,
        gain: f64,
        seconds: Option<f64>,
    ) {
        if excess > 0.0 {
            self.futility = (self.futility + 1.0 - (gain / excess).clamp(0.0, 1.0)) / 2.0;
        }
        *self = Self {
            backlog: self.meanwhile,
            last_update: Some(now),
            paused: self.paused,
            update_seconds: seconds.or(self.update_seconds),
            paid_until: Some(now),
            futility: self.futility,
            ..Self::default()
        };
    }

    /// Retries wait 2 seconds at first, and twice as long each time, up to an hour.
    pub fn strong_update_fails(&mut self, now: Timestamp) {
        self.failures += 1;
        self.retry_at = Some(now + Duration::from_secs((1 << self.failures.min(12)).min(3600)));
    }

    /// An operator who cancels does not want the policy to start over at once.
    pub fn strong_update_is_cancelled(&mut self, now: Timestamp) {
        self.retry_at = Some(now + Duration::from_secs(60));
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }

    /// The share of the excess that a strong update can be expected to remove. Each update that
    /// gains nothing halves it, and so doubles the wait for the next.
    pub(crate) fn promise(&self) -> f64 {
        (1.0 - self.futility).max(1.0 / 1024.0)
    }
}
