//! Everything that changes what is legal.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use revisor_rules::{Action, Faults};
use utoipa_axum::routes;

use super::access::{FoundKb, KbName, Operator};
use super::params::{HeldId, Params};
use super::{Answer, App, AppState, Routes, json};
use crate::api::{
    Caution, Code, Dialect, ExamplesParams, FileParams, GoldAnswer, Held, HeldList, Origin,
    Outcome, Problem, Receipt, RemoveParams, Rollback, RollbackAnswer, Status,
};
use crate::intake::bundle::Bundle;
use crate::intake::folder::Folder;
use crate::intake::{Reader, intent, parse_schema, read_constraints};
use crate::model::{Change, Name};
use crate::reviser::{Precondition, Request, Reviser};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(examples))
        .routes(routes!(import))
        .routes(routes!(apply))
        .routes(routes!(declare))
        .routes(routes!(constrain))
        .routes(routes!(gold))
        .routes(routes!(remove))
        .routes(routes!(rollback))
        .routes(routes!(held))
        .routes(routes!(approve))
        .routes(routes!(reject))
}

pub(super) fn answer(outcome: &Outcome) -> Answer {
    let status =
        if matches!(outcome, Outcome::Held(_)) { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, json(outcome)?).into_response())
}

/// What every route for a change takes, from an operator.
impl FromRequestParts<Arc<App>> for Request {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let Operator(source) = Operator::from_request_parts(parts, app).await?;
        let Params(caution) = Params::<Caution>::from_request_parts(parts, app).await?;
        let Params(FileParams { file }) = Params::from_request_parts(parts, app).await?;
        let precondition = Precondition::from_request_parts(parts, app).await?;
        if caution.force && caution.stage {
            return Err(
                Code::BadRequest.because("`force` applies a change and `stage` holds it; give one")
            );
        }
        if file.as_ref().is_some_and(|name| name.len() > 255) {
            return Err(Code::BadRequest.because("`file` is over the limit of 255 bytes"));
        }
        Ok(Self { caution, precondition, ..Origin { file, ..source.into() }.into() })
    }
}

impl App {
    /// `read` turns the file's name and content into a change.
    async fn submit(
        &self,
        kb: Name,
        mut request: Request,
        dialect: Dialect,
        body: Body,
        read: impl FnOnce(Reader, Option<&str>, &[u8]) -> Result<Change, Faults> + Send + 'static,
    ) -> Result<Outcome, Problem> {
        let body = self.read_file(body).await?;
        let kbs = self.kbs.clone();
        let name = kb.clone();
        let submit = move || {
            let file = request.origin.file.take();
            request.origin = Origin::of(request.origin.source, file.clone(), &body);
            kbs.submit(&kb, &dialect, request, |reader| read(reader, file.as_deref(), &body))
        };
        self.writes.run(&name, submit).await
    }

    /// For a change that comes with no file.
    pub(super) async fn change(
        &self,
        kb: Arc<Reviser>,
        change: Change,
        request: Request,
    ) -> Result<Outcome, Problem> {
        self.writes.run(&kb.read.name.clone(), move || kb.writer().submit(change, &request)).await
    }
}

