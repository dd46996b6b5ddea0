//! Structural faults: things that are legal to say, but that nobody means.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Served, differences};
use crate::plan::{Implication, Plan, Planner};
use crate::spelling::{quoted, quoted_list};
use crate::{AttributeId, Choices, Difference, Kb, Table, ValueId, ValueSet};

const MOST_EXAMPLES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Check {
    NoVariant,
    DeadValue,
    UnusedRow,
    FixedAttribute,
    FreeAttribute,
    FullTable,
    ImpliedTable,
    SeparateParts,
}

crate::parse_by_name!(Check);

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    pub code: Check,
    /// The table or attribute, or nothing for the whole product.
    pub subject: Option<String>,
    /// How many values, rows, tables or parts it concerns.
    pub count: usize,
    /// The first few of them.
    pub examples: Vec<Vec<String>>,
    pub explanation: String,
}

impl Finding {
    fn new<'a, E: IntoIterator<Item = &'a str>>(
        code: Check,
        subject: Option<&str>,
        examples: impl ExactSizeIterator<Item = E>,
        explanation: String,
    ) -> Self {
        let count = examples.len();
        let owned = |example: E| example.into_iter().map(str::to_owned).collect();
        let examples = examples.take(MOST_EXAMPLES).map(owned).collect();
        Self { code, subject: subject.map(str::to_owned), count, examples, explanation }
    }

    fn of_names(code: Check, subject: Option<&str>, names: &[&str], explanation: String) -> Self {
        Self::new(code, subject, names.iter().map(|name| [*name]), explanation)
    }
}

/// Why a table is, or is not, implied by the others.
enum Evidence {
    Witness(Choices),
    /// The tables of the proof, the implied one first, each with its stamp and its columns' domains.
    Proof(Vec<(Arc<str>, u64, Vec<ValueSet>)>),
}

/// It keeps evidence from one version to the next, so that a small change is linted quickly.
#[derive(Default)]
pub struct Linter {
    evidence: HashMap<Arc<str>, Evidence>,
}

impl Linter {
    pub fn findings(served: Served) -> Vec<Finding> {
        let kb = Kb::default();
        let plan = Plan::of(&kb).expect("nothing is within any budget");
        Self::default().introduced(
            Served { kb: &kb, plan: &plan },
            served,
            &mut Planner::new(u64::MAX),
        )
    }

    /// The findings of `after` that its ancestor `before` did not have.
    pub fn introduced(
        &mut self,
        before: Served,
        after: Served,
        planner: &mut Planner,
    ) -> Vec<Finding> {
        let is_void = |served: Served| served.plan.count().bits() == 0;
        let differences = differences(before.kb, after.kb);
        let was_full = |table: &Table| {
            before.kb.table(table.name()).is_some_and(|old| is_full(before.kb, old))
        };
        let mut findings = Vec::new();
        if !is_void(after) {
            // Without a legal variant every value is dead, which is not what lint had said.
            let before = Some(before).filter(|before| !is_void(*before));
            let differences = differences.as_deref().filter(|_| before.is_some());
            after.kb.questions().iter().for_each(|id| values(before, after, *id, &mut findings));
            let lost = before
                .zip(differences)
                .and_then(|(before, differences)| values_of_lost(before, differences));
            findings.extend(after.kb.tables().filter_map(|table| {
                unused_rows(before, after, table, differences, lost.as_deref())
            }));
            // Added rows can make only their own table implied, or one that a new value has made less than full.
            let may_turn = |table: &&Table| {
                differences.is_none_or(|all| {
                    all.iter().any(|(t, d)| !d.withdrawn.is_empty() || t.stamp() == table.stamp())
                }) || was_full(table)
            };
            let before = before.map(|before| before.kb);
            findings.extend(
                after
                    .kb
                    .tables()
                    .filter(may_turn)
                    .filter_map(|table| self.implied(before, after.kb, table, planner)),
            );
        } else if after.kb.tables().len() > 0 && (!is_void(before) || before.kb.tables().len() == 0)
        {
            let tables: Vec<&str> = planner
                .blame(after.kb, &Choices::none(after.kb))
                .into_iter()
                .map(Table::name)
                .collect();
            let explanation =
                format!("the product has no legal variant, because of {}", quoted_list(&tables));
            findings.push(Finding::of_names(Check::NoVariant, None, &tables, explanation));
        }
        for table in after.kb.tables().filter(|table| is_full(after.kb, table) && !was_full(table))
        {
            let explanation = format!(
                "table {} lists every combination of its attributes, so it restricts nothing",
                quoted(table.name())
            );
            findings.push(Finding::of_names(
                Check::FullTable,
                Some(table.name()),
                &[table.name()],
                explanation,
            ));
        }
        if differences.is_none() {
            let old = shape(before.kb);
            findings.extend(shape(after.kb).into_iter().filter(|finding| !old.contains(finding)));
        }
        findings.sort_by_key(|finding| finding.code);
        findings
    }

