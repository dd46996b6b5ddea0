//! Examples arrive, the cost rises, and a strong update brings it down again.

use revisor_harness::{counted_cost, run, wait_for};
use serde_json::{Value, json};

use crate::samples::hard_table;
use crate::{assert_has, lines, setup, values, with_table};

#[test]
fn a_file_in_the_inbox_is_served_as_exceptions_until_the_policy_induces_afresh() {
    let daemon = with_table(setup().policy("exceptions = 4"), "band,power III|IV,1kW|2kW V,5kW");
    daemon.drop_file("kb/first.csv", lines("power,band 5kW,III 5kW,IV"));
    let status = daemon.get("kb?after=1");
    let table = &status["tables"][0];
    assert_eq!(
        (&table["rows"], &table["rules"], &table["exceptions"]),
        (&json!("7"), &json!(2), &json!(2))
    );
    let cost = counted_cost(&daemon.get("kb/rules?format=json")["tables"][0], 9);
    assert_eq!(
        table["cost"]["current"].as_f64(),
        daemon.metric(r#"revisor_unification_cost{kb="kb",table="variants"}"#)
    );
    assert!(
        (table["cost"]["current"].as_f64().unwrap() - cost).abs() < 1e-12
            && table["cost"]["degradation"].as_f64() > Some(0.5)
    );

    daemon.drop_file("kb/second.csv", lines("band,power V,1kW V,2kW"));
    wait_for("the strong update", || daemon.version("kb") == 4);
    let record = &daemon.get("kb/versions")["versions"][0];
    assert_eq!(
        (&record["trigger"], &record["tables"][0]["before"]["exceptions"]),
        (&json!("exceptions"), &json!(4))
    );
    assert_eq!(
        record["tables"][0]["after"],
        json!({"rows": "9", "rules": 1, "exceptions": 0, "cost": 1.0, "baseline": 1.0})
    );
    assert_eq!(
        daemon.metric(r#"revisor_strong_updates_total{kb="kb",trigger="exceptions"}"#),
        Some(1.0)
    );
    let published =
        || std::fs::read_to_string(daemon.data.join("published/kb/rules.pl")).unwrap_or_default();
    wait_for("the published rules", || published() == daemon.send("GET", "kb/rules", "").text);
}

#[test]
fn a_restart_changes_nothing_whether_it_follows_a_stop_or_a_kill() {
    let mut daemon = with_table(setup(), &format!("a,b {0},{0}", values(12)));
    let state = |daemon: &revisor_harness::Daemon| {
        let status = daemon.get("kb");
        (
            daemon.send("GET", "kb/rules", "").text,
            ["version", "epoch", "updates", "tables"].map(|field| status[field].clone()),
        )
    };
    // Enough versions for a checkpoint that no strong update has made.
    for step in 0..130 {
        let action = if step % 3 == 0 { "withdraw" } else { "add" };
        daemon.post(
            &format!("kb/examples?action={action}&force=true"),
            format!("a,b\nv{},v{}", step * 5 % 17, step % 23),
        );
        daemon.post("kb/examples", format!("a,b\nn{step},v0"));
        if step == 20 {
            daemon.post("kb/strong-update", "");
        }
    }
    let before = state(&daemon);
    daemon.restart();
    assert_eq!(state(&daemon), before);
    daemon.stop();
    assert!(!daemon.data.join("address.json").exists());
    daemon.restart();
    assert_eq!(state(&daemon), before);
    assert!(daemon.log().lines().all(|line| {
        serde_json::from_str::<Value>(line).is_ok_and(|event| event["level"] == "INFO")
    }));
}

#[test]
fn a_strong_update_shows_its_progress_serves_changes_meanwhile_and_can_be_cancelled() {
    let daemon = setup().start();
    daemon.post("kb/examples", hard_table());
    daemon.cli(&["strong-update", "kb", "--effort", "best", "--no-wait"]).exits(0);
    wait_for("progress", || daemon.get("kb")["running"]["progress"].as_f64() > Some(0.0));
    assert_eq!(daemon.post("kb/examples", lines("a,b,c,d new,b0,c0,d0"))["version"], 2);
    daemon.cli(&["strong-update", "kb", "--cancel"]).exits(0);
    wait_for("the end", || daemon.get("kb")["running"].is_null());
    let status = daemon.get("kb");
    assert_eq!((&status["version"], &status["failure"]), (&json!(2), &Value::Null));
}

#[test]
fn a_strong_update_touches_only_the_tables_that_changed() {
    let daemon = setup().start();
    crate::import(&daemon, "kb", &[("one.csv", "a,b x,p y,q"), ("two.csv", "b,c p,1 q,2")])
        .exits(0);
    daemon.post("kb/examples", lines("b,c p,2"));
    assert_has(
        &daemon.cli(&["strong-update", "kb"]).exits(0),
        &["strong update by operator", "two: had 2 rules and 1 exception"],
    );
    assert_eq!(daemon.get("kb/versions")["versions"][0]["tables"].as_array().unwrap().len(), 1);
    assert_has(&daemon.cli(&["status", "kb"]).exits(0), &["proven minimal"]);
}

#[test]
fn the_demo_shows_weak_and_strong_updates() {
    let output =
        run(setup().command().args(["demo", "--json", "--listen", "127.0.0.1:0"])).exits(0);
    let records: Vec<Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let by_policy: Vec<&Value> = records
        .iter()
        .filter(|record| record["source"] == "policy")
        .map(|record| &record["tables"][0])
        .collect();
    assert_eq!(records[0]["tables"].as_array().unwrap().len(), 3);
    assert!(by_policy.iter().any(|table| table["name"] == "range"));
    assert!(by_policy.iter().any(|table| table["name"] == "_admitted"));
    assert!(records.iter().any(|record| record["cause"] == "generalize"));
    assert!(
        by_policy
            .iter()
            .all(|table| table["after"]["cost"].as_f64() < table["before"]["cost"].as_f64())
    );
}
