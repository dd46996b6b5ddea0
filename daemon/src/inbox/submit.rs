//! What an inbox file asks for, by its folder and its name.

use revisor_rules::spelling::alike;
use revisor_rules::{Fault, Faults};

use crate::api::{Outcome, Problem, Source};
use crate::intake::{Reader, SCHEMA, is_table_file, read_schema};
use crate::model::{Change, Name};
use crate::reviser::{Kbs, Request};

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
    let table = table.map(Name::new).transpose()?;
    let action = crate::intake::intent::action(name)?;
    let sheet = reader.read(Some(path), bytes)?;
    crate::intake::intent::check_captions(&sheet, action)?;
    Ok(Change::Examples { table, action, sheet })
}
