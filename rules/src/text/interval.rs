//! Ranges of numbers or dates, as SAP and DMN users type them.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

/// Between two ends. They are tried in this order.
const SEPARATORS: [&str; 6] = ["...", "..", "…", " to ", "–", "-"];

pub type Ends<T> = (Bound<T>, Bound<T>);

/// Each way in which a text can be a range, with its ends in text. `400-800`, `400..800`, `[400..800)`,
/// `]400..800]`, `>400 - <800`, `>= 175` and `175..` are ranges.
pub fn splits(text: &str) -> Vec<Ends<&str>> {
    let mut splits = Vec::new();
    for separator in SEPARATORS {
        for (at, _) in text.match_indices(separator) {
            let low = text[..at].trim();
            let high = text[at + separator.len()..].trim();
            // A lone dash beside a number is a sign or a slip.
            let is_whole = !low.is_empty() && !high.is_empty()
                || separator.starts_with(['.', '…']) && low != high;
            splits.extend(is_whole.then(|| (lower(low), upper(high))));
        }
    }
    if text.starts_with(['>', '≥']) {
        splits.push((lower(text), Unbounded));
    } else if text.starts_with(['<', '≤']) {
        splits.push((Unbounded, upper(text)));
    }
    splits
}

fn lower(text: &str) -> Bound<&str> {
    bound(
        [">=", "≥", "["].iter().find_map(|mark| text.strip_prefix(mark)),
        text.strip_prefix(['>', '(', ']']),
        text,
    )
}

fn upper(text: &str) -> Bound<&str> {
    bound(
        ["<=", "≤"].iter().find_map(|mark| text.strip_prefix(mark)).or(text.strip_suffix(']')),
        text.strip_prefix('<').or(text.strip_suffix([')', '['])),
        text,
    )
}

fn bound<'t>(
    included: Option<&'t str>,
    excluded: Option<&'t str>,
    bare: &'t str,
) -> Bound<&'t str> {
    match (included, excluded) {
        _ if bare.is_empty() => Unbounded,
        (Some(end), _) => Included(end.trim()),
        (None, Some(end)) => Excluded(end.trim()),
        (None, None) => Included(bare),
    }
}
