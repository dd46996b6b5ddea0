//! Which rows, or rules, some legal variant has. One pass answers for many, a bit each.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::Plan;
use super::fold::Measure;
use super::graph::{Leaf, Node, Sketch};
use crate::{AttributeId, Kb, Rule, ValueId};

const WORDS: usize = 8;
type Bits = [u64; WORDS];
const NONE: Bits = [0; WORDS];

/// A row, or a rule. A rule is used if one of its rows is.
pub(crate) trait Probe: Copy + Send + Sync {
    fn values(self, column: usize) -> impl Iterator<Item = ValueId>;
}

impl Probe for &[ValueId] {
    fn values(self, column: usize) -> impl Iterator<Item = ValueId> {
        std::iter::once(self[column])
    }
}

impl Probe for &Rule {
    fn values(self, column: usize) -> impl Iterator<Item = ValueId> {
        self[column].iter()
    }
}

/// Some attributes, and probes over them.
pub(crate) type Selection<'a, P> = (&'a [AttributeId], Vec<P>);

/// The rows of a block that have one attribute.
#[derive(Clone, Default)]
struct Having {
    any: Bits,
    /// By rising value.
    values: Vec<(ValueId, Bits)>,
}

struct Using {
    rows: Bits,
    /// By attribute.
    having: Vec<Having>,
    sketch: Sketch,
}

impl Using {
    fn insert(&mut self, bit: usize, attribute: AttributeId, value: ValueId) {
        self.sketch.insert(attribute);
        let Having { any, values } = &mut self.having[attribute.index()];
        let place = values.binary_search_by_key(&value, |(v, _)| *v).unwrap_or_else(|place| {
            values.insert(place, (value, NONE));
            place
        });
        [&mut self.rows, any, &mut values[place].1]
            .into_iter()
            .for_each(|bits| bits[bit / 64] |= 1 << (bit % 64));
    }
}

fn zip(a: Bits, b: &Bits, join: impl Fn(u64, u64) -> u64) -> Bits {
    std::array::from_fn(|word| join(a[word], b[word]))
}

impl Measure for Using {
    type Value = Bits;

    fn one(&self) -> Bits {
        self.rows
    }

    #[inline]
    fn with_leaf(&self, rows: Bits, leaf: &Leaf) -> Option<Bits> {
        let Having { any, values } = &self.having[leaf.attribute.index()];
        if values.is_empty() {
            return Some(rows);
        }
        let gather = |all, (_, bits): &(ValueId, Bits)| self.either(all, *bits);
        let indifferent = any.map(|word| !word);
        let allowed = if (leaf.size as usize) < values.len() {
            let place = |value| values.binary_search_by_key(&value, |(v, _)| *v).ok();
            leaf.values
                .iter()
                .filter_map(place)
                .map(|place| &values[place])
                .fold(indifferent, gather)
        } else {
            values
                .iter()
                .filter(|(value, _)| leaf.values.contains(*value))
                .fold(indifferent, gather)
        };
        Some(self.both(rows, &allowed)).filter(|rows| *rows != NONE)
    }

    fn sketch(&self) -> &Sketch {
        &self.sketch
    }

    fn with_whole(&self, rows: Bits, _: &Node) -> Bits {
        rows
    }

    #[inline]
    fn both(&self, a: Bits, b: &Bits) -> Bits {
        zip(a, b, |a, b| a & b)
    }

    #[inline]
    fn either(&self, a: Bits, b: Bits) -> Bits {
        zip(a, &b, |a, b| a | b)
    }
}

/// A row by its selection and its place in that.
type Place = (u32, u32);

impl Plan {
    /// For each selection, the probes that no legal variant has, in their order.
    pub(crate) fn unused<P: Probe>(&self, kb: &Kb, selections: &[Selection<P>]) -> Vec<Vec<P>> {
        let unused = |block: &[(u64, Place)]| {
            crate::interrupt::point();
            let mut using = Using {
                rows: NONE,
                having: vec![Having::default(); kb.attribute_count()],
                sketch: Sketch::default(),
            };
            for (bit, (_, (selection, row))) in block.iter().enumerate() {
                let (columns, rows) = &selections[*selection as usize];
                for (column, id) in columns.iter().enumerate() {
                    rows[*row as usize]
                        .values(column)
                        .for_each(|value| using.insert(bit, *id, value));
                }
            }
            let used = self.fold(self.tops(), using, |used, _| used.unwrap_or_default());
            let unused = (0..block.len()).filter(|bit| used[bit / 64] >> (bit % 64) & 1 == 0);
            unused.map(|bit| block[bit].1).collect::<Vec<Place>>()
        };
        let mut rows = keyed(kb, selections);
        let mut unused = match rows.len() {
            0 => Vec::new(),
            few if few <= 64 * WORDS => unused(&rows),
            _ => {
                rows.par_sort_by_key(|(key, _)| *key);
                rows.par_chunks(64 * WORDS).flat_map_iter(unused).collect()
            }
        };
        unused.sort_unstable();
        let mut left = vec![Vec::new(); selections.len()];
        for (selection, row) in unused {
            let (columns, probes) = &selections[selection as usize];
            let probe = probes[row as usize];
            let wanted =
                |id| Some(probe.values(columns.iter().position(|column| *column == id)?).collect());
            if self.admitted.matching(wanted).next().is_none() {
                left[selection as usize].push(probe);
            }
        }
        left
    }
}

/// Each row with its values of the attributes that the plan decides first. Rows that agree in
/// those, of whatever table, lie under the same few branches, and a pass skips all the others.
fn keyed<P: Probe>(kb: &Kb, selections: &[Selection<P>]) -> Vec<(u64, Place)> {
    if selections.iter().all(|(_, rows)| rows.is_empty()) {
        return Vec::new();
    }
    let mut hubs = kb.questions().to_vec();
    hubs.sort_by_key(|id| (Reverse(kb.degree(*id)), kb.attribute(*id).domain().len()));
    let mut keyed = Vec::with_capacity(selections.iter().map(|(_, rows)| rows.len()).sum());
    for (selection, (scope, rows)) in (0..).zip(selections) {
        let column = |rank: usize| scope.iter().position(|id| Some(id) == hubs.get(rank));
        let columns: [Option<usize>; 4] = std::array::from_fn(column);
        let key = |row: &P| {
            let digits = columns.iter().map(|column| {
                column.and_then(|c| row.values(c).next()).map_or(u16::MAX, |value| value.0 as u16)
            });
            digits.fold(0, |key, digit| key << 16 | u64::from(digit))
        };
        keyed.extend((0..).zip(rows).map(|(place, row)| (key(row), (selection, place))));
    }
    keyed
}
