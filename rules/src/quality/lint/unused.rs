//! Rows that the other tables rule out.

use foldhash::HashSet;
use num_bigint::BigUint;

use super::finding::MOST_EXAMPLES;
use super::{Check, Finding, is_tied};
use crate::plan::{Probe, Selection};
use crate::quality::Served;
use crate::quality::ranks::Ranks;
use crate::quote::{grouped_digits, quoted};
use crate::sets::{Finder, count_beyond, is_listable, not_within, overlap};
use crate::{AttributeId, Budget, Choices, Kb, Rows, Rule, Shift, Table, ValueId, ValueSet};

type Differences<'a> = [Shift<'a>];

/// The values of the variants that were lost are worked out for up to this many withdrawn rows.
const FEW_WITHDRAWN: usize = 200;
/// Of the rules that are unused now and those that were before, so many pairs are compared.
const MOST_PAIRS: usize = 1_000_000;

/// Rules with ranges are split by their other values into at most so many.
const MOST_RANGE_PROBES: usize = 4096;

/// What may have fallen out of use in one table.
enum Candidates<'a> {
    Rows(Vec<&'a [ValueId]>),
    /// Too many rows to list.
    Rules(Vec<Rule>),
}

/// Without `differences`, any row may have fallen out of use.
pub fn findings(
    before: Option<Served>,
    after: Served,
    differences: Option<&Differences>,
) -> Vec<Finding> {
    let lost = before.zip(differences).and_then(|(before, all)| values_of_lost(before, all));
    let mut listed = Vec::new();
    let mut findings = Vec::new();
    for table in after.kb.legal_tables().filter(|table| is_tied(after.kb, table)) {
        match in_doubt(table, differences, lost.as_deref()) {
            Candidates::Rows(rows) if rows.is_empty() => {}
            // A pass for many rows at once looks at each value of a leaf.
            Candidates::Rows(rows) if has_grid(table) => findings.extend(of_rules(
                before,
                after,
                table,
                &crate::filter::conjunctive(rows.into_iter().map(Rule::of_row).collect()),
            )),
            Candidates::Rows(rows) => listed.push((table, rows)),
            Candidates::Rules(rules) => findings.extend(of_rules(before, after, table, &rules)),
        }
    }
    findings.extend(of_rows(before, after, listed));
    findings.sort_by(|a, b| a.subject.cmp(&b.subject));
    findings
}

/// By attribute, the values of the variants that had a withdrawn row, unless those rows are many.
/// Only a row of such values can have fallen out of use.
fn values_of_lost(before: Served, differences: &Differences) -> Option<Vec<ValueSet>> {
    let withdrawn = || differences.iter().map(|shift| (&shift.change.columns, shift.lost));
    let is_few = withdrawn().map(|(_, rows)| rows.lines()).sum::<usize>() <= FEW_WITHDRAWN;
    if !is_few || withdrawn().any(|(_, rows)| !rows.rules.is_empty()) {
        return None;
    }
    let mut values = vec![ValueSet::EMPTY; before.kb.attribute_count()];
    for (columns, withdrawn) in withdrawn() {
        for row in withdrawn.rows.iter() {
            let possible =
                before.plan.possible(before.kb, &Choices::of_row(before.kb, columns, row));
            values.iter_mut().zip(&possible).for_each(|(all, more)| *all = all.union(more));
        }
    }
    Some(values)
}

/// Whether a row is used depends on the other tables alone. So unless one of them has shrunk, only
/// an added row can be newly unused.
fn in_doubt<'a>(
    table: &'a Table,
    differences: Option<&Differences<'a>>,
    lost: Option<&[ValueSet]>,
) -> Candidates<'a> {
    let all = || {
        if table.is_listable() && !has_grid(table) {
            Candidates::Rows(table.rows().collect())
        } else {
            Candidates::Rules(table.program().collect())
        }
    };
    let Some(differences) = differences else { return all() };
    let is_own = |shift: &&Shift| *shift.change.table == *table.name();
    let added = differences.iter().find(is_own).map(|own| own.gained);
    let has_other_shrunk =
        differences.iter().any(|other| !is_own(&other) && !other.lost.is_empty());
    let added_rows = added.into_iter().flat_map(|added| added.rows.iter());
    match (added.filter(|added| !added.rules.is_empty()), has_other_shrunk, lost) {
        (None, false, _) => Candidates::Rows(added_rows.collect()),
        (Some(added), false, _) => Candidates::Rules(added.to_rules()),
        (None, true, Some(lost)) if table.is_listable() && !has_grid(table) => {
            let was_lost = |row: &&[ValueId]| {
                table
                    .columns()
                    .iter()
                    .zip(*row)
                    .all(|(id, value)| lost[id.index()].contains(*value))
            };
            Candidates::Rows(
                table
                    .rows()
                    .filter(was_lost)
                    .chain(added_rows.filter(|row| !was_lost(row)))
                    .collect(),
            )
        }
        (None, true, Some(lost)) => {
            let lost: Rule = table.columns().iter().map(|id| lost[id.index()].clone()).collect();
            let touched = table
                .program()
                .filter(|rule| rule.meets(&lost))
                .map(|rule| rule.intersection(&lost));
            Candidates::Rules(touched.chain(added_rows.map(Rule::of_row)).collect())
        }
        (_, true, _) => all(),
    }
}

