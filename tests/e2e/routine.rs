//! The routine changes that are one step each: `apply`, `add-value`, `rename` and `revert`.

use revisor_harness::{Daemon, wait_for};
use serde_json::json;

use crate::examples::{BIKES, bikes, cli, count, sold};
use crate::{assert_has, import, lines, setup};

const SCHEMA: &str =
    "[attributes.colour]\nvalues = ['red', 'black', 'green']\naliases = { black = ['noir'] }";
const GOLD: &str = "model,colour,expected Tour,noir,legal Tour,green,illegal";

/// With a schema, a gold standard, a prohibition and an exception, at version 3.
fn furnished() -> Daemon {
    let daemon = setup().start();
    import(&daemon, "kb", &[&BIKES[..], &[("schema.toml", SCHEMA), ("gold.csv", GOLD)]].concat())
        .exits(0);
    cli(&daemon, "forbid kb model=Cargo seat=yes colour=black").exits(0);
    daemon.post("kb/examples", sold("black,Tour,S45,yes"));
    daemon
}

fn write_launch(daemon: &Daemon) {
    daemon.write("launch/drive/new.csv", lines("model,motor Race,S45"));
    daemon.write("launch/paint/all.csv", lines("model,colour *,teal"));
    daemon.write("launch/paint/old.withdraw.csv", lines("model,colour City,black"));
    daemon.write("launch/cargo.forbidden.csv", lines("model,colour Cargo,teal"));
    daemon.write("launch/a-sold.csv", sold("teal,Race,S45,no teal,Race,S45,yes"));
    daemon.write("launch/_done/old.csv", "not read");
}

#[test]
fn a_launch_is_one_version_or_none() {
    let daemon = bikes();
    write_launch(&daemon);
    let bad = daemon.write("launch/seat/bad.csv", lines("motor,sead S45,yes"));
    assert_has(&cli(&daemon, "apply kb launch").exits(1), &["seat/bad.csv", "`sead`"]);
    std::fs::remove_file(bad).unwrap();
    assert_eq!(cli(&daemon, "apply kb launch --dry-run --json").json()["examples"]["legal"], 1);
    assert_eq!(daemon.version("kb"), 1);
    cli(&daemon, "apply kb launch --stage").exits(0);
    cli(&daemon, "approve kb 1").exits(0);
    assert_eq!(daemon.version("kb"), 2);
    assert_eq!(count(&daemon, json!({"model": "Race"})), 2);
    assert_eq!(count(&daemon, json!({"model": "Cargo", "colour": "teal"})), 0);
    assert_eq!(cli(&daemon, "apply kb launch --json").json()["changed"], false);
    cli(&daemon, "revert kb 2").exits(0);
    assert_eq!(cli(&daemon, "diff kb 1 3 --json").json()["tables"], json!([]));
}

#[test]
fn a_zip_in_the_inbox_is_one_version_with_or_without_a_folder_around_it() {
    for prefix in ["", "launch/"] {
        let daemon = bikes();
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (path, text) in
            [("drive/new.csv", "model,motor Race,S45"), ("paint/new.csv", "model,colour Race,red")]
        {
            zip.start_file(format!("{prefix}{path}"), zip::write::SimpleFileOptions::default())
                .unwrap();
            std::io::Write::write_all(&mut zip, lines(text).as_bytes()).unwrap();
        }
        daemon.drop_file("kb/race.zip", zip.finish().unwrap().into_inner());
        wait_for("the zip", || daemon.inbox("kb/_done/race.zip").exists());
        assert_eq!(daemon.version("kb"), 2);
        assert_eq!(count(&daemon, json!({"model": "Race"})), 1);
    }
}

#[test]
fn a_new_value_gets_the_rows_prohibitions_and_exceptions_of_its_model() {
    let daemon = furnished();
    cli(&daemon, "add-value kb colour=teal --like noir").exits(0);
    assert_eq!(
        count(&daemon, json!({"colour": "teal"})),
        count(&daemon, json!({"colour": "black"}))
    );
    assert_has(
        &cli(&daemon, "add-value kb colour=Teal --like red").exits(1),
        &["has the value `teal` already"],
    );
    assert_has(
        &cli(&daemon, "add-value kb colour=pink --like rad").exits(1),
        &["did you mean `red`"],
    );
    cli(&daemon, "add-value kb colour=pink --like red").exits(0);
    cli(&daemon, "revert kb 4").exits(0);
    assert_eq!(
        daemon.get("kb/attributes")["attributes"][0]["values"],
        json!(["red", "black", "green", "pink"])
    );
}

