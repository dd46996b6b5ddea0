//! What the name of a file says about its rows. One that asks for removal must never add them.

use revisor_rules::quote::quoted;
use revisor_rules::spelling::{fold, slips};
use revisor_rules::{Action, Fault, Faults, Sheet, TableKind};

use crate::model::Target;

/// `NAME.table.csv` is the table `NAME`, whatever that name seems to say.
const TABLE_MARK: &str = ".table";
/// `NAME.plain.csv` is read as `NAME.csv` would be with no settings, and is never doubted.
const PLAIN_MARK: &str = ".plain";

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

/// These say that the rows are not legal. They may be written as two words.
const NEGATIONS: [&str; 16] = [
    "illegal",
    "invalid",
    "incompatible",
    "incompatibilities",
    "impossible",
    "unavailable",
    "unsupported",
    "eol",
    "notallowed",
    "notlegal",
    "notvalid",
    "notpossible",
    "notpermitted",
    "notavailable",
    "notcompatible",
    "nogo",
];

/// These have other meanings too, so they count only where an action would stand.
const ENDINGS: [&str; 6] = ["drop", "ban", "minus", "subtract", "undo", "deny"];

/// Words that are one slip away from an action, and are none.
const INNOCENT: [&str; 2] = ["remote", "deplete"];

/// The name without its extension, and without the mark of a plain file.
pub fn stem(name: &str) -> &str {
    let (stem, _) = split_extension(name);
    without_mark(stem, PLAIN_MARK).unwrap_or(stem)
}

fn split_extension(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or((name, ""))
}

fn without_mark<'s>(stem: &'s str, mark: &str) -> Option<&'s str> {
    let (rest, end) = stem.split_at_checked(stem.len().checked_sub(mark.len())?)?;
    end.eq_ignore_ascii_case(mark).then_some(rest)
}

pub fn is_plain(name: &str) -> bool {
    without_mark(split_extension(name).0, PLAIN_MARK).is_some()
}

pub fn as_plain(name: &str) -> String {
    let (stem, extension) = split_extension(name);
    format!("{stem}{PLAIN_MARK}.{extension}")
}

pub fn is_xls(name: &str) -> bool {
    split_extension(name).1.eq_ignore_ascii_case("xls")
}

/// `range.withdraw.csv` has the settings of `range.csv`.
pub fn without_action(name: &str) -> String {
    let (stem, extension) = split_extension(name);
    let bare = [".add", ".withdraw", ".replace", TABLE_MARK]
        .iter()
        .find_map(|mark| without_mark(stem, mark));
    bare.map_or(name.to_owned(), |bare| format!("{bare}.{extension}"))
}

/// The relation that a file in `background/` is, or changes.
pub fn relation_of(name: &str, others: &[&str]) -> Result<Target, Fault> {
    let bare = without_action(name);
    let relation = marked_table(name).unwrap_or(stem(&bare));
    match original_among(relation, others).filter(|_| marked_table(name).is_none()) {
        Some(original) => Err(Fault::new(format!("it looks like a copy of {}", quoted(original)))
            .hint("take it out, or give it the name of its relation")),
        None => Target::background(relation),
    }
}

/// Whether a name such as `near.withdraw.csv` is that of a change.
pub fn is_change(name: &str) -> bool {
    marked_table(name).is_none() && stem(name).contains('.') && stated_action(name).is_some()
}

/// The action for a file that comes with none, as in the inbox.
pub fn action(name: &str) -> Result<Action, Fault> {
    if let Some(action) = stated_action(name) {
        return Ok(action);
    }
    match doubtful_word(stem(name), Action::Add) {
        Some(word) => Err(Fault::new(format!(
            "its name has the word {}, which looks like an action but sets none",
            quoted(&word)
        ))
        .hint("name it `NAME.withdraw.csv`, `NAME.forbidden.csv`, `NAME.replace.csv` or `NAME.add.csv`")),
        None => Ok(Action::Add),
    }
}

/// Refuses to make rows legal whose file asks for something else.
pub fn check(name: &str, action: Action) -> Result<(), Fault> {
    let cause = match stated_action(name) {
        _ if matches!(action, Action::Withdraw | Action::Forbid) => return Ok(()),
        Some(stated) if stated == action || marked_table(name).is_some() => return Ok(()),
        Some(Action::Add) => "says `add`".to_owned(),
        Some(Action::Replace) => "says `replace`".to_owned(),
        Some(Action::Withdraw) => "says `withdraw`".to_owned(),
        Some(Action::Forbid) => "says `forbidden`".to_owned(),
        None => match doubtful_word(stem(name), action) {
            Some(word) => format!("has the word {}", quoted(&word)),
            None => return Ok(()),
        },
    };
    let (effect, ending) = match action {
        Action::Add => ("add its rows", "add"),
        _ => ("make its rows the only legal ones", "replace"),
    };
    Err(Fault::new(format!("its name {cause}, but this would {effect}")).hint(format!(
        "use the action that it asks for or, if this one is meant, name it `NAME.{ending}.csv`"
    )))
}

