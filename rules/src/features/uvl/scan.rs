//! The words of a UVL file, line by line. A line goes on while a bracket is open.

use crate::Fault;
use crate::quote::quoted;

/// One that starts another comes after it.
const SIGNS: [&str; 23] = [
    "<=>", "=>", "==", "<=", ">=", "!=", "..", "!", "&", "|", "(", ")", "[", "]", "{", "}", ",",
    "<", ">", "+", "-", "*", "/",
];
const TAB: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    /// In double quotes.
    Name,
    /// In single quotes.
    Text,
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: Kind,
    /// As it is typed.
    pub typed: &'t str,
    pub at: usize,
}

impl<'t> Token<'t> {
    /// A word or a sign.
    pub fn is(&self, text: &str) -> bool {
        self.typed == text
    }

    pub fn name(&self) -> Option<&'t str> {
        match self.kind {
            Kind::Word => Some(self.typed),
            Kind::Name => Some(&self.typed[1..self.typed.len() - 1]),
            Kind::Text | Kind::Sign => None,
        }
    }
}

/// Where a file is wrong, and how.
pub type Flaw = (usize, Box<Fault>);

pub fn flaw(at: usize, fault: Fault) -> Flaw {
    (at, fault.into())
}

pub struct Scanner<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0 }
    }

    /// Puts the tokens of the next line that has some into `tokens`, and returns how far it is indented.
    pub fn next_line(&mut self, tokens: &mut Vec<Token<'t>>) -> Result<Option<usize>, Flaw> {
        tokens.clear();
        let mut indent = 0;
        let mut is_indenting = true;
        let mut open = Vec::new();
        while let Some(first) = self.rest().bytes().next() {
            let rest = self.rest();
            self.at += match first {
                b'\n' | b'\r' if tokens.is_empty() => {
                    indent = 0;
                    is_indenting = true;
                    1
                }
                b'\n' | b'\r' if open.is_empty() => break,
                b' ' | b'\t' if is_indenting => {
                    indent = if first == b' ' { indent + 1 } else { (indent / TAB + 1) * TAB };
                    1
                }
                b' ' | b'\t' | b'\n' | b'\r' => 1,
                b'/' if rest.starts_with("//") => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                b'/' if rest.starts_with("/*") => {
                    is_indenting = false;
                    rest[2..].find("*/").ok_or_else(|| self.flaw("this comment is never closed"))?
                        + 4
                }
                _ => {
                    is_indenting = false;
                    let token = self.token()?;
                    match first {
                        b'(' | b'[' | b'{' => open.push(token),
                        b')' | b']' | b'}' => _ = open.pop(),
                        _ => {}
                    }
                    tokens.push(token);
                    token.typed.len()
                }
            };
        }
        match open.first() {
            Some(bracket) => Err(flaw(
                bracket.at,
                Fault::new(format!("this {} is never closed", quoted(bracket.typed))),
            )),
            None => Ok((!tokens.is_empty()).then_some(indent)),
        }
    }

    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn flaw(&self, cause: &str) -> Flaw {
        flaw(self.at, Fault::new(cause))
    }

    fn token(&self) -> Result<Token<'t>, Flaw> {
        let rest = self.rest();
        let token = |kind, length| Ok(Token { kind, typed: &rest[..length], at: self.at });
        if let Some(quote @ (b'"' | b'\'')) = rest.bytes().next() {
            let end = rest.bytes().skip(1).position(|byte| byte == quote || byte == b'\n');
            let end = end
                .filter(|end| rest.as_bytes()[end + 1] == quote)
                .ok_or_else(|| self.flaw("this quote is never closed"))?;
            return token(if quote == b'"' { Kind::Name } else { Kind::Text }, end + 2);
        }
        let is_in_word = |(at, c): &(usize, char)| match c {
            '.' => !rest[*at..].starts_with(".."),
            _ => {
                c.is_alphanumeric() || matches!(c, '_' | '#' | '§' | '%' | '?' | '\\' | '\'' | ';')
            }
        };
        match rest.char_indices().find(|own| !is_in_word(own)).map_or(rest.len(), |(at, _)| at) {
            0 => match SIGNS.iter().find(|sign| rest.starts_with(**sign)) {
                Some(sign) => token(Kind::Sign, sign.len()),
                None => {
                    let cause = format!(
                        "{} has no meaning here",
                        quoted(&rest[..rest.ceil_char_boundary(1)])
                    );
                    Err(flaw(
                        self.at,
                        Fault::new(cause).hint("put a name that has it in double quotes"),
                    ))
                }
            },
            length => token(Kind::Word, length),
        }
    }
}
