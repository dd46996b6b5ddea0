//! Looks for a variant near a known one. Only a constraint on a value that has moved can be broken, so the work
//! stays near the question, however large the product is. Where there is no variant, it tells why.

use std::ops::Range;

use super::graph::with_stack;
use super::network::{Constraint, Network, NetworkMark, RuleBook, Truth};
use super::workspace::domains;
use crate::{AttributeId, Choices, Kb, Quota, ValueId, ValueSet};

pub(crate) enum Verdict {
    /// The values in which it differs from the known one.
    Variant(Vec<(AttributeId, ValueId)>),
    /// There is none, as the constraints at these places show.
    Refuted(Vec<usize>),
    Undecided,
}

pub(crate) struct Prover<'a> {
    network: Network<'a>,
    /// By attribute. All constraints allow it.
    known: &'a Choices,
}

struct OutOfSteps;

/// One search for a variant.
struct Attempt<'p, 'a> {
    network: &'p mut Network<'a>,
    known: &'a Choices,
    start: NetworkMark,
    last_step: u64,
    /// The variant must break it.
    broken: Option<&'p Quota>,
}

/// An attribute, and values that it should rather not have.
type Way = (AttributeId, ValueSet);

impl<'a> Prover<'a> {
    /// It has drawn no conclusion yet, so any constraint can be left out.
    pub(super) fn new(
        book: &'a RuleBook,
        constraints: &'a [Constraint],
        kb: &Kb,
        known: &'a Choices,
    ) -> Self {
        let mut network = Network::new(book, constraints, domains(kb));
        network.skip_first_propagation();
        Self { network, known }
    }

    /// It starts from what all constraints force, and so cannot leave out those that it [relies on](Self::relied_on).
    pub(super) fn propagated(
        book: &'a RuleBook,
        constraints: &'a [Constraint],
        kb: &Kb,
        known: &'a Choices,
    ) -> Self {
        let mut network = Network::new(book, constraints, domains(kb));
        network.propagate();
        Self { network, known }
    }

    pub(super) fn relied_on(&self) -> impl Iterator<Item = u32> {
        self.network.having_acted()
    }

    /// A variant that breaks a quota, and no constraint but those at some places.
    pub(super) fn breaking(&mut self, quota: &Quota, ignored: Range<u32>, steps: u64) -> Verdict {
        self.network.ignored = ignored;
        // All terms of a clause must hold, so there is nothing to search there.
        let terms = quota.terms.iter().filter(|_| quota.is_clause());
        let verdict = self.attempt(
            terms.map(|term| (term.attribute, term.values.clone())),
            Some(quota),
            steps,
        );
        self.network.ignored = 0..0;
        verdict
    }

    /// A variant that agrees with some choices.
    pub(super) fn agreeing(&mut self, choices: &Choices, steps: u64) -> Verdict {
        self.attempt(
            choices.narrowed().filter_map(|id| Some((id, choices.wanted(id)?))),
            None,
            steps,
        )
    }

    fn attempt(
        &mut self,
        mut wanted: impl Iterator<Item = (AttributeId, ValueSet)>,
        broken: Option<&Quota>,
        steps: u64,
    ) -> Verdict {
        let Self { network, known } = self;
        let start = network.mark();
        network.begin_proof();
        let impossible = wanted.find(|(id, values)| {
            let domain = network.domain(*id).intersection(values);
            let is_impossible = domain.is_empty();
            if !is_impossible && domain != *network.domain(*id) {
                network.narrow(*id, domain);
            }
            is_impossible
        });
        let mut attempt = Attempt {
            last_step: network.steps.saturating_add(steps),
            network,
            known,
            start,
            broken,
        };
        let found = match impossible {
            Some((id, _)) => {
                attempt.network.rely_on([id]);
                attempt.network.skip_first_propagation();
                Ok(false)
            }
            None => attempt.search(0),
        };
        let verdict = match found {
            Ok(true) => Verdict::Variant(attempt.moves()),
            Ok(false) => Verdict::Refuted(attempt.network.proof()),
            Err(OutOfSteps) => Verdict::Undecided,
        };
        self.network.undo(start);
        verdict
    }
}

impl Attempt<'_, '_> {
    /// The known value while that is possible.
    #[inline]
    fn value(&self, id: AttributeId) -> ValueId {
        let domain = self.network.domain(id);
        self.known
            .get(id)
            .filter(|known| domain.contains(*known))
            .or(domain.first())
            .expect("no domain is empty")
    }

    fn has_moved(&self, id: AttributeId) -> bool {
        self.known.get(id).is_some_and(|known| !self.network.domain(id).contains(known))
    }

