//! Which attributes a kb asks, and in which order.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::Kb;
use crate::AttributeId;
use crate::spelling::fold;

/// What changes only when the schema does, or when a table comes, goes or gets other columns.
#[derive(Debug)]
pub(super) struct Shape {
    pub questions: Vec<AttributeId>,
    /// By attribute, its place among them.
    pub numbers: Vec<Option<u32>>,
    /// The questions by their folded names. It has none for a name that several features share.
    pub folded: OnceLock<HashMap<String, Option<AttributeId>>>,
    /// In how many tables each is.
    pub degrees: Vec<usize>,
    /// The questions that have a choice where a query makes none.
    pub assuming: Vec<AttributeId>,
}

impl Kb {
    pub(super) fn folded(&self) -> &HashMap<String, Option<AttributeId>> {
        self.shape().folded.get_or_init(|| {
            let mut folded = HashMap::default();
            for id in self.questions() {
                folded
                    .entry(fold(self.attribute(*id).name()))
                    .and_modify(|own| *own = None)
                    .or_insert(Some(*id));
            }
            folded
        })
    }

    #[inline]
    pub(super) fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| self.work_out_shape())
    }

    fn work_out_shape(&self) -> Shape {
        let columns = || self.scopes().flatten().copied();
        let mut degrees = vec![0; self.attributes.len()];
        columns().for_each(|id| degrees[id.index()] += 1);
        // A declaration without values only holds settings for a column that may yet come.
        let declared = self.schema.attributes.keys().map(|name| self.by_name[name.as_str()]);
        let declared =
            declared.filter(|id| degrees[id.index()] > 0 || self.attribute(*id).is_closed());
        let mut numbers = vec![None; self.attributes.len()];
        let mut questions = Vec::new();
        for id in declared.chain(columns()) {
            if numbers[id.index()].is_none() {
                numbers[id.index()] = Some(questions.len() as u32);
                questions.push(id);
            }
        }

        let assumes = |id: &AttributeId| {
            self.attribute(*id).declaration().is_some_and(|own| own.assume.is_some())
        };
        let assuming = questions.iter().copied().filter(assumes).collect();
        Shape { questions, numbers, folded: OnceLock::new(), degrees, assuming }
    }
}
