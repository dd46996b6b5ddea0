//! A strong update: induce on a snapshot, check twice, catch up with what came meanwhile, commit.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use jiff::Timestamp;
use revisor_policies::Trigger;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::{Allowance, Planner};
use revisor_rules::{Delta, Inducer, InductionError, Table};

use super::receipt::same_rows;
use super::{Reviser, Snapshot};
use crate::api::{Cause, Code, Count, Failure, Problem, Source, Stage, VersionRecord};
use crate::host::sync::Unpoisoned;
use crate::store::{Batch, Content};

pub(super) struct Job {
    pub trigger: Trigger,
    source: Source,
    /// An effort that an operator asked for.
    effort: Option<Effort>,
    pub watch: Watch,
    pub stage: Mutex<Stage>,
}

impl Reviser {
    /// Runs one strong update to its end. Only one may run at a time.
    pub fn update_strongly(
        &self,
        trigger: Trigger,
        source: Source,
        effort: Option<Effort>,
    ) -> Result<(), Problem> {
        let job = Arc::new(Job {
            trigger,
            source,
            effort,
            watch: Watch::default(),
            stage: Mutex::new(Stage::Inducing),
        });
        self.activity.lock().unpoisoned().job = Some(job.clone());
        let run = std::panic::AssertUnwindSafe(|| self.run(&job));
        let result = std::panic::catch_unwind(run)
            .unwrap_or_else(|_| Err(Code::Internal.because("the strong update panicked")));
        let (mut activity, now) = (self.activity.lock().unpoisoned(), Timestamp::now());
        activity.job = None;
        match &result {
            Ok(()) => activity.failure = None,
            Err(problem) if problem.code == Code::Cancelled => {
                activity.ledger.strong_update_is_cancelled(now)
            }
            Err(problem) => {
                activity.ledger.strong_update_fails(now);
                activity.failure = Some(Failure {
                    time: now,
                    detail: problem.detail.clone(),
                    in_a_row: activity.ledger.failures(),
                });
                crate::telemetry::strong_update_failed(&self.name);
                tracing::error!(kb = %self.name, %trigger, error = problem.detail, "strong update failed; the old version keeps serving");
            }
        }
        result
    }

    /// Returns whether one was running.
    pub fn cancel(&self) -> bool {
        self.activity.lock().unpoisoned().job.as_ref().inspect(|job| job.watch.cancel()).is_some()
    }

    fn run(&self, job: &Job) -> Result<(), Problem> {
        let services = &self.services;
        let started = Instant::now();
        let start = {
            let mut activity = self.activity.lock().unpoisoned();
            activity.ledger.strong_update_begins();
            self.snapshot()
        };
        let inducer =
            Inducer { effort: job.effort.unwrap_or(services.inducer.effort), ..services.inducer };
        let may_shrink =
            |table: &Table| job.effort.is_some() && table.rules().len() > table.lower_bound();
        let is_due = |table: &Table| table.is_revised() || may_shrink(table);
        let due: Vec<&Table> = start.kb.tables().filter(|table| is_due(table)).collect();
        let induced =
            services.background.install(|| start.kb.induced(is_due, inducer, &job.watch))?;
        *job.stage.lock().unpoisoned() = Stage::Checking;
        if !due.is_empty() {
            services.scryer.check(&induced, &start.kb, &due, start.version.0, &job.watch)?;
        }
        *job.stage.lock().unpoisoned() = Stage::Compiling;
        let mut planner = Planner::new(services.config.limits.kb.plan_nodes);
        let mut plan = services.background.install(|| planner.recompile(&start.plan, &induced));

        let writer = &mut *self.writer.lock().unpoisoned();
        if job.watch.is_cancelled() || services.is_stopping() {
            return Err(InductionError::Cancelled.into());
        }
        let current = self.snapshot();
        let kb = current.kb.with_rules_of(&induced, &start.kb);
        if current.version != start.version {
            let meanwhile = Delta::between(&induced, &kb);
            plan =
                plan.and_then(|plan| planner.follow(&plan, &kb, &meanwhile, Allowance::Correction));
        }
        // Other rules can be harder to compile, but the plan that is served allows the same variants.
        let planner = plan.is_ok().then_some(planner);
        let plan = plan.unwrap_or_else(|_| current.plan.settled());
        if plan.count() != current.plan.count() {
            return Err(Code::CheckFailed
                .because("the new plan has another number of variants than the old"));
        }
        let mut next = current.followed_by(kb, plan, current.verdicts.clone());
        *next.strong.entry(job.trigger).or_default() += 1;
        let (record, seconds) =
            (record(job, &current, &next, &due, started), started.elapsed().as_secs_f64());
        let (time, version) = (record.time, record.version);
        let (excess, before, after) =
            (start.figures().excess, start.kb.total_cost(), induced.total_cost());
        self.commit_version(
            &mut writer.journal,
            Batch::default(),
            (record, Content::default()),
            next,
            |ledger| {
                ledger.strong_update_ends(
                    time,
                    excess,
                    before - after,
                    (!due.is_empty()).then_some(seconds),
                );
            },
        )?;
        if let Some(planner) = planner {
            writer.planner = planner;
        }
        crate::telemetry::strong_update(&self.name, started.elapsed());
        tracing::info!(kb = %self.name, version = version.0, trigger = %job.trigger, tables = due.len(), cost_before = before, cost_after = after, seconds, "strong update done");
        Ok(())
    }
}

fn record(
    job: &Job,
    current: &Snapshot,
    next: &Snapshot,
    due: &[&Table],
    started: Instant,
) -> VersionRecord {
    let figures = |table: &&Table| same_rows(&current.kb, &next.kb, table.name());
    VersionRecord {
        version: next.version,
        time: Timestamp::now(),
        cause: Cause::StrongUpdate,
        origin: job.source.into(),
        trigger: Some(job.trigger),
        seconds: Some(started.elapsed().as_secs_f64()),
        restored: None,
        approved: None,
        variants: Count(next.plan.count().clone()),
        gained: Some(Count::default()),
        lost: Some(Count::default()),
        tables: due.iter().map(figures).collect(),
        score: next.verdicts.as_ref().map(|verdicts| verdicts.score()),
    }
}
