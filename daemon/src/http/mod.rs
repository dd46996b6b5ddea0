//! The HTTP API. Its handlers hold no logic: they check access, read input, and call a reviser.

mod access;
mod changes;
mod exchange;
mod history;
mod lane;
mod openapi;
mod output;
mod params;
mod quality;
mod queries;
pub mod server;
mod system;
mod updates;
mod upload;

use std::sync::Arc;

use axum::Router;
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;

use self::lane::Lane;
use self::output::{Answer, json, typed};
use crate::api::{Code, Problem};
use crate::config::Limits;
use crate::kbs::Kbs;
use crate::reviser::Reviser;
use crate::tokens::Tokens;

type Routes = OpenApiRouter<Arc<App>>;
type State = axum::extract::State<Arc<App>>;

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

    /// Acts on a kb in its turn among the changes, and answers with its status.
    async fn operate(
        &self,
        kb: Arc<Reviser>,
        act: impl FnOnce(&Reviser) -> Result<(), Problem> + Send + 'static,
    ) -> Answer {
        self.writes
            .run_for(&kb.name.clone(), move || act(&kb).and_then(|()| json(&kb.status())))
            .await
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
        .layer(axum::middleware::from_fn(exchange::exchange))
        .with_state(Arc::new(app))
}

fn routes() -> Routes {
    let parts = [
        system::routes(),
        queries::routes(),
        changes::routes(),
        updates::routes(),
        history::routes(),
        quality::routes(),
    ];
    parts.into_iter().fold(Routes::new(), Routes::merge)
}
