//! The commands that test a kb, in a daemon or straight from its files.

use std::path::Path;

use revisor_rules::induce::Effort;
use revisor_rules::plan::Planner;
use revisor_rules::quality::{self, Check, Comparison};
use revisor_rules::{Schema, cell};

use super::Done;
use super::args::{Common, EvaluateArgs, Subject};
use super::client::Route;
use super::input::{load, schema_of, upload, zipped};
use crate::api::{EvaluateParams, Evaluation, Lint, Problem, Review, ReviewParams};
use crate::config::Sources;
use crate::intake::{Reader, intent};
use crate::model::Version;
use crate::reviser::Snapshot;

impl Subject {
    /// No kb has a slash in its name. A bare name is a path only if no daemon was asked for.
    pub fn path(&self, common: &Common) -> Option<&Path> {
        let path = Path::new(&self.kb);
        let is_path = self.kb.contains('/')
            || self.kb.starts_with('.')
            || path.exists() && (path.is_file() || common.client().is_err());
        is_path.then_some(path)
    }

    pub fn offline(&self, common: &Common) -> anyhow::Result<Option<Snapshot>> {
        let Some(path) = self.path(common) else { return Ok(None) };
        let state = load(path, &self.dialect, Effort::Default.into())?;
        Ok(Some(
            Snapshot::new(Version(0), state, &mut Planner::new(Sources::limits()?.kb.plan_nodes))
                .map_err(Problem::from)?,
        ))
    }
}

pub fn evaluate(
    common: &Common,
    EvaluateArgs { subject, cases, expect, reference, limit }: &EvaluateArgs,
) -> Done {
    let offline = subject.offline(common)?;
    let dialect = &subject.dialect;
    if let Some(path) = reference {
        let comparison: Comparison = match offline {
            Some(snapshot) => {
                quality::compare(&snapshot.kb, &load(path, dialect, Effort::Fast.into())?.kb)
            }
            None => common.client()?.call(
                "POST",
                Route::of(&subject.kb, "comparison").with(dialect),
                &zipped(path)?,
            )?,
        };
        return common.show(&comparison);
    }
    let cases = cases.as_deref().map(upload).transpose()?;
    let most = limit.unwrap_or(if common.json { 1000 } else { 20 });
    let route = |file| {
        Route::of(&subject.kb, "evaluation").with(&EvaluateParams {
            expect: *expect,
            limit: Some(most),
            file,
        })
    };
    let evaluation: Evaluation = match (offline, cases) {
        (None, None) => common.client()?.get(route(None))?,
        (None, Some((name, bytes))) => {
            common.client()?.call("POST", route(name).with(dialect), &bytes)?
        }
        (Some(snapshot), cases) => {
            let limits = Sources::limits()?;
            let reader = Reader::new(dialect, &limits, &snapshot.kb);
            let read = |(name, bytes): (Option<String>, Vec<u8>)| {
                reader.cases(name.as_deref(), &bytes, *expect)
            };
            snapshot.evaluate(
                cases.map(read).transpose().map_err(Problem::from)?,
                most,
                &limits.kb,
            )?
        }
    };
    common.show(&evaluation)
}

pub fn lint(common: &Common, subject: &Subject, allowed: &[Check]) -> Done {
    let mut lint: Lint = match subject.offline(common)? {
        Some(snapshot) => snapshot.lint(),
        None => common.client()?.get(Route::of(&subject.kb, "lint"))?,
    };
    lint.findings.retain(|finding| !allowed.contains(&finding.code));
    common.show(&lint)
}

pub fn review(
    common: &Common,
    subject: &Subject,
    table: Option<String>,
    limit: usize,
    out: Option<&Path>,
) -> Done {
    let offline = subject.offline(common)?;
    let review: Review = match &offline {
        Some(snapshot) => snapshot.review(table.as_deref(), limit)?,
        None => common.client()?.get(
            Route::of(&subject.kb, "review").with(&ReviewParams { table, limit: Some(limit) }),
        )?,
    };
    if let Some(dir) = out {
        let schema = match offline {
            Some(snapshot) => snapshot.kb.schema().clone(),
            None => schema_of(&common.client()?, &subject.kb)?,
        };
        write_proposals(&review, &schema, dir)?;
        super::print::remark(format_args!(
            "Wrote the proposals to {}. Nothing was applied.",
            dir.display()
        ));
    }
    common.show(&review)
}

/// A folder for each table, laid out as in a kb's inbox.
fn write_proposals(review: &Review, schema: &Schema, dir: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        crate::host::files::is_vacant(dir),
        "{} is not empty, and may hold proposals that somebody has edited",
        dir.display()
    );
    std::fs::create_dir_all(dir)?;
    for table in &review.tables {
        let folder = dir.join(&*crate::model::Name::new(&table.name).map_err(Problem::from)?);
        let corrections = table.suspects.iter().filter(|suspect| suspect.correction_is_absent);
        let files: [(_, Vec<&Vec<String>>); 3] = [
            ("corrections.csv", corrections.map(|suspect| &suspect.correction).collect()),
            ("omissions.csv", table.omissions.iter().map(|omission| &omission.row).collect()),
            ("suspects.withdraw.csv", table.suspects.iter().map(|suspect| &suspect.row).collect()),
        ];
        for (name, rows) in files.iter().filter(|(_, rows)| !rows.is_empty()) {
            std::fs::create_dir_all(&folder)?;
            let rows: Vec<_> = rows.iter().map(|row| super::print::cells(*row)).collect();
            let has_settings =
                schema.files_named(&[name, &intent::without_action(name)]).next().is_some();
            std::fs::write(
                folder.join(if has_settings { intent::as_plain(name) } else { (*name).to_owned() }),
                cell::to_csv(table.columns.iter().map(String::as_str), &rows),
            )?;
        }
    }
    Ok(())
}
