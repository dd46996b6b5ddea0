//! From the cells of a sheet, which may hold several values each, to rows.

use rayon::prelude::*;

use super::Draft;
use super::read::Reading;
use crate::induce::PARALLEL_ROWS;
use crate::{AttributeId, Fault, Faults, Rule, ValueId, ValueSet};

impl Draft {
    /// The rows of a reading, one after another, with their cells in the order of `columns`.
    /// `any` gives what `*` stands for.
    pub(super) fn expand(
        &self,
        reading: Reading,
        columns: &[AttributeId],
        any: impl Fn(AttributeId) -> ValueSet,
    ) -> Result<Vec<ValueId>, Faults> {
        let Reading { columns: given, sets, sheet } = reading;
        let wholes: Vec<ValueSet> = given
            .iter()
            .zip(&sets)
            .map(|(id, sets)| if sets.contains(&None) { any(*id) } else { ValueSet::EMPTY })
            .collect();
        sheet.check_cells(|column, text| {
            (sets[column][text].is_none() && wholes[column].is_empty()).then(|| {
                Fault::new("`*` stands for every value, and the attribute has none yet")
                    .hint("spell the values out, or declare them in schema.toml")
            })
        })?;
        let places: Vec<usize> =
            columns.iter().filter_map(|id| given.iter().position(|g| g == id)).collect();
        let filled = |column: &usize| {
            sets[*column].iter().map(|set| set.as_ref().unwrap_or(&wholes[*column])).collect()
        };
        let sets: Vec<Vec<&ValueSet>> = places.iter().map(filled).collect();
        let most = self.limits.rows_of_width(columns.len());
        if sets.iter().flatten().all(|set| set.len() == 1) && sheet.len() as u64 <= most {
            let only = |sets: &Vec<&ValueSet>| sets.iter().flat_map(|set| set.iter()).collect();
            return Ok(renumbered(
                sheet.cells,
                &places,
                &sets.iter().map(only).collect::<Vec<_>>(),
            ));
        }
        let rule = |cells: &[u32]| -> Rule {
            places
                .iter()
                .zip(&sets)
                .map(|(place, sets)| sets[cells[*place] as usize].clone())
                .collect()
        };
        let mut total = 0u64;
        for (number, cells) in sheet.rows() {
            total = total.saturating_add(rule(cells).volume());
            if total > most {
                let fault = Fault::new(format!(
                    "with `|` and `*` expanded, the file passes the limit of {most} rows"
                ))
                .hint("split it into tables of the attributes that depend on each other");
                return Err(sheet.refusal(fault.row(number.into())));
            }
        }
        let mut rows = Vec::with_capacity(total as usize * columns.len());
        sheet.rows().for_each(|(_, cells)| rule(cells).append_rows(&mut rows));
        Ok(rows)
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
