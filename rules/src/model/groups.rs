//! Named sets of an attribute's values, which may nest.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::scale::{Amount, Scale};
use super::selection::Selection;
use crate::quote::quoted;
use crate::spelling::{self, fold};
use crate::{Fault, Faults, ValueSet};

type Members = IndexMap<String, Vec<String>>;

#[derive(Debug)]
pub struct Groups {
    /// The values that some group names.
    pub members: ValueSet,
    /// In their declared order.
    pub all: IndexMap<String, Selection>,
    /// The places by folded name.
    folded: HashMap<String, usize>,
}

impl Default for Groups {
    fn default() -> Self {
        Self::of(&Members::new(), |_| Selection::default())
    }
}

impl Groups {
    /// `read` tells what a member that is no group stands for.
    pub fn of(members: &Members, mut read: impl FnMut(&str) -> Selection) -> Self {
        let mut all: IndexMap<String, Selection> =
            members.keys().map(|name| (name.clone(), Selection::default())).collect();
        for place in inner_first(members) {
            let parts = members[place]
                .iter()
                .map(|member| all.get(member).cloned().unwrap_or_else(|| read(member)));
            all[place] = Selection::union_of(parts.collect());
        }
        Self {
            members: ValueSet::union_of(all.values().map(|own| &own.values)),
            folded: all.keys().map(|name| fold(name)).zip(0..).collect(),
            all,
        }
    }

    /// In any letter case.
    pub fn find(&self, name: &str) -> Option<&Selection> {
        if self.all.is_empty() {
            return None;
        }
        self.folded.get(&fold(name)).map(|place| &self.all[*place])
    }
}

/// The places of the groups, each after its members. One that holds itself is left out.
fn inner_first(members: &Members) -> Vec<usize> {
    let mut holders = vec![Vec::new(); members.len()];
    let mut waiting = vec![0; members.len()];
    for (place, own) in members.values().enumerate() {
        for inner in own.iter().filter_map(|member| members.get_index_of(member)) {
            holders[inner].push(place);
            waiting[place] += 1;
        }
    }
    let mut order: Vec<usize> = (0..members.len()).filter(|place| waiting[*place] == 0).collect();
    let mut done = 0;
    while let Some(inner) = order.get(done).copied() {
        done += 1;
        for holder in &holders[inner] {
            waiting[*holder] -= 1;
            order.extend((waiting[*holder] == 0).then_some(holder));
        }
    }
    order
}

pub fn contradictions(
    members: &Members,
    values: Option<&Vec<String>>,
    scale: Option<&Scale>,
) -> Vec<String> {
    if members.is_empty() {
        return Vec::new();
    }
    let listed: Option<HashSet<&str>> =
        values.map(|values| values.iter().map(String::as_str).collect());
    let mut taken: HashSet<String> =
        values.into_iter().flatten().map(|value| fold(value)).collect();
    let settled: HashSet<usize> = inner_first(members).into_iter().collect();
    let mut causes = Vec::new();
    for (place, (name, own)) in members.iter().enumerate() {
        let mut fail =
            |cause: &dyn std::fmt::Display| causes.push(format!("group {}: {cause}", quoted(name)));
        if name.is_empty()
            || !taken.insert(fold(name))
            || scale.is_some_and(|scale| scale.parse(name).is_ok())
        {
            fail(&"a value or another group has that name");
        } else if own.is_empty() {
            fail(&"it has no members");
        } else if !settled.contains(&place) {
            fail(&"it holds itself, or a group that does");
        }
        let is_listed = |text: &str| {
            listed.as_ref().is_none_or(|listed| listed.contains(text)) && !text.is_empty()
        };
        let unknown = |text: &str| {
            let names = values.into_iter().flatten().chain(members.keys()).map(String::as_str);
            Fault::new(format!("{} is neither a value nor a group", quoted(text)))
                .did_you_mean(spelling::nearest(text, names))
        };
        let check = |member: &String| match scale.map(|scale| (scale, scale.parse(member))) {
            None => is_listed(member).then_some(()).ok_or_else(|| unknown(member)),
            Some((_, Err(fault))) => Err(fault),
            Some((scale, Ok(Amount::One(amount)))) if is_listed(&scale.write(amount)) => {
                scale.check_value(amount)
            }
            Some((_, Ok(Amount::One(_)))) => Err(unknown(member)),
            Some((_, Ok(Amount::Range(_)))) => Ok(()),
        };
        if let Some(fault) = own
            .iter()
            .filter(|member| !members.contains_key(*member))
            .find_map(|member| check(member).err())
        {
            fail(&fault);
        }
        if causes.len() >= Faults::MOST {
            break;
        }
    }
    causes
}
