//! What a planner keeps from one compilation to the next, and the one place that starts a compiler.

use std::sync::Arc;

use foldhash::HashMap;

use super::compile::Ranks;
use super::compile::{Compiler, Goal};
use super::compile::{Memory, MemoryMark};
use super::network::{Constraint, FEW_RULES, Listed, Network, RuleBook};
use crate::sets::Intervals;
use crate::{AttributeId, Body, Kb, Restriction, Rule, ValueSet, sets};

#[derive(Default)]
pub struct Workspace {
    pub book: RuleBook,
    /// By name, the rules that each table or each piece of a formula last had, and their numbers in the book.
    constraints: HashMap<Box<str>, Vec<Known>>,
    pub memory: Memory,
    /// The memory's weight after its first compilation, against which its growth is measured.
    pub first_weight: u64,
    /// Plans that hold this token have their node numbers from this memory.
    pub lineage: Arc<()>,
    /// The order of the last compilation that has sought one, and the work that this took.
    pub ranks: Option<(Ranks, u64)>,
}

type Known = (usize, Arc<[Rule]>, Arc<Listed>);

/// A state of a workspace, to go back to.
pub struct WorkspaceMark {
    rules: usize,
    memory: MemoryMark,
    first_weight: u64,
    ranks: Option<(Ranks, u64)>,
}

impl Workspace {
    /// An empty one, with which the plans of this one can still be extended.
    pub fn successor(&self) -> Self {
        Self {
            memory: self.memory.successor(),
            first_weight: self.first_weight,
            lineage: self.lineage.clone(),
            ranks: self.ranks.clone(),
            ..Self::default()
        }
    }

    /// Whether it mostly holds what earlier versions needed.
    pub fn is_bloated(&self) -> bool {
        self.memory.weight > 3 * self.first_weight + 20_000
    }

    /// A compiler that shares the workspace's memory and its order.
    pub fn compiler<'a>(
        &'a mut self,
        constraints: &'a [Constraint],
        attributes: &[AttributeId],
        domains: Vec<ValueSet>,
        budget: u64,
    ) -> Compiler<'a> {
        let goal = Goal { ranks: self.ranks.as_ref().map(|(ranks, _)| ranks), ..Goal::default() };
        Compiler::new(
            Network::new(&self.book, constraints, domains),
            attributes,
            &mut self.memory,
            budget,
            goal,
        )
    }

    /// For work whose results are no part of a plan, and which has a memory of its own.
    pub fn network<'a>(
        &'a self,
        constraints: &'a [Constraint],
        domains: Vec<ValueSet>,
    ) -> Network<'a> {
        Network::new(&self.book, constraints, domains)
    }

    pub fn constraints<'k>(
        &mut self,
        restrictions: impl Iterator<Item = Restriction<'k>>,
    ) -> Vec<Constraint<'k>> {
        let constraint = |restriction: Restriction<'k>| match restriction.body() {
            Body::Rules(rules) => Constraint::Listed(self.listed_of(restriction, rules)),
            Body::Quota(quota) => Constraint::Quota(quota),
        };
        restrictions.map(constraint).collect()
    }

    pub fn listed_of(&mut self, restriction: Restriction, rules: &Arc<[Rule]>) -> Arc<Listed> {
        let place = if let Restriction::Piece(_, place) = restriction { place } else { 0 };
        let known = self.constraints.get(restriction.name()).map_or(&[][..], Vec::as_slice);
        let found = known.binary_search_by_key(&place, |(own, ..)| *own);
        if let Ok((_, known, listed)) = found.map(|found| &known[found])
            && *listed.columns == *restriction.scope()
            && listed.forbids == restriction.forbids()
            && (Arc::ptr_eq(known, rules) || known == rules)
        {
            return listed.clone();
        }
        let mut listed = self.listed(restriction.scope(), rules.iter().cloned());
        if restriction.forbids() {
            listed = listed.forbidding();
        }
        if restriction.constraint().is_some() {
            listed.curved = curved(restriction.scope(), rules);
            listed.is_vast &= listed.curved.is_empty();
        }
        let listed = Arc::new(listed);
        let all = self.constraints.entry(restriction.name().into()).or_default();
        all.truncate(found.unwrap_or_else(|next| next));
        all.push((place, rules.clone(), listed.clone()));
        listed
    }

    /// Forgets the restrictions that a kb no longer has.
    pub fn keep_constraints_of(&mut self, kb: &Kb) {
        if self.constraints.len() > kb.tables().len() + kb.formulas().len() {
            self.constraints.retain(|name, _| kb.restrictions_named(name).next().is_some());
        }
    }

    pub fn listed(
        &mut self,
        columns: &[AttributeId],
        rules: impl IntoIterator<Item = Rule>,
    ) -> Listed {
        let columns: Arc<[AttributeId]> = columns.into();
        let rules: Vec<Rule> = rules.into_iter().collect();
        let is_vast = is_vast(&rules);
        let known = self.book.len();
        let number = |rule| self.book.insert_full((columns.clone(), rule)).0 as u32;
        let rules = rules.into_iter().map(number).collect();
        self.memory.weight += (self.book.len() - known) as u64;
        Listed { columns, rules, is_vast, forbids: false, curved: Arc::default() }
    }

    pub fn mark(&self) -> WorkspaceMark {
        WorkspaceMark {
            rules: self.book.len(),
            memory: self.memory.mark(),
            ranks: self.ranks.clone(),
            first_weight: self.first_weight,
        }
    }

    pub fn undo(&mut self, mark: WorkspaceMark) {
        if mark.rules < self.book.len() {
            let is_old = |rule: &u32| (*rule as usize) < mark.rules;
            self.constraints
                .retain(|_, all| all.iter().all(|(.., listed)| listed.rules.iter().all(is_old)));
            self.book.truncate(mark.rules);
        }
        self.memory.undo(mark.memory);
        self.first_weight = mark.first_weight;
        self.ranks = mark.ranks;
    }
}

