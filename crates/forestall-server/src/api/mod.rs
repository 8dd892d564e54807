//! The HTTP API: both kinds of gate, for any language.

mod access;
mod approvals;
mod calls;
mod cases;
mod decisions;
mod error;
mod health;
mod imports;
mod input;
mod openapi;
mod page;
mod results;
mod reviews;
mod routes;
mod statuses;
mod timeline;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
pub use axum::http::HeaderName;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use forestall_core::{StatusGate, Timestamp};
use forestall_runtime::{Gatekeeper, LoadedPolicy, RELOAD_INTERVAL, Watched};
use forestall_store::Store;
use tokio::sync::{Semaphore, SemaphorePermit};

use self::access::Role;
pub use self::access::Tokens;
use self::error::{ApiError, Reply};
use self::routes::Routes;
use crate::alerts::{self, Destination};
use crate::origins::{Origin, OriginCheck, PageUrl};
use crate::serving;
use crate::telemetry::Telemetry;

pub const DEFAULT_MAX_BODY_BYTES: usize = 16 << 20;
pub const DEFAULT_MAX_REQUESTS: u16 = 1024;
const INDEX_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Settings {
    pub listen: String,
    pub tokens: Tokens,
    pub origins: Vec<Origin>,
    /// Where people reach the page, if not at the address that it listens on.
    pub public_url: Option<PageUrl>,
    pub destinations: Vec<Destination>,
    /// A fixed time in place of the clock.
    pub now: Option<Timestamp>,
    pub max_body_bytes: usize,
    pub max_requests: u16,
    /// The precision that a gate must be shown to have.
    pub threshold: f64,
    pub telemetry: Arc<Telemetry>,
}

struct Service {
    gatekeeper: Gatekeeper,
    policy: Watched<LoadedPolicy>,
    status_gate: Watched<Option<StatusGate>>,
    settings: Settings,
    origins: OriginCheck,
    places: Semaphore,
}

fn routes() -> Routes {
    use Role::{Agent, Anyone, Operator};
    use routes::Method::{Get, Post};
    Routes::default()
        .on(Post, "/v1/calls", Agent, "Decide a tool call", calls::decide)
        .on(
            Post,
            "/v1/results",
            Agent,
            "Report how a call ended, which frees its locks",
            results::report,
        )
        .on(
            Post,
            "/v1/renewals",
            Agent,
            "Keep the locks of a call that is still running",
            results::renew,
        )
        .on(Post, "/v1/finishes", Agent, "Decide whether an agent may end its turn", calls::finish)
        .on(Post, "/v1/statuses", Agent, "Decide a status, and route it", statuses::decide)
        .on(Post, "/v1/endings", Agent, "Report how a session or a run ended", statuses::end)
        .on(Post, "/v1/imports", Agent, "Log a decision that a hook has made", imports::add)
        .on(Get, "/v1/decisions", Operator, "Read the decision log", decisions::list)
        .on(Get, "/v1/decisions/{id}", Operator, "Read one decision", decisions::one)
        .on(
            Get,
            "/v1/decisions/{id}/review",
            Operator,
            "Read a decision with its labels and the calls around it",
            reviews::review,
        )
        .on(
            Get,
            "/v1/decisions/{id}/case",
            Operator,
            "Turn a decision into a test case",
            cases::of_decision,
        )
        .on(Get, "/v1/timeline", Operator, "Read a session as it happened", timeline::of_session)
        .on(Get, "/v1/report", Operator, "Read which gates deserve to be enforced", reviews::report)
        .on(Post, "/v1/draws", Operator, "Draw the next objection to review", reviews::draw)
        .on(Post, "/v1/labels", Operator, "Mark an objection as right or wrong", reviews::label)
        .on(
            Get,
            "/v1/approvals",
            Operator,
            "List the calls that wait for approval",
            approvals::list,
        )
        .on(Post, "/v1/approvals", Operator, "Approve or refuse a held call", approvals::answer)
        .on(
            Get,
            "/v1/operator",
            Operator,
            "Read the name that answers are given under",
            access::operator,
        )
        .on(Get, "/healthz", Anyone, "Whether the service is running", health::live)
        .on(Get, "/readyz", Anyone, "Whether it can reach its store", health::ready)
}

