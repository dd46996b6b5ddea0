//! An attribute: its dictionary of values, its domain, and what a typed text means to it.

mod meaning;
mod order;

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

pub(crate) use self::meaning::{Doubt, Meaning};
pub(crate) use self::order::Ranking;
use self::order::Sequence;
use super::dictionary::Dictionary;
use super::groups::Groups;
use super::points::Points;
use super::scale::{Amount, Grid, Scale};
use super::selection::Selection;
use crate::spelling::tidy;
use crate::text::number::Decimal;
use crate::{Declaration, ValueId, ValueSet};

/// An attribute's number in its kb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttributeId(pub u32);

impl AttributeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct Attribute {
    name: Arc<str>,
    dictionary: Dictionary,
    domain: ValueSet,
    canonical: Sequence,
    /// The values that the files have put behind the others.
    placed: Arc<[ValueId]>,
    shown: Sequence,
    declaration: Option<Arc<Declaration>>,
    aliases: Arc<HashMap<String, ValueId>>,
    /// Of numbers and dates.
    scale: Option<Arc<Scale>>,
    /// A grid has these in place of a dictionary.
    points: Option<Arc<Points>>,
    groups: Arc<Groups>,
}

impl Attribute {
    pub(crate) fn new(name: Arc<str>) -> Self {
        Self {
            name,
            dictionary: Dictionary::default(),
            domain: ValueSet::EMPTY,
            canonical: Sequence::default(),
            placed: Arc::default(),
            shown: Sequence::default(),
            declaration: None,
            aliases: Arc::default(),
            scale: None,
            points: None,
            groups: Arc::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// It has no name yet.
    pub(super) fn declared(declaration: &Declaration) -> Self {
        let mut attribute = Self::new(Arc::default());
        attribute.declare(Some(declaration));
        attribute
    }

    pub(super) fn named(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    pub(super) fn shared_name(&self) -> Arc<str> {
        self.name.clone()
    }

    /// The files of the models of which it is a feature.
    pub fn models(&self) -> &[String] {
        self.declaration().map_or(&[], |own| &own.models)
    }

    pub fn domain(&self) -> &ValueSet {
        &self.domain
    }

    #[inline]
    pub fn text(&self, value: ValueId) -> &str {
        match &self.points {
            None => self.dictionary.text(value),
            // Only a value that this attribute never had is beyond them.
            Some(points) => points.text(value, |value| self.written(value)).unwrap_or("?"),
        }
    }

    /// For an attribute that is on no grid.
    pub(crate) fn shared_text(&self, value: ValueId) -> Arc<str> {
        self.dictionary.text(value).clone()
    }

    /// Whether its domain is every step from a `min` to a `max`.
    #[inline]
    pub fn is_grid(&self) -> bool {
        self.points.is_some()
    }

    /// Whether its values are numbers or dates.
    pub fn has_amounts(&self) -> bool {
        self.scale.is_some()
    }

    pub(crate) fn scale(&self) -> Option<&Scale> {
        self.scale.as_deref()
    }

    pub(crate) fn grid(&self) -> Option<&Grid> {
        self.scale()?.grid.as_ref()
    }

    /// What a number or a date amounts to.
    pub(crate) fn amount(&self, value: ValueId) -> Option<Decimal> {
        match self.grid() {
            Some(grid) => Some(grid.amount(value)),
            None => self.scale()?.read_back(self.text(value)),
        }
    }

    fn written(&self, point: ValueId) -> String {
        self.scale()
            .zip(self.amount(point))
            .map(|(scale, amount)| scale.write(amount))
            .unwrap_or_default()
    }

    /// A set as people read it: its values in their order or, on a grid, its longest ranges, such as `600..1200`.
    pub fn spans(&self, set: &ValueSet) -> Vec<Cow<'_, str>> {
        if !self.is_grid() {
            return self.sorted(set).into_iter().map(|value| self.text(value).into()).collect();
        }
        let span = |range: std::ops::RangeInclusive<u32>| match [range.start(), range.end()]
            .map(|end| self.written(ValueId(*end)))
        {
            [first, last] if first == last => first.into(),
            [first, last] => format!("{first}..{last}").into(),
        };
        set.ranges().map(span).collect()
    }

    /// The same as texts of their own.
    pub fn owned_spans(&self, set: &ValueSet) -> Vec<String> {
        self.spans(set).into_iter().map(Cow::into_owned).collect()
    }

    /// A set as it is stored: its values by number or, on a grid, its spans.
    pub(crate) fn stored(&self, set: &ValueSet) -> Vec<Arc<str>> {
        match self.is_grid() {
            true => self.spans(set).into_iter().map(Arc::from).collect(),
            false => set.iter().map(|value| self.shared_text(value)).collect(),
        }
    }

    /// The points of a stored span.
    pub(crate) fn read_span(&self, text: &str) -> Option<ValueSet> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let [first, last] = [first, last].map(|end| self.id(end));
        Some(ValueSet::range(first?.0..=last?.0))
    }

    /// Each group with its values, in their declared order.
    pub fn groups(&self) -> impl Iterator<Item = (&str, ValueSet)> {
        self.groups.all.iter().map(|(name, selection)| (name.as_str(), self.in_domain(selection)))
    }

    pub(crate) fn group_selection(&self, name: &str) -> Option<&Selection> {
        self.groups.find(name)
    }

    pub fn texts(&self, set: &ValueSet) -> Vec<&str> {
        self.sorted(set).into_iter().map(|value| self.text(value)).collect()
    }

    /// The value of the domain that a caller means by `text`, if that is beyond doubt.
    #[inline]
    pub fn find(&self, text: &str) -> Option<ValueId> {
        let in_domain = |value: ValueId| self.domain.contains(value);
        let exact = if self.is_grid() { None } else { self.dictionary.id(text) };
        exact.filter(|value| in_domain(*value)).or_else(|| {
            match self.meaning(&tidy(text), in_domain) {
                Meaning::Known(value) | Meaning::Respelled(value) => Some(value),
                Meaning::Doubtful(..) | Meaning::New => None,
            }
            .filter(|value| in_domain(*value))
        })
    }

    /// Whether the schema settles its values, so that it accepts no others.
    pub fn is_closed(&self) -> bool {
        self.declaration.as_ref().is_some_and(|declaration| declaration.is_closed())
    }

    pub fn declaration(&self) -> Option<&Declaration> {
        self.declaration.as_deref()
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.declaration().is_some_and(|declaration| declaration.exact)
    }

    #[inline]
    pub(crate) fn id(&self, text: &str) -> Option<ValueId> {
        match self.grid() {
            None => self.dictionary.id(text),
            Some(grid) => grid.point(self.scale()?.read_back(text)?),
        }
    }

    /// Whether the schema spells the value out: in its list, in a group or with aliases.
    pub(crate) fn is_declared(&self, value: ValueId) -> bool {
        let has_aliases = |d: &Declaration| d.aliases.contains_key(self.text(value));
        self.is_closed() && self.domain.contains(value)
            || self.declaration().is_some_and(has_aliases)
            || self.groups.members.contains(value)
    }

    pub(crate) fn intern(&mut self, text: &str) -> ValueId {
        self.id(text).unwrap_or_else(|| self.dictionary.add(text))
    }

    /// One more than the highest number of a value.
    pub(crate) fn numbered(&self) -> usize {
        self.grid().map_or(self.dictionary.len(), |grid| *grid.numbers().end() as usize + 1)
    }

    pub(super) fn set_name(&mut self, name: Arc<str>) {
        self.name = name;
    }

    /// Follow it with [`declare`](Self::declare).
    pub(super) fn set_text(&mut self, value: ValueId, text: &str) {
        self.dictionary = self.dictionary.renamed(value, text);
    }

    /// Whether a stored value of the other means the same here.
    pub(crate) fn is_stored_like(&self, other: &Self) -> bool {
        match (self.grid(), other.grid()) {
            (Some(_), Some(_)) => self.can_take(other.declaration()),
            (own, theirs) => own.is_none() && theirs.is_none(),
        }
    }

    /// Whether its values can keep their numbers under a declaration.
    pub(crate) fn can_take(&self, declaration: Option<&Declaration>) -> bool {
        let scale = declaration.and_then(|declaration| Scale::of(declaration).ok()?);
        match (self.grid(), scale.as_ref().and_then(|scale| scale.grid)) {
            (None, None) => true,
            (None, Some(_)) => self.dictionary.len() == 0,
            (Some(own), Some(other)) => {
                own.is_numbered_like(&other)
                    && self.scale().map(|own| own.is_date) == scale.map(|other| other.is_date)
            }
            (Some(_), None) => false,
        }
    }

    /// Takes a declaration that it [can take](Self::can_take), or drops one. The kb then settles the domain, unless it is closed.
    pub(crate) fn declare(&mut self, declaration: Option<&Declaration>) {
        self.scale = declaration.and_then(|declaration| Scale::of(declaration).ok()?).map(Arc::new);
        self.shown = Sequence::default();
        if let Some(numbers) = self.grid().map(Grid::numbers) {
            // The values of the versions before it keep their texts.
            let old = self.points.as_ref().map_or(numbers.clone(), |points| points.numbers.clone());
            let all = *old.start().min(numbers.start())..=*old.end().max(numbers.end());
            self.points = self
                .points
                .take()
                .filter(|_| all == old)
                .or_else(|| Some(Arc::new(Points::new(all))));
            self.domain = ValueSet::range(numbers);
            self.canonical = Sequence::default();
        } else {
            let texts = declaration.and_then(|d| d.values.as_ref()).into_iter().flatten();
            let values: Vec<ValueId> = texts.map(|text| self.intern(text)).collect();
            self.domain = values.iter().copied().collect();
            let values = if self.scale.is_some() { self.naturally(values) } else { values };
            self.canonical = values.into();
        }
        self.groups = declaration
            .map(|own| Groups::of(&own.groups, |member| self.member(member)))
            .unwrap_or_default()
            .into();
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

    fn member(&mut self, text: &str) -> Selection {
        let Some(scale) = self.scale.clone() else {
            return ValueSet::one(self.intern(text)).into();
        };
        match scale.parse(text) {
            Ok(Amount::One(amount)) => ValueSet::one(self.intern(&scale.write(amount))).into(),
            Ok(Amount::Range(ends)) => self.range(ends).unwrap_or_default(),
            Err(_) => Selection::default(),
        }
    }
}
