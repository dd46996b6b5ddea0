//! Stores that the release of format 1 wrote, and records that only a later release could write.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use revisor::store::{Kind, Record};
use revisor_harness::{Daemon, Setup, rows_of_text, run, wait_for};
use serde_json::{Value, json};

use crate::store::{assert_furnished, assert_serves_read_only, copy_folder, furnished};
use crate::{assert_has, repository, setup};

const FORMAT_1: &str = "revisor store 1\n";
const MIGRATING: &str = "revisor store 1 to 2\n";
pub const FORMAT_2: &str = "revisor store 2\n";
const LONG_CONFIG: &str = "[inbox]\nread_only = true\nsettle = '10ms'\nrescan = '20ms'";

/// With the store of a daemon that is [`furnished`].
pub fn of_format_1(setup: Setup) -> Setup {
    copy_folder(&repository("tests/fixtures/format-1/store"), &setup.data.join("store"));
    fs::set_permissions(setup.data.join("store"), fs::Permissions::from_mode(0o700)).unwrap();
    setup
}

/// With 740 versions in two kbs, thinned checkpoints, held changes and handled inbox files. Its
/// `expected.json` has what the release that wrote it answered.
pub fn long_history() -> Setup {
    let setup = setup().config(LONG_CONFIG);
    let archive = repository("tests/fixtures/format-1-long.tar.gz");
    run(Command::new("tar").arg("xzf").arg(archive).current_dir(setup.root.path())).exits(0);
    setup
}

pub fn marker(setup: &Setup) -> String {
    fs::read_to_string(setup.data.join("store/FORMAT")).unwrap()
}

fn commits(setup: &Setup) -> u64 {
    fs::read_to_string(setup.data.join("store/commits")).unwrap().trim().parse().unwrap()
}

fn store_files(setup: &Setup) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(setup.data.join("store")).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

