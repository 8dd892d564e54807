//! `forestall proxy`: gates an MCP server.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use forestall_core::server::Server;
use forestall_runtime::start_upkeep;
use forestall_server::Origin;
use forestall_server::mcp::http::{self, Endpoint, HeaderName};
use forestall_server::mcp::{self, SessionSources, Settings};
use forestall_server::telemetry::Telemetry;
use forestall_store::new_id;
use serde_json::{Map, Value as Json};

use crate::exit::Exit;
use crate::flags::{Live, LiveFlags, RetainFlag};
use crate::logging::LogFlags;

#[derive(Debug, Args)]
pub(crate) struct Proxy {
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    retain: RetainFlag,
    #[command(flatten)]
    log: LogFlags,
    /// The `_meta` key that holds a call's session [default: those of known clients]
    #[arg(long, value_name = "KEY")]
    session_meta: Option<String>,
    /// Over stdio, the session of calls that name none [default: a new one for this process]
    #[arg(long, value_name = "ID", conflicts_with = "listen")]
    session: Option<String>,
    /// The server's name in the history [default: none, so only this command or URL sees its calls]
    #[arg(long, value_name = "NAME")]
    server_name: Option<Server>,
    /// What rules see as `context`, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = json_object)]
    context: Map<String, Json>,
    /// Refuse a client's message that is larger than this
    #[arg(long, value_name = "BYTES", default_value_t = mcp::DEFAULT_MAX_MESSAGE_BYTES)]
    max_message_bytes: usize,
    /// Serve Prometheus metrics at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
    /// The command that starts the server
    #[arg(last = true, value_name = "SERVER")]
    #[arg(required_unless_present_any = ["listen", "upstream"], conflicts_with = "HttpFlags")]
    server: Vec<OsString>,
    #[command(flatten)]
    http: HttpFlags,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Over HTTP")]
struct HttpFlags {
    /// Serve Streamable HTTP at this address, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDR", requires = "upstream")]
    listen: Option<String>,
    /// The server's MCP endpoint
    #[arg(long, value_name = "URL", requires = "listen")]
    upstream: Option<Endpoint>,
    /// The header that holds a call's session [default: Forestall-Session, then Mcp-Session-Id]
    #[arg(long, value_name = "HEADER")]
    session_header: Option<HeaderName>,
    /// Give rules a header's text as `context.NAME`
    #[arg(long, value_name = "NAME=HEADER", value_parser = context_header)]
    context_header: Vec<(String, HeaderName)>,
    /// Accept this web origin and its host name, besides loopback
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<Origin>,
}

impl HttpFlags {
    fn options(self) -> Option<http::Options> {
        Some(http::Options {
            listen: self.listen?,
            upstream: self.upstream?,
            allowed_origins: self.allow_origin,
            context_headers: self.context_header,
        })
    }
}

fn context_header(text: &str) -> Result<(String, HeaderName), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.and_then(|(name, header)| Some((name.to_owned(), header.parse().ok()?)))
        .ok_or("give a name and a header, such as `user=X-User-Id`")
}

fn json_object(text: &str) -> serde_json::Result<Map<String, Json>> {
    serde_json::from_str(text)
}

impl Proxy {
    fn server(&self) -> Server {
        self.server_name.clone().unwrap_or_else(|| match &self.http.upstream {
            Some(endpoint) => Server::unnamed(&endpoint.address()),
            None => Server::unnamed(&self.server.join(OsStr::new(" ")).to_string_lossy()),
        })
    }

    pub(crate) fn run(self) -> Result<Exit> {
        self.log.start();
        let (telemetry, _exporter) = Telemetry::start();
        let Live { gatekeeper, policy, now } = self.live.start()?;
        let mut gatekeeper = gatekeeper.with_server(self.server());
        if self.http.listen.is_none() {
            gatekeeper = gatekeeper.with_inline_store();
        }
        let header = self.http.session_header.as_ref().map(ToString::to_string);
        let sessions = SessionSources { meta_key: self.session_meta, header };
        let settings = Settings {
            sessions,
            context: self.context,
            now,
            max_message_bytes: self.max_message_bytes,
            telemetry: Arc::clone(&telemetry),
        };
        let store = gatekeeper.store().clone();
        let proxy = mcp::Proxy::new(gatekeeper, policy, settings);
        // Claude Code names its conversation here, so a restarted server keeps its history.
        let session = self.session.or_else(|| std::env::var("CLAUDE_CODE_SESSION_ID").ok());
        let session = session.filter(|id| !id.is_empty()).unwrap_or_else(new_id);
        super::block_on(async {
            if let Some(address) = &self.metrics {
                telemetry.serve_metrics(address).await?;
            }
            proxy.report_faults().await;
            start_upkeep(&store, proxy.policy(), self.retain.retain);
            match self.http.options() {
                Some(options) => http::run(proxy, options).await?,
                None => mcp::stdio::run(proxy, &self.server, &session).await?,
            }
            Ok(())
        })?;
        Ok(Exit::Clean)
    }
}
