//! `forestall hook`, given the payloads that each agent documents.

use std::fs;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository};

pub(crate) const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "copilot", "cursor"];
pub(crate) const POLICY: &str = "
version: 1
gates:
  - name: read_first
    tools: write
    rules:
      - require: \"called('read', {'path': args.path})\"
        message: Read it first.
";

pub(crate) fn folder(policy: &str) -> Folder {
    Folder::new().with("gates.yaml", policy)
}

pub(crate) fn merged(mut payload: Json, more: &Json) -> Json {
    payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    payload
}

pub(crate) fn before(agent: &str, id: &str, tool: &str, args: &Json) -> Json {
    let claude = json!({"session_id": "s", "transcript_path": null, "hook_event_name": "PreToolUse", "tool_use_id": id});
    let envelope = match agent {
        "claude" => claude,
        "codex" => merged(claude, &json!({"turn_id": "t", "model": "m"})),
        "gemini" => {
            json!({"session_id": "s", "hook_event_name": "BeforeTool", "timestamp": "2026-01-05T12:00:00Z"})
        }
        "copilot" => {
            json!({"session_id": "s", "hook_event_name": "PreToolUse", "timestamp": "2026-01-05T12:00:00Z"})
        }
        _ => {
            json!({"conversation_id": "s", "generation_id": "g", "hook_event_name": "preToolUse", "tool_use_id": id})
        }
    };
    merged(envelope, &json!({"tool_name": tool, "tool_input": args}))
}

pub(crate) fn after(agent: &str, before: Json, ok: bool) -> Json {
    let more = match (agent, ok) {
        ("claude" | "codex", true) => {
            json!({"hook_event_name": "PostToolUse", "tool_response": "done"})
        }
        ("copilot", true) => {
            let result = json!({"result_type": "success", "text_result_for_llm": "done"});
            json!({"hook_event_name": "PostToolUse", "tool_result": result})
        }
        ("claude" | "copilot", false) => {
            json!({"hook_event_name": "PostToolUseFailure", "error": "no"})
        }
        ("codex", false) => {
            json!({"hook_event_name": "PostToolUse", "tool_response": "Exit code: 1\nno"})
        }
        ("gemini", _) => {
            let error = (!ok).then(|| json!({"message": "no"}));
            json!({"hook_event_name": "AfterTool", "tool_response": {"llmContent": "", "error": error}})
        }
        (_, true) => json!({"hook_event_name": "postToolUse", "tool_output": "{\"exitCode\":0}"}),
        (_, false) => {
            json!({"hook_event_name": "postToolUseFailure", "error_message": "no", "failure_type": "error"})
        }
    };
    merged(before, &more)
}

pub(crate) fn denial(agent: &str, reason: &str) -> Json {
    match agent {
        "gemini" => json!({"decision": "deny", "reason": reason}),
        "cursor" => json!({"permission": "deny", "agent_message": reason, "user_message": reason}),
        _ => json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
        }}),
    }
}

fn send(folder: &Folder, payload: &impl ToString) -> Ran {
    folder.pipe(&["hook", "gates.yaml"], payload.to_string())
}

#[track_caller]
pub(crate) fn answer(folder: &Folder, payload: &Json) -> Json {
    send(folder, payload).exits(0).json_lines().remove(0)
}

fn write(id: &str) -> Json {
    before("claude", id, "write", &json!({"path": id}))
}

#[test]
fn each_agent_is_denied_in_its_own_words_until_a_read_succeeds() {
    for agent in AGENTS {
        let (folder, args) = (folder(POLICY), json!({"path": "a"}));
        for (id, ok) in [("1", false), ("2", true)] {
            let read = before(agent, id, "read", &args);
            assert_eq!(answer(&folder, &read), json!({}), "{agent}");
            assert_eq!(answer(&folder, &after(agent, read, ok)), json!({}), "{agent}");
            let expected = if ok { json!({}) } else { denial(agent, "Read it first.") };
            let write = before(agent, &format!("w{id}"), "write", &args);
            assert_eq!(answer(&folder, &write), expected, "{agent}");
        }
    }
}

#[test]
fn rejections_count_whatever_the_arguments_but_only_in_a_row_and_once_each() {
    let folder = folder(POLICY);
    let escalates = |id| send(&folder, &write(id)).prints("deny").stdout.contains("Stop retrying");
    assert_eq!(["a", "a", "b", "c"].map(escalates), [false, false, false, true]);
    let read = before("claude", "r", "read", &json!({"path": "d"}));
    answer(&folder, &read);
    answer(&folder, &after("claude", read, true));
    assert_eq!(answer(&folder, &write("d")), json!({}));
    assert!(!escalates("e"));
    send(&folder, &before("claude", "d", "write", &json!({"path": "reused id"}))).prints("deny");
}

