//! Claude Code's protocol.

use forestall_core::Policy;
use serde_json::{Value as Json, json};

use super::payload::Payload;
use super::protocol::{Event, Outcome, Protocol, reports_failure};

const ONLY_IF_ALLOWED: &str = "The call runs only if the user allows it.";

pub(super) const PROTOCOL: Protocol = Protocol {
    name: "claude",
    events: &[
        ("PreToolUse", Event::Before),
        ("PostToolUse", Event::After),
        ("PostToolUseFailure", Event::Failed),
        ("SubagentStop", Event::SubagentStop),
        ("UserPromptSubmit", Event::Prompt),
        ("Stop", Event::Stop),
    ],
    session_key: "session_id",
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    outcome,
    deny: |reason| permission("deny", reason),
    // Where nobody can be asked, the model is given the question as a denial.
    ask: Some(|question| permission("ask", &format!("{question} {ONLY_IF_ALLOWED}"))),
    is_attended: || true,
    reply_key: "last_assistant_message",
    replies_add_up: false,
    scheduling_tools: &["CronCreate", "ScheduleWakeup"],
    resume: |reason| json!({"decision": "block", "reason": reason}),
    notice_key: "systemMessage",
    settings: ".claude/settings.json",
    handler,
    has_groups: true,
};

fn permission(decision: &str, reason: &str) -> Json {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}

fn outcome(payload: &Payload, event: Event, _: &Policy) -> Outcome {
    let result = payload.result(if event == Event::Failed { "error" } else { "tool_response" });
    Outcome::Ran { ok: event == Event::After && !reports_failure(&result), result }
}

fn handler(command: &str, seconds: u64, fails_closed: bool) -> Json {
    if fails_closed {
        json!({"type": "command", "command": command, "timeout": seconds, "onFailure": "block"})
    } else {
        json!({"type": "command", "command": command, "timeout": seconds})
    }
}
