//! Translates between the store's types and those of the daemon, so that either can change alone.

mod hold;
mod summary;

pub use self::hold::Hold;
use crate::api::{Code, Outcome, Problem, Verdict};
use crate::store::format::Note;
use crate::store::{Audit, StoreError};

/// Converts both ways between two enums that have these variants.
macro_rules! same_variants {
    ($one:ty, $other:ty: $($variant:ident),+) => {
        same_variants!($one => $other: $($variant),+);
        same_variants!($other => $one: $($variant),+);
    };
    ($from:ty => $to:ty: $($variant:ident),+) => {
        impl From<$from> for $to {
            fn from(from: $from) -> Self {
                type Other = $from;
                match from {
                    $(Other::$variant => Self::$variant,)+
                }
            }
        }
    };
}
use same_variants;

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::Damaged(_)) { Code::Damaged } else { Code::StoreFailed }
            .because(error)
    }
}

impl From<Audit> for Verdict {
    fn from(Audit { kbs, versions, records, damage }: Audit) -> Self {
        Self { kbs, versions, records, damage: damage.into_iter().collect() }
    }
}

impl From<&Outcome> for Note {
    fn from(outcome: &Outcome) -> Self {
        Self::Receipt(serde_json::to_string_pretty(outcome).expect("it has only text keys"))
    }
}

impl From<&Problem> for Note {
    fn from(problem: &Problem) -> Self {
        Self::Reason(problem.detail.clone())
    }
}
