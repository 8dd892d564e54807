//! Faults in who publishes what and who subscribes to it.

use std::collections::{BTreeSet, HashMap};

use forestall_core::status::registry::Agent;
use forestall_core::{StatusGate, Timestamp};
use forestall_expr::did_you_mean;

use super::events::{self, Events};
use super::{ContractReport, listed, ralph, similar_agent};

pub(super) fn check(gate: &StatusGate, now: Timestamp, report: &mut ContractReport) {
    let registry = gate.registry();
    duplicate_ids(gate, report);
    misspelt_observers(gate, report);
    if let Some(event_loop) = &registry.ralph {
        return ralph::check(gate, event_loop, now, report);
    }
    if gate.settings().registry.agents_path == "hats" {
        let note = "Ralph routes otherwise than these settings do: use `registry.preset: ralph`";
        report.notes.push(note.to_owned());
    }
    if !registry.has_subscriptions() {
        let key = &gate.settings().registry.subscribes_key;
        report.notes.push(format!("no agent has `{key}`, so there is no routing to check"));
        return;
    }
    unpublished_subscriptions(gate, now, report);
    unconsumed_events(gate, report);
    unrouted_skip_forms(gate, report);
    if registry.entry_events.is_empty() {
        let note = "the registry has no entry events, so reachability was not checked";
        report.notes.push(note.to_owned());
    } else {
        unreachable_agents(gate, now, report);
    }
}

fn duplicate_ids(gate: &StatusGate, report: &mut ContractReport) {
    let registry = gate.registry();
    let mut firsts = HashMap::new();
    for Agent { id, .. } in &registry.agents {
        let first = *firsts.entry(&id.name).or_insert(id);
        if !std::ptr::eq(first, id) {
            let finding = registry.at(id, format!("the id `{}` is used twice", id.name));
            let line = registry.at(first, "").line();
            report.add("duplicate-id", finding, format!("it is first used on line {line}"));
        }
    }
}

/// An observer need not be in the registry, so only a near miss is worth a note.
fn misspelt_observers(gate: &StatusGate, report: &mut ContractReport) {
    for name in gate.settings().exempt.iter().filter(|name| gate.vocabulary(name).is_none()) {
        if let Some(question) = similar_agent(gate, name) {
            report.notes.push(format!("the exempt `{name}` is not in the registry: {question}"));
        }
    }
}

fn unrouted_skip_forms(gate: &StatusGate, report: &mut ContractReport) {
    let registry = gate.registry();
    let subscriptions = registry.agents.iter().flat_map(|agent| &agent.subscribes_to);
    let named = subscriptions.chain(&registry.terminal_events).map(|event| event.name.as_str());
    for suffix in &gate.settings().allowed_suffixes {
        // Only a subscription that takes every such status takes this one.
        if !gate.is_dead_end(&format!("*{suffix}")) {
            continue;
        }
        let routed: BTreeSet<_> = named.clone().filter(|name| name.ends_with(suffix)).collect();
        let except =
            if routed.is_empty() { String::new() } else { format!(", except {}", listed(routed)) };
        report.notes.push(format!(
            "a status that ends in `{suffix}` is allowed but may stop a run{except}: \
             subscribe an agent to `*{suffix}`, or take the ending out of `allowed_suffixes`"
        ));
    }
}

pub(super) fn unpublished_subscriptions(
    gate: &StatusGate,
    now: Timestamp,
    report: &mut ContractReport,
) {
    let registry = gate.registry();
    let events = Events::of_all_agents(gate, now);
    for agent in &registry.agents {
        for wanted in agent.subscribes_to.iter().filter(|wanted| !events.can_match(&wanted.name)) {
            let id = &agent.id.name;
            let event = &wanted.name;
            let message = format!("`{id}` subscribes to `{event}`, which nothing publishes");
            let similar = did_you_mean(event, events.named.iter().copied());
            let help = similar.as_deref().unwrap_or("publish it, or list it as an entry event");
            report.add("unpublished-subscription", registry.at(wanted, message), help);
        }
    }
}

fn unconsumed_events(gate: &StatusGate, report: &mut ContractReport) {
    let registry = gate.registry();
    for event in registry.entry_events.iter().filter(|event| !gate.is_consumed(&event.name)) {
        let message = format!("nothing consumes the entry event `{}`", event.name);
        report.add("unconsumed-event", registry.at(event, message), "subscribe an agent to it");
    }
    let leads_on =
        |event| events::may_be_consumed(gate, event) || events::may_be_terminal(gate, event);
    for agent in &registry.agents {
        for event in agent.publishes.iter().filter(|event| !leads_on(&event.name)) {
            let id = &agent.id.name;
            let name = &event.name;
            let message = format!("`{id}` publishes `{name}`, which nothing consumes");
            let help = if events::takers(gate, name).is_empty() {
                "a run would stop here: subscribe an agent to it, or list it as a terminal event"
            } else {
                "only observers see it: subscribe an agent to it, or list it as a terminal event"
            };
            report.add("unconsumed-event", registry.at(event, message), help);
        }
    }
}

pub(super) fn unreachable_agents(gate: &StatusGate, now: Timestamp, report: &mut ContractReport) {
    let registry = gate.registry();
    let mut events = Events::at_entry(gate, now);
    let mut waiting: Vec<_> = registry.agents.iter().collect();
    loop {
        let started: Vec<_> = waiting.extract_if(.., |agent| events.can_start(agent)).collect();
        if started.is_empty() {
            break;
        }
        for agent in started {
            events.add_those_of(agent);
        }
    }
    // An observer with no subscriptions, such as the bus itself, is not started by events.
    waiting.retain(|agent| !(agent.subscribes_to.is_empty() && gate.is_exempt(&agent.id.name)));
    for Agent { id, .. } in waiting {
        let finding = registry.at(id, format!("no run reaches `{}`", id.name));
        report.add(
            "unreachable-agent",
            finding,
            "no chain of events leads here from an entry event",
        );
    }
}
