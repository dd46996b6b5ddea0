//! The HTTP API. Its handlers hold no logic: they check access, read input, and call a reviser.

mod access;
mod changes;
mod history;
mod input;
mod lane;
mod quality;
mod queries;
pub mod server;
mod system;
mod updates;

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request};
use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use metrics_exporter_prometheus::PrometheusHandle;
use serde::Serialize;
use tokio::sync::Semaphore;
use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, Required, ResponseBuilder};
use utoipa::{OpenApi, PartialSchema};
use utoipa_axum::router::OpenApiRouter;

use self::lane::Lane;
use crate::api::{Code, Problem};
use crate::config::Limits;
use crate::kbs::Kbs;
use crate::tokens::Tokens;

type Routes = OpenApiRouter<Arc<App>>;
type State = axum::extract::State<Arc<App>>;
type Answer = Result<Response, Problem>;

pub struct App {
    kbs: Arc<Kbs>,
    tokens: Tokens,
    metrics: PrometheusHandle,
    /// In KiB.
    uploads: Arc<Semaphore>,
    /// The same for the bodies of queries, so that readers cannot crowd writers out.
    batches: Arc<Semaphore>,
    writes: Lane,
    /// A configurator's slower questions have a lane of their own, where no report can hold them up.
    questions: Lane,
    reports: Lane,
}

impl App {
    fn limits(&self) -> &Limits {
        &self.kbs.services.config.limits
    }
}

pub fn router(kbs: Arc<Kbs>, tokens: Tokens, metrics: PrometheusHandle) -> Router {
    let (limits, cores) = (&kbs.services.config.limits, rayon::current_num_threads());
    let app = App {
        uploads: Arc::new(Semaphore::new((limits.uploads.0 >> 10) as usize)),
        batches: Arc::new(Semaphore::new(16 * (limits.request.0 >> 10) as usize)),
        writes: Lane::new("changes", 8, limits.queued_writes),
        questions: Lane::new("queries", 2 * cores, 1024),
        reports: Lane::new("reports", cores.max(2), 64),
        kbs,
        tokens,
        metrics,
    };
    routes()
        .split_for_parts()
        .0
        .fallback(async || {
            Code::NotFound.because("there is no such route; `/openapi.json` lists them")
        })
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("the route does not take this method")
        })
        .layer(axum::middleware::from_fn(announce_close))
        .layer(axum::middleware::from_fn(measure))
        .with_state(Arc::new(app))
}

#[derive(OpenApi)]
#[openapi(
    info(title = "revisor"),
    components(schemas(
        Problem,
        revisor_rules::Action,
        revisor_rules::induce::Effort,
        revisor_rules::export::Format,
        revisor_rules::export::Form
    ))
)]
struct Description;

fn routes() -> Routes {
    let parts = [
        system::routes(),
        queries::routes(),
        changes::routes(),
        updates::routes(),
        history::routes(),
        quality::routes(),
    ];
    parts.into_iter().fold(OpenApiRouter::with_openapi(Description::openapi()), Routes::merge)
}

/// The API as its handlers describe it, with what they all share.
fn description() -> utoipa::openapi::OpenApi {
    let mut api = routes().into_openapi();
    api.info.license = None;
    api.components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new()
        .description("Why it was not done")
        .content("application/problem+json", problem)
        .build();
    let kb = ParameterBuilder::new()
        .name("kb")
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(String::schema()))
        .build();
    for (route, path) in &mut api.paths.paths {
        path.parameters = route.contains("{kb}").then(|| vec![kb.clone().into()]);
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
    api
}

/// A refusal may leave the body unread, after which hyper closes the connection without notice, and
/// a client's next request on it would fail. A 422 comes only after the body was read.
async fn announce_close(request: Request, next: Next) -> Response {
    let has_body = !request.body().is_end_stream();
    let mut response = next.run(request).await;
    if has_body && matches!(response.status().as_u16(), 400..=421 | 423..) {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn measure(request: Request, next: Next) -> Response {
    let (route, started) = (request.extensions().get::<MatchedPath>().cloned(), Instant::now());
    let response = next.run(request).await;
    crate::telemetry::request(
        route.as_ref().map_or("unmatched", MatchedPath::as_str),
        response.status().as_u16(),
        started.elapsed(),
    );
    response
}

fn json(value: &impl Serialize) -> Answer {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, value).map_err(|error| Code::Internal.because(error))?;
    Ok(typed("application/json", bytes))
}

fn typed(media_type: &'static str, body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = typed(
            "application/problem+json",
            serde_json::to_vec(&self).expect("a problem is plain data"),
        );
        *response.status_mut() =
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        match self.status {
            401 => {
                response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            429 | 503 => response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1")),
            _ => None,
        };
        response
    }
}
