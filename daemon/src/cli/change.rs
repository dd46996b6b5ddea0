//! The commands that change a kb.

use std::path::Path;

use revisor_rules::Action;
use revisor_rules::induce::Effort;
use serde::{Deserialize, Serialize};

use super::Done;
use super::args::{Caution, Common, Examples};
use super::client::{Client, Route};
use super::input::{upload, zipped};
use super::print;
use super::progress::with_progress;
use crate::api::{
    ChangeParams, Evaluation, LogParams, Outcome, Rollback, Stage, Status, StrongParams, Version,
    VersionRecord, Versions,
};
use crate::intake::Dialect;
use crate::name::Name;

impl Caution {
    fn params(&self, file: Option<String>) -> ChangeParams {
        ChangeParams { dry_run: self.dry_run, force: self.force, file, ..ChangeParams::default() }
    }
}

fn send(common: &Common, kb: &str, method: &str, route: Route, body: &[u8]) -> Done {
    show(common, kb, &common.client()?.call(method, route, body)?)
}

fn show(common: &Common, kb: &str, outcome: &Outcome) -> Done {
    let is_applied = common.show(outcome)?;
    if let (Outcome::Held(change), false) = (outcome, common.json) {
        let (kb, id) = (shlex::try_quote(kb)?, change.held);
        let hint = format!(
            "Nothing is applied until `revisor approve {kb} {id}`; `revisor reject {kb} {id}` drops it.\n"
        );
        print::bytes(hint.as_bytes())?;
    }
    Ok(is_applied)
}

pub fn examples(
    common: &Common,
    action: Action,
    Examples { kb, file, table, caution, dialect }: Examples,
) -> Done {
    let (name, bytes) = upload(&file)?;
    let params = ChangeParams { table, action: Some(action), ..caution.params(name) };
    send(common, &kb, "POST", Route::of(&kb, "examples").with(&params).with(&dialect), &bytes)
}

pub fn import(common: &Common, kb: &str, dir: &Path, caution: &Caution, dialect: &Dialect) -> Done {
    let zip = zipped(dir)?;
    let name = dir.canonicalize()?.file_name().map(|name| name.to_string_lossy().into_owned());
    send(
        common,
        kb,
        "POST",
        Route::of(kb, "import").with(&caution.params(name)).with(dialect),
        &zip,
    )
}

pub fn schema(common: &Common, kb: &str, file: Option<&Path>, caution: &Caution) -> Done {
    let Some((name, bytes)) = file.map(upload).transpose()? else {
        return print::bytes(&common.client()?.bytes("GET", Route::of(kb, "schema"), &[])?);
    };
    send(common, kb, "PUT", Route::of(kb, "schema").with(&caution.params(name)), &bytes)
}

pub fn remove(common: &Common, kb: &str, table: Option<Name>, caution: &Caution) -> Done {
    send(
        common,
        kb,
        "DELETE",
        Route::of(kb, "").with(&ChangeParams { table, ..caution.params(None) }),
        &[],
    )
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum GoldAnswer {
    Scored(Box<Evaluation>),
    Other(Outcome),
}

pub fn gold(common: &Common, kb: &str, file: &Path, dialect: &Dialect) -> Done {
    let (file, bytes) = upload(file)?;
    let route =
        Route::of(kb, "gold").with(&ChangeParams { file, ..ChangeParams::default() }).with(dialect);
    // The standard is stored whether or not the kb meets it.
    match common.client()?.call("PUT", route, &bytes)? {
        GoldAnswer::Scored(mut evaluation) => {
            evaluation.report.wrong.truncate(if common.json { usize::MAX } else { 20 });
            common.show(&*evaluation).map(|_| true)
        }
        GoldAnswer::Other(outcome) => show(common, kb, &outcome),
    }
}

pub fn strong_update(common: &Common, kb: &str, wait: bool, effort: Option<Effort>) -> Done {
    let client = common.client()?;
    let route = Route::of(kb, "strong-update").with(&StrongParams { wait: Some(wait), effort });
    let progress = || {
        let running = client.get::<Status>(Route::of(kb, "")).ok()?.running?;
        let stage = match running.stage {
            Stage::Inducing => "inducing",
            Stage::Checking => "checking in Scryer",
            Stage::Compiling => "compiling the plan",
        };
        Some((stage, running.progress))
    };
    let update = || with_progress(|| client.call("POST", route, &[]), progress);
    if !wait {
        return common.show(&print::Brief(update()?));
    }
    tell_version(common, &client, kb, update, |record| record.trigger.is_some())
}

pub fn rollback(common: &Common, kb: &str, version: Version) -> Done {
    let client = common.client()?;
    let roll_back = || client.post(Route::of(kb, "rollback"), &Rollback { version });
    tell_version(common, &client, kb, roll_back, |record| record.restored == Some(version))
}

pub fn approve(common: &Common, kb: &str, id: u64) -> Done {
    let client = common.client()?;
    let approve = || client.call("POST", Route::of(kb, &format!("held/{id}/approve")), &[]);
    tell_version(common, &client, kb, approve, |record| record.approved == Some(id))
}

/// These routes answer with a status, so the version that they made is looked up in the log.
fn tell_version(
    common: &Common,
    client: &Client,
    kb: &str,
    act: impl FnOnce() -> anyhow::Result<Status>,
    is_its_own: impl Fn(&VersionRecord) -> bool,
) -> Done {
    if common.json {
        return common.show(&print::Brief(act()?));
    }
    let (known, status) = (client.get::<Status>(Route::of(kb, ""))?.version, act()?);
    let params = LogParams {
        before: Some(status.version.0 + 1),
        limit: Some(status.version.0.saturating_sub(known.0).min(100) as usize),
    };
    let since: Versions = client.get(Route::of(kb, "versions").with(&params))?;
    match since.versions.iter().find(|record| is_its_own(record)) {
        Some(record) => common.show(record)?,
        None if status.version == known => {
            print::bytes(b"Nothing changes, since the kb has these rows already.\n")?
        }
        None => true,
    };
    common.show(&print::Brief(status))
}
