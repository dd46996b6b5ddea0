//! A strong update: induce on a snapshot, check twice, catch up with what came meanwhile, commit.

use std::sync::Mutex;
use std::time::Instant;

use jiff::Timestamp;
use revisor_policies::{Ledger, Trigger};
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::plan::{Allowance, Planner};
use revisor_rules::{Delta, Inducer, InductionError, Table};

use crate::api::{Cause, Code, Count, Problem, Running, Source, Stage, VersionRecord};
use crate::host::sync::Unpoisoned;
use crate::reviser::proposal::same_rows;
use crate::reviser::read::ReadSide;
use crate::reviser::snapshot::Snapshot;
use crate::reviser::write::{NextVersion, Writer};
use crate::store::format::Content;

pub struct StrongUpdate {
    trigger: Trigger,
    source: Source,
    /// An effort that an operator asked for.
    effort: Option<Effort>,
    watch: Watch,
    stage: Mutex<Stage>,
}

impl StrongUpdate {
    pub fn new(trigger: Trigger, source: Source, effort: Option<Effort>) -> Self {
        Self {
            trigger,
            source,
            effort,
            watch: Watch::default(),
            stage: Mutex::new(Stage::Inducing),
        }
    }

    pub fn cancel(&self) {
        self.watch.cancel();
    }

    pub fn progress(&self) -> Running {
        Running {
            trigger: self.trigger,
            stage: *self.stage.lock().unpoisoned(),
            progress: self.watch.progress(),
        }
    }

    /// It takes the writer only at the end, so changes are served meanwhile.
    pub fn run(&self, read: &ReadSide, writer: &Mutex<Writer>) -> Result<(), Problem> {
        let services = &read.services;
        let started = Instant::now();
        let start = read.with_ledger(Timestamp::now(), |ledger, snapshot| {
            ledger.strong_update_begins();
            snapshot.clone()
        });
        let inducer =
            Inducer { effort: self.effort.unwrap_or(services.inducer.effort), ..services.inducer };
        let may_shrink =
            |table: &Table| self.effort.is_some() && table.rules().len() > table.lower_bound();
        let is_due = |table: &Table| table.is_revised() || may_shrink(table);
        let due: Vec<&Table> = start.kb.tables().filter(|table| is_due(table)).collect();
        let induced =
            services.background.install(|| start.kb.induced(is_due, inducer, &self.watch))?;
        *self.stage.lock().unpoisoned() = Stage::Checking;
        if !due.is_empty() {
            services.scryer.check(&induced, &start.kb, &due, start.version.0, &self.watch)?;
        }
        *self.stage.lock().unpoisoned() = Stage::Compiling;
        let mut planner = Planner::new(services.config.limits.kb.plan_nodes);
        let mut plan = services.background.install(|| planner.recompile(&start.plan, &induced));

        let mut writer = writer.lock().unpoisoned();
        if self.watch.is_cancelled() || services.is_stopping() {
            return Err(InductionError::Cancelled.into());
        }
        let current = read.snapshot();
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
        let content = Content { rules: Some(kb.rule_edits(&current.kb)), ..Content::default() };
        let snapshot = current.followed_by(kb, plan, current.verdicts.clone());
        let seconds = started.elapsed().as_secs_f64();
        let record = self.record(&current, &snapshot, &due, seconds);
        let VersionRecord { time, version, .. } = record;
        let excess = start.figures().excess;
        let before = start.kb.total_cost();
        let after = induced.total_cost();
        let induction_seconds = (!due.is_empty()).then_some(seconds);
        let book = |ledger: &mut Ledger| {
            ledger.strong_update_ends(time, excess, before - after, induction_seconds)
        };
        writer.commit_rules(NextVersion { record, content, snapshot }, planner, book)?;
        crate::telemetry::strong_update(&read.name, started.elapsed());
        tracing::info!(kb = %read.name, version = version.0, trigger = %self.trigger, tables = due.len(), cost_before = before, cost_after = after, seconds, "strong update done");
        Ok(())
    }

    fn record(
        &self,
        current: &Snapshot,
        next: &Snapshot,
        due: &[&Table],
        seconds: f64,
    ) -> VersionRecord {
        let figures = |table: &&Table| same_rows(&current.kb, &next.kb, table.name());
        VersionRecord {
            version: next.version,
            time: Timestamp::now(),
            cause: Cause::StrongUpdate,
            origin: self.source.into(),
            trigger: Some(self.trigger),
            seconds: Some(seconds),
            restored: None,
            reverted: None,
            renamed: Vec::new(),
            constraints: Vec::new(),
            background: Vec::new(),
            approved: None,
            variants: Count(next.plan.count().clone()),
            gained: Some(Count::default()),
            lost: Some(Count::default()),
            tables: due.iter().map(figures).collect(),
            score: next.verdicts.as_ref().map(|verdicts| verdicts.score()),
        }
    }
}
