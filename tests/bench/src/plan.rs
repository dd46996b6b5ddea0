//! Compiling, asking and updating the plan in process, beside OxiDD. The answers must agree.

use std::path::Path;

use anyhow::{anyhow, ensure};
use fastrand::Rng;
use revisor_rules::induce::Effort;
use revisor_rules::plan::{Plan, Planner};
use revisor_rules::{Choices, Kb};
use serde_json::Value;

use crate::inputs::{induced, name, read_product, with_rows};
use crate::made_up::{absent_row, consultations};
use crate::measure::{median, median_time, timed};
use crate::oxidd::Peer;
use crate::report::{Target, head_of_targets, target, time};

fn read_questions(kb: &Kb, plan: &Plan, file: &Path) -> anyhow::Result<Vec<Choices>> {
    let question = |line: &str| {
        let line: Value = serde_json::from_str(line)?;
        let pairs = line["choices"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default()));
        let (choices, _) = Choices::new(kb, pairs).map_err(|fault| anyhow!("{fault}"))?;
        ensure!(
            line["count"].is_null()
                || line["count"] == plan.options(kb, &choices).count.to_string(),
            "a count differs from the file's"
        );
        Ok(choices)
    };
    std::fs::read_to_string(file)?.lines().map(question).collect()
}

pub fn run(path: &Path, questions: Option<&Path>) -> anyhow::Result<()> {
    let product = read_product(path)?;
    let name = name(path);
    let is_product = path.is_dir();
    let kb = induced(product.clone(), Effort::Default)?;
    let plan = Plan::of(&kb)?;
    let from_rules = median_time(11, || Plan::of(&kb));
    let from_rows = median(
        (0..11)
            .map(|_| product.clone())
            .map(|product| timed(|| anyhow::Ok(Plan::of(&induced(product, Effort::Default)?)?)).1),
    );
    let (peer, peer_compile) = timed(|| Peer::compile(&kb));
    let peer = peer.map_err(|_| anyhow!("OxiDD ran out of nodes"))?;
    let questions = questions.map_or_else(
        || Ok(consultations(&kb, &plan, 200, 7)),
        |file| read_questions(&kb, &plan, file),
    )?;
    // Each question is timed once, after the others and not after itself, as a daemon would meet it.
    let answers: Vec<_> =
        questions.iter().map(|choices| timed(|| plan.options(&kb, choices))).collect();
    let mut peer_times = Vec::new();
    for (choices, (own, _)) in questions.iter().zip(&answers) {
        let (answer, seconds) = timed(|| peer.options(choices));
        let (count, values) = answer.map_err(|_| anyhow!("OxiDD ran out of nodes"))?;
        let is_same = kb
            .questions()
            .iter()
            .zip(values)
            .all(|(id, values)| *own.values(*id) == values.into_iter().collect());
        ensure!(
            is_same && (own.count.to_string().parse::<f64>()? - count).abs() <= 1e-9 * count,
            "OxiDD answers otherwise"
        );
        peer_times.push(seconds);
    }
    let own = median(answers.iter().map(|(_, seconds)| *seconds));
    let theirs = median(peer_times);
    let beside = |what: &str, own: f64, theirs: f64, bound| {
        target(
            &format!("{name}: {what}"),
            time(own),
            format!("OxiDD, {}", time(theirs)),
            theirs / own,
            bound,
        )
    };
    head_of_targets();
    beside(
        "induce and compile, from rows",
        from_rows,
        peer_compile,
        if is_product { Target::AtLeast(40.0) } else { Target::None },
    );
    beside("compile, from rules", from_rules, peer_compile, Target::None);
    beside(
        "valid values and count, median",
        own,
        theirs,
        Target::AtLeast(if is_product { 1000.0 } else { 20.0 }),
    );
    if is_product {
        let adding = adding(kb)?;
        target(
            &format!("{name}: adding a row, median"),
            time(adding),
            format!("compile from rules, {}", time(from_rules)),
            adding / from_rules,
            Target::AtMost(0.2),
        );
    }
    Ok(())
}

fn adding(mut kb: Kb) -> anyhow::Result<f64> {
    let mut planner = Planner::new(u64::MAX);
    let mut rng = Rng::with_seed(8);
    let mut times = Vec::new();
    let mut plan = planner.compile(&kb)?;
    for _ in 0..101 {
        let (table, header, row) = absent_row(&kb, &mut rng);
        let (next, seconds) = timed(|| {
            let next = with_rows(&kb, &table, &header, &[row])?;
            anyhow::Ok((planner.update(&plan, &kb, &next)?, next))
        });
        (plan, kb) = next?;
        times.push(seconds);
    }
    ensure!(plan.count() == Plan::of(&kb)?.count(), "the updated plan differs from a fresh one");
    Ok(median(times))
}
