//! Makes a network of yes/no attributes smaller before it is compiled.
//!
//! Forced attributes drop out. Equal ones become one variable, and so do those of which at most one can be on.
//! Only quotas are rewritten, so an attribute that a table has stays as it is.

mod implications;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use self::implications::Implications;
use super::key::KeyMaker;
use super::merged::{Member, Merged};
use crate::model::{Term, Terms, is_clause};
use crate::plan::network::{Network, QuotaList};
use crate::sets::{Cliques, Lists};
use crate::{AttributeId, ValueId, ValueSet};

/// What is left of a quota: its open terms, and how much they may weigh.
type Residue = (Terms, u32);

/// The constraints of the new network have no place among those of the old.
const NO_ORIGIN: u32 = u32::MAX;

pub struct Simplified<'a> {
    /// The merged variables follow the attributes.
    pub network: Network<'a>,
    pub merged: Vec<Merged>,
    pub variables: Vec<AttributeId>,
}

/// The attributes that have two values left. Twice an attribute's number is the state in which it has the
/// lower value, and the next is that in which it has the higher.
struct Flags {
    values: Vec<Option<[ValueId; 2]>>,
}

/// Where an attribute has gone.
#[derive(Clone, Copy)]
struct Membership {
    variable: AttributeId,
    case: ValueId,
    on: ValueId,
}

impl Flags {
    /// The state in which a term holds.
    fn state(&self, term: &Term) -> Option<u32> {
        let [_, higher] = self.values[term.attribute.index()]?;
        Some(2 * term.attribute.0 + u32::from(term.values.contains(higher)))
    }

    /// Two states that exclude each other.
    fn pair(&self, (terms, most): &Residue) -> Option<[u32; 2]> {
        let [a, b] = &terms[..] else { return None };
        Some([self.state(a)?, self.state(b)?]).filter(|_| is_clause(terms, *most))
    }

    /// The member that is on in a state.
    fn member(&self, state: u32) -> Member {
        let values = self.values[state as usize / 2].expect("it is a flag");
        let side = state as usize % 2;
        Member { attribute: AttributeId(state / 2), on: values[side], off: values[1 - side] }
    }
}

/// The network must have been propagated. Only attributes that `may_merge` are.
pub fn simplify<'a>(
    network: Network<'a>,
    attributes: &[AttributeId],
    may_merge: impl Fn(AttributeId) -> bool,
) -> Simplified<'a> {
    let residues: Vec<Residue> = network.quotas.residues().collect();
    let mut flags = Flags { values: vec![None; network.variable_count()] };
    for id in attributes.iter().copied().filter(|id| !network.is_in_table(*id) && may_merge(*id)) {
        let domain = network.domain(id);
        flags.values[id.index()] =
            domain.first().zip(domain.last()).filter(|_| domain.len() == 2).map(Into::into);
    }

    // 1. States that imply each other are equal. Each class goes by its first attribute.
    let pairs: Vec<[u32; 2]> = residues.iter().filter_map(|residue| flags.pair(residue)).collect();
    let implications = Implications::new(2 * network.variable_count(), &pairs);

    // 2. Classes whose higher states exclude each other are one variable, and so is any other of several attributes.
    let groups = groups(&flags, &residues, &pairs, &implications);
    let mut maker = KeyMaker::default();
    let mut memberships = vec![None; network.variable_count()];
    let mut merged = Vec::new();
    for group in groups {
        let members = |first: &u32| {
            implications.equals(2 * first + 1).iter().map(|state| flags.member(*state))
        };
        let variable = AttributeId((network.variable_count() + merged.len()) as u32);
        for (case, first) in (1..).map(ValueId).zip(&group) {
            for Member { attribute, on, .. } in members(first) {
                memberships[attribute.index()] = Some(Membership { variable, case, on });
            }
        }
        merged.push(Merged::new(group.iter().map(members), &mut maker));
    }

    // 3. Say the quotas of those variables, but for the pairs that follow from others.
    let domains: Vec<ValueSet> = merged.iter().map(Merged::domain).collect();
    let rewriter = Rewriter { network: &network, memberships: &memberships, merged: &domains };
    let needed = implications.reduction();
    let is_needed = |residue: &Residue| {
        flags.pair(residue).is_none_or(|pair| implications.is_among(&needed, pair))
    };
    let quotas = rewriter.quotas(residues.into_iter().filter(is_needed));

    let new =
        (network.variable_count()..).take(merged.len()).map(|number| AttributeId(number as u32));
    let variables = attributes
        .iter()
        .copied()
        .filter(|id| memberships[id.index()].is_none())
        .chain(new)
        .collect();
    Simplified { network: network.with_quotas(domains.into_iter(), quotas), merged, variables }
}

