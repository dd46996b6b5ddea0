//! How to divide a component next. The size of the plan depends on little else.

use std::cmp::Reverse;

use super::merged::Merged;
use super::order::decomposed_order;
use crate::plan::network::Network;
use crate::sets::Partition;
use crate::{AttributeId, ValueSet};

/// A vast constraint goes by rule once deciding an attribute would multiply its rules by more.
const MOST_COPIES: f64 = 1.5;

/// So many attributes are decided together at most.
const MOST_CURVED: usize = 3;

/// With so many quotas, the order comes from a decomposition. Among tables, the most shared attribute does better.
const MANY_QUOTAS: usize = 64;

/// Unless a component still has so many variables after so many decisions, as a chain does.
const MANY_VARIABLES: usize = 150;
const MANY_DECISIONS: usize = 32;

/// A merged variable with more classes than this is halved.
const MOST_CLASSES: usize = 16;

pub enum Division {
    Decide(AttributeId, Vec<Class>),
    /// Take the rules of the component's only constraint one by one.
    ByRule(u32),
    /// Decide these attributes together.
    Regions(Vec<AttributeId>),
}

/// Some values that the same rules allow.
pub struct Class {
    pub values: ValueSet,
    /// Each with its constraint before it.
    pub rules: Vec<(u32, u32)>,
}

/// An order to decide in, which is kept from one version to the next so that the same parts come up again.
/// It is by attribute.
pub type Ranks = std::sync::Arc<[u32]>;

pub struct Chooser {
    /// By variable.
    order: Vec<u32>,
    /// Whether that comes from a decomposition. Otherwise it only breaks ties.
    is_decomposed: bool,
    first_merged: usize,
    has_curves: bool,
    has_vast: bool,
}

impl Chooser {
    pub fn new(
        network: &Network,
        variables: &[AttributeId],
        merged: &[Merged],
        known: Option<&Ranks>,
    ) -> Self {
        let first_merged = network.variable_count() - merged.len();
        let decomposed = match known {
            Some(of_attributes) => Some({
                let rank = |id: usize| of_attributes.get(id).copied().unwrap_or(u32::MAX);
                let of_merged = merged
                    .iter()
                    .filter_map(|own| own.attributes().map(|id| rank(id.index())).min());
                (0..first_merged).map(rank).chain(of_merged).collect()
            }),
            None => (network.quotas.len() >= MANY_QUOTAS).then(|| decomposed_order(network)),
        };
        let as_given = || {
            let mut order = vec![0; network.variable_count()];
            (0..).zip(variables).for_each(|(rank, variable)| order[variable.index()] = rank);
            order
        };
        Self {
            is_decomposed: decomposed.is_some(),
            order: decomposed.unwrap_or_else(as_given),
            first_merged,
            has_curves: network.has_curves(),
            has_vast: (0..network.table_count() as u32).any(|table| network.is_vast(table)),
        }
    }

    pub fn decomposed_order(&self) -> Option<&[u32]> {
        self.is_decomposed.then_some(&self.order)
    }

    /// Whether deciding the most shared attribute has failed to split a component.
    pub fn is_stuck(&self, size: usize, decisions: usize) -> bool {
        !self.is_decomposed && size >= MANY_VARIABLES && decisions >= MANY_DECISIONS
    }

    pub fn decompose(&mut self, network: &Network) {
        self.order = decomposed_order(network);
        self.is_decomposed = true;
    }

    pub fn order(&self) -> &[u32] {
        &self.order
    }

    pub fn ranks(&self, merged: &[Merged]) -> Option<Ranks> {
        if !self.is_decomposed {
            return None;
        }
        let mut ranks = self.order[..self.first_merged].to_vec();
        for (own, rank) in merged.iter().zip(&self.order[self.first_merged..]) {
            own.attributes().for_each(|id| ranks[id.index()] = *rank);
        }
        Some(ranks.into())
    }

