//! Why a change must wait for an operator: it would do more than it says.

use std::collections::{BTreeSet, HashSet};

use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::{Declaration, Fate, Kb, Table, TableChange, TableKind, ValueId, spelling};

use super::Proposal;
use super::undo::{Since, undone};
use crate::api::{Cause, Count, Problem, Receipt};
use crate::model::Version;
use crate::reviser::history::KbHistory;
use crate::reviser::snapshot::Snapshot;

/// One thing that an operator agrees to by approving.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Hazard {
    NoVariant,
    MostRows(String),
    TableAdded(String),
    ModelAdded(String),
    TableRemoved(String),
    ConstraintRemoved(String),
    Revived,
    /// An example breaks this forbidden table or constraint.
    Defies(String),
    MostVariants,
    Undeclared(String),
    /// The settings of this pattern go.
    Unread(String),
    OtherUnit(String),
    /// A grid grows past the end of this forbidden table.
    Outgrown(String),
    OtherColumns(String),
    /// An attribute and its value.
    Impossible(String, String),
    Undoes(Version),
    GoldWrong(String),
    GoldDropped(String),
    GoldOrphaned(String),
}

pub struct Reason {
    pub text: String,
    hazards: Vec<Hazard>,
}

impl Reason {
    fn new(text: String, hazards: impl IntoIterator<Item = Hazard>) -> Self {
        Self { text, hazards: hazards.into_iter().collect() }
    }

    /// One reason for several things, unless there are none.
    fn of_list(what: &str, items: Vec<String>, hazard: fn(String) -> Hazard) -> Option<Self> {
        const MOST: usize = 20;
        let mut text = format!("{what}: {}", items[..items.len().min(MOST)].join(", "));
        if items.len() > MOST {
            text += &format!(" and {} more", items.len() - MOST);
        }
        (!items.is_empty()).then(|| Self::new(text, items.into_iter().map(hazard)))
    }
}

/// Those of the reasons that say something which the `known` ones did not.
pub fn news<'r>(reasons: &'r [Reason], known: &[Reason]) -> Vec<&'r str> {
    let known: HashSet<&Hazard> = known.iter().flat_map(|reason| &reason.hazards).collect();
    let is_new = |reason: &&Reason| reason.hazards.iter().any(|hazard| !known.contains(hazard));
    reasons.iter().filter(is_new).map(|reason| reason.text.as_str()).collect()
}

/// If there is none, the change need not wait.
pub fn reasons(
    history: &KbHistory,
    current: &Snapshot,
    proposal: &Proposal,
    since: Since,
    is_staged: bool,
) -> Result<Vec<Reason>, Problem> {
    let mut reasons = Vec::new();
    if !proposal.receipt.changed {
        return Ok(reasons);
    }
    if is_staged {
        reasons.push(Reason::new("it was staged for review".into(), []));
    }
    // These say what they do, and are how mistakes are corrected.
    let retires = proposal.cause == Cause::Remove && proposal.is_of_whole_kb;
    if matches!(proposal.cause, Cause::Rollback | Cause::Rename) || retires {
        return Ok(reasons);
    }
    reasons.extend(of_tables(current, proposal));
    let defied = proposal.revision.defied.iter().filter(|_| !current.is_retired());
    let defied = defied.map(|table| quoted(table)).collect();
    reasons.extend(Reason::of_list(
        "it would admit examples that break a prohibition or a constraint",
        defied,
        Hazard::Defies,
    ));
    reasons.extend(of_constraints(proposal));
    reasons.extend(of_variants(current, proposal));

    if proposal.revision.delta.is_schema_changed {
        reasons.extend(of_schema(current, proposal));
        reasons.extend(of_files(&current.kb, &proposal.next.kb));
        reasons.extend(of_models(current, proposal));
        reasons.extend(of_units(&current.kb, &proposal.next.kb));
        reasons.extend(of_grids(&current.kb, &proposal.next.kb));
    }
    reasons.extend(of_values(current, proposal));
    reasons.extend(of_gold(current, proposal));
    if !matches!(proposal.cause, Cause::Import | Cause::Revert)
        && current.is_retired()
        && !proposal.next.is_retired()
        && has_had_tables(history, current)?
    {
        let text = "the kb was retired, and it would be served again with this file alone";
        reasons.push(Reason::new(text.into(), [Hazard::Revived]));
    }
    if proposal.cause == Cause::Import {
        for undone in undone(history, current, proposal, since)? {
            let text = format!("it would undo {undone}");
            reasons.push(Reason::new(text, [Hazard::Undoes(undone.record.version)]));
        }
    }
    Ok(reasons)
}

