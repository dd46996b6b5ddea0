//! The plan's branches for the admitted variants, each of which hangs from the root.
//!
//! Sold variants have little in common, so a graph of them would be a long list that every query
//! scans. They are kept as bits instead.

use std::sync::Arc;

use super::graph::{Branch, Leaf};
use super::segment::{Matches, Segment};
use crate::sets::{Finder, overlap};
use crate::{AttributeId, Budget, Choices, Rows, Table, ValueSet};

/// Rules that stand for more cells than this stay rules.
const MOST_LISTED_CELLS: u64 = 1 << 25;

#[derive(Clone, Debug, Default)]
pub struct Admitted {
    /// Each is over twice as long as the next, so adding a variant seldom rebuilds a long one.
    segments: Vec<Arc<Segment>>,
    /// Those of rules that are too large to list. No two share a variant.
    pub branches: Arc<[Branch]>,
}

impl Admitted {
    pub fn of(table: Option<&Table>) -> Self {
        let Some(table) = table else { return Self::default() };
        let columns = table.columns();
        let mut lines = table.lines_within(&[]);
        lines.spell_out(MOST_LISTED_CELLS / columns.len() as u64);
        let finder = Finder::new(&lines.rules, lines.lines());
        let mut branches = Vec::new();
        for (place, rule) in lines.rules.iter().enumerate() {
            let earlier = finder.meeting_before(rule, place);
            for piece in Budget::unlimited(|budget| overlap::pieces_outside(rule, &earlier, budget))
            {
                let leaves =
                    columns.iter().zip(piece.iter()).map(|(id, set)| Leaf::new(*id, set.clone()));
                branches.push(Branch { leaves: leaves.collect(), parts: [].into() });
            }
        }
        let rows = Rows::collect(columns.len(), lines.rows().filter(|row| !finder.allows(row)));
        Self { segments: Vec::new(), branches: branches.into() }.with(columns, &rows)
    }

    /// With some more variants, none of which it has.
    pub fn with(mut self, columns: &[AttributeId], rows: &Rows) -> Self {
        let mut cells = rows.cells().to_vec();
        while let Some(last) = self.segments.pop_if(|last| last.cells.len() <= 2 * cells.len()) {
            cells = [last.cells.as_slice(), &cells].concat();
        }
        if !cells.is_empty() {
            self.segments.push(Arc::new(Segment::new(columns.into(), cells)));
        }
        self
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().map(Arc::as_ref)
    }

    /// The number of the variants that are listed.
    pub fn listed(&self) -> usize {
        self.segments().map(Segment::len).sum()
    }

    /// Each of those.
    pub fn variants(&self, kb: &crate::Kb) -> impl Iterator<Item = Choices> {
        self.segments().flat_map(|segment| {
            segment.rows().map(|row| Choices::of_row(kb, &segment.columns, row))
        })
    }

    /// Those of them whose values are all wanted. `None` for an attribute wants any.
    pub fn matching(
        &self,
        wanted: impl Fn(AttributeId) -> Option<ValueSet>,
    ) -> impl Iterator<Item = Matches<'_>> {
        self.segments().filter_map(move |segment| segment.matching(&wanted))
    }

    pub fn agreeing(&self, choices: &Choices) -> impl Iterator<Item = Matches<'_>> {
        self.matching(|id| choices.wanted(id))
    }
}
