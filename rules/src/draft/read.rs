//! Turns the texts of a sheet into attributes and values, and says why when it cannot.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Action, Draft};
use crate::attribute::{Doubt, Meaning};
use crate::cell::{Cell, parse_name};
use crate::induce::PARALLEL_ROWS;
use crate::spelling::{self, fold, quoted};
use crate::{AttributeId, Column, Fault, Faults, Rule, Sheet, ValueId, ValueSet};

const FAILED_FORMULAS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];

/// A sheet whose texts are understood.
pub(super) struct Reading {
    pub columns: Vec<AttributeId>,
    /// For each column and text, its values, or `None` for `*`.
    sets: Vec<Vec<Option<ValueSet>>>,
    sheet: Sheet,
}

impl Draft {
    /// The attribute that each column names. A name that is new becomes one.
    pub(super) fn read_header(&mut self, sheet: &Sheet) -> Result<Vec<AttributeId>, Faults> {
        if !(1..=self.limits.columns).contains(&sheet.columns.len()) {
            let (found, most) = (sheet.columns.len(), self.limits.columns);
            return Err(Fault::new(format!(
                "it has {found} columns, and a table takes 1 to {most}"
            ))
            .into());
        }
        for note in &sheet.notes {
            self.note(
                sheet
                    .file
                    .as_ref()
                    .map_or_else(|| note.clone(), |file| format!("in {}, {note}", quoted(file))),
            );
        }
        let (mut columns, mut faults) = (Vec::new(), Faults::default());
        for (place, column) in sheet.columns.iter().enumerate() {
            let name = parse_name(&column.name);
            if let Err(fault) = self.check_text(&name) {
                faults.push(Fault::new(format!(
                    "the name of column {}: {}",
                    place + 1,
                    fault.cause
                )));
                continue;
            }
            let id = self.attribute_named(&name);
            if columns.contains(&id) {
                faults.push(Fault::new("the header names it twice").column(&name));
            }
            columns.push(id);
        }
        faults.or(columns)
    }

    pub(super) fn attribute_named(&mut self, name: &str) -> AttributeId {
        let mut not_yet_asked = self.kb.schema().attributes.keys().chain(&self.new_names);
        let known = match self.kb.attribute_id(name) {
            Some(id) => Some(self.kb.attribute(id).name()),
            None => not_yet_asked.find(|other| fold(other) == fold(name)).map(String::as_str),
        };
        let Some(known) = known.map(str::to_owned) else {
            self.new_names.push(name.to_owned());
            return self.kb.intern_attribute(name);
        };
        if known != name {
            self.note(format!("the name {} was read as {}", quoted(name), quoted(&known)));
        }
        self.kb.intern_attribute(&known)
    }

    pub(super) fn read_cells(
        &mut self,
        sheet: Sheet,
        columns: Vec<AttributeId>,
        action: Action,
    ) -> Result<Reading, Faults> {
        let read = |(id, column): (&AttributeId, &Column)| self.read_column(*id, column, action);
        let results: Vec<_> = columns.iter().zip(&sheet.columns).map(read).collect();
        if results.iter().flatten().any(Result::is_err) {
            return Err(locate(&sheet, |column, text| {
                results[column][text].as_ref().err().cloned()
            }));
        }
        let sets = results.into_iter().map(|texts| texts.into_iter().flatten().collect()).collect();
        Ok(Reading { columns, sets, sheet })
    }

