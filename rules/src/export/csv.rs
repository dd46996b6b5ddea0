//! CSV that reads back as the same table.

use std::io::{self, Write};

use super::Part;
use crate::Kb;
use crate::cell::{Cell, write_name};

pub fn write(kb: &Kb, part: &Part, out: impl Write) -> io::Result<()> {
    let header: Vec<String> = kb.column_names(part.table).map(write_name).collect();
    let cells = |rule| kb.spelled(part.table, rule).into_iter().map(Cell::write).collect();
    let rows = part.exceptions.iter().chain(&part.rules).map(cells);
    let rows: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
    // A spreadsheet set to another separator would split a bare cell, and could run its second half.
    let is_plain =
        rows.iter().flatten().all(|cell| !cell.contains([';', '\t']) && !cell.starts_with('#'));
    let style = if is_plain { csv::QuoteStyle::Necessary } else { csv::QuoteStyle::Always };
    let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(out);
    rows.iter().try_for_each(|row| writer.write_record(row))?;
    writer.flush()
}
