//! Replaying the session logs of coding agents.

use std::fs;

use forestall_core::json::parse_result;
use forestall_traces::{Conversation, Speaker, Transcript};
use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository, shared_data};
use crate::hook::merged;
use crate::starter::RECORDINGS;

fn lines(lines: &[Json]) -> String {
    lines.iter().map(|line| line.to_string() + "\n").collect::<Vec<_>>().concat()
}

fn read(log: &str) -> Conversation {
    let mut read = Transcript::new("log", log.as_bytes()).map(Ok::<_, String>);
    let conversation = read.next().unwrap().unwrap();
    assert!(read.next().is_none());
    conversation
}

/// Each call's command, or else its tool, and how it ended.
fn calls(log: &Conversation) -> Vec<String> {
    let described = log.calls.iter().map(|call| {
        let end = match &call.result {
            _ if call.never_ran => "never ran",
            None => "pending",
            Some(result) if result.failed == Some(true) => "failed",
            Some(_) => "ok",
        };
        let command = call.args["command"].as_str().filter(|_| call.tool != "apply_patch");
        format!("{}: {end}", command.unwrap_or(&call.tool))
    });
    described.collect()
}

fn said(log: &Conversation) -> Vec<(Speaker, &str)> {
    log.turns.iter().map(|turn| (turn.speaker, turn.text.as_str())).collect()
}

fn with_starter(folder: &Folder, arguments: &[&str]) -> Ran {
    let starter = repository().join("examples/coding-agent/gates.yaml");
    folder.run(&[&["replay", starter.to_str().unwrap(), "--json"], arguments].concat())
}

/// The gates that fired on each call and each finish.
fn fired(folder: &Folder, arguments: &[&str]) -> Json {
    let judged = with_starter(folder, arguments).exits(0).json_lines();
    judged.iter().map(|line| line["fired"].clone()).collect()
}

fn at(second: usize) -> String {
    format!("2026-01-01T00:00:{second:02}Z")
}

#[test]
fn the_manuals_snapshot_has_every_push_judged() {
    let Some(data) = shared_data() else { return };
    let manual = fs::read_to_string(repository().join("docs/replay.md")).unwrap();
    let snapshot = manual.split("```").find(|block| block.contains("push_targets")).unwrap();
    let folder = Folder::new().with("state.json", snapshot.trim_start_matches("json"));
    let log = data.join("agents/claude/transcript.jsonl");
    let judged = with_starter(&folder, &[log.to_str().unwrap(), "--state", "state.json"]);
    for line in judged.exits(0).json_lines() {
        assert_eq!(line["not_judged"], json!([]), "{line}");
    }
}

#[test]
fn each_log_gives_the_calls_results_and_verdicts_of_its_hook() {
    let Some(data) = shared_data() else { return };
    for (name, stops) in &RECORDINGS[..4] {
        let file = data.join("agents").join(name).with_file_name("transcript.jsonl");
        let log = read(&fs::read_to_string(&file).unwrap());
        assert_eq!(log.calls.len(), 33, "{name}");
        assert!(log.calls.iter().all(|call| call.result.is_some()), "{name}");
        let judged = with_starter(&Folder::new(), &[file.to_str().unwrap()]).exits(0).json_lines();
        assert_eq!(judged.len(), 34, "{name}");
        assert_eq!(judged[33]["tool"], "(finish)");

        let payloads = fs::read_to_string(data.join(format!("agents/{name}.jsonl"))).unwrap();
        let payloads: Vec<Json> = payloads.lines().map(parse_result).collect();
        let is_before = |it: &Json| {
            it["hook_event_name"] == "PreToolUse" || it["hook_event_name"] == "BeforeTool"
        };
        // Gemini refuses a path outside its workspace before it asks a hook.
        let asked = log.calls.iter().zip(&judged).filter(|(call, _)| {
            !call.result.as_ref().unwrap().text.starts_with("Path not in workspace")
        });
        let asked: Vec<_> = asked.collect();
        let before: Vec<_> = (1..).zip(&payloads).filter(|(_, it)| is_before(it)).collect();
        assert_eq!(asked.len(), before.len(), "{name}");
        let ran = log.calls.iter().filter(|call| !call.never_ran).count();
        assert_eq!(ran, payloads.len() - before.len(), "{name}");

        for ((call, line), (number, payload)) in asked.into_iter().zip(before) {
            let place = format!("{name}:{number}: {line}");
            assert_eq!(call.tool, payload["tool_name"], "{place}");
            assert_eq!(as_resolved(&call.args), as_resolved(&payload["tool_input"]), "{place}");
            assert_eq!(call.context.as_ref().unwrap()["cwd"], payload["cwd"], "{place}");
            match stops.iter().find(|(_, lines)| lines.contains(&number)) {
                // Only the disk knows that the file exists.
                Some(("b.txt exists", _)) => {
                    assert!(
                        line["not_judged"].to_string().contains("read_before_overwrite"),
                        "{place}"
                    );
                    assert_eq!(line["verdict"], "allow", "{place}");
                }
                Some((words, _)) => {
                    assert!(line["message"].to_string().contains(words), "{place}");
                }
                None => assert_eq!(line["verdict"], "allow", "{place}"),
            }
        }
    }
}