#[test]
fn a_result_with_no_id_goes_to_the_oldest_call_like_it() {
    let rule = "history.map(h, h.pending) == [true, false, true]";
    let policy = POLICY.replace("called('read', {'path': args.path})", rule) + "redact: [token]";
    let folder = folder(&policy);
    let read = |path| before("gemini", "", "read", &json!({"path": path, "token": "secret"}));
    for payload in [read("a"), read("b"), read("b"), after("gemini", read("b"), true)] {
        answer(&folder, &payload);
    }
    assert_eq!(answer(&folder, &before("gemini", "", "write", &json!({}))), json!({}));
}

#[test]
fn the_last_policy_that_loaded_stays_in_force() {
    let folder = folder(POLICY);
    let file = folder.path().join("gates.yaml");
    let denial = send(&folder, &write("a")).exits(0).prints("deny").stdout;
    let read = before("claude", "r", "read", &json!({"path": "b"}));
    for edit in [Some("version: 1\ngaets: []"), Some("gates: [unclosed"), Some(""), None] {
        edit.map_or_else(|| std::fs::remove_file(&file), |text| std::fs::write(&file, text))
            .unwrap();
        assert_eq!(send(&folder, &write("a")).complains("did not load").stdout, denial);
        let reply = answer(&folder, &read);
        assert_eq!(reply.as_object().unwrap().keys().collect::<Vec<_>>(), ["systemMessage"]);
    }
    std::fs::write(&file, "version: 1").unwrap();
    assert_eq!(answer(&folder, &write("z")), json!({}));
}

#[test]
fn installing_counts_as_loading() {
    let folder = folder(POLICY);
    folder.run(&["hook", "gates.yaml", "--install", "claude"]).exits(0);
    let folder = folder.with("gates.yaml", "gates: [unclosed");
    let denied = send(&folder, &write("a")).prints("deny").complains("did not load");
    assert!(!denied.stdout.contains("could not check"), "{denied:?}");
}

#[test]
fn a_broken_setup_says_so_and_follows_on_error() {
    send(&Folder::new(), &write("a")).exits(0).prints("deny").complains("cannot read `gates.yaml`");
    for flaw in ["gaets: []", "gates: [unclosed"] {
        let closed = folder(&format!("version: 1\n{flaw}"));
        send(&closed, &write("a")).exits(0).prints("deny").prints("Tell the user");
        let open = folder(&format!("\u{feff}on_error: allow\r\nversion: 1\r\n{flaw}"));
        let open = answer(&open, &write("a"));
        assert_eq!(open.as_object().unwrap().keys().collect::<Vec<_>>(), ["systemMessage"]);
    }
    for unreadable in ["", "{", "[]", r#"{"tool_name": "write", "tool_input": {"pa"#] {
        folder(POLICY).pipe(&["hook", "gates.yaml"], unreadable).exits(2).complains("payload");
    }
    for (on_error, reply, code) in [("allow", "systemMessage", 0), ("reject", "deny", 2)] {
        let folder =
            folder(&format!("{POLICY}on_error: {on_error}")).with("bad.db", "not a database");
        let arguments = ["hook", "gates.yaml", "--store", "bad.db"];
        folder
            .pipe(&arguments, write("a").to_string())
            .exits(0)
            .prints(reply)
            .complains("`bad.db` failed");
        send(&folder, &"{").exits(code).complains("the payload is not a JSON object");
    }
    folder(POLICY)
        .run(&["hook", "gates.yaml", "--agent", "vim"])
        .exits(1)
        .complains("the agents are");
}

#[test]
fn a_payload_past_a_limit_follows_on_limit() {
    let (strict, lax) = (folder(POLICY), folder(&format!("{POLICY}on_limit: allow")));
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    let huge = format!("\"{}\"", "x".repeat(16 << 20));
    for (value, why) in [(&*deep, "127 levels"), (&huge, "16 MiB"), ("1,\"path\":2", "is repeated")]
    {
        let payload = before("claude", "1", "write", &json!({"path": "@"}))
            .to_string()
            .replace("\"@\"", value);
        send(&strict, &payload).exits(0).prints("deny").complains(why);
        assert!(!send(&lax, &payload).exits(0).complains(why).stdout.contains("deny"));
    }
}

fn with_repeated_key(payload: &Json) -> String {
    payload.to_string().replace("\"path\":", "\"path\":0,\"path\":")
}

