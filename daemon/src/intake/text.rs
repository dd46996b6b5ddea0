//! From bytes to text. An encoding is never guessed, since a wrong guess garbles values silently.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use revisor_rules::Fault;
use revisor_rules::quote::quoted;

pub fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>, Fault> {
    let named = |label: &str| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Fault::new(format!("there is no encoding {}", quoted(label)))
                .hint("try `windows-1252` or `utf-16le`")
        })
    };
    let (text, encoding, is_garbled) = label.map_or(Ok(UTF_8), named)?.decode(bytes);
    let flaw = if is_garbled { text.find('\u{fffd}') } else { memchr::memchr(0, text.as_bytes()) };
    let Some(place) = flaw else { return Ok(text) };
    let fault = Fault::new(format!("the text is not {}", encoding.name()));
    Err(fault
        .row(line_at(&text, place))
        .hint("save it as UTF-8, or set `encoding`, for example to `windows-1252`"))
}

/// The number of the line that holds a byte.
pub fn line_at(text: &str, place: usize) -> u64 {
    let count = |end| memchr::memchr_iter(end, &text.as_bytes()[..place]).count() as u64;
    1 + count(b'\n').max(count(b'\r'))
}
