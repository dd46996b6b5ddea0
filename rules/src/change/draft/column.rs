//! Turns the texts of one column into values, and says why when it cannot.

use foldhash::HashMap;

use super::{Action, Draft, Spellings};
use crate::cell::Cell;
use crate::model::{Amount, Doubt, Meaning, Selection};
use crate::quote::quoted;
use crate::spelling::{self, alike};
use crate::text::interval::Ends;
use crate::text::number::Decimal;
use crate::{Attribute, AttributeId, Column, Fault, Faults, Unknown, ValueId, ValueSet};

const MOST_UNKNOWN: usize = 10_000;
/// Each value of such a range is listed, where a grid would hold them all in three words.
const MOST_STEPS: i128 = 1_000;

const FAILED_FORMULAS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];

/// What a cell says. Some of it depends on the values that the other cells and files bring.
pub(super) enum Content {
    These(Selection),
    /// `*` is all but nothing.
    AllBut(Vec<String>),
}

impl Content {
    /// `all` gives the values that there are.
    pub fn values<'a>(
        self,
        attribute: &Attribute,
        all: impl FnOnce() -> &'a ValueSet,
    ) -> Result<ValueSet, Box<Fault>> {
        let (values, cause) = match self {
            Self::These(selection) if selection.ranges.is_empty() => return Ok(selection.values),
            Self::These(selection) => {
                (selection.among(attribute, all()), "the attribute has no value in this range")
            }
            Self::AllBut(texts) if texts.is_empty() => {
                (all().clone(), "`*` stands for every value, and the attribute has none yet")
            }
            Self::AllBut(texts) => {
                let all = all();
                let named = |text: &String| {
                    attribute.term(text, all).map_err(|fault| {
                        let known = all
                            .iter()
                            .filter(|_| attribute.scale().is_none())
                            .map(|value| attribute.text(value));
                        fault.did_you_mean(spelling::nearest(text, known))
                    })
                };
                let named: Vec<ValueSet> = texts.iter().map(named).collect::<Result<_, _>>()?;
                (all.difference(&ValueSet::union_of(&named)), "`not(…)` leaves no value")
            }
        };
        let declare = if attribute.scale().is_some() {
            "give `min` and `max` in schema.toml"
        } else {
            "declare them in schema.toml"
        };
        if values.is_empty() {
            Err(Fault::new(cause).hint(format!("spell the values out, or {declare}")).into())
        } else {
            Ok(values)
        }
    }
}

impl Draft {
    /// For each of its texts.
    pub(super) fn read_column(
        &mut self,
        id: AttributeId,
        column: &Column,
        action: Action,
    ) -> Vec<Result<Content, Fault>> {
        let empty = self.kb.attribute(id).declaration().and_then(|d| d.empty.clone());
        let mut reader =
            ColumnReader { draft: self, id, action, spellings: HashMap::default(), hints: 0 };
        let read = |text: &String| {
            let text = empty.as_ref().filter(|_| text.trim().is_empty()).unwrap_or(text);
            match Cell::parse(text) {
                Err(cause) => Err(Fault::new(cause).hint(r"write `\|` or `\*` for the character itself")),
                Ok(Cell::Empty) => Err(Fault::new("the cell is empty").hint(
                    "delete the row if it is a total or a remark; else write `*` for any value or a word such as `none`, or set `empty` for the attribute in schema.toml",
                )),
                Ok(Cell::Any) => Ok(Content::AllBut(Vec::new())),
                Ok(Cell::Not(texts)) => Ok(Content::AllBut(texts.into_iter().map(String::from).collect())),
                Ok(Cell::Values(texts)) => match &texts[..] {
                    [only] => reader.term(only).map(Content::These),
                    several => several.iter().map(|text| reader.term(text)).collect::<Result<_, _>>().map(Selection::union_of).map(Content::These),
                },
            }
        };
        column.texts.iter().map(read).collect()
    }
}

struct ColumnReader<'d> {
    draft: &'d mut Draft,
    id: AttributeId,
    action: Action,
    /// The first spelling of each value in this column.
    spellings: HashMap<ValueId, String>,
    hints: usize,
}

