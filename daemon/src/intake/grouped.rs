//! A header of two rows, in which a title stands over the names of several columns.

use revisor_rules::spelling::fold;

use super::header::{Line, filled};

fn cell(line: &Line, column: usize) -> &str {
    line.1.get(column).map_or("", |text| text.trim())
}

/// Puts its group's title before each name that several columns have. `titles` are by column.
pub fn qualify(names: &mut [String], titles: &[&str]) {
    let mut counts = foldhash::HashMap::<String, usize>::default();
    for (_, name) in filled(names) {
        *counts.entry(fold(name.trim())).or_default() += 1;
    }
    for (name, title) in names.iter_mut().zip(titles) {
        if !title.is_empty() && counts.get(&fold(name.trim())).is_some_and(|count| *count > 1) {
            *name = format!("{title} {}", name.trim());
        }
    }
}

/// The names that two rows give together: the lower one where there is one. A title reaches up to the next.
pub fn names(upper: &Line, lower: &Line) -> Vec<String> {
    let width = upper.1.len().max(lower.1.len());
    let mut title = "";
    let mut titles = Vec::with_capacity(width);
    let mut names = Vec::with_capacity(width);
    for column in 0..width {
        let (above, below) = (cell(upper, column), cell(lower, column));
        if !above.is_empty() {
            title = if below.is_empty() { "" } else { above };
        }
        titles.push(title);
        names.push(if below.is_empty() { above } else { below }.to_owned());
    }
    qualify(&mut names, &titles);
    names
}

/// Whether the first two lines can only be such a header, as they are when a workbook's merges are saved as text.
/// One gap in the upper line is not enough, since that may be a name that is missing.
pub fn is_header(lines: &[Line]) -> bool {
    let [upper, lower, rows @ ..] = lines else { return false };
    let has = |line: &Line, column: usize| !cell(line, column).is_empty();
    let is_filled = |column: usize| rows.iter().all(|row| has(row, column));
    let width = upper.1.len().max(lower.1.len());
    let Some((first, _)) = filled(&upper.1).next() else { return false };
    let is_under_title =
        |column: &usize| !has(upper, *column) && has(lower, *column) && has(lower, column - 1);
    let has_group = (first + 1..width).filter(is_under_title).any(is_filled);
    if rows.is_empty() || lower.0 != upper.0 + 1 || !has_group {
        return false;
    }
    let is_value = |(column, text): (usize, &String)| {
        text.trim().parse::<f64>().is_ok()
            || rows.iter().any(|row| cell(row, column) == text.trim())
    };
    let has_tall_name =
        (0..width).any(|column| has(upper, column) && !has(lower, column) && is_filled(column));
    let has_bare_name = (0..first).any(|column| has(lower, column));
    let groups =
        (first + 1..width).filter(|column| is_under_title(column) && has(upper, column - 1));
    (has_tall_name || has_bare_name || groups.count() > 1) && !filled(&lower.1).any(is_value)
}
