//! Texts, whether shared by the workbook or inline in a cell.

use revisor_rules::Fault;

use super::styles::is_strike;
use crate::intake::workbook::check_count;
use crate::intake::workbook::rich_text::{Builder, RichText};
use crate::intake::workbook::xml::{DOCUMENT, Xml};

const MOST_STRINGS: usize = 1 << 24;

pub fn read_shared(xml: &mut Xml) -> Result<Vec<RichText>, Fault> {
    let mut strings = Vec::new();
    let mut builder = Builder::default();
    while xml.advance(DOCUMENT)? {
        if xml.local_name() == "si" {
            strings.push(read(xml, &mut builder)?);
            check_count(strings.len(), MOST_STRINGS, "different texts")?;
        }
    }
    Ok(strings)
}

/// The text of the current element.
pub fn read(xml: &mut Xml, builder: &mut Builder) -> Result<RichText, Fault> {
    let element = xml.element();
    let mut is_struck = None;
    while xml.advance(element)? {
        match xml.local_name() {
            "r" => is_struck = None,
            // A run's own font replaces the cell's as a whole.
            "rPr" => is_struck = Some(false),
            "strike" => is_struck = Some(is_strike(xml)),
            // A guide to pronunciation.
            "rPh" => xml.skip()?,
            "t" => {
                let start = builder.text.len();
                xml.read_text(&mut builder.text)?;
                unescape(&mut builder.text, start);
                builder.end_run(is_struck);
            }
            _ => {}
        }
    }
    Ok(builder.take())
}

/// From `start` on, turns each `_x000D_` into the character that it stands for.
pub fn unescape(text: &mut String, start: usize) {
    if !text[start..].contains("_x") {
        return;
    }
    let escaped = text.split_off(start);
    let mut rest = escaped.as_str();
    while let Some((before, after)) = rest.split_once("_x") {
        text.push_str(before);
        match escaped_character(after) {
            Some(character) => {
                text.push(character);
                rest = &after[5..];
            }
            None => {
                text.push_str("_x");
                rest = after;
            }
        }
    }
    text.push_str(rest);
}

fn escaped_character(text: &str) -> Option<char> {
    let code = text.get(..5)?.strip_suffix('_').filter(|code| !code.starts_with('+'))?;
    char::from_u32(u32::from_str_radix(code, 16).ok()?)
}
