//! Takes a relation apart into smaller ones whose join it is.
//!
//! If the values that a column may take depend on a few other columns alone, the relation is the join of a look-up
//! on those and of the relation without that column. A function, with one value for each key, is the simplest case.

use std::collections::BTreeMap;

use super::Learner;
use super::data::Data;
use super::determinant::determinants;
use crate::induce::Effort;
use crate::model::program::Role;
use crate::{Rule, filter};

#[derive(Clone)]
pub struct Piece {
    pub role: Role,
    pub data: Data,
    /// They allow exactly its rows.
    pub rules: Vec<Rule>,
    /// Whether they are as few as can be found.
    pub is_induced: bool,
}

/// A relation that is losing its columns to look-ups.
struct Rest<'l> {
    learner: &'l Learner<'l>,
    /// Its rules have the columns of `whole` until they are next joined.
    whole: Vec<usize>,
    rules: Vec<Rule>,
    columns: Vec<usize>,
    /// By the column that each gives.
    look_ups: BTreeMap<usize, Piece>,
}

impl Piece {
    /// With rules that are only projected and joined.
    pub fn project(&self, columns: &[usize]) -> Self {
        let rules = projected(&self.rules, &self.data.columns, columns);
        Self { role: Role::Part, data: self.data.project(columns), rules, is_induced: false }
    }
}

fn projected(rules: &[Rule], from: &[usize], onto: &[usize]) -> Vec<Rule> {
    let places =
        Vec::from_iter(onto.iter().filter_map(|column| from.iter().position(|own| own == column)));
    filter::conjunctive(rules.iter().map(|rule| rule.select(&places)).collect())
}

pub fn without(columns: &[usize], column: usize) -> Vec<usize> {
    columns.iter().copied().filter(|own| *own != column).collect()
}

impl Learner<'_> {
    /// Its pieces, in an order in which each has few rows for those before it.
    pub(super) fn factor(&self, piece: Piece) -> Vec<Piece> {
        if piece.data.columns.len() < 3 {
            return vec![piece];
        }
        let columns = piece.data.columns.clone();
        let mut rest = Rest {
            learner: self,
            whole: columns.clone(),
            rules: piece.rules.clone(),
            columns,
            look_ups: BTreeMap::new(),
        };
        rest.detach_functions(&piece.data);
        let mut data = piece.data.select(&rest.columns);
        while rest.detach_choices(&mut data) {}

        let is_whole = rest.look_ups.is_empty();
        let rules =
            if is_whole { piece.rules } else { projected(&rest.rules, &rest.whole, &rest.columns) };
        let core =
            Piece { role: piece.role, data, rules, is_induced: piece.is_induced && is_whole };
        let mut pieces = match self.parts(&core) {
            Some(parts) => parts.into_iter().flat_map(|part| self.factor(part)).collect(),
            None => vec![core],
        };
        // Each look-up follows those that give its key.
        let mut look_ups = rest.look_ups;
        while !look_ups.is_empty() {
            let is_ready = |piece: &Piece| {
                piece.data.columns.iter().filter(|column| look_ups.contains_key(column)).count()
                    == 1
            };
            let ready = Vec::from_iter(
                look_ups.iter().filter(|(_, piece)| is_ready(piece)).map(|(column, _)| *column),
            );
            pieces.extend(ready.iter().filter_map(|column| look_ups.remove(column)));
        }
        pieces
    }

    pub(super) fn look_up(&self, role: Role, data: &Data, key: &[usize], column: usize) -> Piece {
        let data = data.project(&[key, &[column]].concat());
        let rules = self.rules_for(&data.columns, &data.rows(&self.values), &[], Effort::Fast);
        Piece { role, data, rules, is_induced: false }
    }

    fn keys<T: PartialEq>(&self, data: &Data, allowed: &[usize], target: &[T]) -> Vec<Vec<usize>> {
        let sized =
            Vec::from_iter(allowed.iter().map(|column| (*column, self.values[*column].len())));
        let most = if allowed.len() > 16 { 3 } else { 4 };
        let steps = self.effort.steps_to_determine(data.len() as u64);
        determinants(data, &sized, target, most.min(allowed.len().saturating_sub(1)), steps)
    }
}

