//! Gemini CLI's protocol. Its calls have no ids, and it has no event for a subagent's stop.

use std::env;
use std::fs::File;

use forestall_core::Policy;
use serde_json::{Value as Json, json};

use super::payload::Payload;
use super::protocol::{Event, Outcome, Protocol, has_failing_code};

pub(super) const PROTOCOL: Protocol = Protocol {
    name: "gemini",
    events: &[
        ("BeforeTool", Event::Before),
        ("AfterTool", Event::After),
        ("BeforeAgent", Event::Prompt),
        ("AfterAgent", Event::Stop),
    ],
    session_key: "session_id",
    project_variable: Some("GEMINI_PROJECT_DIR"),
    outcome,
    deny,
    ask: Some(|question| json!({"decision": "ask", "reason": question, "systemMessage": question})),
    is_attended,
    reply_key: "prompt_response",
    replies_add_up: true,
    scheduling_tools: &[],
    resume: deny,
    notice_key: "systemMessage",
    settings: ".gemini/settings.json",
    handler: |command, seconds, _| json!({"type": "command", "command": command, "timeout": seconds.saturating_mul(1000)}),
    has_groups: true,
};

/// Its payloads do not say. These are the signs by which it tells that it runs headless.
fn is_attended() -> bool {
    let is_ci =
        ["CI", "GITHUB_ACTIONS"].iter().any(|name| env::var(name).is_ok_and(|it| it == "true"));
    !is_ci && File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" }).is_ok()
}

fn deny(reason: &str) -> Json {
    json!({"decision": "deny", "reason": reason})
}

/// A shell command that exits badly is no error of the tool: only its text says so.
fn outcome(payload: &Payload, _: Event, _: &Policy) -> Outcome {
    let result = payload.result("tool_response");
    let is_shell = payload.text("tool_name").as_deref() == Some("run_shell_command");
    let text = result.get("llmContent").and_then(Json::as_str).filter(|_| is_shell);
    let failed = result.get("error").is_some_and(|error| !error.is_null())
        || text.is_some_and(|text| has_failing_code(text, "Exit Code:"));
    Outcome::Ran { result, ok: !failed }
}
