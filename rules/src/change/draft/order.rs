//! Values keep the order in which the files first give them.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Draft, Spellings};
use crate::quote::quoted_list;
use crate::{Attribute, AttributeId, Edit, Faults, Kb, ValueId};

/// By attribute, values in their order.
pub type ValueOrder = IndexMap<String, Vec<String>>;

impl Kb {
    /// That of the attributes whose order the files decide.
    pub fn value_order(&self) -> ValueOrder {
        let attributes = self.questions().iter().map(|id| self.attribute(*id));
        let has_order = |own: &&Attribute| {
            own.takes_order_from_files() && own.domain().len() > 1 && !own.has_only_amounts()
        };
        let listed = |own: &Attribute| (own.name().to_owned(), own.owned_spans(own.domain()));
        attributes.filter(has_order).map(listed).collect()
    }

    /// The names of the attributes whose values are in another order than in an ancestor.
    pub fn reordered_since(&self, other: &Self) -> Vec<String> {
        let is_reordered = |id: &&AttributeId| {
            other.is_asked(**id) && !self.attribute(**id).has_order_of(other.attribute(**id))
        };
        let reordered = self.questions().iter().filter(is_reordered);
        reordered.map(|id| self.attribute(*id).name().to_owned()).collect()
    }
}

impl Draft {
    /// Puts some values first, after an import. Those that it has not brought are passed over.
    pub fn order(mut self, order: &ValueOrder) -> Result<Self, Faults> {
        for (name, texts) in order {
            let is_it =
                |id: &&AttributeId| crate::spelling::alike(self.kb.attribute(**id).name(), name);
            let Some(id) = self.spelled.keys().find(is_it).copied() else {
                self.kb
                    .find_attribute(name)
                    .map_err(|fault| Faults::from(fault).in_file(Some("order.toml")))?;
                continue;
            };
            let attribute = self.kb.attribute(id);
            self.leading.insert(id, texts.iter().filter_map(|text| attribute.id(text)).collect());
        }
        Ok(self)
    }

    /// Asks for the order that an attribute has in another kb.
    pub(super) fn take_order(&mut self, other: &Attribute) {
        let id = self.kb.intern_attribute(other.name());
        let attribute = self.kb.attribute(id);
        if attribute.takes_order_from_files() {
            self.leading.insert(id, attribute.in_order_of(other).collect());
        }
    }

    /// Call it once all tables are in.
    pub(super) fn settle_order(&mut self) {
        let is_respelled =
            self.edits.iter().any(|edit| matches!(edit, Edit::Declare(_) | Edit::Rename(_)));
        let mut touched: Vec<AttributeId> =
            self.spelled.keys().chain(self.leading.keys()).copied().collect();
        if is_respelled {
            touched.extend(self.kb.questions());
        }
        touched.sort_unstable();
        touched.dedup();
        touched.retain(|id| self.may_move(*id));

        let mut reordered = Vec::new();
        for id in touched {
            let wanted = self.wanted_order(id);
            if wanted != self.kb.attribute(id).ordered() {
                self.reorder(id, &wanted);
            }
            let attribute = self.kb.attribute(id);
            let is_stated = self.spellings == Spellings::Afresh || self.leading.contains_key(&id);
            if is_stated
                && self.before.is_asked(id)
                && !attribute.has_order_of(self.before.attribute(id))
            {
                reordered.push(attribute.name().to_owned());
            }
        }
        if !reordered.is_empty() {
            self.note(format!("the values get another order for {}", quoted_list(reordered)));
        }
    }

    /// Most changes bring no value, and must not pay for a look at all of them.
    fn may_move(&self, id: AttributeId) -> bool {
        let is_untouched = self.spellings == Spellings::Kept
            && !self.leading.contains_key(&id)
            && self.before.is_asked(id)
            && Arc::ptr_eq(&self.before.shared_attribute(id), &self.kb.shared_attribute(id));
        self.kb.attribute(id).takes_order_from_files() && !is_untouched
    }

    fn wanted_order(&self, id: AttributeId) -> Vec<ValueId> {
        let attribute = self.kb.attribute(id);
        if attribute.has_only_amounts() {
            return attribute.canonical().to_vec();
        }
        let old = (self.spellings == Spellings::Kept && self.before.is_asked(id))
            .then(|| self.before.attribute(id));
        // A value that has become an alias leaves its place to the one that it stands for.
        let kept = old.into_iter().flat_map(|old| {
            old.ordered().iter().filter_map(move |value| {
                match attribute.domain().contains(*value) {
                    true => Some(*value),
                    false => attribute.find(old.text(*value)),
                }
            })
        });
        let leading = self.leading.get(&id).into_iter().flatten().copied();
        let given = self.spelled.get(&id).into_iter().flatten().copied();
        let mut is_taken = vec![false; attribute.numbered()];
        let mut wanted = Vec::with_capacity(attribute.domain().len());
        for value in leading.chain(kept).chain(given).chain(attribute.ordered().iter().copied()) {
            if attribute.domain().contains(value) && !is_taken[value.index()] {
                is_taken[value.index()] = true;
                wanted.push(value);
            }
        }
        wanted
    }

    /// Records the shorter of two edits: the values that are not in the present order, or in the natural one.
    fn reorder(&mut self, id: AttributeId, wanted: &[ValueId]) {
        let attribute = self.kb.attribute(id);
        let sorted_start = |ranking: crate::model::Ranking| {
            let runs = wanted.chunk_by(|a, b| ranking.rank(*a) < ranking.rank(*b));
            runs.map(<[_]>::len).next().unwrap_or(0)
        };
        let [present, natural] =
            [attribute.ranking(), attribute.canonical_ranking()].map(sorted_start);
        let is_whole = natural >= present;
        let moved = &wanted[present.max(natural)..];
        self.edits.push(self.kb.placement(id, moved, is_whole));
        self.kb.place(id, moved, is_whole);
    }
}
