//! Why a request was not carried out.

use revisor_rules::{Fault, Faults, InductionError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    UnknownKb,
    UnknownVersion,
    MethodNotAllowed,
    TooSlow,
    /// A held `replace` would now undo later changes.
    Stale,
    /// A held change has gained a reason to wait. Approving it again applies it.
    NewReason,
    Cancelled,
    /// The kb is not at the version that `If-Match` names.
    WrongVersion,
    TooLarge,
    /// A file, schema or folder that cannot be applied.
    InvalidInput,
    InvalidQuery,
    OverBudget,
    Busy,
    /// Induced rules failed one of their two checks.
    CheckFailed,
    Internal,
    NotReady,
    StoreFailed,
    Damaged,
}

impl Code {
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound | Self::UnknownKb | Self::UnknownVersion => 404,
            Self::MethodNotAllowed => 405,
            Self::TooSlow => 408,
            Self::Stale | Self::NewReason | Self::Cancelled => 409,
            Self::WrongVersion => 412,
            Self::TooLarge => 413,
            Self::InvalidInput | Self::InvalidQuery | Self::OverBudget => 422,
            Self::Busy => 429,
            Self::CheckFailed | Self::Internal => 500,
            Self::NotReady | Self::StoreFailed | Self::Damaged => 503,
        }
    }

    /// Whether it is the answer to what was sent, so that sending it again would not help.
    pub fn is_refusal(self) -> bool {
        matches!(
            self,
            Self::InvalidInput
                | Self::OverBudget
                | Self::TooLarge
                | Self::Stale
                | Self::NewReason
                | Self::WrongVersion
        )
    }

    pub fn for_faults(self, faults: Faults) -> Problem {
        Problem { faults: faults.clone(), ..self.because(faults) }
    }

    pub fn because(self, detail: impl ToString) -> Problem {
        Problem {
            status: self.status(),
            code: self,
            detail: detail.to_string(),
            faults: Faults::default(),
        }
    }
}

/// The body of every error, as `application/problem+json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: u16,
    pub code: Code,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Faults::is_empty")]
    pub faults: Faults,
}

impl From<Faults> for Problem {
    fn from(faults: Faults) -> Self {
        Code::InvalidInput.for_faults(faults)
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Faults::from(fault).into()
    }
}

impl From<revisor_rules::plan::OverBudget> for Problem {
    fn from(error: revisor_rules::plan::OverBudget) -> Self {
        Code::OverBudget.because(format!(
            "{error}; split the product into kbs, or raise `limits.kb.plan_nodes`"
        ))
    }
}

impl From<InductionError> for Problem {
    fn from(error: InductionError) -> Self {
        match error {
            InductionError::Cancelled => Code::Cancelled.because("the induction was cancelled"),
            InductionError::Refused(faults) => faults.into(),
            InductionError::Inexact { .. } => Code::CheckFailed.because(error),
        }
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Self {
        Code::Internal.because(error)
    }
}

pub fn invalid_query(fault: Fault) -> Problem {
    Code::InvalidQuery.because(fault)
}
