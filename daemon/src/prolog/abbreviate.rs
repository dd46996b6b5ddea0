//! Scryer copies its whole table of atoms for each new one, so 400,000 of them take minutes to load.
//! An atom of up to six bytes needs no entry. Renaming atoms one to one changes no answer.

use foldhash::HashMap;

/// So many atoms keep their spelling.
const SPELLED: usize = 5_000;

/// Texts of ours, with a code for each quoted atom after the first few thousand, unless it must stay.
pub fn abbreviated<const N: usize>(
    texts: [&str; N],
    must_stay: impl Fn(&str) -> bool,
) -> [String; N] {
    let mut numbers: HashMap<&str, usize> = HashMap::default();
    texts.map(|mut rest| {
        let mut short = String::with_capacity(rest.len());
        while let Some(start) = rest.find('\'') {
            let atom = quoted_atom(&rest[start..]);
            let count = numbers.len();
            short += &rest[..start];
            match *numbers.entry(atom).or_insert(count) {
                ..SPELLED => short += atom,
                _ if must_stay(atom.trim_matches('\'')) => short += atom,
                number => short += &code(number),
            }
            rest = &rest[start + atom.len()..];
        }
        short + rest
    })
}

/// The atom with which a text starts, as `export::atom` writes it.
fn quoted_atom(text: &str) -> &str {
    let mut end = 1;
    loop {
        end += match text.as_bytes()[end..] {
            [b'\'', ..] => return &text[..=end],
            [b'\\', b'x', ..] => {
                2 + text[end + 1..].find('\\').expect("a backslash ends the number")
            }
            [b'\\', ..] => 2,
            [_, ..] => 1,
            [] => return text,
        };
    }
}

/// A control character, which no name or value has, and five digits of base 32.
fn code(number: usize) -> String {
    let digits =
        (0..5).filter_map(|place| char::from_digit((number >> (5 * place) & 31) as u32, 32));
    format!(r"'\x1\{}'", String::from_iter(digits))
}

#[cfg(test)]
mod tests {
    use revisor_rules::export::atom;

    use super::*;

    #[test]
    fn atoms_stay_apart_and_the_same_in_every_text() {
        let awkward = ["it's", r"\", r"\x", "ž", "ž'", r"ž\", "x", ""];
        let atoms = (0..1000).flat_map(|n| awkward.map(|text| atom(&format!("{n}{text}"))));
        let text = atoms.map(|atom| format!("f({atom}).\n")).collect::<String>();
        let [first, second] = abbreviated([&text, &text], |_| false);
        let lines: Vec<&str> = first.lines().collect();
        assert_eq!(first, second);
        assert!(lines[..SPELLED].iter().copied().eq(text.lines().take(SPELLED)));
        assert!(lines[SPELLED..].iter().all(|line| line.len() == r"f('\x1\00000').".len()));
        assert_eq!(lines.iter().collect::<foldhash::HashSet<_>>().len(), 8000);
    }
}
