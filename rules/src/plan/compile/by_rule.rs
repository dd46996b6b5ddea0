//! Compiles one wide constraint rule by rule: a branch has what a rule allows and no earlier one does.
//!
//! Deciding an attribute sends each rule that is silent on it down every branch, and "one of these
//! rules holds" never falls apart. "None of the earlier rules holds" does, as soon as they share no
//! column, so these branches are far smaller.

use foldhash::HashMap;

use super::memory::Memory;
use crate::plan::graph::{Branch, Leaf, Part};
use crate::sets::Finder;
use crate::sets::overlap::{self, Columns, Goal, Group, Remainder, Term};
use crate::{AttributeId, Budget, Rule, TooIntricate, ValueSet};

/// What making a branch takes, and each of its leaves.
const STEPS_PER_BRANCH: usize = 64;
const STEPS_PER_LEAF: usize = 8;

/// Disjoint branches for all that the rules allow. They are over `attributes`, and none is empty.
pub fn branches(
    attributes: &[AttributeId],
    rules: &[Rule],
    memory: &mut Memory,
    budget: &mut Budget,
) -> Result<Vec<Branch>, TooIntricate> {
    let finder = Finder::new(rules, rules.len());
    let columns: Columns = (0..attributes.len() as u16).collect();
    let mut branches = Vec::new();
    for (place, region) in rules.iter().enumerate() {
        let earlier = finder.meeting_before(region, place);
        budget.spend(earlier.len() * region.len())?;
        let Some(terms) = overlap::terms(region, &earlier) else { continue };
        let remainder = Remainder::new(region, &earlier, Goal::Count, budget);
        let mut rest = Rest { remainder, region, attributes, memory, solved: HashMap::default() };
        branches.extend(rest.branch(None, terms, &columns)?);
    }
    Ok(branches)
}

/// What some terms leave of one rule.
struct Rest<'a> {
    remainder: Remainder<'a>,
    region: &'a Rule,
    attributes: &'a [AttributeId],
    memory: &'a mut Memory,
    /// By the rules and the columns of a group.
    solved: HashMap<(Vec<u32>, Columns), Option<Part>>,
}

impl Rest<'_> {
    /// The combinations of `columns` that no term allows, after the leaf that was decided.
    fn branch(
        &mut self,
        decided: Option<Leaf>,
        terms: Vec<Term>,
        columns: &[u16],
    ) -> Result<Option<Branch>, TooIntricate> {
        let (free, groups) = self.remainder.groups(terms, columns);
        self.remainder.budget.spend(STEPS_PER_BRANCH + STEPS_PER_LEAF * free.len())?;
        let mut parts = Vec::with_capacity(groups.len());
        for group in groups {
            let Some(part) = self.part(group)? else { return Ok(None) };
            parts.push(part);
        }
        let whole = |column: &u16| self.leaf(*column, self.region[usize::from(*column)].clone());
        let leaves = decided.into_iter().chain(free.iter().map(whole)).collect();
        Ok(Some(Branch { leaves, parts: parts.into() }))
    }

    fn part(&mut self, Group { terms, mut columns }: Group) -> Result<Option<Part>, TooIntricate> {
        self.remainder.budget.spend(terms.len() * columns.len())?;
        let key = (terms.iter().map(|term| term.rule).collect(), columns.clone());
        if let Some(part) = self.solved.get(&key) {
            return Ok(part.clone());
        }
        let column = self.remainder.decisive(&terms);
        columns.retain(|other| *other != column);
        let mut branches = Vec::new();
        for (values, places) in self.remainder.classes(&terms, column)? {
            if let Some(rest) = self.remainder.decided(&terms, column, &places)? {
                branches.extend(self.branch(Some(self.leaf(column, values)), rest, &columns)?);
            }
        }
        let part = (!branches.is_empty()).then(|| self.memory.node(Branch::grouped(branches)));
        self.solved.insert(key, part.clone());
        Ok(part)
    }

    fn leaf(&self, column: u16, values: ValueSet) -> Leaf {
        Leaf::new(self.attributes[usize::from(column)], values)
    }
}