fn has_grid(table: &Table) -> bool {
    table.listed().iter().any(ValueSet::is_on_grid)
}

/// The table as it was, if it had these columns.
fn older<'k>(before: Option<Served<'k>>, table: &Table) -> Option<&'k Table> {
    before?.kb.table(table.name()).filter(|old| old.columns() == table.columns())
}

fn of_rows(
    before: Option<Served>,
    after: Served,
    doubtful: Vec<(&Table, Vec<&[ValueId]>)>,
) -> Vec<Finding> {
    let (tables, selections): (Vec<&Table>, Vec<Selection<_>>) =
        doubtful.into_iter().map(|(table, rows)| (table, (table.columns(), rows))).unzip();
    let mut unused = after.plan.unused(after.kb, &selections);

    // A row that was there and unused before is no news.
    if let Some(served) = before {
        let were_there = |(table, rows): (&&'_ Table, &Vec<_>)| {
            let old = older(before, table);
            rows.iter()
                .copied()
                .filter(|row: &&[ValueId]| old.is_some_and(|old| old.contains(row)))
                .collect()
        };
        let rows = tables.iter().zip(&unused).map(were_there);
        let selections: Vec<Selection<_>> =
            tables.iter().map(|table| table.columns()).zip(rows).collect();
        for (rows, known) in unused.iter_mut().zip(served.plan.unused(served.kb, &selections)) {
            let mut known = known.into_iter().peekable();
            rows.retain(|row| known.next_if_eq(row).is_none());
        }
    }
    let finding = |(table, rows): (&Table, Vec<&[ValueId]>)| {
        finding(before, after.kb, table, rows.len().into(), true, rows)
    };
    tables.into_iter().zip(unused).filter_map(finding).collect()
}

/// Only the columns that other tables have decide whether a row is used. Each rule is split into one
/// piece for each combination of those or, if they are too many, asked about as a whole.
fn of_rules(
    before: Option<Served>,
    after: Served,
    table: &Table,
    rules: &[Rule],
) -> Option<Finding> {
    let tied: Vec<usize> =
        (0..table.columns().len()).filter(|c| after.kb.degree(table.columns()[*c]) > 1).collect();
    let scope: Vec<AttributeId> = tied.iter().map(|column| table.columns()[*column]).collect();
    let projections: Vec<Rule> = rules.iter().map(|rule| rule.select(&tied)).collect();
    let distinct: Vec<Rule> =
        projections.iter().cloned().collect::<HashSet<_>>().into_iter().collect();
    let has_ranges = tied.iter().any(|column| table.listed()[*column].is_on_grid());
    let is_exact = is_listable(&distinct) && !has_ranges;

    // Both give what is unused now, and which of that was unused before.
    let [unused, known]: [Vec<Rule>; 2] = if has_ranges {
        unused_ranges(before, after, &scope, &distinct)
    } else if is_exact {
        let mut rows = Rows::new(tied.len());
        distinct.iter().for_each(|rule| rows.extend(|cells| rule.append_rows(cells)));
        unused_in_both(before, after, &scope, rows.iter().collect())
            .map(|rows| crate::filter::conjunctive(rows.into_iter().map(Rule::of_row).collect()))
    } else {
        unused_in_both(before, after, &scope, distinct.iter().collect())
            .map(|rules| rules.into_iter().cloned().collect())
    };
    if unused.is_empty() {
        return None;
    }

    let within = |rules: &[Rule], parts: &[Rule]| -> Vec<Rule> {
        let finder = Finder::new(parts, rules.len());
        let narrowed = |rule: &Rule, part: &Rule| {
            tied.iter()
                .zip(part.iter())
                .fold(rule.clone(), |rule, (c, set)| rule.with(*c, rule[*c].intersection(set)))
        };
        let pieces = |rule: &Rule| {
            Vec::from_iter(
                finder.meeting(&rule.select(&tied)).into_iter().map(|part| narrowed(rule, part)),
            )
        };
        rules.iter().flat_map(pieces).collect()
    };
    let old_rules: Vec<Rule> = older(before, table).into_iter().flat_map(Table::program).collect();
    let then = within(&old_rules, &known);
    let mut now = not_within(&within(rules, &unused), &then);
    // A change must not wait long for its receipt.
    let most = if then.is_empty() { usize::MAX } else { MOST_PAIRS / then.len() + 1 };
    let is_exact = is_exact && now.len() <= most;
    now.truncate(most);
    let count = Budget::unlimited(|budget| count_beyond(&now, &then, budget));

    // Some of the new rows are enough to show, and cutting out all could take very many pieces.
    let ranks = Ranks::new(after.kb, table);
    let finder = Finder::new(&then, now.len());
    let mut examples = Rows::new(table.columns().len());
    for rule in &now {
        let pieces = Budget::unlimited(|budget| {
            overlap::first_outside(rule, &finder.meeting(rule), MOST_EXAMPLES, budget)
        });
        for piece in &pieces {
            examples.extend(|cells| ranks.append_first_rows(piece, MOST_EXAMPLES, cells));
        }
        if examples.len() >= MOST_EXAMPLES * MOST_EXAMPLES {
            break;
        }
    }
    finding(before, after.kb, table, count, is_exact, examples.iter().collect())
}

