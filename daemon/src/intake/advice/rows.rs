//! Rows that are no combinations: subheadings, footers, and the headers of other tables.

use revisor_rules::Fault;
use revisor_rules::cell::parse_name;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::alike;

use super::{Advice, Literal, Subject};

impl<'a> Subject<'a> {
    fn texts(self, cells: &'a [u32]) -> impl Iterator<Item = &'a str> + Clone {
        self.sheet
            .columns
            .iter()
            .zip(cells)
            .map(|(column, text)| column.texts[*text as usize].trim())
    }

    /// After an empty row, one that has the name of a column.
    pub(super) fn on_second_table(self) -> Option<Advice> {
        let is_name = |text: &str| {
            self.sheet.columns.iter().any(|column| alike(&parse_name(&column.name), text))
        };
        // Settings that leave rows out make gaps too.
        let has_all_rows = self.settings.r#where.is_none()
            && !self.settings.is_cross_table()
            && !self.settings.has_pairs();
        let mut gaps = self
            .sheet
            .rows()
            .skip(1)
            .zip(&self.sheet.row_numbers)
            .filter(|((own, _), above)| *own > **above + 1);
        let ((number, cells), _) =
            gaps.find(|((_, cells), _)| has_all_rows && self.texts(cells).any(is_name))?;
        let cause =
            format!("{} look like the header of another table", quoted_list(self.texts(cells)));
        let hint = "give each table a file or a sheet; if it is a row, delete the empty one above it, or set `plain`";
        Some(self.advise(Literal::Wrong, Fault::new(cause).row(number.into()), Vec::new(), hint))
    }

    /// A row with some words in its first cell, and nothing else.
    pub(super) fn on_subheading(self) -> Option<Advice> {
        let [first, others @ ..] = &self.sheet.columns[..] else { return None };
        let lacks_meaning = |column: &revisor_rules::Column| {
            self.declaration(column).is_none_or(|own| own.empty.is_none())
                && column.texts.iter().any(|text| text.trim().is_empty())
        };
        if others.is_empty() || !others.iter().all(lacks_meaning) {
            return None;
        }
        let has_words = |text: &str| text.contains(' ');
        let are_words_usual = first.texts.iter().filter(|text| has_words(text.trim())).count() * 2
            > first.texts.len();
        let is_alone = |cells| {
            let mut texts = self.texts(cells);
            texts.next().is_some_and(|text| has_words(text) && !are_words_usual || others.len() > 1)
                && texts.all(str::is_empty)
        };
        let (number, cells) = self.sheet.rows().find(|(_, cells)| is_alone(cells))?;
        let cause = format!(
            "{} stands alone, like a subheading or a remark, and the other cells are empty",
            quoted(self.texts(cells).next()?)
        );
        let hint = "delete such rows or, if they are combinations, set `empty` for the other attributes, or `ignore` those";
        Some(self.advise(Literal::Wrong, Fault::new(cause).row(number.into()), Vec::new(), hint))
    }

    /// A title as wide as its table passes for the header. The real one then has words that come nowhere else.
    pub(super) fn on_first_row(self) -> Option<Advice> {
        let columns = &self.sheet.columns;
        let is_title = |name: &str| name.contains(' ') || name.contains(char::is_numeric);
        let (number, cells) = self.sheet.rows().next()?;
        let is_word = |text: &str| text.chars().all(|c| c.is_alphabetic() || c == '_');
        let is_unsure = self.settings.header_row.is_none()
            && columns.len() > 1
            && columns.iter().all(|column| {
                self.is_new(column)
                    && is_title(&column.name)
                    && column.texts.len() < self.sheet.len()
            })
            && self.texts(cells).all(is_word);
        let stands_alone = || {
            self.sheet
                .rows()
                .skip(1)
                .all(|(_, others)| others.iter().zip(cells).all(|(a, b)| a != b))
        };
        let cause = format!(
            "{} were read as values, and may be the header",
            quoted_list(self.texts(cells))
        );
        let hint = format!("set `header_row` to {number} or, if they are values, to the row above");
        (is_unsure && stands_alone()).then(|| {
            self.advise(Literal::Plausible, Fault::new(cause).row(number.into()), Vec::new(), &hint)
        })
    }
}
