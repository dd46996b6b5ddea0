//! Feature models beside d4, the largest through the daemon, and a long chain of tables.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use fastrand::Rng;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Plan;
use revisor_rules::{Choices, Draft, Kb, Sheet};
use serde_json::{Value, json};

use crate::d4::{D4, PATIENCE};
use crate::inputs::load;
use crate::measure::{binary, median, median_time, setup, timed, usage};
use crate::report::{Target, alone, beside, head, head_of_targets, target, time};
use crate::revisions;

const RUNS: usize = 5;

struct Figures {
    path: PathBuf,
    features: usize,
    /// CPU seconds of whole processes. That of revisor is the worse of the two formats.
    d4: Option<f64>,
    own: f64,
    options: f64,
}

/// `edited` is the stem of the model whose constraints are changed one by one.
pub fn run(folder: &Path, edited: &str) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let d4 = D4::new(scratch.path())?;
    head(&[
        "Model",
        "Features",
        "d4",
        "revisor, DIMACS",
        "revisor, UVL",
        "Worse to d4",
        "Branches",
        "`options`",
    ]);
    let all: Vec<Figures> =
        files(folder, "dimacs")?.iter().map(|path| compare(&d4, path)).collect::<Result<_, _>>()?;
    let raced = || all.iter().filter_map(|model| Some([model.own, model.d4?]));
    let [own, theirs] = [0, 1].map(|side| raced().map(|times| times[side]).sum::<f64>());
    let worst = raced()
        .max_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])))
        .context("d4 has finished no model")?;
    head_of_targets();
    beside("The model with the worst ratio", worst[0], ("d4", worst[1]), 1.0);
    beside("All that d4 finishes", own, ("d4", theirs), 0.5);
    if let Some(model) = all.iter().find(|model| model.path.file_stem() == Some(edited.as_ref())) {
        beside(
            &format!("{edited}: valid values and count, median"),
            model.options,
            ("the target", 200e-6),
            1.0,
        );
        revisions::single_edits(&model.path.with_extension("uvl"))?;
    }
    if folder.join("history").is_dir() {
        revisions::history(&files(&folder.join("history"), "uvl")?);
    }
    through_daemon(all.iter().max_by_key(|model| model.features).context("there is no model")?);
    chains()
}

fn files(folder: &Path, ending: &str) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::from_iter(folder.read_dir()?.flatten().map(|entry| entry.path()));
    paths.retain(|path| path.extension() == Some(ending.as_ref()));
    paths.sort();
    Ok(paths)
}

/// The count and the median CPU seconds of a process that reads a model, compiles it and prints its count.
fn count(path: &Path, kb: &Kb) -> anyhow::Result<(String, f64)> {
    let root = kb.attribute(kb.questions()[0]).name();
    let run = |_| {
        usage(Command::new(binary()).arg("options").arg(path).args([
            "--attributes",
            root,
            "--json",
        ]))
    };
    let runs: Vec<_> = (0..RUNS).map(run).collect::<Result<_, _>>()?;
    let answer: Value = serde_json::from_slice(&runs[0].output)?;
    Ok((
        answer["count"].as_str().context("it has no count")?.to_owned(),
        median(runs.iter().map(|run| run.cpu)),
    ))
}

fn compare(d4: &D4, path: &Path) -> anyhow::Result<Figures> {
    let kb = load(path)?;
    let (variants, from_dimacs) = count(path, &kb)?;
    let runs: Vec<(String, f64)> = (0..3).map_while(|_| d4.run(path)).collect();
    ensure!(
        runs.iter().all(|(theirs, _)| *theirs == variants),
        "d4 has another count for {}",
        path.display()
    );
    let theirs = (!runs.is_empty()).then(|| median(runs.iter().map(|(_, cpu)| *cpu)));
    let mut from_uvl = None;
    if let Some(uvl) = Some(path.with_extension("uvl")).filter(|uvl| uvl.exists()) {
        let twin = load(&uvl)?;
        let (count, cpu) = count(&uvl, &twin)?;
        ensure!(
            count == variants || twin.questions().len() != kb.questions().len(),
            "{} has another count",
            uvl.display()
        );
        from_uvl = Some(cpu);
    }
    let own = from_dimacs.max(from_uvl.unwrap_or(0.0));
    let plan = Plan::of(&kb)?;
    let options = median(
        consultations(&kb, &plan)
            .iter()
            .map(|choices| median_time(3, || plan.options(&kb, choices))),
    );
    let cells = [
        path.file_stem().unwrap_or_default().display().to_string(),
        kb.questions().len().to_string(),
        theirs.map_or(format!("over {}", time(PATIENCE)), time),
        time(from_dimacs),
        from_uvl.map(time).unwrap_or_default(),
        theirs.map(|theirs| format!("{:.2}", own / theirs)).unwrap_or_default(),
        plan.size().to_string(),
        time(options),
    ];
    println!("| {} |", cells.join(" | "));
    Ok(Figures { path: path.into(), features: kb.questions().len(), d4: theirs, own, options })
}

