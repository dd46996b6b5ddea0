//! A daily maintenance window.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::Deserialize;

/// It runs over midnight when `to` is before `from`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub from: Time,
    pub to: Time,
    #[serde(deserialize_with = "jiff::fmt::serde::tz::required::deserialize")]
    pub zone: TimeZone,
}

impl Window {
    /// The first moment from `now` on at which it is open. On the night when the clocks go forward
    /// it keeps its length, so a window in the skipped hour still opens.
    pub fn next_open(&self, now: Timestamp) -> Timestamp {
        let length = self.from.duration_until(self.to).as_secs().rem_euclid(24 * 3600);
        let today = self.zone.to_datetime(now).date();
        let days = [today.yesterday(), Ok(today), today.tomorrow()].into_iter().flatten();
        let mut starts =
            days.filter_map(|day| self.zone.to_timestamp(day.to_datetime(self.from)).ok());
        starts
            .find(|start| now.as_second() < start.as_second() + length)
            .map_or(now, |start| start.max(now))
    }
}
