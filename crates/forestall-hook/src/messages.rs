//! The conversation, which a hook hears of one message at a time.

use forestall_core::policy::Gate;
use forestall_core::{Call, Message, Role};

use super::protocol::{Event, Ruling};
use super::{Gates, Invocation};

/// Claude Code hands an agent the report of a background task as a prompt that begins so.
const TASK_REPORT: &str = "<task-notification>";

/// Keeps the message of this event, if a gate may read it.
pub(super) async fn record(invocation: &Invocation, gates: &Gates) -> Ruling {
    let Gates { keeper, policy, now } = gates;
    let Invocation { payload, protocol, event } = invocation;
    let is_read =
        |gate: &Gate| gate.reads_conversation() || *event == Event::Replied && gate.reads_reply();
    let (role, key) = if *event == Event::Prompt {
        (Role::User, "prompt")
    } else {
        (Role::Assistant, protocol.reply_key)
    };
    // A model writes a subagent's prompt.
    let is_of_subagent = payload.text("agent_id").is_some();
    let text = payload.text(key).filter(|text| !is_of_subagent && !text.starts_with(TASK_REPORT));
    let Some((session, text)) =
        invocation.session().zip(text).filter(|_| policy.active_gates().any(is_read))
    else {
        return Ruling::default();
    };
    let message = Message::new(role, text).at(*now);
    match keeper.store().add_message(&session, keeper.server(), &message).await {
        Ok(()) => Ruling::default(),
        Err(why) => Ruling::notice(format!("a message is missing from the conversation: {why}")),
    }
}

/// Those that were kept. A store that fails gives none, and the decision reports that.
pub(super) async fn so_far(invocation: &Invocation, Gates { keeper, .. }: &Gates) -> Vec<Message> {
    let Some(session) = invocation.session() else { return Vec::new() };
    keeper.store().messages(&session, keeper.server()).await.unwrap_or_default()
}

/// Gives the call its conversation, if a gate on it reads that. With nothing from the user, the hook
/// has not been told of it, so it stays unknown.
pub(super) async fn supply(call: Call, invocation: &Invocation, gates: &Gates) -> Call {
    if !gates.policy.gates_for(&call).any(Gate::reads_conversation) {
        return call;
    }
    let messages = so_far(invocation, gates).await;
    let has_user = messages.iter().any(|message| message.role == Role::User);
    if has_user { call.with_conversation(messages) } else { call }
}
