//! Made-up tables of 24 columns whose rows are full of `*` and lists, and overlap more and more.

use fastrand::Rng;
use revisor_harness::{Daemon, csv};

use crate::measure::{median, setup, timed};
use crate::report::{Target, head, head_of_targets, megabytes, target, time};

const OPTIONS: usize = 23;
const VALUES: usize = 5;
const LINES: usize = 2_000;

/// A line is of one model, and narrows some options. The other cells are `*`.
#[derive(Clone, Copy)]
struct Shape {
    models: usize,
    narrowed: usize,
}

/// The shape that the targets are for.
const USUAL: Shape = Shape { models: 400, narrowed: 4 };
const OTHERS: [Shape; 5] = [
    Shape { models: 2_000, narrowed: 4 },
    Shape { models: 200, narrowed: 4 },
    Shape { models: 100, narrowed: 4 },
    Shape { models: 100, narrowed: 12 },
    Shape { models: 1, narrowed: 4 },
];

impl Shape {
    fn header(self) -> Vec<String> {
        let options = (0..OPTIONS).map(|option| format!("option{option}"));
        ["model".to_owned()].into_iter().chain(options).collect()
    }

    fn schema(self) -> String {
        let values: Vec<String> = (0..VALUES).map(|value| format!("v{value}")).collect();
        let declare = |name: &String| format!("attributes.{name}.values = {values:?}\n");
        self.header()[1..].iter().map(declare).collect()
    }

    fn line(self, rng: &mut Rng) -> Vec<String> {
        let mut cells = vec!["*".to_owned(); OPTIONS];
        for option in rng.choose_multiple(0..OPTIONS, self.narrowed) {
            let size = rng.usize(1..VALUES);
            let values = rng.choose_multiple(0..VALUES, size).into_iter();
            cells[option] = values.map(|value| format!("v{value}")).collect::<Vec<_>>().join("|");
        }
        cells.insert(0, format!("m{}", rng.usize(..self.models)));
        cells
    }

    fn table(self, lines: usize, rng: &mut Rng) -> Vec<u8> {
        csv(&self.header(), (0..lines).map(|_| self.line(rng)).collect::<Vec<_>>())
    }
}

/// In seconds, but for the rows and the memory.
struct Figures {
    rows: f64,
    import: f64,
    add: f64,
    withdraw: f64,
    strong_update: f64,
    start_up: f64,
    peak_bytes: f64,
}

pub fn run() -> anyhow::Result<()> {
    head(&[
        "Lines a model",
        "Narrowed",
        "Rows",
        "`import`",
        "Add a line",
        "Withdraw a line",
        "`strong-update`",
        "Start-up",
        "Peak memory",
    ]);
    let usual = report(USUAL).ok_or_else(|| anyhow::anyhow!("the usual table is refused"))?;
    for shape in OTHERS {
        report(shape);
    }
    head_of_targets();
    for (what, own, most) in [("`import`", usual.import, 1.0), ("Add a line", usual.add, 0.01)] {
        target(what, time(own), time(most), own / most, Target::AtMost(1.0));
    }
    Ok(())
}

fn report(shape: Shape) -> Option<Figures> {
    print!("| {} | {} | ", LINES / shape.models, shape.narrowed);
    match measure(shape) {
        Ok(figures) => {
            let Figures { rows, import, add, withdraw, strong_update, start_up, peak_bytes } =
                figures;
            let times = [import, add, withdraw, strong_update, start_up].map(time).join(" | ");
            println!("{rows:.1e} | {times} | {} |", megabytes(peak_bytes));
            Some(figures)
        }
        Err(seconds) => {
            println!("| refused in {} | | | | | |", time(seconds));
            None
        }
    }
}

/// The error is the time that a refusal took.
fn measure(shape: Shape) -> Result<Figures, f64> {
    let mut daemon = setup().start();
    let mut rng = Rng::with_seed(71);
    daemon.write("product/schema.toml", shape.schema());
    daemon.write("product/wide.csv", shape.table(LINES, &mut rng));
    let (ran, import) = timed(|| daemon.cli(&["import", "kb", "product", "--json"]));
    if ran.code != 0 {
        return Err(import);
    }
    let rows = ran.json()["added"].as_str().and_then(|rows| rows.parse().ok());
    let add = one_line(&daemon, shape, "add", 21, &mut rng);
    let withdraw = one_line(&daemon, shape, "withdraw", 5, &mut rng);
    let (_, strong_update) = timed(|| daemon.cli(&["strong-update", "kb"]).exits(0));
    let peak_bytes = daemon.memory("VmHWM");
    daemon.kill();
    let (_, start_up) = timed(|| daemon.restart());
    let rows = rows.expect("a receipt counts its rows");
    Ok(Figures { rows, import, add, withdraw, strong_update, start_up, peak_bytes })
}

fn one_line(daemon: &Daemon, shape: Shape, action: &str, runs: usize, rng: &mut Rng) -> f64 {
    let path = format!("kb/examples?action={action}&force=true");
    let files: Vec<Vec<u8>> = (0..runs).map(|_| shape.table(1, rng)).collect();
    median(files.iter().map(|file| timed(|| daemon.post(&path, file)).1))
}
