//! Backups, damage, power cuts and formats.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use revisor_harness::{Daemon, Setup, rows_of_text, run};
use serde_json::{Value, json};

use crate::{assert_has, import, lines, repository, setup, with_table};

/// A little of everything that a store can hold.
pub fn furnished(setup: Setup) -> Daemon {
    let daemon = setup.start();
    let files = [
        ("schema.toml", "[attributes.c]\nvalues = ['1', '2']"),
        ("one.csv", "a,b x|y,p|q"),
        ("two.csv", "b,c p,1 q,*"),
        ("gold.csv", "a,c,expected x,2,legal"),
    ];
    import(&daemon, "kb", &files).exits(0);
    daemon.post("kb/examples", lines("a,b z,p"));
    daemon.post("kb/strong-update", "");
    daemon.post("kb/examples?action=withdraw", lines("a,b y,q"));
    daemon.post("kb/examples", lines("a,b Žlutá,q"));
    daemon.send("POST", "kb/examples?table=three", lines("a x")).is(202);
    daemon.post("kb/pause", "");
    daemon
}

#[track_caller]
pub fn assert_furnished(daemon: &Daemon) {
    let status = daemon.get("kb");
    assert_eq!(
        [&status["version"], &status["variants"], &status["held"], &status["score"]["tp"]],
        [&json!(5), &json!("7"), &json!(1), &json!(1)]
    );
    assert_eq!(
        (&status["updates"], &status["policy"]["paused"]),
        (&json!({"weak": 3, "strong": 1}), &json!(true))
    );
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p x,q y,p z,p Žlutá,q"));
    assert_eq!(daemon.rows("kb", "version=2"), rows_of_text("x,p x,q y,p y,q z,p"));
    assert_eq!(daemon.post("kb/held/1/approve", "")["variants"], "3");
    daemon.cli(&["verify"]).exits(0);
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    run(std::process::Command::new("cp").arg("-rT").arg(from).arg(to)).exits(0);
}

#[test]
fn a_backup_made_while_serving_restores_everything_under_a_new_epoch() {
    let mut daemon = furnished(setup());
    let restored = setup();
    let path = restored.root.path().join("backup.jsonl");
    let written = daemon.cli(&["backup", path.to_str().unwrap(), "--json"]).json();
    assert_eq!(written["records"], daemon.get("/v1/verify")["records"]);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [
            mode(&path),
            mode(&daemon.data.join("store")),
            mode(&daemon.data.join("token")),
            mode(&daemon.data.join("read-token"))
        ],
        [0o600, 0o700, 0o600, 0o600]
    );
    assert_has(&daemon.cli(&["restore", path.to_str().unwrap()]).exits(2), &["empty data folder"]);
    let whole = fs::read_to_string(&path).unwrap();
    for (spoiled, cause) in [
        (whole.replace("Žlutá", "Modrá"), "hash"),
        (whole.lines().take(5).collect::<Vec<_>>().join("\n"), "cut short"),
    ] {
        restored.write("spoiled.jsonl", spoiled);
        assert_has(&restored.cli(&["verify", "spoiled.jsonl"]).exits(1), &[cause]);
        assert_has(&restored.cli(&["restore", "spoiled.jsonl"]).exits(2), &[cause]);
    }
    restored.cli(&["restore", "backup.jsonl"]).exits(0);
    let restored = restored.start();
    assert_ne!(restored.get("kb")["epoch"], daemon.get("kb")["epoch"]);
    assert_furnished(&restored);
    daemon.stop();
    daemon.cli(&["backup", "offline.jsonl"]).exits(0);
    assert_eq!(
        fs::read_to_string(daemon.root.path().join("offline.jsonl")).unwrap().lines().count(),
        whole.lines().count()
    );
}

