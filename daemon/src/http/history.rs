//! The rules of any version, and how the versions came about.

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use revisor_rules::export::{Form, Format};
use revisor_rules::induce::Effort;
use utoipa_axum::routes;

use super::access::FoundKb;
use super::params::{Params, page_size};
use super::{Answer, AppState, Routes, json, typed};
use crate::api::{
    ChoicesQuery, Code, Diff, DiffParams, LogParams, Provenance, RulesParams, VersionParams,
    Versions, invalid_query,
};
use crate::intake::write_constraints;
use crate::model::{State, Version};
use crate::reviser::{Printed, Reviser};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(rules))
        .routes(routes!(schema))
        .routes(routes!(order))
        .routes(routes!(constraints))
        .routes(routes!(gold_standard))
        .routes(routes!(versions))
        .routes(routes!(diff))
        .routes(routes!(provenance))
        .routes(routes!(log))
}

/// The rules, with an ETag of their content. The header `Revisor-Version` names their version.
#[utoipa::path(get, path = "/v1/kbs/{kb}/rules", tag = "history", params(RulesParams),
    responses((status = 200, description = "The rules", content((String = "text/x-prolog"), (String = "text/csv"), (Object = "application/json"))),
        (status = 304, description = "They are those of `If-None-Match`")))]
async fn rules(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<RulesParams>,
    headers: HeaderMap,
) -> Answer {
    let snapshot = kb.read.snapshot();
    let format = params.format.unwrap_or_default();
    let version = params.version.map_or(snapshot.version, Version);
    let is_usual = version == snapshot.version
        && params.table.is_none()
        && params.form.unwrap_or_default() == Form::Legal;
    let Printed { bytes, etag } = match snapshot.printed_already(format).filter(|_| is_usual) {
        Some(printed) => printed,
        None if is_usual => {
            app.searches
                .read(&kb.read.name, move || snapshot.printed(format).map_err(invalid_query))
                .await?
        }
        None => {
            let name = kb.read.name.clone();
            let print = move || {
                let bytes = params.print(&kb.read.history().state_at(version)?.kb, Effort::Default);
                bytes.map(Printed::new).map_err(invalid_query)
            };
            app.reports.read(&name, print).await?
        }
    };
    let tags = headers
        .get_all(IF_NONE_MATCH)
        .iter()
        .filter_map(|tags| tags.to_str().ok())
        .flat_map(|tags| tags.split(','));
    let is_known =
        tags.map(|tag| tag.trim().trim_start_matches("W/")).any(|tag| tag == etag || tag == "*");
    let response = match format {
        _ if is_known => StatusCode::NOT_MODIFIED.into_response(),
        Format::Prolog => typed("text/x-prolog; charset=utf-8", bytes),
        Format::Csv => typed("text/csv; charset=utf-8", bytes),
        Format::Json => typed("application/json", bytes),
    };
    let headers = [
        (ETAG, etag),
        (CACHE_CONTROL, "private, no-cache".into()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    Ok((headers, [("revisor-version", version.0)], response).into_response())
}

/// The state at the version that was asked for, or else the current one.
fn asked_state(kb: &Reviser, params: &VersionParams) -> Result<State, crate::api::Problem> {
    kb.read.history().state_at(params.version.map_or(kb.read.snapshot().version, Version))
}

/// The schema, as a `schema.toml`.
#[utoipa::path(get, path = "/v1/kbs/{kb}/schema", tag = "history", params(VersionParams),
    responses((status = 200, description = "The schema", body = String, content_type = "application/toml")))]
async fn schema(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<VersionParams>,
) -> Answer {
    let print = move |kb: &Reviser| {
        let state = asked_state(kb, &params)?;
        Ok(typed(
            "application/toml",
            toml::to_string(state.kb.schema()).map_err(|error| Code::Internal.because(error))?,
        ))
    };
    app.report(kb, print).await
}

/// The order of the values that the schema does not list, as an `order.toml`. It is empty if there are none.
#[utoipa::path(get, path = "/v1/kbs/{kb}/order", tag = "history", params(VersionParams),
    responses((status = 200, description = "By attribute", body = String, content_type = "application/toml")))]
