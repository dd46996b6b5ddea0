//! The shortest way to say that a column has one of some values. Printing and measuring both follow it.
//!
//! The size of a program is the number of its clauses and constants.

use std::collections::BTreeSet;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Program, ProgramClause, sets_of};
use crate::text::date;
use crate::text::number::Decimal;
use crate::{Attribute, Kb, Rule, Table, ValueId, ValueSet};

/// A list is easiest to read, so another spelling must save this much.
const LEAST_SAVING: usize = 3;
/// The fact that says that a table is compact.
const OVERHEAD: usize = 2;

pub enum Condition<'k> {
    Any,
    One(ValueId),
    Group(&'k str),
    /// On a grid, it is printed as ranges.
    Among,
    /// All of the scope but these.
    Except(ValueSet),
    /// Numbers or dates that are on no grid. Each has its first and last.
    Intervals(Vec<[ValueId; 2]>),
}

/// For the columns of one table.
pub struct Conditions<'k>(Vec<ColumnConditions<'k>>);

struct ColumnConditions<'k> {
    attribute: &'k Attribute,
    scope: ValueSet,
    groups: HashMap<ValueSet, &'k str>,
    /// If the values are amounts, the place of each among them.
    ranks: Option<HashMap<ValueId, usize>>,
}

/// `None` unless each is a number or a date that Prolog can tell from all others.
fn ascending(attribute: &Attribute, scope: &ValueSet) -> Option<HashMap<ValueId, usize>> {
    let is_number = Decimal::parse(attribute.text(scope.first()?)).is_some();
    let amount = |value: ValueId| {
        let text = attribute.text(value);
        let amount = if is_number { Decimal::parse(text)? } else { date::parse(text).ok()? };
        let written = if is_number { amount.to_string() } else { date::write(amount) };
        // A float has 15 digits.
        (written == text && text.len() <= 15).then_some((amount, value))
    };
    let mut amounts: Vec<_> = scope.iter().map(amount).collect::<Option<_>>()?;
    amounts.sort_unstable();
    Some(amounts.into_iter().enumerate().map(|(rank, (_, value))| (value, rank)).collect())
}

impl<'k> Conditions<'k> {
    pub fn new(kb: &'k Kb, table: &Table, scope: &Rule) -> Self {
        let of_column = |(id, scope): (_, &ValueSet)| {
            let attribute: &Attribute = kb.attribute(id);
            let has_room = !attribute.is_grid() && scope.len() > LEAST_SAVING + 3;
            let ranks = has_room.then(|| ascending(attribute, scope)).flatten();
            ColumnConditions {
                attribute,
                scope: scope.clone(),
                groups: attribute.group_names(),
                ranks,
            }
        };
        Self(table.columns().iter().copied().zip(scope.iter()).map(of_column).collect())
    }