fn has_had_tables(history: &KbHistory, current: &Snapshot) -> Result<bool, Problem> {
    for record in history.versions(current.version, usize::MAX) {
        let record = record?;
        if !record.tables.is_empty() || !record.constraints.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A `*` in a whole variant stands for every value, and not only for those that the tables allow with it.
fn of_variants(current: &Snapshot, proposal: &Proposal) -> Option<Reason> {
    let Receipt { gained, lost, examples, .. } = &proposal.receipt;
    let variants = current.plan.count();
    let changes = &proposal.revision.delta.tables;
    if !matches!(proposal.cause, Cause::Add | Cause::Withdraw)
        || !changes.iter().all(|change| change.kind.is_exceptional())
    {
        return None;
    }
    let text = match (examples, gained.as_ref()?, lost.as_ref()?) {
        (Some(examples), gained, _) if gained.0 > variants + examples.given => {
            format!(
                "its lines stand for {gained} variants that break tables, and the product has {}",
                Count(variants.clone())
            )
        }
        (None, _, lost) if lost.0.bits() > 1 && &lost.0 * 2u8 > *variants => {
            format!("it would withdraw {lost} of the {} variants", Count(variants.clone()))
        }
        _ => return None,
    };
    Some(Reason::new(text, [Hazard::MostVariants]))
}

/// A schema that is missing or empty would let in the typos that the old one kept out.
fn of_schema(current: &Snapshot, proposal: &Proposal) -> Option<Reason> {
    let next = &proposal.next.kb;
    let folded = std::cell::LazyCell::new(|| {
        HashSet::<String>::from_iter(
            next.schema().attributes.keys().map(|name| spelling::fold(name)),
        )
    });
    let is_kept = |name: &str| folded.contains(&spelling::fold(name));
    let declared = current.kb.schema().attributes.iter();
    let lost = declared.filter(|(name, declaration)| {
        !next.schema().attributes.contains_key(*name)
            && **declaration != Default::default()
            && (!declaration.models.is_empty() || !is_kept(name))
            && current.kb.attribute_id(name).is_some()
            && !proposal.revision.delta.renames.iter().any(|rename| rename.attribute == **name)
    });
    Reason::of_list(
        "the schema would no longer declare",
        lost.map(|(name, _)| quoted(name)).collect(),
        Hazard::Undeclared,
    )
}

/// Later files would be read as they stand.
fn of_files(before: &Kb, after: &Kb) -> Option<Reason> {
    let dropped = before.schema().files.keys().filter(|_| after.schema().files.is_empty());
    let patterns = dropped.map(|pattern| quoted(pattern)).collect();
    Reason::of_list("the schema would no longer say how to read", patterns, Hazard::Unread)
}

/// The next version of a model under another name would not replace it.
fn of_models(current: &Snapshot, proposal: &Proposal) -> Option<Reason> {
    let models = |kb: &Kb| {
        BTreeSet::from_iter(kb.schema().attributes.values().flat_map(|own| &own.models))
            .into_iter()
            .map(|file| quoted(file))
            .collect::<Vec<_>>()
    };
    let old = models(&current.kb);
    let mut new = models(&proposal.next.kb);
    new.retain(|file| {
        !old.contains(file)
            && !current.is_retired()
            && !matches!(proposal.cause, Cause::Import | Cause::Revert)
    });
    let beside =
        if old.is_empty() { String::new() } else { format!(", beside {},", old.join(", ")) };
    Reason::of_list(&format!("it would add{beside} the feature model"), new, Hazard::ModelAdded)
}

/// Numbers are never converted.
fn of_units(before: &Kb, after: &Kb) -> Option<Reason> {
    let has_other_unit = |(name, new): &(&String, &Declaration)| {
        let old = before.schema().attributes.get(*name).and_then(|old| old.unit.as_ref());
        old.zip(new.unit.as_ref()).is_some_and(|(old, new)| old != new)
    };
    let names =
        after.schema().attributes.iter().filter(has_other_unit).map(|(name, _)| quoted(name));
    Reason::of_list(
        "the same numbers would have another unit for",
        names.collect(),
        Hazard::OtherUnit,
    )
}

/// A prohibition up to the end of a grid was mostly meant to have no end.
fn of_grids(before: &Kb, after: &Kb) -> Option<Reason> {
    let is_outgrown = |table: &&Table| {
        table.columns().iter().zip(table.listed()).any(|(id, listed)| {
            let ends =
                |kb: &Kb| [kb.attribute(*id).domain().first(), kb.attribute(*id).domain().last()];
            let reaches = |end: &Option<ValueId>| end.is_some_and(|end| listed.contains(end));
            let stops_short = |(old, new): (_, _)| reaches(&old) && !reaches(&new);
            before.is_asked(*id)
                && after.attribute(*id).is_grid()
                && ends(before).into_iter().zip(ends(after)).any(stops_short)
        })
    };
    let tables =
        after.tables().filter(|table| table.kind() == TableKind::Forbidden).filter(is_outgrown);
    let names = tables.map(|table| quoted(table.name())).collect();
    Reason::of_list(
        "a grid would grow past prohibitions that reach its present end",
        names,
        Hazard::Outgrown,
    )
}

fn of_tables(current: &Snapshot, proposal: &Proposal) -> Vec<Reason> {
    let changes = &proposal.revision.delta.tables;
    let mut reasons: Vec<Reason> =
        changes.iter().filter_map(|change| of_table(current, proposal, change)).collect();
    let removed = changes
        .iter()
        .filter(|change| change.effect.fate() == Fate::Removed && !is_stated(proposal, change));
    let removed: Vec<String> = removed.map(|change| quoted(&change.table)).collect();
    let what =
        if removed.len() == 1 { "it would remove a table" } else { "it would remove tables" };
    reasons.extend(Reason::of_list(what, removed, Hazard::TableRemoved));
    reasons
}

fn of_constraints(proposal: &Proposal) -> Option<Reason> {
    let removed =
        proposal.revision.delta.constraints.iter().filter(|change| change.after.is_none());
    let removed: Vec<String> = removed.map(|change| quoted(&change.name)).collect();
    let what = if removed.len() == 1 {
        "it would remove a constraint"
    } else {
        "it would remove constraints"
    };
    Reason::of_list(what, removed, Hazard::ConstraintRemoved)
}

/// A forbidden table comes and goes with its rows, and the exceptions follow the other tables. Only a change that
/// restates them can drop their rows without naming them.
fn is_stated(proposal: &Proposal, change: &TableChange) -> bool {
    match change.kind {
        TableKind::Legal => false,
        TableKind::Forbidden if change.effect.fate() == Fate::Created => true,
        TableKind::Forbidden => !proposal.restates && proposal.cause != Cause::Remove,
        TableKind::Admitted | TableKind::Withdrawn => {
            let is_named =
                proposal.cause == Cause::Remove && proposal.revision.delta.tables.len() == 1;
            change.effect.fate() != Fate::Revised || proposal.cause != Cause::Import && !is_named
        }
    }
}

fn of_table(current: &Snapshot, proposal: &Proposal, change: &TableChange) -> Option<Reason> {
    let name = quoted(&change.table);
    let columns = |kb: &Kb| {
        quoted_list(kb.table(&change.table).into_iter().flat_map(|table| kb.column_names(table)))
    };
    match change.effect.fate() {
        _ if is_stated(proposal, change) => None,
        Fate::Revised if proposal.cause == Cause::Revert => None,
        Fate::Revised
            if change.kind == TableKind::Admitted && !proposal.loses_exceptions(current) =>
        {
            None
        }
        Fate::Revised => {
            let rows = current.kb.table(&change.table)?.row_count();
            let [_, withdrawn] = change.effect.counts();
            let text = format!(
                "it would withdraw {} of the {} rows of table {name}",
                Count(withdrawn.clone()),
                Count(rows.clone())
            );
            (withdrawn * 2u8 > *rows).then(|| Reason::new(text, [Hazard::MostRows(name)]))
        }
        Fate::Created if current.is_retired() => None,
        Fate::Created if proposal.cause == Cause::Import => {
            let next = &proposal.next.kb;
            let own = next.table(&change.table)?;
            let twin = next
                .legal_tables()
                .find(|other| other.name() != own.name() && other.has_columns(own.columns()))?;
            let text = format!(
                "it would add the table {name} with the columns of {}, so a variant would need a row in both",
                quoted(twin.name())
            );
            Some(Reason::new(text, [Hazard::TableAdded(name)]))
        }
        Fate::Created => {
            let names = current.kb.tables().map(|table| table.name());
            let mut text = format!("it would add the table {name}");
            if let Some(nearest) = spelling::nearest(&change.table, names) {
                text += &format!("; did you mean {}?", quoted(nearest));
            }
            Some(Reason::new(text, [Hazard::TableAdded(name)]))
        }
        Fate::Reshaped
            if columns(&current.kb) == columns(&proposal.next.kb)
                && current.kb.schema() != proposal.next.kb.schema() =>
        {
            let text = format!("it would give a column of table {name} another type or grid");
            Some(Reason::new(text, [Hazard::OtherColumns(name)]))
        }
        // A Prolog program names a table's columns by their places.
        Fate::Reordered | Fate::Reshaped => {
            let what = if change.effect.fate() == Fate::Reordered {
                "the order of the columns"
            } else {
                "the columns"
            };
            let text = format!(
                "it would change {what} of table {name} from {} to {}",
                columns(&current.kb),
                columns(&proposal.next.kb)
            );
            Some(Reason::new(text, [Hazard::OtherColumns(name)]))
        }
        Fate::Removed => None,
    }
}

fn of_values(current: &Snapshot, proposal: &Proposal) -> Vec<Reason> {
    let next = &proposal.next;
    if current.plan.has_variant() && !next.plan.has_variant() {
        let text = "it would leave the product with no legal variant";
        return vec![Reason::new(text.into(), [Hazard::NoVariant])];
    }
    let mut reasons = Vec::new();
    for (id, lost) in next.lost_values(current) {
        let attribute = next.kb.attribute(id);
        let listed = attribute.owned_spans(
            &lost.intersection(attribute.domain()).difference(&next.kb.prohibited(id)),
        );
        if !listed.is_empty() {
            let text = format!(
                "it would make {} impossible for {}, though the kb still lists {}",
                quoted_list(&listed),
                quoted(attribute.name()),
                if listed.len() == 1 { "it" } else { "them" }
            );
            let hazard =
                |value: &String| Hazard::Impossible(attribute.name().into(), value.clone());
            reasons.push(Reason::new(text, listed.iter().map(hazard)));
        }
    }
    reasons
}

fn of_gold(current: &Snapshot, proposal: &Proposal) -> Vec<Reason> {
    let Some(before) = &current.verdicts else { return Vec::new() };
    let dropped = proposal.dropped_cases();
    let Some(after) = &proposal.next.verdicts else {
        let hazards = dropped.into_iter().map(Hazard::GoldDropped);
        return vec![Reason::new("it would remove the gold standard".into(), hazards)];
    };
    let orphan = |(attribute, value): (&str, Option<&str>)| match value {
        Some(value) => format!("{} of {}", quoted(value), quoted(attribute)),
        None => format!("the attribute {}", quoted(attribute)),
    };
    let orphans = after.orphans(&current.kb).into_iter().map(orphan).collect();
    let reasons = [
        Reason::of_list(
            "it would make gold cases wrong that are right",
            after.regressions(before),
            Hazard::GoldWrong,
        ),
        Reason::of_list("it would drop or reverse gold cases", dropped, Hazard::GoldDropped),
        Reason::of_list(
            "gold cases would name what no longer exists",
            orphans,
            Hazard::GoldOrphaned,
        ),
    ];
    reasons.into_iter().flatten().collect()
}
