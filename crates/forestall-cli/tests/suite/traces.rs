//! The formats of messages, and folders of traces.

use std::convert::Infallible;

use forestall_traces::{Conversation, Speaker, Transcript};
use serde_json::{Value as Json, json};

use crate::harness::{Folder, shared_data};

pub(crate) const POLICY: &str = "
version: 1
gates:
  - {name: small, tools: refuel_data, rules: [require: args.gb_amount <= 2]}
  - {name: read_first, tools: refuel_data, rules: [require: called('get_customer_by_phone')]}
";

pub(crate) fn conversations(text: &(impl ToString + ?Sized)) -> Vec<Conversation> {
    let text = text.to_string();
    Transcript::new("run", text.as_bytes()).map(Ok::<_, Infallible>).map(Result::unwrap).collect()
}

pub(crate) fn refusal(text: &(impl ToString + ?Sized)) -> String {
    let text = text.to_string();
    let mut read = Transcript::new("run", text.as_bytes()).map(Ok::<_, Infallible>);
    read.find_map(Result::err).unwrap().to_string()
}

/// What was said and called, a line for each. `!` marks a failure.
pub(crate) fn outline(conversation: &Conversation) -> Vec<String> {
    let turns = conversation.turns.iter().map(|turn| {
        let speaker = if turn.speaker == Speaker::User { "user" } else { "agent" };
        (turn.calls_before, format!("{speaker}: {}", turn.text))
    });
    let calls = conversation.calls.iter().map(|call| {
        let result = call.result.as_ref().map(|result| {
            format!(" {} {}", if result.failed == Some(true) { "!" } else { "=" }, result.text)
        });
        format!("{} {}{}", call.tool, call.args, result.unwrap_or_default())
    });
    let mut lines: Vec<_> = turns.chain(calls.enumerate()).collect();
    lines.sort_by_key(|(position, _)| *position);
    lines.into_iter().map(|(_, line)| line).collect()
}

pub(crate) fn lines(values: &[Json]) -> String {
    values.iter().map(|value| value.to_string() + "\n").collect()
}

/// As a list, and as JSON Lines.
#[track_caller]
fn assert_reads(messages: &Json, expected: &[&str]) {
    for text in [format!("{messages:#}"), lines(messages.as_array().unwrap())] {
        let read = conversations(&text);
        assert_eq!(read.iter().map(outline).collect::<Vec<_>>(), [expected]);
        assert!(read[0].skipped.is_empty(), "{:?}", read[0].skipped);
    }
}

const STORY: [&str; 4] = [
    "user: Pay.",
    r#"get {"id":1} = {"due":5}"#,
    r#"pay {"sum":5} ! declined"#,
    "agent: It failed.",
];

#[test]
fn every_sample_gives_its_calls_in_order_each_once_and_with_its_result() {
    let Some(data) = shared_data() else { return };
    let files = forestall_traces::files_in(&data.join("traces")).unwrap();
    assert!(files.len() >= 8);
    for file in files {
        let read = conversations(&std::fs::read_to_string(&file).unwrap());
        let [conversation] = &read[..] else { panic!("{}: {read:?}", file.display()) };
        let calls = conversation.calls.iter().map(|call| {
            let result: Json = serde_json::from_str(&call.result.as_ref().unwrap().text).unwrap();
            let is_refuelled = result["new_data_refueling_gb"].is_number();
            json!([call.tool, call.args["gb_amount"], result["full_name"], is_refuelled])
        });
        let expected = json!([
            ["get_customer_by_phone", null, "John Smith", false],
            ["refuel_data", 5, null, true],
            ["refuel_data", 2, null, true],
        ]);
        assert_eq!(calls.collect::<Json>(), expected, "{}", file.display());
        let said: Vec<_> =
            conversation.turns.iter().map(|it| (&*it.text, it.calls_before)).collect();
        // Gemini's sample leaves out the user's message.
        assert!(said == [("add data", 0), ("done", 3)] || said == [("done", 3)], "{said:?}");
        assert!(conversation.skipped.is_empty());
    }
}

