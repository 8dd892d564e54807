//! Codex CLI. Its protocol is Claude Code's, with no event for a failure.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use forestall_core::Policy;
use forestall_core::json::parse_result;
use forestall_traces::agents::folders::{CODEX, added_in_codex, writable_in_codex};
use forestall_traces::agents::outcome::{
    Outcome, codex_has_failed, codex_running_id, reports_failure,
};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::claude;
use crate::entry::Entry;
use crate::payload::Payload;
use crate::protocol::{Event, Protocol};
use crate::settings::Layout;
use crate::site::{Site, main_checkout, repository_around, variable};
use crate::transcript::Transcript;

/// Codex logs a command's end just before it runs the hook, from another thread.
const LOG_DELAY: Duration = Duration::from_millis(100);

pub(super) const PROTOCOL: Protocol = Protocol {
    name: CODEX.agent,
    events: &[
        ("PreToolUse", Event::Before),
        ("PostToolUse", Event::After),
        ("SubagentStop", Event::SubagentStop),
        ("UserPromptSubmit", Event::Prompt),
        ("Stop", Event::Stop),
    ],
    recognises: |payload| payload.has("turn_id"),
    project,
    added_folders,
    own_folders: |_, site| CODEX.scratch_in(&PROTOCOL.settings.user_folder(site)),
    outcome,
    has_exit_codes,
    // It takes `ask` for a hook that has failed, and runs the call.
    ask: None,
    settings: Layout {
        project_files: CODEX.in_project,
        user_folder: |home| variable("CODEX_HOME").unwrap_or_else(|| home.join(CODEX.folder)),
        user_files: CODEX.of_user,
        looks_upward: true,
        handler: |command, seconds, _| json!({"type": "command", "command": command, "timeout": seconds}),
        after_install: Some("Codex skips it until you trust it in `/hooks`."),
        obstacle,
        ..claude::PROTOCOL.settings
    },
    ..claude::PROTOCOL
};

/// The payload's `cwd` is the call's `workdir`, which the model chooses, so it is not the project.
fn project(payload: &Payload) -> Option<PathBuf> {
    let logged = || Some(turn(payload)?.get("cwd")?.as_str()?.into());
    // A session that keeps no transcript still runs its hooks in its own folder.
    let own = || env::current_dir().ok().filter(|_| payload.text("transcript_path").is_none());
    let start: PathBuf = payload.get("workspace_cwd").or_else(logged).or_else(own)?;
    Some(repository_around(&start).unwrap_or(&start).to_owned())
}

/// Those of `--add-dir`, and whatever else its sandbox lets it write to.
fn added_folders(payload: &Payload, _: &Site) -> Vec<PathBuf> {
    let key = "runtime_workspace_roots";
    let added = Transcript::of(payload).last(key, |line| added_in_codex(&line));
    let writable = writable_in_codex(&turn(payload).unwrap_or_default());
    added.into_iter().flatten().chain(writable).collect()
}

/// The settings of the turn.
fn turn(payload: &Payload) -> Option<Json> {
    Transcript::of(payload).last("\"turn_context\"", |line| {
        line.get("payload").filter(|_| line.get("type") == Some(&"turn_context".into())).cloned()
    })
}

fn outcome(payload: &Payload, _: Event, policy: &Policy) -> Outcome {
    let (result, failed) = match payload.result("tool_response") {
        Json::String(text) => {
            let failed = match exit_code(payload) {
                Some(code) => code != 0,
                None if codex_running_id(&text).is_some()
                    || is_shell(payload) && has_exit_codes(payload) =>
                {
                    return Outcome::Unknown;
                }
                None => codex_has_failed(&text),
            };
            (parse_result(&text), failed || policy.is_error_text(&text))
        }
        structured => (structured, false),
    };
    Outcome::Ran { ok: !failed && !reports_failure(&result), result }
}

/// The payload has a shell command's bare output. Only the transcript says how it ended.
fn exit_code(payload: &Payload) -> Option<i64> {
    let id = payload.text("tool_use_id").filter(|_| is_shell(payload))?;
    Transcript::of(payload).wait_for(&id, LOG_DELAY, |line| {
        let item = line.pointer("/payload/item")?;
        item.get("exit_code").filter(|_| item.get("id").is_some_and(|it| *it == *id))?.as_i64()
    })
}

fn has_exit_codes(payload: &Payload) -> bool {
    let code = |line: Json| line.pointer("/payload/item/exit_code")?.as_i64();
    Transcript::of(payload).last("\"exit_code\"", code).is_some()
}

fn is_shell(payload: &Payload) -> bool {
    payload.text("tool_name").is_some_and(|tool| tool == "Bash")
}

fn obstacle(entry: &Entry, site: &Site) -> Option<String> {
    let file = PROTOCOL.settings.user_folder(site).join("config.toml");
    let config = read_toml(&file);
    if entry.is_in_project && !is_trusted(&config, &site.project) {
        return Some("the project is not trusted: start `codex` here, and trust it".to_owned());
    }
    let switch = [site.project.join(".codex/config.toml"), file].into_iter().find_map(|file| {
        let config = read_toml(&file);
        let features = config.get("features")?;
        Some((features.get("hooks").or(features.get("codex_hooks"))?.as_bool()?, file))
    });
    if let Some((false, file)) = switch {
        return Some(format!("`features.hooks` is off in `{}`", file.display()));
    }
    let event = snake_case(entry.event);
    let key = format!("{}:{event}:{}:{}", entry.file.display(), entry.group, entry.position);
    let state = |field| config.pointer("/hooks/state")?.get(&key)?.get(field);
    let why = match state("trusted_hash") {
        _ if state("enabled") == Some(&Json::Bool(false)) => "is turned off: turn it on",
        None => "is not trusted: trust it",
        Some(hash) if *hash != *trust_hash(entry, &event) => "has changed: trust it again",
        Some(_) => return None,
    };
    Some(format!("the hook {why} in `/hooks`"))
}

fn read_toml(file: &Path) -> Json {
    fs::read_to_string(file).ok().and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
}

fn is_trusted(config: &Json, project: &Path) -> bool {
    let level = |folder: &Path| config.get("projects")?.get(folder.to_str()?)?.get("trust_level");
    let level = level(project).or_else(|| level(&main_checkout(project)?));
    level.is_some_and(|level| level == "trusted")
}

/// What Codex notes when a hook is trusted: a hash of its settings, as JSON with sorted keys.
fn trust_hash(entry: &Entry, event: &str) -> String {
    let mut handler = entry.handler.as_object().cloned().unwrap_or_default();
    handler.entry("async").or_insert(false.into());
    handler.entry("timeout").or_insert(600.into());
    let mut identity = serde_json::Map::new();
    identity.insert("event_name".to_owned(), event.into());
    identity.insert("hooks".to_owned(), json!([handler]));
    if let Some(matcher) = &entry.matcher
        && !matches!(PROTOCOL.event(Some(entry.event)), Event::Prompt | Event::Stop)
    {
        identity.insert("matcher".to_owned(), matcher.as_str().into());
    }
    let mut identity = Json::Object(identity);
    identity.sort_all_objects();
    Sha256::digest(identity.to_string()).iter().fold("sha256:".to_owned(), |mut hash, byte| {
        let _ = write!(hash, "{byte:02x}");
        hash
    })
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
