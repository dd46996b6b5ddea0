//! From the cells of a sheet, which may hold several values each, to rows and rules.

use rayon::prelude::*;

use super::Draft;
use super::column::Content;
use super::read::Reading;
use crate::sets::{Given, PARALLEL_ROWS};
use crate::{AttributeId, Fault, Faults, Rule, ValueId, ValueSet};

/// What a file gives, and the number that each plain row and each rule has in it.
pub(super) struct Lines {
    pub given: Given,
    pub row_numbers: Vec<u32>,
    pub rule_numbers: Vec<u32>,
}

impl Draft {
    /// The lines of a reading, with their cells in the order of `columns`.
    /// `any` gives what `*` stands for.
    pub(super) fn lines(
        &self,
        reading: Reading,
        columns: &[AttributeId],
        any: impl Fn(AttributeId) -> ValueSet,
    ) -> Result<Lines, Faults> {
        let Reading { columns: given, contents, sheet } = reading;
        let settled = |(id, contents): (&AttributeId, Vec<Content>)| {
            let all = std::cell::LazyCell::new(|| any(*id));
            contents
                .into_iter()
                .map(|content| content.values(self.kb.attribute(*id), || &all))
                .collect()
        };
        let sets: Vec<Vec<Result<ValueSet, Box<Fault>>>> =
            given.iter().zip(contents).map(settled).collect();
        sheet.check_cells(|column, text| {
            sets[column][text].as_ref().err().map(|fault| Fault::clone(fault))
        })?;
        let places: Vec<usize> =
            columns.iter().filter_map(|id| given.iter().position(|g| g == id)).collect();
        let filled = |column: &usize| sets[*column].iter().flatten().collect();
        let sets: Vec<Vec<&ValueSet>> = places.iter().map(filled).collect();
        let width = columns.len();
        let most = self.limits.rows_of_width(width);
        if sheet.len() as u64 > most {
            return Err(
                sheet.refusal(Fault::new(format!("it has more than the limit of {most} rows")))
            );
        }
        if sets.iter().flatten().all(|set| set.len() == 1) {
            let only = |sets: &Vec<&ValueSet>| sets.iter().flat_map(|set| set.iter()).collect();
            let values: Vec<Vec<ValueId>> = sets.iter().map(only).collect();
            let given =
                Given { cells: renumbered(sheet.cells, &places, &values), ..Given::none(width) };
            return Ok(Lines { given, row_numbers: sheet.row_numbers, rule_numbers: Vec::new() });
        }
        let mut lines =
            Lines { given: Given::none(width), row_numbers: Vec::new(), rule_numbers: Vec::new() };
        for (number, cells) in sheet.rows() {
            let line = places.iter().zip(&sets).map(|(place, sets)| sets[cells[*place] as usize]);
            if line.clone().all(|set| set.len() == 1) {
                lines.given.cells.extend(line.flat_map(ValueSet::iter));
                lines.row_numbers.push(number);
            } else if line.clone().all(|set| !set.is_empty()) {
                lines.given.rules.push(line.cloned().collect::<Rule>());
                lines.rule_numbers.push(number);
            }
        }
        Ok(lines)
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
