//! The real binary, driven as an operator and a configurator would.
//!
//! The tests in `outside` need other programs. They are ignored here, and `.ci/run` runs them.

mod access;
mod cases;
mod changes;
mod examples;
mod faults;
mod files;
mod folders;
mod fuzz;
mod history;
mod holds;
mod inbox;
mod intent;
mod isolation;
mod layers;
mod limits;
mod main_job;
mod migration;
mod modelling;
mod models;
mod operations;
mod order;
mod outside;
mod policies;
mod programs;
mod prolog;
mod quality;
mod queries;
mod read_side;
mod routine;
mod samples;
mod sources;
mod store;
mod wildcards;
mod workbooks;

use revisor_harness::{Daemon, Setup};

const BINARY: &str = env!("CARGO_BIN_EXE_revisor");

fn setup() -> Setup {
    Setup::new(BINARY)
}

/// A table file from its lines, which have spaces between them.
fn lines(text: &str) -> String {
    text.split_whitespace().flat_map(|line| [line, "\n"]).collect()
}

/// `v0|v1|…`
fn values(count: usize) -> String {
    (0..count).map(|value| format!("v{value}")).collect::<Vec<_>>().join("|")
}

/// A daemon with the kb `kb`, whose one table has these lines.
fn with_table(setup: Setup, table: &str) -> Daemon {
    let daemon = setup.start();
    daemon.post("kb/examples", lines(table));
    daemon
}

/// Writes the folder `product` and imports it as `kb`. Tables are given as for [`lines`].
fn import(daemon: &Daemon, kb: &str, files: &[(&str, &str)]) -> revisor_harness::Ran {
    _ = std::fs::remove_dir_all(daemon.root.path().join("product"));
    for (name, text) in files {
        daemon.write(
            &format!("product/{name}"),
            if name.ends_with(".csv") { lines(text) } else { (*text).to_owned() },
        );
    }
    daemon.cli(&["import", kb, "product", "--json"])
}

fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
