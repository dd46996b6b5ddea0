//! A user's text inside a message.

/// On one line, with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Plain, in backticks, and not too long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("`{}…`", plain(&text[..end])),
        None => format!("`{}`", plain(text)),
    }
}

/// Several texts for a message, of which the first few are spelled out.
pub fn quoted_list<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    let mut texts = texts.into_iter();
    let shown: Vec<String> = texts.by_ref().take(12).map(|text| quoted(text.as_ref())).collect();
    match texts.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// With a comma between the thousands. One that is too long to read is cut to its first digits, as in `5.278e210`.
pub fn grouped_digits(number: &impl ToString) -> String {
    let digits = number.to_string();
    if digits.len() > 45 {
        return format!("{}.{}e{}", &digits[..1], &digits[1..4], digits.len() - 1);
    }
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}
