//! The restrictions as constraints on the domains, with propagation, a way back, and the reason for each step.
//!
//! A variable is an attribute, or stands for several that [simplifying](super::compile) has merged.

mod proof;
mod quotas;
mod tables;

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use self::proof::Proof;
pub use self::quotas::{QuotaList, Quotas, Truth};
pub use self::tables::FEW_RULES;
use self::tables::{Tables, TablesMark};
use crate::{AttributeId, Quota, Rule, ValueSet};

/// Every rule that a planner has seen, with its columns. A rule's place here stands for its
/// content, so what was solved for some rules stays true whatever happens to their tables.
pub type RuleBook = IndexSet<(Arc<[AttributeId]>, Rule), RandomState>;

#[derive(Clone)]
pub enum Constraint<'k> {
    Listed(Arc<Listed>),
    Quota(&'k Quota),
}

/// A table, or a piece of a formula that has several rules.
#[derive(Clone)]
pub struct Listed {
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

impl Constraint<'_> {
    pub fn scope(&self) -> &[AttributeId] {
        match self {
            Self::Listed(listed) => &listed.columns,
            Self::Quota(quota) => &quota.scope,
        }
    }
}

impl Listed {
    /// The one that allows all but what its rules match.
    pub fn forbidding(self) -> Self {
        Self { forbids: true, is_vast: false, ..self }
    }
}

/// What has narrowed a domain, or has failed.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Decision,
    Table(u32),
    Quota(u32),
}

struct Narrowing {
    variable: AttributeId,
    old: ValueSet,
    reason: Reason,
    /// The place in the trail of the variable's narrowing before this one.
    previous: Option<u32>,
    /// The last proof that has needed it.
    proof: u32,
}

#[derive(Clone, Copy)]
pub struct NetworkMark {
    trail: usize,
    tables: TablesMark,
    closed: usize,
}

pub struct Network<'a> {
    domains: Vec<ValueSet>,
    trail: Vec<Narrowing>,
    /// By variable, the place of its last narrowing.
    latest: Vec<Option<u32>>,
    tables: Tables<'a>,
    pub quotas: Quotas,
    /// The constraints that count for nothing, by their places among those that it was made of.
    pub ignored: std::ops::Range<u32>,
    proof: Option<Proof>,
    /// The conditions looked at so far.
    pub steps: u64,
}

impl<'a> Network<'a> {
    /// Every constraint waits for the first [`propagate`](Self::propagate).
    pub fn new(book: &'a RuleBook, constraints: &'a [Constraint], domains: Vec<ValueSet>) -> Self {
        let mut tables = Vec::new();
        let mut quotas = QuotaList::default();
        for (origin, constraint) in (0..).zip(constraints) {
            match constraint {
                Constraint::Listed(listed) => tables.push((origin, &**listed)),
                Constraint::Quota(quota) => quotas.push(origin, &quota.terms, quota.most),
            }
        }
        Self::of(book, tables, quotas, domains)
    }

