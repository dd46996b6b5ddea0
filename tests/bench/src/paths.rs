//! Every command, as a whole process against a daemon, on made-up products of three sizes.

use std::collections::BTreeMap;

use fastrand::Rng;
use revisor_harness::{Daemon, csv, wait_for};
use revisor_rules::induce::Effort;
use revisor_rules::plan::Plan;

use crate::inputs::{induced, read_product};
use crate::made_up::{self, Table, absent_row};
use crate::measure::{median_time, setup, timed};
use crate::report::{head, time};

/// By the order of the lines: a label, and a cell for each size.
#[derive(Default)]
struct Sheet {
    lines: BTreeMap<usize, (String, Vec<String>)>,
    next: usize,
}

impl Sheet {
    fn note(&mut self, label: &str, cell: String) {
        self.lines.entry(self.next).or_insert_with(|| (label.to_owned(), Vec::new())).1.push(cell);
        self.next += 1;
    }

    /// A command that changes nothing runs three times.
    fn command(&mut self, daemon: &Daemon, label: &str, runs: usize, words: &[&str]) {
        let run = || {
            let ran = daemon.cli(words);
            assert!(ran.code < 2, "{words:?}: {}", ran.err);
        };
        self.note(label, time(median_time(runs, run)));
    }

    fn print(&self, titles: &[&str]) {
        head(titles);
        self.lines
            .values()
            .for_each(|(label, cells)| println!("| {label} | {} |", cells.join(" | ")));
    }
}

pub fn run() -> anyhow::Result<()> {
    let mut products = Sheet::default();
    let mut tables = Sheet::default();
    let mut fleets = Sheet::default();
    for (options, models) in [(10, 6), (100, 20), (300, 70)] {
        commands(&mut products, made_up::product(options, models, 61))?;
    }
    products.print(&["A product of", "10 tables", "100 tables", "300 tables"]);
    for rows in [1_000, 100_000, 1_000_000] {
        commands(&mut tables, vec![("table.csv".into(), Table::usual(rows, 62).csv())])?;
    }
    tables.print(&["One table of", "1,000 rows", "100,000 rows", "1,000,000 rows"]);
    let mut extremes = Sheet::default();
    for count in [500, 5_000] {
        commands(&mut extremes, made_up::small_tables(count, 67))?;
    }
    for count in [50_000, 500_000] {
        commands(&mut extremes, vec![("parts.csv".into(), made_up::parts(count, 68))])?;
    }
    extremes.print(&[
        "Up to the limits",
        "500 tables",
        "5,000 tables",
        "50,000 values",
        "500,000 values",
    ]);
    for kbs in [1, 10, 100] {
        fleet(&mut fleets, kbs);
    }
    fleets.print(&["A daemon with", "1 kb", "10 kbs", "100 kbs"]);
    Ok(())
}

