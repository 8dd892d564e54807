//! Claude Code's log: a line for each block of a message, among lines of bookkeeping.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::context::home_in;
use super::line::{LineError, arguments, is_set, list_at, tagged, text_at, text_of, unknown};
use super::session::{CallId, Session};
use super::subagents::{logs_under, name_of};
use super::{Agent, Reader};
use crate::agents::folders::{CLAUDE, added_in_claude, claude_memory};
use crate::agents::outcome::of_claude;
use crate::input::Input;

/// Some of these repeat a call that a message also has.
const BOOKKEEPING: &str = "agent-color agent-name agent-setting ai-title api-request \
    api-request-blob api-request-route api-request-shape atis-latch call-started cost-state \
    custom-title declined-call file-history-snapshot last-prompt mode permission-mode pr-link \
    progress queue-operation summary system tag tools-used";
/// How an error begins if the call never reached its tool. Older versions mark it in no other way.
const DENIALS: [&str; 7] = [
    "<tool_use_error>",
    "PreToolUse:",
    "Hook PreToolUse:",
    "The user doesn't want to",
    "Permission to use",
    "Permission for this",
    "Claude requested permissions",
];
const INTERRUPTED: &str = "[Request interrupted by user";
/// How a message in the user's place begins if it is no prompt.
const NOTES: [&str; 3] = ["<local-command-", "<bash-", "Stop hook feedback:"];

pub(super) const AGENT: Agent = Agent {
    files: CLAUDE,
    recognises: |line| {
        let has = |key| line.get(key).is_some();
        let is_ours = has("sessionId") || has("leafUuid") || has("snapshot");
        // Gemini's list of prompts has those fields too, with the message as text.
        has("type")
            && is_ours
            && text_at(line, "/message").is_none()
            && !["role", "messages", "input", "output"].into_iter().any(has)
    },
    reader: |path| Box::new(Claude { agent_type: path.and_then(agent_type), ..Claude::default() }),
};

#[derive(Default)]
struct Claude {
    has_begun: bool,
    /// The subagent's, if this is its own log.
    agent_type: Option<String>,
    unanswered: HashMap<String, CallId>,
    /// The subagents in the background. To wait for one is not to end the turn.
    awaited: HashSet<String>,
}

impl Reader for Claude {
    fn read(&mut self, line: &Json, session: &mut Session) -> Result<(), LineError> {
        session.name(text_at(line, "/sessionId"));
        if !session.is_new(text_at(line, "/uuid")) {
            return Ok(());
        }
        let is_root = line.get("parentUuid") == Some(&Json::Null) && line.get("message").is_some();
        if is_root && self.has_begun && text_at(line, "/sessionId") != session.id.as_deref() {
            return Err(LineError::SecondSession);
        }
        self.has_begun |= line.get("message").is_some();
        // A fork begins with a copy of the session that it left, whose own log has those calls.
        let made_in = text_at(line, "/requestSessionId").or(text_at(line, "/forkedFrom/sessionId"));
        if !session.is_subagent && made_in.is_some_and(|id| Some(id) != session.id.as_deref()) {
            self.unanswered.clear();
            session.withdraw_all();
            session.skip("line copied by a fork");
            return Ok(());
        }
        self.note_place(line, session);
        // Older versions keep subagents' lines in the session's own log.
        let is_subagents_log = session.is_subagent;
        session.is_subagent |= is_set(line, "/isSidechain");
        let read = self.read_by_kind(line, session);
        session.is_subagent = is_subagents_log;
        read
    }

    fn subagents(&self, path: &Path) -> Vec<PathBuf> {
        let mut logs = logs_under(&path.with_extension("").join("subagents"));
        logs.retain(|log| name_of(log).starts_with("agent-"));
        logs
    }
}

impl Claude {
    fn note_place(&self, line: &Json, Session { place, .. }: &mut Session) {
        if let Some(cwd) = text_at(line, "/cwd") {
            place.own = Some(claude_memory(place.project.get_or_insert_with(|| cwd.into())));
            place.cwd = Some(cwd.into());
        }
        if let Some(mode) = text_at(line, "/permissionMode") {
            place.permission_mode = Some(mode.to_owned());
        }
        if let Some(added) = added_in_claude(line) {
            place.added = added;
        }
        // Claude Code stays only where it may work, so a folder elsewhere is a worktree or was added.
        let mut roots = place.project.iter().chain(&place.added);
        let elsewhere = place.cwd.clone().filter(|cwd| !roots.any(|root| cwd.starts_with(root)));
        place.added.extend(elsewhere);
        place.agent_type.clone_from(&self.agent_type);
    }

    fn read_by_kind(&mut self, line: &Json, session: &mut Session) -> Result<(), LineError> {
        match text_at(line, "/type").unwrap_or_default() {
            "assistant" => return self.read_answer(line, session),
            "user" => self.read_user(line, session),
            "attachment" if text_at(line, "/attachment/type") == Some("queued_command") => {
                session.note_time(line);
                let text = text_of(line.pointer("/attachment/prompt"));
                self.note_report(&text);
                if !is_set(line, "/attachment/isMeta") {
                    session.interject(&text);
                }
            }
            "attachment" => {}
            kind if BOOKKEEPING.split(' ').any(|known| known == kind) => {}
            kind => return unknown(kind, line, session),
        }
        Ok(())
    }

