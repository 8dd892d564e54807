//! The proxy's own requests to the server, made with one caller's headers.

use std::sync::Arc;

use axum::http::{HeaderMap, Method};
use forestall_mcp::http::{describe_body, mirror, outcome_of};
use forestall_mcp::listing::name_of;
use forestall_mcp::message::new_request_id;
use forestall_mcp::{MAX_SERVER_MESSAGE_BYTES, Upstream, UpstreamError};
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};

use super::headers;
use super::server::Route;
use crate::mcp::Proxy;
use crate::mcp::message::Message;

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
            let id = Json::from(new_request_id());
            let headers = self.headers_for(method, &params).await;
            let is_stateless = headers::is_stateless(&headers);
            let body = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            let response = self.route.send(Method::POST, headers, body.to_string().into()).await?;
            outcome_of(response, &id, is_stateless, MAX_SERVER_MESSAGE_BYTES).await
        })
    }
}

impl Remote {
    async fn headers_for(&self, method: &str, params: &Json) -> HeaderMap {
        let mut headers = headers::of_caller(&self.route.headers);
        describe_body(&mut headers);
        if !headers::is_stateless(&headers) {
            return headers;
        }
        let caller = Message(json!({"params": params}));
        let schema = match name_of(params) {
            Some(tool) => self.proxy.catalog.schema(tool, self, &caller).await,
            None => None,
        };
        mirror::request(&mut headers, method, params, schema.as_ref());
        headers
    }
}