/// Adds, withdraws or forbids the rows of a table file, or makes the table equal to it. A file with every
/// attribute, and no table's columns, holds whole variants.
#[utoipa::path(post, path = "/v1/kbs/{kb}/examples", tag = "changes", security(("token" = [])), params(ExamplesParams, FileParams, Caution, Dialect),
    request_body(content = String, content_type = "text/csv", description = "CSV, TSV, xlsx, xls, ods, JSON or JSON Lines"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn examples(
    app: AppState,
    request: Request,
    KbName(kb): KbName,
    Params(ExamplesParams { table, action }): Params<ExamplesParams>,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let action = action.unwrap_or_default();
    let read = move |reader: Reader, file: Option<&str>, bytes: &[u8]| {
        // Rows for a forbidden table make nothing legal, whatever their file is called.
        let effect = if reader.is_forbidden(table.as_deref()) { Action::Forbid } else { action };
        let intended = file.map_or(Ok(()), |name| intent::check(name, effect));
        intended.map_err(|fault| Faults::from(fault).in_file(file))?;
        Ok(reader.change_of(reader.steps(table.as_ref(), action, file, bytes)?))
    };
    answer(&app.submit(kb, request, dialect, body, read).await?)
}

/// Makes the kb equal to a folder, in one version.
#[utoipa::path(post, path = "/v1/kbs/{kb}/import", tag = "changes", security(("token" = [])), params(FileParams, Caution, Dialect),
    request_body(content = String, content_type = "application/zip", description = "A zip with a table for each file, and perhaps schema.toml, constraints.toml, feature models, taxonomies and gold.csv"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn import(
    app: AppState,
    request: Request,
    KbName(kb): KbName,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let read = |Reader { dialect, limits, .. }: Reader, _: Option<&str>, bytes: &[u8]| {
        Folder::from_zip(bytes, limits)?.read(dialect, limits).map(Change::Import)
    };
    answer(&app.submit(kb, request, dialect, body, read).await?)
}

/// Applies several files as one version.
#[utoipa::path(post, path = "/v1/kbs/{kb}/apply", tag = "changes", security(("token" = [])), params(FileParams, Caution, Dialect),
    request_body(content = String, content_type = "application/zip", description = "A zip of files that are laid out as in the kb's inbox"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn apply(
    app: AppState,
    request: Request,
    KbName(kb): KbName,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let read = |reader: Reader, file: Option<&str>, bytes: &[u8]| {
        Bundle::from_zip(bytes, file, reader)?.read(reader)
    };
    answer(&app.submit(kb, request, dialect, body, read).await?)
}

/// Replaces the schema. The tables stay, with their values spelled as it says.
#[utoipa::path(put, path = "/v1/kbs/{kb}/schema", tag = "changes", security(("token" = [])), params(FileParams, Caution),
    request_body(content = String, content_type = "application/toml", description = "A schema.toml"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn declare(app: AppState, request: Request, KbName(kb): KbName, body: Body) -> Answer {
    let read = |_: Reader, _: Option<&str>, bytes: &[u8]| parse_schema(bytes).map(Change::Schema);
    answer(&app.submit(kb, request, Dialect::default(), body, read).await?)
}

/// Replaces all constraints, but for the feature models of which it has none. A file that lacks one of them is held.
#[utoipa::path(put, path = "/v1/kbs/{kb}/constraints", tag = "changes", security(("token" = [])), params(FileParams, Caution),
    request_body(content = String, content_type = "application/toml", description = "A constraints.toml"),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn constrain(app: AppState, request: Request, KbName(kb): KbName, body: Body) -> Answer {
    let read =
        |_: Reader, _: Option<&str>, bytes: &[u8]| read_constraints(bytes).map(Change::Constraints);
    answer(&app.submit(kb, request, Dialect::default(), body, read).await?)
}

/// Replaces the gold standard. A file that lacks some of its cases is held.
#[utoipa::path(put, path = "/v1/kbs/{kb}/gold", tag = "changes", security(("token" = [])), params(FileParams, Caution, Dialect),
    request_body(content = String, content_type = "text/csv", description = "A table file whose column `expected` is `legal` or `illegal`"),
    responses((status = 200, description = "How the kb does on it or, for a dry run or a file with no cases, the receipt", body = GoldAnswer), (status = 202, description = "It is held", body = Held)))]
async fn gold(
    app: AppState,
    request: Request,
    FoundKb(kb): FoundKb,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let read = |reader: Reader, file: Option<&str>, bytes: &[u8]| {
        reader.for_variants().read(file, bytes).map(Change::Gold)
    };
    let is_dry = request.caution.dry_run;
    let outcome = app.submit(kb.read.name.clone(), request, dialect, body, read).await?;
    let snapshot = kb.read.snapshot();
    if is_dry || matches!(outcome, Outcome::Held(_)) || snapshot.verdicts.is_none() {
        return answer(&outcome);
    }
    let limits = app.limits().kb;
    app.writes.run(&kb.read.name, move || json(&snapshot.evaluate(None, 1000, &limits)?)).await
}

/// Retires the kb, or one table. It is a version, and can be rolled back.
#[utoipa::path(delete, path = "/v1/kbs/{kb}", tag = "changes", security(("token" = [])), params(RemoveParams, Caution),
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn remove(
    app: AppState,
    request: Request,
    FoundKb(kb): FoundKb,
    Params(RemoveParams { table }): Params<RemoveParams>,
) -> Answer {
    answer(&app.change(kb, Change::Remove(table), request).await?)
}

/// Makes a new version with the rows, the schema and the gold standard of an old one.
#[utoipa::path(post, path = "/v1/kbs/{kb}/rollback", tag = "changes", security(("token" = [])), params(Caution), request_body = Rollback,
    responses((status = 200, description = "The new status or, for a dry run, the receipt", body = RollbackAnswer), (status = 202, description = "It is staged", body = Held)))]
async fn rollback(app: AppState, request: Request, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let Rollback { version } = app.read_query(body).await?.json()?;
    let name = kb.read.name.clone();
    let roll_back = move || {
        let outcome = kb.writer().submit(Change::Rollback(version), &request)?;
        if request.caution.dry_run || request.caution.stage {
            answer(&outcome)
        } else {
            json(&kb.status())
        }
    };
    app.writes.run(&name, roll_back).await
}

/// The changes that wait for an operator, each with what it would do to the current version.
#[utoipa::path(get, path = "/v1/kbs/{kb}/held", tag = "history", responses((status = 200, description = "The oldest first", body = HeldList)))]
async fn held(app: AppState, FoundKb(kb): FoundKb) -> Answer {
    app.parallel_report(kb, |kb| json(&HeldList { held: kb.read.held().list()? })).await
}

/// Applies a held change. One that has gained a reason to wait gets 409, and is applied the next time.
#[utoipa::path(post, path = "/v1/kbs/{kb}/held/{id}/approve", tag = "changes", security(("token" = [])), params(("id" = u64, Path)),
    responses((status = 200, description = "The new status", body = Status)))]
async fn approve(
    app: AppState,
    _: Operator,
    FoundKb(kb): FoundKb,
    HeldId(id): HeldId,
    precondition: Precondition,
) -> Answer {
    app.operate(kb, move |kb| kb.writer().approve(id, &precondition)).await
}

/// Drops a held change.
#[utoipa::path(post, path = "/v1/kbs/{kb}/held/{id}/reject", tag = "changes", security(("token" = [])), params(("id" = u64, Path)),
    responses((status = 200, description = "The new status", body = Status)))]
async fn reject(
    app: AppState,
    _: Operator,
    FoundKb(kb): FoundKb,
    HeldId(id): HeldId,
    precondition: Precondition,
) -> Answer {
    app.operate(kb, move |kb| kb.writer().reject(id, &precondition)).await
}
