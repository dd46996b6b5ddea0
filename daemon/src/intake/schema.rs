//! `schema.toml`.

use revisor_rules::quote::quoted;
use revisor_rules::{Fault, Faults, Schema};
use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer};

use super::taxonomy::read_taxonomy;
use super::text::{decode, line_at};

pub const SCHEMA: &str = "schema.toml";

/// `file` gives the content of a taxonomy that came with it.
pub fn read_schema<'f>(
    bytes: &[u8],
    file: impl Fn(&str) -> Option<&'f [u8]>,
) -> Result<Schema, Faults> {
    let mut schema = parse_schema(bytes)?;
    for declaration in schema.attributes.values_mut() {
        let Some((name, turtle)) =
            declaration.taxonomy.clone().and_then(|name| Some((name.clone(), file(&name)?)))
        else {
            continue;
        };
        read_taxonomy(turtle, declaration)
            .map_err(|fault| Faults::from(fault).in_file(Some(&name)))?;
        declaration.taxonomy = None;
    }
    Ok(schema)
}

/// Its taxonomies are named, and not read.
pub fn parse_schema(bytes: &[u8]) -> Result<Schema, Faults> {
    let parse = || {
        let text = decode(bytes, None)?;
        let fault = |error: toml::de::Error| {
            let span = error.span().unwrap_or_default();
            let fault = Fault::new(error.message()).row(line_at(&text, span.start));
            match text.get(span).filter(|_| error.message().ends_with("expected a string")) {
                Some(typed) => fault.hint(format!(
                    "put {} in double quotes or, if the values are numbers or dates, set `type`",
                    quoted(typed)
                )),
                None => fault,
            }
        };
        let mut file = DeTable::parse(&text).map_err(fault)?;
        quote_amounts(file.get_mut());
        Schema::deserialize(Deserializer::from(file)).map_err(fault)
    };
    parse().map_err(|fault: Fault| Faults::from(fault).in_file(Some(SCHEMA)))
}

/// The values of a number or date attribute need no quotes. Those of text do, or `1.10` would become `1.1`.
fn quote_amounts(file: &mut DeTable) {
    let Some(DeValue::Table(attributes)) = file.get_mut("attributes").map(|own| own.get_mut())
    else {
        return;
    };
    for (_, declaration) in attributes.iter_mut() {
        let value_type = declaration.get_ref().get("type").and_then(|own| own.get_ref().as_str());
        if matches!(value_type, Some("number" | "date")) {
            quote(declaration.get_mut());
        }
    }
}

fn quote(value: &mut DeValue) {
    let text = match value {
        DeValue::Table(table) => {
            return table.iter_mut().for_each(|(_, inner)| quote(inner.get_mut()));
        }
        DeValue::Array(array) => return array.iter_mut().for_each(|inner| quote(inner.get_mut())),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Datetime(date) => date.to_string(),
        DeValue::String(_) | DeValue::Boolean(_) => return,
    };
    *value = DeValue::String(text.into());
}