/// Formulas are meant to cut corners off a range, so one counts as unused only if all of it is.
fn unused_ranges(
    before: Option<Served>,
    after: Served,
    scope: &[AttributeId],
    rules: &[Rule],
) -> [Vec<Rule>; 2] {
    let mut probes = rules.to_vec();
    for column in (0..scope.len()).filter(|column| !after.kb.attribute(scope[*column]).is_grid()) {
        if probes.iter().map(|rule| rule[column].len()).sum::<usize>() <= MOST_RANGE_PROBES {
            probes = probes
                .iter()
                .flat_map(|rule| {
                    rule[column].iter().map(|value| rule.with(column, ValueSet::one(value)))
                })
                .collect();
        }
    }
    let is_unused = |served: Served, rule: &Rule| {
        crate::interrupt::point();
        !served.plan.fits(&Choices::of_rule(served.kb, scope, rule))
    };
    probes.retain(|rule| is_unused(after, rule));
    let before = before.filter(|before| scope.iter().all(|id| before.kb.is_asked(*id)));
    let known = probes
        .iter()
        .filter(|rule| before.is_some_and(|before| is_unused(before, rule)))
        .cloned()
        .collect();
    [probes, known]
}

fn unused_in_both<P: Probe>(
    before: Option<Served>,
    after: Served,
    scope: &[AttributeId],
    probes: Vec<P>,
) -> [Vec<P>; 2] {
    let unused =
        |served: Served, probes| served.plan.unused(served.kb, &[(scope, probes)]).swap_remove(0);
    let now = unused(after, probes);
    let before = before.filter(|before| scope.iter().all(|id| before.kb.is_asked(*id)));
    let known = before.map(|before| unused(before, now.clone())).unwrap_or_default();
    [now, known]
}

/// For a table that was there before, these are only the rows that a change has put out of use.
/// `rows` must have the first few of them.
fn finding(
    before: Option<Served>,
    kb: &Kb,
    table: &Table,
    count: BigUint,
    is_exact: bool,
    mut rows: Vec<&[ValueId]>,
) -> Option<Finding> {
    let last_shown = rows.len().min(MOST_EXAMPLES).checked_sub(1)?;
    let ranks = Ranks::new(kb, table);
    let (shown, ..) = rows.select_nth_unstable_by(last_shown, |a, b| ranks.compare(a, b));
    shown.sort_unstable_by(|a, b| ranks.compare(a, b));

    let first: Vec<String> = kb.row_texts(table, rows[0]).into_iter().map(quoted).collect();
    let first = first.join(", ");
    let rows_told = grouped_digits(&count);
    let name = quoted(table.name());
    let was_there = before.is_some_and(|before| before.kb.table(table.name()).is_some());
    let others = if kb.formulas().is_empty() {
        "the other tables"
    } else {
        "the constraints and the other tables"
    };
    let verb = if was_there { "newly rule out" } else { "rule out" };
    let at_least = if is_exact { "" } else { "at least " };
    let explanation = match usize::try_from(&count) {
        Ok(1) if is_exact => format!("{others} {verb} the row {first} of table {name}"),
        _ => format!("{others} {verb} {at_least}{rows_told} rows of table {name}, such as {first}"),
    };
    let examples = rows.iter().map(|row| kb.row_texts(table, row));
    let finding = Finding::new(Check::UnusedRow, Some(table.name()), examples, explanation);
    Some(Finding { count: usize::try_from(count).unwrap_or(usize::MAX), ..finding })
}
