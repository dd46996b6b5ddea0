//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use humantime_serde::re::humantime::parse_duration;
use revisor_rules::induce::Effort;
use revisor_rules::quality::Check;

use crate::api::{Caution, Dialect, Expected, RulesParams};
use crate::config::Sources;
use crate::model::Name;
use crate::model::Target;

/// Keeps a product configurator's rule base exact and small as its tables change
#[derive(Parser)]
#[command(
    name = "revisor",
    version,
    after_help = "Exit status: 0 for success, 1 for a refusal or a \"no\", 2 for a wrong call or a failure."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Finding the daemon")]
pub struct Common {
    /// The data folder [default: revisor-data]
    #[arg(long, global = true, value_name = "DIR", env = "REVISOR_DATA")]
    pub data: Option<String>,
    /// The address of a daemon elsewhere. Its token goes in REVISOR_TOKEN
    #[arg(long, global = true, env = "REVISOR_URL")]
    pub url: Option<String>,
    /// The certificate to trust, for a daemon with a private one
    #[arg(long, global = true, value_name = "FILE", env = "REVISOR_CA_CERT")]
    pub ca_cert: Option<PathBuf>,
    /// Print JSON, for programs
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
}

// Building the options of all commands would take a tenth of a short one's time. The doc comment of a
// flattened struct would then replace that of its command, so those have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the daemon on a made-up transmitter range, and watch it revise the rules
    Demo {
        /// Go on serving afterwards, so that the console can be explored
        #[arg(long)]
        keep: bool,
        /// The address to listen on [default: 127.0.0.1:7717, or any free port]
        #[arg(long, value_name = "ADDR")]
        listen: Option<String>,
    },
    /// Run the daemon
    Serve {
        #[command(flatten)]
        sources: Sources,
        /// Only check the configuration and the policies
        #[arg(long)]
        check: bool,
    },
    /// Print the rules of a file or a folder, with no daemon
    Induce {
        path: PathBuf,
        /// fast, default or best
        #[arg(long, default_value = "default")]
        effort: Effort,
        /// Take each table apart into small ones with the same variants
        #[arg(long, requires = "out")]
        factor: bool,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Show how a file or a folder would be read, and draft the schema.toml that it needs, with no daemon
    Inspect {
        path: PathBuf,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Make a kb equal to a folder: a table for each file, and perhaps feature models, schema.toml, constraints.toml and gold.csv
    Import {
        kb: Name,
        dir: PathBuf,
        #[command(flatten)]
        terms: Terms,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Add the rows of a file to a table, or make its whole variants legal
    Add(Examples),
    /// Withdraw the rows of a file from a table, or its whole variants from the product
    Withdraw(Examples),
    /// Make a table equal to a file
    Replace(Examples),
    /// Prohibit a combination, or the rows of a file, whatever the tables say now or later
    Forbid {
        kb: Name,
        /// Such as `colour=green`, or `model=City motor=S45`
        #[arg(required = true, value_name = "FILE|ATTRIBUTE=VALUE")]
        rows: Vec<String>,
        /// The forbidden table [default: the one with these columns, which is made if need be]
        #[arg(long)]
        table: Option<Target>,
        #[command(flatten)]
        terms: Terms,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Apply a folder or a zip of files, laid out as in a kb's inbox, as one version. Or replace one feature model
    Apply {
        kb: Name,
        dir: PathBuf,
        #[command(flatten)]
        terms: Terms,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Add a value that is legal exactly where another is
    AddValue {
        kb: Name,
        #[arg(value_name = "ATTRIBUTE=VALUE", value_parser = choice)]
        new: (String, String),
        /// The value whose rows, prohibitions and exceptions it gets
        #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
        like: String,
        #[command(flatten)]
        terms: Terms,
    },
    /// Rename an attribute or a value, everywhere in the kb
    Rename {
        kb: Name,
        #[arg(value_name = "ATTRIBUTE[=VALUE]")]
        old: String,
        #[arg(allow_negative_numbers = true)]
        new: String,
        #[command(flatten)]
        terms: Terms,
    },
    /// Undo the change of one version, and keep the later ones
    Revert {
        kb: Name,
        version: u64,
        #[command(flatten)]
        terms: Terms,
    },
    /// Rank the rows that the tables lack for the exceptions, and stage them for approval
    Generalize {
        kb: Name,
        /// A table file of more variants that should be legal. They may be partial
        #[arg(long, value_name = "FILE")]
        cases: Option<PathBuf>,
        /// Take only the best so many rows [default: 1000]
        #[arg(long, value_name = "ROWS")]
        top: Option<usize>,
        #[command(flatten)]
        terms: Terms,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Print the schema of a kb, or replace it by a file
    Schema {
        kb: Name,
        file: Option<PathBuf>,
        #[command(flatten)]
        terms: Terms,
    },
    /// Print the constraints of a kb, or replace them all by a file
    Constraints {
        kb: Name,
        file: Option<PathBuf>,
        #[command(flatten)]
        terms: Terms,
    },
    /// Add, change or drop one constraint
    Constrain {
        kb: Name,
        name: String,
        #[arg(required_unless_present = "drop", allow_hyphen_values = true)]
        formula: Option<String>,
        /// The message for whoever breaks it
        #[arg(long, value_name = "TEXT")]
        says: Option<String>,
        /// Drop it
        #[arg(long, conflicts_with_all = ["formula", "says"])]
        drop: bool,
        #[command(flatten)]
        terms: Terms,
    },
    /// Print the gold standard of a kb, or replace it: cases whose column `expected` is `legal` or `illegal`
    Gold {
        kb: Name,
        file: Option<PathBuf>,
        #[command(flatten)]
        terms: Terms,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Retire a kb or a table. It is a version, and can be rolled back
    Remove {
        kb: Name,
        #[arg(long)]
        table: Option<Target>,
        #[command(flatten)]
        terms: Terms,
    },
    /// List the changes that wait for an operator, with what each would do now
    Held { kb: Name },
    /// Apply a held change
    Approve {
        kb: Name,
        id: u64,
        /// Refuse it unless the kb is at this version
        #[arg(long, value_name = "VERSION")]
        if_version: Option<u64>,
    },
    /// Drop a held change
    Reject { kb: Name, id: u64 },
    /// Induce the rules afresh
    StrongUpdate {
        kb: Name,
        /// Return as soon as it is ordered
        #[arg(long)]
        no_wait: bool,
        /// fast, default or best. It also takes up unchanged tables that are not proven minimal
        #[arg(long)]
        effort: Option<Effort>,
        /// Stop the one that is running
        #[arg(long, conflicts_with_all = ["no_wait", "effort"])]
        cancel: bool,
    },
    /// Keep the policy from starting strong updates
    Pause { kb: Name },
    /// Let the policy start strong updates again
    Resume { kb: Name },
    /// Show all kbs, or one in detail
    Status { kb: Option<Name> },
    /// List the versions, the newest first
    Log {
        kb: Name,
        #[arg(long, default_value_t = 100)]
        limit: usize,
        /// Only versions below this one
        #[arg(long, value_name = "VERSION")]
        before: Option<u64>,
    },
    /// Tell what differs between two versions, in rules
    Diff {
        kb: Name,
        #[arg(required_unless_present = "held")]
        from: Option<u64>,
        #[arg(required_unless_present = "held")]
        to: Option<u64>,
        /// In place of two versions: what this held change would do to the current one
        #[arg(long, value_name = "ID", conflicts_with_all = ["from", "to"])]
        held: Option<u64>,
    },
    /// Tell which version and file brought a row
    Origin(Question),
    /// Make a new version with the rows, the schema and the gold standard of an old one
    Rollback {
        kb: Name,
        version: u64,
        #[command(flatten)]
        terms: Terms,
    },
    /// Print the rules of a kb
    Export {
        kb: Name,
        /// An earlier version
        #[arg(long)]
        version: Option<u64>,
        #[command(flatten)]
        output: Output,
    },
    /// Tell whether a whole variant is legal, and which tables and constraints it violates
    Check {
        #[command(flatten)]
        question: Question,
        /// A table file of variants to check, in place of one
        #[arg(long, conflicts_with = "choices")]
        file: Option<PathBuf>,
        #[command(flatten)]
        dialect: Dialect,
    },
    /// Tell what can still be chosen
    Options {
        #[command(flatten)]
        question: Question,
        /// Also tell what each choice could be switched to
        #[arg(long)]
        alternatives: bool,
        /// Give the values of these attributes alone, such as `colour,size`
        #[arg(long, value_name = "ATTRIBUTE")]
        attributes: Option<Vec<String>>,
    },
    /// Tell why some choices do not fit, and the nearest that would
    Explain {
        #[command(flatten)]
        question: Question,
        /// Attributes whose choices no repair may change
        #[arg(long, value_name = "ATTRIBUTE")]
        keep: Vec<String>,
    },
    /// Complete some choices to a legal variant, with the defaults that fit
    Complete(Question),
    /// List the legal variants that agree with some choices, as CSV
    Variants {
        #[command(flatten)]
        question: Question,
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Run a Prolog goal on the rules, in this process
    Query {
        kb: Name,
        /// Such as "legal(variants, Row)"
        goal: String,
        /// Stop after this many answers
        #[arg(long)]
        limit: Option<usize>,
    },
    /// Score a kb on its gold standard, on other cases, or against reference tables
    Evaluate(EvaluateArgs),
    /// Find structural faults
    Lint {
        #[command(flatten)]
        subject: Subject,
        /// Findings that do not count, by code
        #[arg(long, value_name = "CODE", value_delimiter = ',')]
        allow: Vec<Check>,
    },
    /// Rank the rows that break a table's pattern, and the absent ones that would restore it
    Review {
        #[command(flatten)]
        subject: Subject,
        #[arg(long)]
        table: Option<String>,
        /// How many proposals of each kind, for each table
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// Write the proposals to this folder, as files for the inbox
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Replay a history under several policies, beside the best schedule in hindsight
    Simulate(SimulateArgs),
    /// Write the whole store to a file, while the daemon runs or not
    Backup { file: PathBuf },
    /// Fill an empty data folder from a backup
    Restore { file: PathBuf },
    /// Check the store, or a backup, for damage
    Verify { backup: Option<PathBuf> },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = crate::prolog::SUBCOMMAND, hide = true)]
    ScryerCheck { parent: i32, memory: u64 },
}

#[derive(Args)]
pub struct Output {
    #[command(flatten)]
    pub rules: RulesParams,
    /// Write a CSV file for each table, schema.toml, constraints.toml, order.toml and gold.csv to this folder, which `import` reads back
    #[arg(long, value_name = "DIR", conflicts_with = "table")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Terms {
    #[command(flatten)]
    pub caution: Caution,
    /// Refuse it unless the kb is at this version
    #[arg(long, value_name = "VERSION")]
    pub if_version: Option<u64>,
}

#[derive(Args)]
pub struct Examples {
    pub kb: Name,
    /// CSV, TSV, xlsx, xls, ods, JSON or JSON Lines; `-` is the standard input
    pub file: PathBuf,
    /// The table [default: the one with the file's columns]
    #[arg(long)]
    pub table: Option<Target>,
    #[command(flatten)]
    pub terms: Terms,
    #[command(flatten)]
    pub dialect: Dialect,
}

#[derive(Args)]
pub struct Question {
    /// A kb. For `options`, `explain` and `complete`, also the path of a folder or file, which needs no daemon
    pub kb: String,
    /// But for `check` and `origin`, a choice may also be a range or a group, such as `width=600..900`
    #[arg(value_name = "ATTRIBUTE=VALUE", value_parser = choice)]
    pub choices: Vec<(String, String)>,
}

pub fn choice(text: &str) -> Result<(String, String), &'static str> {
    // The name of a feature may have a `=` of its own.
    let of_feature = text.rsplit_once('=').filter(|(_, value)| matches!(*value, "yes" | "no"));
    of_feature
        .or(text.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("write it as attribute=value")
}

#[derive(Args)]
pub struct Subject {
    /// A kb of the daemon or, with no daemon, the path of a folder or file, such as ./product
    #[arg(value_name = "KB|PATH")]
    pub kb: String,
    #[command(flatten)]
    pub dialect: Dialect,
}

#[derive(Args)]
pub struct EvaluateArgs {
    /// A table file of cases, in place of the gold standard
    #[arg(long, value_name = "FILE", alias = "gold")]
    pub cases: Option<PathBuf>,
    /// What all the cases should be, if their file has no column `expected`
    #[arg(long, requires = "cases")]
    pub expect: Option<Expected>,
    /// A folder or file of reference tables, to compare row by row
    #[arg(long, value_name = "PATH", conflicts_with = "cases")]
    pub reference: Option<PathBuf>,
    /// How many wrong cases to list [default: 20, or 1000 as JSON]
    #[arg(long)]
    pub limit: Option<usize>,
    #[command(flatten)]
    pub subject: Subject,
}

#[derive(Args)]
pub struct SimulateArgs {
    /// The presets or files to compare [default: all presets]
    #[arg(long, value_name = "NAME|FILE", value_delimiter = ',')]
    pub policy: Vec<String>,
    /// Queries a second. Give several to compare them
    #[arg(long, value_delimiter = ',', default_value = "1000")]
    pub rate: Vec<f64>,
    /// How many changes to replay, from the end of a log or a table
    #[arg(long, default_value_t = 200)]
    pub steps: usize,
    /// For a table: the rows in each change
    #[arg(long, value_name = "ROWS", default_value_t = 8)]
    pub batch: usize,
    /// For a table: one change for each value of this column
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["batch", "steps"])]
    pub by: Option<String>,
    /// For a table: take its rows in a random order
    #[arg(long, value_name = "SEED")]
    pub shuffle: Option<u64>,
    /// For a table or a folder: the time between two changes
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    pub every: Duration,
    /// What one attempt at a clause costs [default: 100ns]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub unification_time: Option<Duration>,
    /// What one strong update takes [default: measured]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub update_time: Option<Duration>,
    /// Draw the cost over time, at the first rate
    #[arg(long, value_name = "FILE")]
    pub svg: Option<PathBuf>,
    #[command(flatten)]
    pub subject: Subject,
}
