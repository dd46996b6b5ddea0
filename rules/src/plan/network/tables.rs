//! The constraints that list rules.
//!
//! It works on rules and not on rows, so a table of 50,000 rows may weigh ten.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Listed, Network, NetworkMark, Reason, RuleBook};
use crate::sets::Lists;
use crate::{AttributeId, ValueSet};

/// So many rules trace no curve.
pub const FEW_RULES: usize = 32;

/// Ranges of the arena.
#[derive(Clone)]
struct TableState {
    /// The rules that the domains still meet.
    live: Range<usize>,
    /// The columns that the table still restricts. None means that it always holds.
    scope: Range<usize>,
    /// The [`bit`] of each of those.
    bits: u64,
}

/// Past 64 columns, several share one.
#[inline]
fn bit(column: u32) -> u64 {
    1 << (column % 64)
}

#[derive(Clone, Copy)]
pub(super) struct TablesMark {
    states: usize,
    arena: usize,
}

pub(super) struct Tables<'a> {
    book: &'a RuleBook,
    /// Each after its place among the constraints that the network was made of.
    sources: Vec<(u32, &'a Listed)>,
    /// By variable: the tables that have it, each with its column.
    occurrences: Lists<(u32, u32)>,
    /// Whether each column has a [`bit`] of its own.
    is_narrow: bool,
    states: Vec<TableState>,
    arena: Vec<u32>,
    old_states: Vec<(u32, TableState)>,
    queue: Vec<u32>,
    /// By table, a [`bit`] for each column that was narrowed since it was revised. It is queued if it has some.
    narrowed: Vec<u64>,
}

impl<'a> Tables<'a> {
    /// All wait to be revised, the last one first.
    pub fn new(book: &'a RuleBook, sources: Vec<(u32, &'a Listed)>, variables: usize) -> Self {
        let mut occurrences = Vec::new();
        let mut states = Vec::with_capacity(sources.len());
        let mut arena = Vec::new();
        for (table, (_, listed)) in (0..).zip(&sources) {
            occurrences.extend(
                (0..).zip(listed.columns.iter()).map(|(column, id)| (id.0, (table, column))),
            );
            let start = arena.len();
            arena.extend_from_slice(&listed.rules);
            let middle = arena.len();
            arena.extend(0..listed.columns.len() as u32);
            states.push(TableState {
                live: start..middle,
                scope: middle..arena.len(),
                bits: u64::MAX,
            });
        }
        Self {
            book,
            occurrences: Lists::of(variables, occurrences.iter().copied()),
            is_narrow: sources.iter().all(|(_, listed)| listed.columns.len() <= 64),
            states,
            arena,
            old_states: Vec::new(),
            queue: (0..sources.len() as u32).collect(),
            narrowed: vec![u64::MAX; sources.len()],
            sources,
        }
    }

    pub fn into_sources(self) -> (&'a RuleBook, Vec<(u32, &'a Listed)>) {
        (self.book, self.sources)
    }

    pub fn origin(&self, table: u32) -> u32 {
        self.sources[table as usize].0
    }

    pub fn mark(&self) -> TablesMark {
        TablesMark { states: self.old_states.len(), arena: self.arena.len() }
    }

    pub fn undo(&mut self, TablesMark { states, arena }: TablesMark) {
        for (table, state) in self.old_states.drain(states..).rev() {
            self.states[table as usize] = state;
        }
        self.arena.truncate(arena);
    }

    /// Lets the tables that restrict a variable wait to be revised.
    #[inline]
    pub fn wake(&mut self, variable: AttributeId) {
        for place in 0..self.occurrences[variable.0].len() {
            let (table, column) = self.occurrences[variable.0][place];
            if self.restricts(table, column) {
                self.enqueue(table, bit(column));
            }
        }
    }

    #[inline]
    fn enqueue(&mut self, table: u32, columns: u64) {
        if self.narrowed[table as usize] == 0 {
            self.queue.push(table);
        }
        self.narrowed[table as usize] |= columns;
    }

    #[inline]
    fn restricts(&self, table: u32, column: u32) -> bool {
        let has_bit = self.states[table as usize].bits & bit(column) != 0;
        has_bit && (self.is_narrow || self.columns(table).contains(&column))
    }

    /// It counts as waiting until it has been revised, so it does not wake itself.
    pub fn next_waiting(&mut self) -> Option<u32> {
        self.queue.pop()
    }

    pub fn clear_queue(&mut self) {
        self.queue.drain(..).for_each(|table| self.narrowed[table as usize] = 0);
    }

    #[inline]
    fn columns(&self, table: u32) -> &[u32] {
        &self.arena[self.states[table as usize].scope.clone()]
    }

    /// The arena has its live rules from `start` on, and its columns from `middle` to the end.
    fn set_state(&mut self, table: u32, start: usize, middle: usize) {
        let bits = self.arena[middle..].iter().fold(0, |bits, column| bits | bit(*column));
        self.replace_state(
            table,
            TableState { live: start..middle, scope: middle..self.arena.len(), bits },
        );
    }

    fn replace_state(&mut self, table: u32, state: TableState) {
        let old = std::mem::replace(&mut self.states[table as usize], state);
        self.old_states.push((table, old));
    }
}

