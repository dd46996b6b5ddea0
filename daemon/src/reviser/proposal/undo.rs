//! Finds the earlier changes that a folder or a whole table, sent without them, would undo.

use std::collections::HashMap;
use std::fmt;

use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::{Edit, Kb, Rename, Schema, TableChange, TableKind, Trace};

use super::Proposal;
use crate::api::{Cause, Problem, VersionRecord};
use crate::model::Version;
use crate::reviser::history::KbHistory;
use crate::reviser::snapshot::Snapshot;

/// No more than this many are looked for.
const MOST: usize = 20;

/// Which versions a sender may not have known.
#[derive(Clone, Copy)]
pub struct Since {
    /// The version at which the change came. All later ones count, and the earlier ones back to
    /// the last import.
    pub held: Version,
    /// This version and those before it never count.
    pub confirmed: Version,
}

pub struct Undone {
    pub record: VersionRecord,
    /// The tables, the constraints, the schema or the gold standard.
    parts: Vec<String>,
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let VersionRecord { version, cause, origin, .. } = &self.record;
        let file = quoted_list(&origin.file);
        let source = format!("{} {file}", origin.source);
        write!(
            f,
            "what version {version} ({cause}, {}) did to {}",
            source.trim_end(),
            self.parts.join(", ")
        )
    }
}

/// The newest first.
pub fn undone(
    history: &KbHistory,
    current: &Snapshot,
    proposal: &Proposal,
    since: Since,
) -> Result<Vec<Undone>, Problem> {
    let mut traces = None;
    let mut undone = Vec::new();
    let versions = since.confirmed.0 + 1..=current.version.0;
    for change in history.changes(versions) {
        let change = change?;
        let is_known = change.record.cause == Cause::Import && change.record.version <= since.held;
        // Whatever came before a kb was retired is gone for good.
        if is_known || undone.len() == MOST || current.is_retired() {
            break;
        }
        let traces = traces.get_or_insert_with(|| traces_of(current, proposal));
        let before = history.kb_before(&change)?;
        let mut parts = Vec::new();
        for edit in change.edits.iter().rev() {
            if let Edit::Rename(rename) = edit {
                for trace in traces.values_mut().flatten() {
                    trace.is_touched_by(edit, None);
                }
                parts.extend(
                    brings_back(rename, &current.kb, &proposal.next.kb).then(|| quoted(&rename.to)),
                );
                continue;
            }
            if let Edit::Background { name, .. } = edit {
                let is_again =
                    proposal.revision.delta.background.iter().any(|own| own.name == *name);
                parts.extend(is_again.then(|| format!("background relation {}", quoted(name))));
                continue;
            }
            if let Edit::Constrain(written) = edit {
                let again = proposal
                    .revision
                    .delta
                    .constraints
                    .iter()
                    .filter(|own| written.contains_key(&own.name));
                parts.extend(again.rev().map(|own| format!("constraint {}", quoted(&own.name))));
                continue;
            }
            let is_undone = match (edit, edit.table().and_then(|name| traces.get_mut(name))) {
                (Edit::Declare(schema), _) => before.as_ref().is_some_and(|before| {
                    overlap(
                        [before.schema(), schema],
                        [current.kb.schema(), proposal.next.kb.schema()],
                    )
                }),
                (_, Some(Some(trace))) => trace.is_touched_by(edit, before.as_ref()),
                (_, Some(None)) => true,
                (_, None) => false,
            };
            let part = || {
                edit.table().map_or("the schema".into(), |name| format!("table {}", quoted(name)))
            };
            parts.extend(is_undone.then(part));
        }
        parts.reverse();
        parts.dedup();
        if change.sets_gold
            && change.record.renamed.is_empty()
            && !proposal.dropped_cases().is_empty()
        {
            parts.push("the gold standard".into());
        }
        if !parts.is_empty() {
            undone.push(Undone { record: change.record, parts });
        }
    }
    Ok(undone)
}

/// By table, the rows that a proposal brings or takes. `None` stands for the table as a whole.
fn traces_of<'p>(current: &Snapshot, proposal: &'p Proposal) -> HashMap<&'p str, Option<Trace>> {
    let next = &proposal.next.kb;
    let trace = |change: &TableChange| {
        let rows = change.effect.rows()?;
        let table = current.kb.table(&change.table).or(next.table(&change.table))?;
        Some(Trace::new(next, table, vec![rows.added.clone(), rows.withdrawn.clone()]))
    };
    let counts = |change: &&TableChange| {
        change.kind != TableKind::Admitted
            || change.effect.counts()[0].bits() > 0 && change.effect.rows().is_some()
            || proposal.loses_exceptions(current)
    };
    let changes = proposal.revision.delta.tables.iter().filter(counts);
    changes.map(|change| (&*change.table, trace(change))).collect()
}

/// Whether two changes of a schema concern the same attribute or files.
fn overlap(first: [&Schema; 2], second: [&Schema; 2]) -> bool {
    let differs = |[old, new]: [&Schema; 2], name: &String| {
        old.attributes.get(name) != new.attributes.get(name)
    };
    let mut names = first.iter().flat_map(|schema| schema.attributes.keys());
    let [earlier, later] = [first, second].map(|[old, new]| new.files_changed_since(old));
    names.any(|name| differs(first, name) && differs(second, name))
        || earlier.iter().any(|pattern| later.contains(pattern))
}

/// Whether a change would make an old name one of the kb again.
pub fn brings_back(rename: &Rename, current: &Kb, next: &Kb) -> bool {
    let has_old_name = |kb: &Kb| {
        let id = kb.attribute_id(&rename.attribute);
        id.is_some_and(|id| {
            rename.value.as_ref().is_none_or(|value| kb.attribute(id).find(value).is_some())
        })
    };
    has_old_name(next) && !has_old_name(current)
}
