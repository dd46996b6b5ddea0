//! Excel workbooks, cell by cell, so that one cell far away costs no memory.

use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx};
use revisor_rules::Fault;

use super::workbook::{Sheets, error_cell, number, unreadable};

/// Excel's own limit.
const COLUMNS: usize = 16_384;

pub fn read(bytes: &[u8], sheets: &mut Sheets) -> Result<(), Fault> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let worksheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    for sheet in worksheets.cloned().collect::<Vec<_>>() {
        let Some(rows) = sheets.begin(&sheet.name, sheet.visible == SheetVisible::Visible) else {
            continue;
        };
        let mut reader = workbook.worksheet_cells_reader(&sheet.name).map_err(unreadable)?;
        let digits: Vec<usize> = reader.styles().iter().map(digits_shown).collect();
        let (mut row, mut cells) = (0, Vec::new());
        while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
            let (at, column) =
                (cell.get_position().0.saturating_add(1), cell.get_position().1 as usize);
            if at != row
                && !rows.push(std::mem::replace(&mut row, at), &std::mem::take(&mut cells))?
            {
                break;
            }
            let text = match cell.get_value() {
                DataRef::Empty => continue,
                _ if column >= COLUMNS => {
                    return Err(unreadable("a cell lies past the last column"));
                }
                DataRef::Error(_) => return Err(error_cell(row, column)),
                DataRef::Int(value) => {
                    number(*value as f64, digits.get(style).copied().unwrap_or(0))
                }
                DataRef::Float(value) => number(*value, digits.get(style).copied().unwrap_or(0)),
                DataRef::Bool(value) => value.to_string(),
                DataRef::DateTime(value) => date(value),
                DataRef::SharedString(text) => (*text).to_owned(),
                DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                    text.clone()
                }
            };
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = text;
        }
        rows.push(row, &cells)?;
    }
    Ok(())
}

/// 3 for the format `000`.
fn digits_shown(style: &Style) -> usize {
    let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    if code.bytes().all(|byte| byte == b'0') { code.len().min(32) } else { 0 }
}

fn date(value: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, _) = value.to_ymd_hms_milli();
    let (date, time) =
        (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}"));
    match value.as_f64() {
        ..1.0 => time,
        days if days.fract() == 0.0 => date,
        _ => format!("{date}T{time}"),
    }
}
