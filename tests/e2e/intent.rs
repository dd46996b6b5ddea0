//! A request is carried out as it was meant, or refused.

use std::process::Stdio;

use revisor::intake::intent;
use revisor_harness::rows_of_text;
use revisor_rules::Action;

use crate::samples::zip;
use crate::{assert_has, lines, setup, with_table};

const REMOVALS: [&str; 20] = [
    "not_allowed.csv",
    "Illegal combos.csv",
    "NotValid.csv",
    "eol-2027.csv",
    "old_delete.csv",
    "remove-old.csv",
    "old to delete.csv",
    "old.delete (1).csv",
    "old.withdraw - Copy.csv",
    "toDelete.xlsx",
    "OLDDELETES.csv",
    "Deletions 2027.csv",
    "old.del.csv",
    "old.drop.csv",
    "old.remvoe.csv",
    "withdrawn.json",
    "discontinued_colours.csv",
    "zu löschen.csv",
    "forbidden_paint.csv",
    "rm-old.csv",
];

#[test]
fn a_name_that_asks_for_removal_is_never_added() {
    for name in REMOVALS {
        assert!(intent::action(name).is_err(), "{name}");
        assert!(intent::check(name, Action::Add).is_err(), "{name}");
        assert!(intent::check(name, Action::Replace).is_err(), "{name}");
        assert!(intent::check(name, Action::Withdraw).is_ok(), "{name}");
        assert!(intent::table_of(name, &[name, "range.csv"]).is_err(), "{name}");
    }
    for name in [
        "remote_control.csv",
        "removable roof.csv",
        "drop_bars.csv",
        "model.csv",
        "delta.csv",
        "badge_delete.add.csv",
    ] {
        assert_eq!(intent::action(name), Ok(Action::Add), "{name}");
        assert_eq!(intent::check(name, Action::Add), Ok(()), "{name}");
    }
}

#[test]
fn every_way_in_looks_at_the_name() {
    let daemon = with_table(setup(), "a x y z");
    let rows = lines("a x w");
    daemon.write("old.withdraw.csv", &rows);
    daemon.write("old_delete.csv", &rows);
    assert_has(
        &daemon.cli(&["add", "kb", "old.withdraw.csv", "--force"]).exits(1),
        &["says `withdraw`"],
    );
    assert_has(&daemon.cli(&["replace", "kb", "old_delete.csv"]).exits(1), &["the word `delete`"]);
    daemon.send("POST", "kb/examples?file=old.withdraw.csv", &rows).refused(422);
    let folder = zip(&[("variants.csv", b"a\nx\ny\nz"), ("old_delete.csv", rows.as_bytes())]);
    assert_has(&daemon.send("POST", "kb/import", folder).refused(422), &["`old_delete.table.csv`"]);
    daemon.write("new.add.csv", &rows);
    daemon.write("new.replcae.csv", &rows);
    assert_has(&daemon.cli(&["replace", "kb", "new.add.csv"]).exits(1), &["says `add`"]);
    assert_has(&daemon.cli(&["add", "kb", "new.replcae.csv"]).exits(1), &["`replcae`"]);

    let titled = "Discontinued combinations\n\na\nx\nw\n";
    assert_has(&daemon.send("POST", "kb/examples", titled).refused(422), &["it is headed"]);
    daemon.post("kb/examples?file=new.add.csv&dry_run", titled);
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().set_name("To delete").unwrap().write_column(0, 0, ["a", "w"]).unwrap();
    assert_has(
        &daemon.send("POST", "kb/examples", workbook.save_to_buffer().unwrap()).refused(422),
        &["`To delete`"],
    );
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x y z"));
}

#[test]
fn an_unknown_or_empty_parameter_is_an_error_on_every_route() {
    let daemon = with_table(setup(), "a x");
    let api = daemon.get("/openapi.json");
    for (route, item) in api["paths"].as_object().unwrap() {
        let path = route.replace("{kb}", "kb").replace("{id}", "1");
        for (method, about) in
            item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters")
        {
            let send =
                |query: &str| daemon.send(&method.to_uppercase(), &format!("{path}?{query}"), "{}");
            assert_has(&send("verison=1").refused(400), &["no parameter `verison`"]);
            let parameters = about["parameters"].as_array().into_iter().flatten();
            for parameter in parameters.filter(|parameter| parameter["in"] == "query") {
                let name = parameter["name"].as_str().unwrap();
                assert_has(&send(&format!("{name}=")).refused(400), &["is empty"]);
            }
        }
    }
    daemon.send("DELETE", "kb?table", "").refused(400);
    assert_has(&daemon.send("DELETE", "kb?dry_run=1", "").refused(400), &["`dry_run`"]);
    daemon.send("POST", "kb/examples?dry_run=true&dry_run=false", lines("a y")).refused(400);
    assert_eq!(daemon.version("kb"), 1);
}

#[test]
fn if_match_names_the_version_that_a_change_is_for() {
    let daemon = with_table(setup(), "a x");
    daemon.send("POST", "kb/examples?stage", lines("a s")).is(202);
    let token = format!("Bearer {}", daemon.token);
    let send = |method, path: &str, tags, body: &[u8]| {
        let headers = [("authorization", token.as_str()), ("if-match", tags)];
        daemon.try_send(method, &format!("/v1/kbs/{path}"), &headers, body).unwrap().status
    };
    let changes: [(_, _, &[u8]); 8] = [
        ("POST", "kb/examples", b"a\ny"),
        ("POST", "kb/import", &zip(&[("variants.csv", b"a\nx\ny")])),
        ("PUT", "kb/schema", b"[attributes.a]"),
        ("PUT", "kb/gold", b"a,expected\nx,legal"),
        ("POST", "kb/rollback", br#"{"version": 1}"#),
        ("POST", "kb/held/1/approve", b""),
        ("POST", "kb/held/1/reject", b""),
        ("DELETE", "kb", b""),
    ];
    for (method, path, body) in changes {
        for tags in ["\"2\"", "W/\"1\"", "\"\""] {
            assert_eq!(send(method, path, tags, body), 412, "{path} {tags}");
        }
    }
    assert_eq!(send("POST", "kb/examples", "\"7\", \"1\"", b"a\ny"), 200);
    assert_eq!(send("POST", "kb/examples", "*", b"a\nz"), 200);
    assert_eq!(send("POST", "new/examples", "*", b"a\nz"), 412);
    assert_eq!(send("POST", "new/examples", "\"0\"", b"a\nz"), 200);
    daemon.write("more.csv", lines("a w"));
    assert_has(
        &daemon.cli(&["add", "kb", "more.csv", "--if-version", "2"]).exits(1),
        &["at version 3"],
    );
    daemon.cli(&["add", "kb", "more.csv", "--if-version", "3"]).exits(0);
}

#[test]
fn an_exit_status_survives_a_closed_pipe() {
    let daemon = with_table(setup(), "a,b x,p y,q");
    daemon.write("all.csv", lines("a,b *,*"));
    let commands: [(&[&str], i32); 7] = [
        (&["check", "kb", "a=x", "b=q"], 1),
        (&["check", "kb", "a=x", "b=p"], 0),
        (&["withdraw", "kb", "all.csv"], 1),
        (&["variants", "kb", "a=z"], 1),
        (&["variants", "kb"], 0),
        (&["query", "kb", "legal(variants, [x, q])"], 1),
        (&["status", "other", "--json"], 2),
    ];
    for (words, code) in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = daemon.command();
        command.args(words).arg("--data").arg(&daemon.data).stdin(Stdio::null());
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{words:?}");
    }
}
