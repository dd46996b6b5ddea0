//! The versions of a kb up to the one that is served.

mod provenance;

use std::ops::RangeInclusive;
use std::sync::Arc;

use revisor_rules::{Edit, Kb, Rename, diff};
use serde_json::value::RawValue;

use super::services::Services;
use super::snapshot::Snapshot;
use crate::api::{Code, Count, Diff, Problem, VersionRecord};
use crate::model::{Name, State, Version};
use crate::store::format::ChangeEntry;

pub struct KbHistory<'a> {
    pub services: &'a Services,
    pub kb: &'a Name,
    pub latest: Arc<Snapshot>,
}

/// What a version did to what is legal.
pub struct PastChange {
    pub record: VersionRecord,
    pub edits: Vec<Edit>,
    pub sets_gold: bool,
}

impl KbHistory<'_> {
    /// The state of any version, from memory if it is the latest.
    pub fn state_at(&self, version: Version) -> Result<State, Problem> {
        let latest = self.latest.version;
        if version == latest {
            return Ok(self.latest.state());
        }
        if version.0 == 0 || version > latest {
            let detail =
                format!("kb `{}` has the versions 1 to {latest}, and not {version}", self.kb);
            return Err(Code::UnknownVersion.because(detail));
        }
        Ok(self.services.store.load(self.kb, version)?.0)
    }

    /// The same, with version 0 as the kb before anything was in it.
    pub fn state_from_zero(&self, version: Version) -> Result<State, Problem> {
        if version == Version(0) { Ok(State::default()) } else { self.state_at(version) }
    }

    /// The newest versions up to `last`, the newest first.
    pub fn versions(
        &self,
        last: Version,
        most: usize,
    ) -> impl Iterator<Item = Result<VersionRecord, Problem>> {
        let first = last.0.saturating_sub(most as u64) + 1;
        self.services.store.summaries(self.kb, first..=last.0).map(|summary| Ok(summary?.into()))
    }

    /// The same as they are stored, with their content.
    pub fn entries(&self, last: Version, most: usize) -> Result<Vec<Box<RawValue>>, Problem> {
        Ok(self.services.store.entries(self.kb, last, most)?)
    }

    /// The newest first.
    pub fn changes(
        &self,
        versions: RangeInclusive<u64>,
    ) -> impl Iterator<Item = Result<PastChange, Problem>> {
        self.services.store.changes(self.kb, versions).map(|entry| {
            let ChangeEntry { record, content, .. } = entry?;
            Ok(PastChange {
                record: record.into(),
                edits: content.edits,
                sets_gold: content.gold.is_some(),
            })
        })
    }

    /// The kb that a change was applied to, if its edits alone do not tell what it changed.
    pub fn kb_before(&self, change: &PastChange) -> Result<Option<Kb>, Problem> {
        let restates = |edit: &Edit| matches!(edit, Edit::Define(_) | Edit::Declare(_));
        let before = || Ok(self.state_from_zero(Version(change.record.version.0 - 1))?.kb);
        change.edits.iter().any(restates).then(before).transpose()
    }

    /// Those that lead from the names of one version to those of another, which may be the earlier.
    pub fn renames(&self, from: Version, to: Version) -> Result<Vec<Rename>, Problem> {
        let is_between = |version: &&Version| from.min(to) < **version && **version <= from.max(to);
        let mut renames = Vec::new();
        for version in self.latest.renaming.iter().filter(is_between) {
            for record in self.versions(*version, 1) {
                // A rollback undoes renames by others. Unless those cancel, each further one would double them.
                for rename in record?.renamed {
                    if renames.pop_if(|last: &mut Rename| last.inverse() == rename).is_none() {
                        renames.push(rename);
                    }
                }
            }
        }
        Ok(if from <= to { renames } else { renames.iter().rev().map(Rename::inverse).collect() })
    }

    /// Version 0 is the kb before anything was in it.
    pub fn diff(&self, from: Version, to: Version) -> Result<Diff, Problem> {
        let (old, new) = rayon::join(|| self.state_from_zero(from), || self.state_from_zero(to));
        let mut old = old?;
        let new = new?;
        let renamed = old.rename(self.renames(from, to)?);
        let diff = diff::Diff::between(&old.kb, &new.kb, self.services.config.limits.kb);
        Ok(Diff {
            from,
            to,
            held: None,
            renamed,
            attributes_added: if from == Version(0) { Vec::new() } else { diff.attributes_added },
            attributes_removed: diff.attributes_removed,
            gained: diff.gained.map(Count),
            lost: diff.lost.map(Count),
            schema_changed: diff.schema_changed,
            settings_changed: diff.settings_changed,
            files_changed: diff.files_changed,
            reordered: diff.reordered,
            gold_changed: !old.gold.has_cases_of(&new.gold),
            constraints: diff.constraints,
            background: diff.background,
            tables: diff.tables.into_iter().map(Into::into).collect(),
        })
    }
}
