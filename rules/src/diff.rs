//! What sets two versions apart, told in rules.

use std::sync::Arc;

use num_bigint::BigUint;

use crate::induce::{Effort, Problem, Watch, induce};
use crate::plan::{OverBudget, Planner};
use crate::{Difference, Draft, Fate, Kb, Limits, Revision, Rows, Table};

pub struct Diff {
    pub tables: Vec<TableDiff>,
    pub schema_changed: bool,
    /// Variants that only the later kb allows.
    pub gained: BigUint,
    pub lost: BigUint,
}

pub struct TableDiff {
    pub name: Arc<str>,
    pub fate: Fate,
    pub added: Side,
    pub withdrawn: Side,
}

/// Some rows of a table, as the rules that allow exactly them.
#[derive(Default)]
pub struct Side {
    pub columns: Vec<String>,
    pub rows: usize,
    pub rules: Vec<Vec<Vec<String>>>,
}

impl Diff {
    /// The kbs need not share their numbers.
    pub fn between(from: &Kb, to: &Kb, limits: Limits) -> Result<Self, OverBudget> {
        let revision = from.restored(to);
        let to = &revision.kb;
        let table_diff = |change: &crate::TableChange| {
            let (added, withdrawn) = match (from.table(&change.table), to.table(&change.table)) {
                (Some(old), Some(new)) if change.fate == Fate::Revised => {
                    let Difference { added, withdrawn } = old.difference(new);
                    (Side::of(to, new, &added), Side::of(from, old, &withdrawn))
                }
                (old, new) => (Side::whole(to, new), Side::whole(from, old)),
            };
            TableDiff { name: change.table.clone(), fate: change.fate, added, withdrawn }
        };
        let mut planner = Planner::new(limits.plan_nodes);
        let (before, after) = (planner.compile(from)?, planner.compile(to)?);
        let common = planner.count_common(from, to)?;
        Ok(Self {
            tables: revision.changes.iter().map(table_diff).collect(),
            schema_changed: from.schema() != to.schema(),
            gained: after.count() - &common,
            lost: before.count() - &common,
        })
    }
}

impl Kb {
    /// The revision that makes this kb allow what `other` does, in its own numbers.
    fn restored(&self, other: &Self) -> Revision {
        let draft = Draft::new(self, Limits::default()).restore(other);
        draft.finish(Effort::Fast.into(), &Watch::default()).expect("restoring induces nothing")
    }
}

impl Revision {
    /// The first table in which this revision of `now` would undo a change made since `then`.
    pub fn undoes(&self, then: &Kb, now: &Kb) -> Option<&str> {
        let then = self.kb.restored(then).kb;
        let is_undone = |name: &&str| match (then.table(name), now.table(name), self.kb.table(name))
        {
            (Some(then), Some(now), new) if then.columns() == now.columns() => {
                let since = then.difference(now);
                let Some(new) = new.filter(|new| new.columns() == now.columns()) else {
                    return !since.is_empty();
                };
                since.added.iter().any(|row| !new.contains(row))
                    || since.withdrawn.iter().any(|row| new.contains(row))
            }
            (then, now, _) => then.is_some() || now.is_some(),
        };
        self.changes.iter().map(|change| &*change.table).find(is_undone)
    }
}

impl Side {
    fn whole(kb: &Kb, table: Option<&Table>) -> Self {
        table.map_or_else(Self::default, |table| Self::of(kb, table, &table.row_set()))
    }

    fn of(kb: &Kb, table: &Table, rows: &Rows) -> Self {
        let problem = Problem {
            rows,
            order: kb.value_order(table.columns(), &rows.listed()),
            start: Vec::new(),
        };
        let rules = induce(&problem, Effort::Default, &Watch::default()).rules;
        let owned = |texts: Vec<&str>| texts.into_iter().map(str::to_owned).collect();
        Self {
            columns: kb.column_names(table).map(str::to_owned).collect(),
            rows: rows.len(),
            rules: rules
                .iter()
                .map(|rule| kb.spelled(table, rule).into_iter().map(owned).collect())
                .collect(),
        }
    }
}
