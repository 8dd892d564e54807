//! LangSmith's runs.

use std::borrow::Cow;

use forestall_core::Timestamp;
use forestall_core::json::unquoted;
use forestall_expr::shorten;
use serde_json::Value as Json;

use super::{Exchange, Nanoseconds, Span, ToolRun, Work};
use crate::error::FormatError;
use crate::event::Event;
use crate::fields::{first_of, id_of, list_field, text_field};
use crate::messages::MessageReader;
use crate::unknown::may_be_call;

/// In the metadata. A run's own `session_id` names its project.
const THREAD_KEYS: [&str; 3] = ["thread_id", "session_id", "conversation_id"];
const SILENT_TYPES: [&str; 5] = ["chain", "embedding", "parser", "prompt", "retriever"];
/// Where LangChain and the wrappers of the providers' clients put the model's reply.
const REPLIES: [&str; 7] = [
    "/generations/0/0/message",
    "/generations/0/message",
    "/choices/0/message",
    "/candidates/0/content",
    "/messages",
    "/message",
    "/output",
];

/// A run, and those under its `child_runs`.
pub(super) fn read(run: &Json) -> Result<Vec<Span>, FormatError> {
    let mut spans = Vec::new();
    read_into(run, None, &mut spans)?;
    Ok(spans)
}

fn read_into(
    run: &Json,
    within: Option<(&str, &str)>,
    spans: &mut Vec<Span>,
) -> Result<(), FormatError> {
    let id = id_of(run, &["id", "run_id"]);
    let (trace, parent) = match within {
        Some((trace, parent)) => (trace.to_owned(), parent.to_owned()),
        None => (id_of(run, &["trace_id"]), id_of(run, &["parent_run_id"])),
    };
    let trace = if trace.is_empty() && parent.is_empty() { id.clone() } else { trace };
    if trace.is_empty() {
        return Err(FormatError::IncompleteSpan("trace_id"));
    }
    for child in list_field(run, "child_runs") {
        read_into(child, Some((&trace, &id)), spans)?;
    }
    let extra = field(run, "extra");
    let metadata = first_of(&extra, &["metadata"]).or(run.get("metadata")).unwrap_or(&Json::Null);
    let thread = first_of(metadata, &THREAD_KEYS)
        .map_or_else(|| id_of(run, &["thread_id"]), |_| id_of(metadata, &THREAD_KEYS));
    let start = time(run, "start_time")?.ok_or(FormatError::IncompleteSpan("start_time"))?;
    let end = time(run, "end_time")?.unwrap_or(start);
    let work = match text_field(run, "run_type").ok_or(FormatError::IncompleteSpan("run_type"))? {
        "tool" => tool(run, id_of(&extra, &["tool_call_id"]))?,
        "llm" | "chat_model" => Work::Model(exchange(run)?),
        // A chain's state may hold anything under these keys, and its calls have runs of their own.
        "chain" if parent.is_empty() => exchange(run).map_or(Work::Other, Work::Agent),
        kind if SILENT_TYPES.contains(&kind) => Work::Other,
        kind if kind.to_ascii_lowercase().contains("tool") || may_be_call(kind, &Json::Null) => {
            return Err(FormatError::unknown("type of run", kind));
        }
        kind => Work::Unknown(shorten(kind, 40).into_owned()),
    };
    spans.push(Span { trace, id, parent, conversation: thread, start, end, work });
    Ok(())
}

/// A bulk export has maps as JSON in a string.
fn field<'j>(run: &'j Json, key: &str) -> Cow<'j, Json> {
    match run.get(key).unwrap_or(&Json::Null) {
        text @ Json::String(_) => Cow::Owned(unquoted(text.clone())),
        value => Cow::Borrowed(value),
    }
}

/// Hidden inputs and outputs are `{}`, so that tells nothing.
fn tool(run: &Json, id: String) -> Result<Work, FormatError> {
    let name = text_field(run, "name").ok_or(FormatError::UnnamedCall)?;
    let size = |json: &Json| json.as_object().map_or(0, serde_json::Map::len);
    let inputs = field(run, "inputs");
    // Older tracers give the arguments as one text, which may be Python's and not JSON.
    let text = inputs.get("input").filter(|it| it.as_str().is_some_and(|it| it.starts_with('{')));
    let args = text.filter(|_| size(&inputs) == 1).or((size(&inputs) > 0).then_some(&inputs));
    let outputs = field(run, "outputs");
    let output = outputs.get("output").filter(|_| size(&outputs) == 1);
    let output = output.or((size(&outputs) > 0).then_some(&outputs));
    let error = text_field(run, "error").filter(|it| !it.is_empty()).map(str::to_owned);
    Ok(Work::Tool(ToolRun::new(id, name, args.cloned(), error).with_output(output)))
}

fn exchange(run: &Json) -> Result<Exchange, FormatError> {
    let inputs = field(run, "inputs");
    let prompt = first_of(&inputs, &["messages", "contents", "input"]);
    // A chat model's prompts come as a batch of one.
    let batched = prompt
        .and_then(|it| it.get(0))
        .filter(|it| it.is_array() && !it.get(0).is_some_and(Json::is_string));
    let outputs = field(run, "outputs");
    let reply = REPLIES.into_iter().find_map(|path| outputs.pointer(path));
    let whole = Some(&*outputs).filter(|it| first_of(it, &["role", "content"]).is_some());
    Ok(Exchange {
        input: events("input", batched.or(prompt)).map_err(|why| why.in_field("inputs"))?,
        output: events("output", reply.or(whole)).map_err(|why| why.in_field("outputs"))?,
    })
}

fn events(key: &str, messages: Option<&Json>) -> Result<Vec<Event>, FormatError> {
    let mut reader = MessageReader::default();
    reader.read_field(key, messages.unwrap_or(&Json::Null))?;
    Ok(reader.into_events())
}

/// The API leaves out the offset, which is UTC. JavaScript's client counts milliseconds.
fn time(run: &Json, key: &'static str) -> Result<Option<Nanoseconds>, FormatError> {
    let Some(written) = first_of(run, &[key]) else { return Ok(None) };
    let time: Option<Timestamp> = match written {
        Json::String(text) => text.parse().or_else(|_| format!("{text}Z").parse()).ok(),
        _ => written.as_i64().and_then(|count| Timestamp::from_millisecond(count).ok()),
    };
    let count = time.and_then(|time| time.as_nanosecond().try_into().ok());
    count.map(Some).ok_or_else(|| FormatError::time(key, written))
}