fn commands(sheet: &mut Sheet, files: Vec<(String, Vec<u8>)>) -> anyhow::Result<()> {
    let mut daemon = setup().start();
    let mut rng = Rng::with_seed(63);
    files.iter().for_each(|(name, content)| _ = daemon.write(&format!("product/{name}"), content));
    let kb = induced(read_product(&daemon.root.path().join("product"))?, Effort::Default)?;
    let (plan, compile) = timed(|| Plan::of(&kb));
    let plan = plan?;
    let whole = revisor_rules::Choices::none(&kb);
    sheet.next = 0;
    sheet.note("Rows", kb.tables().map(|table| table.rows().count()).sum::<usize>().to_string());
    let digits = plan.count().to_string();
    sheet.note("Variants", format!("{}.{}e{}", &digits[..1], &digits[1..2], digits.len() - 1));
    sheet.note("Library: compile", time(compile));
    let questions = made_up::consultations(&kb, &plan, 201, 64);
    sheet.note(
        "Library: options",
        time(crate::measure::median(
            questions.iter().map(|choices| timed(|| plan.options(&kb, choices)).1),
        )),
    );
    sheet.command(&daemon, "`import`, with both checks", 1, &["import", "kb", "product"]);
    sheet.command(&daemon, "`import` again, unchanged", 3, &["import", "kb", "product"]);
    let mut bodies = questions.iter().map(|choices| made_up::json_of(&kb, choices));
    sheet.note(
        "HTTP: options",
        time(median_time(201, || {
            daemon.ask("kb/options", bodies.next().expect("there are as many"))
        })),
    );
    let (table, header, row) = absent_row(&kb, &mut rng);
    daemon.write("row.csv", csv(&header, [&row]));
    sheet.command(&daemon, "`add` one row", 1, &["add", "kb", "row.csv", "--table", &table]);
    let (other, other_header, other_row) = absent_row(&kb, &mut rng);
    // A file that is there before its folder is watched must rest first.
    std::fs::create_dir_all(daemon.inbox(&format!("kb/{other}")))?;
    std::thread::sleep(std::time::Duration::from_millis(200));
    let through_inbox = || {
        daemon.drop_file(&format!("kb/{other}/row.csv"), csv(&other_header, [&other_row]));
        daemon.get("kb?after=2")
    };
    sheet.note("Inbox: one row", time(median_time(1, through_inbox)));
    sheet.command(&daemon, "`strong-update`", 1, &["strong-update", "kb"]);
    let pairs: Vec<String> =
        header.iter().zip(&row).map(|(name, value)| format!("{name}={value}")).collect();
    let with = |words: &[&'static str], pairs: &'_ [String]| {
        words.iter().map(|word| word.to_string()).chain(pairs.iter().cloned()).collect::<Vec<_>>()
    };
    let variant: Vec<String> = plan
        .complete(&kb, &whole)
        .iter()
        .flat_map(|variant| {
            variant.spelled(&kb).map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>()
        })
        .collect();
    let random = |id: &revisor_rules::AttributeId| {
        format!(
            "{}={}",
            kb.attribute(*id).name(),
            kb.attribute(*id)
                .text(*rng.choice(kb.attribute(*id).ordered()).expect("it has values"))
        )
    };
    let clash: Vec<String> = kb.questions().iter().take(10).map(random).collect();
    for (label, words) in [
        ("`origin`", with(&["origin", "kb"], &pairs)),
        ("`check`", with(&["check", "kb"], &variant)),
        ("`explain`, 10 choices", with(&["explain", "kb"], &clash)),
    ] {
        sheet.command(&daemon, label, 3, &words.iter().map(String::as_str).collect::<Vec<_>>());
    }
    sheet.command(
        &daemon,
        "`withdraw` one row",
        1,
        &["withdraw", "kb", "row.csv", "--table", &table, "--force"],
    );
    for line in [
        "status kb",
        "variants kb",
        "log kb",
        "export kb",
        "export kb --version 1",
        "diff kb 1 4",
        "lint kb",
        "review kb",
        "backup backup.jsonl",
        "verify",
    ] {
        sheet.command(
            &daemon,
            &format!("`{}`", line.replace(" kb", "")),
            if line.starts_with("review") { 1 } else { 3 },
            &line.split(' ').collect::<Vec<_>>(),
        );
    }
    sheet.command(&daemon, "`rollback`", 1, &["rollback", "kb", "1"]);
    daemon.kill();
    sheet.note("Start-up", time(timed(|| daemon.restart()).1));
    Ok(())
}

fn fleet(sheet: &mut Sheet, kbs: usize) {
    let mut daemon = setup().start();
    let table = Table::usual(2_000, 65);
    let mut rng = Rng::with_seed(66);
    for kb in 0..kbs {
        daemon.post(&format!("kb{kb}/examples"), table.csv());
    }
    sheet.next = 0;
    sheet.note("`/metrics`", time(median_time(11, || daemon.send("GET", "/metrics", ""))));
    sheet.command(&daemon, "`status`", 3, &["status"]);
    daemon.kill();
    sheet.note("Start-up", time(timed(|| daemon.restart()).1));
    daemon.kill();
    (0..10_000).for_each(|nth| {
        daemon.drop_file(
            &format!("kb{}/{nth:05}.csv", nth % kbs),
            table.csv_of(&[table.stray(&mut rng)]),
        )
    });
    let is_empty = |daemon: &Daemon| {
        (10_000 - kbs..10_000)
            .all(|nth| !daemon.inbox(&format!("kb{}/{nth:05}.csv", nth % kbs)).exists())
    };
    sheet.note(
        "A backlog of 10,000 files",
        time(timed(|| (daemon.restart(), wait_for("the backlog", || is_empty(&daemon)))).1),
    );
}
