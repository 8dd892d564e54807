//! Reading JSON as agents and tools write it.

mod strict;
mod surrogates;

use serde_json::Value as Json;

pub use self::strict::parse_strictly;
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
