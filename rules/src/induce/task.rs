//! From some rows of a kb to an instance. The points of a grid become intervals first, so the search never
//! sees how fine it is.

use std::convert::Infallible;

use super::{Effort, Examples, Induced, Instance, Watch, induce};
use crate::sets::Intervals;
use crate::{AttributeId, Kb, Rows, Rule, ValueId, ValueSet};

pub(crate) struct Task<'a> {
    pub kb: &'a Kb,
    pub columns: &'a [AttributeId],
    pub examples: Examples<'a>,
    /// For each column, the values that a rule may have. Those of the examples are among them.
    pub values: &'a [ValueSet],
    pub start: &'a [Rule],
}

impl Task<'_> {
    pub fn rules(&self) -> Vec<Rule> {
        let Ok(induced) = self.solve::<Infallible>(|instance| {
            Ok(induce(instance, Effort::Default, &Watch::default()))
        });
        induced.rules
    }

    pub fn solve<E>(
        &self,
        algorithm: impl FnOnce(&Instance) -> Result<Induced, E>,
    ) -> Result<Induced, E> {
        let intervals: Vec<Option<Intervals>> =
            (0..self.columns.len()).map(|column| self.intervals(column)).collect();
        let order = |((id, values), intervals): ((&AttributeId, &ValueSet), &Option<Intervals>)| {
            match intervals {
                Some(intervals) => intervals.coarse(values).iter().collect(),
                None => self.kb.attribute(*id).canonically_sorted(values),
            }
        };
        let order = self.columns.iter().zip(self.values).zip(&intervals).map(order).collect();
        if intervals.iter().all(Option::is_none) {
            return algorithm(&Instance { examples: self.examples, order, start: self.start });
        }

        let rows;
        let rules;
        let examples = match self.examples {
            Examples::Rows(given) => {
                let place = |(value, own): (&ValueId, &Option<Intervals>)| {
                    own.as_ref().map_or(*value, |own| ValueId(own.place(value.0)))
                };
                rows = Rows::of_cells(
                    given.width(),
                    given.cells().iter().zip(intervals.iter().cycle()).map(place).collect(),
                );
                Examples::Rows(&rows)
            }
            Examples::Rules(given) => {
                rules = Intervals::convert(given, &intervals, Intervals::coarse);
                Examples::Rules(&rules)
            }
        };
        let start = Intervals::convert(self.start, &intervals, Intervals::coarse);
        let induced = algorithm(&Instance { examples, order, start: &start })?;
        Ok(Induced {
            rules: Intervals::convert(&induced.rules, &intervals, Intervals::fine),
            ..induced
        })
    }

    fn intervals(&self, column: usize) -> Option<Intervals> {
        let values = Some(&self.values[column]).filter(|values| values.is_on_grid())?;
        Some(match self.examples {
            Examples::Rows(_) => Intervals::of(&Vec::from_iter(values.iter().map(ValueSet::one))),
            Examples::Rules(rules) => Intervals::of(
                rules.iter().chain(self.start).map(|rule| &rule[column]).chain([values]),
            ),
        })
    }
}
