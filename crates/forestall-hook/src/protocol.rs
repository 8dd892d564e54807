//! What differs from agent to agent, and what does not.

use std::path::PathBuf;

use forestall_core::Policy;
use forestall_expr::shorten;
use forestall_traces::agents::outcome::Outcome;
use serde_json::Value as Json;

use super::payload::Payload;
use super::settings::Layout;
use super::site::Site;

/// Claude Code takes 10,000 characters in a string.
const MAX_MESSAGE: usize = 9000;
const NOTICE_PREFIX: &str = "Forestall: ";

#[derive(Debug)]
pub(super) struct Protocol {
    pub(super) name: &'static str,
    pub(super) events: &'static [(&'static str, Event)],
    /// Whether a payload with one of those events is this agent's, and not another's.
    pub(super) recognises: fn(&Payload) -> bool,
    /// The user's session, which its subagents share.
    pub(super) session: fn(&Payload) -> Option<String>,
    /// The field to blame if there is none.
    pub(super) session_key: &'static str,
    /// The project's folder, where the agent tells.
    pub(super) project: fn(&Payload) -> Option<PathBuf>,
    /// The folder in which a call asks to run, from the payload's `cwd`.
    pub(super) call_folder: fn(&Payload) -> Option<PathBuf>,
    /// The folders that the user has added to the project.
    pub(super) added_folders: fn(&Payload, &Site) -> Vec<PathBuf>,
    /// Where the agent keeps its plans, its memory and the like.
    pub(super) own_folders: fn(&Payload, &Site) -> Vec<PathBuf>,
    pub(super) outcome: fn(&Payload, Event, &Policy) -> Outcome,
    /// Whether a shell command that has failed in silence is known to have failed.
    pub(super) has_exit_codes: fn(&Payload) -> bool,
    pub(super) deny: fn(&str) -> Json,
    /// Has the agent ask its user about the call, where it honours that.
    pub(super) ask: Option<fn(&str) -> Json>,
    /// Whether anybody is there to be asked, for an agent that would wait for ever otherwise.
    pub(super) is_attended: fn() -> bool,
    /// The agent's last message, when it stops or has replied.
    pub(super) reply: fn(&Payload) -> Option<String>,
    /// Whether that message begins with the replies for which the agent was sent back.
    pub(super) replies_add_up: bool,
    /// The tools with which the model sets a `prompt` that later comes as the user's.
    pub(super) scheduling_tools: &'static [&'static str],
    /// Set if the agent has no event for a subagent's stop.
    pub(super) delegation: Option<Delegation>,
    /// Sends an agent or a subagent back to work.
    pub(super) resume: fn(&str) -> Json,
    /// An answer that only shows the user a text.
    pub(super) notice: fn(&str) -> Json,
    pub(super) settings: Layout,
}

/// The tools with which a subagent is started, and with which it ends its work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Delegation {
    pub(super) start: &'static str,
    /// The argument of `start` that names the subagent's type.
    pub(super) type_key: &'static str,
    pub(super) end: &'static str,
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

    /// This ruling, with the notice of one that came before it and had no objection.
    pub(super) fn after(self, earlier: &Self) -> Self {
        match earlier.notice.as_deref().and_then(|notice| notice.strip_prefix(NOTICE_PREFIX)) {
            Some(notice) => self.warning_first(notice),
            None => self,
        }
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
