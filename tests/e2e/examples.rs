//! Whole variants and prohibitions, by every way in.

use revisor_harness::{Daemon, wait_for};
use serde_json::{Value, json};

use crate::{assert_has, import, lines, setup};

pub const BIKES: [(&str, &str); 3] = [
    ("drive.csv", "model,motor City,C25 Tour,C25|S45 Cargo,C25"),
    ("seat.csv", "motor,seat C25,yes|no S45,no"),
    ("paint.csv", "model,colour City,red|black Tour,black Cargo,green|black"),
];
const HEADER: &str = "colour,model,motor,seat";

pub fn bikes() -> Daemon {
    let daemon = setup().start();
    import(&daemon, "kb", &BIKES).exits(0);
    daemon
}

#[track_caller]
pub fn count(daemon: &Daemon, choices: Value) -> u64 {
    daemon.ask("kb/options", choices)["count"].as_str().unwrap().parse().unwrap()
}

pub fn sold(rows: &str) -> String {
    lines(&format!("{HEADER} {rows}"))
}

pub fn cli(daemon: &Daemon, line: &str) -> revisor_harness::Ran {
    daemon.cli(&Vec::from_iter(line.split(' ')))
}

/// In Scryer.
fn prolog_variants(daemon: &Daemon) -> usize {
    daemon.cli(&["query", "kb", "legal_variant(V)"]).exits(0).lines().count()
}

