//! Replays a history under a policy, and finds the best schedule in hindsight.
//!
//! A strong update takes effect at once here, and its duration counts as its cost.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::{Decision, Figures, Ledger, Policy};

/// Some changes, each with what a strong update right after it would have done.
pub struct History {
    /// The first is the state from which it starts, with fresh rules.
    pub steps: Vec<Step>,
    pub end: Timestamp,
}

pub struct Step {
    pub time: Timestamp,
    pub examples: u64,
    pub new_value: bool,
    /// What a strong update would take at this step.
    pub update_seconds: f64,
    /// The rules of that update, at this step and at each later one.
    pub course: Vec<Level>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    /// The unifications of one query.
    pub cost: f64,
    pub figures: Figures,
}

#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub queries_per_second: f64,
    pub unification_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Costs {
    pub strong_updates: usize,
    pub mean_cost: f64,
    pub peak_cost: f64,
    /// The time of all queries and all strong updates.
    pub total_seconds: f64,
    /// The total, less what the queries would take if the rules were always at their best for free.
    pub avoidable_seconds: f64,
    /// Seconds from the start, and the cost from then on.
    #[serde(skip)]
    pub curve: Vec<(f64, f64)>,
}

impl History {
    pub fn simulate(&self, policy: &Policy, load: Load) -> Costs {
        // The load is all declared, so the policy can tell exactly when it will be due.
        let unification_time = Some(Duration::from_secs_f64(load.unification_seconds));
        let policy =
            Policy { query_rate: load.queries_per_second, unification_time, ..policy.clone() };
        let mut ledger = Ledger::default();
        ledger.update_seconds = Some(self.steps[0].update_seconds);
        let mut updates = Vec::new();
        let mut fresh = 0;
        let mut level = Level::default();
        for (place, step) in self.steps.iter().enumerate() {
            let mut now = step.time;
            ledger.charge(now, &level.figures, 0, policy.query_rate);
            level = self.level(fresh, place);
            if place > 0 {
                ledger.weak_update(now, step.examples, step.new_value);
            }
            loop {
                match policy.decide(&mut ledger, &level.figures, now) {
                    Decision::Update(_) => {
                        let old = std::mem::replace(&mut level, step.course[0]);
                        ledger.strong_update_begins();
                        ledger.strong_update_ends(
                            now,
                            old.figures.excess,
                            old.cost - level.cost,
                            Some(step.update_seconds),
                        );
                        updates.push((place, now));
                        fresh = place;
                    }
                    Decision::Rest { until: Some(until) }
                    | Decision::Wait { until: Some(until), .. }
                        if until < self.end_of(place) =>
                    {
                        now = until;
                        ledger.charge(now, &level.figures, 0, policy.query_rate);
                    }
                    _ => break,
                }
            }
        }
        self.outcome(&updates, load)
    }

    /// By dynamic programming. Waiting never pays, so an update can only be right after a change.
    pub fn best(&self, load: Load) -> Costs {
        let count = self.steps.len();
        let price = load.queries_per_second * load.unification_seconds;
        // For an update at each step, and for the end: the least cost up to it, and the update before.
        let mut least = vec![(f64::INFINITY, 0); count + 1];
        least[0].0 = 0.0;
        for fresh in 0..count {
            let mut cost = least[fresh].0;
            for place in fresh..count {
                cost += price * self.level(fresh, place).cost * self.seconds_of(place);
                let with_update =
                    cost + self.steps.get(place + 1).map_or(0.0, |next| next.update_seconds);
                if with_update < least[place + 1].0 {
                    least[place + 1] = (with_update, fresh);
                }
            }
        }
        let places = std::iter::successors(Some(least[count].1), |place| Some(least[*place].1))
            .take_while(|place| *place > 0);
        let mut updates: Vec<_> = places.map(|place| (place, self.steps[place].time)).collect();
        updates.reverse();
        self.outcome(&updates, load)
    }

    /// What a schedule costs. Each of its updates has a step and a time within that step.
    pub fn outcome(&self, updates: &[(usize, Timestamp)], load: Load) -> Costs {
        let since_start = |time: Timestamp| time.duration_since(self.steps[0].time).as_secs_f64();
        let mut curve = Vec::new();
        let mut fresh = 0;
        let mut updating = 0.0;
        let mut floor = 0.0;
        let mut waiting = updates.iter().peekable();
        for (place, step) in self.steps.iter().enumerate() {
            curve.push((since_start(step.time), self.level(fresh, place).cost));
            while let Some((_, time)) = waiting.next_if(|(at, _)| *at == place) {
                fresh = place;
                updating += step.update_seconds;
                curve.push((since_start(*time), step.course[0].cost));
            }
            let lowest = (0..=place)
                .map(|fresh| self.level(fresh, place).cost)
                .fold(f64::INFINITY, f64::min);
            floor += lowest * self.seconds_of(place);
        }
        let length = since_start(self.end);
        curve.push((length, curve.last().map_or(0.0, |(_, cost)| *cost)));
        let area: f64 = curve.windows(2).map(|pair| (pair[1].0 - pair[0].0) * pair[0].1).sum();
        let price = load.queries_per_second * load.unification_seconds;
        Costs {
            strong_updates: updates.len(),
            mean_cost: area / length.max(f64::MIN_POSITIVE),
            peak_cost: curve.iter().map(|(_, cost)| *cost).fold(0.0, f64::max),
            total_seconds: updating + price * area,
            avoidable_seconds: updating + price * (area - floor).max(0.0),
            curve,
        }
    }

    fn level(&self, fresh: usize, place: usize) -> Level {
        self.steps[fresh].course[place - fresh]
    }

    fn end_of(&self, place: usize) -> Timestamp {
        self.steps.get(place + 1).map_or(self.end, |next| next.time)
    }

    fn seconds_of(&self, place: usize) -> f64 {
        self.end_of(place).duration_since(self.steps[place].time).as_secs_f64()
    }
}
