//! Kills the daemon again and again while clients write and read, and then audits what they were told.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{Daemon, Row, RowSet, Setup, csv, wait_for};

const HEADER: [&str; 3] = ["writer", "slot", "item"];
/// Each HTTP writer fills and empties this many slots, so the table stays small.
const SLOTS: u64 = 24;
const ITEMS: u64 = 5;

/// What the kills hit, and what the audit checked.
#[derive(Debug, Default)]
pub struct Audit {
    pub kills: usize,
    pub during_start: usize,
    /// While a Scryer child ran.
    pub during_check: usize,
    /// Right after a Scryer child ended, when the checkpoint is written.
    pub around_checkpoint: usize,
    /// Between a commit and its reply.
    pub before_reply: usize,
    /// Between the commit of an inbox file and its move.
    pub before_move: usize,
    pub acknowledged: usize,
    pub files: usize,
    pub answers: usize,
    pub strong_updates: usize,
}

/// A change is known by its file's name, `ACTION.WRITER.SLOT.NUMBER.csv`, which also gives its rows.
fn rows(name: &str) -> Vec<Row> {
    let parts: Vec<&str> = name.split('.').collect();
    let slot: u64 = parts[2].parse().unwrap();
    (0..ITEMS)
        .map(|item| {
            vec![parts[1].into(), format!("s{slot}"), format!("i{}", (slot * slot + item * 3) % 17)]
        })
        .collect()
}

#[derive(Default)]
struct Told {
    /// The version that each change was acknowledged with.
    changes: Vec<(String, u64)>,
    /// Each answer to `options`, with the item that was chosen.
    answers: Vec<(String, Value)>,
}

pub fn run(binary: &Path, kills: usize, seed: u64) -> Audit {
    let mut daemon = Setup::new(binary).policy("exceptions = 40").start();
    daemon.post("kb/examples?file=add.first.0.0.csv", csv(&HEADER, rows("add.first.0.0.csv")));
    let mut rng = Rng::with_seed(seed);
    let mut audit = Audit { kills, ..Audit::default() };
    let mut told = Told::default();
    for round in 0..kills {
        if rng.usize(..8) == 0 && round > 0 {
            daemon.kill();
            let mut starting = daemon.spawn();
            std::thread::sleep(Duration::from_micros(rng.u64(..20_000)));
            starting.kill().and_then(|()| starting.wait()).unwrap();
            audit.during_start += 1;
        } else {
            storm(&daemon, round, &mut rng, &mut audit, &mut told);
        }
        daemon.kill();
        let unmoved = waiting(&daemon);
        let logged = daemon.log().len();
        daemon.restart();
        wait_for("the inbox to empty", || waiting(&daemon).is_empty());
        let log = daemon.log();
        audit.before_move += unmoved.iter().filter(|name| !log[logged..].contains(*name)).count();
    }
    check(&daemon, &told, &mut audit);
    audit
}

fn waiting(daemon: &Daemon) -> Vec<String> {
    let entries = std::fs::read_dir(daemon.inbox("kb")).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|name| name.ends_with(".csv"))
        .collect()
}

/// Two HTTP writers, a producer of files and a reader run until the kill.
fn storm(daemon: &Daemon, round: usize, rng: &mut Rng, audit: &mut Audit, told: &mut Told) {
    let is_dead = AtomicBool::new(false);
    let files = audit.files;
    let write = |writer: &str, mut rng: Rng| {
        let mut acknowledged = Vec::new();
        for number in 0.. {
            let action = if rng.usize(..3) == 0 { "withdraw" } else { "add" };
            let name = format!("{action}.{writer}.{}.{round}-{number}.csv", rng.u64(..SLOTS));
            let path = format!("kb/examples?action={action}&force=true&file={name}");
            let Ok(reply) = daemon.attempt("POST", &path, &csv(&HEADER, rows(&name))) else {
                break;
            };
            let receipt = reply.is(200);
            acknowledged.extend(
                (receipt["changed"] == true).then(|| (name, receipt["version"].as_u64().unwrap())),
            );
        }
        acknowledged
    };
    let produce = || {
        let mut dropped = 0;
        while !is_dead.load(Ordering::Relaxed) && dropped < 12 {
            let name = format!("add.inbox.{}.0.csv", files + dropped);
            daemon.drop_file(&format!("kb/{name}"), csv(&HEADER, rows(&name)));
            dropped += 1;
            std::thread::sleep(Duration::from_millis(3));
        }
        dropped
    };
    let read = |mut rng: Rng| {
        let ask = || {
            std::thread::sleep(Duration::from_millis(2));
            let item = format!("i{}", rng.u64(..17));
            let reply = daemon
                .attempt(
                    "POST",
                    "kb/options",
                    json!({ "choices": { "item": item } }).to_string().as_bytes(),
                )
                .ok()?;
            let mut answer = reply.is(200);
            answer["options"]["slot"] = answer["options"]["slot"].as_array().unwrap().len().into();
            Some((item, answer))
        };
        std::iter::from_fn(ask).collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let writers = ["one", "two"]
            .map(|writer| (writer, rng.fork()))
            .map(|(writer, rng)| scope.spawn(move || write(writer, rng)));
        let producer = scope.spawn(produce);
        let reader = scope.spawn({
            let rng = rng.fork();
            move || read(rng)
        });
        if rng.usize(..5) == 0 {
            wait_for("a strong update", || !daemon.children().is_empty());
            while !daemon.children().is_empty() {
                std::thread::yield_now();
            }
            std::thread::sleep(Duration::from_micros(rng.u64(..3_000)));
            audit.around_checkpoint += 1;
        } else {
            std::thread::sleep(Duration::from_micros(rng.u64(1_000..40_000)));
        }
        audit.during_check += usize::from(!daemon.children().is_empty());
        daemon.signal(Signal::KILL);
        is_dead.store(true, Ordering::Relaxed);
        writers.into_iter().for_each(|writer| told.changes.extend(writer.join().unwrap()));
        told.answers.extend(reader.join().unwrap());
        audit.files += producer.join().unwrap();
    });
}

