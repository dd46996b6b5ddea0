//! Routine changes must flow unattended. This replays some, and counts those that are held.

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;
use revisor_harness::{Daemon, Row, csv};
use revisor_rules::induce::Effort;
use serde_json::Value;

use crate::inputs::{induced, name, read_product, read_table};
use crate::made_up::absent_row;
use crate::measure::setup;
use crate::report::head;

const RANDOM_CHANGES: usize = 500;

#[derive(Default)]
struct Tally {
    sent: usize,
    held: usize,
    reasons: BTreeMap<String, usize>,
}

impl Tally {
    /// A held change is rejected, so that it never blocks a later one.
    fn count(&mut self, daemon: &Daemon, kb: &str, outcome: Value) {
        assert!(outcome["code"].is_null(), "{outcome}");
        self.sent += 1;
        let Some(reasons) = outcome["reasons"].as_array() else { return };
        self.held += 1;
        let mut kinds: Vec<&str> = reasons.iter().filter_map(Value::as_str).map(kind).collect();
        kinds.dedup();
        kinds.into_iter().for_each(|kind| *self.reasons.entry(kind.to_owned()).or_default() += 1);
        daemon.post(&format!("{kb}/held/{}/reject", outcome["held"]), "");
    }

    fn send(&mut self, daemon: &Daemon, kb: &str, query: &str, file: Vec<u8>) {
        let reply = daemon.send("POST", &format!("{kb}/examples?{query}"), file);
        self.count(daemon, kb, serde_json::from_str(&reply.text).expect("it is JSON"));
    }

    fn print(&self, what: &str) {
        let reasons: Vec<String> =
            self.reasons.iter().map(|(kind, count)| format!("{kind}: {count}")).collect();
        println!("| {what} | {} | {} | {} |", self.sent, self.held, reasons.join("; "));
    }
}

fn kind(reason: &str) -> &str {
    match reason {
        _ if reason.contains("impossible") => "a listed value becomes impossible",
        _ if reason.contains("withdraw") => "over half of a table's rows go",
        other => other,
    }
}

pub fn run(history: &Path, product: &Path) -> anyhow::Result<()> {
    let daemon = setup().start();
    head(&["Changes", "Sent", "Held", "Why"]);
    replay(&daemon, history)?;
    change_at_random(&daemon, product)
}

fn replay(daemon: &Daemon, history: &Path) -> anyhow::Result<()> {
    let (header, rows) = read_table(history)?;
    let years: Vec<&[Row]> = rows.chunk_by(|a, b| a[0] == b[0]).collect();
    let [mut added, mut imported, mut window]: [Tally; 3] = Default::default();
    for (place, year) in years.iter().enumerate() {
        added.send(daemon, "added", "", csv(&header, *year));
        daemon.write("folder/range.csv", csv(&header, years[..=place].concat()));
        imported.count(
            daemon,
            "folder",
            daemon.cli(&["import", "folder", "folder", "--json"]).json(),
        );
        let on_sale = years[place.saturating_sub(4)..=place].concat();
        window.send(daemon, "window", "action=replace", csv(&header, on_sale));
    }
    added.print(&format!("{}: add each year", name(history)));
    imported.print("The same: import all years so far");
    window.print("The same: replace by the last five years");
    Ok(())
}

fn change_at_random(daemon: &Daemon, product: &Path) -> anyhow::Result<()> {
    let kb = induced(read_product(product)?, Effort::Default)?;
    daemon.cli(&["import", "product", &product.canonicalize()?.to_string_lossy()]).exits(0);
    let mut rng = Rng::with_seed(31);
    let tables: Vec<_> = kb.tables().collect();
    let [mut added, mut withdrawn, mut by_row]: [Tally; 3] = Default::default();
    let rows: usize = tables.iter().map(|table| table.rows().count()).sum();
    for _ in 0..RANDOM_CHANGES {
        let (table, header, row) = absent_row(&kb, &mut rng);
        added.send(daemon, "product", &format!("table={table}"), csv(&header, [row]));

        let of_any_table = tables[rng.usize(..tables.len())];
        let mut left = rng.usize(..rows);
        let has_the_row = |table: &&&revisor_rules::Table| {
            left.checked_sub(table.rows().count()).inspect(|rest| left = *rest).is_none()
        };
        let of_any_row = *tables.iter().find(has_the_row).expect("some table has it");
        for (table, tally) in [(of_any_table, &mut withdrawn), (of_any_row, &mut by_row)] {
            let row = table.rows().nth(rng.usize(..table.rows().count())).expect("it has rows");
            let header: Vec<&str> = kb.column_names(table).collect();
            let query = format!("table={}&action=withdraw", table.name());
            tally.send(daemon, "product", &query, csv(&header, [kb.row_texts(table, row)]));
        }
    }
    added.print(&format!("{}: add a random row", name(product)));
    by_row.print("Withdraw a random row of all its rows");
    withdrawn.print("Withdraw a row of a random table");
    Ok(())
}