    fn implied(
        &mut self,
        before: Option<&Kb>,
        kb: &Kb,
        table: &Table,
        planner: &mut Planner,
    ) -> Option<Finding> {
        let old = before.and_then(|kb| Some((kb, kb.table(table.name())?)));
        let was_proven =
            old.is_some_and(|(kb, old)| self.recall(kb, old).is_some_and(|by| by.is_some()));
        if was_proven || is_full(kb, table) || !is_tied(kb, table) {
            return None;
        }
        let by = self.implying(kb, table, planner)?;
        if old.is_some_and(|(kb, old)| {
            !is_full(kb, old) && matches!(planner.implication(kb, old), Implication::Proven(_))
        }) {
            return None;
        }
        let by: Vec<&str> = by.iter().map(|name| &**name).collect();
        let explanation = format!(
            "table {} forbids nothing that {} would allow without it",
            quoted(table.name()),
            quoted_list(&by)
        );
        Some(Finding::of_names(Check::ImpliedTable, Some(table.name()), &by, explanation))
    }

    fn implying(&mut self, kb: &Kb, table: &Table, planner: &mut Planner) -> Option<Vec<Arc<str>>> {
        if let Some(known) = self.recall(kb, table) {
            return known;
        }
        let evidence = match planner.implication(kb, table) {
            Implication::Undecided => return None,
            Implication::Refuted(variant) => Evidence::Witness(variant),
            Implication::Proven(by) => Evidence::Proof(
                [table]
                    .into_iter()
                    .chain(by)
                    .map(|t| (t.name().into(), t.stamp(), domains(kb, t)))
                    .collect(),
            ),
        };
        self.evidence.retain(|name, _| kb.table(name).is_some());
        self.evidence.insert(table.name().into(), evidence);
        self.recall(kb, table).flatten()
    }

    /// What the evidence says, if it still holds: the tables that imply this one, or that none do.
    fn recall(&self, kb: &Kb, table: &Table) -> Option<Option<Vec<Arc<str>>>> {
        match self.evidence.get(table.name())? {
            Evidence::Witness(variant) => {
                let in_domain = |id: &AttributeId| {
                    variant.get(*id).is_some_and(|v| kb.attribute(*id).domain().contains(v))
                };
                let is_sole_breach =
                    |other: &Table| variant.violate(other) == Some(other.name() == table.name());
                (kb.questions().iter().all(in_domain) && kb.tables().all(is_sole_breach))
                    .then_some(None)
            }
            Evidence::Proof(tables) => {
                let stands = |(name, stamp, then): &(Arc<str>, u64, Vec<ValueSet>)| {
                    kb.table(name)
                        .is_some_and(|now| now.stamp() == *stamp && domains(kb, now) == *then)
                };
                tables
                    .iter()
                    .all(stands)
                    .then(|| Some(tables[1..].iter().map(|(name, ..)| name.clone()).collect()))
            }
        }
    }
}

fn domains(kb: &Kb, table: &Table) -> Vec<ValueSet> {
    table.columns().iter().map(|id| kb.attribute(*id).domain().clone()).collect()
}

fn is_full(kb: &Kb, table: &Table) -> bool {
    !table.is_empty() && table.len() as f64 == kb.combinations(table)
}

/// Whether another table has one of its attributes.
fn is_tied(kb: &Kb, table: &Table) -> bool {
    let shares = |other: &Table| other.columns().iter().any(|id| table.columns().contains(id));
    kb.tables().any(|other| other.name() != table.name() && shares(other))
}

fn values(before: Option<Served>, after: Served, id: AttributeId, findings: &mut Vec<Finding>) {
    let (attribute, possible) = (after.kb.attribute(id), after.plan.whole().values(id));
    if possible.len() > 1 && possible.len() == attribute.domain().len() {
        return;
    }
    let before = before.filter(|before| before.kb.questions().contains(&id));
    let dead = |served: Served| {
        served.kb.attribute(id).domain().difference(served.plan.whole().values(id))
    };
    let name = attribute.name();
    let dead = attribute.texts(&dead(after).difference(&before.map_or(ValueSet::EMPTY, dead)));
    if !dead.is_empty() {
        let explanation = format!(
            "no legal variant has {} for {}, so it can never be chosen",
            quoted_list(&dead),
            quoted(name)
        );
        findings.push(Finding::of_names(Check::DeadValue, Some(name), &dead, explanation));
    }
    if possible.len() == 1 && before.is_none_or(|before| before.plan.whole().values(id) != possible)
    {
        let only = attribute.texts(possible);
        let explanation = format!(
            "{} is {} in every legal variant, so it offers no choice",
            quoted(name),
            quoted_list(&only)
        );
        findings.push(Finding::of_names(Check::FixedAttribute, Some(name), &only, explanation));
    }
}

