//! What a group says of its members and their parent, as formulas.

use foldhash::HashSet;

use super::scan::{Flaw, Token, flaw};
use super::{Features, expected};
use crate::Fault;
use crate::features::FeatureModel;
use crate::quote::quoted;
use crate::spelling::nearest;

const KEYWORDS: [&str; 4] = ["mandatory", "optional", "or", "alternative"];

#[derive(Clone, Copy)]
pub enum GroupKind {
    Mandatory,
    Optional,
    Or,
    Alternative,
    /// The least and the most members that go with the parent.
    Cardinality(usize, Option<usize>),
}

pub struct Group {
    kind: GroupKind,
    /// The places of features.
    parent: usize,
    pub members: Vec<usize>,
    at: usize,
}

/// By the part of a constraint's name after the file. That of any other never has two words in a row.
pub fn is_of_tree(title: &str) -> bool {
    let Some((word, rest)) = title.split_once(' ') else { return false };
    (word == "root" || KEYWORDS.contains(&word)) && !rest.starts_with(['&', '|', '=', '<'])
        || word.starts_with('[')
}

impl GroupKind {
    pub fn read(tokens: &[Token]) -> Result<Self, Flaw> {
        let mut words = [""; 6];
        words.iter_mut().zip(tokens).for_each(|(word, token)| *word = token.typed);
        let kind = match words {
            ["mandatory", "", ..] => Some(Self::Mandatory),
            ["optional", "", ..] => Some(Self::Optional),
            ["or", "", ..] => Some(Self::Or),
            ["alternative", "", ..] => Some(Self::Alternative),
            ["[", only, "]", "", ..] => {
                only.parse().ok().map(|only| Self::Cardinality(only, Some(only)))
            }
            ["[", least, "..", "*", "]", ""] => {
                least.parse().ok().map(|least| Self::Cardinality(least, None))
            }
            ["[", least, "..", most, "]", ""] => least
                .parse()
                .ok()
                .zip(most.parse().ok())
                .map(|(least, most)| Self::Cardinality(least, Some(most))),
            _ => None,
        };
        match kind {
            Some(Self::Cardinality(least, Some(most))) if least > most => {
                Err(flaw(tokens[0].at, Fault::new(format!("no number lies in {least}..{most}"))))
            }
            Some(kind) => Ok(kind),
            None => {
                let (at, fault) = expected(
                    "a line `mandatory`, `optional`, `or`, `alternative` or `[1..2]`",
                    &tokens[0],
                );
                Err(flaw(
                    at,
                    fault.did_you_mean(nearest(words[0], KEYWORDS).filter(|_| tokens.len() == 1)),
                ))
            }
        }
    }

    /// Quicker than [`read`](Self::read) for a line that is none.
    pub fn starts(tokens: &[Token]) -> bool {
        matches!(tokens, [only] if KEYWORDS.contains(&only.typed))
    }
}

pub fn constrain_root(features: &Features, model: &mut FeatureModel) {
    let (name, written) = features.first().expect("there is a root");
    model.constrain(
        &format!("root {name}"),
        written,
        Some(format!("{} is the root", quoted(name))),
    );
}

impl Group {
    pub fn new(kind: GroupKind, parent: usize, at: usize) -> Self {
        Self { kind, parent, members: Vec::new(), at }
    }

    /// `titles` are those of the groups so far. A parent may have several of one kind.
    pub fn constrain(
        self,
        features: &Features,
        titles: &mut HashSet<String>,
        model: &mut FeatureModel,
    ) -> Result<(), Flaw> {
        if self.members.is_empty() {
            return Err(flaw(
                self.at,
                Fault::new("this group has no feature").hint("indent its features further than it"),
            ));
        }
        let feature = |place: &usize| features.get_index(*place).expect("it was read");
        let (name, parent) = feature(&self.parent);
        let shown = quoted(name);
        let members = |between: &str| {
            Vec::from_iter(self.members.iter().map(|member| feature(member).1.as_str()))
                .join(between)
        };
        let (keyword, formula, how_many) = match self.kind {
            GroupKind::Mandatory | GroupKind::Optional => {
                for (name, own) in self.members.iter().map(feature) {
                    let [keyword, sign, verb] = match self.kind {
                        GroupKind::Mandatory => ["mandatory ", " <=> ", " is mandatory under "],
                        _ => ["optional ", " => ", " needs its parent "],
                    };
                    model.constrain(
                        &[keyword, name].concat(),
                        &[own, sign, parent].concat(),
                        Some([&quoted(name), verb, &shown].concat()),
                    );
                }
                return Ok(());
            }
            GroupKind::Or => {
                ("or".into(), format!("{parent} <=> {}", members(" or ")), "at least one".into())
            }
            GroupKind::Alternative => (
                "alternative".into(),
                format!("count(not {parent}, {}) = 1", members(", ")),
                "exactly one".into(),
            ),
            GroupKind::Cardinality(least, most) => {
                let (keyword, test, how_many) = match most {
                    Some(most) if most == least => {
                        (format!("[{least}]"), format!("= {least}"), format!("exactly {least}"))
                    }
                    Some(most) => (
                        format!("[{least}..{most}]"),
                        format!("in {least}..{most}"),
                        format!("{least} to {most}"),
                    ),
                    None => (
                        format!("[{least}..*]"),
                        format!(">= {least}"),
                        format!("at least {least}"),
                    ),
                };
                (
                    keyword,
                    format!(
                        "if {parent} then count({0}) {test} else count({0}) = 0",
                        members(", ")
                    ),
                    how_many,
                )
            }
        };
        let mut title = format!("{keyword} under {name}");
        if !titles.insert(title.clone()) {
            title = format!("{keyword} with {} under {name}", feature(&self.members[0]).0);
        }
        let first_few = self.members.iter().take(4).map(|member| quoted(feature(member).0));
        let listed = Vec::from_iter(first_few.chain((self.members.len() > 4).then(|| "…".into())))
            .join(", ");
        model.constrain(
            &title,
            &formula,
            Some(format!("{shown} goes with {how_many} of {listed}, and each of those needs it")),
        );
        Ok(())
    }
}
