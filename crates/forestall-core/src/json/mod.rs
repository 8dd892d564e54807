//! Reading JSON as agents and tools write it.

mod strict;
mod surrogates;

use serde_json::Value as Json;

pub use self::strict::parse_strictly;
pub(crate) use self::strict::{RESERVED, is_unambiguous};
pub use self::surrogates::mend_surrogates;

/// A tool's text as history and lookups see it: parsed JSON, or else the text. No text is `null`.
pub fn parse_result(text: &str) -> Json {
    if text.trim().is_empty() {
        return Json::Null;
    }
    let parsed = serde_json::from_slice(&mend_surrogates(text.as_bytes()));
    parsed.unwrap_or_else(|_| Json::String(text.to_owned()))
}

/// Model APIs and tools hand over maps and lists as JSON in a string. Other strings stay as they are.
pub fn unquoted(json: Json) -> Json {
    let parsed = json.as_str().map(parse_result);
    parsed.filter(|inner| inner.is_object() || inner.is_array()).unwrap_or(json)
}

/// A string without its quotes, and any other value as JSON.
pub fn unquoted_text(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

/// Whether an answer looks like a source's report of a failure, in place of a record.
pub(crate) fn is_error_report(fields: &serde_json::Map<String, Json>) -> bool {
    const EXPLANATIONS: [&str; 2] = ["message", "detail"];
    const OTHERS: [&str; 6] = ["status", "success", "ok", "code", "title", "type"];
    let is_set = |name| fields.get(name).is_some_and(|it| !it.is_null() && *it != false);
    let only_explains = EXPLANATIONS.into_iter().any(is_set)
        && fields.keys().all(|key| EXPLANATIONS.iter().chain(&OTHERS).any(|known| known == key));
    fields.is_empty() || is_set("error") || is_set("errors") || only_explains
}

const RECURSION_LIMIT: &str = "recursion limit exceeded";

/// Whether JSON was refused for its depth alone.
pub fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with(RECURSION_LIMIT)
}

/// The parser's complaint, with its limit on nesting named.
pub fn json_mistake(error: &serde_json::Error) -> String {
    error.to_string().replacen(RECURSION_LIMIT, "it passes the limit of 127 levels of nesting", 1)
}

/// The same JSON with sorted keys and one spelling for each number, so that equal values are
/// equal as text.
pub fn canonical(json: &Json) -> Json {
    match json {
        Json::Number(number) => parse_result(&forestall_expr::canonical_number(number)),
        Json::Array(items) => items.iter().map(canonical).collect(),
        Json::Object(fields) => {
            let mut fields: serde_json::Map<_, _> =
                fields.iter().map(|(key, value)| (key.clone(), canonical(value))).collect();
            fields.sort_keys();
            Json::Object(fields)
        }
        other => other.clone(),
    }
}

/// About how many bytes the parsed JSON holds on the heap.
pub fn size_in_memory(json: &Json) -> usize {
    /// The least that an allocation takes.
    const BLOCK: usize = 32;
    const ITEM: usize = size_of::<Json>();
    match json {
        Json::Null | Json::Bool(_) => 0,
        Json::Number(_) => BLOCK,
        Json::String(text) => BLOCK + text.len(),
        Json::Array(items) => items.iter().map(|item| ITEM + size_in_memory(item)).sum(),
        Json::Object(fields) => {
            let field = |(key, value): (&String, _)| key.len() + size_in_memory(value);
            fields.len() * (2 * ITEM + BLOCK) + fields.iter().map(field).sum::<usize>()
        }
    }
}
