//! Codex's log: what the model wrote and was shown, and an item for each call that has ended.

use std::path::{Path, PathBuf};

use forestall_core::json::parse_result;
use serde_json::Value as Json;

use super::codex_calls::Made;
use super::codex_pairing::Pairing;
use super::line::{LineError, text_at, text_of, unknown};
use super::session::Session;
use super::subagents::{logs_under, name_of};
use super::{Agent, Reader};
use crate::agents::folders::{CODEX, added_in_codex, writable_in_codex};
use crate::input::Input;
use crate::lines::Lines;

/// Lines and items that hold no call, repeat one, or hold one that the provider has run.
const BOOKKEEPING: &str = "compacted inter_agent_communication inter_agent_communication_metadata \
    token_usage_record world_state additional_tools agent_message compaction compaction_trigger \
    context_compaction ghost_snapshot image_generation_call reasoning tool_search_call \
    tool_search_output web_search_call";

pub(super) const AGENT: Agent = Agent {
    files: CODEX,
    recognises: |line| {
        text_at(line, "/type") == Some("session_meta") && line.get("payload").is_some()
    },
    reader: |_| Box::new(Codex::default()),
};

#[derive(Default)]
struct Codex {
    /// The thread, once its first line has been read.
    id: Option<String>,
    /// Whether it goes on with a copy of the log of another, first line and all.
    is_fork: bool,
    added: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    calls: Pairing,
    subagents: Vec<String>,
}

impl Reader for Codex {
    fn read(&mut self, line: &Json, session: &mut Session) -> Result<(), LineError> {
        let payload = line.get("payload").unwrap_or(&Json::Null);
        session.note_time(line);
        if let Some(added) = added_in_codex(line) {
            self.added = added;
        }
        match text_at(line, "/type").unwrap_or_default() {
            "session_meta" if self.id.is_none() => self.begin(payload, session),
            "session_meta" if self.is_fork || self.id.as_deref() == text_at(payload, "/id") => {}
            "session_meta" => return Err(LineError::SecondSession),
            "turn_context" => {
                self.writable = writable_in_codex(payload);
                let never_asks = text_at(payload, "/approval_policy") == Some("never");
                let mode = if never_asks { "bypassPermissions" } else { "default" };
                session.place.permission_mode = Some(mode.to_owned());
                move_to(payload, session);
            }
            "response_item" => self.read_response(payload, session)?,
            "event_msg" => self.read_event(payload, session),
            kind => pass_over(kind, payload, session)?,
        }
        session.place.added = [self.added.as_slice(), &self.writable].concat();
        Ok(())
    }

    fn subagents(&self, path: &Path) -> Vec<PathBuf> {
        // Logs lie in a folder for each day, and a subagent may start on a later one.
        let days = path.ancestors().nth(4).filter(|folder| folder.ends_with("sessions"));
        let folder = days.or(path.parent()).filter(|_| !self.subagents.is_empty());
        let mut logs = folder.map(logs_under).unwrap_or_default();
        logs.retain(|log| self.subagents.iter().any(|id| name_of(log).ends_with(id)));
        logs
    }
}

impl Codex {
    fn begin(&mut self, meta: &Json, session: &mut Session) {
        self.id = Some(text_at(meta, "/id").unwrap_or_default().to_owned());
        self.is_fork =
            ["/forked_from_id", "/source/subagent"].iter().any(|it| meta.pointer(it).is_some());
        self.calls.has_items = text_at(meta, "/history_mode") == Some("paginated");
        session.name(text_at(meta, "/id"));
        move_to(meta, session);
        if meta.pointer("/source/subagent").is_some() {
            session.is_subagent = true;
            session.place.agent_type =
                Some(text_at(meta, "/agent_role").unwrap_or("default").to_owned());
        }
    }

    fn read_event(&mut self, event: &Json, session: &mut Session) {
        let item = event.get("item").unwrap_or(event);
        match text_at(item, "/type").unwrap_or_default() {
            "UserMessage" => session.prompt(&text_of(item.get("content"))),
            "user_message" => session.prompt(&text_of(item.get("message"))),
            "task_complete" | "turn_complete" => session.stop(),
            "turn_aborted" => session.break_off(),
            "SubAgentActivity" | "sub_agent_activity"
                if text_at(item, "/kind") == Some("started") =>
            {
                self.subagents.extend(text_at(item, "/agent_thread_id").map(str::to_owned));
            }
            _ => {
                let is_end = text_at(event, "/type") != Some("item_started");
                let id = text_at(item, "/id").or(text_at(item, "/call_id")).unwrap_or_default();
                if let Some((made, outcome)) = Made::of_item(item).filter(|_| is_end)
                    && session.is_new(Some(&format!("item {id}")))
                {
                    self.calls.end_item(id, made, outcome, session);
                }
            }
        }
    }

    fn read_response(&mut self, item: &Json, session: &mut Session) -> Result<(), LineError> {
        let id = text_at(item, "/call_id").unwrap_or_default();
        match text_at(item, "/type").unwrap_or_default() {
            "message" if text_at(item, "/role") == Some("assistant") => {
                session.say(&text_of(item.get("content")));
            }
            // Codex writes in the user's place too, so prompts are taken from events.
            "message" if text_at(item, "/role") == Some("user") => session.stop(),
            "message" => {}
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                let is_unseen = session.is_new(Some(&format!("call {id}")));
                let own_id = text_at(item, "/id");
                if own_id.map_or(is_unseen, |own_id| session.is_new(Some(own_id))) {
                    self.calls.request(id, item, session)?;
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                let output = item.get("output").unwrap_or(&Json::Null);
                // What `spawn_agent` gives, where no event tells of the subagent.
                let spawned = output
                    .as_str()
                    .filter(|text| text.starts_with("{\"agent_id\""))
                    .map(parse_result);
                self.subagents
                    .extend(spawned.and_then(|it| Some(text_at(&it, "/agent_id")?.to_owned())));
                self.calls.read_output(id, output, session);
            }
            kind => pass_over(kind, item, session)?,
        }
        Ok(())
    }
}

fn move_to(settings: &Json, Session { place, .. }: &mut Session) {
    if let Some(cwd) = text_at(settings, "/cwd") {
        place.project = Some(cwd.into());
    }
}

fn pass_over(kind: &str, payload: &Json, session: &mut Session) -> Result<(), LineError> {
    let is_known = BOOKKEEPING.split(' ').any(|known| known == kind);
    if is_known { Ok(()) } else { unknown(kind, payload, session) }
}

/// How the name of its parent's log ends, if `path` is a subagent's.
pub(super) fn parent(path: &Path) -> Option<String> {
    name_of(path).strip_prefix("rollout-")?;
    let first = Lines::new(Input::File(path).open().ok()?).next_line().ok()??;
    let meta = serde_json::from_str(&first.text).ok()?;
    text_at(&meta, "/payload/source/subagent/thread_spawn/parent_thread_id").map(str::to_owned)
}
