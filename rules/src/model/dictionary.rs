//! The texts of an attribute's values. It only grows, so a value keeps its number in all versions
//! that descend from one another.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use smallvec::SmallVec;

use crate::{ValueId, spelling};

/// A version copies at most this many values to add one. Past that, all join the shared ones.
const MOST_RECENT: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    shared: Arc<Segment>,
    /// Their numbers follow those of `shared`.
    recent: Arc<Segment>,
}

#[derive(Clone, Debug, Default)]
struct Segment {
    texts: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, ValueId>,
    /// The values by the hashes of those of their spelling keys that are not simply their text.
    lookalikes: HashMap<u64, SmallVec<[ValueId; 2]>>,
}

/// Two values that share one are easily taken for each other.
#[derive(Clone, Copy, Hash)]
pub enum SpellingKey<'a> {
    Plain(&'a str),
    Skeleton(&'a str),
}

impl SpellingKey<'_> {
    fn hashed(self) -> u64 {
        FixedState::default().hash_one(self)
    }
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.shared.texts.len() + self.recent.texts.len()
    }

    #[inline]
    pub fn text(&self, value: ValueId) -> &Arc<str> {
        let shared = &self.shared.texts;
        shared
            .get(value.index())
            .unwrap_or_else(|| &self.recent.texts[value.index() - shared.len()])
    }

    #[inline]
    pub fn id(&self, text: &str) -> Option<ValueId> {
        self.shared.ids.get(text).or_else(|| self.recent.ids.get(text)).copied()
    }

    /// The values that have a key: the one that is spelled so, and then the others.
    pub fn with_key(&self, key: SpellingKey) -> impl Iterator<Item = ValueId> {
        let (SpellingKey::Plain(text) | SpellingKey::Skeleton(text)) = key;
        let hash = key.hashed();
        let others = [&self.shared, &self.recent].map(|segment| segment.lookalikes.get(&hash));
        self.id(text).into_iter().chain(others.into_iter().flatten().flatten().copied())
    }

    /// The same, with another text for one value. A value that had that text gets the old one.
    pub fn renamed(&self, value: ValueId, text: &str) -> Self {
        let mut renamed = Self::default();
        for other in (0..self.len() as u32).map(ValueId) {
            match &**self.text(other) {
                _ if other == value => renamed.add(text),
                own if own == text => renamed.add(self.text(value)),
                own => renamed.add(own),
            };
        }
        renamed
    }

    /// Adds a text that it does not have.
    pub fn add(&mut self, text: &str) -> ValueId {
        let value = ValueId(self.len() as u32);
        if self.recent.texts.len() == MOST_RECENT {
            let recent = Arc::unwrap_or_clone(std::mem::take(&mut self.recent));
            Arc::make_mut(&mut self.shared).append(recent);
        }
        match Arc::get_mut(&mut self.shared).filter(|_| self.recent.texts.is_empty()) {
            Some(unshared) => unshared.add(text, value),
            None => Arc::make_mut(&mut self.recent).add(text, value),
        }
        value
    }
}

impl Segment {
    fn add(&mut self, text: &str, value: ValueId) {
        let keys = spelling::keys(text);
        let plain = keys.iter().filter(|key| *key != text).map(|key| SpellingKey::Plain(key));
        let skeleton = spelling::skeleton(text);
        let has_own_skeleton = skeleton != text && !skeleton.is_empty();
        for key in plain.chain(has_own_skeleton.then_some(SpellingKey::Skeleton(&skeleton))) {
            self.lookalikes.entry(key.hashed()).or_default().push(value);
        }
        let text = Arc::<str>::from(text);
        self.ids.insert(text.clone(), value);
        self.texts.push(text);
    }

    fn append(&mut self, later: Self) {
        self.texts.extend(later.texts);
        self.ids.extend(later.ids);
        for (hash, values) in later.lookalikes {
            self.lookalikes.entry(hash).or_default().extend(values);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_keeps_its_own_values_while_later_ones_grow() {
        let mut versions = vec![Dictionary::default()];
        for number in 0..3 * MOST_RECENT {
            let mut next = versions[number].clone();
            assert_eq!(next.add(&format!("V{number}")).index(), number);
            versions.push(next);
        }
        for (size, version) in versions.iter().enumerate().step_by(37) {
            assert_eq!(version.len(), size);
            assert_eq!(version.id(&format!("V{size}")), None);
            for value in (0..size as u32).map(ValueId) {
                let text = format!("V{}", value.0);
                let folded = text.to_lowercase();
                assert_eq!(**version.text(value), text);
                assert_eq!(version.id(&text), Some(value));
                assert!(version.with_key(SpellingKey::Plain(&folded)).eq([value]));
            }
        }
    }
}