async fn order(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<VersionParams>,
) -> Answer {
    let print = move |kb: &Reviser| {
        Ok(typed("application/toml", crate::intake::write_order(&asked_state(kb, &params)?.kb)))
    };
    app.report(kb, print).await
}

/// The constraints, as a `constraints.toml`. It is empty if there are none.
#[utoipa::path(get, path = "/v1/kbs/{kb}/constraints", tag = "history", params(VersionParams),
    responses((status = 200, description = "By name", body = String, content_type = "application/toml")))]
async fn constraints(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<VersionParams>,
) -> Answer {
    let print = move |kb: &Reviser| {
        Ok(typed("application/toml", write_constraints(asked_state(kb, &params)?.kb.formulas())))
    };
    app.report(kb, print).await
}

/// The gold standard, as a `gold.csv`. It is empty if there is none.
#[utoipa::path(get, path = "/v1/kbs/{kb}/gold", tag = "history", params(VersionParams),
    responses((status = 200, description = "The cases", body = String, content_type = "text/csv")))]
async fn gold_standard(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<VersionParams>,
) -> Answer {
    let print = move |kb: &Reviser| {
        let state = asked_state(kb, &params)?;
        let file = state.gold.to_csv(&state.kb);
        Ok(typed("text/csv; charset=utf-8", file))
    };
    app.report(kb, print).await
}

/// The versions, the newest first, with their causes and figures.
#[utoipa::path(get, path = "/v1/kbs/{kb}/versions", tag = "history", params(LogParams), responses((status = 200, description = "A page", body = Versions)))]
async fn versions(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<LogParams>,
) -> Answer {
    let most = page_size(params.limit, 1000, app.limits().page)?;
    let last = params.last(kb.read.snapshot().version);
    app.report(kb, move |kb| {
        let versions = kb.read.history().versions(last, most).collect::<Result<_, _>>()?;
        json(&Versions { versions })
    })
    .await
}

/// The versions with their edits, the newest first, as a backup has them.
#[utoipa::path(get, path = "/v1/kbs/{kb}/log", tag = "history", params(LogParams), responses((status = 200, description = "A page", body = Vec<Object>)))]
async fn log(app: AppState, FoundKb(kb): FoundKb, Params(params): Params<LogParams>) -> Answer {
    let most = page_size(params.limit, 1000, app.limits().page)?;
    let last = params.last(kb.read.snapshot().version);
    app.report(kb, move |kb| json(&kb.read.history().entries(last, most)?)).await
}

/// The rows that came and went between two versions, as rules, and the variants gained and lost.
#[utoipa::path(get, path = "/v1/kbs/{kb}/diff", tag = "history", params(DiffParams), responses((status = 200, description = "The difference", body = Diff)))]
async fn diff(app: AppState, FoundKb(kb): FoundKb, Params(params): Params<DiffParams>) -> Answer {
    let to = params.to.map_or(kb.read.snapshot().version, Version);
    let from = Version(params.from.unwrap_or(to.0.saturating_sub(1)));
    match params.held {
        None => app.parallel_report(kb, move |kb| json(&kb.read.history().diff(from, to)?)).await,
        Some(id) if params.from.or(params.to).is_none() => {
            app.parallel_report(kb, move |kb| json(&kb.read.held().diff(id)?)).await
        }
        Some(_) => Err(Code::BadRequest.because("`held` takes the place of `from` and `to`")),
    }
}

/// For each table whose columns are all chosen, the version and file that brought that row.
#[utoipa::path(post, path = "/v1/kbs/{kb}/provenance", tag = "history", request_body = ChoicesQuery, responses((status = 200, description = "By table", body = Provenance)))]
async fn provenance(app: AppState, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let body = app.read_query(body).await?;
    let report = move |kb: &Reviser| {
        let query: ChoicesQuery = body.json()?;
        json(&kb.read.history().provenance(&query.choices.chosen()?)?)
    };
    app.report(kb, report).await
}
