//! Splits a format code into sections of tokens.

use super::section::Condition;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Literal(String),
    /// `0`, which pads with a zero, or `#` or `?`, which do not.
    Digit {
        pads: bool,
    },
    Point,
    Comma,
    Percent,
    Slash,
    Exponent {
        has_plus: bool,
    },
    General,
    /// `@`
    Text,
    /// A run of one letter, such as `yyyy`, in lower case.
    Date {
        letter: char,
        count: usize,
    },
    /// `[h]`, `[m]` or `[s]`, by its letter.
    Elapsed(char),
    Condition(Condition),
    Colour,
    /// Asks for other numerals or another calendar, or has no meaning that is known.
    Foreign,
}

const COLOURS: [&str; 8] = ["black", "blue", "cyan", "green", "magenta", "red", "white", "yellow"];

/// None if a quote, a bracket or an escape is not complete.
pub fn sections(code: &str) -> Option<Vec<Vec<Token>>> {
    let mut sections = Vec::new();
    let mut tokens = Vec::new();
    let mut rest = code;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(';') {
            sections.push(std::mem::take(&mut tokens));
            rest = after;
        } else if let Some(after) = rest.strip_prefix('[') {
            let (inside, after) = after.split_once(']')?;
            tokens.extend(bracketed(inside));
            rest = after;
        } else {
            let (token, after) = first_token(rest)?;
            tokens.push(token);
            rest = after;
        }
    }
    sections.push(tokens);
    Some(sections)
}

/// The first token, and the rest of the code.
fn first_token(code: &str) -> Option<(Token, &str)> {
    let words = [
        ("general", Token::General),
        ("am/pm", Token::Date { letter: 'a', count: 1 }),
        ("a/p", Token::Date { letter: 'a', count: 1 }),
        ("e+", Token::Exponent { has_plus: true }),
        ("e-", Token::Exponent { has_plus: false }),
    ];
    for (word, token) in words {
        if code.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)) {
            return Some((token, &code[word.len()..]));
        }
    }
    let (first, rest) = split_first(code)?;
    let token = match first.to_ascii_lowercase() {
        '"' => return rest.split_once('"').map(|(text, rest)| (Token::Literal(text.into()), rest)),
        '\\' => return split_first(rest).map(|(next, rest)| (Token::Literal(next.into()), rest)),
        // A gap as wide as the next character.
        '_' => return split_first(rest).map(|(_, rest)| (Token::Literal(" ".into()), rest)),
        // The next character fills whatever room the column has left.
        '*' => return split_first(rest).map(|(_, rest)| (Token::Literal(String::new()), rest)),
        letter @ ('y' | 'm' | 'd' | 'h' | 's' | 'e' | 'g' | 'b') => {
            let rest = rest.trim_start_matches([letter, letter.to_ascii_uppercase()]);
            return Some((Token::Date { letter, count: code.len() - rest.len() }, rest));
        }
        '0' => Token::Digit { pads: true },
        '#' | '?' => Token::Digit { pads: false },
        '.' => Token::Point,
        ',' => Token::Comma,
        '%' => Token::Percent,
        '/' => Token::Slash,
        '@' => Token::Text,
        _ => Token::Literal(first.into()),
    };
    Some((token, rest))
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let first = text.chars().next()?;
    Some((first, &text[first.len_utf8()..]))
}

fn bracketed(inside: &str) -> Vec<Token> {
    if let Some(currency) = inside.strip_prefix('$') {
        let (symbol, locale) = currency.split_once('-').unwrap_or((currency, ""));
        let mut tokens = vec![Token::Literal(symbol.into())];
        // Above the language and the calendar, a locale's code picks the numerals. 1 is Western.
        if u32::from_str_radix(locale, 16).is_ok_and(|code| code >> 24 > 1) {
            tokens.push(Token::Foreign);
        }
        return tokens;
    }
    let inside = inside.to_ascii_lowercase();
    let token = match inside.as_str() {
        "h" | "hh" => Token::Elapsed('h'),
        "m" | "mm" => Token::Elapsed('m'),
        "s" | "ss" => Token::Elapsed('s'),
        name if COLOURS.contains(&name) || name.starts_with("color") => Token::Colour,
        other => Condition::parse(other).map_or(Token::Foreign, Token::Condition),
    };
    vec![token]
}

/// The text of tokens that hold no number. None if one of them does.
pub fn literal(tokens: &[Token]) -> Option<String> {
    tokens
        .iter()
        .map(|token| match token {
            Token::Literal(text) => Some(text.as_str()),
            Token::Point => Some("."),
            Token::Comma => Some(","),
            Token::Percent => Some("%"),
            Token::Slash => Some("/"),
            _ => None,
        })
        .collect()
}

pub fn is_digit(token: &Token) -> bool {
    matches!(token, Token::Digit { .. })
}
