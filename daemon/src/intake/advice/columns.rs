//! Columns of notes or of verdicts, and empty cells.

use revisor_rules::cell::parse_name;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::alike;
use revisor_rules::{Column, Fault};

use super::{Advice, Literal, Setting, Subject};
use crate::intake::intent::{is_negative, words};
use crate::intake::shape::marks::{self, Mark};

const NOTES: [&str; 22] = [
    "note",
    "notes",
    "comment",
    "comments",
    "remark",
    "remarks",
    "description",
    "desc",
    "memo",
    "annotation",
    "bemerkung",
    "bemerkungen",
    "kommentar",
    "hinweis",
    "beschreibung",
    "remarque",
    "remarques",
    "commentaire",
    "observaciones",
    "notas",
    "opmerking",
    "poznámka",
];
const COUNTERS: [&str; 8] = ["no", "nr", "pos", "row", "line", "index", "lfd", "#"];
const VERDICTS: [&str; 25] = [
    "released",
    "approved",
    "offered",
    "freigegeben",
    "compatible",
    "compatibility",
    "valid",
    "legal",
    "allowed",
    "permitted",
    "possible",
    "available",
    "availability",
    "supported",
    "feasible",
    "buildable",
    "orderable",
    "fits",
    "ok",
    "active",
    "verdict",
    "status",
    "kompatibel",
    "zulässig",
    "gültig",
];
/// A text of more words is a sentence.
const VALUE_WORDS: usize = 8;

fn has_word(name: &str, list: &[&str]) -> bool {
    words(name).iter().any(|word| list.contains(&word.as_str()))
}

fn is_counter(column: &Column) -> bool {
    let name = column.name.trim_end_matches('.');
    let is_named = COUNTERS.iter().any(|counter| alike(counter, name)) || alike(name, "lfd. nr");
    is_named
        && column.texts.iter().zip(1u32..).all(|(text, number)| text.trim().parse() == Ok(number))
}

fn empty_text(column: &Column) -> Option<usize> {
    column.texts.iter().position(|text| text.trim().is_empty())
}

