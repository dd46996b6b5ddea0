//! Files of a folder that look like parts of one table.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use revisor_rules::Fault;
use revisor_rules::cell::parse_name;
use revisor_rules::files::fits;
use revisor_rules::quote::quoted;
use revisor_rules::spelling::fold;

use super::{Advice, Literal, Scope, Setting};
use crate::intake::intent;
use crate::intake::reader::Found;

const OUTDATED: [&str; 7] = ["old", "alt", "backup", "bak", "copy", "draft", "previous"];

/// Tables of legal rows with the same columns. A variant needs a row in each, which is seldom meant.
pub fn on_twins(tables: &[Found], is_legal: impl Fn(&Found) -> bool) -> Vec<Advice> {
    let mut by_columns = IndexMap::<BTreeSet<String>, Vec<usize>>::new();
    for (place, found) in tables.iter().enumerate() {
        if found.settings.table.is_none() && !found.settings.is_plain() && is_legal(found) {
            by_columns.entry(names(found).into_iter().collect()).or_default().push(place);
        }
    }
    by_columns.values().filter(|twins| twins.len() > 1).map(|twins| advise(tables, twins)).collect()
}

fn names(found: &Found) -> Vec<String> {
    found.sheet.columns.iter().map(|column| fold(&parse_name(&column.name))).collect()
}

fn advise(tables: &[Found], twins: &[usize]) -> Advice {
    let [first, second] = [twins[0], twins[1]].map(|place| &tables[place]);
    let patterns = Vec::from_iter(twins.iter().map(|place| tables[*place].pattern()));
    let is_outdated =
        |name: &str| intent::words(name).iter().any(|word| OUTDATED.contains(&word.as_str()));
    if let Some(place) = patterns.iter().position(|name| is_outdated(name)) {
        let found = &tables[twins[place]];
        let cause = format!(
            "it looks like another version of {}, and a variant needs a row in both",
            quoted(patterns[usize::from(place == 0)])
        );
        let fault = Fault::new(cause).hint(
            "set `skip` for it in schema.toml; or `table`, to one name for both or to one for each",
        );
        let fault = Fault { file: found.sheet.file.clone(), ..fault };
        return Advice {
            table: twins[place],
            literal: Literal::Plausible,
            fault,
            settings: vec![Setting::new("skip", true)],
        };
    }
    let (start, end) = shared_ends(&patterns);
    let stem =
        start.rsplit('#').next().filter(|tab| !tab.is_empty()).unwrap_or(intent::stem(start));
    let stem = stem.trim_matches(|c: char| !c.is_alphabetic());
    let table = if stem.is_empty() { "rows" } else { stem };
    let pattern = format!("{start}*{end}");
    let fits_others =
        tables.iter().filter(|found| fits(&pattern, found.pattern())).count() > twins.len();
    let scopes = if fits_others || start.is_empty() {
        patterns.iter().map(|own| (*own).to_owned()).collect()
    } else {
        vec![pattern]
    };
    let setting =
        |pattern| Setting { scope: Scope::Pattern(pattern), ..Setting::new("table", table) };

    let cause = format!(
        "it has the columns of {}, and a variant needs a row in both",
        quoted(first.pattern())
    );
    let hint =
        "to unite them, set `table` to one name for both in schema.toml; else to one for each";
    let fault = Fault { file: second.sheet.file.clone(), ..Fault::new(cause).hint(hint) };
    let settings = scopes.into_iter().map(setting).collect();
    Advice { table: twins[1], literal: Literal::Plausible, fault, settings }
}

/// What all names start and end with, without the digits that may differ in the next one.
fn shared_ends<'n>(names: &[&'n str]) -> (&'n str, &'n str) {
    let mut start = names[0];
    while !names.iter().all(|name| name.starts_with(start)) {
        start = &start[..start.floor_char_boundary(start.len() - 1)];
    }
    let mut end = &names[0][start.len()..];
    while !names.iter().all(|name| name[start.len()..].ends_with(end)) {
        end = &end[end.ceil_char_boundary(1)..];
    }
    (start.trim_end_matches(char::is_numeric), end.trim_start_matches(char::is_numeric))
}
