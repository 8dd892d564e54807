//! A client's body. No method or header exempts one from being judged.

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use serde_json::Value as Json;

use super::client::Refusal;
use super::headers;
use crate::mcp::message::{self, Payload};
use crate::request_body::{self, Unread};

/// Enough of a message's end to hold its id.
const TAIL_BYTES: usize = 512;

pub(super) async fn read(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    let mut chunks = body.into_data_stream();
    let head = match request_body::read(&mut chunks, limit).await {
        Ok(bytes) => return Ok(bytes),
        Err(Unread::Unfinished(status, why)) => return Err(Refusal::new(status, why)),
        Err(Unread::TooLarge(head)) => head,
    };
    let mut tail = head.rchunks(TAIL_BYTES).next().unwrap_or_default().to_vec();
    let keep_end = |chunk: &[u8]| {
        tail.extend_from_slice(chunk);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    };
    request_body::skip(chunks, keep_end).await;
    Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, message::too_large(&head, &tail, limit)))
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
