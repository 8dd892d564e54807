//! Copilot's logs.

use forestall_traces::Speaker;
use serde_json::{Value as Json, json};

use super::{calls, lines, read, said};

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
