//! The headers that the proxy reads, drops or writes.

use axum::http::header::{CONNECTION, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

pub(super) const SESSION: &str = "mcp-session-id";
pub(super) const JSON: HeaderValue = HeaderValue::from_static("application/json");
pub(super) const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");
/// The first revision without sessions. Revisions are dates, so they sort as text.
const STATELESS_SINCE: &str = "2026-07-28";

const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A header's text, unless it is empty. A repeated one is joined, so no value hides another.
pub(super) fn text(headers: &HeaderMap, name: &str) -> Option<String> {
    let values = headers.get_all(name).iter().map(|one| String::from_utf8_lossy(one.as_bytes()));
    Some(values.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

fn lower_case(headers: &HeaderMap, name: &str) -> String {
    text(headers, name).unwrap_or_default().to_ascii_lowercase()
}

pub(super) fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut kept = headers.clone();
    let named = lower_case(headers, CONNECTION.as_str());
    for name in named.split(',').map(str::trim).chain(HOP_BY_HOP) {
        kept.remove(name);
    }
    kept
}

pub(super) fn is_stateless(headers: &HeaderMap) -> bool {
    text(headers, "mcp-protocol-version").is_some_and(|version| version.as_str() >= STATELESS_SINCE)
}

pub(super) fn is_event_stream(headers: &HeaderMap) -> bool {
    lower_case(headers, CONTENT_TYPE.as_str()).starts_with("text/event-stream")
}

pub(super) fn is_plain_utf8(headers: &HeaderMap) -> bool {
    let kind = lower_case(headers, CONTENT_TYPE.as_str());
    let mut charsets = kind.split("charset").skip(1);
    matches!(lower_case(headers, "content-encoding").as_str(), "" | "identity")
        && charsets.all(|rest| {
            let rest = rest.trim_start_matches(['=', '"', ' ']);
            rest.starts_with("utf-8") || rest.starts_with("utf8")
        })
}

/// The caller's credentials and session, without what describes its own message.
pub(super) fn of_caller(headers: &HeaderMap) -> HeaderMap {
    const OWN: [&str; 6] =
        ["mcp-method", "mcp-name", "mcp-param-", "content-", "last-event-id", "idempotency-key"];
    let kept =
        headers.iter().filter(|(name, _)| !OWN.iter().any(|own| name.as_str().starts_with(own)));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Repeats a value of the body in a header, in Base64 if a header would not keep it as it is.
pub(super) fn mirror(headers: &mut HeaderMap, name: &str, value: &Json) {
    let text = match value {
        Json::String(text) => text.clone(),
        Json::Number(_) | Json::Bool(_) => value.to_string(),
        _ => return,
    };
    let is_safe = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !text.starts_with("=?base64?");
    let text = if is_safe { text } else { format!("=?base64?{}?=", STANDARD.encode(text)) };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) {
        headers.insert(name, value);
    }
}

/// Mirrors the arguments that a tool's schema marks with `x-mcp-header`, at any depth.
pub(super) fn mirror_arguments(headers: &mut HeaderMap, schema: &Json, value: &Json) {
    if let Some(Json::String(name)) = schema.get("x-mcp-header") {
        mirror(headers, &format!("mcp-param-{name}"), value);
    }
    for (name, schema) in schema.get("properties").and_then(Json::as_object).into_iter().flatten() {
        if let Some(value) = value.get(name) {
            mirror_arguments(headers, schema, value);
        }
    }
}
