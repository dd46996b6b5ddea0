//! A table: the program of exceptions and rules that allows exactly its rows.

mod base;
mod compact;
mod difference;
mod weak;

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

pub(crate) use self::base::Base;
use self::compact::Compact;
pub use self::difference::Difference;
use crate::sets::{self, Finder, Given, overlap};
use crate::{
    AttributeId, Budget, Rows, Rule, TableKind, Tally, TooIntricate, ValueId, ValueSet, filter,
};

/// More exceptions than this are joined into rules before they are compiled.
const FEW_EXCEPTIONS: usize = 32;

type SharedRow = Arc<[ValueId]>;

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
pub(crate) struct Clause {
    pub rule: Rule,
    /// How many rows it matches first.
    pub hits: BigUint,
}

#[derive(Clone, Debug)]
pub(crate) enum Exception {
    /// No other clause allows it.
    Row(SharedRow),
    /// It may overlap other clauses.
    Wide(Arc<Clause>),
}

/// How a state of a table has come about. Each step that is no plain addition takes a new number.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Descent {
    /// Its rules were last induced or loaded.
    defined: u64,
    /// It last changed by more than added rows.
    rewritten: u64,
    /// It last changed at all.
    changed: u64,
}

/// The share of the rules in a table's rows, and in what those save.
#[derive(Debug, Default)]
struct RuleCounts {
    rows: BigUint,
    saved: BigUint,
}

/// Clones share their structure, so an added row costs the same in a table of any size.
#[derive(Clone, Debug)]
pub struct Table {
    name: Arc<str>,
    pub(crate) kind: TableKind,
    columns: Arc<[AttributeId]>,
    /// Oldest first.
    exceptions: imbl::Vector<Exception>,
    rules: Arc<[Clause]>,
    /// A row is legal if it is in `base` and not in `cut`, or if it is in `excepted`.
    base: Arc<Base>,
    cut: imbl::HashSet<SharedRow>,
    excepted: imbl::HashSet<SharedRow>,
    row_count: BigUint,
    /// The sum, over the legal rows, of the clauses after the first that matches.
    saved: BigUint,
    in_rules: Arc<RuleCounts>,
    compact: Option<Compact>,
    listed: Arc<[ValueSet]>,
    joined: OnceLock<Arc<[Rule]>>,
    pub(crate) baseline: Baseline,
    pub(crate) revised: bool,
    descent: Descent,
}

fn new_step() -> u64 {
    static STEPS: AtomicU64 = AtomicU64::new(0);
    STEPS.fetch_add(1, Ordering::Relaxed)
}

impl Exception {
    fn rule(&self) -> Rule {
        match self {
            Self::Row(row) => Rule::of_row(row),
            Self::Wide(clause) => clause.rule.clone(),
        }
    }

    fn row(&self) -> Option<&SharedRow> {
        if let Self::Row(row) = self { Some(row) } else { None }
    }

    fn wide(&self) -> Option<&Clause> {
        if let Self::Wide(clause) = self { Some(clause) } else { None }
    }
}

impl Table {
    /// The table of the rows that `rules` allow. It lists them to count them.
    pub(crate) fn by_listing(
        name: Arc<str>,
        columns: Arc<[AttributeId]>,
        rules: Vec<Rule>,
    ) -> Self {
        let (base, hits) = Base::listed(columns.len(), rules);
        let clause =
            |(rule, hits): (&Rule, usize)| Clause { rule: rule.clone(), hits: hits.into() };
        let rules = base.rules().iter().zip(hits).map(clause).collect();
        Self::on(base, name, columns, Vec::new(), rules)
    }

    /// The same for any number of rows. A rule that those before it cover is left out.
    pub(crate) fn by_counting(
        name: Arc<str>,
        columns: Arc<[AttributeId]>,
        rules: &[Rule],
        budget: &mut Budget,
    ) -> Result<Self, TooIntricate> {
        let finder = Finder::new(rules, rules.len());
        let mut clauses = Vec::with_capacity(rules.len());
        for (place, rule) in rules.iter().enumerate() {
            let hits = overlap::count_outside(rule, &finder.meeting_before(rule, place), budget)?;
            if hits > BigUint::ZERO {
                clauses.push(Clause { rule: rule.clone(), hits });
            }
        }
        Ok(Self::of_program(name, columns, Vec::new(), clauses))
    }

    /// For a program whose hits are known. The oldest exception comes first.
    pub(crate) fn of_program(
        name: Arc<str>,
        columns: Arc<[AttributeId]>,
        exceptions: Vec<Exception>,
        rules: Vec<Clause>,
    ) -> Self {
        let clauses = exceptions.iter().filter_map(Exception::wide).chain(&rules);
        let base = Base::new(columns.len(), clauses.map(|clause| clause.rule.clone()).collect());
        Self::on(base, name, columns, exceptions, rules)
    }

