//! Ranks the rows that break a table's pattern, and the absent ones that would restore it.
//!
//! Two signs count: how regular the [lines] through a row are, and its depth. A row that
//! belongs lies deep inside a large rule, where a stray one has only a thin rule of its own.

mod lines;

use std::ops::Deref;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::lines::Regularity;
use super::ranks::Ranks;
use crate::induce::{Examples, Task};
use crate::{Kb, Rows, Rule, Table, ValueId, ValueSet};

/// A review looks at every row, so it passes over a table with more.
const MOST_ROWS: u64 = 10_000_000;
const MOST_CELLS: u64 = 150_000_000;
/// This many rows of each kind, the best by their lines, have a rule grown around them.
const SHORTLIST: usize = 400;
/// A rule stops growing at this many rows.
const LARGE: u64 = 2_000;
/// A rule with no more rows than this to itself exists for their sake.
const FEW: usize = 8;
/// What the depth in a rule counts for, beside the lines.
const DEPTH_WEIGHT: f64 = 3.0;
/// A legal neighbour is taken for the meant row only if it lies this much deeper.
const MUCH_DEEPER: f64 = 4.0;
/// Lines that speak this clearly for a row as it is are not outweighed.
const HOPELESS: f64 = -8.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Suspect {
    pub row: Vec<String>,
    /// The row that was probably meant.
    pub correction: Vec<String>,
    /// Whether the table lacks that one.
    pub correction_is_absent: bool,
    pub score: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Omission {
    pub row: Vec<String>,
    pub score: f64,
}

/// Both lists have the likeliest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TableReview {
    pub name: String,
    pub columns: Vec<String>,
    pub suspects: Vec<Suspect>,
    pub omissions: Vec<Omission>,
    /// Why it has not been looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
}

type Scored = (f64, Vec<ValueId>);

pub fn review(kb: &Kb, table: &Table, most: usize) -> TableReview {
    let name = table.name().to_owned();
    let columns: Vec<String> = kb.column_names(table).map(str::to_owned).collect();
    let most_rows = MOST_ROWS.min(MOST_CELLS / columns.len() as u64);
    let skipped = match table.kind() {
        crate::TableKind::Legal
            if !table.is_listable() && table.listed().iter().any(ValueSet::is_on_grid) =>
        {
            Some("its rows are ranges".to_owned())
        }
        crate::TableKind::Legal => (*table.row_count() > most_rows.into())
            .then(|| format!("it has more than {most_rows} rows")),
        _ => Some("it is no table of legal rows".to_owned()),
    };
    if skipped.is_some() {
        return TableReview { name, columns, suspects: Vec::new(), omissions: Vec::new(), skipped };
    }
    let rows = table.row_set();
    let ranks = Ranks::new(kb, table);
    let order = table
        .listed_by_attribute()
        .map(|(id, listed)| kb.attribute(id).canonically_sorted(listed))
        .collect();
    let (lines, isolated) =
        rayon::join(|| Regularity::of(&rows, &ranks), || isolated_rows(kb, table, &rows));
    let judge = Judge { rows: &rows, order, ranks: &ranks, lines };
    let shortlist = SHORTLIST.max(4 * most);

    let absent = judge.most_irregular(judge.lines.gaps(), shortlist);
    let mut omissions: Vec<Scored> =
        absent.into_par_iter().map(|(score, row)| (score + judge.depth(&row), row)).collect();
    omissions.sort_by(|a, b| b.0.total_cmp(&a.0));

    let strays = judge.most_irregular(isolated.into_par_iter(), shortlist);
    let corrected = |(_, row): Scored| {
        let (worth, correction) = judge.correction(&row, &omissions)?;
        let own = judge.depth(&row);
        let gap = Some(correction.as_slice()).filter(|meant| !rows.contains(meant));
        // The rows around a gap look odd too, but only until it is filled.
        let oddness = judge.lines.regularity(&row, gap);
        let is_stray =
            oddness > 0.0 && (gap.is_some() || judge.depth(&correction) > own + MUCH_DEEPER);
        is_stray.then_some((oddness - own + worth, row, correction))
    };
    let mut suspects: Vec<_> =
        strays.into_par_iter().filter_map(corrected).filter(|(score, ..)| *score > 0.0).collect();
    suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
    suspects.truncate(most);
    // The gap that a wrong cell leaves is already proposed, as its correction.
    omissions.retain(|(score, row)| {
        *score > 0.0 && suspects.iter().all(|(_, _, correction)| correction != row)
    });

    let texts = |row: &[ValueId]| kb.row_texts(table, row).into_iter().map(str::to_owned).collect();
    let suspect = |(score, row, meant): &(f64, Vec<ValueId>, Vec<ValueId>)| Suspect {
        row: texts(row),
        correction: texts(meant),
        correction_is_absent: !rows.contains(meant),
        score: *score,
    };
    TableReview {
        name,
        columns,
        skipped: None,
        suspects: suspects.iter().map(suspect).collect(),
        omissions: omissions
            .iter()
            .take(most)
            .map(|(score, row)| Omission { row: texts(row), score: *score })
            .collect(),
    }
}

