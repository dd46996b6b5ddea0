//! Every kind of change, dry runs, and the holds that keep a slip from wiping a product.

use revisor_harness::{rows_of_text, wait_for};
use serde_json::json;

use crate::samples::zip;
use crate::{assert_has, import, lines, setup, values, with_table};

#[test]
fn a_re_export_that_differs_in_ten_rows_is_a_weak_update_of_ten_rows() {
    let daemon = with_table(setup(), &format!("a,b {0},{0}", values(30)));
    let rows = (4..900)
        .map(|n| format!("v{},v{}\n", n % 30, n / 30))
        .chain((0..6).map(|n| format!("v{n},new\n")));
    daemon.write("export.csv", rows.fold("B,A\n".to_owned(), |text, row| text + &row));
    let dry = daemon.cli(&["replace", "kb", "export.csv", "--dry-run", "--json"]).json();
    assert_eq!(
        (&dry["added"], &dry["withdrawn"], &dry["version"], daemon.version("kb")),
        (&json!("6"), &json!("4"), &json!(1), 1)
    );
    let receipt = daemon.cli(&["replace", "kb", "export.csv", "--json"]).json();
    assert_eq!(
        (&receipt["tables"], &receipt["new_values"]),
        (&dry["tables"], &json!({"a": ["new"]}))
    );
    assert_eq!(
        (&receipt["gained"], &receipt["lost"], &receipt["tables"][0]["after"]["exceptions"]),
        (&json!("6"), &json!("4"), &json!(6))
    );
    assert_eq!(receipt["notes"][0], "the name `B` was read as `b`");
}

#[test]
fn an_import_makes_the_kb_equal_to_its_folder_in_one_version() {
    let daemon = setup().start();
    let schema = (
        "schema.toml",
        "[attributes.c]\nvalues = ['2', '1']\n[attributes.free]\nvalues = ['on', 'off']",
    );
    let first = [
        schema,
        ("one.csv", "a,b x|y,p"),
        ("two.csv", "b,c *,*"),
        ("three.csv", "a x|y"),
        ("README.txt", "no table"),
    ];
    assert_eq!(import(&daemon, "kb", &first).json()["variants"], "8");
    assert_eq!(import(&daemon, "kb", &first).json()["changed"], false);
    assert_eq!(
        daemon.ask("kb/options", json!({}))["options"].to_string(),
        r#"{"c":["2","1"],"free":["on","off"],"a":["x","y"],"b":["p"]}"#
    );
    import(
        &daemon,
        "kb",
        &[("one.csv", "a,b x|y|z,p"), ("two.csv", "b,d p,1"), ("four.csv", "d 1")],
    )
    .exits(1);
    let receipt = daemon.cli(&["import", "kb", "product", "--force", "--json"]).json();
    let fates: Vec<String> = receipt["tables"]
        .as_array()
        .unwrap()
        .iter()
        .map(|table| format!("{} {}", table["name"], table["fate"]).replace('"', ""))
        .collect();
    assert_eq!(
        (fates.join(", "), &receipt["version"]),
        ("four created, one revised, three removed, two reshaped".into(), &json!(2))
    );
    let refusal =
        import(&daemon, "kb", &[schema, ("one.csv", "a,b x,p||q"), ("two.csv", "b,c p,3")])
            .exits(1);
    assert_has(&refusal, &["`one.csv` row 2", "`two.csv` row 2, column `c`: unknown value `3`"]);
    daemon.cli(&["export", "kb", "--version", "1", "--out", "old"]).exits(0);
    assert_eq!(daemon.cli(&["import", "copy", "old", "--json"]).json()["variants"], "8");
}

