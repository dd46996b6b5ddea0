//! Everything that changes what is legal.

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use revisor_rules::Faults;
use utoipa_axum::routes;

use super::access::{Kb, KbName, Operator};
use super::params::{FileParams, HeldId, Params};
use super::{Answer, App, Routes, State, json};
use crate::api::{
    ChangeParams, Code, Evaluation, Held, HeldList, NoParams, Origin, Outcome, Problem, Receipt,
    Rollback, Source, Status,
};
use crate::intake::folder::Folder;
use crate::intake::{Dialect, Reader, read_schema};
use crate::name::Name;
use crate::reviser::{Change, Request};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(examples))
        .routes(routes!(import))
        .routes(routes!(declare))
        .routes(routes!(gold))
        .routes(routes!(remove))
        .routes(routes!(rollback))
        .routes(routes!(held))
        .routes(routes!(approve))
        .routes(routes!(reject))
}

fn answer(outcome: &Outcome) -> Answer {
    let status =
        if matches!(outcome, Outcome::Held(_)) { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, json(outcome)?).into_response())
}

impl ChangeParams {
    fn request(&self, origin: Origin) -> Request {
        Request { force: self.force, dry_run: self.dry_run, ..origin.into() }
    }

    /// Passing over them would do more than the caller has asked for.
    fn for_whole_kb(self) -> Result<Self, Problem> {
        match (&self.table, self.action) {
            (None, None) => Ok(self),
            _ => Err(Code::BadRequest.because("this route takes neither `table` nor `action`")),
        }
    }
}

impl App {
    async fn submit(
        &self,
        (source, kb): (Source, Name),
        (params, dialect): (ChangeParams, Dialect),
        body: Body,
        read: impl FnOnce(Reader, ChangeParams, &[u8]) -> Result<Change, Faults> + Send + 'static,
    ) -> Result<Outcome, Problem> {
        if params.file.as_ref().is_some_and(|name| name.len() > 255) {
            return Err(Code::BadRequest.because("`file` is over the limit of 255 bytes"));
        }
        let (name, kbs, body) = (kb.clone(), self.kbs.clone(), self.read_file(body).await?);
        let submit = move || {
            let request = params.request(Origin::of(source, params.file.clone(), &body));
            kbs.submit(&kb, &dialect, request, |reader| read(reader, params, &body))
        };
        self.writes.run_for(&name, submit).await
    }
}