#[test]
fn langchain_reads_alike_in_each_serialisation() {
    let ai = |id, name, args: Json| {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": args});
        json!({"type": "ai", "content": [block], "tool_calls": [{"id": id, "name": name, "args": args}]})
    };
    let dumped = [
        json!({"type": "system", "content": "Be brief."}),
        json!({"type": "human", "content": ["Pay."]}),
        ai("1", "get", json!({"id": 1})),
        json!({"type": "tool", "tool_call_id": "1", "content": r#"{"due": 5}"#, "status": "success"}),
        ai("2", "pay", json!({"sum": 5})),
        json!({"type": "tool", "tool_call_id": "2", "content": "declined", "status": "error"}),
        json!({"type": "ai", "content": "It failed."}),
    ];
    let forms: [fn(&Json) -> Json; 3] = [
        Json::clone,
        |it| json!({"type": it["type"], "data": it}),
        |it| json!({"lc": 1, "type": "constructor", "id": [], "kwargs": it}),
    ];
    for form in forms {
        assert_reads(&dumped.iter().map(form).collect(), &STORY);
    }
}

#[test]
fn langchain_chunks_are_joined_and_invalid_calls_kept() {
    let messages = json!([
        {"type": "AIMessageChunk", "content": "On ", "tool_calls": [{"id": "1", "name": "pay", "args": {}}],
         "tool_call_chunks": [{"id": "1", "name": "pay", "args": "{\"su", "index": 0}]},
        {"type": "AIMessageChunk", "content": "it.", "tool_call_chunks": [{"args": "m\": 5}", "index": 0}]},
        {"type": "tool", "tool_call_id": "1", "content": "paid"},
        {"type": "ai", "content": "", "invalid_tool_calls": [{"id": "2", "name": "pay", "args": "{sum"}]},
        {"type": "ai", "content": "", "additional_kwargs": {"function_call": {"name": "get", "arguments": "{}"}}},
    ]);
    assert_reads(
        &messages,
        &["agent: On it.", r#"pay {"sum":5} = paid"#, r#"pay "{sum""#, "get {}"],
    );
}

#[test]
fn pydantic_ai_gives_text_failures_and_times() {
    let messages = json!([
        {"kind": "request", "parts": [{"part_kind": "system-prompt"}, {"part_kind": "user-prompt", "content": ["Pay."]}]},
        {"kind": "response", "timestamp": "2026-01-01T09:00:00Z", "parts": [
            {"part_kind": "tool-call", "tool_call_id": "1", "tool_name": "get", "args": "{\"id\": 1}"},
            {"part_kind": "tool-call", "tool_call_id": "2", "tool_name": "pay", "args": {"sum": 5}}]},
        {"kind": "request", "parts": [
            {"part_kind": "retry-prompt", "tool_call_id": "2", "tool_name": "pay", "content": "declined"},
            {"part_kind": "tool-return", "tool_call_id": "1", "content": {"due": 5}, "outcome": "success"}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": "It failed."}]},
    ]);
    assert_reads(&messages, &STORY);
    assert_eq!(conversations(&messages)[0].calls[0].at, Some(json!("2026-01-01T09:00:00Z")));
}

#[test]
fn vercel_model_and_ui_messages_read_alike() {
    let model = json!([
        {"role": "user", "content": "Pay."},
        {"role": "assistant", "content": [
            {"type": "tool-call", "toolCallId": "1", "toolName": "get", "input": {"id": 1}},
            {"type": "tool-call", "toolCallId": "2", "toolName": "pay", "args": {"sum": 5}}]},
        {"role": "tool", "content": [
            {"type": "tool-result", "toolCallId": "2", "output": {"type": "error-text", "value": "declined"}},
            {"type": "tool-result", "toolCallId": "1", "result": {"due": 5}}]},
        {"role": "assistant", "content": "It failed."},
    ]);
    let ui = json!([
        {"role": "user", "content": "Pay.", "parts": [{"type": "text", "text": "Pay."}], "createdAt": 1_767_258_000_000_u64},
        {"role": "assistant", "parts": [
            {"type": "step-start"},
            {"type": "tool-get", "toolCallId": "1", "state": "output-available", "input": {"id": 1}, "output": {"due": 5}},
            {"type": "dynamic-tool", "toolName": "pay", "state": "output-error", "input": {"sum": 5}, "errorText": "declined"},
            {"type": "text", "text": "It failed."}]},
    ]);
    assert_reads(&model, &STORY);
    assert_reads(&ui, &STORY);
    assert_eq!(conversations(&ui)[0].calls[0].at, Some(json!("2026-01-01T09:00:00Z")));
}

#[test]
fn gemini_pairs_by_name_and_adk_leaves_out_what_was_streamed() {
    let contents = json!([
        {"role": "user", "parts": [{"text": "Pay."}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": true}, {"functionCall": {"name": "get", "args": {"id": 1}}}]},
        {"role": "model", "parts": [{"function_call": {"name": "pay", "args": {"sum": 5}}, "text": null}]},
        {"role": "user", "parts": [
            {"function_response": {"name": "pay", "response": {"error": "declined"}}},
            {"functionResponse": {"name": "get", "response": {"output": {"due": 5}}}}]},
        {"role": "model", "parts": [{"text": "It failed."}]},
    ]);
    assert_reads(&contents, &STORY);
    let event = |(number, content)| json!({"author": if number == 0 { "user" } else { "clerk" }, "content": content});
    let mut events: Vec<_> = contents.as_array().unwrap().iter().enumerate().map(event).collect();
    events
        .push(json!({"author": "clerk", "partial": true, "content": {"parts": [{"text": "It"}]}}));
    events.push(json!({"author": "clerk", "actions": {}}));
    assert_reads(&json!(events), &STORY);
    let session = &conversations(&json!({"id": "s", "events": events}))[0];
    assert_eq!((&*session.id, outline(session)), ("s", STORY.map(String::from).to_vec()));
}

#[test]
fn bedrock_and_a_strands_session_read_alike() {
    let messages = json!([
        {"role": "user", "content": [{"text": "Pay."}, {"cachePoint": {}}]},
        {"role": "assistant", "content": [
            {"toolUse": {"toolUseId": "1", "name": "get", "input": {"id": 1}}},
            {"toolUse": {"toolUseId": "2", "name": "pay", "input": {"sum": 5}}}]},
        {"role": "user", "content": [
            {"toolResult": {"toolUseId": "1", "content": [{"json": {"due": 5}}]}},
            {"toolResult": {"toolUseId": "2", "content": [{"text": "declined"}], "status": "error"}}]},
        {"role": "assistant", "content": [{"text": "It failed."}]},
    ]);
    assert_reads(&messages, &STORY);
    let kept =
        messages.as_array().unwrap().iter().map(|it| json!({"message": it, "message_id": 0}));
    assert_reads(&kept.collect(), &STORY);
}

#[test]
fn responses_items_that_are_no_calls_pass_and_an_mcp_call_can_fail() {
    let items = json!([
        {"type": "compaction_trigger"},
        {"type": "additional_tools", "role": "critic", "tools": [{"name": "pay", "parameters": {}}]},
        {"type": "program", "call_id": "p", "code": "pay()"},
        {"type": "mcp_call", "name": "pay", "arguments": "{}", "status": "failed", "output": "declined"},
        {"type": "program_output", "call_id": "p"},
    ]);
    assert_reads(&items, &["pay {} ! declined"]);
}

#[test]
fn a_call_in_a_namespace_is_named_as_in_the_tools_file() {
    let call = |namespace| json!({"type": "function_call", "namespace": namespace, "name": "pay"});
    assert_reads(&json!([call("crm"), call("mcp__shop__")]), &["pay {}", "mcp__shop__pay {}"]);
}

#[test]
fn an_unknown_item_is_counted_unless_it_may_be_a_call() {
    let trace = json!([{"type": "note"}, {"type": "note"}, {"role": "user", "content": [{"type": "smell"}]}]);
    let folder = Folder::new().with("gates.yaml", POLICY).with("run.json", trace.to_string());
    let ran = folder.run(&["replay", "gates.yaml", "run.json"]).exits(0);
    ran.complains("skipped 3 items of an unknown kind: `note` (2), `smell` (1)");
    for item in [
        json!({"type": "robot_call"}),
        json!({"type": "act", "name": "pay", "arguments": {}}),
        json!({"role": "robot", "tool_calls": [{}]}),
        json!({"role": "model", "parts": [{"action": {"name": "pay", "args": {}}}]}),
    ] {
        let complaint = refusal(&lines(&[json!({"role": "user"}), item]));
        assert!(
            complaint.starts_with("run:2: unknown") && complaint.contains("may be a tool call")
        );
    }
}

#[test]
fn a_folder_stands_for_the_traces_in_it() {
    let trace = json!([{"type": "function_call", "name": "refuel_data"}]).to_string();
    let folder = Folder::new().with("gates.yaml", POLICY).with("runs/state.json", "{}");
    folder.run(&["replay", "gates.yaml", "runs"]).exits(1).complains("holds a conversation");
    let folder = folder.with("runs/b.json", &trace).with("runs/a/z.JSONL", &trace);
    let folder = folder.with("runs/.b.json", "{").with("runs/notes.md", "Mine");
    let ran = folder.run(&["replay", "gates.yaml", "runs", "--json"]).exits(0);
    let ran = ran.complains("skipped 1 file with no conversations: `runs/state.json`");
    let sessions: Json = ran.json_lines().iter().map(|line| line["session"].clone()).collect();
    assert_eq!(sessions, json!(["runs/a/z.JSONL", "runs/b.json"]));
    let folder = folder.with("runs/c.json", format!("{{}}\n{trace}"));
    folder.run(&["replay", "gates.yaml", "runs"]).exits(1).complains("c.json:1: this is not a");
    let folder = folder.with("runs/c.json", "{");
    folder.run(&["replay", "gates.yaml", "runs"]).exits(1).complains("runs/c.json:1: invalid JSON");
}

#[test]
fn pythons_nan_and_infinity_are_read_as_text() {
    let args = r#"{"a":NaN,"b":-Infinity,"c":"\"NaN\\","d":-1}"#;
    let message =
        format!(r#"[{{"role": "ASSISTANT", "tool_calls": [{{"name": "f", "args": {args}}}]}}]"#);
    let run = format!(
        r#"{{"inputs": {args}, "id": 1, "run_type": "tool", "name": "f", "start_time": 0}}"#
    );
    for text in [message, run] {
        let expected = json!({"a": "NaN", "b": "-Infinity", "c": "\"NaN\\", "d": -1});
        assert_eq!(conversations(&text)[0].calls[0].args, expected);
    }
}
