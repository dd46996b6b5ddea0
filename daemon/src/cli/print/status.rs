//! The state of kbs and of the store.

use std::fmt::{self, Write};

use revisor_policies::Trigger;
use serde::Serialize;

use super::{Show, columns, counted, plain, time};
use super::{one_line, some};
use crate::api::{Overview, Status, TableForm, TableStatus, TriggerStatus, Verdict};
use revisor_rules::Invented;

/// A status in one line, after a command that changed something.
#[derive(Serialize)]
pub struct Brief(pub Status);

impl Show for Brief {
    fn show(&self, out: &mut String) -> fmt::Result {
        let Status { name, version, variants, updates, policy, held, .. } = &self.0;
        write!(
            out,
            "{name} is at version {version}, with {}",
            counted(variants.0.clone(), "variant")
        )?;
        write!(out, ", after {} weak and {} strong updates.", updates.weak, updates.strong)?;
        let paused = if policy.paused { " Its policy is paused." } else { "" };
        writeln!(
            out,
            "{paused}{}",
            if *held > 0 {
                format!(" It holds {}.", counted(*held, "change"))
            } else {
                String::new()
            }
        )
    }
}

fn trouble(status: &Status) -> String {
    let signs = [
        (status.tables.is_empty() && status.constraints == 0, "no tables".to_owned()),
        (status.running.is_some(), "strong update running".to_owned()),
        (status.failure.is_some(), "strong update failing".to_owned()),
        (status.policy.paused, "paused".to_owned()),
        (status.held > 0, format!("{} held", status.held)),
    ];
    super::joined(signs.into_iter().filter(|(is_so, _)| *is_so).map(|(_, sign)| sign))
}

