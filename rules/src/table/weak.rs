//! The weak update of a table.

use super::{Clause, Difference, Row, Table, new_stamp};
use crate::{Rows, ValueId};

impl Table {
    /// Cuts the withdrawn rows out, and puts each added one in front.
    pub(crate) fn revise(&mut self, change: &Difference) {
        if change.is_empty() {
            return;
        }
        if !change.withdrawn.is_empty() {
            self.withdraw(&change.withdrawn);
        }
        for row in change.added.iter() {
            if !self.contains(row) {
                let row = Row::from(row);
                self.excepted.insert(row.clone());
                self.exceptions.push_back(row);
            }
        }
        let listed = self.listed.iter().zip(change.added.listed());
        self.listed = listed.map(|(listed, added)| listed.union(&added)).collect();
        self.revised = true;
        self.stamp = new_stamp();
    }

    fn withdraw(&mut self, rows: &Rows) {
        let (exceptions, cut) = (self.excepted.len(), self.cut.len());
        for row in rows.iter() {
            if self.excepted.remove(row).is_none() {
                self.cut.extend(self.base.rows().number(row));
            }
        }
        if self.excepted.len() < exceptions {
            let kept = self.exceptions.iter().filter(|row| !rows.contains(row));
            self.exceptions = kept.cloned().collect();
        }
        if self.cut.len() > cut {
            let mut clauses = Vec::with_capacity(self.clauses.len());
            self.clauses.iter().for_each(|clause| self.cut_clause(clause, rows, &mut clauses));
            self.clauses = clauses.into();
        }
        self.recount();
    }

    fn cut_clause(&self, clause: &Clause, rows: &Rows, pieces: &mut Vec<Clause>) {
        let (rule, volume) = (&clause.rule, clause.rule.volume());
        let mut holes: Vec<&[ValueId]> = Vec::new();
        if volume < rows.len() as u64 {
            let mut numbers = rows.allowed_by(rule);
            numbers.sort_unstable();
            holes.extend(numbers.into_iter().map(|number| rows.get(number as usize)));
        } else {
            holes.extend(rows.iter().filter(|row| rule.allows(row)));
        }
        if holes.is_empty() {
            return pieces.push(clause.clone());
        }
        for rule in rule.without(&holes) {
            let mut hits = rule.volume() as u32;
            if u64::from(clause.hits) < volume {
                let owned = |number| clause.owns.contains(&number);
                hits = 0;
                rule.for_each_row(|row| {
                    hits += u32::from(self.base.rows().number(row).is_some_and(owned))
                });
            }
            // A piece that earlier rules allow in full would only cost.
            if hits > 0 {
                pieces.push(Clause { rule, owns: clause.owns.clone(), hits });
            }
        }
    }
}