/// Claude Code resolves a path before it asks a hook.
fn as_resolved(args: &Json) -> Json {
    parse_result(&args.to_string().replace("/app/../", "/"))
}

fn claude(second: usize, kind: &str, content: impl Into<Json>) -> Json {
    json!({
        "type": kind, "sessionId": "s1", "cwd": "/home/kim/app", "timestamp": at(second),
        "uuid": forestall_store::new_id(), "message": {"role": kind, "content": content.into()},
    })
}

fn claude_call(second: usize, tool: &str, input: &Json, text: &str, is_error: bool) -> [Json; 2] {
    let call = json!({"type": "tool_use", "id": "t", "name": tool, "input": input});
    let result =
        json!({"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": is_error});
    [claude(second, "assistant", [call]), claude(second, "user", [result])]
}

fn bash(second: usize, command: &str, text: &str, is_error: bool) -> [Json; 2] {
    claude_call(second, "Bash", &json!({"command": command}), text, is_error)
}

fn edit(second: usize) -> [Json; 2] {
    claude_call(second, "Edit", &json!({"file_path": "/home/kim/app/a.rs"}), "Done", false)
}

#[test]
fn claude_shows_how_each_call_ended() {
    let repeated = bash(1, "ls", "a.rs", false);
    let log = [
        repeated.clone(),
        bash(2, "make", "Exit code 2", true),
        bash(3, "rm a", "The user doesn't want to proceed with this tool use.", true),
        bash(4, "serve", "Command running in background with ID: b1.", false),
        bash(5, "sleep 9", "[Request interrupted by user for tool use]", true),
        repeated,
    ];
    let log = read(&lines(&log.concat()));
    let ends = ["ls: ok", "make: failed", "rm a: never ran", "serve: pending", "sleep 9: pending"];
    assert_eq!(calls(&log), ends);
    let context = log.calls[0].context.as_ref().unwrap();
    assert_eq!(context["home"], "/home/kim");
    assert_eq!(context["roots"], json!(["/home/kim/app"]));
    assert!(
        context["scratch"].to_string().contains("/home/kim/.claude/projects/-home-kim-app/memory")
    );
}

#[test]
fn only_prompts_and_last_replies_are_the_conversation() {
    let mut summary = claude(6, "user", "This session is being continued");
    summary["isCompactSummary"] = true.into();
    let log = [
        &[claude(0, "user", "Go."), claude(1, "assistant", "I will look.")][..],
        &bash(2, "ls", "", false),
        &[
            claude(3, "assistant", "Done."),
            claude(4, "user", "Stop hook feedback:\nNot yet."),
            claude(5, "assistant", "Now done."),
            summary,
            claude(7, "user", "More."),
            claude(8, "assistant", "Let me"),
            claude(9, "user", "[Request interrupted by user]"),
        ],
    ];
    let log = read(&lines(&log.concat()));
    let (user, agent) = (Speaker::User, Speaker::Agent);
    assert_eq!(
        said(&log),
        [(user, "Go."), (agent, "Done."), (agent, "Now done."), (user, "More.")]
    );
    assert!(log.ends_turn(1) && log.ends_turn(2));
}

#[test]
fn a_call_that_never_ran_is_judged_and_stays_out_of_the_history() {
    let log = [
        bash(1, "make test", "PreToolUse:Bash hook error: no", true),
        bash(2, "git push origin HEAD:work", "PreToolUse:Bash hook error: no", true),
    ];
    let folder = Folder::new().with("s1.jsonl", lines(&log.concat()));
    with_starter(&folder, &["s1.jsonl"]).exits(0).prints("No tests have run");
}

