//! Sets of values, of rows and of rules, and the arithmetic on them. Nothing here knows a name.

mod cliques;
mod components;
pub mod filter;
mod gathering;
mod grid;
mod index;
mod intervals;
mod keys;
mod lists;
pub(crate) mod overlap;
mod partition;
mod row_set;
mod rows;
mod rule;
mod value;

pub(crate) use self::cliques::Cliques;
pub(crate) use self::components::Components;
pub(crate) use self::gathering::{Gathering, Gatherings};
pub(crate) use self::grid::Grid;
pub(crate) use self::index::{Finder, RuleIndex};
pub(crate) use self::intervals::Intervals;
pub(crate) use self::keys::{cell_key, row_key, scramble};
pub(crate) use self::lists::Lists;
pub use self::overlap::{Budget, TooIntricate};
pub(crate) use self::partition::Partition;
pub use self::row_set::RowSet;
pub(crate) use self::row_set::{Given, count_beyond, not_within};
pub use self::rows::Rows;
pub(crate) use self::rows::listed;
pub use self::rule::Rule;
pub(crate) use self::rule::{is_listable, total_volume};
pub use self::value::{ValueId, ValueSet, Values};

/// Below this many rows, starting threads costs more than they save.
pub(crate) const PARALLEL_ROWS: usize = 1 << 16;

/// The places of the bits that are set, rising.
pub(crate) fn ones(bits: &[u64]) -> impl Iterator<Item = usize> {
    bits.iter().enumerate().flat_map(|(place, word)| {
        let rests = std::iter::successors(Some(*word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests
            .take_while(|rest| *rest != 0)
            .map(move |rest| 64 * place + rest.trailing_zeros() as usize)
    })
}
