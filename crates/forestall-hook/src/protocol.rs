//! What differs from agent to agent, and what does not.

use std::str::FromStr;

use forestall_core::Policy;
use forestall_expr::shorten;
use serde_json::Value as Json;

use super::payload::Payload;
use super::{claude, codex, cursor, gemini};

/// Claude Code takes 10,000 characters in a string.
const MAX_MESSAGE: usize = 9000;
const NOTICE_PREFIX: &str = "Forestall: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
}

impl Agent {
    pub(super) const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor];

    pub(super) fn protocol(self) -> &'static Protocol {
        match self {
            Self::Claude => &claude::PROTOCOL,
            Self::Codex => &codex::PROTOCOL,
            Self::Gemini => &gemini::PROTOCOL,
            Self::Cursor => &cursor::PROTOCOL,
        }
    }

    /// Gemini and Cursor have event names of their own. Codex adds a field to Claude's payloads.
    pub(super) fn of(payload: &Payload) -> Self {
        let name = payload.text("hook_event_name").unwrap_or_default();
        let by_event = [Self::Gemini, Self::Cursor]
            .into_iter()
            .find(|agent| agent.protocol().event(Some(&name)) != Event::Other);
        by_event.unwrap_or(if payload.has("turn_id") { Self::Codex } else { Self::Claude })
    }
}

impl FromStr for Agent {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "claude" => Ok(Self::Claude),
            "codex" => Ok(Self::Codex),
            "gemini" => Ok(Self::Gemini),
            "cursor" => Ok(Self::Cursor),
            _ => Err("the agents are claude, codex, gemini and cursor"),
        }
    }
}

#[derive(Debug)]
pub(super) struct Protocol {
    pub(super) name: &'static str,
    pub(super) events: &'static [(&'static str, Event)],
    pub(super) session_key: &'static str,
    /// The environment variable that names the project's folder.
    pub(super) project_variable: Option<&'static str>,
    pub(super) outcome: fn(&Payload, Event, &Policy) -> Outcome,
    pub(super) deny: fn(&str) -> Json,
    /// Has the agent ask its user about the call, where it honours that.
    pub(super) ask: Option<fn(&str) -> Json>,
    /// Whether anybody is there to be asked, for an agent that would wait for ever otherwise.
    pub(super) is_attended: fn() -> bool,
    /// The field that holds the agent's last message, when it stops or has replied.
    pub(super) reply_key: &'static str,
    /// Whether that field begins with the replies for which the agent was sent back.
    pub(super) replies_add_up: bool,
    /// The tools with which the model sets a `prompt` that later comes as the user's.
    pub(super) scheduling_tools: &'static [&'static str],
    /// Sends an agent or a subagent back to work.
    pub(super) resume: fn(&str) -> Json,
    /// The field of a reply that the user is shown.
    pub(super) notice_key: &'static str,
    /// The settings file, from the project's folder or the home folder.
    pub(super) settings: &'static str,
    /// The hook in that file, from its command, its timeout in seconds and whether a failure blocks.
    pub(super) handler: fn(&str, u64, bool) -> Json,
    /// Whether handlers stand in groups, each under a matcher.
    pub(super) has_groups: bool,
}

impl Protocol {
    pub(super) fn event(&self, name: Option<&str>) -> Event {
        let Some(name) = name else { return Event::Unknown };
        self.events.iter().find(|(known, _)| *known == name).map_or(Event::Other, |known| known.1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    Before,
    After,
    Failed,
    SubagentStop,
    /// The user has written a message.
    Prompt,
    /// The agent has, where its stop does not say what.
    Replied,
    Stop,
    /// One that no gate is concerned with.
    Other,
    /// The payload does not say, so a call may be waiting.
    Unknown,
}

/// How a call ended.
pub(super) enum Outcome {
    Ran { result: Json, ok: bool },
    Declined,
}

/// Whether a tool's structured result says that it failed.
pub(super) fn reports_failure(result: &Json) -> bool {
    let mut codes = ["exit_code", "exitCode"].iter().filter_map(|key| result.get(key)?.as_i64());
    codes.any(|code| code != 0) || result.get("isError") == Some(&Json::Bool(true))
}

/// Whether `text` has a line that gives, after `label`, an exit code other than 0.
pub(super) fn has_failing_code(text: &str, label: &str) -> bool {
    let mut codes = text.lines().filter_map(|line| line.strip_prefix(label)?.trim().parse().ok());
    codes.any(|code: i64| code != 0)
}

/// An answer, before it is put in an agent's words.
#[derive(Debug, Default)]
pub(super) struct Ruling {
    /// Why the agent may not go on.
    pub(super) objection: Option<String>,
    /// What the user must confirm first.
    pub(super) question: Option<String>,
    /// For the user.
    pub(super) notice: Option<String>,
}

impl Ruling {
    pub(super) fn notice(text: impl AsRef<str>) -> Self {
        let notice = format!("{NOTICE_PREFIX}{}", shorten(text.as_ref(), MAX_MESSAGE));
        Self { notice: Some(notice), ..Self::default() }
    }

    pub(super) fn warning_first(self, warning: &str) -> Self {
        let own = self.notice.as_deref().and_then(|notice| notice.strip_prefix(NOTICE_PREFIX));
        let lines: Vec<_> = std::iter::once(warning).chain(own).collect();
        Self { notice: Self::notice(lines.join("\n")).notice, ..self }
    }

    pub(super) fn asking(self, question: &str) -> Self {
        Self { question: Some(shorten(question, MAX_MESSAGE).into_owned()), ..self }
    }

    /// Codex lets a call through if its denial has no reason.
    pub(super) fn objecting(self, reason: Option<&str>) -> Self {
        let reason = reason.filter(|text| !text.trim().is_empty()).unwrap_or("A gate objected.");
        Self { objection: Some(shorten(reason, MAX_MESSAGE).into_owned()), ..self }
    }
}
