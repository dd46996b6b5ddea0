//! Steps that fill cells from other rows, and that leave rows out.

use revisor_rules::Fault;
use revisor_rules::quote::{quoted, quoted_list};

use super::Shaping;
use super::marks::{self, Mark};
use super::pairs::ABSENT;

impl Shaping<'_> {
    pub(super) fn fill_down(&mut self) -> Result<(), Fault> {
        let width = self.sheet.columns.len();
        let mut filled = Vec::new();
        for name in self.reader.settings.fill_down.iter().flat_map(|names| &names.0) {
            let column = self.find("fill_down", name)?;
            filled.extend(column.map(|column| {
                (column, self.judged(column, |text| text.is_empty() || marks::is_ditto(text)))
            }));
        }
        filled.retain(|(_, is_empty)| is_empty.contains(&true));
        for row in (1..self.sheet.len()).take_while(|_| !filled.is_empty()) {
            for (column, is_empty) in &filled {
                let cell = row * width + column;
                if is_empty[self.sheet.cells[cell] as usize] {
                    self.sheet.cells[cell] = self.sheet.cells[cell - width];
                }
            }
            self.has_idle_texts = true;
        }
        Ok(())
    }

    /// A row takes from its parent what it leaves empty. A parent is no variant itself, and a row with none is its own.
    pub(super) fn inherit(&mut self) -> Result<(), Fault> {
        let Some([link, key]) = &self.reader.settings.parent else { return Ok(()) };
        let link = self.find("parent", link)?.expect("a column that serves a setting is read");
        let key = self.spend("parent", key)?;
        let parents = self.parents(link, key)?;
        let width = self.sheet.columns.len();
        let kept = (0..width).filter(|column| !self.is_spent[*column]);
        let open =
            kept.map(|column| (column, self.judged(column, |text| matches!(text, "" | ABSENT))));
        let open = Vec::from_iter(open.filter(|(column, _)| *column != link));
        let mut is_parent = vec![false; self.sheet.len()];
        for (row, parent) in parents.into_iter().enumerate() {
            let Some(parent) = parent else {
                let own = self.text(row, key).to_owned();
                self.sheet.cells[row * width + link] =
                    self.sheet.columns[link].place(own.as_bytes());
                continue;
            };
            is_parent[parent] = true;
            for (column, is_open) in &open {
                let [own, theirs] = [row, parent].map(|row| self.sheet.cells[row * width + column]);
                if is_open[own as usize] && self.text(parent, *column) != ABSENT {
                    self.sheet.cells[row * width + column] = theirs;
                }
            }
        }
        self.sheet.retain(|row, _| !is_parent[row]);
        self.has_idle_texts = true;
        Ok(())
    }

    /// For each row, the row of its parent.
    fn parents(&self, link: usize, key: usize) -> Result<Vec<Option<usize>>, Fault> {
        let mut rows = foldhash::HashMap::default();
        for row in 0..self.sheet.len() {
            rows.entry(self.text(row, key)).and_modify(|only| *only = None).or_insert(Some(row));
        }
        let parent = |row: usize| {
            let name = self.text(row, link);
            let cause = match rows.get(name) {
                _ if name.is_empty() => return Ok(None),
                Some(Some(parent)) if self.text(*parent, link).is_empty() => {
                    return Ok(Some(*parent));
                }
                Some(Some(_)) => "has a parent itself",
                Some(None) => "is in several rows",
                None => "is in no row",
            };
            Err(self.fault_at(row, link, format!("its `parent`, {}, {cause}", quoted(name))))
        };
        (0..self.sheet.len()).map(parent).collect()
    }

    pub(super) fn filter(&mut self) -> Result<(), Fault> {
        let mut conditions = Vec::new();
        for (name, wanted) in self.reader.settings.r#where.iter().flatten() {
            let column = self.spend("where", name)?;
            let texts = self.sheet.columns[column].texts.iter().map(|text| text.trim());
            // Rows that say `yes` must not get lost because the setting says `1`.
            let affirms = |text: &str| matches!(Mark::of(text), Some(Mark::Yes | Mark::Cross));
            let mut lost =
                texts.clone().filter(|text| Mark::of(text) == Some(Mark::Yes) && !wanted.has(text));
            let is_verdict = wanted.0.iter().all(|text| affirms(text))
                && texts.clone().all(|text| Mark::of(text).is_some());
            let fault = match lost.next().filter(|_| is_verdict) {
                Some(text) => Some(format!(
                    "{} says yes too, and `where` would leave its rows out",
                    quoted(text)
                )),
                None if self.sheet.is_empty() || texts.clone().any(|text| wanted.has(text)) => None,
                None => Some(format!(
                    "`where` asks for {}, and it has only {}",
                    quoted_list(&wanted.0),
                    quoted_list(texts)
                )),
            };
            if let Some(cause) = fault {
                return Err(Fault::new(cause).column(name).hint("list each text that counts"));
            }
            conditions.push((column, self.judged(column, |text| wanted.has(text))));
        }
        if !conditions.is_empty() {
            self.sheet.retain(|_, cells| {
                conditions.iter().all(|(column, is_wanted)| is_wanted[cells[*column] as usize])
            });
            self.has_idle_texts = true;
        }
        Ok(())
    }
}
