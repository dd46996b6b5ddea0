//! The rows that set two states of a table apart, found with as little work as their kinship allows.

use std::sync::Arc;

use foldhash::HashSet;
use num_bigint::BigUint;

use super::Table;
use crate::sets::{Finder, Given, count_beyond, not_within};
use crate::{Budget, RowSet, Rows, Rule, TooIntricate, ValueId};

/// The rows that one state of a table has more, and fewer, than another.
#[derive(Clone, Debug)]
pub struct Difference {
    pub added: RowSet,
    /// Its rules may also allow rows that neither state has.
    pub withdrawn: RowSet,
    pub added_count: BigUint,
    pub withdrawn_count: BigUint,
}

impl Difference {
    pub fn none(width: usize) -> Self {
        Self::of_rows(Rows::new(width), Rows::new(width))
    }

    fn of_rows(added: Rows, withdrawn: Rows) -> Self {
        let added_count = added.len().into();
        let withdrawn_count = withdrawn.len().into();
        Self { added: added.into(), withdrawn: withdrawn.into(), added_count, withdrawn_count }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.withdrawn.is_empty()
    }

    /// Whether a weak update can make it. That needs the withdrawn rows without exceptions.
    pub(crate) fn is_applicable(&self) -> bool {
        self.withdrawn.except.is_empty()
    }
}

/// So many pieces of a rule are still in proportion to the `near` rules that cut it.
fn few_pieces(near: usize) -> usize {
    64 + 4 * near
}

impl Table {
    /// Whether the two are one state, but perhaps for their baselines.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.descent == other.descent
    }

    /// Whether only weak updates lie between the two.
    pub(crate) fn is_kin(&self, other: &Self) -> bool {
        self.descent.defined == other.descent.defined
    }

    /// What turns this table into `other`, which has the same columns and dictionaries.
    pub fn difference(&self, other: &Self) -> Difference {
        let width = self.columns.len();
        if self.descent.rewritten == other.descent.rewritten
            && self.exceptions.len() <= other.exceptions.len()
        {
            let added =
                other.plain_exceptions().take(other.exceptions.len() - self.exceptions.len());
            let added: Vec<&[ValueId]> = added.collect();
            return Difference::of_rows(
                Rows::collect(width, added.into_iter().rev()),
                Rows::new(width),
            );
        }
        if Arc::ptr_eq(&self.base, &other.base) || self.is_listable() && other.is_listable() {
            return Difference::of_rows(other.rows_not_in(self), self.rows_not_in(other));
        }
        Budget::unlimited(|budget| self.difference_by_rules(other, budget))
    }

    fn difference_by_rules(
        &self,
        other: &Self,
        budget: &mut Budget,
    ) -> Result<Difference, TooIntricate> {
        let width = self.columns.len();
        let [old, new] = [self, other].map(|table| table.program().collect::<Vec<Rule>>());
        let coming = not_within(&new, &old);
        let going = not_within(&old, &new);
        // Both sizes are known, so it is enough to count the easier side.
        let common = if coming.len() <= going.len() {
            &other.row_count - count_beyond(&coming, &old, budget)?
        } else {
            &self.row_count - count_beyond(&going, &new, budget)?
        };
        let mut side = |rules: &[Rule], others: &[Rule], count: &BigUint| {
            let rules = if *count == BigUint::ZERO { &[] } else { rules };
            RowSet::beyond(width, rules, others, few_pieces, budget)
        };
        let added_count = &other.row_count - &common;
        let withdrawn_count = &self.row_count - common;
        Ok(Difference {
            added: side(&coming, &old, &added_count)?,
            withdrawn: side(&going, &new, &withdrawn_count)?,
            added_count,
            withdrawn_count,
        })
    }

    fn rows_not_in(&self, other: &Self) -> Rows {
        let doubtful = if Arc::ptr_eq(&self.base, &other.base) {
            self.cut_from(other)
        } else {
            self.beyond_rules_of(other)
        };
        other.prepare_for(doubtful.len() / self.columns.len() + self.exceptions.len());
        let doubtful =
            doubtful.chunks_exact(self.columns.len()).chain(self.plain_exceptions().rev());
        Rows::collect(self.columns.len(), doubtful.filter(|row| !other.contains(row)))
    }

    /// The cells of the rows of their common base that it still has, and `other` no longer.
    fn cut_from(&self, other: &Self) -> Vec<ValueId> {
        let mut cut: Vec<_> = other.cut.iter().filter(|row| !self.is_cut(row)).collect();
        cut.sort_unstable();
        cut.into_iter().flat_map(|row| row.iter().copied()).collect()
    }

    /// The cells of at least those rows of its clauses that the rules of `other` do not allow.
    /// Two inductions of nearly the same rows have nearly all their rules in common.
    fn beyond_rules_of(&self, other: &Self) -> Vec<ValueId> {
        let theirs: Vec<Rule> = other.rules().cloned().collect();
        let common: HashSet<&Rule> = theirs.iter().collect();
        let wide = self.exceptions.iter().filter_map(|exception| Some(&exception.wide()?.rule));
        let own: Vec<&Rule> =
            self.rules().chain(wide).filter(|rule| !common.contains(rule)).collect();
        let finder = Finder::new(&theirs, own.len());
        let mut cells = Vec::new();
        for rule in own {
            crate::interrupt::point();
            // With many rules near, a look-up of each row is quicker than trying them.
            let near = Some(finder.meeting(rule)).filter(|near| near.len() <= 64);
            rule.for_each_row(|row| {
                if !near.iter().flatten().any(|theirs| theirs.allows(row)) {
                    cells.extend_from_slice(row);
                }
            });
        }
        cells
    }

    /// What turns this table into the given rows.
    pub(crate) fn difference_to(
        &self,
        given: &Given,
        budget: &mut Budget,
    ) -> Result<Difference, TooIntricate> {
        if given.rules.is_empty() && self.base.is_worth_listing(given.lines()) {
            return Ok(self.difference_to_rows(&given.cells));
        }
        let old: Vec<Rule> = self.program().collect();
        let new = given.to_rules();
        let coming = not_within(&new, &old);
        let going = not_within(&old, &new);
        Ok(Difference {
            added: RowSet::beyond(given.width, &coming, &old, |_| 1, budget)?,
            withdrawn: RowSet::beyond(given.width, &going, &new, few_pieces, budget)?,
            added_count: count_beyond(&coming, &old, budget)?,
            withdrawn_count: count_beyond(&going, &new, budget)?,
        })
    }

    /// The rows in `cells` may repeat.
    fn difference_to_rows(&self, cells: &[ValueId]) -> Difference {
        let width = self.columns.len();
        let base = self.base.rows();
        let mut is_cut = vec![false; base.len()];
        self.cut
            .iter()
            .filter_map(|row| base.number(row))
            .for_each(|number| is_cut[number as usize] = true);

        let mut is_settled = is_cut.clone();
        let mut others = Rows::new(width);
        for (row, number) in cells.chunks_exact(width).zip(base.numbers(cells)) {
            match number.filter(|number| !is_cut[*number as usize]) {
                Some(number) => is_settled[number as usize] = true,
                None => {
                    others.insert(row);
                }
            }
        }
        let unseen =
            base.iter().zip(is_settled).filter(|(_, is_settled)| !is_settled).map(|(row, _)| row);
        let gone = unseen.chain(self.plain_exceptions().filter(|row| !others.contains(row)));
        let added = others.iter().filter(|row| !self.excepted.contains(*row));
        Difference::of_rows(Rows::collect(width, added), Rows::collect(width, gone))
    }
}
