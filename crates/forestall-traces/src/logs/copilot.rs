//! Copilot's log: a line for each event, those of subagents among them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::context::home_in;
use super::line::{LineError, arguments, is_set, list_at, text_at, unknown};
use super::session::{CallId, Session};
use super::{Agent, Reader};
use crate::agents::folders::{COPILOT, COPILOT_SESSIONS, added_in_copilot};
use crate::agents::outcome::of_copilot;

/// The families of events that hold no call of the agent's, or only repeat one.
const BOOKKEEPING: &str = "assistant external_tool hook mcp model permission session skill \
    subagent system tool_search user_input";

pub(super) const AGENT: Agent = Agent {
    files: COPILOT,
    recognises: |line| {
        text_at(line, "/type") == Some("session.start") && line.pointer("/data/sessionId").is_some()
    },
    reader: |_| Box::new(Copilot::default()),
};

#[derive(Default)]
struct Copilot {
    unanswered: HashMap<String, CallId>,
    /// By the subagent's id.
    agent_types: HashMap<String, String>,
}

impl Reader for Copilot {
    fn read(&mut self, line: &Json, session: &mut Session) -> Result<(), LineError> {
        if !session.is_new(text_at(line, "/id")) {
            return Ok(());
        }
        session.note_time(line);
        let data = line.get("data").unwrap_or(&Json::Null);
        let agent = text_at(line, "/agentId").or(text_at(data, "/parentToolCallId"));
        session.is_subagent = agent.is_some();
        session.place.agent_type = agent.and_then(|id| self.agent_types.get(id)).cloned();
        let text = text_at(data, "/content").unwrap_or_default();
        let call_id = text_at(data, "/toolCallId").unwrap_or_default();
        let call_key = || format!("{} {call_id}", agent.unwrap_or_default());
        match text_at(line, "/type").unwrap_or_default() {
            "session.start" | "session.resume" => {
                let id = text_at(data, "/sessionId");
                session.name(id);
                if id.is_some() && id != session.id.as_deref() {
                    return Err(LineError::SecondSession);
                }
                session.place.own =
                    session.id.as_ref().map(|id| Path::new(COPILOT_SESSIONS).join(id));
                move_to(data.get("context"), session);
            }
            "session.context_changed" => move_to(Some(data), session),
            "system.message" => {
                let own = text.lines().find_map(|line| line.strip_prefix("Session folder: "));
                let home = own.and_then(|folder| home_in(Path::new(folder), COPILOT));
                session.place.home = home.or(session.place.home.take());
                session.place.added = added_in_copilot(line).unwrap_or_default();
            }
            "subagent.started" => {
                let name = text_at(data, "/agentName").unwrap_or_default();
                self.agent_types.insert(agent.unwrap_or(call_id).to_owned(), name.to_owned());
            }
            "user.message" if is_typed(data) => session.prompt(text),
            "user.message" => session.stop(),
            "assistant.message" if list_at(data, "/toolRequests").is_empty() => session.say(text),
            "abort" => session.break_off(),
            "tool.execution_start" => {
                let tool = text_at(data, "/toolName").ok_or(LineError::UnnamedCall)?;
                let call = session.call(as_in_hook(tool), arguments(data.get("arguments")));
                self.unanswered.insert(call_key(), call);
            }
            "tool.execution_complete" => {
                if let Some(call) = self.unanswered.remove(&call_key()) {
                    read_result(call, data, session);
                }
            }
            // The user has run that command, which no hook judges.
            "tool.user_requested" => {}
            kind if BOOKKEEPING.split(' ').any(|it| kind.split('.').next() == Some(it)) => {}
            kind => return unknown(kind, data, session),
        }
        Ok(())
    }
}

/// Skills, other agents and autopilot write in the user's place too.
fn is_typed(message: &Json) -> bool {
    text_at(message, "/source").is_none_or(|source| source == "user")
        && !is_set(message, "/isAutopilotContinuation")
}

fn move_to(context: Option<&Json>, Session { place, .. }: &mut Session) {
    let folder = |pointer| Some(PathBuf::from(text_at(context?, pointer)?));
    if let Some(cwd) = folder("/cwd") {
        place.project = folder("/gitRoot").or_else(|| Some(cwd.clone()));
        place.cwd = Some(cwd);
    }
}

/// Copilot asks its hooks about all calls of a round before it runs any.
fn read_result(call: CallId, data: &Json, session: &mut Session) {
    let text = text_at(data, "/error/message").or(text_at(data, "/result/content"));
    let text = text.unwrap_or_default();
    if matches!(text_at(data, "/error/code"), Some("denied" | "rejected")) {
        return session.deny(call, text);
    }
    let Some(made) = session.get(call) else { return };
    let outcome = of_copilot(&made.tool, text, is_set(data, "/success"));
    session.end_late(call, outcome);
}

/// To a hook, Copilot gives its tools the names of Claude Code's.
fn as_in_hook(tool: &str) -> &str {
    match tool {
        "bash" | "powershell" => "Bash",
        "view" => "Read",
        "create" => "Write",
        "edit" | "str_replace_editor" | "apply_patch" => "Edit",
        "grep" | "rg" => "Grep",
        "glob" => "Glob",
        "web_fetch" => "WebFetch",
        "web_search" => "WebSearch",
        "ask_user" => "AskUserQuestion",
        "update_todo" => "TodoWrite",
        "task" => "Agent",
        other => other,
    }
}
