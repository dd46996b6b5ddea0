//! Some rows of a table, of which plain ones are listed and the others are told by rules.

use std::sync::Arc;

use foldhash::HashSet;
use num_bigint::BigUint;

use super::overlap::{self, Budget, TooIntricate};
use super::{Finder, Rows, Rule, ValueId, ValueSet, total_volume};

/// The lines of a file. They may repeat and overlap.
#[derive(Clone)]
pub(crate) struct Given {
    pub width: usize,
    /// The plain rows, one after another.
    pub cells: Vec<ValueId>,
    /// The lines that stand for several rows.
    pub rules: Vec<Rule>,
}

impl Given {
    pub fn none(width: usize) -> Self {
        Self { width, cells: Vec::new(), rules: Vec::new() }
    }

    pub fn of_rules(width: usize, rules: impl IntoIterator<Item = Rule>) -> Self {
        let mut given = Self::none(width);
        for rule in rules {
            match rule.volume() {
                0 => {}
                1 => rule.append_rows(&mut given.cells),
                _ => given.rules.push(rule),
            }
        }
        given
    }

    pub fn lines(&self) -> usize {
        self.cells.len() / self.width + self.rules.len()
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, ValueId> {
        self.cells.chunks_exact(self.width)
    }

    /// Spells its rules out as rows, if that makes at most so many more lines.
    pub fn spell_out(&mut self, most: u64) {
        if total_volume(&self.rules) <= most {
            self.rules.drain(..).for_each(|rule| rule.append_rows(&mut self.cells));
        }
    }

    pub fn append(&mut self, other: Self) {
        self.cells.extend(other.cells);
        self.rules.extend(other.rules);
    }

    /// The same lines with only these columns, in this order.
    pub fn select(&self, columns: &[usize]) -> Self {
        let mut selected =
            Self::of_rules(columns.len(), self.rules.iter().map(|rule| rule.select(columns)));
        selected
            .cells
            .extend(self.rows().flat_map(|row| columns.iter().map(|column| row[*column])));
        selected
    }

    /// Those of its rows whose cells in `columns` are in a set, and the others. The set is told twice:
    /// `has` answers for one row, and `rules` allow all.
    pub fn divide(
        &self,
        columns: &[usize],
        has: impl Fn(&[ValueId]) -> bool,
        rules: impl FnOnce() -> Arc<[Rule]>,
        budget: &mut Budget,
    ) -> Result<[Self; 2], TooIntricate> {
        let mut sides = [Self::none(self.width), Self::none(self.width)];
        let mut part = Vec::with_capacity(columns.len());
        for row in self.rows() {
            part.clear();
            part.extend(columns.iter().map(|column| row[*column]));
            sides[usize::from(!has(&part))].cells.extend_from_slice(row);
        }
        if self.rules.is_empty() {
            return Ok(sides);
        }
        let rules = rules();
        let finder = Finder::new(&rules, self.rules.len());
        for rule in &self.rules {
            let region = rule.select(columns);
            let outside = overlap::pieces_outside(&region, &finder.meeting(&region), budget)?;
            let inside = overlap::pieces_outside(&region, &Vec::from_iter(&outside), budget)?;
            for (side, pieces) in sides.iter_mut().zip([inside, outside]) {
                let whole = pieces.iter().map(|piece| rule.with_all(columns, piece));
                side.append(Self::of_rules(self.width, whole));
            }
        }
        Ok(sides)
    }

    /// Each line as a rule, once.
    pub fn to_rules(&self) -> Vec<Rule> {
        let mut seen = HashSet::default();
        let rules = self.rules.iter().cloned().chain(self.rows().map(Rule::of_row));
        rules.filter(|rule| seen.insert(rule.clone())).collect()
    }
}

#[derive(Clone, Debug)]
pub struct RowSet {
    pub rows: Rows,
    /// They may overlap.
    pub rules: Vec<Rule>,
    /// What these allow is not in the set, unless it is among `rows`. Cutting them out of `rules`
    /// could take very many pieces.
    pub except: Vec<Rule>,
}

impl From<Rows> for RowSet {
    fn from(rows: Rows) -> Self {
        Self { rows, rules: Vec::new(), except: Vec::new() }
    }
}

impl RowSet {
    pub fn new(width: usize) -> Self {
        Rows::new(width).into()
    }

    pub fn is_empty(&self) -> bool {
        self.lines() == 0
    }

    /// Its plain rows and its rules.
    pub fn lines(&self) -> usize {
        self.rows.len() + self.rules.len()
    }

    /// Each of those as a rule.
    pub fn to_rules(&self) -> Vec<Rule> {
        self.rules.iter().cloned().chain(self.rows.iter().map(Rule::of_row)).collect()
    }

    /// For each column, at least the values that some row has.
    pub fn listed(&self) -> Vec<ValueSet> {
        let with_rules = |(column, of_rows): (usize, ValueSet)| {
            ValueSet::union_of(self.rules.iter().map(|rule| &rule[column]).chain([&of_rows]))
        };
        self.rows.listed().into_iter().enumerate().map(with_rules).collect()
    }

