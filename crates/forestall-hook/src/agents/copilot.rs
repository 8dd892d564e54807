//! GitHub Copilot CLI. It speaks a dialect of Claude Code's protocol, with no ids for calls, and
//! it also runs the hooks in Claude Code's project settings.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use forestall_core::{Policy, Timestamp};
use forestall_traces::agents::folders::{COPILOT, COPILOT_SESSIONS, added_in_copilot, paths_in};
use forestall_traces::agents::outcome::{Outcome, of_copilot};
use serde_json::{Value as Json, json};

use super::claude;
use crate::entry::Entry;
use crate::payload::Payload;
use crate::protocol::{Event, Protocol};
use crate::settings::{self, Layout};
use crate::site::{Site, is_inside, repository_around, variable};
use crate::transcript::{Transcript, poll};

/// Copilot writes its transcript in batches.
const LOG_DELAY: Duration = Duration::from_secs(1);
const NEW_SESSION: Duration = Duration::from_secs(3);
/// How many sessions may be at work at once, among which a subagent's is looked for.
const RECENT_SESSIONS: usize = 8;

pub(super) const PROTOCOL: Protocol = Protocol {
    name: COPILOT.agent,
    // Its variables would not do, since another agent that it starts inherits them.
    recognises: |payload| {
        let others = ["tool_use_id", "permission_mode", "prompt_id", "turn_id"];
        payload.has("timestamp") && !others.iter().any(|key| payload.has(key))
    },
    session,
    project: |_| variable("COPILOT_PROJECT_DIR"),
    added_folders,
    own_folders: |payload, _| session_folder(payload).into_iter().collect(),
    outcome,
    reply,
    scheduling_tools: &[],
    // It shows no field of an answer, but does show this line, which then counts as no answer.
    notice: |text| json!({"type": "progress", "message": text}),
    settings: Layout {
        project_files: COPILOT.in_project,
        user_folder: |home| variable("COPILOT_HOME").unwrap_or_else(|| home.join(COPILOT.folder)),
        user_files: COPILOT.of_user,
        looks_upward: true,
        also_runs: Some(claude::PROTOCOL.name),
        version: Some(1),
        has_groups: false,
        handler: |command, seconds, _| json!({"type": "command", "command": command, "timeoutSec": seconds}),
        or_allow: " || exit 0",
        after_install: Some("Copilot skips a project's hooks until you trust the folder."),
        obstacle,
    },
    ..claude::PROTOCOL
};

/// A subagent has a session of its own. It counts as the user's, so that its edits and tests do.
fn session(payload: &Payload) -> Option<String> {
    let Some(parent) = payload.text("parent_agent_id") else { return payload.text("session_id") };
    // Only the user's session has a folder. Any other parent is itself a subagent.
    let sessions = sessions_folder().filter(|it| it.is_dir() && !it.join(&parent).exists());
    let outermost = sessions.and_then(|it| poll(LOG_DELAY, || session_with(&parent, &it)));
    outermost.or(Some(parent))
}

/// The session whose transcript shows this subagent at work.
fn session_with(subagent: &str, sessions: &Path) -> Option<String> {
    let log = |session: &fs::DirEntry| session.path().join("events.jsonl");
    let mut recent: Vec<_> = fs::read_dir(sessions).ok()?.flatten().collect();
    recent.sort_by_cached_key(|it| Reverse(log(it).metadata().and_then(|it| it.modified()).ok()));
    let is_its = |line: Json| (line.get("agentId")? == subagent).then_some(());
    let mut recent = recent.iter().take(RECENT_SESSIONS);
    let found = recent.find(|it| Transcript::at(log(it)).last(subagent, is_its).is_some())?;
    found.file_name().into_string().ok()
}

fn sessions_folder() -> Option<PathBuf> {
    Some((PROTOCOL.settings.user_folder)(&env::home_dir()?).join(COPILOT_SESSIONS))
}

/// It holds the session's plan and its transcript.
fn session_folder(payload: &Payload) -> Option<PathBuf> {
    Some(sessions_folder()?.join(session(payload)?))
}

fn added_folders(payload: &Payload, _: &Site) -> Vec<PathBuf> {
    let Some(folder) = session_folder(payload) else { return Vec::new() };
    // In a session's first moments the prompt has not been written yet.
    let age = folder.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
    let patience =
        if age.is_some_and(|age| age < NEW_SESSION) { LOG_DELAY } else { Duration::ZERO };
    let transcript = Transcript::at(folder.join("events.jsonl"));
    let listed =
        transcript.wait_for("\"system.message\"", patience, |line| added_in_copilot(&line));
    listed.unwrap_or_default()
}

fn outcome(payload: &Payload, event: Event, _: &Policy) -> Outcome {
    if event == Event::Failed {
        return Outcome::Ran { result: payload.result("error"), ok: false };
    }
    let result = payload.result("tool_result");
    let text = result.get("text_result_for_llm").and_then(Json::as_str).unwrap_or_default();
    let ok = result.get("result_type").is_some_and(|kind| kind == "success");
    of_copilot(&payload.text("tool_name").unwrap_or_default(), text, ok)
}

/// Only the transcript has it, and may be behind until it shows this very stop.
fn reply(payload: &Payload) -> Option<String> {
    let transcript = Transcript::of(payload);
    let stopped: Timestamp = payload.get("timestamp")?;
    transcript.wait_for("\"agentStop\"", LOG_DELAY, |line| {
        let at = line.pointer("/data/input/timestamp")?.as_i64()?;
        (at >= stopped.as_millisecond()).then_some(())
    })?;
    transcript.last("\"assistant.message\"", |line| {
        let text = line.pointer("/data/content")?.as_str()?;
        (line.get("type")? == "assistant.message").then(|| text.to_owned())
    })
}

fn obstacle(entry: &Entry, site: &Site) -> Option<String> {
    let layout = PROTOCOL.settings;
    // The switch in a file of hooks is for that file. In the project's other settings it is for all.
    let claudes = claude::PROTOCOL.settings.in_project(&site.project);
    let shared: Vec<_> = claudes.chain(layout.in_project(&site.project).skip(1)).collect();
    let switch = [shared.as_slice(), std::slice::from_ref(&entry.file)]
        .into_iter()
        .filter_map(|files| settings::last_to_set(files, "/disableAllHooks"))
        .find(|(_, value)| *value == true);
    if let Some((file, _)) = switch {
        return Some(format!("`disableAllHooks` is set in `{}`", file.display()));
    }
    if !entry.is_in_project {
        return None;
    }
    if let Some(root) = repository_around(&site.project).filter(|root| *root != site.project) {
        return Some(format!("it reads hooks only at the repository's root, `{}`", root.display()));
    }
    let why = "the folder is not trusted: start `copilot` here, and trust it for future sessions";
    (!is_trusted(site)).then(|| why.to_owned())
}

fn is_trusted(site: &Site) -> bool {
    let config = settings::read(&PROTOCOL.settings.user_folder(site).join("config.json"));
    let here = env::current_dir().unwrap_or_else(|_| site.project.clone());
    env::var("COPILOT_ALLOW_ALL").is_ok_and(|value| value == "true")
        || paths_in(config.get("trustedFolders")).iter().any(|folder| is_inside(&here, folder))
}
