//! The cost of a program: the mean number of clauses that a query tries, those of called relations included.

use fastrand::Rng;
use smallvec::SmallVec;

use super::{Judge, Program, Relation};
use crate::{Kb, Rows, Table, ValueId};

/// Up to this many combinations are all counted, and no sample is smaller.
const FEW: u64 = 1 << 13;
const MOST_SAMPLES: u64 = 1 << 21;
/// The standard error at which sampling ends, as a share of the mean.
const ERROR: f64 = 0.0025;

enum Runner<'k> {
    /// Of a relation with flat rules: its rows, and for each how many rules it takes to reach it.
    Listed(Rows, Vec<u32>),
    /// For each clause, its tests.
    Clauses(Vec<Vec<Judge<'k>>>),
}

struct Interpreter<'k> {
    program: &'k Program,
    runners: Vec<Runner<'k>>,
}

impl Interpreter<'_> {
    /// Whether a relation holds, and the clauses that it tries.
    fn run(&self, place: usize, value: &impl Fn(usize) -> ValueId) -> (bool, u32) {
        let Relation { columns, clauses, .. } = &self.program.relations[place];
        let judges = match &self.runners[place] {
            Runner::Listed(rows, attempts) => {
                let row = SmallVec::<[ValueId; 16]>::from_iter(
                    columns.iter().map(|column| value(*column)),
                );
                return rows
                    .number(&row)
                    .map_or((false, clauses.len() as u32), |row| (true, attempts[row as usize]));
            }
            Runner::Clauses(judges) => judges,
        };
        let mut attempts = 0;
        for (clause, judges) in clauses.iter().zip(judges) {
            attempts += 1;
            let scope = &self.program.scope;
            let mut sets = columns.iter().zip(clause.rule.iter());
            let mut count = |(holds, tried): (bool, u32)| {
                attempts += tried;
                holds
            };
            let holds = sets
                .all(|(column, set)| *set == scope[*column] || set.contains(value(*column)))
                && judges.iter().all(|judge| count(judge.judge(value)))
                && clause.calls.iter().all(|callee| count(self.run(*callee, value)));
            if holds {
                return (true, attempts);
            }
        }
        (false, attempts)
    }
}

impl Program {
    /// Over all combinations of the scope or, if those are many, over a seeded sample that is right within 1%.
    pub fn measure(&self, kb: &Kb, table: &Table) -> f64 {
        let interpreter = Interpreter {
            program: self,
            runners: self.relations.iter().map(|own| self.runner(kb, table, own)).collect(),
        };
        if self.scope.volume() <= FEW {
            let mut sum = 0.0;
            self.scope
                .for_each_row(|row| sum += f64::from(interpreter.run(0, &|column| row[column]).1));
            return sum / self.scope.volume() as f64;
        }
        let sorted = |(id, set)| kb.attribute(id).canonically_sorted(set);
        let values: Vec<Vec<ValueId>> =
            table.columns().iter().copied().zip(self.scope.iter()).map(sorted).collect();
        let most = self.clauses().count() as f64;
        let mut rng = Rng::with_seed(0);
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        loop {
            for _ in 0..FEW {
                // A value is drawn only if it is looked at, and is the same each time.
                let seed = rng.u64(..);
                let value = |column: usize| {
                    let draw = crate::sets::scramble(seed.wrapping_add(column as u64)) >> 32;
                    values[column][((draw * values[column].len() as u64) >> 32) as usize]
                };
                let attempts = f64::from(interpreter.run(0, &value).1);
                sum += attempts;
                squares += attempts * attempts;
            }
            count += FEW as f64;
            let mean = sum / count;
            let error = ((squares / count - mean * mean).max(0.0) / count).sqrt();
            // A query that is too rare to have been drawn may try every clause.
            let has_seen_enough = count * mean * ERROR >= most;
            if error <= ERROR * mean && has_seen_enough || count >= MOST_SAMPLES as f64 {
                return mean;
            }
        }
    }

    fn runner<'k>(&self, kb: &'k Kb, table: &Table, relation: &Relation) -> Runner<'k> {
        let clauses = &relation.clauses;
        if clauses.len() < 8
            || clauses.iter().any(|clause| !clause.tests.is_empty() || !clause.calls.is_empty())
        {
            let judge = |test| Judge::new(kb, table, &self.scope, test);
            return Runner::Clauses(
                clauses.iter().map(|clause| clause.tests.iter().map(judge).collect()).collect(),
            );
        }
        let mut rows = Rows::new(relation.columns.len());
        let mut attempts = Vec::new();
        for (tried, clause) in (1..).zip(clauses) {
            rows.extend(|cells| clause.rule.append_rows(cells));
            attempts.resize(rows.len(), tried);
        }
        Runner::Listed(rows, attempts)
    }
}
