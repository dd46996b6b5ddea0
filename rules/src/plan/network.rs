//! The restrictions as constraints on the domains, with propagation and a way back.
//!
//! It works on rules and not on rows, so a table of 50,000 rows may weigh ten.

use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::{AttributeId, Rule, ValueSet};

/// So many rules trace no curve.
pub const FEW_RULES: usize = 32;

/// Every rule that a planner has seen, with its columns. A rule's place here stands for its
/// content, so what was solved for some rules stays true whatever happens to their tables.
pub type RuleBook = IndexSet<(Arc<[AttributeId]>, Rule), RandomState>;

#[derive(Clone)]
pub struct Constraint {
    pub columns: Arc<[AttributeId]>,
    /// Places in the rule book.
    pub rules: Arc<[u32]>,
    /// Whether they stand for too many rows to list, so that a careless plan has no bound.
    pub is_vast: bool,
    /// Whether they say what is not allowed.
    pub forbids: bool,
    /// The attributes along which its rules trace a curve, as those of arithmetic do. They are none, or several.
    pub curved: Arc<[AttributeId]>,
}

impl Constraint {
    /// The one that allows all but what its rules match.
    pub fn forbidding(self) -> Self {
        Self { forbids: true, is_vast: false, ..self }
    }
}

/// Ranges of the arena.
#[derive(Clone)]
struct ConstraintState {
    /// The rules that the domains still meet.
    live: Range<usize>,
    /// The columns that the constraint still restricts. None means that it always holds.
    scope: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct NetworkMark {
    domains: usize,
    states: usize,
    arena: usize,
}

pub struct Network<'a> {
    book: &'a RuleBook,
    constraints: &'a [Constraint],
    /// By attribute: the constraints that have it, each with its column.
    occurrences: Vec<SmallVec<[(u32, u32); 4]>>,
    domains: Vec<ValueSet>,
    states: Vec<ConstraintState>,
    arena: Vec<u32>,
    old_domains: Vec<(AttributeId, ValueSet)>,
    old_states: Vec<(u32, ConstraintState)>,
    queue: Vec<u32>,
    is_queued: Vec<bool>,
    /// For each constraint, whether it has ever narrowed a domain or failed.
    pub has_acted: Vec<bool>,
    /// The conditions looked at so far.
    pub steps: u64,
}

impl<'a> Network<'a> {
    /// Every constraint waits for the first [`propagate`](Self::propagate), the last one first.
    pub fn new(book: &'a RuleBook, constraints: &'a [Constraint], domains: Vec<ValueSet>) -> Self {
        let mut occurrences = vec![SmallVec::new(); domains.len()];
        let mut states = Vec::with_capacity(constraints.len());
        let mut arena = Vec::new();
        for (number, constraint) in (0..).zip(constraints) {
            for (column, attribute) in (0..).zip(constraint.columns.iter()) {
                occurrences[attribute.index()].push((number, column));
            }
            let start = arena.len();
            arena.extend_from_slice(&constraint.rules);
            let middle = arena.len();
            arena.extend(0..constraint.columns.len() as u32);
            states.push(ConstraintState { live: start..middle, scope: middle..arena.len() });
        }
        Self {
            book,
            constraints,
            occurrences,
            domains,
            states,
            arena,
            old_domains: Vec::new(),
            old_states: Vec::new(),
            queue: (0..constraints.len() as u32).collect(),
            is_queued: vec![true; constraints.len()],
            has_acted: vec![false; constraints.len()],
            steps: 0,
        }
    }

    pub fn attribute_count(&self) -> usize {
        self.domains.len()
    }

    pub fn is_vast(&self, constraint: u32) -> bool {
        self.constraints[constraint as usize].is_vast
    }

    pub fn forbids(&self, constraint: u32) -> bool {
        self.constraints[constraint as usize].forbids
    }

    /// The attributes along which its live rules still trace a curve.
    pub fn curved(&self, constraint: u32) -> SmallVec<[AttributeId; 4]> {
        let all = &self.constraints[constraint as usize].curved;
        if all.is_empty() || self.live(constraint).len() <= FEW_RULES {
            return SmallVec::new();
        }
        let left: SmallVec<_> = self.scope(constraint).filter(|id| all.contains(id)).collect();
        if left.len() > 1 { left } else { SmallVec::new() }
    }

