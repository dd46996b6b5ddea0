//! Names and values in pairs of columns, as shops export them: each name becomes a column.

use indexmap::{IndexMap, IndexSet};
use revisor_rules::cell::parse_name;
use revisor_rules::quote::quoted;
use revisor_rules::spelling::{alike, fold};
use revisor_rules::{Column, Declaration, Fault, Schema, Sheet};

use super::Shaping;

/// Until the last step, the cell of an attribute that its row does not name. No file can hold it.
pub const ABSENT: &str = "\0";
/// What that becomes, unless the schema gives `empty` a value.
const NONE: &str = "none";

/// The two columns of a pair.
struct Pair {
    value: usize,
    name: usize,
    /// For each text of the names, its new column.
    columns: Vec<Option<usize>>,
}

fn absent_value(declaration: Option<&Declaration>) -> String {
    let empty = declaration.and_then(|own| own.empty.clone());
    empty.filter(|empty| empty.trim() != "*").unwrap_or(NONE.into())
}

/// Gives a sheet with pairs those attributes of its table that none of its rows names.
pub fn add_absent<'n>(sheet: &mut Sheet, names: impl Iterator<Item = &'n str>, schema: &Schema) {
    for name in names {
        if sheet.columns.iter().any(|column| alike(&parse_name(&column.name), name)) {
            continue;
        }
        let none = absent_value(schema.attributes.get(name));
        sheet.notes.push(format!(
            "no pair names {}, so each row has {} for it",
            quoted(name),
            quoted(&none)
        ));
        sheet.add_column(name);
        sheet
            .columns
            .last_mut()
            .into_iter()
            .flat_map(|column| &mut column.texts)
            .for_each(|text| text.clone_from(&none));
    }
}

