//! A change that does more than it says waits for an operator.

use revisor_harness::{Daemon, rows_of_text};
use serde_json::{Value, json};

use crate::{assert_has, import, lines, setup};

const DRIVE: (&str, &str) = ("drive.csv", "model,motor City,C25 Tour,C25|S45 Cargo,C25");
const SEAT: (&str, &str) = ("seat.csv", "motor,seat C25,yes|no S45,no");
const PAINT: (&str, &str) =
    ("paint.csv", "model,colour City,red|black Tour,black Cargo,green|black");

fn bikes() -> Daemon {
    let daemon = setup().start();
    import(&daemon, "kb", &[DRIVE, SEAT, PAINT]).exits(0);
    daemon
}

#[track_caller]
fn reasons_of_import(daemon: &Daemon, files: &[(&str, &str)]) -> Value {
    let ran = import(daemon, "kb", files);
    assert_eq!(ran.code, 1, "{}", ran.out);
    ran.json()["reasons"].clone()
}

#[test]
fn a_slip_in_a_folder_is_held() {
    let daemon = bikes();
    let slips = [
        (vec![DRIVE, PAINT], "it would remove a table: `seat`"),
        (
            vec![DRIVE, PAINT, SEAT, ("news.csv", "seat,motor no,C25|S45")],
            "with the columns of `seat`",
        ),
        (
            vec![DRIVE, PAINT, ("seat.csv", "engine,seat C25,yes|no S45,no")],
            "from `motor`, `seat` to `engine`, `seat`",
        ),
        (
            vec![DRIVE, PAINT, ("seat.csv", "seat,motor yes|no,C25 no,S45")],
            "the order of the columns",
        ),
        (
            vec![DRIVE, PAINT, ("seat.csv", "motor,seat C25,yes|no S54,no")],
            "`S45` impossible for `motor`",
        ),
    ];
    for (files, reason) in slips {
        assert_has(&reasons_of_import(&daemon, &files).to_string(), &[reason]);
    }
    assert_has(&daemon.cli(&["remove", "kb", "--table", "seat"]).exits(1), &["remove a table"]);
    assert_eq!(daemon.version("kb"), 1);
}

#[test]
fn a_receipt_names_the_values_that_become_impossible_and_possible_again() {
    let daemon = bikes();
    let gone = daemon.post("kb/examples?action=withdraw", lines("model,colour City,red"));
    assert_eq!(
        gone["impossible"],
        json!({"colour": ["red"]}),
        "no table lists it, so it is not held"
    );
    let cargo = lines("model,motor Cargo,C25");
    let held = daemon.send("POST", "kb/examples?action=withdraw", &cargo).is(202);
    assert_eq!(held["preview"]["impossible"], json!({"model": ["Cargo"], "colour": ["green"]}));
    daemon.post("kb/held/1/approve", "");
    let back = daemon.post("kb/examples", &cargo);
    assert_eq!(back["possible_again"], json!({"model": ["Cargo"], "colour": ["green"]}));
    assert_eq!(back["impossible"], json!({}));
}

