//! Scores the tables of a kb against reference tables, row by row.

use std::collections::BTreeMap;

use foldhash::HashMap;
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use crate::model::ratio;
use crate::sets::total_volume;
use crate::spelling::fold;
use crate::{Budget, Kb, RowSet, Rows, Rule, Table, ValueId, ValueSet};

/// Rows that differ in one value are sought among this many wrong ones at most.
const MOST_PAIRED: u64 = 10_000_000;

/// Each count stops at 2^64 − 1. The scores are exact beyond that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Matches {
    pub correct: usize,
    /// Pairs of a row and a reference row that differ in one value. No row is in two pairs.
    pub partial: usize,
    pub missing: usize,
    pub spurious: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rates {
    pub recall: f64,
    pub precision: f64,
    pub f1: f64,
}

/// A partly correct row counts as wrong, as right, and as half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Scores {
    pub strict: Rates,
    pub lenient: Rates,
    pub average: Rates,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TableComparison {
    pub name: String,
    #[serde(flatten)]
    pub matches: Matches,
    #[serde(flatten)]
    pub scores: Scores,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Comparison {
    pub tables: Vec<TableComparison>,
    pub total: Matches,
    /// Every row weighs the same.
    pub micro: Scores,
    /// Every table weighs the same.
    pub r#macro: Scores,
}

/// Tables are paired by name, or without regard to it if each side has just one.
pub fn compare(kb: &Kb, reference: &Kb) -> Comparison {
    let is_single = kb.tables().len() == 1 && reference.tables().len() == 1;
    let mut pairs: BTreeMap<String, [Option<&Table>; 2]> = BTreeMap::new();
    for (side, kb) in [kb, reference].into_iter().enumerate() {
        for table in kb.tables() {
            pairs.entry(if is_single { String::new() } else { fold(table.name()) }).or_default()
                [side] = Some(table);
        }
    }
    let mut tables = Vec::new();
    let mut total = Counts::default();
    for [own, theirs] in pairs.into_values() {
        let related = own
            .zip(theirs)
            .and_then(|(own, theirs)| Some((own, translated(kb, own, reference, theirs)?)));
        let rows = |table: Option<&Table>| table.map(Table::row_count).cloned().unwrap_or_default();
        let counts = match related {
            Some((own, theirs)) => Counts::of(own, &theirs),
            None => Counts { missing: rows(theirs), spurious: rows(own), ..Counts::default() },
        };
        let name = own.or(theirs).expect("one side has it").name().to_owned();
        tables.push(TableComparison { name, matches: counts.matches(), scores: counts.scores() });
        total.add(counts);
    }
    let mean = |kind: fn(&Scores) -> Rates| {
        let of = |rate: fn(Rates) -> f64| {
            tables.iter().map(|t| rate(kind(&t.scores))).sum::<f64>() / tables.len().max(1) as f64
        };
        Rates {
            recall: of(|rates| rates.recall),
            precision: of(|rates| rates.precision),
            f1: of(|rates| rates.f1),
        }
    };
    let r#macro = Scores {
        strict: mean(|s| s.strict),
        lenient: mean(|s| s.lenient),
        average: mean(|s| s.average),
    };
    Comparison { total: total.matches(), micro: total.scores(), r#macro, tables }
}

#[derive(Default)]
struct Counts {
    correct: BigUint,
    partial: BigUint,
    missing: BigUint,
    spurious: BigUint,
}

impl Counts {
    fn of(own: &Table, reference: &Table) -> Self {
        let difference = own.difference(reference);
        // A row of one value that is wrong in one value is wholly wrong.
        let partial = match [&difference.added, &difference.withdrawn].map(listed) {
            [Some(missing), Some(spurious)] if own.columns().len() > 1 => {
                most_pairs(&Vec::from_iter(missing.iter()), &Vec::from_iter(spurious.iter()))
            }
            _ => 0,
        };
        Self {
            correct: reference.row_count() - &difference.added_count,
            partial: partial.into(),
            missing: difference.added_count - partial,
            spurious: difference.withdrawn_count - partial,
        }
    }

    fn add(&mut self, other: Self) {
        self.correct += other.correct;
        self.partial += other.partial;
        self.missing += other.missing;
        self.spurious += other.spurious;
    }

    fn matches(&self) -> Matches {
        let [correct, partial, missing, spurious] =
            [&self.correct, &self.partial, &self.missing, &self.spurious]
                .map(|count| usize::try_from(count).unwrap_or(usize::MAX));
        Matches { correct, partial, missing, spurious }
    }

    fn scores(&self) -> Scores {
        // The credit for a partly correct row is counted in halves.
        let rates = |halves: u8| {
            let right = &self.correct * 2u8 + &self.partial * halves;
            let share =
                |others: &BigUint| ratio(&right, &((&self.correct + &self.partial + others) * 2u8));
            let recall = share(&self.missing);
            let precision = share(&self.spurious);
            let f1 = if recall + precision > 0.0 {
                2.0 * recall * precision / (recall + precision)
            } else {
                0.0
            };
            Rates { recall, precision, f1 }
        };
        Scores { strict: rates(0), lenient: rates(2), average: rates(1) }
    }
}

fn listed(set: &RowSet) -> Option<Rows> {
    (total_volume(&set.rules) <= MOST_PAIRED && set.except.is_empty()).then(|| {
        let mut rows = set.rows.clone();
        set.rules.iter().for_each(|rule| rows.extend(|cells| rule.append_rows(cells)));
        rows
    })
}

/// The reference's table in the columns and numbers of `own`, if the two have the same attributes.
fn translated(kb: &Kb, own: &Table, reference: &Kb, theirs: &Table) -> Option<Table> {
    let ids: Vec<_> = reference.column_names(theirs).map(|name| kb.attribute_id(name)).collect();
    let column = |id: &crate::AttributeId| {
        let place = ids.iter().position(|other| *other == Some(*id))?;
        let texts = reference.attribute(theirs.columns()[place]);
        // A value that the kb lacks gets a number that none of its own has.
        let number = |value: ValueId| {
            kb.attribute(*id).find(texts.text(value)).unwrap_or(ValueId(u32::MAX / 2 + value.0))
        };
        let is_alike = texts.is_grid() && texts.is_stored_like(kb.attribute(*id));
        let numbers: Option<HashMap<_, _>> = (!is_alike)
            .then(|| theirs.listed()[place].iter().map(|value| (value, number(value))).collect());
        Some((place, numbers))
    };
    let columns: Vec<_> = own.columns().iter().map(column).collect::<Option<_>>()?;
    if columns.len() != ids.len() {
        return None;
    }
    let rule = |rule: Rule| -> Rule {
        let set = |(place, numbers): &(usize, Option<HashMap<ValueId, ValueId>>)| match numbers {
            Some(numbers) => rule[*place].iter().map(|value| numbers[&value]).collect::<ValueSet>(),
            None => rule[*place].clone(),
        };
        columns.iter().map(set).collect()
    };
    let rules: Vec<Rule> = theirs.program().map(rule).collect();
    Some(if theirs.is_listable() {
        Table::by_listing(own.name().into(), own.columns().into(), rules)
    } else {
        Budget::unlimited(|budget| {
            Table::by_counting(own.name().into(), own.columns().into(), &rules, budget)
        })
    })
}

/// A maximum matching by augmenting paths, so that the score does not depend on the order of rows.
fn most_pairs<'r>(left: &[&'r [ValueId]], right: &[&'r [ValueId]]) -> usize {
    let lines =
        |row: &'r [ValueId]| (0..row.len()).map(move |column| (&row[..column], &row[column + 1..]));
    let mut on_line: HashMap<_, Vec<usize>> = HashMap::default();
    for (place, row) in right.iter().enumerate() {
        lines(row).for_each(|line| on_line.entry(line).or_default().push(place));
    }
    let mut partner_of_left = vec![None; left.len()];
    let mut partner_of_right = vec![None; right.len()];
    let mut came_from = vec![0; right.len()];
    let mut seen_at = vec![usize::MAX; right.len()];
    let mut pairs = 0;
    for start in 0..left.len() {
        crate::interrupt::point();
        // What a search saw in vain stays useless until the matching changes, so `pairs` dates it.
        let mut waiting = std::collections::VecDeque::from([start]);
        let mut free = None;
        while let Some(row) = waiting.pop_front().filter(|_| free.is_none()) {
            for other in lines(left[row]).filter_map(|line| on_line.get(&line)).flatten().copied() {
                if seen_at[other] != pairs {
                    seen_at[other] = pairs;
                    came_from[other] = row;
                    match partner_of_right[other] {
                        Some(partner) => waiting.push_back(partner),
                        None => free = Some(other),
                    }
                }
            }
        }
        // Flip the path that led to a free row.
        pairs += usize::from(free.is_some());
        while let Some(other) = free {
            partner_of_right[other] = Some(came_from[other]);
            free = partner_of_left[came_from[other]].replace(other);
        }
    }
    pairs
}
