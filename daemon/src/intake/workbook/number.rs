//! A cell's number, in decimal digits, so that it rounds as a spreadsheet rounds it.

use std::fmt;

/// A spreadsheet keeps this many digits. What lies beyond them is float noise.
const PRECISION: i32 = 15;

/// `digits` times ten to the `exponent`. The digits do not end in a zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Decimal {
    digits: u64,
    exponent: i32,
}

impl Decimal {
    fn new(mut digits: u64, mut exponent: i32) -> Self {
        if digits == 0 {
            return Self::default();
        }
        while digits.is_multiple_of(10) {
            digits /= 10;
            exponent += 1;
        }
        Self { digits, exponent }
    }

    /// The shortest that reads back as the magnitude of a finite float.
    fn of(value: f64) -> Self {
        if value.fract() == 0.0 && value.abs() < 1e15 {
            return Self::new(value.abs() as u64, 0);
        }
        let text = format!("{:e}", value.abs());
        let (mantissa, exponent) = text.split_once('e').expect("it is in scientific notation");
        let exponent: i32 = exponent.parse().expect("an exponent is a number");
        let figures = || mantissa.bytes().filter(u8::is_ascii_digit);
        let digits = figures().fold(0, |digits, figure| digits * 10 + u64::from(figure - b'0'));
        Self::new(digits, exponent + 1 - figures().count() as i32)
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    fn significant_digits(self) -> i32 {
        self.digits.checked_ilog10().map_or(0, |log| log as i32 + 1)
    }

    /// The power of ten of the first digit.
    pub fn order(self) -> i32 {
        (self.significant_digits() - 1).max(0) + self.exponent
    }

    pub fn decimal_places(self) -> usize {
        (-self.exponent).max(0) as usize
    }

    /// Times a power of ten.
    pub fn shifted(self, places: i32) -> Self {
        Self::new(self.digits, self.exponent + places)
    }

    /// To so many decimal places. A half goes up.
    pub fn rounded(self, places: i32) -> Self {
        let dropped = -self.exponent - places;
        if dropped <= 0 {
            return self;
        }
        let Some(unit) = 10u64.checked_pow(dropped as u32) else { return Self::default() };
        Self::new((self.digits + unit / 2) / unit, -places)
    }

    fn with_precision(self, digits: i32) -> Self {
        self.rounded(digits - 1 - self.order())
    }

    /// The digits before and after the point, with no zero that could be left out.
    pub fn parts(self) -> (String, String) {
        if self.is_zero() {
            return Default::default();
        }
        let places = self.decimal_places();
        let mut whole = format!("{:0places$}", self.digits);
        let decimals = whole.split_off(whole.len() - places);
        whole.extend((0..self.exponent).map(|_| '0'));
        (whole, decimals)
    }

    pub fn signed(self, is_negative: bool) -> String {
        if is_negative && !self.is_zero() { format!("-{self}") } else { self.to_string() }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (whole, decimals) = self.parts();
        f.write_str(if whole.is_empty() { "0" } else { &whole })?;
        if !decimals.is_empty() {
            write!(f, ".{decimals}")?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Number {
    pub value: f64,
    /// Without the sign and without float noise.
    pub magnitude: Decimal,
    /// All the digits of a whole number that is too long for a spreadsheet to keep.
    long_digits: Option<String>,
}

impl Number {
    pub fn parse(text: &str, is_calculated: bool) -> Option<Self> {
        let text = text.trim();
        let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
        let mut number = Self::new(value, is_calculated);
        // Past 2^53, a float has lost digits that the file still has.
        let digits = text.trim_start_matches(['-', '+', '0']);
        if number.is_too_long() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            number.long_digits = Some(digits.to_owned());
        }
        Some(number)
    }

    pub fn new(value: f64, is_calculated: bool) -> Self {
        let exact = Decimal::of(value);
        let mut magnitude = exact.with_precision(PRECISION);
        // A subtraction moves noise into the digits that are kept: 100.1 - 100 is 0.0999999999999943.
        // Nobody typed such a number, and a run of zeros or nines gives it away.
        let was_not_typed = is_calculated || exact != magnitude;
        let shorter = exact.with_precision(12);
        let has_run = shorter.significant_digits() <= 8 && magnitude.significant_digits() > 12;
        if was_not_typed && has_run && exact.order() < 8 {
            magnitude = shorter;
        }
        // A spreadsheet shows six digits of a number that is this long.
        let is_too_long = exact.order() >= PRECISION && exact.significant_digits() > 6;
        Self { value, magnitude, long_digits: is_too_long.then(|| exact.to_string()) }
    }

    pub fn is_negative(&self) -> bool {
        self.value < 0.0
    }

    pub fn is_too_long(&self) -> bool {
        self.long_digits.is_some()
    }

    pub fn negated(&self) -> Self {
        Self { value: -self.value, ..self.clone() }
    }

    /// With no format.
    pub fn bare(&self) -> String {
        match &self.long_digits {
            Some(digits) if self.is_negative() => format!("-{digits}"),
            Some(digits) => digits.clone(),
            None => self.magnitude.signed(self.is_negative()),
        }
    }
}
