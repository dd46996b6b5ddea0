//! Rules and CPU time beside Espresso, as whole processes. Both results are verified.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;
use revisor_harness::{RowSet, rows_of_rules};
use revisor_rules::induce::Effort;
use serde_json::Value;

use crate::espresso;
use crate::inputs::{induced, name, read_product, read_table};
use crate::measure::{binary, median_time, usage};
use crate::report::{Target, head, head_of_targets, target, time};

const RUNS: [&str; 4] = ["Espresso", "fast", "default", "best"];

#[derive(Clone, Default)]
struct Line {
    tables: usize,
    rows: usize,
    /// Rules and CPU seconds, for each of the runs.
    runs: [(usize, f64); 4],
    bound: u64,
}

fn tables_below(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        found.extend(if path.is_dir() {
            tables_below(&path)?
        } else {
            Vec::from_iter((path.extension() == Some("csv".as_ref())).then_some(path))
        });
    }
    found.sort();
    Ok(found)
}

pub fn run(folder: &Path, with_best: bool) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let peer = espresso::program(scratch.path())?;
    let paths = tables_below(folder)?;
    let (mut lines, mut total, mut worse, mut longest) =
        (BTreeMap::<String, Line>::new(), Line::default(), 0, 0.0f64);
    let mut reading = 0.0;
    let mut fast = 0.0;
    for path in &paths {
        let (_, rows) = read_table(path)?;
        let mut line = Line { tables: 1, rows: rows.len(), ..Line::default() };
        let legal = RowSet::from_iter(rows.clone());
        for (place, run) in RUNS.iter().enumerate().filter(|(_, run)| with_best || **run != "best")
        {
            let (table, cpu) = if place == 0 {
                espresso::minimise(&peer, &rows, scratch.path())?
            } else {
                let used = usage(
                    Command::new(binary())
                        .arg("induce")
                        .arg(path)
                        .args(["--format", "json", "--effort", run]),
                )?;
                longest = longest.max(used.wall);
                (serde_json::from_slice::<Value>(&used.output)?["tables"][0].take(), used.cpu)
            };
            ensure!(
                rows_of_rules(&table) == legal,
                "the rules of {run} for {} are not exact",
                path.display()
            );
            line.runs[place] = (table["rules"].as_array().map_or(0, Vec::len), cpu);
            line.bound = line.bound.max(table["lower_bound"].as_u64().unwrap_or(0));
        }
        worse += usize::from(line.runs[2].0 > line.runs[0].0);
        reading += median_time(3, || read_product(path));
        fast += median_time(3, || induced(read_product(path)?, Effort::Fast));
        // A product of many tables takes one line.
        let is_crowded = paths.iter().filter(|other| other.parent() == path.parent()).count() > 40;
        lines
            .entry(name(path.parent().filter(|_| is_crowded).unwrap_or(path)))
            .or_default()
            .add(&line);
        total.add(&line);
    }
    head(&["Tables", "Rows", "Espresso", "fast", "default", "best", "Lower bound"]);
    lines.iter().for_each(|(name, line)| line.print(name));
    total.print("**All**");
    head_of_targets();
    let [peer, quick, usual, _] = total.runs;
    target(
        "Tables with more rules than Espresso",
        worse.to_string(),
        format!("{} tables", paths.len()),
        worse as f64 / paths.len() as f64,
        Target::AtMost(0.0),
    );
    target(
        "CPU at default effort",
        time(usual.1),
        format!("Espresso, {}", time(peer.1)),
        peer.1 / usual.1,
        Target::AtLeast(10.0),
    );
    target(
        "Rules at fast effort",
        quick.0.to_string(),
        format!("default, {}", usual.0),
        quick.0 as f64 / usual.0 as f64,
        Target::AtMost(1.15),
    );
    target(
        "Reading and fast effort, in process",
        time(fast),
        format!("reading alone, {}", time(reading)),
        fast / reading,
        Target::None,
    );
    target(
        "The longest run",
        time(longest),
        "a minute".into(),
        longest / 60.0,
        Target::AtMost(1.0),
    );
    Ok(())
}

impl Line {
    fn add(&mut self, other: &Self) {
        (self.tables, self.rows, self.bound) =
            (self.tables + other.tables, self.rows + other.rows, self.bound + other.bound);
        self.runs
            .iter_mut()
            .zip(other.runs)
            .for_each(|(own, other)| *own = (own.0 + other.0, own.1 + other.1));
    }

    fn print(&self, name: &str) {
        let runs = self.runs.map(|(rules, cpu)| {
            if rules > 0 { format!("{rules} in {}", time(cpu)) } else { String::new() }
        });
        let count = if self.tables > 1 { format!(" ({})", self.tables) } else { String::new() };
        println!("| {name}{count} | {} | {} | {} |", self.rows, runs.join(" | "), self.bound);
    }
}
