//! The added rows that no legal variant uses, and the tables that are to blame.

use revisor_rules::plan::{Plan, Planner};
use revisor_rules::quality::{Check, Finding};
use revisor_rules::{Choices, Difference, Kb, Revision, Rule, Table};

use crate::api::Blocked;

const MOST_BLOCKED: usize = 10;
/// Other tables are meant to rule out some corners of a `*`. So past this many added rows, only a line
/// that is blocked as a whole is told.
const FEW_ROWS: u32 = 100;

pub fn blocked(
    revision: &Revision,
    plan: &Plan,
    findings: &[Finding],
    planner: &mut Planner,
) -> Vec<Blocked> {
    let Revision { kb, delta, .. } = revision;
    let mut blocked = Vec::new();
    for finding in findings.iter().filter(|finding| finding.code == Check::UnusedRow) {
        let change =
            delta.tables.iter().find(|change| finding.subject.as_deref() == Some(&change.table));
        let Some((table, rows)) =
            change.and_then(|change| kb.table(&change.table).zip(change.effect.rows()))
        else {
            continue;
        };
        for choices in unused(kb, plan, table, rows, finding, MOST_BLOCKED - blocked.len()) {
            let cells = table.columns().iter().filter_map(|id| {
                let attribute = kb.attribute(*id);
                Some((attribute.name().to_owned(), attribute.text(choices.get(*id)?).to_owned()))
            });
            blocked.push(Blocked {
                table: table.name().into(),
                row: cells.collect(),
                by: planner
                    .blame(kb, plan, &choices)
                    .iter()
                    .map(|table| table.name().to_owned())
                    .collect(),
            });
        }
    }
    blocked
}

fn unused(
    kb: &Kb,
    plan: &Plan,
    table: &Table,
    rows: &Difference,
    finding: &Finding,
    most: usize,
) -> Vec<Choices> {
    if rows.added.is_empty() {
        return Vec::new();
    }
    if rows.added.rules.is_empty() || rows.added_count <= FEW_ROWS.into() {
        let choices = |row: &Vec<String>| {
            let pairs = kb.column_names(table).zip(row.iter().map(String::as_str));
            Choices::new(kb, pairs).expect("they are the table's own columns").0
        };
        return finding.examples.iter().take(most).map(choices).collect();
    }
    let lines = rows.added.to_rules().into_iter().map(|line| fixed_cells(kb, table, &line));
    lines.filter(|choices| !plan.fits(choices)).take(most).collect()
}

fn fixed_cells(kb: &Kb, table: &Table, line: &Rule) -> Choices {
    let mut choices = Choices::none(kb);
    for (id, set) in table.columns().iter().zip(line.iter()).filter(|(_, set)| set.len() == 1) {
        choices.set(*id, set.iter().next());
    }
    choices
}
