//! The changes that the daemon works out itself, from what the kb holds.

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use revisor_rules::Rename;
use revisor_rules::quality::Gold;
use revisor_rules::quote::quoted;
use utoipa_axum::routes;

use super::access::FoundKb;
use super::changes::answer;
use super::params::{Params, page_size};
use super::{Answer, AppState, Routes, json};
use crate::api::{
    Amendment, Caution, Code, Dialect, Expected, FileParams, GeneralizeParams, Generalized, Held,
    NewValue, Outcome, Receipt, Rollback,
};
use crate::host::threads::in_own_pool;
use crate::intake::Reader;
use crate::model::Change;
use crate::reviser::Request;

/// So many rows are proposed where a request does not say.
const USUAL_ROWS: usize = 1000;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add_value))
        .routes(routes!(amend))
        .routes(routes!(rename))
        .routes(routes!(revert))
        .routes(routes!(generalize))
}

/// Adds a value that is legal exactly where another is.
#[utoipa::path(post, path = "/v1/kbs/{kb}/add-value", tag = "changes", security(("token" = [])), params(Caution), request_body = NewValue,
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn add_value(app: AppState, request: Request, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let NewValue { attribute, value, like } = app.read_query(body).await?.json()?;
    answer(&app.change(kb, Change::AddValue { attribute, value, like }, request).await?)
}

/// Adds, changes or drops some constraints, and leaves the others. Dropping one is held.
#[utoipa::path(post, path = "/v1/kbs/{kb}/constrain", tag = "changes", security(("token" = [])), params(Caution), request_body = Amendment,
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn amend(app: AppState, request: Request, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let Amendment { set, drop } = app.read_query(body).await?.json()?;
    if let Some(name) = drop.iter().find(|name| set.contains_key(*name)) {
        return Err(
            Code::BadRequest.because(format!("{} is both in `set` and in `drop`", quoted(name)))
        );
    }
    let set = set.into_iter().map(|(name, formula)| (name.into(), Some(formula)));
    let amendments = set.chain(drop.into_iter().map(|name| (name.into(), None))).collect();
    answer(&app.change(kb, Change::Amend(amendments), request).await?)
}

/// Renames an attribute or a value, in the tables, the exceptions, the schema and the gold standard.
#[utoipa::path(post, path = "/v1/kbs/{kb}/rename", tag = "changes", security(("token" = [])), params(Caution), request_body = Rename,
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is staged", body = Held)))]
async fn rename(app: AppState, request: Request, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let rename: Rename = app.read_query(body).await?.json()?;
    answer(&app.change(kb, Change::Rename(rename), request).await?)
}

/// Undoes the change of one version, and keeps the later ones.
#[utoipa::path(post, path = "/v1/kbs/{kb}/revert", tag = "changes", security(("token" = [])), params(Caution), request_body = Rollback,
    responses((status = 200, description = "It is stored and served", body = Receipt), (status = 202, description = "It is held", body = Held)))]
async fn revert(app: AppState, request: Request, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let Rollback { version } = app.read_query(body).await?.json()?;
    answer(&app.change(kb, Change::Revert(version), request).await?)
}

/// Ranks the rows that the tables lack for the exceptions and for some cases, and stages them.
#[utoipa::path(post, path = "/v1/kbs/{kb}/generalize", tag = "changes", security(("token" = [])), params(GeneralizeParams, FileParams, Caution, Dialect),
    request_body(content = Option<String>, content_type = "text/csv", description = "A table file of cases that should be legal. They may be partial"),
    responses((status = 200, description = "Nothing was staged", body = Generalized), (status = 202, description = "The rows are staged", body = Generalized)))]
async fn generalize(
    app: AppState,
    mut request: Request,
    FoundKb(kb): FoundKb,
    Params(params): Params<GeneralizeParams>,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let limits = app.limits().clone();
    let most = page_size(params.top, USUAL_ROWS, limits.page)?;
    let body = app.read_file(body).await?;
    let snapshot = kb.read.snapshot();
    let file = request.origin.file.clone();
    let search = move || {
        let reader = Reader::new(&dialect, &limits, &snapshot.kb);
        let has_cases = file.is_some() || !body.is_empty();
        let cases = if has_cases {
            reader.cases(file.as_deref(), &body, Some(Expected::Legal))?
        } else {
            Gold::default()
        };
        snapshot.generalize(&cases, most, limits.kb)
    };
    let (mut generalized, steps) = app.reports.read(&kb.read.name, || in_own_pool(search)).await?;
    if steps.is_empty() {
        return json(&generalized);
    }
    request.caution.stage = !request.caution.force && !request.caution.dry_run;
    (generalized.held, generalized.receipt) =
        match app.change(kb, Change::Generalize(steps), request).await? {
            Outcome::Held(held) => (Some(held.held), Some(held.preview)),
            Outcome::Applied(receipt) => (None, Some(*receipt)),
        };
    let status = if generalized.held.is_some() { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, json(&generalized)?).into_response())
}
