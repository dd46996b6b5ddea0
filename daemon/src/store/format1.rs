//! Turns the JSON of a record of format 1 into that of format 2.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::format::{Handled, Note, Stamp, StoreFormat};
use super::key::Kind;

type Object = Map<String, Value>;

pub fn convert(kind: Kind, json: Vec<u8>) -> serde_json::Result<Vec<u8>> {
    match kind {
        Kind::Version => entry(&json),
        Kind::Waiting => hold(&json),
        Kind::File => handled(&json),
        Kind::Checkpoint | Kind::Head | Kind::Meta | Kind::Piece => Ok(json),
    }
}

/// Format 1 has the fields of an origin among the others.
fn nest_origin(object: &mut Object) {
    let fields = ["source", "file", "hash"].into_iter();
    let origin: Object = fields.filter_map(|name| object.shift_remove_entry(name)).collect();
    object.insert("origin".into(), origin.into());
}

fn entry(json: &[u8]) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct OldEntry<'a> {
        #[serde(skip_deserializing)]
        format: StoreFormat,
        record: Object,
        #[serde(borrow)]
        content: &'a RawValue,
    }

    let mut entry: OldEntry = serde_json::from_slice(json)?;
    nest_origin(&mut entry.record);
    serde_json::to_vec(&entry)
}

/// Format 1 has the reply to the change under `held`.
fn hold(json: &[u8]) -> serde_json::Result<Vec<u8>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct OldHold<'a> {
        #[serde(rename = "held")]
        reply: Object,
        #[serde(borrow)]
        change: &'a RawValue,
    }

    #[derive(Serialize)]
    struct NewHold<'a> {
        #[serde(flatten)]
        fields: Object,
        change: &'a RawValue,
    }

    let OldHold { mut reply, change } = serde_json::from_slice(json)?;
    nest_origin(&mut reply);
    // The key has the number, and the change tells the cause.
    reply.shift_remove("held");
    reply.shift_remove("cause");
    if let Some(Value::Object(preview)) = reply.get_mut("preview") {
        // A held change always changes something, and is never a dry run.
        preview.shift_remove("changed");
        preview.shift_remove("dry_run");
    }
    serde_json::to_vec(&NewHold { fields: reply, change })
}

/// Format 1 has the reply to the file, from which its note was printed.
fn handled(json: &[u8]) -> serde_json::Result<Vec<u8>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct OldHandled {
        stamp: Stamp,
        hash: Option<String>,
        stays: bool,
        outcome: Option<Result<Value, OldRefusal>>,
    }

    #[derive(Deserialize)]
    struct OldRefusal {
        detail: String,
    }

    let OldHandled { stamp, hash, stays, outcome } = serde_json::from_slice(json)?;
    let note = outcome.map(|outcome| match outcome {
        Ok(receipt) => Note::Receipt(format!("{receipt:#}")),
        Err(refusal) => Note::Reason(refusal.detail),
    });
    serde_json::to_vec(&Handled { stamp, hash, stays, note })
}
