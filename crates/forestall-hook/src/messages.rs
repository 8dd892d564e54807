//! The conversation, which a hook hears of one message at a time.

use forestall_core::policy::Gate;
use forestall_core::{Call, Message, Role, Timestamp};
use forestall_expr::Fields;

use super::protocol::{Event, Ruling};
use super::{Gates, Invocation};

/// Keeps the message of this event, if a gate may read it. For a finish gate that does not, it keeps
/// only when the user wrote.
pub(super) async fn record(invocation: &Invocation, gates: &Gates) -> Ruling {
    let Gates { keeper, policy, now } = gates;
    let Invocation { payload, protocol, event, .. } = invocation;
    let needs_replies =
        *event == Event::Replied || *event == Event::Stop && protocol.replies_add_up;
    let is_read = |gate: &Gate| gate.reads_conversation() || needs_replies && gate.reads_reply();
    let keeps_text = policy.active_gates().any(is_read);
    let keeps_time = *event == Event::Prompt && policy.active_gates().any(|gate| gate.is_finish);
    // A model writes a subagent's prompt.
    let is_kept = (keeps_text || keeps_time) && payload.text("agent_id").is_none();
    let Some(session) = invocation.session().filter(|_| is_kept) else { return Ruling::default() };
    let message = if *event == Event::Prompt {
        prompt(invocation, gates, &session).await.map(|text| Message::new(Role::User, text))
    } else {
        reply(invocation, gates).await.map(|text| Message::new(Role::Assistant, text))
    };
    let Some(mut message) = message.filter(|it| !it.is_relayed()) else { return Ruling::default() };
    if !keeps_text {
        message.text.clear();
    }
    match keeper.store().add_message(&session, keeper.server(), &message.at(*now)).await {
        Ok(()) => Ruling::default(),
        Err(why) => Ruling::notice(format!("a message is missing from the conversation: {why}")),
    }
}

/// `None` for a prompt that the agent has scheduled for itself.
async fn prompt(invocation: &Invocation, gates: &Gates, session: &str) -> Option<String> {
    let text = invocation.payload.text("prompt")?;
    let schedulers = invocation.protocol.scheduling_tools;
    let reach =
        |tool: &str| schedulers.contains(&tool).then(|| Fields::Whole.at(&["args", "prompt"]));
    let earlier = gates.keeper.store().rewind(session, gates.keeper.server(), i64::MAX, &reach);
    let earlier = earlier.await.unwrap_or_default();
    let mut own =
        earlier.session().history().iter().filter_map(|call| call.args.get("prompt")?.as_str());
    let is_own = own.any(|own| !own.trim().is_empty() && text.contains(own.trim()));
    (!is_own).then_some(text)
}

/// The agent's last message, as this event gives it.
pub(super) async fn reply(invocation: &Invocation, gates: &Gates) -> Option<String> {
    let whole = (invocation.protocol.reply)(&invocation.payload)?;
    if !(invocation.protocol.replies_add_up && invocation.was_sent_back() == Some(true)) {
        return Some(whole);
    }
    let earlier = so_far(invocation, gates).await;
    let earlier = earlier.iter().filter(|message| message.role == Role::Assistant);
    let last = earlier.fold(whole.as_str(), |rest, message| {
        let after = rest.strip_prefix(&message.text).and_then(|it| it.strip_prefix('\n'));
        after.unwrap_or(rest)
    });
    Some(last.to_owned())
}

/// Those that were kept. A store that fails gives none, and the decision reports that.
pub(super) async fn so_far(invocation: &Invocation, Gates { keeper, .. }: &Gates) -> Vec<Message> {
    let Some(session) = invocation.session() else { return Vec::new() };
    keeper.store().messages(&session, keeper.server()).await.unwrap_or_default()
}

pub(super) async fn last_prompt_time(invocation: &Invocation, gates: &Gates) -> Option<Timestamp> {
    so_far(invocation, gates).await.iter().rfind(|message| message.role == Role::User)?.at
}

/// Gives the call its conversation, if a gate on it reads that. With nothing from the user, the hook
/// has not been told of it, so it stays unknown.
pub(super) async fn supply(call: Call, invocation: &Invocation, gates: &Gates) -> Call {
    if !gates.policy.gates_for(&call).any(Gate::reads_conversation) {
        return call;
    }
    let mut messages = so_far(invocation, gates).await;
    messages.retain(|message| !message.text.is_empty());
    let has_user = messages.iter().any(|message| message.role == Role::User);
    if has_user { call.with_conversation(messages) } else { call }
}
