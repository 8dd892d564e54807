//! The headers in which a stateless request repeats parts of its body.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value as Json;

use super::VERSION_HEADER;

pub(crate) fn version(headers: &mut HeaderMap, version: &str) {
    mirror(headers, VERSION_HEADER, &version.into());
}

/// Mirrors the method and, for a call, the tool's name and the arguments that its `schema` marks.
pub fn request(headers: &mut HeaderMap, method: &str, params: &Json, schema: Option<&Json>) {
    mirror(headers, "mcp-method", &method.into());
    if let Some(name) = params.get("name") {
        mirror(headers, "mcp-name", name);
    }
    if let Some((schema, given)) = schema.zip(params.get("arguments")) {
        mirror_arguments(headers, schema, given);
    }
}

/// Repeats a value of the body in a header, in Base64 if a header would not keep it as it is.
fn mirror(headers: &mut HeaderMap, name: &str, value: &Json) {
    let text = match value {
        Json::String(text) => text.clone(),
        Json::Number(_) | Json::Bool(_) => value.to_string(),
        _ => return,
    };
    let is_safe = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !text.starts_with("=?base64?");
    let text = if is_safe { text } else { format!("=?base64?{}?=", STANDARD.encode(text)) };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) {
        headers.insert(name, value);
    }
}

/// Mirrors the arguments that a tool's schema marks with `x-mcp-header`, at any depth.
fn mirror_arguments(headers: &mut HeaderMap, schema: &Json, value: &Json) {
    if let Some(Json::String(name)) = schema.get("x-mcp-header") {
        mirror(headers, &format!("mcp-param-{name}"), value);
    }
    for (name, schema) in schema.get("properties").and_then(Json::as_object).into_iter().flatten() {
        if let Some(value) = value.get(name) {
            mirror_arguments(headers, schema, value);
        }
    }
}