    pub fn of(&self, column: usize, set: &ValueSet) -> Condition<'k> {
        self.with_size(column, set).0
    }

    pub fn size(&self, column: usize, set: &ValueSet) -> usize {
        self.with_size(column, set).1
    }

    fn with_size(&self, column: usize, set: &ValueSet) -> (Condition<'k>, usize) {
        let own = &self.0[column];
        let count = set.len();
        if *set == own.scope {
            return (Condition::Any, 0);
        }
        if let Some(only) = set.first().filter(|_| count == 1) {
            return (Condition::One(only), 1);
        }
        if let Some(group) = own.groups.get(set) {
            return (Condition::Group(group), 2);
        }
        if own.attribute.is_grid() || self.is_sparse(column) {
            return (Condition::Among, listed_size(own.attribute, set));
        }
        let most = count.saturating_sub(LEAST_SAVING);
        let except = 1 + own.scope.len() - count;
        match own.intervals(set).filter(|_| most >= 3) {
            Some(intervals) if 2 * intervals.len() < most.min(except) => {
                let size = 1 + 2 * intervals.len();
                (Condition::Intervals(intervals), size)
            }
            _ if except <= most => (Condition::Except(own.scope.difference(set)), except),
            _ => (Condition::Among, count),
        }
    }

    /// The sets that are shorter under a name, in the order of their first uses, and the size of all sets then.
    pub fn shared<'s>(
        &self,
        sets: impl Iterator<Item = (usize, &'s ValueSet)>,
    ) -> (Vec<(usize, &'s ValueSet)>, usize) {
        let mut uses = IndexMap::<_, usize, RandomState>::default();
        let mut total = 0;
        for (column, set) in sets {
            if set.len() > LEAST_SAVING {
                *uses.entry((column, set)).or_default() += 1;
            } else {
                total += self.size(column, set);
            }
        }
        let mut shared = Vec::new();
        for ((column, set), uses) in uses {
            let size = self.size(column, set);
            // The name has a clause, and is one constant in that and in each use.
            let named = 2 + size + uses;
            let is_shared = named + LEAST_SAVING <= uses * size;
            shared.extend(is_shared.then_some((column, set)));
            total += if is_shared { named } else { uses * size };
        }
        (shared, total)
    }

    /// Of the clauses of an invented relation.
    pub fn size_of(&self, columns: &[usize], clauses: &[ProgramClause]) -> usize {
        clauses.len() + self.shared(sets_of(columns, clauses)).1
    }

    /// The values of a column's domain that the clauses say nothing of, if there are any.
    pub fn beyond_scope(&self, column: usize) -> Option<ValueSet> {
        let own = &self.0[column];
        Some(own.attribute.domain().difference(&own.scope)).filter(|beyond| !beyond.is_empty())
    }

    /// Whether the table has less than half of a column's domain. Prolog must then not walk through that to find rows.
    pub fn is_sparse(&self, column: usize) -> bool {
        let own = &self.0[column];
        own.attribute.domain().len() > 2 * own.scope.len()
    }

    /// Whether the clause that keeps those out is shorter if it lists the scope.
    pub fn is_scope_shorter(&self, column: usize, beyond: &ValueSet) -> bool {
        let own = &self.0[column];
        listed_size(own.attribute, &own.scope) < listed_size(own.attribute, beyond)
    }
}

impl ColumnConditions<'_> {
    fn intervals(&self, set: &ValueSet) -> Option<Vec<[ValueId; 2]>> {
        let ranks = self.ranks.as_ref()?;
        let mut ranked: Vec<_> =
            set.iter().map(|value| Some((*ranks.get(&value)?, value))).collect::<Option<_>>()?;
        ranked.sort_unstable();
        let runs = ranked.chunk_by(|a, b| a.0 + 1 == b.0);
        Some(runs.map(|run| [run[0].1, run[run.len() - 1].1]).collect())
    }
}

fn listed_size(attribute: &Attribute, set: &ValueSet) -> usize {
    if attribute.is_grid() && set.len() > 1 { 1 + 2 * set.ranges().count() } else { set.len() }
}

impl Program {
    /// With the background relations that it calls. Each clause of the table's own relation names the table.
    pub fn size(&self, kb: &Kb, conditions: &Conditions) -> usize {
        let guard = |column: usize| {
            let own = &conditions.0[column];
            let beyond = conditions.beyond_scope(column)?;
            let scope = listed_size(own.attribute, &own.scope);
            let listing = if conditions.is_sparse(column) { scope } else { 0 };
            Some(2 + listed_size(own.attribute, &beyond).min(scope) + listing)
        };
        let guards: usize = (0..self.scope.len()).filter_map(guard).sum();
        let called = BTreeSet::from_iter(self.background())
            .into_iter()
            .filter_map(|name| kb.background().get(name));
        let background: usize = called.map(|relation| relation.numbered().size()).sum();
        let tested = self.tested_columns().len();
        let clauses = self.clauses().count() + self.relations[0].clauses.len();
        OVERHEAD + tested + guards + background + clauses + conditions.shared(self.sets()).1
    }

    /// Those whose values Prolog must know before it calls the program.
    pub fn tested_columns(&self) -> BTreeSet<usize> {
        self.tests()
            .filter(|test| test.needs_values())
            .flat_map(|test| test.columns())
            .copied()
            .collect()
    }
}

impl Kb {
    /// That of a table's flat rules.
    pub(crate) fn flat_size(&self, table: &Table) -> usize {
        let mut size = 2 * table.clause_count();
        for (column, id) in table.columns().iter().enumerate() {
            let attribute = self.attribute(*id);
            let groups = attribute.group_names();
            let mut seen = foldhash::HashSet::default();
            for set in table.rules().map(|rule| &rule[column]) {
                size += match set.len() {
                    1 => 1,
                    _ if set == attribute.domain() => 0,
                    _ if !groups.is_empty() && groups.contains_key(set) => 2,
                    _ if set.is_large() && !seen.insert(set) => 1,
                    _ => listed_size(attribute, set),
                };
            }
        }
        size
    }
}
