//! The gold standard: cases known to be legal or illegal.

mod report;
mod verdicts;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::report::{Report, WrongCase};
pub use self::verdicts::Verdicts;
use crate::cell::{self, Cell, parse_name};
use crate::change::doubtful;
use crate::model::{Amount, Meaning, UNKNOWN};
use crate::quote::quoted;
use crate::spelling::fold;
use crate::{Attribute, AttributeId, Choices, Fault, Faults, Kb, Rename, Sheet, ValueId};

/// It is kept in text, because a value that is unknown today may be legal tomorrow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Gold {
    /// Each attribute and value that some case has.
    choices: Vec<(Arc<str>, String)>,
    cases: Vec<Case>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    row: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    legal: bool,
    /// Places among the choices. A partial case is legal when it can be completed.
    choices: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    choices: Vec<(Arc<str>, String)>,
    cases: Vec<Case>,
}

impl TryFrom<Stored> for Gold {
    type Error = &'static str;

    fn try_from(Stored { choices, cases }: Stored) -> Result<Self, Self::Error> {
        if cases.iter().flat_map(|case| &case.choices).any(|place| *place as usize >= choices.len())
        {
            return Err("a gold case names a choice that is not listed");
        }
        Ok(Self { choices, cases })
    }
}

impl Gold {
    /// Reads a table of attributes with a column `expected`, and perhaps a column `case` of names.
    /// An empty cell or `*` leaves an attribute open. `default` stands in for a missing `expected`.
    pub fn read(mut sheet: Sheet, kb: &Kb, default: Option<bool>) -> Result<Self, Faults> {
        let expected = take_expected(&mut sheet, default)?;
        let names = column_named(&sheet, "case").filter(|_| kb.attribute_id("case").is_none());
        let names = names.map(|column| sheet.remove_column(column));
        let mut choices = Vec::new();
        let mut places = Vec::new();
        let mut seen = Vec::new();
        for column in &sheet.columns {
            let id = kb
                .find_attribute(&parse_name(&column.name))
                .map_err(|fault| sheet.refusal(fault))?;
            let name: Arc<str> = kb.attribute(id).name().into();
            if seen.contains(&id) {
                return Err(sheet.refusal(Fault::new("the header names it twice").column(&name)));
            }
            seen.push(id);
            let place = |text: &String| {
                Ok(chosen(kb.attribute(id), text)?.map(|value| {
                    choices.push((name.clone(), value));
                    choices.len() as u32 - 1
                }))
            };
            places.push(column.texts.iter().map(place).collect::<Vec<Result<_, Fault>>>());
        }
        if places.is_empty() {
            return Err(sheet.refusal(Fault::new("no column is an attribute")));
        }
        sheet.check_cells(|column, text| places[column][text].as_ref().err().cloned())?;
        let case = |(index, (row, cells)): (usize, (u32, &[u32]))| Case {
            row,
            name: names
                .as_ref()
                .map(|(column, texts)| case_name(&column.texts[texts[index] as usize])),
            legal: expected[index],
            choices: cells
                .iter()
                .zip(&places)
                .filter_map(|(text, places)| *places[*text as usize].as_ref().ok()?)
                .collect(),
        };
        Ok(Self { cases: sheet.rows().enumerate().map(case).collect(), choices })
    }

    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    /// The cases that should be legal.
    pub(super) fn legal_cases<'a>(&'a self, kb: &'a Kb) -> impl Iterator<Item = Choices> {
        let resolved = self.resolve(kb);
        self.cases.iter().filter(|case| case.legal).map(move |case| case.choices_in(kb, &resolved))
    }

    /// The values of its cases that a kb does not have.
    pub(super) fn unknown_values(&self, kb: &Kb) -> Vec<(AttributeId, &str)> {
        let resolved = self.resolve(kb);
        let choices = self.choices.iter().zip(resolved.iter());
        choices
            .filter_map(|((_, text), resolved)| {
                Some((resolved.filter(|(_, value)| *value == UNKNOWN)?.0, text.as_str()))
            })
            .collect()
    }

    /// With a new name, however its cases spell the old one. `kb` still has that.
    pub fn renamed(&self, kb: &Kb, rename: &Rename) -> Self {
        let mut gold = self.clone();
        for ((name, text), resolved) in gold.choices.iter_mut().zip(self.resolve(kb).iter()) {
            let Some((id, value)) =
                resolved.filter(|(id, _)| kb.attribute(*id).name() == rename.attribute)
            else {
                continue;
            };
            match &rename.value {
                None => *name = rename.to.as_str().into(),
                Some(old) if kb.attribute(id).id(old) == Some(value) => text.clone_from(&rename.to),
                Some(_) => {}
            }
        }
        gold
    }

    /// Whether the two have the same cases in the same order, however their files were laid out.
    pub fn has_cases_of(&self, other: &Self) -> bool {
        let is_same = |(own, theirs): (&Case, &Case)| {
            own.name == theirs.name && self.content(own) == other.content(theirs)
        };
        self.cases.len() == other.cases.len() && self.cases.iter().zip(&other.cases).all(is_same)
    }

    /// The names of its cases that `next` does not have, as the kb of `next` understands both.
    pub fn dropped_by(&self, next: &Self, kb: &Kb) -> Vec<String> {
        let kept: HashSet<_> = next.meanings(kb).collect();
        let cases = self.cases.iter().zip(self.meanings(kb));
        cases.filter(|(_, meaning)| !kept.contains(meaning)).map(|(case, _)| case.label()).collect()
    }

    /// What each case says, however it is spelled.
    fn meanings<'a>(
        &'a self,
        kb: &'a Kb,
    ) -> impl Iterator<Item = (bool, BTreeSet<(String, &'a str)>)> {
        let meaning =
            |((name, text), resolved): (&'a (Arc<str>, String), &Resolved)| match *resolved {
                Some((id, value)) if value != UNKNOWN => {
                    (kb.attribute(id).name().to_owned(), kb.attribute(id).text(value))
                }
                _ => (fold(name), text.as_str()),
            };
        let choices: Vec<_> =
            self.choices.iter().zip(self.resolve(kb).iter()).map(meaning).collect();
        self.cases.iter().map(move |case| {
            (
                case.legal,
                case.choices.iter().map(|choice| choices[*choice as usize].clone()).collect(),
            )
        })
    }

    /// The cases, if there are any, as a file that [`read`](Self::read) takes. An attribute that the kb has lost is
    /// left open, as it is in a verdict.
    pub fn to_csv(&self, kb: &Kb) -> Vec<u8> {
        if self.is_empty() {
            return Vec::new();
        }
        let resolved = self.resolve(kb);
        let named: HashSet<AttributeId> = resolved.iter().flatten().map(|(id, _)| *id).collect();
        // A file of cases needs an attribute, even if all leave it open.
        let is_column = |id: &&AttributeId| named.is_empty() || named.contains(id);
        let columns: Vec<AttributeId> = kb.questions().iter().filter(is_column).copied().collect();
        let has_names =
            self.cases.iter().any(|case| case.name.is_some()) && kb.attribute_id("case").is_none();
        let row = |case: &Case| {
            let mut cells = vec![String::new(); columns.len()];
            for choice in case.choices.iter().map(|choice| *choice as usize) {
                let column =
                    resolved[choice].and_then(|(id, _)| columns.iter().position(|c| *c == id));
                if let Some(column) = column {
                    cells[column] = Cell::write([self.choices[choice].1.as_str()]);
                }
            }
            cells.extend(has_names.then(|| Cell::write(case.name.as_deref())));
            cells.push(if case.legal { "legal" } else { "illegal" }.into());
            cells
        };
        let rows: Vec<Vec<String>> = self.cases.iter().map(row).collect();
        let names = columns.iter().map(|id| kb.attribute(*id).name());
        cell::to_csv(names.chain(has_names.then_some("case")).chain(["expected"]), &rows)
    }

    fn spelled(&self, case: &Case) -> impl Iterator<Item = &(Arc<str>, String)> {
        case.choices.iter().map(|choice| &self.choices[*choice as usize])
    }

    /// What a case says, wherever it stands and whatever it is called.
    fn content(&self, case: &Case) -> (bool, BTreeSet<&(Arc<str>, String)>) {
        (case.legal, self.spelled(case).collect())
    }

    /// An attribute that the kb has lost is left open.
    fn resolve(&self, kb: &Kb) -> Arc<[Resolved]> {
        let resolve = |(name, text): &(Arc<str>, String)| {
            kb.attribute_id(name).map(|id| (id, kb.attribute(id).find(text).unwrap_or(UNKNOWN)))
        };
        self.choices.iter().map(resolve).collect()
    }
}