/// The lines of an offline backup that are records.
fn backed_up(setup: &Setup) -> Vec<String> {
    setup.cli(&["backup", "offline.jsonl"]).exits(0);
    let backup = fs::read_to_string(setup.root.path().join("offline.jsonl")).unwrap();
    backup.lines().filter(|line| line.starts_with(r#"{"record""#)).map(str::to_owned).collect()
}

/// The formats that the records in sled have. No daemon may run.
fn formats(setup: &Setup) -> Vec<u8> {
    let db = sled::open(setup.data.join("store")).unwrap();
    let first_chunks = db.iter().map(Result::unwrap).filter(|(key, _)| key.ends_with(&[0; 4]));
    let mut formats: Vec<u8> = first_chunks.map(|(_, chunk)| chunk[0]).collect();
    formats.sort_unstable();
    formats.dedup();
    formats
}

#[track_caller]
pub fn assert_has_long_history(daemon: &Daemon) {
    let expected = fs::read(daemon.root.path().join("expected.json")).unwrap();
    let expected: BTreeMap<String, Value> = serde_json::from_slice(&expected).unwrap();
    for (kb, facts) in expected {
        let status = daemon.get(&kb);
        for (field, fact) in facts["status"].as_object().unwrap() {
            assert_eq!(&status[field], fact, "{field} of {kb}");
        }
        assert_eq!(status["policy"]["paused"], facts["paused"]);
        assert!(daemon.get(&format!("{kb}/versions"))["versions"] == facts["versions"]);
        for (version, rows) in facts["rows"].as_object().unwrap() {
            let found = daemon.rows(&kb, &format!("version={version}"));
            assert_eq!(found, rows_of_text(rows.as_str().unwrap()));
        }
        let held = daemon.get(&format!("{kb}/held"))["held"].take();
        for (place, facts) in facts["held"].as_array().unwrap().iter().enumerate() {
            for (field, fact) in facts.as_object().unwrap() {
                assert_eq!(&held[place][field], fact, "{field} of a held change of {kb}");
            }
        }
    }
    assert_eq!(daemon.get("/v1/verify")["damage"], json!([]));
}

#[test]
fn a_migration_keeps_every_version_hold_pause_and_inbox_record() {
    let mut daemon = long_history().start();
    assert_eq!(marker(&daemon), FORMAT_2);
    assert_has_long_history(&daemon);
    // Two older files lie before it. One was rejected, and the row of the other has been withdrawn.
    daemon.drop_file("kb/later.csv", "a,b\nlater,p");
    wait_for("the new file", || daemon.rows("kb", "").is_superset(&rows_of_text("later,p")));
    assert_eq!(daemon.version("kb"), 738);
    assert_eq!(daemon.get("kb")["rejected"], json!([]));
    assert_eq!(daemon.post("other/held/1/approve", "")["variants"], "1");
    daemon.stop();
    assert_eq!(formats(&daemon), [2]);
}

#[test]
fn a_migration_that_is_killed_at_any_point_loses_nothing() {
    let whole = long_history();
    let records = backed_up(&whole);
    let before = commits(&whole);
    let started = Instant::now();
    let whole = whole.start();
    let duration = started.elapsed();
    let steps = commits(&whole) - before;
    assert!(steps > 3, "it takes several commits");

    let mut rng = fastrand::Rng::with_seed(1);
    let mut cut_off = 0;
    for round in 0..3 * (steps + 1) {
        let setup = long_history();
        // The first kill follows a chosen commit, and the next ones meet the start that resumes.
        for attempt in 0..3 {
            let mut child = setup.spawn();
            if attempt == 0 {
                let is_reached = || {
                    marker(&setup) != FORMAT_1 && commits(&setup) >= before + round % (steps + 1)
                };
                wait_for("a commit of the migration", is_reached);
                std::thread::sleep(Duration::from_micros(rng.u64(..2000)));
            } else {
                std::thread::sleep(duration.mul_f64(rng.f64() / 2.0));
            }
            child.kill().unwrap();
            child.wait().unwrap();
            cut_off += u64::from(marker(&setup) == MIGRATING);
        }
        assert!(backed_up(&setup) == records, "round {round}");
        let mut daemon = setup.start();
        assert_eq!(marker(&daemon), FORMAT_2);
        assert_has_long_history(&daemon);
        daemon.kill();
        assert_eq!(formats(&daemon), [2]);
    }
    assert!(cut_off >= steps, "only {cut_off} kills met a migration");
}

#[test]
fn a_strong_update_of_format_1_gets_the_rules_of_its_checkpoint() {
    let restored = setup();
    let backup = repository("tests/fixtures/format-1/backup.jsonl");
    restored.cli(&["restore", backup.to_str().unwrap()]).exits(0);
    assert_eq!(formats(&restored), [2]);
    for setup in [of_format_1(setup()), restored] {
        let entry = setup.start().get("kb/log?before=4&limit=1")[0].take();
        assert_eq!(entry["format"], 2);
        assert_eq!(entry["record"]["origin"], json!({"source": "cli"}));
        assert_eq!(
            entry["content"]["rules"][0]["induce"]["rules"],
            json!([[["x", "y"], ["p", "q"]], [["x", "y", "z"], ["p"]]])
        );
    }
}

#[test]
fn a_store_of_format_1_is_read_untouched_until_it_can_be_written() {
    let setup = of_format_1(setup().config("limits.reserve = '1000 PB'"));
    let files = store_files(&setup);
    setup.cli(&["verify"]).exits(0);
    setup.cli(&["backup", "offline.jsonl"]).exits(0);
    setup.cli(&["verify", "offline.jsonl"]).exits(0);
    let mut daemon = setup.start();
    assert_serves_read_only(&daemon);
    daemon.stop();
    assert!(store_files(&daemon) == files);

    daemon.write("revisor.toml", "policy = 'policy.toml'\nlisten = '127.0.0.1:0'");
    daemon.restart();
    assert_eq!(marker(&daemon), FORMAT_2);
    assert_furnished(&daemon);
}

#[test]
fn a_damaged_record_of_format_1_is_still_named_after_the_migration() {
    let setup = long_history();
    let db = sled::open(setup.data.join("store")).unwrap();
    let (key, value) = db.scan_prefix("vother\0").next_back().unwrap().unwrap();
    let mut value = value.to_vec();
    *value.last_mut().unwrap() ^= 1;
    db.insert(key, value).unwrap();
    db.flush().unwrap();
    drop(db);
    let daemon = setup.start();
    assert_eq!(marker(&daemon), FORMAT_2);
    assert_eq!(daemon.version("kb"), 737);
    assert_has(
        &daemon.cli(&["verify"]).exits(1),
        &["version 3 of kb `other`: its checksum does not match"],
    );
}

/// Changes the first `from` in a backup, and gives it the hash that then fits.
fn altered(backup: &str, from: &str, to: &str) -> String {
    assert_has(backup, &[from]);
    let body = backup[..backup.rfind(r#"{"end""#).unwrap()].replacen(from, to, 1);
    let end = json!({"end": {"blake3": blake3::hash(body.as_bytes()).to_string()}});
    format!("{body}{end}\n")
}

#[test]
fn a_backup_with_an_unknown_format_kind_or_field_or_with_wrong_rules_is_refused() {
    let backup = furnished(setup()).send("GET", "/v1/backup", "").text;
    let setup = setup();
    for (from, to, cause) in [
        (r#"{"format":2,"time""#, r#"{"format":3,"time""#, "it has format 3"),
        (r#"{"format":2,"record""#, r#"{"format":3,"record""#, "it has format 3"),
        (r#""kind":"waiting""#, r#""kind":"token""#, "unknown variant `token`"),
        (r#""revise":"#, r#""forbid":"#, "unknown variant `forbid`"),
        (r#""origin":{"#, r#""origin":{"author":"x","#, "unknown field `author`"),
        (r#""content":{"#, r#""content":{"groups":[],"#, "unknown field `groups`"),
        (r#""ledger":{"#, r#""ledger":{"debt":1,"#, "unknown field `debt`"),
        (r#""preview":{"#, r#""preview":{"risk":1,"#, "unknown field `risk`"),
        (
            r#""induce":{"name":"one","columns":["a","b"]"#,
            r#""induce":{"name":"one","columns":["b","a"]"#,
            "its rules do not allow the rows",
        ),
    ] {
        setup.write("altered.jsonl", altered(&backup, from, to));
        assert_has(&setup.cli(&["verify", "altered.jsonl"]).exits(1), &[cause]);
        assert_has(&setup.cli(&["restore", "altered.jsonl"]).exits(2), &[cause]);
    }
}

#[test]
fn a_store_with_a_record_of_an_unknown_kind_is_refused() {
    let mut daemon = furnished(setup());
    daemon.stop();
    let db = sled::open(daemon.data.join("store")).unwrap();
    let record = Record::of_json(Kind::Head.of("kb", 0), b"{}");
    db.insert(b"tkb\0\0\0\0\0\0\0\0\0\0\0\0\0\0", record.bytes).unwrap();
    db.flush().unwrap();
    drop(db);
    let cause = "is of no kind that this revisor knows";
    assert_has(&daemon.cli(&["verify"]).exits(1), &[cause]);
    assert_has(&daemon.cli(&["backup", "backup.jsonl"]).exits(2), &[cause]);
    assert_has(&daemon.cli(&["serve", "--listen", "127.0.0.1:0"]).exits(2), &[cause]);
}
