//! Many kills, and very many changes.

use std::collections::VecDeque;
use std::fs;
use std::process::Command;

use anyhow::ensure;
use fastrand::Rng;
use revisor_harness::Daemon;
use serde_json::json;

use crate::made_up::Table;
use crate::measure::{binary, median, setup, timed, usage};
use crate::report::{Target, beside, head, head_of_targets, megabytes, target};

pub fn kills(kills: usize, seed: u64) -> anyhow::Result<()> {
    let audit = revisor_harness::kills::run(&binary(), kills, seed);
    head(&["What", "Count"]);
    let lines = [
        ("Kills", audit.kills),
        ("during start-up", audit.during_start),
        ("while Scryer checked a strong update", audit.during_check),
        ("within 3 ms after that check, when its checkpoint is written", audit.around_checkpoint),
        ("Changes that were stored but killed before their reply", audit.before_reply),
        ("Inbox files that were stored but killed before their move", audit.before_move),
        ("Acknowledged changes, all found at their version", audit.acknowledged),
        ("Inbox files, each applied once", audit.files),
        ("Answers, each right for its version", audit.answers),
        ("Strong updates completed", audit.strong_updates),
    ];
    lines.iter().for_each(|(what, count)| println!("| {what} | {count} |"));
    Ok(())
}

fn restart(daemon: &mut Daemon) -> f64 {
    daemon.stop();
    timed(|| daemon.restart()).1
}

/// Rows come and, 300 changes later, go again, so the table keeps its size while its log grows.
pub fn soak(changes: usize) -> anyhow::Result<()> {
    let mut daemon = setup().policy("exceptions = 100\nmin_interval = '1s'").start();
    let table = Table::usual(20_000, 31);
    daemon.post("kb/examples", table.csv());
    let mut rng = Rng::with_seed(32);
    let mut visitors = VecDeque::new();
    let mut memory = Vec::new();
    let mut made = 0;
    while made < changes {
        let (action, row) = if visitors.len() > 150 {
            ("withdraw", visitors.pop_front())
        } else {
            ("add", Some(table.stray(&mut rng)))
        };
        let row = row.expect("there are visitors");
        let receipt = daemon.post(
            &format!("kb/examples?action={action}"),
            table.csv_of(std::slice::from_ref(&row)),
        );
        if receipt["changed"] == true {
            made += 1;
            visitors.extend((action == "add").then(|| row.clone()));
            memory.extend((made % (changes / 100).max(1) == 0).then(|| daemon.memory("VmRSS")));
        }
        let answer = daemon.ask("kb/options", json!({ "option0": format!("val{}", row[0]) }));
        ensure!(
            answer["count"] != "0"
                && receipt["variants"].as_str()
                    == Some(&(table.rows.len() + visitors.len()).to_string()),
            "an answer is wrong"
        );
    }
    let strong = daemon.post("kb/strong-update", "")["updates"]["strong"].clone();
    daemon.cli(&["backup", "backup.jsonl"]).exits(0);
    let backup = daemon.root.path().join("backup.jsonl").metadata()?.len() as f64;
    let store = daemon.metric("revisor_store_size_bytes").unwrap_or(0.0);
    let mut fresh = setup().start();
    fresh.post("kb/examples", daemon.send("GET", "kb/rules?format=csv", "").text);
    // A start's time varies by half, so the first one is repeated on copies of the store as it is now.
    daemon.stop();
    let live = daemon.data.join("store");
    let saved = daemon.data.join("saved");
    fs::rename(&live, &saved)?;
    let mut times = Vec::new();
    for _ in 0..15 {
        usage(Command::new("cp").arg("-a").arg(&saved).arg(&live))?;
        usage(&mut Command::new("sync"))?;
        times.push([timed(|| daemon.restart()).1, restart(&mut daemon), restart(&mut fresh)]);
        daemon.stop();
        fs::remove_dir_all(&live)?;
    }
    let [first, later, anew] = [0, 1, 2].map(|kind| median(times.iter().map(|times| times[kind])));
    let part = |from: usize| {
        median(memory[memory.len() * from / 10..memory.len() * (from + 1) / 10].iter().copied())
    };
    println!("\n{made} changes, as many queries, and {strong} strong updates.");
    head_of_targets();
    target(
        "Memory in the last tenth",
        megabytes(part(9)),
        format!("in the third, {}", megabytes(part(2))),
        part(9) / part(2),
        Target::AtMost(1.2),
    );
    target(
        "The store",
        megabytes(store),
        format!("a backup, {}", megabytes(backup)),
        store / backup,
        Target::AtMost(5.0),
    );
    for (what, seconds) in [("The first restart", first), ("Later restarts", later)] {
        beside(what, seconds, ("a fresh store", anew), 2.0);
    }
    Ok(())
}
