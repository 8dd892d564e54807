//! Gemini CLI. Its calls have no ids, and it has no event for a subagent's stop.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use forestall_core::Policy;
use forestall_traces::agents::folders::{GEMINI, added_in_gemini, at_start_in_gemini, paths_in};
use forestall_traces::agents::outcome::{GEMINI_SHELL, Outcome, of_gemini};
use serde_json::{Value as Json, json};

use crate::entry::Entry;
use crate::payload::Payload;
use crate::protocol::{Delegation, Event, Protocol};
use crate::settings::{self, Layout};
use crate::site::{Site, is_inside, variable};
use crate::transcript::Transcript;

pub(super) const PROTOCOL: Protocol = Protocol {
    name: GEMINI.agent,
    events: &[
        ("BeforeTool", Event::Before),
        ("AfterTool", Event::After),
        ("BeforeAgent", Event::Prompt),
        ("AfterAgent", Event::Stop),
    ],
    recognises: |_| true,
    session: |payload| payload.text("session_id"),
    session_key: "session_id",
    project: |_| variable("GEMINI_PROJECT_DIR"),
    call_folder: |payload| payload.argument_of(GEMINI_SHELL, "dir_path"),
    added_folders,
    own_folders: |_, site| {
        let own = PROTOCOL.settings.user_folder(site);
        let folders = GEMINI.scratch_in(&own);
        folders.into_iter().chain(variable("GEMINI_PLANS_DIR")).collect()
    },
    outcome,
    has_exit_codes: |_| true,
    deny,
    ask: Some(|question| json!({"decision": "ask", "reason": question, "systemMessage": question})),
    is_attended,
    reply: |payload| payload.text("prompt_response"),
    replies_add_up: true,
    scheduling_tools: &[],
    delegation: Some(Delegation {
        start: "invoke_agent",
        type_key: "agent_name",
        end: "complete_task",
    }),
    resume: deny,
    notice: |text| json!({"systemMessage": text}),
    settings: Layout {
        project_files: GEMINI.in_project,
        user_folder: |home| {
            variable("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(GEMINI.folder)
        },
        user_files: GEMINI.of_user,
        looks_upward: false,
        also_runs: None,
        version: None,
        has_groups: true,
        handler: |command, seconds, _| json!({"type": "command", "command": command, "timeout": seconds.saturating_mul(1000)}),
        or_allow: " || exit 1",
        after_install: Some("Gemini skips it until you trust the folder."),
        obstacle,
    },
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

/// The transcript lists them in its first message, and again after each `/directory add`.
fn added_folders(payload: &Payload, site: &Site) -> Vec<PathBuf> {
    let transcript = Transcript::of(payload);
    let listed = transcript.last("\"directories\"", |line| added_in_gemini(&line));
    let listed =
        listed.or_else(|| transcript.last("<session_context>", |line| at_start_in_gemini(&line)));
    let mut folders = listed.unwrap_or_default();
    for file in PROTOCOL.settings.files(site) {
        folders.extend(paths_in(settings::read(&file).pointer("/context/includeDirectories")));
    }
    folders
}

fn outcome(payload: &Payload, _: Event, _: &Policy) -> Outcome {
    let tool = payload.text("tool_name").unwrap_or_default();
    of_gemini(&tool, payload.result("tool_response"), payload.has("mcp_context"))
}

fn obstacle(entry: &Entry, site: &Site) -> Option<String> {
    let files = PROTOCOL.settings.files(site);
    if let Some((file, Json::Bool(false))) = settings::last_to_set(&files, "/hooksConfig/enabled") {
        return Some(format!("`hooksConfig.enabled` is false in `{}`", file.display()));
    }
    let name = entry.handler.get("name").or(entry.handler.get("command"))?;
    let disables = |file: &&PathBuf| {
        let settings = settings::read(file);
        let names = settings.pointer("/hooksConfig/disabled").and_then(Json::as_array);
        names.is_some_and(|names| names.contains(name))
    };
    if let Some(file) = files.iter().find(disables) {
        return Some(format!("`hooksConfig.disabled` lists the hook in `{}`", file.display()));
    }
    let why = "the folder is not trusted: start `gemini` here, and trust it";
    (!is_trusted(site)).then(|| why.to_owned())
}

fn is_trusted(site: &Site) -> bool {
    if let Ok(Ok(forced)) = env::var("GEMINI_CLI_TRUST_WORKSPACE").map(|it| it.parse()) {
        return forced;
    }
    let own = PROTOCOL.settings.user_folder(site);
    let settings = settings::read(&own.join("settings.json"));
    if settings.pointer("/security/folderTrust/enabled") == Some(&Json::Bool(false)) {
        return true;
    }
    let file = variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let rules = settings::read(&file.unwrap_or_else(|| own.join("trustedFolders.json")));
    let applying = rules.as_object().into_iter().flatten().filter(|&(folder, level)| {
        let folder = Path::new(folder);
        let parent = folder.parent().filter(|_| level == "TRUST_PARENT");
        is_inside(&site.project, parent.unwrap_or(folder))
    });
    applying
        .max_by_key(|(folder, _)| folder.len())
        .is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}
