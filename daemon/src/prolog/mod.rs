//! The second check of induced rules: Scryer Prolog runs the program that users will get.
//!
//! Scryer cannot be interrupted and aborts on some inputs, so it runs in a child process.

mod abbreviate;
mod budget;
mod cgroup;
mod machine;
mod sample;

use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use revisor_rules::export::{Export, Format};
use revisor_rules::induce::Watch;
use revisor_rules::{InductionError, Kb, Table};
use rustix::process::{Resource, Rlimit, Signal};

use self::budget::MemoryBudget;
pub use self::machine::solve;
use crate::api::{Code, Problem};
use crate::config;

pub const SUBCOMMAND: &str = "scryer-check";
const PASSED: &str = "every case holds";
/// How often the child's time and memory are looked at.
const POLL: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Scryer {
    /// A revisor binary.
    pub program: PathBuf,
    pub limits: config::Prolog,
}

impl Scryer {
    /// This very binary, even after an upgrade has replaced its file.
    pub fn own(limits: config::Prolog) -> Self {
        Self { program: "/proc/self/exe".into(), limits }
    }

    /// Loads the program of `induced`, and asks it about some `tables` of `truth`.
    pub fn check(
        &self,
        induced: &Kb,
        truth: &Kb,
        tables: &[&Table],
        seed: u64,
        watch: &Watch,
    ) -> Result<(), Problem> {
        let program = Export::new(induced, None)?.without_constraints().to_bytes(Format::Prolog)?;
        // The program calculates with the atoms of numbers and dates.
        let attributes = induced.questions().iter().map(|id| induced.attribute(*id));
        let typed = Vec::from_iter(attributes.filter(|own| own.has_amounts()));
        let is_amount = |text: &str| typed.iter().any(|own| own.find(text).is_some());
        // The cases come first, so that theirs are the values that keep their spelling.
        let [cases, program] = abbreviate::abbreviated(
            [&sample::cases(truth, tables, seed), &String::from_utf8_lossy(&program)],
            is_amount,
        );
        match self.run((program + &cases).as_bytes(), watch) {
            _ if watch.is_cancelled() => Err(InductionError::Cancelled.into()),
            result => result.map_err(|error| {
                Code::CheckFailed.because(format!("the check in Scryer failed: {error:#}"))
            }),
        }
    }

    fn run(&self, text: &[u8], watch: &Watch) -> anyhow::Result<()> {
        let limit = self.limits.timeout.mul_f64(1.0 + text.len() as f64 / 2e6);
        let budget = MemoryBudget::now();
        let (mut output, writer) = io::pipe()?;
        let mut child = self.spawn(text, writer, budget.as_ref()).context("cannot start it")?;
        let mut input = child.stdin.take().expect("it is piped");
        let (sender, receiver) = mpsc::channel();
        let result = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(text));
            scope.spawn(move || {
                let mut said = Vec::new();
                _ = output.by_ref().take(2_000).read_to_end(&mut said);
                sender.send(String::from_utf8_lossy(&said).trim().to_owned())
            });
            let deadline = Instant::now() + limit;
            let said = loop {
                if let Ok(said) = receiver.recv_timeout(POLL) {
                    break Ok(said);
                }
                if Instant::now() > deadline || watch.is_cancelled() {
                    break Err(anyhow!("it did not finish in {limit:.0?}"));
                }
                if budget.as_ref().is_some_and(|budget| budget.is_exhausted(&child)) {
                    break Err(anyhow!("it was stopped before memory ran out"));
                }
            };
            _ = child.kill();
            let status = child.wait()?;
            match said?.as_str() {
                PASSED => Ok(()),
                "" => bail!("it ended with {status}"),
                said => bail!("{said}"),
            }
        });
        match budget.filter(|budget| budget.bytes < self.limits.memory) {
            Some(MemoryBudget { bytes, .. }) => {
                result.map_err(|error| anyhow!("{error:#} (the cgroup left it {bytes})"))
            }
            None => result,
        }
    }

    fn spawn(
        &self,
        text: &[u8],
        output: PipeWriter,
        budget: Option<&MemoryBudget>,
    ) -> io::Result<Child> {
        let mut command = Command::new(&self.program);
        command
            .arg0("revisor")
            .args([SUBCOMMAND, &std::process::id().to_string(), &self.limits.memory.0.to_string()])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output);
        match budget {
            Some(budget) => budget.spawn(&mut command, machine::stack_size(text.len())),
            None => command.spawn(),
        }
    }
}

/// The child's side. It reads a program with its cases, and says whether they hold.
pub fn child(parent: i32, memory: u64) -> anyhow::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    anyhow::ensure!(
        rustix::process::getppid().is_some_and(|pid| pid.as_raw_pid() == parent),
        "the daemon is gone"
    );
    for (resource, most) in [(Resource::As, memory), (Resource::Core, 0)] {
        let most =
            Some(rustix::process::getrlimit(resource).current.map_or(most, |now| now.min(most)));
        rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    // If memory runs out all the same, the kernel should choose this process.
    _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    crate::host::threads::yield_to_queries();
    let mut wrong = None;
    solve(&io::read_to_string(io::stdin())?, sample::GOAL, |answer| {
        wrong.replace(answer).is_some()
    })?;
    match wrong.as_deref() {
        Some([(_, table), (_, row), (_, expected), ..]) => {
            bail!("the row {row} of table {table} should be {expected}")
        }
        Some(answer) => bail!("Scryer answered {answer:?}"),
        None => Ok(writeln!(io::stdout(), "{PASSED}")?),
    }
}
