//! Ranks the rows that break a table's pattern, and the absent ones that would restore it.
//!
//! Two signs count. The rows that differ in one column alone form a line, and in a regular table the
//! same sets of values fill line after line: a slip leaves a set that no other line has. And a row
//! that belongs lies deep inside a large rule, where a stray one has only a thin rule of its own.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::induce::{Effort, Problem, Watch, cell_key, induce};
use crate::{Kb, Rows, Rule, Table, ValueId, ValueSet};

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
}

type Scored = (f64, Vec<ValueId>);

pub fn review(kb: &Kb, table: &Table, most: usize) -> TableReview {
    let rows = Rows::collect(table.columns().len(), table.rows());
    let order = kb.value_order(table.columns(), &rows);
    let columns: Vec<Lines> =
        (0..rows.width()).into_par_iter().map(|column| Lines::along(column, &rows)).collect();
    let judge = Judge { rows: &rows, order: order.clone(), columns };
    let shortlist = SHORTLIST.max(4 * most);

    let mut seen = HashSet::default();
    let absent = judge.columns.iter().flat_map(|lines| &lines.gaps).filter(|row| seen.insert(*row));
    let absent =
        judge.best(absent.map(Vec::as_slice), shortlist, |row| judge.regularity(row, None));
    let mut omissions: Vec<Scored> =
        absent.into_par_iter().map(|(score, row)| (score + judge.depth(&row), row)).collect();
    omissions.sort_by(|a, b| b.0.total_cmp(&a.0));

    let strays =
        judge.best(loners(&rows, order).into_iter(), shortlist, |row| judge.regularity(row, None));
    let corrected = |(_, row): Scored| {
        let (worth, correction) = judge.correction(&row, &omissions)?;
        let (own, gap) =
            (judge.depth(&row), Some(correction.as_slice()).filter(|meant| !rows.contains(meant)));
        // The rows around a gap look odd too, but only until it is filled.
        let oddness = judge.regularity(&row, gap);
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
        name: table.name().to_owned(),
        columns: kb.column_names(table).map(str::to_owned).collect(),
        suspects: suspects.iter().map(suspect).collect(),
        omissions: omissions
            .iter()
            .take(most)
            .map(|(score, row)| Omission { row: texts(row), score: *score })
            .collect(),
    }
}

/// The rows that need a rule of their own, or nearly: theirs has hardly another row to itself.
fn loners(rows: &Rows, order: Vec<Vec<ValueId>>) -> Vec<&[ValueId]> {
    let rules =
        induce(&Problem { rows, order, start: Vec::new() }, Effort::Default, &Watch::default())
            .rules;
    let numbers = |rule: &Rule| {
        let mut cells = Vec::new();
        rule.for_each_row(|row| cells.extend_from_slice(row));
        rows.numbers(&cells).into_iter().flatten().map(|number| number as usize).collect()
    };
    let (rows_of, mut covers): (Vec<Vec<usize>>, _) =
        (rules.iter().map(numbers).collect(), vec![0u32; rows.len()]);
    rows_of.iter().flatten().for_each(|number| covers[*number] += 1);
    let own = rows_of.iter().map(|numbers| numbers.iter().filter(|number| covers[**number] == 1));
    own.filter(|own| own.clone().count() <= FEW).flatten().map(|number| rows.get(*number)).collect()
}

fn key(column: usize, value: ValueId) -> u64 {
    cell_key(column, value.0)
}

fn hash(row: &[ValueId]) -> u64 {
    row.iter().enumerate().fold(0, |hash, (column, value)| hash ^ key(column, *value))
}

/// The lines along one column. Rows and sets of values are known by the exclusive or of their keys.
struct Lines {
    set_of_line: HashMap<u64, u64>,
    lines_with_set: HashMap<u64, u32>,
    /// The absent rows that would give their line a set which more lines have.
    gaps: Vec<Vec<ValueId>>,
}

impl Lines {
    fn along(column: usize, rows: &Rows) -> Self {
        let mut by_line: Vec<(u64, &[ValueId])> =
            rows.iter().map(|row| (hash(row) ^ key(column, row[column]), row)).collect();
        by_line.sort_unstable_by_key(|(line, _)| *line);
        let lines = || by_line.chunk_by(|a, b| a.0 == b.0);
        let set_of = |line: &[(u64, &[ValueId])]| {
            line.iter().fold(0, |set, (_, row)| set ^ key(column, row[column]))
        };
        let mut lines_with_set: HashMap<u64, u32> = HashMap::default();
        let mut completions: HashMap<u64, Vec<ValueId>> = HashMap::default();
        for line in lines() {
            let set = set_of(line);
            let count = lines_with_set.entry(set).or_default();
            *count += 1;
            for (_, row) in line.iter().filter(|_| *count == 1) {
                completions.entry(set ^ key(column, row[column])).or_default().push(row[column]);
            }
        }
        let mut gaps = Vec::new();
        for (line, set) in lines().map(|line| (line, set_of(line))) {
            let is_commoner = |value: &&ValueId| {
                lines_with_set[&(set ^ key(column, **value))] >= lines_with_set[&set]
            };
            for value in completions.get(&set).into_iter().flatten().filter(is_commoner).take(8) {
                gaps.push_mut(line[0].1.to_vec())[column] = *value;
            }
        }
        Self {
            set_of_line: lines().map(|line| (line[0].0, set_of(line))).collect(),
            lines_with_set,
            gaps,
        }
    }
}

struct Judge<'a> {
    rows: &'a Rows,
    order: Vec<Vec<ValueId>>,
    columns: Vec<Lines>,
}

impl Judge<'_> {
    /// The log of how much commoner the lines through a row would be if it went, or came.
    /// `filled` is an absent row, one value away, that counts as present.
    fn regularity(&self, row: &[ValueId], filled: Option<&[ValueId]>) -> f64 {
        let whole = hash(row);
        let along = |(column, lines): (usize, &Lines)| {
            let key = key(column, row[column]);
            let now = lines.set_of_line.get(&(whole ^ key)).copied().unwrap_or(0);
            // Empty lines are countless, so they count as many as there are others.
            let count = |set: u64| match set {
                0 => lines.set_of_line.len() as f64,
                _ => lines.lines_with_set.get(&set).copied().unwrap_or(0).into(),
            };
            match filled
                .filter(|filled| filled[column] != row[column])
                .map(|filled| now ^ cell_key(column, filled[column].0))
            {
                Some(then) => ((count(then ^ key) + 0.5) / (count(then) + 0.5)).ln(),
                None => ((count(now ^ key) + 0.5) / (count(now) - 0.5)).ln(),
            }
        };
        self.columns.iter().enumerate().map(along).sum()
    }

    fn best<'r>(
        &self,
        rows: impl Iterator<Item = &'r [ValueId]>,
        most: usize,
        score: impl Fn(&[ValueId]) -> f64 + Sync,
    ) -> Vec<Scored> {
        let mut scored: Vec<(f64, &[ValueId])> =
            rows.collect::<Vec<_>>().into_par_iter().map(|row| (score(row), row)).collect();
        scored.retain(|(score, _)| *score > HOPELESS);
        scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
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