/// One to twenty choices each, among those that are still open.
fn consultations(kb: &Kb, plan: &Plan) -> Vec<Choices> {
    let mut rng = Rng::with_seed(17);
    let mut all = Vec::new();
    for _ in 0..5 {
        let mut choices = Choices::none(kb);
        for _ in 0..20 {
            let options = plan.options(kb, &choices);
            let Some(id) = rng.choice(Vec::from_iter(
                kb.questions().iter().filter(|id| options.values(**id).len() > 1),
            )) else {
                break;
            };
            choices.set(*id, options.values(*id).nth(rng.usize(..2)));
            all.push(choices.clone());
        }
    }
    all
}

fn through_daemon(model: &Figures) {
    let mut daemon = setup().start();
    let name = model.path.file_stem().unwrap_or_default().display().to_string();
    let row = |what: &str, seconds: f64| {
        beside(&format!("{name}: {what}"), seconds, ("reading and compiling", model.own), 5.0)
    };
    for format in
        ["dimacs", "uvl"].into_iter().filter(|format| model.path.with_extension(format).exists())
    {
        let path = model.path.with_extension(format).display().to_string();
        row(
            &format!("`import` of the {}", format.to_uppercase()),
            timed(|| daemon.cli(&["import", format, &path]).exits(0)).1,
        );
        row("its `lint`", median_time(3, || daemon.get(&format!("{format}/lint"))));
    }
    let first = daemon.ask("dimacs/options", json!({}))["options"].take();
    let open = Vec::from_iter(
        first
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, values)| values[1].is_string())
            .map(|(name, _)| name.as_str()),
    );
    let conflict = |next: &str| {
        let after = daemon.ask("dimacs/options", json!({next: "yes"}));
        open.iter()
            .rfind(|name| **name != next && after["options"][name] != first[name])
            .map(|other| (*other, after))
    };
    let (next, (other, after)) = open
        .iter()
        .find_map(|next| Some((*next, conflict(next)?)))
        .expect("some choice has an effect");
    let refused = if after["options"][other][0] == "yes" { "no" } else { "yes" };
    row(
        "`explain`",
        median_time(RUNS, || daemon.ask("dimacs/explain", json!({next: "yes", other: refused}))),
    );
    row("`complete`", median_time(RUNS, || daemon.ask("dimacs/complete", json!({next: "yes"}))));
    for (what, attributes) in [("all features", Value::Null), ("one feature", json!([other]))] {
        let body = json!({"choices": {next: "yes"}, "attributes": attributes}).to_string();
        alone(
            &format!("{name}: `options` of {what} over HTTP"),
            median_time(21, || daemon.send("POST", "dimacs/options", &body)),
        );
    }
    daemon.kill();
    row("a restart with both", timed(|| daemon.restart()).1);
}

fn chains() -> anyhow::Result<()> {
    let compile = |length: usize| -> anyhow::Result<f64> {
        let table = |link: usize| {
            let rows = [["x", "x|y"], ["y", "y|z"], ["z", "x|z"]];
            (format!("t{link}"), Sheet::of([format!("a{link}"), format!("a{}", link + 1)], rows))
        };
        let draft = Draft::new(&Kb::default(), Default::default())
            .import(Default::default(), (0..length).map(table).collect())?;
        let kb = draft.induced(Effort::Default.into(), &Watch::default())?;
        Plan::of(&kb)?;
        Ok(median_time(RUNS, || Plan::of(&kb)))
    };
    let [short, long] = [compile(500)?, compile(5000)?];
    target(
        "Compiling a chain of 5,000 tables",
        time(long),
        format!("500 tables, {}", time(short)),
        long / short,
        Target::AtMost(15.0),
    );
    Ok(())
}
