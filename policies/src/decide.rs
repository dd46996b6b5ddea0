//! From figures and a time to a decision and its reason.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Figures, Ledger, Policy};

/// Stands in until a strong update has been timed.
const SMALL_UPDATE_SECONDS: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Degradation,
    Exceptions,
    Examples,
    PlanGrowth,
    MaxAge,
    NewValue,
    BreakEven,
    /// Somebody asked for it.
    Operator,
}

impl Trigger {
    pub const ALL: [Self; 8] = [
        Self::Degradation,
        Self::Exceptions,
        Self::Examples,
        Self::PlanGrowth,
        Self::MaxAge,
        Self::NewValue,
        Self::BreakEven,
        Self::Operator,
    ];
}

/// Why an update that is due has not begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    Quiet,
    MinInterval,
    Window,
    /// The last one failed or was cancelled.
    Retry,
    Paused,
}

/// How near one trigger is. Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauge {
    pub trigger: Trigger,
    pub now: f64,
    pub threshold: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    /// Nothing is due. If nothing changes, something will be at `until`.
    Rest {
        until: Option<Timestamp>,
    },
    Wait {
        trigger: Trigger,
        wait: Wait,
        until: Option<Timestamp>,
    },
    Update(Trigger),
}

impl Policy {
    /// One for each trigger that is on.
    pub fn gauges(&self, ledger: &Ledger, figures: &Figures, now: Timestamp) -> Vec<Gauge> {
        let backlog = ledger.backlog;
        let age = backlog.map_or(0.0, |backlog| now.duration_since(backlog.first).as_secs_f64());
        let price = ledger.update_seconds.unwrap_or(SMALL_UPDATE_SECONDS);
        let count = |count: Option<u64>| count.map(|count| count as f64);
        let gauges = [
            (Trigger::Degradation, figures.degradation, self.degradation),
            (Trigger::Exceptions, figures.exceptions as f64, count(self.exceptions)),
            (Trigger::Examples, backlog.map_or(0.0, |b| b.examples as f64), count(self.examples)),
            (Trigger::PlanGrowth, figures.plan_growth, self.plan_growth),
            (Trigger::MaxAge, age, self.max_age.map(|age| age.as_secs_f64())),
            (
                Trigger::NewValue,
                backlog.is_some_and(|b| b.new_value).into(),
                self.new_value.then_some(1.0),
            ),
            (
                Trigger::BreakEven,
                ledger.paid * self.worth(ledger),
                self.break_even.then_some(price),
            ),
        ];
        let gauge = |(trigger, now, threshold)| {
            Option::map(threshold, |threshold| Gauge { trigger, now, threshold })
        };
        gauges.into_iter().filter_map(gauge).collect()
    }

    /// The seconds that an update would have saved, for each excess unification that was paid.
    fn worth(&self, ledger: &Ledger) -> f64 {
        self.unification_seconds() * ledger.promise()
    }

    /// Notes in the ledger since when an update has been due.
    pub fn decide(&self, ledger: &mut Ledger, figures: &Figures, now: Timestamp) -> Decision {
        let Some(backlog) = ledger.backlog else { return Decision::Rest { until: None } };
        let gauges = self.gauges(ledger, figures, now);
        let Some(Gauge { trigger, .. }) =
            gauges.iter().find(|gauge| gauge.now >= gauge.threshold).copied()
        else {
            ledger.due_since = None;
            let pace = |trigger| match trigger {
                Trigger::MaxAge => 1.0,
                Trigger::BreakEven => self.query_rate * figures.excess * self.worth(ledger),
                _ => 0.0,
            };
            // A microsecond more, so that rounding cannot leave the gauge just short.
            let left = |gauge: &Gauge| (gauge.threshold - gauge.now) / pace(gauge.trigger) + 1e-6;
            let soonest = gauges
                .iter()
                .filter_map(|gauge| Duration::try_from_secs_f64(left(gauge)).ok())
                .min();
            return Decision::Rest { until: soonest.and_then(|left| now.checked_add(left).ok()) };
        };
        let due_since = *ledger.due_since.get_or_insert(now);
        if ledger.paused {
            return Decision::Wait { trigger, wait: Wait::Paused, until: None };
        }
        let quiet_at = backlog.last + self.quiet;
        let waits = [
            (
                Wait::Quiet,
                Some(self.max_delay.map_or(quiet_at, |most| quiet_at.min(due_since + most))),
            ),
            (Wait::MinInterval, ledger.last_update.map(|last| last + self.min_interval)),
            (Wait::Retry, ledger.retry_at),
            (Wait::Window, self.window.as_ref().map(|window| window.next_open(now))),
        ];
        match waits.into_iter().max_by_key(|(_, until)| *until) {
            Some((wait, until)) if until > Some(now) => Decision::Wait { trigger, wait, until },
            _ => Decision::Update(trigger),
        }
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Quiet => "for the examples to pause",
            Self::MinInterval => "for the minimum interval to pass",
            Self::Window => "for the maintenance window",
            Self::Retry => "before another try",
            Self::Paused => "until an operator resumes strong updates",
        })
    }
}