    fn read_column(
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

    pub(super) fn check_text(&self, text: &str) -> Result<(), Fault> {
        let most = self.limits.value_bytes;
        match text.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\t') || *c == '\u{fffd}')
        {
            _ if text.is_empty() => Err(Fault::new("it is empty")),
            _ if text.len() > most => {
                Err(Fault::new(format!("{} is over the limit of {most} bytes", quoted(text))))
            }
            Some(c) => Err(Fault::new(format!(
                "{} holds U+{:04X}, which is a sign of garbled text",
                quoted(text),
                c as u32
            ))
            .hint("export it again as UTF-8")),
            None => Ok(()),
        }
    }

    /// The rows of a reading, one after another, with their cells in the order of `columns`.
    /// `any` gives what `*` stands for.
    pub(super) fn expand(
        &self,
        reading: Reading,
        columns: &[AttributeId],
        any: impl Fn(AttributeId) -> ValueSet,
    ) -> Result<Vec<ValueId>, Faults> {
        let Reading { columns: given, sets, sheet } = reading;
        let wholes: Vec<ValueSet> = given
            .iter()
            .zip(&sets)
            .map(|(id, sets)| if sets.contains(&None) { any(*id) } else { ValueSet::EMPTY })
            .collect();
        let is_void =
            |column: usize, text: usize| sets[column][text].is_none() && wholes[column].is_empty();
        if (0..sets.len()).any(|column| (0..sets[column].len()).any(|text| is_void(column, text))) {
            let fault = Fault::new("`*` stands for every value, and the attribute has none yet")
                .hint("spell the values out, or declare them in schema.toml");
            return Err(locate(&sheet, |column, text| {
                is_void(column, text).then(|| fault.clone())
            }));
        }
        let places: Vec<usize> =
            columns.iter().filter_map(|id| given.iter().position(|g| g == id)).collect();
        let filled = |column: &usize| {
            sets[*column].iter().map(|set| set.as_ref().unwrap_or(&wholes[*column])).collect()
        };
        let sets: Vec<Vec<&ValueSet>> = places.iter().map(filled).collect();
        let most = self.limits.rows_of_width(columns.len());
        if sets.iter().flatten().all(|set| set.len() == 1) && sheet.len() as u64 <= most {
            let only = |sets: &Vec<&ValueSet>| sets.iter().flat_map(|set| set.iter()).collect();
            return Ok(renumbered(
                sheet.cells,
                &places,
                &sets.iter().map(only).collect::<Vec<_>>(),
            ));
        }
        let rule = |cells: &[u32]| -> Rule {
            places
                .iter()
                .zip(&sets)
                .map(|(place, sets)| sets[cells[*place] as usize].clone())
                .collect()
        };
        let mut total = 0u64;
        for (number, cells) in sheet.rows() {
            total = total.saturating_add(rule(cells).volume());
            if total > most {
                let fault = Fault::new(format!(
                    "with `|` and `*` expanded, the file passes the limit of {most} rows"
                ))
                .hint("split it into tables of the attributes that depend on each other");
                return Err(Faults::from(fault.row(number.into())).in_file(sheet.file.as_deref()));
            }
        }
        let mut rows = Vec::with_capacity(total as usize * columns.len());
        sheet
            .rows()
            .for_each(|(_, cells)| rule(cells).for_each_row(|row| rows.extend_from_slice(row)));
        Ok(rows)
    }
}

/// The usual file has one value in each cell, and its cells become values where they lie.
fn renumbered(mut cells: Vec<u32>, places: &[usize], values: &[Vec<ValueId>]) -> Vec<ValueId> {
    let renumber = |block: &mut [u32]| {
        let mut typed = vec![0; places.len()];
        for row in block.chunks_exact_mut(places.len()) {
            typed.copy_from_slice(row);
            for ((cell, place), values) in row.iter_mut().zip(places).zip(values) {
                *cell = values[typed[*place] as usize].0;
            }
        }
    };
    let block = places.len() * PARALLEL_ROWS;
    if cells.len() <= block {
        renumber(&mut cells);
    } else {
        cells.par_chunks_mut(block).for_each(renumber);
    }
    cells.into_iter().map(ValueId).collect()
}

/// The first cells whose text has a fault, by row and column.
pub(crate) fn locate(sheet: &Sheet, fault_of: impl Fn(usize, usize) -> Option<Fault>) -> Faults {
    let mut faults = Faults::default();
    for (number, cells) in sheet.rows() {
        for (place, (column, text)) in sheet.columns.iter().zip(cells).enumerate() {
            if let Some(fault) = fault_of(place, *text as usize) {
                faults.push(fault.row(number.into()).column(&parse_name(&column.name)));
            }
        }
        if faults.is_full() {
            break;
        }
    }
    faults.in_file(sheet.file.as_deref())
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
        let is_known = |value| attribute.domain().contains(value) || spelled.contains(&value);
        let meaning = attribute.meaning(text, is_known);
        let (name, shown) = (quoted(attribute.name()), quoted(text));
        let value = match meaning {
            Meaning::Known(value) | Meaning::Respelled(value) => value,
            Meaning::Doubtful(known, doubt) => {
                return Err(doubtful(text, attribute.text(known), doubt));
            }
            Meaning::New if attribute.is_closed() => {
                self.hints += 1;
                let nearest =
                    (self.hints <= Faults::MOST).then(|| attribute.nearest(text)).flatten();
                let fault = Fault::new(format!("unknown value {shown}"));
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
                        "{shown} could be one new value, or known ones joined by `;`"
                    ));
                    return Err(fault.hint("join values with `|`; if it is one value, set `exact = true` for the attribute in schema.toml"));
                }
                if self.action == Action::Withdraw {
                    self.draft
                        .note(format!("{name} has no value {shown}, so no row with it was legal"));
                    return Ok(None);
                }
                if FAILED_FORMULAS.contains(&text) && !attribute.is_exact() {
                    let fault = Fault::new(format!("{shown} is what a failed formula leaves"));
                    return Err(fault.hint("mend the cell or, if it is a value, set `exact = true` for the attribute in schema.toml"));
                }
                if let Some(akin) = attribute.akin(text, |value| attribute.domain().contains(value))
                {
                    let note = format!(
                        "in {name}, the new value {shown} looks like {}",
                        quoted(attribute.text(akin))
                    );
                    self.draft.note(note);
                }
                self.draft.check_text(text)?;
                self.draft.kb.intern_value(self.id, text)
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
        if !attribute.is_closed() && fold(text) == fold(own) {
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
    let (text, known) = (quoted(text), quoted(known));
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
