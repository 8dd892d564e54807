//! Where the agents differ: how a shell command ends, and whose status a subagent's is.

use serde_json::{Value as Json, json};

use crate::harness::Folder;
use crate::hook::{after, answer, before, denial, folder, merged};

const ENDINGS: &str = "
version: 1
gates:
  - name: show
    tools: show
    rules:
      - require: 'false'
        message: \"${context.agent} ${history.map(h, h.pending ? 'pending' : h.ok ? 'ok' : 'failed').join(' ')}\"
";

/// Asserts how the history has a shell command whose result the agent reports with these fields.
#[track_caller]
fn ends(folder: &Folder, agent: &str, fields: &Json, expected: &str) {
    let tool = if agent == "gemini" { "run_shell_command" } else { "Bash" };
    let call = before(agent, "call_1", tool, &json!({"command": "make test"}));
    answer(folder, &call);
    assert_eq!(answer(folder, &merged(after(agent, call, true), fields)), json!({}));
    let shown = answer(folder, &before(agent, "2", "show", &json!({})));
    assert_eq!(shown, denial(agent, &format!("{agent} {expected}")), "{fields}");
}

#[test]
fn a_command_that_has_not_ended_stays_pending() {
    let claude = json!({"stdout": "", "backgroundTaskId": "b1"});
    let codex = json!("Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n");
    for (agent, response) in [("claude", claude), ("codex", codex)] {
        ends(&folder(ENDINGS), agent, &json!({"tool_response": response}), "pending");
    }
}

#[test]
fn geminis_text_says_how_a_command_ended() {
    for (text, expected) in [
        ("Command moved to background (PID: 7). Output hidden.", "pending"),
        ("Command was cancelled by user before it could complete.", "pending"),
        ("Output: Command moved to background", "ok"),
        ("Output: (empty)\nExit Code: 2", "failed"),
        ("Output: (empty)\nSignal: 9", "failed"),
    ] {
        let content = format!("<untrusted_context>\n{text}\n</untrusted_context>");
        let fields = json!({"tool_response": {"llmContent": content}});
        ends(&folder(ENDINGS), "gemini", &fields, expected);
    }
}

#[test]
fn copilots_last_line_says_how_a_command_ended() {
    for (text, expected) in [
        ("fine\n<shellId: 0 completed with exit code 0>", "ok"),
        (
            "<shellId: 0 completed with exit code 0>\n<shellId: 1 completed with exit code 2>",
            "failed",
        ),
        ("<command started in background with shellId: 2>", "pending"),
        ("x\n<command with shellId: 2 is still running after 30 seconds.>", "pending"),
    ] {
        let fields =
            json!({"tool_result": {"result_type": "success", "text_result_for_llm": text}});
        ends(&folder(ENDINGS), "copilot", &fields, expected);
    }
}

#[test]
fn codexs_transcript_says_how_a_command_ended() {
    let item = |id, code| json!({"payload": {"item": {"id": id, "exit_code": code}}});
    for (code, output, expected) in [(3, "", "failed"), (0, "Exit code: 1", "ok")] {
        // The line is neither the last nor in the part of the file that is read first.
        let huge = json!({"text": "x".repeat(700_000)});
        let log =
            format!("{}\n{huge}\n{}\n{{\"cut", item("call_1", code), item("call_12", 3 - code));
        let folder = folder(ENDINGS).with("log.jsonl", log);
        let log = folder.path().join("log.jsonl");
        ends(&folder, "codex", &json!({"tool_response": output, "transcript_path": log}), expected);
    }
}

#[test]
fn the_calls_of_copilots_subagents_are_in_the_users_session() {
    let folder =
        folder(ENDINGS).with(".copilot/session-state/s/events.jsonl", r#"{"agentId": "child"}"#);
    for (id, parent) in [("child", "s"), ("grandchild", "child")] {
        let own = json!({"session_id": id, "agent_id": id, "parent_agent_id": parent});
        let call = merged(before("copilot", "", "Edit", &json!({})), &own);
        answer(&folder, &call);
        answer(&folder, &after("copilot", call, true));
    }
    let shown = answer(&folder, &before("copilot", "", "show", &json!({})));
    assert_eq!(shown, denial("copilot", "copilot ok ok"));
}

#[test]
fn the_end_of_a_copilot_subagents_turn_runs_no_finish_gate() {
    let folder = folder("{version: 1, gates: [{name: g, event: finish, rules: [require: false]}]}");
    let stop = merged(before("copilot", "", "", &json!({})), &json!({"hook_event_name": "Stop"}));
    let of_subagent = merged(stop.clone(), &json!({"agent_id": "a", "parent_agent_id": "s"}));
    assert_eq!(answer(&folder, &of_subagent), json!({}));
    assert_eq!(answer(&folder, &stop)["decision"], "block");
}

fn pipeline() -> Folder {
    let registry = "agents: {analyst: {publishes: ANALYSED}, engineer: {publishes: BUILT}}";
    folder("version: 1\nstatus: {registry: r.yaml}").with("r.yaml", registry)
}

#[test]
fn a_status_is_found_in_prose() {
    let folder = pipeline();
    for (message, expected) in [
        ("Done.\n\n**Status:** SUCCESS", "block"),
        ("- **Status**: `DONE`.", "block"),
        ("## Final status: ✅ success", "block"),
        ("STATUS: SUCCESS - all is well", "block"),
        ("Status: SUCCESS\nStatus: __ANALYSED__", "{}"),
        ("Status: SUCCESS\n{\"status\": \"ANALYSED\"}", "{}"),
        ("Status: I am still unsure", "no status"),
        ("The page's status: gone\nStatus: 404", "no status"),
    ] {
        let stop = json!({"session_id": "s", "hook_event_name": "SubagentStop", "agent_id": message,
                          "agent_type": "analyst", "last_assistant_message": message});
        let answer = answer(&folder, &stop).to_string();
        assert!(answer.contains(expected), "{message}: {answer}");
    }
}

#[test]
fn geminis_parallel_subagents_are_not_blamed_for_each_other() {
    let is_denied = |folder: &Folder, status: &str| {
        let call = before("gemini", "", "complete_task", &json!({"report": {"status": status}}));
        answer(folder, &call)["decision"] == "deny"
    };
    let running = |kinds: &[&str]| {
        let folder = pipeline();
        for kind in kinds {
            answer(&folder, &before("gemini", "", "invoke_agent", &json!({"agent_name": kind})));
        }
        folder
    };
    let one = running(&["analyst"]);
    assert_eq!(["BUILT"; 3].map(|status| is_denied(&one, status)), [true, true, false]);
    let two = running(&["analyst", "engineer"]);
    assert!(!is_denied(&two, "BUILT"));
    assert_eq!(["DONE"; 5].map(|status| is_denied(&two, status)), [true, true, true, true, false]);
}
