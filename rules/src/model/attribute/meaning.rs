//! Whether a typed text is a known value, another spelling of one, or new.

use super::Attribute;
use crate::ValueId;
use crate::model::dictionary::SpellingKey;
use crate::spelling::{self, fold};

/// What a text means beside the values that are known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meaning {
    Known(ValueId),
    /// An alias, or a known value in another letter case.
    Respelled(ValueId),
    /// Like a known value, but possibly another.
    Doubtful(ValueId, Doubt),
    New,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Doubt {
    Case,
    Unit,
    Number,
}

impl Attribute {
    pub(crate) fn meaning(&self, text: &str, is_known: impl Fn(ValueId) -> bool) -> Meaning {
        let known = |text: &str| self.id(text).filter(|value| is_known(*value));
        let alias = self.declaration().and_then(|d| self.aliases.get(&d.alias_key(text)));
        // `1.200` must not pass for the point 1.2 before the scale has weighed it.
        match (known(text).filter(|_| !self.is_grid()), alias) {
            (Some(value), _) => return Meaning::Known(value),
            (None, Some(value)) => return Meaning::Respelled(*value),
            (None, None) if let Some(scale) = self.scale() => {
                let value = scale.amount(text).ok().and_then(|amount| known(&scale.write(amount)));
                return value.map_or(Meaning::New, Meaning::Known);
            }
            (None, None) if self.is_exact() => return Meaning::New,
            (None, None) => {}
        }
        let keys = spelling::keys(text);
        let alike = |key: &String| {
            let values = self.dictionary.with_key(SpellingKey::Plain(key));
            values.filter(|value| is_known(*value)).collect::<Vec<_>>()
        };
        let mut by_case = alike(&keys[0]);
        let by_number = by_case.first().copied();
        by_case.retain(|value| fold(self.text(*value)) == keys[0]);
        match by_case[..] {
            [value] if spelling::case_changes_unit(text, self.text(value)) => {
                Meaning::Doubtful(value, Doubt::Unit)
            }
            [value] => Meaning::Respelled(value),
            [value, ..] => Meaning::Doubtful(value, Doubt::Case),
            [] => match by_number.or_else(|| keys[1..].iter().flat_map(alike).next()) {
                Some(value) => Meaning::Doubtful(value, Doubt::Number),
                None => Meaning::New,
            },
        }
    }

    /// A known value that differs only in spaces, marks or leading zeros. It is another value, but
    /// worth a word.
    pub(crate) fn akin(&self, text: &str, is_known: impl Fn(ValueId) -> bool) -> Option<ValueId> {
        let key = spelling::skeleton(text);
        self.dictionary
            .with_key(SpellingKey::Skeleton(&key))
            .find(|value| is_known(*value) && !self.is_exact() && !key.is_empty())
    }
}
