//! Values that can never be chosen, and attributes that offer no choice.

use super::{Check, Finding};
use crate::quality::Served;
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, ValueSet};

pub fn find(before: Option<Served>, after: Served, id: AttributeId, findings: &mut Vec<Finding>) {
    let attribute = after.kb.attribute(id);
    let possible = after.plan.whole().values(id);
    if possible.len() > 1 && possible.len() == attribute.domain().len() {
        return;
    }
    let before = before.filter(|before| before.kb.is_asked(id));
    let dead = |served: Served| {
        served.kb.attribute(id).domain().difference(served.plan.whole().values(id))
    };
    let name = attribute.name();
    let dead = attribute.texts(&dead(after).difference(&before.map_or(ValueSet::EMPTY, dead)));
    if !dead.is_empty() {
        let explanation = format!(
            "no legal variant has {} for {}, so it can never be chosen",
            quoted_list(&dead),
            quoted(name)
        );
        findings.push(Finding::of_names(Check::DeadValue, Some(name), &dead, explanation));
    }
    if possible.len() == 1 && before.is_none_or(|before| before.plan.whole().values(id) != possible)
    {
        let only = attribute.texts(possible);
        let explanation = format!(
            "{} is {} in every legal variant, so it offers no choice",
            quoted(name),
            quoted_list(&only)
        );
        findings.push(Finding::of_names(Check::FixedAttribute, Some(name), &only, explanation));
    }
}
