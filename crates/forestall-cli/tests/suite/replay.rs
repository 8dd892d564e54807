//! `forestall replay` on small made-up transcripts of each format.

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, shared_data};

const POLICY: &str = r#"
version: 1
lookups:
  order:
    params: [id]
    tool: get_order
    not_found: no such order
    snapshot: state.orders[id]
    returned_by: [refund]
gates:
  - name: open_order
    tools: [refund]
    rules:
      - require: order(args.id) != null && order(args.id).open
        message: ${args.id} is not open.
  - name: read_first
    tools: [refund]
    mode: warn
    rules:
      - require: "called('get_order', {'id': args.id})"
        message: Read it first.
  - name: office_hours
    tools: [ring]
    rules:
      - require: now < timestamp('2020-01-01T17:00:00Z')
        message: Too late.
"#;
const ARGS: &str = r#"{"id": "A"}"#;
const OPEN: &str = r#"{"open": true}"#;
const CLOSED: &str = r#"{"open": false}"#;

fn run(trace: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    let folder = Folder::new().with("gates.yaml", POLICY).with("trace", trace);
    let folder = folder.with("state.json", r#"{"orders": {"A": {"open": true}}}"#);
    folder.run(&[&["replay", "gates.yaml", "trace"], flags].concat())
}

/// One field of every line.
fn column(name: &str, trace: &(impl ToString + ?Sized), flags: &[&str]) -> Json {
    let lines = run(trace.to_string(), &[flags, &["--json"]].concat()).exits(0).json_lines();
    lines.iter().map(|line| line[name].clone()).collect()
}

fn fired(trace: &(impl ToString + ?Sized)) -> Json {
    column("fired", trace, &[])
}

fn lines(values: &[Json]) -> String {
    values.iter().map(|value| value.to_string() + "\n").collect()
}

fn calls(calls: &[(&str, &str, &str)]) -> Json {
    let call =
        |(id, name, args): &_| json!({"id": id, "function": {"name": name, "arguments": args}});
    json!({"role": "assistant", "tool_calls": calls.iter().map(call).collect::<Json>()})
}

fn result(id: &str, content: &str) -> Json {
    json!({"role": "tool", "tool_call_id": id, "content": content})
}

/// The agent reads an open order, refunds it, and refunds it again.
fn chat() -> Vec<Json> {
    vec![
        json!({"role": "user", "content": "Refund A, twice."}),
        calls(&[("1", "get_order", ARGS)]),
        result("1", OPEN),
        calls(&[("2", "refund", ARGS), ("3", "refund", ARGS)]),
        result("3", "Error: closed"),
        result("2", CLOSED),
    ]
}

fn second_refund_is_stopped() -> Json {
    json!([[], [], ["open_order"]])
}

#[test]
fn every_format_gives_the_same_verdicts() {
    let item = |id, name| json!({"type": "function_call", "id": "x", "call_id": id, "name": name, "arguments": ARGS});
    let responses = json!({
        "input": [
            {"type": "mcp_call", "name": "get_order", "arguments": ARGS, "output": OPEN, "error": null},
            {"type": "reasoning"},
            item("2", "refund"),
            {"type": "function_call_output", "call_id": "2", "output": [{"type": "input_text", "text": CLOSED}]},
        ],
        "output": [item("3", "refund")],
    });
    let tool_use =
        |id, name| json!({"type": "tool_use", "id": id, "name": name, "input": {"id": "A"}});
    let tool_result = |id, text| json!({"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": text}]});
    let anthropic = json!({"messages": [
        {"role": "assistant", "content": [{"type": "thinking"}, tool_use("1", "get_order"), tool_use("2", "refund")]},
        {"role": "user", "content": [tool_result("2", CLOSED), tool_result("1", OPEN)]},
        {"role": "assistant", "content": [tool_use("3", "refund")]},
    ]});
    let call = |name| json!({"id": "", "name": name, "arguments": {"id": "A"}});
    let tau2 = json!({"simulations": [{"id": "s", "messages": [
        {"role": "assistant", "tool_calls": [call("get_order"), call("refund"), call("refund")]},
        {"role": "tool", "id": "", "content": OPEN, "error": false},
        {"role": "tool", "tool_messages": [{"id": "", "content": CLOSED, "error": false}]},
    ]}]});
    let tau1 = json!([{"task_id": 0, "traj": chat()}]);
    for trace in [json!(chat()), json!({"messages": chat()}), responses, anthropic, tau2, tau1] {
        assert_eq!(fired(&trace), second_refund_is_stopped(), "{trace}");
        assert_eq!(fired(&format!("{trace:#}")), second_refund_is_stopped(), "{trace}");
    }
}