    pub fn has_curves(&self) -> bool {
        self.constraints.iter().any(|constraint| !constraint.curved.is_empty())
    }

    pub fn domain(&self, attribute: AttributeId) -> &ValueSet {
        &self.domains[attribute.index()]
    }

    pub fn live(&self, constraint: u32) -> &[u32] {
        &self.arena[self.states[constraint as usize].live.clone()]
    }

    /// The attributes that a constraint still restricts.
    pub fn scope(&self, constraint: u32) -> impl Iterator<Item = AttributeId> {
        let columns = &self.constraints[constraint as usize].columns;
        self.columns(constraint).iter().map(|column| columns[*column as usize])
    }

    /// The constraints that still restrict an attribute, each with its column.
    pub fn restricting(&self, attribute: AttributeId) -> impl Iterator<Item = (u32, u32)> {
        let occurrences = self.occurrences[attribute.index()].iter().copied();
        occurrences.filter(|(constraint, column)| self.columns(*constraint).contains(column))
    }

    /// The places in a constraint's scope at which a rule does not allow the whole domain.
    pub fn restricted_by(&self, constraint: u32, rule: u32) -> impl Iterator<Item = usize> {
        let sets = &self.book[rule as usize].1;
        let scope = self.columns(constraint).iter().zip(self.scope(constraint)).enumerate();
        scope
            .filter(move |(_, (column, id))| !self.domain(*id).is_subset(&sets[**column as usize]))
            .map(|(place, _)| place)
    }

