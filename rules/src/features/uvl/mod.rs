//! The Boolean level of UVL: a tree of features in groups, and constraints across it.

mod constraint;
mod group;
mod scan;

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

pub(super) use self::group::is_of_tree;
use self::group::{Group, GroupKind};
use self::scan::{Flaw, Kind, Scanner, Token, flaw};
use super::FeatureModel;
use crate::formula::written_attribute;
use crate::quote::quoted;
use crate::spelling::{nearest, tidy};
use crate::{Fault, Faults};

const SECTIONS: [&str; 5] = ["namespace", "include", "imports", "features", "constraints"];

/// Each by its name, with the way that a formula has to write it.
type Features<'t> = IndexMap<Cow<'t, str>, String, RandomState>;

/// A line that later ones may stand under.
enum Open {
    Features,
    Constraints,
    /// A language level counts only where a construct of it is used.
    Levels,
    Feature(usize),
    Group(Group),
    /// It takes none.
    Line,
}

struct Reader<'t, 'm> {
    text: &'t str,
    model: &'m mut FeatureModel,
    features: Features<'t>,
    /// Each with its indentation.
    open: Vec<(usize, Open)>,
    /// The constraints among the attributes of features. They may name features that come later.
    inline: Vec<Vec<Token<'t>>>,
    /// The titles of the groups so far.
    titles: foldhash::HashSet<String>,
}

fn expected(what: &str, found: &Token) -> Flaw {
    flaw(found.at, Fault::new(format!("expected {what}, and found {}", quoted(found.typed))))
}

fn other_level(token: &Token, construct: &str, level: &str) -> Flaw {
    let fault = Fault::new(format!(
        "{construct} is of UVL's {level} level, and only the Boolean level is read"
    ));
    flaw(
        token.at,
        fault.hint(
            "declare numbers and texts in schema.toml, with their formulas in constraints.toml",
        ),
    )
}

pub fn read(text: &str, model: &mut FeatureModel) -> Result<(), Faults> {
    let mut reader = Reader {
        text,
        model,
        features: Features::default(),
        open: Vec::new(),
        inline: Vec::new(),
        titles: Default::default(),
    };
    let mut flaws = Vec::new();
    if let Err(fatal) = reader.read_lines(&mut flaws) {
        flaws.push(fatal);
    }
    let mut faults = Faults::default();
    for (at, fault) in flaws {
        let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        let character = Some(text[line_start..at].chars().count() as u32 + 1);
        faults.push(Fault { character, ..fault.row(text[..at].matches('\n').count() as u64 + 1) });
    }
    if reader.features.is_empty() && faults.is_empty() {
        faults.push(
            Fault::new("it has no feature")
                .hint("put a line `features` above the root, and indent that"),
        );
    }
    reader.model.features = reader.features.into_keys().map(Cow::into_owned).collect();
    faults.or(())
}

