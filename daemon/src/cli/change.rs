//! The commands that change a kb.

use std::path::Path;

use revisor_rules::Action;
use revisor_rules::induce::Effort;
use serde::{Deserialize, Serialize};

use super::Done;
use super::args::{Caution, Common, Examples};
use super::client::Route;
use super::input::{upload, zipped};
use super::print::{self, Show};
use super::progress::with_progress;
use crate::api::{
    ChangeParams, Evaluation, LogParams, Outcome, Stage, Status, StrongParams, Versions,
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
    let status: Status = with_progress(|| client.call("POST", route, &[]), progress)?;
    if wait && !common.json {
        let params = LogParams { before: Some(status.version.0 + 1), limit: Some(1) };
        let mut text = String::new();
        let last: Versions = client.get(Route::of(kb, "versions").with(&params))?;
        last.versions
            .iter()
            .filter(|record| record.trigger.is_some())
            .try_for_each(|record| record.show(&mut text))?;
        print::bytes(text.as_bytes())?;
    }
    common.show(&print::Brief(status))
}
