//! What an inbox file asks for, by its folder and its name.

use revisor_rules::{Fault, Faults};

use crate::api::{Dialect, Outcome, Problem, Source};
use crate::intake::{Reader, bundle};
use crate::model::Name;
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
    let read = |reader: Reader| bundle::change(reader, path.unwrap_or_default(), &content?);
    kbs.submit(&kb, &Dialect::default(), request, |reader| {
        read(reader).map_err(|faults| faults.in_file(path))
    })
}
