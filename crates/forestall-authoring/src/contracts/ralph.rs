//! Faults in the routing of a Ralph pipeline. No event stops one, since Ralph takes what no hat does.

use std::collections::HashMap;

use forestall_core::status::ralph::{COORDINATOR, EventLoop, RESUME, START};
use forestall_core::{StatusGate, Timestamp};

use super::events::{self, Events};
use super::{ContractReport, listed, routing};

pub(super) fn check(
    gate: &StatusGate,
    event_loop: &EventLoop,
    now: Timestamp,
    report: &mut ContractReport,
) {
    let registry = gate.registry();
    if registry.agents.is_empty() {
        report.notes.push("Ralph has no hats here, so there is no routing to check".to_owned());
        return;
    }
    refused_triggers(gate, report);
    events_left_to_ralph(gate, report);
    let events = Events::of_all_agents(gate, now);
    match &event_loop.starting_event {
        Some(start) if falls_to_ralph(gate, &start.name) && start.name != START => {
            let message = format!("no hat takes the starting event `{}`", start.name);
            report.add("unconsumed-event", registry.at(start, message), "make it a hat's trigger");
        }
        Some(start) if !falls_to_ralph(gate, &start.name) => {}
        _ => return note_first_events(gate, &events, report),
    }
    routing::unpublished_subscriptions(gate, now, report);
    routing::unreachable_agents(gate, now, report);
    for required in event_loop.required_events.iter().filter(|it| !events.can_match(&it.name)) {
        let message =
            format!("a run cannot complete without `{}`, which no hat publishes", required.name);
        let help = "publish it, or take it out of `required_events`";
        report.add("unpublished-requirement", registry.at(required, message), help);
    }
}

fn falls_to_ralph(gate: &StatusGate, event: &str) -> bool {
    events::takers(gate, event) == [COORDINATOR]
}

/// Ralph does not start with these.
fn refused_triggers(gate: &StatusGate, report: &mut ContractReport) {
    let registry = gate.registry();
    let mut owners = HashMap::new();
    for hat in &registry.agents {
        for trigger in &hat.subscribes_to {
            let id = &hat.id.name;
            let name = trigger.name.as_str();
            if [START, RESUME].contains(&name) {
                let message =
                    format!("`{id}` has the trigger `{name}`, which Ralph keeps for itself");
                let help = "give it another trigger, and make that the `starting_event`";
                report.add("reserved-trigger", registry.at(trigger, message), help);
            } else if let Some(owner) = owners.insert(name, id) {
                let message = format!("`{id}` has the trigger `{name}`, and so has `{owner}`");
                let help = "Ralph lets a trigger stand only once";
                report.add("ambiguous-trigger", registry.at(trigger, message), help);
            }
        }
    }
}

fn events_left_to_ralph(gate: &StatusGate, report: &mut ContractReport) {
    for hat in &gate.registry().agents {
        let own = hat.publishes.iter().chain(&hat.default_status).map(|event| &event.name);
        let mut left: Vec<_> = own
            .filter(|event| falls_to_ralph(gate, event) && !events::may_be_terminal(gate, event))
            .collect();
        left.sort();
        left.dedup();
        if !left.is_empty() {
            report.notes.push(format!(
                "no hat takes {} from `{}`, so Ralph itself decides what comes next",
                listed(left),
                hat.id.name
            ));
        }
    }
}

/// Ralph may begin with any trigger, so one that no hat publishes need not be a fault.
fn note_first_events(gate: &StatusGate, events: &Events<'_>, report: &mut ContractReport) {
    let note =
        "with no `starting_event`, Ralph chooses the first hat, so reachability was not checked";
    report.notes.push(note.to_owned());
    let triggers = gate.registry().agents.iter().flat_map(|hat| &hat.subscribes_to);
    let unpublished: Vec<_> =
        triggers.map(|it| &it.name).filter(|it| !events.can_match(it)).collect();
    if !unpublished.is_empty() {
        report.notes.push(format!("only Ralph itself can publish {}", listed(unpublished)));
    }
}
