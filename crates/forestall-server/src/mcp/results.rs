//! Tool results: reading the server's, and writing a rejection.

use forestall::internal::{parse_result, unquoted};
use forestall_runtime::Admitted;
use serde_json::{Value as Json, json};

use super::message::Message;

/// What a tool answered, as history and lookups see it.
pub(crate) struct ToolOutput {
    pub(super) ok: bool,
    pub(super) value: Json,
    /// The `{"result": …}` that the Python SDK put around a plain value, if it did.
    pub(super) wrapped: Option<Json>,
}

impl ToolOutput {
    pub(super) fn read(result: &Json) -> Self {
        let blocks = result.get("content").and_then(Json::as_array).into_iter().flatten();
        let texts: Vec<_> = blocks.filter_map(|block| block.get("text")?.as_str()).collect();
        let text = texts.join("\n");
        if result.get("isError") == Some(&Json::Bool(true)) {
            return Self::failed(text);
        }
        let Some(structured) = result.get("structuredContent").filter(|json| !json.is_null())
        else {
            let value = as_list(&texts).unwrap_or_else(|| parse_result(&text));
            return Self { ok: true, value, wrapped: None };
        };
        // The SDK's text shows the plain value. A tool's own one-field record is repeated as it is.
        let only_field = structured
            .as_object()
            .filter(|fields| fields.len() == 1)
            .and_then(|fields| fields.get("result"));
        match only_field.filter(|_| parse_result(&text) != *structured) {
            Some(plain) => {
                Self { ok: true, value: unquoted(plain.clone()), wrapped: Some(structured.clone()) }
            }
            None => Self { ok: true, value: structured.clone(), wrapped: None },
        }
    }

    /// The value in what a coding agent hands on: the result, its blocks alone, or its text.
    pub(crate) fn relayed(response: Json) -> Json {
        let are_blocks = |json: &Json| json.pointer("/0/type").is_some_and(|kind| kind == "text");
        match unquoted(response) {
            blocks if are_blocks(&blocks) => Self::read(&json!({"content": blocks})).value,
            result if result.get("content").is_some_and(are_blocks) => Self::read(&result).value,
            other => other,
        }
    }

    pub(super) fn failed(why: String) -> Self {
        Self { ok: false, value: Json::String(why), wrapped: None }
    }
}

/// With no output schema, the Python SDK sends a list as one block for each item.
fn as_list(texts: &[&str]) -> Option<Json> {
    let items = texts.iter().map(|text| serde_json::from_str(text).ok());
    (texts.len() > 1).then(|| items.collect::<Option<_>>().map(Json::Array))?
}

/// A tool error, which reaches the model where a JSON-RPC error may not. It has no
/// `structuredContent`, because some clients check that against the tool's schema even here.
pub(super) fn rejection(call: &Message, admitted: &Admitted) -> Json {
    let Admitted { decision, id, .. } = admitted;
    let mut meta = json!({"forestall/verdict": decision.verdict, "forestall/gate": decision.gate, "forestall/decision": id});
    if let Some(meta) = meta.as_object_mut().filter(|_| !decision.rejections.is_empty()) {
        meta.insert("forestall/rejections".to_owned(), json!(decision.rejections));
    }
    let result = json!({
        "resultType": "complete",
        "content": [{"type": "text", "text": decision.message}],
        "isError": true,
        "_meta": meta,
    });
    json!({"jsonrpc": "2.0", "id": call.id(), "result": result})
}
