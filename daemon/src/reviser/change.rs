//! A change as it is asked for.

use revisor_rules::Action;
use serde::{Deserialize, Serialize};

use crate::api::{Cause, Caution, Code, Origin, Outcome, Problem};
use crate::model::{Change, Version};
use crate::store::{Batch, Key};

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

/// The versions to which a change may be applied.
#[derive(Clone, Debug, PartialEq)]
pub enum Precondition {
    None,
    /// Any, as long as the kb exists.
    Exists,
    OneOf(Vec<Version>),
}

impl Precondition {
    pub(super) fn check(&self, current: Version) -> Result<(), Problem> {
        let holds = match self {
            Self::None => true,
            Self::Exists => current > Version(0),
            Self::OneOf(versions) => versions.contains(&current),
        };
        if holds {
            return Ok(());
        }
        Err(Code::WrongVersion.because(format!(
"the kb is at version {current}, which is not the one that the change is for; look at what has changed, and send it again"
)))
    }
}

pub struct Request {
    pub origin: Origin,
    pub caution: Caution,
    pub precondition: Precondition,
    pub file: Option<(Key, Handled)>,
    /// For the receipt.
    pub note: Option<String>,
}

impl From<Origin> for Request {
    fn from(origin: Origin) -> Self {
        Self {
            origin,
            caution: Caution::default(),
            precondition: Precondition::None,
            file: None,
            note: None,
        }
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
