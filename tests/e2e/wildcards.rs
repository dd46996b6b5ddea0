//! A line with `*` or `|` costs what a line does, by every way in and out.

use revisor_harness::{Daemon, wait_for};
use serde_json::json;

use crate::{assert_has, import, lines, setup, values, with_table};

const OPTIONS: usize = 20;
/// Ten values for each option.
const PER_MODEL: u128 = 10u128.pow(OPTIONS as u32);

fn header() -> String {
    (0..OPTIONS).fold("model".to_owned(), |header, option| format!("{header},o{option}"))
}

/// These cells, then `rest` in all others.
fn line(first: &str, rest: &str) -> String {
    first.to_owned() + &format!(",{rest}").repeat(OPTIONS + 1 - first.split(',').count())
}

fn file(first: &str) -> String {
    format!("{}\n{}\n", header(), line(first, "*"))
}

/// Model `a` has every variant, and model `b` a tenth of them.
fn wide() -> Daemon {
    let daemon = setup().start();
    let table = [header(), line("a", &values(10)), line("b,v0", "*")].join(" ");
    import(&daemon, "kb", &[("wide.csv", &table)]).exits(0);
    daemon
}

#[track_caller]
fn assert_rows(daemon: &Daemon, kb: &str, rows: u128) {
    let status = daemon.get(kb);
    assert_eq!(status["tables"][0]["rows"], rows.to_string());
    assert_eq!(status["variants"], rows.to_string());
}

#[test]
fn overlapping_lines_are_counted_once_and_outlast_a_kill() {
    let mut daemon = wide();
    let receipt = daemon.post("kb/examples", file("b,*,v1"));
    let added = PER_MODEL * 9 / 100;
    assert_eq!(receipt["added"], added.to_string());
    assert_eq!(receipt["gained"], added.to_string());
    assert_eq!(receipt["tables"][0]["after"]["exceptions"], 1);
    assert_eq!(daemon.post("kb/examples", file("b,v0|v1,v1"))["changed"], false);

    daemon.drop_file("kb/gone.withdraw.csv", file("a,*,*,v2|v3"));
    wait_for("the withdrawal", || daemon.version("kb") == 3);
    let rows = PER_MODEL * 8 / 10 + PER_MODEL / 10 + added;
    assert_rows(&daemon, "kb", rows);
    daemon.cli(&["strong-update", "kb"]).exits(0);
    let program = daemon.get("kb/rules?format=json");
    daemon.kill();
    daemon.restart();
    assert_rows(&daemon, "kb", rows);
    assert_eq!(daemon.get("kb/rules?format=json"), program);
    daemon.cli(&["verify"]).exits(0);
}

#[test]
fn history_tells_the_lines_and_takes_them_back() {
    let daemon = wide();
    daemon.post("kb/examples", file("b,*,v1"));
    let added = &daemon.get("kb/diff?from=1&to=2")["tables"][0]["added"];
    assert_eq!(added["rows"], (PER_MODEL * 9 / 100).to_string());
    assert_eq!(added["rules"].as_array().unwrap().len(), 1);

    for (row, version) in [("b,v0,v1", "version 1"), ("b,v5,v1", "version 2")] {
        let names = header();
        let cells = line(row, "v7");
        let pairs =
            names.split(',').zip(cells.split(',')).map(|(name, value)| format!("{name}={value}"));
        let pairs: Vec<String> = pairs.collect();
        let words = ["origin", "kb"].into_iter().chain(pairs.iter().map(String::as_str));
        assert_has(&daemon.cli(&words.collect::<Vec<_>>()).exits(0), &[version]);
    }
    daemon.cli(&["rollback", "kb", "1"]).exits(0);
    assert_rows(&daemon, "kb", PER_MODEL * 11 / 10);
}