#[test]
fn an_offline_backup_has_what_the_daemon_has_and_writes_nothing_to_the_store() {
    let mut daemon = furnished(setup());
    let store = daemon.data.join("store");
    let files = || {
        let paths = fs::read_dir(&store).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).ok())).collect::<BTreeMap<_, _>>()
    };
    // The first line has the time, and the last a hash that covers it.
    let records = |backup: String| -> Vec<String> {
        backup.lines().filter(|line| line.starts_with(r#"{"record""#)).map(str::to_owned).collect()
    };
    for round in 0..3 {
        for n in 0..200 {
            daemon.post("other/examples", format!("a,b\nr{round}n{n},p"));
        }
        let online = records(daemon.send("GET", "/v1/backup", "").text);
        daemon.kill();
        let before = files();
        daemon.cli(&["backup", "offline.jsonl"]).exits(0);
        daemon.cli(&["verify"]).exits(0);
        assert!(files() == before);
        let offline = fs::read_to_string(daemon.root.path().join("offline.jsonl")).unwrap();
        assert_eq!(records(offline), online);
        daemon.restart();
    }
}

#[test]
fn a_backup_is_verified_without_a_temporary_folder() {
    let backup = repository("tests/fixtures/format-1/backup.jsonl");
    let verdict = run(setup().command().arg("verify").arg(backup).env("TMPDIR", "/dev/null"));
    assert_has(&verdict.exits(0), &["5 versions", "All are sound"]);
}

#[test]
fn a_store_without_room_serves_all_that_it_has_and_refuses_changes() {
    let mut daemon = furnished(setup());
    daemon.stop();
    let roomy = fs::read_to_string(daemon.root.path().join("revisor.toml")).unwrap();
    daemon.write("revisor.toml", format!("{roomy}limits.reserve = '1000 PB'"));
    daemon.restart();
    assert_serves_read_only(&daemon);
    daemon.stop();
    daemon.write("revisor.toml", roomy);
    daemon.restart();
    assert_furnished(&daemon);
}

/// For a daemon that is [`furnished`].
#[track_caller]
pub fn assert_serves_read_only(daemon: &Daemon) {
    assert_eq!(daemon.metric("revisor_store_writable"), Some(0.0));
    assert_has(&daemon.cli(&["status"]).exits(0), &["Changes are refused"]);
    assert_eq!(daemon.rows("kb", ""), rows_of_text("x,p x,q y,p z,p Žlutá,q"));
    assert_eq!(daemon.rows("kb", "version=2"), rows_of_text("x,p x,q y,p y,q z,p"));
    assert_has(&daemon.cli(&["held", "kb"]).exits(0), &["three"]);
    daemon.cli(&["log", "kb"]).exits(0);
    daemon.cli(&["backup", "online.jsonl"]).exits(0);
    daemon.cli(&["verify"]).exits(0);
    let refusal = daemon.send("POST", "kb/examples", lines("a,b refused,p"));
    assert_eq!(refusal.is(503)["code"], "store_failed");
}

#[test]
fn backups_are_whole_while_changes_stream_in() {
    let daemon = with_table(setup().policy("exceptions = 20"), "a,b x,p");
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (0..400).for_each(|n| _ = daemon.post("kb/examples", format!("a,b\nn{n},p")))
        });
        while !writer.is_finished() {
            daemon.cli(&["backup", "backup.jsonl"]).exits(0);
            daemon.cli(&["verify", "backup.jsonl"]).exits(0);
        }
    });
}

#[test]
fn the_store_and_the_backup_of_format_1_open_whole() {
    let from_store = setup();
    let from_backup = setup();
    copy_folder(&repository("tests/fixtures/format-1/store"), &from_store.data.join("store"));
    assert_furnished(&from_store.start());
    from_backup
        .cli(&["restore", repository("tests/fixtures/format-1/backup.jsonl").to_str().unwrap()])
        .exits(0);
    assert_furnished(&from_backup.start());
}

#[test]
fn a_store_of_an_unknown_format_is_refused_untouched() {
    let setup = setup();
    let files = [("data/store/FORMAT", "revisor store 3\n"), ("data/store/db", "something newer")]
        .map(|(name, text)| (setup.write(name, text), text));
    for command in ["serve", "verify"] {
        assert_has(&setup.cli(&[command]).exits(2), &["not a store of format 1 or 2"]);
    }
    assert!(
        files.iter().all(|(path, text)| fs::read_to_string(path).unwrap() == *text)
            && fs::read_dir(setup.data.join("store")).unwrap().count() == 2
    );
}

#[test]
fn a_damaged_record_is_named_and_never_served_and_other_kbs_serve_on() {
    let mut daemon = with_table(setup(), "a,b x,p");
    daemon.post("kb/examples", lines("a,b y,p"));
    daemon.post("other/examples", lines("a,b x,p"));
    daemon.stop();
    let db = sled::open(daemon.data.join("store")).unwrap();
    let (key, value) = db.scan_prefix("vkb\0").next_back().unwrap().unwrap();
    let mut value = value.to_vec();
    *value.last_mut().unwrap() ^= 1;
    db.insert(key, value).and_then(|_| db.flush()).unwrap();
    drop(db);
    let named = "version 2 of kb `kb`: its checksum does not match";
    assert_has(&daemon.cli(&["verify"]).exits(1), &[named]);
    daemon.restart();
    assert_has(&daemon.send("POST", "kb/options", "").refused(503), &[named]);
    daemon.send("POST", "kb/examples", lines("a,b z,p")).refused(503);
    assert_eq!((daemon.version("other"), daemon.metric("revisor_damaged_kbs")), (1, Some(1.0)));
    daemon.cli(&["backup", "backup.jsonl"]).exits(2);
    assert!(!daemon.root.path().join("backup.jsonl").exists());
}

