//! A client of our own, which speaks whichever generation of the protocol its server does.

use std::fmt;
use std::sync::Mutex;

use forestall_core::mutex::locked;
use futures_util::future::BoxFuture;
use reqwest::header::HeaderMap;
use serde_json::{Value as Json, json};

use crate::listing::{list_tools, name_of};
use crate::{STATELESS_SINCE, Upstream, UpstreamError, http, stdio};

const LAST_WITH_HANDSHAKE: &str = "2025-11-25";

/// The way to a server. Dropping it stops a server that it started, and ends a session.
pub enum Transport {
    Stdio(stdio::Connection),
    Http(Box<http::Connection>),
}

pub struct Client {
    transport: Transport,
    is_stateless: bool,
    tools: Mutex<Vec<Json>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    Server(#[from] UpstreamError),
    #[error("{listing} (`initialize`: {handshake})")]
    EitherWay { listing: UpstreamError, handshake: UpstreamError },
}

fn client_info() -> Json {
    json!({"name": "forestall", "version": env!("CARGO_PKG_VERSION")})
}

impl Transport {
    async fn shake_hands(&mut self) -> Result<(), UpstreamError> {
        let greeting = json!({
            "protocolVersion": LAST_WITH_HANDSHAKE,
            "capabilities": {},
            "clientInfo": client_info(),
        });
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        match self {
            Self::Stdio(connection) => {
                connection.server.request("initialize", greeting).await?;
                connection.server.send(&ready).await;
                Ok(())
            }
            Self::Http(connection) => {
                connection.initialize(greeting).await?;
                connection.notify(&ready).await
            }
        }
    }
}

impl Client {
    /// Greets the server and lists its tools.
    ///
    /// The handshake comes first, since some older servers exit at any other first request. A
    /// server that refuses it is taken to be stateless.
    pub async fn connect(mut transport: Transport) -> Result<Self, ConnectError> {
        let refusal = match transport.shake_hands().await {
            Ok(()) => None,
            Err(why @ (UpstreamError::Refused(_) | UpstreamError::Status(400 | 404 | 405))) => {
                Some(why)
            }
            Err(why) => return Err(why.into()),
        };
        let client = Self { transport, is_stateless: refusal.is_some(), tools: Mutex::default() };
        match (client.refresh_tools().await, refusal) {
            (Ok(()), _) => Ok(client),
            (Err(listing), Some(handshake)) if listing != handshake => {
                Err(ConnectError::EitherWay { listing, handshake })
            }
            (Err(listing), _) => Err(listing.into()),
        }
    }

    /// The definitions of the server's tools, as it last listed them.
    pub fn tools(&self) -> Vec<Json> {
        locked(&self.tools).clone()
    }

    /// Asks the server again before it says no, since the tool may be new.
    pub async fn has_tool(&self, name: &str) -> Result<bool, UpstreamError> {
        let is_listed = || locked(&self.tools).iter().any(|tool| name_of(tool) == Some(name));
        if !is_listed() {
            self.refresh_tools().await?;
        }
        Ok(is_listed())
    }

    /// Whether the server's process has ended.
    pub fn has_stopped(&self) -> bool {
        matches!(&self.transport, Transport::Stdio(connection) if connection.server.has_hung_up())
    }

    async fn refresh_tools(&self) -> Result<(), UpstreamError> {
        let tools = list_tools(self, Json::Object).await?;
        *locked(&self.tools) = tools;
        Ok(())
    }

    fn stateless_headers(&self, method: &str, params: &Json) -> HeaderMap {
        let tools = locked(&self.tools);
        let tool = tools.iter().find(|tool| name_of(tool) == name_of(params));
        let mut headers = HeaderMap::new();
        http::mirror::version(&mut headers, STATELESS_SINCE);
        http::mirror::request(
            &mut headers,
            method,
            params,
            tool.and_then(|it| it.get("inputSchema")),
        );
        headers
    }
}

impl Upstream for Client {
    fn request(
        &self,
        method: &'static str,
        mut params: Json,
    ) -> BoxFuture<'_, Result<Json, UpstreamError>> {
        if let Some(params) = params.as_object_mut().filter(|_| self.is_stateless) {
            let meta = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS_SINCE,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": client_info(),
            });
            params.insert("_meta".to_owned(), meta);
        }
        match &self.transport {
            Transport::Stdio(connection) => connection.server.request(method, params),
            Transport::Http(connection) => {
                let headers = self.is_stateless.then(|| self.stateless_headers(method, &params));
                Box::pin(connection.request(method, params, headers.unwrap_or_default()))
            }
        }
    }
}

/// The transport is left out, since it may hold secrets.
impl fmt::Debug for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Client").field("is_stateless", &self.is_stateless).finish_non_exhaustive()
    }
}