    fn of(
        book: &'a RuleBook,
        tables: Vec<(u32, &'a Listed)>,
        quotas: QuotaList,
        domains: Vec<ValueSet>,
    ) -> Self {
        Self {
            trail: Vec::new(),
            latest: vec![None; domains.len()],
            tables: Tables::new(book, tables, domains.len()),
            quotas: Quotas::new(quotas, &domains),
            domains,
            ignored: 0..0,
            proof: None,
            steps: 0,
        }
    }

    /// A new one with the same tables, the present domains, more variables and other quotas.
    pub fn with_quotas(mut self, more: impl Iterator<Item = ValueSet>, quotas: QuotaList) -> Self {
        self.domains.extend(more);
        let (book, tables) = self.tables.into_sources();
        Self { steps: self.steps, ..Self::of(book, tables, quotas, self.domains) }
    }

    /// No constraint waits any more. Each will still act once one of its variables is narrowed.
    pub fn skip_first_propagation(&mut self) {
        self.tables.clear_queue();
        self.quotas.clear_queue();
    }

    pub fn variable_count(&self) -> usize {
        self.domains.len()
    }

    #[inline]
    pub fn domain(&self, variable: AttributeId) -> &ValueSet {
        &self.domains[variable.index()]
    }

    /// Whether some constraint still has a say in a variable.
    #[inline]
    pub fn is_restricted(&self, variable: AttributeId) -> bool {
        self.quotas.live_literals(variable).next().is_some()
            || self.restricting(variable).next().is_some()
    }

    pub fn mark(&self) -> NetworkMark {
        NetworkMark {
            trail: self.trail.len(),
            tables: self.tables.mark(),
            closed: self.quotas.mark(),
        }
    }

    pub fn undo(&mut self, mark: NetworkMark) {
        for Narrowing { variable, old, previous, .. } in self.trail.drain(mark.trail..).rev() {
            self.domains[variable.index()] = old;
            self.latest[variable.index()] = previous;
        }
        self.tables.undo(mark.tables);
        self.quotas.undo(mark.closed);
    }

    /// With repeats.
    pub fn narrowed_since(&self, mark: NetworkMark) -> impl Iterator<Item = AttributeId> {
        self.trail[mark.trail..].iter().map(|narrowing| narrowing.variable)
    }

    pub fn narrowed_count(&self, since: NetworkMark) -> usize {
        self.trail.len() - since.trail
    }

    pub fn narrowed_at(&self, since: NetworkMark, place: usize) -> AttributeId {
        self.trail[since.trail + place].variable
    }

    /// The literals that have become true or false.
    pub fn closed_since(&self, mark: NetworkMark) -> &[u32] {
        self.quotas.closed_since(mark.closed)
    }

    /// A decision.
    pub fn narrow(&mut self, variable: AttributeId, domain: ValueSet) {
        self.narrow_for(Reason::Decision, variable, domain);
    }

    #[inline]
    fn narrow_for(&mut self, reason: Reason, variable: AttributeId, domain: ValueSet) {
        self.steps += self.quotas.close(variable, &domain);
        self.tables.wake(variable);
        let old = std::mem::replace(&mut self.domains[variable.index()], domain);
        let previous = self.latest[variable.index()].replace(self.trail.len() as u32);
        self.trail.push(Narrowing { variable, old, reason, previous, proof: 0 });
    }

    /// Narrows the domains as far as each constraint alone can. False if one runs out.
    pub fn propagate(&mut self) -> bool {
        let Err(failed) = self.settle_all() else { return true };
        self.skip_first_propagation();
        if self.proof.is_some() {
            self.trace(vec![(failed, self.trail.len() as u32)]);
        }
        false
    }

    /// Quotas are far cheaper than tables, so they go first.
    fn settle_all(&mut self) -> Result<(), Reason> {
        loop {
            self.propagate_quotas()?;
            let Some(table) = self.tables.next_waiting() else { return Ok(()) };
            self.revise(table)?;
        }
    }

    /// The place of a constraint among those that the network was made of.
    fn origin(&self, reason: Reason) -> Option<u32> {
        match reason {
            Reason::Decision => None,
            Reason::Table(table) => Some(self.tables.origin(table)),
            Reason::Quota(quota) => Some(self.quotas.origin(quota)),
        }
    }

    pub fn ignores_quota(&self, quota: u32) -> bool {
        self.is_ignored(Reason::Quota(quota))
    }

    fn is_ignored(&self, reason: Reason) -> bool {
        !self.ignored.is_empty()
            && self.origin(reason).is_some_and(|origin| self.ignored.contains(&origin))
    }

    /// The constraints that have narrowed a domain.
    pub fn having_acted(&self) -> impl Iterator<Item = u32> {
        self.trail.iter().filter_map(|narrowing| self.origin(narrowing.reason))
    }
}
