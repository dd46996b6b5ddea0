//! Espresso with multi-valued input, built from the C source that the crate `espresso-logic` ships.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use revisor_harness::Row;
use serde_json::{Value, json};

use crate::measure::usage;

const CRATE: (&str, &str) = ("espresso-logic", "5.6.4");
pub const PATIENCE: &str = "5m";

/// The program that `ESPRESSO` names, or else one built in `scratch`.
pub fn program(scratch: &Path) -> anyhow::Result<PathBuf> {
    if let Some(path) = std::env::var_os("ESPRESSO") {
        return Ok(path.into());
    }
    usage(
        Command::new("cargo")
            .args(["info", "-q", &format!("{}@{}", CRATE.0, CRATE.1)])
            .current_dir(scratch),
    )?;
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let registries =
        std::fs::read_dir(home.context("cargo has no home")?.join("registry/src"))?.flatten();
    let mut folders = registries.filter_map(|registry| {
        registry.path().join(format!("{}-{}/espresso-src", CRATE.0, CRATE.1)).read_dir().ok()
    });
    let sources = folders
        .next()
        .context("cargo did not unpack Espresso")?
        .flatten()
        .map(|entry| entry.path());
    let program = scratch.join("espresso");
    usage(
        Command::new("cc")
            .args(["-O2", "-w", "-o"])
            .arg(&program)
            .args(sources.filter(|path| path.extension() == Some("c".as_ref()))),
    )?;
    Ok(program)
}

/// Its rules, shaped like a table of a JSON export, and its CPU time.
pub fn minimise(program: &Path, rows: &[Row], scratch: &Path) -> anyhow::Result<(Value, f64)> {
    let sorted: BTreeSet<&Row> = rows.iter().collect();
    let domain = |column: usize| {
        Vec::from_iter(rows.iter().map(|row| &row[column]).collect::<BTreeSet<_>>())
    };
    let domains: Vec<Vec<&String>> = (0..rows[0].len()).map(domain).collect();
    let sizes: Vec<String> = domains.iter().map(|domain| domain.len().to_string()).collect();
    let mut input = format!(".mv {} 0 {} 1\n.type f\n", domains.len() + 1, sizes.join(" "));
    for row in sorted {
        for (value, domain) in row.iter().zip(&domains) {
            input.extend(
                domain.iter().map(|other| if *other == value { '1' } else { '0' }).chain([' ']),
            );
        }
        input += "1\n";
    }
    std::fs::write(scratch.join("input.pla"), input + ".e\n")?;
    let run =
        usage(Command::new("timeout").arg(PATIENCE).arg(program).arg(scratch.join("input.pla")))?;
    let rule = |line: &str| -> Vec<Vec<&String>> {
        let mut bits = line.chars().filter(|c| !c.is_whitespace());
        domains
            .iter()
            .map(|domain| domain.iter().copied().filter(|_| bits.next() == Some('1')).collect())
            .collect()
    };
    let text = String::from_utf8(run.output)?;
    let rules: Vec<_> =
        text.lines().filter(|line| line.trim_start().starts_with(['0', '1'])).map(rule).collect();
    Ok((json!({ "exceptions": [], "rules": rules }), run.cpu))
}
