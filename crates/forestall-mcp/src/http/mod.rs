//! A server behind Streamable HTTP.

mod connection;
pub mod events;
pub mod mirror;

use std::time::Duration;

use forestall_net::http::client_builder;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Response, Url};
use serde_json::Value as Json;

pub use self::connection::Connection;
use self::events::Events;
use crate::UpstreamError;
use crate::message::Message;

pub const SESSION_HEADER: &str = "mcp-session-id";
pub const VERSION_HEADER: &str = "mcp-protocol-version";

/// Only connecting has a deadline. A tool may take as long as it needs.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Node and Uvicorn close an idle connection after five seconds, and a call sent just then is lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// The errors about a request's headers, capabilities or version, which no tool has seen.
const PROTOCOL_ERRORS: std::ops::RangeInclusive<i64> = -32022..=-32020;

pub fn client_for(endpoint: &Url) -> reqwest::Result<reqwest::Client> {
    client_builder(endpoint)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build()
}

/// Says that the body is JSON, and that the answer may be JSON or events.
pub fn describe_body(headers: &mut HeaderMap) {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
}

pub fn is_stateless(headers: &HeaderMap) -> bool {
    let version = headers.get(VERSION_HEADER).map(HeaderValue::as_bytes);
    version.is_some_and(|version| version >= crate::STATELESS_SINCE.as_bytes())
}

pub fn is_event_stream(headers: &HeaderMap) -> bool {
    let kind = headers.get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
    kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

/// The result of the request `id`, from a response of at most `limit` bytes.
pub async fn outcome_of(
    response: Response,
    id: &Json,
    is_stateless: bool,
    limit: usize,
) -> Result<Json, UpstreamError> {
    let status = response.status().as_u16();
    if response.status().is_success() {
        let answer = answer_in(response, id, limit).await?;
        return answer.ok_or(UpstreamError::NoAnswer(status))?.outcome().cloned();
    }
    // A stateless server sends a tool's own errors with this status too.
    if is_stateless
        && status == 400
        && let Ok(Some(answer)) = answer_in(response, id, limit).await
        && let Some(code) = answer.0.pointer("/error/code").and_then(Json::as_i64)
        && !PROTOCOL_ERRORS.contains(&code)
    {
        return answer.outcome().cloned();
    }
    Err(UpstreamError::Status(status))
}

async fn answer_in(
    mut response: Response,
    id: &Json,
    limit: usize,
) -> Result<Option<Message>, UpstreamError> {
    let find = |bytes: &Vec<u8>| {
        let mut messages = Message::from_server(bytes).into_iter().map(|(message, _)| message);
        messages.find(|message| message.method().is_none() && message.id() == Some(id))
    };
    let mut events = is_event_stream(response.headers()).then(Events::default);
    let mut body = Vec::new();
    let mut received = 0;
    while let Some(chunk) = response.chunk().await? {
        received += chunk.len();
        if received > limit {
            return Err(UpstreamError::TooLarge(limit));
        }
        let Some(events) = &mut events else {
            body.extend_from_slice(&chunk);
            continue;
        };
        if let Some(answer) = events.feed(&chunk).iter().find_map(find) {
            return Ok(Some(answer));
        }
    }
    Ok(find(&body))
}
