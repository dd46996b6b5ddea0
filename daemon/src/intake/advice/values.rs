//! Cells that look like several values: lists, marks for "any", and ranges.

use foldhash::HashSet;
use revisor_rules::cell::parse_name;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::{alike, fold};
use revisor_rules::{Column, Declaration};

use super::{Advice, Literal, Setting, Subject, layout};
use crate::intake::json;

/// Values seldom hold these between other values.
const SEPARATORS: [&str; 3] = [";", ",", "\n"];
/// These also make real values of two others, such as `S/M` and `black + white`.
const JOINERS: [&str; 4] = ["/", "+", "&", " or "];
const ANY: [&str; 11] =
    ["-", "–", "—", "--", "any", "all", "(any)", "(all)", "alle", "beliebig", "tous"];

/// A plain number, or a date as ISO writes it.
pub fn is_amount(text: &str) -> bool {
    number(text).is_some() || text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok()
}

/// One with a leading zero is a code.
fn number(text: &str) -> Option<f64> {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let is_code = matches!(digits, [b'0', b'0'..=b'9', ..]);
    let is_plain = digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    text.parse().ok().filter(|_| is_plain && !is_code)
}

/// A number or a range of them, with its unit.
struct Span<'t> {
    text: usize,
    ends: [&'t str; 2],
    low: f64,
    high: f64,
    unit: &'t str,
}

impl<'t> Span<'t> {
    fn of(place: usize, text: &'t str) -> Option<Self> {
        let bare = text.trim_end_matches(|c: char| c.is_alphabetic() || c == ' ');
        let split = |mark| bare.split_once(mark).filter(|(low, _)| !low.is_empty());
        let (low, high) =
            ["..", "-", "–", " to "].into_iter().find_map(split).unwrap_or((bare, bare));
        let ends = [low.trim(), high.trim()];
        let (low, high) = (number(ends[0])?, number(ends[1])?);
        (low <= high).then_some(Self {
            text: place,
            ends,
            low,
            high,
            unit: text[bare.len()..].trim(),
        })
    }
}