    pub fn condition(&self, rule: u32, column: u32) -> &'a ValueSet {
        &self.book[rule as usize].1[column as usize]
    }

    pub fn mark(&self) -> NetworkMark {
        NetworkMark {
            domains: self.old_domains.len(),
            states: self.old_states.len(),
            arena: self.arena.len(),
        }
    }

    pub fn undo(&mut self, NetworkMark { domains, states, arena }: NetworkMark) {
        for (attribute, domain) in self.old_domains.drain(domains..).rev() {
            self.domains[attribute.index()] = domain;
        }
        for (constraint, state) in self.old_states.drain(states..).rev() {
            self.states[constraint as usize] = state;
        }
        self.arena.truncate(arena);
    }

    /// Leaves a constraint only these rules. Follow it with [`narrow`](Self::narrow).
    pub fn keep(&mut self, constraint: u32, rules: impl Iterator<Item = u32>) {
        let start = self.arena.len();
        self.arena.extend(rules);
        let scope = self.states[constraint as usize].scope.clone();
        self.set_state(constraint, ConstraintState { live: start..self.arena.len(), scope });
    }

    /// The same, where these attributes are settled and no longer count.
    pub fn settle(
        &mut self,
        constraint: u32,
        rules: impl Iterator<Item = u32>,
        settled: &[AttributeId],
    ) {
        let attributes = &self.constraints[constraint as usize].columns;
        let is_open = |column: &u32| !settled.contains(&attributes[*column as usize]);
        let columns: SmallVec<[u32; 16]> =
            self.columns(constraint).iter().copied().filter(is_open).collect();
        let start = self.arena.len();
        self.arena.extend(rules);
        let middle = self.arena.len();
        self.arena.extend(columns);
        self.set_state(
            constraint,
            ConstraintState { live: start..middle, scope: middle..self.arena.len() },
        );
        if !self.is_queued[constraint as usize] {
            self.is_queued[constraint as usize] = true;
            self.queue.push(constraint);
        }
    }

    pub fn narrow(&mut self, attribute: AttributeId, domain: ValueSet) {
        let old = std::mem::replace(&mut self.domains[attribute.index()], domain);
        self.old_domains.push((attribute, old));
        for (constraint, column) in self.occurrences[attribute.index()].iter().copied() {
            if !self.is_queued[constraint as usize] && self.columns(constraint).contains(&column) {
                self.is_queued[constraint as usize] = true;
                self.queue.push(constraint);
            }
        }
    }

    /// Narrows the domains as far as each constraint alone can. False if one runs out.
    pub fn propagate(&mut self) -> bool {
        let mut holds = true;
        while let Some(constraint) = self.queue.pop() {
            holds = holds
                && if self.forbids(constraint) {
                    self.revise_prohibition(constraint)
                } else {
                    self.revise(constraint)
                };
            self.is_queued[constraint as usize] = false;
        }
        holds
    }

    /// The columns of its scope.
    pub fn columns(&self, constraint: u32) -> &[u32] {
        &self.arena[self.states[constraint as usize].scope.clone()]
    }

    fn set_state(&mut self, constraint: u32, state: ConstraintState) {
        let old = std::mem::replace(&mut self.states[constraint as usize], state);
        self.old_states.push((constraint, old));
    }

    fn revise_prohibition(&mut self, constraint: u32) -> bool {
        let book = self.book;
        let attributes = &self.constraints[constraint as usize].columns;
        let scope: SmallVec<[usize; 16]> =
            self.columns(constraint).iter().map(|c| *c as usize).collect();
        let old = self.states[constraint as usize].live.clone();
        let start = self.arena.len();
        self.steps += old.len() as u64;

        let mut is_restricted: SmallVec<[bool; 128]> = smallvec::smallvec![false; attributes.len()];
        let mut has_narrowed = false;
        for place in old {
            // 1. A rule that the domains miss forbids nothing any more.
            let number = self.arena[place];
            let rule = &book[number as usize].1;
            if !scope.iter().all(|c| rule[*c].meets(self.domain(attributes[*c]))) {
                continue;
            }
            self.steps += scope.len() as u64;

            // 2. A variant must leave the rule in some column. If only one is left for that, it does so there.
            let exits =
                scope.iter().copied().filter(|c| !self.domain(attributes[*c]).is_subset(&rule[*c]));
            let exits: SmallVec<[usize; 16]> = exits.collect();
            self.has_acted[constraint as usize] |= exits.len() < 2;
            match exits[..] {
                [] => return false,
                [only] => {
                    self.narrow(
                        attributes[only],
                        self.domain(attributes[only]).difference(&rule[only]),
                    );
                    has_narrowed = true;
                }
                _ => {
                    self.arena.push(number);
                    exits.iter().for_each(|column| is_restricted[*column] = true);
                }
            }
        }

        // 3. A narrower domain may bear on the rules that came before.
        let middle = self.arena.len();
        self.arena.extend(
            scope.iter().filter(|column| is_restricted[**column]).map(|column| *column as u32),
        );
        self.set_state(
            constraint,
            ConstraintState { live: start..middle, scope: middle..self.arena.len() },
        );
        !has_narrowed || self.revise_prohibition(constraint)
    }

    fn revise(&mut self, constraint: u32) -> bool {
        let book = self.book;
        let attributes = &self.constraints[constraint as usize].columns;
        let mut scope: SmallVec<[usize; 16]> =
            self.columns(constraint).iter().map(|c| *c as usize).collect();
        let old = self.states[constraint as usize].live.clone();
        let start = self.arena.len();
        self.steps += (old.len() * scope.len()) as u64;

        // 1. Keep the rules that the domains still meet.
        let mut rules: SmallVec<[&[ValueSet]; 32]> = SmallVec::new();
        for place in old {
            let number = self.arena[place];
            let rule = &book[number as usize].1;
            if scope.iter().all(|c| rule[*c].meets(&self.domains[attributes[*c].index()])) {
                self.arena.push(number);
                rules.push(rule);
            }
        }
        if rules.is_empty() {
            self.has_acted[constraint as usize] = true;
            return false;
        }

        // 2. Narrow each domain to what those rules allow. By the frame filter, a column stays in
        // scope only while some rule restricts it.
        scope.retain(|column| {
            let conditions = rules.iter().map(|rule| &rule[*column]);
            let attribute = attributes[*column];
            let supported = ValueSet::union_of(conditions.clone());
            if !self.domain(attribute).is_subset(&supported) {
                self.has_acted[constraint as usize] = true;
                self.narrow(attribute, self.domain(attribute).intersection(&supported));
            }
            !conditions.into_iter().all(|condition| self.domain(attribute).is_subset(condition))
        });

        // 3. If the rules allow all that is left, the constraint is done with.
        let mut domains: SmallVec<[_; 16]> =
            scope.iter().map(|c| (*c, self.domain(attributes[*c]).clone())).collect();
        let middle = self.arena.len();
        if scope.len() > 1 && !fills(&rules, &mut domains, &mut 64) {
            self.arena.extend(scope.iter().map(|column| *column as u32));
        }
        self.set_state(
            constraint,
            ConstraintState { live: start..middle, scope: middle..self.arena.len() },
        );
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
