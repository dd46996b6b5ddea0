//! Policies on made-up figures and times.

use std::time::Duration;

use jiff::Timestamp;
use revisor_policies::simulate::{History, Level, Load, Step};
use revisor_policies::{Decision, Figures, Ledger, PRESETS, Policy, Trigger, Wait};

fn at(seconds: f64) -> Timestamp {
    Timestamp::constant(1_800_000_000, 0) + Duration::from_secs_f64(seconds)
}

fn changed_at(seconds: f64) -> Ledger {
    let mut ledger = Ledger::default();
    ledger.weak_update(at(seconds), 5, false);
    ledger
}

fn policy(text: &str) -> Policy {
    Policy::parse(text).unwrap()
}

const WORN: Figures = Figures { degradation: 0.3, exceptions: 5, plan_growth: 0.1, excess: 10.0 };

fn waiting(wait: Wait, until: f64) -> Decision {
    Decision::Wait { trigger: Trigger::Degradation, wait, until: Some(at(until)) }
}

#[test]
fn each_trigger_fires_at_its_threshold_and_not_before() {
    let cases = [
        (Trigger::Degradation, "degradation = 0.3", "degradation = 0.31"),
        (Trigger::Exceptions, "exceptions = 5", "exceptions = 6"),
        (Trigger::Examples, "examples = 5", "examples = 6"),
        (Trigger::PlanGrowth, "plan_growth = 0.1", "plan_growth = 0.11"),
        (Trigger::MaxAge, "max_age = '10s'", "max_age = '11s'"),
    ];
    for (trigger, fires, rests) in cases {
        assert_eq!(
            policy(fires).decide(&mut changed_at(0.0), &WORN, at(10.0)),
            Decision::Update(trigger)
        );
        assert!(matches!(
            policy(rests).decide(&mut changed_at(0.0), &WORN, at(10.0)),
            Decision::Rest { .. }
        ));
        assert_eq!(
            policy(fires).decide(&mut Ledger::default(), &WORN, at(10.0)),
            Decision::Rest { until: None },
            "nothing to induce"
        );
    }
    let mut ledger = changed_at(0.0);
    assert_eq!(
        policy("new_value = true").decide(&mut ledger, &WORN, at(1.0)),
        Decision::Rest { until: None }
    );
    ledger.weak_update(at(1.0), 1, true);
    assert_eq!(
        policy("new_value = true").decide(&mut ledger, &WORN, at(1.0)),
        Decision::Update(Trigger::NewValue)
    );
    assert_eq!(
        Policy::preset("manual").unwrap().decide(&mut ledger, &WORN, at(1e9)),
        Decision::Rest { until: None }
    );
}

#[test]
fn a_due_update_waits_for_quiet_but_not_for_ever() {
    let policy = Policy::preset("default").unwrap();
    let mut ledger = changed_at(0.0);
    assert_eq!(policy.decide(&mut ledger, &WORN, at(0.0)), waiting(Wait::Quiet, 0.5));
    ledger.weak_update(at(29.75), 1, false);
    assert_eq!(policy.decide(&mut ledger, &WORN, at(29.75)), waiting(Wait::Quiet, 30.0));
    assert_eq!(policy.decide(&mut ledger, &WORN, at(30.0)), Decision::Update(Trigger::Degradation));
    ledger.strong_update_begins();
    ledger.weak_update(at(30.5), 3, false);
    ledger.strong_update_ends(at(31.0), 10.0, 10.0, None);
    assert_eq!(ledger.backlog.unwrap().examples, 3, "what came meanwhile is still to do");
    assert_eq!(policy.decide(&mut ledger, &WORN, at(31.0)), waiting(Wait::MinInterval, 36.0));
    ledger.paused = true;
    assert!(matches!(
        policy.decide(&mut ledger, &WORN, at(99.0)),
        Decision::Wait { wait: Wait::Paused, .. }
    ));
}

#[test]
fn retries_back_off() {
    let mut ledger = changed_at(0.0);
    for wait in [2.0, 4.0, 8.0] {
        ledger.strong_update_fails(at(0.0));
        assert_eq!(
            policy("degradation = 0.2").decide(&mut ledger, &WORN, at(0.0)),
            waiting(Wait::Retry, wait)
        );
    }
}

