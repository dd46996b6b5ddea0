//! Dates, times and durations. They are written in ISO form, so a format only tells which parts show.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};

use super::Rendering;
use super::token::Token;

// In milliseconds. What is finer than that is float noise.
const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// Where a workbook starts to count days.
#[derive(Clone, Copy, PartialEq)]
pub enum Epoch {
    /// Day 1 is 1900-01-01, and day 60 is a 29 February that never was.
    Excel1900,
    Excel1904,
    /// Day 0 is 1899-12-30. From March 1900 on, it agrees with `Excel1900`.
    Calendar,
}

impl Epoch {
    const CALENDAR_START: DateTime = date(1899, 12, 30).at(0, 0, 0, 0);

    /// The days of the `Calendar` epoch at a date in ISO form.
    pub fn days_at(text: &str) -> Option<f64> {
        let moment: DateTime = text.trim().trim_end_matches('Z').parse().ok()?;
        Some(moment.duration_since(Self::CALENDAR_START).as_secs_f64() / 86_400.0)
    }

    fn moment(self, millis: i64) -> Option<DateTime> {
        let days_ahead = match (self, millis.div_euclid(DAY)) {
            (Self::Calendar, _) | (Self::Excel1900, 61..) => 0,
            (Self::Excel1900, 1..=59) => 1,
            (Self::Excel1904, 0..) => 1462,
            _ => return None,
        };
        Self::CALENDAR_START
            .checked_add(SignedDuration::from_millis(millis + days_ahead * DAY))
            .ok()
    }
}

/// The parts that a format shows.
#[derive(Default)]
pub struct Clock {
    year: bool,
    month: bool,
    day: bool,
    weekday: bool,
    hour: bool,
    minute: bool,
    second: bool,
    second_decimals: u32,
    is_elapsed: bool,
}

impl Clock {
    /// None unless the tokens are those of a date or a time.
    pub fn new(tokens: &[Token]) -> Option<Self> {
        let mut clock = Self::default();
        let mut fields = Vec::new();
        for token in tokens {
            match *token {
                Token::Date { letter, count } => fields.push((letter, count)),
                Token::Elapsed(letter) => {
                    clock.is_elapsed = true;
                    clock.minute |= letter == 'm';
                    fields.push((letter, 0));
                }
                Token::Digit { pads: true } if matches!(fields.last(), Some(('s', _))) => {
                    clock.second_decimals += 1;
                }
                Token::Digit { .. } | Token::General | Token::Text => return None,
                _ => {}
            }
        }
        let letter_at = |place: usize| fields.get(place).map(|(letter, _)| *letter);
        for (place, field) in fields.iter().enumerate() {
            let follows_hours = place.checked_sub(1).and_then(letter_at) == Some('h');
            match field {
                ('y' | 'e' | 'b', _) => clock.year = true,
                ('m', 0) => {}
                ('m', 1..=2) if follows_hours || letter_at(place + 1) == Some('s') => {
                    clock.minute = true;
                }
                ('m', _) => clock.month = true,
                ('d', 1..=2) => clock.day = true,
                ('d', _) => clock.weekday = true,
                ('h', _) => clock.hour = true,
                ('s', _) => clock.second = true,
                _ => {}
            }
        }
        (clock.has_date() || clock.has_time()).then_some(clock)
    }

    fn has_date(&self) -> bool {
        !self.is_elapsed && (self.year || self.month || self.day || self.weekday)
    }

    fn has_time(&self) -> bool {
        self.hour || self.minute || self.second
    }

    /// None for a day that the calendar does not have.
    pub fn stored(&self, days: f64, epoch: Epoch) -> Option<String> {
        self.write(millis(days)?, epoch)
    }

    pub fn render(&self, days: f64, epoch: Epoch) -> Rendering {
        let Some(stored) = self.stored(days, epoch) else { return Rendering::Unknown };
        match self.shown(days, epoch) {
            Some(shown) if shown == stored => Rendering::AsStored,
            shown => Rendering::Lossy { shown, unrounded: stored },
        }
    }

    fn write(&self, millis: i64, epoch: Epoch) -> Option<String> {
        let is_duration = if self.has_date() {
            self.has_time() && (0..DAY).contains(&millis) && epoch != Epoch::Excel1904
        } else {
            // Nobody means a day in early 1900.
            self.is_elapsed || millis < 61 * DAY
        };
        if is_duration { Some(duration(millis)) } else { epoch.moment(millis).map(iso) }
    }

    /// Without the parts that the format hides.
    fn shown(&self, days: f64, epoch: Epoch) -> Option<String> {
        let millis = self.without_fine_parts(millis(days)?);
        if self.is_elapsed {
            return Some(duration(millis));
        }
        match (self.year, self.month, self.day) {
            (true, true, true) => self.write(millis, epoch),
            (true, _, false) if !self.has_time() => {
                let moment = epoch.moment(millis)?;
                Some(iso(if self.month { moment.first_of_month() } else { moment.first_of_year() }))
            }
            _ if self.has_date() || millis < 0 => None,
            _ if self.hour => Some(duration(millis % DAY)),
            _ if self.minute => Some(duration(millis % HOUR)),
            _ => Some(duration(millis % MINUTE)),
        }
    }

    /// Seconds are rounded, and larger parts are cut off.
    fn without_fine_parts(&self, millis: i64) -> i64 {
        let tick = SECOND / 10i64.pow(self.second_decimals.min(3));
        let rounded = (millis + tick / 2).div_euclid(tick) * tick;
        let unit = match (self.second, self.minute, self.hour) {
            (true, ..) => tick,
            (_, true, _) => MINUTE,
            (.., true) => HOUR,
            _ => DAY,
        };
        rounded.div_euclid(unit) * unit
    }
}

/// None far past the year 9999.
fn millis(days: f64) -> Option<i64> {
    (days.abs() < 1e7).then(|| (days * DAY as f64).round() as i64)
}

fn iso(moment: DateTime) -> String {
    if moment.time() == Time::midnight() { moment.date().to_string() } else { moment.to_string() }
}

fn duration(millis: i64) -> String {
    let sign = if millis < 0 { "-" } else { "" };
    let millis = millis.abs();
    let hours = millis / HOUR;
    let minutes = millis % HOUR / MINUTE;
    let seconds = millis % MINUTE / SECOND;
    let decimals = format!(".{:03}", millis % SECOND);
    let decimals = decimals.trim_end_matches(['0', '.']);
    format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{decimals}")
}
