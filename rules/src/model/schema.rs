//! What a knowledge engineer declares about the attributes and the files: the content of `schema.toml`.

use std::collections::HashSet;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::files::FileSettings;
use super::groups;
use super::scale::Scale;
use crate::quote::quoted;
use crate::spelling::{self, fold, tidy};
use crate::{Fault, Faults};

/// What `assume` may say of a date, besides a value.
pub const TODAY: &str = "today";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    /// In the order in which the questions are asked.
    #[serde(default)]
    pub attributes: IndexMap<String, Declaration>,
    /// By a pattern of names. Where several fit, the later overrides the earlier.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub files: IndexMap<String, FileSettings>,
}

/// The order of the attributes and of the patterns is part of a schema.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.attributes.iter().eq(&other.attributes) && self.files.iter().eq(&other.files)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declaration {
    /// Without it, the values are text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<ValueType>,
    /// With `max`, the domain is every `step` from here on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Literal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Literal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Literal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The whole domain. Without it, the domain is whatever the tables list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<String>>,
    /// What `complete` takes where it fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Literal>,
    /// The choice of a query that makes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assume: Option<Literal>,
    /// Other names, by the value that they stand for.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub aliases: IndexMap<String, Vec<String>>,
    /// The members of each: values, ranges and other groups.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub groups: IndexMap<String, Vec<String>>,
    /// What the attribute is called, by language.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub label: IndexMap<String, String>,
    /// By language, what its values and groups are called.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub labels: IndexMap<String, IndexMap<String, String>>,
    /// A SKOS file. Whoever reads the schema puts what that says in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taxonomy: Option<String>,
    /// The files of the models of which it is a feature. The names of features may differ in letter case alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
    /// The cell that an empty cell stands for, such as `*` or `none`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empty: Option<String>,
    /// Take every value as it is typed, however like another it is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum ValueType {
    #[default]
    Text,
    Number,
    Date,
}

/// A text, a number or a date of a TOML file, as its text.
#[derive(Clone, Debug, PartialEq)]
pub struct Literal(pub String);

impl Serialize for Literal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.parse::<i64>() {
            Ok(whole) if whole.to_string() == self.0 => serializer.serialize_i64(whole),
            _ => serializer.serialize_str(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LiteralVisitor).map(Self)
    }
}

struct LiteralVisitor;

impl<'de> Visitor<'de> for LiteralVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a text, a number or a date")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    /// The shortest digits that give this float are those that were typed.
    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }

    /// The TOML reader hands a date over as a map with one text.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<String, A::Error> {
        let entry: Option<(String, String)> = map.next_entry()?;
        let date = entry.filter(|(key, _)| key.starts_with('$')).map(|(_, date)| date);
        date.ok_or_else(|| de::Error::invalid_type(de::Unexpected::Map, &self))
    }
}

impl Schema {
    /// The schema with its texts tidied as those of tables are, or what is wrong with it.
    pub(crate) fn checked(self) -> Result<Self, Faults> {
        let mut faults = Faults::default();
        let mut names = foldhash::HashMap::default();
        let mut attributes: IndexMap<String, Declaration> =
            IndexMap::with_capacity(self.attributes.len());
        for (name, mut declaration) in self.attributes {
            let name = tidy(&name).into_owned();
            let mut causes = Vec::new();
            // Thousands of features are declared alike.
            if attributes.last().is_none_or(|(_, last)| *last != declaration) {
                declaration = declaration.tidied(&mut causes);
                causes.extend(declaration.contradictions());
            }
            let is_feature = !declaration.models.is_empty();
            let twin = names.insert(fold(&name), is_feature);
            if name.is_empty() {
                causes.push("it has no name".into());
            } else if twin.is_some_and(|is_twin_feature| {
                !is_feature || !is_twin_feature || attributes.contains_key(&name)
            }) {
                causes.push("it is declared twice".into());
            }
            for cause in causes {
                faults.push(Fault::new(format!("attribute {}: {cause}", quoted(&name))));
            }
            attributes.insert(name, declaration);
        }
        for (pattern, settings) in &self.files {
            if let Some(cause) = settings.contradiction() {
                faults.push(Fault::new(format!("files {}: {cause}", quoted(pattern))));
            }
        }
        faults.or(Self { attributes, files: self.files })
    }
}

