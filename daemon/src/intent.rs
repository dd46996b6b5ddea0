//! What the name of a file says about its rows. One that asks for removal must never add them.

use revisor_rules::quote::quoted;
use revisor_rules::spelling::{fold, slips};
use revisor_rules::{Action, Fault};

/// `NAME.table.csv` is the table `NAME`, whatever that name seems to say.
const TABLE_MARK: &str = ".table";

/// These count anywhere in a name, also inside a word such as `olddeletes`.
const STEMS: [&str; 14] = [
    "withdra",
    "delet",
    "remove",
    "removal",
    "removing",
    "discontinu",
    "obsolet",
    "deprecat",
    "forbid",
    "prohibit",
    "disallow",
    "lösch",
    "loesch",
    "entfern",
];

/// These count as whole words.
const WORDS: [&str; 28] = [
    "del",
    "rm",
    "erase",
    "erased",
    "purge",
    "purged",
    "retire",
    "retired",
    "revoke",
    "revoked",
    "cancel",
    "canceled",
    "cancelled",
    "dropped",
    "exclude",
    "excluded",
    "exclusion",
    "exclusions",
    "banned",
    "blacklist",
    "blocklist",
    "supprimer",
    "eliminar",
    "borrar",
    "eliminare",
    "verwijderen",
    "smazat",
    "usun",
];

/// These have other meanings too, so they count only where an action would stand.
const ENDINGS: [&str; 6] = ["drop", "ban", "minus", "subtract", "undo", "deny"];

/// Words that are one slip away from an action, and are none.
const INNOCENT: [&str; 2] = ["remote", "deplete"];

pub fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The action for a file that comes with none, as in the inbox.
pub fn action(name: &str) -> Result<Action, Fault> {
    if let Some(action) = stated_action(name) {
        return Ok(action);
    }
    let is_near_replace = |word: &String| slips(word, "replace") <= 1;
    let doubtful =
        removal_word(stem(name)).or_else(|| words(stem(name)).into_iter().find(is_near_replace));
    match doubtful {
        Some(word) => Err(Fault::new(format!(
            "its name has the word {}, which looks like an action but sets none",
            quoted(&word)
        ))
        .hint("name it `NAME.withdraw.csv`, `NAME.replace.csv` or `NAME.add.csv`")),
        None => Ok(Action::Add),
    }
}

/// Refuses to make rows legal whose file asks for something else.
pub fn check(name: &str, action: Action) -> Result<(), Fault> {
    let (cause, way_out) = match (action, stated_action(name)) {
        (Action::Withdraw, _)
        | (_, Some(Action::Add))
        | (Action::Replace, Some(Action::Replace)) => {
            return Ok(());
        }
        (_, Some(Action::Replace)) => ("says `replace`".to_owned(), "replace the table by it"),
        (_, Some(Action::Withdraw)) => ("says `withdraw`".to_owned(), "withdraw it"),
        (_, None) => match removal_word(stem(name)) {
            Some(word) => (format!("has the word {}", quoted(&word)), "withdraw it"),
            None => return Ok(()),
        },
    };
    let (effect, ending) = match action {
        Action::Add => ("add its rows", "add"),
        _ => ("make its rows the only legal ones", "replace"),
    };
    Err(Fault::new(format!("its name {cause}, but this would {effect}"))
        .hint(format!("{way_out} or, if that is meant, name it `NAME.{ending}.csv`")))
}

/// The table that a file of a product's folder holds.
pub fn table_of(name: &str) -> Result<&str, Fault> {
    if let Some(table) = marked_table(name) {
        return Ok(table);
    }
    let table = stem(name);
    let cause = match removal_word(table) {
        Some(word) => {
            format!("its name has the word {}, but a table lists legal rows", quoted(&word))
        }
        None if table.eq_ignore_ascii_case("readme") => "it could be notes or a table".to_owned(),
        None => return Ok(table),
    };
    Err(Fault::new(cause).hint(format!(
        "take it out of the folder or, if it lists legal rows, name it {}",
        quoted(&format!("{table}{TABLE_MARK}{}", &name[table.len()..]))
    )))
}

/// The name under which a table's file is read back as that table.
pub fn file_of(table: &str) -> String {
    let plain = format!("{table}.csv");
    let is_plain = table_of(&plain) == Ok(table) && !is_gold(&plain);
    if is_plain { plain } else { format!("{table}{TABLE_MARK}.csv") }
}

pub fn is_gold(name: &str) -> bool {
    stem(name).eq_ignore_ascii_case("gold")
}

fn marked_table(name: &str) -> Option<&str> {
    let stem = stem(name);
    let (table, mark) = stem.split_at_checked(stem.len().checked_sub(TABLE_MARK.len())?)?;
    mark.eq_ignore_ascii_case(TABLE_MARK).then_some(table)
}

fn stated_action(name: &str) -> Option<Action> {
    match fold(stem(name)).rsplit('.').next()? {
        "withdraw" => Some(Action::Withdraw),
        "replace" => Some(Action::Replace),
        "add" => Some(Action::Add),
        _ => marked_table(name).map(|_| Action::Add),
    }
}

fn removal_word(stem: &str) -> Option<String> {
    let is_slip = |word: &str| {
        slips(word, "withdraw") <= 2
            || ["delete", "remove"].iter().any(|verb| slips(word, verb) <= 1)
    };
    let asks_for_removal = |word: &String| {
        STEMS.iter().any(|stem| word.contains(stem))
            || WORDS.contains(&word.as_str())
            || is_slip(word) && !INNOCENT.contains(&word.as_str())
    };
    let ending = || {
        let ending = words(stem.rsplit_once('.')?.1).into_iter().next()?;
        ENDINGS.contains(&ending.as_str()).then_some(ending)
    };
    words(stem).into_iter().find(asks_for_removal).or_else(ending)
}

/// The runs of letters, folded, and also cut where `toDelete` has its capital.
fn words(text: &str) -> Vec<String> {
    let text = revisor_rules::spelling::tidy(text);
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphabetic()).filter(|run| !run.is_empty()) {
        let letters: Vec<char> = run.chars().collect();
        let parts = letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
        words.push(fold(run));
        words.extend(parts.map(|part| fold(&String::from_iter(part))));
    }
    words.dedup();
    words
}
