//! Numbers laid out by digit placeholders, such as `#,##0.0`, `00\.00`, `0.0,` and `0.0E+0`.

use super::token::{Token, is_digit};
use crate::intake::workbook::number::Decimal;

/// The place of one digit.
struct DigitSlot {
    pads: bool,
    /// Literal text that goes before the digit.
    before: String,
}

struct Exponent {
    has_plus: bool,
    width: usize,
}

pub struct Digits {
    whole: Vec<DigitSlot>,
    decimals: Vec<DigitSlot>,
    is_grouped: bool,
    /// The power of ten by which a percent sign or trailing commas multiply the number.
    scale: i32,
    exponent: Option<Exponent>,
}

impl Digits {
    pub fn new(tokens: &[Token], is_percent: bool) -> Option<Self> {
        let (mantissa, exponent) = split_exponent(tokens)?;
        let mut halves = mantissa.splitn(2, |token| *token == Token::Point);
        let (whole, whole_commas) = without_trailing_commas(halves.next()?);
        let (decimals, decimal_commas) = without_trailing_commas(halves.next().unwrap_or_default());
        let thousands = (whole_commas + decimal_commas) as i32;
        let digits = Self {
            whole: slots(whole)?,
            decimals: slots(decimals)?,
            is_grouped: whole.contains(&Token::Comma),
            scale: 2 * i32::from(is_percent) - 3 * thousands,
            exponent,
        };
        // Spreadsheets agree on `0.0E+0` and on the engineer's `##0.0E+0`, but not on `00.0E+0`.
        let has_common_mantissa = match &digits.whole[..] {
            [_] => true,
            [first, _, _] => !first.pads,
            _ => false,
        };
        (digits.exponent.is_none() || has_common_mantissa && digits.scale == 0).then_some(digits)
    }

    /// Whether it writes a number, and not a code such as `007` or `01.02.03`.
    pub fn is_plain(&self) -> bool {
        let padding = self.whole.iter().filter(|slot| slot.pads).count();
        let is_code = padding > 1 && self.decimals.is_empty() && !self.is_grouped;
        let mut slots = self.whole.iter().chain(&self.decimals);
        !is_code && slots.all(|slot| slot.before.trim().is_empty())
    }

    pub fn hides_zero(&self) -> bool {
        !self.whole.iter().chain(&self.decimals).any(|slot| slot.pads)
    }

    /// The power of ten that is written after the `E`.
    fn power(&self, number: Decimal) -> i32 {
        if self.exponent.is_none() {
            return 0;
        }
        let step = self.whole.len() as i32;
        number.order().div_euclid(step) * step
    }

    /// The number that a reader of the cell sees.
    pub fn shown(&self, number: Decimal) -> Decimal {
        number.shifted(self.scale).rounded(self.decimals.len() as i32 - self.power(number))
    }

    pub fn is_exact(&self, number: Decimal) -> bool {
        self.shown(number) == number.shifted(self.scale) && !(number.is_zero() && self.hides_zero())
    }

    pub fn write(&self, number: Decimal) -> String {
        self.lay_out(self.shown(number))
    }

    pub fn write_unrounded(&self, number: Decimal) -> String {
        if number.is_zero() { "0".to_owned() } else { self.lay_out(number.shifted(self.scale)) }
    }

    fn lay_out(&self, number: Decimal) -> String {
        let power = self.power(number);
        let (whole, decimals) = number.shifted(-power).parts();
        let mut text = self.whole_part(&whole);
        let decimals = self.decimal_part(&decimals);
        if !decimals.is_empty() {
            text.push('.');
            text.push_str(&decimals);
        }
        if let Some(Exponent { has_plus, width }) = self.exponent {
            let sign = match power {
                ..0 => "-",
                _ if has_plus => "+",
                _ => "",
            };
            text.push_str(&format!("E{sign}{:0width$}", power.abs()));
        }
        text
    }

    /// Digits fill the slots from the right, and the first slot takes all that are left over.
    fn whole_part(&self, digits: &str) -> String {
        let mut text = String::new();
        for power in (0..digits.len().max(self.whole.len())).rev() {
            let slot = self.whole.iter().rev().nth(power);
            text.extend(slot.map(|slot| slot.before.as_str()));
            let padding = slot.filter(|slot| slot.pads).map(|_| b'0');
            let Some(digit) = digits.bytes().rev().nth(power).or(padding) else { continue };
            text.push(digit.into());
            if self.is_grouped && power > 0 && power % 3 == 0 {
                text.push(',');
            }
        }
        text
    }

    fn decimal_part(&self, digits: &str) -> String {
        let mut text = String::new();
        for place in 0..digits.len().max(self.decimals.len()) {
            let slot = self.decimals.get(place);
            text.extend(slot.map(|slot| slot.before.as_str()));
            let padding = slot.filter(|slot| slot.pads).map(|_| b'0');
            text.extend(digits.as_bytes().get(place).copied().or(padding).map(char::from));
        }
        text
    }
}

fn split_exponent(tokens: &[Token]) -> Option<(&[Token], Option<Exponent>)> {
    for (place, token) in tokens.iter().enumerate() {
        if let Token::Exponent { has_plus } = *token {
            let digits = &tokens[place + 1..];
            let width =
                digits.iter().filter(|digit| **digit == Token::Digit { pads: true }).count();
            let is_sound = !digits.is_empty() && digits.iter().all(is_digit);
            return is_sound.then_some((&tokens[..place], Some(Exponent { has_plus, width })));
        }
    }
    Some((tokens, None))
}

/// Each comma after the last digit divides by a thousand.
fn without_trailing_commas(tokens: &[Token]) -> (&[Token], usize) {
    let commas = tokens.iter().rev().take_while(|token| **token == Token::Comma).count();
    (&tokens[..tokens.len() - commas], commas)
}

/// None if there is anything but digits, and commas and literals between them.
fn slots(tokens: &[Token]) -> Option<Vec<DigitSlot>> {
    let mut slots = Vec::new();
    let mut before = String::new();
    for token in tokens {
        match token {
            Token::Digit { pads } => {
                slots.push(DigitSlot { pads: *pads, before: std::mem::take(&mut before) });
            }
            Token::Literal(text) => before.push_str(text),
            Token::Comma if before.is_empty() => {}
            _ => return None,
        }
    }
    before.is_empty().then_some(slots)
}
