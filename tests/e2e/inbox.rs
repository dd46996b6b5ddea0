//! Files arrive in every way, and each is applied once, whole and in order.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use revisor_harness::{Daemon, rows_of_text, wait_for};

use crate::{assert_has, import, lines, setup, with_table};

const QUICK: &str = "[inbox]\nrescan = '50ms'\n";

fn note(daemon: &Daemon, path: &str) -> String {
    let (file, _) = path.rsplit_once(".re").unwrap();
    wait_for(file, || daemon.inbox(file).exists());
    fs::read_to_string(daemon.inbox(path)).unwrap()
}

#[test]
fn the_name_of_a_file_and_its_folder_say_what_it_does() {
    let daemon = setup().start();
    import(
        &daemon,
        "kb",
        &[("one.csv", "a,b x|y|z,p"), ("twin.csv", "b,a p,x|y|w"), ("other.csv", "b,c p,1|2")],
    )
    .exits(0);
    daemon.drop_file("kb/one/old.WITHDRAW.csv", lines("a,b z,p"));
    daemon.drop_file("kb/all.replace.jsonl", r#"{"b": "p", "c": [2, 3]}"#);
    assert_has(&note(&daemon, "kb/_done/all.replace.jsonl.receipt.json"), &[r#""version": 3"#]);
    assert_eq!(
        [daemon.rows("kb", "table=one"), daemon.rows("kb", "table=other")],
        [rows_of_text("x,p y,p"), rows_of_text("p,2 p,3")]
    );
    let refused = [
        ("kb/both.csv", "a,b w,p", "match the tables `one`, `twin`"),
        ("kb/none.csv", "b,d p,1", "the nearest is table"),
        ("kb/parts_withdraw.csv", "b,c p,2", "`NAME.withdraw.csv`"),
        ("kb/parts.withdarw.csv", "b,c p,4", "`withdarw`"),
        ("kb/parts.Repalce.csv", "b,c p,4", "`repalce`"),
        ("kb/parts.delete.csv", "b,c p,4", "`delete`"),
        ("kb/notes.pdf", "b,c p,4", "does not end as"),
        ("loose.csv", "b,c p,4", "no kb's folder"),
    ];
    for (path, content, cause) in refused {
        daemon.drop_file(path, lines(content));
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        assert_has(&note(&daemon, &format!("{folder}/_rejected/{name}.reason.txt")), &[cause]);
    }
    daemon.drop_file("kb/othre/new.csv", lines("b,c p,4"));
    assert_has(
        &note(&daemon, "kb/_done/new.csv.receipt.json"),
        &[r#""held": 1"#, "did you mean `other`?"],
    );
    assert_eq!(
        (daemon.version("kb"), daemon.metric(r#"revisor_rejected_total{kb="kb",source="inbox"}"#)),
        (3, Some(7.0))
    );
}

#[test]
fn a_file_is_not_read_while_it_is_open_and_holds_up_no_other() {
    let daemon = with_table(setup().config(QUICK), "a,b x,p");
    fs::create_dir_all(daemon.inbox("kb")).unwrap();
    let mut slow = File::create(daemon.inbox("kb/slow.csv.part")).unwrap();
    slow.write_all(b"a,b\ny,hal").unwrap();
    fs::rename(daemon.inbox("kb/slow.csv.part"), daemon.inbox("kb/slow.csv")).unwrap();
    [".hidden.csv", "~$lock.xlsx", "copy.csv.tmp"]
        .iter()
        .for_each(|name| daemon.drop_file(&format!("kb/{name}"), lines("a,b no,p")));
    daemon.drop_file("kb/later.csv", lines("a,b z,p"));
    wait_for("a long wait", || daemon.metric("revisor_inbox_oldest_seconds") > Some(1.5));
    assert_eq!(
        (daemon.rows("kb", ""), daemon.metric("revisor_inbox_backlog")),
        (rows_of_text("x,p z,p"), Some(1.0))
    );
    slow.write_all(b"f\n").unwrap();
    drop(slow);
    note(&daemon, "kb/_done/slow.csv.receipt.json");
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p z,p y,half"));
}

#[test]
fn a_row_appended_while_a_file_is_applied_is_not_lost() {
    let daemon = setup().config(QUICK).start();
    daemon.drop_file("kb/rows.csv", lines("a,b x,p"));
    wait_for("the check of the first rules", || !daemon.children().is_empty());
    let mut late = File::options().append(true).open(daemon.inbox("kb/rows.csv")).unwrap();
    wait_for("the first rows", || daemon.version("kb") == 1);
    late.write_all(b"y,p\n").unwrap();
    drop(late);
    wait_for("the late row", || daemon.rows("kb", "") == rows_of_text("x,p y,p"));
}

#[test]
fn on_a_share_a_file_must_first_stay_unchanged() {
    let daemon =
        with_table(setup().config(&format!("{QUICK}shared = true\nsettle = '700ms'")), "a,b x,p");
    let started = Instant::now();
    daemon.drop_file("kb/remote.csv", lines("a,b y,p"));
    daemon.get("kb?after=1");
    assert!(started.elapsed() >= Duration::from_millis(700) && daemon.version("kb") == 2);
}

#[test]
fn a_backlog_of_10_000_files_applies_in_order_of_time_and_then_of_name() {
    let mut daemon = with_table(setup(), "a,b x|y|z,p");
    daemon.kill();
    let name = |nth: u64| {
        format!("{:04}-{}.{}.csv", 9999 - nth / 2, nth % 2, ["add", "withdraw"][nth as usize % 2])
    };
    for nth in 0..10_000 {
        daemon.drop_file(&format!("kb/{}", name(nth)), "a,b\nx,q");
        File::open(daemon.inbox(&format!("kb/{}", name(nth))))
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(nth / 2))
            .unwrap();
    }
    daemon.restart();
    (1..=10).for_each(|part| wait_for("the backlog", || daemon.version("kb") > part * 1000));
    let log = daemon.get("kb/versions?limit=10000");
    assert!(
        log["versions"]
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|record| record["file"].as_str().unwrap().to_owned())
            .eq((0..10_000).map(name))
    );
    assert_eq!(fs::read_dir(daemon.data.join("store/blobs")).unwrap().count(), 0);
}

#[test]
fn the_same_content_sent_again_applies_again_even_to_an_inbox_made_anew() {
    let daemon = with_table(setup().config(QUICK), "a,b x|y,p");
    for round in 0..3 {
        daemon.drop_file("kb/same.csv", lines("a,b z,p"));
        wait_for("the file", || {
            daemon.version("kb") == 2 + 2 * round && !daemon.inbox("kb/same.csv").exists()
        });
        daemon.post("kb/examples?action=withdraw", lines("a,b z,p"));
        if round == 1 {
            assert_eq!(
                fs::read_dir(daemon.inbox("kb/_done")).unwrap().count(),
                4,
                "both files and receipts are kept"
            );
            fs::remove_dir_all(daemon.inbox("")).unwrap();
        }
    }
}

#[test]
fn a_file_that_stays_is_applied_once_whatever_touches_it() {
    for config in ["read_only = true", ""] {
        let mut daemon = with_table(setup().config(&format!("{QUICK}{config}")), "a,b x|y,p");
        fs::create_dir_all(daemon.inbox("kb"))
            .and_then(|()| symlink("nowhere", daemon.inbox("kb/_done")))
            .unwrap();
        daemon.drop_file("kb/rows.csv", lines("a,b z,p"));
        daemon.get("kb?after=1");
        daemon.post("kb/examples?action=withdraw", lines("a,b z,p"));
        fs::set_permissions(
            daemon.inbox("kb/rows.csv"),
            std::os::unix::fs::PermissionsExt::from_mode(0o640),
        )
        .unwrap();
        daemon.restart();
        daemon.drop_file("kb/last.csv", lines("a,b last,p"));
        daemon.get("kb?after=3");
        assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p y,p last,p"));
    }
}

#[test]
fn links_cannot_make_the_daemon_read_or_write_outside_the_inbox() {
    let daemon = with_table(setup().config(QUICK), "a,b x,p");
    let outside = daemon.write("outside/private.csv", lines("a,b private,p"));
    fs::create_dir_all(daemon.inbox("kb")).unwrap();
    let link = |target: &Path, name: &str| symlink(target, daemon.inbox(name)).unwrap();
    link(outside.parent().unwrap(), "kb/_done");
    link(outside.parent().unwrap(), "elsewhere");
    link(&outside, "kb/absolute.csv");
    link("../../../outside/private.csv".as_ref(), "kb/relative.csv");
    daemon.drop_file("kb/good.csv", lines("a,b y,p"));
    for name in ["kb/_rejected/absolute.csv", "kb/_rejected/relative.csv", "_rejected/elsewhere"] {
        wait_for(name, || {
            fs::read_to_string(daemon.inbox(&format!("{name}.reason.txt")))
                .is_ok_and(|reason| reason.contains("leads out"))
        });
    }
    wait_for("the failed move", || daemon.log().contains("cannot move a handled file"));
    assert_eq!((daemon.rows("kb", ""), daemon.version("elsewhere")), (rows_of_text("x,p y,p"), 0));
    assert_eq!(fs::read_dir(outside.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn handled_files_are_pruned_by_age_and_a_kb_can_have_its_own_encoding() {
    let daemon = setup().config(&format!("{QUICK}keep = '1s'")).start();
    daemon.send("PUT", "kb/schema", "files.'*'.encoding = 'windows-1250'").is(200);
    daemon.drop_file("kb/rows.csv", b"colour\n\x9elut\xe1");
    note(&daemon, "kb/_done/rows.csv.receipt.json");
    wait_for("the pruning", || fs::read_dir(daemon.inbox("kb/_done")).unwrap().count() == 0);
    assert_eq!(daemon.rows("kb", ""), rows_of_text("žlutá"));
}

/// Appends 40 rows as `>>` does, and so has the file closed nearly all the time.
pub fn append_rows(path: &Path) {
    let rows = (0..40).map(|n| format!("n{n},p\n"));
    for line in std::iter::once("a,b\n".to_owned()).chain(rows) {
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        file.write_all(line.as_bytes()).unwrap();
        drop(file);
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// For a kb that had one row, at version 1.
#[track_caller]
pub fn assert_appended_rows_make_one_version(daemon: &Daemon) {
    daemon.get("kb?after=1");
    assert_eq!(daemon.rows("kb", "version=2").len(), 41);
}

#[test]
fn a_file_that_is_growing_at_the_start_is_read_once_it_is_whole() {
    let mut daemon = with_table(setup().config(QUICK), "a,b x,p");
    daemon.stop();
    fs::create_dir(daemon.inbox("kb")).unwrap();
    let path = daemon.inbox("kb/rows.csv");
    std::thread::scope(|scope| {
        scope.spawn(|| append_rows(&path));
        wait_for("the first rows", || path.metadata().is_ok_and(|file| file.len() > 10));
        daemon.restart();
    });
    assert_appended_rows_make_one_version(&daemon);
}

#[test]
fn a_file_that_grows_behind_a_link_is_read_once_it_is_whole() {
    let daemon = with_table(setup().config(QUICK), "a,b x,p");
    fs::create_dir_all(daemon.inbox("kb/.real")).unwrap();
    symlink(".real/rows.csv", daemon.inbox("kb/rows.csv")).unwrap();
    append_rows(&daemon.inbox("kb/.real/rows.csv"));
    assert_appended_rows_make_one_version(&daemon);
}

/// In the order in which they must apply.
const CONFIG_MAP: [(&str, &str); 4] = [
    ("schema.toml", "[attributes.a]\naliases = { z = ['zed'] }"),
    ("range.replace.csv", "a,b\nx,p\ny,p\nv,p\n"),
    ("launch.csv", "a,b\nzed,p\nw,p\n"),
    ("discontinued.withdraw.csv", "a,b\nw,p\n"),
];

/// Gives the files times that run against their order.
pub fn write_config_map(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for (age, (name, content)) in (0..).zip(CONFIG_MAP) {
        let mut file = File::create(folder.join(name)).unwrap();
        file.write_all(content.as_bytes()).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_mins(age)).unwrap();
    }
}

/// For a kb that had the rows `x,p y,p`, at version 1.
#[track_caller]
pub fn assert_config_map_applies_in_order(daemon: &Daemon) {
    daemon.get("kb?after=1");
    assert_eq!(daemon.get("kb/versions?before=3")["versions"][0]["file"], "schema.toml");
    wait_for("all the files", || daemon.version("kb") == 5);
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p y,p v,p z,p"));
}

#[test]
fn a_config_map_applies_its_schema_first_and_the_rest_by_action() {
    let daemon = with_table(setup().config(QUICK), "a,b x|y,p");
    write_config_map(&daemon.inbox("kb/..2030_01_01"));
    symlink("..2030_01_01", daemon.inbox("kb/..data")).unwrap();
    for (name, _) in CONFIG_MAP.into_iter().rev() {
        symlink(format!("..data/{name}"), daemon.inbox(&format!("kb/{name}"))).unwrap();
    }
    assert_config_map_applies_in_order(&daemon);
}
