//! A cross table: a row for each mark, with the names of its row and of its column.

use revisor_rules::cell::parse_name;
use revisor_rules::files::Texts;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::{Fault, Sheet};

use super::Shaping;
use super::marks::{self, Mark};

const HINT: &str = "set `marks` to those that make a combination count, or `ignore` the column";

impl Shaping<'_> {
    pub(super) fn unfold_matrix(&mut self) -> Result<(), Fault> {
        let Some(names) = self.reader.settings.matrix.as_ref().filter(|names| !names.is_empty())
        else {
            return Ok(());
        };
        let leading = names.len() - 1;
        if self.sheet.columns.len() <= leading {
            return Err(Fault::new(format!(
                "`matrix` names {} attributes, and it has only {} columns",
                names.len(),
                self.sheet.columns.len()
            )));
        }
        self.put_first(&names[..leading]);
        let marks = match &self.reader.settings.marks {
            Some(marks) => marks.clone(),
            None => self.usual_marks(leading)?,
        };
        let crossed = leading..self.sheet.columns.len();

        // The values of the columns keep the order of the header.
        let mut table = Sheet::new(names);
        let mut heads_of = |column: usize| {
            let name = parse_name(&self.sheet.columns[column].name);
            let are_marks = self.judged(column, |text| marks.has(text));
            let head =
                are_marks.contains(&true).then(|| table.columns[leading].place(name.as_bytes()));
            Vec::from_iter(are_marks.into_iter().map(|is_mark| head.filter(|_| is_mark)))
        };
        let heads = Vec::from_iter(crossed.map(&mut heads_of));
        let most = self.reader.limits.kb.rows_of_width(names.len()) as usize;
        let mut start = Vec::new();
        let mut marked = vec![0; heads.len()];
        for (number, cells) in self.sheet.rows() {
            // Marks come at random, so they are gathered with no branch.
            let mut count = 0;
            for (heads, text) in heads.iter().zip(&cells[leading..]) {
                let head = heads[*text as usize];
                marked[count] = head.unwrap_or(0);
                count += usize::from(head.is_some());
            }
            start.clear();
            for column in (0..leading).filter(|_| count > 0) {
                let label = &self.sheet.columns[column].texts[cells[column] as usize];
                start.push(table.columns[column].place(label.as_bytes()));
            }
            for head in &marked[..count] {
                table.cells.extend(start.iter().chain([head]));
                table.row_numbers.push(number);
            }
            if table.len() > most {
                return Err(Fault::new(format!("it has more than the limit of {most} marks")));
            }
        }
        let old = std::mem::take(&mut self.sheet);
        self.sheet = Sheet { notes: old.notes, captions: old.captions, ..table };
        Ok(())
    }

    /// Columns that have the names of the rows' attributes may stand anywhere.
    fn put_first(&mut self, names: &[String]) {
        let places: Option<Vec<usize>> =
            names.iter().map(|name| self.find("matrix", name).ok()?).collect();
        let Some(mut order) = places.filter(|places| !places.iter().copied().eq(0..names.len()))
        else {
            return;
        };
        let others =
            Vec::from_iter((0..self.sheet.columns.len()).filter(|place| !order.contains(place)));
        order.extend(others);
        let rows = self.sheet.rows().flat_map(|(_, cells)| order.iter().map(|place| cells[*place]));
        self.sheet.cells = rows.collect();
        self.sheet.columns = order.iter().map(|place| self.sheet.columns[*place].clone()).collect();
    }

    fn usual_marks(&self, leading: usize) -> Result<Texts, Fault> {
        let crossed = &self.sheet.columns[leading..];
        let Some(marks) = marks::of_columns(crossed) else {
            let places = (0..self.sheet.len()).flat_map(|row| {
                (leading..self.sheet.columns.len()).map(move |column| (row, column))
            });
            let mut strange =
                places.filter(|(row, column)| Mark::of(self.text(*row, *column)).is_none());
            let (row, column) = strange.next().expect("some cell has each text");
            let cause =
                format!("{} is no usual mark of a cross table", quoted(self.text(row, column)));
            return Err(self.fault_at(row, column, cause).hint(HINT));
        };
        let Some(affirming) = marks::affirming(&marks) else {
            let marks = quoted_list(marks.iter().filter(|mark| !mark.is_empty()));
            return Err(
                Fault::new(format!("it is not certain which of {marks} say yes")).hint(HINT)
            );
        };
        Ok(Texts(affirming.into_iter().map(str::to_owned).collect()))
    }
}
