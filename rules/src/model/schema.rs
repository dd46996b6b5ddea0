//! What a knowledge engineer declares about the attributes: the content of `schema.toml`.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::quote::quoted;
use crate::spelling::{fold, tidy};
use crate::{Fault, Faults};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    /// In the order in which the questions are asked.
    #[serde(default)]
    pub attributes: IndexMap<String, Declaration>,
}

/// The order of the attributes is part of a schema.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.attributes.iter().eq(&other.attributes)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declaration {
    /// The whole domain. Without it, the domain is whatever the tables list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<String>>,
    /// Other names, by the value that they stand for.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub aliases: IndexMap<String, Vec<String>>,
    /// The cell that an empty cell stands for, such as `*` or `none`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empty: Option<String>,
    /// Take every value as it is typed, however like another it is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
}

impl Schema {
    /// The schema with its texts tidied as those of tables are, or what is wrong with it.
    pub(crate) fn checked(self) -> Result<Self, Faults> {
        let mut faults = Faults::default();
        let mut names = HashSet::new();
        let mut attributes = IndexMap::new();
        for (name, declaration) in self.attributes {
            let name = tidy(&name).into_owned();
            let declaration = declaration.tidied();
            let mut causes = declaration.contradictions();
            if name.is_empty() {
                causes.push("it has no name".into());
            } else if !names.insert(fold(&name)) {
                causes.push("it is declared twice".into());
            }
            for cause in causes {
                faults.push(Fault::new(format!("attribute {}: {cause}", quoted(&name))));
            }
            attributes.insert(name, declaration);
        }
        faults.or(Self { attributes })
    }
}

impl Declaration {
    fn tidied(self) -> Self {
        let all = |texts: Vec<String>| texts.iter().map(|text| tidy(text).into_owned()).collect();
        let aliases = self.aliases.into_iter();
        Self {
            values: self.values.map(all),
            aliases: aliases
                .map(|(value, names)| (tidy(&value).into_owned(), all(names)))
                .collect(),
            ..self
        }
    }

    fn contradictions(&self) -> Vec<String> {
        let mut causes = Vec::new();
        let mut values = HashSet::new();
        if self.values.as_ref().is_some_and(Vec::is_empty) {
            causes.push("`values` is empty".into());
        }
        for value in self.values.iter().flatten() {
            if value.is_empty() {
                causes.push("a value is empty".into());
            } else if !values.insert(value) {
                causes.push(format!("the value {} is listed twice", quoted(value)));
            }
        }
        let mut meanings = IndexMap::new();
        for (value, aliases) in &self.aliases {
            if value.is_empty() || self.values.is_some() && !values.contains(value) {
                causes.push(format!("{} has aliases, but is not one of its values", quoted(value)));
            }
            for alias in aliases {
                let is_value = values.contains(alias) || self.aliases.contains_key(alias);
                let other = meanings.insert(self.alias_key(alias), value);
                if is_value && alias != value || other.is_some_and(|other| other != value) {
                    causes.push(format!("the alias {} has two meanings", quoted(alias)));
                }
            }
        }
        causes
    }

    pub(crate) fn alias_key(&self, alias: &str) -> String {
        if self.exact { alias.to_owned() } else { fold(alias) }
    }
}