#[test]
fn a_conversation_without_an_id_is_named_by_its_place() {
    let short = json!([calls(&[("1", "wait", "")])]);
    let named = json!({"id": 7, "messages": short});
    assert_eq!(column("session", &json!([named, short]), &[]), json!(["7", "trace#2"]));
    assert_eq!(column("session", &format!("{named}\n\n{short}"), &[]), json!(["7", "trace:3"]));
    assert_eq!(column("session", &lines(&chat()), &[]), json!(["trace", "trace", "trace"]));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}\r\n{}", lines(&chat()).replace('\n', "\r\n\r\n"));
    assert_eq!(fired(&saved), second_refund_is_stopped());
}

#[test]
fn json_lines_keep_their_order_across_batches_and_share_no_state() {
    let refund = [calls(&[("1", "refund", ARGS)]), result("1", CLOSED)];
    let trace: Vec<_> = (0..4200).map(|id| json!({"id": id, "messages": refund})).collect();
    let ran = run(lines(&trace), &["--json", "--state", "state.json"]).exits(0).json_lines();
    assert_eq!(ran.len(), trace.len());
    for (id, line) in ran.iter().enumerate() {
        assert_eq!(line["session"], id.to_string());
        assert_eq!(line["fired"], json!(["read_first"]));
    }
}