#[test]
fn a_rename_reaches_everything_and_history_sees_through_it() {
    let mut daemon = furnished();
    let before = count(&daemon, json!({"colour": "black"}));
    cli(&daemon, "strong-update kb").exits(0);
    assert_eq!(cli(&daemon, "rename kb colour=black graphite --json").json()["lost"], "0");
    cli(&daemon, "rename kb colour finish").exits(0);
    assert_has(&cli(&daemon, "rename kb finish=red Green").exits(1), &["alias"]);
    daemon.post("kb/examples", lines("model,finish Tour,red"));
    for _ in 0..2 {
        assert_eq!(count(&daemon, json!({"finish": "graphite"})), before);
        assert_eq!(daemon.get("kb")["score"]["tp"], 1);
        let diff = cli(&daemon, "diff kb 3 7 --json").json();
        assert_eq!([&diff["gained"], &diff["lost"]], ["3", "0"]);
        assert_eq!(diff["renamed"].as_array().unwrap().len(), 2);
        assert_eq!(diff["tables"].as_array().unwrap().len(), 1);
        assert_eq!(cli(&daemon, "diff kb 7 3 --json").json()["lost"], "3");
        assert_has(&cli(&daemon, "origin kb model=Tour finish=graphite").exits(0), &["version 1"]);
        cli(&daemon, "strong-update kb").exits(0);
        daemon.restart();
    }
    cli(&daemon, "verify").exits(0);
    assert_has(
        &import(&daemon, "kb", &[&BIKES[..], &[("schema.toml", SCHEMA)]].concat()).exits(1),
        &["version 6 (rename"],
    );

    cli(&daemon, "revert kb 5").exits(0);
    assert_eq!(count(&daemon, json!({"finish": "black"})), before);
    cli(&daemon, "revert kb 2").exits(0);
    assert_eq!(count(&daemon, json!({"finish": "black"})), before + 1);
    let back = cli(&daemon, "rollback kb 3 --dry-run --json").json();
    assert_eq!([&back["gained"], &back["lost"]], ["0", "4"]);
}

#[test]
fn a_held_change_cannot_bring_an_old_name_back() {
    let daemon = bikes();
    daemon.send("POST", "kb/examples?stage", lines("model,colour Tour,red")).is(202);
    cli(&daemon, "rename kb colour=red ruby").exits(0);
    assert_has(&cli(&daemon, "approve kb 1").exits(1), &["`red` of `colour` is now `ruby`"]);
}

#[test]
fn a_diff_across_a_new_attribute_tells_what_changed_in_the_others() {
    let daemon = bikes();
    daemon.post("kb/examples", sold("red,Tour,C25,no red,Cargo,C25,no"));
    daemon.post("kb/examples?table=bell&force", lines("model,bell City|Tour,yes|no"));
    let diff = cli(&daemon, "diff kb 2 3 --json").json();
    assert_eq!(diff["attributes_added"], json!(["bell"]));
    assert_eq!([&diff["gained"], &diff["lost"]], ["0", "5"]);
    assert_eq!(count(&daemon, json!({"model": "Tour", "colour": "red"})), 2);
}

#[test]
fn a_revert_that_later_changes_stand_in_the_way_of_is_refused() {
    let daemon = bikes();
    daemon.post("kb/examples", lines("model,colour Tour,red"));
    daemon.post("kb/examples?action=replace&table=paint&force", lines("motor,colour *,red"));
    assert_has(&cli(&daemon, "revert kb 2").exits(1), &["`paint` has changed too much since"]);
    assert_has(&cli(&daemon, "revert kb 9").exits(2), &["versions 1 to 3"]);
}

#[test]
fn a_revert_brings_back_no_value_that_the_schema_has_dropped() {
    let daemon = furnished();
    cli(&daemon, "add-value kb colour=teal --like red").exits(0);
    daemon.post("kb/examples?action=withdraw&force", lines("model,colour City,teal"));
    cli(&daemon, "rollback kb 3").exits(0);
    assert_has(&cli(&daemon, "revert kb 5").exits(1), &["`teal`", "declare it first"]);
}

#[test]
fn reverting_a_rename_that_is_undone_changes_nothing() {
    let daemon = furnished();
    cli(&daemon, "rename kb colour=black noir").exits(0);
    assert_has(&cli(&daemon, "rename kb colour case").exits(1), &["the gold standard"]);
    cli(&daemon, "rollback kb 3").exits(0);
    assert_eq!(cli(&daemon, "revert kb 4 --json").json()["changed"], false);
}
