//! The gold standard: cases known to be legal or illegal, and how a kb does on them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Score, Served, differences};
use crate::attribute::Meaning;
use crate::cell::{Cell, parse_name};
use crate::choices::UNKNOWN;
use crate::draft::{doubtful, locate};
use crate::plan::Planner;
use crate::spelling::{fold, quoted};
use crate::{
    AttributeId, Choices, Fault, Faults, Kb, Rows, Sheet, Table, Unknown, ValueId, ValueSet,
};

/// It is kept in text, because a value that is unknown today may be legal tomorrow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Gold {
    /// Each attribute and value that some case has.
    choices: Vec<(Arc<str>, String)>,
    cases: Vec<Case>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Case {
    row: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    legal: bool,
    /// Places among the choices. A partial case is legal when it can be completed.
    choices: Vec<u32>,
}

#[derive(Deserialize)]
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
        let refusal =
            |sheet: &Sheet, fault: Fault| Faults::from(fault).in_file(sheet.file.as_deref());
        let place = |sheet: &Sheet, name: &str| {
            sheet.columns.iter().rposition(|c| fold(&parse_name(&c.name)) == name)
        };
        let expected: Vec<bool> = match (place(&sheet, "expected"), default) {
            (Some(column), _) => {
                let verdict = |text: &String| {
                    ["illegal", "legal"].iter().position(|word| *word == fold(text.trim()))
                };
                let verdicts: Vec<Option<usize>> =
                    sheet.columns[column].texts.iter().map(verdict).collect();
                let fault = Fault::new("it must be `legal` or `illegal`");
                locate(&sheet, |c, text| {
                    (c == column && verdicts[text].is_none()).then(|| fault.clone())
                })
                .or(())?;
                sheet
                    .remove_column(column)
                    .1
                    .into_iter()
                    .map(|text| verdicts[text as usize] == Some(1))
                    .collect()
            }
            (None, Some(legal)) => vec![legal; sheet.len()],
            (None, None) => {
                let fault = Fault::new("it has no column `expected`")
                    .hint("fill one with `legal` or `illegal`");
                return Err(refusal(&sheet, fault));
            }
        };
        let names = place(&sheet, "case")
            .filter(|_| kb.attribute_id("case").is_none())
            .map(|c| sheet.remove_column(c));
        let (mut choices, mut places, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        for column in &sheet.columns {
            let id = kb
                .find_attribute(&parse_name(&column.name))
                .map_err(|fault| refusal(&sheet, fault))?;
            let attribute: Arc<str> = kb.attribute(id).name().into();
            if seen.contains(&id) {
                return Err(refusal(
                    &sheet,
                    Fault::new("the header names it twice").column(&attribute),
                ));
            }
            seen.push(id);
            let read = |text: &String| match Cell::parse(text).map_err(Fault::new)? {
                Cell::Empty | Cell::Any => Ok(None),
                Cell::Values(values) if values.len() == 1 => {
                    let known = kb.attribute(id);
                    // It would count as an unknown value, and an illegal case would pass for that alone.
                    if let Meaning::Doubtful(value, doubt) =
                        known.meaning(&values[0], |value| known.domain().contains(value))
                    {
                        return Err(doubtful(&values[0], known.text(value), doubt));
                    }
                    choices.push((attribute.clone(), values[0].to_string()));
                    Ok(Some(choices.len() as u32 - 1))
                }
                Cell::Values(_) => Err(Fault::new("a case has one value for an attribute")
                    .hint("write a case for each")),
            };
            places.push(column.texts.iter().map(read).collect::<Vec<Result<_, Fault>>>());
        }
        if places.is_empty() {
            return Err(refusal(&sheet, Fault::new("no column is an attribute")));
        }
        locate(&sheet, |column, text| places[column][text].as_ref().err().cloned()).or(())?;
        let case = |(index, (row, cells)): (usize, (u32, &[u32]))| Case {
            row,
            name: names
                .as_ref()
                .map(|(column, texts)| column.texts[texts[index] as usize].trim().to_owned()),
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

    /// What a case says, wherever it stands and whatever it is called.
    fn content(&self, case: &Case) -> (bool, BTreeSet<&(Arc<str>, String)>) {
        (case.legal, case.choices.iter().map(|choice| &self.choices[*choice as usize]).collect())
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

/// What one version of a kb says of each case.
#[derive(Clone, Debug)]
pub struct Verdicts {
    gold: Arc<Gold>,
    resolved: Arc<[Resolved]>,
    legal: Arc<[bool]>,
    score: Score,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WrongCase {
    /// Its row in the file of cases.
    pub row: u32,
    pub name: Option<String>,
    pub expected: String,
    #[cfg_attr(feature = "openapi", schema(value_type = HashMap<String, String>))]
    pub choices: IndexMap<String, String>,
    /// For a case that should be legal, the tables that rule it out. For one that should not, the
    /// tables that hold a whole row of it.
    pub tables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Report {
    /// For each table, how many cases that should be legal it rules out, the most first.
    #[cfg_attr(feature = "openapi", schema(value_type = HashMap<String, usize>))]
    pub blame: IndexMap<String, usize>,
    pub wrong: Vec<WrongCase>,
    /// The first values of the cases that the kb does not know. Any case with one is illegal.
    pub unknown: Vec<Unknown>,
}

impl Verdicts {
    pub fn new(gold: Arc<Gold>, served: Served) -> Self {
        Self::judged(gold.resolve(served.kb), gold, served, |_, _| None)
    }

    /// The verdicts of `after`, which descends from the kb that these are of. A case is judged
    /// again only if it agrees with a row that came or went.
    pub fn revised(&self, before: &Kb, after: Served) -> Self {
        let Some(differences) = differences(before, after.kb) else {
            return Self::new(self.gold.clone(), after);
        };
        let is_same =
            |id: &AttributeId| std::ptr::eq(before.attribute(*id), after.kb.attribute(*id));
        let resolved = if before.questions().iter().all(is_same) {
            self.resolved.clone()
        } else {
            self.gold.resolve(after.kb)
        };
        let agreeing =
            |resolved: &[Resolved], table: &Table, rows: &Rows, gained: bool| -> Vec<bool> {
                let listed: Vec<ValueSet> = rows.listed();
                let agrees = |(id, value): (AttributeId, ValueId)| {
                    let column = table.columns().iter().position(|column| *column == id);
                    column.is_none_or(|c| listed[c].contains(value))
                        && (!gained || after.plan.gained().values(id).contains(value))
                };
                resolved.iter().map(|choice| choice.is_none_or(agrees)).collect()
            };
        // For an illegal and for a legal case: the ways in which it could have turned.
        let mut ways: [Vec<Vec<bool>>; 2] = Default::default();
        for (table, difference) in &differences {
            if !difference.added.is_empty() && after.plan.gained().count.bits() > 0 {
                ways[0].push(agreeing(&resolved, table, &difference.added, true));
            }
            if !difference.withdrawn.is_empty() {
                ways[1].push(agreeing(&self.resolved, table, &difference.withdrawn, false));
            }
        }
        if resolved != self.resolved {
            // A text can come to mean another value, so every case that has such a text is in doubt.
            let is_settled = |case: &Case| {
                case.choices.iter().all(|c| resolved[*c as usize] == self.resolved[*c as usize])
            };
            let known =
                |place, case: &Case| self.still(&ways, place, case).filter(|_| is_settled(case));
            return Self::judged(resolved.clone(), self.gold.clone(), after, known);
        }
        if ways.iter().all(Vec::is_empty) {
            return self.clone();
        }
        Self::judged(resolved, self.gold.clone(), after, |place, case| {
            self.still(&ways, place, case)
        })
    }

    /// The old verdict, unless the case could have turned.
    #[inline]
    fn still(&self, ways: &[Vec<Vec<bool>>; 2], place: usize, case: &Case) -> Option<bool> {
        let could_turn =
            |agrees: &Vec<bool>| case.choices.iter().all(|choice| agrees[*choice as usize]);
        Some(self.legal[place]).filter(|legal| !ways[usize::from(*legal)].iter().any(could_turn))
    }

    fn judged(
        resolved: Arc<[Resolved]>,
        gold: Arc<Gold>,
        served: Served,
        known: impl Fn(usize, &Case) -> Option<bool>,
    ) -> Self {
        let judge = |(place, case)| {
            known(place, case)
                .unwrap_or_else(|| served.plan.fits(&choices(served.kb, &resolved, case)))
        };
        let legal: Arc<[bool]> = gold.cases.iter().enumerate().map(judge).collect();
        let score = Score::of(gold.cases.iter().map(|case| case.legal).zip(legal.iter().copied()));
        Self { gold, resolved, legal, score }
    }

    pub fn gold(&self) -> &Arc<Gold> {
        &self.gold
    }

    pub fn score(&self) -> Score {
        self.score
    }

    /// The names of the cases that were right `before`, and are wrong now. If the gold standard has
    /// changed too, those that both have count.
    pub fn regressions(&self, before: &Self) -> Vec<String> {
        let is_same_gold = Arc::ptr_eq(&self.gold, &before.gold);
        if is_same_gold && self.legal == before.legal {
            return Vec::new();
        }
        let right_before: HashSet<_> = before
            .cases(true)
            .filter(|_| !is_same_gold)
            .map(|(_, case)| before.gold.content(case))
            .collect();
        let was_right = |(place, case): &(usize, &Case)| {
            if is_same_gold {
                before.legal[*place] == case.legal
            } else {
                right_before.contains(&self.gold.content(case))
            }
        };
        let name = |case: &Case| {
            case.name.as_deref().map_or_else(String::new, |name| format!(" {}", quoted(name)))
        };
        self.cases(false)
            .filter(was_right)
            .map(|(_, case)| format!("row {}{}", case.row, name(case)))
            .collect()
    }

    /// Those that it gets right, or wrong.
    fn cases(&self, right: bool) -> impl Iterator<Item = (usize, &Case)> {
        self.gold
            .cases
            .iter()
            .enumerate()
            .filter(move |(place, case)| (case.legal == self.legal[*place]) == right)
    }

    /// The blame counts all wrong cases, and the first `most` are listed.
    pub fn report(&self, kb: &Kb, planner: &mut Planner, most: usize) -> Report {
        let unknown = |((name, text), resolved): (&(Arc<str>, String), &Resolved)| {
            let (id, _) = resolved.filter(|(_, value)| *value == UNKNOWN)?;
            Some(Unknown {
                attribute: name.to_string(),
                value: text.clone(),
                nearest: kb.attribute(id).nearest(text).map(str::to_owned),
            })
        };
        let unknown = self
            .gold
            .choices
            .iter()
            .zip(self.resolved.iter())
            .filter_map(unknown)
            .take(Faults::MOST)
            .collect();
        let mut report = Report { blame: IndexMap::new(), wrong: Vec::new(), unknown };
        for (_, case) in self.cases(false) {
            let choices = choices(kb, &self.resolved, case);
            let mut tables: Vec<&Table> =
                kb.tables().filter(|table| choices.violate(table) == Some(case.legal)).collect();
            if case.legal && tables.is_empty() {
                let unknown: Vec<_> =
                    choices.iter(kb).filter(|(_, value)| *value == UNKNOWN).collect();
                let lacks_value =
                    |table: &&Table| unknown.iter().any(|(id, _)| table.columns().contains(id));
                tables = if unknown.is_empty() {
                    planner.blame(kb, &choices)
                } else {
                    kb.tables().filter(lacks_value).collect()
                };
            }
            for table in tables.iter().filter(|_| case.legal) {
                *report.blame.entry(table.name().to_owned()).or_default() += 1;
            }
            if report.wrong.len() < most {
                let spelled =
                    case.choices.iter().map(|choice| &self.gold.choices[*choice as usize]);
                report.wrong.push(WrongCase {
                    row: case.row,
                    name: case.name.clone(),
                    expected: if case.legal { "legal" } else { "illegal" }.into(),
                    choices: spelled
                        .map(|(name, value)| (name.to_string(), value.clone()))
                        .collect(),
                    tables: tables.iter().map(|table| table.name().to_owned()).collect(),
                });
            }
        }
        report.blame.sort_by(|a, x, b, y| y.cmp(x).then(a.cmp(b)));
        report
    }
}

fn choices(kb: &Kb, resolved: &[Resolved], case: &Case) -> Choices {
    let mut choices = Choices::none(kb);
    let made = case.choices.iter().filter_map(|choice| resolved[*choice as usize]);
    made.for_each(|(id, value)| choices.set(id, Some(value)));
    choices
}
