//! Values keep the order in which the files first give them, and rules do not depend on it.

use revisor_harness::Daemon;
use serde_json::json;

use crate::{assert_has, import, lines, setup};

fn order(daemon: &Daemon) -> String {
    let options = daemon.ask("kb/options", json!({}));
    Vec::from_iter(
        options["options"]["a"].as_array().unwrap().iter().map(|value| value.as_str().unwrap()),
    )
    .join(" ")
}

#[test]
fn the_order_follows_every_kind_of_change_and_outlasts_a_restart() {
    let mut rng = fastrand::Rng::with_seed(18);
    let mut daemon = setup().policy("").start();
    let mut unused = Vec::from_iter((0..400).map(|number| format!("v{number}")));
    rng.shuffle(&mut unused);
    let mut model = unused.split_off(395);
    import(&daemon, "kb", &[("t.csv", &format!("a {}", model.join(" ")))]).exits(0);
    let mut versions = std::collections::BTreeMap::new();
    // Enough versions for a checkpoint.
    for step in 0..160 {
        versions.insert(daemon.version("kb"), model.clone());
        let place = rng.usize(..model.len());
        let new = unused.split_off(unused.len() - 2);
        match rng.usize(..7) {
            0 => {
                rng.shuffle(&mut model);
                let table = lines(&format!("a {}", model.join(" ")));
                daemon.post(
                    "kb/import?force=true",
                    crate::samples::zip(&[("t.csv", table.as_bytes())]),
                );
            }
            1 if model.len() > 2 => drop(
                daemon.post("kb/examples?action=withdraw", format!("a\n{}", model.remove(place))),
            ),
            2 => {
                let old = std::mem::replace(&mut model[place], new[0].clone());
                daemon.post(
                    "kb/rename",
                    json!({"attribute": "a", "value": old, "to": new[0]}).to_string(),
                );
            }
            3 => {
                let (version, old) = rng.choice(&versions).unwrap();
                daemon.post("kb/rollback", json!({"version": version}).to_string());
                model.clone_from(old);
            }
            4 => {
                daemon.post(
                    "kb/add-value",
                    json!({"attribute": "a", "value": new[0], "like": model[place]}).to_string(),
                );
                model.push(new[0].clone());
            }
            _ => {
                daemon.post("kb/examples", format!("a\n{}\n{}\n{}", new[0], model[place], new[1]));
                model.extend(new);
            }
        }
        if step % 30 == 29 {
            daemon.restart();
        }
        assert_eq!(order(&daemon), model.join(" "), "step {step}");
    }
}

#[test]
fn another_order_is_a_version_with_the_same_rules() {
    let daemon = setup().start();
    import(&daemon, "kb", &[("t.csv", "a,b XS,10 S,10 M,10 S,2 M,2")]).exits(0);
    let rules = daemon.cli(&["export", "kb", "--format", "csv"]).exits(0);
    assert_eq!(daemon.ask("kb/options", json!({}))["options"]["b"], json!(["2", "10"]));
    let receipt = import(&daemon, "kb", &[("t.csv", "a,b M,2 S,2 M,10 S,10 XS,10")]).exits(0);
    assert_has(&receipt, &["another order for `a`"]);
    assert_eq!(order(&daemon), "M S XS");
    assert_eq!(daemon.cli(&["export", "kb", "--format", "csv"]).exits(0), rules);
    assert_eq!(daemon.get("kb/diff?from=1&to=2")["reordered"], json!(["a"]));

    daemon.cli(&["revert", "kb", "2"]).exits(0);
    assert_eq!(order(&daemon), "XS S M");
    daemon.cli(&["export", "kb", "--out", "out"]).exits(0);
    assert_eq!(daemon.cli(&["import", "kb", "out", "--json"]).json()["changed"], false);
}