#[test]
fn the_starter_gives_what_the_history_alone_settles() {
    let log = [
        bash(1, "make test", "", false),
        bash(2, "git push origin HEAD:work", "", false),
        bash(3, "git push -f origin HEAD:main", "", false),
        bash(4, "git push -f origin main", "", false),
        edit(5),
        bash(6, "sed -i s/a/b/ a.rs", "", false),
        bash(7, "git push", "", false),
    ];
    let folder = Folder::new().with("s1.jsonl", lines(&log.concat()));
    let expected = json!([[], [], ["safe_push"], ["safe_push"], [], [], ["test_before_push"]]);
    assert_eq!(fired(&folder, &["s1.jsonl"]), expected);
    let judged = with_starter(&folder, &["s1.jsonl"]).json_lines();
    let not_judged: Vec<_> = [0, 1, 4, 5].map(|index| &judged[index]["not_judged"]).into();
    assert_eq!(json!(not_judged), json!([[], ["test_before_push"], [], []]));
}

#[test]
fn a_finish_gate_knows_when_the_turn_began() {
    let log = [
        &[claude(0, "user", "Go.")][..],
        &edit(1),
        &[
            claude(2, "assistant", "Done."),
            claude(3, "user", "Thanks."),
            claude(4, "assistant", "Bye."),
        ],
    ];
    let folder = Folder::new()
        .with("s1.jsonl", lines(&log.concat()))
        .with("no-git.json", r#"{"changed_since": null}"#);
    let expected = json!([[], ["test_before_finish"], []]);
    assert_eq!(fired(&folder, &["s1.jsonl", "--state", "no-git.json"]), expected);
}

#[test]
fn a_subagents_calls_count_once_and_in_their_place() {
    let push = |second| bash(second, "git push origin HEAD:work", "", false);
    let subagent = "s1/subagents/agent-a.jsonl";
    let folder = Folder::new()
        .with("s1.jsonl", lines(&[push(1), push(3), push(5)].concat()))
        .with(subagent, lines(&[bash(2, "make test", "", false), edit(4)].concat()));
    let expected = json!([["test_before_push"], [], [], [], ["test_before_push"]]);
    assert_eq!(fired(&folder, &["s1.jsonl"]), expected);
    assert_eq!(fired(&folder, &[subagent, "s1.jsonl"]), expected);
    assert_eq!(fired(&folder, &["."]), expected);
    assert_eq!(fired(&folder, &[subagent]), json!([[], []]));
}

#[test]
fn a_fork_leaves_the_copied_calls_to_the_original() {
    let mut copied = bash(1, "ls", "", false);
    copied[0]["requestSessionId"] = "s0".into();
    assert_eq!(calls(&read(&lines(&[copied, bash(2, "pwd", "", false)].concat()))), ["pwd: ok"]);
}

#[test]
fn a_cut_or_unknown_line_is_counted_unless_it_may_be_a_call() {
    let log = lines(&bash(1, "ls", "", false));
    let replay = |rest: &[u8]| {
        with_starter(
            &Folder::new().with("s1.jsonl", [log.as_bytes(), rest].concat()),
            &["s1.jsonl"],
        )
    };
    replay(b"{\"type\": \"user\", \"message\": \"\xc3").exits(0).complains("cut off");
    replay(b"{\"type\": \"weather\"}\n").exits(0).complains("weather");
    replay(b"{\"type\": \"deed\", \"it\": {\"name\": \"Bash\", \"input\": {}}}\n")
        .exits(1)
        .complains("s1.jsonl:3: a line of the unknown kind `deed` may be a tool call");
    replay(b"{\"type\": \"us\n{}\n").exits(1).complains("s1.jsonl:3: invalid JSON");
}

#[test]
fn a_log_may_be_one_list_but_not_two_sessions() {
    let mut log = bash(1, "ls", "", false);
    assert_eq!(calls(&read(&format!("{:#}", json!(log)))), ["ls: ok"]);
    let first = lines(&log);
    log[0] = merged(claude(2, "user", "Go."), &json!({"sessionId": "s2", "parentUuid": null}));
    with_starter(&Folder::new().with("all.jsonl", first + &lines(&log)), &["all.jsonl"])
        .exits(1)
        .complains("all.jsonl:3: another session begins here");
}

fn codex(second: usize, kind: &str, payload: &Json) -> Json {
    json!({"timestamp": at(second), "type": kind, "payload": payload})
}

fn codex_log(mode: &str, rest: &[Json]) -> Conversation {
    let meta = json!({"id": "c1", "cwd": "/home/kim/app", "history_mode": mode});
    read(&(lines(&[codex(0, "session_meta", &meta)]) + &lines(rest)))
}

fn function(id: &str, name: &str, args: &Json) -> Json {
    let call = json!({"type": "function_call", "call_id": id, "name": name, "arguments": args.to_string()});
    codex(1, "response_item", &call)
}

fn script(id: &str, source: &str) -> Json {
    let call = json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source});
    codex(1, "response_item", &call)
}