type Resolved = Option<(AttributeId, ValueId)>;

impl Case {
    fn label(&self) -> String {
        match &self.name {
            Some(name) => format!("row {} {}", self.row, quoted(name)),
            None => format!("row {}", self.row),
        }
    }

    fn choices_in(&self, kb: &Kb, resolved: &[Resolved]) -> Choices {
        let mut choices = Choices::none(kb);
        let made = self.choices.iter().filter_map(|choice| resolved[*choice as usize]);
        made.for_each(|(id, value)| choices.set(id, Some(value)));
        choices
    }
}

/// A name is any text. An export escapes it as it does a value.
fn case_name(cell: &str) -> String {
    match Cell::parse(cell) {
        Ok(Cell::Values(values)) if values.len() == 1 => values[0].to_string(),
        _ => cell.trim().to_owned(),
    }
}

fn column_named(sheet: &Sheet, name: &str) -> Option<usize> {
    sheet.columns.iter().rposition(|column| fold(&parse_name(&column.name)) == name)
}

/// Whether each row should be legal.
fn take_expected(sheet: &mut Sheet, default: Option<bool>) -> Result<Vec<bool>, Faults> {
    let Some(column) = column_named(sheet, "expected") else {
        let fault =
            Fault::new("it has no column `expected`").hint("fill one with `legal` or `illegal`");
        return default.map(|legal| vec![legal; sheet.len()]).ok_or_else(|| sheet.refusal(fault));
    };
    let words: Vec<String> =
        sheet.columns[column].texts.iter().map(|text| fold(text.trim())).collect();
    sheet.check_cells(|other, text| {
        (other == column && !matches!(&*words[text], "legal" | "illegal"))
            .then(|| Fault::new("it must be `legal` or `illegal`"))
    })?;
    let (_, texts) = sheet.remove_column(column);
    Ok(texts.into_iter().map(|text| words[text as usize] == "legal").collect())
}

/// The value in a cell, unless that leaves the attribute open.
fn chosen(attribute: &Attribute, cell: &str) -> Result<Option<String>, Fault> {
    let several =
        || Fault::new("a case has one value for an attribute").hint("write a case for each");
    let text = match Cell::parse(cell).map_err(Fault::new)? {
        Cell::Empty | Cell::Any => return Ok(None),
        Cell::Values(mut values) if values.len() == 1 => values.swap_remove(0),
        Cell::Values(_) | Cell::Not(_) => return Err(several()),
    };
    let text = &*text;
    // A number off the grid makes a good illegal case, but one that cannot be read tests nothing.
    match attribute.scale().filter(|_| attribute.find(text).is_none()) {
        _ if attribute.group_selection(text).is_some() => return Err(several()),
        Some(scale) if !matches!(scale.parse(text)?, Amount::One(_)) => return Err(several()),
        _ => {}
    }
    match attribute.meaning(text, |value| attribute.domain().contains(value)) {
        // It would count as an unknown value, and an illegal case would pass for that alone.
        Meaning::Doubtful(known, doubt) => Err(doubtful(text, attribute.text(known), doubt)),
        _ => Ok(Some(text.to_string())),
    }
}
