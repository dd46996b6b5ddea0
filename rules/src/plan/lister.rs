//! Lists all variants that a pass has found, in the graph's own order.

use super::fold::{Measure, Pass};
use super::graph::{Branch, Leaf, Node, SHALLOW, with_stack};
use crate::model::Ranking;
use crate::{AttributeId, Kb, ValueId, ValueSet};

/// Something that the variant under way has yet to settle.
#[derive(Clone, Copy)]
enum Open<'p> {
    Leaf(&'p Leaf),
    Node(&'p Node),
}

pub struct Lister<'a, 'p, M: Measure> {
    range: &'a [Option<ValueSet>],
    pass: &'a Pass<'p, M>,
    /// By a node's place in the pass, its branches that have a variant.
    branches: Vec<Vec<&'p Branch>>,
    /// By attribute: its place among the questions, and the ranks of its values.
    columns: Vec<(usize, Ranking<'a>)>,
    open: Vec<Open<'p>>,
    row: Vec<u32>,
    rows: Vec<u32>,
}

impl<'a, 'p, M: Measure> Lister<'a, 'p, M> {
    /// The ranks of the values of each variant, for each question.
    pub fn list(kb: &'a Kb, range: &'a [Option<ValueSet>], pass: &'a Pass<'p, M>) -> Vec<u32> {
        let mut columns = vec![(0, Ranking::Grid { first: 0 }); kb.attribute_count()];
        for (place, id) in kb.questions().iter().enumerate() {
            columns[id.index()] = (place, kb.attribute(*id).ranking());
        }
        let mut lister = Self {
            range,
            pass,
            branches: pass.live_branches(),
            columns,
            open: Vec::new(),
            row: vec![0; kb.questions().len()],
            rows: Vec::new(),
        };
        lister.each_branch(0);
        lister.rows
    }

    fn each_branch(&mut self, place: usize) {
        for index in 0..self.branches[place].len() {
            self.branch(self.branches[place][index]);
        }
    }

    #[inline]
    fn branch(&mut self, branch: &'p Branch) {
        let depth = self.open.len();
        for leaf in &branch.leaves {
            let range = self.range[leaf.attribute.index()].as_ref().filter(|_| leaf.size > 1);
            match range.unwrap_or(&leaf.values) {
                only if only.len() == 1 => {
                    only.iter().for_each(|value| self.set(leaf.attribute, value))
                }
                _ => self.open.push(Open::Leaf(leaf)),
            }
        }
        self.open.extend(branch.parts.iter().map(|part| Open::Node(&part.0)));
        if self.row.len() < SHALLOW {
            self.settle_rest()
        } else {
            with_stack(|| self.settle_rest())
        }
        self.open.truncate(depth);
    }

    fn settle_rest(&mut self) {
        let Some(next) = self.open.pop() else { return self.rows.extend_from_slice(&self.row) };
        match next {
            Open::Node(node) => match self.pass.place(node) {
                Some(place) => self.each_branch(place),
                None => node.branches.iter().for_each(|branch| self.branch(branch)),
            },
            Open::Leaf(leaf) => {
                let range = self.range[leaf.attribute.index()].as_ref();
                let narrowed = range.map(|range| range.intersection(&leaf.values));
                for value in narrowed.as_ref().unwrap_or(&leaf.values).iter() {
                    self.set(leaf.attribute, value);
                    self.settle_rest();
                }
            }
        }
        self.open.push(next);
    }

    #[inline]
    fn set(&mut self, attribute: AttributeId, value: ValueId) {
        let (place, ranking) = self.columns[attribute.index()];
        self.row[place] = ranking.rank(value);
    }
}
