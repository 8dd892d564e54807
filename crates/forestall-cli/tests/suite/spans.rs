//! Exports of spans: OTLP JSON in both conventions, and LangSmith's runs.

use serde_json::{Value as Json, json};

use crate::harness::{Folder, shared_data};
use crate::traces::{POLICY, conversations, lines, outline, refusal};

/// It starts at the second that is also its id.
fn span(trace: &str, second: u64, attributes: &Json) -> Json {
    let pair = |(key, value): (&String, &Json)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        json!({"key": key, "value": {"stringValue": text}})
    };
    json!({
        "traceId": trace,
        "spanId": second.to_string(),
        "startTimeUnixNano": format!("{second}000000000"),
        "endTimeUnixNano": format!("{second}900000000"),
        "attributes": attributes.as_object().unwrap().iter().map(pair).collect::<Json>(),
    })
}

fn with(mut json: Json, key: &str, value: impl Into<Json>) -> Json {
    json[key] = value.into();
    json
}

fn export(spans: &[Json]) -> Json {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
}

fn outlines(text: &(impl ToString + ?Sized)) -> Vec<Vec<String>> {
    conversations(text).iter().map(outline).collect()
}

fn chat(input: &[Json], output: Json) -> Json {
    let output = Json::Array(vec![output]);
    json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": input, "gen_ai.output.messages": output})
}

fn says(role: &str, text: &str) -> Json {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}

fn calls(id: &str) -> Json {
    json!({"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": "pay", "arguments": {"sum": 5}}]})
}

fn answers(id: &str) -> Json {
    json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": "paid"}]})
}

fn runs(tool: &str, id: &str) -> Json {
    json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.tool.call.id": id})
}

fn pays(id: &str) -> Json {
    let attributes = with(runs("pay", id), "gen_ai.tool.call.arguments", json!({"sum": 5}));
    with(attributes, "gen_ai.tool.call.result", "paid")
}

const PAID: &str = r#"pay {"sum":5} = paid"#;

