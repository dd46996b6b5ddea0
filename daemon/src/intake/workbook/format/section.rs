//! One section of a format: its condition, the text around the number, and the number's layout.

use std::cmp::Ordering;

use super::clock::{Clock, Epoch};
use super::digits::Digits;
use super::fraction::Fraction;
use super::token::{Token, literal};
use super::{Rendering, SignStyle};
use crate::intake::workbook::number::Number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    bound: f64,
    /// How a number may compare with the bound.
    orders: &'static [Ordering],
}

impl Condition {
    pub const POSITIVE: Self = Self { bound: 0.0, orders: &[Ordering::Greater] };
    pub const NEGATIVE: Self = Self { bound: 0.0, orders: &[Ordering::Less] };
    pub const NOT_NEGATIVE: Self =
        Self { bound: 0.0, orders: &[Ordering::Greater, Ordering::Equal] };

    pub fn parse(text: &str) -> Option<Self> {
        use Ordering::{Equal, Greater, Less};
        let bound = text.trim_start_matches(['<', '>', '=', '!']);
        let orders: &[Ordering] = match &text[..text.len() - bound.len()] {
            "<" => &[Less],
            "<=" => &[Less, Equal],
            "=" => &[Equal],
            ">=" => &[Greater, Equal],
            ">" => &[Greater],
            "<>" | "!=" => &[Less, Greater],
            _ => return None,
        };
        Some(Self { bound: bound.trim().parse().ok()?, orders })
    }

    pub fn holds(self, value: f64) -> bool {
        value.partial_cmp(&self.bound).is_some_and(|order| self.orders.contains(&order))
    }

    pub fn is_for_negatives(self) -> bool {
        self.bound <= 0.0 && !self.holds(0.0) && !self.orders.contains(&Ordering::Greater)
    }
}

pub enum SectionLayout {
    /// The section is its prefix alone.
    Constant,
    General,
    Digits(Digits),
    Fraction(Fraction),
    Clock(Clock),
    Text,
    Unknown,
}

pub struct Section {
    pub condition: Option<Condition>,
    pub layout: SectionLayout,
    is_coloured: bool,
    prefix: String,
    suffix: String,
}

impl Section {
    pub fn new(mut tokens: Vec<Token>) -> Self {
        let condition = tokens.iter().find_map(|token| match token {
            Token::Condition(condition) => Some(*condition),
            _ => None,
        });
        let is_coloured = tokens.contains(&Token::Colour);
        tokens.retain(|token| !matches!(token, Token::Condition(_) | Token::Colour));
        let (before, core, after) = split(&tokens);
        let percents = tokens.iter().filter(|token| **token == Token::Percent).count();
        let layout = match (core, percents) {
            ([], _) => Some(SectionLayout::Constant),
            ([Token::General], 0) => Some(SectionLayout::General),
            ([Token::Text], _) => Some(SectionLayout::Text),
            (_, 2..) => None,
            _ => Clock::new(core)
                .map(SectionLayout::Clock)
                .or_else(|| {
                    Fraction::new(core).filter(|_| percents == 0).map(SectionLayout::Fraction)
                })
                .or_else(|| Digits::new(core, percents == 1).map(SectionLayout::Digits)),
        };
        Self {
            condition,
            layout: layout.unwrap_or(SectionLayout::Unknown),
            is_coloured,
            prefix: literal(before).unwrap_or_default(),
            suffix: literal(after).unwrap_or_default(),
        }
    }

    pub fn leaves_text_alone(&self) -> bool {
        match self.layout {
            SectionLayout::Text | SectionLayout::General => self.literals().next().is_none(),
            _ => false,
        }
    }

    /// The visible characters around the number.
    fn literals(&self) -> impl Iterator<Item = char> {
        self.prefix.chars().chain(self.suffix.chars()).filter(|mark| !mark.is_whitespace())
    }

    pub fn render_text(&self, text: &str) -> Rendering {
        match self.layout {
            SectionLayout::Text | SectionLayout::General => {
                Rendering::Exact(format!("{}{text}{}", self.prefix, self.suffix))
            }
            SectionLayout::Constant => {
                Rendering::Lossy { shown: Some(self.around("")), unrounded: text.to_owned() }
            }
            _ => Rendering::Unknown,
        }
    }

