//! The record of a kb that is overwritten as the kb moves on.

use std::collections::BTreeMap;

use revisor_policies::Ledger;
use serde::{Deserialize, Serialize};

use super::StoredTrigger;
use crate::model::Version;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head {
    pub version: Version,
    pub weak: u64,
    pub strong: BTreeMap<StoredTrigger, u64>,
    /// The number of the last change that was held.
    pub last_held: u64,
    /// The last version that an import found equal to its folder, and so left as it was.
    #[serde(default)]
    pub confirmed: Version,
    /// The versions that have renamed something, so that a diff need not search the log.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renaming: Vec<Version>,
    pub ledger: Ledger,
}
