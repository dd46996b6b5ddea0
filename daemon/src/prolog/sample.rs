//! The cases that Scryer must answer: legal rows, and illegal ones that are one value from them.

use std::fmt::Write;

use fastrand::Rng;
use revisor_rules::export::atom;
use revisor_rules::{Choices, Kb, Rule, Table, TableKind, ValueId, ValueSet};

/// The cases of all tables together take about this many clause attempts.
const ATTEMPTS: usize = 400_000;

/// Finds the cases that the program gets wrong. Those of the admitted variants have no table.
pub const GOAL: &str = "revisor_case(Table, Row, Expected), \
    ((Table == [] -> admitted(Row) ; legal(Table, Row)) -> Found = legal ; Found = illegal), Found \\== Expected";

/// As facts. What is expected comes from the rows of `truth`, and not from the rules under test.
pub fn cases(truth: &Kb, tables: &[&Table], seed: u64) -> String {
    let mut facts = String::from("\nrevisor_case(_, _, _) :- fail.\n");
    let mut rng = Rng::with_seed(seed);
    for table in tables {
        let values: usize = table.listed().iter().map(ValueSet::weight).sum();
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
                let domain = truth.attribute(table.columns()[column]).domain();
                row[column] = domain.nth(rng.usize(..domain.len().max(1)))?;
                (!table.contains(&row)).then_some(row)
            };
            let absent = (0..20).find_map(|_| near_miss());
            for row in absent.into_iter().chain([row]) {
                _ = writeln!(facts, "{}.", case(truth, table, &row));
            }
        }
    }
    facts
}

fn case(kb: &Kb, table: &Table, row: &[ValueId]) -> String {
    // A prohibition may name a value that is not there, and no row with it is legal.
    let is_known = table
        .columns()
        .iter()
        .zip(row)
        .all(|(id, value)| kb.attribute(*id).domain().contains(*value));
    let is_legal = is_known && table.contains(row) != table.kind().forbids();
    let expected = if is_legal { "legal" } else { "illegal" };
    let variant = Choices::of_row(kb, table.columns(), row);
    let (name, values): (_, Vec<String>) = match table.kind() {
        TableKind::Admitted => {
            ("[]".to_owned(), variant.spelled(kb).map(|(_, value)| atom(value)).collect())
        }
        _ => (atom(table.name()), kb.row_texts(table, row).into_iter().map(atom).collect()),
    };
    format!("revisor_case({name}, [{}], {expected})", values.join(", "))
}

fn some_row(rule: &Rule, rng: &mut Rng) -> Vec<ValueId> {
    rule.iter().filter_map(|set| set.nth(rng.usize(..set.len()))).collect()
}
