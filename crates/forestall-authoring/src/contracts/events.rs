//! The events that can occur in a pipeline, and who may take them. A published event may be a
//! pattern, and then stands for each event that it matches.

use std::collections::BTreeSet;

use forestall_core::status::registry::Agent;
use forestall_core::{StatusGate, Timestamp};

use super::allowances;

/// The entry events, and what some set of agents may emit.
pub(super) struct Events<'g> {
    gate: &'g StatusGate,
    now: Timestamp,
    pub(super) named: BTreeSet<&'g str>,
    /// Skip forms cannot be listed, and occur once any agent runs.
    suffixes: &'g [String],
}

impl<'g> Events<'g> {
    pub(super) fn at_entry(gate: &'g StatusGate, now: Timestamp) -> Self {
        let registry = gate.registry();
        let entry = registry.entry_events.iter().map(|event| &event.name);
        let of_ralph = registry.ralph.iter().flat_map(|event_loop| &event_loop.own_events);
        Self {
            gate,
            now,
            named: entry.chain(of_ralph).map(String::as_str).collect(),
            suffixes: &[],
        }
    }

    pub(super) fn of_all_agents(gate: &'g StatusGate, now: Timestamp) -> Self {
        let mut events = Self::at_entry(gate, now);
        for agent in &gate.registry().agents {
            events.add_those_of(agent);
        }
        events
    }

    pub(super) fn add_those_of(&mut self, agent: &'g Agent) {
        let settings = self.gate.settings();
        let allowed = allowances::in_force(self.gate, self.now)
            .filter(|allowance| allowance.agent == agent.id.name)
            .map(|allowance| &allowance.status);
        let own = agent.publishes.iter().chain(&agent.default_status).map(|status| &status.name);
        self.named.extend(own.chain(allowed).chain(&settings.extra_allowed).map(String::as_str));
        self.named.insert(settings.failure_event());
        self.suffixes = &settings.allowed_suffixes;
    }

    pub(super) fn can_match(&self, subscription: &str) -> bool {
        self.matching(subscription).next().is_some()
    }

    /// An event that matches a hat's trigger may still go to another hat.
    pub(super) fn can_start(&self, agent: &Agent) -> bool {
        let wanted = agent.subscribes_to.iter().map(|wanted| wanted.name.as_str());
        wanted.flat_map(|wanted| self.matching(wanted)).any(|event| {
            self.gate.registry().ralph.is_none()
                || takers(self.gate, event).contains(&agent.id.name)
        })
    }

    fn matching<'e>(&'e self, subscription: &'e str) -> impl Iterator<Item = &'e str> {
        let wildcard = self.gate.registry().wildcard;
        let is_skip_form = self.suffixes.iter().any(|suffix| subscription.ends_with(suffix));
        let named = self.named.iter().copied();
        let named = named.filter(move |event| wildcard.overlap(subscription, event));
        is_skip_form.then_some(subscription).into_iter().chain(named)
    }
}

/// The ids of those who may run after a published event.
pub(super) fn takers(gate: &StatusGate, published: &str) -> Vec<String> {
    let registry = gate.registry();
    if !registry.wildcard.is_pattern(published) {
        return gate.subscribers(published);
    }
    let takes = |agent: &&Agent| {
        agent.subscribes_to.iter().any(|wanted| registry.wildcard.overlap(&wanted.name, published))
    };
    let ids: Vec<_> = registry.agents.iter().filter(takes).map(|it| it.id.name.clone()).collect();
    if ids.is_empty() { gate.subscribers(published) } else { ids }
}

/// Whether an agent carries on from a published event, or from any that it matches.
pub(super) fn may_be_consumed(gate: &StatusGate, published: &str) -> bool {
    let registry = gate.registry();
    let takes = |wanted: &str| registry.wildcard.overlap(wanted, published);
    gate.is_consumed(published)
        || registry.wildcard.is_pattern(published)
            && registry.agents.iter().any(|agent| gate.carries_on(agent, takes))
}

/// Whether a published event is terminal, or matches one that is.
pub(super) fn may_be_terminal(gate: &StatusGate, published: &str) -> bool {
    let registry = gate.registry();
    let mut terminals = registry.terminal_events.iter();
    gate.is_terminal(published)
        || terminals.any(|it| registry.wildcard.matches(published, &it.name))
}
