//! Three claims of the paper, tried on real tables.

use std::path::PathBuf;

use fastrand::Rng;
use revisor_harness::Row;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::{Plan, Planner};
use revisor_rules::{Kb, Table};

use crate::inputs::{name, read_table, with_rows};
use crate::measure::{median, median_time};
use crate::report::{head, time};

const TABLE: &str = "table";

struct Subject {
    name: String,
    header: Row,
    sorted: Vec<Row>,
    shuffled: Vec<Row>,
}

impl Subject {
    fn with(&self, kb: &Kb, rows: &[Row]) -> Kb {
        with_rows(kb, TABLE, &self.header, rows).expect("the rows are plain")
    }
}

fn table(kb: &Kb) -> &Table {
    kb.table(TABLE).expect("it was made")
}

pub fn run(paths: &[PathBuf]) -> anyhow::Result<()> {
    let mut subjects = Vec::new();
    for path in paths {
        let (header, mut sorted) = read_table(path)?;
        sorted.sort();
        let mut shuffled = sorted.clone();
        Rng::with_seed(51).shuffle(&mut shuffled);
        subjects.push(Subject { name: name(path), header, sorted, shuffled });
    }
    head(&["Table", "Legal share", "Cost of one exception, over the first 10", "100", "1,000"]);
    subjects.iter().for_each(linear_cost);
    head(&["Table", "Clustered: time", "rules", "Scattered: time", "rules"]);
    subjects.iter().for_each(clusters);
    head(&[
        "Table",
        "Order",
        "Plan after 10% of the rows",
        "25%",
        "50%",
        "75%",
        "100%",
        "Never filtered",
    ]);
    subjects.iter().try_for_each(saturation)
}

fn linear_cost(subject: &Subject) {
    let (late, known) = subject.shuffled.split_at(1_000.min(subject.shuffled.len() / 2));
    let start = subject.with(&Kb::default(), known);
    let slopes = [10, 100, late.len()].map(|count| {
        let kb = subject.with(&start, &late[..count]);
        format!(
            "{:.4}",
            (kb.cost(table(&kb)).current - start.cost(table(&start)).current) / count as f64
        )
    });
    println!(
        "| {} | {:.2e} | {} |",
        subject.name,
        start.tally(table(&start)).density(),
        slopes.join(" | ")
    );
}

/// Half of the rows are known, and a tenth arrives: the next in sorted order, or any of the rest.
fn clusters(subject: &Subject) {
    let (known, rest) = subject.sorted.split_at(subject.sorted.len() / 2);
    let (start, count) = (subject.with(&Kb::default(), known), subject.sorted.len() / 10);
    let scattered: Vec<Row> = Rng::with_seed(52).choose_multiple(rest.iter().cloned(), count);
    let cells = [&rest[..count], &scattered].map(|arrivals| {
        let kb = subject.with(&start, arrivals);
        let induce = || {
            kb.induced(Table::is_revised, Effort::Default.into(), &Watch::default())
                .expect("nobody cancels it")
        };
        format!(
            "{} | {}",
            time(median((0..3).map(|_| median_time(1, induce)))),
            table(&induce()).rules().len()
        )
    });
    println!("| {} | {} |", subject.name, cells.join(" | "));
}

fn saturation(subject: &Subject) -> anyhow::Result<()> {
    for (order, rows) in [("sorted", &subject.sorted), ("shuffled", &subject.shuffled)] {
        let size = |percent: usize| {
            Plan::of(&subject.with(&Kb::default(), &rows[..rows.len() * percent / 100]))
                .map(|plan| plan.size().to_string())
        };
        let filtered: Vec<String> =
            [10, 25, 50, 75, 100].into_iter().map(size).collect::<Result<_, _>>()?;
        let (mut planner, mut kb) =
            (Planner::new(u64::MAX), subject.with(&Kb::default(), &rows[..1]));
        let mut plan = planner.compile(&kb)?;
        for row in rows[1..].chunks(1) {
            let next = subject.with(&kb, row);
            (plan, kb) = (planner.update(&plan, &kb, &next)?, next);
        }
        println!("| {} | {order} | {} | {} |", subject.name, filtered.join(" | "), plan.size());
    }
    Ok(())
}
