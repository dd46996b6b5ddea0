//! Works out, with real inductions and real weak updates, what each choice of a policy would give.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use revisor_policies::simulate::{History, Level, Step};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::Planner;
use revisor_rules::{Edit, Kb, Table};

use super::script::Script;
use crate::config::Prolog;
use crate::model::State;
use crate::prolog::Scryer;
use crate::reviser::figures;
use crate::store::format::Content;

/// `update_time` replaces the measured time of every strong update.
pub fn history(
    script: &Script,
    update_time: Option<Duration>,
    report: impl Fn(f64) + Sync,
) -> anyhow::Result<History> {
    let mut state = State::default();
    let mut steps = Vec::new();
    let mut fresh = Vec::new();
    for (time, content) in script {
        let before = state.kb.clone();
        if steps.is_empty() {
            state = start(content)?;
        } else {
            content.apply_to(&mut state)?;
        }
        let started = Instant::now();
        let is_due = |table: &Table| table.is_revised() || steps.is_empty();
        state.kb = state.kb.induced(
            is_due,
            revisor_rules::Inducer::with_programs(Effort::Default),
            &Watch::default(),
        )?;
        let kb = &state.kb;
        Planner::new(u64::MAX).compile(kb)?;
        let has_grown =
            |id: &_| !kb.attribute(*id).domain().is_subset(before.attribute(*id).domain());
        steps.push(Step {
            time: *time,
            examples: content.edits.iter().map(examples).sum(),
            new_value: before.questions().iter().any(has_grown),
            update_seconds: started.elapsed().as_secs_f64(),
            course: Vec::new(),
        });
        fresh.push(kb.clone());
        report(steps.len() as f64 / script.len() as f64);
    }
    match update_time {
        Some(time) => {
            for step in &mut steps {
                step.update_seconds = time.as_secs_f64();
            }
        }
        None => add_scryer_times(&mut steps, &fresh)?,
    }
    let courses = fresh
        .into_par_iter()
        .enumerate()
        .with_max_len(1)
        .map(|(place, kb)| course(kb, &script[place + 1..]));
    for (step, course) in steps.iter_mut().zip(courses.collect::<anyhow::Result<Vec<_>>>()?) {
        step.course = course;
    }
    // The last change is served for as long as the others were, on average.
    let first = steps[0].time;
    let last = steps[steps.len() - 1].time;
    Ok(History {
        end: last.checked_add(last.duration_since(first) / (steps.len() as i32 - 1))?,
        steps,
    })
}

/// The first step can hold a long log, whose exceptions must not pile up.
fn start(content: &Content) -> anyhow::Result<State> {
    let mut state = State::default();
    for edit in &content.edits {
        Content::of_edits(vec![edit.clone()]).apply_to(&mut state)?;
        state.kb = state.kb.compacted();
    }
    Ok(state)
}

fn examples(edit: &Edit) -> u64 {
    match edit {
        Edit::Revise { added, withdrawn, .. } => (added.lines() + withdrawn.lines()) as u64,
        _ => 0,
    }
}

/// Scryer's time grows with the program and would dwarf the rest of a simulation, so it is measured
/// on the smallest and the largest, and drawn as a line between them.
fn add_scryer_times(steps: &mut [Step], fresh: &[Kb]) -> anyhow::Result<()> {
    let size = |kb: &Kb| kb.tables().map(|table| table.rules().len()).sum::<usize>();
    let measure = |kb: Option<&Kb>| {
        let kb = kb.expect("there are steps");
        let started = Instant::now();
        Scryer::own(Prolog::default()).check(
            kb,
            kb,
            &kb.tables().collect::<Vec<&Table>>(),
            0,
            &Watch::default(),
        )?;
        anyhow::Ok((size(kb) as f64, started.elapsed().as_secs_f64()))
    };
    let small = measure(fresh.iter().min_by_key(|kb| size(kb)))?;
    let large = measure(fresh.iter().max_by_key(|kb| size(kb)))?;
    for (step, kb) in steps.iter_mut().zip(fresh) {
        step.update_seconds += small.1
            + (large.1 - small.1) * (size(kb) as f64 - small.0) / (large.0 - small.0).max(1.0);
    }
    Ok(())
}

fn course(kb: Kb, later: &[(jiff::Timestamp, Content)]) -> anyhow::Result<Vec<Level>> {
    let mut planner = Planner::new(u64::MAX);
    let mut plan = planner.compile(&kb)?;
    let level = |kb: &Kb, plan: &_| Level { cost: kb.total_cost(), figures: figures(kb, plan) };
    let mut course = vec![level(&kb, &plan)];
    let mut state = State { kb, ..State::default() };
    for (_, content) in later {
        let before = state.kb.clone();
        content.apply_to(&mut state)?;
        plan = planner.update(&plan, &before, &state.kb)?;
        course.push(level(&state.kb, &plan));
    }
    Ok(course)
}
