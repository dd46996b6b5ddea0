//! Tables as plain sets, against which the product is checked.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

pub type Row = Vec<String>;
pub type RowSet = BTreeSet<Row>;

pub fn csv<R: IntoIterator<Item: AsRef<[u8]>>>(
    header: &[impl AsRef<[u8]>],
    rows: impl IntoIterator<Item = R>,
) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header).unwrap();
    rows.into_iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

/// From `"a,x b,y"`.
pub fn rows_of_text(text: &str) -> RowSet {
    text.split_whitespace().map(|row| row.split(',').map(str::to_owned).collect()).collect()
}

/// For each clause of a table in a JSON export, its rows.
fn clauses(table: &Value) -> impl Iterator<Item = Vec<Row>> {
    let product = |rule: &Value| {
        rule.as_array().unwrap().iter().fold(vec![Row::new()], |rows, set| {
            let values =
                || set.as_array().unwrap().iter().map(|value| value.as_str().unwrap().to_owned());
            rows.iter()
                .flat_map(|row| values().map(|value| [row.clone(), vec![value]].concat()))
                .collect()
        })
    };
    ["exceptions", "rules"]
        .into_iter()
        .flat_map(|kind| table[kind].as_array().unwrap())
        .map(product)
}

/// The rows that a table of a JSON export allows.
pub fn rows_of_rules(table: &Value) -> RowSet {
    clauses(table).flatten().collect()
}

/// The cost of a table of a JSON export, counted row by row.
pub fn counted_cost(table: &Value, combinations: usize) -> f64 {
    let mut first = HashMap::new();
    let mut count = 0;
    for rows in clauses(table) {
        count += 1;
        rows.into_iter().for_each(|row| _ = first.entry(row).or_insert(count));
    }
    (first.values().sum::<usize>() + (combinations - first.len()) * count) as f64
        / combinations as f64
}