    /// The same rows, with their columns in this order.
    pub(crate) fn select(self, columns: &[usize]) -> Self {
        if columns.is_sorted() {
            return self;
        }
        let cells = self.rows.iter().flat_map(|row| columns.iter().map(|column| row[*column]));
        let select = |rules: &[Rule]| rules.iter().map(|rule| rule.select(columns)).collect();
        Self {
            rows: Rows::of_cells(columns.len(), cells.collect()),
            rules: select(&self.rules),
            except: select(&self.except),
        }
    }

    /// Lines for exactly its rows.
    pub(crate) fn to_lines(&self, budget: &mut Budget) -> Result<Given, TooIntricate> {
        let mut lines =
            Given { cells: self.rows.cells().to_vec(), ..Given::none(self.rows.width()) };
        let except = Finder::new(&self.except, self.rules.len());
        for rule in &self.rules {
            lines.append(Given::of_rules(
                lines.width,
                overlap::pieces_outside(rule, &except.meeting(rule), budget)?,
            ));
        }
        Ok(lines)
    }

    pub(crate) fn push(&mut self, rule: Rule) {
        if rule.volume() == 1 {
            self.rows.extend(|cells| rule.append_rows(cells));
        } else {
            self.rules.push(rule);
        }
    }

    /// What `rules` allow and `others` do not. A rule is cut down to its new rows if that takes few
    /// enough pieces, which `most_pieces` tells from how many others meet it.
    pub(crate) fn beyond(
        width: usize,
        rules: &[Rule],
        others: &[Rule],
        most_pieces: impl Fn(usize) -> usize,
        budget: &mut Budget,
    ) -> Result<Self, TooIntricate> {
        let own = Finder::new(rules, rules.len());
        let theirs = Finder::new(others, rules.len());

        let mut set = Self::new(width);
        let mut except = std::collections::BTreeSet::new();
        for (place, rule) in rules.iter().enumerate() {
            let places = theirs.places(rule);
            let near: Vec<&Rule> = places.iter().map(|place| &others[*place as usize]).collect();
            let earlier = [near.as_slice(), &own.meeting_before(rule, place)].concat();
            if overlap::covers(&earlier, rule, budget)? {
                continue;
            }
            match overlap::outside(rule, &near, most_pieces(near.len()), budget)? {
                Some(pieces) => pieces.into_iter().for_each(|piece| set.push(piece)),
                None => {
                    set.rules.push(rule.clone());
                    except.extend(places);
                }
            }
        }
        set.except = except.into_iter().map(|place| others[place as usize].clone()).collect();
        Ok(set)
    }

    /// Whether the two have a row in common.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        if self.has_plain_row_of(other) || other.has_plain_row_of(self) {
            return true;
        }
        let except = [self.except.as_slice(), &other.except].concat();
        let excepted = Finder::new(&except, self.rules.len());
        let theirs = Finder::new(&other.rules, self.rules.len());
        self.rules.iter().any(|rule| {
            let mut shared = theirs.meeting(rule).into_iter().map(|other| other.intersection(rule));
            shared.any(|region| {
                !Budget::unlimited(|budget| {
                    overlap::covers(&excepted.meeting(&region), &region, budget)
                })
            })
        })
    }

    fn has_plain_row_of(&self, other: &Self) -> bool {
        let rules = Finder::new(&self.rules, other.rows.len());
        let except = Finder::new(&self.except, other.rows.len());
        other
            .rows
            .iter()
            .any(|row| self.rows.contains(row) || rules.allows(row) && !except.allows(row))
    }
}

/// How many rows `rules` allow and `others` do not.
pub(crate) fn count_beyond(
    rules: &[Rule],
    others: &[Rule],
    budget: &mut Budget,
) -> Result<BigUint, TooIntricate> {
    let own = Finder::new(rules, rules.len());
    let theirs = Finder::new(others, rules.len());
    let mut count = BigUint::ZERO;
    for (place, rule) in rules.iter().enumerate() {
        let earlier = [theirs.meeting(rule), own.meeting_before(rule, place)].concat();
        count += overlap::count_outside(rule, &earlier, budget)?;
    }
    Ok(count)
}

/// The rules that lie within no single one of `others`. Only they can allow anything beyond those,
/// so this spares [`RowSet::beyond`] and [`count_beyond`] most of their work.
pub(crate) fn not_within(rules: &[Rule], others: &[Rule]) -> Vec<Rule> {
    // Two states of a table have most of their rules in common.
    let common: HashSet<&Rule> =
        if rules.len() > 8 { others.iter().collect() } else { HashSet::default() };
    let rest: Vec<&Rule> = rules.iter().filter(|rule| !common.contains(rule)).collect();
    let finder = Finder::new(others, rest.len());
    let is_within = |rule: &Rule| finder.meeting(rule).iter().any(|other| rule.is_within(other));
    rest.into_iter().filter(|rule| !is_within(rule)).cloned().collect()
}
