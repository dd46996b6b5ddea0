//! How to divide a component next. The size of the plan depends on little else.

use std::cmp::Reverse;

use super::compile::Component;
use super::network::Network;
use crate::sets::Partition;
use crate::{AttributeId, ValueSet};

/// A vast constraint goes by rule once deciding an attribute would multiply its rules by more.
const MOST_COPIES: f64 = 1.5;

/// So many attributes are decided together at most.
const MOST_CURVED: usize = 3;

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

pub struct Chooser {
    /// By attribute.
    degrees: Vec<u32>,
    has_curves: bool,
}

impl Chooser {
    pub fn new(network: &Network) -> Self {
        Self { degrees: vec![0; network.attribute_count()], has_curves: network.has_curves() }
    }

    /// `wants_one` says that one solution is enough.
    pub fn next(
        &mut self,
        network: &mut Network,
        component: &Component,
        wants_one: bool,
    ) -> Division {
        let vast =
            component.constraints.iter().copied().filter(|constraint| network.is_vast(*constraint));
        let vast = vast.max_by_key(|constraint| network.live(*constraint).len());
        if let Some(vast) = vast {
            if let Some(division) = without_copies(network, vast, most_telling(network, vast)) {
                return division;
            }
            if component.constraints.len() == 1 {
                return Division::ByRule(vast);
            }
        }
        // To untie a vast constraint, divide no finer than the others need.
        let attribute = self.most_shared(network, component, &component.attributes);
        let curved =
            if self.has_curves { curved_with(network, component, attribute) } else { Vec::new() };
        if curved.is_empty() {
            return Division::Decide(attribute, classes(network, attribute, vast));
        }
        if !wants_one && vast.is_none() && curved.len() <= MOST_CURVED {
            return Division::Regions(curved);
        }
        // Thousands of branches should have as little below them as can be, so the curves come last.
        let all: Vec<_> = component
            .constraints
            .iter()
            .flat_map(|constraint| network.curved(*constraint))
            .collect();
        let plain: Vec<_> =
            component.attributes.iter().copied().filter(|id| !all.contains(id)).collect();
        let attribute =
            if plain.is_empty() { curved[0] } else { self.most_shared(network, component, &plain) };
        Division::Decide(attribute, classes(network, attribute, None))
    }

    /// Decides one of some attributes of the component.
    pub fn among(
        &mut self,
        network: &mut Network,
        component: &Component,
        candidates: &[AttributeId],
    ) -> Division {
        let attribute = self.most_shared(network, component, candidates);
        Division::Decide(attribute, classes(network, attribute, None))
    }

    /// The attribute in most constraints, since deciding it is most likely to split the rest.
    fn most_shared(
        &mut self,
        network: &Network,
        component: &Component,
        candidates: &[AttributeId],
    ) -> AttributeId {
        let degrees = &mut self.degrees;
        component.attributes.iter().for_each(|attribute| degrees[attribute.index()] = 0);
        let scopes = component.constraints.iter().flat_map(|constraint| network.scope(*constraint));
        scopes.for_each(|attribute| degrees[attribute.index()] += 1);
        let rank = |attribute: &AttributeId| {
            (Reverse(degrees[attribute.index()]), network.domain(*attribute).len())
        };
        candidates.iter().copied().min_by_key(rank).expect("a component has attributes")
    }
}

/// The attributes that curves tie to one, the best to decide first. It is empty if there is no such curve.
fn curved_with(
    network: &Network,
    component: &Component,
    attribute: AttributeId,
) -> Vec<AttributeId> {
    let mut curves: Vec<(u32, _)> = component
        .constraints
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
    let classes = classes(network, attribute, None);
    let rules = classes.iter().flat_map(|class| &class.rules);
    let copies = rules.filter(|(owner, _)| *owner == constraint).count();
    let most = MOST_COPIES * network.live(constraint).len() as f64;
    (copies as f64 <= most).then_some(Division::Decide(attribute, classes))
}

/// The classes of an attribute's values that the same live rules allow, but for those of one constraint.
fn classes(network: &mut Network, attribute: AttributeId, ignored: Option<u32>) -> Vec<Class> {
    let live = |(constraint, column)| {
        network.live(constraint).iter().map(move |rule| (constraint, *rule, column))
    };
    let heeded =
        network.restricting(attribute).filter(|(constraint, _)| Some(*constraint) != ignored);
    let rules: Vec<(u32, u32, u32)> = heeded.flat_map(live).collect();
    let sets = rules.iter().map(|(_, rule, column)| network.condition(*rule, *column));
    let class = |(values, places): (ValueSet, Vec<u32>)| {
        let rules = places.iter().map(|place| rules[*place as usize]);
        Class { values, rules: rules.map(|(constraint, rule, _)| (constraint, rule)).collect() }
    };
    let Partition { classes, steps } = Partition::of(network.domain(attribute), sets);
    let classes = classes.into_iter().map(class).collect();
    network.steps += steps as u64;
    classes
}
