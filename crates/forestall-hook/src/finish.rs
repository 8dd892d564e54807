//! The finish gates, when the agent tries to end its turn.

use forestall_core::{Call, Role, Verdict};
use forestall_runtime::Request;

use super::protocol::Ruling;
use super::workspace::Workspace;
use super::{Gates, Invocation, calls, messages};

pub(super) async fn decide(invocation: &Invocation, gates: &Gates) -> Ruling {
    let noted = messages::record(invocation, gates).await;
    // Cursor also reports a turn that the user has broken off.
    let is_broken_off = invocation.payload.text("status").is_some_and(|it| it != "completed");
    if is_broken_off || !gates.policy.active_gates().any(|gate| gate.is_finish) {
        return noted;
    }
    let workspace = Workspace::of(invocation);
    let call = Call::finish(&reply(invocation, gates).await, gates.now);
    let call =
        messages::supply(call.with_context(workspace.context(invocation)), invocation, gates);
    let request = Request::new(call.await, calls::session_of(invocation));
    let Ok(admitted) = gates.keeper.admit_call(&gates.policy, &request, &workspace).await else {
        return noted;
    };
    let decision = &admitted.decision;
    // With no count there is no cap, so the agent is sent back only once.
    let is_counted = admitted.id.is_some() && request.ticket.session.id().is_some();
    match decision.verdict {
        Verdict::Reject if !is_counted && invocation.was_sent_back() => {
            Ruling::notice(decision.message.as_deref().unwrap_or_default())
        }
        Verdict::Escalate => Ruling { objection: None, ..calls::ruling(decision) },
        _ => calls::ruling(decision),
    }
}

async fn reply(invocation: &Invocation, gates: &Gates) -> String {
    if invocation.payload.has(invocation.protocol.reply_key) {
        return invocation.payload.text(invocation.protocol.reply_key).unwrap_or_default();
    }
    let last = messages::so_far(invocation, gates).await.pop();
    last.filter(|message| message.role == Role::Assistant).map(|it| it.text).unwrap_or_default()
}
