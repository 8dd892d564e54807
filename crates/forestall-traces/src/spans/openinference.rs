//! Spans in the OpenInference convention, which flattens messages into numbered attributes.

use std::collections::BTreeMap;

use forestall_core::json::unquoted;
use forestall_expr::shorten;
use serde_json::Value as Json;

use super::otlp::Attributes;
use super::{Exchange, ToolRun, Work};
use crate::conversation::Speaker;
use crate::error::FormatError;
use crate::event::Event;
use crate::fields::{list_field, returned};
use crate::messages::MessageReader;

/// Stands for content that the instrumentation was told to hide.
const MASK: &str = "__REDACTED__";
const SILENT_KINDS: [&str; 9] = [
    "AGENT",
    "CHAIN",
    "EMBEDDING",
    "EVALUATOR",
    "GUARDRAIL",
    "PROMPT",
    "RERANKER",
    "RETRIEVER",
    "UNKNOWN",
];

/// Attributes, by what is left of their keys.
type Fields<'a> = BTreeMap<&'a str, &'a Json>;

/// `None` if the span does not follow the convention.
pub(super) fn read(span: &Attributes<'_>) -> Result<Option<Work>, FormatError> {
    let Some(kind) = span.text(&["openinference.span.kind"]) else { return Ok(None) };
    let shown = span.values.iter().filter(|(_, value)| *value != MASK);
    let fields: Fields<'_> = shown.map(|(key, value)| (*key, value)).collect();
    Ok(Some(match kind.to_ascii_uppercase().as_str() {
        "TOOL" => tool(span, &fields),
        "LLM" => {
            // A span keeps only so many attributes, so a long history may have gaps.
            let input = numbered(&fields, "llm.input_messages.").filter_map(|it| message(&it).ok());
            let output = numbered(&fields, "llm.output_messages.").map(|it| message(&it));
            let output = output.collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
            Work::Model(Exchange { input: input.flatten().collect(), output: output.collect() })
        }
        known if SILENT_KINDS.contains(&known) => Work::Other,
        other if other.contains("TOOL") || fields.contains_key("tool.name") => {
            return Err(FormatError::unknown("kind of span", kind));
        }
        _ => Work::Unknown(shorten(kind, 40).into_owned()),
    }))
}

fn tool(span: &Attributes<'_>, fields: &Fields<'_>) -> Work {
    let name = text(fields, "tool.name").unwrap_or(span.name);
    if name.ends_with("(merged tools)") {
        return Work::Other;
    }
    let written = fields.get("input.value").map(|&it| it.clone());
    // LlamaIndex and smolagents record the Python call, in which only `kwargs` have names.
    let args = match written.clone().map(unquoted) {
        Some(call) if call.get("kwargs").is_some_and(Json::is_object) => {
            call.get("kwargs").filter(|_| list_field(&call, "args").is_empty()).cloned()
        }
        _ => written,
    };
    let id = span.id(&["tool.id", "tool_call.id", "gen_ai.tool.call.id"]);
    let output = fields.get("output.value").map(|&it| unquoted(it.clone()));
    Work::Tool(ToolRun::new(id, name, args, span.error.clone()).with_output(output.as_ref()))
}

fn message(fields: &Fields<'_>) -> Result<Vec<Event>, FormatError> {
    let mut reader = MessageReader::default();
    let blocks: Vec<_> = numbered(fields, "message.contents.").collect();
    let spoken =
        blocks.iter().filter(|it| text(it, "message_content.type").is_none_or(|it| it == "text"));
    let texts = spoken.filter_map(|block| text(block, "message_content.text"));
    let texts: Vec<_> = text(fields, "message.content").into_iter().chain(texts).collect();
    let said = texts.join("\n");
    let answered = text(fields, "message.tool_call_id");
    match text(fields, "message.role").unwrap_or_default() {
        _ if texts.is_empty() => {}
        role if answered.is_some() || role == "tool" || role == "function" => {
            let result = returned(Some(&said.into()), false);
            reader.answer(answered.unwrap_or_default().to_owned(), result);
        }
        "user" | "human" => reader.say(Speaker::User, &said),
        "assistant" | "model" | "ai" => reader.say(Speaker::Agent, &said),
        _ => {}
    }
    for call in numbered(fields, "message.tool_calls.") {
        let id = text(&call, "tool_call.id").unwrap_or_default().to_owned();
        let args = call.get("tool_call.function.arguments").copied();
        reader.call(id, text(&call, "tool_call.function.name"), args)?;
    }
    if let tool @ Some(_) = text(fields, "message.function_call_name") {
        reader.call(
            String::new(),
            tool,
            fields.get("message.function_call_arguments_json").copied(),
        )?;
    }
    Ok(reader.into_events())
}

/// The items of a flattened list, in order.
fn numbered<'a>(fields: &Fields<'a>, prefix: &str) -> impl Iterator<Item = Fields<'a>> + use<'a> {
    let mut items: BTreeMap<usize, Fields<'a>> = BTreeMap::new();
    for (key, value) in fields {
        if let Some((number, rest)) = key.strip_prefix(prefix).and_then(|it| it.split_once('.'))
            && let Ok(number) = number.parse()
        {
            items.entry(number).or_default().insert(rest, value);
        }
    }
    items.into_values()
}

fn text<'a>(fields: &Fields<'a>, key: &str) -> Option<&'a str> {
    fields.get(key)?.as_str()
}