impl<'a> Network<'a> {
    pub fn table_count(&self) -> usize {
        self.tables.sources.len()
    }

    fn listed(&self, table: u32) -> &'a Listed {
        self.tables.sources[table as usize].1
    }

    pub fn is_vast(&self, table: u32) -> bool {
        self.listed(table).is_vast
    }

    pub fn forbids(&self, table: u32) -> bool {
        self.listed(table).forbids
    }

    pub(super) fn all_columns(&self, table: u32) -> &'a [AttributeId] {
        &self.listed(table).columns
    }

    /// The attributes along which its live rules still trace a curve.
    pub fn curved(&self, table: u32) -> SmallVec<[AttributeId; 4]> {
        let all = &self.listed(table).curved;
        if all.is_empty() || self.live(table).len() <= FEW_RULES {
            return SmallVec::new();
        }
        let left: SmallVec<_> = self.scope(table).filter(|id| all.contains(id)).collect();
        if left.len() > 1 { left } else { SmallVec::new() }
    }

    pub fn has_curves(&self) -> bool {
        self.tables.sources.iter().any(|(_, listed)| !listed.curved.is_empty())
    }

    pub fn live(&self, table: u32) -> &[u32] {
        &self.tables.arena[self.tables.states[table as usize].live.clone()]
    }

    /// The columns of its scope.
    pub fn columns(&self, table: u32) -> &[u32] {
        self.tables.columns(table)
    }

    /// The attributes that a table still restricts.
    #[inline]
    pub fn scope(&self, table: u32) -> impl Iterator<Item = AttributeId> {
        let columns = self.all_columns(table);
        self.columns(table).iter().map(|column| columns[*column as usize])
    }

    /// The tables that still restrict a variable, each with its column.
    #[inline]
    pub fn restricting(&self, variable: AttributeId) -> impl Iterator<Item = (u32, u32)> {
        let occurrences = self.tables.occurrences[variable.0].iter().copied();
        occurrences.filter(|(table, column)| self.tables.restricts(*table, *column))
    }

    /// Whether some table has a variable, though it may have nothing left to say of it.
    pub fn is_in_table(&self, variable: AttributeId) -> bool {
        !self.tables.occurrences[variable.0].is_empty()
    }

    /// Those that are not ignored.
    pub fn tables_with(&self, variable: AttributeId) -> impl Iterator<Item = u32> {
        let tables = self.tables.occurrences[variable.0].iter().map(|(table, _)| *table);
        tables.filter(|table| !self.is_ignored(Reason::Table(*table)))
    }

    /// The tables that have been revised, each with the scope that it had before. The first of each is that at the mark.
    pub fn revised_since(
        &self,
        mark: NetworkMark,
    ) -> impl Iterator<Item = (u32, impl Iterator<Item = AttributeId>)> {
        self.tables.old_states[mark.tables.states..].iter().map(|(table, old)| {
            let columns = self.all_columns(*table);
            (
                *table,
                self.tables.arena[old.scope.clone()].iter().map(|column| columns[*column as usize]),
            )
        })
    }

    /// The places in a table's scope at which a rule does not allow the whole domain.
    pub fn restricted_by(&self, table: u32, rule: u32) -> impl Iterator<Item = usize> {
        let sets = &self.tables.book[rule as usize].1;
        let scope = self.columns(table).iter().zip(self.scope(table)).enumerate();
        scope
            .filter(move |(_, (column, id))| !self.domain(*id).is_subset(&sets[**column as usize]))
            .map(|(place, _)| place)
    }

    pub fn condition(&self, rule: u32, column: u32) -> &'a ValueSet {
        &self.tables.book[rule as usize].1[column as usize]
    }

    /// Leaves a table only these rules. Follow it with [`narrow`](Self::narrow).
    pub fn keep(&mut self, table: u32, rules: impl Iterator<Item = u32>) {
        let tables = &mut self.tables;
        let start = tables.arena.len();
        tables.arena.extend(rules);
        let old = tables.states[table as usize].clone();
        tables.replace_state(table, TableState { live: start..tables.arena.len(), ..old });
    }

    /// The same, where these attributes are settled and no longer count.
    pub fn settle(
        &mut self,
        table: u32,
        rules: impl Iterator<Item = u32>,
        settled: &[AttributeId],
    ) {
        let attributes = self.all_columns(table);
        let is_open = |column: &u32| !settled.contains(&attributes[*column as usize]);
        let columns: SmallVec<[u32; 16]> =
            self.columns(table).iter().copied().filter(is_open).collect();
        let tables = &mut self.tables;
        let start = tables.arena.len();
        tables.arena.extend(rules);
        let middle = tables.arena.len();
        tables.arena.extend(columns);
        tables.set_state(table, start, middle);
        tables.enqueue(table, u64::MAX);
    }

    pub(super) fn revise(&mut self, table: u32) -> Result<(), Reason> {
        let holds = match self.forbids(table) {
            _ if self.is_ignored(Reason::Table(table)) => true,
            true => self.revise_prohibition(table),
            false => self.revise_legal(table),
        };
        self.tables.narrowed[table as usize] = 0;
        if holds { Ok(()) } else { Err(Reason::Table(table)) }
    }

    fn revise_prohibition(&mut self, table: u32) -> bool {
        let book = self.tables.book;
        let attributes = self.all_columns(table);
        let scope: SmallVec<[usize; 16]> =
            self.columns(table).iter().map(|c| *c as usize).collect();
        let old = self.tables.states[table as usize].live.clone();
        let start = self.tables.arena.len();
        self.steps += old.len() as u64;

        let mut is_restricted: SmallVec<[bool; 128]> = smallvec::smallvec![false; attributes.len()];
        let mut has_narrowed = false;
        for place in old {
            // 1. A rule that the domains miss forbids nothing any more.
            let number = self.tables.arena[place];
            let rule = &book[number as usize].1;
            if !scope.iter().all(|c| rule[*c].meets(self.domain(attributes[*c]))) {
                continue;
            }
            self.steps += scope.len() as u64;

            // 2. A variant must leave the rule in some column. If only one is left for that, it does so there.
            let exits =
                scope.iter().copied().filter(|c| !self.domain(attributes[*c]).is_subset(&rule[*c]));
            let exits: SmallVec<[usize; 16]> = exits.collect();
            match exits[..] {
                [] => return false,
                [only] => {
                    self.narrow_for(
                        Reason::Table(table),
                        attributes[only],
                        self.domain(attributes[only]).difference(&rule[only]),
                    );
                    has_narrowed = true;
                }
                _ => {
                    self.tables.arena.push(number);
                    exits.iter().for_each(|column| is_restricted[*column] = true);
                }
            }
        }

        // 3. A narrower domain may bear on the rules that came before.
        let middle = self.tables.arena.len();
        self.tables.arena.extend(
            scope.iter().filter(|column| is_restricted[**column]).map(|column| *column as u32),
        );
        self.tables.set_state(table, start, middle);
        !has_narrowed || self.revise_prohibition(table)
    }

    fn revise_legal(&mut self, table: u32) -> bool {
        let book = self.tables.book;
        let attributes = self.all_columns(table);
        let mut scope: SmallVec<[usize; 16]> =
            self.columns(table).iter().map(|c| *c as usize).collect();
        let old = self.tables.states[table as usize].live.clone();
        let start = self.tables.arena.len();
        self.steps += (old.len() * scope.len()) as u64;

        // 1. Keep the rules that the domains still meet.
        let is_narrowed =
            |column: &usize| self.tables.narrowed[table as usize] & bit(*column as u32) != 0;
        let narrowed = scope.iter().copied().filter(is_narrowed);
        let narrowed: SmallVec<[_; 4]> =
            narrowed.map(|column| (column, &self.domains[attributes[column].index()])).collect();
        let mut rules: SmallVec<[&[ValueSet]; 32]> = SmallVec::new();
        for place in old {
            let number = self.tables.arena[place];
            let rule = &book[number as usize].1;
            if narrowed.iter().all(|(column, domain)| rule[*column].meets(domain)) {
                self.tables.arena.push(number);
                rules.push(rule);
            }
        }
        drop(narrowed);
        if rules.is_empty() {
            return false;
        }

        // 2. Narrow each domain to what those rules allow. By the frame filter, a column stays in
        // scope only while some rule restricts it.
        scope.retain(|column| {
            let conditions = rules.iter().map(|rule| &rule[*column]);
            let attribute = attributes[*column];
            if self.domain(attribute).len() == 1 {
                return false;
            }
            let supported = ValueSet::union_of(conditions.clone());
            if !self.domain(attribute).is_subset(&supported) {
                self.narrow_for(
                    Reason::Table(table),
                    attribute,
                    self.domain(attribute).intersection(&supported),
                );
            }
            !conditions.into_iter().all(|condition| self.domain(attribute).is_subset(condition))
        });

        // 3. If the rules allow all that is left, the table is done with.
        let domains = || -> SmallVec<[_; 16]> {
            scope.iter().map(|c| (*c, self.domain(attributes[*c]).clone())).collect()
        };
        let middle = self.tables.arena.len();
        if scope.len() > 1 && !fills(&rules, &mut domains(), &mut 64) {
            self.tables.arena.extend(scope.iter().map(|column| *column as u32));
        }
        self.tables.set_state(table, start, middle);
        true
    }
}

