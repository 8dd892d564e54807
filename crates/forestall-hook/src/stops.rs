//! The status gate on a subagent's last message.

use forestall_core::{Policy, Reason, StatusGate, Timestamp, Verdict};
use forestall_runtime::Gatekeeper;

use super::Invocation;
use super::protocol::Ruling;

pub(super) fn has_status_gate(policy: &Policy) -> bool {
    !policy.document().root().field("status").json.is_null()
}

pub(super) async fn decide(invocation: &Invocation, keeper: &Gatekeeper, now: Timestamp) -> Ruling {
    let (policy, payload) = (&keeper.edition().policy, &invocation.payload);
    let agent = payload.text("agent_type").or_else(|| payload.text("subagent_type"));
    let Some(agent) = agent.filter(|_| has_status_gate(policy)) else { return Ruling::default() };
    let gate = match StatusGate::from_policy(policy) {
        Ok(gate) => gate,
        Err(why) => return Ruling::notice(format!("the status was not checked: {why}")),
    };
    let message = payload.text("last_assistant_message").or_else(|| payload.text("summary"));
    let status = message.and_then(|message| status_in(&gate, &message));
    let (uncounted, run) = (gate.decide(&agent, status.as_deref(), now), invocation.session());
    let (decision, ruling, is_counted) =
        match keeper.store().count_status(&gate, &uncounted, run.as_deref(), now).await {
            Ok((decision, _)) => (decision, Ruling::default(), run.is_some()),
            Err(why) => {
                (uncounted, Ruling::notice(format!("the status was not counted: {why}")), false)
            }
        };
    // With no count there is no cap, so the subagent is sent back only once.
    let was_sent_back = payload.get("stop_hook_active") == Some(true)
        || payload.get("loop_count").is_some_and(|loops: u64| loops > 0);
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
