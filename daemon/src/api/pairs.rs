//! JSON objects of attributes and their values, read without copying.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use revisor_rules::Fault;
use revisor_rules::quote::quoted;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Problem, invalid_query};
use crate::model::Chosen;

/// The members of a JSON object in their order, repeats included.
#[derive(Default)]
pub struct Pairs<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl Pairs<'_> {
    /// Their texts, borrowed unless they have escapes. `null` leaves an attribute open.
    pub fn chosen(&self) -> Result<Chosen<'_>, Problem> {
        let mut texts = Vec::with_capacity(self.0.len());
        for (name, value) in self.0.iter().filter(|(_, value)| value.get() != "null") {
            let Some(text) = scalar(value) else {
                let cause = format!("the value of {} must be a string or a number", quoted(name));
                return Err(invalid_query(Fault::new(cause)));
            };
            texts.push((&**name, text));
        }
        Ok(Chosen(texts))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pairs<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct MemberName<'a>(#[serde(borrow)] Cow<'a, str>);

        struct Members<'a>(PhantomData<Pairs<'a>>);

        impl<'de: 'a, 'a> Visitor<'de> for Members<'a> {
            type Value = Pairs<'a>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object of attributes and their values")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Pairs<'a>, A::Error> {
                let mut pairs = Vec::with_capacity(16);
                while let Some((MemberName(key), value)) =
                    map.next_entry::<MemberName<'de>, &'de RawValue>()?
                {
                    pairs.push((key, value));
                }
                Ok(Pairs(pairs))
            }
        }

        deserializer.deserialize_map(Members(PhantomData))
    }
}

/// The text of a JSON string, or a number or boolean just as it was written.
pub fn scalar(value: &RawValue) -> Option<Cow<'_, str>> {
    let raw = value.get();
    match raw.as_bytes()[0] {
        b'"' if !raw.contains('\\') => Some(raw[1..raw.len() - 1].into()),
        b'"' => serde_json::from_str::<String>(raw).ok().map(Cow::Owned),
        b'{' | b'[' | b'n' => None,
        _ => Some(raw.into()),
    }
}