impl Subject<'_> {
    pub(super) fn on_notes(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let name = parse_name(&column.name);
        let most = self.known.reader.limits.kb.value_bytes;
        let is_too_long = |text: &String| {
            text.len() > most && text.split('|').any(|value| value.trim().len() > most)
        };
        let ignore = |literal, fault: Fault, other| {
            let settings = vec![Setting::new("ignore", vec![self.header(column)])];
            self.settings
                .kept()
                .is_none()
                .then(|| self.advise(literal, fault.column(&name), settings, other))
        };
        if let Some(text) = column.texts.iter().position(is_too_long) {
            let fault = self.fault_at(
                place,
                text,
                format!("its text is over the limit of {most} bytes for a value"),
            );
            return ignore(Literal::Wrong, fault, "if it is an attribute, shorten its values");
        }
        let is_sentence = |text: &&String| {
            !text.contains('|') && text.split_whitespace().nth(VALUE_WORDS).is_some()
        };
        let has_name = has_word(&name, &NOTES);
        let has_prose = || {
            column.texts.iter().take(100).filter(is_sentence).count() * 2
                >= column.texts.len().clamp(1, 100)
        };
        let is_counter = is_counter(column);
        if !(has_name || is_counter || has_prose())
            || self.is_declared(column)
            || self.sheet.columns.len() < 2
        {
            return None;
        }
        let (literal, cause) = match self.tied_with(column) {
            Some(other) => (
                Literal::Wrong,
                format!(
                    "it looks like {}, and would tie this table to {}",
                    if is_counter { "row numbers" } else { "notes" },
                    quoted(&other)
                ),
            ),
            None if is_counter || !self.is_new(column) => return None,
            None if empty_text(column).is_some() => {
                (Literal::Wrong, "it looks like notes, and has empty cells".to_owned())
            }
            None => {
                (Literal::Plausible, "it looks like notes, and was read as an attribute".to_owned())
            }
        };
        ignore(literal, Fault::new(cause), "if it is an attribute, declare it there")
    }

    /// Another table with such a column, unless the kb has this table already.
    fn tied_with(self, column: &Column) -> Option<String> {
        let name = parse_name(&column.name);
        let has = |names: &[String], name: &str| names.iter().any(|own| alike(own, name));
        let names =
            |columns: &[Column]| Vec::from_iter(columns.iter().map(|own| parse_name(&own.name)));
        let own = names(&self.sheet.columns);
        let is_same =
            |names: &[String]| names.len() == own.len() && own.iter().all(|name| has(names, name));
        let kb = self.known.reader.kb;
        let stored = kb
            .tables()
            .map(|table| (table.name(), Vec::from_iter(kb.column_names(table).map(str::to_owned))));
        let stored = Vec::from_iter(stored);
        let is_known = stored.iter().any(|(_, names)| is_same(names))
            || self.sheet.columns.iter().all(|own| self.attribute(own).is_some());
        let beside = self.all.iter().map(|found| (found.pattern(), names(&found.sheet.columns)));
        let mut others = stored.into_iter().chain(beside).filter(|_| !is_known);
        others
            .find(|(_, names)| has(names, &name) && !is_same(names))
            .map(|(other, _)| other.to_owned())
    }

    pub(super) fn on_verdicts(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let is_settled = self.settings.r#where.as_ref().is_some_and(|wanted| wanted.is_empty());
        if column.texts.len() > 6
            || self.sheet.columns.len() < 2
            || is_settled
            || !self.is_new(column)
        {
            return None;
        }
        let name = parse_name(&column.name);
        // The mark of an exported list of what is forbidden has a message of its own.
        let is_reversed = is_negative(&name) && name != revisor_rules::cell::FORBIDDEN_MARK;
        if !is_reversed && !has_word(&name, &VERDICTS) {
            return None;
        }
        let texts = column.texts.iter().map(|text| text.trim());
        let says_no = |text: &&str| {
            Mark::of(text).is_some_and(Mark::is_no) || is_negative(text) || alike(text, "inactive")
        };
        let are_verdicts = texts.clone().all(|text| Mark::of(text).is_some())
            || texts.clone().any(|text| Mark::of(text).is_none() && says_no(&text));
        let wanted = Vec::from_iter(texts.clone().filter(|text| says_no(text) == is_reversed));
        if !are_verdicts || wanted.is_empty() {
            return None;
        }
        let cause = format!(
            "its {} look like verdicts on the rows, and all rows would be legal",
            quoted_list(texts)
        );
        let value = if let [only] = wanted[..] { toml::Value::from(only) } else { wanted.into() };
        let literal =
            if empty_text(column).is_some() { Literal::Wrong } else { Literal::Plausible };
        let settings = vec![Setting::by_name("where", &self.header(column), value)];
        Some(self.advise(
            literal,
            Fault::new(cause).column(&name),
            settings,
            "if it is an attribute, declare it there",
        ))
    }

    pub(super) fn on_ditto(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let text = column
            .texts
            .iter()
            .position(|text| marks::is_ditto(text.trim()))
            .filter(|text| *text > 0)?;
        let fault = self.fault_at(
            place,
            text,
            format!(
                "{} was read as a value, and may mean the one above",
                quoted(column.texts[text].trim())
            ),
        );
        let settings = vec![Setting::new("fill_down", vec![self.header(column)])];
        (!self.is_known(column, column.texts[text].trim())).then(|| {
            self.advise(
                Literal::Plausible,
                fault,
                settings,
                "if it is a value, list it in `values`",
            )
        })
    }

    pub(super) fn on_empty_cells(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let text = empty_text(column)?;
        if self.declaration(column).is_some_and(|own| own.empty.is_some()) {
            return None;
        }
        let is_empty = |column: usize, cells: &[u32]| {
            self.sheet.columns[column].texts[cells[column] as usize].trim().is_empty()
        };
        let rows = Vec::from_iter(self.sheet.rows().map(|(_, cells)| cells));
        let empty = Vec::from_iter((0..rows.len()).filter(|row| is_empty(place, rows[*row])));
        let cause = match empty.len() {
            1 => "the cell is empty".to_owned(),
            count => format!("the cell is empty, like {} more of its column", count - 1),
        };
        let fault = self.fault_at(place, text, cause);

        // In an outline, a cell is left empty only where those before it have not changed either.
        let continues = |row: &usize| {
            let is_unchanged =
                |left: usize| is_empty(left, rows[*row]) || rows[*row][left] == rows[row - 1][left];
            *row > 0 && (0..place).all(is_unchanged)
        };
        let header = vec![self.header(column)];
        let is_outline = place + 1 < self.sheet.columns.len() && empty.iter().all(continues);
        let is_sparse_text = empty.len() * 2 >= rows.len()
            && column.texts.iter().any(|text| text.split_whitespace().nth(2).is_some());
        let (setting, other) = if is_outline
            && self.settings.fill_down.as_ref().is_none_or(|names| !names.has(&header[0]))
        {
            (
                Setting::new("fill_down", header),
                "if it does not repeat the cell above, fill it in, or set `empty` for the attribute",
            )
        } else if (is_sparse_text || empty.len() == rows.len()) && self.is_new(column) {
            (
                Setting::new("ignore", header),
                "if it is an attribute, fill it in, or set `empty` for it",
            )
        } else {
            let other = "\"*\" there means any value; or write the value, or delete the row if it is a total or a remark; for the file, `fill_down` repeats the cell above, and `ignore` leaves the column out";
            (Setting::of_attribute(&parse_name(&column.name), "empty", "none"), other)
        };
        Some(self.advise(Literal::Wrong, fault, vec![setting], other))
    }
}