    fn read_answer(&mut self, line: &Json, session: &mut Session) -> Result<(), LineError> {
        session.note_time(line);
        // Claude Code itself writes errors of the API in the model's place.
        let may_be_reply = text_at(line, "/message/model") != Some("<synthetic>")
            && text_at(line, "/message/stop_reason") != Some("tool_use")
            && self.awaited.is_empty();
        if may_be_reply {
            session.say(&text_of(line.pointer("/message/content")));
        }
        for block in list_at(line, "/message/content") {
            match text_at(block, "/type").unwrap_or_default() {
                "tool_use" => self.read_call(block, session)?,
                // The provider runs its own tools, and no hook hears of them.
                "text" | "thinking" | "redacted_thinking" | "server_tool_use" => {}
                kind => unknown(kind, block, session)?,
            }
        }
        Ok(())
    }

    fn read_call(&mut self, block: &Json, session: &mut Session) -> Result<(), LineError> {
        let tool = text_at(block, "/name").ok_or(LineError::UnnamedCall)?;
        let id = text_at(block, "/id").unwrap_or_default();
        // Only the place of a plan or a memory shows the home folder.
        let file = text_at(block, "/input/file_path").unwrap_or_default();
        if file.contains("/.claude/projects/") || file.contains("/.claude/plans/") {
            let home = home_in(Path::new(file), CLAUDE);
            let is_project = |home: &PathBuf| Some(home) == session.place.project.as_ref();
            session.place.home = session.place.home.take().or(home.filter(|it| !is_project(it)));
        }
        self.unanswered.insert(id.to_owned(), session.call(tool, arguments(block.get("input"))));
        Ok(())
    }

    fn read_user(&mut self, line: &Json, session: &mut Session) {
        session.note_time(line);
        let blocks = list_at(line, "/message/content").iter();
        let results: Vec<_> = blocks.filter(|block| block.get("tool_use_id").is_some()).collect();
        for block in &results {
            self.read_result(block, line, session);
        }
        if !results.is_empty() || is_set(line, "/isCompactSummary") {
            return;
        }
        let text = text_of(line.pointer("/message/content"));
        self.note_report(&text);
        if text.starts_with(INTERRUPTED) {
            session.break_off();
        } else if is_set(line, "/isMeta") || NOTES.iter().any(|start| text.starts_with(start)) {
            session.stop();
        } else {
            // A subagent may have ended with no report, as when the session was closed.
            if tagged(&text, "task-id").is_none() {
                self.awaited.clear();
            }
            session.prompt(&as_typed(&text).unwrap_or(text));
        }
    }

    fn note_report(&mut self, text: &str) {
        if let Some(task) = tagged(text, "task-id") {
            self.awaited.remove(task);
        }
    }

    fn read_result(&mut self, block: &Json, line: &Json, session: &mut Session) {
        let id = text_at(block, "/tool_use_id").unwrap_or_default();
        let Some(call) = self.unanswered.remove(id) else { return };
        let text = text_of(block.get("content"));
        if !is_set(block, "/is_error") {
            if text_at(line, "/toolUseResult/status") == Some("async_launched") {
                self.awaited.extend(text_at(line, "/toolUseResult/agentId").map(str::to_owned));
            }
            let is_shell = session.get(call).is_some_and(|call| call.tool == "Bash");
            // A subagent's log has only what the model was shown.
            let result = match line.get("toolUseResult") {
                Some(result) => result.clone(),
                None if is_shell => shell_result(&text),
                None => block.get("content").cloned().unwrap_or_default(),
            };
            return session.end(call, of_claude(result, true));
        }
        // A call that was broken off may have done its work, so it stays pending.
        if text.contains(INTERRUPTED) && !is_set(line, "/toolDenialBeforeRun") {
            return;
        }
        if text_at(line, "/toolDenialKind").is_some()
            || DENIALS.iter().any(|it| text.starts_with(it))
        {
            session.deny(call, &text);
        } else {
            session.end(call, of_claude(text.into(), false));
        }
    }
}

fn shell_result(text: &str) -> Json {
    let first = text.lines().next().unwrap_or_default();
    let is_background = first.starts_with("Command ") && first.contains("background");
    if is_background && first.contains("ID: ") {
        json!({"backgroundTaskId": first})
    } else {
        json!({"stdout": text, "stderr": ""})
    }
}

/// A slash command, which the log keeps in tags.
fn as_typed(text: &str) -> Option<String> {
    let name = tagged(text, "command-name").filter(|_| text.starts_with("<command-"))?;
    let typed = format!("{name} {}", tagged(text, "command-args").unwrap_or_default());
    Some(typed.trim_end().to_owned())
}

fn agent_type(log: &Path) -> Option<String> {
    let file = Some(log.with_extension("meta.json")).filter(|file| file.is_file())?;
    text_at(&Input::File(&file).json().ok()?, "/agentType").map(str::to_owned)
}

/// The name of the session's log, if `path` is in its folder of subagents.
pub(super) fn parent(path: &Path) -> Option<String> {
    name_of(path).strip_prefix("agent-")?;
    let session = path.ancestors().find(|folder| folder.ends_with("subagents"))?.parent()?;
    Some(session.file_name()?.to_str()?.to_owned())
}
