//! The marks by which people say yes and no.

use std::collections::BTreeSet;

use revisor_rules::Column;
use revisor_rules::spelling::fold;

/// Each says that a combination exists, and is hardly ever a value.
const CROSSES: [&str; 12] = ["x", "✓", "✔", "✔️", "√", "☑", "✅", "●", "•", "■", "○", "◯"];
const YES: [&str; 14] =
    ["1", "yes", "y", "true", "ok", "+", "ja", "j", "wahr", "oui", "si", "sí", "sì", "ano"];
/// A price list tells what comes as standard from what is an option, and both can be had.
const OFFERED: [&str; 6] = ["s", "o", "std", "opt", "standard", "optional"];
const NO: [&str; 16] = [
    "", "0", "no", "n", "false", "-", "–", "—", "n/a", "na", "nein", "falsch", "non", "ne", ".",
    "·",
];
/// Beside a tick these say no, and alone they may say either.
const STRIKES: [&str; 5] = ["×", "✗", "✘", "❌", "✕"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Cross,
    Yes,
    Offered,
    No,
    Strike,
}

impl Mark {
    pub fn of(text: &str) -> Option<Self> {
        let text = text.trim();
        let text = (text.len() <= 8).then(|| fold(text))?;
        let lists: [(&[&str], Self); 5] = [
            (&CROSSES, Self::Cross),
            (&YES, Self::Yes),
            (&OFFERED, Self::Offered),
            (&NO, Self::No),
            (&STRIKES, Self::Strike),
        ];
        lists.into_iter().find(|(list, _)| list.contains(&&*text)).map(|(_, mark)| mark)
    }

    pub fn is_no(self) -> bool {
        matches!(self, Self::No | Self::Strike)
    }
}

/// The texts of some columns, folded, if all are marks.
pub fn of_columns(columns: &[Column]) -> Option<BTreeSet<String>> {
    let texts = columns.iter().flat_map(|column| &column.texts);
    texts.map(|text| Mark::of(text).map(|_| fold(text.trim()))).collect()
}

/// Those that say yes, if that is beyond doubt. `x` beside `✓`, or `○` beside `●`, could say no.
pub fn affirming(marks: &BTreeSet<String>) -> Option<Vec<&str>> {
    let kind = |text: &&str| Mark::of(text).expect("it is a mark");
    let all = marks.iter().map(String::as_str);
    let yes = Vec::from_iter(all.clone().filter(|text| !kind(text).is_no()));
    let are_all = |mark| yes.iter().all(|text| kind(text) == mark);
    match yes.len() {
        0 if all.into_iter().any(|text| kind(&text) == Mark::Strike) => None,
        0 | 1 => Some(yes),
        _ => (are_all(Mark::Yes) || are_all(Mark::Offered)).then_some(yes),
    }
}

/// Whether some columns hold marks that nobody would take for values: crosses, or anything beside empty cells.
pub fn are_crosses(columns: &[Column]) -> bool {
    of_columns(columns).is_some_and(|marks| {
        let is_cross = |text: &String| matches!(Mark::of(text), Some(Mark::Cross | Mark::Strike));
        let is_letter_pair =
            marks.contains("x") && marks.iter().any(|text| matches!(&**text, "y" | "o" | "s"));
        marks.iter().any(is_cross) && !is_letter_pair || marks.contains("") && marks.len() > 1
    })
}

/// Whether a cell says "as above".
pub fn is_ditto(text: &str) -> bool {
    ["\"", "〃", "″", "ditto", "dito", "-\"-"].iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// Whether a cell says that a range has no end.
pub fn is_open_end(text: &str) -> bool {
    let words = ["", "-", "–", "present", "now", "today", "current", "open", "ongoing", "heute"];
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Also one with a footnote or in brackets, such as `x*` and `(x)`.
pub fn is_like_mark(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| "()*† ".contains(c)).trim_end_matches(char::is_numeric);
    Mark::of(text).is_some() || Mark::of(bare.trim()) == Some(Mark::Cross)
}