#[test]
fn each_kind_of_slip_is_held_and_holds_survive_a_restart() {
    let mut daemon = setup().start();
    import(&daemon, "kb", &[("one.csv", "a,b w|x|y|z,p z,q"), ("two.csv", "b,c q,1 r,2")]).exits(0);
    let slips = [
        ("table=one&action=withdraw", "a,b z,q", "no legal variant"),
        ("table=one&action=replace", "a,b z,q", "withdraw 4 of the 5 rows"),
        ("table=onne", "a,b v,q", "add the table `onne`; did you mean `one`?"),
        ("table=two&action=replace", "b,d q,1", "change the columns"),
    ];
    for (query, content, reason) in slips {
        let dry = daemon.post(&format!("kb/examples?{query}&dry_run"), lines(content));
        let held = daemon.send("POST", &format!("kb/examples?{query}"), lines(content)).is(202);
        assert!(
            held["reasons"] == dry["would_hold"] && held["reasons"].to_string().contains(reason),
            "{held}"
        );
    }
    assert_has(
        &import(&daemon, "kb", &[("wrong.csv", "e 1")]).exits(1),
        &["remove tables: `one`, `two`"],
    );
    daemon.restart();
    assert_eq!((daemon.version("kb"), daemon.metric("revisor_held_changes")), (1, Some(5.0)));
    assert_has(&daemon.cli(&["held", "kb"]).exits(0), &["Held as change 5"]);
    daemon.cli(&["reject", "kb", "1"]).exits(0);
    daemon.cli(&["approve", "kb", "1"]).exits(2);
    daemon.cli(&["approve", "kb", "2"]).exits(0);
    assert_eq!(
        (daemon.rows("kb", "table=one"), &daemon.get("kb")["held"]),
        (rows_of_text("z,q"), &json!(3))
    );
    assert_eq!(daemon.get("kb/versions")["versions"][0]["approved"], 2);
}

#[test]
fn an_approval_is_worked_out_again_and_never_undoes_later_changes() {
    let daemon = with_table(setup(), "a,b w|x|y|z,p");
    for (action, content) in
        [("replace", "a,b w,p"), ("replace", "a,b w|new,p"), ("withdraw", "a,b x|y|z,*")]
    {
        daemon.send("POST", &format!("kb/examples?action={action}"), lines(content)).is(202);
    }
    daemon.post("kb/examples", lines("a,b new,p"));
    assert_has(
        &daemon.send("POST", "kb/held/1/approve", "").refused(409),
        &["undo what version 2 (add, http) did to table `variants`"],
    );
    daemon.post("kb/held/2/approve", "");
    assert_eq!(
        daemon.post("kb/held/3/approve", "")["version"],
        3,
        "there is nothing left to withdraw"
    );
    assert_eq!(daemon.rows("kb", ""), rows_of_text("w,p new,p"));
}