impl Rest<'_> {
    /// Those with few values are the likeliest to follow from others.
    fn by_size(&self) -> Vec<usize> {
        let mut columns = self.columns.clone();
        columns
            .sort_by_key(|column| (self.learner.values[*column].len(), std::cmp::Reverse(*column)));
        columns
    }

    /// A function leaves the rows as many as they were, so its key may have columns that are look-ups themselves.
    fn detach_functions(&mut self, data: &Data) {
        let mut declined = Vec::new();
        for column in self.by_size() {
            if self.learner.watch.is_cancelled() || self.columns.len() < 3 {
                return;
            }
            let dependent = self.depending_on(column);
            let allowed =
                Vec::from_iter(data.columns.iter().copied().filter(|own| !dependent.contains(own)));
            let keys = self.learner.keys(data, &allowed, data.cells(column));
            if let Some(look_up) = self.smallest(Role::Function, data, keys, column) {
                declined.extend(self.detach(column, look_up).err());
            }
        }
        self.detach_together(declined);
    }

    /// Rules often merge only once several columns are gone.
    fn detach_together(&mut self, declined: Vec<Piece>) {
        let before = self.look_ups.clone();
        let mut columns = self.columns.clone();
        let mut size = 0;
        for look_up in declined {
            let (column, key) = look_up.data.columns.split_last().expect("a look-up has a column");
            let dependent = self.depending_on(*column);
            if columns.len() > 2 && !key.iter().any(|own| dependent.contains(own)) {
                columns = without(&columns, *column);
                size += self.learner.size(&look_up.data.columns, &look_up.rules);
                self.look_ups.insert(*column, look_up);
            }
        }
        if columns.len() + 1 >= self.columns.len() || !self.narrow_if_smaller(columns, size) {
            self.look_ups = before;
        }
    }

    /// Returns whether a column has gone.
    fn detach_choices(&mut self, data: &mut Data) -> bool {
        let count = self.columns.len();
        let mut keys = data.keys(&data.columns);
        for column in self.by_size() {
            if self.learner.watch.is_cancelled() || self.columns.len() < 3 {
                return false;
            }
            let others = without(&self.columns, column);
            let found = self.learner.keys(data, &others, &data.alternatives(column, &keys));
            let look_up = self.smallest(Role::Choice, data, found, column);
            if look_up.is_some_and(|look_up| self.detach(column, look_up).is_ok()) {
                *data = data.project(&others);
                keys = data.keys(&others);
            }
        }
        self.columns.len() < count
    }

    /// A column, and those whose look-ups need it.
    fn depending_on(&self, column: usize) -> Vec<usize> {
        let mut dependent = vec![column];
        let mut done = 0;
        while let Some(needed) = dependent.get(done).copied() {
            let needing =
                self.look_ups.iter().filter(|(_, piece)| piece.data.columns.contains(&needed));
            let new =
                Vec::from_iter(needing.map(|(own, _)| *own).filter(|own| !dependent.contains(own)));
            dependent.extend(new);
            done += 1;
        }
        dependent
    }

    fn smallest(
        &self,
        role: Role,
        data: &Data,
        keys: Vec<Vec<usize>>,
        column: usize,
    ) -> Option<Piece> {
        let look_ups = keys.iter().map(|key| self.learner.look_up(role, data, key, column));
        look_ups.min_by_key(|piece| self.learner.size(&piece.data.columns, &piece.rules))
    }

    /// Takes the look-up if the whole gets smaller by it, and else gives it back.
    fn detach(&mut self, column: usize, look_up: Piece) -> Result<(), Piece> {
        let learner = self.learner;
        let size = if look_up.data.is_full(&learner.values) {
            0
        } else {
            learner.size(&look_up.data.columns, &look_up.rules)
        };
        let place = self.whole.iter().position(|own| *own == column).expect("it is a column");
        let (_, own_size) =
            learner.conditions.shared(self.rules.iter().map(|rule| (column, &rule[place])));
        let others = without(&self.columns, column);
        if size < own_size || size == 0 {
            self.columns = others;
        } else if !self.narrow_if_smaller(others, size) {
            return Err(look_up);
        }
        self.look_ups.insert(column, look_up);
        Ok(())
    }

    /// Keeps only some columns, if that saves more than `price`.
    fn narrow_if_smaller(&mut self, columns: Vec<usize>, price: usize) -> bool {
        if self.whole != self.columns {
            self.rules = projected(&self.rules, &self.whole, &self.columns);
            self.whole.clone_from(&self.columns);
        }
        let narrow = projected(&self.rules, &self.whole, &columns);
        let is_smaller = self.learner.size(&columns, &narrow) + price
            < self.learner.size(&self.whole, &self.rules);
        if is_smaller {
            self.rules = narrow;
            self.whole.clone_from(&columns);
            self.columns = columns;
        }
        is_smaller
    }
}