fn router(service: Arc<Service>) -> Router {
    let Routes { router, document } = routes();
    let document = Arc::new(document.finish());
    let describe = async move |State(service): State<Arc<Service>>, headers: HeaderMap| {
        service.admit(&headers, Role::Anyone).map(|_| routes::json(&*document))
    };
    router
        .merge(page::router())
        .route("/openapi.json", axum::routing::get(describe))
        .route("/metrics", axum::routing::get(metrics))
        .fallback(async || ApiError::not_found("there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method")
        })
        .with_state(service)
}

async fn metrics(State(service): State<Arc<Service>>, headers: HeaderMap) -> Reply<Response> {
    let _place = service.admit(&headers, Role::Agent)?;
    Ok(service.settings.telemetry.scrape())
}

/// Serves until the process is asked to stop.
pub async fn run(
    gatekeeper: Gatekeeper,
    policy: Watched<LoadedPolicy>,
    status_gate: Watched<Option<StatusGate>>,
    settings: Settings,
) -> io::Result<()> {
    let is_open = settings.tokens.admits_any_agent();
    let mut addresses =
        tokio::net::lookup_host(settings.listen.clone()).await.into_iter().flatten();
    if is_open && addresses.any(|address| !address.ip().is_loopback()) {
        return Err(io::Error::other(format!(
            "`{}` is not a loopback address: set FORESTALL_AGENT_TOKEN to serve on it",
            settings.listen
        )));
    }
    let listener = serving::bind(&settings.listen).await?;
    let address = listener.local_addr()?;
    let origins = settings.origins.iter().cloned();
    let origins = origins.chain(settings.public_url.as_ref().map(PageUrl::origin));
    let origins = OriginCheck::new(origins.collect(), address.ip());
    for destination in &settings.destinations {
        let page = settings.public_url.as_ref().map(PageUrl::to_string);
        if page.is_none() && !address.ip().is_loopback() {
            return Err(io::Error::other(
                "alerts link to the page: give its address as `--public-url`",
            ));
        }
        let page = page.unwrap_or_else(|| format!("http://{address}/"));
        alerts::start(gatekeeper.store(), destination, page, settings.threshold)?;
    }
    tokio::spawn(keep_searchable(gatekeeper.store().clone()));
    let places = Semaphore::new(settings.max_requests.into());
    let service = Arc::new(Service { gatekeeper, policy, status_gate, settings, origins, places });
    if let Err(failure) = service.gatekeeper.store().ping().await {
        tracing::error!("decisions follow `on_error` until the store answers: {failure}");
    }
    tokio::select! {
        served = serving::serve(listener, "/", router(Arc::clone(&service))) => served,
        () = service.watch_files() => Ok(()),
    }
}

/// Whatever is left is indexed by the next search, which also reports a store that fails.
async fn keep_searchable(store: Store) {
    loop {
        tokio::time::sleep(INDEX_INTERVAL).await;
        if let Err(failure) = store.update_search_index().await {
            tracing::debug!("the search index is behind: {failure}");
        }
    }
}

impl Service {
    fn now(&self) -> Timestamp {
        self.settings.now.unwrap_or_else(Timestamp::now)
    }

    /// Checks who asks, and takes one of the places for requests in progress. Probes need none.
    fn admit(&self, headers: &HeaderMap, role: Role) -> Reply<Option<SemaphorePermit<'_>>> {
        self.origins
            .check(headers)
            .map_err(|why| ApiError::new(StatusCode::FORBIDDEN, why.to_string()))?;
        self.settings.tokens.check(headers, role)?;
        (role != Role::Anyone).then(|| self.places.try_acquire()).transpose().map_err(|_| {
            let why =
                format!("the limit of {} requests at once is reached", self.settings.max_requests);
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, why)
        })
    }

    /// Reports on an edited policy or registry without waiting for the next request. Never returns.
    async fn watch_files(&self) {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            self.policy.get();
            self.status_gate.get();
        }
    }
}