/// By attribute, the values of the variants that had a withdrawn row, unless those rows are many.
/// Only a row of such values can have fallen out of use.
fn values_of_lost(before: Served, differences: &[(&Table, Difference)]) -> Option<Vec<ValueSet>> {
    let rows = || {
        differences.iter().flat_map(|(table, difference)| {
            difference.withdrawn.iter().map(|row| (table.columns(), row))
        })
    };
    let mut values = vec![ValueSet::EMPTY; before.kb.attribute_count()];
    for (columns, row) in rows().nth(200).is_none().then(rows)? {
        let options = before.plan.options(before.kb, &Choices::of_row(before.kb, columns, row));
        before
            .kb
            .questions()
            .iter()
            .for_each(|id| values[id.index()] = values[id.index()].union(options.values(*id)));
    }
    Some(values)
}

fn unused_rows(
    before: Option<Served>,
    after: Served,
    table: &Table,
    differences: Option<&[(&Table, Difference)]>,
    lost: Option<&[ValueSet]>,
) -> Option<Finding> {
    // Whether a row is used depends on the other tables alone.
    let is_own = |other: &Table| other.name() == table.name();
    let added = differences
        .into_iter()
        .flatten()
        .filter(|(other, _)| is_own(other))
        .flat_map(|(_, difference)| difference.added.iter());
    let others_shrank = differences.is_none_or(|all| {
        all.iter().any(|(other, difference)| !is_own(other) && !difference.withdrawn.is_empty())
    });
    let was_lost = |row: &&[ValueId]| {
        lost.is_none_or(|lost| {
            table.columns().iter().zip(*row).all(|(id, value)| lost[id.index()].contains(*value))
        })
    };
    let rows: Vec<&[ValueId]> = match others_shrank {
        true if is_tied(after.kb, table) => {
            table.rows().filter(was_lost).chain(added.filter(|row| !was_lost(row))).collect()
        }
        true => return None,
        false => Some(added.collect::<Vec<_>>())
            .filter(|rows| !rows.is_empty() && is_tied(after.kb, table))?,
    };
    let mut unused = after.plan.unused(after.kb, table.columns(), &rows);
    if let Some((before, old)) =
        before.and_then(|before| Some((before, before.kb.table(table.name())?)))
    {
        let was_there = |row: &&[ValueId]| old.columns() == table.columns() && old.contains(row);
        let known = before.plan.unused(
            before.kb,
            old.columns(),
            &unused.iter().copied().filter(was_there).collect::<Vec<_>>(),
        );
        let mut known = known.into_iter().peekable();
        unused.retain(|row| known.next_if_eq(row).is_none());
    }
    let first = after.kb.row_texts(table, unused.first()?).join(", ");
    let explanation = match unused.len() {
        1 => format!(
            "the other tables rule out the row {} of table {}",
            quoted(&first),
            quoted(table.name())
        ),
        many => format!(
            "the other tables rule out {many} rows of table {}, such as {}",
            quoted(table.name()),
            quoted(&first)
        ),
    };
    Some(Finding::new(
        Check::UnusedRow,
        Some(table.name()),
        unused.iter().map(|row| after.kb.row_texts(table, row)),
        explanation,
    ))
}

/// The findings that depend only on which table has which attribute.
fn shape(kb: &Kb) -> Vec<Finding> {
    let mut part_of: Vec<Option<usize>> = vec![None; kb.attribute_count()];
    for (part, table) in kb.tables().enumerate() {
        let joined: Vec<usize> =
            table.columns().iter().filter_map(|id| part_of[id.index()]).collect();
        part_of
            .iter_mut()
            .flatten()
            .filter(|other| joined.contains(other))
            .for_each(|other| *other = part);
        table.columns().iter().for_each(|id| part_of[id.index()] = Some(part));
    }
    let (mut findings, mut parts) = (Vec::new(), indexmap::IndexMap::<usize, Vec<&str>>::new());
    for id in kb.questions() {
        let name = kb.attribute(*id).name();
        if let Some(part) = part_of[id.index()] {
            parts.entry(part).or_default().push(name);
        } else {
            let explanation = format!(
                "{} is in no table, so each of its values goes with everything",
                quoted(name)
            );
            findings.push(Finding::of_names(
                Check::FreeAttribute,
                Some(name),
                &[name],
                explanation,
            ));
        }
    }
    if parts.len() > 1 {
        parts.sort_by_key(|_, names| names.len());
        let explanation = format!(
            "the product falls into {} parts that share no attribute; the smallest is {}",
            parts.len(),
            quoted_list(&parts[0])
        );
        findings.push(Finding::new(Check::SeparateParts, None, parts.into_values(), explanation));
    }
    findings
}
