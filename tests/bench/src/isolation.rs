//! What the costly reads of one kb do to the queries of another, and whether they stop with their clients.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use revisor_harness::{Daemon, csv};
use revisor_rules::Choices;
use revisor_rules::induce::Effort;
use revisor_rules::plan::Plan;
use serde_json::{Value, json};

use crate::inputs::{induced, name, read_product};
use crate::made_up::{self, Table, absent_row, import, json_of};
use crate::measure::{cpu, median, median_time, setup, timed, usage};
use crate::report::{Target, beside, head, head_of_targets, megabytes, target, time};

const CLIENTS: usize = 4;
const VERSIONS: usize = 6_000;

struct Read {
    what: String,
    method: &'static str,
    path: String,
    body: Vec<u8>,
}

fn get(what: &str, path: &str) -> Read {
    Read { what: what.into(), method: "GET", path: path.into(), body: Vec::new() }
}

fn post(what: &str, path: &str, body: Value) -> Read {
    Read { method: "POST", body: body.to_string().into(), ..get(what, path) }
}

pub fn run(product: &Path, listed: &Path) -> anyhow::Result<()> {
    let daemon = setup().start();
    import(&daemon, "calm", &made_up::product(30, 20, 41));
    let mut reads = of_product(&daemon, product)?;
    reads.extend(of_made_up_kbs(&daemon));

    head(&[
        "From four clients",
        "It takes",
        "`options` elsewhere",
        "Ratio to calm (≤ 10)",
        "CPU after its client left",
    ]);
    for read in &reads {
        let alone = median_time(3, || {
            assert_eq!(
                daemon.send(read.method, &read.path, &read.body).status,
                200,
                "{}",
                read.path
            )
        });
        let calm = delay_of_options(&daemon);
        let busy = beside_clients(&daemon, read);
        let verdict = if busy <= 10.0 * calm { "" } else { ", **missed**" };
        let after = if alone > 0.1 {
            time(cpu_after_leaving(&daemon, read, alone)?)
        } else {
            String::new()
        };
        println!(
            "| {} | {} | {} | {:.1}{verdict} | {after} |",
            read.what,
            time(alone),
            time(busy),
            busy / calm
        );
    }
    head_of_targets();
    explain_on_chains();
    repeated_tables();
    list_variants(&daemon, listed)
}

fn of_product(daemon: &Daemon, product: &Path) -> anyhow::Result<Vec<Read>> {
    let kb = induced(read_product(product)?, Effort::Default)?;
    daemon.cli(&["import", "product", &product.canonicalize()?.to_string_lossy()]).exits(0);
    let mut rng = Rng::with_seed(42);
    while daemon.version("product") < VERSIONS as u64 {
        for _ in 0..100 {
            let (table, header, row) = absent_row(&kb, &mut rng);
            daemon.post(&format!("product/examples?table={table}"), csv(&header, [row]));
        }
        if daemon.version("product") < VERSIONS as u64 - 600 {
            daemon.post("product/strong-update", "");
        }
    }
    let variant = Plan::of(&kb)?.complete(&kb, &Choices::none(&kb)).expect("it has a variant");
    let choices = json_of(&kb, &variant);
    let last_value = |id: &revisor_rules::AttributeId| {
        let attribute = kb.attribute(*id);
        (attribute.name(), attribute.text(*attribute.ordered().last().expect("it has values")))
    };
    let clash: Value = kb.questions().iter().map(last_value).collect();
    let first_label =
        format!("{} at {VERSIONS} versions: a page of 10,000 `variants`", name(product));
    Ok(vec![
        post(&first_label, "product/variants", json!({"limit": 10_000})),
        post("A stream of 200,000", "product/variants?format=csv", json!({"limit": 200_000})),
        post("`origin` of a whole variant", "product/provenance", json!({"choices": choices})),
        post(
            "`options` with all alternatives",
            "product/options",
            json!({"choices": choices, "alternatives": true}),
        ),
        post(
            "`explain` of a whole variant",
            "product/explain",
            json!({"choices": clash, "limit": 100}),
        ),
        get("`log`, 10,000 versions", "product/versions?limit=10000"),
        get("`diff` from the first", "product/diff?from=1"),
        get("`lint`", "product/lint"),
        get("The forbidden form", "product/rules?form=forbidden"),
        get("`verify`", "/v1/verify"),
        get("`backup`", "/v1/backup"),
    ])
}