#[test]
fn a_window_follows_its_zone_over_midnight_and_the_change_of_clocks() {
    let opens = |from: &str, to: &str, now: &str| {
        let window =
            policy(&format!("[window]\nfrom = '{from}'\nto = '{to}'\nzone = 'Europe/Prague'"))
                .window
                .unwrap();
        window.next_open(now.parse().unwrap()).to_string()
    };
    assert_eq!(opens("02:00", "04:00", "2027-01-10T12:00:00Z"), "2027-01-11T01:00:00Z");
    assert_eq!(opens("02:00", "04:00", "2027-07-10T01:59:00Z"), "2027-07-10T01:59:00Z");
    assert_eq!(opens("02:00", "04:00", "2027-07-10T02:00:00Z"), "2027-07-11T00:00:00Z");
    assert_eq!(opens("23:00", "01:00", "2027-01-10T23:30:00Z"), "2027-01-10T23:30:00Z");
    assert_eq!(opens("02:00", "02:30", "2027-03-27T12:00:00Z"), "2027-03-28T01:00:00Z");
}

#[test]
fn bad_files_are_refused_and_presets_are_not() {
    for text in [
        "degredation = 0.2",
        "degradation = -1",
        "degradation = nan",
        "quiet = 5",
        "max_age = '999years'",
        "[window]\nfrom = '02:00'\nto = '03:00'\nzone = 'Mars/Base'",
    ] {
        assert!(Policy::parse(text).is_err(), "{text}");
    }
    assert!(PRESETS.iter().all(|(_, text)| Policy::parse(text).is_ok()));
}

#[test]
fn break_even_fires_when_the_queries_have_paid_for_an_update_and_backs_off_when_it_gains_nothing() {
    let policy = policy("break_even = true\nquery_rate = 100\nunification_time = '1ms'");
    let mut ledger = Ledger::default();
    // Queries pay 100 × 10 × 1 ms each second, and an update takes 3 s.
    let mut wait_after = |gain: f64, seen: u64| {
        ledger.strong_update_begins();
        ledger.strong_update_ends(at(0.0), 10.0, gain, Some(3.0));
        ledger.weak_update(at(0.0), 1, false);
        ledger.charge(at(0.0), &WORN, seen, policy.query_rate);
        let Decision::Rest { until: Some(until) } = policy.decide(&mut ledger, &WORN, at(0.0))
        else {
            panic!("it is due at once")
        };
        ledger.charge(until, &WORN, 0, policy.query_rate);
        assert_eq!(policy.decide(&mut ledger, &WORN, until), Decision::Update(Trigger::BreakEven));
        until.duration_since(at(0.0)).as_millis()
    };
    assert_eq!(
        [wait_after(10.0, 0), wait_after(10.0, 100), wait_after(0.0, 0), wait_after(0.0, 0)],
        [3000, 2000, 6000, 12_000]
    );
}

/// Each example costs every query one more unification, until a strong update.
fn history(steps: usize, mut random: impl FnMut() -> f64) -> History {
    let (examples, mut time): (Vec<f64>, _) =
        ((0..steps).map(|_| (1.0 + 30.0 * random()).floor()).collect(), 0.0);
    let mut step = |place: usize| {
        let level = |last: usize| examples[place + 1..=last].iter().sum::<f64>();
        let course = (place..steps).map(level).map(|excess| Level {
            cost: 10.0 + excess,
            figures: Figures { excess, ..Figures::default() },
        });
        time += 600.0 * random();
        Step {
            time: at(time),
            examples: examples[place] as u64,
            new_value: false,
            update_seconds: 1.0,
            course: course.collect(),
        }
    };
    let steps = (0..steps).map(&mut step).collect();
    History { steps, end: at(time + 300.0) }
}

#[test]
fn the_best_schedule_is_the_best_and_break_even_stays_within_twice_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    for rate in [1.0, 100.0, 1e3, 1e4, 1e5].repeat(8) {
        let history = history(9, || rng.f64());
        let load = Load { queries_per_second: rate, unification_seconds: 1e-7 };
        let schedule = |bits: usize| {
            (1..9)
                .filter(|place| bits >> (place - 1) & 1 == 1)
                .map(|place| (place, history.steps[place].time))
                .collect::<Vec<_>>()
        };
        let least = (0..256)
            .map(|bits| history.outcome(&schedule(bits), load).total_seconds)
            .fold(f64::INFINITY, f64::min);
        let best = history.best(load);
        let own = history.simulate(&Policy::preset("break-even").unwrap(), load);
        assert!((best.total_seconds - least).abs() < 1e-9 * least);
        assert!(
            own.avoidable_seconds <= 2.001 * best.avoidable_seconds
                && own.total_seconds >= least * (1.0 - 1e-9)
        );
    }
}
