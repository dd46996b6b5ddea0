//! Feature models and clauses, by every way in and out.

use revisor_harness::{Daemon, wait_for};
use serde_json::{Value, json};

use crate::examples::{cli, count};
use crate::{assert_has, import, lines, repository, setup};

fn bike() -> String {
    std::fs::read_to_string(repository("docs/examples/bike.uvl")).unwrap()
}

/// The manual's model, which has 25 variants, at version 1.
pub fn bikes() -> Daemon {
    let daemon = setup().start();
    import(&daemon, "kb", &[("bike.uvl", &bike())]).exits(0);
    daemon
}

/// The count of a model, or why it is refused. No daemon runs.
fn offline(file: &str, text: impl AsRef<[u8]>) -> Result<Value, String> {
    let place = setup();
    place.write(file, text);
    let answer = place.cli(&["options", &format!("./{file}"), "--json"]).json();
    answer.get("count").cloned().ok_or_else(|| answer["detail"].to_string())
}

#[test]
fn a_model_reads_alike_however_it_is_saved() {
    let plain = bike();
    let spellings = [
        plain.replace("    ", "\t"),
        plain.replace("    ", " ").replace('\n', "\r\n"),
        format!(
            "\u{feff}namespace Shop\n\ninclude\n  Boolean.group-cardinality\n{}",
            plain.trim_end()
        ),
        plain
            .replace('\n', " // a note\n\n   \n")
            .replace("Gears", "Boolean Gears /* over\ntwo lines */"),
        plain.replace(
            "        Motor",
            "        Motor {abstract, price 4.5, note 'a, // b', more {x [1, 2]},\n link \"c}\"}",
        ),
        plain
            .replace("    Belt => Hub\n", "")
            .replace("        Belt", "        Belt {constraint Belt => Hub}"),
        plain
            .replace("    Belt => Hub\n", "")
            .replace("    Bike", "    Bike {price 1, constraints [Belt => Hub, (Bike)]}"),
        plain.replace("Belt => Hub", "(!\"Belt\"\n|Hub)"),
    ];
    for text in spellings {
        assert_eq!(offline("bike.uvl", &text), Ok(json!("25")), "{text}");
    }
}

#[test]
fn operators_bind_as_in_uvl_and_cardinalities_count() {
    let count = |group: &str, constraint: &str| {
        offline(
            "m.uvl",
            format!("features\n r\n  {group}\n   a\n   b\n   c\nconstraints\n {constraint}"),
        )
        .unwrap()
    };
    assert_eq!(count("optional", "a => b => c"), "5");
    assert_eq!(count("optional", "a => (b => c)"), "7");
    assert_eq!(count("optional", "a => b => c <=> a => b"), "3");
    assert_eq!(count("optional", "!a | b & c"), "5");
    for (group, expected) in [
        ("[2]", "3"),
        ("[0..1]", "4"),
        ("[2..*]", "4"),
        ("[0..9]", "8"),
        ("[4..5]", "0"),
        ("or", "7"),
    ] {
        assert_eq!(count(group, "r"), expected, "{group}");
    }
}

#[test]
fn what_is_not_read_is_named_with_its_place() {
    let cases = [
        (
            "        Motor",
            "        Integer Motor",
            "line 14, column 13: a feature of type `Integer` is of UVL's Type level",
        ),
        (
            "        Motor",
            "        Motor cardinality [1..2]",
            "a feature cardinality is of UVL's Arithmetic level",
        ),
        ("Belt => Hub", "sum(price) < 9", "the function `sum`"),
        ("Belt => Hub", "Belt.price > 9", "an arithmetic constraint, with `>`"),
        ("Belt => Hub", "Belt == 'x'", "a string constraint"),
        ("features", "imports\n parts as p\nfeatures", "`imports` of other models"),
        (
            "Belt => Hub",
            "Belt => hub",
            "line 22, column 13: there is no feature `hub`; did you mean `Hub`?",
        ),
        ("Belt => Hub", "Belt =>", "the constraint ends after `=>`"),
        ("Belt => Hub", "(Belt => Hub", "line 22, column 5: this `(` is never closed"),
        ("        optional", "        optinal", "did you mean `optional`?"),
        ("        optional", "      optional", "indented like none of the lines above"),
        ("        Basket", "        Rack", "another feature is named `Rack` too"),
        ("        Basket", "        Front basket", "double quotes"),
        ("[1..2]", "[2..1]", "no number lies in 2..1"),
        ("\nconstraints", "    Trailer\nconstraints", "one root"),
    ];
    for (old, new, message) in cases {
        assert_has(
            &offline("bike.uvl", bike().replace(old, new)).unwrap_err(),
            &["`bike.uvl`", message],
        );
    }
}

