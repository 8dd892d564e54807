//! The hook that coding agents run, as a new process, before and after each tool call.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod calls;
mod claude;
mod codex;
mod cursor;
mod finish;
mod gemini;
mod git;
mod install;
pub mod last_loaded;
mod lookups;
mod messages;
mod payload;
mod protocol;
mod stops;
mod unchecked;
mod unreadable;
mod workspace;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use forestall_core::server::Server;
use forestall_core::{Policy, Timestamp};
use forestall_expr::{did_you_mean, shorten};
use forestall_runtime::{Gatekeeper, LoadedPolicy};
use forestall_store::session_key;
use serde_json::{Value as Json, json};

pub use self::install::{InstallError, Installation, Installed};
use self::payload::Payload;
pub use self::protocol::Agent;
use self::protocol::{Event, Protocol, Ruling};

/// One event from an agent.
#[derive(Debug)]
pub struct Invocation {
    protocol: &'static Protocol,
    event: Event,
    payload: Payload,
}

/// What an event is put before.
struct Gates {
    keeper: Gatekeeper,
    policy: Arc<LoadedPolicy>,
    now: Timestamp,
}

#[derive(Debug)]
pub enum Reply {
    /// JSON for standard output, and what the user should know.
    Answer { output: Json, notice: Option<String> },
    /// The event is unknown, so the call is blocked in the one way that all agents share: exit
    /// code 2, with this reason on standard error.
    Refusal(String),
}

impl Invocation {
    pub fn read(input: impl Read, agent: Option<Agent>) -> Self {
        let payload = Payload::read(input);
        let name = payload.text("hook_event_name");
        let event_of = |agent: Agent| agent.protocol().event(name.as_deref());
        // Some agents run the hooks in another's settings, and their calls must not pass unseen.
        let agent = agent.filter(|&agent| event_of(agent) != Event::Other);
        let agent = agent.unwrap_or_else(|| Agent::of(&payload));
        Self { protocol: agent.protocol(), event: event_of(agent), payload }
    }

    /// `warning` is for the user, who is told before each call and not again after it.
    pub async fn answer(
        &self,
        keeper: Gatekeeper,
        policy: Policy,
        now: Timestamp,
        warning: Option<&str>,
    ) -> Reply {
        let file = Path::new(&*policy.source().name);
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        let gates = &Gates {
            // An agent runs each policy's hook on every call, and each must see the call once.
            keeper: keeper.with_server(Server::of_hook(&file.to_string_lossy())),
            policy: Arc::new(LoadedPolicy::new(policy)),
            now,
        };
        let ruling = match self.event {
            Event::Before | Event::Unknown => calls::decide(self, gates).await,
            Event::After | Event::Failed => calls::record(self, gates).await,
            Event::SubagentStop => stops::decide(self, gates).await,
            Event::Prompt | Event::Replied => messages::record(self, gates).await,
            Event::Stop => finish::decide(self, gates).await,
            Event::Other => self.unhandled(),
        };
        let only_records = [Event::After, Event::Failed, Event::Prompt, Event::Replied];
        match warning.filter(|_| !only_records.contains(&self.event)) {
            Some(warning) => self.reply(ruling.warning_first(warning)),
            None => self.reply(ruling),
        }
    }

    /// The reply when the policy at `path` cannot be put to work.
    pub fn answer_broken(&self, path: &Path, why: &str) -> Reply {
        self.reply(match self.event {
            Event::Before | Event::Unknown => unchecked::broken_setup(path, why),
            Event::SubagentStop => Ruling::notice(format!("the status was not checked: {why}")),
            Event::Stop => Ruling::notice(format!("no finish gate was run: {why}")),
            // The user is told before each call.
            Event::After | Event::Failed | Event::Prompt | Event::Replied => Ruling::default(),
            Event::Other => self.unhandled(),
        })
    }

    fn unhandled(&self) -> Ruling {
        let name = self.payload.text("hook_event_name").unwrap_or_default();
        let events = Agent::ALL.iter().flat_map(|agent| agent.protocol().events);
        let hint =
            did_you_mean(&name, events.map(|&(known, _)| known)).map(|help| format!(": {help}"));
        let hint = hint.unwrap_or_default();
        let name = shorten(&name, 120);
        Ruling::notice(format!("the event `{name}` is not handled, so nothing was checked{hint}"))
    }

    fn reply(&self, Ruling { objection, question, notice }: Ruling) -> Reply {
        let output = match (objection, self.event) {
            (Some(reason), Event::Unknown) => return Reply::Refusal(reason),
            (Some(reason), Event::SubagentStop | Event::Stop) => (self.protocol.resume)(&reason),
            (Some(reason), _) => (self.protocol.deny)(&reason),
            (None, _) if let Some((ask, question)) = self.protocol.ask.zip(question) => {
                ask(&question)
            }
            // What such an event accepts is unknown, and Codex fails a hook for a stray field.
            (None, Event::Other) => json!({}),
            // Never "allow", which would skip the user's own permission prompt.
            (None, _) => notice.iter().map(|text| (self.protocol.notice_key, &**text)).collect(),
        };
        Reply::Answer { output, notice }
    }

    /// Whether the agent is at work only because a hook has sent it back, where it says.
    fn was_sent_back(&self) -> Option<bool> {
        let loops = || self.payload.get("loop_count").map(|loops: u64| loops > 0);
        self.payload.get("stop_hook_active").or_else(loops)
    }

    fn session(&self) -> Option<String> {
        self.payload.text(self.protocol.session_key).map(|id| session_key(&id))
    }
}
