//! JSON-RPC messages.

use std::sync::LazyLock;

use forestall_core::json::{canonical, mend_surrogates};
use regex::bytes::Regex;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use crate::UpstreamError;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INTERNAL_ERROR: i32 = -32603;

#[derive(Debug)]
pub struct Message(pub Json);

/// A request's id as a key. `1` and `1.0` are one id, and `"1"` another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id(String);

impl Id {
    pub fn of(id: &Json) -> Self {
        Self(canonical(id).to_string())
    }

    pub fn to_json(&self) -> Json {
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

impl Message {
    pub fn method(&self) -> Option<&str> {
        self.0.get("method")?.as_str()
    }

    pub fn id(&self) -> Option<&Json> {
        self.0.get("id")
    }

    /// The id under which an answer is expected.
    pub fn request_id(&self) -> Option<Id> {
        self.method().and(self.id()).map(Id::of)
    }

    /// The id of the request that this answers.
    pub fn response_id(&self) -> Option<Id> {
        self.id().filter(|_| self.method().is_none()).map(Id::of)
    }

    /// The id of the request that this cancels.
    pub fn cancelled_id(&self) -> Option<Id> {
        let is_cancellation = self.method() == Some("notifications/cancelled");
        self.param("requestId").filter(|_| is_cancellation).map(Id::of)
    }

    pub fn param(&self, name: &str) -> Option<&Json> {
        self.0.get("params")?.get(name).filter(|value| !value.is_null())
    }

    pub fn is_tool_call(&self) -> bool {
        self.method() == Some("tools/call")
    }

    /// The tool's name, if this is a tool call.
    pub fn tool(&self) -> Option<&str> {
        self.param("name").filter(|_| self.is_tool_call())?.as_str()
    }

    /// A response's result, or its error's text.
    pub fn outcome(&self) -> Result<&Json, UpstreamError> {
        self.0.get("result").ok_or_else(|| UpstreamError::Refused(error_text(self.0.get("error"))))
    }

    /// The messages in a line or an event from a server, each with its text. The server is trusted,
    /// so what cannot be read is simply not looked at.
    pub fn from_server(bytes: &[u8]) -> Vec<(Self, &RawValue)> {
        let texts = if bytes.trim_ascii_start().starts_with(b"[") {
            items_of(bytes)
        } else {
            serde_json::from_slice(bytes).into_iter().collect()
        };
        let read = |text: &RawValue| {
            // An answer that is too deep to read must still end its call.
            let opaque = |_| json!({"id": id_at_edges(text.get().as_bytes(), text.get().as_bytes()), "result": {}});
            Self(
                serde_json::from_slice(&mend_surrogates(text.get().as_bytes()))
                    .unwrap_or_else(opaque),
            )
        };
        texts.into_iter().map(|text| (read(text), text)).collect()
    }
}

pub fn items_of(batch: &[u8]) -> Vec<&RawValue> {
    serde_json::from_slice(batch).unwrap_or_default()
}

/// It is random, so no id of a client that shares the connection can be taken for it.
pub fn new_request_id() -> String {
    format!("forestall-{}", uuid::Uuid::new_v4().simple())
}

pub fn error_text(error: Option<&Json>) -> String {
    let text = error.and_then(|error| error.get("message")?.as_str());
    text.unwrap_or("the server gave no result").to_owned()
}

pub fn error(id: &Json, code: i32, why: &str) -> Json {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": format!("forestall: {why}")}})
}

/// The answer to a message over the size limit, of which only the two ends were kept.
pub fn too_large(head: &[u8], tail: &[u8], limit: usize) -> Json {
    error(
        &id_at_edges(head, tail),
        INVALID_REQUEST,
        &format!("the message passes the limit of {limit} bytes"),
    )
}

/// The id of a message that cannot be parsed, so that its sender is not left waiting. SDKs write
/// it before or after the bulky part. `null` where it is not found.
pub fn id_at_edges(head: &[u8], tail: &[u8]) -> Json {
    const ID: &str = r#""id"\s*:\s*(-?[0-9]+|"[^"\\]*")\s*"#;
    const SMALL: &str = r#"\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*"#;
    static EDGES: LazyLock<[Option<Regex>; 2]> = LazyLock::new(|| {
        [format!(r"^\s*\{{(?:{SMALL},)*\s*{ID}[,}}]"), format!(r",\s*{ID}(?:,{SMALL})*\}}\s*$")]
            .map(|pattern| Regex::new(&pattern).ok())
    });
    let found = EDGES
        .iter()
        .zip([head, tail])
        .find_map(|(edge, bytes)| edge.as_ref()?.captures(bytes)?.get(1));
    found.and_then(|id| serde_json::from_slice(id.as_bytes()).ok()).unwrap_or_default()
}
