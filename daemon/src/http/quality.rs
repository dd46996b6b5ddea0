//! Tests of a kb. None of them changes it.

use axum::body::Body;
use revisor_rules::quality::{self, Comparison};
use utoipa_axum::routes;

use super::access::{FoundKb, Operator};
use super::lane::ALL_KBS;
use super::params::{Params, page_size};
use super::{Answer, AppState, Routes, json};
use crate::api::{Dialect, EvaluateParams, Evaluation, Inspection, Lint, Review, ReviewParams};
use crate::host::threads::in_own_pool;
use crate::intake::Reader;
use crate::intake::folder::Folder;
use crate::reviser::Reviser;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(evaluation, evaluate))
        .routes(routes!(compare))
        .routes(routes!(inspect))
        .routes(routes!(lint))
        .routes(routes!(review))
}

/// How the kb does on its gold standard.
#[utoipa::path(get, path = "/v1/kbs/{kb}/evaluation", tag = "quality", params(EvaluateParams), responses((status = 200, description = "The score and the wrong cases", body = Evaluation)))]
async fn evaluation(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<EvaluateParams>,
) -> Answer {
    let most = page_size(params.limit, 1000, app.limits().page)?;
    let limits = app.limits().kb;
    app.report(kb, move |kb| json(&kb.read.snapshot().evaluate(None, most, &limits)?)).await
}

/// How the kb does on the cases of a table file, which is not kept.
#[utoipa::path(post, path = "/v1/kbs/{kb}/evaluation", tag = "quality", security(("token" = [])), params(EvaluateParams, Dialect),
    request_body(content = String, content_type = "text/csv"), responses((status = 200, description = "The score and the wrong cases", body = Evaluation)))]
async fn evaluate(
    app: AppState,
    _: Operator,
    FoundKb(kb): FoundKb,
    Params(params): Params<EvaluateParams>,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let most = page_size(params.limit, 1000, app.limits().page)?;
    let limits = app.limits().clone();
    let body = app.read_file(body).await?;
    let evaluate = move |kb: &Reviser| {
        let snapshot = kb.read.snapshot();
        let reader = Reader::new(&dialect, &limits, &snapshot.kb);
        let cases = reader.cases(params.file.as_deref(), &body, params.expect)?;
        json(&snapshot.evaluate(Some(cases), most, &limits.kb)?)
    };
    app.parallel_report(kb, evaluate).await
}

/// Scores the tables of the kb against reference tables.
#[utoipa::path(post, path = "/v1/kbs/{kb}/comparison", tag = "quality", security(("token" = [])), params(Dialect),
    request_body(content = String, content_type = "application/zip"), responses((status = 200, description = "The scores", body = Comparison)))]
async fn compare(
    app: AppState,
    _: Operator,
    FoundKb(kb): FoundKb,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let limits = app.limits().clone();
    let body = app.read_file(body).await?;
    let compare = move |kb: &Reviser| {
        let (reference, _) = Folder::from_zip(&body, &limits)?.state(
            &dialect,
            &limits,
            revisor_rules::induce::Effort::Fast.into(),
            &Default::default(),
        )?;
        json(&quality::compare(&kb.read.snapshot().kb, &reference.kb))
    };
    app.parallel_report(kb, compare).await
}

/// How a folder would be read, and the `schema.toml` that it seems to need. Nothing is kept.
#[utoipa::path(post, path = "/v1/inspect", tag = "quality", security(("token" = [])), params(Dialect),
    request_body(content = String, content_type = "application/zip", description = "A zip, as for `import`"),
    responses((status = 200, description = "The reading and the draft", body = Inspection)))]
async fn inspect(
    app: AppState,
    _: Operator,
    Params(dialect): Params<Dialect>,
    body: Body,
) -> Answer {
    let limits = app.limits().clone();
    let body = app.read_file(body).await?;
    let inspect = move || {
        let folder = Folder::from_zip(&body, &limits)?;
        json(&in_own_pool(|| crate::intake::inspect::inspect(&folder, &dialect, &limits))?)
    };
    app.reports.read(ALL_KBS, inspect).await
}

/// The structural faults of the kb.
#[utoipa::path(get, path = "/v1/kbs/{kb}/lint", tag = "quality", responses((status = 200, description = "The findings", body = Lint)))]
async fn lint(app: AppState, FoundKb(kb): FoundKb) -> Answer {
    app.parallel_report(kb, |kb| json(&kb.read.snapshot().lint())).await
}

/// The rows that break a table's pattern, and the absent ones that would restore it.
#[utoipa::path(get, path = "/v1/kbs/{kb}/review", tag = "quality", params(ReviewParams), responses((status = 200, description = "The proposals", body = Review)))]
async fn review(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<ReviewParams>,
) -> Answer {
    let most = page_size(params.limit, 20, 1000)?;
    app.parallel_report(kb, move |kb| {
        json(&kb.read.snapshot().review(params.table.as_deref(), most)?)
    })
    .await
}
