//! Codex's logs.

use forestall_traces::Conversation;
use serde_json::{Value as Json, json};

use super::{at, calls, fired, lines, read};
use crate::harness::Folder;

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
