//! The commands that change a kb.

use std::path::Path;

use anyhow::Context;

use revisor_rules::features::FeatureModel;
use revisor_rules::induce::Effort;
use revisor_rules::{Action, Formula, cell};

use super::Done;
use super::args::{Common, Examples, Terms, choice};
use super::client::{Client, Route};
use super::input::{sending_limits, upload, zipped};
use super::print;
use super::progress::with_progress;
use crate::api::{
    Amendment, Dialect, ExamplesParams, FileParams, GeneralizeParams, Generalized, GoldAnswer,
    LogParams, Outcome, Problem, RemoveParams, Rollback, Stage, Status, StrongParams,
    VersionRecord, Versions,
};
use crate::intake::bundle::Bundle;
use crate::intake::{is_taxonomy, parse_schema, read_schema};
use crate::model::Target;
use crate::model::{Name, Version};

impl Terms {
    fn route(&self, kb: &str, path: &str, file: Option<String>) -> Route {
        Route::of(kb, path)
            .with(&self.caution)
            .with(&FileParams { file })
            .if_version(self.if_version)
    }

    fn send(&self, common: &Common, kb: &str, method: &str, route: Route, body: &[u8]) -> Done {
        self.show(common, kb, &common.client()?.call(method, route, body)?)
    }

    pub fn post(
        &self,
        common: &Common,
        kb: &str,
        path: &str,
        body: &impl serde::Serialize,
    ) -> Done {
        self.send(common, kb, "POST", self.route(kb, path, None), &serde_json::to_vec(body)?)
    }

    /// A change that is held because it was staged has done what was asked.
    fn show(&self, common: &Common, kb: &str, outcome: &Outcome) -> Done {
        let is_applied = common.show(outcome)?;
        if let Outcome::Held(change) = outcome {
            hint_at_approval(common, kb, change.held)?;
        }
        Ok(is_applied || self.caution.stage)
    }
}

fn hint_at_approval(common: &Common, kb: &str, id: u64) -> Done {
    let kb = shlex::try_quote(kb)?;
    let hint = format!(
        "Nothing is applied until `revisor approve {kb} {id}`; `revisor reject {kb} {id}` drops it.\n"
    );
    print::bytes(if common.json { &[] } else { hint.as_bytes() })
}

pub fn examples(
    common: &Common,
    action: Action,
    Examples { kb, file, table, terms, dialect }: Examples,
) -> Done {
    let (name, bytes) = upload(&file)?;
    let params = ExamplesParams { table, action: Some(action) };
    let route = terms.route(&kb, "examples", name).with(&params).with(&dialect);
    terms.send(common, &kb, "POST", route, &bytes)
}

/// `rows` is a file, or the cells of one row.
pub fn forbid(
    common: &Common,
    kb: Name,
    rows: &[String],
    table: Option<Target>,
    terms: Terms,
    dialect: Dialect,
) -> Done {
    if let [file] = rows
        && (!file.contains('=') || Path::new(file).is_file())
    {
        return examples(
            common,
            Action::Forbid,
            Examples { kb, file: file.into(), table, terms, dialect },
        );
    }
    let pairs: Result<Vec<_>, _> = rows.iter().map(|pair| choice(pair)).collect();
    let (names, cells): (Vec<String>, Vec<String>) =
        pairs.map_err(anyhow::Error::msg)?.into_iter().unzip();
    let twice = names.iter().enumerate().find(|(place, name)| names[..*place].contains(name));
    if let Some((_, name)) = twice {
        anyhow::bail!(
            "{} is given twice; for several values write `{name}=a|b`",
            revisor_rules::quote::quoted(name)
        );
    }
    let file = cell::to_csv(names.iter().map(String::as_str), &[cells]);
    let params = ExamplesParams { table, action: Some(Action::Forbid) };
    let dialect = Dialect {
        header_row: Some(1),
        separator: Some(",".into()),
        plain: true,
        ..Dialect::default()
    };
    terms.send(
        common,
        &kb,
        "POST",
        terms.route(&kb, "examples", None).with(&params).with(&dialect),
        &file,
    )
}

pub fn apply(common: &Common, kb: &str, dir: &Path, terms: &Terms, dialect: &Dialect) -> Done {
    if dir.is_file() && FeatureModel::is_file(&dir.to_string_lossy()) {
        return terms.send(
            common,
            kb,
            "POST",
            terms.route(kb, "apply", folder_name(dir)?).with(dialect),
            &zipped(dir)?,
        );
    }
    let is_zip = dir.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip"));
    anyhow::ensure!(
        is_zip || !dir.is_file(),
        "{} is neither a folder nor a zip; send one file with `revisor add`",
        dir.display()
    );
    let (name, zip) = if dir.is_file() {
        upload(dir)?
    } else {
        (folder_name(dir)?, Bundle::open(dir, &sending_limits())?.to_zip()?)
    };
    terms.send(common, kb, "POST", terms.route(kb, "apply", name).with(dialect), &zip)
}

