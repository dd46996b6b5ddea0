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
        declare(&file, features, schema, &mut faults);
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

/// The features stand where the model's earlier ones did, or else last. One that another model had first stays in place.
fn declare(file: &String, features: Vec<String>, schema: &mut Schema, faults: &mut Faults) {
    let is_feature = HashSet::from_iter(features.iter().filter(|_| !schema.attributes.is_empty()));
    let mut moving = IndexMap::new();
    let mut staying = Vec::new();
    let mut place = None;
    for (name, mut declaration) in std::mem::take(&mut schema.attributes) {
        let was_own = declaration.models.contains(file);
        let is_first = declaration.models.first().is_none_or(|first| first == file);
        place = place.or((was_own && is_first).then_some(staying.len()));
        if !is_feature.contains(&name) {
            declaration.models.retain(|own| own != file);
            staying.extend(
                (!was_own || !declaration.models.is_empty()).then_some((name, declaration)),
            );
        } else if is_first {
            moving.insert(name, declaration);
        } else {
            declaration.models.extend((!was_own).then(|| file.clone()));
            staying.push((name, declaration));
        }
    }
    let later = IndexMap::<_, _>::from_iter(staying.split_off(place.unwrap_or(staying.len())));
    schema.attributes.extend(staying);
    schema.attributes.reserve(features.len());
    for name in features {
        if schema.attributes.contains_key(&name) || later.contains_key(&name) {
            continue;
        }
        let mut declaration: Declaration = moving.swap_remove(&name).unwrap_or_default();
        let values = declaration.values.get_or_insert_with(|| VALUES.map(String::from).into());
        let is_flag =
            values.len() == 2 && VALUES.iter().all(|value| values.iter().any(|own| own == value));
        if declaration.r#type.is_some() || !is_flag {
            let cause = format!(
                "{} is a feature, with the values `yes` and `no`, but the schema gives it others",
                quoted(&name)
            );
            faults.push(Fault::new(cause).hint("rename one of them"));
        }
        if declaration.models.is_empty() {
            declaration.models.push(file.clone());
        }
        schema.attributes.insert(name, declaration);
    }
    schema.attributes.extend(later);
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
        given.attributes.values().flat_map(|own| own.models.clone()).collect();
    let is_kept = |own: &Declaration| own.models.iter().any(|file| !named.contains(file));
    let is_feature = |name: &String| present.attributes.get(name).is_some_and(is_kept);
    let mut declared: IndexMap<_, _> =
        given.attributes.extract_if(.., |name, _| is_feature(name)).collect();
    for (name, old) in present.attributes.iter().filter(|(_, own)| is_kept(own)) {
        let own = declared.swap_remove(name).unwrap_or_default();
        let values = own.values.clone().or_else(|| old.values.clone());
        let models = old
            .models
            .iter()
            .filter(|file| !named.contains(*file) || own.models.contains(file))
            .cloned()
            .collect();
        given.attributes.insert(name.clone(), Declaration { values, models, ..own });
    }
}
