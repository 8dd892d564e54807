//! The proxy's own requests to the server, made with one caller's headers.

use std::sync::Arc;

use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, Method};
use forestall_store::new_id;
use futures_util::future::BoxFuture;
use reqwest::Response;
use serde_json::{Value as Json, json};

use super::events::{Events, read_body};
use super::headers;
use super::server::Route;
use crate::mcp::Proxy;
use crate::mcp::message::Message;
use crate::mcp::upstream::{Upstream, UpstreamError};

pub(super) struct Remote {
    pub(super) proxy: Arc<Proxy>,
    pub(super) route: Route,
}

impl Upstream for Remote {
    fn request(
        &self,
        method: &'static str,
        params: Json,
    ) -> BoxFuture<'_, Result<Json, UpstreamError>> {
        Box::pin(async move {
            let id = Json::from(format!("forestall-{}", new_id()));
            let headers = self.headers_for(method, &params).await;
            let body = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            let response = self.route.send(Method::POST, headers, body.to_string().into()).await?;
            let status = response.status();
            if !status.is_success() {
                return Err(UpstreamError::Status(status.as_u16()));
            }
            let answer = answer_in(response, &id).await?;
            answer.ok_or(UpstreamError::NoAnswer(status.as_u16()))?.outcome().cloned()
        })
    }
}

impl Remote {
    async fn headers_for(&self, method: &str, params: &Json) -> HeaderMap {
        let mut headers = headers::of_caller(&self.route.headers);
        headers.insert(CONTENT_TYPE, headers::JSON);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if !headers::is_stateless(&headers) {
            return headers;
        }
        headers::mirror(&mut headers, "mcp-method", &method.into());
        if let Some(name @ Json::String(tool)) = params.get("name") {
            headers::mirror(&mut headers, "mcp-name", name);
            let caller = Message(json!({"params": params}));
            let schema = self.proxy.catalog.schema(tool, self, &caller).await;
            if let Some((schema, given)) = schema.zip(params.get("arguments")) {
                headers::mirror_arguments(&mut headers, &schema, given);
            }
        }
        headers
    }
}

async fn answer_in(mut response: Response, id: &Json) -> reqwest::Result<Option<Message>> {
    let find = |bytes: &Vec<u8>| {
        let mut messages = Message::from_server(bytes).into_iter().map(|(message, _)| message);
        messages.find(|message| message.method().is_none() && message.id() == Some(id))
    };
    if !headers::is_event_stream(response.headers()) {
        return Ok(find(&read_body(&mut response).await?.0));
    }
    let mut events = Events::default();
    while let Some(chunk) = response.chunk().await? {
        if let Some(answer) = events.feed(&chunk).iter().find_map(find) {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}