    fn on(
        base: Base,
        name: Arc<str>,
        columns: Arc<[AttributeId]>,
        exceptions: Vec<Exception>,
        rules: Vec<Clause>,
    ) -> Self {
        let step = new_step();
        let mut table = Self {
            name,
            kind: TableKind::Legal,
            columns,
            excepted: exceptions.iter().filter_map(Exception::row).cloned().collect(),
            exceptions: exceptions.into_iter().collect(),
            rules: rules.into(),
            base: Arc::new(base),
            cut: imbl::HashSet::new(),
            row_count: BigUint::ZERO,
            saved: BigUint::ZERO,
            in_rules: Arc::default(),
            compact: None,
            listed: Arc::new([]),
            joined: OnceLock::new(),
            baseline: Baseline::default(),
            revised: false,
            descent: Descent { defined: step, rewritten: step, changed: step },
        };
        table.recount();
        table
    }

    /// The same program, with its columns in another order.
    pub(crate) fn reordered(&self, columns: &[AttributeId]) -> Self {
        if *self.columns == *columns {
            return self.clone();
        }
        let place = |id| self.columns.iter().position(|own| own == id).expect("it is a column");
        let places: Vec<usize> = columns.iter().map(place).collect();
        let clause = |clause: &Clause| Clause {
            rule: clause.rule.select(&places),
            hits: clause.hits.clone(),
        };
        let exception = |exception: &Exception| match exception {
            Exception::Row(row) => Exception::Row(places.iter().map(|place| row[*place]).collect()),
            Exception::Wide(wide) => Exception::Wide(clause(wide).into()),
        };
        let exceptions = self.exceptions.iter().map(exception).collect();
        self.with_program(columns.into(), exceptions, self.rules.iter().map(clause).collect())
    }

    /// The same program, with its exceptions as its first rules.
    pub(crate) fn without_exceptions(&self) -> Self {
        let clause = |exception: &Exception| match exception {
            Exception::Row(row) => Clause { rule: Rule::of_row(row), hits: 1u8.into() },
            Exception::Wide(clause) => Clause::clone(clause),
        };
        let rules = self.exceptions.iter().rev().map(clause).chain(self.rules.iter().cloned());
        self.with_program(self.columns.clone(), Vec::new(), rules.collect())
    }

    /// A table of its name and kind that has no rows.
    pub(crate) fn emptied(&self) -> Self {
        Self::empty(self.name.clone(), self.kind, self.columns.clone())
    }

    pub(crate) fn empty(name: Arc<str>, kind: TableKind, columns: Arc<[AttributeId]>) -> Self {
        Self { kind, ..Self::of_program(name, columns, Vec::new(), Vec::new()) }
    }

    fn with_program(
        &self,
        columns: Arc<[AttributeId]>,
        exceptions: Vec<Exception>,
        rules: Vec<Clause>,
    ) -> Self {
        Self { kind: self.kind, ..Self::of_program(self.name.clone(), columns, exceptions, rules) }
    }

    pub fn kind(&self) -> TableKind {
        self.kind
    }

    /// Its clauses, narrowed to these values in some columns.
    pub(crate) fn lines_within(&self, sets: &[(usize, ValueSet)]) -> Given {
        let narrowed = |rule: &Rule| {
            let meets = sets.iter().all(|(column, set)| rule[*column].meets(set));
            let narrow = |rule: Rule, (column, set): &(usize, ValueSet)| {
                rule.with(*column, rule[*column].intersection(set))
            };
            meets.then(|| sets.iter().fold(rule.clone(), narrow))
        };
        let wide = self.exceptions.iter().filter_map(|exception| Some(&exception.wide()?.rule));
        let mut lines =
            Given::of_rules(self.columns.len(), self.rules().chain(wide).filter_map(narrowed));
        let is_within =
            |row: &&[ValueId]| sets.iter().all(|(column, set)| set.contains(row[*column]));
        lines.cells.extend(self.plain_exceptions().rev().filter(is_within).flatten());
        lines
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn columns(&self) -> &[AttributeId] {
        &self.columns
    }

    /// Whether these are its columns, in any order.
    pub fn has_columns(&self, columns: &[AttributeId]) -> bool {
        self.columns.len() == columns.len() && columns.iter().all(|id| self.columns.contains(id))
    }

    /// The number of its rows.
    pub fn row_count(&self) -> &BigUint {
        &self.row_count
    }

    /// Its exceptions and its rules.
    pub fn clause_count(&self) -> usize {
        self.exceptions.len() + self.rules.len()
    }

    pub fn is_empty(&self) -> bool {
        self.clause_count() == 0
    }

    #[inline]
    pub fn contains(&self, row: &[ValueId]) -> bool {
        self.base.allows(row) && !self.is_cut(row)
            || !self.excepted.is_empty() && self.excepted.contains(row)
    }

    #[inline]
    fn is_cut(&self, row: &[ValueId]) -> bool {
        !self.cut.is_empty() && self.cut.contains(row)
    }

    /// Builds its index now, which otherwise some later call would have to wait for.
    pub fn index(&self) {
        self.base.index();
    }

    /// Whether listing its rows takes time and memory in proportion to its program.
    pub fn is_listable(&self) -> bool {
        self.base.is_listable()
    }

    /// Lists all rows, so first look at how many they are.
    pub fn rows(&self) -> impl Iterator<Item = &[ValueId]> {
        self.base.rows().iter().filter(|row| !self.is_cut(row)).chain(self.plain_exceptions())
    }

    /// The same as a set.
    pub(crate) fn row_set(&self) -> Cow<'_, Rows> {
        if !self.cut.is_empty() {
            return Cow::Owned(Rows::collect(self.columns.len(), self.rows()));
        }
        let mut rows = Cow::Borrowed(self.base.rows());
        for row in self.plain_exceptions() {
            rows.to_mut().insert(row);
        }
        rows
    }

