//! A whole variant that shows something. Thousands of them may share most of their values.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{AttributeId, Choices, Restriction, ValueId};

pub(crate) struct Witness {
    base: Arc<Choices>,
    /// Where it differs from that, by rising attribute.
    moves: Vec<(AttributeId, ValueId)>,
}

impl Witness {
    pub fn near(base: Arc<Choices>, mut moves: Vec<(AttributeId, ValueId)>) -> Self {
        moves.sort_unstable();
        Self { base, moves }
    }

    pub fn get(&self, id: AttributeId) -> Option<ValueId> {
        match self.moves.binary_search_by_key(&id, |(own, _)| *own) {
            Ok(place) => Some(self.moves[place].1),
            Err(_) => self.base.get(id),
        }
    }

    /// `None` if it lacks an attribute that has come since.
    pub fn violates(&self, restriction: Restriction) -> Option<bool> {
        let row: Option<SmallVec<[ValueId; 16]>> =
            restriction.scope().iter().map(|id| self.get(*id)).collect();
        Some(!restriction.allows(&row?))
    }
}
