//! The gold standard, lint, comparison and review: in the daemon, and with none.

use revisor_harness::{rows_of_text, run, wait_for};
use serde_json::json;

use crate::{assert_has, import, lines, setup, with_table};

const TABLES: [(&str, &str); 2] = [
    ("range.csv", "band,power III,1kW|2kW IV,2kW|5kW"),
    ("heat.csv", "power,cooling 1kW|2kW,air 5kW,water"),
];
const GOLD: &str =
    "case,band,cooling,expected bestseller,IV,water,legal fire,III,water,illegal wish,V,,legal";

#[test]
fn each_version_is_scored_and_one_that_breaks_a_right_case_is_held() {
    let mut daemon = setup().start();
    import(&daemon, "kb", &[TABLES[0], TABLES[1], ("gold.csv", GOLD)]).exits(0);
    daemon.restart();
    let evaluation = daemon.get("kb/evaluation");
    assert_eq!(
        ["tp", "fp", "tn", "fn", "precision", "recall"]
            .map(|name| evaluation[name].as_f64().unwrap()),
        [1.0, 0.0, 1.0, 1.0, 1.0, 0.5]
    );
    assert_eq!(
        (&evaluation["wrong"][0]["name"], &evaluation["blame"]),
        (&json!("wish"), &json!({"range": 1}))
    );
    let held = daemon.send("POST", "kb/examples", lines("power,cooling 2kW,water")).is(202);
    assert_eq!(
        held["reasons"],
        json!(["it would make gold cases wrong that are right: row 3 `fire`"])
    );
    daemon.post("kb/examples", lines("band,power V,2kW"));
    assert_eq!(
        (
            &daemon.get("kb/versions")["versions"][0]["score"]["f1"],
            daemon.metric(r#"revisor_gold_score{kb="kb",measure="f2"}"#)
        ),
        (&json!(1.0), Some(1.0))
    );
    daemon.cli(&["evaluate", "kb"]).exits(0);
    daemon.send("PUT", "kb/gold?force", lines("band,expected VI,illegal")).is(200);
    daemon.post("kb/rollback", r#"{"version": 1}"#);
    assert_has(
        &daemon.cli(&["evaluate", "kb"]).exits(1),
        &["1 wrong of 3 cases", "`band` has no value `V`"],
    );
}

#[test]
fn the_gold_standard_cannot_be_slipped_past() {
    let daemon = setup().start();
    import(&daemon, "kb", &[TABLES[0], TABLES[1], ("gold.csv", GOLD)]).exits(0);
    let broken = ("heat.csv", "power,cooling 1kW|2kW|5kW,air 1kW|5kW,water");
    let longer = format!("{GOLD} more,III,air,legal");
    assert_has(
        &import(&daemon, "kb", &[TABLES[0], broken, ("gold.csv", &longer)]).exits(1),
        &["row 3 `fire`"],
    );
    daemon.send("PUT", "kb/gold?force", lines("band,expected III,legal")).is(200);
    assert_has(&daemon.send("POST", "kb/held/1/approve", "").refused(409), &["the gold standard"]);
    assert_eq!(
        daemon.send("PUT", "kb/gold", "band,expected\n").is(202)["reasons"],
        json!(["it would remove the gold standard"])
    );
    for (cases, cause) in [
        ("band,expected III,maybe", "`legal` or `illegal`"),
        ("bnad,expected III,legal", "`band`"),
        ("band III", "`expected`"),
    ] {
        assert_has(&daemon.send("PUT", "kb/gold", lines(cases)).refused(422), &[cause]);
    }
    daemon.post("numbers/examples", lines("power 1.5"));
    assert_has(
        &daemon.send("PUT", "numbers/gold", lines("power,expected 1.50,illegal")).refused(422),
        &["spelled anew"],
    );
}

#[test]
fn a_receipt_names_only_the_findings_that_it_introduced() {
    let daemon = setup().start();
    assert_eq!(import(&daemon, "kb", &TABLES).json()["findings"], json!([]));
    let codes = |receipt: serde_json::Value| {
        receipt["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["code"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        codes(daemon.post("kb/examples?action=withdraw&force", lines("band,power IV,5kW"))),
        ["dead_value", "dead_value", "unused_row", "fixed_attribute"]
    );
    assert!(codes(daemon.post("kb/examples", lines("band,power V,1kW"))).is_empty());
    assert_has(
        &daemon.cli(&["lint", "kb"]).exits(1),
        &["no legal variant has `water` for `cooling`", "4 findings"],
    );
    daemon.cli(&["lint", "kb", "--allow", "dead_value,unused_row,fixed_attribute"]).exits(0);
}

#[test]
fn a_folder_is_tested_with_no_daemon_and_gives_the_same_answers() {
    let daemon = setup().start();
    import(&daemon, "kb", &[TABLES[0], TABLES[1], ("gold.csv", GOLD)]).exits(0);
    daemon.write("sold.csv", lines("band,power,cooling III,5kW,water III,1kW,air IV,1kW,water"));
    daemon.write("reference/range.csv", lines("band,power III,1kW|2kW IV,2kW|10kW V,20kW"));
    let commands = [
        (&["lint"][..], 0),
        (&["evaluate"], 1),
        (&["evaluate", "--cases", "sold.csv", "--expect", "legal"], 1),
        (&["evaluate", "--reference", "reference"], 1),
        (&["review"], 0),
    ];
    let outputs = commands.map(|(words, code)| {
        let offline = run(daemon.command().args(words).arg("./product")).exits(code);
        assert_eq!(offline, daemon.cli(&[words, &["kb"]].concat()).exits(code));
        offline.split_whitespace().collect::<Vec<_>>().join(" ")
    });
    assert_has(&outputs[2], &["2 wrong of 3", "range 2 ####", "heat 1 ####"]);
    assert_has(&outputs[3], &["range 3 1 1 0 0.6000 0.7500 0.6667", "heat 0 0 0 3"]);
}

#[test]
fn review_writes_files_for_the_inbox_and_applies_nothing() {
    let daemon = with_table(setup(), "a,b,c,d 1|2|3|4,1|2|3,1|2|3|4,1|2 5|6|7,2|3|4|5,3|4|5|6,3|4");
    let right = daemon.rows("kb", "");
    daemon.post("kb/examples?action=withdraw", lines("a,b,c,d 2,2,2,1 6,4,5,3"));
    daemon.post("kb/examples", lines("a,b,c,d 2,5,2,1"));
    assert_has(
        &daemon.cli(&["review", "kb", "--limit", "1", "--out", "proposals"]).exits(0),
        &["2, 5, 2, 1  (perhaps b=2)"],
    );
    assert_eq!(&daemon.rows("kb", "") - &right, rows_of_text("2,5,2,1"));
    std::fs::create_dir_all(daemon.inbox("kb")).unwrap();
    std::fs::rename(daemon.root.path().join("proposals/variants"), daemon.inbox("kb/variants"))
        .unwrap();
    wait_for("the proposals", || daemon.rows("kb", "") == right);
}