#[test]
fn a_retired_table_or_kb_leaves_no_trace_in_the_present_and_can_come_back() {
    let daemon = setup().start();
    import(&daemon, "kb", &[("one.csv", "a,b x|y,p"), ("two.csv", "a x")]).exits(0);
    for careless in ["kb?table=", "kb?action=withdraw", "kb?dryrun=true"] {
        daemon.send("DELETE", careless, "").refused(400);
    }
    assert_eq!(
        daemon.cli(&["remove", "kb", "--table", "two", "--force", "--json"]).json()["gained"],
        "1"
    );
    assert_eq!(daemon.metric(r#"revisor_rules{kb="kb",table="two"}"#), None);
    daemon.cli(&["remove", "kb"]).exits(0);
    daemon.send("POST", "kb/options", "").refused(404);
    wait_for("the published rules to go", || !daemon.data.join("published/kb").exists());
    assert_eq!(daemon.cli(&["rollback", "kb", "1", "--json"]).json()["version"], 4);
    assert_eq!(daemon.ask("kb/options", json!({}))["count"], "1");
}

#[test]
fn a_schema_can_be_given_alone_and_must_cover_the_rows() {
    let daemon = with_table(setup(), "power 5mW");
    daemon.send("POST", "kb/examples", lines("power 5MW")).refused(422);
    assert_has(
        &daemon.send("PUT", "kb/schema", "[attributes.power]\nvalues = ['5MW']").refused(422),
        &["lists `5mW`"],
    );
    assert_has(
        &daemon.send("PUT", "kb/schema", "[attributes.power]\nvalues = [5]").refused(422),
        &["row 2", "double quotes"],
    );
    daemon.drop_file("kb/schema.toml", "[attributes.Power]\nexact = true");
    daemon.get("kb?after=1");
    assert_eq!(daemon.post("kb/examples", lines("power 5MW"))["variants"], "2");
    assert_eq!(daemon.cli(&["schema", "kb"]).exits(0), "[attributes.power]\nexact = true\n");
}

#[test]
fn a_refused_first_file_makes_no_kb() {
    let daemon = setup().start();
    daemon.send("POST", "kb/examples", "a,b\nx,").refused(422);
    daemon.post("kb/examples?dry_run=true", "a,b\nx,p");
    assert_eq!(daemon.get("/v1/kbs")["kbs"], json!([]));
}

#[test]
fn a_hold_is_a_no_even_in_a_dry_run_and_names_the_commands_that_settle_it() {
    let daemon = setup().start();
    daemon.write("rows.csv", lines("a,b x|y,p"));
    daemon.cli(&["add", "my kb", "rows.csv", "--dry-run"]).exits(0);
    daemon.cli(&["add", "my kb", "rows.csv"]).exits(0);
    let dry = daemon.cli(&["withdraw", "my kb", "rows.csv", "--dry-run"]).exits(1);
    assert_has(&dry, &["would be held, because it would withdraw 2 of the 2 rows"]);
    let held = daemon.cli(&["withdraw", "my kb", "rows.csv"]).exits(1);
    assert_has(&held, &["`revisor approve 'my kb' 1`", "`revisor reject 'my kb' 1`"]);
}

#[test]
fn a_new_kb_whose_name_is_near_another_says_so_and_the_inbox_makes_none() {
    let daemon = setup().start();
    let notes = |kb: &str| daemon.post(&format!("{kb}/examples"), lines("a x"))["notes"].clone();
    assert_eq!(
        [notes("transmitters"), notes("k1"), notes("k2")],
        [json!([]), json!([]), json!([])]
    );
    assert_eq!(
        notes("transmiters"),
        json!(["`transmiters` is a new kb; did you mean `transmitters`?"])
    );
    assert_eq!(notes("transmiters"), json!([]));

    daemon.drop_file("transmittres/new.csv", lines("a y"));
    let reason = daemon.inbox("transmittres/_rejected/new.csv.reason.txt");
    wait_for("the rejection", || daemon.inbox("transmittres/_rejected/new.csv").exists());
    assert_has(&std::fs::read_to_string(reason).unwrap(), &["did you mean `transmitters`?"]);
    assert_eq!(daemon.version("transmittres"), 0);
}

#[test]
fn a_zip_gives_what_its_folder_does() {
    let daemon = setup().start();
    let files: [(_, &[u8]); 3] = [
        ("range/one.csv", b"a\nx\ny"),
        ("range/old/one.csv", b"a\nz"),
        ("range/old/two.csv", b"a\nx"),
    ];
    assert_eq!(daemon.post("kb/import", zip(&files))["variants"], "2");
    files.iter().for_each(|(name, content)| _ = daemon.write(name, content));
    assert_eq!(daemon.cli(&["import", "kb", "range", "--json"]).json()["changed"], false);
}

#[test]
fn no_route_that_acts_passes_over_a_dry_run() {
    let daemon = with_table(setup(), "a x");
    for route in ["pause", "resume", "strong-update", "held/1/approve", "held/1/reject"] {
        daemon.send("POST", &format!("kb/{route}?dry_run=true"), "").refused(400);
    }
    daemon.send("DELETE", "kb/strong-update?dry_run=true", "").refused(400);
    daemon.post("kb/examples", lines("a y"));
    assert_eq!(daemon.post("kb/rollback?dry_run=true", r#"{"version": 1}"#)["lost"], "1");
    assert_eq!(daemon.version("kb"), 2);
}
