//! Values that can never be chosen, and attributes that offer no choice.

use super::{Check, Finding};
use crate::quality::Served;
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, Fault, Kb, Table, TableKind, ValueSet};

pub fn find(before: Option<Served>, after: Served, id: AttributeId, findings: &mut Vec<Finding>) {
    let attribute = after.kb.attribute(id);
    let possible = after.plan.whole().values(id);
    if possible.len() > 1 && possible.len() == attribute.domain().len() {
        return;
    }
    // Every model has features that are always there.
    let is_feature = !attribute.models().is_empty();
    if is_feature && attribute.find("yes").is_some_and(|yes| possible.contains(yes)) {
        return;
    }
    let before = before.filter(|before| before.kb.is_asked(id));
    let dead = |served: Served| {
        served
            .kb
            .attribute(id)
            .domain()
            .difference(served.plan.whole().values(id))
            .difference(&served.kb.prohibited(id))
    };
    let name = attribute.name();
    let dead = attribute.spans(&dead(after).difference(&before.map_or(ValueSet::EMPTY, dead)));
    if !dead.is_empty() {
        let explanation = format!(
            "no legal variant has {} for {}, so it can never be chosen",
            quoted_list(&dead),
            quoted(name)
        );
        findings.push(Finding::of_names(Check::DeadValue, Some(name), &dead, explanation));
    }
    if !is_feature
        && possible.len() == 1
        && before.is_none_or(|before| before.plan.whole().values(id) != possible)
    {
        let only = attribute.spans(possible);
        let explanation = format!(
            "{} is {} in every legal variant, so it offers no choice",
            quoted(name),
            quoted_list(&only)
        );
        findings.push(Finding::of_names(Check::FixedAttribute, Some(name), &only, explanation));
    }
}

/// A prohibition of a value that the attribute lacks is a typo, unless the value has gone or is yet to come.
pub fn unknown_in_prohibitions(before: &Kb, after: &Kb) -> Vec<Finding> {
    let unknown = |kb: &Kb, table: Option<&Table>, id: AttributeId| {
        let listed = table.and_then(|table| table.listed_of(id));
        listed.map_or(ValueSet::EMPTY, |listed| listed.difference(kb.attribute(id).domain()))
    };
    let mut findings = Vec::new();
    for table in after.tables().filter(|table| table.kind() == TableKind::Forbidden) {
        for id in table.columns() {
            let attribute = after.attribute(*id);
            let new = unknown(after, Some(table), *id).difference(&unknown(
                before,
                before.table(table.name()),
                *id,
            ));
            let values = attribute.spans(&new);
            let Some(first) = values.first() else { continue };
            let [name, owner] = [table.name(), attribute.name()].map(quoted);
            let cause = format!(
                "table {name} forbids {}, which {owner} does not have",
                quoted_list(&values)
            );
            let explanation = Fault::new(cause).did_you_mean(attribute.nearest(first)).to_string();
            findings.push(Finding::of_names(
                Check::UnknownValue,
                Some(table.name()),
                &values,
                explanation,
            ));
        }
    }
    findings
}
