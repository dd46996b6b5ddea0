//! Legal variants as CSV, piece by piece, so that any number of them takes little memory.

use crate::cell::{Cell, CsvLayout};
use crate::plan::{Options, Plan, Walk};
use crate::{Kb, ValueId};

/// Give it the same plan and kb at each step.
pub struct VariantsCsv {
    walk: Walk,
    layout: CsvLayout,
    has_header: bool,
    left: u64,
    /// By column, the cells of the values that have been written.
    cells: Vec<foldhash::HashMap<ValueId, String>>,
}

impl VariantsCsv {
    /// For at most `limit` variants of a walk, which has these `options`.
    pub fn new(kb: &Kb, walk: Walk, options: &Options, limit: u64) -> Self {
        let attributes =
            || kb.questions().iter().map(|id| (kb.attribute(*id), options.values(*id)));
        let names = attributes().map(|(attribute, _)| attribute.name());
        let texts = attributes()
            .filter(|(a, _)| !a.is_grid())
            .flat_map(|(a, values)| values.iter().map(|value| a.text(value)));
        let layout = CsvLayout::new(names, texts);
        let cells = vec![Default::default(); kb.questions().len()];
        Self { walk: walk.expecting(kb, limit), layout, has_header: false, left: limit, cells }
    }

    /// The next lines, if there are any.
    pub fn next_piece(&mut self, plan: &Plan, kb: &Kb) -> Option<Vec<u8>> {
        if self.left == 0 {
            return None;
        }
        let width = kb.questions().len();
        let mut batch = self.walk.next_batch(plan, kb)?;
        let rows = self.left.min((batch.len() / width) as u64);
        batch.truncate(rows as usize * width);
        self.left -= rows;

        let mut previous: &[ValueId] = &[];
        let mut line = vec![String::new(); width];
        let piece = self.layout.lines(|out| {
            if !self.has_header {
                out.write_record(&self.layout.header)?;
            }
            let mut record = csv::ByteRecord::new();
            for row in batch.chunks_exact(width) {
                // Most cells are those of the line above.
                for (column, value) in row.iter().enumerate() {
                    if previous.get(column) != Some(value) {
                        let write =
                            || Cell::write([kb.attribute(kb.questions()[column]).text(*value)]);
                        line[column]
                            .clone_from(self.cells[column].entry(*value).or_insert_with(write));
                    }
                }
                record.clear();
                record.extend(&line);
                out.write_byte_record(&record)?;
                previous = row;
            }
            Ok(())
        });
        self.has_header = true;
        Some(piece)
    }
}