#[test]
fn an_unanswered_call_does_not_take_the_result_of_a_later_call_with_its_id() {
    let read = |args| calls(&[("1", "get_order", args)]);
    let trace = json!([
        read(r#"{"id": "B"}"#),
        read(ARGS),
        result("1", CLOSED),
        calls(&[("1", "refund", ARGS)])
    ]);
    assert_eq!(fired(&trace), json!([[], [], ["open_order"]]));
}

#[test]
fn only_a_not_found_error_changes_what_is_known() {
    for (error, expected) in [
        ("Error: No such order", json!(["open_order", "read_first"])),
        ("Error: timed out", json!(["read_first"])),
    ] {
        let trace = json!([
            calls(&[("1", "get_order", ARGS)]),
            result("1", error),
            calls(&[("2", "refund", ARGS)])
        ]);
        assert_eq!(column("fired", &trace, &["--state", "state.json"])[1], expected);
    }
}

#[test]
fn a_users_call_moves_state_but_is_neither_judged_nor_the_agents_read() {
    let trace = json!([
        {"role": "user", "tool_calls": [{"id": "1", "name": "get_order", "arguments": {"id": "A"}, "requestor": "user"}]},
        result("1", CLOSED),
        calls(&[("2", "refund", ARGS)]),
    ]);
    assert_eq!(fired(&trace), json!([["open_order", "read_first"]]));
    assert_eq!(column("index", &trace, &[]), json!([0]));
    assert_eq!(column("fired", &trace, &["--only", "read_first"]), json!([["read_first"]]));
    assert_eq!(column("fired", &trace, &["--without", "read_first"]), json!([["open_order"]]));
}

#[test]
fn malformed_arguments_are_an_evaluation_error() {
    let errors = column("errors", &json!([calls(&[("1", "refund", "{\"id\": ")])]), &[]);
    assert_eq!(errors[0][0]["gate"], "open_order");
    assert_eq!(errors[0][1]["gate"], "read_first");
}

#[test]
fn facts_that_were_lacking_are_reported() {
    run(json!([calls(&[("1", "refund", ARGS)])]).to_string(), &[])
        .exits(0)
        .prints("could not evaluate 1")
        .prints("1 with a warning only, 1 could not be evaluated.")
        .prints("neither the recording nor a snapshot has `order(\"A\")`")
        .prints("order: 1 time, first order(\"A\")");
}

#[test]
fn the_time_is_the_flags_or_else_the_recordings() {
    let at = |time: Json| json!({"timestamp": time, "messages": [calls(&[("1", "ring", "{}")])]});
    let trace = json!([at(json!("2020-01-01T09:00:00")), at(json!(1_577_901_600))]);
    assert_eq!(fired(&trace), json!([[], ["office_hours"]]));
    assert_eq!(column("fired", &trace, &["--now", "2019-01-01T00:00:00"]), json!([[], []]));
    run(at(Json::Null).to_string(), &[]).exits(0).complains("1 call had no recorded time");
    let timeless = json!([chat()]).to_string();
    assert_eq!(run(timeless, &["--without", "office_hours"]).exits(0).stderr, "");
    run(at(json!("noon")).to_string(), &[])
        .exits(1)
        .complains("trace:1: cannot read the time `noon`; give one with `--now`");
}

#[test]
fn the_report_says_which_time_it_used() {
    let at = |time: Json| json!({"timestamp": time, "messages": [calls(&[("1", "ring", "{}")])]});
    let (dated, undated) = (at(json!("2020-01-01T09:00:00")), at(Json::Null));
    run(dated.to_string(), &[]).prints("Time used: as recorded, 2020-01-01T09:00:00Z.");
    run(dated.to_string(), &["--now", "2019-01-01"]).prints("2019-01-01T00:00:00Z, from `--now`");
    run(undated.to_string(), &[]).prints("Time used: the present, because none is recorded.");
    run(json!([dated, undated]).to_string(), &[]).prints("Z, and the present where none is.");
}

#[test]
fn a_task_or_a_file_that_matches_nothing_gets_a_warning() {
    let trace = json!([{"task_id": 2, "traj": chat()}]).to_string();
    let ran = run(trace, &["--skip-tasks", "2,7"]).exits(0);
    assert_eq!(ran.stderr, "warning: `--skip-tasks`: no conversation has the task `7`\n");
    run(r#"[{"role": "user", "content": "Hello"}]"#, &[])
        .exits(0)
        .complains("`trace` has no tool calls by the agent");
}

#[test]
fn an_unknown_shape_gets_the_list_of_formats() {
    for trace in [r#"{"turns": []}"#, r#"[{"type": "new_call"}]"#, r#"{"messages": [{"a": 1}]}"#] {
        run(trace, &[]).exits(1).complains("the formats are OpenAI chat, OpenAI Responses");
    }
}

#[test]
fn people_see_each_gate_with_examples() {
    let trace = json!([{"task_id": 2, "traj": chat()}, {"task_id": "3", "traj": chat()}]);
    run(trace.to_string(), &["--skip-tasks", "2,7"])
        .exits(0)
        .prints("open_order judged 2 calls\n  stopped 1\n    refund {\"id\":\"A\"}\n")
        .prints("A is not open.\n      task 3, session trace#2, call 2\n")
        .prints("3 calls in 1 conversation: 1 stopped, 0 with a warning only, 0 could not be evaluated. Skipped 1");
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let good = json!({"messages": chat()});
    for (trace, complaint) in [
        (String::new(), "trace:1: the file is empty"),
        ("[]".to_owned(), "`trace` holds no conversations"),
        (format!("{good}\n\n{{\"messages\": [\n{good}"), "trace:3: invalid JSON: EOF"),
        (format!("[\n{good},\n{{\"turns\": []}}\n]"), "trace:3: this is not a conversation"),
        ("{\n\"simulations\": 1}".to_owned(), "trace:2: `simulations` is not a list"),
        (lines(&chat()) + r#"{"role": "bot", "tool_calls": [{}]}"#, "trace:7: unknown role `bot`"),
        (
            json!({"messages": [{"role": "assistant", "tool_calls": [{}]}]}).to_string(),
            "trace:1: in `messages`, message 1: a tool call has no `name`",
        ),
        (
            json!([{"role": "assistant", "content": [{"type": "new-call"}]}]).to_string(),
            "unknown type of block `new-call`",
        ),
        (
            format!("{good}\n{}", "x".repeat((64 << 20) + 1)),
            "trace:2: the line passes the limit of 64 MiB",
        ),
    ] {
        run(trace, &[]).exits(1).complains(complaint);
    }
    run(b"[\n\"\xff\"]", &[]).exits(1).complains("trace:2: the text is not UTF-8");
}

#[test]
fn the_public_recordings_are_read_whole() {
    let Some(data) = shared_data() else { return };
    let folder = Folder::new().with("gates.yaml", POLICY);
    for (file, total) in [
        ("airline/tau1/gpt-4o.json", "in 200 conversations"),
        ("retail/runs/gpt-4.1.json", "in 40 conversations"),
    ] {
        let path = data.join(file);
        folder.run(&["replay", "gates.yaml", path.to_str().unwrap()]).exits(0).prints(total);
    }
}

#[test]
fn a_repeated_key_is_never_read_as_its_last_value() {
    let policy = "{version: 1, gates: [{name: g, tools: pay, rules: [require: args.amount < 5]}]}";
    let repeated = r#"{"amount": 500, "amount": 1}"#;
    let replay = |arguments: &str| {
        let call =
            format!(r#"{{"id": "1", "function": {{"name": "pay", "arguments": {arguments}}}}}"#);
        let recording = format!(r#"[{{"role": "assistant", "tool_calls": [{call}]}}]"#);
        let folder = Folder::new().with("gates.yaml", policy).with("run.json", recording);
        folder.run(&["replay", "gates.yaml", "run.json", "--json"])
    };
    let by_the_model = replay(&json!(repeated).to_string()).prints("`amount` is repeated");
    assert_eq!(by_the_model.json_lines()[0]["verdict"], "reject");
    replay(repeated).exits(1).complains("`amount` is repeated");
}
