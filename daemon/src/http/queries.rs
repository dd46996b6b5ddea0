//! What a configurator asks.

use std::time::Duration;

use axum::body::Body;
use utoipa_axum::routes;

use super::access::{Kb, Visitor};
use super::params::{Params, page_size};
use super::upload::Upload;
use super::{Answer, App, Routes, State, json};
use crate::api::{
    Attributes, CheckQuery, ChoicesQuery, Completion, Explanation, Legality, OptionsShape,
    Overview, Page, Status, StatusParams, Version,
};
use crate::reviser::{Reviser, Snapshot};

/// Up to these sizes, answering takes less than handing the work to another thread would.
const QUICK_NODES: usize = 20_000;
const QUICK_BYTES: usize = 32 << 10;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(overview))
        .routes(routes!(status))
        .routes(routes!(attributes))
        .routes(routes!(check))
        .routes(routes!(options))
        .routes(routes!(explain))
        .routes(routes!(complete))
        .routes(routes!(variants))
}

/// The status of every kb.
#[utoipa::path(get, path = "/v1/kbs", tag = "queries", responses((status = 200, description = "By name", body = Overview)))]
async fn overview(app: State, _: Visitor) -> Answer {
    let kbs = app.kbs.clone();
    app.questions.run(move || json(&kbs.overview()?)).await
}

/// The status of a kb. With `after`, this is a long poll for its next version.
#[utoipa::path(get, path = "/v1/kbs/{kb}", tag = "queries", params(StatusParams), responses((status = 200, description = "The status", body = Status)))]
async fn status(app: State, Kb(kb): Kb, Params(params): Params<StatusParams>) -> Answer {
    // A client that knows a higher version has missed a restore, and must hear of it at once.
    if let Some(known) = params.after.map(Version).filter(|known| *known == kb.snapshot().version) {
        tokio::select! {
            () = kb.version_after(known) => {}
            () = tokio::time::sleep(params.wait.unwrap_or(Duration::from_secs(30)).min(Duration::from_mins(5))) => {}
            () = app.kbs.services.stopped() => {}
        }
    }
    json(&kb.status())
}

/// The attributes and their domains.
#[utoipa::path(get, path = "/v1/kbs/{kb}/attributes", tag = "queries", responses((status = 200, description = "In the order of the questions", body = Attributes)))]
async fn attributes(app: State, Kb(kb): Kb) -> Answer {
    app.questions.run(move || json(&kb.snapshot().attributes())).await
}

impl App {
    /// `passes` is about how often the answer walks the plan.
    async fn ask(
        &self,
        kb: &Reviser,
        body: Body,
        passes: usize,
        answer: impl FnOnce(&Snapshot, &Upload) -> Answer + Send + 'static,
    ) -> Answer {
        let body = self.read_query(body).await?;
        let snapshot = kb.consult()?;
        if body.len() <= QUICK_BYTES && snapshot.plan.size().saturating_mul(passes) <= QUICK_NODES {
            return answer(&snapshot, &body);
        }
        let snapshot = arc_swap::Guard::into_inner(snapshot);
        self.questions.run(move || answer(&snapshot, &body)).await
    }
}

/// Whether a whole variant, or each of a batch, is legal, and which tables it violates.
#[utoipa::path(post, path = "/v1/kbs/{kb}/check", tag = "queries", request_body = CheckQuery, responses((status = 200, description = "The verdict", body = Legality)))]
async fn check(app: State, Kb(kb): Kb, body: Body) -> Answer {
    let counted = kb.clone();
    let answer = move |snapshot: &Snapshot, body: &Upload| {
        let legality = snapshot.check(&body.json()?)?;
        legality
            .results
            .iter()
            .for_each(|batch| counted.count_queries(batch.len().saturating_sub(1) as u64));
        json(&legality)
    };
    app.ask(&kb, body, 0, answer).await
}

/// What can still be chosen, in how many ways, and which question comes next.
#[utoipa::path(post, path = "/v1/kbs/{kb}/options", tag = "queries", request_body = ChoicesQuery, responses((status = 200, description = "The options", body = OptionsShape)))]
async fn options(app: State, Kb(kb): Kb, body: Body) -> Answer {
    app.ask(&kb, body, 1, |snapshot, body| json(&snapshot.options(&body.json()?)?)).await
}

/// Why some choices do not fit, and the nearest that would.
#[utoipa::path(post, path = "/v1/kbs/{kb}/explain", tag = "queries", request_body = ChoicesQuery, responses((status = 200, description = "The explanation", body = Explanation)))]
async fn explain(app: State, Kb(kb): Kb, body: Body) -> Answer {
    let limits = app.limits().kb;
    app.ask(&kb, body, 200, move |snapshot, body| json(&snapshot.explain(&body.json()?, &limits)?))
        .await
}

/// The first legal variant that agrees with some choices.
#[utoipa::path(post, path = "/v1/kbs/{kb}/complete", tag = "queries", request_body = ChoicesQuery, responses((status = 200, description = "The variant", body = Completion)))]
async fn complete(app: State, Kb(kb): Kb, body: Body) -> Answer {
    app.ask(&kb, body, 4, |snapshot, body| json(&snapshot.complete(&body.json()?)?)).await
}

/// A page of the legal variants that agree with some choices.
#[utoipa::path(post, path = "/v1/kbs/{kb}/variants", tag = "queries", request_body = ChoicesQuery, responses((status = 200, description = "The page", body = Page)))]
async fn variants(app: State, Kb(kb): Kb, body: Body) -> Answer {
    let most = app.limits().page;
    let answer = move |snapshot: &Snapshot, body: &Upload| {
        let query: ChoicesQuery = body.json()?;
        json(&snapshot.variants(&query, page_size(query.limit, 100, most)?)?)
    };
    app.ask(&kb, body, usize::MAX, answer).await
}
