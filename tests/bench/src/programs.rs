//! The size and cost of programs beside those of flat rules, ours and Espresso's, and the time that they take.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use revisor::prolog::Scryer;
use revisor_harness::{Row, chess, counted_cost};
use revisor_rules::export::{Export, Format};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Planner;
use revisor_rules::{Inducer, Kb};
use serde_json::Value;

use crate::espresso;
use crate::inputs::{load, name, read_table};
use crate::measure::{binary, median, median_time, timed, usage};
use crate::report::{beside, head, head_of_targets, time};

/// The clauses and constants of a file, but for the domains and the predicates that every file has.
const SIZE: &str = "read_file_to_terms('rules.pl', Terms, []),
    aggregate_all(count, (
        member(Term, Terms), (Term = (Head :- Body) -> Body \\== fail ; Head = Term), functor(Head, Name, _),
        memberchk(Name, [allows, derives, excludes, relation, revisor_set, revisor_compact, revisor_steps]),
        (true ; sub_term(Part, Term), atomic(Part), Part \\== [])
    ), Size), print(Size)";

pub fn run(tables: &[PathBuf]) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let peer = espresso::program(scratch.path())?;
    let ending = scratch.path().join("king and rook");
    std::fs::create_dir_all(ending.join("background"))?;
    chess::folder().iter().try_for_each(|(name, text)| std::fs::write(ending.join(name), text))?;

    head(&[
        "Table",
        "Rows",
        "Espresso",
        "Flat rules",
        "Program",
        "Strong update",
        "Times that of flat rules",
    ]);
    let files = tables.iter().map(|table| (table.clone(), table.clone()));
    for (product, table) in files.chain([(ending.clone(), ending.join("illegal.csv"))]) {
        let (_, rows) = read_table(&table)?;
        let kb = load(&product)?;
        let (flat, flat_time) = strong_update(&kb, Effort::Default.into())?;
        let (compact, own_time) = strong_update(&kb, Inducer::with_programs(Effort::Default))?;
        let theirs = espresso::minimise(&peer, &rows, scratch.path());
        println!(
            "| {} | {} | {} | {} | {} | {} | {:.1} |",
            name(&product),
            rows.len(),
            theirs.map_or(format!("none in {}", espresso::PATIENCE), |(table, _)| of_espresso(
                table, &rows
            )),
            figures(&flat, scratch.path())?,
            figures(&compact, scratch.path())?,
            time(own_time),
            own_time / flat_time,
        );
    }
    head_of_targets();
    let seconds = median_time(5, || usage(Command::new(binary()).arg("induce").arg(&ending)));
    beside("`induce` on king and rook", seconds, ("a second", 1.0), 1.0);
    Ok(())
}

/// As the daemon runs it: induction with its proof, the check in Scryer, and a new plan.
fn strong_update(kb: &Kb, inducer: Inducer) -> anyhow::Result<(Kb, f64)> {
    let scryer = Scryer { program: binary(), limits: Default::default() };
    let watch = Watch::default();
    let update = || -> anyhow::Result<Kb> {
        let induced = kb.induced(|_| true, inducer, &watch)?;
        scryer.check(&induced, kb, &Vec::from_iter(kb.tables()), 1, &watch)?;
        Planner::new(u64::MAX).compile(&induced)?;
        Ok(induced)
    };
    let runs = [(); 3].map(|()| timed(update));
    let seconds = median(runs.iter().map(|(_, seconds)| *seconds));
    let [(induced, _), ..] = runs;
    Ok((induced?, seconds))
}

fn figures(kb: &Kb, scratch: &Path) -> anyhow::Result<String> {
    std::fs::write(scratch.join("rules.pl"), Export::new(kb, None)?.to_bytes(Format::Prolog)?)?;
    let counted =
        usage(Command::new("swipl").args(["-q", "-g", SIZE, "-t", "halt"]).current_dir(scratch))?;
    let table = kb.tables().next().context("there is no table")?;
    Ok(cell(
        kb.clause_count(table),
        String::from_utf8(counted.output)?.parse()?,
        kb.cost(table).current,
    ))
}

/// Its rules are tried as ours are, the largest first, and a set that is the whole domain is left out.
fn of_espresso(mut table: Value, rows: &[Row]) -> String {
    let domain = |column: usize| BTreeSet::from_iter(rows.iter().map(|row| &row[column])).len();
    let domains = Vec::from_iter((0..rows[0].len()).map(domain));
    let lengths = |rule: &Value| {
        Vec::from_iter((0..domains.len()).map(|column| rule[column].as_array().map_or(0, Vec::len)))
    };
    let rules = table["rules"].as_array_mut().expect("it has rules");
    rules
        .sort_by_cached_key(|rule| std::cmp::Reverse(lengths(rule).into_iter().product::<usize>()));
    let listed = |rule: &Value| -> usize {
        lengths(rule)
            .into_iter()
            .zip(&domains)
            .filter(|(own, all)| own < all)
            .map(|(own, _)| own)
            .sum()
    };
    let size = rules.iter().map(|rule| 2 + listed(rule)).sum();
    let count = rules.len();
    // Among so many combinations, the legal ones spare nothing that would show.
    let combinations =
        domains.iter().fold(1usize, |all, size| all.saturating_mul(*size)).min(1 << 40);
    cell(count, size, counted_cost(&table, combinations))
}

fn cell(clauses: usize, size: usize, cost: f64) -> String {
    format!("{clauses} / {size} / {cost:.1}")
}
