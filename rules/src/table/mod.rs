//! A table's rows and the program that allows exactly them, with its weak updates.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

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

/// The rows that one state of a table has more, and fewer, than another.
#[derive(Clone, Debug)]
pub struct Difference {
    pub added: Rows,
    pub withdrawn: Rows,
}

impl Difference {
    pub fn none(width: usize) -> Self {
        Self { added: Rows::new(width), withdrawn: Rows::new(width) }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.withdrawn.is_empty()
    }
}

/// Clones share their structure, so an added row costs the same in a table of any size.
#[derive(Clone, Debug)]
pub struct Table {
    name: Arc<str>,
    columns: Arc<[AttributeId]>,
    /// The rows of the rules as they were given, in the order of the first rule to match them.
    base: Arc<Rows>,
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
        let volume = rules.iter().fold(0, |sum: u64, rule| sum.saturating_add(rule.volume()));
        let mut base = Rows::with_capacity(columns.len(), volume.min(1 << 21) as usize);
        let mut clause = |rule: Rule| {
            let start = base.len() as u32;
            base.extend(|cells| rule.for_each_row(|row| cells.extend_from_slice(row)));
            let end = base.len() as u32;
            Clause { rule, owns: start..end, hits: end - start }
        };
        let clauses = rules.into_iter().map(&mut clause).collect();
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
        let in_rules = |number| self.cut.is_empty() || !self.cut.contains(&number);
        self.base.number(row).is_some_and(in_rules)
            || !self.excepted.is_empty() && self.excepted.contains(row)
    }

    pub fn rows(&self) -> impl Iterator<Item = &[ValueId]> {
        let kept = |(number, _): &(u32, _)| self.cut.is_empty() || !self.cut.contains(number);
        (0..).zip(self.base.iter()).filter(kept).map(|(_, row)| row).chain(self.exceptions())
    }

    /// Whether its rules, as they were given, allow all of these rows.
    pub(crate) fn has_in_rules(&self, rows: &Rows) -> bool {
        self.base.numbers(rows.cells()).iter().all(Option::is_some)
    }

    /// The exceptions in the order in which they are tried: the newest first.
    pub fn exceptions(&self) -> impl DoubleEndedIterator<Item = &[ValueId]> + ExactSizeIterator {
        self.exceptions.iter().rev().map(|row| &**row)
    }

    pub fn rules(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.clauses.iter().map(|clause| &clause.rule)
    }

    /// The whole program: the exceptions, then the rules.
    pub fn program(&self) -> impl Iterator<Item = Rule> {
        self.exceptions().map(Rule::of_row).chain(self.rules().cloned())
    }

    /// For each column, the values that some row has.
    pub fn listed(&self) -> &[ValueSet] {
        &self.listed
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

    /// Whether only weak updates lie between the two.
    pub(crate) fn is_kin(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base)
    }

    /// The rows added since `earlier`, from which it descends, if nothing else has changed.
    pub(crate) fn additions_since(
        &self,
        earlier: &Self,
    ) -> Option<impl DoubleEndedIterator<Item = &[ValueId]>> {
        let count = self.exceptions.len().checked_sub(earlier.exceptions.len())?;
        (self.grown_from == earlier.grown_from).then(|| self.exceptions().take(count))
    }

    /// What turns this table into `other`, which has the same columns and dictionaries.
    pub fn difference(&self, other: &Self) -> Difference {
        let width = self.columns.len();
        if let Some(added) = other.additions_since(self) {
            return Difference {
                added: Rows::collect(width, added.rev()),
                ..Difference::none(width)
            };
        }
        let only_in = |a: &Self, b: &Self| {
            let absent = |row: &&[ValueId]| !b.contains(row);
            if !a.is_kin(b) {
                let numbered = (0..).zip(a.base.iter()).zip(b.base.numbers(a.base.cells()));
                let doubtful = numbered.filter(|(_, theirs)| {
                    theirs.is_none_or(|number| !b.cut.is_empty() && b.cut.contains(&number))
                });
                let doubtful =
                    doubtful.filter(|((own, _), _)| !a.cut.contains(own)).map(|((_, row), _)| row);
                return Rows::collect(width, doubtful.chain(a.exceptions()).filter(absent));
            }
            let mut cut: Vec<_> = b.cut.iter().filter(|number| !a.cut.contains(*number)).collect();
            cut.sort_unstable();
            let cut = cut.into_iter().map(|number| a.base.get(*number as usize));
            Rows::collect(width, cut.chain(a.exceptions().rev()).filter(absent))
        };
        Difference { added: only_in(other, self), withdrawn: only_in(self, other) }
    }

    /// What turns this table into the rows in `cells`, which may repeat.
    pub(crate) fn difference_to(&self, cells: &[ValueId]) -> Difference {
        let width = self.columns.len();
        let mut is_cut = vec![false; self.base.len()];
        self.cut.iter().for_each(|number| is_cut[*number as usize] = true);
        let (mut stays, in_rules) = (is_cut.clone(), |number: &u32| !is_cut[*number as usize]);
        let mut others = Rows::new(width);
        for (row, number) in cells.chunks_exact(width).zip(self.base.numbers(cells)) {
            match number.filter(in_rules) {
                Some(number) => stays[number as usize] = true,
                None => _ = others.insert(row),
            }
        }
        let unseen = self.base.iter().zip(stays).filter(|(_, stays)| !stays).map(|(row, _)| row);
        let gone = unseen.chain(self.exceptions().filter(|row| !others.contains(row)));
        Difference {
            withdrawn: Rows::collect(width, gone),
            added: Rows::collect(width, others.iter().filter(|row| !self.excepted.contains(*row))),
        }
    }

    /// The weak update: cuts the withdrawn rows out, and puts each added one in front.
    pub(crate) fn revise(&mut self, change: &Difference) {
        if change.is_empty() {
            return;
        }
        if !change.withdrawn.is_empty() {
            self.withdraw(&change.withdrawn);
        }
        for row in change.added.iter() {
            if !self.contains(row) {
                let row = Row::from(row);
                self.excepted.insert(row.clone());
                self.exceptions.push_back(row);
            }
        }
        let listed = self.listed.iter().zip(change.added.listed());
        self.listed = listed.map(|(listed, added)| listed.union(&added)).collect();
        self.revised = true;
        self.stamp = new_stamp();
    }

    fn withdraw(&mut self, rows: &Rows) {
        let (exceptions, cut) = (self.excepted.len(), self.cut.len());
        for row in rows.iter() {
            if self.excepted.remove(row).is_none() {
                self.cut.extend(self.base.number(row));
            }
        }
        if self.excepted.len() < exceptions {
            let kept = self.exceptions.iter().filter(|row| !rows.contains(row));
            self.exceptions = kept.cloned().collect();
        }
        if self.cut.len() > cut {
            let mut clauses = Vec::with_capacity(self.clauses.len());
            self.clauses.iter().for_each(|clause| self.cut_clause(clause, rows, &mut clauses));
            self.clauses = clauses.into();
        }
        self.recount();
    }

    fn cut_clause(&self, clause: &Clause, rows: &Rows, pieces: &mut Vec<Clause>) {
        let (rule, volume) = (&clause.rule, clause.rule.volume());
        let mut holes: Vec<&[ValueId]> = Vec::new();
        if volume < rows.len() as u64 {
            let mut numbers = Vec::new();
            rule.for_each_row(|row| numbers.extend(rows.number(row)));
            numbers.sort_unstable();
            holes.extend(numbers.into_iter().map(|number| rows.get(number as usize)));
        } else {
            holes.extend(rows.iter().filter(|row| rule.allows(row)));
        }
        if holes.is_empty() {
            return pieces.push(clause.clone());
        }
        for rule in rule.without(&holes) {
            let mut hits = rule.volume() as u32;
            if u64::from(clause.hits) < volume {
                let owned = |number| clause.owns.contains(&number);
                hits = 0;
                rule.for_each_row(|row| {
                    hits += u32::from(self.base.number(row).is_some_and(owned))
                });
            }
            // A piece that earlier rules allow in full would only cost.
            if hits > 0 {
                pieces.push(Clause { rule, owns: clause.owns.clone(), hits });
            }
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
