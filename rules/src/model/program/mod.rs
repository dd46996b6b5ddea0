//! The compact form of a table: clauses that may compare columns, and call background and invented relations.

mod attempts;
mod condition;
mod judge;
mod lower;
mod names;

use std::sync::Arc;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

pub(crate) use self::condition::{Condition, Conditions};
pub(crate) use self::judge::Judge;
pub use self::names::Invented;
pub(crate) use self::names::Namer;
use crate::{Rule, ValueSet};

/// It allows the rows that its table had when it was induced.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    /// For each column, the values of those rows. The clauses say nothing of others.
    pub scope: Rule,
    /// The first is the table's own. Each calls only later ones.
    pub relations: Vec<Relation>,
    /// The mean number of clauses that a query within the scope tries.
    pub attempts: f64,
    pub rows: BigUint,
}

#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub role: Role,
    /// Places among the table's columns.
    pub columns: Vec<usize>,
    pub clauses: Vec<ProgramClause>,
}

/// What a relation says, which gives it its name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Which combinations of its columns there are.
    Part,
    /// The one value of its last column for the others.
    Function,
    /// The values of its last column for the others.
    Choice,
}

#[derive(Clone, Debug)]
pub(crate) struct ProgramClause {
    /// Over the columns of its relation. A set that is the column's scope is no condition.
    pub rule: Rule,
    pub tests: Vec<Test>,
    /// Places among the relations, in an order in which each has few rows for those before it.
    pub calls: Vec<usize>,
}

/// Its columns are places among the table's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Test {
    Compare(Comparison, [usize; 2]),
    Call { name: Arc<str>, columns: Vec<usize>, is_negated: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
}

impl Test {
    pub fn columns(&self) -> &[usize] {
        match self {
            Self::Compare(_, columns) => columns,
            Self::Call { columns, .. } => columns,
        }
    }

    /// The test that holds exactly where this one does not.
    pub(crate) fn opposite(&self) -> Self {
        match self.clone() {
            Self::Compare(Comparison::Equal, both) => Self::Compare(Comparison::Unequal, both),
            Self::Compare(Comparison::Unequal, both) => Self::Compare(Comparison::Equal, both),
            Self::Compare(Comparison::Less, [a, b]) => Self::Compare(Comparison::AtMost, [b, a]),
            Self::Compare(Comparison::AtMost, [a, b]) => Self::Compare(Comparison::Less, [b, a]),
            Self::Call { name, columns, is_negated } => {
                Self::Call { name, columns, is_negated: !is_negated }
            }
        }
    }

    /// Whether Prolog needs the values of its columns before it can run it.
    pub(crate) fn needs_values(&self) -> bool {
        !matches!(self, Self::Compare(Comparison::Equal, _) | Self::Call { is_negated: false, .. })
    }
}

impl From<Rule> for ProgramClause {
    fn from(rule: Rule) -> Self {
        Self { rule, tests: Vec::new(), calls: Vec::new() }
    }
}

impl Program {
    pub fn clauses(&self) -> impl Iterator<Item = &ProgramClause> {
        self.relations.iter().flat_map(|relation| &relation.clauses)
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.clauses().flat_map(|clause| &clause.tests)
    }

    /// The background relations that it calls, with repeats.
    pub fn background(&self) -> impl Iterator<Item = &Arc<str>> {
        self.tests().filter_map(|test| match test {
            Test::Call { name, .. } => Some(name),
            Test::Compare(..) => None,
        })
    }

    /// Each set of each clause, with its column.
    pub fn sets(&self) -> impl Iterator<Item = (usize, &ValueSet)> {
        self.relations.iter().flat_map(|relation| sets_of(&relation.columns, &relation.clauses))
    }

    /// Whether a stored one can be printed and run.
    pub fn is_sound(&self, has_background: impl Fn(&str, usize) -> bool) -> bool {
        let is_sound = |(place, relation): (usize, &Relation)| {
            let has =
                |columns: &[usize]| columns.iter().all(|column| relation.columns.contains(column));
            let fits = |test: &Test| match test {
                Test::Compare(_, columns) => has(columns),
                Test::Call { name, columns, .. } => {
                    has(columns) && has_background(name, columns.len())
                }
            };
            let can_call = |callee: &usize| {
                *callee > place && self.relations.get(*callee).is_some_and(|own| has(&own.columns))
            };
            !relation.columns.is_empty()
                && relation.clauses.iter().all(|clause| {
                    clause.tests.iter().all(fits) && clause.calls.iter().all(can_call)
                })
        };
        self.relations
            .first()
            .is_some_and(|own| own.columns.iter().copied().eq(0..self.scope.len()))
            && self.relations.iter().enumerate().all(is_sound)
    }
}

pub(crate) fn sets_of<'c>(
    columns: &'c [usize],
    clauses: &'c [ProgramClause],
) -> impl Iterator<Item = (usize, &'c ValueSet)> {
    clauses.iter().flat_map(|clause| columns.iter().copied().zip(clause.rule.iter()))
}