impl<'t> Reader<'t, '_> {
    /// A flaw in a constraint does not keep it from reading on.
    fn read_lines(&mut self, flaws: &mut Vec<Flaw>) -> Result<(), Flaw> {
        let mut scanner = Scanner::new(self.text);
        let mut tokens = Vec::new();
        while let Some(indent) =
            scanner.next_line(&mut tokens)?.filter(|_| flaws.len() < Faults::MOST)
        {
            if self.close_up_to(indent)?.is_some_and(|sibling| sibling != indent) {
                let fault = Fault::new("it is indented like none of the lines above it");
                return Err(flaw(tokens[0].at, fault.hint("are tabs and spaces mixed?")));
            }
            let line = match self.open.last().map(|(_, above)| above) {
                None => section(&tokens)?,
                Some(Open::Levels) => Open::Line,
                Some(Open::Constraints) => {
                    flaws.extend(self.constrain(&tokens).err());
                    continue;
                }
                Some(Open::Features | Open::Group(_)) => self.feature(&tokens)?,
                Some(Open::Feature(parent)) => {
                    Open::Group(Group::new(GroupKind::read(&tokens)?, *parent, tokens[0].at))
                }
                Some(_) => return Err(expected("a line that is not indented", &tokens[0])),
            };
            self.open.push((indent, line));
        }
        self.close_up_to(0)?;
        std::mem::take(&mut self.inline).iter().try_for_each(|tokens| self.constrain(tokens))
    }

    /// Ends the lines that are indented at least so far, and returns the indentation of the last of them.
    fn close_up_to(&mut self, indent: usize) -> Result<Option<usize>, Flaw> {
        let mut last = None;
        while let Some((own, line)) = self.open.pop_if(|(own, _)| *own >= indent) {
            last = Some(own);
            if let Open::Group(group) = line {
                group.constrain(&self.features, &mut self.titles, self.model)?;
            }
        }
        Ok(last)
    }

    fn feature(&mut self, mut tokens: &[Token<'t>]) -> Result<Open, Flaw> {
        if let [kind, name, ..] = tokens
            && name.name().is_some()
            && !name.is("cardinality")
        {
            match kind.typed {
                "Boolean" => tokens = &tokens[1..],
                "Integer" | "Real" | "String" => {
                    return Err(other_level(
                        kind,
                        &format!("a feature of type {}", quoted(kind.typed)),
                        "Type",
                    ));
                }
                _ => {}
            }
        }
        let (first, rest) = tokens.split_first().expect("a line has tokens");
        let name = first.name().map(tidy).filter(|name| !name.is_empty());
        let name = name
            .filter(|_| !GroupKind::starts(tokens))
            .ok_or_else(|| expected("a feature", first))?;
        match rest {
            [] => {}
            [word, ..] if word.is("cardinality") => {
                return Err(other_level(word, "a feature cardinality", "Arithmetic"));
            }
            [open, inner @ .., close] if open.is("{") && close.is("}") => {
                self.read_attributes(inner)
            }
            [other, ..] => {
                let (at, fault) = expected("`{` or the end of the line", other);
                return Err(flaw(
                    at,
                    fault.hint("put a name with spaces or marks in double quotes"),
                ));
            }
        }
        let written = written_attribute(&name);
        let (place, earlier) = self.features.insert_full(name.clone(), written);
        if earlier.is_some() {
            return Err(flaw(
                first.at,
                Fault::new(format!("another feature is named {} too", quoted(&name))),
            ));
        }
        match self.open.last_mut() {
            Some((_, Open::Group(group))) => group.members.push(place),
            _ if first.is("constraints") => {
                return Err(flaw(
                    first.at,
                    Fault::new("the line `constraints` must not be indented"),
                ));
            }
            _ if place == 0 => group::constrain_root(&self.features, self.model),
            _ => {
                return Err(flaw(
                    first.at,
                    Fault::new("a model has one root, and this is a second")
                        .hint("put it in a group under the first"),
                ));
            }
        }
        Ok(Open::Feature(place))
    }

    /// Of a feature's attributes, only its constraints restrict anything.
    fn read_attributes(&mut self, tokens: &[Token<'t>]) {
        for attribute in items(tokens) {
            match attribute {
                [key, own @ ..] if key.is("constraint") && !own.is_empty() => {
                    self.inline.push(own.to_vec())
                }
                [key, _, list @ .., _] if key.is("constraints") => {
                    self.inline.extend(items(list).map(<[_]>::to_vec))
                }
                _ => {}
            }
        }
    }

    fn constrain(&mut self, tokens: &[Token]) -> Result<(), Flaw> {
        let formula = constraint::formula(tokens, &self.features)?;
        // Its name is its text, spaced in one way.
        let mut title = String::with_capacity(formula.len());
        for token in tokens {
            let is_operator = token.kind == Kind::Sign && !matches!(token.typed, "!" | "(" | ")");
            let space = if is_operator { " " } else { "" };
            title.extend([space, token.typed, space]);
        }
        self.model.constrain(&title, &formula, None);
        Ok(())
    }
}

fn section(tokens: &[Token]) -> Result<Open, Flaw> {
    match (tokens[0].typed, tokens.get(1)) {
        ("namespace", _) => Ok(Open::Line),
        ("include", None) => Ok(Open::Levels),
        ("features", None) => Ok(Open::Features),
        ("constraints", None) => Ok(Open::Constraints),
        ("imports", _) => {
            let fault = Fault::new("`imports` of other models are not read");
            Err(flaw(tokens[0].at, fault.hint("let your UVL tool compose them into one file")))
        }
        (word, Some(next)) if SECTIONS.contains(&word) => {
            Err(expected("the end of the line", next))
        }
        (word, _) => {
            let (at, fault) = expected("`features`, `constraints` or an indented line", &tokens[0]);
            Err(flaw(at, fault.did_you_mean(nearest(word, SECTIONS))))
        }
    }
}

/// What stands between the commas that no bracket encloses.
fn items<'a, 't>(tokens: &'a [Token<'t>]) -> impl Iterator<Item = &'a [Token<'t>]> {
    let mut depth = 0;
    let is_comma = move |token: &Token| {
        depth += i32::from(matches!(token.typed, "(" | "[" | "{"))
            - i32::from(matches!(token.typed, ")" | "]" | "}"));
        depth == 0 && token.is(",")
    };
    tokens.split(is_comma).filter(|item| !item.is_empty())
}