/// Adds or withdraws the rows of a table file, or makes the table equal to it.
#[utoipa::path(post, path = "/v1/kbs/{kb}/examples", tag = "changes", security(("token" = [])), params(ChangeParams, Dialect),
    request_body(content = String, content_type = "text/csv", description = "CSV, TSV, xlsx, ods, JSON or JSON Lines"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn examples(
    app: State,
    Operator(source): Operator,
    KbName(kb): KbName,
    FileParams(params, dialect): FileParams<ChangeParams>,
    body: Body,
) -> Answer {
    let read = |reader: Reader, params: ChangeParams, bytes: &[u8]| {
        let sheet = reader.read(params.file.as_deref(), bytes)?;
        Ok(Change::Examples {
            table: params.table,
            action: params.action.unwrap_or_default(),
            sheet,
        })
    };
    answer(&app.submit((source, kb), (params, dialect), body, read).await?)
}

/// Makes the kb equal to a folder, in one version.
#[utoipa::path(post, path = "/v1/kbs/{kb}/import", tag = "changes", security(("token" = [])), params(ChangeParams, Dialect),
    request_body(content = String, content_type = "application/zip", description = "A table for each file, and perhaps schema.toml and gold.csv"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn import(
    app: State,
    Operator(source): Operator,
    KbName(kb): KbName,
    FileParams(params, dialect): FileParams<ChangeParams>,
    body: Body,
) -> Answer {
    let read = |reader: Reader, _, bytes: &[u8]| {
        Folder::from_zip(bytes, reader.limits)?.read(reader).map(Change::Import)
    };
    answer(&app.submit((source, kb), (params.for_whole_kb()?, dialect), body, read).await?)
}

/// Replaces the schema, and keeps the tables.
#[utoipa::path(put, path = "/v1/kbs/{kb}/schema", tag = "changes", security(("token" = [])), params(ChangeParams),
    request_body(content = String, content_type = "application/toml"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn declare(
    app: State,
    Operator(source): Operator,
    KbName(kb): KbName,
    Params(params): Params<ChangeParams>,
    body: Body,
) -> Answer {
    let read = |_: Reader, _, bytes: &[u8]| read_schema(bytes).map(Change::Schema);
    answer(
        &app.submit((source, kb), (params.for_whole_kb()?, Dialect::default()), body, read).await?,
    )
}

/// Replaces the gold standard. A file without cases would remove it, and is held.
#[utoipa::path(put, path = "/v1/kbs/{kb}/gold", tag = "changes", security(("token" = [])), params(ChangeParams, Dialect),
    request_body(content = String, content_type = "text/csv", description = "A table file whose column `expected` is `legal` or `illegal`"),
    responses((status = 200, description = "How the kb does on it", body = Evaluation)))]
async fn gold(
    app: State,
    Operator(source): Operator,
    Kb(kb): Kb,
    FileParams(params, dialect): FileParams<ChangeParams>,
    body: Body,
) -> Answer {
    let read = |reader: Reader, params: ChangeParams, bytes: &[u8]| {
        reader.read(params.file.as_deref(), bytes).map(Change::Gold)
    };
    let is_dry = params.dry_run;
    let outcome = app
        .submit((source, kb.name.clone()), (params.for_whole_kb()?, dialect), body, read)
        .await?;
    let (snapshot, limits) = (kb.snapshot(), app.limits().kb);
    if is_dry || matches!(outcome, Outcome::Held(_)) || snapshot.verdicts.is_none() {
        return answer(&outcome);
    }
    app.writes
        .run_for(&kb.name.clone(), move || json(&snapshot.evaluate(None, 1000, &limits)?))
        .await
}

/// Retires the kb, or one table. It is a version, and can be rolled back.
#[utoipa::path(delete, path = "/v1/kbs/{kb}", tag = "changes", security(("token" = [])), params(ChangeParams),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn remove(
    app: State,
    Operator(source): Operator,
    Kb(kb): Kb,
    uri: axum::http::Uri,
    Params(params): Params<ChangeParams>,
) -> Answer {
    if params.action.is_some() {
        return Err(
            Code::BadRequest.because("this route takes no `action`; withdraw rows by `examples`")
        );
    }
    // A script whose variable is empty must not retire the whole kb.
    if params.table.is_none() && uri.query().is_some_and(|query| query.contains("table=")) {
        return Err(
            Code::BadRequest.because("`table` is empty; leave it out to retire the whole kb")
        );
    }
    app.writes
        .run_for(&kb.name.clone(), move || {
            answer(
                &kb.submit(Change::Remove(params.table.clone()), &params.request(source.into()))?,
            )
        })
        .await
}

/// Makes a new version with the rows, the schema and the gold standard of an old one.
#[utoipa::path(post, path = "/v1/kbs/{kb}/rollback", tag = "changes", security(("token" = [])), request_body = Rollback,
    responses((status = 200, description = "The new status", body = Status)))]
async fn rollback(
    app: State,
    Operator(source): Operator,
    Kb(kb): Kb,
    _: Params<NoParams>,
    body: Body,
) -> Answer {
    let Rollback { version } = app.read_query(body).await?.json()?;
    let request = Origin::from(source).into();
    app.operate(kb, move |kb| kb.submit(Change::Rollback(version), &request).map(drop)).await
}

/// The changes that wait for an operator.
#[utoipa::path(get, path = "/v1/kbs/{kb}/held", tag = "changes", responses((status = 200, description = "The oldest first", body = HeldList)))]
async fn held(app: State, Kb(kb): Kb) -> Answer {
    app.reports.run(move || json(&HeldList { held: kb.held()? })).await
}

/// Works a held change out again against the current version, and applies it.
#[utoipa::path(post, path = "/v1/kbs/{kb}/held/{id}/approve", tag = "changes", security(("token" = [])), params(("id" = u64, Path)),
    responses((status = 200, description = "The new status", body = Status)))]
async fn approve(
    app: State,
    _: Operator,
    Kb(kb): Kb,
    _: Params<NoParams>,
    HeldId(id): HeldId,
) -> Answer {
    app.operate(kb, move |kb| kb.approve(id)).await
}

/// Drops a held change.
#[utoipa::path(post, path = "/v1/kbs/{kb}/held/{id}/reject", tag = "changes", security(("token" = [])), params(("id" = u64, Path)),
    responses((status = 200, description = "The new status", body = Status)))]
async fn reject(
    app: State,
    _: Operator,
    Kb(kb): Kb,
    _: Params<NoParams>,
    HeldId(id): HeldId,
) -> Answer {
    app.operate(kb, move |kb| kb.reject(id)).await
}
