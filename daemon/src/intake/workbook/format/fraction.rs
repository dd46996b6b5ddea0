//! Fractions, such as `# ?/?`, `??/??` and `# ?/16`.

use super::token::{Token, is_digit, literal};

enum Denominator {
    Fixed(u64),
    UpTo(u64),
}

/// The whole part of a mixed number.
struct Whole {
    shows_zero: bool,
    separator: String,
}

pub struct Fraction {
    whole: Option<Whole>,
    denominator: Denominator,
}

const ZERO: Token = Token::Digit { pads: true };

impl Fraction {
    pub fn new(tokens: &[Token]) -> Option<Self> {
        let slash = tokens.iter().position(|token| *token == Token::Slash)?;
        let above = &tokens[..slash];
        let width = above.iter().rev().take_while(|token| is_digit(token)).count();
        let (whole, numerator) = above.split_at(slash - width);
        if !is_unpadded(numerator) {
            return None;
        }
        let whole = if whole.is_empty() { None } else { Some(Whole::new(whole)?) };
        Some(Self { whole, denominator: Denominator::new(&tokens[slash + 1..])? })
    }

    /// None unless a fraction of this form equals the number. Spreadsheets round in different ways.
    pub fn write(&self, number: f64) -> Option<String> {
        let denominator = match self.denominator {
            Denominator::Fixed(fixed) => Some(fixed).filter(|fixed| divides(number, *fixed)),
            Denominator::UpTo(most) => least_denominator(number, most),
        }?;
        let numerator = (number * denominator as f64).round() as u64;
        let Some(Whole { shows_zero, separator }) = &self.whole else {
            return Some(format!("{numerator}/{denominator}"));
        };
        Some(match (numerator / denominator, numerator % denominator) {
            (whole, 0) => whole.to_string(),
            (0, rest) if !shows_zero => format!("{rest}/{denominator}"),
            (whole, rest) => format!("{whole}{separator}{rest}/{denominator}"),
        })
    }
}

impl Whole {
    fn new(tokens: &[Token]) -> Option<Self> {
        let width = tokens.iter().take_while(|token| is_digit(token)).count();
        let (digits, separator) = tokens.split_at(width);
        let separator = literal(separator).filter(|text| matches!(text.as_str(), " " | "-"))?;
        is_unpadded(digits).then(|| Self { shows_zero: digits.contains(&ZERO), separator })
    }
}

impl Denominator {
    fn new(tokens: &[Token]) -> Option<Self> {
        if is_unpadded(tokens) && tokens.len() <= 5 {
            return Some(Self::UpTo(10u64.pow(tokens.len() as u32) - 1));
        }
        let mut figures = String::new();
        for token in tokens {
            match token {
                Token::Literal(text) => figures.push_str(text),
                Token::Digit { pads: true } if !figures.is_empty() => figures.push('0'),
                _ => return None,
            }
        }
        figures.parse().ok().filter(|fixed| (1..100_000).contains(fixed)).map(Self::Fixed)
    }
}

/// Whether these are digits that put no zero before a number.
fn is_unpadded(tokens: &[Token]) -> bool {
    tokens
        .split_last()
        .is_some_and(|(_, rest)| tokens.iter().all(is_digit) && !rest.contains(&ZERO))
}

/// Whether the number is a whole count of these parts, to the digits that a spreadsheet keeps.
fn divides(number: f64, denominator: u64) -> bool {
    let parts = number * denominator as f64;
    parts < 1e12 && (parts - parts.round()).abs() <= parts * 5e-15
}

/// Tries the convergents of the continued fraction.
fn least_denominator(number: f64, most: u64) -> Option<u64> {
    let mut previous = 0;
    let mut denominator = 1;
    let mut rest = number.fract();
    while denominator <= most {
        if divides(number, denominator) {
            return Some(denominator);
        }
        let inverse = rest.recip();
        let next = (inverse as u64).saturating_mul(denominator).saturating_add(previous);
        previous = denominator;
        denominator = next;
        rest = inverse.fract();
    }
    None
}
