//! Codex CLI's protocol: Claude Code's, with no event for a failure.

use forestall_core::Policy;
use forestall_core::json::parse_result;
use serde_json::{Value as Json, json};

use super::claude;
use super::payload::Payload;
use super::protocol::{Event, Outcome, Protocol, has_failing_code, reports_failure};

pub(super) const PROTOCOL: Protocol = Protocol {
    name: "codex",
    events: &[
        ("PreToolUse", Event::Before),
        ("PostToolUse", Event::After),
        ("SubagentStop", Event::SubagentStop),
        ("UserPromptSubmit", Event::Prompt),
        ("Stop", Event::Stop),
    ],
    project_variable: None,
    outcome,
    // It takes `ask` for a hook that has failed, and runs the call.
    ask: None,
    settings: ".codex/hooks.json",
    handler: |command, seconds, _| json!({"type": "command", "command": command, "timeout": seconds}),
    ..claude::PROTOCOL
};

/// A shell command's text may be its bare output, in which case its exit code is unknown.
fn outcome(payload: &Payload, _: Event, policy: &Policy) -> Outcome {
    let (result, failed) = match payload.result("tool_response") {
        Json::String(text) => {
            let labels = ["Exit code:", "Process exited with code"];
            let exited_badly = labels.iter().any(|label| has_failing_code(&text, label));
            (parse_result(&text), exited_badly || policy.is_error_text(&text))
        }
        structured => (structured, false),
    };
    Outcome::Ran { ok: !failed && !reports_failure(&result), result }
}
