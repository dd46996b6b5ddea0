//! Rows that belong to the header: its units, and itself again, as in files that were joined or printed in pages.

use std::collections::BTreeSet;

use revisor_rules::Sheet;
use revisor_rules::spelling::{fold, tidy};

/// For each column and text, the column whose name that is. `None` unless each column has a name among its texts.
fn named_columns(sheet: &Sheet) -> Option<Vec<Vec<Option<usize>>>> {
    let names = Vec::from_iter(sheet.columns.iter().map(|column| fold(&tidy(&column.name))));
    let name_of = |text: &String| {
        let text = tidy(text);
        let is_near = names.iter().any(|name| name.len().abs_diff(text.len()) < 3);
        let text = is_near.then(|| fold(&text))?;
        names.iter().position(|name| *name == text)
    };
    // The column with the fewest texts tells soonest that there is none.
    let narrowest = sheet.columns.iter().min_by_key(|column| column.texts.len())?;
    narrowest.texts.iter().find_map(name_of)?;
    let of_column = |column: &revisor_rules::Column| {
        let named = Vec::from_iter(column.texts.iter().map(name_of));
        named.iter().any(Option::is_some).then_some(named)
    };
    sheet.columns.iter().map(of_column).collect()
}

/// The first row that consists of the names, in any order and case, unless they are values elsewhere.
pub fn first_header(sheet: &Sheet) -> Option<u32> {
    let named = named_columns(sheet)?;
    let names_in = |cells: &[u32]| {
        let names = cells.iter().zip(&named).filter_map(|(text, named)| named[*text as usize]);
        // An empty cell is no sign of a header.
        BTreeSet::from_iter(names.filter(|column| !sheet.columns[*column].name.is_empty())).len()
    };
    let names = sheet.columns.iter().filter(|column| !column.name.is_empty()).count();
    let mut with_names = sheet.rows().filter(|(_, cells)| names_in(cells) > 0).peekable();
    let (first, _) = *with_names.peek()?;
    with_names.all(|(_, cells)| names_in(cells) == names).then_some(first)
}

/// Leaves out the rows that have each name in its own column. With one column, such a row could be a value.
pub fn drop_headers(sheet: &mut Sheet) {
    let is_marked = sheet.columns.iter().any(|column| column.name.starts_with('\\'));
    if sheet.columns.len() < 2 || is_marked || first_header(sheet).is_none() {
        return;
    }
    let named = named_columns(sheet).expect("it has a header among its rows");
    let is_own = |(column, text): (usize, &u32)| named[column][*text as usize] == Some(column);
    sheet.retain(|_, cells| !cells.iter().enumerate().all(is_own));
    sheet.compact(&Vec::from_iter(0..sheet.columns.len()));
}

/// Leaves out a first row such as `[-]`, `[kW]`, if no other row has such a cell.
pub fn drop_units(sheet: &mut Sheet) {
    let is_unit = |text: &String| {
        text.trim().starts_with('[') && text.trim().ends_with(']') && !text.contains(['"', '.'])
    };
    let has_unit_alone = |column: &revisor_rules::Column| {
        let [first, others @ ..] = &column.texts[..] else { return false };
        (is_unit(first) || first.trim().is_empty())
            && !others.is_empty()
            && !others.iter().any(is_unit)
    };
    if !sheet.columns.iter().all(has_unit_alone)
        || !sheet.columns.iter().any(|column| is_unit(&column.texts[0]))
    {
        return;
    }
    sheet.notes.push(format!("row {} was left out as a row of units", sheet.row_numbers[0]));
    sheet.retain(|row, _| row > 0);
    sheet.compact(&Vec::from_iter(0..sheet.columns.len()));
}
