//! The settings hold for every way in, and are a part of the kb's history.

use revisor_harness::{Daemon, rows_of_text, wait_for};

use super::forms::workbook;
use crate::samples::zip;
use crate::{assert_has, import, setup};

const SCHEMA: &str = "[files.'*.csv']\ntable = 'range'\nignore = ['notes']\nlist = '+'\n";

fn with_settings() -> Daemon {
    let daemon = setup().start();
    let gold = ("gold.csv", "a,b,expected x,p,legal");
    import(
        &daemon,
        "kb",
        &[("schema.toml", SCHEMA), ("one.csv", r"a,b,notes x,p+q, y,c\+\+,"), gold],
    )
    .exits(0);
    daemon
}

#[test]
fn commands_requests_and_the_inbox_read_by_the_schema() {
    let daemon = with_settings();
    daemon.write("two.csv", "a,b,notes\nz,p+q,new\n");
    daemon.cli(&["add", "kb", "two.csv"]).exits(0);
    daemon.post("kb/examples?file=three.csv&action=withdraw", "notes,a,b\n,z,q\n");
    daemon.drop_file("kb/four.csv", "a,b,notes\nw,p+q,\n");
    wait_for("the inbox", || daemon.version("kb") == 4);
    daemon.post("kb/examples?file=five.plain.csv", "a,b\nv,p+q\n");
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p x,q y,c++ z,p w,p w,q v,p+q"));
    daemon.cli(&["forbid", "kb", "a=x", "b=q"]).exits(0);
}

#[test]
fn files_that_replace_one_table_do_so_together() {
    let daemon = with_settings();
    let files =
        zip(&[("a.replace.csv", b"a,b,notes\nx,p+q,\n"), ("b.replace.csv", b"a,b,notes\nz,p,\n")]);
    daemon.post("kb/apply?force=true", files);
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p x,q z,p"));
}

#[test]
fn an_export_reads_back_though_the_settings_fit_its_names() {
    let daemon = with_settings();
    daemon.cli(&["export", "kb", "--out", "out"]).exits(0);
    assert!(daemon.root.path().join("out/range.plain.csv").exists());
    assert_eq!(daemon.cli(&["import", "kb", "out", "--json"]).json()["changed"], false);
}

#[test]
fn settings_have_versions_and_are_not_dropped_in_silence() {
    let daemon = with_settings();
    daemon.send("PUT", "kb/schema", SCHEMA.replace('+', "/")).is(200);
    assert_has(
        &daemon.cli(&["diff", "kb", "1", "2"]).exits(0),
        &["Files with other settings: `*.csv`"],
    );
    assert_has(
        &daemon.send("PUT", "kb/schema", "").is(202).to_string(),
        &["no longer say how to read"],
    );
    daemon.cli(&["revert", "kb", "2"]).exits(0);
    assert_has(&daemon.cli(&["schema", "kb"]).exits(0), &["list = \"+\""]);
}

#[test]
fn a_workbook_changes_the_table_of_each_sheet() {
    let daemon = setup().start();
    let book = |size| {
        workbook(&[
            ("range", &format!("pump,size\nP1,{size}")),
            ("seals", &format!("size,seal\n{size},NBR")),
        ])
    };
    daemon.write("book.xlsx", book("S"));
    daemon.cli(&["import", "kb", "book.xlsx"]).exits(0);
    assert_eq!(daemon.post("kb/examples", book("M"))["variants"], "2");
    let versions = workbook(&[("old", "pump,size\nP1,L"), ("new", "pump,size\nP1,XL")]);
    assert_has(&daemon.send("POST", "kb/examples", versions).refused(422), &["set `sheet`"]);
}

#[test]
fn a_later_export_of_a_shop_need_not_name_every_attribute() {
    let daemon = setup().start();
    let schema = "files.'*'.pairs = [['n1', 'v1'], ['n2', 'v2']]";
    import(
        &daemon,
        "kb",
        &[("schema.toml", schema), ("t.csv", "item,n1,v1,n2,v2 cap,size,S,colour,red")],
    )
    .exits(0);
    daemon.post("kb/examples", "item,n1,v1,n2,v2\nbag,colour,blue,,\n");
    assert_eq!(daemon.rows("kb", ""), rows_of_text("cap,S,red bag,none,blue"));
}

#[test]
fn inspect_prints_a_schema_and_has_a_route() {
    let daemon = setup().start();
    let table = b"a,b\nx,p\n,q\n";
    daemon.write("product/t.csv", table);
    for _ in 0..2 {
        let printed = daemon.cli(&["inspect", "product"]).exits(0);
        assert_eq!(printed.matches("# 2 legal variants.").count(), 1, "{printed}");
        daemon.write("product/schema.toml", printed);
    }
    daemon.cli(&["import", "kb", "product"]).exits(0);
    let inspection = daemon.post("/v1/inspect", zip(&[("t.csv", table)]));
    assert_eq!(inspection["schema"], "[files.\"t.csv\"]\nfill_down = [\"a\"]\n");
}

#[test]
fn the_old_place_of_the_settings_names_the_new() {
    let setup = setup().config("[inbox.dialects.cars]\nseparator = ';'");
    assert_has(
        &setup.cli(&["serve", "--check", "--config", "revisor.toml"]).exits(2),
        &["[files.\"*\"]"],
    );
}

#[test]
fn files_are_read_as_before_when_their_attribute_is_renamed() {
    let daemon = setup().start();
    import(&daemon, "kb", &[("schema.toml", "files.'*'.fill_down = 'a'"), ("t.csv", "a,b x,p ,q")])
        .exits(0);
    daemon.cli(&["rename", "kb", "a", "c"]).exits(0);
    daemon.post("kb/examples", "a,b\ny,p\n,q\n");
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p x,q y,p y,q"));
    daemon.cli(&["rollback", "kb", "1"]).exits(0);
    assert!(!daemon.cli(&["schema", "kb"]).exits(0).contains("rename"));
}
