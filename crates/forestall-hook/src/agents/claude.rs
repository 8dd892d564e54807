//! Claude Code.

use std::env;
use std::path::PathBuf;

use forestall_core::Policy;
use forestall_traces::agents::folders::{CLAUDE, added_in_claude, claude_memory, paths_in};
use forestall_traces::agents::outcome::{Outcome, of_claude};
use serde_json::{Value as Json, json};

use crate::entry::Entry;
use crate::payload::Payload;
use crate::protocol::{Event, Protocol};
use crate::settings::{self, Layout};
use crate::site::{Site, main_checkout, variable};
use crate::transcript::Transcript;

const ONLY_IF_ALLOWED: &str = "The call runs only if the user allows it.";
const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub(super) const PROTOCOL: Protocol = Protocol {
    name: CLAUDE.agent,
    events: &[
        ("PreToolUse", Event::Before),
        ("PostToolUse", Event::After),
        ("PostToolUseFailure", Event::Failed),
        ("SubagentStop", Event::SubagentStop),
        ("UserPromptSubmit", Event::Prompt),
        ("Stop", Event::Stop),
    ],
    recognises: |_| true,
    session: |payload| payload.text("session_id"),
    session_key: "session_id",
    project: |_| variable("CLAUDE_PROJECT_DIR"),
    call_folder: |_| None,
    added_folders,
    own_folders,
    outcome,
    has_exit_codes: |_| true,
    deny: |reason| permission("deny", reason),
    // Where nobody can be asked, the model is given the question as a denial.
    ask: Some(|question| permission("ask", &format!("{question} {ONLY_IF_ALLOWED}"))),
    is_attended: || true,
    reply: |payload| payload.text("last_assistant_message"),
    replies_add_up: false,
    scheduling_tools: &["CronCreate", "ScheduleWakeup"],
    delegation: None,
    resume: |reason| json!({"decision": "block", "reason": reason}),
    notice: |text| json!({"systemMessage": text}),
    settings: Layout {
        project_files: CLAUDE.in_project,
        user_folder: |home| {
            variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(CLAUDE.folder))
        },
        user_files: CLAUDE.of_user,
        looks_upward: false,
        also_runs: None,
        version: None,
        has_groups: true,
        handler,
        or_allow: "",
        after_install: None,
        obstacle,
    },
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
    of_claude(result, event == Event::After)
}

/// The transcript has those of `--add-dir` and `/add-dir` too, but it may lag or be turned off.
fn added_folders(payload: &Payload, site: &Site) -> Vec<PathBuf> {
    let key = "additionalWorkingDirectories";
    let mut folders =
        Transcript::of(payload).last(key, |line| added_in_claude(&line)).unwrap_or_default();
    for settings in settings_in_force(site) {
        folders.extend(paths_in(settings.pointer("/permissions/additionalDirectories")));
    }
    folders
}

fn own_folders(_: &Payload, site: &Site) -> Vec<PathBuf> {
    let own = PROTOCOL.settings.user_folder(site);
    // The worktrees of a repository share one memory.
    let checkout = main_checkout(&site.project).unwrap_or_else(|| site.project.clone());
    let mut folders = CLAUDE.scratch_in(&own);
    folders.push(own.join(claude_memory(&checkout)));
    for settings in settings_in_force(site) {
        let moved = ["plansDirectory", "autoMemoryDirectory"].map(|key| settings.get(key));
        folders.extend(moved.into_iter().filter_map(|it| it?.as_str()).map(PathBuf::from));
    }
    folders.extend(env::var_os("CLAUDE_CODE_TMPDIR").map(PathBuf::from));
    folders
}

/// A later one overrides an earlier one.
fn settings_in_force(site: &Site) -> impl Iterator<Item = Json> {
    PROTOCOL.settings.files(site).into_iter().map(|file| settings::read(&file))
}

fn handler(command: &str, seconds: u64, fails_closed: bool) -> Json {
    if fails_closed {
        json!({"type": "command", "command": command, "timeout": seconds, "onFailure": "block"})
    } else {
        json!({"type": "command", "command": command, "timeout": seconds})
    }
}

fn obstacle(_: &Entry, site: &Site) -> Option<String> {
    let mut files = PROTOCOL.settings.files(site);
    files.push(MANAGED_SETTINGS.into());
    let switches = [
        ("disableAllHooks", files.as_slice()),
        ("allowManagedHooksOnly", &[MANAGED_SETTINGS.into()]),
    ];
    switches.into_iter().find_map(|(key, files)| {
        let (file, value) = settings::last_to_set(files, &format!("/{key}"))?;
        (value == true).then(|| format!("`{key}` is set in `{}`", file.display()))
    })
}
