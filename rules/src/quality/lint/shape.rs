//! The findings that depend only on which table or constraint has which attribute.

use super::{Check, Finding};
use crate::Kb;
use crate::quote::{quoted, quoted_list};
use crate::sets::Components;

pub fn findings(kb: &Kb) -> Vec<Finding> {
    let mut components = Components::new(kb.attribute_count());
    let named = kb.constraints().map(|constraint| constraint.scope());
    let scopes = kb.scopes().chain(named).map(|scope| scope.iter().map(|id| id.index()));
    let count = components.find(kb.questions().iter().map(|id| id.index()), scopes);
    let mut parts: Vec<Vec<&str>> = vec![Vec::new(); count];
    let mut findings = Vec::new();
    for id in kb.questions() {
        let name = kb.attribute(*id).name();
        if let Some(part) = components.of(id.index()) {
            parts[part].push(name);
        } else {
            let explanation = format!(
                "{} is in no table or constraint, so each of its values goes with everything",
                quoted(name)
            );
            findings.push(Finding::of_names(
                Check::FreeAttribute,
                Some(name),
                &[name],
                explanation,
            ));
        }
    }
    if parts.len() > 1 {
        parts.sort_by_key(Vec::len);
        let explanation = format!(
            "the product falls into {} parts that share no attribute; the smallest is {}",
            parts.len(),
            quoted_list(&parts[0])
        );
        findings.push(Finding::new(Check::SeparateParts, None, parts.into_iter(), explanation));
    }
    findings
}
