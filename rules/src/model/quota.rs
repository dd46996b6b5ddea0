//! A limit on how many of some conditions may hold. A clause is one, and so is "at most one of these".

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::{AttributeId, Kb, Rule, ValueId, ValueSet};

/// It holds if the attribute has one of the values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub attribute: AttributeId,
    pub values: ValueSet,
    pub weight: u32,
}

pub type Terms = SmallVec<[Term; 2]>;

/// The terms that hold may weigh `most` together. As rules, a count of n attributes would take n² sets or far more.
#[derive(Debug)]
pub struct Quota {
    /// One for each attribute of the scope.
    pub(crate) terms: Terms,
    pub(crate) most: u32,
    pub(crate) scope: SmallVec<[AttributeId; 4]>,
    rules: OnceLock<Arc<[Rule]>>,
}

impl Term {
    pub fn new(attribute: AttributeId, values: ValueSet) -> Self {
        Self { attribute, values, weight: 1 }
    }

    /// Joins those of one attribute that follow each other, where all are to hold.
    pub fn intersect_neighbours(terms: &mut Terms) {
        terms.dedup_by(|later, term| {
            let is_same = later.attribute == term.attribute;
            if is_same {
                term.values = term.values.intersection(&later.values);
            }
            is_same
        });
    }
}

impl Quota {
    pub(crate) fn new(terms: Terms, most: u32) -> Self {
        let scope = terms.iter().map(|term| term.attribute).collect();
        Self { terms, most, scope, rules: OnceLock::new() }
    }

    /// Not all of some terms, which weigh one each, may hold.
    pub(crate) fn clause(terms: Terms) -> Self {
        let most = terms.len() as u32 - 1;
        Self::new(terms, most)
    }

    fn total(&self) -> u32 {
        self.terms.iter().map(|term| term.weight).sum()
    }

    /// Whether only all terms together break it.
    pub(crate) fn is_clause(&self) -> bool {
        is_clause(&self.terms, self.most)
    }

    /// For a row over its scope.
    #[inline]
    pub(crate) fn allows(&self, row: &[ValueId]) -> bool {
        let holding =
            self.terms.iter().zip(row).filter(|(term, value)| term.values.contains(**value));
        holding.map(|(term, _)| term.weight).sum::<u32>() <= self.most
    }

    /// The one that allows what this one does not.
    pub(crate) fn denied(&self, kb: &Kb) -> Self {
        let turned = |term: &Term| Term {
            values: kb.attribute(term.attribute).domain().difference(&term.values),
            ..*term
        };
        Self::new(self.terms.iter().map(turned).collect(), self.total() - self.most - 1)
    }

    /// At most how many [rules](Self::rules) it has.
    pub(crate) fn rule_count(&self) -> u64 {
        if self.is_clause() {
            return 1;
        }
        // No rule has all the terms of another, so they are no more than the subsets of one size.
        let terms = self.terms.len() as u64;
        let size = (u64::from(self.most) + 1).min(terms / 2);
        (0..size)
            .try_fold(1u64, |count, taken| Some(count.checked_mul(terms - taken)? / (taken + 1)))
            .unwrap_or(u64::MAX)
    }

    /// What it forbids: a rule for each least set of terms that weigh too much. Mind their [number](Self::rule_count).
    pub(crate) fn rules(&self, kb: &Kb) -> &Arc<[Rule]> {
        self.rules.get_or_init(|| {
            let domains = self.scope.iter().map(|id| kb.attribute(*id).domain().clone());
            let mut columns: Vec<usize> = (0..self.terms.len()).collect();
            columns.sort_by_key(|column| std::cmp::Reverse(self.terms[*column].weight));
            let mut rules = Vec::new();
            let mut waiting = vec![(domains.collect::<Rule>(), 0, 0, self.total())];
            while let Some((rule, next, weight, left)) = waiting.pop() {
                if weight > self.most {
                    rules.push(rule);
                } else if weight + left > self.most {
                    let term = &self.terms[columns[next]];
                    let narrowed = rule.with(columns[next], term.values.clone());
                    waiting.push((rule, next + 1, weight, left - term.weight));
                    waiting.push((narrowed, next + 1, weight + term.weight, left - term.weight));
                }
            }
            rules.into()
        })
    }
}

/// Whether only all terms together weigh more than `most`.
pub(crate) fn is_clause(terms: &[Term], most: u32) -> bool {
    let total: u32 = terms.iter().map(|term| term.weight).sum();
    total > most && terms.iter().all(|term| total - term.weight <= most)
}
