//! `revisor simulate`: what several policies would have cost on one history.

mod chart;
mod measure;
mod script;

use std::fmt::{self, Write};
use std::sync::Mutex;

use anyhow::{Context, ensure};
use revisor_policies::simulate::{Costs, Load};
use revisor_policies::{PRESETS, Policy};
use serde::Serialize;

use super::Done;
use super::args::{Common, SimulateArgs};
use super::print::{Show, columns, counted};
use super::progress::with_progress;
use crate::host::sync::Unpoisoned;
use crate::reviser::NamedPolicy;

#[derive(Serialize)]
struct Simulation {
    changes: usize,
    examples: u64,
    mean_update_seconds: f64,
    runs: Vec<Run>,
}

#[derive(Serialize)]
struct Run {
    rate: f64,
    best: Costs,
    policies: Vec<PolicyRun>,
}

#[derive(Serialize)]
struct PolicyRun {
    name: String,
    #[serde(flatten)]
    outcome: Costs,
}

pub fn run(common: &Common, args: &SimulateArgs) -> Done {
    ensure!(
        args.rate.iter().all(|rate| rate.is_finite() && *rate >= 0.0),
        "a rate must be a number of at least 0"
    );
    ensure!(!args.every.is_zero(), "--every must be more than zero");
    let names = if args.policy.is_empty() {
        PRESETS.map(|(name, _)| name.to_owned()).to_vec()
    } else {
        args.policy.clone()
    };
    let policies: Vec<NamedPolicy> =
        names.iter().map(|name| NamedPolicy::load(name)).collect::<anyhow::Result<_>>()?;
    let script = script::read(common, args)?;
    let share = Mutex::new(0.0);
    let measure =
        || measure::history(&script, args.update_time, |done| *share.lock().unpoisoned() = done);
    let history =
        with_progress(measure, || Some(("inducing at each step", *share.lock().unpoisoned())))?;
    let unification_seconds =
        Policy { unification_time: args.unification_time, ..Policy::default() }
            .unification_seconds();
    let run = |rate: &f64| {
        let load = Load { queries_per_second: *rate, unification_seconds };
        let simulated = |named: &NamedPolicy| PolicyRun {
            name: named.name.clone(),
            outcome: history.simulate(&named.policy, load),
        };
        Run {
            rate: *rate,
            best: history.best(load),
            policies: policies.iter().map(simulated).collect(),
        }
    };
    let changes = &history.steps[1..];
    let simulation = Simulation {
        changes: changes.len(),
        examples: changes.iter().map(|step| step.examples).sum(),
        mean_update_seconds: changes.iter().map(|step| step.update_seconds).sum::<f64>()
            / changes.len() as f64,
        runs: args.rate.iter().map(run).collect(),
    };
    if let Some(path) = &args.svg {
        std::fs::write(path, chart::draw(&simulation.runs[0])?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    common.show(&simulation)
}

impl Show for Simulation {
    fn show(&self, out: &mut String) -> fmt::Result {
        let changes = counted(self.changes, "change");
        let examples = counted(self.examples, "example");
        writeln!(
            out,
            "{changes} with {examples}. A strong update takes {:.2} s on average.",
            self.mean_update_seconds
        )?;
        for Run { rate, best, policies } in &self.runs {
            writeln!(out, "\nAt a query rate of {rate} a second:")?;
            let row = |name: &str, outcome: &Costs| {
                let beside = |own: f64, least: f64| {
                    if own == least { "1.00".to_owned() } else { format!("{:.2}", own / least) }
                };
                let Costs {
                    strong_updates,
                    mean_cost,
                    peak_cost,
                    total_seconds: total,
                    avoidable_seconds: avoidable,
                    ..
                } = *outcome;
                let mean = format!("{mean_cost:.1}");
                let peak = format!("{peak_cost:.1}");
                let ratios =
                    (beside(total, best.total_seconds), beside(avoidable, best.avoidable_seconds));
                [
                    name.to_owned(),
                    strong_updates.to_string(),
                    mean,
                    peak,
                    format!("{total:.2} s"),
                    ratios.0,
                    format!("{avoidable:.2} s"),
                    ratios.1,
                ]
            };
            let rows = policies
                .iter()
                .map(|policy| row(&policy.name, &policy.outcome))
                .chain([row("(best in hindsight)", best)]);
            columns(
                out,
                [
                    "policy",
                    ">strong updates",
                    ">mean cost",
                    ">peak cost",
                    ">total",
                    ">x best",
                    ">avoidable",
                    ">x best",
                ],
                rows,
            )?;
        }
        Ok(())
    }
}