/// Whether rules stand for far more rows than they have values. On a grid, a row is one for each interval.
fn is_vast(rules: &[Rule]) -> bool {
    let is_vast = |rules: &[Rule]| {
        let values: usize = rules.iter().flat_map(|rule| rule.iter()).map(ValueSet::len).sum();
        sets::total_volume(rules) > (1 << 16) + 32 * values as u64
    };
    let Some(first) = rules.first().filter(|first| first.iter().any(ValueSet::is_on_grid)) else {
        return is_vast(rules);
    };
    let of_column = |column: usize| {
        first[column].is_on_grid().then(|| Intervals::of(rules.iter().map(|rule| &rule[column])))
    };
    is_vast(&Intervals::convert(
        rules,
        &Vec::from_iter((0..first.len()).map(of_column)),
        Intervals::coarse,
    ))
}

/// The attributes in which the rules have many different sets, if those are several.
fn curved(scope: &[AttributeId], rules: &[Rule]) -> Arc<[AttributeId]> {
    if rules.len() <= FEW_RULES {
        return Arc::default();
    }
    let has_many = |(column, _): &(usize, &AttributeId)| {
        foldhash::HashSet::from_iter(rules.iter().map(|rule| &rule[*column])).len() > FEW_RULES
    };
    let curved: Arc<[AttributeId]> =
        scope.iter().enumerate().filter(has_many).map(|(_, id)| *id).collect();
    if curved.len() > 1 { curved } else { Arc::default() }
}

pub fn domains(kb: &Kb) -> Vec<ValueSet> {
    let ids = (0..kb.attribute_count() as u32).map(AttributeId);
    ids.map(|id| kb.attribute(id).domain().clone()).collect()
}

/// The domains under some choices. That of a value which is unknown is empty.
pub fn domains_under(kb: &Kb, choices: &crate::Choices) -> Vec<ValueSet> {
    let mut domains = domains(kb);
    for (id, wanted) in choices.attributes(kb).filter_map(|id| Some((id, choices.wanted(id)?))) {
        domains[id.index()] = domains[id.index()].intersection(&wanted);
    }
    domains
}
