//! Examples arrive, the cost rises, and a strong update brings it down again.

use revisor_harness::{counted_cost, rows_of_text, run, wait_for};
use serde_json::{Value, json};

use crate::{assert_has, hard_table, lines, setup, values, with_table};

#[test]
fn a_file_in_the_inbox_is_served_as_exceptions_until_the_policy_induces_afresh() {
    let daemon = with_table(setup().policy("exceptions = 4"), "band,power III|IV,1kW|2kW V,5kW");
    daemon.drop_file("kb/first.csv", lines("power,band 5kW,III|IV"));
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

    daemon.drop_file("kb/second.csv", lines("band,power V,1kW|2kW"));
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
            &format!("kb/examples?action={action}"),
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
fn the_commands_say_yes_no_and_wrong_by_their_exit_status() {
    let daemon = setup().start();
    daemon.write("tx.csv", lines("band,power III,1kW IV,2kW"));
    assert_has(&daemon.cli(&["add", "tx", "tx.csv"]).exits(0), &["Version 1"]);
    assert_eq!(daemon.cli(&["check", "tx", "band=III", "power=1kW"]).exits(0), "legal\n");
    assert_has(
        &daemon.cli(&["check", "tx", "band=III", "power=2kW"]).exits(1),
        &["violates variants"],
    );
    assert_has(&daemon.cli(&["check", "tx", "bnad=III"]).exits(2), &["did you mean `band`?"]);
    assert_has(&daemon.cli(&["status", "tv"]).exits(2), &["there is no kb `tv`"]);
    daemon.write("bad.csv", "band,power\nV,1kW\nV,\n");
    assert_has(
        &daemon.cli(&["add", "tx", "bad.csv"]).exits(1),
        &["`bad.csv` row 3, column `power`: the cell is empty"],
    );
    assert_eq!(daemon.rows("tx", ""), rows_of_text("III,1kW IV,2kW"));
    let elsewhere = |token: &str| {
        run(daemon
            .command()
            .args(["remove", "tx", "--url", &daemon.url])
            .env("REVISOR_TOKEN", token))
    };
    elsewhere("wrong").exits(2);
    elsewhere(&daemon.token).exits(0);
    assert_has(&setup().cli(&["status"]).exits(2), &["no daemon is running"]);
}

#[test]
fn the_configuration_takes_overrides_and_refuses_unknown_keys() {
    let check = |config: &str, variables: &[(&str, &str)]| {
        let setup = setup().config(config);
        run(setup
            .command()
            .args(["serve", "--check", "--config", "revisor.toml"])
            .envs(variables.iter().copied()))
    };
    check(
        "[limits]\nfile = '1 MiB'",
        &[
            ("REVISOR_LIMITS__KB__ROWS", "5"),
            ("REVISOR_ALLOWED_HOSTS", "a,b"),
            ("REVISOR_PORT", "tcp://x"),
        ],
    )
    .exits(0);
    assert_has(&check("[inbox]\nsetle = '1s'", &[]).exits(2), &["setle"]);
    assert_has(&check("", &[("REVISOR_LIMIT__KBS", "5")]).exits(2), &["limit"]);
    assert_has(&check("", &[("REVISOR_POLICY", "nighty")]).exits(2), &["`nighty`", "`nightly`"]);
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
    assert!(records[0]["variants"].as_str().unwrap().len() == 4 && by_policy.len() >= 2);
    assert!(
        by_policy
            .iter()
            .all(|table| table["after"]["cost"].as_f64() < table["before"]["cost"].as_f64())
    );
}

#[test]
fn the_sample_configuration_shows_the_defaults() {
    let sample = revisor::config::Sources {
        config: Some(crate::repository("deploy/revisor.toml")),
        ..Default::default()
    };
    assert_eq!(sample.load().unwrap(), revisor::config::Config::default());
}

#[test]
fn systemd_is_told_when_the_daemon_is_ready_and_when_it_stops() {
    let mut setup = setup();
    let path = setup.root.path().join("notify");
    let socket = std::os::unix::net::UnixDatagram::bind(&path).unwrap();
    setup.wrapper = vec!["env".into(), format!("NOTIFY_SOCKET={}", path.display())];
    let (mut daemon, mut message) = (setup.start(), [0; 64]);
    let mut next = || socket.recv(&mut message).map(|length| message[..length].to_vec()).unwrap();
    assert_eq!(next(), b"READY=1\n");
    daemon.stop();
    assert_eq!(next(), b"STOPPING=1\n");
}

#[test]
fn the_api_description_refers_only_to_what_it_defines() {
    let api = setup().start().get("/openapi.json");
    let text = api.to_string();
    let mut names =
        text.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next());
    assert_eq!(names.find(|name| api["components"]["schemas"][name].is_null()), None);
    assert_has(&setup().cli(&["completions", "bash"]).exits(0), &["strong-update", "--dry-run"]);
}