/// Whether the rules, which all meet the domains, allow every combination of them. When `splits`
/// run out it says no, which only makes the graph larger.
fn fills(rules: &[&[ValueSet]], domains: &mut [(usize, ValueSet)], splits: &mut u32) -> bool {
    let share = |rule: &[ValueSet]| -> f64 {
        let shares = domains
            .iter()
            .map(|(c, domain)| rule[*c].count_in(domain) as f64 / domain.len() as f64);
        shares.product()
    };
    // Rules that are too small together cannot fill the domains.
    let mut total = 0.0;
    let mut largest = (0.0, &[][..]);
    for rule in rules {
        let share = share(rule);
        total += share;
        if share > largest.0 {
            largest = (share, rule);
        }
    }
    if total < 0.999_999 || *splits == 0 {
        return false;
    }
    let Some(place) = domains.iter().position(|(c, domain)| !domain.is_subset(&largest.1[*c]))
    else {
        return true;
    };
    // Split along the largest rule, and fill both halves.
    *splits -= 1;
    let (column, whole) = domains[place].clone();
    let halves = [whole.difference(&largest.1[column]), whole.intersection(&largest.1[column])];
    let is_full = halves.into_iter().all(|half| {
        let rules: SmallVec<[_; 32]> =
            rules.iter().copied().filter(|rule| rule[column].meets(&half)).collect();
        domains[place].1 = half;
        fills(&rules, domains, splits)
    });
    domains[place].1 = whole;
    is_full
}
