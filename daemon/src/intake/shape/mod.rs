//! The steps from the columns of a file to a table, as its settings ask. They are the same for all formats.

mod cells;
mod index;
pub mod marks;
mod matrix;
mod pairs;
mod ranges;
mod rows;

use revisor_rules::cell::parse_name;
use revisor_rules::quote::quoted;
use revisor_rules::spelling::{alike, nearest};
use revisor_rules::{Declaration, Fault, Schema, Sheet};

pub use self::pairs::add_absent;
use super::FileReader;
use super::file::Columns;

struct Shaping<'a> {
    sheet: Sheet,
    reader: FileReader<'a>,
    schema: &'a Schema,
    unread: Vec<String>,
    /// For each column, whether it goes once it has served its step.
    is_spent: Vec<bool>,
    /// Whether some text may be in no row any more.
    has_idle_texts: bool,
}

pub fn shaped(columns: Columns, reader: FileReader, schema: &Schema) -> Result<Sheet, Fault> {
    if reader.settings.is_plain() {
        return Ok(columns.sheet);
    }
    // Those of several patterns may come together only here.
    if let Some(cause) = reader.settings.contradiction() {
        return Err(Fault::new(format!("in its settings, {cause}")));
    }
    let Columns { sheet, unread } = columns;
    let is_spent = sheet.columns.iter().map(|column| !reader.is_kept(&column.name)).collect();
    let mut shaping = Shaping { sheet, reader, schema, unread, is_spent, has_idle_texts: false };
    shaping.drop_index();
    shaping.fill_down()?;
    let own_columns = shaping.sheet.columns.len();
    shaping.spread_pairs()?;
    shaping.check_selection()?;
    shaping.inherit()?;
    shaping.filter()?;
    shaping.join_ends()?;
    let paired = shaping.count_named(own_columns);
    shaping.compact()?;
    shaping.unfold_matrix()?;
    shaping.rewrite_cells()?;
    shaping.gather_pairs(paired);
    shaping.rename()?;
    Ok(shaping.sheet)
}

impl Shaping<'_> {
    /// The place of a column that a setting names. `None` if that is not read.
    fn find(&self, setting: &str, name: &str) -> Result<Option<usize>, Fault> {
        let is_it = |own: &String| alike(&parse_name(own), name.trim());
        let names = || self.sheet.columns.iter().map(|column| &column.name);
        let place = names().position(is_it);
        if place.is_some() || self.unread.iter().any(is_it) {
            return Ok(place);
        }
        let nearest = nearest(name, names().chain(&self.unread).map(String::as_str));
        let fault = Fault::new(format!(
            "`{setting}` names the column {}, which it does not have",
            quoted(name)
        ));
        Err(fault
            .hint("correct the setting, or narrow its pattern in schema.toml")
            .did_you_mean(nearest))
    }

    /// A column that only serves a setting, unless `keep` names it too.
    fn spend(&mut self, setting: &str, name: &str) -> Result<usize, Fault> {
        let place = self.find(setting, name)?.expect("a column that serves a setting is read");
        self.is_spent[place] |= self.reader.settings.kept().is_none();
        Ok(place)
    }

    fn check_selection(&self) -> Result<(), Fault> {
        let settings = self.reader.settings;
        for (setting, names) in [("ignore", &settings.ignore), ("keep", &settings.keep)] {
            for name in names.iter().flat_map(|names| &names.0) {
                self.find(setting, name)?;
            }
        }
        Ok(())
    }

    fn declaration(&self, name: &str) -> Option<&Declaration> {
        let mut renamed = self.reader.settings.rename.iter().flatten();
        let name = renamed.find(|(own, _)| alike(own, name)).map_or(name, |(_, to)| to);
        self.schema.attributes.iter().find(|(own, _)| alike(own, name)).map(|(_, own)| own)
    }

    fn text(&self, row: usize, column: usize) -> &str {
        let text = self.sheet.cells[row * self.sheet.columns.len() + column];
        self.sheet.columns[column].texts[text as usize].trim()
    }

    /// For each text of a column, what `judge` says of it.
    fn judged<T>(&self, column: usize, judge: impl Fn(&str) -> T) -> Vec<T> {
        self.sheet.columns[column].texts.iter().map(|text| judge(text.trim())).collect()
    }

    fn fault_at(&self, row: usize, column: usize, cause: String) -> Fault {
        let name = parse_name(&self.sheet.columns[column].name);
        Fault::new(cause).row(self.sheet.row_numbers[row].into()).column(&name)
    }

    fn compact(&mut self) -> Result<(), Fault> {
        let kept = Vec::from_iter((0..self.is_spent.len()).filter(|place| !self.is_spent[*place]));
        if kept.is_empty() {
            return Err(
                Fault::new("its settings leave no column").hint("see to `ignore` and `keep`")
            );
        }
        let spent =
            self.sheet.columns.iter().zip(&self.is_spent).filter(|(_, is_spent)| **is_spent);
        self.unread.extend(spent.map(|(column, _)| column.name.clone()));
        if self.has_idle_texts || kept.len() < self.is_spent.len() {
            self.sheet.compact(&kept);
        }
        Ok(())
    }

    fn rename(&mut self) -> Result<(), Fault> {
        let renamed = self.reader.settings.rename.iter().flatten();
        let places = renamed.map(|(name, to)| Ok((self.find("rename", name)?, to)));
        for (place, to) in places.collect::<Result<Vec<_>, Fault>>()? {
            if let Some(place) = place {
                self.sheet.columns[place].name.clone_from(to);
            }
        }
        Ok(())
    }
}
