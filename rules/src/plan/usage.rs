//! Which rows of a table some legal variant uses. One pass answers for many rows, a bit each.

use rayon::prelude::*;

use super::Plan;
use super::fold::Measure;
use super::graph::Leaf;
use crate::{AttributeId, Kb, ValueId};

const WORDS: usize = 8;
type Bits = [u64; WORDS];

/// By attribute, the rows of a block that have each value, by rising value.
struct Using(Vec<Vec<(ValueId, Bits)>>);

fn zip(a: Bits, b: &Bits, join: impl Fn(u64, u64) -> u64) -> Bits {
    std::array::from_fn(|word| join(a[word], b[word]))
}

impl Measure for Using {
    type Value = Bits;

    fn one(&self) -> Bits {
        [u64::MAX; WORDS]
    }

    #[inline]
    fn with_leaf(&self, rows: Bits, leaf: &Leaf) -> Option<Bits> {
        let having = &self.0[leaf.attribute.index()];
        if having.is_empty() {
            return Some(rows);
        }
        let gather = |all, (_, bits): &(ValueId, Bits)| self.either(all, *bits);
        let allowed = if (leaf.size as usize) < having.len() {
            let places = leaf
                .values
                .iter()
                .filter_map(|value| having.binary_search_by_key(&value, |(v, _)| *v).ok());
            places.map(|place| &having[place]).fold([0; WORDS], gather)
        } else {
            having.iter().filter(|(value, _)| leaf.values.contains(*value)).fold([0; WORDS], gather)
        };
        Some(self.both(rows, &allowed)).filter(|rows| *rows != [0; WORDS])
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

impl Plan {
    /// Those of the rows that no legal variant has.
    pub fn unused<'r>(
        &self,
        kb: &Kb,
        columns: &[AttributeId],
        rows: &[&'r [ValueId]],
    ) -> Vec<&'r [ValueId]> {
        let of_block = |block: &[&'r [ValueId]]| {
            let mut using = Using(vec![Vec::new(); kb.attribute_count()]);
            for (bit, row) in block.iter().enumerate() {
                for (id, value) in columns.iter().zip(*row) {
                    let having = &mut using.0[id.index()];
                    let place =
                        having.binary_search_by_key(value, |(v, _)| *v).unwrap_or_else(|place| {
                            having.insert(place, (*value, [0; WORDS]));
                            place
                        });
                    having[place].1[bit / 64] |= 1 << (bit % 64);
                }
            }
            let used = self.fold(0, using, |used, _| used.unwrap_or_default());
            let unused =
                block.iter().enumerate().filter(|(bit, _)| used[bit / 64] >> (bit % 64) & 1 == 0);
            unused.map(|(_, row)| *row).collect::<Vec<_>>()
        };
        match rows.len() {
            0 => Vec::new(),
            few if few <= 64 * WORDS => of_block(rows),
            _ => rows.par_chunks(64 * WORDS).flat_map_iter(of_block).collect(),
        }
    }
}