impl Show for Overview {
    fn show(&self, out: &mut String) -> fmt::Result {
        let row = |status: &Status| {
            let total = |count: fn(&TableStatus) -> usize| {
                status.tables.iter().map(count).sum::<usize>().to_string()
            };
            let worst =
                status.tables.iter().map(|table| table.cost.degradation).fold(0.0, f64::max);
            let Status { name, version, variants, tables, .. } = status;
            let rules = total(|table| table.rules);
            let exceptions = total(|table| table.exceptions);
            [
                name.to_string(),
                version.to_string(),
                tables.len().to_string(),
                variants.to_string(),
                rules,
                exceptions,
                percent(worst),
                trouble(status),
            ]
        };
        if self.kbs.is_empty() {
            writeln!(
                out,
                "There is no kb yet. Make one with `revisor add KB FILE` or `revisor import KB DIR`."
            )?;
        } else {
            columns(
                out,
                [
                    "kb",
                    ">version",
                    ">tables",
                    ">variants",
                    ">rules",
                    ">exceptions",
                    ">degradation",
                    "",
                ],
                self.kbs.iter().map(row),
            )?;
        }
        self.damaged.iter().try_for_each(|damage| writeln!(out, "Not served: {damage}"))?;
        self.store_error.iter().try_for_each(|error| writeln!(out, "Changes are refused: {error}"))
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn table_row(table: &TableStatus) -> [String; 8] {
    let induced = match table.induced.rules.saturating_sub(table.induced.lower_bound) {
        0 => "proven minimal".to_owned(),
        gap => format!("at most {gap} over the minimum"),
    };
    let rules = table.rules.to_string();
    let exceptions = table.exceptions.to_string();
    let cost = table.cost;
    [
        table.name.clone(),
        table.rows.to_string(),
        rules,
        exceptions,
        format!("{:.2}", cost.current),
        format!("{:.2}", cost.baseline),
        percent(cost.degradation),
        if table.revised { format!("was {induced}") } else { induced },
    ]
}

fn programs(status: &Status, out: &mut String) -> fmt::Result {
    let call = |name: &str, columns: &[String]| {
        format!("{}({})", plain(name), one_line(&columns.join(", ")))
    };
    for table in status.tables.iter().filter(|table| table.form == TableForm::Compact) {
        writeln!(
            out,
            "{} is published as a program of {}",
            table.name,
            counted(table.clauses, "clause")
        )?;
        let line = |own: &Invented| {
            format!("{}: {}", call(&own.name, &own.columns), counted(own.clauses, "clause"))
        };
        some(out, &table.invented, "invented relation", line)?;
    }
    status.background.iter().try_for_each(|own| {
        let callers =
            if own.callers.is_empty() { "no program".to_owned() } else { own.callers.join(", ") };
        writeln!(
            out,
            "background/{}: {}, called by {callers}",
            call(&own.name, &own.columns),
            counted(own.rows, "row")
        )
    })
}

fn trigger_row(status: &TriggerStatus) -> [String; 3] {
    let level = |level: f64| match status.trigger {
        Trigger::Degradation | Trigger::PlanGrowth => percent(level),
        Trigger::MaxAge => format!("{level:.0} s"),
        Trigger::BreakEven => format!("{level:.3} s"),
        _ => format!("{level:.0}"),
    };
    let left = match status.examples_left {
        _ if status.now >= status.threshold => "due".to_owned(),
        Some(left) => {
            let table = status.table.as_ref().map(|table| format!(" of {table}"));
            format!("in about {}{}", counted(left, "more example"), table.unwrap_or_default())
        }
        None => String::new(),
    };
    [
        format!("  {}", status.trigger),
        format!("{} of {}", level(status.now), level(status.threshold)),
        left,
    ]
}

impl Show for Status {
    fn show(&self, out: &mut String) -> fmt::Result {
        let Self { name, version, variants, updates, plan, policy, .. } = self;
        writeln!(
            out,
            "{name}: version {version}, {}, {} weak and {} strong updates",
            counted(variants.0.clone(), "variant"),
            updates.weak,
            updates.strong
        )?;
        writeln!(
            out,
            "plan: {}, grown by {}\n",
            counted(plan.nodes, "node"),
            percent(plan.growth)
        )?;
        let titles = [
            "table",
            ">rows",
            ">rules",
            ">exceptions",
            ">cost",
            ">baseline",
            ">degradation",
            "last induction",
        ];
        columns(out, titles, self.tables.iter().map(table_row))?;
        programs(self, out)?;
        if self.constraints > 0 {
            writeln!(
                out,
                "and {}; see `revisor constraints {name}`",
                counted(self.constraints, "constraint")
            )?;
        }
        writeln!(
            out,
            "\npolicy: {}{}",
            plain(&policy.name),
            if policy.paused { ", paused" } else { "" }
        )?;
        columns(out, ["", "", ""], policy.triggers.iter().map(trigger_row))?;
        policy.error.iter().try_for_each(|error| {
            writeln!(out, "The policies could not be read again, so the old ones stay: {error}")
        })?;
        if let Some(waiting) = &policy.waiting {
            let until =
                waiting.until.map(|until| format!(", until {}", time(until))).unwrap_or_default();
            writeln!(
                out,
                "A strong update is due by {}, and waits {}{until}.",
                waiting.trigger, waiting.reason
            )?;
        }
        if let Some(running) = &self.running {
            writeln!(
                out,
                "A strong update is running, by {}; its induction is {:.0}% done.",
                running.trigger,
                100.0 * running.progress
            )?;
        }
        if let Some(failure) = &self.failure {
            writeln!(
                out,
                "The last {} failed, at {}: {}",
                counted(failure.in_a_row, "strong update"),
                time(failure.time),
                plain(&failure.detail)
            )?;
        }
        if let Some(score) = &self.score {
            writeln!(out, "gold standard: {} wrong of {}", score.wrong(), score.cases())?;
        }
        if self.held > 0 {
            writeln!(out, "It holds {}; see `revisor held {name}`.", counted(self.held, "change"))?;
        }
        let first_line = |text: &str| plain(text.lines().next().unwrap_or_default());
        self.rejected.iter().take(3).try_for_each(|rejection| {
            writeln!(out, "Rejected at {}: {}", time(rejection.time), first_line(&rejection.detail))
        })
    }
}

impl Show for Verdict {
    fn show(&self, out: &mut String) -> fmt::Result {
        self.damage.iter().try_for_each(|damage| writeln!(out, "Damaged: {damage}"))?;
        let verdict = if self.is_yes() { "All are sound." } else { "Not all are sound." };
        writeln!(
            out,
            "Read {}, {} and {}. {verdict}",
            counted(self.kbs, "kb"),
            counted(self.versions, "version"),
            counted(self.records, "record")
        )
    }

    fn is_yes(&self) -> bool {
        self.damage.is_empty()
    }
}
