//! A policy as its file states it.

use std::time::Duration;

use serde::Deserialize;

use crate::Window;

/// Each preset's name and file.
pub const PRESETS: [(&str, &str); 5] = [
    ("default", include_str!("../presets/default.toml")),
    ("manual", include_str!("../presets/manual.toml")),
    ("every-32", include_str!("../presets/every-32.toml")),
    ("nightly", include_str!("../presets/nightly.toml")),
    ("break-even", include_str!("../presets/break-even.toml")),
];

/// A trigger that is left out is off, and a wait that is left out is zero.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub degradation: Option<f64>,
    pub exceptions: Option<u64>,
    /// Rows added or withdrawn in the whole kb.
    pub examples: Option<u64>,
    pub plan_growth: Option<f64>,
    #[serde(with = "humantime_serde")]
    pub max_age: Option<Duration>,
    pub new_value: bool,
    pub break_even: bool,
    /// Queries a second that run on the exported program.
    pub query_rate: f64,
    /// What one attempt at a clause costs a query.
    #[serde(with = "humantime_serde")]
    pub unification_time: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub quiet: Duration,
    /// Caps the wait for quiet.
    #[serde(with = "humantime_serde")]
    pub max_delay: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub min_interval: Duration,
    pub window: Option<Window>,
}

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("`{0}` must be a number of at least 0")]
    Negative(&'static str),
    #[error("`{0}` must be at most 100 years")]
    TooLong(&'static str),
    #[error("the window's `from` and `to` are the same, so it never opens")]
    EmptyWindow,
}

impl Policy {
    pub fn preset(name: &str) -> Option<Self> {
        let (_, text) = PRESETS.iter().find(|(preset, _)| *preset == name)?;
        Some(Self::parse(text).expect("the presets are tested"))
    }

    pub fn unification_seconds(&self) -> f64 {
        self.unification_time.map_or(100e-9, |time| time.as_secs_f64())
    }

    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let policy: Self = toml::from_str(text)?;
        let numbers = [
            ("degradation", policy.degradation),
            ("plan_growth", policy.plan_growth),
            ("query_rate", Some(policy.query_rate)),
        ];
        let is_bad = |number: f64| !number.is_finite() || number < 0.0;
        if let Some((key, _)) = numbers.iter().find(|(_, number)| number.is_some_and(is_bad)) {
            return Err(PolicyError::Negative(key));
        }
        let times = [
            ("max_age", policy.max_age),
            ("quiet", Some(policy.quiet)),
            ("max_delay", policy.max_delay),
            ("min_interval", Some(policy.min_interval)),
        ];
        let century = Some(Duration::from_hours(100 * 366 * 24));
        if let Some((key, _)) = times.iter().find(|(_, time)| *time > century) {
            return Err(PolicyError::TooLong(key));
        }
        if policy.window.as_ref().is_some_and(|window| window.from == window.to) {
            return Err(PolicyError::EmptyWindow);
        }
        Ok(policy)
    }
}
