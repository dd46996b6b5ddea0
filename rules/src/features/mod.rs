//! Feature models in UVL, and clauses in DIMACS. Both become yes/no attributes and constraints.
//!
//! Each attribute is declared with its model's file, and each constraint's name starts with that file. The rest of
//! the name says what the constraint does, so it stays the same while lines come and go around it.

mod dimacs;
mod uvl;

use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::quote::quoted;
use crate::{Declaration, Fault, Faults, Formula, Formulas, Limits, Schema};

const UVL: &str = ".uvl";
const DIMACS: &str = ".dimacs";
const CNF: &str = ".cnf";
const VALUES: [&str; 2] = ["no", "yes"];
/// Between the file and the rest of a constraint's name.
const SEPARATOR: &str = ": ";
/// A longer name is cut to half as many characters, and told from others by a hash.
const LONGEST_NAME: usize = 160;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FeatureModel {
    file: String,
    features: Vec<String>,
    formulas: Vec<(Arc<str>, Formula)>,
}

fn has_ending(file: &str, ending: &str) -> bool {
    let start = file.len().saturating_sub(ending.len());
    file.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
}

/// The file of the model that a constraint is of, by its name.
pub fn model_of(constraint: &str) -> Option<&str> {
    constraint
        .split_once(SEPARATOR)
        .map(|(file, _)| file)
        .filter(|file| FeatureModel::is_file(file))
}

/// Whether a constraint only says where features stand in the tree of their model.
pub(crate) fn is_of_tree(constraint: &str) -> bool {
    let file = model_of(constraint).filter(|file| has_ending(file, UVL));
    file.is_some_and(|file| uvl::is_of_tree(&constraint[file.len() + SEPARATOR.len()..]))
}

impl FeatureModel {
    pub fn is_file(name: &str) -> bool {
        [UVL, DIMACS, CNF].iter().any(|ending| has_ending(name, ending))
    }

    /// The ending of the file's name tells its format.
    pub fn read(file: &str, text: &str, limits: &Limits) -> Result<Self, Faults> {
        let mut model = Self { file: file.to_owned(), features: Vec::new(), formulas: Vec::new() };
        let read = if file.contains(SEPARATOR) {
            Err(Fault::new("the name of a model must have no colon").into())
        } else if has_ending(file, UVL) {
            uvl::read(text, &mut model)
        } else {
            dimacs::read(text, limits, &mut model).map_err(Faults::from)
        };
        read.map(|()| model).map_err(|faults| faults.in_file(Some(file)))
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    fn constrain(&mut self, title: &str, formula: &str, message: Option<String>) {
        let file = &self.file;
        let name = if title.len() <= LONGEST_NAME {
            [file, SEPARATOR, title].concat()
        } else {
            let start = &title[..title.floor_char_boundary(LONGEST_NAME / 2)];
            format!("{file}{SEPARATOR}{start}… {:016x}", xxh3_64(title.as_bytes()))
        };
        self.formulas.push((
            name.into(),
            Formula { message: message.map(Arc::from), ..Formula::new(formula) },
        ));
    }

    /// Takes the place of any earlier version of it. What the schema says of a feature stays, such as its labels.
    pub fn put_into(self, schema: &mut Schema, formulas: &mut Formulas) -> Result<(), Faults> {
        let Self { file, features, formulas: mut own } = self;
        let mut faults = Faults::default();
        let mut declared = std::mem::take(&mut schema.attributes);
        let is_feature = HashSet::from_iter(features.iter().filter(|_| !declared.is_empty()));
        let mut earlier: IndexMap<_, _> =
            declared.extract_if(.., |name, _| is_feature.contains(name)).collect();
        declared.retain(|_, declaration| declaration.model.as_ref() != Some(&file));
        declared.reserve(features.len());
        for name in features {
            let mut declaration: Declaration = earlier.swap_remove(&name).unwrap_or_default();
            let is_flag = |values: &Vec<String>| {
                values.len() == 2
                    && VALUES.iter().all(|value| values.iter().any(|own| own == value))
            };
            if declaration.r#type.is_some()
                || !is_flag(
                    declaration.values.get_or_insert_with(|| VALUES.map(String::from).into()),
                )
            {
                let cause = format!(
                    "{} is a feature, with the values `yes` and `no`, but the schema gives it others",
                    quoted(&name)
                );
                faults.push(Fault::new(cause).hint("rename one of them"));
            }
            declaration.model.get_or_insert_with(|| file.clone());
            declared.insert(name, declaration);
        }
        schema.attributes = declared;
        for name in formulas.clone().keys().filter(|name| model_of(name) == Some(&file)) {
            formulas.remove(name);
        }

        own.sort_by(|a, b| a.0.cmp(&b.0));
        // A line may be there twice. But the same name must never hide another formula.
        if let Some([(name, _), _]) = own.array_windows().find(|[a, b]| a.0 == b.0 && a.1 != b.1) {
            faults.push(
                Fault::new(format!("two of its constraints would be named {}", quoted(name)))
                    .hint("rename a feature"),
            );
        }
        formulas.extend(own);
        faults.in_file(Some(&file)).or(())
    }
}

/// A file of constraints that has none of a model leaves that model as it is.
pub fn keep_constraints_of_models(given: &mut Formulas, present: &Formulas) {
    let named: HashSet<String> = HashSet::from_iter(given.keys().filter_map(|name| model_of(name)))
        .into_iter()
        .map(String::from)
        .collect();
    let kept =
        present.iter().filter(|(name, _)| model_of(name).is_some_and(|file| !named.contains(file)));
    given.extend(kept.map(|(name, formula)| (name.clone(), formula.clone())));
}

/// The same for a schema. It may declare some features all the same, to give them labels or defaults.
pub fn keep_features_of_models(given: &mut Schema, present: &Schema) {
    let named: HashSet<String> =
        given.attributes.values().filter_map(|own| own.model.clone()).collect();
    let is_kept = |own: &Declaration| own.model.as_ref().is_some_and(|file| !named.contains(file));
    let is_feature = |name: &String| present.attributes.get(name).is_some_and(is_kept);
    let mut declared: IndexMap<_, _> =
        given.attributes.extract_if(.., |name, _| is_feature(name)).collect();
    for (name, old) in present.attributes.iter().filter(|(_, own)| is_kept(own)) {
        let own = declared.swap_remove(name).unwrap_or_default();
        let values = own.values.clone().or_else(|| old.values.clone());
        given
            .attributes
            .insert(name.clone(), Declaration { values, model: old.model.clone(), ..own });
    }
}
