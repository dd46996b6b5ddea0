//! Exact decimal numbers, as people type them.

use std::fmt;

/// The digits after the point that a number may have, and those before it.
pub const DECIMALS: u32 = 9;
const WHOLE_DIGITS: u32 = 18;
const ONE: i128 = 10i128.pow(DECIMALS);

/// A whole number of billionths. A date is its number of days.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal(pub i128);

impl Decimal {
    pub const fn whole(number: i64) -> Self {
        Self(number as i128 * ONE)
    }

    pub fn to_whole(self) -> Option<i64> {
        (self.0 % ONE == 0).then_some((self.0 / ONE) as i64)
    }

    /// How many digits it needs after the point.
    pub fn decimals(self) -> u32 {
        (0..DECIMALS)
            .find(|decimals| self.0 % 10i128.pow(DECIMALS - decimals) == 0)
            .unwrap_or(DECIMALS)
    }

    /// The whole number that it is once its point has moved so many digits to the right.
    pub fn shifted(self, decimals: u32) -> i128 {
        self.0 / 10i128.pow(DECIMALS - decimals)
    }

    /// With a point and perhaps an exponent, and no other mark.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, text) = split_sign(text);
        let (digits, exponent) = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i8>().ok()?.into()),
            None => (text, 0),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        if whole.len() + fraction.len() == 0
            || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        let mantissa: i128 = format!("0{whole}{fraction}").parse().ok()?;
        let power = DECIMALS as i64 + exponent - fraction.len() as i64;
        let units = mantissa.checked_mul(10i128.checked_pow(u32::try_from(power).ok()?)?)?;
        (units < 10i128.pow(WHOLE_DIGITS + DECIMALS)).then_some(Self(sign * units))
    }

    /// What a text can mean, with a point or a comma, and with marks between the thousands. `1,200` has two
    /// readings. The one with decimals comes first.
    pub fn readings(text: &str) -> Vec<Self> {
        let (sign, digits) = split_sign(text);
        let is_mark = |c| matches!(c, '.' | ',' | ' ' | '\'' | '’' | '\u{a0}' | '\u{202f}');
        let marks: Vec<char> = digits.chars().filter(|c| is_mark(*c)).collect();
        let groups: Vec<&str> = digits.split(is_mark).collect();
        let in_thousands = |groups: &[&str], marks: &[char]| {
            let Some((first, later)) = groups.split_first().filter(|(_, later)| !later.is_empty())
            else {
                return true;
            };
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && later.iter().all(|group| group.len() == 3)
                && marks.iter().all(|mark| *mark == marks[0])
        };
        let mut readings = Vec::new();
        if let (Some((last, others)), Some((fraction, whole))) =
            (marks.split_last(), groups.split_last())
            && matches!(last, '.' | ',')
            && !others.contains(last)
            && !fraction.is_empty()
            && in_thousands(whole, others)
        {
            readings.push(format!("{}.{fraction}", whole.concat()));
        }
        if in_thousands(&groups, &marks) {
            readings.push(groups.concat());
        }
        let unsigned = readings.iter().filter(|text| split_sign(text).1 == *text);
        unsigned.filter_map(|text| Some(Self(sign * Self::parse(text)?.0))).collect()
    }
}

fn split_sign(text: &str) -> (i128, &str) {
    match text.strip_prefix(['-', '−']) {
        Some(digits) => (-1, digits),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// With no digit that it does not need.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let size = self.0.abs();
        write!(f, "{sign}{}", size / ONE)?;
        match self.decimals() {
            0 => Ok(()),
            decimals => write!(f, ".{:01$}", Self(size % ONE).shifted(decimals), decimals as usize),
        }
    }
}
