//! Induction for a table that is too large to list: it grows its rules, and drops those that the
//! others then cover.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Effort, Induced, Watch};
use crate::sets::{Finder, Partition, overlap};
use crate::{Budget, Rule, ValueId, ValueSet, filter};

/// A test of containment that takes more steps than this counts as failed, which is always safe.
const STEPS_PER_TEST: u64 = 200_000;

/// `order` has the values of each column. The result has no more rules than were given.
pub fn reshape(rules: &[Rule], order: &[Vec<ValueId>], effort: Effort, watch: &Watch) -> Induced {
    // 1. Put the rules in an order that their content decides, and join those that differ in one column.
    let ranks: Vec<HashMap<ValueId, u32>> =
        order.iter().map(|values| values.iter().copied().zip(0..).collect()).collect();
    let given = largest_first(filter::conjunctive(largest_first(rules.to_vec(), &ranks)), &ranks);
    let mut legal = Legal {
        finder: Finder::new(&given, given.len()),
        whole: order.iter().map(|values| values.iter().copied().collect()).collect(),
        ranks: &ranks,
        steps: effort.steps_to_reshape((given.len() * order.len()) as u64),
    };

    // 2. Grow each rule that no grown one holds yet, the largest first.
    let mut grown = Vec::new();
    let mut is_held = vec![false; given.len()];
    for (place, rule) in given.iter().enumerate() {
        if is_held[place] {
            continue;
        }
        let rule = if watch.is_cancelled() { rule.clone() } else { legal.grown(rule) };
        for other in legal.finder.places(&rule) {
            is_held[other as usize] |= given[other as usize].is_within(&rule);
        }
        grown.push(rule);
    }

    // 3. Drop each rule that the others cover, the smallest first.
    let grown = legal.irredundant(largest_first(filter::conjunctive(grown), &ranks));

    // 4. Larger rules overlap more, which slows the plan. That must buy fewer rules.
    let rules = if grown.len() < given.len() { grown } else { given.clone() };
    watch.advance(rules.len() as u64);
    Induced { lower_bound: legal.count_forced(&rules).max(1), rules }
}

/// Also the order of least cost, but for the overlaps.
fn largest_first(mut rules: Vec<Rule>, ranks: &[HashMap<ValueId, u32>]) -> Vec<Rule> {
    // A sum of keys stands for a set of values, in whatever order they come.
    let content = |rule: &Rule| {
        let cells = rule
            .iter()
            .enumerate()
            .flat_map(|(column, set)| set.iter().map(move |value| (column, value)));
        cells.fold(0u64, |sum, (column, value)| {
            sum.wrapping_add(crate::sets::cell_key(column, ranks[column][&value]))
        })
    };
    rules.sort_by_cached_key(|rule| (Reverse(rule.size()), content(rule)));
    rules
}

/// The rows of the table, and the work that questions about them may still take.
struct Legal<'r> {
    finder: Finder<'r>,
    whole: Rule,
    /// By column, the place of each value in its order.
    ranks: &'r [HashMap<ValueId, u32>],
    steps: u64,
}

impl Legal<'_> {
    /// Takes, column by column, every value that keeps the rule legal.
    fn grown(&mut self, rule: &Rule) -> Rule {
        let corners = [false, true].map(|is_last| self.corner(rule, is_last));
        let mut rule = rule.clone();
        for column in 0..rule.len() {
            let mut offers = self.whole[column].difference(&rule[column]);
            // A value must be legal with every row of the rule. Two rows leave few to be tested.
            for corner in &corners {
                if !offers.is_empty() && self.steps > 0 {
                    let on_line = self.finder.meeting(&corner.with(column, offers.clone()));
                    self.steps =
                        self.steps.saturating_sub(((1 + on_line.len()) * rule.len()) as u64);
                    offers = offers.intersection(&ValueSet::union_of(
                        on_line.iter().map(|other| &other[column]),
                    ));
                }
            }
            if offers.is_empty() || self.steps == 0 {
                continue;
            }
            let near = self.finder.meeting(&rule.with(column, offers.clone()));
            self.steps = self.steps.saturating_sub((near.len() * rule.len()) as u64);
            let shares: Vec<f64> =
                near.iter().map(|other| share_beside(column, other, &rule)).collect();

            let mut taken = rule[column].clone();
            let mut classes =
                Partition::of(&offers, near.iter().map(|other| &other[column])).classes;
            classes.retain(|(_, places)| {
                places.iter().map(|place| shares[*place as usize]).sum::<f64>() > 0.999_999
            });
            classes.sort_unstable_by(|a, b| a.1.cmp(&b.1));
            for (values, places) in classes {
                let others: Vec<&Rule> = places.iter().map(|place| near[*place as usize]).collect();
                if self.covers(&others, &rule.with(column, values.clone())) {
                    taken = taken.union(&values);
                }
            }
            rule = rule.with(column, taken);
        }
        rule
    }

    fn irredundant(&mut self, rules: Vec<Rule>) -> Vec<Rule> {
        let finder = Finder::new(&rules, rules.len());
        let mut is_kept = vec![true; rules.len()];
        for (place, rule) in rules.iter().enumerate().rev() {
            is_kept[place] = false;
            let others = finder.places(rule).into_iter().filter(|other| is_kept[*other as usize]);
            let others: Vec<&Rule> = others.map(|other| &rules[other as usize]).collect();
            is_kept[place] = !self.covers(&others, rule);
        }
        rules
            .iter()
            .zip(is_kept)
            .filter(|(_, is_kept)| *is_kept)
            .map(|(rule, _)| rule.clone())
            .collect()
    }

    /// A rule is forced if it has a row that no other rule has, and all of whose legal neighbours it
    /// has too. Any legal rule through that row lies within it, so no two such rows share a rule.
    fn count_forced(&self, rules: &[Rule]) -> usize {
        let finder = Finder::new(rules, rules.len());
        let is_forced = |rule: &&Rule| {
            let corner = self.corner(rule, false);
            let has_neighbour_outside = |column: usize| {
                let others = self.whole[column].difference(&rule[column]);
                !others.is_empty() && !finder.places(&corner.with(column, others)).is_empty()
            };
            finder.places(&corner).len() == 1 && !(0..rule.len()).any(has_neighbour_outside)
        };
        rules.iter().filter(is_forced).count()
    }

    /// The row of a rule's first values, or of its last.
    fn corner(&self, rule: &Rule, is_last: bool) -> Rule {
        let value = |(set, ranks): (&ValueSet, &HashMap<ValueId, u32>)| {
            set.iter().min_by_key(|value| if is_last { !ranks[value] } else { ranks[value] })
        };
        rule.iter().zip(self.ranks).filter_map(value).map(ValueSet::one).collect()
    }

    fn covers(&mut self, rules: &[&Rule], region: &Rule) -> bool {
        let allowed = self.steps.min(STEPS_PER_TEST);
        let mut budget = Budget::new(allowed);
        let result = overlap::covers(rules, region, &mut budget);
        self.steps -= if result.is_ok() { allowed - budget.left() } else { allowed };
        result == Ok(true)
    }
}

/// The share of a rule's combinations of all other columns that `other` allows.
fn share_beside(column: usize, other: &Rule, rule: &Rule) -> f64 {
    let sets = rule.iter().zip(other.iter()).enumerate().filter(|(own, _)| *own != column);
    sets.map(|(_, (own, theirs))| own.count_in(theirs) as f64 / own.len() as f64).product()
}
