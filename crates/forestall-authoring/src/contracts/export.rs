//! The registry in the forms that other tools read.

use forestall_core::StatusGate;
use forestall_core::status::registry::Mention;
use serde_json::{Value as Json, json};

use super::{events, similar_agent};

#[derive(Debug, thiserror::Error)]
#[error("`{agent}` is not in the registry{}", after_colon(.help.as_deref()))]
pub struct UnknownAgent {
    agent: String,
    help: Option<String>,
}

fn after_colon(help: Option<&str>) -> String {
    help.map(|help| format!(": {help}")).unwrap_or_default()
}

/// A JSON Schema of an output whose status is in `agent`'s vocabulary.
pub fn output_schema(gate: &StatusGate, agent: &str) -> Result<Json, UnknownAgent> {
    let unknown = || UnknownAgent { agent: agent.to_owned(), help: similar_agent(gate, agent) };
    let vocabulary = gate.vocabulary(agent).ok_or_else(unknown)?;
    let wildcard = gate.registry().wildcard;
    let status = if vocabulary.iter().any(|status| wildcard.is_pattern(status)) {
        let each: Vec<_> = vocabulary.iter().map(|status| wildcard.regex(status)).collect();
        json!({"type": "string", "pattern": format!("^({})$", each.join("|"))})
    } else {
        json!({"type": "string", "enum": vocabulary})
    };
    Ok(gate.settings().status_path.rsplit('.').fold(status, |inner, key| {
        json!({
            "type": "object",
            "properties": {key: inner},
            "required": [key],
            "additionalProperties": false,
        })
    }))
}

/// The routing as a Mermaid flowchart: agents are boxes, and events are the arrows between them.
pub fn mermaid(gate: &StatusGate) -> String {
    let registry = gate.registry();
    // Nodes are numbered, because an id may be one of Mermaid's keywords, such as `end`.
    let node = |id: &str| {
        let position = registry.agents.iter().position(|agent| agent.id.name == id);
        // Only Ralph takes events without being in the registry.
        position.map_or_else(|| format!("coordinator([\"{}\"])", label(id)), |at| format!("a{at}"))
    };
    let mut lines = vec!["flowchart LR".to_owned()];
    let mut arrows: Vec<_> = registry
        .entry_events
        .iter()
        .map(|event| ("entry((start))".to_owned(), &event.name))
        .collect();
    for agent in &registry.agents {
        let id = &agent.id.name;
        lines.push(format!("{}[\"{}\"]", node(id), label(id)));
        let is_listed = |status: &&Mention| agent.publishes.iter().any(|it| it.name == status.name);
        let default = agent.default_status.iter().filter(|status| !is_listed(status));
        arrows.extend(agent.publishes.iter().chain(default).map(|event| (node(id), &event.name)));
    }
    for (from, event) in arrows {
        let mut targets: Vec<_> = events::takers(gate, event).iter().map(|id| node(id)).collect();
        if !events::may_be_consumed(gate, event) {
            let end = if events::may_be_terminal(gate, event) {
                "done((finish))"
            } else {
                "lost{{unrouted}}"
            };
            targets.push(end.to_owned());
        }
        lines.extend(targets.iter().map(|to| format!("{from} -->|\"{}\"| {to}", label(event))));
    }
    lines.join("\n    ")
}

/// A name with every character that Mermaid might read as syntax given by its code.
fn label(name: &str) -> String {
    let spell = |character: char| match character {
        plain if plain.is_alphanumeric() || " _-.".contains(plain) => plain.to_string(),
        other => format!("#{};", u32::from(other)),
    };
    name.chars().map(spell).collect()
}
