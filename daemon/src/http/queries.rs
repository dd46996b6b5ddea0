//! What a configurator asks.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::IntoResponse;
use http_body_util::channel::Channel;
use utoipa_axum::routes;

use super::access::{FoundKb, Visitor};
use super::lane::ALL_KBS;
use super::params::{Params, page_size};
use super::upload::Upload;
use super::{Answer, App, AppState, Routes, json, typed};
use crate::api::{
    Attributes, CheckQuery, ChoicesQuery, Code, Completion, Explanation, Legality, OptionsShape,
    Overview, Page, Pairs, Problem, Status, StatusParams, VariantsFormat, VariantsParams,
};
use crate::model::Version;
use crate::reviser::{Pace, Reviser, Snapshot, USUAL_VARIANTS};

/// The status of one table takes about this many steps.
const STEPS_PER_TABLE: usize = 500;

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
async fn overview(app: AppState, _: Visitor) -> Answer {
    let kbs = app.kbs.clone();
    app.questions.read(ALL_KBS, move || json(&kbs.overview()?)).await
}

/// The status of a kb. With `after`, this is a long poll for its next version.
#[utoipa::path(get, path = "/v1/kbs/{kb}", tag = "queries", params(StatusParams), responses((status = 200, description = "The status", body = Status)))]
async fn status(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<StatusParams>,
) -> Answer {
    // A client that knows a higher version has missed a restore, and must hear of it at once.
    if let Some(known) =
        params.after.map(Version).filter(|known| *known == kb.read.snapshot().version)
    {
        let _place = app.polls.try_acquire().map_err(|_| {
            Code::Busy.because("too many long polls are waiting; try again shortly")
        })?;
        tokio::select! {
            () = kb.read.version_after(known) => {}
            () = tokio::time::sleep(params.wait.unwrap_or(Duration::from_secs(30)).min(Duration::from_mins(5))) => {}
            () = app.kbs.services.stopped() => {}
        }
    }
    let name = kb.read.name.clone();
    let answer = move |pace: Pace| {
        pace.afford(STEPS_PER_TABLE * kb.read.snapshot().kb.tables().len())?;
        json(&kb.status())
    };
    app.paced(&name, answer).await
}

/// The attributes with their domains, types, groups and labels.
#[utoipa::path(get, path = "/v1/kbs/{kb}/attributes", tag = "queries", responses((status = 200, description = "In the order of the questions", body = Attributes)))]
async fn attributes(app: AppState, FoundKb(kb): FoundKb) -> Answer {
    let snapshot = kb.read.snapshot();
    app.paced(&kb.read.name, move |pace| json(&snapshot.attributes(pace)?)).await
}

impl App {
    /// Answers a query from the current snapshot.
    async fn ask(
        &self,
        kb: &Reviser,
        body: Body,
        answer: impl Fn(&Snapshot, &Upload, Pace) -> Answer + Send + Sync + 'static,
    ) -> Answer {
        let body = self.read_query(body).await?;
        let snapshot = kb.read.consult()?;
        let answer = move |pace: Pace| {
            pace.afford(body.len())?;
            answer(&snapshot, &body, pace)
        };
        self.paced(&kb.read.name, answer).await
    }
}

/// Whether a whole variant, or each of a batch, is legal, and which tables and constraints it violates.
#[utoipa::path(post, path = "/v1/kbs/{kb}/check", tag = "queries", request_body = CheckQuery, responses((status = 200, description = "The verdict", body = Legality)))]
async fn check(app: AppState, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let counted = kb.clone();
    let answer = move |snapshot: &Snapshot, body: &Upload, pace| {
        let query: CheckQuery = body.json()?;
        match (query.variant, query.variants) {
            (Some(variant), None) => json(&snapshot.check(&variant.chosen()?, pace)?),
            (None, Some(batch)) => {
                let legality = snapshot.check_batch(batch.iter().map(Pairs::chosen), pace)?;
                counted.read.count_queries(batch.len().saturating_sub(1) as u64);
                json(&legality)
            }
            _ => Err(Code::InvalidQuery.because("give either `variant` or `variants`")),
        }
    };
    app.ask(&kb, body, answer).await
}

