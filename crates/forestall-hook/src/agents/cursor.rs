//! Cursor.

use std::path::PathBuf;

use forestall_core::Policy;
use forestall_core::json::parse_result;
use forestall_traces::agents::folders::CURSOR;
use forestall_traces::agents::outcome::{Outcome, reports_failure};
use serde_json::{Value as Json, json};

use crate::payload::Payload;
use crate::protocol::{Event, Protocol};
use crate::settings::Layout;
use crate::site::variable;

pub(super) const PROTOCOL: Protocol = Protocol {
    name: CURSOR.agent,
    events: &[
        ("preToolUse", Event::Before),
        ("postToolUse", Event::After),
        ("postToolUseFailure", Event::Failed),
        ("subagentStop", Event::SubagentStop),
        ("beforeSubmitPrompt", Event::Prompt),
        ("afterAgentResponse", Event::Replied),
        ("stop", Event::Stop),
    ],
    recognises: |_| true,
    session: |payload| payload.text("conversation_id"),
    session_key: "conversation_id",
    project: |payload| variable("CURSOR_PROJECT_DIR").or_else(|| roots(payload).into_iter().next()),
    call_folder: |payload| {
        ["working_directory", "cwd"].iter().find_map(|key| payload.argument_of("Shell", key))
    },
    added_folders: |payload, _| roots(payload),
    own_folders: |_, site| CURSOR.scratch_in(&PROTOCOL.settings.user_folder(site)),
    outcome,
    has_exit_codes: |_| true,
    deny: |reason| json!({"permission": "deny", "agent_message": reason, "user_message": reason}),
    // It does not enforce `ask` before a tool.
    ask: None,
    is_attended: || true,
    reply: |payload| payload.text("text"),
    replies_add_up: false,
    scheduling_tools: &[],
    delegation: None,
    resume: |reason| json!({"followup_message": reason}),
    notice: |text| json!({"user_message": text}),
    settings: Layout {
        project_files: CURSOR.in_project,
        user_folder: |home| home.join(CURSOR.folder),
        user_files: CURSOR.of_user,
        // An editor is opened on the project, wherever its terminal is.
        looks_upward: true,
        also_runs: None,
        version: Some(1),
        has_groups: false,
        handler: |command, seconds, fails_closed| json!({"command": command, "timeout": seconds, "failClosed": fails_closed}),
        or_allow: "",
        after_install: None,
        obstacle: |_, _| None,
    },
};

fn roots(payload: &Payload) -> Vec<PathBuf> {
    payload.get("workspace_roots").unwrap_or_default()
}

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
