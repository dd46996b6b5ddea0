//! A relation that induction may call. It restricts nothing, and its columns are no attributes.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::cell::{Cell, parse_name};
use crate::spelling::natural_order;
use crate::{Fault, Faults, Rows, Rule, Sheet, ValueId, filter};

/// The folder of their files. With a slash and its name, a relation is told from a table.
pub const BACKGROUND: &str = "background";
const MOST_COLUMNS: usize = 4;
const MOST_ROWS: usize = 100_000;

pub type TextRow = Vec<Arc<str>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Background {
    pub columns: Vec<String>,
    pub rows: BTreeSet<TextRow>,
    #[serde(skip)]
    numbered: OnceLock<Numbered>,
}

/// Its rows in numbers of its own.
#[derive(Clone, Debug)]
pub(crate) struct Numbered {
    /// For each column, in natural order.
    pub values: Vec<IndexSet<Arc<str>>>,
    /// As they are printed. No two overlap.
    pub rules: Vec<Rule>,
    rows: Rows,
    /// For each row, its rule.
    places: Vec<u32>,
}

impl PartialEq for Background {
    fn eq(&self, other: &Self) -> bool {
        self.columns == other.columns && self.rows == other.rows
    }
}

impl Background {
    pub fn new(columns: Vec<String>, rows: BTreeSet<TextRow>) -> Result<Self, Fault> {
        if !(1..=MOST_COLUMNS).contains(&columns.len()) {
            let cause = format!(
                "it has {} columns, and a background relation takes 1 to {MOST_COLUMNS}",
                columns.len()
            );
            return Err(Fault::new(cause));
        }
        if rows.len() > MOST_ROWS {
            return Err(too_many_rows());
        }
        Ok(Self { columns, rows, numbered: OnceLock::new() })
    }

    /// A cell may list several values. There is no domain, so it cannot say `*`.
    pub fn read(
        sheet: &Sheet,
        check_text: impl Fn(&str) -> Result<(), Fault>,
    ) -> Result<Self, Faults> {
        let values_of = |text: &String| {
            match Cell::parse(text) {
            Ok(Cell::Values(values)) => {
                values.iter().try_for_each(|value| check_text(value))?;
                Ok(Vec::from_iter(values.into_iter().map(Arc::<str>::from)))
            }
            _ if text.trim().is_empty() => Err(Fault::new("the cell is empty").hint("write its value, or set `fill_down` or `matrix` for the file")),
Ok(_) => Err(Fault::new("a background relation has no domain, so a cell cannot stand for all values, or all others").hint("list the values, with `|` between them")),
Err(cause) => Err(Fault::new(cause)),
        }
        };
        let cells = Vec::from_iter(
            sheet.columns.iter().map(|column| Vec::from_iter(column.texts.iter().map(values_of))),
        );
        sheet.check_cells(|column, text| cells[column][text].as_ref().err().cloned())?;
        let mut rows = BTreeSet::new();
        for (_, texts) in sheet.rows() {
            let mut own = vec![TextRow::new()];
            for values in cells.iter().zip(texts).flat_map(|(column, text)| &column[*text as usize])
            {
                if own.len() * values.len() > MOST_ROWS || rows.len() > MOST_ROWS {
                    return Err(sheet.refusal(too_many_rows()));
                }
                let longer = |row: &TextRow| {
                    Vec::from_iter(
                        values.iter().map(|value| [&row[..], std::slice::from_ref(value)].concat()),
                    )
                };
                own = own.iter().flat_map(longer).collect();
            }
            rows.extend(own);
        }
        let columns = sheet.columns.iter().map(|column| parse_name(&column.name)).collect();
        Self::new(columns, rows).map_err(|fault| sheet.refusal(fault))
    }

    /// Whether a stored one can be used.
    pub(crate) fn is_sound(&self) -> bool {
        !self.columns.is_empty() && self.rows.iter().all(|row| row.len() == self.columns.len())
    }

    pub fn to_csv(&self) -> Vec<u8> {
        let cells = |row: &TextRow| Vec::from_iter(row.iter().map(|value| Cell::write([&**value])));
        crate::cell::to_csv(
            self.columns.iter().map(String::as_str),
            &Vec::from_iter(self.rows.iter().map(cells)),
        )
    }

    pub(crate) fn numbered(&self) -> &Numbered {
        self.numbered.get_or_init(|| {
            let values_of = |column: usize| {
                let mut values =
                    IndexSet::from_iter(self.rows.iter().map(|row| row[column].clone()));
                values.sort_by(|a, b| natural_order(a, b));
                values
            };
            let values: Vec<IndexSet<Arc<str>>> = (0..self.columns.len()).map(values_of).collect();
            let rule = |row: &TextRow| {
                let places =
                    row.iter().zip(&values).filter_map(|(text, values)| values.get_index_of(text));
                Rule::of_row(&Vec::from_iter(places.map(|place| ValueId(place as u32))))
            };
            let rules = filter::conjunctive(self.rows.iter().map(rule).collect());
            let mut rows = Rows::new(self.columns.len());
            let mut places = Vec::new();
            for (place, rule) in (0..).zip(&rules) {
                rows.extend(|cells| rule.append_rows(cells));
                places.resize(rows.len(), place);
            }
            Numbered { values, rules, rows, places }
        })
    }
}

impl Numbered {
    pub fn id(&self, column: usize, text: &str) -> Option<ValueId> {
        self.values[column].get_index_of(text).map(|place| ValueId(place as u32))
    }

    /// The place of the rule that has a row.
    pub fn rule_of(&self, row: &[ValueId]) -> Option<u32> {
        self.rows.number(row).map(|number| self.places[number as usize])
    }

    /// Its clauses and constants.
    pub fn size(&self) -> usize {
        self.rules.iter().map(|rule| 1 + rule.iter().map(|set| set.len()).sum::<usize>()).sum()
    }
}

fn too_many_rows() -> Fault {
    Fault::new(format!("it has more than the limit of {MOST_ROWS} rows for a background relation"))
}