/// The same for what a file says of itself: its title, or the name of its sheet.
pub fn check_captions(sheet: &Sheet, file: Option<&str>, action: Action) -> Result<(), Faults> {
    let is_settled = matches!(action, Action::Withdraw | Action::Forbid)
        || file.and_then(stated_action).is_some();
    let caption = sheet.captions.iter().find(|caption| is_negative(caption));
    let Some(caption) = caption.filter(|_| !is_settled) else { return Ok(()) };
    let fault = Fault::new(format!("it is headed {}, but this would make its rows legal", quoted(caption)))
.hint("withdraw or forbid it or, if its rows are legal, end its name in `.add`, `.replace` or `.table` before the extension");
    Err(Faults::from(fault).in_file(sheet.file.as_deref()))
}

/// The table that a file of a product's folder holds. `files` are all those of the folder.
pub fn table_of<'n>(name: &'n str, files: &[&str]) -> Result<&'n str, Fault> {
    if let Some(table) = marked_table(name) {
        return Ok(table);
    }
    let table = stem(name);
    if !kind_of(name).is_legal() {
        return Ok(table);
    }
    // A table by itself is whatever set its name describes. Beside others, it says what is legal.
    let word = removal_word(table).or_else(|| negation(table).filter(|_| files.len() > 1));
    let cause = if let Some(word) = word {
        format!("its name has the word {}, but a table lists legal rows", quoted(&word))
    } else if is_change(name) {
        "its name is that of a change for the inbox, and not of a table".to_owned()
    } else if let Some(original) = original_among(table, files) {
        format!(
            "it looks like a copy of {}, and a variant would need a row in both",
            quoted(original)
        )
    } else if table.eq_ignore_ascii_case("readme") {
        "it could be notes or a table".to_owned()
    } else {
        return Ok(table);
    };
    Err(Fault::new(cause).hint(format!(
        "take it out of the folder, end its name in `.forbidden` if its rows are never legal or, if they are the legal ones, name it {}",
        quoted(&format!("{table}{TABLE_MARK}{}", &name[table.len()..]))
    )))
}

/// A model always says what is legal, and a copy of one would restrict the product as well.
pub fn check_model(name: &str, files: &[&str]) -> Result<(), Fault> {
    let cause = match (original_among(stem(name), files), stated_action(name)) {
        (Some(original), _) => format!(
            "it looks like a copy of {}, and a variant would need to fit both",
            quoted(original)
        ),
        (None, Some(_)) => {
            "its name ends in an action, but a feature model always replaces the one of its name"
                .to_owned()
        }
        (None, None) => return Ok(()),
    };
    Err(Fault::new(cause).hint("take it out, or rename it"))
}

/// The file of which one with this stem seems to be a copy.
fn original_among<'f>(copy: &str, files: &[&'f str]) -> Option<&'f str> {
    let original = original_of(copy)?;
    files.iter().copied().find(|file| stem(file) == original)
}

/// File managers name a copy `drive (1)`, `drive - Copy` or `drive copy 2`.
fn original_of(stem: &str) -> Option<&str> {
    let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit() || "() ".contains(c));
    let marks = [" - Copy", " copy", " (copy", " - Kopie"];
    let original = marks.iter().find_map(|mark| unnumbered.strip_suffix(mark));
    original.or_else(|| {
        Some(
            stem.strip_suffix(')')?
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .strip_suffix('(')?
                .trim_end(),
        )
    })
}

/// The name under which a table's file is read back as that table.
pub fn file_of(table: &str, kind: TableKind) -> String {
    let plain = format!("{table}.csv");
    if !kind.is_legal() {
        return plain;
    }
    let is_plain = table_of(&plain, &["", ""]) == Ok(table)
        && kind_of(&plain).is_legal()
        && !is_gold(&plain)
        && original_of(table).is_none();
    if is_plain { plain } else { format!("{table}{TABLE_MARK}.csv") }
}

/// The kind of the table that a file of a product's folder holds.
pub fn kind_of(name: &str) -> TableKind {
    TableKind::of_name(stem(name))
}

pub fn is_gold(name: &str) -> bool {
    stem(name).eq_ignore_ascii_case("gold")
}

pub fn marked_table(name: &str) -> Option<&str> {
    without_mark(stem(name), TABLE_MARK)
}

fn stated_action(name: &str) -> Option<Action> {
    match fold(stem(name)).rsplit('.').next()? {
        "withdraw" => Some(Action::Withdraw),
        "replace" => Some(Action::Replace),
        "add" => Some(Action::Add),
        "forbidden" => Some(Action::Forbid),
        _ => marked_table(name).map(|_| Action::Add),
    }
}

/// A word that speaks against an action which makes rows legal.
fn doubtful_word(stem: &str, action: Action) -> Option<String> {
    let is_near_replace = |word: &String| action == Action::Add && slips(word, "replace") <= 1;
    removal_word(stem)
        .or_else(|| negation(stem))
        .or_else(|| words(stem).into_iter().find(is_near_replace))
}

/// Whether a word says that something is gone, or not legal.
pub fn is_negative(text: &str) -> bool {
    removal_word(text).or_else(|| negation(text)).is_some()
}

fn negation(text: &str) -> Option<String> {
    let words = words(text);
    let pairs = words.windows(2).map(|pair| pair.join(" "));
    pairs
        .chain(words.iter().cloned())
        .find(|phrase| NEGATIONS.contains(&phrase.replace(' ', "").as_str()))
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
pub fn words(text: &str) -> Vec<String> {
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