#[test]
fn an_import_that_would_undo_a_change_from_elsewhere_is_held() {
    let mut daemon = bikes();
    let with_red = ("paint.csv", "model,colour City|Tour,red|black Cargo,green|black");
    daemon.post("kb/examples?file=red.csv", lines("model,colour Tour,red"));
    assert_eq!(
        reasons_of_import(&daemon, &[DRIVE, SEAT, PAINT]),
        json!(["it would undo what version 2 (add, http `red.csv`) did to table `paint`"])
    );

    // A row that came and went in between is undone too, though the two cancel out.
    daemon.post("kb/examples?action=withdraw", lines("model,colour Tour,red"));
    assert_has(&reasons_of_import(&daemon, &[DRIVE, SEAT, with_red]).to_string(), &["version 3"]);

    // Once the folder has been seen to have the row, taking it out is what the folder says.
    daemon.post("kb/examples", lines("model,colour Tour,red"));
    assert_eq!(import(&daemon, "kb", &[DRIVE, SEAT, with_red]).json()["changed"], false);
    daemon.restart();
    import(&daemon, "kb", &[DRIVE, SEAT, PAINT]).exits(0);

    daemon.post("kb/rollback", r#"{"version": 4}"#);
    assert_has(
        &reasons_of_import(&daemon, &[DRIVE, SEAT, PAINT]).to_string(),
        &["(rollback, http)"],
    );
}

#[test]
fn an_import_that_keeps_the_changes_from_elsewhere_flows() {
    let daemon = bikes();
    daemon.post("kb/examples", lines("model,colour Tour,red"));
    let alias = "[attributes.colour]\naliases.red = ['rot']\n";
    daemon.send("PUT", "kb/schema", alias).is(200);
    let paint = ("paint.csv", "model,colour City|Tour,red|black|blue Cargo,green|black");
    assert_has(&reasons_of_import(&daemon, &[DRIVE, SEAT, paint]).to_string(), &["to the schema"]);
    let schema = format!("{alias}[attributes.model]\nexact = true");
    import(&daemon, "kb", &[DRIVE, SEAT, paint, ("schema.toml", &schema)]).exits(0);
}

#[test]
fn gold_cases_neither_go_blind_nor_go_away() {
    let daemon = bikes();
    let gold = "colour,seat,expected red,yes,legal green,,legal";
    daemon.send("PUT", "kb/gold", lines("model,colour,expected Tour,red,illegal")).is(200);
    let held =
        daemon.send("POST", "kb/examples?action=withdraw", lines("model,colour City,red")).is(202);
    assert_eq!(
        held["reasons"],
        json!(["gold cases would name what no longer exists: `red` of `colour`"])
    );
    let held = daemon.send("PUT", "kb/gold", lines(gold)).is(202);
    assert_eq!(held["reasons"], json!(["it would drop or reverse gold cases: row 2"]));
    daemon
        .send("PUT", "kb/gold", lines("Colour,model,expected blue,,illegal RED,Tour,illegal"))
        .is(200);
}

#[test]
fn a_schema_that_drops_a_declaration_is_held() {
    let daemon = bikes();
    daemon.send("PUT", "kb/schema", "[attributes.seat]\nvalues = ['yes', 'no']").is(200);
    for schema in ["", "[attributes.saet]\nexact = true"] {
        let held = daemon.send("PUT", "kb/schema", schema).is(202);
        assert_eq!(held["reasons"], json!(["the schema would no longer declare: `seat`"]));
    }
}

#[test]
fn a_late_file_does_not_revive_a_retired_kb() {
    let daemon = bikes();
    daemon.cli(&["remove", "kb"]).exits(0);
    let held = daemon.send("POST", "kb/examples", lines("model,colour Tour,red")).is(202);
    assert_has(&held["reasons"].to_string(), &["was retired"]);
    import(&daemon, "kb", &[DRIVE, SEAT, PAINT]).exits(0);

    daemon.send("PUT", "fresh/schema", "[attributes.a]\nexact = true").is(200);
    daemon.post("fresh/examples", lines("a x"));
}

#[test]
fn a_first_import_with_no_variant_is_refused() {
    let daemon = setup().start();
    let years = [("a.csv", "year,model 2030,Alto"), ("b.csv", "year,model 2031,Brava")];
    assert_has(&import(&daemon, "kb", &years).exits(1), &["no legal variant", "set `table`"]);
    assert_eq!(daemon.get("/v1/kbs")["kbs"], json!([]));
    daemon.cli(&["import", "kb", "product", "--force"]).exits(0);
}

#[test]
fn an_approval_stops_once_for_each_new_reason() {
    let mut daemon = setup().start();
    import(&daemon, "kb", &[("x.csv", "a,b 1|2,1|2"), ("y.csv", "b,c 1|2,1|2")]).exits(0);
    daemon.send("POST", "kb/examples?action=replace", lines("a,b 1,1")).is(202);
    daemon.send("POST", "kb/examples?action=replace", lines("b,c 2,1")).is(202);
    daemon.post("kb/held/1/approve", "");

    let listed = &daemon.get("kb/held")["held"][0];
    assert_has(&listed["reasons"].to_string(), &["no legal variant"]);
    assert_eq!(listed["preview"]["version"], 2);
    assert_eq!(listed["diff"]["lost"], "2");
    assert_has(
        &daemon.cli(&["diff", "kb", "--held", "2"]).exits(0),
        &["to held change 2", "- b=1\n- c=2"],
    );

    let refusal = daemon.send("POST", "kb/held/2/approve", "").is(409);
    assert_eq!(refusal["code"], "new_reason");
    assert_has(&refusal["detail"].to_string(), &["no legal variant"]);
    daemon.restart();
    assert_eq!(daemon.post("kb/held/2/approve", "")["variants"], "0");
}

#[test]
fn an_approval_goes_through_if_the_versions_between_bring_no_new_reason() {
    let daemon = bikes();
    daemon.send("POST", "kb/examples?action=withdraw", lines("model,motor Cargo,C25")).is(202);
    daemon.post("kb/examples", lines("model,colour Tour,red"));
    daemon.post("kb/strong-update", "");
    daemon.cli(&["approve", "kb", "1"]).exits(0);
}

#[test]
fn any_change_can_be_staged() {
    let mut daemon = setup().start();
    daemon.write("t/rows.csv", lines("a x y z"));
    daemon.write("more.csv", lines("a w"));
    daemon.write("schema.toml", "[attributes.a]\nexact = true");
    daemon.write("gold.csv", lines("a,expected x,legal"));
    let changes: [&[&str]; 7] = [
        &["import", "kb", "t"],
        &["add", "kb", "more.csv"],
        &["withdraw", "kb", "more.csv"],
        &["schema", "kb", "schema.toml"],
        &["gold", "kb", "gold.csv"],
        &["rollback", "kb", "2"],
        &["remove", "kb"],
    ];
    for (before, words) in (0..).zip(changes) {
        let id = (before + 1).to_string();
        assert_has(&daemon.cli(&[words, &["--stage"]].concat()).exits(0), &["staged for review"]);
        daemon.restart();
        assert_eq!(daemon.version("kb"), before);
        daemon.cli(&["verify"]).exits(0);
        daemon.cli(&["approve", "kb", &id]).exits(0);
        assert_eq!(daemon.version("kb"), before + 1);
    }
    daemon.send("POST", "kb/examples?stage&force", lines("a x")).refused(400);
}

#[test]
fn a_withdrawal_with_an_unknown_value_is_refused_unless_it_is_a_repeat() {
    let mut daemon = bikes();
    let withdraw =
        |daemon: &Daemon, rows| daemon.send("POST", "kb/examples?action=withdraw", lines(rows));
    assert_has(
        &withdraw(&daemon, "model,colour *,blak City,red").refused(422),
        &["did you mean `black`?"],
    );
    assert_eq!(withdraw(&daemon, "model,colour *,red").is(200)["withdrawn"], "1");
    daemon.post("kb/strong-update", "");
    daemon.restart();
    assert_eq!(withdraw(&daemon, "model,colour *,red").is(200)["changed"], false);
}

#[test]
fn a_dry_run_or_a_refusal_leaves_no_trace() {
    let daemon = setup().config("[limits.kb]\nplan_nodes = 300").start();
    let differ = |size: usize| {
        let pairs = (0..size * size).filter(|n| n / size != n % size);
        pairs.map(|n| format!(" v{},v{}", n / size, n % size)).collect::<String>()
    };
    for a in 0..12 {
        for b in 0..a {
            daemon.write(&format!("hard/t{a}-{b}.csv"), lines(&format!("a{a},a{b}{}", differ(12))));
        }
    }
    for kb in ["calm", "kb"] {
        import(&daemon, kb, &[DRIVE, SEAT, PAINT]).exits(0);
        for colour in ["blue", "white", "pink"] {
            let row = lines(&format!("model,colour Tour,{colour}"));
            if kb == "kb" {
                assert_has(
                    &daemon.cli(&["import", kb, "hard", "--dry-run"]).exits(1),
                    &["too entangled"],
                );
                daemon.post("kb/examples?dry_run", &row);
                daemon.post("kb/examples?action=withdraw&dry_run", lines("model,colour City,red"));
            }
            daemon.post(&format!("{kb}/examples"), &row);
        }
    }
    assert_eq!(daemon.get("kb")["plan"], daemon.get("calm")["plan"]);
    assert_eq!(daemon.rows("kb", "table=seat"), rows_of_text("C25,yes C25,no S45,no"));
}
