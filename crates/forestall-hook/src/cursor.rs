//! Cursor's protocol.

use forestall_core::Policy;
use forestall_core::json::parse_result;
use serde_json::{Value as Json, json};

use super::payload::Payload;
use super::protocol::{Event, Outcome, Protocol, reports_failure};

pub(super) const PROTOCOL: Protocol = Protocol {
    name: "cursor",
    events: &[
        ("preToolUse", Event::Before),
        ("postToolUse", Event::After),
        ("postToolUseFailure", Event::Failed),
        ("subagentStop", Event::SubagentStop),
        ("beforeSubmitPrompt", Event::Prompt),
        ("afterAgentResponse", Event::Replied),
        ("stop", Event::Stop),
    ],
    session_key: "conversation_id",
    project_variable: Some("CURSOR_PROJECT_DIR"),
    outcome,
    deny: |reason| json!({"permission": "deny", "agent_message": reason, "user_message": reason}),
    // It does not enforce `ask` before a tool.
    ask: None,
    is_attended: || true,
    reply_key: "text",
    replies_add_up: false,
    scheduling_tools: &[],
    resume: |reason| json!({"followup_message": reason}),
    notice_key: "user_message",
    settings: ".cursor/hooks.json",
    handler: |command, seconds, fails_closed| json!({"command": command, "timeout": seconds, "failClosed": fails_closed}),
    has_groups: false,
};

fn outcome(payload: &Payload, event: Event, _: &Policy) -> Outcome {
    if payload.text("failure_type").as_deref() == Some("permission_denied") {
        return Outcome::Declined;
    }
    let key = if event == Event::Failed { "error_message" } else { "tool_output" };
    let result = match payload.result(key) {
        Json::String(text) => parse_result(&text),
        structured => structured,
    };
    Outcome::Ran { ok: event == Event::After && !reports_failure(&result), result }
}