    /// Whether the rules of a table that was made by listing allow all of these rows.
    pub(crate) fn has_in_rules(&self, rows: &Rows) -> bool {
        self.base.rows().numbers(rows.cells()).iter().all(Option::is_some)
    }

    /// The exceptions in the order in which they are tried: the newest first.
    pub fn exceptions(&self) -> impl DoubleEndedIterator<Item = Rule> + ExactSizeIterator {
        self.exceptions.iter().rev().map(Exception::rule)
    }

    fn plain_exceptions(&self) -> impl DoubleEndedIterator<Item = &[ValueId]> {
        self.exceptions.iter().rev().filter_map(Exception::row).map(|row| &**row)
    }

    pub fn rules(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.rules.iter().map(|clause| &clause.rule)
    }

    /// The whole program: the exceptions, then the rules.
    pub fn program(&self) -> impl Iterator<Item = Rule> {
        self.exceptions().chain(self.rules().cloned())
    }

    /// The exceptions, oldest first, and the rules, with their hits.
    pub(crate) fn parts(&self) -> (impl Iterator<Item = &Exception>, &[Clause]) {
        (self.exceptions.iter(), &self.rules)
    }

    /// Rules for exactly its rows, in no order. Many exceptions are joined into fewer rules.
    pub(crate) fn joined_rules(&self) -> &Arc<[Rule]> {
        self.joined.get_or_init(|| {
            self.rules().cloned().chain(Self::join(self.exceptions().rev().collect())).collect()
        })
    }

    pub(crate) fn join(exceptions: Vec<Rule>) -> Vec<Rule> {
        if exceptions.len() > FEW_EXCEPTIONS { filter::conjunctive(exceptions) } else { exceptions }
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
        if self.revised { self.clause_count().min(1) } else { self.baseline.lower_bound }
    }

    pub(crate) fn tally(&self, combinations: &BigUint) -> Tally {
        Tally::new(self.clause_count(), combinations, &self.row_count, &self.saved)
    }

    /// Works out all that follows from the program.
    fn recount(&mut self) {
        // Each clause is spared for all rows that those before it have matched.
        let one = BigUint::from(1u8);
        let of_exceptions =
            self.exceptions.iter().rev().map(|e| e.wide().map_or(&one, |wide| &wide.hits));
        self.row_count = BigUint::ZERO;
        self.saved = BigUint::ZERO;
        for hits in of_exceptions {
            self.saved += &self.row_count;
            self.row_count += hits;
        }
        let mut in_rules = RuleCounts::default();
        for clause in self.rules.iter() {
            in_rules.saved += &in_rules.rows;
            in_rules.rows += &clause.hits;
        }
        self.saved += &self.row_count * self.rules.len() + &in_rules.saved;
        self.row_count += &in_rules.rows;
        self.in_rules = Arc::new(in_rules);
        let in_rows = sets::listed(self.columns.len(), self.plain_exceptions());
        let wide: Vec<&Clause> = self.exceptions.iter().filter_map(Exception::wide).collect();
        let listed = |(column, of_rows)| {
            let clauses = self.rules.iter().chain(wide.iter().copied());
            ValueSet::union_of(clauses.map(|clause| &clause.rule[column]).chain([of_rows]))
        };
        self.listed = in_rows.iter().enumerate().map(listed).collect();
    }
}
