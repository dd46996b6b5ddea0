//! The log, old versions, rollbacks, diffs, and where a row came from.

use std::collections::BTreeMap;

use fastrand::Rng;
use revisor_harness::{RowSet, csv, wait_for};
use serde_json::json;

use crate::{assert_has, lines, setup, values, with_table};

#[test]
fn any_history_by_any_way_in_agrees_with_a_plain_set() {
    for seed in 1..=2 {
        let mut daemon = setup().policy("exceptions = 15").start();
        let mut rng = Rng::with_seed(seed);
        let rows = |rng: &mut Rng, count| {
            (0..count)
                .map(|_| (0..3).map(|_| format!("v{}", rng.usize(..5))).collect())
                .collect::<RowSet>()
        };
        let mut legal = rows(&mut rng, 80);
        let header = ["a", "b", "c"];
        daemon.post("kb/examples", csv(&header, &legal));
        let mut past = BTreeMap::from([(1, legal.clone())]);
        for step in 0..150 {
            let action = ["add", "add", "add", "withdraw", "withdraw", "replace", "rollback"]
                [rng.usize(..7)];
            let count = rng.usize(1..6);
            let sent = if action == "replace" {
                &(&legal - &rows(&mut rng, 9)) | &rows(&mut rng, 9)
            } else {
                rows(&mut rng, count)
            };
            let name = format!("{step}.{action}.csv");
            let content = csv(&header, &sent);
            let target = *rng.choice(past.keys()).unwrap();
            legal = match action {
                "add" => &legal | &sent,
                "withdraw" => &legal - &sent,
                "replace" => sent,
                _ => past[&target].clone(),
            };
            match rng.usize(..3) {
                _ if action == "rollback" => {
                    _ = daemon.post("kb/rollback", json!({ "version": target }).to_string())
                }
                0 => _ = daemon.post(&format!("kb/examples?action={action}"), content),
                1 => {
                    _ = daemon
                        .cli(&[action, "kb", daemon.write(&name, content).to_str().unwrap()])
                        .exits(0)
                }
                _ => {
                    daemon.drop_file(&format!("kb/{name}"), content);
                    wait_for(&name, || daemon.inbox(&format!("kb/_done/{name}")).exists());
                }
            }
            if rng.usize(..25) == 0 {
                daemon.restart();
            }
            assert_eq!(
                (daemon.rows("kb", ""), &daemon.ask("kb/options", json!({}))["count"]),
                (legal.clone(), &json!(legal.len().to_string()))
            );
            past.insert(daemon.version("kb"), legal.clone());
        }
        past.iter().for_each(|(version, rows)| {
            assert_eq!(&daemon.rows("kb", &format!("version={version}")), rows)
        });
        let log = daemon.get("kb/versions")["versions"].take();
        for row in rng.choose_multiple(legal.iter(), 15) {
            let origin =
                daemon.ask("kb/provenance", json!({"a": row[0], "b": row[1], "c": row[2]}))["rows"]
                    [0]["brought_by"]
                    .take();
            let since = origin["version"].as_u64().unwrap();
            assert!(
                log.as_array().unwrap().contains(&origin)
                    && past.range(since..).all(|(_, rows)| rows.contains(row))
            );
            assert!(
                since == 1 || !daemon.rows("kb", &format!("version={}", since - 1)).contains(row)
            );
        }
    }
}

#[test]
fn a_diff_is_told_in_rules_and_the_log_names_each_source() {
    let daemon = with_table(setup(), &format!("a,b,c {0},{0},p|q", values(40)));
    daemon.write("launch.csv", lines("a,b,c *,*,r"));
    daemon.cli(&["add", "kb", "launch.csv"]).exits(0);
    daemon.drop_file("kb/recall.withdraw.csv", lines("a,b,c v1|v2,v3,p"));
    daemon.get("kb?after=2");
    let diff = daemon.cli(&["diff", "kb", "1", "3"]).exits(0);
    assert_has(
        &diff,
        &["1,600 variants gained, 2 lost", "1,600 rows added, in 1 rule", "- a=v1|v2 b=v3 c=p"],
    );
    assert_eq!(daemon.get("kb/diff?from=3&to=1")["lost"], "1600");
    assert_has(
        &daemon.cli(&["log", "kb"]).exits(0),
        &["inbox recall.withdraw.csv", "cli launch.csv", "+1,600 -0"],
    );
    assert_has(
        &daemon.cli(&["origin", "kb", "a=v1", "b=v1", "c=r"]).exits(0),
        &["version 2 (add, cli launch.csv"],
    );
    daemon.cli(&["origin", "kb", "a=v1", "b=v3", "c=p"]).exits(1);
    assert_has(&daemon.send("GET", "kb/rules?version=9", "").refused(404), &["versions 1 to 3"]);
}

#[test]
fn a_rollback_and_an_approval_tell_what_they_did() {
    let daemon = with_table(setup(), "a,b x|y,p");
    daemon.send("POST", "kb/examples?action=withdraw", lines("a,b *,p")).is(202);
    assert_has(
        &daemon.cli(&["approve", "kb", "1"]).exits(0),
        &["Version 2: withdraw, held as 1.", "variants: 0 (0 gained, 2 lost)"],
    );
    assert_has(
        &daemon.cli(&["rollback", "kb", "1"]).exits(0),
        &["Version 3: rollback to 1.", "2 rows added"],
    );
    assert_has(
        &daemon.cli(&["rollback", "kb", "1"]).exits(0),
        &["Nothing changes", "at version 3"],
    );
}