fn check(daemon: &Daemon, told: &Told, audit: &mut Audit) {
    let mut log: Vec<Value> = Vec::new();
    while log.last().is_none_or(|oldest| oldest["version"] != 1) {
        let before =
            log.last().map(|oldest| format!("before={}", oldest["version"])).unwrap_or_default();
        log.extend(
            daemon.get(&format!("kb/versions?{before}"))["versions"].as_array().unwrap().clone(),
        );
    }
    let mut answers: HashMap<u64, Vec<&(String, Value)>> = HashMap::new();
    told.answers.iter().for_each(|told| {
        answers.entry(told.1["version"].as_u64().unwrap()).or_default().push(told)
    });
    let mut legal = RowSet::new();
    let mut version_of = HashMap::new();
    for (version, record) in (1..).zip(log.iter().rev()) {
        assert_eq!(record["version"], version, "the log has a gap");
        if let Some(name) = record["file"].as_str() {
            assert!(version_of.insert(name, version).is_none(), "{name} was applied twice");
            for row in rows(name) {
                assert!(
                    if name.starts_with("add") { legal.insert(row) } else { legal.remove(&row) },
                    "{name} met a torn change"
                );
            }
        }
        assert_eq!(record["variants"], legal.len().to_string(), "version {version} is torn");
        for (item, answer) in answers.remove(&version).unwrap_or_default() {
            let fitting: Vec<&Row> = legal.iter().filter(|row| row[2] == *item).collect();
            let values =
                |column: usize| fitting.iter().map(|row| &row[column]).collect::<BTreeSet<_>>();
            let mut writers = answer["options"]["writer"].clone();
            writers.as_array_mut().unwrap().sort_by_key(Value::to_string);
            let told = (&answer["count"], &writers, &answer["options"]["slot"]);
            assert_eq!(
                told,
                (&json!(fitting.len().to_string()), &json!(values(0)), &json!(values(1).len())),
                "{item} at {version}"
            );
        }
    }
    assert!(answers.is_empty(), "answers named versions that are gone: {:?}", answers.keys());
    for (name, version) in &told.changes {
        assert_eq!(version_of.get(name.as_str()), Some(version), "{name} was acknowledged");
    }
    for number in 0..audit.files {
        // A file that was applied again would have a receipt of no change.
        let name = format!("add.inbox.{number}.0.csv");
        let receipt: Value = serde_json::from_slice(
            &std::fs::read(daemon.inbox(&format!("kb/_done/{name}.receipt.json"))).unwrap(),
        )
        .unwrap();
        assert_eq!(
            (&receipt["added"], &receipt["version"]),
            (&json!(ITEMS.to_string()), &json!(version_of[name.as_str()])),
            "{name}"
        );
    }
    assert_eq!(daemon.rows("kb", ""), legal);
    assert_eq!(daemon.get("/v1/verify")["damage"], json!([]));
    (audit.acknowledged, audit.answers) = (told.changes.len(), told.answers.len());
    audit.strong_updates = log.len() - version_of.len();
    audit.before_reply = version_of.len() - 1 - audit.files - audit.acknowledged;
}