/// The first attributes of the classes of each new variable.
fn groups(
    flags: &Flags,
    residues: &[Residue],
    pairs: &[[u32; 2]],
    implications: &Implications,
) -> Vec<Vec<u32>> {
    let class_on = |state: u32| {
        Some(implications.first(state)).filter(|first| first % 2 == 1).map(|first| first / 2)
    };
    let edges = pairs.iter().filter_map(|[a, b]| class_on(*a).zip(class_on(*b)));
    let edges: Vec<(u32, u32)> = edges.flat_map(|(a, b)| [(a, b), (b, a)]).collect();
    let neighbours = Lists::of(flags.values.len(), edges.iter().copied());
    let mut known = Vec::new();
    let mut suggested = Vec::new();
    for (terms, most) in residues {
        let states = || terms.iter().filter_map(|term| flags.state(term));
        if is_clause(terms, *most) {
            // One of these must be on, so they may well be alternatives.
            let off = || states().filter_map(|state| class_on(state ^ 1));
            suggested.extend(off().nth(1).map(|_| off().collect()));
        } else if terms.iter().all(|term| 2 * term.weight > *most) {
            known.push(Vec::from_iter(states().filter_map(class_on)));
        }
    }
    known.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut cliques = Cliques::new(&neighbours);
    known.into_iter().for_each(|group| cliques.take(group));
    cliques.complete(suggested);
    let is_alone = |first: &u32| {
        !cliques.is_taken[*first as usize] && implications.equals(2 * first + 1).len() > 1
    };
    let alone: Vec<u32> = (0..flags.values.len() as u32).filter(is_alone).collect();
    cliques.found.into_iter().chain(alone.into_iter().map(|first| vec![first])).collect()
}

struct Rewriter<'r> {
    network: &'r Network<'r>,
    memberships: &'r [Option<Membership>],
    /// The domains of the new variables.
    merged: &'r [ValueSet],
}

impl Rewriter<'_> {
    fn domain(&self, variable: AttributeId) -> &ValueSet {
        match variable.index().checked_sub(self.memberships.len()) {
            Some(place) => &self.merged[place],
            None => self.network.domain(variable),
        }
    }

    fn quotas(&self, residues: impl Iterator<Item = Residue>) -> QuotaList {
        let mut quotas = QuotaList::default();
        // Pairs that differ only in the values of their larger variable are one.
        let mut pairs: IndexMap<(Term, AttributeId), ValueSet, RandomState> = IndexMap::default();
        for (terms, most) in residues.filter_map(|residue| self.residue(residue)) {
            match &terms[..] {
                [a, b] if is_clause(&terms, most) => {
                    let is_first_larger =
                        self.domain(a.attribute).len() > self.domain(b.attribute).len();
                    let [small, large] = if is_first_larger { [b, a] } else { [a, b] };
                    let small = Term::new(small.attribute, small.values.clone());
                    let values = pairs.entry((small, large.attribute)).or_insert(ValueSet::EMPTY);
                    *values = values.union(&large.values);
                }
                _ => quotas.push(NO_ORIGIN, &terms, most),
            }
        }
        for ((small, large), values) in pairs {
            quotas.push(NO_ORIGIN, &[small, Term::new(large, values)], 1);
        }
        quotas
    }

    /// `None` if it always holds.
    fn residue(&self, (mut terms, most): Residue) -> Option<Residue> {
        let was_clause = is_clause(&terms, most);
        for term in &mut terms {
            let Some(Membership { variable, case, on }) = self.memberships[term.attribute.index()]
            else {
                continue;
            };
            let case = ValueSet::one(case);
            term.values = if term.values.contains(on) {
                case
            } else {
                self.domain(variable).difference(&case)
            };
            term.attribute = variable;
        }
        terms.sort_by_key(|term| term.attribute);
        if was_clause {
            Term::intersect_neighbours(&mut terms);
            terms.iter_mut().for_each(|term| term.weight = 1);
            let most = terms.len() as u32 - 1;
            return terms.iter().all(|term| !term.values.is_empty()).then_some((terms, most));
        }
        // Of terms that never hold together, one does for all.
        terms.dedup_by(|later, term| {
            let is_rival = later.attribute == term.attribute
                && later.weight == term.weight
                && !later.values.meets(&term.values);
            if is_rival {
                term.values = term.values.union(&later.values);
            }
            is_rival
        });
        (terms.iter().map(|term| term.weight).sum::<u32>() > most).then_some((terms, most))
    }
}