#[test]
fn a_gates_when_does_not_excuse_arguments_that_cannot_be_read() {
    for when in ["args.path != ''", "args != null"] {
        let policy = POLICY.replace("tools: write", &format!("tools: write\n    when: {when}"));
        let payload = with_repeated_key(&write("a"));
        send(&folder(&policy), &payload).prints("deny").prints("is repeated");
        for lax in ["mode: warn", "on_limit: allow"] {
            let ran = send(&folder(&format!("{policy}{lax}")), &payload).complains("is repeated");
            assert!(!ran.stdout.contains("deny"), "{lax}");
        }
        let strict_gate = policy.replace("tools: write", "tools: write\n    on_limit: reject");
        send(&folder(&format!("{strict_gate}on_limit: allow")), &payload).prints("deny");
    }
}

#[test]
fn a_payload_that_cannot_be_read_is_logged_and_counted() {
    let folder = folder(POLICY);
    for _ in 0..3 {
        send(&folder, &with_repeated_key(&write("a"))).prints("deny");
    }
    let log = folder.run(&["log", "--json"]).exits(0).json_lines();
    let seen: Vec<_> = log.iter().map(|one| json!([one["tool"], one["verdict"]])).collect();
    let verdicts = ["reject", "reject", "escalate"].map(|verdict| json!(["write", verdict]));
    assert_eq!(seen, verdicts);
    assert!(log.iter().all(|one| one["errors"][0]["gate"] == one["gate"]));
    folder.run(&["explain", "1"]).exits(0).prints("the key `path` is repeated");
}

#[test]
fn a_call_that_goes_ahead_unread_stays_out_of_the_history() {
    let folder = folder(&POLICY.replace("called('read', {'path': args.path})", "history == []"));
    let read = before("claude", "r", "read", &json!({"path": "a"}));
    send(&folder, &with_repeated_key(&read)).complains("is repeated");
    assert_eq!(answer(&folder, &write("a")), json!({}));
}

#[test]
fn a_result_that_cannot_be_read_is_reported() {
    let whole = after("claude", write("a"), true).to_string();
    send(&folder(POLICY), &whole.trim_end_matches('}'))
        .exits(0)
        .prints("a result is missing from the history: the payload is not a JSON object");
}

