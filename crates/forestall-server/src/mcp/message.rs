//! A client's messages, read only as far as judging them requires. What is relayed is their bytes.

use forestall_core::json::{json_mistake, parse_strictly};
pub(super) use forestall_mcp::message::{
    INTERNAL_ERROR, INVALID_REQUEST, Id, Message, error, error_text, id_at_edges, too_large,
};
use forestall_mcp::message::{PARSE_ERROR, items_of};
use serde_json::Value as Json;

use crate::telemetry::TraceParent;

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

impl Payload {
    /// Fails with the answer to give. What cannot be read for certain is never passed on, since the
    /// server's parser might find a call in it.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Json> {
        let refuse = |code, why: String| error(&id_at_edges(bytes, bytes), code, &why);
        let json = parse_strictly(bytes).map_err(|why| {
            refuse(if why.is_data() { INVALID_REQUEST } else { PARSE_ERROR }, json_mistake(&why))
        })?;
        let checked =
            |json| checked(Message(json)).map_err(|why| refuse(INVALID_REQUEST, why.to_string()));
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

fn checked(message: Message) -> Result<Message, Malformed> {
    if message.0.is_array() {
        return Err(Malformed::NestedBatch);
    }
    exact_keys(&message.0, MESSAGE_KEYS)?;
    if message.0.get("method").is_some_and(|method| !method.is_string()) {
        return Err(Malformed::Method);
    }
    if message.is_tool_call() {
        exact_keys(message.0.get("params").unwrap_or(&Json::Null), CALL_KEYS)?;
        message.tool().ok_or(Malformed::ToolName)?;
    }
    Ok(message)
}

/// The trace that a message names in its `_meta`.
pub(super) fn trace_of(message: &Message) -> Option<TraceParent> {
    TraceParent::parse(message.param("_meta")?.get(TraceParent::KEY)?.as_str()?)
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