impl Shaping<'_> {
    pub(super) fn spread_pairs(&mut self) -> Result<(), Fault> {
        let Some(named) = self.reader.settings.pairs.as_ref().filter(|pairs| !pairs.is_empty())
        else {
            return Ok(());
        };
        let width = self.sheet.columns.len();
        let mut added = IndexMap::<String, Column>::new();
        let mut pairs = Vec::new();
        for [name, value] in named {
            let [name, value] = [self.spend("pairs", name)?, self.spend("pairs", value)?];
            let mut column = |text: &String| {
                let attribute = Some(parse_name(text)).filter(|attribute| !attribute.is_empty())?;
                let entry = added.entry(fold(&attribute));
                let place = entry.index();
                entry.or_insert_with(|| Column::new(attribute)).place(ABSENT.as_bytes());
                Some(place)
            };
            let columns = self.sheet.columns[name].texts.iter().map(&mut column).collect();
            pairs.push(Pair { name, value, columns });
        }
        let mut added = Vec::from_iter(added.into_values());
        self.check_added(&added)?;

        let mut cells = Vec::with_capacity(self.sheet.len() * (width + added.len()));
        let mut last_names = vec![None; pairs.len()];
        for (row, (_, old)) in self.sheet.rows().enumerate() {
            cells.extend_from_slice(old);
            let start = cells.len();
            // The first text of each new column is `ABSENT`.
            cells.resize(start + added.len(), 0);
            for (pair, last) in pairs.iter().zip(&mut last_names) {
                let value = self.text(row, pair.value);
                // Shops give the name in a product's first row alone.
                *last = match (pair.columns[old[pair.name] as usize], *last) {
                    (None, _) if value.is_empty() => continue,
                    (None, None) => {
                        return Err(self.fault_at(
                            row,
                            pair.value,
                            format!("{} has no name beside it", quoted(value)),
                        ));
                    }
                    (own, above) => own.or(above),
                };
                let column = last.expect("it has a name");
                if cells[start + column] != 0 {
                    return Err(self.fault_at(
                        row,
                        pair.name,
                        format!("the row names {} twice", quoted(&added[column].name)),
                    ));
                }
                cells[start + column] = added[column].place(value.as_bytes());
            }
        }
        let ignore = self.reader.settings.ignore.as_ref();
        self.is_spent.extend(
            added.iter().map(|column| ignore.is_some_and(|ignore| ignore.has(&column.name))),
        );
        self.sheet.cells = cells;
        self.sheet.columns.extend(added);
        self.drop_continuations(width);
        self.has_idle_texts = true;
        Ok(())
    }

    fn check_added(&self, added: &[Column]) -> Result<(), Fault> {
        let limits = &self.reader.limits.kb;
        let width = self.sheet.columns.len() + added.len();
        if added.len() > limits.columns || self.sheet.len() as u64 > limits.rows_of_width(width) {
            let cause = format!(
                "`pairs` would give it {} more columns, which passes the limits",
                added.len()
            );
            return Err(Fault::new(cause).hint("in each pair, the column of the names comes first"));
        }
        let mut kept =
            self.sheet.columns.iter().zip(&self.is_spent).filter(|(_, is_spent)| !**is_spent);
        match kept
            .find(|(column, _)| added.iter().any(|new| alike(&new.name, &parse_name(&column.name))))
        {
            Some((column, _)) => Err(Fault::new("`pairs` gives an attribute of this name too")
                .column(&column.name)
                .hint("leave the column out by `keep` or `ignore`")),
            None => Ok(()),
        }
    }

    /// A row with no pair that only repeats the one above has something else to add, such as a picture.
    fn drop_continuations(&mut self, first_added: usize) {
        let width = self.sheet.columns.len();
        let continues = |row: usize| {
            let is_same = |column: usize| {
                self.is_spent[column]
                    || [self.text(row - 1, column), ""].contains(&self.text(row, column))
            };
            let pairs = &self.sheet.cells[row * width + first_added..(row + 1) * width];
            row > 0 && pairs.iter().all(|text| *text == 0) && (0..first_added).all(is_same)
        };
        // With a parent, such a row leaves every attribute to that one.
        let may_continue = self.reader.settings.parent.is_none();
        let is_dropped =
            Vec::from_iter((0..self.sheet.len()).map(|row| may_continue && continues(row)));
        let count = is_dropped.iter().filter(|is_dropped| **is_dropped).count();
        if count > 0 {
            self.sheet.retain(|row, _| !is_dropped[row]);
            self.sheet.notes.push(format!("rows with none of the `pairs` that only repeat the row above were left out: {count}"));
        }
    }

    /// With one pair, an item has a row for each of its values. Then every attribute gets its value for "absent".
    pub(super) fn gather_pairs(&mut self, count: usize) {
        if count == 0 {
            return;
        }
        let first_added = self.sheet.columns.len() - count;
        if self.reader.settings.pairs.as_ref().is_some_and(|pairs| pairs.len() == 1) && count > 1 {
            self.join_items(first_added);
        }
        for column in first_added..self.sheet.columns.len() {
            let none = absent_value(self.declaration(&self.sheet.columns[column].name));
            for text in self.sheet.columns[column].texts.iter_mut().filter(|text| *text == ABSENT) {
                text.clone_from(&none);
            }
        }
    }

    fn join_items(&mut self, first_added: usize) {
        let width = self.sheet.columns.len();
        let mut items = IndexMap::<&[u32], Vec<usize>>::new();
        for (row, (_, cells)) in self.sheet.rows().enumerate() {
            items.entry(&cells[..first_added]).or_default().push(row);
        }
        let mut joined = Sheet::new(self.sheet.columns.iter().map(|column| &column.name));
        for rows in items.values() {
            let cell = |column: usize| {
                let texts =
                    IndexSet::<_>::from_iter(rows.iter().map(|row| self.text(*row, column)));
                let texts = Vec::from_iter(texts.into_iter().filter(|text| *text != ABSENT));
                match texts.iter().find(|text| matches!(**text, "" | "*")) {
                    _ if texts.is_empty() => ABSENT.to_owned(),
                    Some(open) => (*open).to_owned(),
                    None => texts.join("|"),
                }
            };
            let cells = Vec::from_iter((0..width).map(cell));
            joined.push(self.sheet.row_numbers[rows[0]], cells.iter().map(String::as_bytes));
        }
        let old = std::mem::take(&mut self.sheet);
        self.sheet = Sheet { notes: old.notes, captions: old.captions, ..joined };
    }

    /// Drops the attributes that no row names any more, and counts the others. `first` is the place of the first.
    pub(super) fn count_named(&mut self, first: usize) -> usize {
        let width = self.sheet.columns.len();
        for column in first..width {
            let mut texts = self.sheet.cells.iter().skip(column).step_by(width);
            self.is_spent[column] |= texts.all(|text| *text == 0);
        }
        self.is_spent[first..].iter().filter(|is_spent| !**is_spent).count()
    }
}
