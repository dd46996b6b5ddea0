//! Request rates under wrk, and what it takes to hold a product and to start with it.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};
use fastrand::Rng;
use revisor_harness::{Daemon, csv};
use revisor_rules::induce::Effort;
use revisor_rules::plan::Plan;
use serde_json::{Value, json};

use crate::inputs::{induced, name, read_product, read_table};
use crate::made_up::{absent_row, consultations, json_of};
use crate::measure::{median, median_time, setup, timed, usage};
use crate::report::{Target, beside, head_of_targets, megabytes, target};

/// Requests a second, and the 99th percentile in seconds. Each is the median of three runs.
fn wrk(daemon: &Daemon, path: &str, bodies: &[Value]) -> anyhow::Result<(f64, f64)> {
    let request = |body: &Value| {
        if body.is_null() {
            "wrk.format()".to_owned()
        } else {
            format!("wrk.format('POST', nil, nil, [==[{body}]==])")
        }
    };
    let requests: Vec<String> = bodies.iter().map(request).collect();
    let script = format!(
        "local all, next = nil, 0\nfunction init() all = {{ {} }} end\n\
         function request() next = next % #all + 1; return all[next] end\n\
         function done(run, latency) print(run.requests / run.duration * 1e6, latency:percentile(99) / 1e6, run.errors.status) end\n",
        requests.join(",\n")
    );
    let script = daemon.write("wrk.lua", script);
    let mut runs = Vec::new();
    for _ in 0..3 {
        let output = usage(
            Command::new("wrk")
                .args(["-t1", "-c16", "-d2s", "-s"])
                .arg(&script)
                .arg(format!("{}{path}", daemon.url)),
        )?
        .output;
        let line = str::from_utf8(&output)?.lines().last().context("wrk printed nothing")?;
        let figures: Vec<f64> =
            line.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        ensure!(figures[2] == 0.0, "{path} was refused");
        runs.push(figures);
    }
    Ok((median(runs.iter().map(|run| run[0])), median(runs.iter().map(|run| run[1]))))
}

pub fn run(product: &Path, table: &Path) -> anyhow::Result<()> {
    let mut daemon = setup().start();
    let name = name(product);
    daemon.cli(&["import", "product", &product.canonicalize()?.to_string_lossy()]).exits(0);
    let kb = induced(read_product(product)?, Effort::Default)?;
    let questions = consultations(&kb, &Plan::of(&kb)?, 200, 9).into_iter();
    let questions: Vec<Value> =
        questions.map(|choices| json!({ "choices": json_of(&kb, &choices) })).collect();
    let (health, _) = wrk(&daemon, "/healthz", &[Value::Null])?;
    let (options, calm) = wrk(&daemon, "/v1/kbs/product/options", &questions)?;
    let memory = daemon.memory("VmRSS");

    let restarts: Vec<f64> = (0..11)
        .map(|_| {
            daemon.kill();
            timed(|| daemon.restart()).1
        })
        .collect();
    let from_rows = median_time(11, || {
        anyhow::Ok(Plan::of(&induced(read_product(product)?, Effort::Default)?)?)
    });
    let restart = median(restarts);
    let from_rules = median_time(11, || Plan::of(&kb));

    let is_done = AtomicBool::new(false);
    let (_, busy) = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut rng = Rng::with_seed(10);
            while !is_done.load(Ordering::Relaxed) {
                let (table, header, row) = absent_row(&kb, &mut rng);
                daemon.post(&format!("product/examples?table={table}"), csv(&header, [row]));
                daemon.post("product/strong-update", "");
            }
        });
        (
            wrk(&daemon, "/v1/kbs/product/options", &questions),
            is_done.store(true, Ordering::Relaxed),
        )
            .0
    })?;

    let (header, rows) = read_table(table)?;
    daemon.post("table/examples", csv(&header, &rows));
    let variant = |row: &Vec<String>| json!({ "variant": Value::from_iter(header.iter().zip(row.iter().cloned())) });
    let variants: Vec<Value> =
        Rng::with_seed(11).choose_multiple(rows.iter(), 200).into_iter().map(variant).collect();
    let (check, _) = wrk(&daemon, "/v1/kbs/table/check", &variants)?;

    head_of_targets();
    let rate = |what: &str, rate: f64, share| {
        target(
            what,
            format!("{rate:.0}/s"),
            format!("`/healthz`, {health:.0}/s"),
            rate / health,
            Target::AtLeast(share),
        )
    };
    rate(&format!("`options` on {name}"), options, 0.15);
    rate(&format!("`check` on {}", crate::inputs::name(table)), check, 0.7);
    beside("99th percentile of `options` during strong updates", busy, ("without", calm), 3.0);
    target(
        &format!("Memory after importing and serving {name}"),
        megabytes(memory),
        "100 MB".into(),
        memory / 1e8,
        Target::AtMost(1.0),
    );
    beside("From a kill to ready", restart, ("compile from files", from_rows), 3.0);
    beside("The same", restart, ("compile from rules", from_rules), 3.0);
    Ok(())
}