impl Declaration {
    /// A number or a date gets its one spelling.
    fn tidied(self, causes: &mut Vec<String>) -> Self {
        let scale = Scale::of(&self).unwrap_or_else(|cause| {
            causes.push(cause);
            None
        });
        let plain = |text: &str| tidy(text).into_owned();
        let all = |texts: &Vec<String>| texts.iter().map(|text| plain(text)).collect();
        let groups: IndexMap<String, Vec<String>> =
            self.groups.iter().map(|(name, members)| (plain(name), all(members))).collect();
        let mut value = |text: &str| {
            let text = plain(text);
            let Some(scale) = scale.as_ref().filter(|_| !groups.contains_key(&text)) else {
                return text;
            };
            let amount =
                scale.amount(&text).and_then(|amount| scale.check_value(amount).map(|()| amount));
            amount.map(|amount| scale.write(amount)).unwrap_or_else(|fault| {
                causes.push(fault.to_string());
                text
            })
        };
        let is_date = self.r#type == Some(ValueType::Date);
        let values =
            self.values.as_ref().map(|values| values.iter().map(|text| value(text)).collect());
        let aliases = self.aliases.iter().map(|(own, names)| (value(own), all(names))).collect();
        let default = self.default.as_ref().map(|Literal(text)| Literal(value(text)));
        let assume = self.assume.as_ref().map(|Literal(text)| {
            Literal(if is_date && text == TODAY { plain(text) } else { value(text) })
        });
        let mut labels = self.labels.clone();
        for of_language in labels.values_mut() {
            *of_language =
                of_language.iter().map(|(own, label)| (value(own), label.clone())).collect();
        }
        causes.extend(groups::contradictions(&groups, values.as_ref(), scale.as_ref()));
        Self { values, aliases, default, assume, groups, labels, ..self }
    }

    fn contradictions(&self) -> Vec<String> {
        let mut causes = Vec::new();
        let mut values = HashSet::new();
        if self.values.as_ref().is_some_and(Vec::is_empty) {
            causes.push("`values` is empty".into());
        }
        if self.taxonomy.is_some() {
            causes.push("its `taxonomy` did not come with it; send both files by `import`, `apply` or a zip".into());
        }
        for value in self.values.iter().flatten() {
            if value.is_empty() {
                causes.push("a value is empty".into());
            } else if !values.insert(value) {
                causes.push(format!("the value {} is listed twice", quoted(value)));
            }
        }
        let is_stray = |value: &String| self.values.is_some() && !values.contains(value);
        let groups: HashSet<String> = self.groups.keys().map(|name| fold(name)).collect();
        let mut meanings = IndexMap::new();
        for (value, aliases) in &self.aliases {
            if value.is_empty() || is_stray(value) {
                causes.push(format!("{} has aliases, but is not one of its values", quoted(value)));
            }
            for alias in aliases {
                let is_value = values.contains(alias) || self.aliases.contains_key(alias);
                let other = meanings.insert(self.alias_key(alias), value);
                if is_value && alias != value
                    || other.is_some_and(|other| other != value)
                    || groups.contains(&fold(alias))
                {
                    causes.push(format!("the alias {} has two meanings", quoted(alias)));
                }
            }
        }
        let labelled = self
            .labels
            .values()
            .flat_map(IndexMap::keys)
            .filter(|own| !self.groups.contains_key(*own));
        let assumed =
            self.assume.iter().filter(|own| own.0 != TODAY || self.r#type != Some(ValueType::Date));
        let chosen = self
            .default
            .iter()
            .map(|own| ("its `default`", &own.0))
            .chain(assumed.map(|own| ("its `assume`", &own.0)));
        for (what, value) in labelled.map(|own| ("a label's key", own)).chain(chosen) {
            if is_stray(value) || self.groups.contains_key(value) {
                let nearest = spelling::nearest(value, values.iter().map(|value| value.as_str()));
                causes.push(
                    Fault::new(format!("{what}, {}, is not one of its values", quoted(value)))
                        .did_you_mean(nearest)
                        .to_string(),
                );
            }
        }
        causes
    }

    pub(crate) fn alias_key(&self, alias: &str) -> String {
        if self.exact { alias.to_owned() } else { fold(alias) }
    }

    /// Whether it settles the whole domain.
    pub fn is_closed(&self) -> bool {
        self.values.is_some() || self.min.is_some()
    }
}
