//! One run of a pipeline: its rejections in a row, and the dispatcher.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use super::registry::Agent;
use super::{StatusDecision, StatusGate};
use crate::admission::{Admission, EmittedStatus};
use crate::policy::file::Messages;
use crate::rejection_cap::{Rejection, Streak};
use crate::session::Session;
use crate::verdict::Verdict;

/// One run of a pipeline. It counts each agent's rejections toward the cap.
#[derive(Clone, Debug)]
pub struct Run {
    session: Session,
}

impl Default for Run {
    fn default() -> Self {
        // Only a session with an id counts rejections.
        Self { session: Session::new("run") }
    }
}

/// What a pipeline does after an agent has answered. No case is an empty success.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "route", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Route {
    /// Run these agents.
    Next {
        /// The status's subscribers, in the registry's order. Never empty.
        agents: Vec<String>,
    },
    /// The status is terminal: the run is over.
    Finished,
    /// Ask the same agent again.
    Retry {
        /// What to tell it.
        message: String,
    },
    /// The cap is reached: emit the failure event.
    Failed {
        /// The shared failure event.
        event: String,
        /// Its subscribers, if it has any.
        agents: Vec<String>,
    },
    /// The status passed the gate, but has no subscriber and is not terminal.
    Unrouted,
    /// The output has no status.
    NoStatus,
}

/// The gate's decision on an output, and where it leads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Routed {
    /// What the gate decided.
    pub decision: StatusDecision,
    /// What to do next.
    pub route: Route,
}

impl Run {
    /// A run with no rejections yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decides a status, and counts a rejection toward the agent's cap.
    pub fn decide(
        &mut self,
        gate: &StatusGate,
        agent: &str,
        status: Option<&str>,
        now: Timestamp,
    ) -> StatusDecision {
        let admission = Admission::new(EmittedStatus { gate, agent, status, at: now });
        let decision = admission.run_in_memory(&self.session, |_| Vec::new());
        self.session.streaks.entry(agent.to_owned()).or_default().advance_past_status(&decision);
        decision
    }

    /// Decides the status in an agent's JSON output, and routes it by the gate's own registry.
    pub fn dispatch(
        &mut self,
        gate: &StatusGate,
        agent: &str,
        output: &Json,
        now: Timestamp,
    ) -> Routed {
        let decision = self.decide(gate, agent, gate.status_of(output).as_deref(), now);
        Routed { route: gate.route(&decision), decision }
    }
}

#[doc(hidden)]
impl StatusGate {
    /// Makes a rejection an escalation, if it reaches the cap.
    pub(crate) fn apply_cap(&self, decision: &mut StatusDecision, streak: &Streak) {
        if decision.verdict != Verdict::Reject {
            return;
        }
        let cap = self.max_rejections;
        let Some(reached) = streak.escalation(|| Rejection::of_status(decision), cap) else {
            return;
        };
        let count = reached.count();
        let event = self.settings.failure_event();
        decision.rejections = reached.into_rejections();
        let tried: Json = decision.rejections.iter().map(|one| one.status.clone()).collect();
        decision.verdict = Verdict::Escalate;
        decision.event = Some(event.to_owned());
        let vocabulary = match self.messages {
            Messages::Bare => String::new(),
            Messages::Teaching => format!(" Its vocabulary is: {}.", decision.allowed.join(", ")),
        };
        decision.message = Some(format!(
            "{event}: {} was rejected {count} times in a row, for the statuses {tried}. \
             Stop retrying, and hand over to a person.{vocabulary}",
            decision.agent,
        ));
    }

    pub fn route(&self, decision: &StatusDecision) -> Route {
        match (&decision.event, &decision.status) {
            (Some(event), _) => {
                Route::Failed { event: event.clone(), agents: self.subscribers(event) }
            }
            _ if !decision.verdict.proceeds() => {
                Route::Retry { message: decision.message.clone().unwrap_or_default() }
            }
            (_, None) => match &self.registry.ralph {
                Some(event_loop) if self.vocabulary(&decision.agent).is_some() => {
                    let next = event_loop.next_after_silence(&self.registry, &decision.agent);
                    Route::Next { agents: vec![next.to_owned()] }
                }
                _ => Route::NoStatus,
            },
            (_, Some(status)) if self.is_consumed(status) => {
                Route::Next { agents: self.subscribers(status) }
            }
            (_, Some(status)) if self.is_terminal(status) => Route::Finished,
            _ => Route::Unrouted,
        }
    }

    /// The ids of the agents that take `event`, each once.
    pub fn subscribers(&self, event: &str) -> Vec<String> {
        if let Some(event_loop) = &self.registry.ralph {
            return event_loop
                .next_after(&self.registry, event)
                .map(str::to_owned)
                .into_iter()
                .collect();
        }
        let mut ids = Vec::new();
        for agent in self.registry.subscribers(event) {
            if !ids.contains(&agent.id.name) {
                ids.push(agent.id.name.clone());
            }
        }
        ids
    }

    /// Whether an agent carries on from `event`. An observer's `*` would hide every dead end.
    pub fn is_consumed(&self, event: &str) -> bool {
        if let Some(event_loop) = &self.registry.ralph {
            return event_loop.next_after(&self.registry, event).is_some();
        }
        let takes = |wanted: &str| self.registry.wildcard.matches(wanted, event);
        self.registry.agents.iter().any(|agent| self.carries_on(agent, takes))
    }

    /// Whether `agent` does more than observe, through a subscription that `takes` an event.
    pub fn carries_on(&self, agent: &Agent, takes: impl Fn(&str) -> bool) -> bool {
        let is_observer = self.is_exempt(&agent.id.name) || agent.publishes.is_empty();
        let mut wanted = agent.subscribes_to.iter().map(|wanted| wanted.name.as_str());
        wanted.any(|wanted| takes(wanted) && !(is_observer && wanted == "*"))
    }

    /// Whether a run stops at `event` unfinished, as far as the registry can tell.
    pub fn is_dead_end(&self, event: &str) -> bool {
        self.registry.has_subscriptions() && !self.is_consumed(event) && !self.is_terminal(event)
    }

    pub fn is_terminal(&self, event: &str) -> bool {
        let named = self.registry.terminal_events.iter().map(|terminal| &terminal.name);
        named.chain(&self.settings.extra_allowed).any(|terminal| terminal == event)
    }
}