fn of_made_up_kbs(daemon: &Daemon) -> Vec<Read> {
    daemon.post("parts/examples", made_up::parts(100_000, 43));
    let unknown: Vec<Value> =
        (0..20).map(|n| json!({"part": format!("Q{n}-77"), "kind": "k1"})).collect();
    daemon.post("large/examples", Table::usual(300_000, 44).csv());
    daemon.post("large/examples", Table::usual(30_000, 45).csv());
    import(daemon, "chain", &made_up::chain(400));
    vec![
        post(
            "100,000 part numbers: `check` of 20 unknown ones",
            "parts/check",
            json!({"variants": unknown}),
        ),
        post("`options`", "parts/options", json!({})),
        get("`attributes`", "parts/attributes"),
        get("330,000 rows: `review`", "large/review"),
        get("`diff`", "large/diff"),
        get("`export` of an old version", "large/rules?version=1"),
        post("A chain of 400 tables: `explain`", "chain/explain", clash_on_chain(400)),
        get("`/metrics`", "/metrics"),
    ]
}

fn clash_on_chain(tables: usize) -> Value {
    let choices: Value = (0..=tables).map(|n| (format!("a{n}"), "x")).collect();
    json!({"choices": choices, "limit": 100})
}

/// The median for a customer who asks every millisecond.
fn delay_of_options(daemon: &Daemon) -> f64 {
    let started = Instant::now();
    let mut delays = Vec::new();
    while started.elapsed() < Duration::from_millis(1500) {
        std::thread::sleep(Duration::from_millis(1));
        delays.push(
            timed(|| daemon.send("POST", "calm/options", r#"{"choices": {"model": "v3"}}"#)).1,
        );
    }
    median(delays)
}

fn beside_clients(daemon: &Daemon, read: &Read) -> f64 {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    daemon.send(read.method, &read.path, &read.body);
                }
            });
        }
        std::thread::sleep(Duration::from_millis(100));
        let delay = delay_of_options(daemon);
        is_done.store(true, Relaxed);
        delay
    })
}

/// The client leaves after a quarter of the read's time.
fn cpu_after_leaving(daemon: &Daemon, read: &Read, seconds: f64) -> anyhow::Result<f64> {
    let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://"))?;
    let base = if read.path.starts_with('/') { "" } else { "/v1/kbs/" };
    write!(
        stream,
        "{} {base}{} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\ncontent-length: {}\r\n\r\n",
        read.method,
        read.path,
        daemon.token,
        read.body.len()
    )?;
    stream.write_all(&read.body)?;
    std::thread::sleep(Duration::from_secs_f64(seconds / 4.0));
    drop(stream);
    let before = cpu(daemon);
    std::thread::sleep(Duration::from_secs_f64(seconds));
    Ok(cpu(daemon) - before)
}

fn explain_on_chains() {
    let [short, long] = [950, 1900].map(|tables| {
        let mut daemon = setup().config("[limits.kb]\nplan_nodes = 100000000").start();
        import(&daemon, "chain", &made_up::chain(tables));
        daemon.restart();
        // This resets the peak.
        std::fs::write(daemon.proc("clear_refs"), "5").expect("it is our process");
        let before = daemon.memory("VmRSS");
        daemon.post("chain/explain", clash_on_chain(tables).to_string());
        daemon.memory("VmHWM") - before
    });
    let beside = format!("950 tables, {}", megabytes(short));
    target(
        "Memory for 100 repairs on a chain of 1,900 tables",
        megabytes(long),
        beside,
        long / short,
        Target::AtMost(2.5),
    );
}

fn repeated_tables() {
    let [few, many] = [500, 2000].map(|count| {
        let daemon = setup().start();
        let table = |n: usize| (format!("t{n}.csv"), b"a,b\nx|y,p|q\n".to_vec());
        let files = Vec::from_iter((0..count).map(table));
        // A new value makes each of the other tables a restriction, which its twins imply.
        let add = |turn: usize| {
            import(&daemon, &format!("kb{turn}"), &files);
            timed(|| daemon.post(&format!("kb{turn}/examples?table=t0"), "a,b\nz,q")).1
        };
        median((0..3).map(add))
    });
    beside(
        "One row added among 2,000 tables that repeat each other",
        many,
        ("among 500", few),
        6.0,
    );
}

fn list_variants(daemon: &Daemon, product: &Path) -> anyhow::Result<()> {
    daemon.cli(&["import", "listed", &product.canonicalize()?.to_string_lossy()]).exits(0);
    let run = |words: &[&str]| usage(daemon.command().args(words).arg("--data").arg(&daemon.data));
    let listing = run(&["variants", "listed", "--limit", "1000000"])?;
    daemon.write("variants.csv", &listing.output);
    let reading = run(&["induce", "variants.csv", "--effort", "fast"])?;
    beside(
        &format!("Listing all variants of {}", name(product)),
        listing.wall,
        ("`induce` on that file", reading.wall),
        1.0,
    );
    Ok(())
}
