//! Adds a clause to a finished graph, with no compiling. Only the nodes that have one of its attributes are made anew.

use foldhash::HashMap;

use super::compile::Memory;
use super::graph::{Branch, Factors, Leaf, Node, Part, Sketch};
use crate::model::Term;

/// A node's variants, by the terms of the clause that lie in it.
#[derive(Clone)]
struct Sides {
    /// Those in which all of them hold.
    holding: Option<Part>,
    others: Option<Part>,
}

/// A leaf or a part of a branch, or a side of one.
#[derive(Clone)]
enum Factor {
    Leaf(Leaf),
    Part(Part),
}

/// A factor that has some term.
struct Cut {
    whole: Factor,
    holding: Option<Factor>,
    others: Option<Factor>,
}

/// It forbids that all of its terms hold.
pub struct Conjunction<'a> {
    terms: &'a [Term],
    sketch: Sketch,
    memory: &'a mut Memory,
    /// By node number, how many of the terms lie in it.
    counts: HashMap<u32, usize>,
    sides: HashMap<u32, Sides>,
}

impl<'a> Conjunction<'a> {
    pub fn new(terms: &'a [Term], memory: &'a mut Memory) -> Self {
        let sketch = terms.iter().map(|term| term.attribute).collect();
        Self { terms, sketch, memory, counts: HashMap::default(), sides: HashMap::default() }
    }

    /// What the clause leaves of a branch at the root.
    pub fn root(&mut self, branch: &Branch) -> Option<Branch> {
        let [_, others] = self.branch(branch, false);
        others
    }

    fn term(&self, leaf: &Leaf) -> Option<&'a Term> {
        self.terms.iter().find(|term| term.attribute == leaf.attribute)
    }

    fn terms_in(&mut self, node: &Node) -> usize {
        if !node.sketch.meets(&self.sketch) {
            return 0;
        }
        if let Some(count) = self.counts.get(&node.id) {
            return *count;
        }
        // Every branch has all attributes of its node.
        let Branch { leaves, parts } = &node.branches[0];
        let in_parts: usize =
            node.descending(|| parts.iter().map(|part| self.terms_in(&part.0)).sum());
        let count = in_parts + leaves.iter().filter(|leaf| self.term(leaf).is_some()).count();
        self.counts.insert(node.id, count);
        count
    }

    fn node(&mut self, part: &Part) -> Sides {
        let node = &part.0;
        if let Some(sides) = self.sides.get(&node.id) {
            return sides.clone();
        }
        // Where the whole clause lies inside, nothing above wants the variants that break it.
        let wants_holding = self.terms_in(node) < self.terms.len();
        let mut sides = [Vec::new(), Vec::new()];
        for branch in &node.branches {
            let own = node.descending(|| self.branch(branch, wants_holding));
            sides.iter_mut().zip(own).for_each(|(side, branch)| side.extend(branch));
        }
        let [holding, others] = sides.map(|branches| match &branches[..] {
            [] => None,
            same if *same == *node.branches => Some(part.clone()),
            _ => Some(self.memory.node(branches.into())),
        });
        let sides = Sides { holding, others };
        self.sides.insert(node.id, sides.clone());
        sides
    }

    /// The variants in which all its terms hold, if those are wanted, and the others.
    fn branch(&mut self, branch: &Branch, wants_holding: bool) -> [Option<Branch>; 2] {
        // 1. Cut each factor that has a term. If one has no variant in which its terms hold, nothing is forbidden.
        let mut cuts = Vec::new();
        let mut rest = Factors {
            leaves: Vec::with_capacity(branch.leaves.len()),
            parts: Vec::with_capacity(branch.parts.len()),
        };
        for leaf in &branch.leaves {
            let Some(term) = self.term(leaf) else {
                rest.leaves.push(leaf.clone());
                continue;
            };
            let sides =
                [leaf.values.intersection(&term.values), leaf.values.difference(&term.values)];
            let [holding, others] = sides.map(|values| {
                (!values.is_empty()).then(|| Factor::Leaf(Leaf::new(leaf.attribute, values)))
            });
            if holding.is_none() {
                return [None, Some(branch.clone())];
            }
            cuts.push(Cut { whole: Factor::Leaf(leaf.clone()), holding, others });
        }
        for part in &branch.parts {
            if self.terms_in(&part.0) == 0 {
                rest.parts.push(part.clone());
                continue;
            }
            let Sides { holding, others } = self.node(part);
            if others.as_ref() == Some(part) {
                return [None, Some(branch.clone())];
            }
            cuts.push(Cut {
                whole: Factor::Part(part.clone()),
                holding: holding.map(Factor::Part),
                others: others.map(Factor::Part),
            });
        }

        if cuts.iter().all(|cut| cut.others.is_none()) {
            return [wants_holding.then(|| branch.clone()), None];
        }

        // 2. In any other variant, some factor is the first whose terms do not all hold.
        let holding = |cuts: &[Cut]| {
            cuts.iter().map(|cut| cut.holding.clone()).collect::<Option<Vec<Factor>>>()
        };
        let way = |first: usize| {
            let mut factors = holding(&cuts[..first])?;
            factors.push(cuts[first].others.clone()?);
            factors.extend(cuts[first + 1..].iter().map(|cut| cut.whole.clone()));
            Some(factors)
        };
        let mut ways: Vec<Vec<Factor>> = (0..cuts.len()).filter_map(way).collect();
        let others = if ways.len() > 1 {
            let branches = ways.into_iter().map(|factors| Factors::default().with(factors));
            Some(vec![Factor::Part(self.memory.node(branches.collect()))])
        } else {
            ways.pop()
        };
        let holding =
            holding(&cuts).filter(|_| wants_holding).map(|factors| rest.clone().with(factors));
        [holding, others.map(|factors| rest.with(factors))]
    }
}

impl Factors {
    fn with(mut self, more: Vec<Factor>) -> Branch {
        for factor in more {
            match factor {
                Factor::Leaf(leaf) => self.leaves.push(leaf),
                Factor::Part(part) => self.parts.push(part),
            }
        }
        self.into()
    }
}
