//! What an inbox file asks for, by its folder and its name.

use revisor_rules::quote::quoted;
use revisor_rules::spelling::{alike, slips};
use revisor_rules::{Action, Fault, Faults};

use crate::api::{Outcome, Problem, Source};
use crate::intake::{Reader, SCHEMA, is_table_file, read_schema};
use crate::kbs::Kbs;
use crate::name::Name;
use crate::reviser::{Change, Request};

/// The request's origin names the file by its path within `folder`.
pub fn submit(
    kbs: &Kbs,
    folder: &str,
    content: Result<Vec<u8>, Fault>,
    request: Request,
) -> Result<Outcome, Problem> {
    let file = request.origin.file.clone();
    let path = file.as_deref();
    let kb =
        match (folder, &content) {
            ("", Err(fault)) => Err(fault.clone()),
            ("", Ok(_)) => Err(Fault::new("it lies in no kb's folder")
                .hint("put it in a folder named after its kb")),
            _ => Name::new(folder),
        };
    let kb = kb.map_err(|fault| {
        crate::telemetry::rejection("", Source::Inbox);
        tracing::warn!(file = path, error = %fault, "change rejected");
        Faults::from(fault).in_file(path)
    })?;
    let dialect = kbs.services.config.inbox.dialects.iter().find(|(name, _)| alike(name, &kb));
    let dialect = dialect.map(|(_, dialect)| dialect.clone()).unwrap_or_default();
    let read = |reader: Reader| change(reader, path.unwrap_or_default(), &content?);
    kbs.submit(&kb, &dialect, request, |reader| read(reader).map_err(|faults| faults.in_file(path)))
}

fn change(reader: Reader, path: &str, bytes: &[u8]) -> Result<Change, Faults> {
    let (table, name) =
        path.split_once('/').map_or((None, path), |(table, name)| (Some(table), name));
    if table.is_none() && name.eq_ignore_ascii_case(SCHEMA) {
        return read_schema(bytes).map(Change::Schema);
    }
    if !is_table_file(name) {
        let fault = Fault::new("its name does not end as that of a table file does");
        return Err(fault.hint("use .csv, .tsv, .txt, .xlsx, .ods, .json or .jsonl").into());
    }
    let (table, action) = (table.map(Name::new).transpose()?, action(name)?);
    Ok(Change::Examples { table, action, sheet: reader.read(Some(path), bytes)? })
}

/// A name that nearly asks for a withdrawal must not add its rows instead.
pub fn action(name: &str) -> Result<Action, Fault> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase();
    let last = stem.rsplit('.').next();
    match last {
        Some("withdraw") => return Ok(Action::Withdraw),
        Some("replace") => return Ok(Action::Replace),
        Some("add") => return Ok(Action::Add),
        _ => {}
    }
    let is_near = |word: &&str| slips(word, "withdraw") <= 2 || slips(word, "replace") <= 1;
    let synonym = last.filter(|word| matches!(*word, "remove" | "removed" | "delete" | "deleted"));
    match stem.split(|c: char| !c.is_alphabetic()).find(is_near).or(synonym) {
        Some(word) => Err(Fault::new(format!(
            "its name has the word {}, which looks like an action but sets none",
            quoted(word)
        ))
        .hint("name it `NAME.withdraw.csv`, `NAME.replace.csv` or `NAME.add.csv`")),
        None => Ok(Action::Add),
    }
}
