//! Gemini CLI. Its calls have no ids, and it has no event for a subagent's stop.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use forestall_core::Policy;
use serde_json::{Value as Json, json};

use crate::entry::Entry;
use crate::payload::Payload;
use crate::protocol::{Delegation, Event, Outcome, Protocol, has_failing_code};
use crate::settings::{self, Layout};
use crate::site::{Site, is_inside, paths_in, variable};
use crate::transcript::{Transcript, listed_under};

const SHELL: &str = "run_shell_command";
/// How a shell's result begins if the command has not run to its end.
const UNFINISHED: [&str; 4] = [
    "Command moved to background",
    "Command is running in background",
    "Command was cancelled by user",
    "Command was automatically cancelled",
];

pub(super) const PROTOCOL: Protocol = Protocol {
    name: "gemini",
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
    call_folder: |payload| payload.argument_of(SHELL, "dir_path"),
    added_folders,
    own_folders: |_, site| {
        let own = PROTOCOL.settings.user_folder(site);
        let folders = [own.join("tmp"), own.join("GEMINI.md")];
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
        project_files: &[".gemini/settings.json"],
        user_folder: |home| variable("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(".gemini"),
        user_files: &["settings.json", "trustedFolders.json"],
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
    let recorded = |line: Json| Some(paths_in(Some(line.pointer("/$set/directories")?)));
    let at_start = |line: Json| {
        let text = line.pointer("/content/0/text")?.as_str()?.strip_prefix("<session_context>")?;
        listed_under(text, "- **Workspace Directories:**")
    };
    let listed = transcript.last("\"directories\"", recorded);
    let listed = listed.or_else(|| transcript.last("<session_context>", at_start));
    let mut folders = listed.unwrap_or_default();
    for file in PROTOCOL.settings.files(site) {
        folders.extend(paths_in(settings::read(&file).pointer("/context/includeDirectories")));
    }
    folders
}

/// A shell command that exits badly is no error of the tool: only its text says so.
fn outcome(payload: &Payload, _: Event, _: &Policy) -> Outcome {
    let result = payload.result("tool_response");
    let ok = result.get("error").is_none_or(Json::is_null);
    let content = result.get("llmContent");
    if let Some(content) = content.filter(|_| payload.has("mcp_context")) {
        return Outcome::Ran { result: as_mcp_content(content), ok };
    }
    let is_shell = payload.text("tool_name").as_deref() == Some(SHELL);
    let text = content.and_then(Json::as_str).filter(|_| is_shell).map(unwrapped);
    let text = text.unwrap_or_default();
    if UNFINISHED.iter().any(|start| text.starts_with(start)) {
        return Outcome::Unknown;
    }
    let failed = has_failing_code(&text, "Exit Code:") || has_failing_code(&text, "Signal:");
    Outcome::Ran { result, ok: ok && !failed }
}

/// The server's own content blocks, which Gemini has rewritten for its model.
fn as_mcp_content(content: &Json) -> Json {
    let block = |part: &Json| match part.get("text").and_then(Json::as_str) {
        Some(text) => json!({"type": "text", "text": unwrapped(text)}),
        None => part.clone(),
    };
    match content {
        Json::Array(parts) => parts.iter().map(block).collect(),
        Json::String(text) => unwrapped(text).into(),
        part => json!([block(part)]),
    }
}

fn unwrapped(text: &str) -> String {
    let inside = || {
        let (_attributes, rest) = text.strip_prefix("<untrusted_context")?.split_once(">\n")?;
        let inside = rest.strip_suffix("\n</untrusted_context>")?;
        Some(inside.replace("&lt;/untrusted_context&gt;", "</untrusted_context>"))
    };
    inside().unwrap_or_else(|| text.to_owned())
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
