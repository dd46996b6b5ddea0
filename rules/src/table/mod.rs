//! A table's rows and the program that allows exactly them.

mod base;
mod difference;
mod weak;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use self::base::Base;
pub use self::difference::Difference;
use crate::{AttributeId, Rows, Rule, Tally, ValueId, ValueSet, rows};

type Row = Arc<[ValueId]>;

/// What a table's last induction gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Baseline {
    pub rules: usize,
    /// No exact program for the rows of that time had fewer rules.
    pub lower_bound: usize,
    pub cost: f64,
}

#[derive(Clone, Debug)]
struct Clause {
    rule: Rule,
    /// The numbers of the base rows that this rule, or the one it was cut from, matches first.
    owns: Range<u32>,
    /// How many legal rows it matches first.
    hits: u32,
}

/// Clones share their structure, so an added row costs the same in a table of any size.
#[derive(Clone, Debug)]
pub struct Table {
    name: Arc<str>,
    columns: Arc<[AttributeId]>,
    /// The rules as they were given, and their rows.
    base: Arc<Base>,
    /// The numbers of the base rows that were withdrawn since.
    cut: imbl::HashSet<u32>,
    clauses: Arc<[Clause]>,
    /// The sum of positions of the rules' rows, as if no exception stood in front.
    rule_positions: u64,
    /// Oldest first. No rule allows any of them.
    exceptions: imbl::Vector<Row>,
    excepted: imbl::HashSet<Row>,
    listed: Arc<[ValueSet]>,
    pub(crate) baseline: Baseline,
    pub(crate) revised: bool,
    stamp: u64,
    /// The stamp at the last change that was more than an addition.
    grown_from: u64,
}

fn new_stamp() -> u64 {
    static STAMPS: AtomicU64 = AtomicU64::new(0);
    STAMPS.fetch_add(1, Ordering::Relaxed)
}

impl Table {
    /// The table of the rows that `rules` allow.
    pub(crate) fn of_rules(name: Arc<str>, columns: Arc<[AttributeId]>, rules: Vec<Rule>) -> Self {
        let (base, hits) = Base::listed(columns.len(), rules);
        Self::on(base, &hits, name, columns)
    }

    /// The same without listing the rows, for rules whose [`hits`](Self::hits) are known.
    pub(crate) fn of_counted_rules(
        name: Arc<str>,
        columns: Arc<[AttributeId]>,
        rules: Vec<Rule>,
        hits: &[u32],
    ) -> Self {
        let len = hits.iter().sum::<u32>() as usize;
        Self::on(Base::unlisted(columns.len(), rules, len), hits, name, columns)
    }

    fn on(base: Base, hits: &[u32], name: Arc<str>, columns: Arc<[AttributeId]>) -> Self {
        let mut end = 0;
        let clause = |(rule, hits): (&Rule, &u32)| {
            end += hits;
            Clause { rule: rule.clone(), owns: end - hits..end, hits: *hits }
        };
        let clauses = base.rules().iter().zip(hits).map(clause).collect();
        let mut table = Self {
            name,
            columns,
            base: Arc::new(base),
            cut: imbl::HashSet::new(),
            clauses,
            rule_positions: 0,
            exceptions: imbl::Vector::new(),
            excepted: imbl::HashSet::new(),
            listed: Arc::new([]),
            baseline: Baseline::default(),
            revised: false,
            stamp: new_stamp(),
            grown_from: 0,
        };
        table.recount();
        table
    }

    /// The same rows and rules, with its columns in another order.
    pub(crate) fn reordered(&self, columns: &[AttributeId]) -> Self {
        if *self.columns == *columns {
            return self.clone();
        }
        let place = |id| self.columns.iter().position(|own| own == id).expect("it is a column");
        let places: Vec<usize> = columns.iter().map(place).collect();
        let rules = self.rules().map(|rule| places.iter().map(|c| rule[*c].clone()).collect());
        let hits: Vec<u32> = self.hits().collect();
        let mut table =
            Self::of_counted_rules(self.name.clone(), columns.into(), rules.collect(), &hits);
        let cells = self.exceptions().rev().flat_map(|row| places.iter().map(|c| row[*c]));
        let added = Rows::of_cells(places.len(), cells.collect());
        table.revise(&Difference { added, ..Difference::none(places.len()) });
        table
    }

