//! What sets two versions apart, told in rules.

use std::sync::Arc;

use num_bigint::BigUint;

use crate::induce::{Effort, Problem, Watch, induce};
use crate::plan::Planner;
use crate::{Difference, Draft, Fate, Kb, Limits, Revision, Rows, Table};

pub struct Diff {
    pub tables: Vec<TableDiff>,
    pub schema_changed: bool,
    /// Variants that only the later kb allows. `None` if the two are too hard to compile together.
    pub gained: Option<BigUint>,
    pub lost: Option<BigUint>,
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
    /// Both kbs must have been compiled before. They need not share their numbers.
    pub fn between(from: &Kb, to: &Kb, limits: Limits) -> Self {
        let revision = from.restored(to);
        let to = &revision.kb;
        let mut planner = Planner::new(limits.plan_nodes);
        let before = planner.compile_accepted(from);
        let after = planner.compile_accepted(to);
        let common = planner.count_common(from, to, [&before, &after]);
        Self {
            tables: revision.table_diffs(from),
            schema_changed: from.schema() != to.schema(),
            gained: common.as_ref().map(|common| after.count() - common),
            lost: common.as_ref().map(|common| before.count() - common),
        }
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
    /// The rows that it brings to, and takes from, each table of the kb that it began with.
    pub fn table_diffs(&self, from: &Kb) -> Vec<TableDiff> {
        let to = &self.kb;
        let table_diff = |change: &crate::TableChange| {
            crate::interrupt::point();
            let (added, withdrawn) = match (from.table(&change.table), to.table(&change.table)) {
                (Some(old), Some(new)) if old.has_columns(new.columns()) => {
                    let old = old.reordered(new.columns());
                    let Difference { added, withdrawn } = old.difference(new);
                    (Side::of(to, new, &added), Side::of(from, &old, &withdrawn))
                }
                (old, new) => (Side::whole(to, new), Side::whole(from, old)),
            };
            TableDiff { name: change.table.clone(), fate: change.fate, added, withdrawn }
        };
        self.changes.iter().map(table_diff).collect()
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
