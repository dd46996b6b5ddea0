//! The rows that set two states of a table apart, found with as little work as their kinship allows.

use std::sync::Arc;

use foldhash::HashSet;

use super::Table;
use crate::{Rows, Rule, ValueId};

/// The rows that one state of a table has more, and fewer, than another.
#[derive(Clone, Debug)]
pub struct Difference {
    pub added: Rows,
    pub withdrawn: Rows,
}

impl Difference {
    pub fn none(width: usize) -> Self {
        Self { added: Rows::new(width), withdrawn: Rows::new(width) }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.withdrawn.is_empty()
    }
}

impl Table {
    /// Whether only weak updates lie between the two.
    pub(crate) fn is_kin(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base)
    }

    /// The rows added since `earlier`, from which it descends, if nothing else has changed.
    pub(crate) fn additions_since(
        &self,
        earlier: &Self,
    ) -> Option<impl DoubleEndedIterator<Item = &[ValueId]>> {
        let count = self.exceptions.len().checked_sub(earlier.exceptions.len())?;
        (self.grown_from == earlier.grown_from).then(|| self.exceptions().take(count))
    }

    /// What turns this table into `other`, which has the same columns and dictionaries.
    pub fn difference(&self, other: &Self) -> Difference {
        let width = self.columns.len();
        if let Some(added) = other.additions_since(self) {
            return Difference {
                added: Rows::collect(width, added.rev()),
                ..Difference::none(width)
            };
        }
        Difference { added: other.rows_not_in(self), withdrawn: self.rows_not_in(other) }
    }

    fn rows_not_in(&self, other: &Self) -> Rows {
        let doubtful =
            if self.is_kin(other) { self.cut_from(other) } else { self.beyond_rules_of(other) };
        let doubtful = doubtful.chunks_exact(self.columns.len()).chain(self.exceptions().rev());
        Rows::collect(self.columns.len(), doubtful.filter(|row| !other.contains(row)))
    }

    /// The cells of the base rows that it still has, and its kin no longer.
    fn cut_from(&self, kin: &Self) -> Vec<ValueId> {
        let mut cut: Vec<_> = kin.cut.iter().filter(|number| !self.cut.contains(*number)).collect();
        cut.sort_unstable();
        cut.into_iter().flat_map(|number| self.base.rows().get(*number as usize)).copied().collect()
    }

    /// The cells of at least those rows of its rules that the rules of `other` do not allow.
    /// Two inductions of nearly the same rows have nearly all their rules in common.
    fn beyond_rules_of(&self, other: &Self) -> Vec<ValueId> {
        let (common, mut cells): (HashSet<&Rule>, _) = (other.rules().collect(), Vec::new());
        for rule in self.rules().filter(|rule| !common.contains(rule)) {
            let near = other
                .base
                .affords(other.clauses.len() as u64)
                .then(|| Vec::from_iter(other.rules().filter(|theirs| theirs.meets(rule))));
            let near = near.filter(|near| other.base.affords(near.len() as u64 * rule.volume()));
            rule.for_each_row(|row| {
                if !near.iter().flatten().any(|theirs| theirs.allows(row)) {
                    cells.extend_from_slice(row);
                }
            });
        }
        cells
    }

    /// What turns this table into the rows in `cells`, which may repeat.
    pub(crate) fn difference_to(&self, cells: &[ValueId]) -> Difference {
        let (width, base) = (self.columns.len(), self.base.rows());
        let mut is_cut = vec![false; base.len()];
        self.cut.iter().for_each(|number| is_cut[*number as usize] = true);
        let (mut stays, in_rules) = (is_cut.clone(), |number: &u32| !is_cut[*number as usize]);
        let mut others = Rows::new(width);
        for (row, number) in cells.chunks_exact(width).zip(base.numbers(cells)) {
            match number.filter(in_rules) {
                Some(number) => stays[number as usize] = true,
                None => _ = others.insert(row),
            }
        }
        let unseen = base.iter().zip(stays).filter(|(_, stays)| !stays).map(|(row, _)| row);
        let gone = unseen.chain(self.exceptions().filter(|row| !others.contains(row)));
        Difference {
            withdrawn: Rows::collect(width, gone),
            added: Rows::collect(width, others.iter().filter(|row| !self.excepted.contains(*row))),
        }
    }
}
