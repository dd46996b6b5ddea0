//! Prometheus metrics and logs.
//!
//! Events are recorded as they happen. Whatever describes the present is read off the snapshots at
//! each scrape, into a recorder of its own, because a recorder can never drop a series.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Context;
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use revisor_policies::Trigger;

use crate::api::{Source, Status};
use crate::config::{Log, LogFormat};
use crate::kbs::Kbs;

const SECONDS: [f64; 13] =
    [0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 60.0, 300.0];

pub fn log_filter(log: &Log) -> anyhow::Result<tracing_subscriber::EnvFilter> {
    let level: tracing::level_filters::LevelFilter =
        log.level.parse().context("`log.level` is not valid")?;
    // The libraries stay at `warn`: at lower levels some of them would log requests, and so tokens.
    Ok(tracing_subscriber::EnvFilter::new(format!(
        "{},revisor={level}",
        level.min(tracing::Level::WARN.into())
    )))
}

pub fn start_logging(log: &Log) -> anyhow::Result<()> {
    let is_terminal = std::io::stderr().is_terminal();
    // A log that cannot be written, as on a full disk, must not take the daemon with it.
    let logger = tracing_subscriber::fmt()
        .with_env_filter(log_filter(log)?)
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match log.format.unwrap_or(if is_terminal { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Text => logger.with_ansi(is_terminal).init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
    Ok(())
}

pub fn start_metrics() -> anyhow::Result<PrometheusHandle> {
    let handle = PrometheusBuilder::new().set_buckets(&SECONDS)?.install_recorder()?;
    describe_histogram!(
        "revisor_change_duration_seconds",
        "From working a change out to serving it."
    );
    describe_histogram!(
        "revisor_strong_update_duration_seconds",
        "From the start of an induction to serving its rules."
    );
    describe_histogram!("revisor_store_commit_duration_seconds", "Of one durable write.");
    describe_histogram!("revisor_http_request_duration_seconds", "Until the head of the response.");
    describe_counter!("revisor_http_requests_total", "By route and status.");
    describe_counter!(
        "revisor_strong_update_failures_total",
        "Strong updates that failed, and left the old version serving."
    );
    describe_counter!(
        "revisor_rejected_total",
        "Files and requests that were refused for their content."
    );
    describe_counter!(
        "revisor_publish_failures_total",
        "Attempts to write the published rules that failed."
    );
    describe_counter!("revisor_store_errors_total", "Commits that were refused or failed.");
    describe_gauge!("revisor_inbox_backlog", "Files that wait in the inbox.");
    describe_gauge!(
        "revisor_inbox_oldest_seconds",
        "How long the file that has waited longest has been seen."
    );
    describe_gauge!(
        "revisor_inbox_last_scan_timestamp_seconds",
        "When the inbox could last be listed."
    );
    gauge!("revisor_inbox_last_scan_timestamp_seconds").set(0);
    counter!("revisor_store_errors_total").absolute(0);
    counter!("revisor_rejected_total", "kb" => "", "source" => "inbox").absolute(0);
    Ok(handle)
}

/// A counter that starts at zero shows its first increase.
pub fn introduce(kb: &str) {
    counter!("revisor_strong_update_failures_total", "kb" => kb.to_owned()).increment(0);
    counter!("revisor_publish_failures_total", "kb" => kb.to_owned()).increment(0);
    for source in [Source::Inbox, Source::Http, Source::Cli] {
        counter!("revisor_rejected_total", "kb" => kb.to_owned(), "source" => source.to_string())
            .increment(0);
    }
}

pub fn change(kb: &str, took: Duration) {
    histogram!("revisor_change_duration_seconds", "kb" => kb.to_owned()).record(took);
}

pub fn strong_update(kb: &str, took: Duration) {
    histogram!("revisor_strong_update_duration_seconds", "kb" => kb.to_owned()).record(took);
}

pub fn strong_update_failed(kb: &str) {
    counter!("revisor_strong_update_failures_total", "kb" => kb.to_owned()).increment(1);
}

pub fn publishing_failed(kb: &str) {
    counter!("revisor_publish_failures_total", "kb" => kb.to_owned()).increment(1);
}

pub fn rejection(kb: &str, source: Source) {
    counter!("revisor_rejected_total", "kb" => kb.to_owned(), "source" => source.to_string())
        .increment(1);
}

pub fn commit(took: Duration, succeeded: bool) {
    histogram!("revisor_store_commit_duration_seconds").record(took);
    if !succeeded {
        counter!("revisor_store_errors_total").increment(1);
    }
}

pub fn request(route: &str, status: u16, took: Duration) {
    counter!("revisor_http_requests_total", "route" => route.to_owned(), "status" => status.to_string()).increment(1);
    histogram!("revisor_http_request_duration_seconds", "route" => route.to_owned()).record(took);
}

pub fn inbox(backlog: usize, oldest: Duration) {
    gauge!("revisor_inbox_backlog").set(backlog as f64);
    gauge!("revisor_inbox_oldest_seconds").set(oldest);
}

pub fn inbox_scanned() {
    gauge!("revisor_inbox_last_scan_timestamp_seconds")
        .set(jiff::Timestamp::now().as_second() as f64);
}

pub fn render(events: &PrometheusHandle, kbs: &Kbs) -> String {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        let store = &kbs.services.store;
        set(
            "revisor_build_info",
            "The release that is running.",
            &[("version", env!("CARGO_PKG_VERSION").to_owned())],
            1.0,
        );
        set(
            "revisor_store_size_bytes",
            "The size of the store on the disk.",
            &[],
            store.size() as f64,
        );
        set(
            "revisor_store_writable",
            "0 while changes are refused because the last commit failed.",
            &[],
            store.trouble().is_none().into(),
        );
        set(
            "revisor_damaged_kbs",
            "Kbs that could not be loaded.",
            &[],
            kbs.damage().map_or(0, |all| all.len()) as f64,
        );
        set(
            "revisor_policy_valid",
            "0 while a changed policy cannot be read.",
            &[],
            kbs.services.policies.borrow().error.is_none().into(),
        );
        for reviser in kbs.all() {
            let kb = [("kb", reviser.name.to_string())];
            let snapshot = reviser.snapshot();
            total(
                "revisor_weak_updates_total",
                "Versions that added or withdrew rows.",
                &kb,
                snapshot.weak,
            );
            total(
                "revisor_queries_total",
                "Variants checked and choices answered.",
                &kb,
                reviser.queries(),
            );
            for trigger in Trigger::ALL {
                let labels = [kb[0].clone(), ("trigger", trigger.to_string())];
                total(
                    "revisor_strong_updates_total",
                    "By what set them off.",
                    &labels,
                    snapshot.strong.get(&trigger).copied().unwrap_or(0),
                );
            }
            present(&reviser.status());
        }
    });
    recorder.handle().render() + &events.render()
}