    /// The variables of a component come in its [order](Self::order). `wants_one` says that one solution is enough.
    pub fn next(
        &mut self,
        network: &mut Network,
        variables: impl Iterator<Item = AttributeId> + Clone,
        size: usize,
        wants_one: bool,
    ) -> Division {
        let variable = self.best(network, variables.clone());
        let is_plain = |(table, _)| !network.is_vast(table) && network.curved(table).is_empty();
        if !self.has_vast && !self.has_curves
            || self.is_decomposed && network.restricting(variable).all(is_plain)
        {
            return self.decide(network, variable, None);
        }
        let mut tables: Vec<u32> = variables
            .clone()
            .flat_map(|id| network.restricting(id))
            .map(|(table, _)| table)
            .collect();
        tables.sort_unstable();
        tables.dedup();
        network.steps += size as u64;
        let has_quota = |id: &AttributeId| network.quotas.live_literals(*id).next().is_some();
        let is_alone = tables.len() == 1 && !variables.clone().any(|id| has_quota(&id));
        let vast = tables.iter().copied().filter(|table| network.is_vast(*table));
        let vast = vast.max_by_key(|table| network.live(*table).len());
        let mut variable = variable;
        if let Some(vast) = vast {
            if let Some(division) = without_copies(network, vast, most_telling(network, vast)) {
                return division;
            }
            if is_alone {
                return Division::ByRule(vast);
            }
            variable = most_shared(network, variables.clone());
        }
        // To untie a vast constraint, divide no finer than the others need.
        let curved =
            if self.has_curves { curved_with(network, &tables, variable) } else { Vec::new() };
        if curved.is_empty() {
            return self.decide(network, variable, vast);
        }
        if !wants_one && vast.is_none() && curved.len() <= MOST_CURVED {
            // Regions know only tables, so the quotas have their say first.
            return match curved
                .iter()
                .find(|id| network.quotas.live_literals(**id).next().is_some())
            {
                Some(id) => Division::Decide(*id, classes(network, *id, |_| false)),
                None => Division::Regions(curved),
            };
        }
        // Thousands of branches should have as little below them as can be, so the curves come last.
        let all: Vec<_> = tables.iter().flat_map(|table| network.curved(*table)).collect();
        let plain = variables.filter(|id| !all.contains(id));
        let variable =
            if plain.clone().next().is_none() { curved[0] } else { self.best(network, plain) };
        self.decide(network, variable, None)
    }

    /// Decides one of some variables of a component.
    pub fn among(
        &mut self,
        network: &mut Network,
        candidates: impl Iterator<Item = AttributeId>,
    ) -> Division {
        let variable = self.best(network, candidates);
        self.decide(network, variable, None)
    }

    fn best(
        &self,
        network: &mut Network,
        mut candidates: impl Iterator<Item = AttributeId>,
    ) -> AttributeId {
        if self.is_decomposed {
            candidates.next().expect("a component has variables")
        } else {
            most_shared(network, candidates)
        }
    }

    fn decide(
        &self,
        network: &mut Network,
        variable: AttributeId,
        ignored: Option<u32>,
    ) -> Division {
        let mut classes = classes(network, variable, |table| Some(table) != ignored);
        // Each alternative switches off what hangs from all the others. By halves, that is said far less often.
        if variable.index() >= self.first_merged && classes.len() > MOST_CLASSES {
            let half = |classes: &[Class]| Class {
                values: ValueSet::union_of(classes.iter().map(|class| &class.values)),
                rules: Vec::new(),
            };
            let (lower, upper) = classes.split_at(classes.len() / 2);
            classes = vec![half(lower), half(upper)];
        }
        Division::Decide(variable, classes)
    }
}

/// The variable in most constraints, since deciding it is most likely to split the rest.
fn most_shared(
    network: &mut Network,
    candidates: impl Iterator<Item = AttributeId>,
) -> AttributeId {
    let mut steps = 0;
    let rank = |variable: &AttributeId| {
        let degree =
            network.restricting(*variable).count() + network.quotas.live_quotas(*variable).count();
        steps += 1 + degree as u64;
        (Reverse(degree), network.domain(*variable).len())
    };
    let best = candidates.min_by_key(rank).expect("a component has variables");
    network.steps += steps;
    best
}

