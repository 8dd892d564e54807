//! A server that we reach by its URL, with headers of our own.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Response, Url};
use serde_json::{Value as Json, json};

use super::{SESSION_HEADER, client_for, describe_body, is_stateless, mirror, outcome_of};
use crate::UpstreamError;
use crate::cleanup::Cleanup;
use crate::message::new_request_id;

/// How long the end of a session may hold up an exit.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Connection {
    client: reqwest::Client,
    url: Url,
    /// After a handshake, with its version and its session.
    headers: HeaderMap,
    limit: usize,
    session: Option<Cleanup>,
}

impl Connection {
    /// An answer of more than `limit` bytes fails its request.
    pub fn new(url: Url, mut headers: HeaderMap, limit: usize) -> reqwest::Result<Self> {
        describe_body(&mut headers);
        Ok(Self { client: client_for(&url)?, url, headers, limit, session: None })
    }

    pub(crate) async fn initialize(&mut self, params: Json) -> Result<(), UpstreamError> {
        let id = new_request_id().into();
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "initialize", "params": params});
        let response = self.post(&request, HeaderMap::new()).await?;
        let session = response.headers().get(SESSION_HEADER).cloned();
        let result = outcome_of(response, &id, false, self.limit).await?;
        if let Some(Json::String(version)) = result.get("protocolVersion") {
            mirror::version(&mut self.headers, version);
        }
        if let Some(session) = session {
            self.headers.insert(SESSION_HEADER, session);
            let url = self.url.clone();
            let headers = self.headers.clone();
            self.session = Some(Cleanup::new(move || _ = end_session(url, headers)));
        }
        Ok(())
    }

    pub(crate) async fn notify(&self, notification: &Json) -> Result<(), UpstreamError> {
        // If it is refused, so is the next request, and that says why.
        self.post(notification, HeaderMap::new()).await?;
        Ok(())
    }

    pub(crate) async fn request(
        &self,
        method: &str,
        params: Json,
        headers: HeaderMap,
    ) -> Result<Json, UpstreamError> {
        let id = new_request_id().into();
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let is_stateless = is_stateless(&headers);
        outcome_of(self.post(&request, headers).await?, &id, is_stateless, self.limit).await
    }

    async fn post(&self, message: &Json, headers: HeaderMap) -> reqwest::Result<Response> {
        let request = self.client.post(self.url.clone()).headers(self.headers.clone());
        request.headers(headers).body(message.to_string()).send().await
    }
}

/// Without this, each run of a hook would leave a session on the server. The runtime that made the
/// session may be gone by now, and its connections with it.
fn end_session(url: Url, headers: HeaderMap) -> Option<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    let request = client_for(&url).ok()?.delete(url).headers(headers).timeout(FAREWELL_TIMEOUT);
    let sent = runtime.block_on(async { request.send().await.map(drop) });
    runtime.shutdown_background();
    sent.ok()
}
