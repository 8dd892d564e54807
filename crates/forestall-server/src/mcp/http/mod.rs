//! The proxy over Streamable HTTP, in front of a server that is already running.

mod body;
mod client;
mod exchange;
mod headers;
mod remote;
mod server;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Router;
use axum::extract::{Request, State};
pub use axum::http::HeaderName;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use forestall_runtime::SessionId;
use serde_json::Value as Json;

use self::client::Refusal;
use self::exchange::Exchange;
use self::remote::Remote;
pub use self::server::Endpoint;
use self::server::Server;
use super::in_flight::Scope;
use super::{Caller, Proxy};
use crate::origins::{Origin, OriginCheck};
use crate::serving;
use crate::telemetry::TraceParent;

#[derive(Clone, Debug)]
pub struct Options {
    pub listen: String,
    pub upstream: Endpoint,
    pub allowed_origins: Vec<Origin>,
    /// Fields of `context`, each with the header that gives it.
    pub context_headers: Vec<(String, HeaderName)>,
}

struct Relay {
    proxy: Arc<Proxy>,
    server: Server,
    origins: OriginCheck,
    context_headers: Vec<(String, HeaderName)>,
    exchanges: AtomicU64,
}

/// Serves until the process is asked to stop.
pub async fn run(proxy: Arc<Proxy>, options: Options) -> io::Result<()> {
    let listener = serving::bind(&options.listen).await?;
    let relay = Arc::new(Relay {
        proxy: Arc::clone(&proxy),
        server: Server::new(options.upstream).map_err(io::Error::other)?,
        origins: OriginCheck::new(options.allowed_origins, listener.local_addr()?.ip()),
        context_headers: options.context_headers,
        exchanges: AtomicU64::new(1),
    });
    let router = Router::new().fallback(handle).with_state(Arc::clone(&relay));
    let served = tokio::select! {
        served = serving::serve(listener, relay.server.path(), router) => served,
        () = proxy.watch_policy() => Ok(()),
    };
    proxy.in_flight().give_up_all(|_| true);
    served
}

async fn handle(State(relay): State<Arc<Relay>>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    relay
        .origins
        .check(&head.headers)
        .map_err(|why| Refusal::new(StatusCode::FORBIDDEN, &why.to_string()))?;
    let bytes = body::read(body, relay.proxy.settings.max_message_bytes).await?;
    let route = relay.server.route(&head);
    let payload = body::payload(&head.headers, &bytes, route.is_endpoint)?;
    let remote = Arc::new(Remote { proxy: Arc::clone(&relay.proxy), route });
    let caller = Caller {
        scope: relay.scope(&remote.route.headers),
        session: relay.session(&head.headers),
        context: relay.context(&head.headers),
        trace: TraceParent::in_headers(&head.headers),
        upstream: Arc::clone(&remote) as _,
        to_client: None,
    };
    let (client, response) = client::channel();
    // This handler is dropped with its connection, but judging and recording must run to their end.
    tokio::spawn(Exchange::new(remote, caller, client).run(payload, bytes));
    response.await
}

impl Relay {
    fn scope(&self, headers: &HeaderMap) -> Scope {
        match headers::text(headers, headers::SESSION) {
            Some(connection) if !headers::is_stateless(headers) => {
                Scope { connection, exchange: 0 }
            }
            _ => Scope {
                connection: String::new(),
                exchange: self.exchanges.fetch_add(1, Ordering::Relaxed),
            },
        }
    }

    fn session(&self, headers: &HeaderMap) -> SessionId {
        let sources = &self.proxy.settings.sessions;
        let defaults = ["forestall-session", headers::SESSION];
        let defaults = defaults.into_iter().filter(|_| sources.uses_defaults());
        let mut names = sources.header.as_deref().into_iter().chain(defaults);
        if let Some(id) = names.find_map(|name| headers::text(headers, name)) {
            return SessionId::known(&id);
        }
        let remedy = match (&sources.header, &sources.meta_key) {
            (Some(header), _) => format!("send the header `{header}`"),
            (None, Some(key)) => format!("send the `_meta` key `{key}`"),
            (None, None) => "send the header `Forestall-Session`, or start the proxy with \
                             `--session-header` or `--session-meta`"
                .to_owned(),
        };
        SessionId::Unknown(format!("the call names no session: {remedy}"))
    }

    fn context(&self, headers: &HeaderMap) -> Json {
        let mut context = self.proxy.settings.context.clone();
        context.extend(self.context_headers.iter().filter_map(|(field, header)| {
            Some((field.clone(), headers::text(headers, header.as_str())?.into()))
        }));
        context.into()
    }
}
