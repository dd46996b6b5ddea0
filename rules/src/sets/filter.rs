//! The paper's two filters.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::{Rule, ValueSet};

/// The conjunctive filter: joins rules that differ in one column, until no two do.
pub fn conjunctive(mut rules: Vec<Rule>) -> Vec<Rule> {
    let width = rules.first().map_or(0, |rule| rule.len());
    let mut columns_without_gain = 0;
    for column in (0..width).rev().cycle() {
        if columns_without_gain == width || rules.len() < 2 {
            break;
        }
        let mut groups: IndexMap<_, Vec<&Rule>, RandomState> = IndexMap::default();
        for rule in &rules {
            groups.entry((&rule[..column], &rule[column + 1..])).or_default().push(rule);
        }
        if groups.len() == rules.len() {
            columns_without_gain += 1;
            continue;
        }
        columns_without_gain = 1;
        let join = |group: Vec<&Rule>| match group[..] {
            [alone] => alone.clone(),
            _ => group[0].with(column, ValueSet::union_of(group.iter().map(|r| &r[column]))),
        };
        rules = groups.into_values().map(join).collect();
    }
    rules
}

/// The frame filter: a condition that spans its whole domain says nothing, and becomes `None`.
/// It runs when a rule is printed, against the domain of that moment.
pub fn frame<'a>(condition: &'a ValueSet, domain: &ValueSet) -> Option<&'a ValueSet> {
    (condition != domain).then_some(condition)
}
