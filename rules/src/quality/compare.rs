//! Scores the tables of a kb against reference tables, row by row.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::spelling::fold;
use crate::{Kb, Rows, Table, ValueId};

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
    let compared = |[own, theirs]: [Option<&Table>; 2]| {
        let unrelated = Matches {
            missing: theirs.map_or(0, Table::len),
            spurious: own.map_or(0, Table::len),
            ..Matches::default()
        };
        let matches = own
            .zip(theirs)
            .and_then(|(own, theirs)| Some(matches(own, &translated(kb, own, reference, theirs)?)));
        let (name, matches) = (
            own.or(theirs).expect("one side has it").name().to_owned(),
            matches.unwrap_or(unrelated),
        );
        TableComparison { name, matches, scores: matches.scores() }
    };
    let tables: Vec<TableComparison> = pairs.into_values().map(compared).collect();
    let sum = |count: fn(&Matches) -> usize| tables.iter().map(|table| count(&table.matches)).sum();
    let total = Matches {
        correct: sum(|m| m.correct),
        partial: sum(|m| m.partial),
        missing: sum(|m| m.missing),
        spurious: sum(|m| m.spurious),
    };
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
    Comparison { total, micro: total.scores(), r#macro, tables }
}

impl Matches {
    fn scores(self) -> Scores {
        let rates = |credit: f64| {
            let right = self.correct as f64 + credit * self.partial as f64;
            let share =
                |others: usize| right / (self.correct + self.partial + others).max(1) as f64;
            let (recall, precision) = (share(self.missing), share(self.spurious));
            Rates {
                recall,
                precision,
                f1: if right > 0.0 { 2.0 * recall * precision / (recall + precision) } else { 0.0 },
            }
        };
        Scores { strict: rates(0.0), lenient: rates(1.0), average: rates(0.5) }
    }
}

/// The reference's rows in the columns and numbers of `own`, if the two have the same attributes.
fn translated(kb: &Kb, own: &Table, reference: &Kb, theirs: &Table) -> Option<Rows> {
    let ids: Vec<_> = reference.column_names(theirs).map(|name| kb.attribute_id(name)).collect();
    let column = |id: &crate::AttributeId| {
        let place = ids.iter().position(|other| *other == Some(*id))?;
        let texts = reference.attribute(theirs.columns()[place]);
        // A value that the kb lacks gets a number that none of its own has.
        let number = |value: ValueId| {
            kb.attribute(*id).find(texts.text(value)).unwrap_or(ValueId(u32::MAX - value.0))
        };
        Some((
            place,
            theirs.listed()[place]
                .iter()
                .map(|value| (value, number(value)))
                .collect::<HashMap<_, _>>(),
        ))
    };
    let columns: Vec<_> = own.columns().iter().map(column).collect::<Option<_>>()?;
    let row = |row: &[ValueId]| {
        columns.iter().map(|(place, numbers)| numbers[&row[*place]]).collect::<Vec<_>>()
    };
    (columns.len() == ids.len()).then(|| Rows::collect(columns.len(), theirs.rows().map(row)))
}

fn matches(own: &Table, reference: &Rows) -> Matches {
    let missing: Vec<&[ValueId]> = reference.iter().filter(|row| !own.contains(row)).collect();
    let spurious: Vec<&[ValueId]> = own.rows().filter(|row| !reference.contains(row)).collect();
    // A row of one value that is wrong in one value is wholly wrong.
    let partial = if reference.width() > 1 { most_pairs(&missing, &spurious) } else { 0 };
    Matches {
        correct: reference.len() - missing.len(),
        partial,
        missing: missing.len() - partial,
        spurious: spurious.len() - partial,
    }
}

/// A maximum matching by augmenting paths, so that the score does not depend on the order of rows.
fn most_pairs<'r>(left: &[&'r [ValueId]], right: &[&'r [ValueId]]) -> usize {
    let lines =
        |row: &'r [ValueId]| (0..row.len()).map(move |column| (&row[..column], &row[column + 1..]));
    let mut on_line: HashMap<_, Vec<usize>> = HashMap::default();
    for (place, row) in right.iter().enumerate() {
        lines(row).for_each(|line| on_line.entry(line).or_default().push(place));
    }
    let (mut partner_of_left, mut partner_of_right) =
        (vec![None; left.len()], vec![None; right.len()]);
    let (mut came_from, mut seen_at, mut pairs) =
        (vec![0; right.len()], vec![usize::MAX; right.len()], 0);
    for start in 0..left.len() {
        crate::interrupt::point();
        // What a search saw in vain stays useless until the matching changes, so `pairs` dates it.
        let (mut waiting, mut free) = (std::collections::VecDeque::from([start]), None);
        while let Some(row) = waiting.pop_front().filter(|_| free.is_none()) {
            for other in lines(left[row]).filter_map(|line| on_line.get(&line)).flatten().copied() {
                if std::mem::replace(&mut seen_at[other], pairs) != pairs {
                    came_from[other] = row;
                    match partner_of_right[other] {
                        Some(partner) => waiting.push_back(partner),
                        None => free = Some(other),
                    }
                }
            }
        }
        pairs += usize::from(free.is_some());
        while let Some(other) = free {
            partner_of_right[other] = Some(came_from[other]);
            free = partner_of_left[came_from[other]].replace(other);
        }
    }
    pairs
}
