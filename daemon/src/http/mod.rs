//! The HTTP API. Its handlers hold no logic: they check access, read input, and call a reviser.

mod access;
mod changes;
mod edits;
mod exchange;
mod history;
mod lane;
mod openapi;
mod output;
mod params;
mod quality;
mod queries;
mod scrape;
pub mod server;
mod system;
mod updates;
mod upload;

use std::sync::Arc;

use axum::Router;
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;

use self::lane::{Capacity, Lane};
use self::output::{Answer, json, typed};
use self::params::KnownParams;
use crate::access::tokens::Tokens;
use crate::api::{Code, Problem};
use crate::config::Limits;
use crate::host::threads::Priority;
use crate::reviser::{Kbs, Pace, Reviser};

type Routes = OpenApiRouter<Arc<App>>;
type AppState = axum::extract::State<Arc<App>>;

pub struct App {
    kbs: Arc<Kbs>,
    tokens: Tokens,
    metrics: PrometheusHandle,
    /// In KiB.
    uploads: Arc<Semaphore>,
    /// The same for the bodies of queries, so that readers cannot crowd writers out.
    batches: Arc<Semaphore>,
    params: KnownParams,
    /// Long polls leave some connections to the other requests.
    polls: Semaphore,
    writes: Lane,
    /// A configurator's slower questions have a lane of their own, where no report can hold them up.
    questions: Lane,
    /// For questions that may take long.
    searches: Lane,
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
            .run(&kb.read.name.clone(), move || {
                act(&kb)?;
                json(&kb.status())
            })
            .await
    }

    /// Answers on this thread if that is quick, and else in the first lane that is slow enough.
    async fn paced(
        &self,
        kb: &str,
        answer: impl Fn(Pace) -> Answer + Send + Sync + 'static,
    ) -> Answer {
        let is_too_fast =
            |answer: &Answer| answer.as_ref().is_err_and(|problem| problem.code == Code::Busy);
        let at_once = answer(Pace::AT_ONCE);
        if !is_too_fast(&at_once) {
            return at_once;
        }
        let answer = Arc::new(answer);
        let first_try = answer.clone();
        let soon = self.questions.read(kb, move || Ok(first_try(Pace::SOON))).await?;
        if !is_too_fast(&soon) {
            return soon;
        }
        self.searches.read(kb, move || answer(Pace::ANY)).await
    }

    /// Runs a report on a kb, in the background.
    async fn report(
        &self,
        kb: Arc<Reviser>,
        report: impl FnOnce(&Reviser) -> Answer + Send + 'static,
    ) -> Answer {
        self.reports.read(&kb.read.name.clone(), move || report(&kb)).await
    }

    /// The same for one that can use several cores.
    async fn parallel_report(
        &self,
        kb: Arc<Reviser>,
        report: impl FnOnce(&Reviser) -> Answer + Send + 'static,
    ) -> Answer {
        self.report(kb, |kb| crate::host::threads::in_own_pool(|| report(kb))).await
    }
}

pub fn router(kbs: Arc<Kbs>, tokens: Tokens, metrics: PrometheusHandle) -> Router {
    let limits = &kbs.services.config.limits;
    let (router, mut description) = routes().split_for_parts();
    // The threads outnumber the cores, so that a short job can pass the long ones.
    let running_for_kb = rayon::current_num_threads().max(6);
    let reads =
        |places_for_kb| Capacity { running: 3 * running_for_kb, running_for_kb, places_for_kb };
    let writes = Capacity { running: 8, running_for_kb: 1, places_for_kb: limits.queued_writes };
    let app = Arc::new(App {
        uploads: Arc::new(Semaphore::new((limits.uploads.0 >> 10) as usize)),
        batches: Arc::new(Semaphore::new(16 * (limits.request.0 >> 10) as usize)),
        params: KnownParams::of(&mut description),
        polls: Semaphore::new(limits.connections - limits.connections / 4),
        writes: Lane::new("changes", Priority::Normal, writes),
        questions: Lane::new("queries", Priority::Lower, reads(1024)),
        searches: Lane::new("queries", Priority::Background, reads(1024)),
        reports: Lane::new("reports", Priority::Background, reads(64)),
        kbs,
        tokens,
        metrics,
    });
    router
        .fallback(async || {
            Code::NotFound.because("there is no such route; `/openapi.json` lists them")
        })
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("the route does not take this method")
        })
        .layer(axum::middleware::from_fn_with_state(app.clone(), exchange::exchange))
        .with_state(app)
}

fn routes() -> Routes {
    let parts = [
        system::routes(),
        queries::routes(),
        changes::routes(),
        edits::routes(),
        updates::routes(),
        history::routes(),
        quality::routes(),
    ];
    parts.into_iter().fold(Routes::new(), Routes::merge)
}