    pub fn render(&self, number: &Number, sign: SignStyle, epoch: Epoch) -> Rendering {
        match &self.layout {
            SectionLayout::Clock(clock) => clock.render(number.value, epoch),
            SectionLayout::Text | SectionLayout::Unknown => Rendering::Unknown,
            SectionLayout::Constant => self.render_constant(number, sign),
            SectionLayout::General if self.is_plain(sign) => self.render_plain(number, None, sign),
            SectionLayout::Digits(digits) if digits.is_plain() && self.is_plain(sign) => {
                self.render_plain(number, Some(digits), sign)
            }
            _ if sign == SignStyle::Disputed => Rendering::Unknown,
            SectionLayout::General if number.is_too_long() => {
                let unrounded = self.signed(number.bare().trim_start_matches('-'), sign);
                Rendering::Lossy { shown: None, unrounded }
            }
            SectionLayout::General => {
                Rendering::Exact(self.signed(&number.magnitude.to_string(), sign))
            }
            SectionLayout::Digits(digits) => self.render_digits(number, digits, sign),
            SectionLayout::Fraction(fraction) => match fraction.write(number.value.abs()) {
                Some(text) => Rendering::Exact(self.signed(&text, sign)),
                None => {
                    let unrounded = self.signed(number.bare().trim_start_matches('-'), sign);
                    Rendering::Lossy { shown: None, unrounded }
                }
            },
        }
    }

    /// Whether the text around the number says no more than its sign.
    fn is_plain(&self, sign: SignStyle) -> bool {
        let marks = match sign {
            SignStyle::Positive => "+",
            SignStyle::Minus => "",
            SignStyle::InLiterals | SignStyle::Disputed => "-−()",
        };
        self.literals().all(|mark| marks.contains(mark))
    }

    /// Thousands separators, trailing zeros and the like do not make another value.
    fn render_plain(&self, number: &Number, digits: Option<&Digits>, sign: SignStyle) -> Rendering {
        let shown = digits.map_or(number.magnitude, |digits| digits.shown(number.magnitude));
        let hides_sign =
            sign == SignStyle::InLiterals && !self.is_coloured && self.literals().next().is_none();
        let is_blank = shown.is_zero() && digits.is_some_and(Digits::hides_zero);
        if shown == number.magnitude && !hides_sign && !is_blank && !number.is_too_long() {
            return Rendering::AsStored;
        }
        let shown = match digits {
            None if number.is_too_long() => None,
            _ if is_blank => Some(String::new()),
            _ => Some(shown.signed(number.is_negative() && !hides_sign)),
        };
        Rendering::Lossy {
            shown: shown.filter(|shown| *shown != number.bare()),
            unrounded: number.bare(),
        }
    }

    fn render_digits(&self, number: &Number, digits: &Digits, sign: SignStyle) -> Rendering {
        let is_zero = digits.shown(number.magnitude).is_zero();
        // A number that rounds to zero loses its minus.
        let shown_sign = if is_zero { SignStyle::Positive } else { sign };
        let shown = self.signed(&digits.write(number.magnitude), shown_sign);
        if number.is_too_long() {
            return Rendering::Lossy { shown: Some(shown), unrounded: number.bare() };
        }
        if digits.is_exact(number.magnitude) {
            return Rendering::Exact(shown);
        }
        let unrounded = self.signed(&digits.write_unrounded(number.magnitude), sign);
        Rendering::Lossy { shown: Some(shown), unrounded }
    }

    fn render_constant(&self, number: &Number, sign: SignStyle) -> Rendering {
        let text = self.around("");
        match (text.as_str(), sign) {
            ("", _) => Rendering::Lossy { shown: Some(text), unrounded: number.bare() },
            // The accountant's zero.
            ("-" | "–" | "—", _) if number.magnitude.is_zero() => Rendering::AsStored,
            (_, SignStyle::Minus | SignStyle::Disputed) => Rendering::Unknown,
            _ => Rendering::Exact(text),
        }
    }

    fn signed(&self, number: &str, sign: SignStyle) -> String {
        let text = self.around(number);
        if sign == SignStyle::Minus { format!("-{text}") } else { text }
    }

    /// Space that only lines up a column is dropped.
    fn around(&self, number: &str) -> String {
        let text = [&self.prefix, number, &self.suffix].concat();
        let words: Vec<&str> = text.split(' ').filter(|word| !word.is_empty()).collect();
        words.join(" ")
    }
}

/// The tokens before the number, of the number, and after it.
fn split(tokens: &[Token]) -> (&[Token], &[Token], &[Token]) {
    let is_core = |token: &Token| literal(std::slice::from_ref(token)).is_none();
    let Some(mut start) = tokens.iter().position(is_core) else { return (tokens, &[], &[]) };
    let mut end = tokens.iter().rposition(is_core).unwrap_or(start) + 1;
    if matches!(tokens[start], Token::Digit { .. }) {
        // `.00`
        if tokens[..start].ends_with(&[Token::Point]) {
            start -= 1;
        }
        // `0,` and `?/16`
        let has_slash = tokens[start..].contains(&Token::Slash);
        let belongs = |token: &Token| match token {
            Token::Comma => true,
            Token::Literal(text) => has_slash && text.parse::<u8>().is_ok(),
            _ => false,
        };
        if tokens.get(end) == Some(&Token::Slash) && tokens.get(end + 1).is_some_and(belongs) {
            end += 1;
        }
        end += tokens[end..].iter().take_while(|token| belongs(token)).count();
    }
    (&tokens[..start], &tokens[start..end], &tokens[end..])
}