type Labels = [(&'static str, String)];

fn labels(pairs: &Labels) -> Vec<metrics::Label> {
    pairs.iter().map(metrics::Label::from).collect()
}

fn set(name: &'static str, help: &'static str, pairs: &Labels, value: f64) {
    describe_gauge!(name, help);
    gauge!(name, labels(pairs)).set(value);
}

fn total(name: &'static str, help: &'static str, pairs: &Labels, value: u64) {
    describe_counter!(name, help);
    counter!(name, labels(pairs)).absolute(value);
}

fn present(status: &Status) {
    let kb = [("kb", status.name.to_string())];
    let with = |name, value: &str| [kb[0].clone(), (name, value.to_owned())];
    set("revisor_version", "The version that is served.", &kb, status.version.0 as f64);
    set(
        "revisor_variants",
        "Legal variants.",
        &kb,
        status.variants.0.to_string().parse().unwrap_or(f64::INFINITY),
    );
    set("revisor_plan_nodes", "The size of the plan.", &kb, status.plan.nodes as f64);
    set(
        "revisor_plan_growth_ratio",
        "How much weak updates have enlarged the plan.",
        &kb,
        status.plan.growth,
    );
    set("revisor_held_changes", "Changes that wait for an operator.", &kb, status.held as f64);
    set(
        "revisor_strong_update_running",
        "1 during a strong update.",
        &kb,
        status.running.is_some().into(),
    );
    set(
        "revisor_strong_update_failing",
        "Strong updates that have failed in a row.",
        &kb,
        status.failure.as_ref().map_or(0, |f| f.in_a_row).into(),
    );
    set(
        "revisor_strong_updates_paused",
        "1 while an operator has paused the policy.",
        &kb,
        status.policy.paused.into(),
    );
    for trigger in &status.policy.triggers {
        let labels = with("trigger", &trigger.trigger.to_string());
        set(
            "revisor_policy_threshold",
            "The level at which a trigger fires.",
            &labels,
            trigger.threshold,
        );
        set("revisor_policy_level", "The level that a trigger has reached.", &labels, trigger.now);
    }
    if let Some(score) = &status.score {
        for (outcome, count) in
            [("tp", score.tp), ("fp", score.fp), ("tn", score.tn), ("fn", score.r#fn)]
        {
            set(
                "revisor_gold_cases",
                "The confusion matrix on the gold standard.",
                &with("outcome", outcome),
                count as f64,
            );
        }
        for (measure, rate) in score.rates() {
            rate.inspect(|rate| {
                set(
                    "revisor_gold_score",
                    "Rates on the gold standard.",
                    &with("measure", measure),
                    *rate,
                )
            });
        }
    }
    for table in &status.tables {
        let labels = with("table", &table.name);
        set(
            "revisor_unification_cost",
            "Mean clause unifications attempted for a query.",
            &labels,
            table.cost.current,
        );
        set(
            "revisor_unification_cost_baseline",
            "The cost of the last induced rules.",
            &labels,
            table.cost.baseline,
        );
        set(
            "revisor_cost_degradation_ratio",
            "How far the cost is over its baseline.",
            &labels,
            table.cost.degradation,
        );
        set("revisor_rules", "Rules behind the exceptions.", &labels, table.rules as f64);
        set(
            "revisor_exceptions",
            "Rows that weak updates have put in front of the rules.",
            &labels,
            table.exceptions as f64,
        );
        set(
            "revisor_rows",
            "Legal rows.",
            &labels,
            u64::try_from(&table.rows.0).unwrap_or(u64::MAX) as f64,
        );
    }
}
