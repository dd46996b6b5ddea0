//! Which policy each kb has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use revisor_policies::{PRESETS, Policy};
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::fold;

use crate::config::Config;

#[derive(Clone, Debug, PartialEq)]
pub struct NamedPolicy {
    /// A preset's name or a file's path.
    pub name: String,
    pub policy: Policy,
}

impl NamedPolicy {
    pub fn load(name: &str) -> anyhow::Result<Self> {
        let read = || {
            let presets = quoted_list(PRESETS.map(|(name, _)| name));
            let bytes = std::fs::read(name).with_context(|| {
                format!("it is neither a file nor one of the presets {presets}")
            })?;
            anyhow::Ok(Policy::parse(
                &crate::intake::decode(&bytes, None).map_err(revisor_rules::Faults::from)?,
            )?)
        };
        let policy = Policy::preset(name)
            .map_or_else(read, Ok)
            .with_context(|| format!("policy {}", quoted(name)))?;
        Ok(Self { name: name.to_owned(), policy })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policies {
    default: NamedPolicy,
    /// By folded kb name.
    own: BTreeMap<String, NamedPolicy>,
    /// Why the last attempt to read them again failed.
    pub error: Option<String>,
}

impl Policies {
    pub fn load(config: &Config) -> anyhow::Result<Self> {
        let own = config.policies.iter().map(|(kb, name)| Ok((fold(kb), NamedPolicy::load(name)?)));
        Ok(Self {
            default: NamedPolicy::load(&config.policy)?,
            own: own.collect::<anyhow::Result<_>>()?,
            error: None,
        })
    }

    pub fn with_error(&self, error: String) -> Self {
        Self { error: Some(error), ..self.clone() }
    }

    pub fn of(&self, kb: &str) -> &NamedPolicy {
        self.own.get(&fold(kb)).unwrap_or(&self.default)
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let names = self.own.values().chain([&self.default]).map(|named| named.name.as_str());
        names
            .filter(|name| PRESETS.iter().all(|(preset, _)| preset != name))
            .map(|name| Path::new(name).to_owned())
    }
}
