//! Changes of a feature model, beside compiling it afresh.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::{Allowance, Plan, Planner};
use revisor_rules::{Amendments, Draft, Formula, Kb, Revision};
use serde_json::json;

use crate::inputs::load;
use crate::measure::{median, median_time, setup, timed};
use crate::report::{Target, beside, target, time};

/// So many constraints are added, and so many others removed.
const EDITS: usize = 50;

type Edit = (Arc<str>, Option<Formula>);

fn amended(kb: &Kb, amendments: Amendments) -> Revision {
    let draft =
        Draft::new(kb, Default::default()).amend(amendments).expect("they are the model's own");
    draft.finish(Effort::Default.into(), &Watch::default()).expect("they are the model's own")
}

/// The medians of the additions, of the removals and of all.
fn report(what: &str, edits: &[Edit], times: &[f64], baseline: (&str, f64)) {
    for (kind, is_addition) in [("added", true), ("removed", false)] {
        let own =
            edits.iter().zip(times).filter(|((_, formula), _)| formula.is_some() == is_addition);
        beside(
            &format!("One constraint {kind}, {what}"),
            median(own.map(|(_, seconds)| *seconds)),
            baseline,
            0.1,
        );
    }
}

/// It starts without some of the constraints across the tree. Those come one by one, and others go in between.
pub fn single_edits(path: &Path) -> anyhow::Result<()> {
    let whole = load(path)?;
    let across = whole.formulas().iter().filter(|(_, formula)| formula.message.is_none());
    let mut rng = Rng::with_seed(17);
    let mut drawn = rng.choose_multiple(across, 2 * EDITS);
    rng.shuffle(&mut drawn);
    let edit = |(place, (name, formula)): (usize, &(&Arc<str>, &Formula))| {
        (Arc::clone(name), (place % 2 == 0).then(|| Formula::clone(formula)))
    };
    let edits: Vec<Edit> = drawn.iter().enumerate().map(edit).collect();
    let missing = Vec::from_iter(
        edits.iter().filter(|(_, formula)| formula.is_some()).map(|(name, _)| name.clone()),
    );

    let mut kb = amended(&whole, missing.iter().map(|name| (name.clone(), None)).collect()).kb;
    let mut planner = Planner::new(u64::MAX);
    let mut plan = planner.compile(&kb)?;
    let mut times = Vec::new();
    for edit in &edits {
        let follow = || {
            let next = amended(&kb, [edit.clone()].into());
            planner
                .follow(&plan, &next.kb, &next.delta, Allowance::Change)
                .map(|plan| (next.kb, plan))
        };
        let (next, seconds) = timed(follow);
        (kb, plan) = next?;
        anyhow::ensure!(plan.count() == Plan::of(&kb)?.count(), "a revised plan has another count");
        times.push(seconds);
    }
    report(
        "in process",
        &edits,
        &times,
        ("reading and compiling", median_time(5, || load(path).map(|kb| (Plan::of(&kb), kb)))),
    );
    let compile = median_time(5, || Plan::of(&whole));
    let all = median(times);
    target(
        "All those edits",
        time(all),
        format!("compiling alone, {}", time(compile)),
        all / compile,
        Target::None,
    );

    let daemon = setup().start();
    let import = |run| {
        timed(|| daemon.cli(&["import", &format!("kb{run}"), &path.display().to_string()]).exits(0))
            .1
    };
    let import = median((0..5).map(import));
    daemon.post("kb0/constrain?force", json!({"drop": missing}).to_string());
    let send = |(name, formula): &Edit| {
        let body = formula
            .as_ref()
            .map_or(json!({"drop": [name]}), |formula| json!({"set": {&**name: formula}}));
        timed(|| daemon.post("kb0/constrain?force", body.to_string())).1
    };
    report(
        "stored and served over HTTP",
        &edits,
        &Vec::from_iter(edits.iter().map(send)),
        ("`import`", import),
    );
    anyhow::ensure!(
        daemon.get("kb0")["variants"] == plan.count().to_string(),
        "the daemon has another count"
    );

    // Engineers edit the file, and send all of it.
    let name = path.file_name().unwrap_or_default().display().to_string();
    let text = std::fs::read_to_string(path)?;
    let without_last = |count: usize| {
        let lines = Vec::from_iter(text.trim_end().lines());
        daemon.write(&name, lines[..lines.len() - count].join("\n"));
        timed(|| daemon.cli(&["import", "kb1", &name, "--force"]).exits(0)).1
    };
    let again = median((1..=10).chain((0..10).rev()).map(without_last));
    target(
        "`import` of the file with a line more or less",
        time(again),
        format!("into a new kb, {}", time(import)),
        again / import,
        Target::None,
    );
    Ok(())
}

/// Each version follows the one before, with what it gains and loses, and also goes into a kb of its own.
pub fn history(versions: &[PathBuf]) {
    let daemon = setup().start();
    let mut times = Vec::new();
    for (number, path) in versions.iter().enumerate() {
        daemon.write("product/model.uvl", std::fs::read(path).expect("it was listed"));
        let import =
            |kb: &str| timed(|| daemon.cli(&["import", kb, "product", "--force", "--json"]).json());
        let [(next, revised), (alone, fresh)] = ["kb", &format!("kb{number}")].map(import);
        assert_eq!(next["variants"], alone["variants"]);
        assert!(!next["gained"].is_null(), "it has not counted what {} gains", path.display());
        times.extend((number > 0).then_some([revised, fresh]));
    }
    let [revised, fresh] = [0, 1].map(|side| median(times.iter().map(|both| both[side])));
    target(
        "history: `import` of the next version, median",
        time(revised),
        format!("into a new kb, {}", time(fresh)),
        revised / fresh,
        Target::None,
    );
}
