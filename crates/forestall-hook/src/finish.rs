//! The finish gates, when the agent tries to end its turn.

use forestall_core::{Call, Role, Verdict};
use forestall_runtime::Request;
use serde_json::Value as Json;

use super::lookups::LocalLookups;
use super::payload::Payload;
use super::protocol::{Event, Ruling};
use super::workspace::Workspace;
use super::{Gates, Invocation, calls, messages};

pub(super) async fn decide(invocation: &Invocation, gates: &Gates) -> Ruling {
    let has_gates = gates.policy.active_gates().any(|gate| gate.is_finish);
    if !has_gates || !ends_turn(&invocation.payload) {
        return messages::record(invocation, gates).await;
    }
    let reply = reply(invocation, gates).await;
    let noted = messages::record(invocation, gates).await;
    let workspace = Workspace::of(invocation);
    let lookups = LocalLookups::new(invocation, &workspace, gates);
    let mut context = workspace.context(invocation, gates);
    if let Some(fields) = context.as_object_mut() {
        let began = messages::last_prompt_time(invocation, gates).await;
        fields.insert("turn_began".to_owned(), began.map(|time| time.to_string()).into());
    }
    let call = Call::finish(&reply, gates.now)
        .after_send_back(invocation.was_sent_back())
        .with_context(context);
    let call = messages::supply(call, invocation, gates);
    let request = Request::new(call.await, calls::session_of(invocation));
    let Ok(admitted) = gates.keeper.admit_call(&gates.policy, &request, &lookups).await else {
        return noted;
    };
    let decision = &admitted.decision;
    // With no count there is no cap, so the agent is sent back only once.
    let is_counted = admitted.id.is_some() && request.ticket.session.id().is_some();
    match decision.verdict {
        Verdict::Reject if !is_counted && invocation.was_sent_back() == Some(true) => {
            Ruling::notice(decision.message.as_deref().unwrap_or_default())
        }
        Verdict::Escalate => Ruling { objection: None, ..calls::ruling(decision) },
        _ => calls::ruling(decision),
    }
}

/// Cursor also reports a turn that the user has broken off, Claude Code a wait for a subagent, and
/// Copilot the end of a subagent's turn.
fn ends_turn(payload: &Payload) -> bool {
    let tasks: Vec<Json> = payload.get("background_tasks").unwrap_or_default();
    let waits = tasks.iter().any(|task| task["type"] == "subagent" && task["status"] == "running");
    !waits
        && payload.text("parent_agent_id").is_none()
        && payload.text("status").is_none_or(|status| status == "completed")
}

async fn reply(invocation: &Invocation, gates: &Gates) -> String {
    // An agent that reports each reply by itself does not repeat it when it stops.
    if invocation.protocol.events.iter().all(|&(_, event)| event != Event::Replied) {
        return messages::reply(invocation, gates).await.unwrap_or_default();
    }
    let last = messages::so_far(invocation, gates).await.pop();
    last.filter(|message| message.role == Role::Assistant).map(|it| it.text).unwrap_or_default()
}
