//! Benchmarks. Each prints a Markdown table, with its targets as ratios to a peer or a baseline that
//! was measured in the same run.

mod d4;
mod endurance;
mod espresso;
mod examples;
mod holds;
mod http;
mod induction;
mod inputs;
mod isolation;
mod made_up;
mod measure;
mod models;
mod oxidd;
mod paper;
mod paths;
mod plan;
mod programs;
mod published;
mod report;
mod review;
mod revisions;
mod scale;
mod sources;
mod timings;
mod updates;
mod wide;
mod windows;

use std::path::PathBuf;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Benchmark {
    /// Rules and CPU time beside Espresso, on every CSV file below a folder
    Induction {
        tables: PathBuf,
        /// Also run `--effort best`
        #[arg(long)]
        best: bool,
    },
    /// Sizes and costs of programs beside flat rules and Espresso, for each table and for a chess ending
    Programs { tables: Vec<PathBuf> },
    /// The published program of a product in SWI-Prolog, on JSON Lines with `choices`
    Published { product: PathBuf, consultations: PathBuf },
    /// Reading, inducing and replacing made-up tables of up to a million rows
    Scale,
    /// Reading made-up files with settings, and workbooks, beside bare passes
    Sources {
        /// More workbooks to read
        workbooks: Vec<PathBuf>,
    },
    /// Made-up tables of 24 columns whose 2,000 lines stand for 10^18 rows
    Wide,
    /// A made-up range of windows with 30 attributes and 50 formulas, in millimetres and in tenths
    Windows,
    /// Each DIMACS file of a folder beside d4, with the UVL of the same name, and the versions in its folder `history`
    Models {
        folder: PathBuf,
        /// The model whose constraints are changed one by one
        #[arg(long, default_value = "automotive01")]
        edited: String,
    },
    /// Compiling and asking a product or a table, beside OxiDD
    Plan {
        product: PathBuf,
        /// JSON Lines with `choices` and perhaps `count` [default: random consultations]
        consultations: Option<PathBuf>,
    },
    /// Request rates with wrk, memory and start-up, for a product and one of its tables
    Http { product: PathBuf, table: PathBuf },
    /// Weak updates beside a bare fsync, the inbox's delay, and an idle daemon
    Updates {
        /// A product on which to time updates with and without a gold standard
        product: Option<PathBuf>,
    },
    /// Whole variants beside table rows, their check beside reading them, and queries beside many exceptions
    Examples { product: PathBuf },
    /// How many routine changes are held, and why
    Holds {
        /// A table whose first column is the year, replayed year by year
        history: PathBuf,
        /// A product for random changes
        product: PathBuf,
    },
    /// Queries beside each costly read, reports whose clients leave, and listing variants
    Isolation {
        product: PathBuf,
        /// A product whose variants can all be listed
        listed: PathBuf,
    },
    /// Kills the daemon, and audits what its clients were told
    Kills {
        #[arg(default_value_t = 1000)]
        kills: usize,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Memory, disk and start-up after very many changes
    Soak {
        #[arg(default_value_t = 100_000)]
        changes: usize,
    },
    /// How many planted mistakes `review` finds, beside a baseline
    Review {
        tables: Vec<PathBuf>,
        #[arg(long, default_value_t = 100)]
        first_seed: u64,
    },
    /// The paper's claims, on these tables
    Paper { tables: Vec<PathBuf> },
    /// Every command on made-up products of several sizes
    Paths(paths::Paths),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Induction { tables, best } => induction::run(&tables, best),
        Benchmark::Programs { tables } => programs::run(&tables),
        Benchmark::Published { product, consultations } => published::run(&product, &consultations),
        Benchmark::Scale => scale::run(),
        Benchmark::Sources { workbooks } => sources::run(&workbooks),
        Benchmark::Wide => wide::run(),
        Benchmark::Windows => windows::run(),
        Benchmark::Models { folder, edited } => models::run(&folder, &edited),
        Benchmark::Plan { product, consultations } => plan::run(&product, consultations.as_deref()),
        Benchmark::Http { product, table } => http::run(&product, &table),
        Benchmark::Updates { product } => updates::run(product.as_deref()),
        Benchmark::Examples { product } => examples::run(&product),
        Benchmark::Holds { history, product } => holds::run(&history, &product),
        Benchmark::Isolation { product, listed } => isolation::run(&product, &listed),
        Benchmark::Kills { kills, seed } => endurance::kills(kills, seed),
        Benchmark::Soak { changes } => endurance::soak(changes),
        Benchmark::Review { tables, first_seed } => review::run(&tables, first_seed),
        Benchmark::Paper { tables } => paper::run(&tables),
        Benchmark::Paths(paths) => paths.run(),
    }
}
