//! The Vercel AI SDK: the blocks of its model messages, and the parts of its UI messages.

use forestall_core::Timestamp;
use serde_json::Value as Json;

use crate::conversation::{RecordedResult, Speaker};
use crate::error::FormatError;
use crate::event::{Call, Event};
use crate::fields::{first_of, id_of, is_true, returned, text_field};
use crate::messages::{MessageReader, Read};

const PASSED_OVER: [&str; 6] =
    ["file", "reasoning", "source", "source-document", "source-url", "step-start"];

/// A `Date`, or what `Date.now()` gave. No time in seconds is that large before the year 5000.
pub(crate) fn time_of(message: &Json) -> Option<Json> {
    let time = first_of(message, &["createdAt"])
        .or_else(|| first_of(message.get("metadata")?, &["createdAt"]))?;
    let milliseconds = time.as_i64().filter(|&count| count > 100_000_000_000);
    let precise = milliseconds.and_then(|count| Timestamp::from_millisecond(count).ok());
    Some(precise.map_or_else(|| time.clone(), |time| time.to_string().into()))
}

pub(crate) fn is_block(block: &Json) -> bool {
    matches!(
        text_field(block, "type"),
        Some(
            "tool-call"
                | "tool-result"
                | "tool-error"
                | "tool-approval-request"
                | "tool-approval-response"
        )
    )
}

/// Version 4 has `args` and `result`, where later ones have `input` and `output`.
pub(crate) fn read_block(reader: &mut MessageReader, kind: &str, block: &Json) -> Read {
    let id = id_of(block, &["toolCallId"]);
    match (kind, block.get("output")) {
        ("tool-call", _) => {
            reader.call(id, text_field(block, "toolName"), first_of(block, &["input", "args"]))?;
        }
        ("tool-result", Some(output)) => reader.answer(id, model_output(output)),
        ("tool-result", None) => {
            reader.answer(id, returned(block.get("result"), is_true(block, "isError")));
        }
        ("tool-error", _) => reader.answer(id, returned(block.get("error"), true)),
        _ => {}
    }
    Ok(())
}

fn model_output(output: &Json) -> RecordedResult {
    match (text_field(output, "type"), output.get("value")) {
        (Some("text" | "json" | "content"), value @ Some(_)) => returned(value, false),
        (Some("error-text" | "error-json"), value) => returned(value, true),
        (Some("execution-denied"), _) => returned(output.get("reason"), true),
        _ => returned(Some(output), false),
    }
}

pub(crate) fn read_ui_part(
    reader: &mut MessageReader,
    speaker: Speaker,
    kind: &str,
    part: &Json,
) -> Read {
    match kind {
        "text" => reader.say(speaker, text_field(part, "text").unwrap_or_default()),
        "tool-invocation" if let Some(invocation) = part.get("toolInvocation") => {
            read_invocation(reader, invocation)?;
        }
        "dynamic-tool" => read_invocation(reader, part)?,
        _ if is_block(part) && part.get("state").is_none() => read_block(reader, kind, part)?,
        _ if let Some(tool) = kind.strip_prefix("tool-") => read_tool_part(reader, tool, part),
        _ if kind.starts_with("data-") || PASSED_OVER.contains(&kind) => {}
        _ => reader.skip("type of part", kind, part)?,
    }
    Ok(())
}

pub(crate) fn read_invocation(reader: &mut MessageReader, invocation: &Json) -> Read {
    let tool = text_field(invocation, "toolName").ok_or(FormatError::UnnamedCall)?;
    read_tool_part(reader, tool, invocation);
    Ok(())
}

fn read_tool_part(reader: &mut MessageReader, tool: &str, part: &Json) {
    let state = text_field(part, "state").unwrap_or_default();
    let output = part.get("output").or(part.get("result"));
    let result = match state {
        "output-error" => Some(returned(part.get("errorText"), true)),
        "output-denied" => Some(returned(part.pointer("/approval/reason"), true)),
        _ if is_true(part, "preliminary") => None,
        "output-available" | "result" => Some(returned(output, false)),
        _ => output.filter(|it| !it.is_null()).map(|it| returned(Some(it), false)),
    };
    let is_complete = !matches!(state, "input-streaming" | "partial-call");
    let args = first_of(part, &["input", "args", "rawInput"]).filter(|_| is_complete);
    let call = Call::new(id_of(part, &["toolCallId"]), tool, args.cloned());
    reader.push(Event::Called(Call { result, ..call }));
}