/// The attributes that curves tie to one, the best to decide first. It is empty if there is no such curve.
fn curved_with(network: &Network, tables: &[u32], attribute: AttributeId) -> Vec<AttributeId> {
    let mut curves: Vec<(u32, _)> = tables
        .iter()
        .map(|own| (*own, network.curved(*own)))
        .filter(|(_, ids)| !ids.is_empty())
        .collect();
    let mut tied = vec![attribute];
    let mut taken = Vec::new();
    while let Some(place) =
        curves.iter().position(|(_, ids)| ids.iter().any(|id| tied.contains(id)))
    {
        let (constraint, ids) = curves.remove(place);
        tied.extend(Vec::from_iter(ids.iter().filter(|id| !tied.contains(id))));
        taken.push((constraint, ids));
    }
    if taken.is_empty() {
        return Vec::new();
    }
    // The one with most partners unties most. Among equals, take the one whose values lie in fewest rules.
    let rank = |id: &AttributeId| {
        let own = || taken.iter().filter(|(_, ids)| ids.contains(id));
        let partners =
            tied.iter().filter(|other| own().any(|(_, ids)| ids.contains(other))).count();
        let columns = network
            .restricting(*id)
            .filter(|(constraint, _)| own().any(|(own, _)| own == constraint));
        let sets = columns.flat_map(|(constraint, column)| {
            network.live(constraint).iter().map(move |rule| network.condition(*rule, column))
        });
        let domain = network.domain(*id);
        (Reverse(partners), sets.map(|set| set.count_in(domain)).sum::<usize>() / domain.len())
    };
    let mut ranked = tied.clone();
    ranked.sort_by_cached_key(rank);
    ranked
}

/// A rule that says nothing of the decided attribute goes down every branch. So in a vast
/// constraint, take the attribute that most rules restrict, and finish the short rules first.
fn most_telling(network: &Network, constraint: u32) -> AttributeId {
    let mut scores = vec![0.0; network.columns(constraint).len()];
    let mut places: smallvec::SmallVec<[usize; 16]> = Default::default();
    for rule in network.live(constraint) {
        places.clear();
        places.extend(network.restricted_by(constraint, *rule));
        let weight = 0.5f64.powi(places.len() as i32);
        places.iter().for_each(|place| scores[*place] += weight);
    }
    let best = (0..scores.len()).rev().max_by(|a, b| scores[*a].total_cmp(&scores[*b]));
    best.and_then(|place| network.scope(constraint).nth(place))
        .expect("a constraint of a component has a scope")
}

/// Deciding the attribute, unless that multiplies the rules of a constraint.
fn without_copies(
    network: &mut Network,
    constraint: u32,
    attribute: AttributeId,
) -> Option<Division> {
    let classes = classes(network, attribute, |_| true);
    let rules = classes.iter().flat_map(|class| &class.rules);
    let copies = rules.filter(|(owner, _)| *owner == constraint).count();
    let most = MOST_COPIES * network.live(constraint).len() as f64;
    (copies as f64 <= most).then_some(Division::Decide(attribute, classes))
}

/// The classes of a variable's values that the same live quotas have, and the same live rules of the heeded tables.
fn classes(
    network: &mut Network,
    variable: AttributeId,
    is_heeded: impl Fn(u32) -> bool,
) -> Vec<Class> {
    let mut rules: Vec<(u32, u32, u32)> = Vec::new();
    for (table, column) in network.restricting(variable).filter(|(table, _)| is_heeded(*table)) {
        rules.extend(network.live(table).iter().map(|rule| (table, *rule, column)));
    }
    let domain = network.domain(variable);
    if rules.is_empty() && domain.len() == 2 {
        return domain
            .iter()
            .map(|value| Class { values: ValueSet::one(value), rules: Vec::new() })
            .collect();
    }
    let sets = rules.iter().map(|(_, rule, column)| network.condition(*rule, *column));
    let literals =
        network.quotas.live_literals(variable).map(|literal| network.quotas.values(literal));
    let class = |(values, places): (ValueSet, Vec<u32>)| {
        let of_rules = &places[..places.partition_point(|place| (*place as usize) < rules.len())];
        let rules = of_rules.iter().map(|place| &rules[*place as usize]);
        Class { values, rules: rules.map(|(table, rule, _)| (*table, *rule)).collect() }
    };
    let Partition { classes, steps } = Partition::of(domain, sets.chain(literals));
    let classes = classes.into_iter().map(class).collect();
    network.steps += steps as u64;
    classes
}
