//! When two texts mean the same, when they only seem to, and how they sort.

use std::borrow::Cow;
use std::cmp::Ordering;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The text without what never matters: space around it, its normal form and its line ends.
pub fn tidy(text: &str) -> Cow<'_, str> {
    let text =
        text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
    if !text.contains('\r') && (text.is_ascii() || is_nfc(text)) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n").nfc().collect())
}

/// Texts that differ only in letter case fold to the same. Going through upper case first
/// also brings `ß` and `SS` together.
pub fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.to_uppercase().to_lowercase() }
}

/// Whether two texts differ in letter case at most.
pub fn alike(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { fold(a) == fold(b) }
}

/// The folded text and, for a number, each plain spelling that it could stand for.
/// Two values that share a key are easily taken for each other.
pub(crate) fn keys(text: &str) -> Vec<String> {
    let mut keys = vec![fold(text)];
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    // `1E5` may well be a code, but a spreadsheet always writes the exponent's sign.
    if digits.starts_with('.') || keys[0].contains("e+") || keys[0].contains("e-") {
        keys.extend(text.replace(',', ".").parse::<f64>().map(|number| number.to_string()));
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    let is_mark = |c| matches!(c, '.' | ',' | ' ' | '\'' | '\u{a0}' | '\u{202f}');
    let groups: Vec<&str> = digits.split(is_mark).collect();
    if groups.len() < 2
        || !groups.iter().all(|g| !g.is_empty() && g.bytes().all(|b| b.is_ascii_digit()))
    {
        return keys;
    }
    let in_thousands = |groups: &[&str]| {
        groups.len() == 1
            || groups[0].len() <= 3
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|g| g.len() == 3)
    };
    let (fraction, whole) = groups.split_last().expect("there are two groups or more");
    let decimal_mark = digits[..digits.len() - fraction.len()].ends_with(['.', ',']);
    if decimal_mark && in_thousands(whole) {
        let plain = format!("{sign}{}.{fraction}", whole.concat());
        keys.push(plain.trim_end_matches('0').trim_end_matches('.').to_owned());
    }
    if in_thousands(&groups) {
        keys.push(format!("{sign}{}", groups.concat()));
    }
    keys.dedup();
    keys
}

/// The folded text without spaces, dashes, underscores, invisible marks and leading zeros.
pub(crate) fn skeleton(text: &str) -> String {
    let is_bone = |(place, c): &(usize, char)| {
        !c.is_whitespace()
            && !matches!(c, '_' | '\u{200b}'..='\u{200d}')
            && (*c != '-' || *place == 0)
    };
    fold(text.trim_start_matches('0')).char_indices().filter(is_bone).map(|(_, c)| c).collect()
}

/// For two texts that fold alike: whether their case tells milli from mega or bits from bytes.
pub(crate) fn case_changes_unit(a: &str, b: &str) -> bool {
    const MILLI_OR_MEGA: [&str; 13] =
        ["w", "wh", "v", "va", "a", "ah", "hz", "j", "pa", "n", "nm", "ohm", "ω"];
    units(a).zip(units(b)).any(|(a, b)| {
        let folded = fold(a);
        let prefixed = folded.strip_prefix('m').is_some_and(|unit| MILLI_OR_MEGA.contains(&unit));
        let amount =
            folded.strip_prefix(['k', 'm', 'g', 't', 'p']).map(|u| u.trim_start_matches('i'));
        prefixed && a.starts_with('m') != b.starts_with('m')
            || matches!(amount, Some("b" | "bps")) && a.contains('b') != b.contains('b')
    })
}

/// The run of letters after each number.
fn units(text: &str) -> impl Iterator<Item = &str> {
    let after_digits = text.split(|c: char| c.is_ascii_digit()).skip(1);
    after_digits.filter_map(|rest| rest.trim_start().split(|c: char| !c.is_alphabetic()).next())
}

/// How many letters must be added, dropped, changed or swapped to turn one word into the other.
pub fn slips(word: &str, other: &str) -> usize {
    strsim::osa_distance(word, other)
}

/// The candidate that `text` is most likely a slip for, if any is near.
pub fn nearest<'a>(text: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing is quadratic in the length, and nobody mistypes a paragraph.
    let head = |text: &str| fold(text).chars().take(64).collect::<String>();
    let text = head(text);
    let likeness = |other: &str| {
        let other = head(other);
        1.0 - slips(&text, &other) as f64
            / text.chars().count().max(other.chars().count()).max(1) as f64
    };
    let scored = candidates.into_iter().take(20_000).map(|other| (likeness(other), other));
    let best = scored.min_by(|a, b| b.0.total_cmp(&a.0));
    best.filter(|(likeness, _)| *likeness > 0.5).map(|(_, other)| other)
}

/// The order that a person expects: `2kW` before `10kW`, and letter case last.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    let (mut left, mut right) = (a, b);
    while !left.is_empty() && !right.is_empty() {
        let signed = left.len() == a.len();
        let (x, y) = (next_token(&mut left, signed), next_token(&mut right, signed));
        let order = x.0.cmp(&y.0).then(x.1.total_cmp(&y.1));
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len()).then_with(|| a.cmp(b))
}

/// Takes a number, which sorts as the character `0`, or else one character.
fn next_token(text: &mut &str, signed: bool) -> (char, f64) {
    let digits = |from: usize| text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let sign = usize::from(signed && text.starts_with('-'));
    let mut end = sign + digits(sign);
    if end == sign {
        let first = text.chars().next().expect("the text is not empty");
        *text = &text[first.len_utf8()..];
        return (first.to_ascii_lowercase(), 0.0);
    }
    if text[end..].starts_with('.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    let token = &text[..end];
    // Whole numbers parse several times faster.
    let number = token
        .parse::<u32>()
        .map_or_else(|_| token.parse().expect("digits make a number"), f64::from);
    *text = &text[end..];
    ('0', number)
}
