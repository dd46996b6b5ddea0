//! The cases that Scryer must answer: legal rows, and illegal ones that are one value from them.

use std::fmt::Write;

use fastrand::Rng;
use revisor_rules::export::atom;
use revisor_rules::{Kb, Table, ValueSet};

/// The cases of all tables together take about this many clause attempts.
const ATTEMPTS: usize = 400_000;

/// Finds the cases that the program gets wrong.
pub const GOAL: &str = "revisor_case(Table, Row, Expected), \
    (legal(Table, Row) -> Found = legal ; Found = illegal), Found \\== Expected";

/// As facts. What is expected comes from the rows of `truth`, and not from the rules under test.
pub fn cases(truth: &Kb, tables: &[&Table], seed: u64) -> String {
    let (mut facts, mut rng) =
        (String::from("\nrevisor_case(_, _, _) :- fail.\n"), Rng::with_seed(seed));
    for table in tables {
        let values: usize = table.listed().iter().map(ValueSet::len).sum();
        let count =
            (ATTEMPTS / tables.len() / (table.tally().clauses + values + 1_000)).clamp(4, 100);
        // The exceptions are what an induction has to take in, so some of them are always asked.
        let mut rows = rng.choose_multiple(table.rows(), count);
        rows.extend(rng.choose_multiple(table.exceptions(), count / 2));
        for row in rows {
            let mut near_miss = || {
                let (mut row, column) = (row.to_vec(), rng.usize(..row.len()));
                row[column] = *rng.choice(truth.attribute(table.columns()[column]).ordered())?;
                (!table.contains(&row)).then_some((row, "illegal"))
            };
            for (row, expected) in
                (0..20).find_map(|_| near_miss()).into_iter().chain([(row.to_vec(), "legal")])
            {
                let values: Vec<String> =
                    truth.row_texts(table, &row).into_iter().map(atom).collect();
                _ = writeln!(
                    facts,
                    "revisor_case({}, [{}], {expected}).",
                    atom(table.name()),
                    values.join(", ")
                );
            }
        }
    }
    facts
}
