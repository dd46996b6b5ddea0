//! JSON, as an array of objects or as one object to a line.

use std::borrow::Cow;

use encoding_rs::Encoding;
use revisor_rules::cell::Cell;
use revisor_rules::files::Texts;
use revisor_rules::{Fault, Faults, Sheet};
use serde_json::value::RawValue;

use super::file::Columns;
use super::{FileReader, decode};
use crate::api::Pairs;

const SHAPE: &str = "send an array of objects, or one object to a line";

/// Whether a file opens as JSON does. The zero bytes of UTF-16 are passed over like space.
pub fn is_likely(bytes: &[u8]) -> bool {
    let start = Encoding::for_bom(bytes).map_or(0, |(_, length)| length);
    let mut marks = bytes[start..].iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != 0);
    matches!(
        (marks.next(), marks.next()),
        (Some(b'['), Some(b'{' | b']')) | (Some(b'{'), Some(b'"'))
    )
}

/// A row is an object, and has that object's number.
pub fn read(reader: FileReader, bytes: &[u8]) -> Result<Columns, Faults> {
    // JSON has no other encodings, so the setting is not meant for it.
    let text = decode(bytes, None).map_err(|fault| fault.hint("save JSON as UTF-8"))?;
    let text = text.as_ref();
    let malformed = |error: serde_json::Error| {
        Fault::new(format!("the JSON is malformed: {error}")).hint(SHAPE)
    };
    if is_by_columns(text) {
        let fault = Fault::new("its arrays could be whole columns, or the values of one rule");
        return Err(fault
            .hint(format!("{SHAPE}; for one rule, put the object in `[` and `]`"))
            .into());
    }
    let objects: Box<dyn Iterator<Item = serde_json::Result<&RawValue>>> = if text
        .trim_start()
        .starts_with('[')
    {
        Box::new(
            serde_json::from_str::<Vec<&RawValue>>(text).map_err(malformed)?.into_iter().map(Ok),
        )
    } else {
        Box::new(serde_json::Deserializer::from_str(text).into_iter())
    };
    let mut sheet = Sheet::default();
    let mut unread = indexmap::IndexSet::<String>::new();
    let mut faults = Faults::default();
    for (number, object) in (1u32..).zip(objects) {
        let pushed = serde_json::from_str(object.map_err(malformed)?.get())
            .map_err(|_| Fault::new("it is not an object").hint(SHAPE))
            .and_then(|Pairs(mut pairs)| {
                for (key, _) in pairs.extract_if(.., |(key, _)| !reader.is_read(key)) {
                    if !unread.contains(&*key) {
                        unread.insert(key.into_owned());
                    }
                }
                push(reader, &mut sheet, number, &pairs)
            });
        pushed.unwrap_or_else(|fault| faults.push(fault.row(number.into())));
        let most = reader.limits.kb.rows_of_width(sheet.columns.len());
        if sheet.len() as u64 > most {
            return Err(Fault::new(format!("it has more than the limit of {most} rows")).into());
        }
        if faults.is_full() {
            break;
        }
    }
    if sheet.columns.is_empty() && unread.is_empty() && faults.is_empty() {
        faults.push(Fault::new("it is empty"));
    }
    faults.or(Columns { sheet, unread: unread.into_iter().collect() })
}

/// One lone object of equally long arrays is how data frames are often saved.
fn is_by_columns(text: &str) -> bool {
    let Ok(Pairs(pairs)) = serde_json::from_str(text) else { return false };
    let length = |value: &RawValue| {
        serde_json::from_str::<Vec<&RawValue>>(value.get()).map_or(0, |items| items.len())
    };
    pairs.len() > 1
        && length(pairs[0].1) > 1
        && pairs.iter().all(|(_, value)| length(value) == length(pairs[0].1))
}

fn push(
    reader: FileReader,
    sheet: &mut Sheet,
    number: u32,
    pairs: &[(Cow<str>, &RawValue)],
) -> Result<(), Fault> {
    let mut cells: Vec<Option<Cow<str>>> = vec![None; sheet.columns.len()];
    for (guess, (key, value)) in pairs.iter().enumerate() {
        let is_it =
            |place: &usize| sheet.columns.get(*place).is_some_and(|column| column.name == *key);
        let place = match [guess].into_iter().chain(0..cells.len()).find(is_it) {
            Some(place) => place,
            None if cells.len() == reader.most_columns() => {
                return Err(reader.too_wide());
            }
            None => {
                sheet.add_column(key);
                cells.push(None);
                cells.len() - 1
            }
        };
        let list = reader.settings.list.as_ref().and_then(|list| list.of(key));
        let cell = cell(value, list).map_err(|fault| fault.column(key))?;
        if cells[place].replace(cell).is_some() {
            return Err(Fault::new("the object names it twice").column(key));
        }
    }
    if !pairs.is_empty() {
        sheet.push(number, cells.iter().map(|cell| cell.as_deref().unwrap_or_default().as_bytes()));
    }
    Ok(())
}

/// A string is a cell like any other. An array lists values, and needs no escapes.
fn cell<'v>(value: &'v RawValue, list: Option<&Texts>) -> Result<Cow<'v, str>, Fault> {
    let unfit = || {
        Fault::new("a cell must be a string, a number, a boolean or an array of them").hint(SHAPE)
    };
    match value.get().as_bytes()[0] {
        b'n' => Ok("".into()),
        b'[' if list.is_some_and(|own| own.0.iter().all(String::is_empty)) => {
            Err(Fault::new("it is a list, and `list` says that there are none"))
        }
        // The step that splits lists reads it.
        b'[' if list.is_some() => Ok(value.get().into()),
        b'[' => array(value.get()).map(Cow::from).ok_or_else(unfit),
        _ => crate::api::scalar(value).ok_or_else(unfit),
    }
}

/// The cell with the values of a JSON array.
pub fn array(text: &str) -> Option<String> {
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let texts: Vec<_> = items.into_iter().map(crate::api::scalar).collect::<Option<_>>()?;
    Some(Cell::write(texts.iter().map(Cow::as_ref)))
}
