//! Clocks, inputs and the printing of figures.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use revisor::config::Limits;
use revisor::intake::folder::{Folder, Product};
use revisor::intake::{Dialect, Reader};
use revisor_harness::{Row, Setup};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Action, Draft, Kb, Sheet};

/// The revisor binary that was built beside this one.
pub fn binary() -> PathBuf {
    let binary = std::env::current_exe().expect("it is running").with_file_name("revisor");
    assert!(binary.exists(), "build revisor first, with `cargo build --release`");
    binary
}

pub fn setup() -> Setup {
    Setup::new(binary())
}

/// The result, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (std::hint::black_box(work()), started.elapsed().as_secs_f64())
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn median_time<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    median((0..runs).map(|_| timed(&mut work).1))
}

pub struct Usage {
    pub output: Vec<u8>,
    pub cpu: f64,
    pub wall: f64,
    pub peak_bytes: f64,
}

/// Runs a whole process, which must succeed.
#[expect(unsafe_code, reason = "only wait4 tells what one child has used")]
pub fn usage(command: &mut Command) -> anyhow::Result<Usage> {
    let (started, mut output, mut status) = (Instant::now(), Vec::new(), 0);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot run {command:?}"))?;
    child.stdout.take().expect("it is piped").read_to_end(&mut output)?;
    // SAFETY: `rusage` is plain numbers, and both pointers are to locals that outlive the call.
    let used = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut used);
        used
    };
    ensure!(status == 0, "{command:?} has failed");
    let cpu = [used.ru_utime, used.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum();
    Ok(Usage {
        output,
        cpu,
        wall: started.elapsed().as_secs_f64(),
        peak_bytes: used.ru_maxrss as f64 * 1024.0,
    })
}

pub fn time(seconds: f64) -> String {
    let (amount, unit) = match seconds {
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    format!("{amount:.*} {unit}", if amount < 10.0 { 1 } else { 0 })
}

pub fn megabytes(bytes: f64) -> String {
    format!("{:.0} MB", bytes / 1e6)
}

pub fn head(titles: &[&str]) {
    println!("\n| {} |\n|{}", titles.join(" | "), "---|".repeat(titles.len()));
}

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

pub fn head_of_targets() {
    head(&["What", "revisor", "Beside", "Ratio", "Target"]);
}

pub fn target(what: &str, own: String, beside: String, ratio: f64, target: Target) {
    let verdict = |sign, bound: f64, is_met| {
        format!("{sign} {bound}{}", if is_met { "" } else { ", **missed**" })
    };
    let target = match target {
        Target::AtMost(bound) => verdict("≤", bound, ratio <= bound),
        Target::AtLeast(bound) => verdict("≥", bound, ratio >= bound),
        Target::None => String::new(),
    };
    println!(
        "| {what} | {own} | {beside} | {ratio:.*} | {target} |",
        if ratio < 20.0 { 2 } else { 0 }
    );
}

pub fn name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A plain CSV file: its header, and its distinct rows in their order.
pub fn read_table(path: &Path) -> anyhow::Result<(Row, Vec<Row>)> {
    let mut reader = csv::Reader::from_path(path)?;
    let header = reader.headers()?.iter().map(str::to_owned).collect();
    let (mut rows, mut seen): (Vec<Row>, _) =
        (reader.deserialize().collect::<Result<_, _>>()?, std::collections::HashSet::new());
    rows.retain(|row| seen.insert(row.clone()));
    Ok((header, rows))
}

pub fn with_reader<T>(read: impl FnOnce(Reader) -> T) -> T {
    read(Reader { dialect: &Dialect::default(), limits: &Limits::default(), kb: &Kb::default() })
}

pub fn read_product(path: &Path) -> anyhow::Result<Product> {
    let folder = Folder::open(path, &Limits::default())?;
    Ok(with_reader(|reader| folder.read(reader))?)
}

pub fn induced(product: Product, effort: Effort) -> anyhow::Result<Kb> {
    let draft =
        Draft::new(&Kb::default(), Default::default()).import(product.schema, product.tables)?;
    Ok(draft.induced(effort.into(), &Watch::default())?)
}

/// The kb with some rows added to a table, which this creates if there is none.
pub fn with_rows(kb: &Kb, table: &str, header: &[String], rows: &[Row]) -> anyhow::Result<Kb> {
    let draft = Draft::new(kb, Default::default()).change(
        Some(table),
        Action::Add,
        Sheet::of(header, rows),
    )?;
    Ok(draft.induced(Effort::Default.into(), &Watch::default())?)
}
