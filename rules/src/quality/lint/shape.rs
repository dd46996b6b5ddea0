//! The findings that depend only on which table has which attribute.

use super::{Check, Finding};
use crate::Kb;
use crate::quote::{quoted, quoted_list};

pub fn findings(kb: &Kb) -> Vec<Finding> {
    let mut part_of: Vec<Option<usize>> = vec![None; kb.attribute_count()];
    for (part, table) in kb.tables().enumerate() {
        let joined: Vec<usize> =
            table.columns().iter().filter_map(|id| part_of[id.index()]).collect();
        part_of
            .iter_mut()
            .flatten()
            .filter(|other| joined.contains(other))
            .for_each(|other| *other = part);
        table.columns().iter().for_each(|id| part_of[id.index()] = Some(part));
    }
    let (mut findings, mut parts) = (Vec::new(), indexmap::IndexMap::<usize, Vec<&str>>::new());
    for id in kb.questions() {
        let name = kb.attribute(*id).name();
        if let Some(part) = part_of[id.index()] {
            parts.entry(part).or_default().push(name);
        } else {
            let explanation = format!(
                "{} is in no table, so each of its values goes with everything",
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
        parts.sort_by_key(|_, names| names.len());
        let explanation = format!(
            "the product falls into {} parts that share no attribute; the smallest is {}",
            parts.len(),
            quoted_list(&parts[0])
        );
        findings.push(Finding::new(Check::SeparateParts, None, parts.into_values(), explanation));
    }
    findings
}