#[test]
fn an_export_reads_back_and_the_reports_finish() {
    let daemon = wide();
    daemon.post("kb/examples?action=withdraw", file("*,*,v1,v2"));
    daemon.cli(&["export", "kb", "--format", "csv", "--out", "copy"]).exits(0);
    daemon.cli(&["import", "second", "copy"]).exits(0);
    assert_rows(&daemon, "second", PER_MODEL * 11 / 10 / 100 * 99);
    assert_eq!(daemon.cli(&["import", "kb", "copy", "--json"]).json()["changed"], false);
    assert_has(&daemon.cli(&["review", "kb"]).exits(0), &["wide is not reviewed"]);
    daemon.cli(&["lint", "kb"]).exits(0);
    let forbidden = daemon.get("kb/rules?format=json&form=forbidden");
    assert_eq!(forbidden["tables"][0]["rules"].as_array().unwrap().len(), 2);
}

#[test]
fn a_withdrawal_by_pattern_takes_the_rows_that_match_and_is_held_if_they_are_most() {
    let daemon =
        with_table(setup(), "year,make,gears 1984,a,4 1984,b,5 1985,a,5 1985,c,6 1986,c,4");
    let receipt = daemon.post("kb/examples?action=withdraw", lines("year,make,gears 1984,*,*"));
    assert_eq!(receipt["withdrawn"], "2");
    assert_eq!(daemon.ask("kb/options", json!({}))["count"], "3");
    daemon.send("POST", "kb/examples?action=withdraw", lines("year,make,gears *,c,*")).is(202);
}

#[test]
fn lines_that_overlap_in_too_many_ways_are_refused_with_the_way_out() {
    let daemon = setup().config("[limits.kb]\nplan_nodes = 1000").start();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut narrow = |_| {
        let mut cell =
            |_| if rng.usize(..5) == 0 { format!("v{}", rng.usize(..10)) } else { values(10) };
        (0..=OPTIONS).map(&mut cell).collect::<Vec<_>>().join(",") + "\n"
    };
    let table: String = (0..300)
        .map(&mut narrow)
        .filter(|line| line.matches('|').count() < 9 * (OPTIONS - 1))
        .collect();
    let refusal = daemon.send("POST", "kb/examples", format!("{}\n{table}", header())).refused(422);
    assert_has(&refusal, &["overlap", "split the table", "limits.kb.plan_nodes"]);
}

#[test]
fn a_large_set_that_many_rules_have_is_stored_and_published_once() {
    let rules = (0..30).map(|line| format!("m{line},e{line},{}", values(1000)));
    let table = rules.fold("model,engine,paint".to_owned(), |table, line| table + " " + &line);
    let mut daemon = with_table(setup(), &table);
    daemon.post("kb/examples", lines("model,engine,paint m0,e1,new"));
    daemon.cli(&["strong-update", "kb"]).exits(0);
    let program = daemon.cli(&["export", "kb", "--form", "flat"]).exits(0);
    assert_eq!(program.matches("'v999'").count(), 2, "as a value, and in one set");
    let log = daemon.send("GET", "kb/log", "").text;
    assert_eq!(
        log.matches("\"v999\"").count(),
        4,
        "in the rules and in the scope of the program, at each induction"
    );

    let answers = daemon.cli(&["query", "kb", "legal(variants, [M, e7, v999])"]).exits(0);
    assert_has(&answers, &["m7"]);
    daemon.kill();
    daemon.restart();
    assert_eq!(daemon.cli(&["export", "kb", "--form", "flat"]).exits(0), program);
}

#[test]
fn a_receipt_tells_the_lines_that_are_blocked_whole_and_not_the_corners_of_a_star() {
    let daemon = wide();
    daemon.post("kb/examples?table=tie&force=true", lines("o0,o1 v0|v1,* v2,v0"));
    let receipt = daemon.post("kb/examples?table=wide", file("b,v1|v2") + &line("b,v7", "*"));
    assert_eq!(
        receipt["blocked"],
        json!([{"table": "wide", "row": {"model": "b", "o0": "v7"}, "by": ["tie"]}])
    );
    assert_has(&daemon.cli(&["diff", "kb", "2", "3"]).exits(0), &["+ model=b o0=v1|v2|v7\n"]);
}
