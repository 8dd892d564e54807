//! A decision as a span.

use std::time::SystemTime;

use forestall_core::Verdict;
use forestall_expr::shorten;
use opentelemetry::KeyValue;
use opentelemetry::trace::{Event, Span, SpanBuilder, SpanKind};
use opentelemetry_sdk::trace::SdkTracer;

use super::TraceParent;
use super::observation::{Observation, Subject};

/// Bounds the names that a caller chooses, and with them the queue's memory.
const MAX_NAME_LENGTH: usize = 120;

pub(super) fn record(tracer: &SdkTracer, observation: &Observation<'_>) {
    let Observation { start, duration, subject, .. } = *observation;
    let end = start.time + duration;
    let parent = start.parent.map(TraceParent::context).unwrap_or_default();
    SpanBuilder::from_name(format!("decide {}", subject.kind()))
        .with_kind(SpanKind::Server)
        .with_start_time(start.time)
        .with_attributes(attributes(observation))
        .with_events(events(observation, end))
        .start_with_context(tracer, &parent)
        .end_with_timestamp(end);
}

fn attributes(observation: &Observation<'_>) -> impl Iterator<Item = KeyValue> {
    let (key, name) = match observation.subject {
        Subject::Call { tool } => ("gen_ai.tool.name", tool),
        Subject::Status { agent } => ("gen_ai.agent.id", agent),
    };
    let known = [
        Some(KeyValue::new(key, shorten(name, MAX_NAME_LENGTH).to_string())),
        Some(verdict_attribute(observation.verdict)),
        observation.session.map(|id| KeyValue::new("gen_ai.conversation.id", id.to_owned())),
        observation.id.map(|id| KeyValue::new("forestall.decision.id", id)),
    ];
    known.into_iter().flatten()
}

fn events(observation: &Observation<'_>, time: SystemTime) -> Vec<Event> {
    let event = |name: &'static str, gate: &str, verdict: Option<Verdict>| {
        let mut attributes = vec![KeyValue::new("forestall.gate", gate.to_owned())];
        attributes.extend(verdict.map(verdict_attribute));
        Event::new(name, time, attributes, 0)
    };
    let errors = observation.errors.iter().map(|gate| event("forestall.error", gate, None));
    let objections = observation.gates.iter().filter_map(|&(gate, verdict)| {
        let name = match verdict {
            Verdict::Allow => return None,
            Verdict::Warn => "forestall.warning",
            Verdict::Hold => "forestall.hold",
            _ => "forestall.rejection",
        };
        Some(event(name, gate, Some(verdict)))
    });
    errors.chain(objections).collect()
}

fn verdict_attribute(verdict: Verdict) -> KeyValue {
    KeyValue::new("forestall.verdict", verdict.as_str())
}