#[test]
fn clauses_may_span_lines_and_a_cut_file_is_refused() {
    assert_eq!(
        offline("m.cnf", "c by a tool\r\nc 1 a b\r\np  cnf 3 2\r\n1 -2\r\n 0 2 3 0\r\n%\r\n0\r\n"),
        Ok(json!("4"))
    );
    assert_eq!(offline("m.dimacs", "p cnf 2 2\r1 -1 0\r2 2 0"), Ok(json!("2")));
    assert_eq!(offline("m.dimacs", "p cnf 2 1\n0"), Ok(json!("0")));
    for (text, message) in [
        ("p cnf 2 2\n1 2 0", "promises 2 clauses, and it has 1"),
        ("p cnf 2 2\n1 2 0\n-1", "does not end with 0"),
        ("p cnf 2 1\n1 3 0", "line 2, column 1: there is no variable 3"),
        ("1 2 0", "`p cnf VARIABLES CLAUSES`"),
        ("p wcnf 2 1\n1 2 0", "found `p wcnf 2 1`"),
        ("p cnf 4000000000 1\n1 0", "the limit is 100000"),
        ("c 1 a\nc 2 a\np cnf 2 1\n1 0", "both named `a`"),
    ] {
        assert_has(&offline("m.dimacs", text).unwrap_err(), &[message]);
    }
}

