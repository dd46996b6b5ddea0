//! Whether a test holds for a row, by the texts and amounts of its values, as in Prolog.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Comparison, Test};
use crate::model::background::Numbered;
use crate::{Kb, Rule, Table, ValueId};

pub struct Judge<'k> {
    columns: Vec<usize>,
    /// For each of those, what the test looks at in each value of the scope.
    keys: Vec<HashMap<ValueId, i128>>,
    kind: JudgeKind<'k>,
}

enum JudgeKind<'k> {
    Compare(Comparison),
    Call(&'k Numbered, bool),
}

impl<'k> Judge<'k> {
    pub fn new(kb: &'k Kb, table: &Table, scope: &Rule, test: &Test) -> Self {
        let attribute = |column: usize| kb.attribute(table.columns()[column]);
        let columns = test.columns().to_vec();
        let kind = match test {
            Test::Compare(comparison, _) => JudgeKind::Compare(*comparison),
            Test::Call { name, is_negated, .. } => {
                JudgeKind::Call(kb.background()[name].numbered(), *is_negated)
            }
        };
        let key = |place: usize, value: ValueId| {
            let own = attribute(columns[place]);
            match kind {
                JudgeKind::Compare(Comparison::Less | Comparison::AtMost) => {
                    own.amount(value).map(|amount| amount.0)
                }
                JudgeKind::Compare(_) => {
                    attribute(columns[0]).id(own.text(value)).map(|same| same.0.into())
                }
                JudgeKind::Call(relation, _) => {
                    relation.id(place, own.text(value)).map(|id| id.0.into())
                }
            }
        };
        let keys_of = |place: usize| {
            scope[columns[place]]
                .iter()
                .filter_map(|value| Some((value, key(place, value)?)))
                .collect()
        };
        Self { keys: (0..columns.len()).map(keys_of).collect(), columns, kind }
    }

    /// Whether it holds, and how many clauses it tries. `value` gives that of a column of the table.
    pub fn judge(&self, value: impl Fn(usize) -> ValueId) -> (bool, u32) {
        let key =
            |(column, keys): (&usize, &HashMap<ValueId, i128>)| keys.get(&value(*column)).copied();
        let keys: Option<SmallVec<[i128; 4]>> =
            self.columns.iter().zip(&self.keys).map(key).collect();
        match self.kind {
            JudgeKind::Compare(comparison) => {
                let order = keys.map(|keys| keys[0].cmp(&keys[1]));
                let holds = match comparison {
                    Comparison::Equal => order.is_some_and(|order| order.is_eq()),
                    Comparison::Unequal => order.is_none_or(|order| order.is_ne()),
                    Comparison::Less => order.is_some_and(|order| order.is_lt()),
                    Comparison::AtMost => order.is_some_and(|order| order.is_le()),
                };
                (holds, 0)
            }
            JudgeKind::Call(relation, is_negated) => {
                let row = keys.map(|keys| {
                    SmallVec::<[ValueId; 4]>::from_iter(keys.iter().map(|key| ValueId(*key as u32)))
                });
                let rule = row.and_then(|row| relation.rule_of(&row));
                (
                    rule.is_some() != is_negated,
                    rule.map_or(relation.rules.len() as u32, |place| place + 1),
                )
            }
        }
    }
}
