//! A change as it is asked for.

use revisor_rules::{Action, Schema, Sheet};
use serde::{Deserialize, Serialize};

use crate::api::{Cause, Origin, Outcome, Problem, Version};
use crate::intake::folder::Product;
use crate::name::Name;
use crate::store::{Batch, Key};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Examples {
        table: Option<Name>,
        action: Action,
        sheet: Sheet,
    },
    Import(Product),
    Schema(Schema),
    Gold(Sheet),
    /// One table, or all.
    Remove(Option<Name>),
    Rollback(Version),
}

impl Change {
    pub(super) fn cause(&self) -> Cause {
        match self {
            Self::Examples { action: Action::Add, .. } => Cause::Add,
            Self::Examples { action: Action::Withdraw, .. } => Cause::Withdraw,
            Self::Examples { action: Action::Replace, .. } => Cause::Replace,
            Self::Import(_) => Cause::Import,
            Self::Schema(_) => Cause::Schema,
            Self::Gold(_) => Cause::Gold,
            Self::Remove(_) => Cause::Remove,
            Self::Rollback(_) => Cause::Rollback,
        }
    }
}

/// What became of an inbox file. It is committed with the file's change, so that a kill before the
/// file is moved cannot apply it twice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handled {
    pub stamp: crate::inbox::Stamp,
    pub hash: Option<String>,
    /// Whether the file cannot be moved, and is therefore known by its content.
    pub stays: bool,
    pub outcome: Option<Result<Outcome, Problem>>,
}

pub struct Request {
    pub origin: Origin,
    pub force: bool,
    pub dry_run: bool,
    pub file: Option<(Key, Handled)>,
    /// For the receipt.
    pub note: Option<String>,
}

impl From<Origin> for Request {
    fn from(origin: Origin) -> Self {
        Self { origin, force: false, dry_run: false, file: None, note: None }
    }
}

impl Request {
    /// A batch that holds what has to be committed whatever the outcome is.
    pub(super) fn batch(&self, outcome: &Outcome) -> Batch {
        let mut batch = Batch::default();
        if let Some((key, handled)) = &self.file {
            batch.put(
                key.clone(),
                &Handled { outcome: Some(Ok(outcome.clone())), ..handled.clone() },
            );
        }
        batch
    }
}
