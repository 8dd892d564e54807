//! Picking a log's line apart.

use forestall_core::json::parse_result;
use forestall_expr::shorten;
use serde_json::Value as Json;

use super::session::Session;
use crate::unknown::may_be_call;

/// Passing over a call would report a clean run that was never judged.
#[derive(Debug, thiserror::Error)]
pub(super) enum LineError {
    #[error("a line of the unknown kind `{}` may be a tool call", shorten(.0, 40))]
    UnknownCall(String),
    #[error("a tool call has no name")]
    UnnamedCall,
    #[error("another session begins here; give each log as a file of its own")]
    SecondSession,
}

/// The text at a JSON pointer.
pub(super) fn text_at<'j>(json: &'j Json, pointer: &str) -> Option<&'j str> {
    json.pointer(pointer)?.as_str()
}

/// The items at a JSON pointer, if it has a list.
pub(super) fn list_at<'j>(json: &'j Json, pointer: &str) -> &'j [Json] {
    json.pointer(pointer).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

pub(super) fn is_set(json: &Json, pointer: &str) -> bool {
    json.pointer(pointer) == Some(&Json::Bool(true))
}

/// Content as text, whether it is that already or a list of parts.
pub(super) fn text_of(content: Option<&Json>) -> String {
    match content {
        Some(Json::String(text)) => text.clone(),
        Some(Json::Array(parts)) => {
            let texts = parts.iter().filter_map(|part| part.as_str().or(text_at(part, "/text")));
            texts.collect::<Vec<_>>().join("\n")
        }
        part => part.and_then(|part| text_at(part, "/text")).unwrap_or_default().to_owned(),
    }
}

/// A call's arguments, which some agents keep as the text that the model wrote.
pub(super) fn arguments(given: Option<&Json>) -> Json {
    match given {
        Some(Json::String(text)) if !text.trim().is_empty() => parse_result(text),
        Some(Json::String(_) | Json::Null) | None => Json::Object(serde_json::Map::new()),
        Some(args) => args.clone(),
    }
}

/// What lies between `<tag>` and `</tag>`.
pub(super) fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
}

/// Skips and counts a line of an unknown kind, unless it may be a call.
pub(super) fn unknown(kind: &str, line: &Json, session: &mut Session) -> Result<(), LineError> {
    if may_be_call(kind, line) {
        return Err(LineError::UnknownCall(kind.to_owned()));
    }
    session.skip(kind);
    Ok(())
}
