//! JSON-RPC messages, read only as far as judging them requires. What is relayed is their bytes.

use std::sync::LazyLock;

use forestall_core::json::{canonical, json_mistake, mend_surrogates, parse_strictly};
use regex::bytes::Regex;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::upstream::UpstreamError;
use crate::telemetry::TraceParent;

const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
pub(super) const INTERNAL_ERROR: i32 = -32603;

const MAX_BATCH: usize = 1000;

/// The keys that decide whether and how a message is judged.
const MESSAGE_KEYS: [&str; 3] = ["id", "method", "params"];
const CALL_KEYS: [&str; 3] = ["name", "arguments", "_meta"];

/// One line or one body from a client.
#[derive(Debug)]
pub(super) enum Payload {
    Single(Message),
    /// Each message with its own text.
    Batch(Vec<(Message, String)>),
}

#[derive(Debug)]
pub(super) struct Message(pub(super) Json);

/// A request's id as a key. `1` and `1.0` are one id, and `"1"` another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Id(String);

/// Why a message that is valid JSON is not passed on.
#[derive(Debug, thiserror::Error)]
enum Malformed {
    #[error("a batch cannot hold a batch")]
    NestedBatch,
    #[error("`method` must be a string")]
    Method,
    #[error("`params.name` must be the tool's name")]
    ToolName,
    #[error("the key `{0}` must be in lower case")]
    KeyCase(String),
}

impl Id {
    pub(super) fn of(id: &Json) -> Self {
        Self(canonical(id).to_string())
    }

    pub(super) fn to_json(&self) -> Json {
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

impl Payload {
    /// Fails with the answer to give. What cannot be read for certain is never passed on, since the
    /// server's parser might find a call in it.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Json> {
        let refuse = |code, why: String| error(&id_at_edges(bytes, bytes), code, &why);
        let json = parse_strictly(bytes).map_err(|why| {
            refuse(if why.is_data() { INVALID_REQUEST } else { PARSE_ERROR }, json_mistake(&why))
        })?;
        let checked =
            |json| Message(json).checked().map_err(|why| refuse(INVALID_REQUEST, why.to_string()));
        let Json::Array(items) = json else { return checked(json).map(Self::Single) };
        if items.len() > MAX_BATCH {
            return Err(refuse(
                INVALID_REQUEST,
                format!("a batch holds at most {MAX_BATCH} messages"),
            ));
        }
        let texts = items_of(bytes).into_iter().map(|text| text.get().to_owned());
        let messages = items.into_iter().zip(texts).map(|(json, text)| Ok((checked(json)?, text)));
        messages.collect::<Result<_, _>>().map(Self::Batch)
    }

    pub(super) fn request_ids(&self) -> Vec<Id> {
        match self {
            Self::Single(message) => message.request_id().into_iter().collect(),
            Self::Batch(all) => {
                all.iter().filter_map(|(message, _)| message.request_id()).collect()
            }
        }
    }
}

impl Message {
    fn checked(self) -> Result<Self, Malformed> {
        if self.0.is_array() {
            return Err(Malformed::NestedBatch);
        }
        exact_keys(&self.0, MESSAGE_KEYS)?;
        if self.0.get("method").is_some_and(|method| !method.is_string()) {
            return Err(Malformed::Method);
        }
        if self.is_tool_call() {
            exact_keys(self.0.get("params").unwrap_or(&Json::Null), CALL_KEYS)?;
            self.tool().ok_or(Malformed::ToolName)?;
        }
        Ok(self)
    }

    pub(super) fn method(&self) -> Option<&str> {
        self.0.get("method")?.as_str()
    }

    pub(super) fn id(&self) -> Option<&Json> {
        self.0.get("id")
    }

    /// The id under which an answer is expected.
    pub(super) fn request_id(&self) -> Option<Id> {
        self.method().and(self.id()).map(Id::of)
    }

    /// The id of the request that this answers.
    pub(super) fn response_id(&self) -> Option<Id> {
        self.id().filter(|_| self.method().is_none()).map(Id::of)
    }

    /// The id of the request that this cancels.
    pub(super) fn cancelled_id(&self) -> Option<Id> {
        let is_cancellation = self.method() == Some("notifications/cancelled");
        self.param("requestId").filter(|_| is_cancellation).map(Id::of)
    }

    pub(super) fn param(&self, name: &str) -> Option<&Json> {
        self.0.get("params")?.get(name).filter(|value| !value.is_null())
    }

    pub(super) fn trace(&self) -> Option<TraceParent> {
        TraceParent::parse(self.param("_meta")?.get(TraceParent::KEY)?.as_str()?)
    }

    fn is_tool_call(&self) -> bool {
        self.method() == Some("tools/call")
    }

    /// The tool's name, if this is a tool call.
    pub(super) fn tool(&self) -> Option<&str> {
        self.param("name").filter(|_| self.is_tool_call())?.as_str()
    }

    /// A response's result, or its error's text.
    pub(super) fn outcome(&self) -> Result<&Json, UpstreamError> {
        self.0.get("result").ok_or_else(|| UpstreamError::Refused(error_text(self.0.get("error"))))
    }

    /// The messages in a line or an event from a server, each with its text. The server is trusted,
    /// so what cannot be read is simply not looked at.
    pub(super) fn from_server(bytes: &[u8]) -> Vec<(Self, &RawValue)> {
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

fn items_of(batch: &[u8]) -> Vec<&RawValue> {
    serde_json::from_slice(batch).unwrap_or_default()
}

/// Some parsers, such as Go's, match keys in any case, and fold `ſ` and `K` too.
fn exact_keys(object: &Json, known: [&str; 3]) -> Result<(), Malformed> {
    let keys = object.as_object().into_iter().flat_map(serde_json::Map::keys);
    let mut others = keys.filter(|key| key.len() < 32 && !known.contains(&key.as_str()));
    match others.find(|key| known.contains(&key.to_uppercase().to_lowercase().as_str())) {
        Some(key) => Err(Malformed::KeyCase(key.clone())),
        None => Ok(()),
    }
}

pub(super) fn error_text(error: Option<&Json>) -> String {
    let text = error.and_then(|error| error.get("message")?.as_str());
    text.unwrap_or("the server gave no result").to_owned()
}

pub(super) fn error(id: &Json, code: i32, why: &str) -> Json {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": format!("forestall: {why}")}})
}

/// The answer to a message over the size limit, of which only the two ends were kept.
pub(super) fn too_large(head: &[u8], tail: &[u8], limit: usize) -> Json {
    error(
        &id_at_edges(head, tail),
        INVALID_REQUEST,
        &format!("the message passes the limit of {limit} bytes"),
    )
}

/// The id of a message that cannot be parsed, so that its sender is not left waiting. SDKs write
/// it before or after the bulky part. `null` where it is not found.
pub(super) fn id_at_edges(head: &[u8], tail: &[u8]) -> Json {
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
