//! The account of what a change does.

use revisor_rules::plan::Planner;
use revisor_rules::quality::{Check, Finding, Linter};
use revisor_rules::quote::quoted_list;
use revisor_rules::{AttributeId, Choices, Fate, Kb, Revision, Table, TableChange, ValueSet};

use super::Snapshot;
use crate::api::{Blocked, Count, Receipt, TableFigures, TableRecord, ValueLists};

const MOST_BLOCKED: usize = 10;

pub(super) fn receipt(
    planner: &mut Planner,
    linter: &mut Linter,
    current: &Snapshot,
    next: &Snapshot,
    revision: &Revision,
) -> Receipt {
    let (before, after, changes) = (current.plan.count(), next.plan.count(), &revision.changes);
    let total = |count: fn(&TableChange) -> usize| changes.iter().map(count).sum::<usize>();
    let (added, withdrawn) = (total(|change| change.added), total(|change| change.withdrawn));
    let is_one_way = next.kb.has_shape_of(&current.kb) && (added == 0 || withdrawn == 0);
    let common = if is_one_way {
        Some(before.min(after).clone())
    } else {
        planner.count_common(&current.kb, &next.kb, [&current.plan, &next.plan])
    };
    let findings = linter.introduced(current.served(), next.served(), planner);
    let was_listed = |(id, values): (AttributeId, ValueSet)| {
        (id, values.intersection(current.kb.attribute(id).domain()))
    };
    Receipt {
        added: added.into(),
        withdrawn: withdrawn.into(),
        variants: Count(after.clone()),
        gained: common.as_ref().map(|common| Count(after - common)),
        lost: common.as_ref().map(|common| Count(before - common)),
        tables: changes.iter().map(|change| table_record(&current.kb, &next.kb, change)).collect(),
        new_values: revision.new_values.clone(),
        impossible: lists(&next.kb, next.lost_values(current)),
        possible_again: lists(&next.kb, current.lost_values(next).map(was_listed)),
        blocked: blocked(revision, &findings, planner),
        findings,
        notes: revision.notes.iter().cloned().chain(schema_note(&current.kb, &next.kb)).collect(),
        ..Receipt::default()
    }
}

fn lists(kb: &Kb, sets: impl Iterator<Item = (AttributeId, ValueSet)>) -> ValueLists {
    let list = |(id, values): (AttributeId, ValueSet)| {
        let attribute = kb.attribute(id);
        (
            attribute.name().to_owned(),
            attribute.texts(&values).into_iter().map(str::to_owned).collect(),
        )
    };
    sets.filter(|(_, values)| !values.is_empty()).map(list).collect()
}

/// The first unused rows of the tables that were added to.
fn blocked(
    Revision { kb, changes, .. }: &Revision,
    findings: &[Finding],
    planner: &mut Planner,
) -> Vec<Blocked> {
    let is_added_to = |table: &&Table| {
        changes.iter().any(|c| *c.table == *table.name() && c.fate == Fate::Revised && c.added > 0)
    };
    let unused =
        findings.iter().filter(|finding| finding.code == Check::UnusedRow).filter_map(|finding| {
            let table = kb.table(finding.subject.as_ref()?).filter(is_added_to)?;
            Some(finding.examples.iter().map(move |row| (table, row)))
        });
    let blocked = |(table, row): (&Table, &Vec<String>)| {
        let pairs = kb.column_names(table).zip(row.iter().map(String::as_str));
        let (choices, _) =
            Choices::new(kb, pairs.clone()).expect("they are the table's own columns");
        Blocked {
            table: table.name().into(),
            row: pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            by: planner.blame(kb, &choices).iter().map(|table| table.name().to_owned()).collect(),
        }
    };
    unused.flatten().take(MOST_BLOCKED).map(blocked).collect()
}

pub(super) fn table_record(before: &Kb, after: &Kb, change: &TableChange) -> TableRecord {
    let figures = |kb: &Kb| kb.table(&change.table).map(|table| TableFigures::of(kb, table));
    TableRecord {
        name: change.table.clone(),
        fate: change.fate,
        added: change.added.into(),
        withdrawn: change.withdrawn.into(),
        before: figures(before),
        after: figures(after),
    }
}

fn schema_note(before: &Kb, after: &Kb) -> Option<String> {
    let dropped = || {
        before
            .schema()
            .attributes
            .keys()
            .filter(|name| !after.schema().attributes.contains_key(*name))
    };
    (!after.has_shape_of(before) && dropped().next().is_some())
        .then(|| format!("the schema no longer declares {}", quoted_list(dropped())))
}
