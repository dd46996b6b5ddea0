//! Columns of marks, which make a cross table.

use std::collections::BTreeSet;

use revisor_rules::cell::parse_name;
use revisor_rules::quote::quoted_list;
use revisor_rules::spelling::{alike, fold};
use revisor_rules::{Column, Fault};

use super::layout::filled;
use super::values::is_amount;
use super::{Advice, Literal, Setting, Subject};
use crate::intake::intent;
use crate::intake::shape::marks::{self, Mark};

const MOST_LEADING: usize = 3;

/// The two names of `body\fuel`.
fn split_corner(name: &str) -> Option<(&str, &str)> {
    let is_word = |text: &str| text.trim().starts_with(char::is_alphabetic);
    name.split_once('\\').filter(|(row, column)| is_word(row) && is_word(column))
}

impl Subject<'_> {
    pub(super) fn on_cross_table(self) -> Option<Advice> {
        if self.settings.matrix.is_some() || self.settings.pairs.is_some() {
            return None;
        }
        // The names of the rows come first, then the marks, and perhaps notes or totals.
        let columns = &self.sheet.columns;
        let is_marks = |column: &Column| {
            column.texts.iter().all(|text| marks::is_like_mark(text)) && self.is_new(column)
        };
        let leading = 1 + columns.iter().skip(1).take(MOST_LEADING).position(is_marks)?;
        let (labels, rest) = columns.split_at(leading);
        let (crossed, trailing) =
            rest.split_at(rest.iter().take_while(|column| is_marks(column)).count());
        let has_corner =
            columns[0].name.is_empty() || split_corner(&parse_name(&columns[0].name)).is_some();
        if crossed.len() < if has_corner { 1 } else { 2 } || trailing.len() >= crossed.len() {
            return None;
        }
        let marks = BTreeSet::from_iter(crossed.iter().flat_map(filled).map(fold));
        let are_usual = marks::of_columns(crossed).is_some();
        let is_sure = has_corner || !are_usual || marks::are_crosses(crossed);
        // Yes and no under several names are usual attributes too, unless each row has a name of its own.
        let is_name = |text: &str| Mark::of(text).is_none() && !is_amount(text);
        let is_plausible = leading == 1
            && trailing.is_empty()
            && labels[0].texts.len() == self.sheet.len()
            && filled(&labels[0]).all(is_name)
            && (marks.iter().filter_map(|text| Mark::of(text)).any(Mark::is_no)
                || marks.iter().eq(["o", "x"]));
        if !is_sure && !is_plausible {
            return None;
        }

        let mut settings = vec![Setting::new("matrix", self.axes(labels, crossed))];
        if !are_usual || marks::affirming(&marks).is_none() {
            // Beside a tick or a circle, a cross says no.
            let has_tick = marks
                .iter()
                .any(|mark| mark != "x" && Mark::of(mark).is_some_and(|own| !own.is_no()));
            let counts = |mark: &&String| {
                !Mark::of(mark).is_some_and(Mark::is_no) && (*mark != "x" || !has_tick)
            };
            settings
                .push(Setting::new("marks", Vec::from_iter(marks.iter().filter(counts).cloned())));
        }
        if !trailing.is_empty() {
            settings.push(Setting::new(
                "ignore",
                Vec::from_iter(trailing.iter().map(|column| self.header(column))),
            ));
        }
        let heads = quoted_list(crossed.iter().map(|column| parse_name(&column.name)));
        let cause =
            format!("it looks like a cross table, with {} under {heads}", quoted_list(&marks));
        let literal = if is_sure { Literal::Wrong } else { Literal::Plausible };
        let other = "these are the attributes of its rows and of its columns; if each column is an attribute, set it to []";
        Some(self.advise(literal, Fault::new(cause), settings, other))
    }

    /// An attribute that the file does not name is one with the same values, or else is named after the file.
    fn axes(self, labels: &[Column], crossed: &[Column]) -> Vec<String> {
        let mut names = Vec::from_iter(labels.iter().map(|column| parse_name(&column.name)));
        let corner = names.pop().expect("the first column is one of names");
        let (row, column) =
            split_corner(&corner).or(corner.split_once('/')).unwrap_or((&corner, ""));
        let found = &self.all[self.place];
        let stem = found.tab.as_deref().unwrap_or(intent::stem(found.pattern()));
        let stem = stem.trim_matches(|c: char| !c.is_alphabetic());
        let heads = Vec::from_iter(crossed.iter().map(|column| parse_name(&column.name)));
        let rows = Vec::from_iter(labels.last().into_iter().flat_map(filled).map(str::to_owned));
        for (name, values, ending) in [(row, rows, "row"), (column, heads, "column")] {
            let name = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
            let name =
                name.or_else(|| self.attribute_with(&values).filter(|own| !names.contains(own)));
            names.push(name.unwrap_or_else(|| format!("{stem} {ending}").trim().to_owned()));
        }
        names
    }

    /// An attribute of another table that has at least half of some values.
    fn attribute_with(self, values: &[String]) -> Option<String> {
        let has_most = |has: &dyn Fn(&str) -> bool| {
            values.iter().take(100).filter(|value| has(value)).count() * 2 >= values.len().min(100)
        };
        let others = self.all.iter().enumerate().filter(|(place, _)| *place != self.place);
        let mut columns = others
            .flat_map(|(_, found)| &found.sheet.columns)
            .filter(|column| !column.name.is_empty());
        if let Some(column) =
            columns.find(|column| has_most(&|value| filled(column).any(|text| alike(text, value))))
        {
            let name = parse_name(&column.name);
            return Some(split_corner(&name).map_or(&*name, |(row, _)| row).trim().to_owned());
        }
        let kb = self.known.reader.kb;
        let mut attributes = kb.questions().iter().map(|id| kb.attribute(*id));
        attributes
            .find(|own| has_most(&|value| own.find(value).is_some()))
            .map(|own| own.name().to_owned())
    }
}