#[test]
fn names_that_differ_in_case_alone_stay_apart() {
    let daemon = setup().start();
    let model = "features\n r\n  optional\n   abs\n   ABS\n   not\n   \"1 `x\"\nconstraints\n abs => !ABS\n ABS => not & \"1 `x\"";
    import(&daemon, "kb", &[("m.uvl", model), ("t.csv", "ABS,abs,trim yes,*,sport no,*,*")])
        .exits(0);
    assert_eq!(
        [count(&daemon, json!({"abs": "yes"})), count(&daemon, json!({"ABS": "yes"}))],
        [4, 1]
    );
    assert_eq!(count(&daemon, json!({"NOT": "yes", "abs": "yes"})), 2);
    daemon.send("POST", "kb/options", r#"{"choices": {"Abs": "yes"}}"#).refused(422);
    assert_has(
        &daemon.send("POST", "kb/examples", lines("Abs,trim yes,eco")).refused(422),
        &["could be `abs` or `ABS`"],
    );
    cli(&daemon, "export kb --out copy").exits(0);
    assert_eq!(cli(&daemon, "import other copy --json").json()["variants"], "9");
}

#[test]
fn an_explanation_speaks_of_the_model_s_own_groups_and_constraints() {
    let daemon = bikes();
    let explanation = daemon.ask("kb/explain", json!({"Belt": "yes", "Derailleur": "yes"}));
    let names = Vec::from_iter(
        explanation["constraints"]
            .as_array()
            .unwrap()
            .iter()
            .map(|own| own["name"].as_str().unwrap()),
    );
    assert_eq!(names, ["bike.uvl: Belt => Hub", "bike.uvl: alternative under Gears"]);
    assert_eq!(
        explanation["constraints"][1]["message"],
        "`Gears` goes with exactly one of `Hub`, `Derailleur`, and each of those needs it"
    );
    let mut variant = daemon.post("kb/complete", "{}")["variant"].clone();
    variant["Rack"] = "yes".into();
    let verdict = daemon.post("kb/check", json!({"variant": variant}).to_string());
    assert_eq!(verdict["violated"], json!(["bike.uvl: [1..2] under Luggage"]));
}

#[test]
fn a_query_may_ask_for_some_attributes_alone() {
    let daemon = bikes();
    let query = json!({"choices": {"Belt": "yes", "Motor": "no"}, "attributes": ["hub", "Belt"], "alternatives": true});
    let answer = daemon.post("kb/options", query.to_string());
    assert_eq!(answer["options"], json!({"Hub": ["yes"], "Belt": ["yes"]}));
    assert_eq!(answer["alternatives"], json!({"Belt": ["no", "yes"]}));
    assert_eq!((&answer["count"], &answer["next"]), (&json!("5"), &json!("Luggage")));
    assert_has(
        &daemon.send("POST", "kb/options", r#"{"attributes": ["Hubb"]}"#).refused(422),
        &["did you mean `Hub`"],
    );
}

#[test]
fn a_model_tables_and_formulas_each_change_without_the_others() {
    let mut daemon = setup().start();
    let schema = "attributes.colour.values = ['red', 'blue']\nattributes.Motor.default = 'yes'";
    let files = [
        ("bike.uvl", &*bike()),
        ("schema.toml", schema),
        ("constraints.toml", "red = 'Belt => colour = red'"),
        ("t.csv", "Motor,colour yes,red no,*"),
    ];
    assert_eq!(import(&daemon, "kb", &files).json()["variants"], "35");
    assert_eq!(daemon.post("kb/complete", "{}")["variant"]["Motor"], "yes");

    assert_eq!(
        daemon.send("PUT", "kb/constraints", "red = 'Hub => colour = red'").is(200)["variants"],
        "30"
    );
    daemon.send("PUT", "kb/schema", schema.replace("Motor", "Basket")).is(200);
    assert_eq!(daemon.post("kb/complete", "{}")["variant"]["Basket"], "yes");

    daemon.drop_file(
        "kb/bike.uvl",
        bike().replace("        Motor", "        Motor\n            Bell"),
    );
    assert_eq!(daemon.get("kb?after=3")["variants"], "60");
    let diff = daemon.get("kb/diff?from=3&to=4");
    assert_eq!((&diff["attributes_added"], &diff["gained"]), (&json!(["Bell"]), &json!("0")));
    assert_eq!(diff["constraints"].as_array().unwrap().len(), 1);
    assert_eq!(daemon.post("kb/complete", "{}")["variant"]["Basket"], "yes");

    // The model without the bell waits, through a restart.
    daemon.write("bike.uvl", bike());
    assert_has(
        &cli(&daemon, "apply kb bike.uvl").exits(1),
        &["it would remove a constraint: `bike.uvl: optional Bell`"],
    );
    daemon.kill();
    daemon.restart();
    assert_eq!(daemon.post("kb/held/1/approve", "")["variants"], "30");
    assert_eq!(cli(&daemon, "revert kb 5 --json").json()["variants"], "60");
    assert_has(&cli(&daemon, "add kb bike.uvl").exits(1), &["send it by `apply` or `import`"]);
}

#[test]
fn one_constraint_comes_and_goes_by_its_name() {
    let daemon = bikes();
    let receipt = daemon
        .cli(&[
            "constrain",
            "kb",
            "load",
            "count(Motor, Basket, Rack) <= 2",
            "--says",
            "Too heavy",
            "--json",
        ])
        .json();
    assert_eq!((&receipt["gained"], &receipt["lost"]), (&json!("0"), &json!("2")));
    assert_has(
        &cli(&daemon, "explain kb Motor=yes Basket=yes Rack=yes").exits(1),
        &["constraint load: Too heavy"],
    );
    assert_has(&cli(&daemon, "constrain kb lod --drop").exits(1), &["did you mean `load`?"]);
    assert_has(
        &cli(&daemon, "constrain kb x Moter").exits(1),
        &["at character 1", "did you mean `Motor`?"],
    );
    assert_has(
        &cli(&daemon, "constrain kb LOAD --drop").exits(1),
        &["it would remove a constraint: `load`"],
    );
    let receipt = daemon
        .post("kb/constrain?force", json!({"drop": ["load", "bike.uvl: Belt => Hub"]}).to_string());
    assert_eq!(receipt["variants"], "30");
    assert_has(&import(&daemon, "kb", &[("bike.uvl", &bike())]).exits(1), &["it would undo"]);
}

#[test]
fn lint_tells_dead_features_and_implied_constraints_but_not_the_core() {
    let daemon = setup().start();
    let model = bike() + "    Belt => !Derailleur\n    Belt => Drive\n    Basket => Chain & Belt\n";
    let findings = import(&daemon, "kb", &[("bike.uvl", &model)]).json()["findings"].clone();
    let summary = |finding: &Value| json!([finding["code"], finding["subject"], finding["count"]]);
    assert_eq!(
        Value::from_iter(findings.as_array().unwrap().iter().map(summary)),
        json!([["dead_value", "Basket", 1], ["implied_constraint", "bike.uvl", 3]])
    );
}

#[test]
fn examples_and_the_published_program_know_counts() {
    let daemon = bikes();
    let variants = |daemon: &Daemon| {
        daemon.cli(&["query", "kb", "legal_variant(Values)"]).exits(0).lines().count()
    };
    assert_eq!(variants(&daemon), 25);
    let header = "Bike,Drive,Chain,Belt,Gears,Hub,Derailleur,Motor,Luggage,Rack,Basket,Child seat";
    let held = daemon
        .send(
            "POST",
            "kb/examples",
            format!("{header}\nyes,yes,yes,no,yes,yes,no,*,yes,yes,yes,yes"),
        )
        .is(202);
    assert_has(&held["reasons"].to_string(), &["[1..2] under Luggage"]);
    daemon.post("kb/held/1/approve", "");
    wait_for("the exceptions", || variants(&daemon) == 27);
}

#[test]
fn a_second_model_waits_and_a_shared_feature_outlasts_either() {
    let daemon = bikes();
    daemon.write("power.cnf", "c 1 Motor\nc 2 Battery\np cnf 2 1\n-1 2 0");
    assert_has(
        &cli(&daemon, "apply kb power.cnf").exits(1),
        &["beside `bike.uvl`, the feature model: `power.cnf`"],
    );
    daemon.post("kb/held/1/approve", "");
    daemon.write("bike.uvl", bike());
    assert_eq!(cli(&daemon, "apply kb bike.uvl --json").json()["changed"], false);
    daemon.write(
        "bike.uvl",
        bike().replace("            Motor\n", "").replace("    Motor => !Derailleur\n", ""),
    );
    assert_eq!(cli(&daemon, "apply kb bike.uvl --force --json").json()["variants"], "45");
    daemon.write("bike.uvl", bike().replace("                    Chain\n", ""));
    assert_has(&cli(&daemon, "apply kb bike.uvl").exits(1), &["would no longer declare: `Chain`"]);
    assert_has(
        &import(&daemon, "kb", &[("bike.uvl", &bike()), ("bike (1).uvl", &bike())]).exits(1),
        &["looks like a copy"],
    );
    assert_has(
        &import(&daemon, "kb", &[("bike.withdraw.uvl", &bike())]).exits(1),
        &["ends in an action"],
    );
}

#[test]
fn what_a_model_says_cannot_be_edited_behind_its_back() {
    let daemon = bikes();
    assert_has(&cli(&daemon, "rename kb Belt Strap").exits(1), &["is a feature of `bike.uvl`"]);
    assert_has(
        &daemon.cli(&["constrain", "kb", "bike.uvl: Belt => Hub", "Belt => Motor"]).exits(1),
        &["change the model"],
    );
    let notes =
        daemon.send("PUT", "kb/schema", "attributes.Moter.default = 'yes'").is(200)["notes"]
            .to_string();
    assert_has(&notes, &["did you mean `Motor`?"]);
}

#[test]
fn the_published_program_never_tries_all_subsets_of_a_group() {
    let daemon = setup().start();
    let group = |line: &str, prefix: &str| {
        format!(
            "  {line}\n{}",
            String::from_iter((0..40).map(|number| format!("   {prefix}{number}\n")))
        )
    };
    let model = format!(
        "features\n r\n{}{}{}",
        group("alternative", "a"),
        group("or", "b"),
        group("[2..5]", "c")
    );
    import(&daemon, "kb", &[("m.uvl", &model)]).exits(0);
    let first = daemon.cli(&["query", "kb", "legal_variant(Values)", "--limit", "1"]).exits(0);
    assert_eq!(first.matches("yes").count(), 5);
    assert_has(&cli(&daemon, "options kb --attributes r").exits(0), &["variants"]);
}