#[test]
fn commits_that_sled_drops_after_damage_in_its_log_are_missed() {
    let mut daemon = with_table(setup(), "a,b x,p");
    let db = daemon.data.join("store/db");
    let epoch = daemon.get("kb")["epoch"].take();
    let early = fs::read(&db).unwrap();
    (0..20).for_each(|n| _ = daemon.post("kb/examples", format!("a,b\nn{n},p")));
    daemon.kill();
    let mut bytes = fs::read(&db).unwrap();
    let later = bytes.iter().zip(&early).position(|(a, b)| a != b).unwrap_or(early.len());
    bytes[later + 300] ^= 0xff;
    fs::write(&db, bytes).unwrap();
    assert_has(
        &daemon.cli(&["serve", "--listen", "127.0.0.1:0"]).exits(2),
        &["commits are gone", "restore a backup"],
    );
    fs::remove_file(daemon.data.join("store/commits")).unwrap();
    daemon.restart();
    assert_ne!(daemon.get("kb")["epoch"], epoch, "version numbers will recur");
}

#[test]
fn a_snapshot_that_a_kill_left_half_written_does_not_stop_the_start() {
    let mut daemon = furnished(setup());
    for written in [0, 5, 4096] {
        daemon.kill();
        fs::write(daemon.data.join("store/snap.00000000FFFFFFFF.generating"), vec![7; written])
            .unwrap();
        daemon.restart();
    }
    assert_furnished(&daemon);
}

/// Each reply finds the files synced. A cut during the next commit keeps any of the pages that it wrote.
#[test]
fn a_store_cut_back_to_what_was_synced_opens_whole() {
    let daemon = with_table(setup(), "a,b x,p");
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..12 {
        let cut = setup();
        let version = daemon.version("kb");
        copy_folder(&daemon.data.join("store"), &cut.data.join("store"));
        let rows: String = (0..[1, 3000, 40_000][round % 3])
            .map(|_| format!("\nr{round},{}", rng.u32(..50_000)))
            .collect();
        daemon.post("kb/examples", format!("a,b{rows}"));
        let mut image = fs::read(cut.data.join("store/db")).unwrap();
        let later = fs::read(daemon.data.join("store/db")).unwrap();
        image.resize(image.len().max(later.len()), 0);
        let kept = [0.0, 0.5, 0.97, 1.0][round / 3];
        image
            .chunks_mut(4096)
            .zip(later.chunks(4096))
            .filter(|_| rng.f64() < kept)
            .for_each(|(old, new)| old[..new.len()].copy_from_slice(new));
        fs::write(cut.data.join("store/db"), image).unwrap();
        let offline = cut.cli(&["verify", "--json"]).json();
        let cut = cut.start();
        assert_eq!(offline, cut.get("/v1/verify"), "the files read alike with and without sled");
        let found = cut.version("kb");
        assert!(found == version || found == version + 1, "{found} after {version}");
        assert_eq!(cut.rows("kb", ""), daemon.rows("kb", &format!("version={found}")));
        cut.cli(&["verify"]).exits(0);
    }
    assert_eq!(
        fs::read_dir(daemon.data.join("store/blobs")).unwrap().count(),
        0,
        "sled never syncs a blob"
    );
}

#[test]
fn checkpoints_share_unchanged_tables_and_thin_out_with_age() {
    let daemon = setup().start();
    import(&daemon, "kb", &[("one.csv", "a,b x,p"), ("two.csv", "b,c p,1")]).exits(0);
    for n in 0..300 {
        (n % 100 == 0).then(|| daemon.post("kb/examples", format!("a,b\nn{n},p")));
        daemon.post("kb/strong-update", "");
    }
    let lines: Vec<Value> = daemon
        .send("GET", "/v1/backup", "")
        .text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let count =
        |kind: &str| lines.iter().filter(|line| line["record"]["key"]["kind"] == kind).count();
    assert!(
        count("version") == 304 && count("checkpoint") < 32 && count("piece") <= 7,
        "{} {}",
        count("checkpoint"),
        count("piece")
    );
    assert_eq!(
        [2, 102, 103, 304].map(|version| daemon.rows("kb", &format!("version={version}")).len()),
        [2, 2, 3, 4]
    );
}
