//! The plan as facts, by which the program completes partial variants.

use std::fmt::Write;

use super::{atom, list, ranges};
use crate::plan::Plan;
use crate::{AttributeId, Kb, ValueSet};

const LIBRARY: &str = include_str!("plan.pl");
/// What the library's arrays hold.
const MOST_ITEMS: usize = 39_999;
const MOST_BYTES: usize = 16 << 20;

/// The library and the facts. `None` if the plan is too large to print.
pub fn printed(kb: &Kb) -> Option<String> {
    // The plan that is served depends on the changes that led to it, and the same rules must print the same bytes.
    let kb = &Some(kb).filter(|kb| kb.questions().len() <= MOST_ITEMS)?.canonical_copy()?;
    let plan = Plan::of(kb).ok()?;
    let nodes = plan.outline(MOST_ITEMS)?;
    let leaf = |(id, set): &(AttributeId, &ValueSet)| {
        let attribute = kb.attribute(*id);
        let place = kb.question_number(*id).expect("a plan has only questions");
        match attribute.is_grid() {
            true => {
                format!("{place}-within({}, {})", atom(attribute.name()), ranges(attribute, set))
            }
            false => format!("{place}-{}", list(attribute.texts(set).into_iter())),
        }
    };
    let mut text = format!("\n{LIBRARY}\nrevisor_nodes({}).\n", nodes.len());
    for (place, branches) in nodes.iter().enumerate() {
        let branches = branches.iter().map(|(leaves, nodes)| {
            format!("[{}]-{nodes:?}", Vec::from_iter(leaves.iter().map(leaf)).join(", "))
        });
        _ = writeln!(
            text,
            "revisor_node({place}, [{}]).",
            Vec::from_iter(branches).join(",\n    ")
        );
        (text.len() <= MOST_BYTES).then_some(())?;
    }
    Some(text)
}