impl ColumnReader<'_> {
    const IF_DISTINCT: &'static str =
        "if they are two values, set `exact = true` for the attribute in schema.toml";

    /// One alternative of a cell: a value, a group or a range.
    fn term(&mut self, text: &str) -> Result<Selection, Fault> {
        let attribute = self.draft.kb.attribute(self.id);
        if let Some(group) = attribute.group_selection(text) {
            if !attribute.is_closed() && matches!(self.action, Action::Add | Action::Replace) {
                self.draft
                    .spelled
                    .entry(self.id)
                    .or_default()
                    .extend(attribute.canonically_sorted(&group.values));
            }
            return Ok(group.clone());
        }
        let is_alias = || matches!(attribute.meaning(text, |_| false), Meaning::Respelled(_));
        let Some(scale) = attribute.scale().filter(|_| !is_alias()) else {
            return Ok(self.value(text)?.map(ValueSet::one).unwrap_or(ValueSet::EMPTY).into());
        };
        let amounts = scale.parse_list(text)?;
        amounts
            .into_iter()
            .map(|amount| self.amount(amount, text))
            .collect::<Result<_, _>>()
            .map(Selection::union_of)
    }

    fn amount(&mut self, amount: Amount, text: &str) -> Result<Selection, Fault> {
        let attribute = self.draft.kb.attribute(self.id);
        let scale = attribute.scale().expect("it has read the amount");
        let selection = match (amount, scale.grid) {
            (Amount::Range(ends), None) if let Some(steps) = self.steps(ends)? => {
                let steps = steps.map(|amount| self.amount(Amount::One(amount), text));
                return steps.collect::<Result<_, _>>().map(Selection::union_of);
            }
            (Amount::Range(ends), _) => attribute.range(ends).unwrap_or_default(),
            (Amount::One(amount), Some(grid)) => scale
                .check_value(amount)
                .map(|()| grid.point(amount).into_iter().collect::<ValueSet>().into())?,
            (Amount::One(amount), None) => {
                scale.check_value(amount)?;
                let written = scale.write(amount);
                return Ok(self.value(&written)?.into_iter().collect::<ValueSet>().into());
            }
        };
        if selection == Selection::default() {
            let grid = attribute.spans(attribute.domain()).concat();
            return Err(Fault::new(format!(
                "the range {} has no value of the grid, {grid}",
                quoted(text)
            )));
        }
        Ok(selection)
    }

    /// Where the tables make the domain and the schema gives a step, a range with two ends brings its values.
    fn steps(
        &self,
        ends: Ends<Decimal>,
    ) -> Result<Option<impl Iterator<Item = Decimal> + use<>>, Fault> {
        let attribute = self.draft.kb.attribute(self.id);
        let brings_values =
            !attribute.is_closed() && matches!(self.action, Action::Add | Action::Replace);
        let steps = attribute.scale().filter(|_| brings_values).and_then(|scale| scale.steps(ends));
        let Some((multiples, step)) = steps.filter(|(multiples, _)| !multiples.is_empty()) else {
            return Ok(None);
        };
        if multiples.end() - multiples.start() >= MOST_STEPS {
            let fault = Fault::new(format!("the range has over {MOST_STEPS} values"));
            return Err(fault.hint("set `min` and `max` for the attribute in schema.toml"));
        }
        Ok(Some(multiples.map(move |multiple| Decimal(multiple * step.0))))
    }

    /// `None` for an unknown value in a withdrawal, since no legal row has it.
    fn value(&mut self, text: &str) -> Result<Option<ValueId>, Fault> {
        let spelled = self.draft.spelled.entry(self.id).or_default();
        let attribute = self.draft.kb.attribute(self.id);
        let is_kept = self.draft.spellings == Spellings::Kept;
        // A value that was forbidden in advance keeps that spelling when it comes.
        let may_come = is_kept
            && !attribute.is_closed()
            && matches!(self.action, Action::Add | Action::Replace);
        let kb = &self.draft.kb;
        let id = self.id;
        let is_known = |value| {
            is_kept && attribute.domain().contains(value)
                || spelled.contains(&value)
                || attribute.is_declared(value)
                || may_come && kb.is_named_as_forbidden(id, value)
        };
        let meaning = attribute.meaning(text, is_known);
        let name = || quoted(attribute.name());
        let shown = || quoted(text);
        let value = match meaning {
            Meaning::Known(value) | Meaning::Respelled(value) => value,
            Meaning::Doubtful(known, doubt) => {
                return Err(doubtful(text, attribute.text(known), doubt));
            }
            Meaning::New if attribute.is_closed() => {
                self.hints += 1;
                let nearest =
                    (self.hints <= Faults::MOST).then(|| attribute.nearest(text)).flatten();
                let fault = Fault::new(format!("unknown value {}", shown()));
                return Err(fault.hint("schema.toml does not declare it").did_you_mean(nearest));
            }
            Meaning::New => {
                let forbidden =
                    |value: &ValueId| self.draft.kb.is_named_as_forbidden(self.id, *value);
                let brings_none = matches!(self.action, Action::Withdraw | Action::Forbid);
                if brings_none && let Some(value) = attribute.id(text).filter(forbidden) {
                    return Ok(Some(value));
                }
                if brings_none {
                    if self.draft.unknown.len() < MOST_UNKNOWN {
                        self.draft.unknown.push(Unknown::new(attribute, text));
                    }
                    if self.action == Action::Forbid {
                        self.draft.check_text(text)?;
                        return Ok(Some(self.draft.kb.intern_value(self.id, text)));
                    }
                    let note =
                        format!("{} has no value {}, so no row with it was legal", name(), shown());
                    self.draft.note(note);
                    return Ok(None);
                }
                if FAILED_FORMULAS.contains(&text) && !attribute.is_exact() {
                    let fault = Fault::new(format!("{} is what a failed formula leaves", shown()));
                    return Err(fault.hint("fix the cell or, if it is a value, set `exact = true` for the attribute in schema.toml"));
                }
                let in_domain = |value| attribute.domain().contains(value);
                // An import reads every value as new, also one that the kb has.
                let had = attribute.id(text).filter(|value| in_domain(*value));
                if had.is_none()
                    && attribute.scale().is_none()
                    && let Some(akin) = attribute.akin(text, in_domain)
                {
                    let note = format!(
                        "in {}, the new value {} looks like {}",
                        name(),
                        shown(),
                        quoted(attribute.text(akin))
                    );
                    self.draft.note(note);
                }
                self.draft.check_text(text)?;
                had.unwrap_or_else(|| self.draft.kb.intern_value(self.id, text))
            }
        };
        self.draft.spelled.entry(self.id).or_default().insert(value);
        self.check_spelling(value, text)?;
        Ok(Some(value))
    }

    fn check_spelling(&mut self, value: ValueId, text: &str) -> Result<(), Fault> {
        let attribute = self.draft.kb.attribute(self.id);
        let own = attribute.text(value);
        // An alias says what it means, and a closed attribute could not have meant a new value.
        if !attribute.is_closed() && alike(text, own) {
            let first = self.spellings.entry(value).or_insert_with(|| text.to_owned());
            if first != text {
                let cause =
                    format!("{} and {} differ only in letter case", quoted(text), quoted(first));
                return Err(
                    Fault::new(cause).hint(format!("spell them alike or, {}", Self::IF_DISTINCT))
                );
            }
        }
        if text != own {
            let note = format!(
                "in {}, {} was read as {}",
                quoted(attribute.name()),
                quoted(text),
                quoted(own)
            );
            self.draft.note(note);
        }
        Ok(())
    }
}

pub(crate) fn doubtful(text: &str, known: &str, doubt: Doubt) -> Fault {
    let text = quoted(text);
    let known = quoted(known);
    let cause = match doubt {
        Doubt::Case => {
            format!("{text} differs only in letter case from several values, such as {known}")
        }
        Doubt::Unit => {
            format!("{text} differs from {known} in the case of its unit, which changes the amount")
        }
        Doubt::Number => format!("{text} could be the known number {known}, spelled anew"),
    };
    Fault::new(cause)
        .hint(format!("write {known} or give it an alias; {}", ColumnReader::IF_DISTINCT))
}
