//! The name of a kb or a table. It is safe as a file name, a URL segment and a label.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use revisor_rules::quote::quoted;
use revisor_rules::spelling::tidy;
use revisor_rules::{BACKGROUND, Fault, TableKind};
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(try_from = "String")]
#[schema(value_type = String)]
pub struct Name(Arc<str>);

impl Name {
    const MOST_BYTES: usize = 120;

    /// The text with a dash for each character that a name cannot have.
    pub fn like(text: &str) -> String {
        text.trim_start_matches(|c: char| !c.is_alphanumeric()).replace(|c| !is_allowed(c), "-")
    }

    pub fn new(text: &str) -> Result<Self, Fault> {
        let name = tidy(text);
        if (name.starts_with(char::is_alphanumeric) || TableKind::of_name(&name).is_exceptional())
            && name.chars().all(is_allowed)
            && name.len() <= Self::MOST_BYTES
        {
            return Ok(Self(name.into()));
        }
        Err(Fault::new(format!("{} cannot name a kb or a table", quoted(text))).hint(format!(
            "a name starts with a letter or digit, goes on with those, spaces or any of -_.,+&()' and takes at most {} bytes",
            Self::MOST_BYTES
        )))
    }
}

fn is_allowed(c: char) -> bool {
    c.is_alphanumeric() || "-_.,+&()' ".contains(c)
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::new(text).map_err(|fault| fault.to_string())
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// What a change goes to: a table or, as `background/NAME`, a background relation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Target(Arc<str>);

impl Target {
    pub fn new(text: &str) -> Result<Self, Fault> {
        match in_background(text.trim()) {
            Some(name) => Self::background(name),
            None => Ok(Name::new(text)?.into()),
        }
    }

    pub fn background(name: &str) -> Result<Self, Fault> {
        Ok(Self(format!("{BACKGROUND}/{}", Name::new(name)?).into()))
    }

    pub fn is_background(&self) -> bool {
        in_background(self).is_some()
    }
}

/// The rest of a path that starts with the folder of the background relations.
pub fn in_background(path: &str) -> Option<&str> {
    let (folder, rest) = path.split_once('/')?;
    folder.eq_ignore_ascii_case(BACKGROUND).then_some(rest)
}

impl From<Name> for Target {
    fn from(name: Name) -> Self {
        Self(name.0)
    }
}

impl Deref for Target {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::new(text).map_err(|fault| fault.to_string())
    }
}

impl TryFrom<String> for Target {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
