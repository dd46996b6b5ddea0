//! The weak update of a table: withdrawn rows are cut out of the clauses, and added ones go in front.

use std::sync::{Arc, OnceLock};

use num_bigint::BigUint;

use super::{Base, Clause, Difference, Exception, SharedRow, Table, new_step};
use crate::sets::{Finder, Given, not_within, overlap};
use crate::{Budget, RowSet, Rows, Rule, TooIntricate, ValueId};

/// A clause of the program under change. Plain exceptions stand apart, as they overlap nothing.
enum Slot {
    Row(SharedRow),
    Clause { rule: Rule, hits: Option<BigUint>, is_exception: bool },
}

impl Slot {
    fn of(clause: &Clause, is_exception: bool) -> Self {
        Self::Clause { rule: clause.rule.clone(), hits: Some(clause.hits.clone()), is_exception }
    }
}

impl Table {
    /// Makes the given rows legal. Each line that brings something becomes one exception.
    pub(crate) fn add(
        &mut self,
        given: &Given,
        budget: &mut Budget,
    ) -> Result<Difference, TooIntricate> {
        let mut change = Difference::none(given.width);
        if !given.rules.is_empty() {
            let program: Vec<Rule> = self.program().collect();
            let coming = not_within(&given.rules, &program);
            change.added = RowSet::beyond(given.width, &coming, &program, |_| 1, budget)?;
        }
        self.prepare_for(given.lines());
        let new_rows = given.rows().filter(|row| !self.contains(row));
        change.added.rows.extend(|cells| new_rows.for_each(|row| cells.extend_from_slice(row)));
        self.revise_and_count(change, budget)
    }

    /// Makes the given rows illegal.
    pub(crate) fn withdraw(
        &mut self,
        given: &Given,
        budget: &mut Budget,
    ) -> Result<Difference, TooIntricate> {
        let mut change = Difference::none(given.width);
        if !given.rules.is_empty() {
            let program: Vec<Rule> = self.program().collect();
            let finder = Finder::new(&program, given.rules.len());
            let listed: Rule = self.listed.iter().cloned().collect();
            let holes = given.rules.iter().filter(|hole| !finder.places(hole).is_empty());
            holes.for_each(|hole| change.withdrawn.push(hole.intersection(&listed)));
        }
        self.prepare_for(given.lines());
        let legal_rows = given.rows().filter(|row| self.contains(row));
        change
            .withdrawn
            .rows
            .extend(|cells| legal_rows.for_each(|row| cells.extend_from_slice(row)));
        self.revise_and_count(change, budget)
    }

    /// Many look-ups pay for a list of the rows.
    pub(super) fn prepare_for(&self, look_ups: usize) {
        if self.base.is_worth_listing(look_ups) {
            self.base.rows();
        }
    }

    fn revise_and_count(
        &mut self,
        mut change: Difference,
        budget: &mut Budget,
    ) -> Result<Difference, TooIntricate> {
        let before = self.row_count.clone();
        self.revise(&change, budget)?;
        if self.row_count > before {
            change.added_count = &self.row_count - before;
        } else {
            change.withdrawn_count = before - &self.row_count;
        }
        Ok(change)
    }

    /// The change must be [applicable](Difference::is_applicable). After an error, drop the table.
    pub(crate) fn revise(
        &mut self,
        change: &Difference,
        budget: &mut Budget,
    ) -> Result<(), TooIntricate> {
        if change.is_empty() {
            return Ok(());
        }
        let Difference { added, withdrawn, .. } = change;
        if !withdrawn.rows.is_empty() {
            self.withdraw_rows(&withdrawn.rows, budget)?;
        }
        if !withdrawn.rules.is_empty() {
            self.withdraw_rules(&withdrawn.rules, budget)?;
        }
        if !added.rules.is_empty() {
            self.add_rules(&added.rules, budget)?;
        }
        self.add_rows(&added.rows);
        self.joined = OnceLock::new();
        self.revised = true;
        self.descent.changed = new_step();
        Ok(())
    }

    fn add_rows(&mut self, rows: &Rows) {
        self.prepare_for(rows.len());
        for row in rows.iter() {
            if !self.contains(row) {
                self.saved += self.clause_count();
                self.row_count += 1u8;
                let row = SharedRow::from(row);
                self.excepted.insert(row.clone());
                self.exceptions.push_back(Exception::Row(row));
            }
        }
        let listed = self.listed.iter().zip(rows.listed());
        self.listed = listed.map(|(listed, added)| listed.union(&added)).collect();
    }

    /// A clause that a new one meets may lose hits to it.
    fn add_rules(&mut self, rules: &[Rule], budget: &mut Budget) -> Result<(), TooIntricate> {
        let new = |rule: &Rule| Slot::Clause { rule: rule.clone(), hits: None, is_exception: true };
        let mut program: Vec<Slot> = rules.iter().rev().map(new).collect();
        let finder = Finder::new(rules, self.clause_count());
        for mut slot in self.slots() {
            match &mut slot {
                Slot::Row(row) if finder.allows(row) => continue,
                Slot::Clause { rule, hits, .. } if !finder.places(rule).is_empty() => *hits = None,
                _ => {}
            }
            program.push(slot);
        }
        self.take(program, budget)?;
        self.rebase();
        Ok(())
    }

