//! The words and signs of a formula.

use super::{Flaw, Span};
use crate::Fault;
use crate::quote::quoted;

const KEYWORDS: [&str; 7] = ["if", "then", "else", "or", "and", "not", "in"];
/// Each with the sign that it stands for. One that starts another comes after it.
const SIGNS: [(&str, &str); 20] = [
    ("<=>", "<=>"),
    ("=>", "=>"),
    ("<=", "<="),
    (">=", ">="),
    ("!=", "!="),
    ("<>", "!="),
    ("==", "="),
    ("..", ".."),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("=", "="),
    ("<", "<"),
    (">", ">"),
    ("+", "+"),
    ("-", "-"),
    ("*", "*"),
    ("(", "("),
    (")", ")"),
    (",", ","),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// An attribute if there is one of this name, and else a value.
    Word(String),
    /// In double quotes.
    Value(String),
    /// In backticks.
    Attribute(String),
    /// A keyword too.
    Sign(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The last is the end.
pub fn tokens(text: &str) -> Result<Vec<Token>, Flaw> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let (kind, length) = match (first, word_length(rest)) {
            ('"' | '`', _) => {
                let unclosed =
                    || Flaw::because(&(start..start), format!("this {first} is never closed"));
                let (name, length) = in_quotes(rest, first).ok_or_else(unclosed)?;
                (if first == '"' { Kind::Value(name) } else { Kind::Attribute(name) }, length)
            }
            (_, 0) => {
                let (typed, sign) = SIGNS
                    .iter()
                    .find(|(typed, _)| rest.starts_with(typed))
                    .ok_or_else(|| stray(start, first))?;
                (Kind::Sign(sign), typed.len())
            }
            (_, length) => (
                keyword(&rest[..length])
                    .map_or_else(|| Kind::Word(rest[..length].to_owned()), Kind::Sign),
                length,
            ),
        };
        tokens.push(Token { kind, span: start..start + length });
        rest = rest[length..].trim_start();
    }
    tokens.push(Token { kind: Kind::End, span: text.len()..text.len() });
    Ok(tokens)
}

fn keyword(word: &str) -> Option<&'static str> {
    KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(word))
}

fn stray(at: usize, sign: char) -> Flaw {
    let hint = match sign {
        '&' => "write `and`",
        '|' => "write `or`, or `in (a, b)`",
        '!' | '¬' => "write `not`",
        '/' => {
            "multiply the other side in place of dividing, write a date as YYYY-MM-DD, and put a value in double quotes"
        }
        '[' | '{' | ']' | '}' => "write a list as `(a, b)`, and a range as `1..5`",
        _ => "put a value that has it in double quotes, and an attribute in backticks",
    };
    Flaw::new(
        &(at..at),
        Fault::new(format!("{} has no meaning here", quoted(&sign.to_string()))).hint(hint),
    )
}

/// Letters, digits and `_`, with single points between them. A date is one word too.
fn word_length(text: &str) -> usize {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let fits =
        |(byte, model): (u8, u8)| if model == b'-' { byte == b'-' } else { byte.is_ascii_digit() };
    if text.len() >= 10 && text.bytes().zip(*b"0000-00-00").all(fits) {
        return 10;
    }
    let ends = |(at, c): &(usize, char)| {
        !(is_letter(*c)
            || *c == '.'
                && *at > 0
                && text[at + 1..].starts_with(is_letter)
                && !text[..*at].ends_with('.'))
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

/// What stands between the quotes, in which one is written twice, and the length of it all.
fn in_quotes(text: &str, quote: char) -> Option<(String, usize)> {
    let mut name = String::new();
    let mut chars = text.char_indices().skip(1).peekable();
    loop {
        let (at, c) = chars.next()?;
        if c == quote && chars.next_if(|(_, next)| *next == quote).is_none() {
            return Some((name, at + 1));
        }
        name.push(c);
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && word_length(text) == text.len() && keyword(text).is_none()
}

pub fn written_attribute(name: &str) -> String {
    let is_bare = is_word(name) && !name.starts_with(|c: char| c.is_ascii_digit());
    if is_bare { name.to_owned() } else { format!("`{}`", name.replace('`', "``")) }
}

/// `is_taken` says that an attribute has that name.
pub fn written_value(text: &str, is_taken: bool) -> String {
    if is_word(text) && !is_taken {
        text.to_owned()
    } else {
        format!("\"{}\"", text.replace('"', "\"\""))
    }
}
