//! What is said of a version.

use revisor_policies::Trigger;
use revisor_rules::quality::Score;
use revisor_rules::{BackgroundChange, Fate};

use super::same_variants;
use crate::api::{
    Cause, ConstraintRecord, Count, Origin, Source, TableFigures, TableRecord, VersionRecord,
};
use crate::store::format::{
    StoredBackground, StoredCause, StoredCount, StoredFate, StoredFigures, StoredOrigin,
    StoredScore, StoredSource, StoredTable, StoredTrigger, Summary,
};

same_variants!(Cause, StoredCause: Add, Withdraw, Replace, Forbid, Apply, Generalize, AddValue, Rename, Revert, Import, Schema, Constraints, Gold, Remove, Rollback, StrongUpdate);
same_variants!(Source, StoredSource: Inbox, Http, Cli, Policy);
same_variants!(Fate, StoredFate: Created, Revised, Reordered, Reshaped, Removed);
same_variants!(Trigger, StoredTrigger: Degradation, Exceptions, Examples, PlanGrowth, MaxAge, NewValue, BreakEven, Operator);

impl From<Count> for StoredCount {
    fn from(count: Count) -> Self {
        Self(count.0)
    }
}

/// A `Count` is made from whatever a `BigUint` is.
impl From<StoredCount> for num_bigint::BigUint {
    fn from(count: StoredCount) -> Self {
        count.0
    }
}

impl From<VersionRecord> for Summary {
    fn from(from: VersionRecord) -> Self {
        Self {
            version: from.version,
            time: from.time,
            cause: from.cause.into(),
            origin: from.origin.into(),
            trigger: from.trigger.map(Into::into),
            seconds: from.seconds,
            restored: from.restored,
            reverted: from.reverted,
            renamed: from.renamed,
            approved: from.approved,
            variants: from.variants.into(),
            gained: from.gained.map(Into::into),
            lost: from.lost.map(Into::into),
            tables: from.tables.into_iter().map(Into::into).collect(),
            constraints: from.constraints.into_iter().map(Into::into).collect(),
            background: from.background.into_iter().map(Into::into).collect(),
            score: from.score.map(Into::into),
        }
    }
}

impl From<Summary> for VersionRecord {
    fn from(from: Summary) -> Self {
        Self {
            version: from.version,
            time: from.time,
            cause: from.cause.into(),
            origin: from.origin.into(),
            trigger: from.trigger.map(Into::into),
            seconds: from.seconds,
            restored: from.restored,
            reverted: from.reverted,
            renamed: from.renamed,
            approved: from.approved,
            variants: from.variants.into(),
            gained: from.gained.map(Into::into),
            lost: from.lost.map(Into::into),
            tables: from.tables.into_iter().map(Into::into).collect(),
            constraints: from.constraints.into_iter().map(Into::into).collect(),
            background: from.background.into_iter().map(Into::into).collect(),
            score: from.score.map(Into::into),
        }
    }
}

impl From<Origin> for StoredOrigin {
    fn from(from: Origin) -> Self {
        Self { source: from.source.into(), file: from.file, hash: from.hash }
    }
}

impl From<StoredOrigin> for Origin {
    fn from(from: StoredOrigin) -> Self {
        Self { source: from.source.into(), file: from.file, hash: from.hash }
    }
}

impl From<TableRecord> for StoredTable {
    fn from(from: TableRecord) -> Self {
        Self {
            name: from.name,
            kind: from.kind,
            fate: from.fate.into(),
            added: from.added.into(),
            withdrawn: from.withdrawn.into(),
            before: from.before.map(Into::into),
            after: from.after.map(Into::into),
        }
    }
}

impl From<StoredTable> for TableRecord {
    fn from(from: StoredTable) -> Self {
        Self {
            name: from.name,
            kind: from.kind,
            fate: from.fate.into(),
            added: from.added.into(),
            withdrawn: from.withdrawn.into(),
            before: from.before.map(Into::into),
            after: from.after.map(Into::into),
        }
    }
}

impl From<ConstraintRecord> for (String, StoredFate) {
    fn from(from: ConstraintRecord) -> Self {
        (from.name, from.fate.into())
    }
}

impl From<(String, StoredFate)> for ConstraintRecord {
    fn from((name, fate): (String, StoredFate)) -> Self {
        Self { name, fate: fate.into() }
    }
}

impl From<BackgroundChange> for StoredBackground {
    fn from(BackgroundChange { name, fate, added, withdrawn }: BackgroundChange) -> Self {
        Self { name, fate: fate.into(), added, withdrawn }
    }
}

impl From<StoredBackground> for BackgroundChange {
    fn from(StoredBackground { name, fate, added, withdrawn }: StoredBackground) -> Self {
        Self { name, fate: fate.into(), added, withdrawn }
    }
}

impl From<TableFigures> for StoredFigures {
    fn from(from: TableFigures) -> Self {
        Self {
            rows: from.rows.into(),
            rules: from.rules,
            exceptions: from.exceptions,
            cost: from.cost,
            baseline: from.baseline,
        }
    }
}

impl From<StoredFigures> for TableFigures {
    fn from(from: StoredFigures) -> Self {
        Self {
            rows: from.rows.into(),
            rules: from.rules,
            exceptions: from.exceptions,
            cost: from.cost,
            baseline: from.baseline,
        }
    }
}

impl From<Score> for StoredScore {
    fn from(from: Score) -> Self {
        Self {
            tp: from.tp,
            fp: from.fp,
            tn: from.tn,
            r#fn: from.r#fn,
            precision: from.precision,
            recall: from.recall,
            specificity: from.specificity,
            accuracy: from.accuracy,
            f1: from.f1,
            f2: from.f2,
            f0_5: from.f0_5,
        }
    }
}

impl From<StoredScore> for Score {
    fn from(from: StoredScore) -> Self {
        Self {
            tp: from.tp,
            fp: from.fp,
            tn: from.tn,
            r#fn: from.r#fn,
            precision: from.precision,
            recall: from.recall,
            specificity: from.specificity,
            accuracy: from.accuracy,
            f1: from.f1,
            f2: from.f2,
            f0_5: from.f0_5,
        }
    }
}