/// What can still be chosen, in how many ways, and which question comes next.
#[utoipa::path(post, path = "/v1/kbs/{kb}/options", tag = "queries", request_body = ChoicesQuery, responses((status = 200, description = "The options", body = OptionsShape)))]
async fn options(app: AppState, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let answer = move |snapshot: &Snapshot, body: &Upload, pace| {
        let query: ChoicesQuery = body.json()?;
        json(&snapshot.options(
            &query.choices.chosen()?,
            query.attributes.as_deref(),
            query.alternatives,
            pace,
        )?)
    };
    app.ask(&kb, body, answer).await
}

/// Why some choices do not fit, and the nearest that would.
#[utoipa::path(post, path = "/v1/kbs/{kb}/explain", tag = "queries", request_body = ChoicesQuery, responses((status = 200, description = "The explanation", body = Explanation)))]
async fn explain(app: AppState, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let limits = app.limits().kb;
    let answer = move |snapshot: &Snapshot, body: &Upload, pace| {
        let query: ChoicesQuery = body.json()?;
        json(&snapshot.explain(
            &query.choices.chosen()?,
            &query.keep,
            query.limit,
            &limits,
            pace,
        )?)
    };
    app.ask(&kb, body, answer).await
}

/// The first legal variant that agrees with some choices.
#[utoipa::path(post, path = "/v1/kbs/{kb}/complete", tag = "queries", request_body = ChoicesQuery, responses((status = 200, description = "The variant", body = Completion)))]
async fn complete(app: AppState, FoundKb(kb): FoundKb, body: Body) -> Answer {
    let answer = move |snapshot: &Snapshot, body: &Upload, pace| {
        let query: ChoicesQuery = body.json()?;
        let mut completion = snapshot.complete(&query.choices.chosen()?, pace)?;
        if let Some((variant, names)) = completion.variant.as_mut().zip(query.attributes) {
            let asked = snapshot.named(&names)?;
            variant.retain(|name, _| {
                snapshot.kb.attribute_id(name).is_some_and(|id| asked.contains(&id))
            });
        }
        json(&completion)
    };
    app.ask(&kb, body, answer).await
}

/// A page of the legal variants that agree with some choices, or a stream of them as CSV.
#[utoipa::path(post, path = "/v1/kbs/{kb}/variants", tag = "queries", params(VariantsParams), request_body = ChoicesQuery,
    responses((status = 200, description = "The page. The stream has the headers `Revisor-Version` and `Revisor-Count`", content((Page = "application/json"), (String = "text/csv")))))]
async fn variants(
    app: AppState,
    FoundKb(kb): FoundKb,
    Params(params): Params<VariantsParams>,
    body: Body,
) -> Answer {
    if params.format == Some(VariantsFormat::Csv) {
        return stream_variants(app, &kb, body).await;
    }
    let most = app.limits().page;
    let answer = move |snapshot: &Snapshot, body: &Upload, pace| {
        let query: ChoicesQuery = body.json()?;
        let limit = page_size(query.limit, USUAL_VARIANTS, most)?;
        let chosen = query.choices.chosen()?;
        let after = query.after.as_ref().map(Pairs::chosen).transpose()?;
        json(&snapshot.variants(&chosen, after.as_ref(), limit, pace)?)
    };
    app.ask(&kb, body, answer).await
}

/// Each piece is a job of its own, so a client that reads slowly holds no thread.
async fn stream_variants(app: AppState, kb: &Reviser, body: Body) -> Answer {
    let body = app.read_query(body).await?;
    let snapshot = kb.read.consult()?;
    let name = kb.read.name.clone();
    let asked = snapshot.clone();
    let begin = move || {
        let query: ChoicesQuery = body.json()?;
        let chosen = query.choices.chosen()?;
        let after = query.after.as_ref().map(Pairs::chosen).transpose()?;
        asked.variants_csv(&chosen, after.as_ref(), query.limit)
    };
    let (mut file, count) = app.searches.read(&name, begin).await?;
    let headers =
        [("revisor-version", snapshot.version.to_string()), ("revisor-count", count.0.to_string())];

    let (mut sender, stream) = Channel::<Bytes, Problem>::new(2);
    tokio::spawn(async move {
        loop {
            let snapshot = snapshot.clone();
            let next = move || Ok((file.next_piece(&snapshot.plan, &snapshot.kb), file));
            let piece;
            (piece, file) = match app.searches.read(&name, next).await {
                Ok(made) => made,
                Err(problem) => return sender.abort(problem),
            };
            let Some(piece) = piece else { return };
            if sender.send_data(piece.into()).await.is_err() {
                return;
            }
        }
    });
    Ok((headers, typed("text/csv; charset=utf-8", Body::new(stream))).into_response())
}
