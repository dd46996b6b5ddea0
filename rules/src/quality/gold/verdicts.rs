//! What a kb says of each gold case, carried from one version to the next.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexSet;

use super::{Case, Gold, Resolved};
use crate::model::UNKNOWN;
use crate::quality::{Score, Served};
use crate::{AttributeId, Delta, Kb, RowSet, Shift, ValueId, ValueSet};

/// What one version of a kb says of each case.
#[derive(Clone, Debug)]
pub struct Verdicts {
    pub(super) gold: Arc<Gold>,
    pub(super) resolved: Arc<[Resolved]>,
    legal: Arc<[bool]>,
    score: Score,
}

impl Verdicts {
    pub fn new(gold: Arc<Gold>, served: Served) -> Self {
        Self::judged(gold.resolve(served.kb), gold, served, |_, _| None)
    }

    /// The verdicts of `after`, which descends from the kb that these are of. A case is judged
    /// again only if it agrees with a row that came or went.
    pub fn revised(&self, delta: &Delta, after: Served) -> Self {
        let Some(shifts) = delta.rows_alone() else {
            return Self::new(self.gold.clone(), after);
        };
        let resolved = if delta.domains.is_empty() {
            self.resolved.clone()
        } else {
            self.gold.resolve(after.kb)
        };
        let agreeing = |resolved: &[Resolved],
                        columns: &[AttributeId],
                        rows: &RowSet,
                        gained: bool|
         -> Vec<bool> {
            let listed: Vec<ValueSet> = rows.listed();
            let agrees = |(id, value): (AttributeId, ValueId)| {
                let column = columns.iter().position(|column| *column == id);
                column.is_none_or(|c| listed[c].contains(value))
                    && (!gained || after.plan.gained().values(id).contains(value))
            };
            resolved.iter().map(|choice| choice.is_none_or(agrees)).collect()
        };
        // For an illegal and for a legal case: the ways in which it could have turned.
        let mut ways: [Vec<Vec<bool>>; 2] = Default::default();
        for Shift { change, gained, lost } in shifts {
            if !gained.is_empty() && after.plan.gained().count.bits() > 0 {
                ways[0].push(agreeing(&resolved, &change.columns, gained, true));
            }
            if !lost.is_empty() {
                ways[1].push(agreeing(&self.resolved, &change.columns, lost, false));
            }
        }
        if resolved != self.resolved {
            // A text can come to mean another value, so every case that has such a text is in doubt.
            let is_settled = |case: &Case| {
                case.choices.iter().all(|c| resolved[*c as usize] == self.resolved[*c as usize])
            };
            let known =
                |place, case: &Case| self.still(&ways, place, case).filter(|_| is_settled(case));
            return Self::judged(resolved.clone(), self.gold.clone(), after, known);
        }
        if ways.iter().all(Vec::is_empty) {
            return self.clone();
        }
        Self::judged(resolved, self.gold.clone(), after, |place, case| {
            self.still(&ways, place, case)
        })
    }

    /// The old verdict, unless the case could have turned.
    #[inline]
    fn still(&self, ways: &[Vec<Vec<bool>>; 2], place: usize, case: &Case) -> Option<bool> {
        let could_turn =
            |agrees: &Vec<bool>| case.choices.iter().all(|choice| agrees[*choice as usize]);
        Some(self.legal[place]).filter(|legal| !ways[usize::from(*legal)].iter().any(could_turn))
    }

    fn judged(
        resolved: Arc<[Resolved]>,
        gold: Arc<Gold>,
        served: Served,
        known: impl Fn(usize, &Case) -> Option<bool>,
    ) -> Self {
        let judge = |(place, case)| {
            known(place, case).unwrap_or_else(|| {
                crate::interrupt::point();
                served.plan.fits(&case.choices_in(served.kb, &resolved))
            })
        };
        let legal: Arc<[bool]> = gold.cases.iter().enumerate().map(judge).collect();
        let score = Score::of(gold.cases.iter().map(|case| case.legal).zip(legal.iter().copied()));
        Self { gold, resolved, legal, score }
    }

    pub fn gold(&self) -> &Arc<Gold> {
        &self.gold
    }

    pub fn score(&self) -> Score {
        self.score
    }

    /// The names of the cases that were right `before`, and are wrong now. If the gold standard has
    /// changed too, those that both have count.
    pub fn regressions(&self, before: &Self) -> Vec<String> {
        let is_same_gold = Arc::ptr_eq(&self.gold, &before.gold);
        if is_same_gold && self.legal == before.legal {
            return Vec::new();
        }
        let right_before: HashSet<_> = before
            .cases(true)
            .filter(|_| !is_same_gold)
            .map(|(_, case)| before.gold.content(case))
            .collect();
        let was_right = |(place, case): &(usize, &Case)| {
            if is_same_gold {
                before.legal[*place] == case.legal
            } else {
                right_before.contains(&self.gold.content(case))
            }
        };
        self.cases(false).filter(was_right).map(|(_, case)| case.label()).collect()
    }

    /// The attributes and values of its cases that `before` had, and that the kb of these verdicts
    /// lacks. A case that names one no longer tests what it was written for.
    pub fn orphans(&self, before: &Kb) -> Vec<(&str, Option<&str>)> {
        let mut orphans = IndexSet::new();
        for ((name, text), resolved) in self.gold.choices.iter().zip(self.resolved.iter()) {
            let old = || before.attribute_id(name).map(|id| before.attribute(id));
            match resolved {
                None if old().is_some() => _ = orphans.insert((&**name, None)),
                Some((_, UNKNOWN)) if old().is_some_and(|old| old.find(text).is_some()) => {
                    orphans.insert((&**name, Some(text.as_str())));
                }
                _ => {}
            }
        }
        orphans.into_iter().collect()
    }

    /// Those that it gets right, or wrong.
    pub(super) fn cases(&self, right: bool) -> impl Iterator<Item = (usize, &Case)> {
        self.gold
            .cases
            .iter()
            .enumerate()
            .filter(move |(place, case)| (case.legal == self.legal[*place]) == right)
    }
}
