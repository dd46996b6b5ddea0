//! An operator's hand on strong updates.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use utoipa_axum::routes;

use super::access::{FoundKb, Operator};
use super::params::Params;
use super::{Answer, AppState, Routes, json};
use crate::api::{Code, Status, StrongParams};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(force, cancel)).routes(routes!(pause)).routes(routes!(resume))
}

/// Forces a strong update that covers at least the current version.
#[utoipa::path(post, path = "/v1/kbs/{kb}/strong-update", tag = "strong updates", security(("token" = [])), params(StrongParams),
    responses((status = 200, description = "It is done", body = Status), (status = 202, description = "It is ordered", body = Status)))]
async fn force(
    Operator(source): Operator,
    FoundKb(kb): FoundKb,
    Params(params): Params<StrongParams>,
) -> Answer {
    let done = kb.scheduler.force(source, params.effort);
    if params.wait == Some(false) {
        return Ok((StatusCode::ACCEPTED, json(&kb.status())?).into_response());
    }
    done.await?;
    json(&kb.status())
}

/// Cancels the strong update under way. The policy then rests for a minute.
#[utoipa::path(delete, path = "/v1/kbs/{kb}/strong-update", tag = "strong updates", security(("token" = [])),
    responses((status = 200, description = "It is stopping", body = Status)))]
async fn cancel(_: Operator, FoundKb(kb): FoundKb) -> Answer {
    if kb.scheduler.cancel() {
        json(&kb.status())
    } else {
        Err(Code::NotFound.because("no strong update is running"))
    }
}

/// Keeps the policy from starting strong updates, until they are resumed.
#[utoipa::path(post, path = "/v1/kbs/{kb}/pause", tag = "strong updates", security(("token" = [])), responses((status = 200, description = "The new status", body = Status)))]
async fn pause(app: AppState, _: Operator, FoundKb(kb): FoundKb) -> Answer {
    app.operate(kb, |kb| kb.writer().set_paused(true)).await
}

/// Lets the policy start strong updates again.
#[utoipa::path(post, path = "/v1/kbs/{kb}/resume", tag = "strong updates", security(("token" = [])), responses((status = 200, description = "The new status", body = Status)))]
async fn resume(app: AppState, _: Operator, FoundKb(kb): FoundKb) -> Answer {
    app.operate(kb, |kb| kb.writer().set_paused(false)).await
}
