//! Excel workbooks, cell by cell, so that one cell far away costs no memory.

use std::collections::{HashMap, HashSet};
use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use revisor_rules::Fault;

use super::rows::Rows;
use super::{COLUMNS, Sheets, error_cell, number, unreadable};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn read(bytes: &[u8], sheets: &mut Sheets) -> Result<(), Fault> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let worksheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    for sheet in worksheets.cloned().collect::<Vec<_>>() {
        if let Some(rows) = sheets.begin(&sheet.name, sheet.visible == SheetVisible::Visible) {
            let empty_cells = read_sheet(&mut workbook, &sheet.name, rows)?;
            refuse_uncalculated(&mut workbook, &sheet.name, &empty_cells)?;
        }
    }
    Ok(())
}

/// Returns the cells that are stored but have no value.
fn read_sheet(
    workbook: &mut Workbook,
    name: &str,
    rows: &mut Rows,
) -> Result<HashSet<(u32, u32)>, Fault> {
    let merges = workbook.merge_cells_by_sheet_name(name).map_err(unreadable)?;
    let merges: HashMap<_, _> = merges.into_iter().map(|merge| (merge.start, merge.end)).collect();
    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let formats = reader
        .styles()
        .iter()
        .map(|style| style.number_format.as_ref().map(|format| format.format_code.clone()));
    let formats: Vec<Option<String>> =
        formats.map(|format| format.filter(|code| code != "General")).collect();
    let (mut row, mut cells, mut empty_cells) = (0, Vec::new(), HashSet::new());
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
        let position = cell.get_position();
        let (at, column) = (position.0.saturating_add(1), position.1 as usize);
        if at != row && !rows.push(std::mem::replace(&mut row, at), std::mem::take(&mut cells))? {
            break;
        }
        let format = formats.get(style).and_then(Option::as_deref);
        let numeric = |value| {
            number(
                value,
                format.and_then(|code| ssfmt::format_default(value, code).ok()).as_deref(),
            )
        };
        let text = match cell.get_value() {
            DataRef::Empty => {
                empty_cells.insert(position);
                continue;
            }
            _ if column >= COLUMNS => return Err(unreadable("a cell lies past the last column")),
            DataRef::Error(_) => return Err(error_cell(row, column)),
            DataRef::Int(value) => numeric(*value as f64),
            DataRef::Float(value) => numeric(*value),
            DataRef::Bool(value) => value.to_string(),
            DataRef::DateTime(value) => date(value),
            DataRef::SharedString(text) => (*text).to_owned(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                text.clone()
            }
        };
        if let Some((last_row, last_column)) = merges.get(&position) {
            rows.merge(
                column,
                last_column.saturating_sub(position.1) as usize + 1,
                last_row.saturating_add(1),
                &text,
            );
        }
        cells.resize(cells.len().max(column + 1), String::new());
        cells[column] = text;
    }
    rows.push(row, cells).map(|_| empty_cells)
}

/// A program that writes a formula leaves its result to the next spreadsheet that opens the file.
fn refuse_uncalculated(
    workbook: &mut Workbook,
    name: &str,
    empty_cells: &HashSet<(u32, u32)>,
) -> Result<(), Fault> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some(cell) =
        if empty_cells.is_empty() { None } else { reader.next_formula().map_err(unreadable)? }
    {
        let (row, column) = cell.get_position();
        if !cell.get_value().is_empty() && empty_cells.contains(&(row, column)) {
            let fault =
                Fault::new(format!("the formula in column {} has no stored result", column + 1));
            return Err(fault
                .row(u64::from(row) + 1)
                .hint("open the workbook in a spreadsheet, and save it again"));
        }
    }
    Ok(())
}

fn date(value: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, _) = value.to_ymd_hms_milli();
    let (date, seconds) =
        (format!("{year}-{month:02}-{day:02}"), (value.as_f64() * 86_400.0).round() as i64);
    match value.as_f64() {
        days if days < 1.0 || value.is_duration() => {
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        days if days.fract() == 0.0 => date,
        _ => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
    }
}
