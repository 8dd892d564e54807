//! A decision as a span.

use std::time::{SystemTime, UNIX_EPOCH};

use forestall_core::Verdict;
use forestall_expr::shorten;
use uuid::Uuid;

use super::observation::{Observation, Subject};
use super::otlp::{Event, KeyValue, SPAN_KIND_SERVER, Span};

/// Bounds the names that a caller chooses, and with them the queue's memory.
const MAX_NAME_LENGTH: usize = 120;

pub(super) fn of(observation: &Observation<'_>) -> Span {
    let Observation { start, duration, subject, .. } = *observation;
    let end = unix_nanos(start.time + duration);
    let trace_id = start.parent.map_or_else(|| Uuid::new_v4().as_u128(), |parent| parent.trace_id);
    let (_, span_id) = Uuid::new_v4().as_u64_pair();
    Span {
        trace_id: trace_id.to_be_bytes().into(),
        span_id: span_id.to_be_bytes().into(),
        parent_span_id: start.parent.iter().flat_map(|one| one.span_id.to_be_bytes()).collect(),
        name: format!("decide {}", subject.kind()),
        kind: SPAN_KIND_SERVER,
        start_time_unix_nano: unix_nanos(start.time),
        end_time_unix_nano: end,
        attributes: attributes(observation),
        events: events(observation, end),
    }
}

fn attributes(observation: &Observation<'_>) -> Vec<KeyValue> {
    let (key, name) = match observation.subject {
        Subject::Call { tool } => ("gen_ai.tool.name", tool),
        Subject::Status { agent } => ("gen_ai.agent.id", agent),
    };
    let known = [
        Some(KeyValue::text(key, &shorten(name, MAX_NAME_LENGTH))),
        Some(verdict(observation.verdict)),
        observation.session.map(|id| KeyValue::text("gen_ai.conversation.id", id)),
        observation.id.map(|id| KeyValue::integer("forestall.decision.id", id)),
    ];
    known.into_iter().flatten().collect()
}

fn events(observation: &Observation<'_>, time_unix_nano: u64) -> Vec<Event> {
    let event = |name: &str, gate, own: Option<Verdict>| {
        let gate = KeyValue::text("forestall.gate", gate);
        let attributes = [gate].into_iter().chain(own.map(verdict)).collect();
        Event { time_unix_nano, name: name.to_owned(), attributes }
    };
    let errors = observation.errors.iter().map(|gate| event("forestall.error", gate, None));
    let objections = observation.gates.iter().filter_map(|&(gate, own)| {
        let name = match own {
            Verdict::Allow => return None,
            Verdict::Warn => "forestall.warning",
            Verdict::Hold => "forestall.hold",
            _ => "forestall.rejection",
        };
        Some(event(name, gate, Some(own)))
    });
    errors.chain(objections).collect()
}

fn verdict(verdict: Verdict) -> KeyValue {
    KeyValue::text("forestall.verdict", verdict.as_str())
}

fn unix_nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().try_into().unwrap_or(u64::MAX)
}
