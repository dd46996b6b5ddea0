//! The account of what a change does.

use revisor_rules::plan::Planner;
use revisor_rules::quality::Linter;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::{
    AttributeId, Fate, Faults, Kb, Revision, Table, TableChange, ValueSet, spelling,
};

use super::blocked::blocked;
use crate::api::{ConstraintRecord, Count, Receipt, TableFigures, TableRecord, ValueLists};
use crate::reviser::snapshot::Snapshot;

pub(super) fn receipt(
    planner: &mut Planner,
    linter: &mut Linter,
    current: &Snapshot,
    next: &Snapshot,
    revision: &Revision,
) -> Receipt {
    let delta = &revision.delta;
    let [added, withdrawn] = delta.counts();
    let (gained, lost) = planner
        .gained_and_lost([&current.kb, &next.kb], [&current.plan, &next.plan], delta)
        .unzip();
    let findings = linter.introduced(current.served(), next.served(), delta, planner);
    let was_listed = |(id, values): (AttributeId, ValueSet)| {
        (id, values.intersection(current.kb.attribute(id).domain()))
    };
    Receipt {
        added: Count(added),
        withdrawn: Count(withdrawn),
        variants: Count(next.plan.count().clone()),
        gained: gained.map(Count),
        lost: lost.map(Count),
        examples: revision.admission.clone(),
        renamed: delta.renames.clone(),
        tables: delta
            .tables
            .iter()
            .map(|change| table_record(&current.kb, &next.kb, change))
            .collect(),
        constraints: delta
            .constraints
            .iter()
            .map(|change| ConstraintRecord { name: change.name.to_string(), fate: change.fate() })
            .collect(),
        background: delta.background.clone(),
        new_values: revision.new_values.clone(),
        impossible: lists(&next.kb, next.lost_values(current)),
        possible_again: lists(&next.kb, current.lost_values(next).map(was_listed)),
        blocked: blocked(revision, &next.plan, &findings, planner),
        findings,
        notes: revision
            .notes
            .iter()
            .cloned()
            .chain(
                (delta.is_schema_changed && delta.renames.is_empty())
                    .then(|| schema_note(&current.kb, &next.kb))
                    .flatten(),
            )
            .chain(attribute_notes(&current.kb, &next.kb))
            .chain(
                delta.is_schema_changed.then(|| idle_declarations(&next.kb)).into_iter().flatten(),
            )
            .collect(),
        ..Receipt::default()
    }
}

fn lists(kb: &Kb, sets: impl Iterator<Item = (AttributeId, ValueSet)>) -> ValueLists {
    let list = |(id, values): (AttributeId, ValueSet)| {
        let attribute = kb.attribute(id);
        (attribute.name().to_owned(), attribute.owned_spans(&values))
    };
    sets.filter(|(_, values)| !values.is_empty()).map(list).collect()
}

fn table_record(before: &Kb, after: &Kb, change: &TableChange) -> TableRecord {
    let [added, withdrawn] = change.effect.counts().map(|rows| Count(rows.clone()));
    TableRecord {
        fate: change.effect.fate(),
        added,
        withdrawn,
        ..same_rows(before, after, &change.table)
    }
}

/// The record of a table that has at most got other rules.
pub fn same_rows(before: &Kb, after: &Kb, name: &str) -> TableRecord {
    let figures = |kb: &Kb| kb.table(name).map(|table| TableFigures::of(kb, table));
    TableRecord {
        name: name.into(),
        kind: after.table(name).or(before.table(name)).map(Table::kind).unwrap_or_default(),
        fate: Fate::Revised,
        added: Count::default(),
        withdrawn: Count::default(),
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
    dropped()
        .next()
        .is_some()
        .then(|| format!("the schema no longer declares {}", quoted_list(dropped())))
}

/// A declaration may wait for its column, but one near a known name is more likely a slip.
fn idle_declarations(kb: &Kb) -> Vec<String> {
    let idle = kb
        .schema()
        .attributes
        .keys()
        .filter(|name| kb.attribute_id(name).is_none())
        .take(Faults::MOST);
    let note = |name: &String| {
        let nearest =
            spelling::nearest(name, kb.questions().iter().map(|id| kb.attribute(*id).name()))?;
        Some(format!(
            "the schema declares {}, which nothing has; did you mean {}?",
            quoted(name),
            quoted(nearest)
        ))
    };
    idle.filter_map(note).collect()
}

/// Without them, the variants that came and went would not seem to add up.
fn attribute_notes(before: &Kb, after: &Kb) -> Vec<String> {
    if before.questions().is_empty() || after.questions().is_empty() {
        return Vec::new();
    }
    let mut coming = after.attributes_beyond(before);
    let mut going = before.attributes_beyond(after);
    let regridded: Vec<String> = coming.extract_if(.., |name| going.contains(name)).collect();
    going.retain(|name| !regridded.contains(name));
    let sides = [
        ("new attributes", coming),
        ("attributes that go", going),
        ("attributes with another type or grid", regridded),
    ];
    let sides = sides.into_iter().filter(|(_, names)| !names.is_empty());
    sides
        .map(|(what, names)| {
            format!("{what}, which `gained` and `lost` leave aside: {}", quoted_list(names))
        })
        .collect()
}
