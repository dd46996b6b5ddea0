//! Rows and rules in text, with each value spelled once.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{AttributeId, Kb, RowSet, Rows, Rule, ValueId, ValueSet};

/// For each column, some places among its values.
type ListedRule = Vec<Vec<u32>>;

/// A [`RowSet`] in text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// For each column, the values that occur and, on a grid, the spans.
    pub values: Vec<Vec<Arc<str>>>,
    /// Row after row, each cell as a place among its column's values.
    pub cells: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<ListedRule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<ListedRule>,
}

impl Listing {
    /// Its plain rows and its rules.
    pub fn lines(&self) -> usize {
        self.cells.len() / self.values.len().max(1) + self.rules.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines() == 0
    }

    pub(super) fn of(kb: &Kb, columns: &[AttributeId], set: &RowSet) -> Self {
        if set.is_empty() {
            return Self::default();
        }
        let mut values = vec![Vec::new(); columns.len()];
        let mut places: HashMap<(usize, ValueId, ValueId), u32> = HashMap::default();
        let mut place = |column: usize, first: ValueId, last: ValueId| {
            *places.entry((column, first, last)).or_insert_with(|| {
                values[column].extend(
                    kb.attribute(columns[column]).stored(&ValueSet::range(first.0..=last.0)),
                );
                values[column].len() as u32 - 1
            })
        };
        let cells = set.rows.iter().flat_map(|row| row.iter().enumerate());
        let cells = cells.map(|(column, value)| place(column, *value, *value)).collect();
        let mut listed = |rule: &Rule| -> ListedRule {
            let listed = |(column, set): (usize, &ValueSet)| match set.is_on_grid() {
                true => set
                    .ranges()
                    .map(|span| place(column, ValueId(*span.start()), ValueId(*span.end())))
                    .collect(),
                false => set.iter().map(|value| place(column, value, value)).collect(),
            };
            rule.iter().enumerate().map(listed).collect()
        };
        let rules = set.rules.iter().map(&mut listed).collect();
        let except = set.except.iter().map(&mut listed).collect();
        Self { values, cells, rules, except }
    }

    /// In the numbers of a kb, whose dictionaries get the values that they lack.
    pub(super) fn read(
        &self,
        kb: &mut Kb,
        columns: &[AttributeId],
    ) -> Result<RowSet, &'static str> {
        let width = columns.len();
        if self.is_empty() {
            return Ok(RowSet::new(width));
        }
        if self.values.len() != width || !self.cells.len().is_multiple_of(width) {
            return Err("its rows have another width");
        }
        let intern = |(column, texts): (&AttributeId, &Vec<Arc<str>>)| {
            texts.iter().map(|text| kb.intern_stored(*column, text)).collect()
        };
        let values: Option<Vec<Vec<ValueSet>>> =
            columns.iter().zip(&self.values).map(intern).collect();
        let values = values.ok_or("a value is not on its grid")?;
        let only = |sets: &Vec<ValueSet>| {
            sets.iter().map(|set| set.first().filter(|_| set.len() == 1)).collect()
        };
        let singles: Vec<Vec<Option<ValueId>>> = values.iter().map(only).collect();
        let value =
            |(place, values): (&u32, &Vec<Option<ValueId>>)| *values.get(*place as usize)?;
        let cells: Option<_> = self.cells.iter().zip(singles.iter().cycle()).map(value).collect();
        let rule = |sets: &ListedRule| {
            let set = |(places, values): (&Vec<u32>, &Vec<ValueSet>)| {
                let is_listed = places.iter().all(|place| (*place as usize) < values.len());
                is_listed.then(|| {
                    ValueSet::union_of(places.iter().map(|place| &values[*place as usize]))
                })
            };
            let rule: Rule = sets.iter().zip(&values).map(set).collect::<Option<_>>()?;
            (sets.len() == width && rule.volume() > 0).then_some(rule)
        };
        let rules = |rules: &[ListedRule]| {
            rules
                .iter()
                .map(rule)
                .collect::<Option<_>>()
                .ok_or("a rule has another width, or no rows")
        };
        Ok(RowSet {
            rows: Rows::of_cells(width, cells.ok_or("a cell names no value")?),
            rules: rules(&self.rules)?,
            except: rules(&self.except)?,
        })
    }
}
