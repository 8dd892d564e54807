//! Reading the fields of JSON whose writer may have left any of them out.

use forestall_core::tool_output::{ToolOutput, text_of_block};
use serde_json::Value as Json;

use crate::benchmark::identifier;
use crate::conversation::RecordedResult;

/// The first of these fields that has a value.
pub(crate) fn first_of<'j>(json: &'j Json, keys: &[&str]) -> Option<&'j Json> {
    keys.iter().find_map(|key| json.get(key).filter(|value| !value.is_null()))
}

pub(crate) fn text_field<'j>(json: &'j Json, key: &str) -> Option<&'j str> {
    json.get(key)?.as_str()
}

pub(crate) fn list_field<'j>(json: &'j Json, key: &str) -> &'j [Json] {
    json.get(key).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

pub(crate) fn is_true(json: &Json, key: &str) -> bool {
    json.get(key).is_some_and(|flag| flag == true)
}

/// Empty where there is none.
pub(crate) fn id_of(json: &Json, keys: &[&str]) -> String {
    first_of(json, keys).and_then(identifier).unwrap_or_default()
}

/// A result as text: itself, its text parts, or else its JSON.
pub(crate) fn text_of(content: &Json) -> String {
    let is_text = |part: &&Json| {
        matches!(text_field(part, "type"), Some("text" | "input_text" | "output_text" | "resource"))
    };
    let parts = content.as_array().into_iter().flatten().filter(is_text);
    let texts: Vec<_> = parts.filter_map(text_of_block).collect();
    match content {
        Json::String(text) => text.clone(),
        Json::Array(parts) if parts.is_empty() => String::new(),
        _ if texts.is_empty() => content.to_string(),
        _ => texts.join("\n"),
    }
}

/// What a tool returned to a framework. A framework counts whatever did not raise as a success, so
/// where it reports no failure, the policy's `error_pattern` still has its say.
pub(crate) fn returned(value: Option<&Json>, has_failed: bool) -> RecordedResult {
    let value = value.unwrap_or(&Json::Null);
    let text = match ToolOutput::relayed(value.clone()) {
        Json::String(text) => text,
        other => other.to_string(),
    };
    RecordedResult { text, failed: (has_failed || is_true(value, "isError")).then_some(true) }
}
