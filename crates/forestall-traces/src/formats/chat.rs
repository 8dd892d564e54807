//! Messages with a `role` and `content`: OpenAI chat, Anthropic and τ²-bench.

use serde_json::Value as Json;

use super::{bedrock, vercel};
use crate::conversation::{RecordedResult, Speaker};
use crate::error::FormatError;
use crate::event::{Answer, Call, Event, no_arguments};
use crate::fields::{first_of, id_of, is_true, list_field, text_field, text_of};
use crate::messages::{MessageReader, Read};

/// Blocks that are neither text nor tool use.
const PASSED_OVER: [&str; 21] = [
    "audio",
    "compaction",
    "container_upload",
    "document",
    "file",
    "image",
    "image_url",
    "input_audio",
    "input_file",
    "input_image",
    "media",
    "reasoning",
    "reasoning_content",
    "redacted-reasoning",
    "redacted_thinking",
    "refusal",
    "search_result",
    "text-plain",
    "thinking",
    "tool_reference",
    "video",
];

pub(crate) fn read(reader: &mut MessageReader, role: &str, message: &Json) -> Read {
    match role {
        "assistant" | "model" | "ai" => read_turn(reader, Speaker::Agent, message),
        "user" | "human" => read_turn(reader, Speaker::User, message),
        "tool" if list_field(message, "content").iter().any(vercel::is_block) => {
            read_content(reader, Speaker::User, message)
        }
        "tool" | "function" => {
            let several = message.get("tool_messages").and_then(Json::as_array);
            for answer in several.map_or(std::slice::from_ref(message), Vec::as_slice) {
                let failed = first_of(answer, &["error", "is_error"]).and_then(Json::as_bool);
                let id = id_of(answer, &["tool_call_id", "id"]);
                let result = result(answer.get("content"), failed);
                // An experiment names the gate that kept a call from its tool.
                if failed == Some(true) && text_field(answer, "gate").is_some() {
                    reader.push(Event::Blocked(Answer { id, tool: String::new(), result }));
                } else {
                    reader.answer(id, result);
                }
            }
            Ok(())
        }
        _ => reader.skip("role", role, message),
    }
}

fn read_turn(reader: &mut MessageReader, speaker: Speaker, message: &Json) -> Read {
    reader.push(Event::Round);
    let mut invocations = list_field(message, "toolInvocations").iter();
    invocations.try_for_each(|invocation| vercel::read_invocation(reader, invocation))?;
    read_content(reader, speaker, message)?;
    read_calls(reader, speaker, message)
}

fn read_content(reader: &mut MessageReader, speaker: Speaker, message: &Json) -> Read {
    match first_of(message, &["content"]) {
        Some(Json::String(text)) => reader.say(speaker, text),
        Some(Json::Array(blocks)) => {
            blocks.iter().try_for_each(|block| read_block(reader, speaker, block))?;
        }
        Some(_) => return Err(FormatError::InvalidContent),
        None => {}
    }
    Ok(())
}

pub(crate) fn read_calls(reader: &mut MessageReader, speaker: Speaker, message: &Json) -> Read {
    if let Some(calls) = first_of(message, &["tool_calls"]) {
        for entry in calls.as_array().ok_or(FormatError::NotAList("tool_calls"))? {
            let by_user = text_field(entry, "requestor") == Some("user");
            let speaker = if by_user { Speaker::User } else { speaker };
            let body = first_of(entry, &["function", "custom"]).unwrap_or(entry);
            reader.push(Event::Called(call(speaker, id_of(entry, &["id"]), body)?));
        }
    }
    if let Some(body) = first_of(message, &["function_call"]) {
        reader.push(Event::Called(call(speaker, String::new(), body)?));
    }
    Ok(())
}

pub(crate) fn read_block(reader: &mut MessageReader, speaker: Speaker, block: &Json) -> Read {
    let Some(kind) = text_field(block, "type") else {
        return bedrock::read_block(reader, speaker, block);
    };
    match kind {
        "text" | "input_text" | "output_text" => {
            reader.say(speaker, text_field(block, "text").unwrap_or_default());
        }
        _ if kind.ends_with("tool_use") => {
            reader.push(Event::Called(call(speaker, id_of(block, &["id"]), block)?));
        }
        _ if kind.ends_with("tool_result") => {
            let status = text_field(block, "status");
            if status != Some("running") {
                let failed = Some(is_true(block, "is_error") || status == Some("failed"));
                reader.answer(id_of(block, &["tool_use_id"]), result(block.get("content"), failed));
            }
        }
        _ if vercel::is_block(block) => vercel::read_block(reader, kind, block)?,
        _ if PASSED_OVER.contains(&kind) => {}
        _ => reader.skip("type of block", kind, block)?,
    }
    Ok(())
}

pub(crate) fn call(speaker: Speaker, id: String, body: &Json) -> Result<Call, FormatError> {
    let tool = text_field(body, "name").ok_or(FormatError::UnnamedCall)?;
    let args =
        first_of(body, &["arguments", "input", "args"]).map_or_else(no_arguments, Json::clone);
    Ok(Call { speaker, ..Call::new(id, tool, Some(args)) })
}

pub(crate) fn result(content: Option<&Json>, failed: Option<bool>) -> RecordedResult {
    RecordedResult { text: content.map(text_of).unwrap_or_default(), failed }
}