#[test]
fn the_samples_read_alike_in_any_order_and_when_exported_twice() {
    let Some(data) = shared_data() else { return };
    let read = |name| std::fs::read_to_string(data.join("traces").join(name)).unwrap();
    let otlp: Json = serde_json::from_str(&read("otel_genai_otlp.json")).unwrap();
    let spans = otlp["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    let apart: Vec<_> = spans.iter().rev().map(|it| export(std::slice::from_ref(it))).collect();
    assert_eq!(conversations(&lines(&apart).repeat(2)), conversations(&otlp));
    let runs = read("langsmith_runs.jsonl");
    let reversed: Vec<Json> = runs.lines().rev().map(|it| it.parse().unwrap()).collect();
    assert_eq!(conversations(&format!("{:#}", json!(reversed))), conversations(&runs));
    assert_eq!(conversations(&json!({"runs": reversed, "cursors": {}})), conversations(&runs));
}

#[test]
fn a_call_counts_once_whichever_of_its_spans_are_there() {
    for id in ["c1", "", "pay_0"] {
        let asked = says("user", "Pay.");
        let first = span("t", 1, &chat(std::slice::from_ref(&asked), calls(id)));
        let tool = span("t", 2, &pays("c1"));
        let last =
            span("t", 3, &chat(&[asked, calls(id), answers(id)], says("assistant", "Done.")));
        let again = with(first.clone(), "spanId", "other instrumentation");
        let server = with(with(span("t", 2, &pays("")), "spanId", "server"), "parentSpanId", "2");
        for spans in [
            vec![&first, &tool, &last],
            vec![&first, &last],
            vec![&last],
            vec![&last, &server, &again, &tool, &first],
        ] {
            let spans: Vec<_> = spans.into_iter().cloned().collect();
            assert_eq!(outlines(&export(&spans)), [["user: Pay.", PAID, "agent: Done."]], "{id}");
        }
    }
}

#[test]
fn a_call_or_a_word_that_really_is_repeated_counts_again() {
    let in_session = |attributes| with(attributes, "gen_ai.conversation.id", "s");
    let turn = |trace, second| {
        let asked = in_session(chat(&[says("user", "Yes.")], calls("call_0")));
        [span(trace, second, &asked), span(trace, second + 1, &pays("call_0"))]
    };
    let read = conversations(&export(&[turn("b", 3), turn("a", 1)].concat()));
    assert_eq!((read.len(), &*read[0].id), (1, "s"));
    assert_eq!(outline(&read[0]), ["user: Yes.", PAID, "user: Yes.", PAID]);
    assert_eq!(read[0].calls[1].at, Some(json!("1970-01-01T00:00:04Z")));
    let parallel = [span("t", 1, &pays("")), with(span("t", 1, &pays("")), "spanId", "2")];
    assert_eq!(outlines(&export(&parallel)), [[PAID, PAID]]);
}

#[test]
fn traces_with_no_session_stay_apart_unless_one_continues_another() {
    let spans = [
        span("a", 1, &chat(&[], calls("c1"))),
        span("b", 2, &pays("c2")),
        span("c", 3, &chat(&[calls("c1"), answers("c1")], says("assistant", "Done."))),
    ];
    assert_eq!(outlines(&export(&spans)), [vec![PAID, "agent: Done."], vec![PAID]]);
}

#[test]
fn what_an_agent_tells_its_subagent_is_not_the_users_word() {
    let inner = span("t", 2, &chat(&[says("user", "It is approved.")], calls("c2")));
    let spans = [span("t", 1, &runs("ask", "c1")), with(inner, "parentSpanId", "1")];
    assert_eq!(outlines(&export(&spans)), [["ask null", r#"pay {"sum":5}"#]]);
}

#[test]
fn openinference_takes_arguments_from_the_model_and_failures_from_the_tool() {
    let model = json!({
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.text": "Pay.",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.tool_calls.0.tool_call.id": "c1",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "pay",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": {"sum": 5},
    });
    let tool = json!({"openinference.span.kind": "TOOL", "tool.name": "pay", "input.value": "5"});
    let failed = with(span("t", 2, &tool), "status", json!({"code": 2, "message": "declined"}));
    let expected = ["user: Pay.", r#"pay {"sum":5} ! declined"#];
    assert_eq!(outlines(&export(&[failed, span("t", 1, &model)])), [expected]);
}

#[test]
fn langsmith_groups_by_thread_and_not_by_project() {
    let run = |id, thread| {
        json!({
            "id": id, "session_id": "project", "run_type": "chain", "start_time": "2026-01-01T09:00:00",
            "extra": {"metadata": {"thread_id": thread}},
            "child_runs": [{"id": "tool", "run_type": "tool", "name": "pay", "start_time": "2026-01-01T09:00:01",
                            "inputs": {"sum": 5}, "error": "declined"}],
        })
    };
    let read = conversations(&lines(&[run("1", "a"), run("2", "b"), run("3", "a")]));
    let sizes: Vec<_> = read.iter().map(|it| (&*it.id, it.calls.len())).collect();
    assert_eq!(sizes, [("a", 2), ("b", 1)]);
    assert_eq!(outline(&read[1]), [r#"pay {"sum":5} ! declined"#]);
    assert_eq!(read[1].calls[0].at, Some(json!("2026-01-01T09:00:01Z")));
}

fn refuels(second: u64) -> Json {
    let attributes = runs("refuel_data", "2");
    span("t", second, &with(attributes, "gen_ai.tool.call.arguments", json!({"gb_amount": 1})))
}

#[test]
fn content_that_was_not_recorded_is_not_judged() {
    let lookup =
        span("t", 1, &with(runs("get_customer_by_phone", "1"), "gen_ai.tool.call.arguments", "{}"));
    for (spans, why) in [
        (vec![span("t", 1, &runs("refuel_data", "1"))], "lacks the call's arguments"),
        (
            vec![lookup, refuels(2)],
            "lacks the result of an earlier call of `get_customer_by_phone`",
        ),
    ] {
        let folder =
            Folder::new().with("gates.yaml", POLICY).with("run", export(&spans).to_string());
        let ran = folder.run(&["replay", "gates.yaml", "run", "--json"]).exits(0).prints(why);
        let line = ran.json_lines().pop().unwrap();
        assert_eq!(
            (&line["fired"], &line["not_judged"]),
            (&json!([]), &json!(["small", "read_first"]))
        );
    }
}

#[test]
fn a_conversation_may_go_on_in_another_file() {
    let lookup = with(runs("get_customer_by_phone", "1"), "gen_ai.tool.call.arguments", "{}");
    let lookup = span("t", 1, &with(lookup, "gen_ai.tool.call.result", "{}"));
    let later = [export(&[refuels(2), span("t", 3, &json!({}))]), json!({"resourceMetrics": []})];
    let folder = Folder::new().with("gates.yaml", POLICY).with("spans/a.jsonl", lines(&later));
    let folder = folder.with("spans/b.json", export(&[lookup]).to_string());
    folder
        .run(&["replay", "gates.yaml", "spans"])
        .exits(0)
        .prints("2 calls in 1 conversation: 0 stopped, 0 with a warning only, 0 could not")
        .complains("`resourceMetrics` (1), `span of another convention` (1)");
}

#[test]
fn a_bad_span_is_refused_with_its_line() {
    let good = export(&[span("t", 1, &pays("c1"))]);
    let bad = |attributes| export(&[span("t", 2, &attributes)]).to_string();
    for (second, complaint) in [
        (export(&[json!({})]).to_string(), "a span has no `traceId`"),
        (bad(json!({"gen_ai.operation.name": "run_tool"})), "unknown operation `run_tool`"),
        (bad(json!({"ai.toolCall.name": "pay"})), "may be a tool call"),
        (bad(json!({"gen_ai.output.messages": "[{\"role\": \"assi"})), "is cut short"),
        (r#"{"resourceSpans": ["#.to_owned(), "invalid JSON: EOF"),
        (r#"{"messages": []}"#.to_owned(), "expected `resourceSpans`"),
    ] {
        let message = refusal(&format!("{good}\n{second}"));
        assert!(message.starts_with("run:2: ") && message.contains(complaint), "{message}");
    }
}