    fn moves(&self) -> Vec<(AttributeId, ValueId)> {
        let moved = self.network.narrowed_since(self.start).filter(|id| self.has_moved(*id));
        moved.map(|id| (id, self.value(id))).collect()
    }

    /// Mends one broken constraint after another. On success, the network stays as it is. The constraints on the
    /// first `checked` narrowings held a moment ago, so they are looked at last.
    fn search(&mut self, checked: usize) -> Result<bool, OutOfSteps> {
        crate::interrupt::point();
        if self.network.steps > self.last_step {
            return Err(OutOfSteps);
        }
        if !self.network.propagate() {
            return Ok(false);
        }
        let ((id, values), checked) =
            match self.broken.map(|quota| (quota, self.way_to_break(quota))) {
                Some((quota, None)) => {
                    self.network.rely_on(quota.scope.iter().copied());
                    return Ok(false);
                }
                Some((_, Some(Some(way)))) => (way, checked),
                _ => match self.next_way(checked) {
                    Some(next) => next,
                    None => return Ok(true),
                },
            };
        let domain = self.network.domain(id);
        for half in [domain.difference(&values), domain.intersection(&values)] {
            let mark = self.network.mark();
            self.network.narrow(id, half);
            if with_stack(|| self.search(checked))? {
                return Ok(true);
            }
            // If the failure had nothing to do with this decision, the other half would fail alike.
            let was_needed = self.network.has_needed(mark);
            self.network.undo(mark);
            if !was_needed {
                return Ok(false);
            }
        }
        self.network.rely_on([id]);
        Ok(false)
    }

    /// `None` if the quota can no longer be broken, and no way if it is.
    fn way_to_break(&self, quota: &Quota) -> Option<Option<Way>> {
        let mut holding = 0;
        let mut possible = 0;
        let mut way = None;
        for term in &quota.terms {
            let domain = self.network.domain(term.attribute);
            if term.values.contains(self.value(term.attribute)) {
                holding += term.weight;
            } else if domain.meets(&term.values) {
                possible += term.weight;
                way.get_or_insert_with(|| (term.attribute, domain.difference(&term.values)));
            }
        }
        (holding + possible > quota.most).then(|| way.filter(|_| holding <= quota.most))
    }

    /// A way to mend some broken constraint, and the narrowing at which it was found.
    fn next_way(&mut self, checked: usize) -> Option<(Way, usize)> {
        let narrowed = self.network.narrowed_count(self.start);
        let mut steps = 0;
        let found = (checked..narrowed).chain(0..checked).find_map(|place| {
            let id = self.network.narrowed_at(self.start, place);
            steps += 1;
            self.has_moved(id)
                .then(|| self.way_at(id, &mut steps))
                .flatten()
                .map(|way| (way, place))
        });
        self.network.steps += steps;
        found
    }

    fn way_at(&self, id: AttributeId, steps: &mut u64) -> Option<Way> {
        let network = &*self.network;
        let quotas = &network.quotas;
        let holds =
            |literal: u32| quotas.values(literal).contains(self.value(quotas.variable(literal)));
        let way = |literal: u32| (quotas.variable(literal), quotas.values(literal).clone());
        for literal in quotas.literals(id).filter(|literal| holds(*literal)) {
            let pairs = quotas.pairs(literal).iter().filter(|_| quotas.is_open(literal));
            for (other, _) in pairs.filter(|(_, quota)| !network.ignores_quota(*quota)) {
                if quotas.is_open(*other) && holds(*other) {
                    return Some(way(literal));
                }
            }
            for quota in quotas
                .occurrences(literal)
                .filter(|quota| quotas.is_live(*quota) && !network.ignores_quota(*quota))
            {
                *steps += quotas.terms(quota).len() as u64;
                let holding = || quotas.terms(quota).iter().filter(|(literal, _)| holds(*literal));
                if holding().map(|(_, weight)| weight).sum::<u32>() > quotas.most(quota) {
                    return holding()
                        .find(|(literal, _)| quotas.truth(*literal) == Truth::Open)
                        .map(|(literal, _)| way(*literal));
                }
            }
        }
        // A table that has settled the attribute may still mind the values of its other ones.
        for table in network.tables_with(id) {
            let cells = || network.scope(table).zip(network.columns(table));
            let matches = |rule: &u32| {
                cells()
                    .all(|(id, column)| network.condition(*rule, *column).contains(self.value(id)))
            };
            let Some(open) = network.scope(table).find(|id| network.domain(*id).len() > 1) else {
                continue;
            };
            *steps += network.live(table).len() as u64;
            if network.live(table).iter().any(matches) == network.forbids(table) {
                return Some((open, ValueSet::one(self.value(open))));
            }
        }
        None
    }
}
