//! How a change is to be handled, and where it comes from.

use crate::api::{Caution, Code, Origin, Outcome, Problem};
use crate::model::{Name, Version};
use crate::store::Batch;
use crate::store::format::Handled;

/// The inbox file that brings a change. It is remembered in the same commit.
pub struct InboxFile {
    /// As its folder spells it.
    pub kb: Name,
    pub path: String,
    pub handled: Handled,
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
    pub file: Option<InboxFile>,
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
        if let Some(InboxFile { kb, path, handled }) = &self.file {
            batch.put_handled(kb, path, &Handled { note: Some(outcome.into()), ..handled.clone() });
        }
        batch
    }
}
