//! `schema.toml`.

use revisor_rules::quote::quoted;
use revisor_rules::{Fault, Faults, Schema};

use super::text::{decode, line_at};

pub const SCHEMA: &str = "schema.toml";

pub fn read_schema(bytes: &[u8]) -> Result<Schema, Faults> {
    let parse = || {
        let text = decode(bytes, None)?;
        toml::from_str(&text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let fault = Fault::new(error.message()).row(line_at(&text, span.start));
            match text.get(span).filter(|_| error.message().ends_with("expected a string")) {
                Some(typed) => fault
                    .hint(format!("values are text, so put {} in double quotes", quoted(typed))),
                None => fault,
            }
        })
    };
    parse().map_err(|fault| Faults::from(fault).in_file(Some(SCHEMA)))
}
