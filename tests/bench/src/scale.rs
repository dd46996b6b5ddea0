//! Made-up tables of up to a million rows, beside a bare pass of the csv crate.

use std::process::Command;

use anyhow::ensure;
use fastrand::Rng;

use crate::inputs::with_reader;
use crate::made_up::Table;
use crate::measure::{Usage, binary, median, median_time, setup, timed, usage};
use crate::report::{Target, beside, head_of_targets, megabytes, target, time};

pub fn bare_pass(bytes: &[u8]) -> f64 {
    median_time(5, || {
        let mut reader = csv::Reader::from_reader(bytes);
        let mut record = csv::ByteRecord::new();
        let mut cells = 0;
        while reader.read_byte_record(&mut record).expect("it is CSV") {
            cells += record.len();
        }
        cells
    })
}

fn induce(bytes: &[u8], threads: &str) -> anyhow::Result<Usage> {
    let scratch = setup();
    let path = scratch.write("table.csv", bytes);
    let run = |_| {
        usage(
            Command::new(binary())
                .arg("induce")
                .arg(&path)
                .args(["--format", "json"])
                .env("RAYON_NUM_THREADS", threads),
        )
    };
    let mut runs: Vec<Usage> = (0..3).map(run).collect::<anyhow::Result<_>>()?;
    runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
    Ok(runs.swap_remove(1))
}

pub fn run() -> anyhow::Result<()> {
    head_of_targets();
    let large = Table::usual(1_000_000, 41);
    let small = Table::usual(100_000, 42);
    let bytes = large.csv();
    let pass = bare_pass(&bytes);
    let passes = |what: &str, seconds: f64, pass: f64, bound| {
        target(what, time(seconds), format!("a csv pass, {}", time(pass)), seconds / pass, bound)
    };
    passes(
        "Reading 1,000,000 rows of 12 columns",
        median_time(5, || with_reader(|reader| reader.read(None, &bytes))),
        pass,
        Target::AtMost(2.0),
    );
    let quoted = format!(
        "\"{}",
        String::from_utf8_lossy(&bytes).replace(',', "\",\"").replace('\n', "\"\n\"")
    )
    .trim_end_matches('"')
    .to_owned();
    let reading = median_time(5, || with_reader(|reader| reader.read(None, quoted.as_bytes())));
    passes(
        "The same with every cell quoted",
        reading,
        bare_pass(quoted.as_bytes()),
        Target::AtMost(2.0),
    );

    let both = induce(&bytes, "0")?;
    let one = induce(&bytes, "1")?;
    let tenth = induce(&small.csv(), "0")?;
    ensure!(both.output == one.output, "the rules depend on the number of threads");
    passes("`induce` on them", both.wall, pass, Target::AtMost(10.0));
    target(
        "Its peak memory",
        megabytes(both.peak_bytes),
        "1 GB".into(),
        both.peak_bytes / 1e9,
        Target::AtMost(1.0),
    );
    beside("Ten times the rows", both.wall, ("100,000 rows", tenth.wall), 15.0);
    target(
        "All cores, with the same rules",
        time(both.wall),
        format!("one core, {}", time(one.wall)),
        both.wall / one.wall,
        Target::None,
    );
    let shapes = [
        ("`induce`: 100,000 rows of 100 columns", Table::planted(100_000, &[5; 100], 200, 43)),
        (
            "`induce`: 500,000 rows, two attributes of 10,000 values",
            Table::planted(500_000, &[10_000, 12, 10_000, 30, 8], 200, 44),
        ),
    ];
    for (what, bytes) in shapes.map(|(what, table)| (what, table.csv())) {
        passes(what, induce(&bytes, "0")?.wall, bare_pass(&bytes), Target::None);
    }

    let daemon = setup().start();
    let mut rng = Rng::with_seed(45);
    passes(
        "Creating the table over HTTP, with both checks",
        timed(|| daemon.post("kb/examples", &bytes)).1,
        pass,
        Target::None,
    );
    let replace = |nth: usize| {
        let strays: Vec<_> = (0..5).map(|_| large.stray(&mut rng)).collect();
        let copy = large.csv_of(&[&large.rows[5 * nth..], &strays].concat());
        timed(|| daemon.post("kb/examples?action=replace", &copy)).1
    };
    passes(
        "Replacing it by a near copy over HTTP",
        median((1..6).map(replace)),
        pass,
        Target::AtMost(3.0),
    );
    Ok(())
}
