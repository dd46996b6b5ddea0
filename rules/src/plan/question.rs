//! Which attribute of a component to decide next. The size of the plan depends on little else.

use std::cmp::Reverse;

use super::compile::Component;
use super::network::Network;
use crate::AttributeId;

/// A constraint is sparse if it has at least this many columns, and its rules restrict under half.
const WIDE: usize = 12;

pub struct Chooser {
    /// By attribute.
    degrees: Vec<u32>,
    /// By constraint.
    is_sparse: Vec<bool>,
}

impl Chooser {
    pub fn new(network: &Network) -> Self {
        let is_sparse = |constraint: u32| {
            let width = network.columns(constraint).len();
            let rules = network.live(constraint);
            let restricted = |rule: &u32| network.restricted_by(constraint, *rule).count();
            width >= WIDE && 2 * rules.iter().map(restricted).sum::<usize>() < width * rules.len()
        };
        Self {
            degrees: vec![0; network.attribute_count()],
            is_sparse: (0..network.constraint_count() as u32).map(is_sparse).collect(),
        }
    }

    pub fn next(&mut self, network: &Network, component: &Component) -> AttributeId {
        let sparse =
            component.constraints.iter().filter(|constraint| self.is_sparse[**constraint as usize]);
        match sparse.max_by_key(|constraint| network.live(**constraint).len()) {
            Some(constraint) => most_telling(network, *constraint),
            None => self.most_shared(network, component),
        }
    }

    /// The attribute in most constraints, since deciding it is most likely to split the rest.
    fn most_shared(&mut self, network: &Network, component: &Component) -> AttributeId {
        let degrees = &mut self.degrees;
        component.attributes.iter().for_each(|attribute| degrees[attribute.index()] = 0);
        let scopes = component.constraints.iter().flat_map(|constraint| network.scope(*constraint));
        scopes.for_each(|attribute| degrees[attribute.index()] += 1);
        let rank = |attribute: &AttributeId| {
            (Reverse(degrees[attribute.index()]), network.domain(*attribute).len())
        };
        component.attributes.iter().copied().min_by_key(rank).expect("a component has attributes")
    }
}

/// A rule that says nothing of the decided attribute goes down every branch. So in a sparse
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
