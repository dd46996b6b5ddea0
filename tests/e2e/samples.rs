//! Inputs that several groups of tests share.

use std::io::{Cursor, Write};

use revisor_harness::{RowSet, csv};
use revisor_rules::cell::Cell;

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub const AWKWARD: [&str; 20] = [
    "green,white",
    "a|b",
    "*",
    "it's",
    "[]",
    "=1+1",
    "Žlutá",
    "two\nlines",
    "tab\tbed",
    "no\u{a0}break",
    "\\",
    "say \"so\"",
    "-1",
    "@x;=2",
    "%",
    "x",
    "'). :- halt. %",
    "😀",
    "_",
    "<b>",
];

/// A table with each awkward text as a value, and three as names.
pub fn awkward_table() -> (Vec<u8>, RowSet) {
    let rows: RowSet = AWKWARD
        .iter()
        .enumerate()
        .map(|(n, text)| vec![text.to_string(), AWKWARD[n / 3].into(), format!("{}", n % 2)])
        .collect();
    (
        csv(
            &["=name, quoted", "# it's\nŽ", "2"],
            rows.iter().map(|row| row.iter().map(|value| Cell::write([value.as_str()]))),
        ),
        rows,
    )
}

/// A table whose minimum is hard to prove, so that `--effort best` searches for seconds.
pub fn hard_table() -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows = (0..10_000)
        .filter(|_| rng.f64() < 0.7)
        .map(|n| format!("a{},b{},c{},d{}\n", n / 1000, n / 100 % 10, n / 10 % 10, n % 10));
    rows.fold("a,b,c,d\n".to_owned(), |text, row| text + &row)
}
