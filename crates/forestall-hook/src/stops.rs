//! The status gate on a subagent's last message.

use forestall_core::admission::EmittedStatus;
use forestall_core::{Reason, StatusGate, Verdict};
use forestall_runtime::{AdmittedStatus, Ticket};

use super::protocol::Ruling;
use super::{Gates, Invocation};

pub(super) async fn decide(
    invocation: &Invocation,
    Gates { keeper, policy, now }: &Gates,
) -> Ruling {
    let payload = &invocation.payload;
    let agent = payload.text("agent_type").or_else(|| payload.text("subagent_type"));
    let Some(agent) = agent.filter(|_| policy.has_status_gate()) else { return Ruling::default() };
    let gate = &match StatusGate::from_policy(policy) {
        Ok(gate) => gate,
        Err(why) => return Ruling::notice(format!("the status was not checked: {why}")),
    };
    let message = payload.text("last_assistant_message").or_else(|| payload.text("summary"));
    let status = message.and_then(|message| status_in(gate, &message));
    let emitted = EmittedStatus { gate, agent: &agent, status: status.as_deref(), at: *now };
    let ticket = Ticket::of_status(invocation.session().as_deref(), None);
    let AdmittedStatus { decision, store_failure, .. } =
        match keeper.admit_status(emitted, &ticket).await {
            Ok(admitted) => admitted,
            Err(why) => return Ruling::notice(format!("the status was not checked: {why}")),
        };
    let is_counted = ticket.session.id().is_some() && store_failure.is_none();
    let uncounted = |why| Ruling::notice(format!("the status was not counted: {why}"));
    let ruling = store_failure.map(uncounted).unwrap_or_default();
    // With no count there is no cap, so the subagent is sent back only once.
    let was_sent_back = invocation.was_sent_back() == Some(true);
    match decision.message {
        Some(message) if decision.verdict == Verdict::Reject && (is_counted || !was_sent_back) => {
            ruling.objecting(Some(&message))
        }
        // Most subagents are no part of the pipeline.
        Some(message) if decision.reason != Reason::UnknownAgent => Ruling::notice(message),
        _ => ruling,
    }
}

/// The output is the whole message, or else the last fenced block or line that holds a status.
fn status_in(gate: &StatusGate, message: &str) -> Option<String> {
    let blocks = message.rsplit("```").map(|block| block.trim_start_matches("json"));
    let mut candidates = std::iter::once(message).chain(blocks).chain(message.lines().rev());
    candidates.find_map(|text| gate.status_of(&serde_json::from_str(text).ok()?))
}
