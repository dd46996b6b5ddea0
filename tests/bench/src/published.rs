//! How fast the published program answers partial choices in SWI-Prolog. Its answers must be those of the plan.

use std::path::Path;
use std::process::Command;

use anyhow::ensure;
use revisor_rules::export::{Export, Format, atom};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Planner;
use revisor_rules::{Choices, Inducer};

use crate::inputs::load;
use crate::measure::{median, usage};
use crate::report::{alone, beside, head_of_targets};

/// For each question, a line with the seconds to the first variant, those to the options, and how many options there are.
const ASK: &str = "
timed(Goal, Seconds) :- get_time(Start), ignore(Goal), get_time(End), Seconds is End - Start.
main :- forall(question(Choices), (
    attributes(Names), pairs_keys_values(Pairs, Names, Values), subset(Choices, Pairs),
    timed(legal_variant(Values), First),
    timed(options(Choices, Options), All),
    aggregate_all(count, (nonvar(Options), member(_-Own, Options), member(_, Own)), Count),
    format('~6f ~6f ~d~n', [First, All, Count]))).
";

#[derive(serde::Deserialize)]
struct Consultation {
    choices: std::collections::BTreeMap<String, String>,
}

pub fn run(product: &Path, consultations: &Path) -> anyhow::Result<()> {
    let inducer = Inducer::with_programs(Effort::Default);
    let kb = load(product)?.induced(|_| true, inducer, &Watch::default())?;
    let plan = Planner::new(u64::MAX).compile(&kb)?;
    let started = std::time::Instant::now();
    let program = Export::new(&kb, None)?.to_bytes(Format::Prolog)?;
    let printing = started.elapsed().as_secs_f64();

    let mut questions = ASK.to_owned();
    let mut counts = Vec::new();
    for line in std::fs::read_to_string(consultations)?.lines() {
        let Consultation { choices } = serde_json::from_str(line)?;
        let pairs = choices.iter().map(|(name, value)| format!("{}-{}", atom(name), atom(value)));
        questions += &format!("question([{}]).\n", Vec::from_iter(pairs).join(","));
        let (choices, _) =
            Choices::new(&kb, choices.iter().map(|(name, value)| (&**name, &**value)))?;
        let options = plan.options(&kb, &choices);
        counts.push(kb.questions().iter().map(|id| options.values(*id).len()).sum());
    }
    let scratch = tempfile::tempdir()?;
    std::fs::write(scratch.path().join("rules.pl"), program)?;
    std::fs::write(scratch.path().join("ask.pl"), questions)?;
    let swi = |goal| {
        usage(
            Command::new("swipl")
                .args(["-q", "-g", goal, "-t", "halt", "rules.pl", "ask.pl"])
                .current_dir(&scratch),
        )
    };
    let output = String::from_utf8(swi("main")?.output)?;
    let numbers: Vec<f64> = output.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let column = |place: usize| numbers.iter().skip(place).step_by(3).copied();
    ensure!(column(2).eq(counts.iter().map(|count: &usize| *count as f64)), "the options differ");

    head_of_targets();
    alone("Printing the program", printing);
    alone("Loading it", swi("true")?.wall);
    alone("The first variant, median", median(column(0)));
    beside("The slowest", column(0).fold(0.0, f64::max), ("the aim", 0.05), 1.0);
    alone("`options`, median", median(column(1)));
    alone("The slowest", column(1).fold(0.0, f64::max));
    Ok(())
}
