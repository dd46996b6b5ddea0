//! Rows that the other tables rule out.

use super::finding::MOST_EXAMPLES;
use super::{Check, Finding, is_tied};
use crate::plan::Selection;
use crate::quality::Served;
use crate::quality::ranks::Ranks;
use crate::quote::{quoted, quoted_list};
use crate::{Choices, Difference, Kb, Table, ValueId, ValueSet};

type Differences<'a> = [(&'a Table, Difference)];

/// Without `differences`, any row may have fallen out of use.
pub fn findings(
    before: Option<Served>,
    after: Served,
    differences: Option<&Differences>,
) -> Vec<Finding> {
    let lost = before.zip(differences).and_then(|(before, all)| values_of_lost(before, all));
    let tied = after.kb.tables().filter(|table| is_tied(after.kb, table));
    let doubtful = tied.map(|table| (table, in_doubt(table, differences, lost.as_deref())));
    let unused = after.plan.unused(after.kb, doubtful.collect());
    let known = match before {
        Some(before) => {
            before.plan.unused(before.kb, unused.iter().map(|rows| older(before, rows)).collect())
        }
        None => Vec::new(),
    };
    let news = unused.into_iter().enumerate().filter_map(|(place, (table, mut rows))| {
        let mut known = known.get(place).into_iter().flat_map(|(_, rows)| rows).peekable();
        rows.retain(|row| known.next_if_eq(&row).is_none());
        finding(
            after.kb,
            table,
            rows,
            before.is_some_and(|before| before.kb.table(table.name()).is_some()),
        )
    });
    news.collect()
}

/// Those of the rows that their table had before.
fn older<'a>(before: Served, (table, rows): &Selection<'a>) -> Selection<'a> {
    let old = before.kb.table(table.name()).filter(|old| old.columns() == table.columns());
    (table, rows.iter().copied().filter(|row| old.is_some_and(|old| old.contains(row))).collect())
}

/// By attribute, the values of the variants that had a withdrawn row, unless those rows are many.
/// Only a row of such values can have fallen out of use.
fn values_of_lost(before: Served, differences: &Differences) -> Option<Vec<ValueSet>> {
    let rows = || {
        differences.iter().flat_map(|(table, difference)| {
            difference.withdrawn.iter().map(|row| (table.columns(), row))
        })
    };
    let mut values = vec![ValueSet::EMPTY; before.kb.attribute_count()];
    for (columns, row) in rows().nth(200).is_none().then(rows)? {
        let possible = before.plan.possible(before.kb, &Choices::of_row(before.kb, columns, row));
        values.iter_mut().zip(&possible).for_each(|(all, more)| *all = all.union(more));
    }
    Some(values)
}

/// Whether a row is used depends on the other tables alone. So unless one of them has shrunk, only
/// an added row can be newly unused.
fn in_doubt<'a>(
    table: &'a Table,
    differences: Option<&'a Differences>,
    lost: Option<&[ValueSet]>,
) -> Vec<&'a [ValueId]> {
    let Some(differences) = differences else { return table.rows().collect() };
    let is_own = |other: &Table| other.name() == table.name();
    let own = differences.iter().filter(|(other, _)| is_own(other));
    let added = own.flat_map(|(_, difference)| difference.added.iter());
    if differences
        .iter()
        .all(|(other, difference)| is_own(other) || difference.withdrawn.is_empty())
    {
        return added.collect();
    }
    let was_lost = |row: &&[ValueId]| {
        lost.is_none_or(|lost| {
            table.columns().iter().zip(*row).all(|(id, value)| lost[id.index()].contains(*value))
        })
    };
    table.rows().filter(was_lost).chain(added.filter(|row| !was_lost(row))).collect()
}

/// For a table that `was_there`, these are only the rows that a change has put out of use.
fn finding(
    kb: &Kb,
    table: &Table,
    mut unused: Vec<&[ValueId]>,
    was_there: bool,
) -> Option<Finding> {
    let (last_shown, ranks) =
        (unused.len().min(MOST_EXAMPLES).checked_sub(1)?, Ranks::new(kb, table));
    let (shown, ..) = unused.select_nth_unstable_by(last_shown, |a, b| ranks.compare(a, b));
    shown.sort_unstable_by(|a, b| ranks.compare(a, b));
    let (first, name) = (quoted_list(kb.row_texts(table, unused[0])), quoted(table.name()));
    let verb = if was_there { "newly rule out" } else { "rule out" };
    let explanation = match unused.len() {
        1 => format!("the other tables {verb} the row {first} of table {name}"),
        many => format!("the other tables {verb} {many} rows of table {name}, such as {first}"),
    };
    let rows = unused.iter().map(|row| kb.row_texts(table, row));
    Some(Finding::new(Check::UnusedRow, Some(table.name()), rows, explanation))
}
