//! The csv crate lets an unclosed quote swallow the rows after it, and does not see a quote behind a
//! space. This refuses the first, and takes out such spaces.

use std::borrow::Cow;

use revisor_rules::Fault;

use super::text::line_at;

/// Each has the place of the quote that opens the cell.
pub enum Flaw {
    Unclosed(usize),
    TextAfter(usize),
}

impl Flaw {
    pub fn fault(self, text: &str) -> Fault {
        let (place, cause) = match self {
            Self::Unclosed(place) => (place, "a quote opens a cell here, and none closes it"),
            Self::TextAfter(place) => {
                (place, "a quote opens a cell here, and text follows the one that closes it")
            }
        };
        Fault::new(cause)
            .row(line_at(text, place))
            .hint("put the whole cell in quotes, and write each quote inside it twice")
    }
}

pub fn sound(text: &str, separator: u8) -> Result<Cow<'_, str>, Flaw> {
    let bytes = text.as_bytes();
    let is_edge = |byte: Option<&u8>| {
        byte.is_none_or(|byte| *byte == separator || matches!(byte, b'\r' | b'\n'))
    };
    let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t') && **byte != separator;
    // Where every cell is quoted, the next quote is too near for a vector search to pay.
    let next_quote = |from: usize| {
        let near = bytes[from..].iter().take(16).position(|byte| *byte == b'"');
        near.or_else(|| memchr::memchr(b'"', &bytes[from..])).map(|distance| from + distance)
    };
    let mut kept = String::new();
    let mut copied = 0;
    let mut place = 0;
    while let Some(open) = next_quote(place) {
        let start = open - bytes[..open].iter().rev().take_while(is_space).count();
        place = open + 1;
        if !is_edge(bytes[..start].last()) {
            continue;
        }
        loop {
            place = next_quote(place).ok_or(Flaw::Unclosed(open))? + 1;
            if bytes.get(place) != Some(&b'"') {
                break;
            }
            place += 1;
        }
        if !is_edge(bytes[place..].iter().find(|byte| !is_space(byte))) {
            return Err(Flaw::TextAfter(open));
        }
        if start < open {
            kept.push_str(&text[copied..start]);
            copied = open;
        }
    }
    Ok(if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(kept + &text[copied..]) })
}
