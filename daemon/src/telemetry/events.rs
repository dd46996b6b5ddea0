//! The metrics of events, which are recorded as they happen.

use std::time::Duration;

use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::api::Source;

const SECONDS: [f64; 13] =
    [0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 60.0, 300.0];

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
    describe_counter!(
        "revisor_examples_total",
        "Whole variants that were sent: legal already, or admitted."
    );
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
    describe_gauge!("revisor_inbox_watched", "0 while some folder of the inbox sends no events.");
    describe_gauge!("revisor_inbox_unreadable_folders", "Kbs whose files cannot be listed.");
    // A counter that has risen before its first scrape shows no increase, so alerts also ask these.
    describe_gauge!(
        "revisor_last_rejection_timestamp_seconds",
        "When a file or request was last refused, or 0."
    );
    describe_gauge!(
        "revisor_last_store_error_timestamp_seconds",
        "When a commit was last refused or failed, or 0."
    );
    gauge!("revisor_inbox_last_scan_timestamp_seconds").set(0);
    gauge!("revisor_last_store_error_timestamp_seconds").set(0);
    counter!("revisor_store_errors_total").absolute(0);
    introduce_rejections("");
    Ok(handle)
}

/// A counter that starts at zero shows its first increase.
pub fn introduce(kb: &str) {
    counter!("revisor_strong_update_failures_total", "kb" => kb.to_owned()).increment(0);
    counter!("revisor_publish_failures_total", "kb" => kb.to_owned()).increment(0);
    examples(kb, 0, 0);
    introduce_rejections(kb);
}

pub fn examples(kb: &str, legal: usize, admitted: usize) {
    for (outcome, count) in [("legal", legal), ("admitted", admitted)] {
        counter!("revisor_examples_total", "kb" => kb.to_owned(), "outcome" => outcome)
            .increment(count as u64);
    }
}

fn introduce_rejections(kb: &str) {
    gauge!("revisor_last_rejection_timestamp_seconds", "kb" => kb.to_owned()).increment(0);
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
    gauge!("revisor_last_rejection_timestamp_seconds", "kb" => kb.to_owned()).set(now());
}

pub fn commit(took: Duration, succeeded: bool) {
    histogram!("revisor_store_commit_duration_seconds").record(took);
    if !succeeded {
        counter!("revisor_store_errors_total").increment(1);
        gauge!("revisor_last_store_error_timestamp_seconds").set(now());
    }
}

pub fn request(route: &str, status: u16, took: Duration) {
    counter!("revisor_http_requests_total", "route" => route.to_owned(), "status" => status.to_string()).increment(1);
    histogram!("revisor_http_request_duration_seconds", "route" => route.to_owned()).record(took);
}

pub fn inbox(backlog: usize, oldest: Duration, unreadable_folders: usize) {
    gauge!("revisor_inbox_unreadable_folders").set(unreadable_folders as f64);
    gauge!("revisor_inbox_backlog").set(backlog as f64);
    gauge!("revisor_inbox_oldest_seconds").set(oldest);
}

pub fn inbox_watched(is_watched: bool) {
    gauge!("revisor_inbox_watched").set(u8::from(is_watched));
}

pub fn inbox_scanned() {
    gauge!("revisor_inbox_last_scan_timestamp_seconds").set(now());
}

fn now() -> f64 {
    jiff::Timestamp::now().as_second() as f64
}
