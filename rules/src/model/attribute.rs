//! An attribute: its dictionary of values, its domain, and what a typed text means to it.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::dictionary::{Dictionary, SpellingKey};
use crate::spelling::{self, fold, natural_order, tidy};
use crate::{Declaration, ValueId, ValueSet};

/// An attribute's number in its kb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttributeId(pub u32);

impl AttributeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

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

#[derive(Clone, Debug)]
pub struct Attribute {
    name: Arc<str>,
    dictionary: Dictionary,
    domain: ValueSet,
    ordered: Arc<[ValueId]>,
    ranks: OnceLock<Arc<[u32]>>,
    declaration: Option<Arc<Declaration>>,
    aliases: Arc<HashMap<String, ValueId>>,
}

impl Attribute {
    pub(crate) fn new(name: Arc<str>) -> Self {
        Self {
            name,
            dictionary: Dictionary::default(),
            domain: ValueSet::EMPTY,
            ordered: Arc::new([]),
            ranks: OnceLock::new(),
            declaration: None,
            aliases: Arc::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn domain(&self) -> &ValueSet {
        &self.domain
    }

    /// The domain in its declared order or, if undeclared, in natural order.
    pub fn ordered(&self) -> &[ValueId] {
        &self.ordered
    }

    #[inline]
    pub fn text(&self, value: ValueId) -> &str {
        self.dictionary.text(value)
    }

    /// The values of a set in the order of [`ordered`](Self::ordered).
    pub fn sorted(&self, set: &ValueSet) -> Vec<ValueId> {
        let mut values: Vec<ValueId> = set.iter().collect();
        if values.len() > 1 && set.is_subset(&self.domain) {
            let ranks = self.ranks();
            values.sort_unstable_by_key(|value| ranks[value.index()]);
            return values;
        }
        self.naturally(values)
    }

    /// By value of the domain, its place in [`ordered`](Self::ordered). Unlike its number, that
    /// does not depend on the order in which values came.
    pub(crate) fn ranks(&self) -> &[u32] {
        self.ranks.get_or_init(|| {
            let mut ranks = vec![0; self.dictionary.len()];
            (0..).zip(self.ordered.iter()).for_each(|(rank, value)| ranks[value.index()] = rank);
            ranks.into()
        })
    }

    fn naturally(&self, values: Vec<ValueId>) -> Vec<ValueId> {
        let mut named: Vec<_> = values.into_iter().map(|value| (self.text(value), value)).collect();
        named.sort_by(|a, b| natural_order(a.0, b.0));
        named.into_iter().map(|(_, value)| value).collect()
    }

    pub fn texts(&self, set: &ValueSet) -> Vec<&str> {
        self.sorted(set).into_iter().map(|value| self.text(value)).collect()
    }

    /// The value of the domain that a caller means by `text`, if that is beyond doubt.
    #[inline]
    pub fn find(&self, text: &str) -> Option<ValueId> {
        let in_domain = |value: ValueId| self.domain.contains(value);
        self.id(text).filter(|value| in_domain(*value)).or_else(|| {
            match self.meaning(&tidy(text), in_domain) {
                Meaning::Known(value) | Meaning::Respelled(value) => Some(value),
                Meaning::Doubtful(..) | Meaning::New => None,
            }
        })
    }

    pub fn nearest(&self, text: &str) -> Option<&str> {
        spelling::nearest(text, self.ordered.iter().map(|value| self.text(*value)))
    }

    /// Whether the schema lists its values, so that it accepts no others.
    pub fn is_closed(&self) -> bool {
        self.declaration.as_ref().is_some_and(|declaration| declaration.values.is_some())
    }

    pub(crate) fn declaration(&self) -> Option<&Declaration> {
        self.declaration.as_deref()
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.declaration().is_some_and(|declaration| declaration.exact)
    }

    #[inline]
    pub(crate) fn id(&self, text: &str) -> Option<ValueId> {
        self.dictionary.id(text)
    }

    pub(crate) fn shared_text(&self, value: ValueId) -> Arc<str> {
        self.dictionary.text(value).clone()
    }

    /// Whether the schema spells the value out, in its list or with aliases.
    pub(crate) fn is_declared(&self, value: ValueId) -> bool {
        let has_aliases = |d: &Declaration| d.aliases.contains_key(self.text(value));
        self.is_closed() && self.domain.contains(value)
            || self.declaration().is_some_and(has_aliases)
    }

    pub(crate) fn meaning(&self, text: &str, is_known: impl Fn(ValueId) -> bool) -> Meaning {
        let known = |text: &str| self.id(text).filter(|value| is_known(*value));
        let alias = self.declaration().and_then(|d| self.aliases.get(&d.alias_key(text)));
        match (known(text), alias) {
            (Some(value), _) => return Meaning::Known(value),
            (None, Some(value)) => return Meaning::Respelled(*value),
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

    pub(crate) fn intern(&mut self, text: &str) -> ValueId {
        self.id(text).unwrap_or_else(|| self.dictionary.add(text))
    }

    /// One more than the highest number of a value.
    pub(crate) fn numbered(&self) -> usize {
        self.dictionary.len()
    }

    pub(super) fn set_name(&mut self, name: Arc<str>) {
        self.name = name;
    }

    /// Follow it with [`declare`](Self::declare).
    pub(super) fn set_text(&mut self, value: ValueId, text: &str) {
        self.dictionary = self.dictionary.renamed(value, text);
    }

    /// Takes a declaration or drops one. The kb then settles the domain, unless it is closed.
    pub(crate) fn declare(&mut self, declaration: Option<&Declaration>) {
        let values = declaration.and_then(|d| d.values.as_ref()).into_iter().flatten();
        self.ordered = values.map(|text| self.intern(text)).collect();
        (self.domain, self.ranks) = (self.ordered.iter().copied().collect(), OnceLock::new());
        let mut aliases = HashMap::default();
        if let Some(declaration) = declaration {
            for (text, names) in &declaration.aliases {
                let value = self.intern(text);
                aliases.extend(names.iter().map(|name| (declaration.alias_key(name), value)));
            }
        }
        self.aliases = Arc::new(aliases);
        self.declaration = declaration.cloned().map(Arc::new);
    }

    /// Sets the domain of an attribute that is not closed.
    pub(crate) fn set_domain(&mut self, domain: ValueSet) {
        let order = |a: &ValueId, b: &ValueId| natural_order(self.text(*a), self.text(*b));
        let arrivals = self.naturally(domain.difference(&self.domain).iter().collect());
        let mut staying = self.ordered.to_vec();
        if self.domain.len() + arrivals.len() > domain.len() {
            staying.retain(|value| domain.contains(*value));
        }
        let mut ordered = Vec::with_capacity(domain.len());
        let mut rest = staying.as_slice();
        for arrival in arrivals {
            let before;
            (before, rest) = rest.split_at(rest.partition_point(|v| order(v, &arrival).is_lt()));
            ordered.extend_from_slice(before);
            ordered.push(arrival);
        }
        ordered.extend_from_slice(rest);
        (self.domain, self.ordered, self.ranks) = (domain, ordered.into(), OnceLock::new());
    }
}