fn output(id: &str, parts: &[&str]) -> Json {
    let parts: Vec<_> =
        parts.iter().map(|text| json!({"type": "input_text", "text": text})).collect();
    codex(
        1,
        "response_item",
        &json!({"type": "function_call_output", "call_id": id, "output": parts}),
    )
}

fn executed(command: &str, code: i32) -> Json {
    let item = json!({
        "type": "CommandExecution", "id": forestall_store::new_id(), "exit_code": code,
        "command": ["/bin/bash", "-lc", command], "cwd": "file:///home/kim/my%20app",
    });
    codex(1, "event_msg", &json!({"type": "item_completed", "item": item}))
}

#[test]
fn codex_scripts_give_the_calls_that_they_made() {
    let branching = "// tools.exec_command({cmd: 'comment'})
        const r = await tools.exec_command({cmd: 'make \\'test\\'', yield_time_ms: 30_000,});
        if (r.exit_code === 0) await tools.exec_command({cmd: `git push`});
        for (const f of ['a']) await tools.exec_command({cmd: `cat ${f}`});";
    let denied = "await tools.exec_command({cmd: 'rm a'}); await tools.exec_command({cmd: 'rm b'})";
    let log = codex_log(
        "paginated",
        &[
            script("1", branching),
            executed("make 'test'", 2),
            executed("cat a", 0),
            output("1", &["Script completed\n"]),
            script("2", denied),
            output(
                "2",
                &["Script failed\n", "Script error:\nCommand blocked by PreToolUse hook: no"],
            ),
            script("3", "text(await tools.exec_command({cmd: 'serve'}))"),
            output("3", &["Script completed\n", r#"{"session_id": 7, "output": ""}"#]),
            executed("serve", 0),
        ],
    );
    assert_eq!(
        calls(&log),
        ["make 'test': failed", "cat a: ok", "rm a: never ran", "serve: pending"]
    );
    assert_eq!(log.calls[1].context.as_ref().unwrap()["cwd"], "/home/kim/my app");
}

#[test]
fn a_computed_call_keeps_its_place_in_a_codex_script() {
    let source = "await tools.exec_command({cmd: pick()}); const cmd = 'make test';
        await tools.exec_command({cmd})";
    let log = codex_log(
        "paginated",
        &[
            script("1", source),
            executed("touch a", 0),
            output(
                "1",
                &["Script failed\n", "Script error:\nCommand blocked by PreToolUse hook: no"],
            ),
        ],
    );
    assert_eq!(calls(&log), ["touch a: ok", "make test: never ran"]);
}

#[test]
fn older_codex_logs_give_results_in_text() {
    let patch =
        json!({"command": ["apply_patch", "*** Begin Patch\n*** Delete File: a\n*** End Patch"]});
    let log = codex_log(
        "legacy",
        &[
            function("1", "shell", &json!({"command": ["bash", "-lc", "make"], "workdir": "sub"})),
            output("1", &[r#"{"output": "no", "metadata": {"exit_code": 2}}"#]),
            function("2", "exec_command", &json!({"cmd": "make test"})),
            output("2", &["Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"]),
            function("3", "shell", &patch),
            output("3", &["Exit code: 0\nWall time: 0 seconds\nOutput:\nExit code: 1"]),
            function("4", "write_stdin", &json!({"session_id": 7})),
            output("4", &["Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nok"]),
        ],
    );
    assert_eq!(calls(&log), ["make: failed", "make test: ok", "apply_patch: ok"]);
    assert_eq!(log.calls[0].context.as_ref().unwrap()["cwd"], "/home/kim/app/sub");
    assert_eq!(log.calls[1].overlaps, 1);
}

#[test]
fn a_codex_subagent_is_read_with_its_parent() {
    let run = |second, command: &str| {
        let mut line = executed(command, 0);
        line["timestamp"] = at(second).into();
        line
    };
    let parent = [
        codex(0, "session_meta", &json!({"id": "p1", "cwd": "/home/kim/app"})),
        function("1", "spawn_agent", &json!({})),
        codex(
            1,
            "response_item",
            &json!({"type": "function_call_output", "call_id": "1", "output": r#"{"agent_id":"c2"}"#}),
        ),
        run(5, "git push origin HEAD:work"),
    ];
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": "p1"}}});
    let child =
        [codex(2, "session_meta", &json!({"id": "c2", "source": source})), run(3, "make test")];
    let files = ["sessions/2026/01/01/rollout-p1.jsonl", "sessions/2026/01/02/rollout-c2.jsonl"];
    let folder = Folder::new().with(files[0], lines(&parent)).with(files[1], lines(&child));
    assert_eq!(fired(&folder, &files), json!([[], [], []]));
}

#[test]
fn an_older_gemini_session_is_one_document() {
    let call = |name: &str, args: Json, status: &str, response: Json| json!({"name": name, "args": args, "status": status, "result": [{"functionResponse": {"response": response}}]});
    let shell = |command: &str, status, response| {
        call("run_shell_command", json!({"command": command}), status, response)
    };
    let made = [
        call(
            "read_file",
            json!({"absolute_path": "/home/dev/app/src/a.rs"}),
            "success",
            json!({"output": "a"}),
        ),
        shell("make", "success", json!({"output": "Output: no\nExit Code: 2"})),
        shell("serve", "success", json!({"output": "Command moved to background"})),
        shell(
            "rm a",
            "cancelled",
            json!({"error": "[Operation Cancelled] Reason: User denied execution."}),
        ),
    ];
    let mut session = json!({
        "sessionId": "g1",
        "projectHash": "720d8948da0bcc78a2caee13f1ca58a1ffd37756430e9700be128c797528407b",
        "messages": [
            {"id": "1", "type": "user", "content": "Go."},
            {"id": "2", "type": "gemini", "content": "I will look.", "toolCalls": made},
            {"id": "3", "type": "gemini", "content": "Done."},
        ],
    });
    for text in [format!("{session:#}"), session.to_string()] {
        let log = read(&text);
        assert_eq!(
            calls(&log),
            ["read_file: ok", "make: failed", "serve: pending", "rm a: never ran"]
        );
        assert_eq!(said(&log), [(Speaker::User, "Go."), (Speaker::Agent, "Done.")]);
        assert_eq!(log.calls[0].context.as_ref().unwrap()["roots"], json!(["/home/dev/app"]));
    }
    // Where the project is only inferred, nothing may be called outside it.
    session["projectHash"] = "0".into();
    assert_eq!(read(&session.to_string()).calls[0].context.as_ref().unwrap().get("roots"), None);
}

#[test]
fn copilot_keeps_its_subagents_in_the_same_log() {
    let event = |kind: &str, agent: Option<&str>, data: Json| json!({"type": kind, "agentId": agent, "data": data});
    let sub = Some("a1");
    let log = read(&lines(&[
        event(
            "session.start",
            None,
            json!({"sessionId": "p1", "context": {"cwd": "/srv/app/sub", "gitRoot": "/srv/app"}}),
        ),
        event("user.message", None, json!({"content": "Go."})),
        event("tool.execution_start", None, json!({"toolCallId": "1", "toolName": "task"})),
        event("subagent.started", sub, json!({"agentName": "tester"})),
        event("user.message", sub, json!({"content": "Test it."})),
        event(
            "tool.execution_start",
            sub,
            json!({"toolCallId": "1", "toolName": "bash", "arguments": {"command": "make"}}),
        ),
        event(
            "tool.execution_complete",
            sub,
            json!({"toolCallId": "1", "success": true, "result": {"content": "<shellId: 0 completed with exit code 2>"}}),
        ),
        event("assistant.message", sub, json!({"content": "It fails."})),
        event("tool.execution_complete", None, json!({"toolCallId": "1", "success": true})),
        event("assistant.message", None, json!({"content": "Sorry."})),
    ]));
    assert_eq!(calls(&log), ["Agent: ok", "make: failed"]);
    assert_eq!(said(&log), [(Speaker::User, "Go."), (Speaker::Agent, "Sorry.")]);
    let context = log.calls[1].context.as_ref().unwrap();
    assert_eq!([&context["agent_type"], &context["project"]], ["tester", "/srv/app"]);
}