#[test]
fn a_subagent_is_sent_back_until_the_cap() {
    let registry = fs::read(repository().join("examples/pipeline/registry.yaml")).unwrap();
    let folder = folder("version: 1\nstatus: {registry: {file: r.yaml}}").with("r.yaml", registry);
    let stop = |message: &str| {
        json!({"session_id": "s", "hook_event_name": "SubagentStop", "stop_hook_active": true,
               "agent_type": "analyst", "last_assistant_message": message})
    };
    assert_eq!(
        answer(&folder, &stop("Done.\n```json\n{\"status\": \"ANALYSIS_COMPLETE\"}\n```")),
        json!({})
    );
    send(&folder, &stop("All done.")).prints("emitted no status");
    let anothers = stop(r#"{"status": "REVIEW_PASSED"}"#);
    let blocks = [(); 4].map(|()| answer(&folder, &anothers)["decision"] == "block");
    assert_eq!(blocks, [true, true, false, false]);
    let uncounted = folder.pipe(&["hook", "gates.yaml", "--store", "r.yaml"], anothers.to_string());
    assert_eq!(uncounted.exits(0).json_lines()[0].get("decision"), None);
}

#[test]
fn two_policies_on_one_store_each_count_a_call_once() {
    let rule = "{require: size(history) < 2, message: 'Seen ${size(history)}.'}";
    let policy = format!("{{version: 1, gates: [{{name: g, tools: write, rules: [{rule}]}}]}}");
    for agent in AGENTS {
        let folder = folder(&policy).with("more.yaml", &policy);
        let both = |payload: &Json| {
            ["gates.yaml", "more.yaml"]
                .map(|file| folder.pipe(&["hook", file], payload.to_string()))
        };
        for id in ["1", "2"] {
            let call = before(agent, id, "write", &json!({}));
            let answers = [both(&call), both(&after(agent, call, true))];
            assert!(answers.as_flattened().iter().all(|ran| ran.stdout == "{}\n"));
        }
        for ran in both(&before(agent, "3", "write", &json!({}))) {
            ran.prints("Seen 2.");
        }
    }
}

#[test]
fn two_policies_with_one_lock_key_share_it_for_one_call() {
    let gate = "{name: g, tools: write, lock: args.path, rules: [require: true]}";
    let policy = format!("{{version: 1, lock_timeout: 1h, gates: [{gate}]}}");
    for agent in AGENTS {
        let folder = folder(&policy).with("more.yaml", &policy);
        for id in ["1", "2"] {
            let call = before(agent, id, "write", &json!({"path": "a"}));
            for payload in [call.clone(), after(agent, call, true)] {
                for file in ["gates.yaml", "more.yaml"] {
                    assert_eq!(folder.pipe(&["hook", file], payload.to_string()).stdout, "{}\n");
                }
            }
        }
    }
}

#[test]
fn an_event_that_is_not_handled_is_named() {
    for folder in [folder(POLICY), Folder::new()] {
        let misspelt = merged(write("a"), &json!({"hook_event_name": "PreToolUze"}));
        assert_eq!(answer(&folder, &misspelt), json!({}));
        send(&folder, &misspelt)
            .complains("the event `PreToolUze` is not handled")
            .complains("did you mean `PreToolUse`?");
    }
}

#[test]
fn an_mcp_result_is_read_and_redacted_as_the_proxy_would() {
    let text = r#"{"ssn": "555-55-5555", "flags": 0}"#;
    let blocks = json!([{"type": "text", "text": text}]);
    for response in [json!({"content": blocks}), blocks, json!(text)] {
        let rule = "called('mcp__c__get', {}, {'flags': 0})";
        let policy = POLICY.replace("called('read', {'path': args.path})", rule);
        let folder = folder(&format!("{policy}redact: ssn"));
        let read = before("claude", "r", "mcp__c__get", &json!({}));
        answer(&folder, &read);
        answer(&folder, &merged(after("claude", read, true), &json!({"tool_response": response})));
        assert_eq!(answer(&folder, &write("a")), json!({}));
        let case = folder.run(&["explain", "1", "--case"]).prints("flags");
        assert!(!case.stdout.contains("555-55"));
    }
}

#[test]
fn a_policy_in_another_encoding_still_fails_closed() {
    let folder = Folder::new();
    fs::write(folder.path().join("gates.yaml"), b"version: 1\n# caf\xe9\non_error: reject\n")
        .unwrap();
    send(&folder, &write("a")).prints("deny").complains("UTF-8");
}

#[test]
fn twenty_hooks_that_race_keep_to_a_budget() {
    let folder = folder(crate::totals::BUDGET);
    let refund = |id: String| {
        let call = before("claude", &id, "refund", &json!({"to": "ann", "amount": 10}));
        merged(call, &json!({"session_id": id}))
    };
    let is_allowed = |call: &Json| answer(&folder, call) == json!({});
    let passed: Vec<_> = std::thread::scope(|scope| {
        let agents: Vec<_> = (0..20)
            .map(|agent| {
                let calls = (0..10).map(move |turn| refund(format!("{agent}-{turn}")));
                scope.spawn(move || calls.filter(is_allowed).collect::<Vec<_>>())
            })
            .collect();
        agents.into_iter().flat_map(|agent| agent.join().unwrap()).collect()
    });
    assert_eq!(passed.len(), 50);
    answer(&folder, &after("claude", passed[0].clone(), false));
    let interrupted = after("claude", passed[1].clone(), false);
    answer(&folder, &merged(interrupted, &json!({"is_interrupt": true})));
    assert_eq!(["a", "b"].map(|id| is_allowed(&refund(id.to_owned()))), [true, false]);
}

#[test]
fn the_starter_lets_a_push_through_after_any_number_of_commands() {
    let starter = repository().join("examples/coding-agent/gates.yaml");
    let policy = forestall_core::Policy::load(starter).unwrap();
    let mut session = forestall_core::Session::new("s");
    let context =
        json!({"cwd": "/a", "project": "/a", "home": "/", "protected": [], "has_exit_codes": true});
    let state = json!({"branch": "work", "push_targets": {}, "changed_since": [], "roots": {}, "earlier_cwd": null});
    let call = |command: &str| {
        let now = forestall_core::Timestamp::UNIX_EPOCH;
        forestall_core::Call::new("Bash", json!({"command": command}), now)
            .with_context(context.clone())
    };
    for command in std::iter::repeat_n("ls -la src", 100_000).chain(["cargo test"]) {
        let entry = session.begin(call(command));
        session.finish(entry, forestall_core::record::ToolResult::new("fine".into(), true));
    }
    let decision =
        session.decide(&policy, &call("git push"), &forestall_core::Facts::new().snapshot(&state));
    assert!(decision.verdict.proceeds() && decision.errors.is_empty(), "{decision:?}");
}
