//! `order.toml`, by which an exported folder keeps the order of its values. Its tables are rules, which have none.

use revisor_rules::{Fault, Faults, Kb, ValueOrder};

use super::text::{decode, line_at};

pub const ORDER: &str = "order.toml";

pub fn read_order(bytes: &[u8]) -> Result<ValueOrder, Faults> {
    let parse = || {
        let text = decode(bytes, None)?;
        toml::from_str(&text).map_err(|error| {
            Fault::new(error.message())
                .row(line_at(&text, error.span().unwrap_or_default().start))
                .hint("write `attribute = [\"first\", \"second\"]`")
        })
    };
    parse().map_err(|fault| Faults::from(fault).in_file(Some(ORDER)))
}

/// It is empty if the files decide the order of no attribute.
pub fn write_order(kb: &Kb) -> String {
    toml::to_string(&kb.value_order()).expect("it has lists of texts")
}
