//! Spans in OpenTelemetry's GenAI convention, with the places where Pydantic AI, Strands and ADK
//! put their content.

use forestall_core::json::{json_mistake, parse_strictly, unquoted};
use forestall_expr::shorten;
use serde_json::{Value as Json, json};

use super::otlp::Attributes;
use super::{Exchange, ToolRun, Work};
use crate::error::FormatError;
use crate::event::Event;
use crate::fields::{first_of, returned};
use crate::formats::{bedrock, gemini};
use crate::messages::MessageReader;

const INPUT: &str = "gen_ai.input.messages";
const OUTPUT: &str = "gen_ai.output.messages";
const ADK_REQUEST: &str = "gcp.vertex.agent.llm_request";
const ADK_RESPONSE: &str = "gcp.vertex.agent.llm_response";
const SILENT_OPERATIONS: [&str; 4] =
    ["create_agent", "embeddings", "execute_event_loop_cycle", "retrieval"];

/// `None` if the span does not follow the convention.
pub(super) fn read(span: &Attributes<'_>) -> Result<Option<Work>, FormatError> {
    let operation = match span.text(&["gen_ai.operation.name"]) {
        Some(operation) => operation,
        None if span.get(&["gen_ai.tool.name"]).is_some() => "execute_tool",
        None if span.get(&[INPUT, OUTPUT, ADK_REQUEST]).is_some() => "chat",
        None => return Ok(None),
    };
    Ok(Some(match operation {
        "execute_tool" => tool(span)?,
        "chat" | "generate_content" | "text_completion" => Work::Model(exchange(span)?),
        "invoke_agent" | "invoke_workflow" => Work::Agent(exchange(span)?),
        _ if SILENT_OPERATIONS.contains(&operation) => Work::Other,
        _ if operation.contains("tool") || span.get(&["gen_ai.tool.name"]).is_some() => {
            return Err(FormatError::unknown("operation", operation));
        }
        _ => Work::Unknown(shorten(operation, 40).into_owned()),
    }))
}

fn tool(span: &Attributes<'_>) -> Result<Work, FormatError> {
    let name = span.text(&["gen_ai.tool.name"]).or(span.name.strip_prefix("execute_tool "));
    let name = name.ok_or(FormatError::UnnamedCall)?;
    // ADK adds this to the spans of parallel calls.
    if name == "(merged tools)" {
        return Ok(Work::Other);
    }
    let in_event = |name, key| span.events.iter().find(|(it, _)| *it == name)?.1.get(key);
    // ADK writes `{}` in place of content that it does not capture.
    let of_adk = |key| span.get(&[key]).filter(|it| *it != "{}");
    let args = span.get(&["gen_ai.tool.call.arguments", "tool_arguments"]);
    let args = args.or(in_event("gen_ai.tool.message", "content"));
    let args = args.or(of_adk("gcp.vertex.agent.tool_call_args"));
    let result = span.get(&["gen_ai.tool.call.result", "tool_response"]);
    let result = result.or(in_event("gen_ai.choice", "message"));
    let result = result.or(of_adk("gcp.vertex.agent.tool_response")).cloned().map(unquoted);
    let result = result.map(|result| match span.get(&["gcp.vertex.agent.event_id"]) {
        Some(_) => gemini::result(&result),
        None => returned(Some(&bedrock::unwrapped(&result)), false),
    });
    // ADK gives this id to a call that raised.
    let id = Some(span.id(&["gen_ai.tool.call.id"])).filter(|id| id != "<not specified>");
    let is_flagged = span.text(&["gen_ai.tool.status"]) == Some("error");
    let error = span.error.clone().or(is_flagged.then(String::new));
    let run = ToolRun::new(id.unwrap_or_default(), name, args.cloned(), error);
    Ok(Work::Tool(run.with_result(result)))
}

fn exchange(span: &Attributes<'_>) -> Result<Exchange, FormatError> {
    let mut input = MessageReader::default();
    let mut output = MessageReader::default();
    match structured(span, INPUT) {
        Ok(Some(messages)) => {
            input.read_field(INPUT, &messages).map_err(|why| why.in_field(INPUT))?
        }
        Ok(None) => {}
        // Exporters cut long values short. Each call in the history has an earlier span of its own.
        Err(FormatError::CutShort(_)) => input.push(Event::Skipped(format!("{INPUT}, cut short"))),
        Err(why) => return Err(why),
    }
    if let Some(messages) = structured(span, OUTPUT)? {
        output.read_field(OUTPUT, &messages).map_err(|why| why.in_field(OUTPUT))?;
    }
    if span.get(&[INPUT, OUTPUT]).is_none() {
        if let Some(contents) =
            structured(span, ADK_REQUEST)?.as_ref().and_then(|it| it.get("contents"))
        {
            input.read_field("contents", contents)?;
        }
        if let Some(content) =
            structured(span, ADK_RESPONSE)?.as_ref().and_then(|it| it.get("content"))
        {
            output.read_field("content", content)?;
        }
        read_events(span, &mut input, &mut output)?;
    }
    Ok(Exchange { input: input.into_events(), output: output.into_events() })
}

/// The convention's older form, in which Strands gives each message as an event with Bedrock's blocks.
fn read_events(
    span: &Attributes<'_>,
    input: &mut MessageReader,
    output: &mut MessageReader,
) -> Result<(), FormatError> {
    for (name, event) in &span.events {
        let Some(written) = first_of(event, &["content", "message"]) else { continue };
        let blocks = Some(unquoted(written.clone()))
            .filter(|it| it.as_array().is_some_and(|blocks| blocks.iter().all(Json::is_object)));
        let (reader, role) = match *name {
            "gen_ai.user.message" => (&mut *input, "user"),
            "gen_ai.tool.message" if blocks.is_some() => (&mut *input, "user"),
            "gen_ai.assistant.message" => (&mut *input, "assistant"),
            "gen_ai.choice" => (&mut *output, "assistant"),
            _ => continue,
        };
        reader.read(&json!({"role": role, "content": blocks.as_ref().unwrap_or(written)}))?;
    }
    Ok(())
}

/// An attribute that is a value, or JSON in a string. Other text is a mask over the content.
fn structured(span: &Attributes<'_>, key: &'static str) -> Result<Option<Json>, FormatError> {
    match span.get(&[key]) {
        Some(Json::String(text)) => match parse_strictly(text.as_bytes()) {
            Ok(json) => Ok(Some(json).filter(|it| it.is_array() || it.is_object())),
            Err(why) if why.is_eof() && !text.is_empty() => Err(FormatError::CutShort(key)),
            Err(why) if text.contains('"') => {
                Err(FormatError::InvalidAttribute { key, why: json_mistake(&why) })
            }
            Err(_) => Ok(None),
        },
        other => Ok(other.cloned()),
    }
}
