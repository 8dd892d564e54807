//! A client's body. No method or header exempts one from being judged.

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;
use serde_json::Value as Json;

use super::client::Refusal;
use super::headers;
use crate::mcp::message::{self, Payload};

/// How much is skipped past the limit. A client that is cut off while sending never reads the 413.
const MAX_SKIPPED_BYTES: usize = 64 << 20;
/// Enough of a message's end to hold its id.
const TAIL_BYTES: usize = 512;

pub(super) async fn read(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let broken = |_| Refusal::new(StatusCode::BAD_REQUEST, "the body is incomplete");
        bytes.extend_from_slice(&chunk.map_err(broken)?);
        if bytes.len() > limit {
            let mut tail = bytes.iter().rev().take(TAIL_BYTES).rev().copied().collect::<Vec<_>>();
            let mut skipped = 0;
            while skipped < MAX_SKIPPED_BYTES
                && let Some(Ok(chunk)) = chunks.next().await
            {
                skipped += chunk.len();
                tail.extend_from_slice(&chunk);
                tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            }
            let answer = message::too_large(&bytes, &tail, limit);
            return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, answer));
        }
    }
    Ok(bytes.into())
}

/// `None` for a body that can hold no message: an empty one, or a form such as OAuth's.
pub(super) fn payload(
    headers: &HeaderMap,
    bytes: &[u8],
    is_endpoint: bool,
) -> Result<Option<Payload>, Refusal> {
    if bytes.is_empty() {
        return Ok(None);
    }
    // The server would decode other text than the gates have read.
    if !headers::is_plain_utf8(headers) {
        let why = "a body must be UTF-8, with no `Content-Encoding`";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    if !is_endpoint && bytes.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'{') {
        return Ok(None);
    }
    Payload::parse(bytes).map(Some).map_err(|answer: Json| Refusal(StatusCode::BAD_REQUEST, answer))
}
