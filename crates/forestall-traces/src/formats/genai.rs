//! Parts of messages in OpenTelemetry's GenAI convention.

use serde_json::Value as Json;

use super::bedrock;
use crate::conversation::Speaker;
use crate::fields::{first_of, id_of, returned, text_field};
use crate::messages::{MessageReader, Read};

const CALLS: [&str; 2] = ["tool_call", "server_tool_call"];
const RESPONSES: [&str; 2] = ["tool_call_response", "server_tool_call_response"];
const PASSED_OVER: [&str; 8] =
    ["audio-url", "binary", "blob", "document-url", "image-url", "thinking", "uri", "video-url"];

pub(crate) fn is_part(kind: &str, part: &Json) -> bool {
    kind == "text" && part.get("text").is_none()
        || [&CALLS[..], &RESPONSES, &PASSED_OVER].iter().any(|kinds| kinds.contains(&kind))
}

/// Where content is not captured, a part has its kind, id and name alone.
pub(crate) fn read_part(
    reader: &mut MessageReader,
    speaker: Speaker,
    kind: &str,
    part: &Json,
) -> Read {
    let id = id_of(part, &["id"]);
    if kind == "text" {
        reader.say(speaker, text_field(part, "content").unwrap_or_default());
    } else if CALLS.contains(&kind) {
        reader.call(
            id,
            text_field(part, "name"),
            first_of(part, &["arguments", "server_tool_call"]),
        )?;
    } else if RESPONSES.contains(&kind) {
        let keys = ["response", "result", "server_tool_call_response"];
        if let Some(value) = keys.into_iter().find_map(|key| part.get(key)) {
            reader.answer(id, returned(Some(&bedrock::unwrapped(value)), false));
        }
    }
    Ok(())
}
