//! The metrics that describe the present. They are read off the snapshots at each scrape, into a
//! recorder of their own, because a recorder can never drop a series.

use metrics::{counter, describe_counter, describe_gauge, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use revisor_policies::Trigger;

use crate::api::Status;
use crate::reviser::Kbs;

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
            let kb = [("kb", reviser.read.name.to_string())];
            let snapshot = reviser.read.snapshot();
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
                reviser.read.queries(),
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
            let Some(rate) = rate else { continue };
            set(
                "revisor_gold_score",
                "Rates on the gold standard.",
                &with("measure", measure),
                rate,
            );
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
        set(
            "revisor_clauses",
            "Clauses of the published form, with those of invented relations.",
            &labels,
            table.clauses as f64,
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
