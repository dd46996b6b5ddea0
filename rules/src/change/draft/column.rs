//! Turns the texts of one column into values, and says why when it cannot.

use foldhash::{HashMap, HashSet};

use super::{Action, Draft, Spellings};
use crate::cell::Cell;
use crate::model::{Doubt, Meaning};
use crate::quote::quoted;
use crate::spelling::{self, alike};
use crate::{AttributeId, Column, Fault, Faults, Unknown, ValueId, ValueSet};

const MOST_UNKNOWN: usize = 10_000;

const FAILED_FORMULAS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];

impl Draft {
    /// For each text, its values, or `None` for `*`.
    pub(super) fn read_column(
        &mut self,
        id: AttributeId,
        column: &Column,
        action: Action,
    ) -> Vec<Result<Option<ValueSet>, Fault>> {
        let empty = self.kb.attribute(id).declaration().and_then(|d| d.empty.clone());
        let mut reader =
            ColumnReader { draft: self, id, action, spellings: HashMap::default(), hints: 0 };
        let mut read = |text: &String| {
            let text = empty.as_ref().filter(|_| text.trim().is_empty()).unwrap_or(text);
            match Cell::parse(text) {
                Err(cause) => Err(Fault::new(cause).hint(r"write `\|` or `\*` for the character itself")),
                Ok(Cell::Empty) => Err(Fault::new("the cell is empty").hint(
                    "delete the row if it is a total or a remark; else write `*` for any value or a word such as `none`, or set `empty` for the attribute in schema.toml",
                )),
                Ok(Cell::Any) => Ok(None),
                Ok(Cell::Values(texts)) => {
                    let values = texts.iter().filter_map(|text| reader.value(text).transpose());
                    values.collect::<Result<ValueSet, Fault>>().map(Some)
                }
            }
        };
        // Whether `a;b` joins known values must not depend on the row in which `a` first comes.
        let plain: Vec<_> =
            column.texts.iter().map(|text| (!text.contains(';')).then(|| read(text))).collect();
        plain
            .into_iter()
            .zip(&column.texts)
            .map(|(plain, text)| plain.unwrap_or_else(|| read(text)))
            .collect()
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

    /// `None` for an unknown value in a withdrawal, since no legal row has it.
    fn value(&mut self, text: &str) -> Result<Option<ValueId>, Fault> {
        let spelled: &mut HashSet<ValueId> = self.draft.spelled.entry(self.id).or_default();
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
                let mut parts =
                    text.split(';').map(|part| attribute.meaning(&spelling::tidy(part), is_known));
                if text.contains(';')
                    && !attribute.is_exact()
                    && parts.all(|part| part != Meaning::New)
                {
                    let fault = Fault::new(format!(
                        "{} could be one new value, or known ones joined by `;`",
                        shown()
                    ));
                    return Err(fault.hint("join values with `|`; if it is one value, set `exact = true` for the attribute in schema.toml"));
                }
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
