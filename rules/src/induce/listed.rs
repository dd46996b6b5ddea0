//! The rows that the search covers. For rules, they are listed over one value of each class that no
//! rule tells apart, which turns thousands of widths into a few.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Examples, Instance};
use crate::sets::{scramble, total_volume};
use crate::{Rows, Rule, ValueId, ValueSet, interrupt};

pub struct Listed<'a> {
    pub rows: Cow<'a, Rows>,
    pub order: Cow<'a, [Vec<ValueId>]>,
    pub start: Cow<'a, [Rule]>,
    /// By column, the values that each listed one stands for. Without it, each is itself.
    pub stands_for: Option<Vec<HashMap<ValueId, ValueSet>>>,
}

impl<'a> Listed<'a> {
    /// `None` if the rows would be too many for their rules.
    pub fn of(instance: &'a Instance) -> Option<Self> {
        let rules = match instance.examples {
            Examples::Rules(rules) => rules,
            Examples::Rows(rows) => {
                let order = Cow::Borrowed(instance.order.as_slice());
                return Some(Self {
                    rows: Cow::Borrowed(rows),
                    order,
                    start: instance.start.into(),
                    stands_for: None,
                });
            }
        };
        let classes: Vec<_> =
            instance.order.iter().enumerate().map(|(c, order)| classes(rules, c, order)).collect();
        let order: Vec<Vec<ValueId>> =
            classes.iter().map(|all| all.iter().map(|class| class[0]).collect()).collect();
        let leaders: Rule = order.iter().map(|values| values.iter().copied().collect()).collect();
        let merged = |rules: &[Rule]| {
            rules.iter().map(|rule| rule.intersection(&leaders)).collect::<Vec<_>>()
        };

        let merged_rules = merged(rules);
        if total_volume(&merged_rules) > most_rows(rules.len(), leaders.len()) {
            return None;
        }
        let mut rows = Rows::new(leaders.len());
        for rule in &merged_rules {
            interrupt::point();
            rows.extend(|cells| rule.append_rows(cells));
        }
        let by_leader = |classes: Vec<Vec<ValueId>>| {
            classes.into_iter().map(|class| (class[0], class.into_iter().collect())).collect()
        };
        Some(Self {
            rows: Cow::Owned(rows),
            order: order.into(),
            start: merged(instance.start).into(),
            stands_for: Some(classes.into_iter().map(by_leader).collect()),
        })
    }
}

/// The search finds fewer rules on listed rows, so they are listed for as long as that takes
/// about a second, or time in proportion to the rules.
fn most_rows(rules: usize, width: usize) -> u64 {
    let rules = rules as u64;
    let rows = ((1 << 17) + 4096 * rules).min((1 << 20) + 64 * rules);
    rows * 12 / width.max(12) as u64
}

/// The values of a column, in their order, by the rules that have them. Two sets of rules share a
/// hash with a chance of 2^-64, and the proof would then refuse the result.
fn classes(rules: &[Rule], column: usize, order: &[ValueId]) -> Vec<Vec<ValueId>> {
    let mut hashes = vec![0u64; order.iter().max().map_or(0, |value| value.index() + 1)];
    for (place, rule) in (0..).zip(rules) {
        let hash = scramble(place);
        for value in rule[column].iter() {
            hashes[value.index()] = hashes[value.index()].wrapping_add(hash);
        }
    }
    let mut classes: indexmap::IndexMap<u64, Vec<ValueId>, foldhash::fast::RandomState> =
        Default::default();
    order.iter().for_each(|value| classes.entry(hashes[value.index()]).or_default().push(*value));
    classes.into_values().collect()
}
