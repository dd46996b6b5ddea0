//! Induction grows each rule as far as it goes. A program is shorter without the values that other clauses cover anyway.

use super::Learner;
use crate::induce::cheapest_first;
use crate::model::program::{Judge, ProgramClause};
use crate::{Rows, Rule, ValueSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Freedom {
    /// Each row stays with the first clause that has it.
    SameCost,
    Any,
}

impl Learner<'_> {
    /// The clauses as they are and trimmed, since trimming can break up the sets that several share.
    pub(super) fn polished(
        &self,
        columns: &[usize],
        rows: &Rows,
        clauses: Vec<ProgramClause>,
        freedom: Freedom,
    ) -> [Vec<ProgramClause>; 2] {
        let has_tests = clauses.iter().any(|clause| !clause.tests.is_empty());
        let mut cover = Vec::from_iter(
            clauses.into_iter().map(|clause| (self.rows_of(columns, rows, &clause), clause)),
        );
        let mut counts = vec![0u32; rows.len()];
        cover.iter().flat_map(|(own, _)| own).for_each(|row| counts[*row as usize] += 1);
        if has_tests {
            cover = without_redundant(cover, &mut counts);
        }
        let untrimmed = cover.iter().map(|(_, clause)| clause.clone()).collect();

        // From the last clause to the first, so a row is given up by its later clauses first.
        let mut is_taken = vec![false; rows.len()];
        let mut firsts = Vec::new();
        for (own, _) in cover.iter().filter(|_| freedom == Freedom::SameCost) {
            firsts.push(Vec::from_iter(own.iter().copied().filter(|row| !is_taken[*row as usize])));
            own.iter().for_each(|row| is_taken[*row as usize] = true);
        }
        for (own, clause) in cover.iter_mut().rev() {
            let needed = firsts.pop().unwrap_or_else(|| {
                own.iter().copied().filter(|row| counts[*row as usize] == 1).collect()
            });
            if needed.is_empty() || needed.len() == own.len() {
                continue;
            }
            let listed = crate::sets::listed(
                columns.len(),
                needed.iter().map(|row| rows.get(*row as usize)),
            );
            let shorter = |((column, old), new): ((&usize, &ValueSet), ValueSet)| {
                if self.conditions.size(*column, &new) < self.conditions.size(*column, old) {
                    new
                } else {
                    old.clone()
                }
            };
            clause.rule =
                columns.iter().zip(clause.rule.iter()).zip(listed).map(shorter).collect::<Rule>();
            for row in own.iter().filter(|row| !clause.rule.allows(rows.get(**row as usize))) {
                counts[*row as usize] -= 1;
            }
        }
        [untrimmed, cover.into_iter().map(|(_, clause)| clause).collect()]
    }

    fn rows_of(&self, columns: &[usize], rows: &Rows, clause: &ProgramClause) -> Vec<u32> {
        if clause.tests.is_empty() {
            return rows.allowed_by(&clause.rule);
        }
        let judges = Vec::from_iter(
            clause.tests.iter().map(|test| Judge::new(self.kb, self.table, &self.scope, test)),
        );
        let place =
            |column: usize| columns.iter().position(|own| *own == column).expect("it is a column");
        let holds = |row: &[_]| {
            clause.rule.allows(row)
                && judges.iter().all(|judge| judge.judge(|column| row[place(column)]).0)
        };
        (0..).zip(rows.iter()).filter(|(_, row)| holds(row)).map(|(number, _)| number).collect()
    }
}

type Cover = Vec<(Vec<u32>, ProgramClause)>;

/// Flat rules go first, and the rest are ordered for least cost.
fn without_redundant(mut cover: Cover, counts: &mut [u32]) -> Cover {
    cover.sort_by_key(|(own, clause)| (!clause.tests.is_empty(), own.len()));
    cover.retain(|(own, _)| {
        let is_needed = own.iter().any(|row| counts[*row as usize] == 1);
        own.iter().filter(|_| !is_needed).for_each(|row| counts[*row as usize] -= 1);
        is_needed
    });
    let order = cheapest_first(
        &Vec::from_iter(cover.iter().map(|(own, _)| own.as_slice())),
        vec![1.0; counts.len()],
    );
    order.into_iter().map(|place| cover[place].clone()).collect()
}
