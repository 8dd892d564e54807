//! The headers that the proxy reads, drops or writes.

use axum::http::header::{CONNECTION, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue};
pub(super) use forestall_mcp::http::{SESSION_HEADER as SESSION, is_event_stream, is_stateless};

pub(super) const JSON: HeaderValue = HeaderValue::from_static("application/json");
pub(super) const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");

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
