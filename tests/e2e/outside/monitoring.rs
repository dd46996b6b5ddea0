//! A real Prometheus scrapes a real daemon.

use std::process::Command;

use revisor_harness::{run, wait_for};
use serde_json::{Value, json};

use super::{Server, program};
use crate::{lines, repository, setup};

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

#[test]
#[ignore = "needs promtool"]
fn each_alert_has_a_passing_test_and_a_runbook_entry() {
    program("promtool", &["check", "config", "deploy/prometheus/prometheus.yml"]).exits(0);
    program("promtool", &["test", "rules", "deploy/prometheus/alerts.test.yml"]).exits(0);
    for alert in read("deploy/prometheus/alerts.yml")
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- alert: "))
    {
        assert!(
            read("deploy/prometheus/alerts.test.yml").contains(alert)
                && read("docs/runbook.md").contains(&format!("## {alert}\n")),
            "{alert}"
        );
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn the_metrics_pass_promtool_and_every_dashboard_query_returns_data() {
    let daemon = setup().policy("degradation = 0.2").start();
    daemon
        .cli(&["import", "tx", repository("docs/examples/transmitters").to_str().unwrap()])
        .exits(0);
    daemon.write("alerts.yml", read("deploy/prometheus/alerts.yml"));
    let config = read("deploy/prometheus/prometheus.yml")
        .replace("15s", "1s")
        .replace("revisor:7717", daemon.url.trim_start_matches("http://"));
    let config = daemon.write("prometheus.yml", config);
    let command = |port| {
        let mut command = Command::new("prometheus");
        command
            .arg("--config.file")
            .arg(config)
            .arg("--storage.tsdb.path")
            .arg(daemon.root.path().join("series"));
        command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
        command
    };
    let prometheus = Server::start(command, "/-/ready");
    let (dashboard, mut round): (Value, _) =
        (serde_json::from_str(&read("deploy/grafana/dashboard.json")).unwrap(), 0);
    for target in dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|panel| panel["targets"].as_array().unwrap())
    {
        let query =
            target["expr"].as_str().unwrap().replace("$kb", ".*").replace("$__rate_interval", "1m");
        wait_for(&query, || {
            round += 1;
            daemon.post("tx/examples", lines(&format!("cooling,mains air,{round}V")));
            daemon.post("tx/strong-update", "");
            daemon.ask("tx/options", json!({}));
            let form = serde_urlencoded::to_string([("query", &query)]).unwrap();
            let answer =
                prometheus.post("/api/v1/query", "application/x-www-form-urlencoded", form);
            answer["data"]["result"]
                .as_array()
                .unwrap_or_else(|| panic!("{answer}"))
                .iter()
                .any(|series| series["value"][1] != "NaN")
        });
    }
    let metrics = daemon.send("GET", "/metrics", "").text;
    let file = std::fs::File::open(daemon.write("metrics.txt", &metrics)).unwrap();
    assert_eq!(run(Command::new("promtool").args(["check", "metrics"]).stdin(file)).exits(0), "");
    let alerts = read("deploy/prometheus/alerts.yml");
    let manual = read("docs/monitoring.md");
    for name in alerts
        .split(|c: char| !c.is_ascii_lowercase() && c != '_')
        .filter(|word| word.starts_with("revisor_"))
    {
        assert!(metrics.lines().any(|line| line.starts_with(name)), "an alert asks for {name}");
    }
    for name in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(name), "the manual lacks {name}");
    }
}
