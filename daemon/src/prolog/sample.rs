//! The cases that Scryer must answer: legal rows, and illegal ones that are one value from them.

use std::fmt::Write;

use fastrand::Rng;
use revisor_rules::export::atom;
use revisor_rules::{Kb, Rule, Table, ValueId, ValueSet};

/// The cases of all tables together take about this many clause attempts.
const ATTEMPTS: usize = 400_000;

/// Finds the cases that the program gets wrong.
pub const GOAL: &str = "revisor_case(Table, Row, Expected), \
    (legal(Table, Row) -> Found = legal ; Found = illegal), Found \\== Expected";

/// As facts. What is expected comes from the rows of `truth`, and not from the rules under test.
pub fn cases(truth: &Kb, tables: &[&Table], seed: u64) -> String {
    let mut facts = String::from("\nrevisor_case(_, _, _) :- fail.\n");
    let mut rng = Rng::with_seed(seed);
    for table in tables {
        let values: usize = table.listed().iter().map(ValueSet::len).sum();
        let count =
            (ATTEMPTS / tables.len() / (table.clause_count() + values + 1_000)).clamp(4, 100);
        // The exceptions are what an induction has to take in, so some of them are always asked.
        let mut clauses = rng.choose_multiple(table.program(), count);
        clauses.extend(rng.choose_multiple(table.exceptions(), count / 2));
        for clause in clauses.iter().cycle().take(count.max(clauses.len())) {
            let row = some_row(clause, &mut rng);
            let mut near_miss = || {
                let mut row = row.clone();
                let column = rng.usize(..row.len());
                row[column] = *rng.choice(truth.attribute(table.columns()[column]).ordered())?;
                (!table.contains(&row)).then_some((row, "illegal"))
            };
            let illegal = (0..20).find_map(|_| near_miss());
            for (row, expected) in illegal.into_iter().chain([(row, "legal")]) {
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

fn some_row(rule: &Rule, rng: &mut Rng) -> Vec<ValueId> {
    rule.iter().filter_map(|set| set.iter().nth(rng.usize(..set.len()))).collect()
}
