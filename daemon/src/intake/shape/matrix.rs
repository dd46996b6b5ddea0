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
        let marks = match &self.reader.settings.marks {
            Some(marks) => marks.clone(),
            None => self.usual_marks(leading)?,
        };
        let crossed = leading..self.sheet.columns.len();
        let counts = Vec::from_iter(
            crossed.clone().map(|column| self.judged(column, |text| marks.has(text))),
        );

        // The values of the columns keep the order of the header.
        let mut table = Sheet::new(names);
        let heads = self.sheet.columns[crossed].iter().zip(&counts).map(|(column, counts)| {
            counts
                .contains(&true)
                .then(|| table.columns[leading].place(parse_name(&column.name).as_bytes()))
        });
        let heads = Vec::from_iter(heads);
        let most = self.reader.limits.kb.rows_of_width(names.len()) as usize;
        let mut start = Vec::new();
        for (number, cells) in self.sheet.rows() {
            let (labels, cells) = cells.split_at(leading);
            start.clear();
            for ((head, counts), text) in heads.iter().zip(&counts).zip(cells) {
                let Some(head) = head.filter(|_| counts[*text as usize]) else { continue };
                for column in start.len()..leading {
                    let label = &self.sheet.columns[column].texts[labels[column] as usize];
                    start.push(table.columns[column].place(label.as_bytes()));
                }
                table.cells.extend(start.iter().chain([&head]));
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
