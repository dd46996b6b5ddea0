//! Health, metrics, the console, and the store as a whole.

use std::io::{self, Write};

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{IntoResponse, Response};
use http_body_util::channel::{Channel, Sender};
use utoipa_axum::routes;

use super::access::{Operator, Visitor};
use super::lane::ALL_KBS;
use super::{Answer, AppState, Routes, json, typed};
use crate::api::{Code, Problem, Verdict};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(health))
        .routes(routes!(readiness))
        .routes(routes!(metrics))
        .routes(routes!(openapi))
        .routes(routes!(console))
        .routes(routes!(backup))
        .routes(routes!(verify))
}

/// Whether the process is alive.
#[utoipa::path(get, path = "/healthz", tag = "system", responses((status = 200, description = "It is")))]
async fn health() -> &'static str {
    "ok\n"
}

/// Whether the store is loaded and queries are answered.
#[utoipa::path(get, path = "/readyz", tag = "system", responses((status = 200, description = "They are")))]
async fn readiness(app: AppState) -> Result<&'static str, Problem> {
    app.kbs.damage().map(|_| "ready\n")
}

/// Metrics for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "system", responses((status = 200, description = "The text format", body = String)))]
async fn metrics(app: AppState, visitor: Result<Visitor, Problem>) -> Answer {
    if !app.kbs.services.config.open_metrics {
        visitor?;
    }
    let events = app.metrics.clone();
    let kbs = app.kbs.clone();
    app.questions
        .read(ALL_KBS, move || {
            Ok(typed(
                "text/plain; version=0.0.4; charset=utf-8",
                super::scrape::render(&events, &kbs),
            ))
        })
        .await
}

/// This description.
#[utoipa::path(get, path = "/openapi.json", tag = "system", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn openapi(_: Visitor) -> Answer {
    json(&super::openapi::description())
}

/// The console. It holds no data, so it also comes with a 401, and then asks for a token.
#[utoipa::path(get, path = "/", tag = "system", responses((status = 200, description = "A page", content_type = "text/html")))]
async fn console(visitor: Result<Visitor, Problem>) -> Answer {
    let nonce =
        crate::host::random::random_hex::<16>().map_err(|error| Code::Internal.because(error))?;
    let policy = format!(
        "default-src 'none'; connect-src 'self'; img-src data:; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    );
    let mut response = visitor.err().map_or_else(Response::default, Problem::into_response);
    response
        .headers_mut()
        .insert("content-type", "text/html; charset=utf-8".try_into().expect("it is ASCII"));
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, policy.try_into().expect("it is ASCII"));
    *response.body_mut() = crate::console::page(&nonce).into();
    Ok(response)
}

/// A backup of the whole store, as JSON Lines. It is whole if its last line is `end`.
#[utoipa::path(get, path = "/v1/backup", tag = "system", security(("token" = [])),
    responses((status = 200, description = "The backup", content_type = "application/jsonl")))]
async fn backup(axum::extract::State(app): AppState, _: Operator) -> Answer {
    let (sender, body) = Channel::<Bytes, Problem>::new(4);
    let services = app.kbs.services.clone();
    let write = move || {
        let mut out = io::BufWriter::with_capacity(1 << 16, Stream(sender));
        if let Err(error) = services.store.backup(&mut out) {
            tracing::error!(%error, "a backup failed");
            let (Stream(sender), _) = out.into_parts();
            sender.abort(error.into());
        }
    };
    app.reports.start(ALL_KBS, write).await?;
    Ok(typed("application/jsonl", Body::new(body)))
}

struct Stream(Sender<Bytes, Problem>);

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = tokio::runtime::Handle::current()
            .block_on(self.0.send_data(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads every record, and checks the checkpoints against the log.
#[utoipa::path(get, path = "/v1/verify", tag = "system", security(("token" = [])), responses((status = 200, description = "What was found", body = Verdict)))]
async fn verify(app: AppState, _: Operator) -> Answer {
    let services = app.kbs.services.clone();
    app.reports
        .read(ALL_KBS, move || {
            let audit = crate::host::threads::in_own_pool(|| services.store.verify())?;
            json(&Verdict::from(audit))
        })
        .await
}