/// The rows that need a rule of their own, or nearly: theirs has hardly another row to itself.
fn isolated_rows<'r>(kb: &Kb, table: &Table, rows: &'r Rows) -> Vec<&'r [ValueId]> {
    let rules = if table.is_revised() {
        Task {
            kb,
            columns: table.columns(),
            examples: Examples::Rows(rows),
            values: table.listed(),
            start: &[],
        }
        .rules()
    } else {
        table.rules().cloned().collect()
    };
    let rows_of: Vec<Vec<u32>> = rules.iter().map(|rule| rows.allowed_by(rule)).collect();
    let mut covers = vec![0u32; rows.len()];
    rows_of.iter().flatten().for_each(|number| covers[*number as usize] += 1);
    let own = rows_of
        .iter()
        .map(|numbers| numbers.iter().filter(|number| covers[**number as usize] == 1));
    let few = own.filter(|own| own.clone().nth(FEW).is_none());
    few.flatten().map(|number| rows.get(*number as usize)).collect()
}

struct Judge<'a> {
    rows: &'a Rows,
    order: Vec<Vec<ValueId>>,
    ranks: &'a Ranks<'a>,
    lines: Regularity<'a>,
}

impl Judge<'_> {
    fn most_irregular<R: Deref<Target = [ValueId]> + Send>(
        &self,
        rows: impl ParallelIterator<Item = R>,
        most: usize,
    ) -> Vec<Scored> {
        let scored = rows.map(|row| (self.lines.regularity(&row, None), row));
        let mut scored: Vec<_> = scored.filter(|(score, _)| *score > HOPELESS).collect();
        scored.sort_unstable_by(|a, b| {
            b.0.total_cmp(&a.0).then_with(|| self.ranks.compare(&a.1, &b.1))
        });
        scored.dedup_by(|a, b| *a.1 == *b.1);
        scored.into_iter().take(most).map(|(score, row)| (score, row.to_vec())).collect()
    }

    fn neighbours(&self, row: &[ValueId], column: usize) -> impl Iterator<Item = Vec<ValueId>> {
        let with = move |value: &ValueId| [&row[..column], &[*value], &row[column + 1..]].concat();
        self.order[column]
            .iter()
            .filter(move |value| **value != row[column])
            .map(with)
            .filter(|other| self.rows.contains(other))
    }

    /// How deep inside a rule the row lies, or would: the log of the rule's size without its
    /// longest side, since a row next to any line makes a long thin rule with it.
    fn depth(&self, row: &[ValueId]) -> f64 {
        crate::interrupt::point();
        let offers = |column: usize| {
            self.neighbours(row, column).map(|other| other[column]).take(64).collect()
        };
        let mut offers: Vec<Vec<ValueId>> = (0..row.len()).map(offers).collect();
        let mut rule = Rule::of_row(row);
        while rule.volume() < LARGE && offers.iter().any(|values| !values.is_empty()) {
            for (column, values) in offers.iter_mut().enumerate() {
                let Some(value) = values.pop().map(ValueSet::one).filter(|_| rule.volume() < LARGE)
                else {
                    continue;
                };
                let mut is_legal = true;
                rule.with(column, value.clone())
                    .for_each_row(|row| is_legal = is_legal && self.rows.contains(row));
                if is_legal {
                    rule = rule.with(column, rule[column].union(&value));
                }
            }
        }
        let longest = rule.iter().map(ValueSet::len).max().unwrap_or(1);
        DEPTH_WEIGHT * (rule.volume() as f64 / longest as f64).ln()
    }

    /// A likely omission one value away or, failing that, the neighbour that lies deepest.
    fn correction(&self, row: &[ValueId], omissions: &[Scored]) -> Option<Scored> {
        let is_near =
            |other: &[ValueId]| row.iter().zip(other).filter(|(a, b)| a != b).count() == 1;
        let gap = omissions.iter().find(|(score, other)| *score > 0.0 && is_near(other)).cloned();
        gap.or_else(|| {
            let neighbours = (0..row.len()).flat_map(|column| self.neighbours(row, column).take(2));
            let deepest = neighbours
                .map(|other| (self.depth(&other), other))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            deepest.map(|(_, other)| (0.0, other))
        })
    }
}
