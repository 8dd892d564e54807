//! Gemini's contents and ADK's events, with keys as the API writes them or as Python does.

use serde_json::Value as Json;

use crate::conversation::{RecordedResult, Speaker};
use crate::error::FormatError;
use crate::event::{Answer, Event, no_arguments};
use crate::fields::{first_of, id_of, is_true, list_field, returned, text_field};
use crate::messages::{MessageReader, Read};

/// Media, notes on a part, and the provider's built-in tools. Each is in lower case with no `_`.
const PASSED_OVER: [&str; 13] = [
    "audiotranscription",
    "codeexecutionresult",
    "executablecode",
    "filedata",
    "inlinedata",
    "mediaprocessing",
    "mediaresolution",
    "partmetadata",
    "thought",
    "thoughtsignature",
    "toolcall",
    "toolresponse",
    "videometadata",
];
/// ADK asks its client for a credential or a confirmation by a call of its own.
const ADK_REQUEST: &str = "adk_request_";

pub(crate) fn is_event(json: &Json) -> bool {
    text_field(json, "author").is_some()
        && first_of(json, &["content", "actions", "invocationId", "invocation_id"])
            .is_some_and(|it| it.is_object() || json.get("content").is_none_or(Json::is_null))
}

pub(crate) fn read_event(reader: &mut MessageReader, event: &Json) -> Read {
    // A later event repeats the whole of what was streamed.
    if is_true(event, "partial") {
        return Ok(());
    }
    let Some(content) = first_of(event, &["content"]) else { return Ok(()) };
    let speaker =
        if text_field(event, "author") == Some("user") { Speaker::User } else { Speaker::Agent };
    if speaker == Speaker::User {
        reader.push(Event::Round);
    }
    let keys = ["requestedToolConfirmations", "requested_tool_confirmations"];
    let unconfirmed = event.get("actions").and_then(|actions| first_of(actions, &keys));
    for part in list_field(content, "parts") {
        // A call that awaits a confirmation gets a stand-in, and its real result later.
        let id =
            first_of(part, &["functionResponse", "function_response"]).map(|it| id_of(it, &["id"]));
        if id.and_then(|id| unconfirmed?.get(id)).is_none() {
            read_part(reader, speaker, part)?;
        }
    }
    Ok(())
}

pub(crate) fn read_part(reader: &mut MessageReader, speaker: Speaker, part: &Json) -> Read {
    if let Some(text) = part.as_str() {
        reader.say(speaker, text);
        return Ok(());
    }
    let fields = part.as_object().ok_or(FormatError::UntypedBlock)?;
    // Another format's call that has lost its kind would be skipped key by key.
    if first_of(part, &["name", "tool_name", "toolCallId"]).is_some() {
        return Err(FormatError::UntypedBlock);
    }
    for (key, body) in fields.iter().filter(|(_, body)| !body.is_null()) {
        let id = id_of(body, &["id"]);
        let tool = text_field(body, "name");
        match key.replace('_', "").to_ascii_lowercase().as_str() {
            _ if tool.is_some_and(|tool| tool.starts_with(ADK_REQUEST)) => {}
            "text" if is_true(part, "thought") => {}
            "text" => reader.say(speaker, body.as_str().unwrap_or_default()),
            "functioncall" => {
                // The API leaves out `args` where there are none.
                let is_piecemeal = first_of(body, &["partialArgs", "partial_args"]).is_some();
                let none = (!is_piecemeal).then(no_arguments);
                reader.call(id, tool, first_of(body, &["args"]).or(none.as_ref()))?;
            }
            "functionresponse" => {
                let tool = tool.unwrap_or_default().to_owned();
                let result = result(body.get("response").unwrap_or(&Json::Null));
                reader.push(Event::Answered(Answer { id, tool, result }));
            }
            kind if PASSED_OVER.contains(&kind) || kind.ends_with("metadata") => {}
            _ => reader.skip("type of part", key, body)?,
        }
    }
    Ok(())
}

/// A response is always a map. The API puts a value under `output`, and ADK puts one that is not a
/// map under `result`.
pub(crate) fn result(response: &Json) -> RecordedResult {
    if let Some(error) = first_of(response, &["error"]).filter(|it| **it != false && **it != "") {
        return returned(Some(error), true);
    }
    let is_wrapper = response.as_object().is_some_and(|fields| fields.len() == 1);
    let inner = response.get("output").or(response.get("result").filter(|it| !it.is_object()));
    returned(inner.filter(|_| is_wrapper).or(Some(response)), false)
}