    fn withdraw_rules(&mut self, holes: &[Rule], budget: &mut Budget) -> Result<(), TooIntricate> {
        self.note_holes(holes.iter().cloned());
        let finder = Finder::new(holes, self.clause_count());
        let mut program = Vec::new();
        for slot in self.slots() {
            match &slot {
                Slot::Row(row) if finder.allows(row) => {}
                Slot::Row(_) => program.push(slot),
                Slot::Clause { rule, .. } => match finder.meeting(rule)[..] {
                    [] => program.push(slot),
                    ref holes => {
                        push_pieces(
                            &slot,
                            overlap::pieces_outside(rule, holes, budget)?,
                            &mut program,
                        );
                    }
                },
            }
        }
        self.take(program, budget)?;
        self.rebase();
        Ok(())
    }

    /// The base stays, since making it anew would cost more than the whole change.
    fn withdraw_rows(&mut self, rows: &Rows, budget: &mut Budget) -> Result<(), TooIntricate> {
        let mut holes = Vec::new();
        for row in rows.iter() {
            if self.excepted.remove(row).is_none() {
                self.cut.insert(row.into());
                holes.push(row);
            }
        }
        self.note_holes(holes.into_iter().map(Rule::of_row));
        let mut program = Vec::with_capacity(self.clause_count());

        for slot in self.slots() {
            match &slot {
                Slot::Row(row) if rows.contains(row) => {}
                Slot::Row(_) => program.push(slot),
                Slot::Clause { rule, .. } => match holes_in(rule, rows)[..] {
                    [] => program.push(slot),
                    ref holes => push_pieces(&slot, rule.without(holes), &mut program),
                },
            }
        }
        self.take(program, budget)
    }

    /// In the order in which they are tried.
    fn slots(&self) -> impl Iterator<Item = Slot> {
        let exception = |exception: &Exception| match exception {
            Exception::Row(row) => Slot::Row(row.clone()),
            Exception::Wide(clause) => Slot::of(clause, true),
        };
        let rules = self.rules.iter().map(|clause| Slot::of(clause, false));
        self.exceptions.iter().rev().map(exception).chain(rules)
    }

    /// Makes this the program. It counts the hits that are not known, and drops a clause that has none.
    fn take(&mut self, program: Vec<Slot>, budget: &mut Budget) -> Result<(), TooIntricate> {
        let unknown =
            program.iter().filter(|slot| matches!(slot, Slot::Clause { hits: None, .. })).count();
        let rule = |slot: &Slot| match slot {
            Slot::Clause { rule, .. } if unknown > 0 => Some(rule.clone()),
            _ => None,
        };
        let all_rules: Vec<Rule> = program.iter().filter_map(rule).collect();
        let finder = Finder::new(&all_rules, unknown);

        let mut exceptions = Vec::new();
        let mut rules = Vec::new();
        let mut place = 0;
        for slot in program {
            let (rule, hits, is_exception) = match slot {
                Slot::Clause { rule, hits, is_exception } => (rule, hits, is_exception),
                Slot::Row(row) => {
                    exceptions.push(Exception::Row(row));
                    continue;
                }
            };
            let hits = match hits {
                Some(hits) => hits,
                None => {
                    overlap::count_outside(&rule, &finder.meeting_before(&rule, place), budget)?
                }
            };
            place += 1;
            match (hits == BigUint::ZERO, is_exception) {
                (true, _) => {}
                (false, true) => exceptions.push(Exception::Wide(Arc::new(Clause { rule, hits }))),
                (false, false) => rules.push(Clause { rule, hits }),
            }
        }
        self.exceptions = exceptions.into_iter().rev().collect();
        self.rules = rules.into();
        self.descent.rewritten = new_step();
        self.recount();
        Ok(())
    }

    fn rebase(&mut self) {
        let clauses = self.exceptions.iter().filter_map(Exception::wide).chain(self.rules.iter());
        self.base = Arc::new(Base::new(
            self.columns.len(),
            clauses.map(|clause| clause.rule.clone()).collect(),
        ));
        self.cut.clear();
        self.excepted = self.exceptions.iter().filter_map(Exception::row).cloned().collect();
    }
}

/// The pieces of a clause that no other overlapped have all their rows to themselves.
fn push_pieces(whole: &Slot, pieces: Vec<Rule>, program: &mut Vec<Slot>) {
    let Slot::Clause { rule, hits, is_exception } = whole else { return };
    let was_alone = *hits == Some(rule.size());
    let piece = |rule: Rule| Slot::Clause {
        hits: was_alone.then(|| rule.size()),
        rule,
        is_exception: *is_exception,
    };
    program.extend(pieces.into_iter().map(piece));
}

/// Those of the rows that a rule allows, in their order. It goes through whichever is fewer.
fn holes_in<'r>(rule: &Rule, rows: &'r Rows) -> Vec<&'r [ValueId]> {
    if rule.volume() >= rows.len() as u64 {
        return rows.iter().filter(|row| rule.allows(row)).collect();
    }
    let mut numbers = rows.allowed_by(rule);
    numbers.sort_unstable();
    numbers.into_iter().map(|number| rows.get(number as usize)).collect()
}
