//! A routing table kept by hand, against the routing that the subscriptions give.

use std::collections::BTreeSet;

use forestall_core::document::Place;
use forestall_core::status::registry::Mention;
use forestall_core::{Diagnostic, StatusGate};

use super::{ContractReport, listed};

pub(super) fn check(gate: &StatusGate, report: &mut ContractReport) -> Result<(), Diagnostic> {
    let registry = gate.registry();
    let graph = registry.document.root().field("bus_graph");
    if graph.json.is_null() || !registry.has_subscriptions() {
        return Ok(());
    }
    if !graph.json.is_object() {
        return Err(graph.key_error("`bus_graph` must map each event to a list of agents"));
    }
    let mut rows = Vec::new();
    for (event, place) in graph.fields() {
        let agents: Result<Vec<String>, _> = place.items().map(Place::parse).collect();
        rows.push((Mention { name: event.to_owned(), span: place.key_span() }, agents?));
    }
    let subscribed = registry.agents.iter().flat_map(|agent| &agent.subscribes_to);
    let published = registry.agents.iter().flat_map(|agent| &agent.publishes);
    let events: BTreeSet<_> = subscribed
        .chain(published)
        // A table may spell a wildcard out, event by event.
        .filter(|event| !registry.wildcard.is_pattern(&event.name))
        .chain(&registry.entry_events)
        .chain(rows.iter().map(|(event, _)| event))
        .map(|event| &event.name)
        .collect();
    for event in events {
        let matching = rows.iter().filter(|(key, _)| registry.wildcard.matches(&key.name, event));
        let written: BTreeSet<_> = matching.flat_map(|(_, agents)| agents.clone()).collect();
        let derived: BTreeSet<_> = gate.subscribers(event).into_iter().collect();
        if written != derived {
            let written = listed(written);
            let derived = listed(derived);
            let message = format!(
                "`bus_graph` sends `{event}` to {written}, but the subscriptions send it to {derived}"
            );
            let row = if graph.json.get(event).is_some() { graph.field(event) } else { graph };
            let help = "derive the table from the subscriptions, or delete it";
            report.add("bus-graph-drift", row.key_error(message), help);
        }
    }
    Ok(())
}