impl Subject<'_> {
    /// Whether the schema says how the texts of a column are to be taken.
    fn is_typed(self, column: &Column) -> bool {
        self.declaration(column).is_some_and(|own| own.exact || own.r#type.is_some())
    }

    /// Whether the kb or the schema has a text as a value.
    pub(super) fn is_known(self, column: &Column, text: &str) -> bool {
        let declares = |own: &Declaration| {
            let aliases = own.aliases.values().flatten();
            own.values
                .iter()
                .flatten()
                .chain(aliases)
                .chain(own.groups.keys())
                .any(|value| alike(value, text))
        };
        let is_in_kb =
            self.attribute(column).is_some_and(|attribute| attribute.find(text).is_some());
        is_in_kb || self.declaration(column).is_some_and(declares)
    }

    pub(super) fn on_lists(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let may_be_list = |text: &String| {
            text.contains([';', ',', '\n', '/', '+', '&', '[']) || text.contains(" or ")
        };
        if !column.texts.iter().any(may_be_list) {
            return None;
        }
        let header = self.header(column);
        let given =
            self.settings.list.as_ref().and_then(|list| list.of(&header)).map(|own| &own.0[..]);
        if given.is_some_and(|own| own.iter().all(String::is_empty)) || self.is_typed(column) {
            return None;
        }
        let given = given.unwrap_or_default();
        let advise = |literal, text: usize, separator: &str, what: &str| {
            let fault = self.fault_at(
                place,
                text,
                format!("{} looks like {what}", quoted(column.texts[text].trim())),
            );
            let all: toml::Value = if given.is_empty() {
                separator.into()
            } else {
                [given, &[separator.to_owned()]].concat().into()
            };
            let other = "if it is one value, set that to \"\", or `exact = true` for the attribute";
            self.advise(literal, fault, vec![Setting::by_name("list", &header, all)], other)
        };
        let is_array = |text: &String| {
            text.starts_with("[\"") && json::array(text).is_some() && !self.is_known(column, text)
        };
        if let Some(text) = column.texts.iter().position(is_array) {
            let mut advice = advise(Literal::Wrong, text, ",", "a list in JSON");
            advice.fault.hint.iter_mut().for_each(|hint| *hint += "; or `ignore` the column");
            return Some(advice);
        }
        let name = parse_name(&column.name);
        let columns = self.all.iter().flat_map(|found| &found.sheet.columns);
        let namesakes = columns.filter(|other| alike(&parse_name(&other.name), &name));
        let values = namesakes.flat_map(|own| &own.texts).flat_map(|text| text.split('|'));
        let values = HashSet::from_iter(values.map(|value| fold(value.trim())));
        SEPARATORS.into_iter().chain(JOINERS).find_map(|separator| {
            let (literal, text) = self.list_in(column, separator, &values)?;
            // Whoever has named a separator has thought about the others, unless that cannot be.
            let is_open = given.is_empty()
                || literal == Literal::Wrong
                    && !given.iter().any(|own| own.trim() == separator.trim());
            is_open.then_some(())?;
            let what = format!("values that are joined by {}", quoted(separator));
            Some(advise(literal, text, separator, &what))
        })
    }

    /// The first text that is a list. `values` are those of all files, folded.
    fn list_in(
        self,
        column: &Column,
        separator: &str,
        values: &HashSet<String>,
    ) -> Option<(Literal, usize)> {
        let is_decimal =
            |text: &str| separator == "," && number(&text.replacen(',', ".", 1)).is_some();
        let texts = column.texts.iter().map(|text| text.trim()).enumerate();
        let joined = texts.filter(|(_, text)| text.contains(separator) && !is_decimal(text));
        let parts = |text: &str| {
            Vec::from_iter(
                text.split(separator).map(|part| fold(part.trim())).filter(|part| !part.is_empty()),
            )
        };
        let mut lists = Vec::from_iter(joined.map(|(place, text)| (place, parts(text))));
        lists.retain(|(place, parts)| {
            parts.len() > 1 && !self.is_known(column, column.texts[*place].trim())
        });

        // A part is a value if it stands alone somewhere, or if it comes first in one list and later in another.
        let is_alone = |part: &String| values.contains(part) || self.is_known(column, part);
        let first = HashSet::from_iter(lists.iter().map(|(_, parts)| &parts[0]));
        let is_value = |part: &String| first.contains(part) || is_alone(part);
        let of_values = lists.iter().find(|(_, parts)| parts.iter().all(is_alone));
        if JOINERS.contains(&separator) {
            let count = lists.iter().filter(|(_, parts)| parts.iter().all(is_alone)).count();
            return of_values
                .filter(|_| count * 2 >= lists.len())
                .map(|(place, _)| (Literal::Plausible, *place));
        }
        let later = HashSet::from_iter(
            lists
                .iter()
                .flat_map(|(_, parts)| parts.iter().filter(|part| **part != parts[0]))
                .filter(|part| is_value(part)),
        );
        let sharing = Vec::from_iter(
            lists.iter().filter(|(_, parts)| parts.iter().any(|part| later.contains(part))),
        );
        let sure =
            of_values.or(sharing.first().copied().filter(|_| sharing.len() * 2 >= lists.len()));
        let has_words = |parts: &[String]| parts.iter().all(|part| !part.contains(' '));
        let are_all_words = lists.iter().all(|(_, parts)| has_words(parts));
        let is_enumeration =
            |parts: &[String]| are_all_words || parts.len() > 2 && has_words(parts);
        match sure {
            Some((place, _)) => Some((Literal::Wrong, *place)),
            None => lists
                .iter()
                .find(|(_, parts)| is_enumeration(parts))
                .map(|(place, _)| (Literal::Plausible, *place)),
        }
    }

    pub(super) fn on_any(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let is_mark = |text: &str| {
            ANY.iter().any(|mark| mark.eq_ignore_ascii_case(text)) && !self.is_known(column, text)
        };
        let texts = column.texts.iter().map(|text| text.trim());
        let first = texts.clone().position(is_mark)?;
        let header = self.header(column);
        if self.settings.any.as_ref().is_some_and(|any| any.of(&header).is_some()) {
            return None;
        }
        let marks = Vec::from_iter(texts.filter(|text| is_mark(text)));
        let fault = self.fault_at(
            place,
            first,
            format!("{} was read as a value, and may mean any value", quoted_list(&marks)),
        );
        let settings = vec![Setting::by_name("any", &header, marks)];
        Some(self.advise(Literal::Plausible, fault, settings, "if it is a value, set that to []"))
    }

    pub(super) fn on_exclusion(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let excludes = |text: &String| {
            let starts = |start: &&str| {
                text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
            };
            ["all except ", "all but ", "any except ", "except "].iter().any(starts)
                && !self.is_known(column, text.trim())
        };
        let text = column.texts.iter().position(excludes)?;
        let fault = self.fault_at(
            place,
            text,
            format!("{} was read as one value", quoted(column.texts[text].trim())),
        );
        Some(self.advise(
            Literal::Plausible,
            fault,
            Vec::new(),
            "for all values but some, write `not(a|b)`",
        ))
    }

    pub(super) fn on_overlap(self, place: usize) -> Option<Advice> {
        let column = &self.sheet.columns[place];
        let texts = column.texts.iter().map(|text| text.trim()).enumerate();
        let texts =
            texts.filter(|(_, text)| !matches!(*text, "" | "*") && !text.starts_with(['<', '>']));
        if !texts.clone().any(|(_, text)| {
            text.contains(['-', '–']) || text.contains("..") || text.contains(" to ")
        }) {
            return None;
        }
        let mut spans: Vec<Span> =
            texts.map(|(place, text)| Span::of(place, text)).collect::<Option<_>>()?;
        let units =
            HashSet::from_iter(spans.iter().map(|span| span.unit).filter(|unit| !unit.is_empty()));
        let is_closed = self.declaration(column).is_some_and(Declaration::is_closed);
        if units.len() > 1 || is_closed || self.is_typed(column) {
            return None;
        }
        spans.sort_by(|a, b| a.low.total_cmp(&b.low).then(b.high.total_cmp(&a.high)));
        let is_new = |span: &Span| !self.is_known(column, column.texts[span.text].trim());
        let pairs = spans
            .array_windows()
            .filter(|[a, b]| a.low < a.high && b.low <= a.high && (is_new(a) || is_new(b)));
        // Classes such as `0-10` and `10-20` only share an end.
        let only_touch = |[a, b]: &[Span; 2]| a.high == b.low && b.low < b.high;
        let pair = pairs.min_by_key(|pair| only_touch(pair))?;
        let both = quoted_list(pair.iter().map(|span| column.texts[span.text].trim()));
        let fault = self.fault_at(
            place,
            pair[0].text,
            format!(
                "{both} look like ranges that overlap, but as text they have nothing in common"
            ),
        );
        let name = parse_name(&column.name);
        let has_open_end = column.texts.iter().any(|text| text.trim().starts_with(['<', '>']));
        let mut settings =
            layout::scale(&name, spans.iter().flat_map(|span| span.ends), has_open_end);
        settings.extend(units.into_iter().map(|unit| Setting::of_attribute(&name, "unit", unit)));
        let literal = if only_touch(pair) { Literal::Plausible } else { Literal::Wrong };
        Some(self.advise(
            literal,
            fault,
            settings,
            "give it a `step`, or `min` and `max`; if they are names, set it to \"text\"",
        ))
    }
}
