//! A tool call, and the forms that its JSON takes.

use jiff::Timestamp;
use serde_json::Value as Json;

/// A tool call that an agent wants to make.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Json,
    /// The time of the call, which rules see as `now`.
    pub at: Timestamp,
    /// What the host knows and the agent cannot set, such as the signed-in user.
    pub context: Json,
}

impl Call {
    /// A call with an empty context.
    pub fn new(tool: impl Into<String>, args: Json, at: Timestamp) -> Self {
        Self { tool: tool.into(), args, at, context: Json::Object(serde_json::Map::new()) }
    }

    /// Sets what rules see as `context`.
    #[must_use]
    pub fn with_context(self, context: Json) -> Self {
        Self { context, ..self }
    }
}

/// A tool's text as history and lookups see it: parsed JSON, or else the text.
pub fn parse_result(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|_| Json::String(text.to_owned()))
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
