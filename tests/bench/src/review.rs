//! Plants 20 wrong cells and 20 deletions in a table, and counts how many are in the top 20.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use fastrand::Rng;
use revisor_harness::Row;
use revisor_rules::Kb;
use revisor_rules::quality::review;

use crate::inputs::{name, read_table, with_rows};
use crate::report::head;

const PLANTED: usize = 20;
const SEEDS: u64 = 5;

struct Spoiled {
    rows: Vec<Row>,
    /// Each wrong row, with the one that it replaced.
    wrong: HashMap<Row, Row>,
    deleted: HashSet<Row>,
}

fn spoil(legal: &[Row], rng: &mut Rng) -> Spoiled {
    let (known, mut rows): (HashSet<&Row>, _) = (legal.iter().collect(), legal.to_vec());
    let domain = |column: usize| {
        Vec::from_iter(
            legal.iter().map(|row| &row[column]).collect::<std::collections::BTreeSet<_>>(),
        )
    };
    let domains: Vec<Vec<&String>> = (0..legal[0].len()).map(domain).collect();
    let deleted = (0..PLANTED).map(|_| rows.swap_remove(rng.usize(..rows.len()))).collect();
    let mut wrong = HashMap::new();
    while wrong.len() < PLANTED {
        let place = rng.usize(..rows.len());
        let column = rng.usize(..domains.len());
        let mut row = rows[place].clone();
        row[column] = domains[column][rng.usize(..domains[column].len())].clone();
        if !known.contains(&row) && !wrong.contains_key(&row) && known.contains(&rows[place]) {
            wrong.insert(row.clone(), std::mem::replace(&mut rows[place], row));
        }
    }
    Spoiled { rows, wrong, deleted }
}

/// The baseline: the rows whose values are rarest, and the absent neighbours whose values are commonest.
fn by_frequency(rows: &[Row]) -> (Vec<Row>, Vec<Row>) {
    let mut counts = vec![HashMap::<&String, f64>::new(); rows[0].len()];
    rows.iter().for_each(|row| {
        row.iter()
            .zip(&mut counts)
            .for_each(|(value, counts)| *counts.entry(value).or_default() += 1.0)
    });
    let likelihood =
        |row: &Row| row.iter().zip(&counts).map(|(value, counts)| counts[value].ln()).sum::<f64>();
    let ranked = |rows: Vec<Row>| {
        let mut scored: Vec<(f64, Row)> =
            rows.into_iter().map(|row| (likelihood(&row), row)).collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        scored.into_iter().map(|(_, row)| row).collect::<Vec<Row>>()
    };
    let (present, known): (_, HashSet<&Row>) = (ranked(rows.to_vec()), rows.iter().collect());
    let mut absent = HashSet::new();
    for row in present.iter().rev().take(500) {
        for (column, counts) in counts.iter().enumerate() {
            absent.extend(
                counts
                    .keys()
                    .map(|value| [&row[..column], &[(*value).clone()], &row[column + 1..]].concat())
                    .filter(|row| !known.contains(row)),
            );
        }
    }
    (
        present[..PLANTED].to_vec(),
        ranked(absent.into_iter().collect()).into_iter().rev().take(PLANTED).collect(),
    )
}

pub fn run(paths: &[PathBuf], first_seed: u64) -> anyhow::Result<()> {
    head(&[
        "Table",
        "Rows",
        "Wrong cells",
        "With the right correction",
        "Deletions",
        "Baseline: wrong cells",
        "Baseline: deletions",
    ]);
    for path in paths {
        let ((header, legal), mut found) = (read_table(path)?, [0; 5]);
        for seed in first_seed..first_seed + SEEDS {
            let Spoiled { rows, wrong, deleted } = spoil(&legal, &mut Rng::with_seed(seed));
            let kb = with_rows(&Kb::default(), "table", &header, &rows)?;
            let (proposals, (rare, common)) = (
                review(&kb, kb.tables().next().expect("it was made"), PLANTED),
                by_frequency(&rows),
            );
            found[0] += proposals
                .suspects
                .iter()
                .filter(|suspect| wrong.contains_key(&suspect.row))
                .count();
            found[1] += proposals
                .suspects
                .iter()
                .filter(|suspect| wrong.get(&suspect.row) == Some(&suspect.correction))
                .count();
            found[2] += proposals
                .omissions
                .iter()
                .filter(|omission| deleted.contains(&omission.row))
                .count();
            found[3] += rare.iter().filter(|row| wrong.contains_key(*row)).count();
            found[4] += common.iter().filter(|row| deleted.contains(*row)).count();
        }
        let shares = found.map(|count| format!("{}%", 100 * count / (PLANTED * SEEDS as usize)));
        println!("| {} | {} | {} |", name(path), legal.len(), shares.join(" | "));
    }
    Ok(())
}
