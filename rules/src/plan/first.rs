//! The first variant in the order of the questions, in one pass.

use std::cmp::Ordering;
use std::rc::Rc;

use super::Plan;
use super::graph::{Branch, Leaf, Node, Part};
use crate::{AttributeId, Choices, Kb, ValueId};

/// The questions that do not have the first value of their domain, by rising number, each with the rank of its value.
type Departures = Vec<(u32, u32)>;

struct FirstSearch<'a> {
    kb: &'a Kb,
    choices: &'a Choices,
    /// By node number, once it is known: its first variant, if it has one.
    nodes: Vec<Option<Option<Rc<Departures>>>>,
}

impl Plan {
    /// The first legal variant that agrees with the choices.
    pub(crate) fn first(&self, kb: &Kb, choices: &Choices) -> Option<Choices> {
        let mut search = FirstSearch { kb, choices, nodes: vec![None; self.ids as usize] };
        let regular = search.either_of(self.tops());
        let mut admitted = Vec::new();
        for matches in self.admitted.agreeing(choices) {
            let departures = |row: &[ValueId]| {
                let cells = matches.columns().iter().zip(row);
                let mut departures: Departures =
                    cells.filter_map(|(id, value)| search.departure(*id, *value)).collect();
                departures.sort_unstable();
                departures
            };
            admitted.extend(matches.rows().map(departures).min_by(compare));
        }
        let mut departures =
            regular.into_iter().chain(admitted).min_by(compare)?.into_iter().peekable();
        let mut variant = Choices::none(kb);
        for (number, id) in (0..).zip(kb.questions()) {
            let rank = departures.next_if(|(own, _)| *own == number).map_or(0, |(_, rank)| rank);
            variant.set(*id, Some(kb.attribute(*id).ranking().value(rank)));
        }
        Some(variant)
    }
}

/// Whichever departs at an earlier question comes later.
fn compare(a: &Departures, b: &Departures) -> Ordering {
    let key = |(number, rank): &(u32, u32)| (std::cmp::Reverse(*number), *rank);
    a.iter().map(key).cmp(b.iter().map(key))
}

impl FirstSearch<'_> {
    fn either_of<'b>(&mut self, branches: impl Iterator<Item = &'b Branch>) -> Option<Departures> {
        branches.filter_map(|branch| self.branch(branch)).min_by(compare)
    }

    fn branch(&mut self, branch: &Branch) -> Option<Departures> {
        let mut departures = Vec::new();
        for leaf in &branch.leaves {
            departures.extend(self.departure(leaf.attribute, self.first_value(leaf)?));
        }
        for Part(node) in &branch.parts {
            departures.extend_from_slice(&self.node(node)?);
        }
        departures.sort();
        Some(departures)
    }

    fn node(&mut self, node: &Node) -> Option<Rc<Departures>> {
        if let Some(known) = &self.nodes[node.id as usize] {
            return known.clone();
        }
        crate::interrupt::point();
        let first = node.descending(|| self.either_of(node.branches.iter())).map(Rc::new);
        self.nodes[node.id as usize] = Some(first.clone());
        first
    }

    fn first_value(&self, Leaf { attribute: id, values, .. }: &Leaf) -> Option<ValueId> {
        let values = self
            .choices
            .wanted(*id)
            .map_or_else(|| values.clone(), |wanted| wanted.intersection(values));
        match self.kb.attribute(*id) {
            attribute if values.len() < 2 || attribute.is_grid() => values.first(),
            attribute => values.iter().min_by_key(|value| attribute.ranking().rank(*value)),
        }
    }

    fn departure(&self, id: AttributeId, value: ValueId) -> Option<(u32, u32)> {
        let rank = self.kb.attribute(id).ranking().rank(value);
        Some((self.kb.question_number(id)?, rank)).filter(|_| rank > 0)
    }
}
