//! Dates as people type them, and as numbers of days since 1970.

use jiff::civil::{Date, date};

use super::number::Decimal;

const EPOCH: Date = date(1970, 1, 1);

pub enum DateError {
    NoDate,
    /// Either the day or the month could come first.
    Ambiguous([Decimal; 2]),
    ShortYear,
}

/// `2027-03-31`, `2027/3/31`, `20270331`, `31.03.2027`, `31 Mar 2027`, and `31/03/2027` or `03/31/2027` where only one can be meant.
pub fn parse(text: &str) -> Result<Decimal, DateError> {
    let midnights = ["T00:00:00Z", "T00:00:00", " 00:00:00", " 00:00"];
    let text = midnights.iter().find_map(|time| text.strip_suffix(time)).unwrap_or(text);
    let parts: Vec<&str> = match text.len() {
        8 if text.bytes().all(|byte| byte.is_ascii_digit()) => {
            vec![&text[..4], &text[4..6], &text[6..]]
        }
        _ => text.split(['-', '/', '.']).collect(),
    };
    let is_number = |part: &&str| {
        (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let ([first, middle, last], true) = (&parts[..], parts.iter().all(is_number)) else {
        let named = ["%d %b %Y", "%d %B %Y", "%d-%b-%Y"]
            .iter()
            .find_map(|format| Date::strptime(format, text).ok());
        return named.filter(|date| date.year() >= 1000).map(days).ok_or(DateError::NoDate);
    };
    let day = |year: &str, month: &str, day: &str| {
        let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
        Some(days(date))
    };
    let readings = match (first.len(), last.len()) {
        (4, _) => [day(first, middle, last), None],
        (_, 4) if text.contains('.') => [day(last, middle, first), None],
        (_, 4) => [day(last, middle, first), day(last, first, middle)],
        _ => return Err(DateError::ShortYear),
    };
    match readings {
        [Some(one), Some(other)] if one != other => Err(DateError::Ambiguous([one, other])),
        [one, other] => one.or(other).ok_or(DateError::NoDate),
    }
}

fn days(date: Date) -> Decimal {
    Decimal::whole(date.duration_since(EPOCH).as_hours() / 24)
}

pub fn write(days: Decimal) -> String {
    let date = days
        .to_whole()
        .and_then(|days| EPOCH.checked_add(jiff::Span::new().try_days(days).ok()?).ok());
    date.map_or_else(|| days.to_string(), |date| date.to_string())
}
