//! What an operator wants to know about a kb.

use jiff::Timestamp;
use revisor_policies::{Decision, Gauge, Trigger};
use revisor_rules::{Invented, Kb, Table};

use super::ReadSide;
use crate::api::{
    BackgroundStatus, Count, PlanStatus, PolicyStatus, Status, TableForm, TableStatus,
    TriggerStatus, Updates, Waiting,
};

pub fn of(read: &ReadSide) -> Status {
    let now = Timestamp::now();
    let policies = read.services.policies.borrow().clone();
    let named = policies.of(&read.name);
    let (mut ledger, snapshot) =
        read.with_ledger(now, |ledger, snapshot| (ledger.clone(), snapshot.clone()));
    let figures = snapshot.figures();
    let waiting = match named.policy.decide(&mut ledger, &figures, now) {
        Decision::Wait { trigger, wait, until } => Some(Waiting { trigger, reason: wait, until }),
        Decision::Rest { .. } | Decision::Update(_) => None,
    };
    let kb = &snapshot.kb;
    let mut invented = kb.invented();
    let of_table =
        |table: &Table| table_status(kb, table, invented.remove(table.name()).unwrap_or_default());
    let mut tables: Vec<TableStatus> = kb.tables().map(of_table).collect();
    tables.sort_by_key(|table| table.kind);
    let gauges = named.policy.gauges(&ledger, &figures, now);
    Status {
        name: read.name.clone(),
        version: snapshot.version,
        epoch: read.services.store.epoch().to_owned(),
        variants: Count(snapshot.plan.count().clone()),
        updates: Updates { weak: snapshot.weak, strong: snapshot.strong.values().sum() },
        tables,
        constraints: kb.formulas().len(),
        background: Vec::from_iter(kb.background().iter().map(|(name, own)| {
            BackgroundStatus {
                name: name.to_string(),
                columns: own.columns.clone(),
                rows: own.rows.len(),
                callers: kb
                    .tables()
                    .filter(|table| table.calls(name))
                    .map(|table| table.name().to_owned())
                    .collect(),
            }
        })),
        plan: PlanStatus { nodes: snapshot.plan.size(), growth: snapshot.plan.growth() },
        policy: PolicyStatus {
            name: named.name.clone(),
            paused: ledger.paused,
            triggers: gauges.into_iter().map(|gauge| trigger_status(kb, gauge)).collect(),
            waiting,
            error: policies.error.clone(),
        },
        running: None,
        failure: None,
        held: read.held_count(),
        rejected: Vec::new(),
        score: snapshot.verdicts.as_ref().map(|verdicts| verdicts.score()),
    }
}

fn table_status(kb: &Kb, table: &Table, invented: Vec<Invented>) -> TableStatus {
    TableStatus {
        name: table.name().to_owned(),
        kind: table.kind(),
        columns: kb.column_names(table).map(str::to_owned).collect(),
        rows: Count(table.row_count().clone()),
        rules: table.rules().len(),
        form: if table.is_compact() { TableForm::Compact } else { TableForm::Flat },
        clauses: kb.clause_count(table),
        invented,
        exceptions: table.exceptions().len(),
        cost: kb.cost(table),
        induced: table.baseline(),
        revised: table.is_revised(),
    }
}

fn trigger_status(kb: &Kb, Gauge { trigger, now, threshold }: Gauge) -> TriggerStatus {
    let until_degraded = |table: &Table| {
        let target = (1.0 + threshold) * table.baseline().cost.max(1.0);
        kb.tally(table).exceptions_until(target)
    };
    let rest = Some((threshold - now).max(0.0) as u64);
    let (examples_left, table) = match trigger {
        Trigger::Degradation => {
            let left = kb.tables().filter_map(|table| Some((until_degraded(table)?, table)));
            left.min_by_key(|(left, _)| *left).unzip()
        }
        Trigger::Exceptions => {
            (rest, kb.tables().max_by_key(|table| table.exceptions().len()).filter(|_| now > 0.0))
        }
        Trigger::Examples => (rest, None),
        _ => (None, None),
    };
    TriggerStatus {
        trigger,
        now,
        threshold,
        examples_left,
        table: table.map(|table| table.name().to_owned()),
    }
}
