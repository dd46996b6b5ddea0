//! Clauses and counts. Their terms become literals, each of which is true, false or open.
//!
//! Most have two terms, and those need no state: a pair is live while both its literals are open. The others
//! keep their sums. Watched literals would propagate faster, but not tell which constraints are still live.

use std::ops::Range;

use foldhash::HashMap;

use super::{Network, Reason};
use crate::model::{Term, Terms};
use crate::sets::Lists;
use crate::{AttributeId, ValueSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Truth {
    Open,
    True,
    False,
}

/// Quotas on their way into a network.
#[derive(Default)]
pub struct QuotaList {
    literals: Vec<(AttributeId, ValueSet)>,
    /// By variable, the numbers of its first two literals. Few have more, and those others are looked up by hash.
    first_two: Vec<[Option<u32>; 2]>,
    others: HashMap<(AttributeId, ValueSet), u32>,
    /// Each is a literal with its weight.
    terms: Vec<(u32, u32)>,
    quotas: Vec<Source>,
}

struct Source {
    origin: u32,
    terms: Range<u32>,
    most: u32,
}

#[derive(Clone, Copy)]
struct Sums {
    /// How much more weight may become true.
    slack: i32,
    /// The weight of the open terms.
    open: i32,
    heaviest: i32,
}

#[derive(Default)]
pub struct Quotas {
    /// Those of one variable follow each other.
    literals: Vec<(AttributeId, ValueSet)>,
    truths: Vec<Truth>,
    /// By variable, its first literal.
    firsts: Vec<u32>,
    terms: Vec<(u32, u32)>,
    sources: Vec<Source>,
    /// By quota. A pair's say that it is not live.
    sums: Vec<Sums>,
    /// By literal: those that must not be true with it, each with its quota.
    pairs: Lists<(u32, u32)>,
    /// By literal: the other quotas that have it, each with its weight.
    occurrences: Lists<(u32, u32)>,
    /// The literals that have become true or false. Those from `propagated` on have yet to act.
    closed: Vec<u32>,
    propagated: usize,
    /// The quotas that have yet to act for the first time.
    waiting: Vec<u32>,
}

impl QuotaList {
    #[inline]
    fn literal(&mut self, variable: AttributeId, values: &ValueSet) -> u32 {
        if self.first_two.len() <= variable.index() {
            self.first_two.resize(2 * variable.index() + 1, [None; 2]);
        }
        let next = self.literals.len() as u32;
        let mut slots = self.first_two[variable.index()].iter_mut();
        let literal = match slots
            .find(|slot| slot.is_none_or(|known| self.literals[known as usize].1 == *values))
        {
            Some(slot) => *slot.get_or_insert(next),
            None => *self.others.entry((variable, values.clone())).or_insert(next),
        };
        if literal == next {
            self.literals.push((variable, values.clone()));
        }
        literal
    }

    pub fn push(&mut self, origin: u32, terms: &[Term], most: u32) {
        let start = self.terms.len() as u32;
        for Term { attribute, values, weight } in terms {
            let literal = self.literal(*attribute, values);
            self.terms.push((literal, *weight));
        }
        self.quotas.push(Source { origin, terms: start..self.terms.len() as u32, most });
    }
}

#[inline]
fn truth(values: &ValueSet, domain: &ValueSet) -> Truth {
    if !domain.meets(values) {
        Truth::False
    } else if domain.is_subset(values) {
        Truth::True
    } else {
        Truth::Open
    }
}

impl Quotas {
    pub(super) fn new(list: QuotaList, domains: &[ValueSet]) -> Self {
        // 1. Number the literals by their variables.
        let QuotaList { literals: given, mut terms, quotas: sources, .. } = list;
        let owners = (0..).zip(&given).map(|(number, (variable, _))| (variable.0, number));
        let by_variable: Lists<u32> = Lists::of(domains.len(), owners);
        let mut numbers = vec![0; given.len()];
        let mut literals = Vec::with_capacity(given.len());
        let mut firsts = vec![0];
        for variable in 0..domains.len() as u32 {
            for old in &by_variable[variable] {
                numbers[*old as usize] = literals.len() as u32;
                literals.push(given[*old as usize].clone());
            }
            firsts.push(literals.len() as u32);
        }
        terms.iter_mut().for_each(|(literal, _)| *literal = numbers[*literal as usize]);
        let truths = literals
            .iter()
            .map(|(variable, values)| truth(values, &domains[variable.index()]))
            .collect();
        let mut quotas = Self { literals, truths, firsts, terms, sources, ..Self::default() };

        // 2. Tell the pairs from the others.
        let mut pairs = Vec::with_capacity(2 * quotas.sources.len());
        let mut occurrences = Vec::new();
        for quota in 0..quotas.sources.len() as u32 {
            let sums = quotas.first_sums(quota);
            match *quotas.terms(quota) {
                [(a, _), (b, _)]
                    if sums.heaviest <= sums.slack
                        && sums.slack < sums.open
                        && quotas.variable(a) != quotas.variable(b) =>
                {
                    pairs.extend([(a, (b, quota)), (b, (a, quota))]);
                    quotas.sums.push(Sums { slack: 0, open: 0, heaviest: 0 });
                }
                ref terms => {
                    occurrences
                        .extend(terms.iter().map(|(literal, weight)| (*literal, (quota, *weight))));
                    quotas.sums.push(sums);
                    quotas.waiting.extend((sums.slack < sums.heaviest).then_some(quota));
                }
            }
        }
        quotas.pairs = Lists::of(given.len(), pairs.iter().copied());
        quotas.occurrences = Lists::of(given.len(), occurrences.iter().copied());
        quotas
    }

    fn first_sums(&self, quota: u32) -> Sums {
        let mut sums =
            Sums { slack: self.sources[quota as usize].most as i32, open: 0, heaviest: 0 };
        for (literal, weight) in
            self.terms(quota).iter().map(|(literal, weight)| (*literal, *weight as i32))
        {
            match self.truth(literal) {
                Truth::True => sums.slack -= weight,
                Truth::Open => {
                    sums = Sums {
                        open: sums.open + weight,
                        heaviest: sums.heaviest.max(weight),
                        ..sums
                    }
                }
                Truth::False => {}
            }
        }
        sums
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    pub fn literal_count(&self) -> usize {
        self.literals.len()
    }

    pub(super) fn origin(&self, quota: u32) -> u32 {
        self.sources[quota as usize].origin
    }

    #[inline]
    pub fn truth(&self, literal: u32) -> Truth {
        self.truths[literal as usize]
    }

    #[inline]
    pub fn is_open(&self, literal: u32) -> bool {
        self.truth(literal) == Truth::Open
    }

    #[inline]
    pub fn variable(&self, literal: u32) -> AttributeId {
        self.literals[literal as usize].0
    }

    #[inline]
    pub fn values(&self, literal: u32) -> &ValueSet {
        &self.literals[literal as usize].1
    }

    #[inline]
    pub fn literals(&self, variable: AttributeId) -> Range<u32> {
        self.firsts[variable.index()]..self.firsts[variable.index() + 1]
    }

    /// Each is a literal with its weight.
    #[inline]
    pub fn terms(&self, quota: u32) -> &[(u32, u32)] {
        let Range { start, end } = self.sources[quota as usize].terms;
        &self.terms[start as usize..end as usize]
    }

    pub fn most(&self, quota: u32) -> u32 {
        self.sources[quota as usize].most
    }

    /// The literals that must not be true with this one, each with the quota that says so.
    #[inline]
    pub fn pairs(&self, literal: u32) -> &[(u32, u32)] {
        &self.pairs[literal]
    }

    /// The quotas that have a literal and are no pairs.
    #[inline]
    pub fn occurrences(&self, literal: u32) -> impl Iterator<Item = u32> {
        self.occurrences[literal].iter().map(|(quota, _)| *quota)
    }

    /// Whether one that is no pair can still be broken.
    #[inline]
    pub fn is_live(&self, quota: u32) -> bool {
        let Sums { slack, open, .. } = self.sums[quota as usize];
        open > slack
    }

    /// How much more weight may become true.
    pub fn slack(&self, quota: u32) -> u32 {
        self.sums[quota as usize].slack as u32
    }

    /// With repeats, if it has several terms on one.
    #[inline]
    pub fn open_variables(&self, quota: u32) -> impl Iterator<Item = AttributeId> {
        self.variables_with(quota, Truth::Open)
    }

    pub(super) fn true_variables(&self, quota: u32) -> impl Iterator<Item = AttributeId> {
        self.variables_with(quota, Truth::True)
    }

    #[inline]
    fn variables_with(&self, quota: u32, truth: Truth) -> impl Iterator<Item = AttributeId> {
        let terms =
            self.terms(quota).iter().filter(move |(literal, _)| self.truth(*literal) == truth);
        terms.map(|(literal, _)| self.variable(*literal))
    }

    #[inline]
    pub fn open_literals(&self, variable: AttributeId) -> impl Iterator<Item = u32> {
        self.literals(variable).filter(|literal| self.is_open(*literal))
    }

    /// The live quotas of an open literal, with the pairs.
    #[inline]
    fn live_quotas_of(&self, literal: u32) -> impl Iterator<Item = u32> {
        let pairs = self.pairs(literal).iter().filter(|(other, _)| self.is_open(*other));
        pairs
            .map(|(_, quota)| *quota)
            .chain(self.occurrences(literal).filter(|quota| self.is_live(*quota)))
    }

    /// With the pairs.
    pub fn live_quotas(&self, variable: AttributeId) -> impl Iterator<Item = u32> {
        self.open_literals(variable).flat_map(|literal| self.live_quotas_of(literal))
    }

    /// Those that some live quota has.
    #[inline]
    pub fn live_literals(&self, variable: AttributeId) -> impl Iterator<Item = u32> {
        self.open_literals(variable)
            .filter(|literal| self.live_quotas_of(*literal).next().is_some())
    }

    /// What is left of each live one: its open terms, and how much they may weigh.
    pub fn residues(&self) -> impl Iterator<Item = (Terms, u32)> {
        (0..self.len() as u32).filter_map(|quota| {
            let Sums { slack, open, .. } = self.first_sums(quota);
            let terms = self.terms(quota).iter().filter(|(literal, _)| self.is_open(*literal));
            let terms = terms.map(|(literal, weight)| Term {
                attribute: self.variable(*literal),
                values: self.values(*literal).clone(),
                weight: *weight,
            });
            (open > slack).then(|| (terms.collect(), slack as u32))
        })
    }

    pub(super) fn mark(&self) -> usize {
        self.closed.len()
    }

    pub(super) fn closed_since(&self, mark: usize) -> &[u32] {
        &self.closed[mark..]
    }

    pub(super) fn clear_queue(&mut self) {
        self.waiting.clear();
        self.propagated = self.closed.len();
    }

    /// Settles the literals that a variable's new domain does. Returns the steps that it took.
    #[inline]
    pub(super) fn close(&mut self, variable: AttributeId, domain: &ValueSet) -> u64 {
        let literals = self.literals(variable);
        let mut steps = literals.len();
        for literal in literals {
            if !self.is_open(literal) {
                continue;
            }
            let truth = truth(self.values(literal), domain);
            if truth != Truth::Open {
                self.truths[literal as usize] = truth;
                self.closed.push(literal);
                steps += self.weigh(literal, -1);
            }
        }
        steps as u64
    }

    pub(super) fn undo(&mut self, mark: usize) {
        for place in mark..self.closed.len() {
            let literal = self.closed[place];
            self.weigh(literal, 1);
            self.truths[literal as usize] = Truth::Open;
        }
        self.closed.truncate(mark);
        self.propagated = mark;
    }

    /// Takes a closed literal out of its sums, or puts it back.
    #[inline]
    fn weigh(&mut self, literal: u32, sign: i32) -> usize {
        let is_true = self.truth(literal) == Truth::True;
        for (quota, weight) in &self.occurrences[literal] {
            let sums = &mut self.sums[*quota as usize];
            sums.open += sign * *weight as i32;
            sums.slack += sign * *weight as i32 * i32::from(is_true);
        }
        self.occurrences[literal].len()
    }
}

impl Network<'_> {
    pub(super) fn propagate_quotas(&mut self) -> Result<(), Reason> {
        while let Some(quota) = self.quotas.waiting.pop() {
            self.enforce(quota)?;
        }
        while let Some(literal) = self.quotas.closed.get(self.quotas.propagated).copied() {
            self.quotas.propagated += 1;
            if self.quotas.truth(literal) == Truth::False {
                continue;
            }
            self.steps += self.quotas.pairs(literal).len() as u64;
            for place in 0..self.quotas.pairs(literal).len() {
                let (other, quota) = self.quotas.pairs(literal)[place];
                match self.quotas.truth(other) {
                    Truth::False => {}
                    _ if self.is_ignored(Reason::Quota(quota)) => {}
                    Truth::True => return Err(Reason::Quota(quota)),
                    Truth::Open => self.falsify(other, quota),
                }
            }
            for place in 0..self.quotas.occurrences[literal].len() {
                self.enforce(self.quotas.occurrences[literal][place].0)?;
            }
        }
        Ok(())
    }

    /// Makes each term false that would weigh too much.
    #[inline]
    fn enforce(&mut self, quota: u32) -> Result<(), Reason> {
        let Sums { slack, open, heaviest } = self.quotas.sums[quota as usize];
        if slack >= heaviest.min(open) || self.is_ignored(Reason::Quota(quota)) {
            return Ok(());
        }
        if slack < 0 {
            return Err(Reason::Quota(quota));
        }
        self.steps += self.quotas.terms(quota).len() as u64;
        for place in 0..self.quotas.terms(quota).len() {
            let (literal, weight) = self.quotas.terms(quota)[place];
            if weight as i32 > slack && self.quotas.is_open(literal) {
                self.falsify(literal, quota);
            }
        }
        Ok(())
    }

    #[inline]
    fn falsify(&mut self, literal: u32, quota: u32) {
        let variable = self.quotas.variable(literal);
        let domain = self.domain(variable).difference(self.quotas.values(literal));
        self.narrow_for(Reason::Quota(quota), variable, domain);
    }
}
