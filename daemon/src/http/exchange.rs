//! What happens around every request.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Instant;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{MatchedPath, Request};
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hyper::body::{Frame, SizeHint};

use super::server::{Overflow, at_limit};
use super::{App, AppState};
use crate::api::Problem;

pub async fn exchange(app: AppState, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let started = Instant::now();
    let is_read = Arc::new(AtomicBool::new(request.body().is_end_stream()));
    let request = request.map(|body| Body::new(Watched { body, is_read: is_read.clone() }));
    let is_overflow = request.extensions().get::<Overflow>().is_some();
    let mut response = match admit(&app, &request, route.as_ref(), is_overflow) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    // After an unread body hyper may close the connection without notice, and a client's next
    // request on it would fail.
    if !is_read.load(Relaxed) || is_overflow || response.status() == StatusCode::TOO_MANY_REQUESTS {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    let route = route.as_ref().map_or("unmatched", MatchedPath::as_str);
    crate::telemetry::request(route, response.status().as_u16(), started.elapsed());
    response
}

fn admit(
    app: &App,
    request: &Request,
    route: Option<&MatchedPath>,
    is_overflow: bool,
) -> Result<(), Problem> {
    let route = route.map_or("", MatchedPath::as_str);
    let is_probe = || matches!(route, "/healthz" | "/readyz" | "/metrics");
    if is_overflow && !is_probe() && !super::access::may_write(request.headers(), app) {
        return Err(at_limit());
    }
    match request.uri().query() {
        Some(query) => app.params.check(route, request.method(), query),
        None => Ok(()),
    }
}

struct Watched {
    body: Body,
    is_read: Arc<AtomicBool>,
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = std::task::ready!(Pin::new(&mut self.body).poll_frame(context));
        self.is_read.store(frame.is_none() || self.body.is_end_stream(), Relaxed);
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
