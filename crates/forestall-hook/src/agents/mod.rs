//! Each agent's protocol and settings. Its folders and logs are in `forestall-traces`.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;

use std::str::FromStr;

use crate::payload::Payload;
use crate::protocol::{Event, Protocol};

#[derive(Clone, Copy, Debug)]
pub struct Agent(&'static Protocol);

impl Agent {
    /// Others copy the first one's payloads and add to them, so a later agent's claim wins.
    pub const ALL: &[Self] = &[
        Self(&claude::PROTOCOL),
        Self(&codex::PROTOCOL),
        Self(&gemini::PROTOCOL),
        Self(&copilot::PROTOCOL),
        Self(&cursor::PROTOCOL),
    ];

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The names of all, as a sentence would list them.
    pub fn names() -> String {
        let names: Vec<_> = Self::ALL.iter().map(|agent| agent.name()).collect();
        names.join(", ")
    }

    pub(crate) fn protocol(self) -> &'static Protocol {
        self.0
    }

    /// The agent that sent a payload. `named` is the one in whose settings the hook stands, but some
    /// agents run the hooks in another's settings, and their calls must not pass unseen.
    pub(crate) fn of(payload: &Payload, named: Option<Self>) -> Self {
        let event = payload.text("hook_event_name");
        let knows = |agent: &Self| agent.0.event(event.as_deref()) != Event::Other;
        let mut claimants = Self::ALL.iter().copied().rev().filter(|_| event.is_some());
        let sender = claimants.find(|agent| knows(agent) && (agent.0.recognises)(payload));
        match (named.filter(knows), sender) {
            (Some(named), Some(sender)) if sender.also_runs(named) => sender,
            (named, sender) => named.or(sender).unwrap_or(Self(&claude::PROTOCOL)),
        }
    }

    /// Whether it runs the hooks in the project settings of `other`, besides its own.
    pub(crate) fn also_runs(self, other: Self) -> bool {
        self.0.settings.also_runs == Some(other.name())
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the agents are {}", Agent::names())]
pub struct UnknownAgent;

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Self, UnknownAgent> {
        Self::ALL.iter().copied().find(|agent| agent.name() == name).ok_or(UnknownAgent)
    }
}