pub fn generalize(
    common: &Common,
    kb: &str,
    cases: Option<&Path>,
    top: Option<usize>,
    terms: &Terms,
    dialect: &Dialect,
) -> Done {
    let (name, bytes) = cases.map(upload).transpose()?.unwrap_or_default();
    let route = terms.route(kb, "generalize", name).with(&GeneralizeParams { top }).with(dialect);
    let generalized: Generalized = common.client()?.call("POST", route, &bytes)?;
    common.show(&generalized)?;
    generalized.held.map_or(Ok(true), |id| hint_at_approval(common, kb, id))
}

fn folder_name(dir: &Path) -> anyhow::Result<Option<String>> {
    let path = dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))?;
    Ok(path.file_name().map(|name| name.to_string_lossy().into_owned()))
}

pub fn import(common: &Common, kb: &str, dir: &Path, terms: &Terms, dialect: &Dialect) -> Done {
    let zip = zipped(dir)?;
    let name = folder_name(dir)?;
    terms.send(common, kb, "POST", terms.route(kb, "import", name).with(dialect), &zip)
}

pub fn schema(common: &Common, kb: &str, file: Option<&Path>, terms: &Terms) -> Done {
    let Some((name, bytes)) = file.map(upload).transpose()? else {
        return print::bytes(&common.client()?.bytes("GET", Route::of(kb, "schema"), &[])?);
    };
    let bytes = file.map_or(Ok(None), |file| with_taxonomies(file, &bytes))?.unwrap_or(bytes);
    terms.send(common, kb, "PUT", terms.route(kb, "schema", name), &bytes)
}

/// A schema with what its taxonomies say written into it, if it names any. They lie beside it.
fn with_taxonomies(file: &Path, bytes: &[u8]) -> anyhow::Result<Option<Vec<u8>>> {
    // The daemon tells what is wrong with one that cannot be read.
    let Ok(schema) = parse_schema(bytes) else { return Ok(None) };
    let names =
        schema.attributes.values().filter_map(|declaration| declaration.taxonomy.as_deref());
    let names = names.filter(|name| is_taxonomy(name) && !name.contains('/'));
    let files: Vec<_> =
        names.map(|name| upload(&file.with_file_name(name))).collect::<Result<_, _>>()?;
    if files.is_empty() {
        return Ok(None);
    }
    let content = |name: &str| {
        files
            .iter()
            .find(|(own, _)| own.as_deref() == Some(name))
            .map(|(_, bytes)| bytes.as_slice())
    };
    Ok(Some(toml::to_string(&read_schema(bytes, content).map_err(Problem::from)?)?.into()))
}

pub fn constraints(common: &Common, kb: &str, file: Option<&Path>, terms: &Terms) -> Done {
    let Some((name, bytes)) = file.map(upload).transpose()? else {
        return print::bytes(&common.client()?.bytes("GET", Route::of(kb, "constraints"), &[])?);
    };
    terms.send(common, kb, "PUT", terms.route(kb, "constraints", name), &bytes)
}

/// With no formula, the constraint is dropped.
pub fn constrain(
    common: &Common,
    kb: &str,
    name: String,
    formula: Option<String>,
    message: Option<String>,
    terms: &Terms,
) -> Done {
    let mut amendment = Amendment::default();
    match formula {
        Some(text) => {
            _ = amendment
                .set
                .insert(name, Formula { message: message.map(Into::into), ..Formula::new(text) })
        }
        None => amendment.drop.push(name),
    }
    terms.post(common, kb, "constrain", &amendment)
}

pub fn remove(common: &Common, kb: &str, table: Option<Target>, terms: &Terms) -> Done {
    terms.send(common, kb, "DELETE", terms.route(kb, "", None).with(&RemoveParams { table }), &[])
}

pub fn gold(
    common: &Common,
    kb: &str,
    file: Option<&Path>,
    terms: &Terms,
    dialect: &Dialect,
) -> Done {
    let client = common.client()?;
    let Some((name, bytes)) = file.map(upload).transpose()? else {
        return print::bytes(&client.bytes("GET", Route::of(kb, "gold"), &[])?);
    };
    // The standard is stored whether or not the kb meets it.
    match client.call("PUT", terms.route(kb, "gold", name).with(dialect), &bytes)? {
        GoldAnswer::Scored(mut evaluation) => {
            evaluation.report.wrong.truncate(if common.json { usize::MAX } else { 20 });
            common.show(&*evaluation).map(|_| true)
        }
        GoldAnswer::Other(outcome) => terms.show(common, kb, &outcome),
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

pub fn rollback(common: &Common, kb: &str, version: Version, terms: &Terms) -> Done {
    let client = common.client()?;
    let route = terms.route(kb, "rollback", None);
    if terms.caution.dry_run || terms.caution.stage {
        return terms.show(common, kb, &client.post(route, &Rollback { version })?);
    }
    let roll_back = || client.post(route, &Rollback { version });
    tell_version(common, &client, kb, roll_back, |record| record.restored == Some(version))
}

pub fn approve(common: &Common, kb: &str, id: u64, if_version: Option<u64>) -> Done {
    let client = common.client()?;
    let route = Route::of(kb, &format!("held/{id}/approve")).if_version(if_version);
    let approve = || client.call("POST", route, &[]);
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
    let known = client.get::<Status>(Route::of(kb, ""))?.version;
    let status = act()?;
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
