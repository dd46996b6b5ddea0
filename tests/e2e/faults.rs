//! Kills, write errors, and a Scryer that misbehaves.

use revisor_harness::{Daemon, kills, rows_of_text, wait_for};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use serde_json::json;

use crate::{BINARY, assert_has, lines, setup, with_table};

#[test]
fn kills_lose_tear_and_repeat_nothing() {
    let audit = kills::run(BINARY.as_ref(), 30, 1);
    assert!(audit.acknowledged > 0 && audit.files > 0 && audit.answers > 0, "{audit:?}");
}

#[test]
fn a_write_error_refuses_the_change_and_passes_when_its_cause_does() {
    let mut daemon = with_table(setup(), "a,b x,p");
    // The failure meets an ordinary commit at first, and one that is due for a checkpoint later.
    for (round, versions) in [0, 98, 1].into_iter().enumerate() {
        (0..versions).for_each(|n| _ = daemon.post("kb/examples", format!("a,b\nr{round}n{n},p")));
        let version = daemon.version("kb");
        let rows = daemon.rows("kb", "");
        let limit = |bytes| {
            prlimit(Some(daemon.pid()), Resource::Fsize, Rlimit { current: bytes, maximum: None })
                .unwrap()
        };
        limit(Some(1));
        for _ in 0..2 {
            assert_eq!(
                daemon.send("POST", "kb/examples", lines("a,b refused,p")).is(503)["code"],
                "store_failed"
            );
        }
        assert_eq!(daemon.get("kb/versions")["versions"][0]["version"], version);
        daemon.drop_file("kb/patient.csv", format!("a,b\npatient{round},p"));
        assert_eq!(
            (daemon.rows("kb", ""), &daemon.ask("kb/options", json!({}))["version"]),
            (rows.clone(), &json!(version))
        );
        assert!(
            daemon.metric("revisor_store_writable") == Some(0.0)
                && daemon.metric("revisor_store_errors_total") > Some(0.0)
        );
        limit(None);
        wait_for("the waiting file", || daemon.version("kb") == version + 1);
        assert_eq!(
            (daemon.rows("kb", ""), daemon.metric("revisor_store_writable")),
            (&rows | &rows_of_text(&format!("patient{round},p")), Some(1.0))
        );
    }
    let rows = daemon.rows("kb", "");
    daemon.restart();
    assert_eq!((daemon.rows("kb", ""), &daemon.get("/v1/verify")["damage"]), (rows, &json!([])));
}

#[test]
fn a_second_daemon_on_the_same_folder_is_told_so() {
    let daemon = setup().start();
    assert_has(
        &daemon.cli(&["serve", "--listen", "127.0.0.1:0"]).exits(2),
        &["another revisor is using"],
    );
    daemon.cli(&["status"]).exits(0);
}

/// Orders a strong update, and stops its Scryer child once that has set itself up.
pub fn frozen_child(daemon: &Daemon, row: &str) -> Pid {
    daemon.post("kb/examples", format!("a,b\n{row}"));
    daemon.send("POST", "kb/strong-update?wait=false", "").is(202);
    let has_begun = |child: &Pid| {
        std::fs::read_dir(format!("/proc/{child}/task")).is_ok_and(|threads| threads.count() > 1)
    };
    wait_for("the child", || daemon.children().iter().any(has_begun));
    let child = daemon.children()[0];
    kill_process(child, Signal::STOP).unwrap();
    child
}

#[test]
fn a_child_that_hangs_or_dies_costs_one_strong_update() {
    let daemon = with_table(setup().config("[prolog]\ntimeout = '5s'"), "a,b x,p");
    for (failures, (signal, cause)) in
        (1..).zip([(Signal::STOP, "did not finish"), (Signal::KILL, "SIGKILL")])
    {
        let child = frozen_child(&daemon, &format!("before{failures},p"));
        let version =
            daemon.post("kb/examples", format!("a,b\nmeanwhile{failures},p"))["version"].clone();
        kill_process(child, signal).unwrap();
        wait_for("the failure", || daemon.get("kb")["failure"]["in_a_row"] == failures);
        let status = daemon.get("kb");
        assert_has(status["failure"]["detail"].as_str().unwrap(), &[cause]);
        assert!(status["version"] == version && daemon.children().is_empty());
    }
    assert_eq!(daemon.metric("revisor_strong_update_failures_total"), Some(2.0));
    let status = daemon.post("kb/strong-update", "");
    assert_eq!((&status["tables"][0]["rules"], &status["failure"]), (&json!(1), &json!(null)));
}

#[test]
fn what_comes_during_a_strong_update_is_replayed_on_its_result() {
    let daemon = with_table(setup(), "a,b x|y,p");
    let child = frozen_child(&daemon, "z,p");
    daemon.post("kb/examples", lines("a,b x,q gone,q"));
    daemon.post("kb/examples?action=withdraw", lines("a,b y,p gone,q"));
    kill_process(child, Signal::CONT).unwrap();
    let table = daemon.get("kb?after=4")["tables"][0].take();
    assert_eq!(
        (&table["rules"], &table["exceptions"], &table["cost"]["baseline"]),
        (&json!(1), &json!(1), &json!(1.0))
    );
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p z,p x,q"));
}

#[test]
fn a_child_never_outlives_the_daemon() {
    for signal in [Signal::KILL, Signal::TERM] {
        let mut daemon = with_table(setup(), "a,b x,p");
        let child = frozen_child(&daemon, "y,p");
        daemon.signal(signal);
        assert_eq!(daemon.wait().success(), signal == Signal::TERM);
        wait_for("the child to end", || {
            std::fs::read_to_string(format!("/proc/{child}/stat"))
                .map_or(true, |stat| stat.contains(") Z "))
        });
    }
}

#[test]
fn a_file_whose_rules_cannot_be_checked_is_seen_to_fail_and_at_last_rejected() {
    let daemon = setup().config("[prolog]\nmemory = '1 MiB'").start();
    daemon.drop_file("kb/first.csv", lines("a,b x,p"));
    wait_for("the rejection", || daemon.inbox("kb/_rejected/first.csv").exists());
    assert_eq!(
        (daemon.version("kb"), daemon.metric(r#"revisor_rejected_total{kb="",source="inbox"}"#)),
        (0, Some(4.0))
    );
}
