//! The choices of a query, before a version has looked them up.

use std::borrow::Cow;

/// Attributes and their values as they were typed, in order, repeats included.
#[derive(Debug, Default)]
pub struct Chosen<'a>(pub Vec<(&'a str, Cow<'a, str>)>);

impl Chosen<'_> {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> + Clone {
        self.0.iter().map(|(attribute, value)| (*attribute, &**value))
    }
}