#[test]
fn sold_variants_become_legal_and_nothing_else_does() {
    let mut daemon = bikes();
    daemon.drop_file("kb/sold.csv", sold("red,City,C25,no red,Tour,S45,yes red,Tour,C25,no"));
    let path = daemon.inbox("kb/_done/sold.csv.receipt.json");
    wait_for("the receipt", || daemon.inbox("kb/_done/sold.csv").exists());
    let receipt: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(receipt["gained"], "2");
    assert_eq!(receipt["examples"]["legal"], 1);
    assert_eq!(
        receipt["examples"]["breaches"][0],
        json!({"file": "sold.csv", "row": 3, "tables": ["paint", "seat"]})
    );
    for _ in 0..2 {
        assert_eq!(count(&daemon, json!({})), 13);
        assert_eq!(prolog_variants(&daemon), 13);
        let variant = "kb model=Tour motor=S45 seat=yes colour=red";
        assert_has(
            &cli(&daemon, &format!("check {variant}")).exits(0),
            &["an exception to paint, seat"],
        );
        assert_has(
            &cli(&daemon, &format!("origin {variant}")).exits(0),
            &["admitted by version 2"],
        );
        assert_eq!(daemon.metric(r#"revisor_rows{kb="kb",table="_admitted"}"#), Some(2.0));
        cli(&daemon, "strong-update kb").exits(0);
        daemon.restart();
    }
    cli(&daemon, "verify").exits(0);
}

#[test]
fn a_strong_update_induces_the_exceptions_when_the_policy_says() {
    let daemon = setup().policy("exceptions = 4").start();
    import(&daemon, "kb", &BIKES).exits(0);
    daemon.post(
        "kb/examples",
        sold("red,Tour,C25,no red,Tour,C25,yes green,Tour,C25,no green,Tour,C25,yes"),
    );
    let admitted = daemon.get("kb?after=2")["tables"][3].clone();
    assert_eq!(admitted["kind"], "admitted");
    assert_eq!([&admitted["rules"], &admitted["exceptions"]], [1, 0]);
    assert_eq!(count(&daemon, json!({})), 15);
}

#[test]
fn a_file_that_lacks_a_column_is_refused_and_names_it() {
    let daemon = bikes();
    let refusal =
        daemon.send("POST", "kb/examples", lines("model,motor,seat Tour,S45,yes")).refused(422);
    assert_has(&refusal, &["as whole variants, it lacks `colour`"]);
    assert_has(
        &daemon.send("POST", "kb/examples?action=replace", sold("red,Tour,C25,no")).refused(422),
        &["replace no table"],
    );
}

#[test]
fn withdrawing_a_variant_takes_away_that_one_until_it_is_added_again() {
    let daemon = bikes();
    let variant = sold("black,Tour,C25,no");
    assert_eq!(daemon.post("kb/examples?action=withdraw", &variant)["lost"], "1");
    assert_eq!(daemon.post("kb/examples?action=withdraw", &variant)["changed"], false);
    assert_eq!(prolog_variants(&daemon), 10);
    assert_has(&cli(&daemon, "explain kb model=Tour motor=C25 seat=no").exits(1), &["_withdrawn"]);
    cli(&daemon, "strong-update kb").exits(0);
    assert_eq!(daemon.post("kb/examples", &variant)["gained"], "1");
    assert_eq!(daemon.get("kb")["tables"].as_array().unwrap().len(), 3);
}

#[test]
fn a_later_withdrawal_takes_an_exception_back_though_it_changes_no_table() {
    let daemon = bikes();
    daemon.post("kb/examples", sold("red,Tour,C25,no"));
    let receipt = daemon.post("kb/examples?action=withdraw", lines("model,colour Tour,red"));
    assert_eq!(receipt["lost"], "1");
    assert_has(&receipt["notes"].to_string(), &["takes back: 1"]);
}

#[test]
fn a_prohibition_outlasts_a_star_a_replacement_and_its_value() {
    let daemon = bikes();
    cli(&daemon, "forbid kb colour=green").exits(0);
    cli(&daemon, "forbid kb model=Tour seat=yes").exits(0);
    assert_has(&cli(&daemon, "forbid kb colour=gren").exits(1), &["did you mean `green`"]);
    assert_has(&cli(&daemon, "forbid kb color=red").exits(1), &["did you mean `colour`"]);
    assert_has(&cli(&daemon, "forbid kb colour=black").exits(1), &["`Cargo`", "impossible"]);
    daemon.post("kb/examples", lines("model,colour Tour,*"));
    assert_eq!(count(&daemon, json!({"colour": "green"})), 0);
    daemon.post("kb/examples?action=replace&force", lines("model,colour City|Tour|Cargo,red"));
    assert_has(&cli(&daemon, "lint kb").exits(1), &["unknown_value"]);
    cli(&daemon, "strong-update kb").exits(0);
    daemon.post("kb/examples", lines("model,colour City,green"));
    assert_eq!(count(&daemon, json!({})), 6);
    assert_eq!(prolog_variants(&daemon), 6);
    assert_has(&cli(&daemon, "origin kb colour=green").exits(1), &["forbidden by version 2"]);

    daemon.post("kb/examples?action=withdraw&table=colour.forbidden", lines("colour green"));
    assert_eq!(count(&daemon, json!({"colour": "green"})), 2);
}

#[test]
fn an_example_that_breaks_a_prohibition_waits_for_an_operator() {
    let daemon = bikes();
    daemon.drop_file("kb/old.forbidden.csv", lines("colour green"));
    daemon.get("kb?after=1");
    let held = daemon.send("POST", "kb/examples", sold("green,City,C25,no")).is(202);
    assert_has(
        &held["reasons"].to_string(),
        &["break a prohibition or a constraint: `colour.forbidden`"],
    );
    daemon.post("kb/held/1/approve", "");
    assert_eq!(count(&daemon, json!({"colour": "green"})), 1);
    assert_eq!(cli(&daemon, "forbid kb colour=green --json").json()["lost"], "1");
}

#[test]
fn an_export_reads_back_with_its_prohibitions_and_exceptions() {
    let daemon = bikes();
    cli(&daemon, "forbid kb colour=green").exits(0);
    daemon.post("kb/examples?force", sold("green,City,C25,no teal,Tour,S45,yes"));
    daemon.post("kb/examples?action=withdraw", sold("black,Tour,C25,no"));
    cli(&daemon, "export kb --out out").exits(0);
    cli(&daemon, "import copy out").exits(0);
    assert_eq!(cli(&daemon, "variants copy").out, cli(&daemon, "variants kb").out);
    assert_eq!(cli(&daemon, "import kb out --json").json()["changed"], false);
    assert_eq!(
        cli(&daemon, "induce out --format json").json()["exceptions"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn an_import_is_held_if_it_loses_exceptions_and_not_if_its_tables_allow_them() {
    let daemon = bikes();
    daemon.post("kb/examples", sold("red,Tour,C25,no"));
    assert_has(&import(&daemon, "kb", &BIKES).exits(1), &["would undo what version 2"]);
    let paint = ("paint.csv", "model,colour City|Tour,red|black Cargo,green|black");
    import(&daemon, "kb", &[BIKES[0], BIKES[1], paint]).exits(0);
}

#[test]
fn generalize_stages_the_best_rows() {
    let daemon = bikes();
    daemon.post("kb/examples", sold("red,Tour,C25,no red,Tour,C25,yes black,Tour,S45,yes"));
    daemon.write("cases.csv", lines("model,colour Tour,red Cargo,red City,red"));
    let tried = cli(&daemon, "generalize kb --cases cases.csv --dry-run --json").json();
    assert_eq!(tried["held"], Value::Null);
    assert_eq!(tried["rows"].as_array().unwrap().len(), 3);
    assert_eq!(
        tried["rows"][0],
        json!({"table": "paint", "row": {"model": "Tour", "colour": "red"}, "explains": 3, "gained": "1"})
    );
    assert_has(
        &cli(&daemon, "generalize kb --top 1").exits(0),
        &["model=Tour colour=red", "approve kb 1"],
    );
    assert_eq!(count(&daemon, json!({})), 14);
    cli(&daemon, "approve kb 1").exits(0);
    assert_eq!(count(&daemon, json!({})), 15);
    assert_eq!(daemon.get("kb")["tables"][3]["rows"], "1");
}

#[test]
fn variants_may_be_wider_than_a_table() {
    let daemon = setup().config("[limits.kb]\ncolumns = 2").start();
    import(&daemon, "kb", &BIKES).exits(0);
    daemon.post("kb/examples", sold("red,Tour,C25,no"));
    cli(&daemon, "export kb --out out").exits(0);
    cli(&daemon, "import copy out").exits(0);
    assert_has(
        &daemon.send("POST", "kb/examples?table=all", sold("red,Tour,C25,no")).refused(422),
        &["1 to 2"],
    );
}

#[test]
fn the_simulator_replays_examples() {
    let daemon = bikes();
    for row in ["red,Tour,C25,no", "red,Tour,C25,yes", "green,Tour,C25,no"] {
        daemon.post("kb/examples", sold(row));
    }
    cli(&daemon, "rename kb colour paint").exits(0);
    let simulation = cli(&daemon, "simulate kb --policy manual --update-time 1ms --json").json();
    assert_eq!(simulation["examples"], 3);
}

#[test]
fn a_line_of_stars_that_outweighs_the_product_is_held() {
    let daemon = bikes();
    assert_has(
        &daemon.send("POST", "kb/examples", sold("*,*,*,*")).is(202).to_string(),
        &["25 variants that break tables"],
    );
    let held = daemon.send("POST", "kb/examples?action=withdraw", sold("black,*,*,*")).is(202);
    assert_has(&held.to_string(), &["withdraw 7 of the 11 variants"]);
}

#[test]
fn a_value_that_was_forbidden_in_advance_is_so_in_any_letter_case() {
    for line in ["add-value kb colour=Blue --like black", "add kb blue.csv"] {
        let daemon = bikes();
        daemon.write("blue.csv", lines("model,colour City|Tour,Blue"));
        cli(&daemon, "forbid kb model=Tour colour=blue --force").exits(0);
        cli(&daemon, line).exits(0);
        assert_eq!(count(&daemon, json!({"colour": "blue", "model": "City"})), 2);
        assert_eq!(count(&daemon, json!({"colour": "blue", "model": "Tour"})), 0);
        daemon.drop_file("kb/model-colour.forbidden.withdraw.csv", lines("model,colour Tour,blue"));
        daemon.get("kb?after=3");
        assert_eq!(count(&daemon, json!({"colour": "blue", "model": "Tour"})), 3);
    }
}

#[test]
fn a_file_for_a_table_of_exceptions_is_rejected_by_the_inbox() {
    let daemon = bikes();
    daemon.drop_file("kb/_admitted/sold.csv", sold("red,Tour,C25,no"));
    wait_for("the rejection", || daemon.inbox("kb/_rejected/sold.csv").exists());
}

#[test]
fn a_receipt_counts_the_exceptions_that_all_its_steps_drop() {
    let daemon = bikes();
    daemon.post("kb/examples", sold("red,Tour,C25,no red,Tour,C25,yes black,Tour,S45,yes"));
    let notes = daemon.post("kb/generalize?force", "")["receipt"]["notes"].clone();
    assert_eq!(
        notes,
        json!(["exceptions that are no longer needed, since the tables allow them: 3"])
    );
}
