//! The hook that coding agents run, as a new process, before and after each tool call.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod agents;
mod calls;
mod doctor;
mod duplicate;
mod entry;
mod finish;
mod folders;
mod git;
mod install;
pub mod last_loaded;
mod lookups;
mod messages;
mod payload;
mod protocol;
mod settings;
mod site;
mod stops;
mod team;
mod transcript;
mod unchecked;
mod unreadable;
mod workspace;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forestall_core::server::Server;
use forestall_core::{Policy, Timestamp};
use forestall_expr::{did_you_mean, shorten};
use forestall_runtime::{Gatekeeper, LoadedPolicy};
use forestall_store::session_key;
use serde_json::{Value as Json, json};

pub use self::agents::{Agent, UnknownAgent};
pub use self::doctor::{Check, Doctor, Health, can_start};
pub use self::install::{Edited, InstallError, Installation};
use self::payload::Payload;
use self::protocol::{Event, Protocol, Ruling};
use self::site::Site;
use self::team::Outbox;
pub use self::team::Team;

/// One event from an agent.
#[derive(Debug)]
pub struct Invocation {
    sender: Agent,
    /// The agent in whose settings the hook stands, which need not be the sender.
    owner: Agent,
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
    pub fn read(input: impl Read, owner: Option<Agent>) -> Self {
        let payload = Payload::read(input);
        let sender = Agent::of(&payload, owner);
        let protocol = sender.protocol();
        let event = protocol.event(payload.text("hook_event_name").as_deref());
        Self { sender, owner: owner.unwrap_or(sender), protocol, event, payload }
    }

    /// The policy and the store that a committed entry means by these relative paths.
    pub fn in_project(&self, policy: &Path, store: Option<&str>) -> (PathBuf, Option<String>) {
        let named = (self.protocol.project)(&self.payload);
        let site = Site::new(entry::project_of(self.owner, policy, named));
        (site.project.join(policy), store.map(|location| site.store(location)))
    }

    /// `warning` is for the user, who is told before each call and not again after it.
    pub async fn answer(
        &self,
        keeper: Gatekeeper,
        policy: Policy,
        now: Timestamp,
        warning: Option<&str>,
        team: Option<&Team>,
    ) -> Reply {
        let file = Path::new(&*policy.source().name);
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        if duplicate::is_duplicate(self, &file) {
            return self.reply(Ruling::default());
        }
        let gates = &Gates {
            // An agent runs each policy's hook on every call, and each must see the call once.
            keeper: keeper.with_server(Server::of_hook(&file.to_string_lossy())),
            policy: Arc::new(LoadedPolicy::new(policy)),
            now,
        };
        let ruling = match self.event {
            Event::Before | Event::Unknown => match stops::decide_ending_call(self, gates).await {
                status if status.objection.is_some() => status,
                status => calls::decide(self, gates).await.after(&status),
            },
            Event::After | Event::Failed => calls::record(self, gates).await,
            Event::SubagentStop => stops::decide(self, gates).await,
            Event::Prompt | Event::Replied => messages::record(self, gates).await,
            Event::Stop => finish::decide(self, gates).await,
            Event::Other => self.unhandled(),
        };
        let only_records = [Event::After, Event::Failed, Event::Prompt, Event::Replied];
        if only_records.contains(&self.event) {
            return self.reply(ruling);
        }
        let unsent = self.send_decisions(team, &gates.keeper).await;
        self.reply(unsent.as_deref().into_iter().chain(warning).fold(ruling, Ruling::warning_first))
    }

    /// Says why, if they could not be sent.
    async fn send_decisions(&self, team: Option<&Team>, keeper: &Gatekeeper) -> Option<String> {
        let session = self.session();
        let outbox = Outbox {
            team: team?,
            store: keeper.store(),
            hook: keeper.server(),
            session: session.as_deref(),
        };
        let why = outbox.send().await.err()?;
        Some(format!("decisions will be sent to the team's service later: {why}"))
    }

    /// The reply when the policy at `path` cannot be put to work.
    pub fn answer_broken(&self, path: &Path, why: &str) -> Reply {
        self.reply(match self.event {
            Event::Before | Event::Unknown => unchecked::broken_setup(path, why),
            Event::SubagentStop => stops::not_checked(why),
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
            (None, _) => notice.as_deref().map_or_else(|| json!({}), self.protocol.notice),
        };
        Reply::Answer { output, notice }
    }

    /// Whether the agent is at work only because a hook has sent it back, where it says.
    fn was_sent_back(&self) -> Option<bool> {
        let loops = || self.payload.get("loop_count").map(|loops: u64| loops > 0);
        self.payload.get("stop_hook_active").or_else(loops)
    }

    fn session(&self) -> Option<String> {
        (self.protocol.session)(&self.payload).map(|id| session_key(&id))
    }
}