    /// Whether these are its columns, in any order.
    pub fn has_columns(&self, columns: &[AttributeId]) -> bool {
        self.columns.len() == columns.len() && columns.iter().all(|id| self.columns.contains(id))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn columns(&self) -> &[AttributeId] {
        &self.columns
    }

    /// The number of legal rows.
    pub fn len(&self) -> usize {
        self.base.len() - self.cut.len() + self.exceptions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn contains(&self, row: &[ValueId]) -> bool {
        let in_rules = if self.base.affords(self.clauses.len() as u64) {
            self.rules().any(|rule| rule.allows(row))
        } else {
            self.base.rows().number(row).is_some_and(|number| !self.is_cut(number))
        };
        in_rules || !self.excepted.is_empty() && self.excepted.contains(row)
    }

    #[inline]
    fn is_cut(&self, number: u32) -> bool {
        !self.cut.is_empty() && self.cut.contains(&number)
    }

    /// Builds the index of its rows now, which otherwise some later call would have to wait for.
    pub fn index(&self) {
        self.base.rows();
    }

    pub fn rows(&self) -> impl Iterator<Item = &[ValueId]> {
        let kept = (0..).zip(self.base.rows().iter()).filter(|(number, _)| !self.is_cut(*number));
        kept.map(|(_, row)| row).chain(self.exceptions())
    }

    pub(crate) fn row_set(&self) -> Cow<'_, Rows> {
        if !self.cut.is_empty() {
            return Cow::Owned(Rows::collect(self.columns.len(), self.rows()));
        }
        let mut rows = Cow::Borrowed(self.base.rows());
        self.exceptions().for_each(|row| _ = rows.to_mut().insert(row));
        rows
    }

    /// Whether its rules, as they were given, allow all of these rows.
    pub(crate) fn has_in_rules(&self, rows: &Rows) -> bool {
        self.base.rows().numbers(rows.cells()).iter().all(Option::is_some)
    }

    /// The exceptions in the order in which they are tried: the newest first.
    pub fn exceptions(&self) -> impl DoubleEndedIterator<Item = &[ValueId]> + ExactSizeIterator {
        self.exceptions.iter().rev().map(|row| &**row)
    }

    pub fn rules(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.clauses.iter().map(|clause| &clause.rule)
    }

    /// For each rule, how many legal rows it matches first.
    pub(crate) fn hits(&self) -> impl Iterator<Item = u32> {
        self.clauses.iter().map(|clause| clause.hits)
    }

    /// The whole program: the exceptions, then the rules.
    pub fn program(&self) -> impl Iterator<Item = Rule> {
        self.exceptions().map(Rule::of_row).chain(self.rules().cloned())
    }

    /// For each column, the values that some row has.
    pub fn listed(&self) -> &[ValueSet] {
        &self.listed
    }

    pub(crate) fn listed_by_attribute(&self) -> impl Iterator<Item = (AttributeId, &ValueSet)> {
        self.columns.iter().copied().zip(self.listed.iter())
    }

    pub(crate) fn listed_of(&self, attribute: AttributeId) -> Option<&ValueSet> {
        self.listed_by_attribute().find(|(id, _)| *id == attribute).map(|(_, listed)| listed)
    }

    pub fn baseline(&self) -> Baseline {
        self.baseline
    }

    /// Whether a weak update has touched it since its rules were induced.
    pub fn is_revised(&self) -> bool {
        self.revised
    }

    /// No exact program for the present rows has fewer rules. One added row can let many rules
    /// merge, so the bound of an induction does not outlast a weak update.
    pub fn lower_bound(&self) -> usize {
        if self.revised { self.len().min(1) } else { self.baseline.lower_bound }
    }

    /// Equal stamps mean the same program. They hold within one process.
    pub fn stamp(&self) -> u64 {
        self.stamp
    }

    pub fn tally(&self) -> Tally {
        let k = self.exceptions.len() as u64;
        let behind = (self.base.len() - self.cut.len()) as u64;
        Tally {
            clauses: self.exceptions.len() + self.clauses.len(),
            rows: self.len(),
            positions: k * (k + 1) / 2 + k * behind + self.rule_positions,
        }
    }

    fn recount(&mut self) {
        self.grown_from = new_stamp();
        let positions = self.clauses.iter().zip(1..).map(|(c, place)| u64::from(c.hits) * place);
        self.rule_positions = positions.sum();
        let in_exceptions = rows::listed(self.columns.len(), self.exceptions());
        let listed =
            |(column, set)| ValueSet::union_of(self.rules().map(|rule| &rule[column]).chain([set]));
        self.listed = in_exceptions.iter().enumerate().map(listed).collect();
    }
}
