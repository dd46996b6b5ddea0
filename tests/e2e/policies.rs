//! Policies in the running daemon, and in the simulator.

use revisor_harness::wait_for;
use rustix::process::Signal;
use serde_json::json;

use crate::{assert_has, lines, setup, values, with_table};

#[test]
fn each_kb_has_its_policy_and_a_bad_file_leaves_the_old_one() {
    let daemon = with_table(setup().config("[policies]\nOther = 'every-32'"), "a,b x,p");
    daemon.post("other/examples", lines("a,b x,p"));
    daemon.post("other/examples", lines(&format!("a,b {},p", values(32).replace('|', ",p "))));
    daemon.post("kb/examples", lines("a,b y,p"));
    wait_for("the other kb's update", || daemon.version("other") == 3);
    daemon.write("policy.toml", "exceptions = 'one'");
    wait_for("the error", || daemon.get("kb")["policy"]["error"].is_string());
    assert_eq!((daemon.version("kb"), daemon.metric("revisor_policy_valid")), (2, Some(0.0)));
    daemon.write("policy.toml", "exceptions = 1");
    wait_for("the new policy", || daemon.version("kb") == 3);
    assert!(daemon.get("kb")["policy"]["error"].is_null());
}

#[test]
fn sighup_reads_a_policy_whose_change_no_watcher_sees() {
    let setup = setup();
    let policy = setup.root.path().join("policy.toml");
    std::fs::remove_file(&policy)
        .and_then(|()| std::os::unix::fs::symlink(setup.write("far/real.toml", ""), &policy))
        .unwrap();
    let daemon = with_table(setup, "a,b x,p");
    daemon.write("far/real.toml", "exceptions = 7");
    daemon.signal(Signal::HUP);
    let started = std::time::Instant::now();
    wait_for("the new policy", || daemon.get("kb")["policy"]["triggers"][0]["threshold"] == 7.0);
    assert!(started.elapsed().as_secs() < 25, "it was only the timer");
}

#[test]
fn a_pause_and_the_timers_survive_a_restart_and_the_status_says_why_an_update_waits() {
    let mut daemon = with_table(
        setup().policy("exceptions = 1\nmax_age = '1h'\nmin_interval = '1h'"),
        "a,b x,p",
    );
    daemon.cli(&["pause", "kb"]).exits(0);
    daemon.post("kb/examples", lines("a,b y,p"));
    let age = daemon.get("kb")["policy"]["triggers"][1]["now"].as_f64();
    daemon.restart();
    let policy = daemon.get("kb")["policy"].take();
    assert!(
        policy["waiting"] == json!({"trigger": "exceptions", "reason": "paused", "until": null})
            && policy["triggers"][1]["now"].as_f64() > age
    );
    daemon.cli(&["resume", "kb"]).exits(0);
    wait_for("the update", || daemon.version("kb") == 3);
    daemon.post("kb/examples", lines("a,b z,p"));
    let waiting = daemon.get("kb")["policy"]["waiting"].take();
    daemon.restart();
    assert_eq!(daemon.get("kb")["policy"]["waiting"], waiting);
    assert_has(
        &daemon.cli(&["status", "kb"]).exits(0),
        &["due by exceptions, and waits for the minimum interval"],
    );
}

#[test]
fn the_status_tells_how_many_more_examples_fire_a_trigger() {
    let diagonal: String = (0..20).map(|n| format!(" v{n},w{n}")).collect();
    let daemon =
        with_table(setup().policy("degradation = 0.5\nquiet = '1h'"), &format!("a,b{diagonal}"));
    let left = daemon.get("kb")["policy"]["triggers"][0]["examples_left"].as_u64().unwrap();
    assert_has(
        &daemon.cli(&["status", "kb"]).exits(0),
        &[&format!("in about {left} more examples of variants")],
    );
    for n in 1..=left {
        assert!(daemon.get("kb")["policy"]["waiting"].is_null());
        daemon.post("kb/examples", format!("a,b\nv0,w{n}"));
    }
    assert_eq!(daemon.get("kb")["policy"]["waiting"]["reason"], "quiet");
}

#[test]
fn break_even_counts_the_queries_that_it_sees_and_those_that_are_declared() {
    let daemon =
        with_table(setup().policy("break_even = true\nunification_time = '10ms'"), "a,b x,p y,q");
    daemon.post("kb/examples", lines("a,b x,q"));
    assert_eq!(daemon.get("kb")["policy"]["triggers"][0]["now"], 0.0);
    wait_for("the queries to pay", || daemon.ask("kb/options", json!({}))["version"] == 3);
    daemon.post("kb/examples", lines("a,b z,q"));
    daemon.write("policy.toml", "break_even = true\nquery_rate = 1e9");
    wait_for("the declared rate to pay", || daemon.version("kb") == 5);
    assert_eq!(
        daemon.metric(r#"revisor_strong_updates_total{kb="kb",trigger="break_even"}"#),
        Some(2.0)
    );
}

#[test]
fn the_simulator_replays_a_table_a_folder_and_a_log_alike() {
    let daemon = setup().start();
    let batch = |year: usize| {
        (0..16).map(|n| format!("y{year},v{},v{}\n", n % 4, n / 4)).collect::<String>()
    };
    daemon.write("table.csv", format!("year,a,b\n{}", (0..9).map(batch).collect::<String>()));
    for year in 0..9 {
        daemon.post(
            "kb/examples",
            std::fs::read(
                daemon.write(&format!("files/{year}.csv"), format!("year,a,b\n{}", batch(year))),
            )
            .unwrap(),
        );
    }
    for source in
        [&["table.csv", "--by", "year"][..], &["table.csv", "--batch", "16"], &["./files"], &["kb"]]
    {
        let words = [
            &["simulate", "--json", "--policy", "manual,every-32,break-even", "--svg", "cost.svg"],
            source,
        ]
        .concat();
        let run = daemon.cli(&words).json()["runs"][0].take();
        let [manual, rhythm] = [0, 1].map(|place| &run["policies"][place]);
        assert_eq!(
            (&manual["strong_updates"], &rhythm["strong_updates"]),
            (&json!(0), &json!(4)),
            "{source:?}"
        );
        assert!(
            manual["peak_cost"].as_f64() > rhythm["peak_cost"].as_f64()
                && run["best"]["total_seconds"].as_f64() <= rhythm["total_seconds"].as_f64()
        );
    }
    assert_has(
        &std::fs::read_to_string(daemon.root.path().join("cost.svg")).unwrap(),
        &["<svg", "every-32: 4 strong updates"],
    );
}
